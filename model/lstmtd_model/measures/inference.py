"""Specs that train networks on a recording: replayed, or as the design that it shows."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from lstmtd_model.measures.stepping import Stepped, gaps_between
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.specs.model import Model
from lstmtd_model.studies.sweep import expand
from lstmtd_model.tasks.clock import Clock
from lstmtd_model.tasks.design import MOST_BLOCK_STEPS, Trial, make_trial
from lstmtd_model.tasks.times import MOST_DISTINCT_TRIALS
from lstmtd_model.validation import InputError, parse


def replay_spec(stepped: Stepped, name: str, notes: list[str]) -> Spec:
    """One block is the whole recording, or as much of it as a block holds."""
    names: dict[Trial, str] = {}
    sequence: list[tuple[float, str]] = []
    end = 0
    starts = [*(item.start for item in stepped.trials[1:]), stepped.steps]
    for (start, trial, _, _), following in zip(stepped.trials, starts, strict=True):
        if (due := stepped.omitted(trial)) is not None and start + due < following:
            trial = make_trial(trial.spans, [(due, 0)])
        if (
            start + trial.length + stepped.gap > MOST_BLOCK_STEPS
            or len(names) == MOST_DISTINCT_TRIALS
        ):
            notes.append(f"Only the first {len(sequence):,} trials are replayed in training.")
            break
        label = names.setdefault(trial, f"{stepped.name(trial)} ({len(names) + 1})")
        sequence.append((stepped.clock.seconds(start - end), label))
        end = start + trial.length
    types = [fixed_type(stepped, trial, label) for trial, label in names.items()]
    try:
        return _spec(stepped, f"{name[:180]}, replayed", trial_types=types, sequence=sequence)
    except InputError as error:
        raise InputError(
            "file",
            f"its events do not make trials that can be replayed ({error}); "
            "log each reward as one event, not as a train of pulses",
        ) from None


def design_spec(stepped: Stepped, name: str, notes: list[str]) -> Spec | None:
    """A trial type for each combination of cues, with its rewards' probability and times."""
    groups = defaultdict(list)
    for item in stepped.trials:
        groups[tuple(sorted({cue for cue, _, _ in item.trial.spans}))].append(item.trial)
    types = [kind for trials in groups.values() for kind in _types_of(stepped, trials)]
    iti_s = uniform_gaps(stepped.clock, gaps_between(stepped.trials) or [stepped.gap])
    try:
        return _spec(stepped, f"{name[:180]}, as a design", trial_types=types, iti_s=iti_s)
    except InputError as error:
        notes.append(f"No design could be inferred: {error}.")
        return None


def uniform_gaps(clock: Clock, gaps: list[int]) -> list[float]:
    """The middle 90% of a uniform range gives its ends, whatever pauses the recording has."""
    low, high = np.quantile(gaps, [0.05, 0.95])
    bounds = max(min(gaps), low - (high - low) / 18), min(max(gaps), high + (high - low) / 18)
    return [clock.seconds(max(1, round(bound))) for bound in bounds]


def fixed_type(stepped: Stepped, trial: Trial, name: str) -> dict[str, Any]:
    """The trial type that always gives this very trial."""
    rewards = [
        {"at_s": stepped.clock.seconds(step)} | ({"size": size} if size else {"probability": 0})
        for step, size in trial.due
    ]
    return _trial_type(stepped, trial, name) | {"rewards": rewards}


def _types_of(stepped: Stepped, trials: list[Trial]) -> list[dict[str, Any]]:
    """For trials with the same cues: one type, or else one for each number and size of rewards."""
    name, by_sizes = stepped.name(trials[0]).rpartition(",")[0], defaultdict(list)
    for trial in trials:
        by_sizes[tuple(size for _, size in trial.rewards)].append(trial)
    if len(given := by_sizes.keys() - {()}) > 1 or any(len(sizes) > 1 for sizes in given):
        return [
            fixed_type(
                stepped, _commonest(own), f"{name} ({number})" if len(by_sizes) > 1 else name
            )
            | {"weight": len(own)}
            for number, own in enumerate(by_sizes.values(), 1)
        ]
    paid = [trial for trial in trials if trial.rewards]
    kind = _trial_type(stepped, _commonest(paid or trials), name)
    if paid:
        steps, seconds = sorted(trial.rewards[0][0] for trial in paid), stepped.clock.seconds
        varied = steps[0] != steps[-1]
        sample = [seconds(step) for step in steps[:: 1 + len(steps) // 200]]
        kind["rewards"] = [
            {
                "at_s": {"choice": sample} if varied else seconds(steps[0]),
                "probability": round(len(paid) / len(trials), 3),
                "size": paid[0].rewards[0][1],
            }
        ]
        for place, span in enumerate(kind["cues"]):
            lags = {t.spans[place][2] - t.rewards[0][0] for t in paid if len(t.spans) > place}
            if varied and lags <= {0, 1}:
                span["off_s"] = "reward"
    return [kind | {"weight": len(trials)}]


def _commonest(trials: list[Trial]) -> Trial:
    return Counter(trials).most_common(1)[0][0]


def _trial_type(stepped: Stepped, trial: Trial, name: str) -> dict[str, Any]:
    seconds = stepped.clock.seconds
    spans = [
        {"cue": stepped.cues[cue], "on_s": seconds(on), "off_s": seconds(off)}
        for cue, on, off in trial.spans
    ]
    return {"name": name, "cues": spans}


def _spec(stepped: Stepped, name: str, **task: object) -> Spec:
    document = {
        "name": name,
        "step_s": stepped.clock.step_s,
        "task": {"cues": stepped.cues, **task},
    }
    spec = parse(Spec, document)
    # Whether the default model takes these sizes is for whoever trains it to find out.
    expand(spec.model_copy(update={"model": Model(kind="presence")}))
    return spec
