import pytest
from fastapi import Request

from fairslate.api.settings import Settings
from fairslate.api.transport.access import check_read, check_write
from fairslate.domain.errors import FairslateError, UnauthorizedError
from tests.api.traffic import assert_problem

BOTH = {"api_key": "reader", "admin_key": "admin"}
EVERYWHERE = {"host": "0.0.0.0"}
COMPOSE = {**EVERYWHERE, "allow_keyless_writes": True}


def verdict(check, settings, headers):
    try:
        sent = [(name.encode(), value.encode()) for name, value in headers.items()]
        check(Request({"type": "http", "headers": sent}), Settings(**settings))
    except FairslateError as error:
        return error.code
    return "ok"


@pytest.mark.parametrize(
    ("settings", "headers", "read", "write"),
    [
        ({}, {}, "ok", "ok"),
        ({}, {"host": "[::1]:8000"}, "ok", "ok"),
        ({}, {"host": "127.0.0.1:8000", "origin": "http://127.0.0.1:8000"}, "ok", "ok"),
        ({}, {"origin": "http://localhost:3000"}, "ok", "forbidden"),
        ({}, {"origin": "https://shop.example"}, "ok", "forbidden"),
        ({}, {"origin": "null"}, "ok", "forbidden"),
        ({}, {"host": "shop.example:8000", "origin": "http://shop.example:8000"}, "ok", "forbidden"),
        ({}, {"host": "localhost.shop.example"}, "ok", "forbidden"),
        ({}, {"host": "["}, "ok", "forbidden"),
        (EVERYWHERE, {}, "ok", "forbidden"),
        (COMPOSE, {}, "ok", "ok"),
        (COMPOSE, {"host": "shop.example"}, "ok", "forbidden"),
        (COMPOSE, {"origin": "https://shop.example"}, "ok", "forbidden"),
        ({"api_key": "reader"}, {}, "unauthorized", "unauthorized"),
        ({"api_key": "reader"}, {"x-api-key": "reader"}, "ok", "ok"),
        ({"api_key": "reader", **EVERYWHERE}, {"x-api-key": "reader"}, "ok", "forbidden"),
        ({"admin_key": "admin"}, {}, "ok", "unauthorized"),
        (BOTH, {"authorization": "Bearer wrong"}, "unauthorized", "unauthorized"),
        (BOTH, {"authorization": "Bearer "}, "unauthorized", "unauthorized"),
        (BOTH, {"authorization": "Bearer reader"}, "ok", "forbidden"),
        ({**BOTH, **EVERYWHERE}, {"authorization": "bearer admin", "host": "shop.example"}, "ok", "ok"),
    ],
)
def test_who_may_read_and_write(settings, headers, read, write):
    headers = {"host": "localhost:8000", **headers}
    assert (verdict(check_read, settings, headers), verdict(check_write, settings, headers)) == (read, write)


def test_a_refused_write_names_the_setting(server):
    answer = server.client.put("/policies/foreign", json={}, headers={"origin": "https://shop.example"})
    assert_problem(answer, 403, "forbidden", "FAIRSLATE_ADMIN_KEY", "shop.example")
    with pytest.raises(FairslateError, match="FAIRSLATE_ALLOW_KEYLESS_WRITES"):
        check_write({b"host": b"localhost"}, Settings(**EVERYWHERE))


@pytest.mark.parametrize("check", [check_read, check_write])
def test_a_wrong_key_is_told_from_none(check):
    settings = Settings(api_key="read", admin_key="write")
    for headers, words in (
        ([], "send it as"),
        ([(b"authorization", b"Bearer x")], "wrong"),
        ([(b"x-api-key", b"x")], "wrong"),
    ):
        with pytest.raises(UnauthorizedError, match=words):
            check(Request({"type": "http", "headers": headers}), settings)
