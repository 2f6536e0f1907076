"""Health, metrics and the request log."""

import asyncio
import time
from collections.abc import Iterator
from typing import get_args

import prometheus_client as prometheus
from fastapi import APIRouter, Depends, Request, Response
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lstmtd_model.versions import ENGINE_VERSION, RELEASE
from lstmtd_results.schemas import Health, KeyHolder, Status
from lstmtd_service.api.access import Who, authenticate
from lstmtd_service.api.queries import check_query
from lstmtd_service.api.state import Service, State
from lstmtd_service.errors import Unavailable
from lstmtd_service.logs import log
from lstmtd_service.store import experiments

router = APIRouter(tags=["Server"])


@router.get("/health", dependencies=[Depends(check_query)])
async def get_health(service: Service) -> Health:
    """200 when the database answers and a worker is ready, else 503. It needs no key."""
    # In a thread that routes do not share, so that it answers however busy they are.
    await asyncio.to_thread(service.database.ping)
    service.workers.start(everyone=True)
    if trouble := service.coordinator.stalled():
        raise Unavailable(trouble)
    if not (slots := service.workers.slots):
        raise Unavailable("No worker is ready; experiments wait in the queue.")
    return Health(status="ready", version=RELEASE, engine_version=ENGINE_VERSION, workers=slots)


@router.get("/key", dependencies=[Depends(check_query)])
def get_key(caller: Who) -> KeyHolder:
    """Whose key this is, and what it may do."""
    return KeyHolder(owner=caller.owner, scope=caller.scope)


@router.get(
    "/metrics",
    dependencies=[Depends(authenticate), Depends(check_query)],
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
def get_metrics(request: Request) -> Response:
    """This process's metrics, for Prometheus."""
    return Response(prometheus.generate_latest(request.app.state.metrics), media_type="text/plain")


class Training(Collector):
    def __init__(self, service: State) -> None:
        self.service = service

    def collect(self) -> Iterator[Metric]:
        coordinator = self.service.coordinator
        with self.service.database.read() as connection:
            counts = experiments.count_by_status(connection)
        stored = GaugeMetricFamily("lstmtd_experiments", "Stored experiments", labels=["status"])
        for status in get_args(Status):
            stored.add_metric([status], counts.get(status, 0))
        yield stored
        yield GaugeMetricFamily("lstmtd_workers", "Workers ready", coordinator.workers.slots)
        yield GaugeMetricFamily("lstmtd_streams", "Open streams and waits", self.service.streams)
        for name in "units", "gpu_units", "failed_units", "network_steps":
            yield CounterMetricFamily(f"lstmtd_{name}", "Since start-up", coordinator.totals[name])


class ObserveRequests:
    """Logs and times each request. Headers, queries and bodies may hold secrets: not those."""

    def __init__(self, app: ASGIApp, registry: prometheus.CollectorRegistry) -> None:
        self.app = app
        self.seconds = prometheus.Histogram(
            "lstmtd_request_seconds", "Requests", ["operation", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, note_status)
        finally:
            if scope["type"] == "http":
                seconds = time.perf_counter() - started
                operation = getattr(scope.get("route"), "name", "other")
                self.seconds.labels(operation, status).observe(seconds)
                owner = scope.get("state", {}).get("owner")
                log("request", operation=operation, status=status, s=round(seconds, 4), owner=owner)
