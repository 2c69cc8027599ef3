"""Liveness, readiness and metrics."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from fairslate.api.openapi import SECURITY, errors
from fairslate.api.telemetry.metrics import Metrics
from fairslate.api.transport import access
from fairslate.api.worker import Worker


def router(worker: Worker, metrics: Metrics) -> APIRouter:
    routes = APIRouter(tags=["Operations"], generate_unique_id_function=lambda route: route.name)

    @routes.get("/health", summary="Is the process alive?")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @routes.get(
        "/ready", summary="Would a request be answered at full speed?", openapi_extra={"responses": errors(503)}
    )
    async def ready() -> dict[str, str]:
        worker.check_ready()
        return {"status": "ready"}

    @routes.get(
        "/metrics",
        summary="Prometheus metrics of all workers",
        response_class=PlainTextResponse,
        openapi_extra={"security": SECURITY, "responses": errors(401)},
    )
    async def read_metrics(request: Request) -> Response:
        access.check_read(dict(request.headers.raw), worker.settings)
        set_gauges(worker, metrics)
        return Response(await asyncio.to_thread(metrics.exposition), media_type=CONTENT_TYPE_LATEST)

    return routes


def set_gauges(worker: Worker, metrics: Metrics) -> None:
    metrics.set_state(worker.depths(), not worker.starting, bool(worker.catalog and worker.catalog.store_is_up))
