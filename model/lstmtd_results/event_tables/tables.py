"""A file as a table of text: the header found, and each row known by its number in the file."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePath

import numpy as np
import pandas as pd

from lstmtd_model.validation import InputError
from lstmtd_results.limits import Limits
from lstmtd_results.recording_schemas import Layout

MISSING = ("", "n/a", "na", "nan", "none", "null", "-", "#n/a", "inf", "+inf", "infinity")
NUMBER = r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?"
_MOST_COLUMNS, _MOST_CELLS_A_ROW, _MOST_TITLE_ROWS = 500, 20, 200


def read_table(data: bytes, layout: Layout, limits: Limits) -> pd.DataFrame:
    """`attrs["separator"]` is the one that the file uses, if it is text."""
    suffix = PurePath(layout.filename).suffix.lower()
    readers = {".xlsx": _sheets, ".nwb": _trials} | dict.fromkeys((".csv", ".tsv", ".txt"), _texts)
    if suffix not in readers:
        raise InputError("filename", f"must end in one of {', '.join(readers)}, to give the format")
    tables = []
    try:
        for cells in readers[suffix](data, limits):
            _check_size(*cells.shape, limits)
            if (table := _under_header(cells)) is not None:
                tables.append(table)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = " ".join(str(error).split())[:200]
        raise InputError("file", f"cannot be read as {suffix}: {cause}") from None
    if not tables:
        raise InputError(
            "file",
            "has no table. It needs a header row and two or more columns, with times as plain "
            "numbers, not as 01:23 or 1.5 s",
        )
    if sheets := [table.attrs["sheet"] for table in tables if "sheet" in table.attrs]:
        if layout.sheet in sheets:
            return tables[sheets.index(layout.sheet)]
        if layout.sheet or len(sheets) > 1:
            raise InputError("sheet", f"say which to read: {', '.join(map(repr, sheets[:30]))}")
    # Read with the right separator, more of a file's cells are numbers.
    return max(tables, key=lambda table: table.head(50).stack().str.fullmatch(NUMBER).sum())


def numbers(table: pd.DataFrame, column: str, *, whole_units: bool = False) -> "pd.Series[float]":
    """A column's numbers, with NaN where it is empty, n/a or infinite."""
    text = table[column][~table[column].str.lower().isin(MISSING)]
    for mark in ",", ".":
        marked = text[text.str.contains(mark, regex=False)]
        decimal = mark == "." or table.attrs.get("separator") != ","
        grouped = marked.str.fullmatch(rf"[1-9]\d\d?\d?[{mark}]\d\d\d|[1-9][{mark}]\d\d\d")
        if len(marked) and grouped.all() and (whole_units or not decimal):
            raise InputError(
                f"row {marked.index[0]}",
                f"{marked.iloc[0]!r} in {column!r} may have a decimal or a thousands separator; "
                "save numbers with a decimal point and no thousands separator",
            )
    values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    bad = text[~(values.abs() < 1e15)]
    if len(bad):
        raise InputError(f"row {bad.index[0]}", f"{bad.iloc[0][:40]!r} in {column!r} is no number")
    return values.reindex(table.index)


def is_numeric(column: "pd.Series[str]") -> bool:
    """Mostly, so that one mistyped cell is reported instead of hiding its column."""
    filled = column[~column.str.lower().isin(MISSING)].head(200)
    return bool(filled.str.fullmatch(NUMBER).sum() > len(filled) / 2)


def _texts(data: bytes, limits: Limits) -> Iterator[pd.DataFrame]:
    text = data.decode(json.detect_encoding(data), errors="replace")
    lines = text.splitlines()
    for separator in "\t;,":
        if separator in text:
            width = 1 + max(line.count(separator) for line in lines)
            _check_size(len(lines), width, limits)
            cells = pd.read_csv(
                io.StringIO(text), sep=separator, header=None, names=range(width), dtype=str,
                na_filter=False, skip_blank_lines=False, skipinitialspace=True,
            )  # fmt: skip
            cells.attrs["separator"] = separator
            yield cells


def _sheets(data: bytes, limits: Limits) -> Iterator[pd.DataFrame]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(item.file_size for item in archive.infolist())
    limits.check("max_unpacked_bytes", size, "file", "unpacked bytes", "save the table as CSV")
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
        rows, width = [], 0
        sheet.reset_dimensions()
        for row in sheet.iter_rows(values_only=True):
            rows.append(["" if cell is None else str(cell) for cell in row])
            _check_size(len(rows), width := max(width, len(row)), limits)
        cells = pd.DataFrame([row + [""] * (width - len(row)) for row in rows], dtype=str)
        cells.attrs["sheet"] = sheet.title
        yield cells


def _trials(data: bytes, limits: Limits) -> Iterator[pd.DataFrame]:
    import h5py

    try:
        import pynwb
    except ImportError:
        raise InputError("file", "reading NWB needs lstmtd's 'nwb' extra on the server") from None
    with h5py.File(io.BytesIO(data)) as file:
        sizes = []

        def measure(_: str, item: object) -> None:
            if isinstance(item, h5py.Dataset):
                if item.external or item.is_virtual:
                    raise InputError("file", "refers to other files; save its trials on their own")
                sizes.append(item.nbytes)

        file.visititems(measure)
        cure = "send its trials table alone"
        limits.check("max_unpacked_bytes", sum(sizes), "file", "unpacked bytes", cure)
        with pynwb.NWBHDF5IO(file=file, mode="r", load_namespaces=True) as reader:
            if (trials := reader.read().trials) is None:
                raise InputError("file", "has no trials table")
            _check_size(len(trials), len(trials.colnames), limits)
            table = trials.to_dataframe(index=True)
    plain = table.loc[:, table.map(np.isscalar).all()].astype(str)
    yield pd.DataFrame([list(plain), *plain.to_numpy().tolist()], dtype=str)


def _check_size(rows: int, columns: int, limits: Limits) -> None:
    if columns > _MOST_COLUMNS:
        raise InputError("file", f"has over {_MOST_COLUMNS} columns; send those with events alone")
    size = rows * max(1, columns / _MOST_CELLS_A_ROW)
    limits.check("max_rows", size, "file", "rows (wide ones count for more)", "send less of it")


def _under_header(cells: pd.DataFrame) -> pd.DataFrame | None:
    """The header is the widest row of words that has a row with a number under it."""
    attributes = cells.attrs
    cells = cells.fillna("").apply(lambda column: column.str.strip())
    cells = cells.set_axis(range(1, len(cells) + 1))
    cells = cells[(cells != "").any(axis="columns")]
    top = cells.head(_MOST_TITLE_ROWS).to_numpy()
    numeric = [any(re.fullmatch(NUMBER, cell) for cell in row) for row in top]
    widths = {
        place: np.count_nonzero(top[place] != "")
        for place in range(len(top) - 1)
        if not numeric[place] and any(numeric[place + 1 : place + 3])
    }
    place = max(widths, key=lambda place: widths[place], default=None)
    if place is None or widths[place] < 2:
        return None
    named = top[place] != ""
    names = [name.lstrip("# ") for name in top[place][named]]
    if len(set(map(str.casefold, names))) < len(names):
        raise InputError(f"row {cells.index[place]}", "names a column twice; rename one")
    body = cells.iloc[place + 1 :]
    spilled = (body.iloc[:, np.flatnonzero(named)[-1] + 1 :] != "").any(axis="columns")
    table: pd.DataFrame = body.loc[:, named].set_axis(names, axis="columns")
    table.attrs = {**attributes, "spilled": list(body.index[spilled][:1])}
    return table
