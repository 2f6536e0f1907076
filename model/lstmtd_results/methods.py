"""A methods paragraph, for a paper that uses an experiment."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple, TypeVar

from lstmtd_model.kernel.tallies import GainTally, TrialTally
from lstmtd_model.specs.experiment import Parent
from lstmtd_model.specs.model import ModelInfo
from lstmtd_model.specs.task import DrawnTime, ExponentialGaps, Reward, Span, TrialType
from lstmtd_model.studies.capacity import INTERVAL
from lstmtd_model.studies.condition import CRITERION_S, Condition
from lstmtd_model.versions import RELEASE
from lstmtd_results.counts import Counts
from lstmtd_results.naming import describe, value_of
from lstmtd_results.schemas import ExperimentSummary, Methods

_MOST_DESCRIBED = 12  # tasks, and trial types of a task
_PASSING = {
    TrialTally: "predicted every step to within half the smallest reward on 90% of trials, and on "
    "90% of the rewarded ones",
    GainTally: "achieved at least half of an ideal observer's gain in squared error over the base "
    "rate",
}
Key = TypeVar("Key")


class _Part(NamedTuple):
    """A condition, with its stored counts."""

    row: Counts
    condition: Condition


def write_methods(
    experiment: ExperimentSummary,
    rows: Iterable[tuple[Counts, Condition]],
    ancestors: Iterable[Condition],
) -> Methods:
    """`ancestors` are the conditions that its networks trained in before, the latest first."""
    spec = experiment.spec
    parts = [_Part(row, condition) for row, condition in rows]
    kinds = _grouped(parts, lambda own: own.shape.model)
    first_interval = [
        p for p in parts if not spec.search or p.row.swept[INTERVAL] == spec.task.interval_s
    ]
    planned = experiment.status != "succeeded"

    sentences = [
        *(
            f"We {'also ' if number else ''}simulated {_model(model, own)}."
            for number, (model, own) in enumerate(kinds.items())
        ),
        f"We used lstmtd {RELEASE} (engine {experiment.engine_version}, "
        f"{_each(parts, 'precision')}, seed {spec.seed if spec.search else _each(parts, 'seed')}), "
        f"in steps of {_each(parts, 'step_s')} s.",
        *_tasks(first_interval),
    ]
    for text, own in _grouped(parts, partial(_training, planned=planned)).items():
        sentences.append(_where(own, parts, text))
    if isinstance(spec.start_from, Parent):
        inherited = {k: v for k, v in parts[0].row.swept.items() if k not in spec.sweep}
        which = f" ({describe(inherited)})" if inherited else ""
        sentences.append(
            f"They started from the kept weights of condition {spec.start_from.condition} of "
            f"experiment {spec.start_from.experiment}{which}."
        )
    for earlier in ancestors:
        now = [part.condition.spec.model.parameters for part in parts]
        others = ", ".join(
            f"{name} = {value_of(name, value)}"
            for name, value in earlier.spec.model.parameters.items()
            if any(own.get(name) != value for own in now)
        )
        settings = f", with {others}" if others else ""
        sentences.append(f"Before that, {_training(earlier, False)}{settings}; {_task(earlier)}.")
    if spec.sweep:
        axes = "; ".join(
            f"{path}: {', '.join(value_of(path, value) for value in values)}"
            for path, values in spec.sweep.items()
        )
        sentences.append(f"We ran every combination of these values ({axes}).")
    if spec.search:
        sentences.append(
            f"In each of {spec.search.repeats} searches, the interval grew from there by "
            f"{spec.search.increment_s:g} s, with fresh networks, until {spec.search.failures} "
            f"intervals had had no network meet the criterion, or up to "
            f"{spec.search.max_interval_s:g} s."
        )
    if any(part.condition.spec.training.stop == "criterion" for part in parts):
        sentences.append(
            "A network met the criterion once it had predicted every step to within half the "
            f"smallest reward for {CRITERION_S} s in a row, during which a reward came."
        )
    for text, own in _grouped(parts, _test).items():
        if text:
            sentences.append(_where(own, parts, f"{text}; {_learned(own)}"))
        elif len(own) < len(parts):
            sentences.append(_where(own, parts, "no test of learning applied"))
    if diverged := sum(part.row.diverged for part in parts):
        networks = sum(part.row.networks for part in parts)
        sentences.append(f"{diverged:,} of {networks:,} networks diverged, and stopped there.")
    if planned:
        sentences.append(
            f"Training is incomplete: the experiment is {experiment.status} at "
            f"{experiment.progress:.0%}."
        )
    references = dict.fromkeys(text for model in kinds for text in model.references)
    return Methods(text=" ".join(sentences), references=list(references))


def _grouped(parts: list[_Part], key: Callable[[Condition], Key]) -> dict[Key, list[_Part]]:
    groups = defaultdict(list)
    for part in parts:
        groups[key(part.condition)].append(part)
    return groups


def _where(some: list[_Part], parts: list[_Part], clause: str) -> str:
    """A sentence that says which of the conditions it is true of, unless that is all of them."""
    if len(some) == len(parts):
        return f"{clause[0].upper()}{clause[1:]}."
    allowed = {}
    for path in some[0].row.swept:
        own, every = (
            {value_of(path, p.row.swept[path]): None for p in group} for group in (some, parts)
        )
        if len(own) < len(every):
            allowed[path] = own
    matching = sum(
        all(value_of(path, part.row.swept[path]) in own for path, own in allowed.items())
        for part in parts
    )
    if matching == len(some):
        place = " and ".join(f"{path} was {' or '.join(own)}" for path, own in allowed.items())
        return f"Where {place}, {clause}."
    return f"In conditions {_listed(str(part.row.number) for part in some)}, {clause}."


def _listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def _each(parts: list[_Part], path: str) -> str:
    """Every value that the conditions have for this field."""
    values = dict.fromkeys(attrgetter(path)(part.condition.spec) for part in parts)
    return " or ".join(value_of(path, value) for value in values)


def _model(model: ModelInfo, parts: list[_Part]) -> str:
    names = parts[0].condition.spec.model.parameters
    settings = ", ".join(f"{name} = {_each(parts, f'model.{name}')}" for name in names)
    if kept := [name for name in model.key_parameters if name not in names]:
        settings += f", and {_listed(kept)} as in the phase before"
    # It was a sentence of its own, but "TD(λ)" must keep its capitals.
    text = re.sub(r"^(A|An|The) ", lambda article: article[0].lower(), model.description)
    return f"{text}, with {settings}" if settings else text


def _training(condition: Condition, planned: bool) -> str:
    spec = condition.spec
    budget = f"{condition.blocks:,} blocks of {spec.training.block_s:g} s"
    if spec.training.trials:
        budget = f"{spec.training.trials:,} trials, in blocks of {condition.block_trials:,}"
    if spec.training.stop == "criterion":
        budget = f"up to {budget}, stopping once it met the criterion"
    verb = "was to train" if planned else "trained"
    return f"each of {spec.networks:,} networks {verb} for {budget}"


def _test(condition: Condition) -> str:
    if not condition.test:
        return ""
    which = (
        "the last block"
        if condition.spec.training.keep == "last"
        else "every tenth block and the last"
    )
    return (
        f"a network had learned if a frozen copy, tested after {which}, {_PASSING[condition.test]}"
    )


def _learned(parts: list[_Part]) -> str:
    """Models are counted apart, since their sum describes none of them."""
    counts = {
        title: f"{sum(p.row.learned or 0 for p in own):,} of {sum(p.row.networks for p in own):,}"
        for title, own in _grouped(parts, lambda own: own.shape.model.title).items()
    }
    if len(counts) == 1:
        return f"{counts.popitem()[1]} did"
    return "those that did were " + _listed(f"{n} for {title}" for title, n in counts.items())


def _tasks(parts: list[_Part]) -> list[str]:
    by_design = _grouped(parts, lambda own: own.design)
    tasks: dict[str, list[_Part]] = defaultdict(list)
    for own in by_design.values():
        tasks[_task(own[0].condition)] += own
    sentences = [_where(own, parts, text) for text, own in islice(tasks.items(), _MOST_DESCRIBED)]
    if len(tasks) > _MOST_DESCRIBED:
        sentences.append(
            f"The other {len(tasks) - _MOST_DESCRIBED:,} tasks varied as listed below."
        )
    return sentences


def _task(condition: Condition) -> str:
    task, design, seconds = condition.spec.task, condition.design, condition.clock.seconds
    gaps = f"gaps of {seconds(design.shortest_gap):g} to {seconds(design.longest_gap):g} s"
    if task.sequence:
        lengths = [gap for gap, _ in task.sequence]
        gaps = (
            f"a fixed sequence of {len(lengths):,} trials in every block, with gaps of "
            f"{min(lengths):g} to {max(lengths):g} s"
        )
    elif isinstance(task.iti_s, ExponentialGaps):
        gaps = (
            f"gaps of {task.iti_s.min_s:g} s plus an exponential wait of mean "
            f"{task.iti_s.scale_s:g} s, up to {task.iti_s.max_s:g} s in all"
        )
    else:
        gaps = f"uniform {gaps}"
    if rate := task.background_rewards_per_s:
        gaps += f" (during which uncued rewards came at random, {rate:g} a second)"
    if task.paradigm:
        return (
            f"the task was {task.paradigm} conditioning: a CS of {task.cs_duration_s:g} s, a "
            f"reward of size 1 with probability {task.reward_probability:g} at "
            f"{task.interval_s:g} s after its onset, and {gaps}"
        )
    drawn = [kind for kind in task.trial_types or () if design.types[kind.name].share]
    drawn.sort(key=lambda kind: -design.types[kind.name].share)
    types = [
        f"{kind.name} ({100 * design.types[kind.name].share:.3g}% of trials): {_trial_type(kind)}"
        for kind in drawn[:_MOST_DESCRIBED]
    ]
    if len(drawn) > len(types):
        types.append(f"and {len(drawn) - len(types):,} rarer types")
    return (
        f"the task had {gaps}, and these trial types, timed from the trial's start. "
        + ". ".join(types)
    )


def _trial_type(kind: TrialType) -> str:
    parts = [*map(_span, kind.cues)] or ["no cue"]
    parts += [*map(_reward, kind.rewards)] or ["no reward"]
    return _listed(parts) + (f", lasting at least {kind.duration_s:g} s" if kind.duration_s else "")


def _span(span: Span) -> str:
    if span.off_s is None:
        end = f"(lasting {_time(span.duration_s or 0)})"
    else:
        end = (
            "through the first reward's time"
            if span.off_s == "reward"
            else f"to {_time(span.off_s)}"
        )
    return f"{span.cue} from {_time(span.on_s)} {end}"


def _reward(reward: Reward) -> str:
    what = "a reward" if reward.size > 0 else "an aversive outcome"
    text = f"{what} of size {reward.size:g} with probability {reward.probability:g}"
    text += f" at {_time(reward.at_s)}"
    if cue := reward.after_onset_of or reward.after_offset_of:
        text += f" after the {'onset' if reward.after_onset_of else 'end'} of {cue}"
    return text


def _time(time: float | DrawnTime) -> str:
    if not isinstance(time, DrawnTime):
        return f"{time:g} s"
    if time.uniform:
        return f"a time uniform from {time.uniform[0]:g} to {time.uniform[1]:g} s"
    if normal := time.normal:
        return (
            f"a normal time (mean {normal.mean_s:g} s, SD {normal.sd_s:g} s, truncated to "
            f"{normal.min_s:g} to {normal.max_s:g} s)"
        )
    choices = time.choice or []
    if len(choices) > _MOST_DESCRIBED:
        return f"one of {len(choices):,} listed times from {min(choices):g} to {max(choices):g} s"
    return f"a time drawn evenly from {_listed(f'{choice:g}' for choice in choices)} s"
