"""A methods paragraph, for a paper that uses an experiment."""

from collections.abc import Sequence
from typing import Any

from lstmtd_model.condition import Condition
from lstmtd_model.scoring import TrialTally
from lstmtd_model.spec import Parent
from lstmtd_model.versions import RELEASE
from lstmtd_service.naming import describe, label_of
from lstmtd_service.schemas import ExperimentSummary, Methods

_LSTM = [
    "Rivest F, Kalaska JF, Bengio Y (2014) Conditioning and time representation in long short-term "
    "memory networks. Biological Cybernetics 108:23-48. doi:10.1007/s00422-013-0575-1",
    "Rivest F, Kalaska JF, Bengio Y (2010) Alternative time representation in dopamine models. "
    "Journal of Computational Neuroscience 28:107-130.",
]
_BASELINES = [
    "Ludvig EA, Sutton RS, Kehoe EJ (2012) Evaluating the TD model of classical conditioning. "
    "Learning & Behavior 40:305-319."
]
_FEATURES = {
    "csc": "complete serial compound",
    "microstimulus": "microstimulus",
    "presence": "presence",
}


def write_methods(experiment: ExperimentSummary, first: Condition, rows: Sequence[Any]) -> Methods:
    spec, own = experiment.spec, first.spec
    settings = describe(own.model.model_dump(exclude_none=True, exclude={"kind"}))
    model = "the LSTM and TD(λ) model of Rivest et al. (2010, 2014)"
    if own.model.kind != "lstm":
        model = f"TD(λ) on a {_FEATURES[own.model.kind]} representation (Ludvig et al. 2012)"
    stop = "up to " if own.training.stop == "criterion" else ""
    sentences = [
        f"We simulated {model} with lstmtd {RELEASE} (engine {experiment.engine_version}, "
        f"{own.precision}, seed {spec.seed}), in steps of {own.step_s:g} s, with {settings}.",
        _task(first),
        f"Each of {own.networks} networks trained for {stop}{own.training.blocks:,} blocks of "
        f"{own.training.block_s:g} s.",
    ]
    if isinstance(spec.start_from, Parent):
        sentences.append(
            f"They started from the weights of experiment {spec.start_from.experiment}."
        )
    if spec.sweep:
        axes = "; ".join(
            f"{path}: {', '.join(label_of(path, v).rpartition('= ')[2] for v in values)}"
            for path, values in spec.sweep.items()
        )
        sentences.append(
            f"That describes the first condition. We ran every combination of these values, with "
            f"the defaults that follow from each ({axes})."
        )
    if spec.search:
        sentences.append(
            f"In each of {spec.search.repeats} searches, the interval grew by "
            f"{spec.search.increment_s:g} s until {spec.search.failures} intervals had failed."
        )
    if first.test:
        passing = "came within half of an ideal observer's gain in squared error over the base rate"
        if first.test is TrialTally:
            passing = "predicted every step to within half a reward on 90% of trials"
        which = "its last" if own.training.keep == "last" else "any tenth or its last"
        judged = [row for row in rows if row.learned is not None]
        sentences.append(
            f"A network had learned if a frozen copy, tested after {which} block, {passing}; "
            f"{sum(row.learned for row in judged):,} of "
            f"{sum(row.networks for row in judged):,} did."
        )
    if experiment.status != "succeeded":
        sentences.append(f"Training is incomplete: the experiment is {experiment.status}.")
    kinds = set(spec.sweep.get("model.kind", [own.model.kind]))
    references = (_LSTM if "lstm" in kinds else []) + (_BASELINES if kinds - {"lstm"} else [])
    return Methods(text=" ".join(sentences), references=references)


def _task(condition: Condition) -> str:
    task, design, seconds = condition.spec.task, condition.design, condition.clock.seconds
    if task.sequence:
        return f"Each block replayed a fixed sequence of {len(task.sequence):,} trials."
    longest = design.shortest_gap + len(design.gap_probabilities) - 1
    spread = "uniform" if isinstance(task.iti_s, tuple) else "exponential"
    gaps = f"{spread} gaps of {seconds(design.shortest_gap):g} to {seconds(longest):g} s"
    if task.paradigm:
        return (
            f"The task was {task.paradigm} conditioning: a CS of {task.cs_duration_s:g} s, reward "
            f"{task.interval_s:g} s after its onset with probability {task.reward_probability:g}, "
            f"and {gaps}."
        )
    types = ", ".join(f"{name} ({kind.share:.0%})" for name, kind in design.types.items())
    return f"The task had the cues {', '.join(design.cues)}, the trial types {types}, and {gaps}."
