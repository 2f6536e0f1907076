"""What the API answers. The client reads answers with the same classes."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from lstmtd_model.probe_spec import ProbeSpec, Signal
from lstmtd_model.spec import Spec
from lstmtd_model.validation import Input

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Scope = Literal["read", "write", "admin"]
ACTIVE = ("queued", "running")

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


class Records(Page[Item], Generic[Item]):
    provenance: Provenance


class FieldError(Answer):
    field: str
    message: str


class Problem(Answer):
    """RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] = []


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


class ExperimentSummary(Progress):
    name: str | None
    owner: str
    spec: Spec
    """With every default that the conditions share."""
    engine_version: int
    created_at: datetime
    finished_at: datetime | None
    notes: list[str]


class ConditionSummary(Answer):
    index: int
    values: dict[str, Any]
    """The swept fields' values."""
    networks: int
    finished: int
    reached_criterion: int | None
    """Null for baselines."""
    learned: int | None
    """Null for baselines, and where no reward is signalled."""
    diverged: int
    median_blocks_to_criterion: float | None


class Experiment(ExperimentSummary):
    conditions: list[ConditionSummary]


class ConditionDetail(ConditionSummary):
    spec: Spec
    """Fully resolved: submitted alone, it trains the same networks."""


class Estimate(Answer):
    spec: Spec
    conditions: int
    networks: int
    network_steps: int
    """If every network uses all its blocks, and a search climbs to its longest interval."""
    core_seconds: float
    """A rough time for those steps on one recent core."""
    stored_bytes: int
    warnings: list[str]


class NetworkSummary(Answer):
    id: str
    experiment_id: str
    condition: int
    index: int
    blocks: int
    """How many it has trained for."""
    learned: bool | None
    criterion_block: int | None
    """The first block, counted from 1, that met the criterion."""
    diverged: bool


class Network(NetworkSummary):
    parameters: dict[str, Any]
    """The model's settings, as `lstmtd_model.simulate` takes them."""
    weights: Weights | None
    """The kept weights; null before the first block."""


class Curves(Answer):
    condition: int
    block: list[int]
    """In large experiments, the last block of each bin."""
    mean: dict[str, Series]
    """By measure, over the networks that were still training."""
    network_ids: list[str] | None
    networks: dict[str, Table] | None
    """By measure, [network][block]. Null in large experiments, or if not asked for."""


class Trace(Answer):
    network_id: str
    condition: int
    block: int
    part: Literal["first", "last", "block"]
    time_s: list[float]
    """From the start of the block."""
    cs: list[list[int]]
    """[time][cue]."""
    us: list[float]
    signals: dict[Signal, Series | Table]


class Stimulus(Answer):
    cs: list[list[int]]
    """[time][cue]."""
    us: list[float]


class Probe(Answer):
    id: str | None
    """Null if the probe was not stored."""
    experiment_id: str
    condition: int
    request: ProbeSpec
    provenance: Provenance
    time_s: list[float]
    """0 is the trial's start, which in the paradigms is CS onset."""
    network_ids: list[str]
    cues: list[str]
    stimuli: dict[str, Stimulus]
    trials: dict[str, dict[Signal, Table | list[Table]]]
    """By trial and signal, [network][time]; for cells and gates, [network][time][cell or block]."""


class Rank(Answer):
    values: dict[str, Any]
    networks: int
    """In conditions that have finished. Only these count, since successes finish first."""
    pending: int
    reached_criterion: int
    success_rate: float | None
    success_interval: tuple[float, float]
    """95%, by Wilson's method."""
    median_blocks_to_criterion: float | None


class Capacity(Answer):
    values: dict[str, Any]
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


class ProbeSummary(Answer):
    time_s: list[float]
    networks: int
    trials: dict[str, TrialSummary]


class Methods(Answer):
    text: str
    references: list[str]


class WeightsSpec(Input):
    spec: Spec
    """The model that the weights belong to, and the task that named probes refer to."""
    weights: list[Weights] = Field(min_length=1)
    """For each network, as `GET /networks/{id}` gives them."""


class LinkSpec(Input):
    path: str = Field(max_length=2000)
    """Of the result, with any query: `/v1/probes/ID?format=svg`."""
    expires_in_s: float = Field(default=7 * 86400, gt=0, le=366 * 86400, strict=True)


class Link(Answer):
    id: str
    url: str
    """A path on this server that needs no key."""
    path: str
    owner: str
    expires_at: datetime


class WebhookSpec(Input):
    url: str = Field(max_length=2000, pattern=r"^https?://[!-~]+$")


class Webhook(Answer):
    id: str
    url: str
    pending: int
    """Notices that are not delivered yet."""
    last_error: str | None


class NewWebhook(Webhook):
    secret: str
    """For checking signatures. It is shown only here."""
