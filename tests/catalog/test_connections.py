"""The ways in which production reaches PostgreSQL."""

from urllib.parse import urlsplit

import psycopg
import pytest

from fairslate.catalog.store.urls import postgres_url
from fairslate.domain.errors import InvalidRequestError
from tests.api import spec
from tests.catalog.cases import ids_in, upload
from tests.postgres import behind_pgbouncer
from tests.server import LEAN, free_port, running_server, wait_until


def test_every_example_works_again_and_again_behind_pgbouncer(postgres, opened, tmp_path):
    with (
        behind_pgbouncer(postgres.new_database()) as url,
        running_server(database_url=url, **LEAN) as server,
    ):
        for example in list(spec.examples(server.client.get("/openapi.json").json())) * 3:
            answer = server.client.request(**example)
            assert answer.is_success, answer.text
        server.client.put("/collections/kept", json={"items": [{"id": number} for number in range(600)]})
        assert opened(tmp_path, url).collection("kept").size == 600
        server.client.put("/policies/counted", json={"report_by": ["brand"]}).raise_for_status()
        contract = {"type": "ME", "groups": ["brand=a"], "alpha": 0.5, "policies": ["counted"], "every": "month"}
        server.client.put("/contracts/counted", json=contract).raise_for_status()
        body = {"k": 1, "policy": "counted", "candidates": [{"id": 1, "score": 1, "attributes": {"brand": "a"}}]}
        for lists in 1, 2, 3:  # each in a flush of its own
            server.client.post("/rerank", json=body).raise_for_status()
            wait_until(
                lambda n=lists: server.client.get("/reports/exposure?policy=counted&by=brand").json()["lists"] == n
            )
        assert '"level":"warning"' not in server.log.read_text()


def test_of_several_hosts_the_one_that_takes_writes_is_used(postgres, opened, tmp_path):
    primary, read_only = urlsplit(postgres.new_database()), postgres.new_database()
    with psycopg.connect(read_only, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET default_transaction_read_only = on")
    with behind_pgbouncer(read_only) as standby:
        hosts = ",".join(f"127.0.0.1:{port}" for port in (free_port(), urlsplit(standby).port, primary.port))
        opened(tmp_path / "one", f"postgres://test@{hosts}{primary.path}").collections.put("c", upload(1))
    assert ids_in(opened(tmp_path / "other", primary.geturl()).collection("c")) == {1}


@pytest.mark.parametrize(
    ("text", "password", "hosts", "ports"),
    [
        ("postgresql://u:a%40b@one,[::1]:6432/d?sslmode=require", "a@b", "one,::1", ",6432"),
        ("postgresql://u:a,b/c@one,two/d?port=7", "a,b/c", "one,two", "7,7"),
        ("postgresql://u:a,b/c@one/d", "a,b/c", None, None),
    ],
)
def test_urls(text, password, hosts, ports):
    url = postgres_url(text)
    assert (url.password, url.database, url.query.get("host"), url.query.get("port")) == (password, "d", hosts, ports)


@pytest.mark.parametrize("rest", ["host/d", "host:5432/d", "one,two/d"])
def test_a_bare_at_sign_in_a_password_is_named_and_the_password_is_not(rest):
    with pytest.raises(InvalidRequestError, match="%40") as refusal:
        postgres_url(f"postgresql://u:top@secret@{rest}")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(("encoding", "name"), [("SQL_ASCII", "東京"), ("LATIN1", "café")])
def test_a_database_in_another_encoding_keeps_any_text(postgres, opened, tmp_path, encoding, name):
    url = postgres.new_database(encoding)
    catalog = opened(tmp_path / "one", url)
    catalog.collections.put(name, upload("東京", text="Ελλάδα"))
    assert ids_in(opened(tmp_path / "other", url).collection(name)) == {"東京"}
    if encoding == "LATIN1":
        with pytest.raises(InvalidRequestError, match="encoding"):
            catalog.policies.put("東京", b"{}")
