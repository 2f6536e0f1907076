"""A comparison of models on recorded dopamine: what is asked for, and what is found."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from lstmtd_model.validation import WHOLE, Flag, Input, Text

PULSES, KERNEL = NULLS = "pulses", "kernel"
Problem = Literal["inverted", "misaligned"]
Values = Annotated[list[bool | int | float | Text], Field(min_length=1, max_length=64)]


class Session(Input):
    animal: Text
    day: Text
    recording: Text
    """The id of that day's events."""
    trace: Text | None = None
    """The id of its signal. Models learn from a day that has none, but are not scored on it."""


class ComparisonSpec(Input):
    name: Text | None = None
    sessions: list[Session] = Field(min_length=1, max_length=5000)
    """Each animal's days, in the order in which they came."""
    models: Annotated[list[Text], Field(max_length=32)] | None = None
    """Kinds. Default: all that the server has, unless there are `predictions`."""
    predictions: dict[Text, Text] = Field(default={}, max_length=32)
    """For one session: ids of stored predictions, by name, to score as they are."""
    parameters: dict[Text, Values] = Field(default={}, max_length=16)
    """Values to choose among, in place of a model's own, as `gamma` or `csc.gamma`."""
    naive: Flag = False
    """The animals had no training before their first day, so none is fitted."""
    sensor_decay_s: Annotated[float, Field(strict=True, ge=0.03, le=3600)] | None = None
    """Default: fitted."""
    step_s: Annotated[float, Field(strict=True, ge=0.001, le=60)] | None = None
    """Default: a tenth of the median interval from cue to reward."""
    trust_traces: Flag = False
    """Score even the traces that look inverted or misaligned."""
    seed: Annotated[int, Field(strict=True, ge=0, le=2**53 - 1), WHOLE] = 0


class _Found(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class AnimalFit(_Found):
    """Scores are on held-out trials. The fitted values are those that suit all trials best."""

    animal: str
    model: str
    r_squared: float | None = None
    beyond_pulses: float | None = None
    """The R² that the model adds to the pulses."""
    beyond_kernel: float | None = None
    """And to the pulses and kernels together."""
    gain: float | None = None
    """The trace's peak after a dopamine of 1."""
    lag_s: float | None = None
    rise_s: float | None = None
    decay_s: float | None = None
    earlier_trials: int | None = None
    parameters: dict[str, JsonValue] = {}
    learned: bool | None = None
    """Whether, so fitted, it ever came to respond to a cue."""
    trials: int = 0
    samples: int = 0
    problem: Problem | None = None
    """What kept this animal out of the ranking."""
    note: str = ""


class Estimate(_Found):
    """A mean, with its 95% interval."""

    mean: float
    low: float
    high: float


class Rank(_Found):
    model: str
    title: str
    n: int
    """The animals that it was scored on, or the trials if there is one animal."""
    r_squared: Estimate | None = None
    beyond_pulses: Estimate | None = None
    beyond_kernel: Estimate | None = None
    behind_best: Estimate | None = None
    """The R² of the best model, less its own."""
    learned: int | None = None
    """For how many of the animals."""
    note: str = ""


class TrialResponses(_Found):
    """Each list has a value for each of an animal's scored trials."""

    day: list[str]
    trial: list[int]
    """Within its day, from 1."""
    trial_type: list[str]
    onset_s: list[float]
    at_cue: dict[str, list[float | None]]
    """The mean signal just after the cue: `measured`, and as each model predicted it."""
    at_reward: dict[str, list[float | None]]
    """Or after the time when a reward was due."""


class AnimalResponses(_Found):
    """In the trace's own unit, above each day's mean. Every prediction is of held-out trials."""

    animal: str
    days: list[str]
    problem: Problem | None
    sd: float
    """Of its trace."""
    time_s: list[float]
    """From the start of a trial."""
    courses: dict[str, dict[str, list[float | None]]]
    """The mean trial of each type: `measured`, and as each model predicted it."""
    trials: TrialResponses


class Outcome(_Found):
    verdict: Literal["winner", "tie", "undecided", "null", "no response", "inverted", "misaligned"]
    best: list[str]
    """The winner, or the models that cannot be told apart."""
    summary: str
    over: Literal["animals", "trials"]
    """What the intervals are over."""
    ranking: list[Rank]
    """By held-out R², with the nulls. It is empty if no trace could be trusted."""
    fits: list[AnimalFit]
    similarity: dict[str, dict[str, float | None]]
    """The correlation of each two regressors, as a mean over animals."""
    step_s: float
    notes: list[str]
    methods: str
    references: list[str]
