"""Queues a spec, or a whole chain of them in one transaction."""

import hashlib
from typing import NamedTuple

from lstmtd_model.spec import Chain, Parent, Spec
from lstmtd_model.versions import ENGINE_VERSION, RELEASE
from lstmtd_service.admission import admit_chain
from lstmtd_service.settings import Settings
from lstmtd_service.store import experiments, lifecycle, retries
from lstmtd_service.store.database import Connection, Database
from lstmtd_service.store.retries import Origin


class Queued(NamedTuple):
    id: str
    depth: int  # 0 for the first phase
    started: bool


def submit(
    chain: Chain, origin: Origin, reuse: bool, database: Database, settings: Settings
) -> list[Queued]:
    """With `reuse`, each experiment that its owner submitted so before is found, and resumed."""

    def found(connection: Connection, own: Origin, depth: int) -> Queued | None:
        retries.take_turn(connection, own)
        earlier = experiments.submitted_before(connection, own)
        row = earlier and experiments.lock(connection, earlier)
        if not row or row.hidden:
            return None
        if resumed := reuse and row.status in ("cancelled", "failed"):
            lifecycle.resume(connection, row, settings.max_queued_per_key)
        return Queued(row.id, depth, resumed)

    first = _by_content(origin.owner, chain.phases()[0]) if reuse else origin
    if first.idempotency_key and not chain.then:  # it may be there, though its parent no longer is
        with database.read() as connection:
            repeated = experiments.submitted_before(connection, first)
        if repeated:
            with database.write() as connection:
                if item := found(connection, first, 0):
                    return [item]

    planned, queued = admit_chain(chain, settings, database), list[Queued]()
    with database.write() as connection:
        for place, (depth, given, plan, parent) in enumerate(planned):
            own = first
            if parent:
                source = Parent(experiment=queued[parent[0]].id, condition=parent[1])
                plan.spec.start_from = source
                if reuse:
                    own = _by_content(origin.owner, given.model_copy(update={"start_from": source}))
                elif origin.idempotency_key:  # a tab is in no key that a user can send
                    own = origin._replace(idempotency_key=f"{origin.idempotency_key}\t{place}")
            queued.append(
                found(connection, own, depth)
                or Queued(lifecycle.create(connection, plan, own, settings), depth, True)
            )
    return queued


def _by_content(owner: str, spec: Spec) -> Origin:
    # Unlike a request's hash, this keeps the order of a sweep's fields, which numbers conditions.
    text = f"{RELEASE} {ENGINE_VERSION} {spec.model_dump_json(exclude_unset=True)}"
    digest = hashlib.sha256(text.encode()).hexdigest()
    return Origin(owner, f"reuse\t{digest}", digest)
