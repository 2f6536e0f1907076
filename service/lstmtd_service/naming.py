"""Short names for conditions."""

from collections.abc import Mapping
from typing import Any


def describe(values: Mapping[str, Any]) -> str:
    return ", ".join(label_of(path, value) for path, value in values.items())


def label_of(path: str, value: Any) -> str:
    name = path.rpartition(".")[2]
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return " / ".join(str(item.get("name")) for item in value)
    if name == "then":  # a later phase of a chain
        return f"then {value}"
    if name in ("paradigm", "kind"):
        return str(value)
    return f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {value}"


def model_apart(values: Mapping[str, Any]) -> str:
    """Figures give each kind of model a row, so its name need not be repeated."""
    return describe({path: value for path, value in values.items() if path != "model.kind"})
