import json
from contextlib import ExitStack

import pytest

from fairslate.api.routes.examples import FLOORS
from tests.api.traffic import (
    FLOORS_IDS,
    assert_problem,
    endless,
    ids_of,
    metric,
    paused,
    send,
    status_from,
    wait_for_lane,
)
from tests.server import LEAN, running_server, wait_until

# A document to index is too long for the event loop, and takes a thread for a moment.
SHORT_WORK = {"query": "word", "by": "kind", "documents": [{"id": 1, "text": "word", "attributes": {"kind": "a"}}]}
BIG_BODY = json.dumps(FLOORS) + " " * 300_000


@pytest.fixture(scope="module")
def narrow():
    lanes = {"search_queue": 2, "solver_queue": 1, "bulk_queue": 1, **LEAN}
    with running_server(quick_queue=3, write_queue=0, max_wait_seconds=1, **lanes) as server:
        yield server


def test_a_full_pool_refuses_at_once_holds_up_nothing_and_is_freed_by_hanging_up(narrow):
    with ExitStack() as connections:
        for _ in range(2):
            connections.enter_context(send(narrow, "/rerank", endless()))
        wait_for_lane(narrow, "solver", running=1, queued=1)
        wait_for_lane(narrow, "search", running=0)
        assert_problem(narrow.client.post("/rerank", json=endless()), 503, "overloaded")
        assert ids_of(narrow.client.post("/rerank", json=FLOORS)) == FLOORS_IDS
        assert narrow.client.post("/predict-exposure", json=SHORT_WORK).is_success
        assert ids_of(narrow.client.post("/rerank", content=BIG_BODY)) == FLOORS_IDS
    wait_for_lane(narrow, "solver", running=0)
    assert (
        ids_of(narrow.client.post("/rerank", json={**FLOORS, "solver": "cp-sat", "timeout_ms": 30_000})) == FLOORS_IDS
    )


def test_a_full_bulk_lane_does_the_same(narrow):
    batch = {"requests": [endless()]}
    with send(narrow, "/rerank/batch", batch):
        wait_for_lane(narrow, "bulk", running=1)
        assert_problem(narrow.client.post("/rerank", content=BIG_BODY), 503, "overloaded", "time ran out")
        with send(narrow, "/rerank/batch", batch):
            wait_for_lane(narrow, "bulk", running=1, queued=1)
            with send(narrow, "/rerank", FLOORS, unsent=2**20) as big:
                assert status_from(big) == 503
            assert_problem(narrow.client.post("/frontier", json=FLOORS), 503, "overloaded", "FAIRSLATE_BULK_QUEUE")
            assert ids_of(narrow.client.post("/rerank", json=FLOORS)) == FLOORS_IDS
    wait_for_lane(narrow, "bulk", running=0)
    assert narrow.client.post("/rerank/batch", json={"requests": [FLOORS]}, timeout=30).is_success


def test_a_high_effort_leaves_the_web_worker_and_keeps_its_best_list_if_it_gets_no_process(narrow):
    hard = endless(solver="auto", effort=100_000)
    with send(narrow, "/rerank", hard):
        wait_for_lane(narrow, "solver", running=1)
        wait_for_lane(narrow, "search", running=0)
        # On a busy machine its turn in a thread may be too short for any list.
        hurried = {**hard, "timeout_ms": 500}
        assert wait_until(lambda: narrow.client.post("/rerank", json=hurried).json().get("stopped_by")) == "clock"
    wait_for_lane(narrow, "solver", running=0)


def test_a_full_search_lane_refuses_and_holds_up_no_quick_work():
    with running_server(search_queue=0, **LEAN) as server:
        with send(server, "/rerank", endless()):
            wait_for_lane(server, "solver", running=1)
            refused = server.client.post("/predict-exposure", json=SHORT_WORK)
            assert_problem(refused, 503, "overloaded", "FAIRSLATE_SEARCH_QUEUE")
            assert ids_of(server.client.post("/rerank", json=FLOORS)) == FLOORS_IDS
        wait_until(lambda: server.client.post("/predict-exposure", json=SHORT_WORK).is_success)


def test_a_list_is_counted_once_in_whichever_lanes_it_runs_and_not_if_its_client_has_gone(narrow):
    narrow.client.put("/policies/once", json={}).raise_for_status()
    body = {**FLOORS, "policy": "once"}
    with send(narrow, "/rerank", endless(policy="once")):
        wait_for_lane(narrow, "solver", running=1)
    wait_for_lane(narrow, "solver", running=0)
    for content in json.dumps(body), json.dumps({**body, "solver": "cp-sat"}), json.dumps(body).ljust(300_000):
        narrow.client.post("/rerank", content=content).raise_for_status()
    narrow.client.post("/frontier", json=body).raise_for_status()
    assert metric(narrow, "policy_lists_total", policy="once") == 3


def test_the_event_loops_queue_is_bounded(narrow):
    with ExitStack() as stack:
        connections = [stack.enter_context(send(narrow, "/rerank", FLOORS, unsent=1)) for _ in range(20)]
        with send(narrow, "/health", {}, "GET") as last:  # once this is answered, all have been accepted
            assert status_from(last) == 200
        with paused(narrow.process.pid):  # so that all the requests are complete at the same moment
            for connection in connections:
                connection.sendall(b" ")
        statuses = [status_from(connection) for connection in connections]
    assert set(statuses) == {200, 503}
    assert statuses.count(200) >= 4
    assert ids_of(narrow.client.post("/rerank", json=FLOORS)) == FLOORS_IDS


def test_an_upload_that_is_broken_off_stores_nothing(narrow):
    with send(narrow, "/collections/partial", {"items": [{"id": 1}]}, "PUT", unsent=1):
        wait_until(lambda: list(narrow.data_dir.rglob("*.upload")))
    wait_until(lambda: not list(narrow.data_dir.rglob("*.upload")))
    assert_problem(narrow.client.get("/collections/partial"), 404, "not_found")


def test_a_full_write_lane_refuses_an_upload_before_its_body(narrow):
    with send(narrow, "/rerank/batch", {"requests": [endless()]}):
        wait_for_lane(narrow, "bulk", running=1)
        with send(narrow, "/collections/waiting", {"items": []}, "PUT") as waiting:
            wait_for_lane(narrow, "write", running=1)
            with send(narrow, "/collections/other", {"items": []}, "PUT", unsent=1) as refused:
                assert status_from(refused) == 503
            waiting = waiting.dup()
    with waiting:
        assert status_from(waiting) == 200
