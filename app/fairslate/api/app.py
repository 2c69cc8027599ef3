"""The application: routes, Swagger UI, and a worker's start and end."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version
from typing import Any, NoReturn

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Lifespan
from uvicorn.config import STARTUP_FAILURE

from fairslate.api.lanes import Lanes
from fairslate.api.pages import routes as pages
from fairslate.api.routes import collections, contracts, lists, policies, spec, status
from fairslate.api.settings import read_settings
from fairslate.api.siblings import Siblings
from fairslate.api.telemetry import logs
from fairslate.api.telemetry.metrics import Metrics
from fairslate.api.telemetry.recorder import Recorder
from fairslate.api.transport import spool
from fairslate.api.transport.connections import Connections
from fairslate.api.transport.gateway import Gateway
from fairslate.api.transport.problems import as_problem
from fairslate.domain.errors import FairslateError
from fairslate.execution.pool import exit_with_parent

GAUGE_SECONDS = 0.25

_log = logging.getLogger(__name__)


def create_app() -> ASGIApp:
    """One web worker, set up from the environment."""
    settings = read_settings()
    logs.start(settings.log_level)
    exit_with_parent()
    metrics, lanes, siblings = Metrics(), Lanes(settings), Siblings()
    recorder = Recorder(settings.data_dir / "recordings", settings.record_bytes)
    app = routed_app(lambda _: _lifespan(lanes, metrics, recorder, siblings))
    if siblings.may_listen_cold():  # so that /health answers while it warms up
        threading.Thread(target=_start, args=(lanes, siblings), name="start", daemon=True).start()
    else:
        _start(lanes, siblings)
    return Gateway(app, lists.SHORTCUTS, metrics, recorder, settings.log_level in ("debug", "info"))


def routed_app(lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    failures = (HTTPException, RequestValidationError, ClientDisconnect, FairslateError, Exception)
    app = FastAPIOffline(
        title="fairslate",
        version=version("fairslate"),
        description=spec.INTRODUCTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        servers=[{"url": ".", "description": "Where this spec came from"}],
        openapi_tags=[{"name": name, "description": description} for name, description in spec.TAGS.items()],
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        exception_handlers=dict.fromkeys(failures, as_problem),
        lifespan=lifespan,
    )
    for resource in lists, contracts, policies, collections:  # the order in which Swagger UI's examples can delete them
        app.include_router(resource.router, dependencies=spec.KEYED, responses=spec.errors(401, 404, 422, 503))
    app.include_router(status.router)
    pages.mount(app)
    spec.mount_swagger_ui(app)
    app.openapi = cache(partial(spec.specification, app))  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(
    lanes: Lanes, metrics: Metrics, recorder: Recorder, siblings: Siblings
) -> AsyncIterator[dict[str, Any]]:
    connections = Connections(lanes.settings)
    chores = [asyncio.create_task(chore) for chore in (_keep_gauges_current(lanes, metrics), connections.keep_watch())]
    try:
        yield {"lanes": lanes, "metrics": metrics, "siblings": siblings, "connections": connections}
    finally:
        for chore in chores:
            chore.cancel()
        lanes.close()
        recorder.close()
        logs.finish()


def _start(lanes: Lanes, siblings: Siblings) -> None:
    try:
        spool.remove_abandoned(lanes.settings.run_dir)
        lanes.start()
        siblings.report_warm()
    except Exception as error:
        _give_up(error)
    _log.info("ready")


def _give_up(error: Exception) -> NoReturn:
    _log.error("could not start: %s", error, exc_info=not isinstance(error, FairslateError))
    logs.finish()
    os._exit(STARTUP_FAILURE)  # which also tells uvicorn's supervisor not to try again


async def _keep_gauges_current(lanes: Lanes, metrics: Metrics) -> None:
    """For a scrape that another worker answers."""
    while True:
        status.set_gauges(lanes, metrics)
        await asyncio.sleep(GAUGE_SECONDS)
