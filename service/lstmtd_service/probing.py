"""Chooses stored networks and probes them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lstmtd_model import checkpoint
from lstmtd_model.arithmetic import Array
from lstmtd_model.condition import Condition
from lstmtd_model.probe_spec import ProbeSpec
from lstmtd_model.probes import Probe
from lstmtd_model.validation import InputError
from lstmtd_service.errors import Conflict
from lstmtd_service.settings import Settings
from lstmtd_service.store import conditions, networks
from lstmtd_service.store.database import Connection, Database

# Gives the experiment, the condition's number, the condition, and the networks' indices.
Choose = Callable[[Connection, str, ProbeSpec], tuple[str, int, Condition, range]]

# A probe runs within its request, so its steps are limited along with its values.
_STEPS_PER_VALUE = 50


def population(
    connection: Connection, experiment_id: str, spec: ProbeSpec
) -> tuple[str, int, Condition, range]:
    number, condition = conditions.choose(connection, experiment_id, spec.condition)
    return experiment_id, number, condition, range(condition.spec.networks)


def individual(
    connection: Connection, network_id: str, spec: ProbeSpec
) -> tuple[str, int, Condition, range]:
    experiment_id, number, condition, index = networks.locate(connection, network_id)
    if spec.condition not in (None, number):
        raise InputError("condition", f"this network is in condition {number}; leave it out")
    if "networks" not in spec.model_fields_set:
        spec.networks = "all"  # whoever names a network wants that one
    return experiment_id, number, condition, range(index, index + 1)


def run(
    choose: Choose, target: str, spec: ProbeSpec, database: Database, settings: Settings
) -> tuple[dict[str, Any], Array]:
    """A `schemas.Probe` but for its id and trials, and the signals [trial, network, step]."""
    with database.read() as connection:
        experiment_id, number, condition, indices = choose(connection, target, spec)
        probe = Probe.of(spec, condition)
        steps = len(probe.trials) * (probe.onset + probe.steps.stop)
        size = len(indices) * max(probe.values_per_network(), steps // _STEPS_PER_VALUE)
        cure = "ask for fewer or shorter trials, or fewer signals"
        settings.check("max_returned_values", size, "trials", "values", cure)
        records = networks.load(connection, experiment_id, number, condition, indices)

    records = records[records["blocks"] > 0]
    if not len(records):
        raise Conflict("No network has trained yet; wait for the experiment, or resume it.")
    learned = checkpoint.learned(records, condition)
    if spec.networks == "learned" and learned is not None:
        records = records[learned]
        if not len(records):
            raise Conflict('No network has learned. To probe them anyway, send "networks": "all".')
    description = {
        "experiment_id": experiment_id,
        "condition": number,
        "request": spec.model_dump(mode="json"),
        "time_s": (np.array(probe.steps) * condition.clock.step_s).round(9).tolist(),
        "network_ids": [
            networks.network_id(experiment_id, number, k) for k in records["index"].tolist()
        ],
        "cues": condition.design.cues,
        "stimuli": {name: _stimulus(probe, name) for name in probe.trials},
    }
    return description, probe.run(checkpoint.kept_weights(records, condition), settings.engine)


def _stimulus(probe: Probe, name: str) -> dict[str, Any]:
    steps = probe.steps
    cs, us = np.zeros((len(steps), probe.condition.shape.cues), int), np.zeros(len(steps))
    probe.trials[name].draw(cs, us, -steps.start)
    return {"cs": cs.tolist(), "us": us.tolist()}
