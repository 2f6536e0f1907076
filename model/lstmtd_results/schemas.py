"""What the API answers. The client reads answers with the same classes."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from lstmtd_model.specs.experiment import Spec, Swept
from lstmtd_model.specs.model import Ability, ModelInfo
from lstmtd_model.specs.probe import Networks, ProbeSpec
from lstmtd_model.validation import Input, InputError, OverLimit

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Scope = Literal["read", "write", "admin"]
ACTIVE = ("queued", "running")
PROBLEM_TYPE = "urn:lstmtd:problem:"
INTERRUPTED = "The command that started it was interrupted."

# A value is null where it is not finite, or has no meaning.
Series = list[float | None]
Table = list[Series]
Weights = dict[str, float | list[float] | list[list[float]] | list[list[list[float]]]]
Item = TypeVar("Item")


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Page(Answer, Generic[Item]):
    items: list[Item]
    next: str | None
    """The path of the next page, or null on the last."""


class TrainingState(Answer):
    """How far training had got when a result was made."""

    status: Status
    progress: float
    """From 0 to 1, over the whole experiment."""
    blocks_trained: tuple[int, int] | None = None
    """For a probe or prediction: the fewest and the most among its networks."""

    def caveat(self, planned: int | None = None) -> str:
        """A sentence if training was unfinished, or else nothing."""
        if self.status == "succeeded":
            return ""
        reached = f"{self.progress:.0%}"
        if self.blocks_trained and planned:
            blocks = " to ".join(f"{count:,}" for count in dict.fromkeys(self.blocks_trained))
            reached = f"{blocks} of {planned:,} blocks"
        return f"unfinished training ({self.status} at {reached})"


class Selection(Answer):
    """Which of a condition's networks a result is of."""

    networks: Networks | None = None
    """Null only for a prediction that release 0.1 stored."""
    used: int
    total: int
    learned: int | None = None
    """Of the total; null where `learned` has no meaning."""
    diverged: int = 0
    """Of those used. They answer with their last finite weights."""

    def __str__(self) -> str:
        notes = [f"{self.learned:,} learned"] if self.learned is not None else []
        notes = ["those that learned"] if self.networks == "learned" else notes
        notes += [f"{self.diverged:,} diverged"] if self.diverged else []
        which = f" ({', '.join(notes)})" if notes else ""
        return f"{self.used:,} of {self.total:,} networks{which}"


class Provenance(Answer):
    """What it takes to get a result again."""

    experiment_id: str
    spec: Spec
    """Resolved; for a probe or prediction, that of its condition."""
    seed: int
    engine_version: int
    version: str
    input_hash: str
    """SHA-256 of the experiment's resolved spec or, for a prediction, of the recording's file."""
    training: TrainingState | None = None
    """Null only for results that release 0.1 stored."""
    selection: Selection | None = None
    """For a probe or prediction."""

    def population(self) -> str:
        caveat = self.training.caveat(self.spec.training.blocks) if self.training else ""
        return ", ".join(str(part) for part in (self.selection, caveat) if part)


class FromNetworks(Answer):
    """What a probe and a prediction both say of the networks that gave them."""

    experiment_id: str
    condition: int
    network_ids: list[str]
    kept_blocks: list[int] | None = None
    """The block that each network's weights are from. Null in results that release 0.1 stored."""
    population: str
    """In words: how many of the networks these are, and whether their training was unfinished."""
    provenance: Provenance
    model: ModelInfo


class StoredResult(Answer):
    """A probe or a prediction, in a list."""

    id: str
    experiment_id: str
    """It may have been deleted since."""
    recording_id: str | None = None
    owner: str
    created_at: datetime
    stored_bytes: int


class Records(Page[Item], Generic[Item]):
    provenance: Provenance


class FieldError(Answer):
    field: str
    message: str


class Problem(Answer):
    """RFC 9457 problem details."""

    type: str = "about:blank"
    """`urn:lstmtd:problem:` and the name of this kind of problem, such as `not-found`."""
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []

    @classmethod
    def of_input(cls, error: InputError) -> "Problem":
        over = isinstance(error, OverLimit)
        return cls(
            type=PROBLEM_TYPE + ("over-limit" if over else "invalid-input"),
            title="Over a limit" if over else "Invalid input",
            status=422,
            detail=str(error),
            errors=[FieldError(field=field, message=text) for field, text in error.problems],
        )


class Parameter(Answer):
    name: str
    description: str
    default: JsonValue
    """The usual one; a preset or the task may give another."""
    json_schema: dict[str, JsonValue]


class ModelEntry(ModelInfo):
    parameters: list[Parameter]
    weights: dict[str, list[str | int]]
    """The axes of each."""
    has_criterion: bool
    """Whether its networks can meet the criterion and be `learned`."""
    takes_lesions: bool
    lacks: list[Ability]
    """What it has no value for, with its defaults."""
    training_trials: int | None
    """Its default length of training, where that is not in blocks."""
    version: str
    """It changes when the equations do."""


class SpecFile(Answer):
    filename: str
    spec: dict[str, JsonValue]


class KeyHolder(Answer):
    owner: str
    scope: Scope


class Health(Answer):
    status: Literal["ready"]
    version: str
    engine_version: int
    workers: int


class Progress(Answer):
    id: str
    status: Status
    progress: float
    """From 0 to 1."""
    network_steps: int
    """Steps trained so far, summed over networks, frozen tests included."""
    error: str | None
    stalled: str | None = None
    """Why this server cannot train it at present, if it is waiting and that is so."""


class ExperimentSummary(Progress):
    name: str | None
    owner: str
    spec: Spec
    """With every default that the conditions share."""
    engine_version: int
    created_at: datetime
    finished_at: datetime | None
    notes: list[str]
    phase: int = 1
    """1, or one more than its parent's."""


class ConditionSummary(Answer):
    index: int
    values: Swept
    """The swept fields' values, after those of earlier phases, such as `phase1.task.paradigm`."""
    networks: int
    finished: int
    reached_criterion: int | None
    """Null for a model without the signal `prediction`."""
    learned: int | None
    """Null for such a model, and where no reward is signalled."""
    diverged: int
    median_blocks_to_criterion: float | None


class Experiment(ExperimentSummary):
    conditions: list[ConditionSummary]


class Submitted(Experiment):
    started: bool
    """Whether this request queued or resumed it, as opposed to finding it so."""


class Submission(Submitted):
    then: list[list[Submitted]]
    """For each later phase of a chain, an experiment for each condition of the phase before."""


class ConditionDetail(ConditionSummary):
    spec: Spec
    """Fully resolved: submitted alone, it trains the same networks."""
    model: ModelInfo
    blocks: int
    """How many its training takes, also where the spec counts trials."""


class Estimate(Answer):
    """For a chain, the numbers are of all its phases, and `spec` is the first."""

    spec: Spec
    conditions: int
    networks: int
    network_steps: int
    """If every network uses all its blocks, and a search climbs to its longest interval."""
    core_seconds: float
    """A rough time for those steps on one recent core, `compile_seconds` included."""
    compile_seconds: float
    """A rough time to compile for these shapes of network, which a machine spends only once."""
    stored_bytes: int
    warnings: list[str]


class NetworkSummary(Answer):
    id: str
    experiment_id: str
    condition: int
    index: int
    blocks: int
    """How many it has trained for."""
    kept_block: int
    """The block that its kept weights are from; 0 if they are those that it started with."""
    learned: bool | None
    criterion_block: int | None
    """The first block, counted from 1, that met the criterion."""
    diverged: bool


class Network(NetworkSummary):
    parameters: dict[str, JsonValue]
    """The model's settings, as `lstmtd_model.simulate` takes them."""
    weights: Weights | None
    """The kept weights; null before the first block."""


class Measures(Answer):
    """Each is by measure. Statistics are over the networks that were still training."""

    mean: dict[str, Series]
    median: dict[str, Series] | None
    """Null in large experiments, as are the quartiles. None of the three has `criterion`."""
    lower_quartile: dict[str, Series] | None
    upper_quartile: dict[str, Series] | None
    networks: dict[str, Table] | None
    """[network][block]. Null in large experiments, or if not asked for."""


class Curves(Measures):
    """Its own measures pool all trial types."""

    condition: int
    block: list[int]
    """In large experiments, the last block of each bin."""
    statistic: Literal["median", "mean"]
    """The one to show: the median wherever networks are kept singly."""
    networks_used: list[int]
    """How many were still training, by block."""
    networks_total: int
    network_ids: list[str] | None
    trial_types: dict[str, Measures]
    """Dopamine at the cue and at the reward, for each trial type."""


class Trace(Answer):
    network_id: str
    condition: int
    block: int
    part: Literal["first", "last", "block"]
    step_s: float
    time_s: list[float]
    """From the start of the block."""
    cues: list[str]
    cs: list[list[int]]
    """[time][cue]."""
    us: list[float]
    signals: dict[str, Series | Table]
    model: ModelInfo


class Stimulus(Answer):
    cs: list[list[int]]
    """[time][cue]."""
    us: list[float]


class CueSpan(Answer):
    cue: str
    on_s: float
    off_s: float


class GivenReward(Answer):
    at_s: float
    size: float


class NamedTrial(Answer):
    """One that a probe can play by name, with any drawn time at its median."""

    name: str
    is_trained: bool
    cues: list[CueSpan]
    rewards: list[GivenReward]


class ProbeChoices(Answer):
    trials: list[NamedTrial]
    """The usual trained one is first."""
    cues: list[str]
    step_s: float
    cells: int
    """How many can be lesioned."""


class ProbeData(FromNetworks):
    id: str | None
    """Null if the probe was not stored."""
    request: ProbeSpec
    time_s: list[float]
    """0 is the trial's start, which in the paradigms is CS onset."""
    cues: list[str]
    stimuli: dict[str, Stimulus]
    trials: dict[str, dict[str, Table | list[Table]]]
    """By trial and signal, [network][time]; for cells and gates, [network][time][cell or block]."""


class Rank(Answer):
    values: Swept
    networks: int
    """In conditions that have finished. Only these count, since successes finish first."""
    pending: int
    reached_criterion: int
    success_rate: float | None
    success_interval: tuple[float, float]
    """95%, by Wilson's method."""
    median_blocks_to_criterion: float | None


class Capacity(Answer):
    values: Swept
    """The swept fields' values, and the repeat."""
    capacity_s: float | None
    """The longest interval at which a network met the criterion."""
    ended_by: Literal["failures", "max_interval"] | None
    """Null while it runs. At `max_interval`, the capacity is a lower bound."""
    interval_s: list[float]
    reached_criterion: list[int]
    networks: int
    """At each interval."""


class Spread(Answer):
    lower_quartile: Series
    median: Series
    upper_quartile: Series


class TrialSummary(Answer):
    cs: list[float]
    """1 while any cue is on."""
    us: list[float]
    signals: dict[str, Spread]
    """`ramp` is the state of each network's steepest cell, from rest, signed so that it rises."""


class ProbeSummary(FromNetworks):
    time_s: list[float]
    networks: int
    titles: dict[str, str]
    """Of the signals, in the order of a figure's rows."""
    trials: dict[str, TrialSummary]
    note: str
    """The model's key parameters and its remark, as a sentence; or nothing."""


class Methods(Answer):
    text: str
    references: list[str]


class WeightsSpec(Input):
    spec: Spec
    """The model that the weights belong to, and the task that named probes refer to."""
    weights: list[Weights] = Field(min_length=1)
    """For each network, as `GET /networks/{id}` gives them."""


def as_json(answer: BaseModel) -> dict[str, object]:
    """Its fields as they are, arrays too. A provenance is given without its many nulls."""
    if isinstance(answer, Provenance):
        return answer.model_dump(mode="json", exclude_none=True)
    return answer.model_dump(mode="json") if isinstance(answer, Input) else vars(answer)
