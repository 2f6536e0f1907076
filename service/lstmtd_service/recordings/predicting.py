"""Plays a recording through stored networks."""

import math
from typing import Any

import numpy as np

from lstmtd_model.arithmetic import Array
from lstmtd_model.condition import Condition
from lstmtd_model.kernel.play import given, play
from lstmtd_model.kernel.program import Program
from lstmtd_model.statistics import quartiles
from lstmtd_model.validation import InputError
from lstmtd_service import probing
from lstmtd_service.errors import Unfinished
from lstmtd_service.recordings import regression
from lstmtd_service.recordings.schemas import PredictionSpec, Recording, Steps
from lstmtd_service.recordings.stepping import Stepped
from lstmtd_service.settings import Settings
from lstmtd_service.store.database import Database

_STEPS_AT_A_TIME = 4096  # which stay in the cache
_STEPS_PER_VALUE = 5  # only medians and quartiles are returned


def predict(
    recording: Recording, spec: PredictionSpec, database: Database, settings: Settings
) -> tuple[dict[str, Any], Array]:
    """A `schemas.Prediction` but for its id and steps, and the steps as records."""
    times = _timestamps(spec)
    with database.read() as connection:
        everyone = probing.population(connection, spec.experiment, spec)
        condition, experiment = everyone.condition, everyone.experiment
        if experiment.status != "succeeded" and not spec.unfinished:
            raise Unfinished(
                f"Experiment {experiment.id} is {experiment.status} at {experiment.progress:.0%}. "
                'Wait for it or resume it; or send "unfinished": true to use it as it is.'
            )
        stepped = Stepped.of(recording.events, condition.clock.step_s)
        size = stepped.steps * max(7, condition.spec.networks / _STEPS_PER_VALUE)
        cure = "use fewer networks or a shorter recording"
        settings.check("max_returned_values", size, "experiment", "values", cure)
        description, weights = probing.gather(connection, everyone, spec.networks)

    cs, us = stepped.stimuli()
    signals = play(
        Program(condition.shape, learn=spec.learn, record="critic"), weights,
        np.tile(condition.rates, (len(weights), 1)),
        given(_as_trained(cs, stepped.cues, condition)[:, :, None], us[:, None]), stepped.steps,
        engine=settings.engine,
    ).signals  # fmt: skip
    steps = np.empty(stepped.steps, [(name, float) for name in Steps.model_fields])
    steps["time_s"], steps["cs"], steps["us"] = stepped.times(), cs.max(axis=1), us
    for start in range(0, stepped.steps, _STEPS_AT_A_TIME):
        part, some = (
            steps[start : start + _STEPS_AT_A_TIME],
            signals[:, start : start + _STEPS_AT_A_TIME],
        )
        part["dopamine_q25"], part["dopamine"], part["dopamine_q75"] = quartiles(some["dopamine"])
        part["value"] = quartiles(some["value"])[1]

    description |= {
        "recording_id": recording.id,
        "learn": spec.learn,
        "sensor_decay_s": spec.sensor_decay_s,
        "trials": _trials(stepped, steps["dopamine"]),
        "regressor": None,
        "fit": None,
    }
    description["provenance"]["input_hash"] = recording.input_hash
    # Activity starts from zero, and settling gives a burst that no event caused. The opening gap
    # is ours, too, and may reach back before the clock began.
    steps = steps[min(stepped.gap, max(4, stepped.gap // 2)) :]
    steps = steps[steps["time_s"] >= min(0, stepped.trials[0].onset_s)]
    if spec.sensor_decay_s or times is not None:
        at = steps["time_s"] if times is None else times
        regressor = regression.resample(steps["time_s"], steps["dopamine"], at, spec.sensor_decay_s)
        description["regressor"] = {"time_s": at.tolist(), "dopamine": _listed(regressor)}
        if spec.trace is not None:
            # These bounds do not depend on the step, so all models are judged on the same samples.
            onsets = np.unique([on for spans in recording.events.cues.values() for on, _ in spans])
            end_s = max(onsets[-1], recording.events.rewards[-1]) + recording.interval_s / 2
            trace = np.array(spec.trace, float)
            description["fit"] = regression.fit(at, regressor, trace, onsets, end_s).model_dump()
    return description, steps


def _timestamps(spec: PredictionSpec) -> Array | None:
    if spec.trace is not None and len(spec.trace) != len(spec.times_s or ()):
        raise InputError("trace", "needs times_s, with one time for each of its samples")
    if spec.times_s is None:
        return None
    times = np.array(spec.times_s)
    if len(backward := np.flatnonzero(np.diff(times) <= 0)):
        raise InputError(f"times_s[{backward[0] + 1}]", "must be later than the time before it")
    return times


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


def _trials(stepped: Stepped, dopamine: Array) -> dict[str, Any]:
    trials = stepped.trials
    due = [t.start + stepped.reward_due(t.trial) for t in trials]
    at_cue = [
        dopamine[t.start + (t.trial.cue_onset or 0)] if t.trial.spans else np.nan for t in trials
    ]
    return {
        "trial_type": [stepped.name(t.trial) for t in trials],
        "onset_s": [t.onset_s for t in trials],
        "reward_s": _listed([t.reward_s for t in trials]),
        "dopamine_at_cue": _listed(at_cue),
        "dopamine_at_reward": _listed(dopamine[due]),
    }


def _listed(values: Any) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in np.asarray(values, float).tolist()]
