"""Clients that send or read too slowly lose their connections, and meanwhile keep out nobody."""

import json
import select
import socket
import time
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from fairslate.api.routes.examples import FLOORS
from fairslate.api.settings import Settings
from fairslate.api.transport.intake import Intake
from fairslate.domain.errors import OverloadedError
from tests.api import spec
from tests.api.traffic import FLOORS_IDS, connect, ids_of, send, status_from
from tests.server import LEAN, PROGRAM, running_server, wait_until

MOST_FILES = 400
HEALTH = b"GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def hasty():
    command = ["sh", "-c", f'ulimit -n {MOST_FILES} && exec "$@"', "sh", PROGRAM]
    lanes = {"bulk_queue": 0, "write_queue": 0, **LEAN}
    with running_server(command=command, head_timeout_seconds=1, body_timeout_seconds=2, **lanes) as server:
        yield server


def is_held(server, connection):
    peers = [each.raddr for each in psutil.Process(server.process.pid).net_connections()]
    return connection.getsockname() in peers


def test_a_client_that_stalls_at_any_point_is_cut_off_and_a_slow_but_steady_one_is_not(hasty):
    with ExitStack() as stack:

        def opened(sent=b""):
            connection = stack.enter_context(connect(hasty))
            connection.sendall(sent)
            return connection

        # These come first, as their answers may take longer than the others are allowed to pause.
        deaf = [stack.enter_context(socket.socket()) for _ in range(2)]
        for connection, last in zip(deaf, (b"keep-alive", b"close"), strict=True):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            connection.connect(("127.0.0.1", httpx.URL(hasty.url).port))
            names = [f"{number:020000}" for number in range(400)]  # an answer too long for the system's buffers
            body = json.dumps({"k": 400, "candidates": {"ids": names, "scores": [0] * 400}}).encode()
            connection.sendall(
                b"POST /rerank HTTP/1.1\r\nhost: h\r\nconnection: %b\r\ncontent-length: %d\r\n\r\n" % (last, len(body))
            )
            connection.sendall(body)
            assert status_from(connection) == 200
        silent, half_a_head, dripping_head = opened(), opened(HEALTH[:20]), opened(HEALTH[:-4])
        idle, second_head = opened(HEALTH), opened(HEALTH)
        assert [b" 200 " in connection.recv(1000) for connection in (idle, second_head)] == [True, True]
        second_head.sendall(HEALTH[:20])
        dripping_body = stack.enter_context(send(hasty, "/rerank", FLOORS, unsent=10**5))
        refused_body = stack.enter_context(send(hasty, "/nowhere", {}, unsent=10**5))
        steady = stack.enter_context(send(hasty, "/rerank", FLOORS, unsent=10**6))
        left, stalled = 10**6, [silent, half_a_head, dripping_head, second_head, refused_body, *deaf]

        def all_are_cut_off():
            nonlocal left
            time.sleep(0.2)
            left -= steady.send(b" " * 1000)
            for connection in dripping_head, dripping_body, refused_body:
                with suppress(OSError):
                    connection.send(b" ")
            return select.select([dripping_body], [], [], 0)[0] and not any(is_held(hasty, each) for each in stalled)

        wait_until(all_are_cut_off, 30)
        assert silent.recv(1) == b""
        assert [status_from(each) for each in (half_a_head, second_head, dripping_body)] == [408] * 3
        steady.sendall(b" " * left)
        idle.sendall(HEALTH)
        assert [status_from(steady), status_from(idle)] == [200, 200]


def test_more_silent_connections_than_the_server_has_files_keep_out_nobody(hasty):
    with ExitStack() as stack:
        silent = [stack.enter_context(connect(hasty)) for _ in range(MOST_FILES + 50)]
        assert ids_of(httpx.post(f"{hasty.url}/rerank", json=FLOORS, trust_env=False)) == FLOORS_IDS
        assert is_held(hasty, silent[-1])  # so it was not their timeout that made room


def test_no_slow_sender_holds_a_lane(hasty):
    for example in spec.examples(hasty.client.get("/openapi.json").json()):
        with ExitStack() as stack:
            if "json" in example:
                stack.enter_context(send(hasty, example["url"], {}, example["method"].upper(), unsent=10**6))
                hasty.client.get("/health")  # by now it has been looked at
            assert hasty.client.request(**example).is_success, example["url"]
            assert hasty.client.post("/rerank/batch", json={"requests": [FLOORS]}).is_success


def test_bodies_on_their_way_in_share_a_bounded_memory_and_the_slowest_gives_way():
    settings = Settings(max_body_bytes=100, bulk_processes=1, bulk_queue=0)
    slow = Intake(settings)
    with slow:
        slow.add(b"s" * 60)
        time.sleep(0.2)
        quick = Intake(settings)
        with quick:
            quick.add(b"q" * 60)
            assert quick.take() == b"q" * 60
        with pytest.raises(OverloadedError, match="slowest"):
            slow.take()
    whole = Intake(settings)
    with whole:
        assert whole.add(b"w" * 100) == 100
