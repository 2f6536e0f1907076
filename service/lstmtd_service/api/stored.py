"""Listing and deleting stored probes and predictions."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from lstmtd_model.validation import Text
from lstmtd_results.schemas import Page, StoredResult
from lstmtd_service.api.access import Caller, Who
from lstmtd_service.api.conventions import Cursor, Id, Limit, dated_page, dated_position
from lstmtd_service.api.state import Service, State
from lstmtd_service.store import answers, removal, tables

router = APIRouter()
Only = Annotated[Text | None, Query(description="Only those with this one.")]


@router.get("/probes", tags=["Probes"])
def list_probes(
    service: Service,
    request: Request,
    experiment: Only = None,
    owner: Only = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[StoredResult]:
    """Stored probes, newest first."""
    only = {"experiment_id": experiment, "owner": owner}
    return _page(service, request, tables.probes, only, limit, cursor)


@router.get("/predictions", tags=["Recordings"])
def list_predictions(
    service: Service,
    request: Request,
    experiment: Only = None,
    recording: Only = None,
    owner: Only = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[StoredResult]:
    """Stored predictions, newest first."""
    only = {"experiment_id": experiment, "recording_id": recording, "owner": owner}
    return _page(service, request, tables.predictions, only, limit, cursor)


@router.delete("/probes/{id}", status_code=204, tags=["Probes"])
def delete_probe(id: Id, service: Service, caller: Who) -> None:
    """Delete it, with the links that you made to it."""
    _delete(service, caller, tables.probes, id)


@router.delete("/predictions/{id}", status_code=204, tags=["Recordings"])
def delete_prediction(id: Id, service: Service, caller: Who) -> None:
    """Delete it, with the links that you made to it."""
    _delete(service, caller, tables.predictions, id)


def _page(
    service: State,
    request: Request,
    table: answers.Table,
    only: dict[str, str | None],
    limit: int,
    cursor: str | None,
) -> Page[StoredResult]:
    with service.database.read() as connection:
        rows = answers.newest(connection, table, dated_position(cursor), limit + 1, **only)
    return dated_page(request, rows, limit, lambda row: StoredResult(**vars(row)))


def _delete(service: State, caller: Caller, table: answers.Table, answer_id: str) -> None:
    with service.database.write() as connection:
        caller.must_own(answers.find(connection, table, answer_id, lock=True))
        answers.delete(connection, table, answer_id, caller.owner)
    removal.remove_hidden(service.database)
