"""The scorecard and the reproduction of the paper, made on the server."""

from fastapi import APIRouter, Response
from pydantic import JsonValue
from starlette.concurrency import run_in_threadpool

from lstmtd_model.kinds import registry, resolving
from lstmtd_model.validation import InputError
from lstmtd_results.job_schemas import JobSummary, ReproductionSpec, ScorecardSpec
from lstmtd_service.api import jobs
from lstmtd_service.api.conventions import Id
from lstmtd_service.api.state import Service, State
from lstmtd_service.jobs.commands import NUMBERS, PAGE, REPRODUCTION, SCORECARD
from lstmtd_service.store import jobs as stored

router = APIRouter(tags=["Reports"])


@router.post("/scorecards", status_code=202)
def submit_scorecard(spec: ScorecardSpec, queue: jobs.Queue) -> JobSummary:
    """Queue what `lstmtd scorecard` does. What you trained for one before is used again."""
    try:
        kinds = [registry.find(name) for name in spec.models or registry.kinds()]
    except InputError as error:
        raise InputError("models", error.problems[0][1]) from None
    name = ", ".join(spec.models) or "All models"
    name += f", findings {', '.join(map(str, spec.findings))}" if spec.findings else ""
    return queue(SCORECARD, name[:200], spec, spec, list(map(resolving.version, kinds)))


@router.post("/reproductions", status_code=202)
def submit_reproduction(spec: ReproductionSpec, queue: jobs.Queue) -> JobSummary:
    """Queue what `lstmtd reproduce` does."""
    name = f"Claims {', '.join(map(str, spec.claims))}" if spec.claims else "All claims"
    return queue(REPRODUCTION, name + ", with the whole grid" * spec.full, spec, spec, [])


def _add_routes(kind: str) -> None:
    def part(service: State, job_id: str, name: str) -> str:
        with service.database.read() as connection:
            return jobs.result(connection, stored.find(connection, kind, job_id), name)

    @router.get(f"/{kind}s/{{id}}", name=f"get_{kind}")
    async def get(id: Id, service: Service, wait: jobs.Wait = 0) -> JobSummary:
        """Its progress."""
        if wait:
            await jobs.wait_for(service, kind, id, wait)
        return jobs.summary(service, await run_in_threadpool(jobs.find, service, kind, id))

    @router.get(
        f"/{kind}s/{{id}}/report",
        name=f"get_{kind}_report",
        response_class=Response,
        responses=jobs.HTML,
    )
    def report(id: Id, service: Service) -> Response:
        """The self-contained page that the command writes."""
        return jobs.page(part(service, id, PAGE))

    @router.get(
        f"/{kind}s/{{id}}/numbers", name=f"get_{kind}_numbers", response_model=dict[str, JsonValue]
    )
    def numbers(id: Id, service: Service) -> Response:
        """And its JSON file."""
        return Response(part(service, id, NUMBERS), media_type="application/json")

    jobs.add_routes(router, kind)


_add_routes(SCORECARD)
_add_routes(REPRODUCTION)
