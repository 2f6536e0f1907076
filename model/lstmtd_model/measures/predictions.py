"""Plays a lab's recording through networks."""

from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kernel.packs import Engine
from lstmtd_model.kernel.play import given, play
from lstmtd_model.kinds import resolving
from lstmtd_model.measures.probes import critic_signals
from lstmtd_model.measures.stepping import Stepped
from lstmtd_model.specs.events import Events
from lstmtd_model.statistics import quartiles
from lstmtd_model.studies.condition import Condition
from lstmtd_model.validation import InputError

COLUMNS = ("time_s", "dopamine", "dopamine_q25", "dopamine_q75", "value", "cs", "us")
_STEPS_AT_A_TIME = 4096  # which stay in the cache


class Predicted(NamedTuple):
    steps: Array  # for each step, `COLUMNS` with medians over the networks, and each of the `cues`
    dopamine_at_cue: Array  # for each trial; NaN where it has no cue
    dopamine_at_reward: Array  # or where the reward was due


def predict(
    stepped: Stepped, condition: Condition, weights: Array, learn: bool, engine: Engine
) -> Predicted:
    cs, us = stepped.stimuli()
    for size in np.unique(us[us != 0]):
        resolving.refuse_size(condition.sized.kind, size, "experiment", learn=learn)
    omitted = stepped.omissions()[:, None]
    signals = play(
        condition.program(learn=learn, record=critic_signals(condition)), weights,
        np.tile(condition.rates, (len(weights), 1)),
        given(_as_trained(cs, stepped.cues, condition)[:, :, None], us[:, None], omitted),
        stepped.steps, engine=engine,
    ).signals  # fmt: skip
    steps = np.empty(
        stepped.steps, [*((name, float) for name in COLUMNS), ("cues", "u1", cs.shape[1:])]
    )
    steps["cues"] = cs
    steps["time_s"], steps["cs"], steps["us"] = stepped.times(), cs.max(axis=1), us
    has_value = "value" in condition.shape.signal_shapes
    for start in range(0, stepped.steps, _STEPS_AT_A_TIME):
        some = slice(start, start + _STEPS_AT_A_TIME)
        part, dopamine = steps[some], quartiles(signals[:, some]["dopamine"])
        part["dopamine_q25"], part["dopamine"], part["dopamine_q75"] = dopamine
        part["value"] = quartiles(signals[:, some]["value"])[1] if has_value else np.nan

    trials, dopamine = stepped.trials, steps["dopamine"]
    onsets = [item.start + (item.trial.cue_onset or 0) for item in trials]
    at_cue = np.where([bool(item.trial.spans) for item in trials], dopamine[onsets], np.nan)
    at_reward = dopamine[[item.start + stepped.reward_due(item.trial) for item in trials]]

    # Activity starts from zero, and settling gives a burst that no event caused. The opening gap
    # is ours, too, and may reach back before the clock began.
    steps = steps[min(stepped.gap, max(4, stepped.gap // 2)) :]
    return Predicted(steps[steps["time_s"] >= min(0, trials[0].onset_s)], at_cue, at_reward)


def fitted_span(events: Events, interval_s: float) -> tuple[Array, float]:
    """The trials' onsets and their end. No step enters, so all models are fitted to the same."""
    return np.array(events.onsets), max(events.onsets + events.rewards) + interval_s / 2


def _as_trained(cs: Array, cues: list[str], condition: Condition) -> Array:
    """The recording's cues, in the networks' order. A lone cue need not match by name."""
    known = [cue.casefold() for cue in condition.design.cues]
    if len(cues) == len(known) == 1:
        return cs
    ordered = np.zeros((len(cs), len(known)), np.uint8)
    for column, cue in enumerate(cues):
        if cue.casefold() not in known:
            trained = ", ".join(condition.design.cues)
            raise InputError("experiment", f"its networks know no cue {cue!r}, only {trained}")
        ordered[:, known.index(cue.casefold())] = cs[:, column]
    return ordered
