"""One web worker's threads and processes, and which of them a request runs on."""

import asyncio
import logging
import math
import os
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from starlette.requests import ClientDisconnect, Request

from fairslate.api import jobs
from fairslate.api.jobs import Job, Operation
from fairslate.api.processes import start_bulk_process, start_solver_process
from fairslate.api.settings import Settings
from fairslate.api.transport.access import check_read
from fairslate.api.transport.body import HUNG_UP, Body
from fairslate.api.transport.reply import Reply
from fairslate.api.warm_up import warm_up
from fairslate.catalog.catalog import Catalog
from fairslate.domain.errors import StartingError, StoreFormatError, StoreUnavailableError
from fairslate.execution.deadline import Deadline
from fairslate.execution.lane import Lane
from fairslate.execution.pool import Pool
from fairslate.execution.work import Work, finish
from fairslate.ledger.ledger import LiveLedger
from fairslate.ledger.pacer import CapReachedError
from fairslate.ledger.sync import Sync
from fairslate.service.roster import Roster
from fairslate.service.runtime import Runtime

SEARCH_TURN_SECONDS = 0.04  # a search at the default effort ends well within this
CATCH_UP_QUEUE = 8  # places in the bulk pool for following other replicas' writes
SWITCH_SECONDS = 0.0003  # how long a thread may keep the interpreter lock from the event loop
# Any lower, and a thread that holds the interpreter lock would starve on a busy machine, and the event loop with it.
THREAD_NICENESS = 5
MOST_REPLANS = 8

_log = logging.getLogger(__name__)


class Lanes:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog: Catalog | None = None
        self._ledger: LiveLedger | None = None
        self._sync: Sync | None = None
        self.starting: str | None = "the kernels are being loaded, or compiled on a first start"
        self._born = time.time()
        self.quick = Lane("quick", 1, settings.quick_queue)
        self.search = Lane("search", settings.search_threads, settings.search_queue)
        self.bulk = Lane("bulk", settings.bulk_processes, settings.bulk_queue)
        self.write = Lane("write", 1, settings.write_queue)
        self._solvers = Pool(
            settings.solver_processes, settings.solver_queue, partial(start_solver_process, self._born)
        )
        waiting = settings.bulk_queue + 1 + CATCH_UP_QUEUE
        self._processes = Pool(settings.bulk_processes, waiting, partial(start_bulk_process, self._born))
        self._threads = ThreadPoolExecutor(self.search.places + self.bulk.places + 1, "lane", _lower_priority)

    def start(self) -> None:
        """Blocks until a request of any kind can be answered at full speed, which takes one process of each pool."""
        pools = self._processes, self._solvers
        for pool in pools:
            pool.start(1)
        warm_up(self._born)
        self.catalog = self._open_catalog()
        self._ledger = LiveLedger(self.catalog, self.settings.data_dir)
        sync = Sync(self.ledger, Roster(self.ledger, self.runtime()).open_accounts)
        sync.start()
        self._sync = sync
        for pool in pools:
            pool.wait_until_warm(3600, 1)
        sys.setswitchinterval(SWITCH_SECONDS)
        self.starting = None
        for pool in pools:
            pool.start()

    def close(self) -> None:
        if self._sync:
            self._sync.stop()
        self._solvers.close()
        self._processes.close()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self.catalog:
            self.catalog.close()

    def check_ready(self) -> None:
        if self.starting:
            raise StartingError(f"the server is starting: {self.starting}")

    def depths(self) -> dict[str, tuple[int, int]]:
        """How many requests are queued and running in each lane."""
        queues: dict[str, Lane | Pool] = {lane.name: lane for lane in (self.quick, self.search, self.write)}
        queues |= {"bulk": self._processes, "solver": self._solvers}
        return {name: (queue.queued, queue.running) for name, queue in queues.items()}

    @property
    def ledger(self) -> LiveLedger:
        assert self._ledger is not None, "it is opened before any request is admitted"
        return self._ledger

    def runtime(self) -> Runtime:
        return Runtime(self.settings, self.catalog, self._solvers)

    async def answer_one(self, request: Request, operation: Operation[Any]) -> Reply:
        """A single list or prediction: on the event loop, then in a thread if it proves long; if big, in a process."""
        check_read(request, self.settings)
        self.check_ready()
        body = Body(request, self.settings)
        if (content := await body.if_within(self.settings.quick_body_bytes)) is None:
            return await self.answer_in_bulk(request, operation, body, self.settings.max_wait_seconds)
        return await self._counted(partial(self._answer_here, request, operation, content))

    async def _answer_here(self, request: Request, operation: Operation[Any], content: bytes) -> Reply:
        runtime = Runtime(self.settings, self.catalog, self._solvers, self._ledger)
        work = operation.work(content, runtime)
        with self.quick:
            had_to_wait = await self.quick.take_turn()
            try:
                # One request a turn of the loop, which meanwhile accepts connections and refuses what does not fit.
                if not had_to_wait:
                    await asyncio.sleep(0)
                if HUNG_UP in request.scope:  # its list would count in the ledger, though nobody saw it
                    raise ClientDisconnect
                next(work)
            except StopIteration as done:
                reply: Reply = done.value
                return reply
            finally:
                self.quick.end_turn()
        with self.search, _ending_on_hang_up(request, runtime.lifetime):
            return await self._go_on(work, runtime)

    async def answer_in_bulk(
        self, request: Request, operation: Operation[Any], body: Body | None = None, patience: float = math.inf
    ) -> Reply:
        self.bulk.check_room()
        content = await (body or Body(request, self.settings)).whole()

        async def answer() -> Reply:
            watches = self.ledger.copy() if operation.is_paced else None
            return await self.in_process(partial(operation.run, content, watches), request, patience)

        with self.bulk:
            return await self._counted(answer)

    async def _counted(self, answer: Callable[[], Awaitable[Reply]]) -> Reply:
        """The reply, in the ledger and to be sent at once. One that would pass a contract's cap is made again."""
        for _ in range(MOST_REPLANS):
            with suppress(CapReachedError):
                return self._entered(await answer())
        return self._entered(await answer())

    def _entered(self, reply: Reply) -> Reply:
        if reply.postings:
            self.ledger.commit(reply.postings)
        return reply

    async def in_process(self, job: Job, request: Request | None = None, patience: float = math.inf) -> Reply:
        """The caller holds a place in the bulk or write lane. With a `request`, the job ends if its client hangs up."""
        lifetime = Deadline()
        run: Callable[..., Reply] = partial(self._processes.run, deadline=lifetime, patience=patience)
        with _ending_on_hang_up(request, lifetime) if request is not None else nullcontext():
            return await self._in_thread(run, jobs.run_in_process, job, time.monotonic())

    async def write_in_process(self, job: Job) -> Reply:
        """The caller holds a place in the write lane. One write at a time leaves the other processes to the reads."""
        async with self.write.turn():
            return await self.in_process(job)

    async def _go_on(self, work: Work[Reply], runtime: Runtime) -> Reply:
        """Work that outlasts its turn keeps its thread but gives up the turn, so that short work never waits for it."""
        queued = time.monotonic()
        async with self.search.turn(min(runtime.expires, runtime.arrived + self.settings.max_wait_seconds)):
            waited, finishing = time.monotonic() - queued, self._in_thread(finish, work)
            await asyncio.wait((finishing,), timeout=SEARCH_TURN_SECONDS)
        reply: Reply = await finishing
        if reply.phases:
            reply.phases = (reply.phases[0] + waited, reply.phases[1], reply.phases[2] - waited)
        return reply

    def _in_thread[T](self, function: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._threads.submit(function, *args))

    def _open_catalog(self) -> Catalog:
        while True:
            try:
                return Catalog(self.settings.data_dir, self.settings.store_url, offload=self._catch_up)
            except StoreUnavailableError as error:
                if not self.settings.database_url or isinstance(error, StoreFormatError):
                    raise
                self.starting = "it is waiting for the database"
                _log.warning("waiting for the database: %s", error.detail)
                time.sleep(1)

    def _catch_up(self, collection: str) -> None:
        self._processes.run(jobs.catch_up, collection, deadline=Deadline())


@contextmanager
def _ending_on_hang_up(request: Request, lifetime: Deadline) -> Iterator[None]:
    """Once the body is read, the only message left to receive is that the client has gone."""
    hang_up = asyncio.ensure_future(request.receive())
    hang_up.add_done_callback(lambda _: lifetime.cancel())
    try:
        yield
    finally:
        if not hang_up.cancel():
            raise ClientDisconnect


def _lower_priority() -> None:
    if sys.platform == "linux":  # elsewhere this would reach the whole process
        os.nice(THREAD_NICENESS)
