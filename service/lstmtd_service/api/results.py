"""What training produced. All of it can be read while training goes on."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from lstmtd_model.specs.experiment import Spec
from lstmtd_model.validation import InputError
from lstmtd_results import ranking
from lstmtd_results.counts import Counts
from lstmtd_results.methods import write_methods
from lstmtd_results.schemas import (
    Capacity,
    ConditionDetail,
    Curves,
    Methods,
    Network,
    NetworkSummary,
    Page,
    Rank,
    Records,
    Trace,
)
from lstmtd_service.api import caching, files
from lstmtd_service.api.conventions import (
    ConditionFilter,
    Cursor,
    Id,
    Limit,
    MaxPoints,
    next_page,
    read_cursor,
    reply,
)
from lstmtd_service.api.state import Service
from lstmtd_service.errors import NotASearch
from lstmtd_service.store import conditions, experiments, networks, traces
from lstmtd_service.store.curves import StoredCurves
from lstmtd_service.store.database import Connection
from lstmtd_service.store.rows import ExperimentRow

router = APIRouter(
    tags=["Results"], dependencies=[caching.of_experiment], responses=caching.NOT_MODIFIED
)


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


@router.get(
    "/experiments/{id}/curves", response_model=Records[Curves], responses=files.also(*files.FILES)
)
def list_curves(
    id: Id,
    service: Service,
    request: Request,
    format: files.AnyFormat,
    species: files.Species = None,
    condition: ConditionFilter = None,
    each: Annotated[
        bool, Query(description="Give each network's curve, not only statistics.")
    ] = True,
    by_trial_type: Annotated[
        bool, Query(description="In files, give each trial type's dopamine. JSON always has it.")
    ] = False,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Response:
    """Learning curves, by condition.

    The measures are `prediction_error` (mean squared, per step), `criterion` (1 where the block
    met it), `dopamine_at_cue` (as each trial's first cue comes on) and `dopamine_at_reward`, each
    a mean within the block. Only JSON has pages.
    """
    if format != "json":
        from lstmtd_service.formats import exporting

        export = exporting.of_curves(service.database, id, condition, each, by_trial_type)
        return files.send(export, format, species)
    first = max(*read_cursor(cursor, (0,)), condition or 0)
    items: list[Curves] = []
    total = 0
    with service.database.read() as connection:
        experiment = _find(connection, id, condition)
        for row in conditions.starting_at(connection, id, first, limit + 1):
            if condition not in (None, row.number):
                break
            stored = StoredCurves(connection, experiment, row)
            if not experiment.pool_curves:
                size = stored.columns.width * stored.condition.blocks
                total += size * (row.networks if each else 1)
            if len(items) == limit or (items and total > service.settings.max_returned_values):
                return _records(experiment, items, next_page(request, row.number))
            service.settings.check("max_returned_values", total, "each", "values", "use each=false")
            items.append(stored.summary(each=each))
    return _records(experiment, items, None)


@router.get(
    "/experiments/{id}/traces", response_model=Records[Trace], responses=files.also(*files.FILES)
)
def list_traces(
    id: Id,
    service: Service,
    request: Request,
    format: files.AnyFormat,
    species: files.Species = None,
    max_points: MaxPoints = None,
    condition: ConditionFilter = None,
    network: Annotated[int | None, Query(ge=0, le=2**31 - 1, description="Its index.")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Response:
    """Every signal of the parts of training that the spec's `record` asked for.

    Only JSON comes in pages. A figure shows the first network that matches.
    """
    if format != "json":
        from lstmtd_service.formats import exporting

        only = {"condition": condition, "network": network}
        return files.send(
            exporting.of_traces(service.database, id, max_points, **only), format, species
        )
    items: list[Trace] = []
    total = 0
    with service.database.read() as connection:
        experiment = _find(connection, id, condition)
        start = traces.Place(*read_cursor(cursor, traces.Place()))
        for place, size, trace in traces.starting_at(
            connection, id, start, limit + 1, max_points, condition=condition, network=network
        ):
            total += size
            if len(items) == limit or (items and total > service.settings.max_returned_values):
                return _records(experiment, items, next_page(request, *place))
            items.append(trace)
    return _records(experiment, items, None)


@router.get(
    "/experiments/{id}/ranking", response_model=Page[Rank], responses=files.also(*files.FIGURES)
)
def rank_conditions(
    id: Id,
    service: Service,
    format: files.JsonOrFigure,
    by: Annotated[
        list[str], Query(max_length=16, description="Swept fields to keep; the rest are pooled.")
    ] = [],  # noqa: B006
) -> Page[Rank] | Response:
    """A sweep's conditions, best first: by the share that met the criterion, then by speed.

    The figure is a heat map over the first two fields of `by`, or else of the sweep.
    """
    spec, rows = _conditions(service, id)
    if format == "json":
        return Page(items=ranking.rank(rows, by), next=None)
    from lstmtd_results.datasets import answers_table
    from lstmtd_results.figures.sweeps import draw_heat_map

    axes = list(dict.fromkeys(by or spec.sweep))[:2]
    table = answers_table(ranking.rank(rows, axes), Rank)
    if not axes or not spec.sweep.keys() >= set(axes):
        raise InputError("by", "a heat map needs fields that the spec's sweep lists")
    return files.send_figure(lambda: draw_heat_map(table, {k: spec.sweep[k] for k in axes}), format)


@router.get(
    "/experiments/{id}/capacities",
    response_model=Page[Capacity],
    responses=files.also(*files.FIGURES),
)
def list_capacities(
    id: Id, service: Service, format: files.JsonOrFigure
) -> Page[Capacity] | Response:
    """The outcome of each repeat of a capacity search, with its successes per interval."""
    spec, rows = _conditions(service, id)
    if not spec.search:
        raise NotASearch("This experiment is no capacity search; submit one with a `search` table.")
    found = ranking.capacities(spec, rows)
    if format == "json":
        return Page(items=found, next=None)
    from lstmtd_results.datasets import answers_table
    from lstmtd_results.figures.sweeps import draw_capacity

    summary = answers_table((row.summary() for row in rows), ConditionDetail)
    return files.send_figure(lambda: draw_capacity(summary, answers_table(found, Capacity)), format)


@router.get("/experiments/{id}/methods")
def get_methods(id: Id, service: Service) -> Methods:
    """A paragraph for a paper's methods, with its references."""
    with service.database.read() as connection:
        experiment = experiments.summarise(experiments.find(connection, id))
        rows = conditions.starting_at(connection, id)
        earlier = conditions.ancestors(connection, experiment.spec)
    return write_methods(experiment, ((row, row.condition) for row in rows), earlier)


def _conditions(service: Service, experiment_id: str) -> tuple[Spec, list[Counts]]:
    with service.database.read() as connection:
        spec = experiments.find(connection, experiment_id).parsed_spec()
        return spec, conditions.every(connection, experiment_id)


def _records(
    experiment: ExperimentRow, items: Sequence[Curves | Trace], following: str | None
) -> Response:
    provenance = experiments.provenance(experiment)
    return reply({"items": items, "next": following, "provenance": provenance})


def _find(connection: Connection, experiment_id: str, condition: int | None) -> ExperimentRow:
    experiment = experiments.find(connection, experiment_id)
    if condition is not None:
        conditions.find(connection, experiment_id, condition)
    return experiment
