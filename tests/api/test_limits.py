"""Each limit just under and just over: the contract's at their defaults, under a cap on memory, and all set small."""

import gzip
import json
import sys
from contextlib import contextmanager

import httpx
import psutil
import pytest

from fairslate.domain.limits import Limits
from tests.api import spec
from tests.api.traffic import assert_problem, connect, send, status_from
from tests.server import LEAN, running_server, wait_until

SPARE_MEMORY = 500 * 2**20
NDJSON = {"content-type": "application/x-ndjson"}


def lists(size=1, **fields):
    return {"k": 1, "candidates": {"ids": list(range(size)), "scores": list(range(size))}, **fields}


def caps(count):
    return [{"type": "max_exposure", "groups": ["g"], "alpha": 1, "name": f"c{number}"} for number in range(count)]


def post(path, body):
    return {"method": "POST", "url": path, "json": body}


def padded(body, size):
    return json.dumps(body).encode().ljust(size)


def put(content, headers=None):
    return {"method": "PUT", "url": "/collections/limited", "content": content, "headers": headers}


def put_items(items):
    return put(json.dumps({"items": items}))


def predict(documents=1, **fields):
    items = [{"id": number, "text": "word", "attributes": {"kind": number}} for number in range(documents)]
    grouping = {} if "groups" in fields else {"by": "kind"}
    return post("/predict-exposure", {"query": "word", "documents": items, **grouping, **fields})


def words(count):
    return " ".join(f"w{number}" for number in range(count))


def blank_lines(size):
    return (b'{"id": 1}' + b"\n" * size)[:size]


# For each limit: a small value, and the request that comes to a given amount. A product of two has a step above 1.
CASES = {
    "max_candidates": (100, lambda n: post("/rerank", lists(n))),
    "max_k": (50, lambda n: post("/rerank", lists(min(n, 2000), k=n))),
    "max_constraints": (40, lambda n: post("/rerank", lists(constraints=caps(n)))),
    "max_group_definitions": (20, lambda n: post("/rerank", lists(groups={g: {"items": [0]} for g in range(n)}))),
    "max_group_mentions": (60, lambda n: post("/rerank", lists(groups={"g": {"any": words(n).split()}}))),
    "max_distinct_values": (
        70,
        lambda n: post("/rerank", {"k": 1, "candidates": [{"id": 1, "score": 1, "groups": words(n).split()}]}),
    ),
    "max_problem_size": (2000, lambda n: post("/rerank", lists(-(-n // 40), constraints=caps(40)))),
    "max_problem_work": (6000, lambda n: post("/rerank", lists(-(-n // 200), k=10, constraints=caps(20)))),
    "max_effort": (5, lambda n: post("/rerank", lists(effort=n))),
    "max_timeout_ms": (30_000, lambda n: post("/rerank", lists(timeout_ms=n))),
    "max_batch_requests": (8, lambda n: post("/rerank/batch", {"requests": [lists()] * n})),
    "max_frontier_solves": (
        12,
        lambda n: post("/frontier", lists(constraints=caps(1), alphas=[step / n for step in range(n)])),
    ),
    "max_body_bytes": (20_000, lambda n: {"method": "POST", "url": "/rerank", "content": padded(lists(), n)}),
    "max_body_values": (900, lambda n: post("/rerank", lists(groups={"g": {"items": list(range(n - 9))}}))),
    "max_upload_bytes": (9000, lambda n: put(blank_lines(n), NDJSON)),
    "max_json_upload_bytes": (8000, lambda n: put(padded({"items": []}, n))),
    "max_json_upload_items": (20, lambda n: put_items([{"id": number} for number in range(n)])),
    "max_item_bytes": (500, lambda n: put(padded({"id": 1}, n), NDJSON)),
    "max_attributes": (4, lambda n: put_items([{"id": 1, "attributes": {f"a{a}": 1 for a in range(n)}}])),
    "max_query_characters": (200, lambda n: predict(query="word".ljust(n))),
    "max_query_terms": (10, lambda n: predict(query=words(n))),
    "max_pmi_terms": (5, lambda n: predict(query=words(n), predictor="avpmi")),
    "max_inline_documents": (30, lambda n: predict(n, groups=["kind=1"])),
    "max_predicted_groups": (12, lambda n: predict(1, groups=[f"kind={g}" for g in range(n)])),
    "max_prediction_size": (200, lambda n: predict(-(-n // 10), groups=words(10).split())),
}
BATCH_ENTRIES = 60
OF_THE_CONTRACT = {
    "max_candidates": 100_000,
    "max_k": 1000,
    "max_constraints": 1000,
    "max_batch_requests": 1000,
    "max_body_bytes": 32 * 2**20,
}
ADMIN = {"authorization": "Bearer admin-secret"}


@pytest.fixture(scope="module")
def strict():
    small = {name: value for name, (value, _) in CASES.items()} | {"max_batch_entries": BATCH_ENTRIES} | LEAN
    with running_server(api_key="read-secret", admin_key="admin-secret", body_timeout_seconds=1, **small) as server:
        server.client.headers.update(ADMIN)
        yield server


@contextmanager
def memory_capped(server):
    """Only Linux can put a limit on a running process."""
    main = psutil.Process(server.process.pid)
    processes = [main, *main.children(recursive=True)] if sys.platform == "linux" else []
    before = {process: process.rlimit(psutil.RLIMIT_DATA) for process in processes}
    for process, (_, hard) in before.items():
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + SPARE_MEMORY, hard))
    try:
        yield
    finally:
        for process, limits in before.items():
            process.rlimit(psutil.RLIMIT_DATA, limits)


def assert_limit(server, name, value):
    _, request = CASES[name]
    under = server.client.request(**request(value))
    assert under.status_code == 200, under.text
    over = server.client.request(**request(value + 1))
    assert over.status_code == (413 if name.endswith(("body_bytes", "upload_bytes")) else 422), over.text
    assert name in over.json()["detail"].lower()
    assert str(value) in over.json()["detail"]


def test_every_limit_has_a_case():
    assert {*CASES, "max_batch_entries"} == Limits.model_fields.keys()


@pytest.mark.parametrize("name", CASES)
def test_a_limit_that_is_set(strict, name):
    assert_limit(strict, name, CASES[name][0])


def test_a_batch_whose_answer_has_grown_too_large_refuses_the_rest(strict):
    for entries, expected in ((BATCH_ENTRIES, ("optimal", None)), (BATCH_ENTRIES + 1, (422, "limit_exceeded"))):
        batch = {"requests": [lists(30, k=30), lists(entries - 30, k=50), lists()]}
        last = strict.client.post("/rerank/batch", json=batch).json()["responses"][-1]
        assert (last["status"], last.get("code")) == expected


@pytest.mark.parametrize("name", OF_THE_CONTRACT)
def test_a_limit_of_the_contract(server, name):
    with memory_capped(server):
        assert_limit(server, name, OF_THE_CONTRACT[name])


@pytest.mark.parametrize("name", ["max_body_bytes", "max_upload_bytes", "max_json_upload_bytes"])
@pytest.mark.parametrize("encoding", ["gzip", "identity"])
def test_a_body_of_undeclared_size_is_counted(strict, name, encoding):
    value, request = CASES[name]
    for size, status in ((value, 200), (value + 1, 413)):
        sent = request(size)
        sent["content"] = iter([gzip.compress(sent["content"]) if encoding == "gzip" else sent["content"]])
        sent["headers"] = {**(sent.get("headers") or {}), "content-encoding": encoding}
        assert strict.client.request(**sent).status_code == status


def test_a_gzip_bomb_is_never_inflated(server):
    bomb = gzip.compress(b" " * 2**20) * 4096
    with memory_capped(server):
        answer = server.client.post("/rerank", content=bomb, headers={"content-encoding": "gzip"})
    assert_problem(answer, 413, "body_too_large", "once inflated")


def test_a_body_declared_too_large_is_refused_before_it_is_sent(server):
    with send(server, "/collections/huge", {}, "PUT", unsent=2 * 2**30) as connection:
        assert status_from(connection) == 413


def test_a_body_that_stops_is_given_up(strict):
    with send(strict, "/collections/slow", {}, "PUT", unsent=1, headers=ADMIN) as connection:
        assert status_from(connection) == 408
    assert not list(strict.data_dir.rglob("*.upload"))
    with connect(strict) as connection:
        connection.sendall(b"POST /rerank HTTP/1.1\r\nhost: h\r\nx-api-key: read-secret\r\ncontent-length: 1\r\n\r\n")
        assert status_from(connection) == 408


def test_every_operation_asks_for_the_right_key_and_none_is_logged(strict):
    with httpx.Client(base_url=strict.url, trust_env=False) as stranger:
        for example in spec.examples(stranger.get("/openapi.json").json()):
            answer = stranger.request(**example)
            if example["url"] in ("/health", "/ready"):
                assert answer.is_success
                continue
            assert_problem(answer, 401, "unauthorized")
            writes = example["method"] != "get" and example["url"].startswith(
                ("/collections", "/policies", "/contracts")
            )
            as_reader = stranger.request(**{**example, "headers": {"x-api-key": "read-secret"}})
            assert (as_reader.status_code in (401, 403)) == writes
    last = strict.client.post("/rerank", json={"k": "body-secret"})
    wait_until(lambda: last.headers["x-request-id"] in strict.log.read_text())
    assert "secret" not in strict.log.read_text()
