"""One web worker's catalog, threads and processes, and which of them a request runs on."""

import asyncio
import logging
import math
import os
import sys
import time
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fairslate.api import helper
from fairslate.api.messages import Answer, Call, Operation
from fairslate.api.operations import perform
from fairslate.api.processes import start_helper, start_solver
from fairslate.api.settings import Settings
from fairslate.api.warm_up import warm_up
from fairslate.catalog.catalog import Catalog
from fairslate.catalog.pace import UnpreparedError
from fairslate.domain.errors import OverloadedError, StartingError, StoreFormatError, StoreUnavailableError
from fairslate.execution.lane import Lane
from fairslate.execution.pool import Pool
from fairslate.service.runtime import Runtime
from fairslate.solver.solve import NotQuickError

SEARCH_TURN_SECONDS = 0.04  # a search at the default effort ends well within this
MOST_EFFORT_IN_A_THREAD = 10
RESTART_SECONDS = 0.1  # with less time left than this, starting again in a process would gain nothing
STORE_THREADS = 4
CATCH_UP_QUEUE = 8  # places in the bulk pool for following other replicas' writes
SWITCH_SECONDS = 0.0003  # how long a thread may keep the interpreter lock from the event loop
# Any lower, and a thread that holds the interpreter lock would starve on a busy machine, and the event loop with it.
THREAD_NICENESS = 5

_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog: Catalog | None = None
        self.starting: str | None = "the kernels are being loaded, or compiled on a first start"
        self._born = time.time()

        self.quick = Lane("quick", 1, settings.quick_queue, "quick_queue")
        self.search = Lane("search", settings.search_threads, settings.search_queue, "search_queue")
        self.long = Lane("long", settings.long_requests, 0, "long_requests")
        self.bulk = Lane("bulk", settings.bulk_processes, settings.bulk_queue, "bulk_queue")
        self.write = Lane("write", 1, settings.write_queue, "write_queue")
        self.store = Lane("store", STORE_THREADS, settings.write_queue, "write_queue")

        self._solvers = Pool(settings.solver_processes, settings.solver_queue, start_solver)
        self._helpers = Pool(
            settings.bulk_processes,
            settings.bulk_processes + CATCH_UP_QUEUE,
            partial(start_helper, self._born),
        )
        threads = settings.search_threads + settings.long_requests + 2 * settings.bulk_processes + STORE_THREADS
        self._threads = ThreadPoolExecutor(threads, "lane", _lower_priority)

    def start(self) -> None:
        """Blocks until a request of any kind can be answered at full speed, which takes one process of each pool."""
        pools = self._helpers, self._solvers
        for pool in pools:
            pool.start(1)
        warm_up(self.settings.run_dir, self._born)
        self.catalog = self._open_catalog()
        for pool in pools:
            pool.wait_until_warm(3600, 1)
        sys.setswitchinterval(SWITCH_SECONDS)
        self.starting = None
        for pool in pools:
            pool.start()

    def close(self) -> None:
        self._solvers.close()
        self._helpers.close()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self.catalog:
            self.catalog.close()

    def check_ready(self) -> None:
        if self.starting:
            raise StartingError(f"the server is starting: {self.starting}")

    def depths(self) -> dict[str, tuple[int, int]]:
        """How many requests are queued and running in each lane."""
        lanes = (self.quick, self.search, self.long, self.bulk, self.write, self.store)
        solvers = (self._solvers.queued, self._solvers.running)
        return {lane.name: (lane.queued, lane.running) for lane in lanes} | {"solver": solvers}

    async def on_loop(self, operation: Operation, call: Call) -> Answer | float:
        """The answer; or, when the work proves long, the time until which the request may wait for a thread."""
        runtime = Runtime(self.settings, self.catalog, self._solvers, True, call.arrived)
        with self.quick:
            await self.quick.take_turn()
            try:
                # One request a turn of the loop, which meanwhile accepts connections and refuses what does not fit.
                await asyncio.sleep(0)
                return perform(operation, call, runtime)
            except (NotQuickError, UnpreparedError):
                return min(runtime.expires, call.arrived + self.settings.max_wait_seconds)
            finally:
                self.quick.end_turn()

    async def in_search_thread(self, operation: Operation, call: Call, give_up_at: float) -> Answer:
        """Work that outlasts its turn goes on in another lane, so that short searches never queue behind it."""
        runtime = Runtime(self.settings, self.catalog, self._solvers, False, call.arrived)
        try:
            with self.search:
                async with self.search.turn(give_up_at):
                    answer = asyncio.wrap_future(self._threads.submit(perform, operation, call, runtime))
                    await asyncio.wait((answer,), timeout=SEARCH_TURN_SECONDS)
            if answer.done():
                return answer.result()
            if call.effort > MOST_EFFORT_IN_A_THREAD and runtime.expires - time.monotonic() > RESTART_SECONDS:
                runtime.cancel()
                return await self._restart_in_helper(operation, call, answer, runtime.expires - RESTART_SECONDS)
            with self.long:
                async with self.long.turn():
                    return await answer
        finally:
            runtime.cancel()

    async def in_store_thread(self, operation: Operation, call: Call) -> Answer:
        """The caller holds a place in the store lane."""
        runtime = Runtime(self.settings, self.catalog)
        async with self.store.turn():
            return await asyncio.wrap_future(self._threads.submit(perform, operation, call, runtime))

    async def in_helper(self, operation: Operation, call: Call, give_up_at: float = math.inf) -> Answer:
        """The caller holds a place in the bulk lane."""
        errand = helper.Errand()
        try:
            async with self.bulk.turn(give_up_at):
                job = self._threads.submit(self._helpers.run, helper.run, operation, call, deadline=errand)
                return await asyncio.wrap_future(job)
        finally:
            errand.cancel()

    async def in_writer(self, operation: Operation, call: Call) -> Answer:
        """The caller holds a place in the write lane. One write at a time leaves the other helpers to the reads."""
        async with self.write.turn():
            return await self.in_helper(operation, call)

    async def _restart_in_helper(
        self, operation: Operation, call: Call, cut_short: Awaitable[Answer], give_up_at: float
    ) -> Answer:
        """Among many busy threads, the one with the interpreter lock waits for a core, and the event loop for it."""
        with self.bulk:
            try:
                return await self.in_helper(operation, call.sendable(), give_up_at)
            except OverloadedError:
                if (best_so_far := await cut_short).status == 200:
                    return best_so_far
                raise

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
        self._helpers.run(helper.catch_up, collection, deadline=helper.Errand())


def _lower_priority() -> None:
    if sys.platform == "linux":  # elsewhere this would reach the whole process
        os.nice(THREAD_NICENESS)
