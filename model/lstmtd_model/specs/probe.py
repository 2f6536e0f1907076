"""A probe, as users write it."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from lstmtd_model.specs.task import Size, Span, plain_or_table
from lstmtd_model.validation import WHOLE, Flag, Index, Input, Seconds, Text

Networks = Literal["learned", "all"]


class CustomTrial(Input):
    """A trial of your own. What you leave out is as in the trial that it is `like`."""

    name: Text
    like: Text = "normal"
    """A named trial, or a trial type of the design."""
    cs_duration_s: Seconds | None = None
    """How long its cues last; 0 for none."""
    cs_spans_s: Annotated[list[tuple[Seconds, Seconds]], Field(max_length=32)] | None = None
    """Or several [on, off] spans of those cues."""
    cues: Annotated[list[Span], Field(max_length=32)] | None = None
    """Or spans of any of the design's cues, alone or in compound."""
    us_at_s: Annotated[list[Seconds], Field(max_length=32)] | None = None
    """Reward times; [] for none."""
    us_size: (
        Annotated[
            Annotated[Size, Tag("<plain>")]
            | Annotated[list[Size], Field(max_length=32), Tag("<list>")],
            Discriminator(lambda value: "<list>" if isinstance(value, list) else "<plain>"),
        ]
        | None
    ) = None
    """Of all its rewards, or of each."""
    lesion: list[Index] = Field(default=[], max_length=64)
    """Cells, counted from 0, that stay silent throughout."""


class ProbeSpec(Input):
    trials: (
        Annotated[
            list[
                Annotated[
                    Annotated[Text, Tag("<plain>")] | Annotated[CustomTrial, Tag("<table>")],
                    Discriminator(plain_or_table),
                ]
            ],
            Field(min_length=1, max_length=256),
        ]
        | None
    ) = None
    """Default: normal, omission, early and late; for a design, its trial types."""
    signals: Annotated[list[Text], Field(min_length=1, max_length=64)] | None = None
    """Default: all that the model has."""
    networks: Networks | None = None
    """Default: those that learned if they are at least half, or else all."""
    condition: Index | None = None
    """Required where the experiment has several."""
    warm_up_trials: Annotated[int, Field(strict=True, ge=0, le=100), WHOLE] = 2
    store: Flag = True
