"""What the recording routes take and answer."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from lstmtd_model.specs.events import Events
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.specs.probe import Networks
from lstmtd_model.specs.task import MOST_CUES, Paradigm
from lstmtd_model.validation import WHOLE, Duration, Flag, Index, Input, Text
from lstmtd_results.schemas import Answer, FromNetworks, Series

Unit = Literal["s", "ms"]
Letter = Annotated[str, Field(pattern="^[A-Za-z]$")]
Time = Annotated[float, Field(strict=True, ge=-1e12, le=1e12)]


class Layout(Input):
    """How to read a file of events."""

    filename: Text = "events.csv"
    """An ending of .xlsx, .nwb or .zip gives the format. Any other file is read as text."""
    sheet: Text | None = None
    """One of a workbook's tables, or of those in an NWB or zip file."""
    time_column: Text | None = None
    """Default: the one with a name such as `onset`, `time` or `timestamp`."""
    label_column: Text | None = None
    """Default: the one with a name such as `event`, `trial_type` or `label`."""
    offset_column: Text | None = None
    """When each row's event ends. Default: one with a name such as `offset`."""
    duration_column: Text | None = None
    """Or how long it lasts. Default: one with a name such as `duration`."""
    edge_column: Text | None = None
    """Whether each row starts or ends its event. Default: one that holds on and off."""
    ignore_column: list[Text] = Field(default=[], max_length=100)
    """Columns to leave unread."""
    where: list[Annotated[Text, Field(pattern="=")]] = Field(default=[], max_length=8)
    """Only these rows or Med-PC sessions, as in `day=2` or `subject=R101`."""
    animal: Text | None = None
    """Only this animal's rows, if the file tells several apart."""
    day: Text | None = None
    """Only this day's rows, likewise."""
    unit: Unit | None = None
    """Of times whose header or format does not say."""
    tick_s: Annotated[float, Field(gt=0, le=3600)] | None = None
    """Or the seconds in one unit of those times, as for ticks or frames."""
    active: Literal["high", "low"] | None = None
    """The level at which a TTL line is on. Default: high, if lines are mostly low."""
    times_array: Letter | None = None
    """Med-PC: the array of times. Default: the one that looks so."""
    codes_array: Letter | None = None
    """Med-PC: the array with each time's code."""
    packing: Literal["time.code", "code+time", "none"] | None = None
    """Med-PC: how one array holds both. With `none`, each array has the times of one event."""


class Mapping(Layout):
    """Which labels, or columns of times, are what."""

    cue: list[Text] = Field(default=[], max_length=MOST_CUES)
    """A cue's label or column."""
    reward: list[Text] = Field(default=[], max_length=32)
    """A reward's label or column."""
    aversive: list[Text] = Field(default=[], max_length=32)
    """An aversive outcome's, such as a shock's."""
    cue_offset: list[Text] = Field(default=[], max_length=MOST_CUES)
    """What ends each cue, in the cues' order, if that has a label or column of its own."""
    paradigm: Paradigm | None = None
    """When the cue ends: delay, trace or extended. Required where no offsets are logged."""
    cue_duration_s: Annotated[float, Field(gt=0, le=3600)] | None = None
    """Or how long it lasts."""
    outcome_column: Text | None = None
    """Whether each reward was given. Default: one with a name such as `rewarded`."""
    size_column: Text | None = None
    """Each reward's size, with 0 for none. Default: one with a name such as `reward_ul`."""
    full_size: Annotated[float, Field(gt=0, le=1e12)] | None = None
    """The size that a model takes as 1. Default: the largest."""
    step_s: Annotated[float, Field(ge=0.001, le=60)] | None = None
    """Default: a tenth of the median interval from cue to reward."""
    partial: bool = False
    """It is one of several days, and may lack some cues, or all rewards."""


class TraceLayout(Input):
    """How to read a recorded signal, such as photometry."""

    filename: Text = "trace.csv"
    """An ending of .xlsx or .nwb gives the format. Any other file is read as text."""
    column: Text | None = None
    """The signal's column, or its NWB series, where there are several."""
    time_column: Text | None = None
    """Default: the one with a name such as `time`."""
    sheet: Text | None = None
    """Of a workbook that has several tables."""
    unit: Unit | None = None
    """Of its times, where the file does not say."""
    rate_hz: Annotated[float, Field(ge=0.01, le=1e6)] | None = None
    """Samples a second, where the file has no times."""
    start_s: Annotated[float, Field(ge=-1e12, le=1e12)] | None = None
    """With that rate, the time of the first sample, or of each row's first."""
    align: list[Text] = Field(default=[], max_length=MOST_CUES + 1)
    """With a row for each trial: the cues or reward at its time 0. Default: every cue."""
    shift_s: Annotated[float, Field(ge=-1e12, le=1e12)] = 0.0
    """Added to its times, to put them on the clock of the events."""


class Label(Answer):
    name: str
    count: int
    has_offsets: bool
    median_period: float | None
    """From one of these events to the next, in the file's own unit."""
    follows: str | None
    """The label that most often comes just before it."""
    median_lag: float | None
    """After that label, in the file's own unit."""


class Inspection(Answer):
    rows: int
    columns: list[str]
    labels: list[Label]
    unit: Unit | None
    """Where the header, the format or the option gives it."""
    likely_unit: Unit | None
    """By the size of the intervals. It is a hint, and is never acted on."""
    format: str
    """In words, such as "Med-PC" or "a row for each trial"."""
    notes: list[str]
    suggested: dict[str, str | float | list[str]]
    """Options for `POST /recordings` that seem to fit. They are guesses, for you to check."""


class RecordingSummary(Answer):
    id: str
    name: str
    owner: str
    created_at: datetime | None = None
    """Given in lists."""


class Recording(RecordingSummary):
    input_hash: str
    """The file's SHA-256."""
    events: Events
    left_out: dict[str, int]
    """Labels that were mapped to nothing, and their counts."""
    notes: list[str]
    reading_notes: int = 0
    """How many of the first notes are on reading the file. The rest are on training."""
    unit: Unit = "s"
    """The file's own. Tables of results give their times in it as well."""
    reward_labels: list[str] = []
    interval_s: float | None
    """Null, like the step and the specs, on a `partial` day when no outcome follows a cue."""
    step_s: float | None
    replay_spec: Spec | None
    """Submit this to train on the recording itself, over and over."""
    design_spec: Spec | None
    """Or this, edited if you like, to train on trials drawn from the design that it shows."""


class RecordedTrace(Answer):
    """A stored signal. Samples under 50 ms apart were averaged."""

    id: str
    recording_id: str
    name: str
    samples: int
    start_s: float
    end_s: float
    notes: list[str]


class PredictionSpec(Input):
    experiment: Text
    condition: Index | None = None
    networks: Networks | None = None
    """Default: those that learned if they are at least half, or else all."""
    unfinished: Flag = False
    """Use an experiment that has not succeeded, as far as its training has got."""
    learn: Flag = False
    """Let copies of the networks go on learning as they listen."""
    sensor_decay_s: Duration | None = None
    """The time constant of the sensor that the regressor should imitate."""
    times_s: Annotated[list[Time], Field(min_length=2)] | None = None
    """Your timestamps, on the recording's clock, to resample the regressor to."""
    trace: list[Annotated[float, Field(strict=True, ge=-1e100, le=1e100)] | None] | None = None
    """Your signal at those times, to fit the regressor to. Null is a missing sample."""
    max_points: Annotated[int, Field(strict=True, ge=4, le=10**9), WHOLE] | None = None
    """Thin the answer's `steps`, keeping every burst and dip. What is stored stays whole."""
    store: Flag = True


class Steps(Answer):
    """A value for each of the model's steps. Signals are medians over the networks."""

    time_s: list[float]
    dopamine: Series
    dopamine_q25: Series
    dopamine_q75: Series
    value: Series
    cs: list[float]
    """1 while any cue is on."""
    us: list[float]
    cues: dict[str, list[float]] = {}
    """Each cue, by your label. Release 0.1 stored none."""


class Trials(Answer):
    trial_type: list[str]
    onset_s: list[float]
    reward_s: Series
    dopamine_at_cue: Series
    dopamine_at_reward: Series
    """Where the reward was omitted, at the time at which it usually comes."""
    rewards: list[int] | None = None
    """How many it had. This and the next two are null in what release 0.1 stored."""
    reward_size: Series | None = None
    """Their total, as logged."""
    reward_label: list[str] | None = None


class Regressor(Answer):
    time_s: list[float]
    dopamine: Series


class Fit(Answer):
    r_squared: float
    """On held-out trials: odd ones are predicted by a fit to the even ones, and the reverse."""
    gain: float
    """It cannot be negative."""
    offset: float
    samples: int
    trials: int


class Prediction(FromNetworks):
    id: str | None
    recording_id: str
    learn: bool
    sensor_decay_s: float | None
    unit: Unit = "s"
    """The recording's own."""
    cues: list[str] = []
    steps: Steps
    trials: Trials
    regressor: Regressor | None
    fit: Fit | None
