"""Probing frozen networks."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Request, Response

from lstmtd_model.arrays import Array
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_results import packed_probes
from lstmtd_results.schemas import FromNetworks, ProbeChoices, ProbeData, ProbeSummary, Spread
from lstmtd_service import blobs
from lstmtd_service.api import caching, examples, files
from lstmtd_service.api.access import Who
from lstmtd_service.api.conventions import ConditionFilter, Id, IdempotencyKey, path_of, reply
from lstmtd_service.api.state import Service
from lstmtd_service.experiments import probing
from lstmtd_service.store import answers, conditions, experiments, tables
from lstmtd_service.store.idempotency import Requester

router = APIRouter(tags=["Probes"])
ProbeBody = Annotated[ProbeSpec, Body(openapi_examples=examples.PROBES)]
_CREATES: dict[str, Any] = {
    "status_code": 201,
    "response_model": ProbeData,
    "responses": files.also(*files.FILES, status=201),
}


async def _prober(
    id: Id,
    spec: ProbeBody,
    service: Service,
    caller: Who,
    request: Request,
    format: files.AnyFormat,
    species: files.Species = None,
    idempotency_key: IdempotencyKey = None,
) -> Callable[[probing.Finder], Response]:
    def answer(find: probing.Finder) -> Response:
        if spec.store:
            caller.must_write()
        probe, signals = probing.run(find, id, spec, service.database, service.settings)
        if not spec.store:
            return _send(request, probe, signals, format, species, 201)
        requester = Requester.of(caller.owner, idempotency_key, spec, id)
        with service.database.write() as connection:
            key, description, signals = answers.add(
                connection, tables.probes, probing.to_store(probe), signals, requester
            )
        response = _send(
            request, probing.stored_probe(key, description), signals, format, species, 201
        )
        response.headers["Location"] = path_of(request, "get_probe", id=key)
        return response

    return answer


Prober = Annotated[Callable[[probing.Finder], Response], Depends(_prober)]


@router.post("/experiments/{id}/probes", **_CREATES)
def probe_experiment(probe: Prober) -> Response:
    """Play trials to frozen copies of one condition's networks."""
    return probe(probing.population)


@router.post("/networks/{id}/probes", **_CREATES)
def probe_network(probe: Prober) -> Response:
    """Play trials to a frozen copy of one network."""
    return probe(probing.individual)


@router.post("/experiments/{id}/probe-summaries", response_model=ProbeSummary)
def summarise_probe(id: Id, spec: ProbeBody, service: Service) -> Response:
    """What a probe's figure shows: medians and quartiles over the networks. Nothing is stored."""
    from lstmtd_model.measures import analyses
    from lstmtd_results.datasets import probe_dataset

    probe, signals = probing.run(probing.population, id, spec, service.database, service.settings)
    data = probe_dataset(packed_probes.with_signals(probe, signals))
    spreads = {name: analyses.spread(data, name) for name in analyses.drawn_signals(data)}
    trials = {
        name: {
            "cs": data["cs"].values[k].max(axis=1),
            "us": data["us"].values[k],
            "signals": {
                signal: dict(zip(Spread.model_fields, lines[:, k], strict=True))
                for signal, lines in spreads.items()
            },
        }
        for k, name in enumerate(probe.stimuli)
    }
    about = {name: getattr(probe, name) for name in (*FromNetworks.model_fields, "time_s")}
    titles = {name: analyses.title_of(data, name) for name in spreads}
    about |= {"networks": len(probe.network_ids), "note": data.attrs["note"]}
    return reply(about | {"titles": titles, "trials": trials})


@router.get("/experiments/{id}/probe-choices")
def get_probe_choices(id: Id, service: Service, condition: ConditionFilter = None) -> ProbeChoices:
    """The trials that a probe can name, with the times of their cues and rewards."""
    with service.database.read() as connection:
        own = conditions.choose(connection, experiments.find(connection, id), condition).condition
    return probing.choices(own)


@router.get(
    "/probes/{id}",
    response_model=ProbeData,
    responses=files.also(*files.FILES) | caching.NOT_MODIFIED,
    dependencies=[caching.of_probe],
)
def get_probe(
    id: Id,
    service: Service,
    request: Request,
    format: files.AnyFormat,
    species: files.Species = None,
) -> Response:
    """A stored probe."""
    with service.database.read() as connection:
        description, signals = answers.load(connection, tables.probes, id)
    return _send(request, probing.stored_probe(id, description), signals, format, species, 200)


def _send(
    request: Request,
    probe: ProbeData,
    signals: Array,
    format: str,
    species: str | None,
    status: int,
) -> Response:
    if format == "json" and packed_probes.MEDIA_TYPE in request.headers.get("accept", ""):
        body = b"\n".join([reply(probe).body, blobs.pack(signals)])
        return Response(body, status, media_type=packed_probes.MEDIA_TYPE)
    probe = packed_probes.with_signals(probe, signals)
    if format == "json":
        return reply(probe, status)
    from lstmtd_service.formats import exporting

    return files.send(exporting.of_probe(probe), format, species, status)
