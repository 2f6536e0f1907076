"""Training, trial by trial."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from lstmtd_results.schemas import Records
from lstmtd_results.trial_schemas import Acquisition, NetworkTrials
from lstmtd_service.api import caching, files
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
from lstmtd_service.experiments.by_trial import StoredTrials
from lstmtd_service.store.networks import split_id

router = APIRouter(
    tags=["Results"], dependencies=[caching.of_experiment], responses=caching.NOT_MODIFIED
)
NetworkFilter = Annotated[int | None, Query(ge=0, le=2**31 - 1, description="Its index.")]
_COLUMNS = 8  # beside those of dopamine


@router.get(
    "/experiments/{id}/trials",
    response_model=Records[NetworkTrials],
    responses=files.also(*files.FILES),
)
def list_trials(
    id: Id,
    service: Service,
    request: Request,
    format: files.AnyFormat,
    species: files.Species = None,
    condition: ConditionFilter = None,
    network: NetworkFilter = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Response:
    """Each trial of training, with its type, its outcome and dopamine at its events.

    It has the networks and trials that the spec's `record` asked for. Only JSON comes in pages.
    The figure is a heat map of dopamine by trial and time.
    """
    stored = StoredTrials(service.database, id, condition, network)
    if format != "json":
        from lstmtd_service.formats import exporting

        return files.send(exporting.of_trials(service.database, stored), format, species)
    items: list[NetworkTrials] = []
    total, following = 0, None
    for item in stored.tables(read_cursor(cursor, (0, 0))):
        total += len(item.trial) * (_COLUMNS + len(item.dopamine))
        if len(items) == limit or (items and total > service.settings.max_returned_values):
            following = next_page(request, *(split_id(item.network_id) or ())[1:])
            break
        cure = "ask for a file, such as format=csv"
        service.settings.check("max_returned_values", total, "format", "values", cure)
        items.append(item)
    return reply({"items": items, "next": following, "provenance": stored.provenance})


@router.get("/experiments/{id}/acquisition", response_model=Records[Acquisition])
def list_acquisition(
    id: Id,
    service: Service,
    request: Request,
    condition: ConditionFilter = None,
    network: NetworkFilter = None,
    limit: Limit = 16,
    cursor: Cursor = None,
) -> Response:
    """The numbers of the heat map of dopamine by trial and time, for each condition."""
    stored = StoredTrials(service.database, id, condition, network)
    (first,) = read_cursor(cursor, (0,))
    numbers, limit = [number for number in stored.conditions if number >= first], min(limit, 16)
    items = [stored.acquisition(number) for number in numbers[:limit]]
    following = next_page(request, numbers[limit]) if len(numbers) > limit else None
    return reply({"items": items, "next": following, "provenance": stored.provenance})
