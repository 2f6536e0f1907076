"""The `task` of a spec: a named paradigm, or a design of the user's own."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, Discriminator, Field, Tag

from lstmtd_model.validation import Duration, Fraction, Input, Seconds, Text, Weight

Paradigm = Literal["trace", "delay", "extended"]
MOST_CUES = 8
Size = Annotated[float, Field(strict=True, ge=1e-6, le=1)]


def plain_or_table(value: object) -> str:
    """Picks a union's branch, so that errors speak of that branch alone."""
    return "<table>" if isinstance(value, Mapping | BaseModel) else "<plain>"


class Normal(Input):
    """A normal distribution, truncated to [min_s, max_s]."""

    mean_s: Seconds
    sd_s: Duration
    min_s: Seconds
    max_s: Seconds


class DrawnTime(Input):
    """A time drawn anew on each trial. Give one of `choice`, `uniform` and `normal`."""

    choice: Annotated[list[Seconds], Field(min_length=1, max_length=1000)] | None = None
    """Times that are equally likely; repeat one to weight it."""
    uniform: tuple[Seconds, Seconds] | None = None
    """Every step from the first time to the second, inclusive."""
    normal: Normal | None = None


class Reward(Input):
    at_s: Annotated[
        Annotated[Seconds, Tag("<plain>")] | Annotated[DrawnTime, Tag("<table>")],
        Discriminator(plain_or_table),
    ]
    """Its time from the start of the trial."""
    probability: Fraction = 1.0
    size: Size = 1.0


class Span(Input):
    cue: Text
    on_s: Seconds = 0.0
    off_s: Annotated[
        Annotated[Duration, Tag("<time>")] | Annotated[Literal["reward"], Tag("<word>")],
        Discriminator(lambda value: "<word>" if isinstance(value, str) else "<time>"),
    ]
    """The first moment without the cue, or "reward" to end with the trial's first reward."""


class TrialType(Input):
    name: Text
    weight: Weight = 1.0
    """How often it is drawn, against the others. With 0 it serves probes only."""
    cues: list[Span] = Field(default=[], max_length=32)
    rewards: list[Reward] = Field(default=[], max_length=64)


class ExponentialGaps(Input):
    """`min_s` plus an exponential wait whose mean is `scale_s`, truncated at `max_s`."""

    min_s: Duration
    scale_s: Duration
    max_s: Duration


class Task(Input):
    """Give a `paradigm`, or `cues` and `trial_types`."""

    paradigm: Paradigm | None = None
    interval_s: Duration | None = None
    """From CS onset to the US. Default: 1."""
    cs_duration_s: Duration | None = None
    """Default: 0.2 s in trace, through the US in delay, two intervals in extended."""
    reward_probability: Fraction | None = None
    """Default: 1. With 0, this is extinction."""
    cues: Annotated[list[Text], Field(min_length=1, max_length=MOST_CUES)] | None = None
    trial_types: Annotated[list[TrialType], Field(min_length=1, max_length=1024)] | None = None
    sequence: (
        Annotated[list[tuple[Seconds, Text]], Field(min_length=1, max_length=100_000)] | None
    ) = None
    """Instead of draws, every block replays these [gap_s, trial type] pairs."""
    iti_s: (
        Annotated[
            Annotated[tuple[Duration, Duration], Tag("<plain>")]
            | Annotated[ExponentialGaps, Tag("<table>")],
            Discriminator(plain_or_table),
        ]
        | None
    ) = None
    """The gap between trials: uniform over [shortest, longest], or exponential. Default: [4, 6]."""
