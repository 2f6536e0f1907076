"""How a figure is to look. This module is light, so that the client can name its options."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.typing import ColorType

    from lstmtd_model.arrays import Array

MOST_OVERLAID = 16  # conditions in one figure


class Look(TypedDict, total=False):
    ax: "Axes | Sequence[Axes] | Array | None"
    """Your own axes: one for each panel, row by row. A single one gets the first signal."""
    size: tuple[float, float] | None
    """The width and height in inches."""
    signals: str | Sequence[str] | None
    """What to draw, in this order."""
    colours: "Sequence[ColorType] | Mapping[str, ColorType] | None"
    """For the lines in turn, or by their labels. Without labels, for the models."""
    caption: bool | str | None
    """Whether to write one, or your own text. By default there is one unless you give `ax`."""
