"""Experiments and weights that come from elsewhere, or go there."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from lstmtd_model.validation import InputError
from lstmtd_results.bundles import open_bundle
from lstmtd_results.schemas import Experiment, WeightsSpec
from lstmtd_service.api import caching, files, uploads
from lstmtd_service.api.access import Who
from lstmtd_service.api.conventions import Id, IdempotencyKey
from lstmtd_service.api.experiments import accepted
from lstmtd_service.api.state import Service
from lstmtd_service.experiments.admission import admit
from lstmtd_service.store import conditions, lifecycle
from lstmtd_service.store.idempotency import Requester

router = APIRouter(tags=["Transfers"])


@router.get(
    "/experiments/{id}/bundle",
    response_class=Response,
    responses=files.also("zip") | caching.NOT_MODIFIED,
    dependencies=[caching.of_experiment],
)
def export_bundle(id: Id, service: Service) -> Response:
    """The whole experiment as one file: spec, networks, curves, traces and probes."""
    from lstmtd_service.formats import bundling

    return files.send_file(
        f"lstmtd-{id}.zip", "zip", lambda path: bundling.export_bundle(service.database, id, path)
    )


@router.post("/bundles", status_code=202, openapi_extra=uploads.BINARY_BODY)
def import_bundle(
    file: uploads.Archive,
    service: Service,
    caller: Who,
    request: Request,
    response: Response,
    rerun: Annotated[
        bool, Query(description="Train it again, instead of taking its results.")
    ] = False,
    idempotency_key: IdempotencyKey = None,
) -> Experiment:
    """Import a bundle as a new experiment, whole or not at all."""
    from lstmtd_service.formats import bundling

    caller.must_write()
    requester = Requester(caller.owner, idempotency_key, f"{uploads.digest(file)} {rerun}")
    with open_bundle(file) as bundle:
        made = bundling.import_bundle(bundle, rerun, requester, service.database, service.settings)
    return accepted(service, request, response, made)


@router.post("/networks", status_code=202)
def upload_weights(
    body: WeightsSpec,
    service: Service,
    caller: Who,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Experiment:
    """Make an experiment of your own weights. It trains for 0 blocks, unless its spec says more."""
    caller.must_write()
    requester, spec = Requester.of(caller.owner, idempotency_key, body), body.spec
    if spec.sweep or spec.search or spec.start_from:
        raise InputError("spec", "takes no sweep, search or start_from here; remove it")
    spec.networks = len(body.weights)
    if not spec.training.trials:
        spec.training.blocks = spec.training.blocks or 0
    plan = admit(spec, service.settings, service.database)
    rows = []
    for index, named in enumerate(body.weights):
        try:
            rows.append(plan.points[0].condition.shape.flatten_weights(named))
        except ValueError as error:
            raise InputError(f"weights[{index}]", str(error).removeprefix("weights: ")) from None
    size = conditions.COHORT_SIZE
    origins = {
        (0, first): np.array(rows[first : first + size]) for first in range(0, len(rows), size)
    }
    with service.database.write() as connection:
        made = lifecycle.create(connection, plan, requester, service.settings, origins)
    return accepted(service, request, response, made)
