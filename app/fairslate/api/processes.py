"""Where each of the server's processes begins. This module is light, so that it acts before the long imports."""

import gc
import os
import signal
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starlette.types import ASGIApp

# At Python's 700, collecting takes a fifth of a start, and a request with many candidates sets it off several times.
OBJECTS_BETWEEN_COLLECTIONS = 20_000


def start_web_worker() -> ASGIApp:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # Until it listens it has nothing to drain, and must not keep the port open.
    handlers = {stop: signal.signal(stop, lambda *_: os._exit(0)) for stop in (signal.SIGTERM, signal.SIGINT)}
    from fairslate.api.app import create_app

    app = create_app()
    for stop, handler in handlers.items():
        signal.signal(stop, handler)
    return app


def start_bulk_process(since: float) -> None:
    _start_pool_process(since, ("pacing", "prediction", "shortfalls", "search"))
    import_module("fairslate.api.jobs").open_process()


def start_solver_process(since: float) -> None:
    _start_pool_process(since, ("shortfalls", "search"))
    import_module("fairslate.solver.cp_sat")


def _start_pool_process(since: float, kernels: tuple[str, ...]) -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # A supervisor may signal the whole process group, while the web worker still needs its children to drain.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    import_module("fairslate.api.warm_up").warm_up(since, kernels)
