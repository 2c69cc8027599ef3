"""The inside of the processes that take work which would hold a web worker's interpreter lock for long."""

import math
from dataclasses import dataclass

from fairslate.api.messages import Answer, Call, Operation
from fairslate.api.operations import perform
from fairslate.api.settings import Settings, read_settings
from fairslate.api.telemetry import logs
from fairslate.api.warm_up import warm_up
from fairslate.catalog.catalog import Catalog
from fairslate.execution.deadline import Deadline
from fairslate.service.runtime import Runtime


class Errand(Deadline):
    """No time limit, but a way for the pool to pass a cancellation on to the request's runtime."""

    __slots__ = ("runtime",)

    def __init__(self) -> None:
        super().__init__(math.inf)
        self.runtime: Runtime | None = None

    def cancel(self) -> None:
        super().cancel()
        if self.runtime:
            self.runtime.cancel()


@dataclass
class _Process:
    settings: Settings
    catalog: Catalog


_process: _Process


def start(since: float) -> None:
    global _process
    settings = read_settings()
    logs.start(settings.log_level)
    warm_up(settings.run_dir, since, reverse=True)
    _process = _Process(settings, Catalog(settings.data_dir, settings.store_url, follow=False))


def run(operation: Operation, call: Call, errand: Errand) -> Answer:
    errand.runtime = runtime = Runtime(_process.settings, _process.catalog, arrived=call.arrived)
    if not errand.remaining():
        runtime.cancel()
    return perform(operation, call, runtime)


def catch_up(collection: str, errand: Errand) -> None:
    _process.catalog.collections.catch_up(collection)
