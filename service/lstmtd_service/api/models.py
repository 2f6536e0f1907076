"""The kinds of model that this server has."""

from typing import Any

from fastapi import APIRouter

from lstmtd_model.kinds import registry
from lstmtd_results.catalogue import entry
from lstmtd_results.schemas import ModelEntry, Page

router = APIRouter(tags=["Models"])


@router.get("/models")
def list_models() -> Page[ModelEntry]:
    """Each kind, with its parameters, signals and references. No request can add one."""
    return Page(items=[entry(kind) for kind in registry.kinds().values()], next=None)


def describe_in(schema: dict[str, Any]) -> None:
    """Fill in the OpenAPI schema of a spec's `model`, which depends on the kinds."""
    entries, fields = list_models().items, schema["properties"]
    # A stored experiment may be of a kind that is no longer loaded.
    known = {"type": "string", "enum": [item.name for item in entries]}
    fields["kind"] = {"anyOf": [known, {"type": "string"}], "default": fields["kind"]["default"]}
    for item in entries:
        for parameter in item.parameters:
            first = {"anyOf": [{"type": "null"}], "description": parameter.description}
            field = fields.setdefault(parameter.name, first)
            if parameter.json_schema not in field["anyOf"]:
                field["anyOf"].insert(-1, parameter.json_schema)
            default = "" if parameter.default is None else f", by default {parameter.default}"
            field["description"] += f" For {item.name}{default}."
