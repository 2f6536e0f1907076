"""The look that all figures share."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

MODELS = {"lstm": "LSTM", "csc": "CSC", "microstimulus": "Microstimulus", "presence": "Presence"}
INK, FAINT = "#222222", "#c9c9c9"
# Okabe and Ito's colours, which stay apart with any colour vision.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c8c8c"]

styled = mpl.rc_context(
    {
        "font.size": 11,
        "axes.titlesize": 12,
        "axes.titleweight": "bold",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "lines.linewidth": 1.8,
        "text.parse_math": False,  # a $ in a user's name is a dollar sign
    }
)


def grid(
    rows: int, columns: int, width: float = 3.2, height: float = 2.2, **options: Any
) -> tuple[Figure, Any]:
    """A figure, and its axes as [row, column]."""
    size = width * columns + 0.8, height * rows + 0.9
    return plt.subplots(rows, columns, figsize=size, squeeze=False, layout="constrained", **options)


def colours(labels: Iterable[Any]) -> dict[Any, Any]:
    names = list(dict.fromkeys(labels))
    many = mpl.colormaps["viridis"](np.linspace(0, 0.92, len(names)))
    return dict(zip(names, _COLOURS if len(names) <= len(_COLOURS) else many, strict=False))


def caption(figure: Figure, text: str) -> None:
    wrapped = textwrap.fill(text.strip(), int(figure.get_figwidth() * 15))
    figure.set_figheight(figure.get_figheight() + 0.15 * wrapped.count("\n"))
    figure.supxlabel(wrapped, fontsize=9, color="#555555")


def grouped(statements: Mapping[str, str]) -> str:
    """A sentence for each different statement, after the names that it is true of."""
    names = defaultdict(list)
    for name, statement in statements.items():
        names[statement].append(name)
    if len(names) == 1:
        return f"{next(iter(names))}{' each' if len(statements) > 1 else ''}."
    return " ".join(f"{'; '.join(alike)}: {statement}." for statement, alike in names.items())


def legend(figure: Any, entries: dict[str, Any]) -> None:
    """One line above the figure for each label and its colour."""
    if any(entries):
        handles = [mpl.lines.Line2D([], [], color=colour, lw=3) for colour in entries.values()]
        fitting = max(1, int(figure.get_figwidth() * 10 / (8 + max(map(len, entries)))))
        figure.set_figheight(figure.get_figheight() + 0.25 * ((len(entries) - 1) // fitting))
        figure.legend(handles, list(entries), loc="outside upper center", ncols=fitting)
