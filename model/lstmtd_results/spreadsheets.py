"""CSV in which text stays text. Numbers are written by orjson, ten times as fast as by pandas."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

import numpy as np
import orjson
import pandas as pd

_ROWS_AT_A_TIME = 20_000
_NEEDS_QUOTES = re.compile('[",\r\n]')


def to_csv(table: pd.DataFrame) -> bytes:
    return b"\n".join([b",".join(map(_cell, table.columns)), *_lines(table), b""])


def stream_csv(
    tables: Iterable[pd.DataFrame], columns: list[str], provenance: Mapping[str, object]
) -> Iterator[bytes]:
    """Provenance fills the last columns of the first row: comment lines would trip many readers."""
    yield to_csv(pd.DataFrame(columns=[*columns, *provenance]))
    texts = (json.dumps(v) if isinstance(v, dict) else str(v) for v in provenance.values())
    first_end = b"".join(b"," + _cell(text) for text in texts) + b"\n"
    end = b"," * len(provenance) + b"\n"
    for table in tables:
        table = table.reindex(columns=columns)
        for start in range(0, len(table), _ROWS_AT_A_TIME):
            first, *others = _lines(table[start : start + _ROWS_AT_A_TIME])
            yield first + first_end + end.join([*others, b""])
            first_end = end


def _lines(table: pd.DataFrame) -> Iterable[bytes]:
    parts: list[list[bytes]] = []
    columns = (column for _, column in table.items()) if len(table) else ()
    for dtype, alike in groupby(columns, lambda column: column.dtype):
        if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
            numbers = np.ascontiguousarray(np.column_stack(list(alike)))
            text = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
            parts.append(text[2:-2].replace(b"null", b"").split(b"],["))
        else:
            parts += map(_cells, alike)
    return map(b",".join, zip(*parts, strict=True))


def _cells(column: pd.Series) -> list[bytes]:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return list(map(_cell, column.astype(object).where(column.notna(), "")))
    distinct = np.array([*map(_cell, column.cat.categories), b""], object)
    return list(distinct[column.cat.codes].tolist())


def _cell(value: object) -> bytes:
    text = str(value)
    if isinstance(value, str) and text.lstrip().startswith(tuple("=+-@")):
        text = f"'{text}"  # a spreadsheet would run it as a formula
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode()
