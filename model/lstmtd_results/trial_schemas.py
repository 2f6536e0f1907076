"""What the routes on training, trial by trial, answer."""

from typing import Literal

from pydantic import JsonValue

from lstmtd_model.specs.model import ModelInfo
from lstmtd_results.schemas import Answer, Series, Table

Outcome = Literal["rewarded", "aversive", "mixed", "omitted", "none", "cut short"]


class NetworkTrials(Answer):
    """One network's trials of training. Each list has an item for each trial."""

    network_id: str
    condition: int
    complete: bool
    """False if it had more trials than `record.each_trial` kept, or is still training."""
    settings: dict[str, JsonValue]
    """The model's key parameters."""
    trial: list[int]
    """From 1."""
    block: list[int]
    start_s: list[float]
    """From the start of the block."""
    trial_type: list[str]
    outcome: list[Outcome]
    """`none` is for a type that never has a reward. The end of a block can cut a trial short."""
    reward: Series
    """The sum of the sizes that it gave."""
    cue_at_s: Series
    """When its first cue came on, from the trial's start."""
    reward_at_s: Series
    """When its first reward came, or was due."""
    dopamine: dict[str, Series]
    """`dopamine_at_cue` and `dopamine_at_reward` are at those two times. Several cues also have
    `dopamine_at_cue_NAME` each, and later rewards have `dopamine_at_reward_2` and so on."""


class HeatMap(Answer):
    """Of one trial type with one outcome."""

    dopamine: Table
    """[row][time], over the networks and the row's trials. Null where there is no value."""
    statistic: Literal["median", "mean"]
    """The mean where the type's times are drawn, since its events would not show in a median."""
    cues_at_s: list[float]
    rewards_at_s: list[float]
    """Every time at which one comes, or is due."""
    sizes: list[float]
    """Of those rewards."""


class Acquisition(Answer):
    """Dopamine by trial and by time in the trial, for one condition."""

    condition: int
    model: ModelInfo
    population: str
    """In words: which networks and which trials."""
    note: str
    """The model's key parameters and its remark, as a sentence; or nothing."""
    last_trial: list[int]
    """Of each row."""
    time_s: list[float]
    """The start of each bin, from the trial's start."""
    bin_s: float
    """Dopamine is summed within a bin, so that a burst keeps its size."""
    maps: dict[str, HeatMap]
    """The commonest first."""
