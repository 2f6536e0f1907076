"""Refuses query parameters that a route would ignore, since a dropped filter is a wrong answer."""

from collections import Counter
from typing import get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from lstmtd_model.validation import InputError, nearest
from lstmtd_service.store.removal import linked_id


async def check_query(request: Request) -> None:
    if not request.query_params or linked_id.get():  # a link's was checked when it was made
        return
    known = _parameters(request.scope["route"].dependant)
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in known:
            hint = nearest(name, known) if known else "this route takes none"
            raise InputError(ascii(name[:80])[1:-1], f"unknown query parameter; {hint}")
        if count > 1 and get_origin(known[name]) is not list:
            raise InputError(name, "is given twice; remove one")
        if "" in request.query_params.getlist(name):
            raise InputError(name, "has no value; give one, or leave it out")


def _parameters(dependant: Dependant) -> dict[str, object]:
    """The type of each query parameter that a route or its dependencies read."""
    found: dict[str, object] = {}
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            found |= {name: field.annotation for name, field in kind.model_fields.items()}
        else:
            found[parameter.alias] = kind
    for inner in dependant.dependencies:
        found |= _parameters(inner)
    return found
