"""Plays a stored recording through stored networks."""

import math
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lstmtd_model.arrays import Array
from lstmtd_model.measures import predictions, regression
from lstmtd_model.measures.stepping import Stepped, Timing
from lstmtd_model.validation import InputError
from lstmtd_results.recording_schemas import (
    Fit,
    Prediction,
    PredictionSpec,
    Recording,
    Regressor,
    Steps,
    Trials,
)
from lstmtd_results.thinning import extremes
from lstmtd_service.errors import Unfinished
from lstmtd_service.experiments import probing
from lstmtd_service.settings import Settings
from lstmtd_service.store.answers import Description
from lstmtd_service.store.database import Database

_STEPS_PER_VALUE = 5  # only medians and quartiles are returned
_NO_STEPS = Steps.model_validate(dict.fromkeys(predictions.COLUMNS, ()))


def predict(
    recording: Recording, spec: PredictionSpec, database: Database, settings: Settings
) -> tuple[Prediction, Array]:
    """The answer but for its id and its steps, and the steps as records."""
    times = _timestamps(spec)
    with database.read() as connection:
        everyone = probing.population(connection, spec.experiment, spec.condition)
        condition, experiment = everyone.row.condition, everyone.experiment
        if experiment.status != "succeeded" and not spec.unfinished:
            raise Unfinished(
                f"Experiment {experiment.id} is {experiment.status} at {experiment.progress:.0%}. "
                'Wait for it or resume it; or send "unfinished": true to use it as it is.'
            )
        # A day without rewards is timed by the task that the networks know.
        known = Timing(condition.clock.seconds(condition.design.longest_interval), {})
        timing = None if recording.interval_s else known
        stepped = Stepped.of(recording.events, condition.clock.step_s, timing)
        size = stepped.steps * max(7, condition.spec.networks / _STEPS_PER_VALUE)
        cure = "use fewer networks or a shorter recording"
        settings.check("max_returned_values", size, "experiment", "values", cure)
        source, weights = probing.gather(connection, everyone, spec.networks)

    steps, at_cue, at_reward = predictions.predict(
        stepped, condition, weights, spec.learn, settings.engine
    )
    source.provenance.input_hash = recording.input_hash
    prediction = Prediction(
        **vars(source),
        id=None,
        recording_id=recording.id,
        learn=spec.learn,
        sensor_decay_s=spec.sensor_decay_s,
        unit=recording.unit,
        cues=stepped.cues,
        steps=_NO_STEPS,
        trials=Trials(
            trial_type=[stepped.name(item.trial) for item in stepped.trials],
            onset_s=[item.onset_s for item in stepped.trials],
            reward_s=_listed([item.reward_s for item in stepped.trials]),
            dopamine_at_cue=_listed(at_cue),
            dopamine_at_reward=_listed(at_reward),
            **_outcomes(recording, stepped),
        ),
        regressor=None,
        fit=None,
    )
    if spec.sensor_decay_s or times is not None:
        at = steps["time_s"] if times is None else times
        regressor = regression.resample(steps["time_s"], steps["dopamine"], at, spec.sensor_decay_s)
        prediction.regressor = Regressor(time_s=at.tolist(), dopamine=_listed(regressor))
        if spec.trace is not None:
            span = predictions.fitted_span(recording.events, recording.interval_s or 0)
            fit = regression.fit(at, regressor, np.array(spec.trace, float), *span)
            prediction.fit = Fit(**fit._asdict())
    return prediction, steps


def with_steps(prediction: Prediction, steps: Array, max_points: int | None) -> Prediction:
    """The whole answer, with arrays where its schema says lists."""
    steps = steps[extremes(steps["dopamine"], max_points)]
    columns: dict[str, Any] = {name: steps[name] for name in predictions.COLUMNS}
    columns["cues"] = {cue: steps["cues"][:, k] for k, cue in enumerate(prediction.cues)}
    return prediction.model_copy(update={"steps": Steps.model_construct(**columns)})


def stored_prediction(
    prediction_id: str, description: Description, steps: Array, max_points: int | None
) -> Prediction:
    fields = probing.from_store(prediction_id, description) | {"steps": _NO_STEPS}
    return with_steps(Prediction.model_validate(fields), steps, max_points)


def _outcomes(recording: Recording, stepped: Stepped) -> dict[str, Any]:
    events, counts = recording.events, [len(item.trial.rewards) for item in stepped.trials]
    labels = iter(events.labels or (recording.reward_labels or ["reward"]) * len(events.rewards))
    sizes = iter(events.sizes or [1.0] * len(events.rewards))
    return {
        "rewards": counts,
        "reward_size": [sum(islice(sizes, count)) for count in counts],
        "reward_label": [" and ".join(dict.fromkeys(islice(labels, count))) for count in counts],
    }


def _timestamps(spec: PredictionSpec) -> Array | None:
    if spec.trace is not None and len(spec.trace) != len(spec.times_s or ()):
        raise InputError("trace", "needs times_s, with one time for each of its samples")
    if spec.times_s is None:
        return None
    times = np.array(spec.times_s)
    if len(backward := np.flatnonzero(np.diff(times) <= 0)):
        raise InputError(f"times_s[{backward[0] + 1}]", "must be later than the time before it")
    return times


def _listed(values: ArrayLike) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in np.asarray(values, float).tolist()]
