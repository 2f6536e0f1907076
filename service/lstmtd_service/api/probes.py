"""Probing frozen networks."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Request, Response

from lstmtd_model.probe_spec import ProbeSpec
from lstmtd_service import probing
from lstmtd_service.api import caching, examples, files
from lstmtd_service.api.access import Who
from lstmtd_service.api.conventions import Id, IdempotencyKey, path_of, reply
from lstmtd_service.api.state import Service
from lstmtd_service.schemas import FromNetworks, Probe, ProbeSummary
from lstmtd_service.store import answers, tables
from lstmtd_service.store.retries import Origin

router = APIRouter(tags=["Probes"])
ProbeBody = Annotated[ProbeSpec, Body(openapi_examples=examples.PROBES)]
_CREATES: dict[str, Any] = {
    "status_code": 201,
    "response_model": Probe,
    "responses": files.also(*files.FILES, status=201),
}


async def _prober(
    id: Id,
    spec: ProbeBody,
    service: Service,
    caller: Who,
    request: Request,
    format: files.AnyFormat,
    idempotency_key: IdempotencyKey = None,
) -> Any:
    def probe(choose: probing.Choose) -> Response:
        if spec.store:
            caller.must_write()
        answer = probing.run(choose, id, spec, service.database, service.settings)
        if not spec.store:
            return _send(probing.content(None, *answer), format, 201)
        origin = Origin.of(caller.owner, idempotency_key, spec, id)
        with service.database.write() as connection:
            stored = answers.add(connection, tables.probes, *answer, origin)
        response = _send(probing.content(*stored), format, 201)
        response.headers["Location"] = path_of(request, "get_probe", id=stored[0])
        return response

    return probe


Prober = Annotated[Any, Depends(_prober)]


@router.post("/experiments/{id}/probes", **_CREATES)
def probe_experiment(probe: Prober) -> Any:
    """Play trials to frozen copies of one condition's networks."""
    return probe(probing.population)


@router.post("/networks/{id}/probes", **_CREATES)
def probe_network(probe: Prober) -> Any:
    """Play trials to a frozen copy of one network."""
    return probe(probing.individual)


@router.post("/experiments/{id}/probe-summaries", response_model=ProbeSummary)
def summarise_probe(id: Id, spec: ProbeBody, service: Service) -> Response:
    """What a probe's figure shows: medians and quartiles over the networks. Nothing is stored."""
    from lstmtd_model import analyses
    from lstmtd_service.formats.datasets import probe_dataset

    answer = probing.run(probing.population, id, spec, service.database, service.settings)
    content = probing.content(None, *answer)
    data = probe_dataset(content)
    shown = analyses.overview(data)
    trials = {
        name: {
            "cs": data["cs"].values[k].max(axis=1),
            "us": data["us"].values[k],
            "signals": {
                signal: {q: v[k] for q, v in lines.items()} for signal, lines in shown.items()
            },
        }
        for k, name in enumerate(answer[0]["stimuli"])
    }
    about = {name: content[name] for name in FromNetworks.model_fields}
    return reply(
        about | {"time_s": data["time"].values, "networks": data.sizes["network"], "trials": trials}
    )


@router.get(
    "/probes/{id}",
    response_model=Probe,
    responses=files.also(*files.FILES) | caching.NOT_MODIFIED,
    dependencies=[caching.of_probe],
)
def get_probe(id: Id, service: Service, format: files.AnyFormat) -> Response:
    """A stored probe."""
    with service.database.read() as connection:
        stored = answers.load(connection, tables.probes, id)
    return _send(probing.content(id, *stored), format, 200)


def _send(content: dict[str, Any], format: str, status: int) -> Response:
    if format == "json":
        return reply(content, status)
    from lstmtd_service import exporting

    return files.send(exporting.of_probe(content), format, status)
