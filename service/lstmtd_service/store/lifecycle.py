"""How experiments begin and end, and how children come by their parents' weights.

Whoever changes an experiment first locks it, with `experiments.lock`.
"""

import secrets
import time
from typing import NamedTuple

import sqlalchemy as sa

from lstmtd_model.arrays import Array
from lstmtd_model.specs.experiment import Parent, Spec, Swept
from lstmtd_model.studies.capacity import SearchPlan
from lstmtd_model.studies.phases import carried
from lstmtd_model.studies.sweep import Point
from lstmtd_model.training import checkpoint
from lstmtd_model.validation import InputError
from lstmtd_model.versions import ENGINE_VERSION
from lstmtd_results.portal_schemas import Notice
from lstmtd_results.schemas import ACTIVE, Estimate, Status
from lstmtd_service import blobs
from lstmtd_service.errors import ParentUnavailable, QueueFull
from lstmtd_service.settings import Settings
from lstmtd_service.store import answers, conditions, idempotency, removal, tables, webhooks
from lstmtd_service.store.database import Connection
from lstmtd_service.store.experiments import lock
from lstmtd_service.store.rows import ExperimentRow, typed
from lstmtd_service.store.tables import cohorts, experiments


class Plan(NamedTuple):
    spec: Spec
    points: dict[int, Point]  # by number; none for a search, which makes its own as it goes
    pool_curves: bool
    estimate: Estimate
    phase: int
    inherited: Swept  # the values that set its parents' conditions apart


def change(connection: Connection, experiment_id: str, **values: object) -> None:
    connection.execute(experiments.update().where(experiments.c.id == experiment_id), values)


def create(
    connection: Connection,
    plan: Plan,
    requester: idempotency.Requester,
    settings: Settings,
    weights: dict[tuple[int, int], Array] | None = None,
) -> str:
    """`weights` has those to start from, by each cohort's condition and first network."""
    spec = plan.spec
    idempotency.lock_owner(connection, requester)
    if earlier := idempotency.made_before(connection, experiments, requester):
        return earlier
    _refuse_long_queue(connection, requester.owner, settings.max_queued_per_key)
    parent = None
    if isinstance(spec.start_from, Parent):
        parent = lock(connection, spec.start_from.experiment)
        if not parent or parent.hidden or parent.status in ("failed", "cancelled"):
            state = parent.status if parent and not parent.hidden else "deleted"
            raise InputError(
                "start_from", f"that experiment is {state}; resume it, or name another"
            )

    experiment_id = secrets.token_hex(8)
    connection.execute(
        experiments.insert(),
        requester._asdict()
        | {
            "id": experiment_id,
            "spec": spec.model_dump_json(exclude_none=True),
            "engine_version": ENGINE_VERSION,
            "status": "queued",
            "pool_curves": plan.pool_curves,
            "waits_for": parent.id if parent else None,
            "parent_id": parent.id if parent else None,
            "folded_name": spec.name and spec.name.casefold(),
            "created_at": time.time(),
            "phase": plan.phase,
            "inherited": plan.inherited,
        },
    )
    if labels := {f"{key}:{value}" for key, value in spec.tags.items()}:
        rows = [{"experiment_id": experiment_id, "tag": tag} for tag in labels]
        connection.execute(tables.tags.insert(), rows)
    if plan.points:
        blocks = conditions.add(connection, experiment_id, plan.points, plan.inherited)
        change(connection, experiment_id, blocks_total=blocks)
    else:
        extend_search(connection, experiment_id, spec)
    set_origins(connection, experiment_id, weights or {})
    if parent and parent.status == "succeeded":
        _hand_down(connection, experiment_id, spec)
    return experiment_id


def extend_search(connection: Connection, experiment_id: str, spec: Spec) -> float:
    """Add the intervals that the search is now sure to need, and return its rough progress."""
    search_plan = SearchPlan.of(spec)
    succeeded: list[list[bool]] = [[] for _ in search_plan.series]
    failed = 0
    for row in conditions.every(connection, experiment_id):
        succeeded[row.number % len(succeeded)].append(bool(row.reached_criterion))
        failed += row.finished == row.networks and not row.reached_criterion
    points = {
        search_plan.index(series, interval): search_plan.point(series, interval)
        for series, outcomes in enumerate(succeeded)
        for interval in search_plan.due(outcomes)
    }
    conditions.add(connection, experiment_id, points, {})
    return 0.99 * failed / (search_plan.failures * len(succeeded))


def end(
    connection: Connection, row: ExperimentRow, status: Status, error: str | None = None
) -> None:
    if row.status not in ACTIVE:
        return
    done = {"progress": 1.0} if status == "succeeded" else {}
    change(connection, row.id, status=status, error=error, finished_at=time.time(), **done)
    for child in _waiting_for(connection, row.id):
        if status == "succeeded":
            _hand_down(connection, child.id, child.parsed_spec())
        else:
            reason = f"Its parent {row.id} ended as {status}. Resume the parent, then this one."
            end(connection, child, "failed", reason)
    if not row.hidden:
        notify(connection, row, status, error)
    _release_parent(connection, row)


def notify(
    connection: Connection, row: ExperimentRow, status: Status, error: str | None = None
) -> None:
    spec = row.parsed_spec()
    data: dict[str, object] = {"id": row.id, "status": status, "error": error, "owner": row.owner}
    data |= {"name": spec.name, "tags": spec.tags}
    notice = {"type": f"experiment.{status}", "timestamp": time.time(), "data": data}
    webhooks.notify(connection, Notice.model_validate(notice).model_dump_json())


def resume(connection: Connection, row: ExperimentRow, most_queued: int) -> None:
    if row.status not in ("cancelled", "failed"):
        return
    _refuse_long_queue(connection, row.owner, most_queued)
    for condition in conditions.one_for_each_shape(connection, row.id):
        condition.require_model()
    if row.waits_for:
        parent = lock(connection, row.waits_for)
        if not parent or (parent.hidden and parent.status not in ACTIVE):
            raise ParentUnavailable("Its parent was deleted before it finished; submit both anew.")
        if parent.status not in ACTIVE:
            raise ParentUnavailable(
                f"Its parent {parent.id} is {parent.status}; resume that first."
            )
    change(connection, row.id, status="queued", error=None, finished_at=None)
    suspects = cohorts.c.experiment_id == row.id, cohorts.c.attempts > 0
    connection.execute(cohorts.update().where(*suspects).values(attempts=0))


def delete(connection: Connection, row: ExperimentRow, caller: str) -> None:
    """With the probes, predictions and links that the `caller` made of it. Others' stay."""
    answers.delete_own(connection, "experiment_id", row.id, caller)
    removal.hide(connection, experiments, caller, experiments.c.id == row.id)
    _stop_unless_awaited(connection, row)


def restart(connection: Connection, row: ExperimentRow) -> None:
    """Another engine's checkpoints would continue to results that neither engine gives."""
    spec = row.parsed_spec()
    emptied = (
        tables.curve_chunks,
        tables.traces,
        tables.trial_chunks,
        *([cohorts, tables.conditions] if spec.search else []),
    )
    for table in emptied:
        connection.execute(table.delete().where(table.c.experiment_id == row.id))
    untrained = {"checkpoint": None, "blocks": 0, "attempts": 0, "live": cohorts.c.networks}
    connection.execute(cohorts.update().where(cohorts.c.experiment_id == row.id).values(untrained))
    counts = tables.conditions.c
    connection.execute(
        tables.conditions.update()
        .where(counts.experiment_id == row.id)
        .values(finished=0, diverged=0, criterion_blocks=[], pooled_curves=None)
        # Multiplying leaves a null as it is.
        .values(learned=counts.learned * 0, reached_criterion=counts.reached_criterion * 0)
        .values(median_blocks_to_criterion=None)
    )
    if spec.search:
        extend_search(connection, row.id, spec)
    note = (
        f"Restarted from block 0: the engine changed from {row.engine_version} to {ENGINE_VERSION}."
    )
    change(
        connection, row.id, engine_version=ENGINE_VERSION, notes=[*row.notes, note],
        progress=0, blocks_settled=0, network_steps=0,
    )  # fmt: skip


def set_origins(
    connection: Connection, experiment_id: str, weights: dict[tuple[int, int], Array]
) -> None:
    rows = [
        {"number": n, "first": first, "origin": blobs.pack(w)} for (n, first), w in weights.items()
    ]
    if rows:
        place = (
            cohorts.c.condition == sa.bindparam("number"),
            cohorts.c.first_network == sa.bindparam("first"),
        )
        connection.execute(
            cohorts.update().where(cohorts.c.experiment_id == experiment_id, *place), rows
        )


def _hand_down(connection: Connection, child_id: str, spec: Spec) -> None:
    """Copy the parent's kept weights, after which the child no longer needs it."""
    assert isinstance(spec.start_from, Parent)
    parent_id, number = spec.start_from.experiment, spec.start_from.condition or 0
    parent = conditions.find(connection, parent_id, number).condition
    query = sa.select(cohorts.c.first_network, cohorts.c.checkpoint).where(
        cohorts.c.experiment_id == parent_id,
        cohorts.c.condition == number,
        cohorts.c.first_network < spec.networks,
    )
    kept = {
        first: checkpoint.kept_weights(blobs.unpack(blob), parent)[: spec.networks - first]
        for first, blob in connection.execute(query).all()
    }
    for child in conditions.starting_at(connection, child_id):
        origins = {(child.number, k): carried(w, parent, child.condition) for k, w in kept.items()}
        set_origins(connection, child_id, origins)
    change(connection, child_id, waits_for=None)


def _waiting_for(connection: Connection, parent_id: str) -> list[ExperimentRow]:
    query = sa.select(experiments).where(experiments.c.waits_for == parent_id)
    rows = connection.execute(query.with_for_update(key_share=True))
    return [typed(ExperimentRow, row) for row in rows]


def _stop_unless_awaited(connection: Connection, row: ExperimentRow) -> None:
    """A deleted experiment trains on only while a child waits for its weights."""
    children = _waiting_for(connection, row.id)
    if row.status in ACTIVE and not any(child.status in ACTIVE for child in children):
        change(connection, row.id, status="cancelled", finished_at=time.time())
        _release_parent(connection, row)


def _release_parent(connection: Connection, row: ExperimentRow) -> None:
    deleted = sa.select(experiments).where(experiments.c.id == row.waits_for, experiments.c.hidden)
    if row.waits_for and (parent := connection.execute(deleted).first()):
        _stop_unless_awaited(connection, typed(ExperimentRow, parent))


def _refuse_long_queue(connection: Connection, owner: str, most: int) -> None:
    queued = experiments.c.status.in_(ACTIVE), experiments.c.owner == owner
    if connection.execute(sa.select(sa.func.count()).where(*queued)).scalar_one() >= most:
        raise QueueFull(
            f"You have {most} unfinished experiments, this server's limit "
            "(LSTMTD_MAX_QUEUED_PER_KEY); wait for one, or cancel one."
        )
