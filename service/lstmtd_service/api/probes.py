"""Probing frozen networks."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response

from lstmtd_model.arithmetic import Array
from lstmtd_model.probe_spec import ProbeSpec
from lstmtd_service import probing
from lstmtd_service.api import examples
from lstmtd_service.api.access import Caller, Who
from lstmtd_service.api.conventions import Id, IdempotencyKey, path_of, reply
from lstmtd_service.api.state import Service, State
from lstmtd_service.schemas import Probe
from lstmtd_service.store import probes
from lstmtd_service.store.retries import Origin

router = APIRouter(tags=["Probes"])
ProbeBody = Annotated[ProbeSpec, Body(openapi_examples=examples.PROBES)]


@router.post("/experiments/{id}/probes", status_code=201, response_model=Probe)
def probe_experiment(
    id: Id,
    spec: ProbeBody,
    service: Service,
    caller: Who,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Play trials to frozen copies of one condition's networks: by default, those that learned."""
    return _probe(probing.population, id, spec, service, caller, request, idempotency_key)


@router.post("/networks/{id}/probes", status_code=201, response_model=Probe)
def probe_network(
    id: Id,
    spec: ProbeBody,
    service: Service,
    caller: Who,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Play trials to a frozen copy of one network."""
    return _probe(probing.individual, id, spec, service, caller, request, idempotency_key)


@router.get("/probes/{id}", response_model=Probe)
def get_probe(id: Id, service: Service) -> Response:
    """A stored probe."""
    with service.database.read() as connection:
        description, signals = probes.load(connection, id)
    return reply(_content(id, description, signals))


def _probe(
    choose: probing.Choose,
    target: str,
    spec: ProbeSpec,
    service: State,
    caller: Caller,
    request: Request,
    key: str | None,
) -> Response:
    if spec.store:
        caller.must_write()
    description, signals = probing.run(choose, target, spec, service.database, service.settings)
    if not spec.store:
        return reply(_content(None, description, signals), 201)
    with service.database.write() as connection:
        stored = probes.add(
            connection, description, signals, Origin.of(caller.owner, key, spec, target)
        )
    return reply(_content(*stored), 201, path_of(request, "get_probe", id=stored[0]))


def _content(probe_id: str | None, description: dict[str, Any], signals: Array) -> dict[str, Any]:
    trials = {
        name: {signal: values[signal] for signal in values.dtype.names}
        for name, values in zip(description["stimuli"], signals, strict=True)
    }
    return {"id": probe_id, **description, "trials": trials}
