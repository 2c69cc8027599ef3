"""Requests, load and readings that the server's tests share."""

import json
import random
import socket
import threading
from contextlib import contextmanager, suppress

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from fairslate.api.routes.examples import FLOORS
from tests.server import wait_until

FLOORS_IDS = ["hit-1", "hit-2", "gem-1", "gem-2"]  # the one best list


def ids_of(response):
    assert response.status_code == 200, response.text
    return [result["id"] for result in response.json()["results"]]


def assert_problem(response, status, code, *words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.headers["x-request-id"]
    assert ("retry-after" in response.headers) == (status == 503)
    problem = response.json()
    assert (problem["status"], problem["code"]) == (status, code)
    for word in words:
        assert word in problem["detail"]


def endless(timeout_ms=60_000, **fields):
    """A request that CP-SAT cannot finish: many tight floors on overlapping groups, to a gap of 0."""
    rng = random.Random(1)
    names = [f"g{number}" for number in range(24)]
    candidates = [{"id": number, "score": rng.random(), "groups": rng.sample(names, 2)} for number in range(300)]
    constraints = [{"type": "ME", "groups": names, "alpha": 0.08}]
    options = {"solver": "cp-sat", "max_gap": 0, "timeout_ms": timeout_ms}
    return {"k": 40, "candidates": candidates, "constraints": constraints, **options, **fields}


def connect(server):
    return socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=60)


def send(server, path, body, method="POST", unsent=0, headers=None):
    """Send a request without waiting for the answer, and return its socket. `unsent` bytes never come."""
    content = json.dumps(body).encode()
    connection = connect(server)
    headers = {"host": "localhost", "content-length": len(content) + unsent, **(headers or {})}
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    connection.sendall("\r\n".join(lines).encode() + content)
    return connection


def status_from(connection):
    with connection.makefile("rb") as stream:
        return int(stream.readline().split()[1])


def metric(server, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(server.client.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples if sample.name == f"fairslate_{name}"]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def wait_for_lane(server, lane, running, queued=0):
    wait_until(
        lambda: (metric(server, "running", lane=lane), metric(server, "queue_depth", lane=lane)) == (running, queued),
        20,
    )


@contextmanager
def paused(pid):
    process = psutil.Process(pid)
    process.suspend()
    try:
        wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
        yield
    finally:
        process.resume()


def children(pid):
    """Its web workers or pool processes."""
    return [child for child in psutil.Process(pid).children() if "spawn_main" in " ".join(_command_of(child))]


def _command_of(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


@contextmanager
def under_load(*servers):
    """Keep reranking and upserting into the collection `load`. Yields the ids of the acknowledged writes so far.

    Any answer but the right one or a 503 fails the test. A broken connection is allowed.
    """
    acknowledged, wrong, stop = [], [], threading.Event()

    def keep_calling(server, place):
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
            count = 0
            while not stop.wait(0.002):
                count += 1
                with suppress(httpx.TransportError):
                    solver = "cp-sat" if count % 2 else "auto"  # which may have to wait for a new process
                    read = client.post("/rerank", json={**FLOORS, "solver": solver, "timeout_ms": 30_000})
                    if read.status_code != 503 and not (read.is_success and ids_of(read) == FLOORS_IDS):
                        wrong.append(read.text)
                    write = client.post("/collections/load/items", json={"items": [{"id": f"{place}-{count}"}]})
                    if write.is_success:
                        acknowledged.append(f"{place}-{count}")
                    elif write.status_code != 503:
                        wrong.append(write.text)

    servers[0].client.put("/collections/load", json={"items": []}).raise_for_status()
    for server in servers:
        wait_until(lambda server=server: server.client.get("/collections/load").is_success)
    threads = [threading.Thread(target=keep_calling, args=(server, n)) for n, server in enumerate(servers * 2)]
    for thread in threads:
        thread.start()
    try:
        yield acknowledged
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert not wrong, wrong


def wait_for_more(acknowledged):
    enough = len(acknowledged) + 10
    wait_until(lambda: len(acknowledged) >= enough)


def unknown_ids(server, ids):
    body = {"k": 1, "collection": "load", "candidates": {"ids": ids, "scores": [0] * len(ids)}}
    return server.client.post("/rerank", json=body).raise_for_status().json().get("unknown_ids", [])
