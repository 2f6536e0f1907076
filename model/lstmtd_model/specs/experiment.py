"""An experiment, as users write it. A null field takes a default that depends on other fields."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from lstmtd_model.specs.model import Model, Precision
from lstmtd_model.specs.task import Task, plain_or_table
from lstmtd_model.validation import WHOLE, Duration, Index, Input, InputError, Text

Swept = dict[str, Any]  # values by dotted path, such as {"model.beta": 0.5}
MOST_BLOCKS, MOST_TRIALS = 1_000_000, 10_000_000
Block = Annotated[int, Field(strict=True, ge=1, le=MOST_BLOCKS), WHOLE]


class Training(Input):
    blocks: Annotated[int, Field(strict=True, ge=0, le=MOST_BLOCKS), WHOLE] | None = None
    """Default: 5,000 where a gap parts the cue from the reward, as in trace, else 500."""
    trials: Annotated[int, Field(strict=True, ge=1, le=MOST_TRIALS), WHOLE] | None = None
    """In place of `blocks`: exactly this many whole trials. Some models have a default of these."""
    block_s: Annotated[float, Field(strict=True, gt=0, le=10**8)] | None = None
    """Default: 240, or ten mean trial cycles where that is longer. With `trials`, it is a mean."""
    stop: Literal["budget", "criterion"] = "budget"
    """Use every block, or stop each network when it first meets the criterion."""
    keep: Literal["passed", "last"] = "passed"
    """Keep the latest weights that passed the frozen test, or the last ones."""


class Record(Input):
    """Which training signals to keep."""

    networks: Annotated[int, Field(strict=True, ge=0, le=1000), WHOLE] | None = None
    """How many networks of each condition. Default: 30, but 0 above 1,000 networks in all."""
    trials: Annotated[int, Field(strict=True, ge=0, le=1000), WHOLE] = 3
    """How many trials at the start and at the end of training."""
    blocks: list[Block] = Field(default=[], max_length=1000)
    """Whole blocks, counted from 1."""
    each_trial: Annotated[int, Field(strict=True, ge=0, le=MOST_TRIALS), WHOLE] | None = None
    """How many trials, from the first, have their responses kept one by one. Default: all of
    `training.trials` if you give that, or else 1,000."""


class Parent(Input):
    experiment: Text
    condition: Index | None = None
    """Required where the parent has several."""


class Search(Input):
    """A capacity search: longer and longer intervals, from `task.interval_s` upward."""

    repeats: Annotated[int, Field(strict=True, ge=1, le=100), WHOLE] = 1
    increment_s: Duration | None = None
    """Default: one step."""
    failures: Annotated[int, Field(strict=True, ge=1, le=100), WHOLE] = 5
    """Stop once this many intervals have had no success."""
    max_interval_s: Duration | None = None
    """Stop here in any case. Default: 300 steps past the first interval."""


def _as_text(value: object) -> object:
    return str(value) if type(value) is int else value


class Spec(Input):
    name: Text | None = None
    tags: dict[Text, Text] = Field(default={}, max_length=32)
    seed: Annotated[int, Field(strict=True, ge=0, le=2**53 - 1), WHOLE] = 0
    networks: Annotated[int, Field(strict=True, ge=1, le=1_000_000), WHOLE] = 30
    """Per condition. A search has 20 by default."""
    preset: Annotated[Literal["2014", "2010"], BeforeValidator(_as_text)] = "2014"
    """Whose defaults fill `step_s` and `model`."""
    step_s: Annotated[float, Field(strict=True, ge=0.001, le=60)] | None = None
    """Default: 0.1."""
    precision: Precision = "float32"
    task: Task
    model: Model = Field(default_factory=Model)
    training: Training = Field(default_factory=Training)
    record: Record = Field(default_factory=Record)
    sweep: dict[Text, Annotated[list[Any], Field(min_length=1)]] = Field(default={}, max_length=16)
    """Values for fields such as `model.beta`. Each combination is a condition."""
    start_from: (
        Annotated[
            Annotated[Text, Tag("<plain>")] | Annotated[Parent, Tag("<table>")],
            Discriminator(plain_or_table),
        ]
        | None
    ) = None
    """The experiment whose kept weights these networks start from."""
    search: Search | None = None


class Chain(Spec):
    """A spec, and perhaps later phases of training for its networks."""

    then: list[Spec] = Field(default=[], max_length=100)
    """Each starts from every condition of the phase before it."""

    def phases(self) -> list[Spec]:
        for index, phase in enumerate(self.then):
            if phase.start_from or phase.search or self.search:
                raise InputError(
                    f"then[{index}]", "a chain can hold no search, and sets start_from itself"
                )
        given = self.model_fields_set - {"then"}
        return [Spec.model_construct(**{name: getattr(self, name) for name in given}), *self.then]
