import math
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from fairslate.domain.errors import InvalidRequestError, OverloadedError
from fairslate.execution import pool as pools
from fairslate.execution.deadline import Deadline
from fairslate.execution.pool import Pool, PoolTimeoutError, WorkerLostError
from tests.server import wait_until
from tests.solver import jobs


@pytest.fixture(scope="module")
def shared_pool():
    pool = Pool(workers=1, queue_size=1)
    yield pool
    pool.close()


@pytest.fixture
def pool(shared_pool):
    assert shared_pool.wait_until_warm(60)
    return shared_pool


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as executor:
        yield executor


@pytest.fixture
def endless(threads):
    """Makes deadlines that never run out. They are cancelled before `threads` waits, so a failure hangs nothing."""
    with ExitStack() as stack:

        def make():
            deadline = Deadline(math.inf)
            stack.callback(deadline.cancel)
            return deadline

        yield make


def worker_of(pool):
    return pool.run(jobs.pid, deadline=Deadline(60))


def test_a_job_runs_in_another_process_of_lower_priority(pool):
    assert pool.pids == [worker_of(pool)] != [os.getpid()]
    assert psutil.Process(pool.pids[0]).nice() > psutil.Process().nice() or psutil.Process().nice() == 19


def test_an_error_comes_back_whole_and_the_worker_lives_on(pool):
    before = worker_of(pool)
    with pytest.raises(InvalidRequestError, match="k is 0") as raised:
        pool.run(jobs.refuse, deadline=Deadline(60))
    assert raised.value.extra == {"field": "k"}
    assert worker_of(pool) == before


def test_the_queue_is_bounded_and_a_waiting_job_keeps_its_deadline(pool, threads, endless):
    first, second = endless(), endless()
    running = threads.submit(pool.run, jobs.until_deadline, deadline=first)
    wait_until(lambda: pool.running == 1)
    with pytest.raises(PoolTimeoutError, match="in the queue"):
        pool.run(jobs.pid, deadline=Deadline(0.05))
    waiting = threads.submit(pool.run, jobs.pid, deadline=second)
    wait_until(lambda: pool.queued == 1)
    with pytest.raises(OverloadedError, match="busy"):
        pool.run(jobs.pid, deadline=Deadline(60))
    first.cancel()
    assert waiting.result(60) == pool.pids[0]
    assert running.done()
    assert (pool.running, pool.queued) == (0, 0)


def test_cancelling_reaches_the_job(pool, threads, endless, monkeypatch):
    monkeypatch.setattr(pools, "GRACE_SECONDS", 60)
    before, deadline = worker_of(pool), endless()
    running = threads.submit(pool.run, jobs.until_deadline, deadline=deadline)
    wait_until(lambda: pool.running == 1)
    deadline.cancel()
    assert running.result(60) == "stopped"
    assert worker_of(pool) == before


def test_a_job_that_ignores_its_deadline_is_killed_and_its_worker_replaced(pool):
    before = worker_of(pool)
    with pytest.raises(PoolTimeoutError):
        pool.run(jobs.hang, deadline=Deadline(0.05))
    assert worker_of(pool) != before
    assert not psutil.pid_exists(before)


def test_a_crash_fails_its_own_job_alone(pool, threads, endless):
    running = threads.submit(pool.run, jobs.hang, deadline=endless())
    wait_until(lambda: pool.running == 1)
    waiting = threads.submit(worker_of, pool)
    wait_until(lambda: pool.queued == 1)
    os.kill(victim := pool.pids[0], signal.SIGKILL)
    with pytest.raises(WorkerLostError):
        running.result(60)
    assert waiting.result(60) != victim


def test_a_worker_that_dies_idle_is_replaced_unasked(pool):
    os.kill(victim := worker_of(pool), signal.SIGKILL)
    wait_until(lambda: pool.pids not in ([], [victim]))
    assert worker_of(pool) != victim


def test_closing_ends_the_workers_and_refuses_jobs():
    pool = Pool(workers=1, queue_size=0)
    pid = worker_of(pool)
    pool.close()
    assert not psutil.pid_exists(pid)
    with pytest.raises(OverloadedError, match="shutting down"):
        worker_of(pool)


def test_a_busy_worker_does_not_outlive_a_parent_that_is_killed():
    command = [sys.executable, "-c", "from tests.solver import jobs; jobs.own_a_busy_pool()"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as parent:
        try:
            worker = psutil.Process(int(parent.stdout.readline()))
        finally:
            parent.kill()
    wait_until(lambda: jobs.has_ended(worker))
