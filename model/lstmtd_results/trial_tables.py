"""Stored trials, as tables and as heat maps."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.statistics import quartiles
from lstmtd_model.studies.condition import Condition
from lstmtd_model.tasks.design import Trial
from lstmtd_model.training import trial_records
from lstmtd_results.trial_schemas import Acquisition, HeatMap, NetworkTrials, Outcome

_MOST_ROWS, _MOST_MAPS = 100, 32


def outcome_of(trial: Trial) -> Outcome:
    signs = {size > 0 for _, size in trial.rewards}
    if not signs:
        return "omitted" if trial.omitted else "none"
    return "mixed" if len(signs) > 1 else "rewarded" if True in signs else "aversive"


def tables(
    condition: Condition, responses: Array, ids: dict[int, str], number: int, finished: bool
) -> Iterator[NetworkTrials]:
    """For each network that has an id. The answers hold arrays, where their schema says lists."""
    design, times = condition.design, condition.clock.times
    trials, cues = [outcome.trial for outcome in design.outcomes], len(design.cues)
    lengths = np.array([trial.length for trial in trials])
    first_cues = np.array([min(t.spans, key=lambda s: s[1])[0] if t.spans else 0 for t in trials])
    by_outcome = {
        "trial_type": np.array([outcome.trial_type for outcome in design.outcomes], object),
        "outcome": np.array([*map(outcome_of, trials)], object),
        "reward": np.array([math.fsum(size for _, size in trial.rewards) for trial in trials]),
        "cue_at_s": times(np.array([trial.cue_onset for trial in trials], float)),
        "reward_at_s": times(np.array([t.due[0][0] if t.due else None for t in trials], float)),
    }
    for index, network_id in ids.items():
        if not len(own := responses[responses["network"] == index]):
            continue
        fields: dict[str, Any] = {name: of[own["outcome"]] for name, of in by_outcome.items()}
        cut = own["step"] + lengths[own["outcome"]] > condition.block_steps
        fields["outcome"][cut], fields["reward"][cut] = "cut short", np.nan
        at = own["dopamine"].T
        dopamine = {
            "dopamine_at_cue": at[first_cues[own["outcome"]], np.arange(len(own))],
            "dopamine_at_reward": at[cues]
            if len(at) > cues
            else np.full(len(own), np.nan, at.dtype),
        }
        for cue, name in enumerate(design.cues if cues > 1 else ()):
            dopamine[f"dopamine_at_cue_{name}"] = at[cue]
        for later, values in enumerate(at[cues + 1 :], 2):
            dopamine[f"dopamine_at_reward_{later}"] = values
        fields |= {
            "network_id": network_id,
            "condition": number,
            "complete": finished and _is_all(condition, len(own)),
            "settings": condition.shape.model.settings(condition.spec.model),
            "trial": own["trial"],
            "block": own["block"],
            "start_s": times(own["step"]),
            "trial_type": fields["trial_type"].tolist(),
            "outcome": fields["outcome"].tolist(),
            "dopamine": dopamine,
        }
        yield NetworkTrials.model_construct(**fields)


def _is_all(condition: Condition, kept: int) -> bool:
    return kept < trial_records.wanted(condition) or kept == condition.spec.training.trials


def acquisition(condition: Condition, courses: Array, number: int, caveat: str) -> Acquisition:
    design, seconds = condition.design, condition.clock.seconds
    every, last = trial_records.course_every(condition), int(courses["trial"].max())
    span = every * math.ceil(last / every / _MOST_ROWS)
    rows, count = (courses["trial"] - 1) // span, math.ceil(last / span)
    curve_of = {name: curve for curve, names in design.curve_types.items() for name in names}
    groups = defaultdict(list)
    for place, (name, trial, _, _) in enumerate(design.outcomes):
        groups[curve_of[name], outcome_of(trial)].append(place)

    maps = {}
    by_share = sorted(
        groups.items(), key=lambda g: -sum(design.outcomes[k].probability for k in g[1])
    )
    for (curve, outcome), places in by_share[:_MOST_MAPS]:
        timings = {
            (t.spans, *(s for s, _ in t.due)) for t in (design.outcomes[k].trial for k in places)
        }
        table, own = (
            np.full((count, courses["dopamine"].shape[1]), np.nan),
            np.isin(courses["outcome"], places),
        )
        for row in np.unique(rows[own]):
            values = courses["dopamine"][own & (rows == row)].astype(float)
            known = np.isfinite(values).sum(axis=0)
            means = np.nansum(values, axis=0) / np.where(known, known, np.nan)
            table[row] = means if len(timings) > 1 else quartiles(values)[1]
        onsets, rewards = set[int](), dict[int, float]()
        for name, trial, _, _ in (design.outcomes[place] for place in places):
            onsets |= {on for _, on, _ in trial.spans}
            usual = design.typical[name].rewards  # which has the size of an omitted one too
            rewards |= {
                step: size or due for (step, size), (_, due) in zip(trial.due, usual, strict=True)
            }
        fields: dict[str, Any] = {
            "dopamine": table.round(4),
            "statistic": "mean" if len(timings) > 1 else "median",
            "cues_at_s": [seconds(on) for on in sorted(onsets)],
            "rewards_at_s": [seconds(step) for step in sorted(rewards)],
            "sizes": [rewards[step] for step in sorted(rewards)],
        }
        maps[curve if outcome == "none" else f"{curve}: {outcome}"] = HeatMap.model_construct(
            **fields
        )

    bins, kept = trial_records.layout(design).bins, trial_records.wanted(condition)
    parts = [f"{len(np.unique(courses['network'])):,} of {condition.spec.networks:,} networks"]
    if last + every > kept and not _is_all(condition, kept):
        parts.append(f"only their first {kept:,} trials")
    parts += [f"one trial in {every}"] * (every > 1) + [caveat] * bool(caveat)
    return Acquisition(
        condition=number,
        model=condition.shape.model,
        population=", ".join(parts),
        note=condition.shape.model.note(condition.spec.model),
        last_trial=[min(span * row, last + every - 1) for row in range(1, count + 1)],
        time_s=condition.clock.times(bins[:, 0]).tolist(),
        bin_s=seconds(int(bins[0, 1] - bins[0, 0])),
        maps={},
    ).model_copy(update={"maps": maps})
