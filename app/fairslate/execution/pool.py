"""A bounded set of worker processes for long work, called from threads.

A crash costs one job and one process. The standard executors lose every job with it, and cannot stop a job.
"""

import atexit
import contextlib
import logging
import math
import multiprocessing
import os
import queue
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from fairslate.domain.errors import OverloadedError
from fairslate.execution.deadline import Deadline

# How soon a waiting caller notices that its deadline was cancelled. Each look takes the interpreter lock from the rest.
POLL_SECONDS = 0.1
GRACE_SECONDS = 0.15  # how long a job may outlast its deadline before its process is killed
RESTART_SECONDS = 1.0  # the pause after a process that failed to start
NICENESS = 10

logger = logging.getLogger(__name__)


class WorkerLostError(OverloadedError):
    """The process died during the job."""


class PoolTimeoutError(OverloadedError):
    """The deadline ran out or was cancelled before the job gave an answer."""


class Pool:
    """Runs picklable functions in `workers` processes, with at most `queue_size` more callers waiting.

    Each process calls `warm_up` before it takes a job. Processes start with `start` or the first `run`.
    """

    def __init__(self, workers: int, queue_size: int, warm_up: Callable[[], object] | None = None) -> None:
        self._size, self._queue_size, self._warm_up = workers, queue_size, warm_up
        self._changed = threading.Condition()
        self._workers: set[_Process] = set()
        self._idle: list[_Process] = []
        self._waiting: deque[object] = deque()
        self._started = self._running = 0
        self._closed = False

    @property
    def queued(self) -> int:
        return len(self._waiting)

    @property
    def running(self) -> int:
        return self._running

    @property
    def pids(self) -> list[int | None]:
        with self._changed:
            return [worker.process.pid for worker in self._workers]

    def start(self, count: int | None = None) -> None:
        """Start the processes in the background: all, or for now only `count` of them."""
        with self._changed:
            if not self._started:
                atexit.register(self.close)  # or the workers that Python ends at exit would be replaced
            while self._started < (count or self._size):
                self._started += 1
                threading.Thread(target=self._keep_one_alive, name="fairslate-pool", daemon=True).start()

    def wait_until_warm(self, seconds: float, count: int | None = None) -> bool:
        self.start(count)
        with self._changed:
            return self._changed.wait_for(lambda: len(self._idle) + self._running >= (count or self._size), seconds)

    def close(self) -> None:
        """Kill the processes. Jobs that are running or waiting fail with `OverloadedError`."""
        with self._changed:
            self._closed = True
            for worker in self._workers:
                worker.process.kill()
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._workers, 5)

    def run[T](self, function: Callable[..., T], *args: Any, deadline: Deadline, patience: float = math.inf) -> T:
        """Return `function(*args, deadline)` from a worker, or raise what it raised.

        Cancelling the deadline here cancels the worker's copy. A job that then goes on is killed. `patience` is
        the most seconds to wait for a free worker.
        """
        self.start()
        worker = self._acquire(deadline.within(min(patience, deadline.remaining())))
        reusable = False
        try:
            failed, value = worker.call(function, args, deadline)
            reusable = True
        finally:
            self._release(worker, reusable)
        if failed:
            raise value
        return value  # type: ignore[no-any-return]

    def _acquire(self, deadline: Deadline) -> _Process:
        ticket = object()
        with self._changed:
            if self._running + len(self._waiting) >= self._size + self._queue_size:
                raise OverloadedError(f"all {self._size} processes are busy and {self.queued} jobs are waiting")
            self._waiting.append(ticket)
            try:
                while not self._closed:
                    if not (remaining := deadline.remaining()):
                        raise PoolTimeoutError("the time ran out in the queue for a process")
                    if self._idle and self._waiting[0] is ticket:
                        self._running += 1
                        return self._idle.pop()
                    self._changed.wait(min(remaining, POLL_SECONDS))
                raise OverloadedError("The pool is shutting down.")
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()

    def _release(self, worker: _Process, reusable: bool) -> None:
        with self._changed:
            self._running -= 1
            if reusable and worker in self._workers:
                self._idle.append(worker)
                self._changed.notify_all()
            else:
                worker.process.kill()

    def _keep_one_alive(self) -> None:
        while not self._closed:
            try:
                self._supervise(_Process(self._warm_up, is_awaited=not (self._idle or self._running)))
            except EOFError, OSError:
                if not self._closed:
                    logger.exception("A pool worker failed to start.")
                    time.sleep(RESTART_SECONDS)

    def _supervise(self, worker: _Process) -> None:
        """Offer a worker once it is warm, and return when it has died."""
        try:
            with self._changed:
                if self._closed:
                    return
                self._workers.add(worker)
            worker.connection.recv()
            with self._changed:
                self._idle.append(worker)
                self._changed.notify_all()
            worker.process.join()
        finally:
            worker.process.kill()
            worker.process.join()
            with self._changed:
                self._workers.discard(worker)
                if worker in self._idle:
                    self._idle.remove(worker)
                self._changed.notify_all()


class _Process:
    def __init__(self, warm_up: Callable[[], object] | None, is_awaited: bool) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy locks that other threads hold
        self.connection, theirs = context.Pipe()
        arguments = theirs, warm_up, is_awaited
        self.process = context.Process(target=_serve, args=arguments, name="fairslate-pool", daemon=True)
        with theirs:
            self.process.start()

    def call(self, function: Callable[..., Any], args: tuple[Any, ...], deadline: Deadline) -> tuple[bool, Any]:
        try:
            self.connection.send((function, args, deadline))
            while not self.connection.poll(min(deadline.remaining(), POLL_SECONDS)):
                if not deadline.remaining():
                    self.connection.send(None)
                    if not self.connection.poll(GRACE_SECONDS):
                        raise PoolTimeoutError("The time ran out while a pool worker had the job.")
            return self.connection.recv()  # type: ignore[no-any-return]
        except (EOFError, OSError) as error:
            raise WorkerLostError("A pool worker died during the job.") from error


def _serve(connection: Connection, warm_up: Callable[[], object] | None, is_awaited: bool) -> None:
    """A process that others wait for warms up at full priority, or a busy machine would hold it back for minutes."""
    # Signals to the whole process group are for the parent, which still needs its workers while it drains.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    if not is_awaited:
        _lower_priority()
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(connection, jobs), daemon=True).start()
    if warm_up:
        warm_up()
    if is_awaited:
        _lower_priority()
    with contextlib.suppress(BrokenPipeError):
        connection.send(None)
        while True:
            connection.send(_attempt(*jobs.get()))


def _lower_priority() -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)


def _attempt(function: Callable[..., Any], args: tuple[Any, ...], deadline: Deadline) -> tuple[bool, Any]:
    try:
        return False, function(*args, deadline)
    except Exception as error:
        error.add_note(f"In the pool worker:\n{traceback.format_exc()}")
        return True, error


def _listen(connection: Connection, jobs: queue.SimpleQueue[Any]) -> None:
    """Pass on jobs and cancellations. A message that cannot be read ends the process, which the caller notices."""
    deadline = Deadline(0)
    try:
        while True:
            if job := connection.recv():
                deadline = job[-1]
                jobs.put(job)
            else:
                deadline.cancel()
    except EOFError, ConnectionError:
        pass
    except Exception:
        traceback.print_exc()
    os._exit(1)


def exit_with_parent() -> None:
    """End this process when the one that spawned it ends, even by kill -9."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, name="fairslate-parent", daemon=True).start()
