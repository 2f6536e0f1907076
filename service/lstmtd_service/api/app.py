"""The application: routes, middleware and the OpenAPI document."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.gzip import GZipMiddleware
from prometheus_client import CollectorRegistry, ProcessCollector
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from lstmtd_model.versions import RELEASE
from lstmtd_results.schemas import Problem
from lstmtd_service.api import (
    caching,
    comparisons,
    experiments,
    links,
    models,
    monitoring,
    pages,
    probes,
    problems,
    recordings,
    reports,
    results,
    specs,
    stored,
    transfers,
    trials,
    webhooks,
)
from lstmtd_service.api.access import authenticate
from lstmtd_service.api.bodies import LimitBodies
from lstmtd_service.api.queries import check_query
from lstmtd_service.api.state import State

_DESCRIPTION = """
Trains and probes the LSTM + TD model of conditioning and dopamine (Rivest, Kalaska & Bengio 2014).

Press **Authorize** and enter your key. Submit an experiment, fetch it with `wait=30`, and probe it.
"""


def create_app(service: State) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        await run_in_threadpool(service.stop)

    app = _App(
        title="lstmtd",
        version=RELEASE,
        description=_DESCRIPTION,
        root_path=service.settings.root_path,
        lifespan=lifespan,
        webhooks=webhooks.notices,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": Problem, "description": "Refused; `detail` has the cause and cure."},
            "5XX": {"model": Problem, "description": "The server cannot answer at present."},
        },
    )
    app.include_router(monitoring.router, prefix="/v1")
    checks = [Depends(authenticate), Depends(check_query)]
    for module in (
        models,
        experiments,
        specs,
        probes,
        results,
        trials,
        recordings,
        comparisons,
        reports,
        stored,
        transfers,
        links,
        webhooks,
    ):
        app.include_router(module.router, prefix="/v1", dependencies=checks)
    pages.install(app)
    problems.install(app)
    app.state.service, app.state.metrics = service, CollectorRegistry()
    app.state.metrics.register(monitoring.Training(service))
    ProcessCollector(registry=app.state.metrics)

    # From the innermost outward.
    app.add_middleware(LimitBodies, service=service)
    app.add_middleware(links.FollowLinks, service=service)
    app.add_middleware(caching.AddHeaders)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    if origins := service.settings.cors_origins.replace(",", " ").split():
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["GET", "HEAD", "POST", "DELETE"],
            allow_headers=["Authorization", "Idempotency-Key", "If-None-Match"],
            expose_headers=["Location", "ETag", "Retry-After", "Content-Disposition"],
        )
    app.add_middleware(monitoring.ObserveRequests, registry=app.state.metrics)
    return app


class _App(FastAPI):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A proxy may strip its prefix or pass it on.
        if "path" in scope and not scope["path"].startswith(f"{self.root_path}/"):
            scope["path"] = self.root_path + scope["path"]
        await super().__call__(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema:
            return self.openapi_schema
        document = super().openapi()
        for name, schema in document["components"]["schemas"].items():
            if name in ("Model", "Model-Input", "Model-Output"):
                models.describe_in(schema)
        # FastAPI files every response under its route's media type.
        problem = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for operations in document["paths"].values():
            for operation in operations.values():
                for status in "4XX", "5XX":
                    operation["responses"][status]["content"] = problem
        return document
