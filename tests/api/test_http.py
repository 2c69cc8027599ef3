import asyncio
import gzip
import json
import shutil
import subprocess

import pytest
from fastapi import Request

import fairslate
from fairslate.api.routes.examples import FLOORS
from fairslate.api.transport.problems import REQUEST_ID, STATUSES, as_problem
from fairslate.domain import errors
from tests.api.traffic import FLOORS_IDS, assert_problem, connect, ids_of, metric, status_from
from tests.server import wait_until

BODY = json.dumps(FLOORS).encode()
BIG_BODY = BODY + b" " * 300_000
GZIP = {"content-encoding": "gzip"}
NDJSON = {"content-type": "application/x-ndjson"}


@pytest.mark.parametrize("body", [BODY, BIG_BODY], ids=["small", "big"])
@pytest.mark.parametrize(
    "sent_as",
    [
        lambda body: {"content": body},
        lambda body: {"content": b"\xef\xbb\xbf" + body, "headers": {"content-type": "text/plain"}},
        lambda body: {"content": iter([body[:9], body[9:]])},
        lambda body: {"content": gzip.compress(body), "headers": GZIP},
        lambda body: {"content": iter([gzip.compress(body[:9]), gzip.compress(body[9:])]), "headers": GZIP},
        lambda body: {"content": gzip.compress(body[:9]) + gzip.compress(body[9:]), "headers": GZIP},
    ],
    ids=["plain", "bom", "chunked", "gzip", "gzip in chunks", "gzip files joined"],
)
def test_a_body_gives_the_same_list_however_it_is_sent(server, body, sent_as):
    assert ids_of(server.client.post("/rerank", **sent_as(body))) == FLOORS_IDS


@pytest.mark.parametrize(
    ("method", "path", "arguments", "expected"),
    [
        ("GET", "/nowhere", {}, (404, "not_found", "/nowhere")),
        ("GET", "/collections/nowhere", {}, (404, "not_found", "nowhere")),
        ("PUT", "/collections/..%2Fup", {"json": {"items": []}}, (404, "not_found")),
        ("PUT", "/collections/%2E%2E", {"json": {"items": []}}, (422, "invalid_request", "cannot name")),
        ("GET", "/rerank", {}, (405, "method_not_allowed", "POST")),
        ("POST", "/health", {}, (405, "method_not_allowed", "GET")),
        ("POST", "/rerank", {}, (422, "invalid_request")),
        ("POST", "/rerank", {"content": BODY.replace(b"0.95", b"NaN")}, (422, "invalid_request", "NaN")),
        ("POST", "/rerank", {"content": BIG_BODY.replace(b"0.95", b"NaN")}, (422, "invalid_request", "NaN")),
        ("POST", "/rerank", {"content": BODY, "headers": GZIP}, (422, "invalid_request", "gzip")),
        ("POST", "/rerank", {"content": gzip.compress(BODY)[:-4], "headers": GZIP}, (422, "invalid_request", "short")),
        ("POST", "/rerank", {"headers": {"content-encoding": "br"}}, (415, "unsupported_encoding", "br")),
        ("POST", "/rerank", {"content": BODY.replace(b"0.3", b"0.9")}, (409, "infeasible")),
        ("GET", "/policies/any?version=two", {}, (422, "invalid_request", "two")),
        ("GET", "/policies/any?verison=2", {}, (422, "invalid_request", "verison")),
    ],
)
def test_every_error_is_a_problem(server, method, path, arguments, expected):
    assert_problem(server.client.request(method, path, **arguments), *expected)


def test_405_names_every_method_of_the_path(server):
    assert server.client.post("/policies/any").headers["allow"] == "PUT, GET, DELETE, HEAD"


@pytest.mark.parametrize(
    "sent", [b"not http\r\n\r\n", b"CONNECT localhost:1 HTTP/1.1\r\n\r\n", b"GET / HTTP/1.1\r\nlong: " + b"x" * 66_000]
)
def test_what_is_not_http_or_has_an_endless_head_is_a_problem(server, sent):
    with connect(server) as connection, connection.makefile("rb") as stream:
        connection.sendall(sent)
        head, _, body = stream.read().partition(b"\r\n\r\n")
    assert b"application/problem+json" in head
    assert (json.loads(body)["status"], json.loads(body)["code"]) == (400, "bad_request")


def test_only_errors_that_a_server_never_raises_lack_a_status():
    kinds = [kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, Exception)]
    known = tuple(kind for kind, status in STATUSES.items() if status != 500)
    assert {kind.code for kind in kinds if not issubclass(kind, known)} == {
        "internal_error",
        "missing_extra",
        "unreachable",
    }


def test_a_fault_is_a_problem_that_quotes_nothing(monkeypatch):
    lines = []
    monkeypatch.setattr("fairslate.api.telemetry.logs.write", lambda *line, **fields: lines.append(fields))
    answer = asyncio.run(as_problem(Request({"type": "http", REQUEST_ID: "the-id"}), KeyError("from the body")))
    assert (answer.status_code, answer.code) == (500, "internal_error")
    assert b"the-id" in answer.body
    assert (lines[0]["request_id"], lines[0]["error"]) == ("the-id", "KeyError")
    assert "from the body" not in str(lines) + answer.body.decode()


def test_a_failed_entry_of_a_batch_has_its_status(server):
    answer = server.client.post("/rerank/batch", json={"requests": [{"k": 1}, FLOORS]}).json()
    assert [entry["status"] for entry in answer["responses"]] == [422, "optimal"]


def test_request_ids_are_kept_or_made_and_reach_the_log(server):
    def answered_id(*sent):
        headers = [("x-request-id", each) for each in sent]
        return server.client.post("/rerank", content=BODY, headers=headers).headers["x-request-id"]

    made = {answered_id(), answered_id(), answered_id("x" * 129), answered_id("two words")}
    assert [len(each) for each in made] == [32] * 4
    assert answered_id('from-"the"-caller') == 'from-"the"-caller'
    wait_until(lambda: "-caller" in server.log.read_text())
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    (line,) = [line for line in lines if line.get("request_id") == 'from-"the"-caller']
    assert (line["method"], line["route"], line["status"]) == ("POST", "/rerank", 200)


def test_a_gzipped_ndjson_upload_and_a_refused_one(server):
    lines = b"".join(b'{"id": %d, "text": "Katzen und Hunde"}\n' % number for number in range(20_000))
    path = "/collections/streamed"
    stored = server.client.put(f"{path}?language=german", content=gzip.compress(lines), headers=GZIP | NDJSON)
    assert stored.json()["items"] == 20_000
    assert_problem(server.client.put(path, content=lines + b"{}", headers=NDJSON), 422, "invalid_request", "line 20001")
    assert (
        server.client.put("/collections/picked", content=gzip.compress(lines), headers=NDJSON).json()["items"] == 20_000
    )
    cut = gzip.compress(lines[: lines.index(b'{"id": 9,')])[:-8]
    assert_problem(server.client.put(path, content=cut, headers=GZIP | NDJSON), 422, "invalid_request", "cut short")
    described = server.client.get(path).json()
    assert (described["items"], described["language"], described["version"]) == (20_000, "german", 1)
    assert not list(server.data_dir.rglob("*.upload"))


def test_the_first_read_of_each_version_of_a_large_collection(server):
    items = [{"id": number, "attributes": {"views": number}} for number in range(3000)]
    groups = {"head": {"attribute": "views", "top_fraction": 0.5}}
    body = {"k": 1, "collection": "large", "constraints": [{"type": "exclude", "groups": ["head"]}]}
    body["candidates"] = {"ids": [1500, 1499], "scores": [2, 1]}
    server.client.put("/collections/large", json={"items": items, "groups": groups}).raise_for_status()
    assert ids_of(server.client.post("/rerank", json=body)) == [1499]
    server.client.post("/collections/large/items", json={"items": [{"id": 0, "attributes": {"views": 5000}}]})
    assert ids_of(server.client.post("/rerank", json=body)) == [1500]


def test_a_client_that_waits_to_be_asked_for_its_body_is_asked(server):
    head = b"POST /rerank HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\ncontent-length: %d\r\n\r\n"
    with connect(server) as connection:
        connection.sendall(head % len(BODY))
        assert status_from(connection) == 100
        connection.sendall(BODY)
        assert status_from(connection) == 200


@pytest.mark.parametrize("body", [BODY, BIG_BODY], ids=["small", "big"])
@pytest.mark.parametrize("flags", [[], ["-H", "Transfer-Encoding: chunked"], ["-H", "Expect: 100-continue"]])
def test_an_offer_to_upgrade_to_http_2_is_passed_over(server, body, flags):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    command = ["curl", "-sS", "--noproxy", "*", "--http2", "--data-binary", "@-", "-w", "\n", *flags]
    answers = subprocess.run([*command, f"{server.url}/rerank"], input=body, capture_output=True, check=True).stdout
    assert [result["id"] for result in json.loads(answers)["results"]] == FLOORS_IDS


def test_requests_that_offer_an_upgrade_may_follow_each_other_in_one_packet(server):
    head = b"POST /rerank HTTP/1.1\r\nhost: h\r\nconnection: Upgrade%b\r\nupgrade: h2c\r\ncontent-length: %d\r\n\r\n"
    with connect(server) as connection, connection.makefile("rb") as stream:
        connection.sendall(head % (b"", len(BODY)) + BODY + head % (b", close", len(BODY)) + BODY)
        assert stream.read().count(b'"status":"optimal"') == 2


def test_metrics_show_what_a_policy_delivered_and_missed(server):
    server.client.put("/policies/contract", json={"k": 4, "constraints": FLOORS["constraints"]}).raise_for_status()
    kept = {"policy": "contract", "candidates": FLOORS["candidates"]}
    short = {"policy": "contract", "candidates": FLOORS["candidates"][:4]}
    tail = server.client.post("/rerank", json=kept).json()["groups"]["tail"]
    server.client.post("/rerank", json=short)
    server.client.post("/rerank/batch", json={"requests": [kept, {**short, "on_infeasible": "relax"}]})
    server.client.post("/audit", json=kept).raise_for_status()

    def read(name, **labels):
        return metric(server, f"policy_{name}_total", policy="contract", **labels)

    assert [read("lists", status=status) for status in ("optimal", "relaxed", "infeasible")] == [2, 1, 1]
    assert read("group_exposure", group="tail") == pytest.approx(2 * tail["exposure"])
    assert read("exposure") == pytest.approx(3 * tail["exposure"] / tail["share"])
    assert read("missed", constraint="ME:tail", group="tail") == 1


def test_callers_cannot_add_labels(server):
    policy = {"k": 2, "constraints": [{"type": "ME", "by": "seller", "alpha": 0.1, "name": "sellers"}]}
    server.client.put("/policies/closed", json=policy).raise_for_status()
    body = {
        "policy": "closed",
        "groups": {"intruder": {"items": [1]}},
        "constraints": [{"type": "ME", "groups": ["intruder"], "alpha": 0.1, "name": "intruder"}],
        "candidates": [{"id": 1, "score": 1, "attributes": {"seller": "intruder"}}],
    }
    server.client.post("/rerank", json=body).raise_for_status()
    server.client.post("/rerank", json={**body, "policy": "intruder"})
    server.client.get("/intruder")
    server.client.get("/collections/intruder")
    server.client.request("PURGE", "/rerank")
    exposition = server.client.get("/metrics").text
    assert 'constraint="sellers"' in exposition
    assert "intruder" not in exposition
    assert "PURGE" not in exposition


def test_a_dry_run_is_not_counted_under_its_policy(server):
    server.client.put("/policies/rehearsed", json={}).raise_for_status()
    body = {**FLOORS, "policy": "rehearsed"}
    for sent in {"dry_run": True}, {"dry_run": True, "constraints": [{"type": "pin", "id": "x", "rank": 1}]}, {}:
        server.client.post("/rerank", json=body | sent)
    assert metric(server, "policy_lists_total", policy="rehearsed") == 1


def test_one_stored_item_can_be_read_whatever_its_id(server):
    ids = [7, "a/b?c", "..", "delete", "zażółć 100%"]
    items = [{"id": item_id, "text": "word", "groups": ["new"], "attributes": {"size": [1, 2]}} for item_id in ids]
    with fairslate.Client(server.url) as client:
        client.put_collection("readable", items)
        assert [client.get_item("readable", item_id) for item_id in ids] == items
    assert_problem(server.client.get("/collections/readable/items/8"), 404, "not_found", "no item '8'")
    assert_problem(server.client.get("/collections/nowhere/items/8"), 404, "not_found", "nowhere")
