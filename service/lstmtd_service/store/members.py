"""A condition's arrays, by their names in a bundle. None depends on how the work was cut up."""

from collections.abc import Iterator

import sqlalchemy as sa

from lstmtd_service import blobs
from lstmtd_service.store import traces, trials
from lstmtd_service.store.curves import StoredCurves
from lstmtd_service.store.database import Connection
from lstmtd_service.store.rows import ConditionRow, ExperimentRow
from lstmtd_service.store.tables import cohorts


def members(
    connection: Connection, experiment: ExperimentRow, condition: ConditionRow
) -> Iterator[tuple[str, bytes]]:
    own = cohorts.c.experiment_id == experiment.id, cohorts.c.condition == condition.number
    curves = StoredCurves(connection, experiment, condition)
    firsts = sa.select(cohorts.c.first_network).where(*own).order_by(cohorts.c.first_network)
    for first in connection.execute(firsts).scalars().all():
        row = connection.execute(
            sa.select(cohorts).where(*own, cohorts.c.first_network == first)
        ).one()
        yield f"{first}.checkpoint", row.checkpoint
        if row.origin:
            yield f"{first}.origin", row.origin
        if not experiment.pool_curves:
            table = curves.table(range(first, first + row.networks), range(row.blocks))
            yield f"{first}.curves", blobs.pack(table)
        elif not first:
            yield "0.curves", curves.pooled() or b""
    for cohort in trials.recorded_cohorts(connection, experiment.id, condition.number):
        for part in "responses", "courses":
            records = trials.load(connection, experiment.id, cohort, part)
            yield f"{cohort[1]}.{part}", blobs.pack(records)
    recorded = traces.stored(
        connection, experiment.id, traces.Place(), None, condition=condition.number
    )
    for place, first_step, blob in recorded:
        yield f"traces/{place.network}-{place.block}-{place.part}-{first_step}", blob
