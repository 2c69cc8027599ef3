"""The application: routes, Swagger UI, and a worker's start and end."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version
from typing import NoReturn

from fastapi import FastAPI, Request
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.config import STARTUP_FAILURE

from fairslate.api import status
from fairslate.api.endpoints import ENDPOINTS
from fairslate.api.gateway import EXCHANGE, Gateway
from fairslate.api.messages import Answer
from fairslate.api.openapi import specification
from fairslate.api.pages import routes as playground
from fairslate.api.resource import Resource
from fairslate.api.settings import Settings, read_settings
from fairslate.api.telemetry import logs
from fairslate.api.telemetry.metrics import Metrics
from fairslate.api.transport import problems, spool
from fairslate.api.worker import Worker
from fairslate.catalog.pace import keep_this_thread_quick
from fairslate.domain.errors import BadRequestError, FairslateError, NotFoundError, quoted
from fairslate.execution.pool import exit_with_parent

DESCRIPTION = """Reranks recommendations so that every group gets its promised share of exposure, and predicts
exposure before retrieval. Open an operation and press **Execute**: every example works as it stands.
If the server has a key, enter it under **Authorize**."""
GAUGE_SECONDS = 0.25

_log = logging.getLogger(__name__)


def create_app() -> ASGIApp:
    """One web worker, set up from the environment."""
    settings = read_settings()
    logs.start(settings.log_level)
    exit_with_parent()
    worker, metrics = Worker(settings), Metrics()
    app = routed_app(worker, metrics)
    resources = [route.endpoint for route in app.routes if isinstance(route, Route)]
    shortcuts = {each.path: each for each in resources if isinstance(each, Resource) and "{" not in each.path}
    return Gateway(app, shortcuts, metrics, settings.log_level in ("debug", "info"))


def routed_app(worker: Worker, metrics: Metrics) -> FastAPI:
    app = FastAPIOffline(
        title="fairslate",
        version=version("fairslate"),
        description=DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"tryItOutEnabled": True, "displayRequestDuration": True, "validatorUrl": None},
        exception_handlers={HTTPException: _as_problem, FairslateError: _as_problem, Exception: _as_problem},
        lifespan=lambda _: _lifespan(worker, metrics),
    )
    for path in dict.fromkeys(endpoint.path for endpoint in ENDPOINTS):
        endpoints = {endpoint.method: endpoint for endpoint in ENDPOINTS if endpoint.path == path}
        app.router.routes.append(Route(path, Resource(path, endpoints, worker)))
    app.include_router(status.router(worker, metrics))
    playground.mount(app)
    app.openapi = cache(partial(specification, app))  # type: ignore[method-assign]
    return app


async def _as_problem(request: Request, error: Exception) -> ASGIApp:
    exchange = request.scope[EXCHANGE]
    answer: Answer
    if not isinstance(error, HTTPException):
        answer = exchange.failure(error)
    elif error.status_code == 405:
        answer = problems.wrong_method(request.method, (error.headers or {}).get("Allow", "GET, HEAD"))
    elif error.status_code == 404:
        path = quoted(request.scope["path"])
        answer = problems.refusal(NotFoundError(f"there is nothing at {path}; /docs lists what there is"))
    else:
        answer = problems.refusal(BadRequestError(error.detail))

    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        await exchange.reply(answer)

    return respond


@asynccontextmanager
async def _lifespan(worker: Worker, metrics: Metrics) -> AsyncIterator[None]:
    """The port opens at once, so that /health answers while the worker warms up."""
    keep_this_thread_quick()
    threading.Thread(target=_start, args=(worker,), name="start", daemon=True).start()
    gauges = asyncio.create_task(_keep_gauges_current(worker, metrics))
    try:
        yield
    finally:
        gauges.cancel()
        worker.close()
        logs.finish()


def _start(worker: Worker) -> None:
    settings: Settings = worker.settings
    try:
        spool.remove_abandoned(settings.run_dir)
        worker.start()
    except Exception as error:
        _give_up(error)
    _log.info("ready")


def _give_up(error: Exception) -> NoReturn:
    _log.error("could not start: %s", error, exc_info=not isinstance(error, FairslateError))
    logs.finish()
    os._exit(STARTUP_FAILURE)  # which also tells uvicorn's supervisor not to try again


async def _keep_gauges_current(worker: Worker, metrics: Metrics) -> None:
    """For a scrape that another worker answers."""
    while True:
        status.set_gauges(worker, metrics)
        await asyncio.sleep(GAUGE_SECONDS)
