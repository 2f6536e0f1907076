"""Chooses stored networks and probes them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lstmtd_model import checkpoint
from lstmtd_model.arithmetic import Array
from lstmtd_model.condition import Condition
from lstmtd_model.probe_spec import Networks, ProbeSpec
from lstmtd_model.probes import Probe
from lstmtd_model.validation import InputError
from lstmtd_service.errors import NoneLearned, Unfinished
from lstmtd_service.schemas import Provenance, Selection, TrainingState
from lstmtd_service.settings import Settings
from lstmtd_service.store import conditions, experiments, networks
from lstmtd_service.store.database import Connection, Database

# A probe runs within its request, so its steps are limited along with its values.
_STEPS_PER_VALUE = 50


class Chosen(NamedTuple):
    experiment: Any  # its row
    number: int
    condition: Condition
    indices: range


Choose = Callable[[Connection, str, Any], Chosen]


def population(connection: Connection, experiment_id: str, spec: Any) -> Chosen:
    experiment = experiments.find(connection, experiment_id)
    row, condition = conditions.choose(connection, experiment, spec.condition)
    return Chosen(experiment, row.number, condition, range(condition.spec.networks))


def individual(connection: Connection, network_id: str, spec: ProbeSpec) -> Chosen:
    experiment, number, condition, index = networks.locate(connection, network_id)
    if spec.condition not in (None, number):
        raise InputError("condition", f"this network is in condition {number}; leave it out")
    spec.networks = spec.networks or "all"  # whoever names a network wants that one
    return Chosen(experiment, number, condition, range(index, index + 1))


def gather(
    connection: Connection, chosen: Chosen, which: Networks | None
) -> tuple[dict[str, Any], Array]:
    """Whose answer it will be, and the kept weights of those that `which` asks for."""
    experiment, number, condition, indices = chosen
    records = networks.load(connection, experiment.id, number, condition, indices)
    records = records[checkpoint.started(records)]
    if not len(records):
        raise Unfinished("No network has trained yet; wait for the experiment, or resume it.")
    learned = checkpoint.learned(records, condition)
    count = None if learned is None else int(learned.sum())
    if which is None:
        # A few that learned are a biased sample, whose answer can be the opposite of the whole's.
        which = "learned" if count is None or 2 * count >= len(indices) else "all"
    if which == "learned":
        records = records[~records["diverged"] if learned is None else learned]
        if not len(records):
            raise NoneLearned(
                f"{'Every network diverged' if learned is None else 'No network has learned'}. "
                'To use them anyway, send "networks": "all".'
            )

    provenance = experiments.provenance(experiment, condition.spec)
    provenance.training = TrainingState(
        status=experiment.status,
        progress=experiment.progress,
        blocks_trained=(int(records["blocks"].min()), int(records["blocks"].max())),
    )
    provenance.selection = Selection(
        networks="all" if learned is None else which,
        used=len(records),
        total=condition.spec.networks,
        learned=count if len(indices) == condition.spec.networks else None,
    )
    description = {
        "experiment_id": experiment.id,
        "condition": number,
        "network_ids": [
            networks.network_id(experiment.id, number, k) for k in records["index"].tolist()
        ],
        "kept_blocks": checkpoint.kept_blocks(records, condition).tolist(),
        "provenance": provenance.model_dump(mode="json", exclude_none=True),
    }
    return description, checkpoint.kept_weights(records, condition)


def run(
    choose: Choose, target: str, spec: ProbeSpec, database: Database, settings: Settings
) -> tuple[dict[str, Any], Array]:
    """A `schemas.Probe` but for its id and trials, and the signals [trial, network, step]."""
    with database.read() as connection:
        chosen = choose(connection, target, spec)
        probe = Probe.of(spec, chosen.condition)
        steps = len(probe.trials) * (probe.onset + probe.steps.stop)
        size = len(chosen.indices) * max(probe.values_per_network(), steps // _STEPS_PER_VALUE)
        cure = "ask for fewer or shorter trials, or fewer signals"
        settings.check("max_returned_values", size, "trials", "values", cure)
        description, weights = gather(connection, chosen, spec.networks)
    spec = spec.model_copy(update={"networks": description["provenance"]["selection"]["networks"]})
    description |= {
        "request": spec.model_dump(mode="json"),
        "time_s": (np.array(probe.steps) * chosen.condition.clock.step_s).round(9).tolist(),
        "cues": chosen.condition.design.cues,
        "stimuli": {name: _stimulus(probe, name) for name in probe.trials},
    }
    return description, probe.run(weights, settings.engine)


def content(probe_id: str | None, description: dict[str, Any], signals: Array) -> dict[str, Any]:
    """In the form of `schemas.Probe`."""
    trials = {
        name: {signal: values[signal] for signal in values.dtype.names}
        for name, values in zip(description["stimuli"], signals, strict=True)
    }
    return {"id": probe_id, **with_population(description), "trials": trials}


def with_population(description: dict[str, Any]) -> dict[str, Any]:
    """A stored description, with all the fields of `schemas.FromNetworks`."""
    source = description["provenance"]
    if "selection" not in source:  # release 0.1 stored only the request and the networks' ids
        selection = {
            "networks": description.get("request", {}).get("networks"),
            "used": len(description["network_ids"]),
            "total": source["spec"]["networks"],
        }
        source = source | {"selection": selection}
    population = Provenance.model_validate(source).population()
    return {"kept_blocks": None} | description | {"provenance": source, "population": population}


def _stimulus(probe: Probe, name: str) -> dict[str, Any]:
    steps = probe.steps
    cs, us = np.zeros((len(steps), probe.condition.shape.cues), int), np.zeros(len(steps))
    probe.trials[name].draw(cs, us, -steps.start)
    return {"cs": cs.tolist(), "us": us.tolist()}
