"""Both clients against a real server, and against the functions that run in process."""

import asyncio
import inspect

import httpx
import numpy as np
import pytest

import fairslate
from fairslate.domain.errors import UnauthorizedError, VersionMismatchError
from tests.server import free_port

COLUMNS = {"ids": np.arange(4), "scores": np.array([4.0, 3, 2, 1]), "groups": np.array(["head"] * 3 + ["tail"])}
ITEMS = [{"id": 0, "text": "red shoes", "groups": ["head"]}, {"id": 3, "text": "red hat", "groups": ["tail"]}]


def floor(alpha):
    return {"k": 3, "constraints": [{"type": "ME", "groups": ["tail"], "alpha": alpha}]}


def timeless(answer):
    return {name: value for name, value in answer.items() if name != "took_ms"}


class Awaited:
    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        return lambda *args, **kwargs: self.runner.run(getattr(self.client, name)(*args, **kwargs))


@pytest.fixture(params=["sync", "async"])
def connect(request):
    closers = []

    def connect(*args, **kwargs):
        if request.param == "sync":
            client = fairslate.Client(*args, trust_env=False, **kwargs)
            closers.append(client.close)
        else:
            client = Awaited(fairslate.AsyncClient(*args, trust_env=False, **kwargs), runner)
            closers.append(client.aclose)
        return client

    with asyncio.Runner() as runner:
        yield connect
        for close in closers:
            close()


def test_the_clients_have_the_same_methods():
    sync, later = (
        {
            name: inspect.signature(method)
            for name, method in vars(kind).items()
            if name[0] != "_" and "close" not in name
        }
        for kind in (fairslate.Client, fairslate.AsyncClient)
    )
    assert sync == later
    assert "candidates" in sync["rerank"].parameters


def test_answers_are_those_given_in_process(connect, server):
    client = connect(server.url)
    for name in "rerank", "audit", "frontier":
        remote, local = (getattr(side, name)(COLUMNS, **floor(0.25)) for side in (client, fairslate))
        assert timeless(remote) == timeless(local)
    remote, local = (
        side.predict_exposure("hats", documents=ITEMS, groups=["head", "tail"]) for side in (client, fairslate)
    )
    assert timeless(remote) == timeless(local)


@pytest.mark.parametrize("fields", [floor(0.9), floor(1.5), {"k": 10**6}, {"k": 1, "depth": 2}])
def test_errors_are_those_raised_in_process(connect, server, fields):
    errors = []
    for side in connect(server.url), fairslate:
        with pytest.raises(fairslate.FairslateError) as raised:
            side.rerank(COLUMNS, **fields)
        error = raised.value
        errors.append(
            (type(error), error.detail, error.extra.get("conflict"), timeless(error.extra.get("closest", {})))
        )
    assert errors[0] == errors[1]


def test_a_batch_holds_its_errors(connect, server):
    answer = connect(server.url).rerank_batch([{"candidates": COLUMNS}, {"candidates": [{"id": 1}]}], **floor(0.25))
    assert [entry["status"] for entry in answer["responses"]] == ["optimal", 422]


def test_collections(connect, server):
    client, name = connect(server.url), "client-shop"
    assert client.put_collection(name, iter(ITEMS), language="german")["items"] == 2
    assert client.upsert_items(name, [{"id": 1}], groups={"first": {"items": [1]}})["items"] == 3
    assert client.delete_items(name, np.array([0]))["items"] == 2
    assert client.get_collection(name)["language"] == "german"
    assert name in [each["name"] for each in client.list_collections()["collections"]]
    scored = {"ids": COLUMNS["ids"], "scores": COLUMNS["scores"]}
    assert client.rerank(scored, collection=name, **floor(0.25))["unknown_ids"] == [0, 2]
    with pytest.raises(fairslate.NotFoundError):
        client.delete_collection(f"{name}?")
    with pytest.raises(fairslate.InvalidRequestError, match="cannot be a name"):
        client.delete_collection(f"other/../{name}")
    assert client.put_collection(name, [])["items"] == 0
    assert client.delete_collection(name) is None


def test_policies(connect, server):
    client, name = connect(server.url), "client-policy"
    first = client.put_policy(name, floor(0.1))["version"]
    second = client.put_policy(name, floor(0.2), if_version=first)["version"]
    assert client.get_policy(name, version=first)["constraints"] == floor(0.1)["constraints"]
    assert {"name": name, "version": second} in client.list_policies()["policies"]
    with pytest.raises(VersionMismatchError):
        client.delete_policy(name, if_version=first)
    client.delete_policy(name, if_version=second)


def test_keys_overload_and_proxies(connect):
    def problem(status, code, **headers):
        body = {"status": status, "code": code, "detail": "because"}
        return httpx.Response(status, json=body, headers={"Content-Type": "application/problem+json", **headers})

    def serve(request):
        if request.headers.get("Authorization") != "Bearer secret":
            return problem(401, "unauthorized")
        if request.url.path == "/behind/proxy/policies":
            return problem(503, "overloaded", **{"Retry-After": "2"})
        return httpx.Response(502, html="<h1>Bad Gateway</h1>")

    settings = {"url": "http://127.0.0.1/behind/proxy", "transport": httpx.MockTransport(serve)}
    with pytest.raises(UnauthorizedError):
        connect(**settings).list_policies()
    with pytest.raises(fairslate.OverloadedError) as raised:
        connect(**settings, api_key="secret").list_policies()
    assert raised.value.extra["retry_after"] == 2
    with pytest.raises(fairslate.UnreachableError, match="502"):
        connect(**settings, api_key="secret").list_collections()


def test_no_server(connect):
    with pytest.raises(fairslate.UnreachableError, match=r"no answer from http://127\.0\.0\.1"):
        connect(f"http://user:password@127.0.0.1:{free_port()}").list_policies()


@pytest.mark.parametrize("url", ["localhost:8000", "http://localhost:port"])
def test_a_url_that_cannot_work(url):
    with pytest.raises(fairslate.InvalidRequestError, match="URL must be like"):
        fairslate.Client(url)
