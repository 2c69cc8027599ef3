"""Liveness, readiness and metrics."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from fairslate.api.lanes import Lanes
from fairslate.api.routes.admission import lanes_of
from fairslate.api.routes.spec import KEYED, errors
from fairslate.api.telemetry.contracts import ContractGauges
from fairslate.api.telemetry.metrics import Metrics
from fairslate.api.transport.access import check_read
from fairslate.domain.errors import StartingError

router = APIRouter(tags=["Operations"])


@router.get("/health", summary="Is the process alive?")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/ready", summary="Would a request be answered at full speed?", responses=errors(503))
async def ready(request: Request) -> dict[str, str]:
    lanes_of(request).check_ready()
    if request.state.siblings.any_cold():
        raise StartingError("the server is starting: another worker is still warming up")
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse, responses=errors(401), dependencies=KEYED)
async def read_metrics(request: Request) -> Response:
    """Prometheus metrics of all workers."""
    check_read(request, lanes_of(request).settings)
    set_gauges(lanes := lanes_of(request), request.state.metrics)
    text = await asyncio.to_thread(request.state.metrics.exposition)
    if not lanes.starting:
        text += await asyncio.to_thread(ContractGauges(lanes.ledger).exposition)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


def set_gauges(lanes: Lanes, metrics: Metrics) -> None:
    metrics.set_state(lanes.depths(), not lanes.starting, bool(lanes.catalog and lanes.catalog.store_is_up))
