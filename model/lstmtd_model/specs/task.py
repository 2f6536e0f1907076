"""The `task` of a spec: a named paradigm, or a design of the user's own."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Discriminator, Field, Tag

from lstmtd_model.validation import Duration, Fraction, Input, Seconds, Text, Weight

Paradigm = Literal["trace", "delay", "extended"]
MOST_CUES = 8
LARGEST_SIZE = 100
Gap = Annotated[float, Field(strict=True, gt=0, le=86_400)]
_Wait = Annotated[float, Field(strict=True, ge=0, le=86_400)]


def _not_nothing(size: float) -> float:
    if abs(size) < 1e-6:
        raise ValueError("must not be 0; to omit a reward, lower its probability or leave it out")
    return size


Size = Annotated[
    float, Field(strict=True, ge=-LARGEST_SIZE, le=LARGEST_SIZE), AfterValidator(_not_nothing)
]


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


Time = Annotated[
    Annotated[Seconds, Tag("<plain>")] | Annotated[DrawnTime, Tag("<table>")],
    Discriminator(plain_or_table),
]


class Reward(Input):
    at_s: Time
    """Its time from the start of the trial, or from the cue that it comes after."""
    after_onset_of: Text | None = None
    """A cue of this trial, from whose onset `at_s` counts."""
    after_offset_of: Text | None = None
    """Or one from whose end it counts."""
    probability: Fraction = 1.0
    size: Size = 1.0
    """1 is a full reward. Below 0, the outcome is aversive."""


class Span(Input):
    """Give `off_s` or `duration_s`."""

    cue: Text
    on_s: Time = 0.0
    off_s: (
        Annotated[
            Annotated[Duration, Tag("<plain>")]
            | Annotated[DrawnTime, Tag("<table>")]
            | Annotated[Literal["reward"], Tag("<word>")],
            Discriminator(lambda v: "<word>" if isinstance(v, str) else plain_or_table(v)),
        ]
        | None
    ) = None
    """The first moment without the cue, or "reward" to end with the trial's first reward."""
    duration_s: Time | None = None
    """How long the cue lasts."""


class TrialType(Input):
    """One with neither cues nor rewards is a blank trial."""

    name: Text
    weight: Weight = 1.0
    """How often it is drawn, against the others. With 0 it serves probes only."""
    cues: list[Span] = Field(default=[], max_length=32)
    rewards: list[Reward] = Field(default=[], max_length=64)
    duration_s: Duration | None = None
    """The least that it lasts. By default, a blank trial is as long as the longest other type."""


class ExponentialGaps(Input):
    """`min_s` plus an exponential wait whose mean is `scale_s`, truncated at `max_s`."""

    min_s: Gap
    scale_s: Gap
    max_s: Gap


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
        Annotated[list[tuple[_Wait, Text]], Field(min_length=1, max_length=100_000)] | None
    ) = None
    """Instead of draws, every block replays these [gap_s, trial type] pairs."""
    iti_s: (
        Annotated[
            Annotated[tuple[Gap, Gap], Tag("<plain>")] | Annotated[ExponentialGaps, Tag("<table>")],
            Discriminator(plain_or_table),
        ]
        | None
    ) = None
    """The gap between trials: uniform over [shortest, longest], or exponential. Default: [4, 6]."""
    background_rewards_per_s: Annotated[float, Field(strict=True, ge=0, le=1000)] | None = None
    """The mean rate of uncued rewards, of size 1, at random moments in the gaps. Default: 0."""
