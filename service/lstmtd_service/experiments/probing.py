"""Chooses stored networks and probes them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lstmtd_model.arrays import Array
from lstmtd_model.kinds import registry, released
from lstmtd_model.measures.probe_trials import named_trials, normal_trial
from lstmtd_model.measures.probes import ProbePlan
from lstmtd_model.measures.selection import select
from lstmtd_model.specs.probe import Networks, ProbeSpec
from lstmtd_model.studies.condition import Condition
from lstmtd_model.training import checkpoint
from lstmtd_model.validation import InputError
from lstmtd_results.schemas import (
    CueSpan,
    FromNetworks,
    GivenReward,
    NamedTrial,
    ProbeChoices,
    ProbeData,
    Provenance,
    Selection,
    Stimulus,
    TrainingState,
)
from lstmtd_service.errors import NoneLearned, Unfinished
from lstmtd_service.settings import Settings
from lstmtd_service.store import conditions, experiments, networks
from lstmtd_service.store.answers import Description
from lstmtd_service.store.database import Connection, Database
from lstmtd_service.store.rows import ConditionRow, ExperimentRow

# A probe runs within its request, so its steps are limited along with its values.
_STEPS_PER_VALUE = 50


class Candidates(NamedTuple):
    """The networks to choose from."""

    experiment: ExperimentRow
    row: ConditionRow
    indices: range
    default: Networks | None


Finder = Callable[[Connection, str, int | None], Candidates]


def population(connection: Connection, experiment_id: str, number: int | None) -> Candidates:
    experiment = experiments.find(connection, experiment_id)
    row = conditions.choose(connection, experiment, number)
    return Candidates(experiment, row, range(row.networks), None)


def individual(connection: Connection, network_id: str, number: int | None) -> Candidates:
    experiment, row, index = networks.locate(connection, network_id)
    if number not in (None, row.number):
        raise InputError("condition", f"this network is in condition {row.number}; leave it out")
    return Candidates(experiment, row, range(index, index + 1), "all")  # it was asked for by name


def gather(
    connection: Connection, candidates: Candidates, wanted: Networks | None
) -> tuple[FromNetworks, Array]:
    """Whose answer it will be, and their kept weights."""
    experiment, row, indices, default = candidates
    condition = row.condition
    condition.require_model()
    every = networks.load(connection, experiment.id, row.number, condition, indices)
    if not checkpoint.started(every).any():
        raise Unfinished("No network has trained yet; wait for the experiment, or resume it.")
    records, rule, learned = select(every, condition, wanted or default)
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
        networks=rule,
        used=len(records),
        total=row.networks,
        learned=learned if len(indices) == row.networks else None,
        diverged=int(records["diverged"].sum()),
    )
    source = FromNetworks(
        experiment_id=experiment.id,
        condition=row.number,
        network_ids=[
            networks.network_id(experiment.id, row.number, k) for k in records["index"].tolist()
        ],
        kept_blocks=checkpoint.kept_blocks(records, condition).tolist(),
        population=provenance.population(),
        provenance=provenance,
        model=condition.shape.model,
    )
    return source, checkpoint.kept_weights(records, condition)


def run(
    find: Finder, target: str, spec: ProbeSpec, database: Database, settings: Settings
) -> tuple[ProbeData, Array]:
    """The answer but for its id and its trials, and the signals [trial, network, step]."""
    with database.read() as connection:
        candidates = find(connection, target, spec.condition)
        plan = ProbePlan.of(spec, condition := candidates.row.condition)
        steps = len(plan.trials) * (plan.onset + plan.steps.stop)
        size = len(candidates.indices) * max(plan.values_per_network(), steps // _STEPS_PER_VALUE)
        cure = "ask for fewer or shorter trials, or fewer signals"
        settings.check("max_returned_values", size, "trials", "values", cure)
        source, weights = gather(connection, candidates, spec.networks)
    assert source.provenance.selection
    stimuli = {name: plan.stimuli(name) for name in plan.trials}
    probe = ProbeData(
        **vars(source),
        id=None,
        request=spec.model_copy(update={"networks": source.provenance.selection.networks}),
        time_s=condition.clock.times(np.array(plan.steps)).tolist(),
        cues=list(condition.design.cues),
        stimuli={
            name: Stimulus(cs=cs.tolist(), us=us.tolist()) for name, (cs, us) in stimuli.items()
        },
        trials={},
    )
    return probe, plan.run(weights, settings.engine)


def to_store(answer: FromNetworks) -> Description:
    description = answer.model_dump(
        mode="json", exclude={"id", "provenance", "population", "steps"}
    )
    return description | {
        "provenance": answer.provenance.model_dump(mode="json", exclude_none=True)
    }


def from_store(answer_id: str | None, description: Description) -> Description:
    """With all the fields of `FromNetworks`. Release 0.1 stored only some of them."""
    provenance = Provenance.model_validate(description["provenance"])
    provenance.selection = provenance.selection or Selection(
        networks=description.get("request", {}).get("networks"),
        used=len(description["network_ids"]),
        total=provenance.spec.networks,
    )
    model = description.get("model") or released.describe(provenance.spec.model.kind)
    own = {"provenance": provenance, "population": provenance.population(), "model": model}
    return description | own | {"id": answer_id}


def stored_probe(probe_id: str | None, description: Description) -> ProbeData:
    """Without its trials."""
    return ProbeData.model_validate(from_store(probe_id, description) | {"trials": {}})


def choices(condition: Condition) -> ProbeChoices:
    design, seconds, normal = (
        condition.design,
        condition.clock.seconds,
        normal_trial(condition.task),
    )
    named = named_trials(condition.task)
    trained = {name for name, trial in named.items() if trial.as_seen in design.trials}
    # `normal` and the paradigm's own name are other names for a trial type.
    aliases = {"normal", condition.task.spec.paradigm} - design.types.keys()
    names = dict.fromkeys(name for name in (*design.types, *named) if name not in aliases)
    trials = [
        NamedTrial(
            name=name,
            is_trained=name in trained,
            cues=[
                CueSpan(cue=design.cues[c], on_s=seconds(a), off_s=seconds(b))
                for c, a, b in named[name].spans
            ],
            rewards=[
                GivenReward(at_s=seconds(step), size=size) for step, size in named[name].rewards
            ],
        )
        for name in sorted(names, key=lambda name: (name not in trained, named[name] != normal))
    ]
    kind = registry.kinds().get(condition.spec.model.kind)
    cells = condition.shape.cells if kind and kind.has("lesion") else 0
    return ProbeChoices(
        trials=trials, cues=list(design.cues), step_s=condition.clock.step_s, cells=cells
    )
