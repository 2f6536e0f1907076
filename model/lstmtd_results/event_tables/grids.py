"""Delimited text and workbooks: their grids of cells, and the table within each."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import charset_normalizer
import numpy as np
import pandas as pd

from lstmtd_model.validation import InputError
from lstmtd_results.event_tables.tables import NUMBER, Table
from lstmtd_results.limits import Limits

MOST_COLUMNS, TOP_ROWS = 500, 200
_MOST_CELLS_A_ROW = 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SPACES, _NOTHING = r"\s+", "\x1f"  # as separators


def decode(data: bytes) -> str:
    text = str(
        charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best() or ""
    )
    if data and (not text or "\0" in text):
        raise InputError("file", "is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV")
    return text


@contextmanager
def reading_as(format: str) -> Iterator[None]:
    """Each library has errors of its own for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError("file", f"cannot be read as {format}: {cause}") from None


def text_grids(
    text: str, limits: Limits, most_columns: int = MOST_COLUMNS
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The cells, by each separator that the text might have."""
    lines = text.splitlines()
    separators = [mark for mark in "\t;," if mark in text] or [_SPACES]
    for separator in [*separators, _NOTHING] if text.strip() else ():
        counts = (len(s.split()) if separator == _SPACES else s.count(separator) for s in lines)
        check_size(len(lines), width := 1 + max(counts), limits, most_columns)
        if separator == _NOTHING:
            yield (
                separator,
                _tidy(pd.DataFrame([line.replace('"', "") for line in lines], dtype=str)),
            )
            continue
        cells = pd.read_csv(
            io.StringIO(text), sep=separator, header=None, names=range(width), dtype=str,
            na_filter=False, skip_blank_lines=False, skipinitialspace=True,
        )  # fmt: skip
        yield separator, _tidy(cells)


def sheet_grids(
    data: bytes, limits: Limits, most_columns: int = MOST_COLUMNS
) -> Iterator[tuple[str, pd.DataFrame]]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(item.file_size for item in archive.infolist())
    limits.check("max_unpacked_bytes", size, "file", "unpacked bytes", "save the table as CSV")
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
        rows, width = [], 0
        sheet.reset_dimensions()
        for row in sheet.iter_rows(values_only=True):
            rows.append(["" if cell is None else str(cell) for cell in row])
            check_size(len(rows), width := max(width, len(row)), limits, most_columns)
        padded = [row + [""] * (width - len(row)) for row in rows]
        yield sheet.title, _tidy(pd.DataFrame(padded, dtype=str))


def check_size(rows: int, columns: int, limits: Limits, most_columns: int = MOST_COLUMNS) -> None:
    if columns > most_columns:
        raise InputError("file", f"has over {most_columns:,} columns; send only those to be read")
    size = rows * max(1, columns / _MOST_CELLS_A_ROW)
    limits.check("max_rows", size, "file", "rows (wide ones count for more)", "send less of it")


def under_header(cells: pd.DataFrame) -> Table | None:
    """The header is the widest row of words that has a row with a number under it.

    Where the rows below are wider than any such row, it is a title, and the table has no header.
    """
    top = cells.head(TOP_ROWS).to_numpy()
    numeric = [any(re.fullmatch(NUMBER, cell) for cell in row) for row in top]
    widths = np.count_nonzero(top != "", axis=1)
    if not any(numeric):
        return None
    places = [k for k in range(len(top) - 1) if not numeric[k] and any(numeric[k + 1 : k + 3])]
    place = max(places, key=lambda k: (widths[k], k if widths[k] == 1 else -k), default=None)
    if place is None or widths[place] == 1 < widths[place + 1 :].min():
        body = cells.iloc[numeric.index(True) if place is None else place + 1 :]
        body = body.loc[:, (body != "").any()]
        names = [f"column {k + 1}" for k in range(body.shape[1])]
        return Table(body.set_axis(names, axis="columns"), has_header=False)
    named = top[place] != ""
    names = [name.lstrip("# ") for name in top[place][named]]
    if len(set(map(str.casefold, names))) < len(names):
        raise InputError(f"row {cells.index[place]}", "names a column twice; rename one")
    body = cells.iloc[place + 1 :]
    spilled = (body.iloc[:, np.flatnonzero(named)[-1] + 1 :] != "").any(axis="columns")
    table = body.loc[:, named].set_axis(names, axis="columns")
    return Table(table, spilled=next(iter(body.index[spilled]), None))


def text_table(text: str, limits: Limits, most_columns: int = MOST_COLUMNS) -> Table | None:
    """Read with the right separator, a file has a header, and more of its cells are numbers."""
    found = []
    for separator, cells in text_grids(text, limits, most_columns):
        if table := under_header(cells):
            table.separator = separator
            marks = table.cells.iloc[:50, 0].str.count("[.,]")
            if separator != _NOTHING or marks.max() <= 1:
                found.append(table)

    def merit(table: Table) -> tuple[bool, int]:
        return table.has_header, int(table.cells.head(50).stack().str.fullmatch(NUMBER).sum())

    return max(found, key=merit, default=None)


def choose_sheet(tables: list[Table], sheet: str | None) -> Table:
    names = [table.name for table in tables]
    if sheet in names:
        return tables[names.index(sheet)]
    if sheet or len(names) > 1:
        raise InputError("sheet", f"say which to read: {', '.join(map(repr, names[:30]))}")
    return tables[0]


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.fillna("").apply(lambda column: column.str.strip())
    cells = cells.set_axis(range(1, len(cells) + 1))
    filled: pd.DataFrame = cells[(cells != "").any(axis="columns")]
    return filled
