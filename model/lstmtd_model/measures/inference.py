"""Specs that train networks on a recording: replayed, or as the design that it shows."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from lstmtd_model.measures.stepping import Stepped, gaps_between
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.studies.sweep import expand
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
    types = [
        _trial_type(stepped, trial, label)
        | {"rewards": [_reward(stepped, step, size) for step, size in trial.due]}
        for trial, label in names.items()
    ]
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
    seconds, groups = stepped.clock.seconds, defaultdict(list)
    for item in stepped.trials:
        groups[tuple(sorted({cue for cue, _, _ in item.trial.spans}))].append(item.trial)
    types = []
    for trials in groups.values():
        paid = [trial for trial in trials if trial.rewards]
        ((usual, _),) = Counter(paid or trials).most_common(1)
        kind = _trial_type(stepped, usual, stepped.name(usual).rpartition(",")[0])
        if paid:
            steps = sorted(trial.rewards[0][0] for trial in paid)
            varied = steps[0] != steps[-1]
            sample = [seconds(step) for step in steps[:: 1 + len(steps) // 200]]
            at = {"choice": sample} if varied else seconds(steps[0])
            kind["rewards"] = [{"at_s": at, "probability": round(len(paid) / len(trials), 3)}]
            for place, span in enumerate(kind["cues"]):
                lags = {t.spans[place][2] - t.rewards[0][0] for t in paid if len(t.spans) > place}
                if varied and lags <= {0, 1}:
                    span["off_s"] = "reward"
        types.append(kind | {"weight": len(trials)})
    if any(len(item.trial.rewards) > 1 for item in stepped.trials):
        notes.append("The inferred design has only the first reward of each trial.")

    gaps = gaps_between(stepped.trials) or [stepped.gap]
    # The middle 90% of a uniform range gives its ends, whatever pauses the recording has.
    low, high = np.quantile(gaps, [0.05, 0.95])
    bounds = max(min(gaps), low - (high - low) / 18), min(max(gaps), high + (high - low) / 18)
    iti_s = [seconds(max(1, round(bound))) for bound in bounds]
    try:
        return _spec(stepped, f"{name[:180]}, as a design", trial_types=types, iti_s=iti_s)
    except InputError as error:
        notes.append(f"No design could be inferred: {error}.")
        return None


def _reward(stepped: Stepped, step: int, size: float) -> dict[str, float]:
    return {"at_s": stepped.clock.seconds(step)} | ({} if size else {"probability": 0})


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
    expand(spec)
    return spec
