from concurrent.futures import ThreadPoolExecutor

import pytest

from fairslate import Client
from fairslate.domain.errors import VersionMismatchError
from tests.api.traffic import assert_problem

ITEMS = {"items": [{"id": 1}]}
WRITES = [
    ("policies", "PUT", "", {"k": 2}),
    ("policies", "DELETE", "", None),
    ("collections", "PUT", "", {"items": []}),
    ("collections", "POST", "/items", {"items": [{"id": 2}]}),
    ("collections", "POST", "/items/delete", {"ids": [1]}),
    ("collections", "DELETE", "", None),
]
FIRST = {"policies": {"k": 1}, "collections": ITEMS}


@pytest.mark.parametrize(("kind", "method", "tail", "body"), WRITES)
def test_a_write_that_expects_another_version_changes_nothing(server, kind, method, tail, body):
    path = f"/{kind}/guarded"
    stale, current = (server.client.put(path, json=FIRST[kind]).headers["etag"] for _ in range(2))
    before = server.client.get(path).json()
    for headers in {"if-match": stale}, {"if-none-match": "*"}, {"if-none-match": current}:
        assert_problem(server.client.request(method, path + tail, json=body, headers=headers), 412, "version_mismatch")
    assert server.client.get(path).json() == before
    written = server.client.request(method, path + tail, json=body, headers={"if-match": current}).raise_for_status()
    assert written.headers.get("etag") == server.client.get(path).headers.get("etag") != current


@pytest.mark.parametrize("kind", FIRST)
def test_of_many_who_create_a_name_one_succeeds(server, kind):
    def put(headers):
        return server.client.put(f"/{kind}/contested", json=FIRST[kind], headers=headers).status_code

    assert put({"if-match": "*"}) == 412
    with ThreadPoolExecutor(5) as threads:
        assert sorted(threads.map(put, [{"if-none-match": "*"}] * 5)) == [200, 412, 412, 412, 412]


@pytest.mark.parametrize("kind", FIRST)
def test_a_read_is_conditional_too(server, kind):
    path = f"/{kind}/polled"
    stale, current = (server.client.put(path, json=FIRST[kind]).headers["etag"] for _ in range(2))
    unchanged = server.client.get(path, headers={"if-none-match": current})
    assert (unchanged.status_code, unchanged.content, unchanged.headers["etag"]) == (304, b"", current)
    assert server.client.get(path, headers={"if-none-match": stale}).json()["name"] == "polled"
    assert_problem(server.client.get(path, headers={"if-match": stale}), 412, "version_mismatch")


def test_every_write_in_the_spec_takes_both_headers(server):
    for path, operations in server.client.get("/openapi.json").json()["paths"].items():
        for operation in operations.values():
            if "403" in operation["responses"] and "{name}" in path:
                assert {"If-Match", "If-None-Match"} <= {each["name"] for each in operation["parameters"]}, path


def test_the_client_guards_every_write(server):
    with Client(server.url, trust_env=False) as client:
        version = client.put_collection("expected", iter(ITEMS["items"]), if_version=0)["version"]
        client.put_policy("expected", {}, if_version=0)
        for write, arguments in [
            (client.put_collection, [[]]),
            (client.upsert_items, [[{"id": 2}]]),
            (client.delete_items, [[1]]),
            (client.delete_collection, []),
            (client.put_policy, [{}]),
        ]:
            for wrong in 0, version + 1:
                with pytest.raises(VersionMismatchError):
                    write("expected", *arguments, if_version=wrong)
        client.delete_collection("expected", if_version=version)
