"""Short names for conditions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any


def describe(values: Mapping[str, Any], *, in_chain: bool = False) -> str:
    """A value of an earlier phase says so, unless the whole chain is in view."""
    labels, earlier = [], set()
    for path, value in values.items():
        phase, _, field = path.partition(".") if path.startswith("phase") else ("", "", path)
        label = label_of(field, value)
        if in_chain:
            labels.append(f"then {label}" if field in earlier else label)
        else:
            labels.append(f"{label} in phase {phase.removeprefix('phase')}" if phase else label)
        earlier.add(field)
    return ", ".join(labels)


def label_of(path: str, value: Any) -> str:
    name = path.rpartition(".")[2]
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return " / ".join(str(item.get("name")) for item in value)
    if name in ("paradigm", "kind"):
        return str(value)
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return f"{name} = {text if len(text) <= 60 else text[:59] + '…'}"


def distinct_labels(
    conditions: Sequence[tuple[int, Mapping[str, Any]]], *, in_chain: bool = False
) -> list[str]:
    """For figures, which name each kind of model by its row. Each has an index and its values.

    Two conditions that would read alike get their indices too.
    """
    named = [
        (
            values.get("model.kind"),
            describe({k: v for k, v in values.items() if k != "model.kind"}, in_chain=in_chain),
        )
        for _, values in conditions
    ]
    counts = Counter(named)
    return [
        f"{label} (condition {index})".strip() if counts[kind, label] > 1 else label
        for (index, _), (kind, label) in zip(conditions, named, strict=True)
    ]
