"""CSV in which text stays text."""

import json
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

_ROWS_AT_A_TIME = 20_000


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    table = table.rename(columns=_as_text)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(_as_text)
    return table.to_csv(index=False, header=header, lineterminator="\n")


def stream_csv(
    tables: Iterable[pd.DataFrame], columns: list[str], provenance: Mapping[str, object]
) -> Iterator[str]:
    """Provenance fills the last columns of the first row: comment lines would trip many readers."""
    yield to_csv(pd.DataFrame(columns=[*columns, *provenance]))
    extra = {k: json.dumps(v) if isinstance(v, dict) else str(v) for k, v in provenance.items()}
    for table in tables:
        for start in range(0, len(table), _ROWS_AT_A_TIME):
            text = to_csv(table[start : start + _ROWS_AT_A_TIME].reindex(columns=columns), False)
            lines = text.replace("\n", "," * len(provenance) + "\n")
            if extra:
                first = to_csv(pd.DataFrame([extra]), False)
                lines = f"{text.partition(chr(10))[0]},{first}{lines.partition(chr(10))[2]}"
                extra = {}
            yield lines


def _as_text(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
    return f"'{value}" if risky else value
