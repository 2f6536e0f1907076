"""From a file of any format to its tables."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import PurePath
from typing import IO

from lstmtd_model.validation import InputError
from lstmtd_results.event_tables import grids, medpc, programs, sampled, selection
from lstmtd_results.event_tables.tables import UNITS, Table, key_of
from lstmtd_results.limits import Limits
from lstmtd_results.recording_schemas import Layout

_MOST_FILES, _PACKED = 100, "lstmtd/"


def read_tables(
    file: IO[bytes], layout: Layout, limits: Limits, *, inspecting: bool = False
) -> list[Table]:
    """With only the rows and columns that the layout asks for."""
    path = PurePath(layout.filename)
    with grids.reading_as(path.suffix.lower() or "text"):
        if path.suffix.lower() == ".nwb":
            from lstmtd_results.event_tables import nwb

            tables = nwb.read_events(file, layout, limits)
        elif path.suffix.lower() == ".zip":
            tables = _unpack(file, layout, limits)
        else:
            tables = [_read_one(file.read(), path, layout, limits, inspecting)]
    if layout.sheet and path.suffix.lower() in (".nwb", ".zip"):
        tables = [grids.choose_sheet(tables, layout.sheet)]
    ignored = set(map(key_of, layout.ignore_column))
    for place, table in enumerate(tables):
        sampled.refuse_spilled(table)
        if table.format != "Med-PC":  # whose sessions are chosen already
            named = set(map(key_of, table.columns))
            where = [w for w in layout.where if not place or key_of(w.partition("=")[0]) in named]
            table = selection.select(table, layout.model_copy(update={"where": where}))
        kept = [name for name in table.columns if key_of(name) not in ignored]
        tables[place] = replace(table, cells=table.cells[kept])
    return tables


def pack(tables: list[Table]) -> bytes:
    """A zip file that reads as these tables do."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for number, table in enumerate(tables):
            member = zipfile.ZipInfo(f"{number}/{table.name}.tsv")
            member.comment = f"{_PACKED}{table.format}/{table.unit or ''}".encode()
            archive.writestr(
                member, table.cells.to_csv(index=False, sep="\t"), zipfile.ZIP_DEFLATED
            )
    return file.getvalue()


def _unpack(file: IO[bytes], layout: Layout, limits: Limits) -> list[Table]:
    """Several files of one recording, such as one for each event."""
    with zipfile.ZipFile(file) as archive:
        members = [
            item
            for item in archive.infolist()
            if not item.is_dir() and not PurePath(item.filename).name.startswith(".")
        ]
        if not 0 < len(members) <= _MOST_FILES:
            raise InputError("file", f"must hold from 1 to {_MOST_FILES} files of events")
        size = sum(item.file_size for item in members)
        limits.check("max_unpacked_bytes", size, "file", "unpacked bytes", "send less")
        tables, own = [], layout.model_copy(update={"sheet": None})
        for item in members:
            path, data = PurePath(item.filename), archive.read(item)
            if len(data) < 200 and not re.search(rb"\d", data):
                continue  # an event that never came, as the reward in extinction
            try:
                tables.append(_read_one(data, path, own, limits, False))
            except InputError as error:
                field, message = error.problems[0]
                raise type(error)(field, f"{message} (in {path.name})") from None
            if packed := re.fullmatch(
                rf"{_PACKED}(NWB|TTL levels)/(s|ms|)", item.comment.decode("latin-1")
            ):
                tables[-1].format, tables[-1].unit = packed[1], UNITS.get(packed[2])
            grids.check_size(sum(len(table.cells) for table in tables), 2, limits)
    if not tables:
        raise InputError("file", "holds only files without any time")
    return tables


def _read_one(
    data: bytes, path: PurePath, layout: Layout, limits: Limits, inspecting: bool
) -> Table:
    table: Table | None
    if path.suffix.lower() == ".xlsx":
        sheets = [
            (name, grids.under_header(cells)) for name, cells in grids.sheet_grids(data, limits)
        ]
        found = [replace(table, name=name) for name, table in sheets if table]
        found = [t for t in found if len(t.columns) > 1 or t.name == layout.sheet] or found
        table = grids.choose_sheet(found, layout.sheet) if found else None
        if table and (time := sampled.clock_of_levels(table, layout)):
            numbers = sampled.numbers_of(table, table.columns)
            table = sampled.levels_table(numbers, time, table, layout) or table
    elif medpc.is_medpc(text := grids.decode(data)):
        table = medpc.read_medpc(text, layout, limits, inspecting)
    elif programs.is_old_pycontrol(text):
        grids.check_size(text.count("\n"), 2, limits)
        table = programs.read_old_pycontrol(text)
    else:
        table = None
        if (top := sampled.top_of(text)) and (time := sampled.clock_of_levels(top, layout)):
            ignored = set(map(key_of, layout.ignore_column))
            columns = [name for name in top.columns if key_of(name) not in ignored]
            numbers = sampled.read_numbers(text, top, columns, limits)
            table = sampled.levels_table(numbers, time, top, layout)
        table = table or grids.text_table(text, limits)
    if not table:
        raise InputError(
            "file", "has no table. It needs times as plain numbers, not as 01:23 or 1.5 s"
        )
    table.name = path.stem
    return table if table.format else programs.recognise(table, path.name)
