from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from fairslate.catalog.store import database, schema
from fairslate.domain.errors import StoreFormatError, StoreUnavailableError
from fairslate.ledger.ledger import LiveLedger
from fairslate.service import contracts
from fairslate.service.collections import describe_collection
from fairslate.service.policies import get_policy
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import decode_policy
from tests.catalog.cases import contents, upload


@contextmanager
def connected(data_dir, database_url):
    url = database_url.replace("://", "+psycopg://") if database_url else f"sqlite:///{data_dir}/fairslate.db"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


def restore(data_dir, database_url, *formats):
    dump = "".join((Path(__file__).parent / "formats" / f"{each}.sql").read_text("utf-8") for each in formats)
    if database_url:
        dump = dump.replace("BLOB", "BYTEA").replace("DOUBLE", "DOUBLE PRECISION").replace(" WITHOUT ROWID", "")
    with connected(data_dir, database_url) as connection:
        for statement in dump.split(";")[:-1]:
            connection.exec_driver_sql(statement)


def test_a_store_of_format_1_opens(opened, tmp_path, database_url):
    restore(tmp_path, database_url, 1)
    catalog = opened(tmp_path, database_url)
    runtime = Runtime(catalog=catalog)
    assert contents(catalog.collection("filme")) == {
        7: (("neu",), {"genre": ("drama", "comedy"), "views": ("9",)}, {"haus": 1}),
        "b": ((), {"views": ("2",)}, {}),
    }
    sizes = describe_collection("filme", runtime)["group_sizes"]
    assert sizes == dict.fromkeys(["head", "tail", "funny", "popular", "picked", "either", "both"], 1)
    assert [decode_policy(catalog.policy("home", version).body, runtime.limits).k for version in (1, 2)] == [1, 2]
    assert get_policy("home", runtime)["stored_at"] is None
    ledger = LiveLedger(catalog, tmp_path)
    contract = b'{"type": "ME", "groups": ["tail"], "alpha": 0.1, "every": "day", "policies": ["home"]}'
    assert contracts.put_contract("c", contract, runtime, ledger)["statuses"] == {"on_track": 1}
    assert catalog.collections.upsert("filme", upload("7")).collection.size == 2
    assert catalog.collections.put("gone", upload(1)).collection.version == 5


def test_a_store_of_format_2_opens(opened, tmp_path, database_url):
    restore(tmp_path, database_url, 1, 2)
    catalog = opened(tmp_path, database_url)
    catalog.contracts.catch_up()
    runtime, ledger, at = Runtime(catalog=catalog), LiveLedger(catalog, tmp_path), "2027-01-01T12:00:00Z"
    assert get_policy("shop", runtime)["stored_at"] == "2026-12-31T09:00:00+00:00"
    assert contracts.get_contract("tail", ledger, at)["accounts"][0]["delivered"] == 0.25
    assert contracts.get_progress("tail", ledger, at)["accounts"][0]["delivered"][:2] == [0, 1]
    report = contracts.exposure_report(contracts.exposure_query("shop", "seller", (None, None), None, None, 1), runtime)
    assert {row["group"]: row["share"] for row in report["rows"]} == {"birch": 0.75, "hêtre": 0.25}


def test_the_migrations_lead_to_the_schema(catalog, tmp_path, database_url):
    assert ScriptDirectory(database.MIGRATIONS).get_current_head() == schema.REVISION
    with connected(tmp_path, database_url) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.REVISION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


def test_a_store_from_a_newer_release_is_refused(catalog, opened, tmp_path, database_url):
    catalog.collections.put("c", upload(1))
    with connected(tmp_path, database_url) as connection:
        connection.exec_driver_sql("UPDATE fairslate_revision SET version_num = '99'")
    with pytest.raises(StoreFormatError, match=r"has format 99 .* upgrade fairslate"):
        opened(tmp_path, database_url)
    with pytest.raises(StoreFormatError):
        catalog.collections.upsert("c", upload(2))
    assert catalog.collection("c").size == 1


def test_a_file_that_is_no_database_is_refused_and_left_alone(opened, tmp_path):
    (tmp_path / "fairslate.db").write_text("something else " * 100)
    with pytest.raises(StoreUnavailableError, match="not a database"):
        opened(tmp_path)
    assert (tmp_path / "fairslate.db").read_text() == "something else " * 100
