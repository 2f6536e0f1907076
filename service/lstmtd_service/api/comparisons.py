"""Comparisons of models on recorded dopamine."""

from typing import Literal

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from lstmtd_model.comparing.animal import AnimalResult
from lstmtd_model.specs.comparison import AnimalResponses, ComparisonSpec, Outcome
from lstmtd_model.validation import Text
from lstmtd_results.job_schemas import Comparison, ManifestRow
from lstmtd_results.schemas import Page
from lstmtd_service.api import files, jobs, uploads
from lstmtd_service.api.conventions import Id
from lstmtd_service.api.state import Service, State
from lstmtd_service.recordings.comparing import KIND, OUTCOME, Study, part_of
from lstmtd_service.store import jobs as stored

router = APIRouter(tags=["Comparisons"])


@router.post("/comparisons", status_code=202)
def submit_comparison(spec: ComparisonSpec, service: Service, queue: jobs.Queue) -> Comparison:
    """Queue a comparison of models on uploaded recordings and their traces."""
    settled, models = Study(spec, service.database, service.settings).admit()
    return _describe(service, queue(KIND, spec.name, spec, settled, models).id)


@router.post("/comparisons/manifests", openapi_extra=uploads.BINARY_BODY)
def read_manifest(
    file: uploads.Table, service: Service, filename: Text = "a.csv"
) -> Page[ManifestRow]:
    """A manifest's rows, with each animal's days in order. Nothing is stored."""
    from lstmtd_results import manifests

    entries = manifests.read_file(file.read(), filename, service.settings)
    return Page(items=[ManifestRow(**entry._asdict()) for entry in entries], next=None)


@router.get("/comparisons/{id}")
async def get_comparison(id: Id, service: Service, wait: jobs.Wait = 0) -> Comparison:
    """Its progress and, in the end, its verdict, ranking and fitted values."""
    if wait:
        await jobs.wait_for(service, KIND, id, wait)
    return await run_in_threadpool(_describe, service, id)


@router.get("/comparisons/{id}/responses")
def get_comparison_responses(id: Id, service: Service) -> Page[AnimalResponses]:
    """For each animal, the measured and predicted signal by trial type and by trial."""
    return Page(items=_finished(service, id)[2], next=None)


@router.get("/comparisons/{id}/tables/{name}", response_class=Response, responses=files.also("csv"))
def get_comparison_table(
    id: Id, name: Literal["fits", "ranking", "similarity", "courses", "trials"], service: Service
) -> Response:
    """One of its tables, as CSV."""
    from lstmtd_results import comparison_tables
    from lstmtd_results.spreadsheets import to_csv

    _, outcome, responses = _finished(service, id)
    table = comparison_tables.table(name, outcome, lambda: responses)
    return Response(to_csv(table), media_type=files.MEDIA_TYPES["csv"])


@router.get("/comparisons/{id}/report", response_class=Response, responses=jobs.HTML)
async def get_comparison_report(id: Id, service: Service) -> Response:
    """One self-contained page, with figures and a methods paragraph."""

    def write() -> str:
        from lstmtd_results.reports.comparison import write_page

        with files.drawing():
            return write_page(*_finished(service, id))

    async with service.drawing:
        return jobs.page(await run_in_threadpool(write))


jobs.add_routes(router, KIND)


def _describe(service: State, job_id: str) -> Comparison:
    with service.database.read() as connection:
        row = stored.find(connection, KIND, job_id)
        spec = ComparisonSpec.model_validate_json(stored.spec_of(connection, row))
        text = stored.part(connection, job_id, OUTCOME) if row.status == "succeeded" else None
    outcome = Outcome.model_validate_json(text) if text else None
    return Comparison(**vars(jobs.summary(service, row)), spec=spec, outcome=outcome)


def _finished(service: State, job_id: str) -> tuple[str | None, Outcome, list[AnimalResponses]]:
    with service.database.read() as connection:
        row = stored.find(connection, KIND, job_id)
        outcome = Outcome.model_validate_json(jobs.result(connection, row, OUTCOME))
        parts = (
            jobs.result(connection, row, part_of(k))
            for k in range(len({f.animal for f in outcome.fits}))
        )
        return (
            row.name,
            outcome,
            [AnimalResult.model_validate_json(text).responses for text in parts],
        )
