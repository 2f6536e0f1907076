"""What the recording routes take and answer."""

from typing import Annotated, Literal

from pydantic import Field

from lstmtd_model.specs.events import Events
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.specs.probe import Networks
from lstmtd_model.specs.task import MOST_CUES, Paradigm
from lstmtd_model.validation import WHOLE, Duration, Flag, Index, Input, Text
from lstmtd_results.schemas import Answer, FromNetworks, Series

Unit = Literal["s", "ms"]
Time = Annotated[float, Field(strict=True, ge=-1e12, le=1e12)]


class Layout(Input):
    """How to read a table."""

    filename: Text = "events.csv"
    """Its ending gives the format: .csv, .tsv, .txt, .xlsx or .nwb."""
    sheet: Text | None = None
    """Of a workbook that has several tables."""
    time_column: Text | None = None
    """Default: the one with a name such as `onset`, `time` or `timestamp`."""
    label_column: Text | None = None
    """Default: the one with a name such as `event`, `trial_type` or `label`."""
    unit: Unit | None = None
    """Of times whose header or format does not say."""


class Mapping(Layout):
    """Which labels, or columns of times, are what."""

    cue: list[Text] = Field(default=[], max_length=MOST_CUES)
    reward: list[Text] = Field(default=[], max_length=32)
    cue_offset: list[Text] = Field(default=[], max_length=MOST_CUES)
    """What ends each cue, in the cues' order, if that has a label or column of its own."""
    paradigm: Paradigm | None = None
    """When the cue ends. Required where no offsets are logged."""
    cue_duration_s: Annotated[float, Field(gt=0, le=3600)] | None = None
    """Or how long it lasts."""
    step_s: Annotated[float, Field(ge=0.001, le=60)] | None = None
    """Default: a tenth of the median interval from cue to reward."""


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


class RecordingSummary(Answer):
    id: str
    name: str
    owner: str


class Recording(RecordingSummary):
    input_hash: str
    """The file's SHA-256."""
    events: Events
    left_out: dict[str, int]
    """Labels that were mapped to nothing, and their counts."""
    notes: list[str]
    interval_s: float
    step_s: float
    replay_spec: Spec
    """Submit this to train on the recording itself, over and over."""
    design_spec: Spec | None
    """Or this, edited if you like, to train on trials drawn from the design that it shows."""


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
    us: list[float]


class Trials(Answer):
    trial_type: list[str]
    onset_s: list[float]
    reward_s: Series
    dopamine_at_cue: Series
    dopamine_at_reward: Series
    """Where the reward was omitted, at the time at which it usually comes."""


class Regressor(Answer):
    time_s: list[float]
    dopamine: Series


class Fit(Answer):
    r_squared: float
    """On held-out trials: odd ones are predicted by a fit to the even ones, and the reverse."""
    gain: float
    offset: float
    samples: int
    trials: int


class Prediction(FromNetworks):
    id: str | None
    recording_id: str
    learn: bool
    sensor_decay_s: float | None
    steps: Steps
    trials: Trials
    regressor: Regressor | None
    fit: Fit | None
