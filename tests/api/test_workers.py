"""The start and end of a server with several workers."""

import socket
from contextlib import ExitStack

import filelock
import httpx
import pytest

from fairslate.api.routes.examples import FLOORS
from fairslate.api.warm_up import KERNELS
from tests.api.traffic import FLOORS_IDS, assert_problem, children, connect, ids_of, metric, paused, send, status_from
from tests.server import LEAN, running_server, wait_until

TWO = {"workers": 2, **LEAN}


def test_no_request_meets_a_cold_worker_once_ready_and_a_drain_closes_the_port(tmp_path):
    (tmp_path / "run").mkdir()
    with ExitStack() as stack:
        locks = [stack.enter_context(filelock.FileLock(tmp_path / "run" / f"{name}.lock")) for name in KERNELS]
        server = stack.enter_context(running_server(data_dir=tmp_path, wait_for="/health", **TWO))

        def ask(method, path, **arguments):
            """On a new connection, which any worker may take."""
            return httpx.request(method, server.url + path, trust_env=False, verify=False, timeout=60, **arguments)

        wait_until(lambda: server.log.read_text().count("startup complete") == 2)
        first, second = children(server.process.pid)
        helper, *_ = wait_until(lambda: children(second.pid))
        with paused(helper.pid):  # Paused for so long, the worker itself might be replaced.
            for lock in locks:
                lock.release()
            wait_until(lambda: metric(server, "workers_ready") == 1, 300)
            with paused(second.pid):
                assert ids_of(ask("POST", "/rerank", json=FLOORS)) == FLOORS_IDS
                assert_problem(ask("GET", "/ready"), 503, "starting", "another worker")
        wait_until(lambda: ask("GET", "/ready").is_success)
        with paused(first.pid):
            assert ids_of(ask("POST", "/rerank", json=FLOORS)) == FLOORS_IDS

        with locks[0]:  # which keeps the replacement cold
            second.kill()
            wait_until(lambda: any(children(each.pid) for each in children(server.process.pid) if each != first))
            with paused(first.pid):
                waiting = send(server, "/rerank", FLOORS)
                waiting.settimeout(0.5)
                with pytest.raises(TimeoutError):
                    waiting.recv(1)
            with waiting:
                waiting.settimeout(60)
                assert status_from(waiting) == 200
            assert ask("GET", "/ready").is_success
        wait_until(lambda: metric(server, "workers_ready") == 2)

        with send(server, "/rerank", FLOORS, unsent=1) as unfinished:
            ask("GET", "/health")
            server.process.terminate()
            wait_until(lambda: is_refused(server), 20)
            unfinished.sendall(b" ")
            assert status_from(unfinished) == 200
        assert server.process.wait(30) == 0


def is_refused(server):
    try:
        connect(server).close()
    except ConnectionError as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def test_a_start_that_fails_exits_with_a_failure():
    with (
        pytest.raises(RuntimeError, match=r"(?s)status 3.*must look like"),
        running_server(database_url="mysql://host", **TWO),
    ):
        pass


@pytest.mark.parametrize("workers", [1, 2])
def test_so_does_a_port_that_is_taken(workers):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = running_server(port=taken.getsockname()[1], workers=workers, wait_for=None)
        with server as running:
            assert running.process.wait(60) == 3
            assert "in use" in running.log.read_text()
