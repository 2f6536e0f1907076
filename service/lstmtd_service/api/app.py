"""The application: routes, middleware and the OpenAPI document."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.responses import RedirectResponse
from prometheus_client import CollectorRegistry, ProcessCollector
from starlette.concurrency import run_in_threadpool

from lstmtd_model.versions import RELEASE
from lstmtd_service.api import experiments, monitoring, probes, problems, results
from lstmtd_service.api.access import authenticate
from lstmtd_service.api.bodies import LimitBodies
from lstmtd_service.api.state import State
from lstmtd_service.schemas import Problem

_DESCRIPTION = """
Trains and probes the LSTM + TD model of conditioning and dopamine (Rivest, Kalaska & Bengio 2014).

Press **Authorize** and enter your key. Submit an experiment, fetch it with `wait=30`, and probe it.
"""


def create_app(service: State) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        await run_in_threadpool(service.coordinator.stop)

    app = _App(
        title="lstmtd",
        version=RELEASE,
        description=_DESCRIPTION,
        root_path=service.settings.root_path,
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": Problem, "description": "Refused; `detail` has the cause and cure."},
            "5XX": {"model": Problem, "description": "The server cannot answer at present."},
        },
    )
    for module in experiments, results, probes:
        app.include_router(module.router, prefix="/v1", dependencies=[Depends(authenticate)])
    app.include_router(monitoring.router, prefix="/v1")
    docs = f"{service.settings.root_path}/docs"
    app.add_route("/", lambda _: RedirectResponse(docs), include_in_schema=False)

    app.state.service, app.state.metrics = service, CollectorRegistry()
    app.state.metrics.register(monitoring.Training(service))
    ProcessCollector(registry=app.state.metrics)
    problems.install(app)
    app.add_middleware(LimitBodies, settings=service.settings)
    app.add_middleware(monitoring.ObserveRequests, registry=app.state.metrics)
    return app


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        # FastAPI files every response under its route's media type.
        problem = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for operations in document["paths"].values():
            for operation in operations.values():
                for status in "4XX", "5XX":
                    operation["responses"][status]["content"] = problem
        return document
