"""The web page and the API's documentation: static files that need nothing from outside."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_FOLDER = Path(__file__).parent.parent / "web"
_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
    "frame-src blob:; frame-ancestors 'none'"
)


def install(app: FastAPI) -> None:
    async def page(request: Request) -> FileResponse:
        name = "docs.html" if request.url.path.endswith("/docs") else "index.html"
        return FileResponse(_FOLDER / name, headers={"Content-Security-Policy": _POLICY})

    for path in "/", "/docs":
        app.add_route(path, page, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_FOLDER))
