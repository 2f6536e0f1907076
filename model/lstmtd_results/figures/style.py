"""The look that all figures share, and the options that change it."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from lstmtd_model.arrays import Array
from lstmtd_model.validation import nearest
from lstmtd_results.figures.options import Look

INK, FAINT, AVERSIVE = "#222222", "#c9c9c9", "#b2182b"
_MOST_SIZES = 8
# Okabe and Ito's colours, which stay apart with any colour vision.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c8c8c"]
_FONT_SIZE, _LEAST_FONT_SIZE = 11, 6

styled = mpl.rc_context(
    {
        "axes.titlesize": "medium",
        "axes.titley": 1,  # finding it anew in each drawing is slow
        "axes.titleweight": "bold",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "lines.linewidth": 1.8,
        "text.parse_math": False,  # a $ in a user's name is a dollar sign
    }
)


class _Editable(Figure):
    """Its text stays text in PDF and SVG. Matplotlib reads these settings only as it saves."""

    def savefig(self, *given: Any, **options: Any) -> None:
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}):
            super().savefig(*given, **options)


class Sheet:
    """A figure's panels: new ones, or the user's own. Use it within `styled`."""

    figure: Figure

    def __init__(self, look: Look) -> None:
        for name in look.keys() - Look.__optional_keys__:
            raise TypeError(f"There is no option {name!r}; {nearest(name, Look.__annotations__)}")
        self._look, self._ax = look, look.get("ax")
        if self._ax is not None and look.get("size"):
            raise ValueError("`size` is for a new figure; with `ax`, set your own figure's.")

    @property
    def is_ours(self) -> bool:
        return self._ax is None

    @property
    def is_single(self) -> bool:
        """Whether the user has given one panel."""
        return isinstance(self._ax, Axes)

    @property
    def chosen_signals(self) -> list[str]:
        wanted = self._look.get("signals")
        return [wanted] if isinstance(wanted, str) else list(wanted or ())

    def signals(self, default: Sequence[str], available: Iterable[str] | None = None) -> list[str]:
        chosen, known = self.chosen_signals, list(available or default)
        for name in chosen:
            if name not in known:
                raise ValueError(f"This figure has no signal {name!r}; {nearest(name, known)}")
        return chosen or list(default[:1] if self.is_single else default)

    @property
    def has_colours(self) -> bool:
        """Whether the user chose them. Where lines have no labels, they are then the models'."""
        return bool(self._look.get("colours"))

    def colours(self, labels: Iterable[str]) -> dict[str, ColorType]:
        names, wanted = list(dict.fromkeys(labels)), self._look.get("colours")
        usual: list[ColorType] = [*_COLOURS]
        if len(names) > len(usual):
            usual = [
                tuple(rgba) for rgba in mpl.colormaps["viridis"](np.linspace(0, 0.92, len(names)))
            ]
        if isinstance(wanted, Mapping):
            for name in wanted.keys() - names:
                raise ValueError(f"No line has the label {name!r}; {nearest(name, names)}")
            return dict(zip(names, usual, strict=False)) | dict(wanted)
        given = [wanted] if isinstance(wanted, str) else wanted
        return dict(zip(names, cycle(given or usual), strict=False))

    def grid(
        self, rows: int, columns: int, width: float = 3.2, height: float = 2.2, **options: Any
    ) -> Array:
        """The axes, as [row, column]. `width` and `height` are a panel's."""
        if self._ax is not None:
            self.axes: Array = np.array(self._ax, object).reshape(-1)
            if self.axes.size != rows * columns:
                raise ValueError(
                    f"This figure has {rows} × {columns} panels, and `ax` has {self.axes.size}. "
                    "Give as many, or draw fewer signals, trials or models."
                )
            self.figure, self.axes = self.axes[0].figure.figure, self.axes.reshape(rows, columns)
            return self.axes
        usual = width * columns + 0.8, height * rows + 0.9
        size = self._look.get("size") or usual
        scale = min(1, size[0] / usual[0], size[1] / usual[1])
        mpl.rcParams["font.size"] = max(_LEAST_FONT_SIZE, _FONT_SIZE * scale)
        self.figure, self.axes = plt.subplots(
            rows,
            columns,
            figsize=size,
            squeeze=False,
            layout="constrained",
            FigureClass=_Editable,
            **options,
        )
        return np.asarray(self.axes)

    def legend(self, entries: Mapping[str, ColorType]) -> None:
        """One line for each label and its colour."""
        if not any(entries):
            return
        handles = [mpl.lines.Line2D([], [], color=colour, lw=3) for colour in entries.values()]
        if not self.is_ours:
            self.axes[0, 0].legend(handles, list(entries), fontsize="small")
            return
        fitting = max(1, int(self._characters() * 0.7 / (8 + max(map(len, entries)))))
        self._make_room(0.25 * ((len(entries) - 1) // fitting))
        self.figure.legend(handles, list(entries), loc="outside upper center", ncols=fitting)

    def finish(self, caption: str = "") -> Figure:
        wanted = self._look.get("caption")
        caption = wanted if isinstance(wanted, str) else caption
        if caption and (self.is_ours if wanted is None else wanted):
            wrapped = textwrap.fill(caption.strip(), self._characters())
            self._make_room(0.15 * wrapped.count("\n"))
            self.figure.supxlabel(wrapped, fontsize="small", color="#555555")
        if self.is_ours:
            self.figure.align_ylabels()
        return self.figure

    def _characters(self) -> int:
        """Of small text that fit across the figure."""
        return int(self.figure.get_figwidth() * 13.5 * _FONT_SIZE / mpl.rcParams["font.size"])

    def _make_room(self, inches: float) -> None:
        if self.is_ours and not self._look.get("size"):
            self.figure.set_figheight(self.figure.get_figheight() + inches)


def settle(figure: Figure) -> None:
    """Lay out a finished figure once and for all, which Matplotlib would do for each file."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)


def mark_outcomes(
    ax: Axes, times: ArrayLike, sizes: ArrayLike, level: float, **options: Any
) -> None:
    """▼ for a reward and ✖ for an aversive outcome, each with its size unless that is 1."""
    times, sizes = np.asarray(times, float), np.asarray(sizes, float)
    for chosen, symbol, colour in (sizes > 0, "v", INK), (sizes < 0, "X", AVERSIVE):
        if chosen.any():
            label = "reward" if symbol == "v" else "aversive"
            style: dict[str, Any] = {
                "color": colour,
                "mec": "white",
                "ms": 8,
                "label": label,
            } | options
            ax.plot(times[chosen], np.full(chosen.sum(), level), symbol, **style)
    # Of a run of equal sizes that is long, as where the time is drawn, the last stands for all.
    unusual = np.flatnonzero((sizes != 0) & (sizes != 1))
    if len(unusual) > _MOST_SIZES:
        unusual = unusual[np.append(np.diff(sizes[unusual]) != 0, True)]
    for place in unusual[:_MOST_SIZES]:
        ax.annotate(
            f"{sizes[place]:g}".replace("-", "−"), (times[place], level), (6, 0),
            options.get("transform", "data"), "offset points", va="center", fontsize="x-small",
        )  # fmt: skip


def draw_line(ax: Axes, time: ArrayLike, values: ArrayLike, **style: Any) -> Array:
    """A value with none beside it, as an event-driven model has, is a dot on a stem.

    Returns which values those are.
    """
    time, values = np.asarray(time, float), np.asarray(values, float)
    known = np.pad(np.isfinite(values), 1)
    alone: Array = known[1:-1] & ~known[:-2] & ~known[2:]
    ax.plot(time, values, **style)
    if alone.any():
        size = 2.2 * style.get("lw", 1.8)
        ax.vlines(time[alone], 0, values[alone], color=style["color"], lw=0.7)
        ax.plot(time[alone], values[alone], "o", color=style["color"], ms=size, mew=0)
    return alone


def joined(*names: str) -> str:
    return ", ".join(dict.fromkeys(filter(None, names)))


def grouped(statements: Mapping[str, str]) -> str:
    """A sentence for each different statement, after the names that it is true of."""
    names = defaultdict(list)
    for name, statement in statements.items():
        names[statement].append(name)
    if len(names) == 1:
        return f"{next(iter(names))}{' each' if len(statements) > 1 else ''}."
    commonest = max(names, key=lambda statement: len(names[statement]))
    if len(names[commonest]) > 3:
        del names[commonest]
        names[commonest] = ["Each of the others"]
    return " ".join(f"{'; '.join(alike)}: {statement}." for statement, alike in names.items())
