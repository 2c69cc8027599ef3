"""What the lanes run: an operation from bytes to a reply, here or in a bulk process."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from fairslate.api.settings import read_settings
from fairslate.api.telemetry import logs
from fairslate.api.transport.problems import refusal
from fairslate.api.transport.reply import Reply
from fairslate.catalog.catalog import Catalog
from fairslate.domain.errors import FairslateError
from fairslate.domain.limits import Limits
from fairslate.execution.deadline import Deadline
from fairslate.execution.work import Work, finish
from fairslate.ledger.ledger import Copy
from fairslate.service.runtime import Runtime

Job = Callable[[Runtime], Reply]  # a function of a module, or a partial of one, so that it can be pickled

_process_runtime: Runtime  # in a bulk process, what all its jobs share


@dataclass(frozen=True)
class Operation[Decoded]:
    """A decoder and the service's function for what it decodes."""

    decode: Callable[[bytes, Limits], Decoded]
    answer: Callable[[Decoded, Runtime], Work[Any]]
    is_paced: bool = False  # contracts steer its lists, and count them

    def work(self, body: bytes, runtime: Runtime) -> Work[Reply]:
        started = decoded = time.monotonic()
        try:
            request = self.decode(body, runtime.limits)
            decoded = time.monotonic()
            reply = Reply((yield from self.answer(request, runtime)))
            reply.postings = runtime.postings
        except FairslateError as error:
            reply = refusal(error)
        reply.served, reply.samples = runtime.served, runtime.samples
        reply.phases = (started - runtime.arrived, decoded - started, time.monotonic() - decoded)
        return reply

    def run(self, body: bytes, watches: bytes | None, runtime: Runtime) -> Reply:
        runtime.pacing = Copy(watches) if watches else None
        return finish(self.work(body, runtime))


def open_process() -> None:
    global _process_runtime
    settings = read_settings()
    logs.start(settings.log_level)
    _process_runtime = Runtime(settings, Catalog(settings.data_dir, settings.store_url, follow=False))


def run_in_process(job: Job, arrived: float, lifetime: Deadline) -> Reply:
    return job(replace(_process_runtime, arrived=arrived, lifetime=lifetime))


def catch_up(collection: str, lifetime: Deadline) -> None:
    _process_runtime.catalog_for("collection", collection).collections.catch_up(collection)
