"""Short names for conditions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from lstmtd_model.specs.experiment import Swept


def describe(values: Swept) -> str:
    labels = []
    for path, value in values.items():
        phase = path.partition(".")[0].removeprefix("phase") if path.startswith("phase") else ""
        labels.append(label_of(path, value) + (f" in phase {phase}" if phase else ""))
    return ", ".join(labels)


def label_of(path: str, value: object) -> str:
    name = path.rpartition(".")[2]
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return " / ".join(str(item.get("name")) for item in value)
    if name in ("paradigm", "kind"):
        return str(value)
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return f"{name} = {text if len(text) <= 60 else text[:59] + '…'}"


def value_of(path: str, value: object, digits: int = 10) -> str:
    """A label without its field's name."""
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return label_of(path, value).rpartition("= ")[2]


def distinct_labels(conditions: Sequence[tuple[int, Swept]]) -> list[str]:
    """For figures, which name each kind of model by its row. Each has an index and its values.

    Two conditions that would read alike get their indices too.
    """
    named = [
        (
            values.get("model.kind"),
            describe({k: v for k, v in values.items() if k != "model.kind"}),
        )
        for _, values in conditions
    ]
    counts = Counter(named)
    return [
        f"{label} (condition {index})".strip() if counts[kind, label] > 1 else label
        for (index, _), (kind, label) in zip(conditions, named, strict=True)
    ]


def noted(notes: Iterable[str]) -> str:
    """The models' notes, each once. Those that differ only in their settings become one."""
    settings = defaultdict(list)
    for note in dict.fromkeys(filter(None, notes)):
        title, opening, rest = note.partition("(")
        own, closing, remark = rest.partition(")")
        settings[title + opening, closing + remark].append(own)
    return " ".join(start + "; or ".join(own) + end for (start, end), own in settings.items())
