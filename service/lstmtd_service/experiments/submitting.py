"""Queues a spec, or a whole chain of them in one transaction."""

import hashlib
from typing import NamedTuple

from lstmtd_model.specs.experiment import Chain, Parent
from lstmtd_model.studies.capacity import SearchPlan
from lstmtd_model.versions import ENGINE_VERSION
from lstmtd_service.experiments.admission import admit_chain
from lstmtd_service.settings import Settings
from lstmtd_service.store import experiments, idempotency, lifecycle
from lstmtd_service.store.database import Connection, Database
from lstmtd_service.store.idempotency import Requester
from lstmtd_service.store.lifecycle import Plan


class Queued(NamedTuple):
    id: str
    depth: int  # 0 for the first phase
    started: bool


def submit(
    chain: Chain, requester: Requester, reuse: bool, database: Database, settings: Settings
) -> list[Queued]:
    """With `reuse`, each experiment that its owner submitted so before is found, and resumed."""

    def found(connection: Connection, own: Requester, depth: int) -> Queued | None:
        idempotency.lock_owner(connection, own)
        earlier = experiments.submitted_before(connection, own)
        row = experiments.lock(connection, earlier) if earlier else None
        if not row or row.hidden:
            return None
        if resumed := reuse and row.status in ("cancelled", "failed"):
            lifecycle.resume(connection, row, settings.max_queued_per_key)
        return Queued(row.id, depth, resumed)

    if requester.idempotency_key and not (reuse or chain.then):  # though its parent may have gone
        with database.read() as connection:
            if repeated := experiments.submitted_before(connection, requester):
                return [Queued(repeated, 0, False)]

    planned, queued = admit_chain(chain, settings, database), list[Queued]()
    with database.write() as connection:
        for depth, plan, parent in planned:
            own = requester
            if parent:
                plan.spec.start_from = Parent(experiment=queued[parent[0]].id, condition=parent[1])
            if reuse:
                own = _by_content(requester.owner, plan)
            elif parent and requester.idempotency_key:  # a tab is in no key that a user can send
                key = f"{requester.idempotency_key}\t{queued[parent[0]].id} {parent[1]}"
                own = requester._replace(idempotency_key=key)
            queued.append(
                found(connection, own, depth)
                or Queued(lifecycle.create(connection, plan, own, settings), depth, True)
            )
    return queued


def _by_content(owner: str, plan: Plan) -> Requester:
    """All that decides the result, so that an edited model, or an edited default, trains afresh."""
    points = plan.points.values()
    if plan.spec.search:
        search = SearchPlan.of(plan.spec)
        points = {k: search.point(k, 0) for k in range(len(search.series))}.values()
    models = {(c.spec.model.model_dump_json(), c.shape.fingerprint): None for _, c in points}
    text = f"{ENGINE_VERSION} {plan.spec.model_dump_json(exclude_none=True)} {sorted(models)}"
    digest = hashlib.sha256(text.encode()).hexdigest()
    return Requester(owner, f"reuse\t{digest}", digest)
