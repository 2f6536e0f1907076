"""What training produced. All of it can be read while training goes on."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response

from lstmtd_model.condition import Condition
from lstmtd_model.curves import MEASURES
from lstmtd_service import standings
from lstmtd_service.api.conventions import (
    ConditionFilter,
    Cursor,
    Id,
    Limit,
    next_page,
    read_cursor,
    reply,
)
from lstmtd_service.api.state import Service
from lstmtd_service.schemas import (
    Capacity,
    ConditionDetail,
    Curves,
    Network,
    NetworkSummary,
    Page,
    Rank,
    Trace,
)
from lstmtd_service.store import conditions, experiments, networks, training_records

router = APIRouter(tags=["Results"])


@router.get("/experiments/{id}/conditions/{index}")
def get_condition(
    id: Id, index: Annotated[int, Path(ge=0, le=2**31 - 1)], service: Service
) -> ConditionDetail:
    """One condition, with its own fully resolved spec."""
    with service.database.read() as connection:
        experiments.find(connection, id)
        return conditions.describe(conditions.find(connection, id, index))


@router.get("/experiments/{id}/networks")
def list_networks(
    id: Id,
    service: Service,
    request: Request,
    condition: ConditionFilter = None,
    limit: Limit = 200,
    cursor: Cursor = None,
) -> Page[NetworkSummary]:
    """An experiment's networks, by condition and index."""
    with service.database.read() as connection:
        _find(connection, id, condition)
        items = networks.page(connection, id, condition, read_cursor(cursor, (0, 0)), limit + 1)
    more = items.pop() if len(items) > limit else None
    return Page(items=items, next=next_page(request, more.condition, more.index) if more else None)


@router.get("/networks/{id}")
def get_network(id: Id, service: Service) -> Network:
    """A network, with its kept weights."""
    with service.database.read() as connection:
        return networks.describe(connection, id)


@router.get("/experiments/{id}/curves", response_model=Page[Curves])
def list_curves(
    id: Id,
    service: Service,
    request: Request,
    condition: ConditionFilter = None,
    each: Annotated[bool, Query(description="Give each network's curve, not only means.")] = True,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Response:
    """Learning curves, by condition.

    The measures are `prediction_error` (mean squared, per step), `criterion` (1 where the block
    met it), `dopamine_at_cue` and `dopamine_at_reward` (the block's means).
    """
    first = max(*read_cursor(cursor, (0,)), condition or 0)
    items: list[Any] = []
    total = 0
    with service.database.read() as connection:
        experiment = _find(connection, id, condition)
        for row in conditions.starting_at(connection, id, first, limit + 1):
            if condition not in (None, row.number):
                break
            if not experiment.pool_curves:
                size = len(MEASURES) * Condition.from_json(row.spec).blocks
                total += size * (row.networks if each else 1)
            if len(items) == limit or (items and total > service.settings.max_returned_values):
                return reply({"items": items, "next": next_page(request, row.number)})
            service.settings.check("max_returned_values", total, "each", "values", "use each=false")
            items.append(training_records.learning_curves(connection, experiment, row, each))
    return reply({"items": items, "next": None})


@router.get("/experiments/{id}/traces", response_model=Page[Trace])
def list_traces(
    id: Id,
    service: Service,
    request: Request,
    condition: ConditionFilter = None,
    network: Annotated[int | None, Query(ge=0, le=2**31 - 1, description="Its index.")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Response:
    """Every signal of the parts of training that the spec's `record` asked for."""
    items: list[Any] = []
    total = 0
    with service.database.read() as connection:
        _find(connection, id, condition)
        start = read_cursor(cursor, (0, 0, 0, ""))
        for place, size, trace in training_records.training_traces(
            connection, id, start, limit + 1, condition=condition, network=network
        ):
            total += size
            if len(items) == limit or (items and total > service.settings.max_returned_values):
                return reply({"items": items, "next": next_page(request, *place)})
            items.append(trace)
    return reply({"items": items, "next": None})


@router.get("/experiments/{id}/ranking")
def rank_conditions(
    id: Id,
    service: Service,
    by: Annotated[
        list[str], Query(max_length=16, description="Swept fields to keep; the rest are pooled.")
    ] = [],  # noqa: B006
) -> Page[Rank]:
    """A sweep's conditions, best first: by the share that met the criterion, then by speed."""
    with service.database.read() as connection:
        experiments.find(connection, id)
        rows = conditions.every(connection, id)
    return Page(items=standings.rank(rows, by), next=None)


@router.get("/experiments/{id}/capacities")
def list_capacities(id: Id, service: Service) -> Page[Capacity]:
    """The outcome of each repeat of a capacity search, with its successes per interval."""
    with service.database.read() as connection:
        spec = experiments.summarise(experiments.find(connection, id)).spec
        rows = conditions.every(connection, id)
    return Page(items=standings.capacities(spec, rows), next=None)


def _find(connection: Any, experiment_id: str, condition: int | None) -> Any:
    experiment = experiments.find(connection, experiment_id)
    if condition is not None:
        conditions.find(connection, experiment_id, condition)
    return experiment
