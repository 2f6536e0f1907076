"""Spec files as JSON: the shipped examples, and a user's own."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import APIRouter

from lstmtd_model.validation import InputError, Text
from lstmtd_results.documents import read_spec
from lstmtd_results.schemas import Page, SpecFile
from lstmtd_service.api import uploads

router = APIRouter(tags=["Experiments"])
_FOLDER = Path(__file__).parent.parent / "examples"


@router.get("/examples")
def list_examples() -> Page[SpecFile]:
    """The specs that come with lstmtd. Take out any `probe` before you submit one."""
    return Page(items=_examples(), next=None)


@router.post("/specs", openapi_extra=uploads.BINARY_BODY)
def read_spec_file(file: uploads.Document, filename: Text) -> SpecFile:
    """A JSON, TOML or YAML file's contents, as they are. `POST /estimates` checks them."""
    return _read(file.read(), filename)


@cache
def _examples() -> list[SpecFile]:
    return [_read(path.read_bytes(), path.name) for path in sorted(_FOLDER.iterdir())]


def _read(data: bytes, filename: str) -> SpecFile:
    document: Any = read_spec(data, filename)
    try:
        document = json.loads(json.dumps(document, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError):
        raise InputError(
            filename, "it may hold only text, finite numbers, lists and tables"
        ) from None
    if not isinstance(document, dict):
        raise InputError(filename, "a spec is a table of keys, such as `task` and `model`")
    return SpecFile(filename=filename, spec=document)
