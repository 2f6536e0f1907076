"""Results in the format that the caller asks for, by `?format=` or by `Accept`."""

import io
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import mimeparse
from fastapi import Depends, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect

from lstmtd_results.schemas import as_json
from lstmtd_service.api.state import Service, State

if TYPE_CHECKING:  # these libraries load on first use, so that the server starts quickly
    from matplotlib.figure import Figure

    from lstmtd_service.formats.exporting import Export

MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "netcdf": "application/x-netcdf",
    "nwb": "application/x-nwb",
    "svg": "image/svg+xml",
    "png": "image/png",
    "zip": "application/zip",
}
_OVERRIDES = Query(description="Overrides the `Accept` header.")

Species = Annotated[
    str | None,
    Query(
        pattern=r"^([A-Z][a-z]+ [a-z]+|http://purl\.obolibrary\.org/obo/NCBITaxon_\d+)$",
        max_length=100,
        description="For NWB: the species that is modelled, as `Mus musculus`. DANDI needs one.",
    ),
]


def also(*formats: str, status: int = 200) -> dict[int | str, dict[str, Any]]:
    """For the OpenAPI document."""
    binary = {"schema": {"type": "string", "format": "binary"}}
    return {status: {"content": {MEDIA_TYPES[name]: binary for name in formats}}}


FIGURES = ("svg", "png")
FILES = ("csv", "netcdf", "nwb", *FIGURES)


def _accepted(request: Request, formats: tuple[str, ...]) -> str:
    """The first of the formats, unless `Accept` prefers another."""
    by_type = {MEDIA_TYPES[name]: name for name in reversed(formats)}  # the last wins a tie
    try:
        best = mimeparse.best_match(by_type, request.headers.get("accept", "*/*"))
    except ValueError:
        return formats[0]
    return by_type.get(best, formats[0])


@asynccontextmanager
async def _turn_to_draw(request: Request, service: State, format: str) -> AsyncIterator[None]:
    """Figures are drawn one at a time. Those who wait hold no thread, and may leave meanwhile."""
    if format not in FIGURES:
        yield
        return
    async with service.drawing:
        if await request.is_disconnected():
            raise ClientDisconnect
        yield


async def _any_format(
    request: Request,
    service: Service,
    format: Annotated[
        Literal["json", "csv", "netcdf", "nwb", "svg", "png"] | None, _OVERRIDES
    ] = None,
) -> AsyncIterator[str]:
    chosen = format or _accepted(request, ("json", *FILES))
    async with _turn_to_draw(request, service, chosen):
        yield chosen


async def _json_or_figure(
    request: Request,
    service: Service,
    format: Annotated[Literal["json", "svg", "png"] | None, _OVERRIDES] = None,
) -> AsyncIterator[str]:
    chosen = format or _accepted(request, ("json", *FIGURES))
    async with _turn_to_draw(request, service, chosen):
        yield chosen


async def _figure(
    request: Request,
    service: Service,
    format: Annotated[Literal["svg", "png"] | None, _OVERRIDES] = None,
) -> AsyncIterator[str]:
    chosen = format or _accepted(request, FIGURES)
    async with _turn_to_draw(request, service, chosen):
        yield chosen


# The turn ends with the route, not with the sending, which a slow reader could drag out.
AnyFormat = Annotated[str, Depends(_any_format, scope="function")]
JsonOrFigure = Annotated[str, Depends(_json_or_figure, scope="function")]
FigureFormat = Annotated[str, Depends(_figure, scope="function")]


def send(export: "Export", format: str, species: str | None, status: int = 200) -> Response:
    response: Response
    provenance = as_json(export.provenance)
    if format in FIGURES:
        response = send_figure(export.draw, format)
    elif format == "csv":
        from lstmtd_results.spreadsheets import stream_csv

        rows = stream_csv(export.tables(), list(export.columns()), provenance)
        headers = {"Content-Disposition": f'attachment; filename="{export.name}.csv"'}
        response = StreamingResponse(rows, headers=headers, media_type=MEDIA_TYPES[format])
    elif format == "netcdf":
        from lstmtd_service.formats.netcdf import write_netcdf

        response = send_file(
            f"{export.name}.nc",
            format,
            lambda path: write_netcdf(path, export.pieces(), provenance),
        )
    else:
        from lstmtd_service.formats.nwb import write_nwb

        parts = export.tables(), export.columns(), export.layout, provenance, species
        response = send_file(f"{export.name}.nwb", format, lambda path: write_nwb(path, *parts))
    response.status_code = status
    return response


def send_file(name: str, format: str, write: Callable[[Path], None]) -> Response:
    """The file is written on disk and streamed from there. Names hold ids, never users' text."""
    folder = tempfile.TemporaryDirectory(prefix="lstmtd-")  # it also goes if sending fails
    try:
        write(path := Path(folder.name) / name)
    except BaseException:
        folder.cleanup()  # at once, since the disk may be full
        raise
    cleanup = BackgroundTask(folder.cleanup)
    return FileResponse(path, filename=name, media_type=MEDIA_TYPES[format], background=cleanup)


def send_figure(draw: "Callable[[], Figure]", format: str) -> Response:
    with drawing():
        from lstmtd_results.figures.style import settle

        settle(figure := draw())
        figure.savefig(buffer := io.BytesIO(), format=format, dpi=120)
    return Response(buffer.getvalue(), media_type=MEDIA_TYPES[format])


@contextmanager
def drawing() -> Iterator[None]:
    import matplotlib
    import matplotlib.pyplot as plt

    matplotlib.use("agg")
    try:
        yield
    finally:
        plt.close("all")
