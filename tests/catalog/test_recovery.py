import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from fairslate.catalog import catalog as catalog_module
from fairslate.catalog.index import postings
from fairslate.catalog.publishing import watcher as follower
from fairslate.domain.errors import NotFoundError, StoreFullError, StoreUnavailableError
from tests.catalog.cases import ids_in, upload
from tests.catalog.faults import files_limited_to, lose_index
from tests.server import wait_until

OLD = set(range(100))


def kill_a_writer(step, data_dir, database_url):
    command = [sys.executable, "-m", "tests.catalog.faults", step, data_dir, database_url or ""]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], check=False).returncode == -signal.SIGKILL


def test_a_restart_after_kill_9_has_every_committed_write_and_no_other(opened, tmp_path, database_url):
    opened(tmp_path, database_url, follow=False).collections.put("c", upload(*OLD))
    for step in ("after-acknowledging", "mid-transaction", "before-publishing"):
        kill_a_writer(step, tmp_path, database_url)
    restarted = opened(tmp_path, database_url)
    assert ids_in(restarted.collection("c")) == OLD | {"after-acknowledging", "before-publishing"}
    assert len(list(tmp_path.rglob("*.arrays"))) == 2


def test_a_surviving_worker_finishes_what_a_killed_one_committed(opened, tmp_path):
    survivor = opened(tmp_path)
    survivor.collections.put("c", upload(*OLD))
    for step in ("before-publishing", "before-announcing"):
        kill_a_writer(step, tmp_path, None)
        wait_until(lambda step=step: step in ids_in(survivor.collection("c")))


@pytest.fixture
def filled(opened, tmp_path):
    with opened(tmp_path) as catalog:
        catalog.collections.put("c", upload(*OLD))
        catalog.collections.upsert("c", upload("new"))
        catalog.policies.put("p", b'{"k":1}')
        catalog.policies.put("p", b'{"k":2}')
    return tmp_path


def assert_is_whole(catalog):
    assert (ids_in(catalog.collection("c")), catalog.collection("c").version) == (OLD | {"new"}, 2)
    assert [catalog.policy("p", version).body for version in (1, 2)] == [b'{"k":1}', b'{"k":2}']


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_a_restart_analyses_no_text(opened, filled, monkeypatch):
    monkeypatch.delattr(postings, "chunks_of")
    assert_is_whole(opened(filled))


@pytest.mark.parametrize("damage", [flip_a_bit, Path.unlink, lambda path: path.write_bytes(b"")])
def test_damage_to_any_index_file_is_repaired_at_the_start(opened, filled, tmp_path_factory, damage):
    files = [path.relative_to(filled) for path in (filled / "index").rglob("*") if path.is_file()]
    assert len(files) == 6
    for file in files:
        copy = shutil.copytree(filled, tmp_path_factory.mktemp("copy"), dirs_exist_ok=True)
        damage(copy / file)
        assert_is_whole(opened(copy))


def test_an_index_of_another_format_is_replaced(opened, filled, monkeypatch):
    (old,) = (filled / "index").iterdir()
    monkeypatch.setattr(catalog_module, "INDEX_FORMAT", catalog_module.INDEX_FORMAT + 1)
    assert_is_whole(opened(filled))
    assert not old.exists()


def test_a_lost_file_is_an_error_until_it_is_rebuilt(opened, filled):
    next(filled.rglob("*.arrays")).unlink()
    helper = opened(filled, follow=False)
    with pytest.raises(StoreUnavailableError, match="damaged"):
        helper.collection("c")
    helper.collections.catch_up("c")
    assert_is_whole(helper)


def test_an_index_lost_while_running_comes_back(opened, filled, monkeypatch):
    monkeypatch.setattr(follower, "POLLS_BETWEEN_FULL_CHECKS", 1)
    running = opened(filled)
    lose_index(filled)
    wait_until(lambda: running.collections.published.names() and running.policies.published.names())
    assert_is_whole(running)


def test_a_restored_backup_wins_over_a_newer_index(opened, filled, tmp_path_factory):
    backup = shutil.copy(filled / "fairslate.db", tmp_path_factory.mktemp("backup"))
    with opened(filled) as catalog:
        catalog.collections.upsert("c", upload("later"))
        catalog.collections.put("later", upload(1))
        catalog.policies.put("p", b'{"k":3}')
    shutil.copy(backup, filled)
    restored = opened(filled)
    assert_is_whole(restored)
    assert restored.policy("p").version == 2
    with pytest.raises(NotFoundError):
        restored.collection("later")


@pytest.mark.parametrize("write", ["put", "upsert"])
def test_a_disk_too_full_for_the_index_leaves_everything_whole(catalog, opened, tmp_path, database_url, write):
    catalog.collections.put("c", upload(*OLD))
    with pytest.raises(StoreFullError, match="disk is full"), files_limited_to(1 << 20):
        getattr(catalog.collections, write)("c", upload(*range(30_000)))
    assert len(list(tmp_path.rglob("*.arrays"))) == 1
    catalog.collections.upsert("c", upload("new"))
    catalog.close()
    lose_index(tmp_path)
    assert ids_in(opened(tmp_path, database_url).collection("c")) == OLD | {"new"}


def test_a_disk_too_full_for_postgres_leaves_everything_whole(opened, tmp_path, postgres):
    url = postgres.new_database()
    catalog = opened(tmp_path, url)
    catalog.collections.put("c", upload(*OLD))
    with psycopg.connect(url) as connection:  # A small disk takes privileges, so a trigger raises what one would.
        connection.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
            "CREATE TRIGGER no_room BEFORE INSERT ON fairslate_items EXECUTE FUNCTION no_room()"
        )
    with pytest.raises(StoreFullError, match="database's disk is full"):
        catalog.collections.put("c", upload("new"))
    assert ids_in(catalog.collection("c")) == ids_in(opened(tmp_path / "other", url).collection("c")) == OLD


def test_a_disk_too_full_for_the_database_leaves_everything_whole(opened, filled):
    def limit_pages(connection, _):
        connection.execute("PRAGMA max_page_count = 30")

    sa.event.listen(sa.Engine, "connect", limit_pages)
    try:
        with opened(filled) as catalog, pytest.raises(StoreFullError, match="database's disk is full"):
            catalog.collections.put("c", upload(*range(100), text="word " * 2000))
    finally:
        sa.event.remove(sa.Engine, "connect", limit_pages)
    assert_is_whole(opened(filled, follow=False))
    lose_index(filled)
    assert_is_whole(opened(filled))


def test_a_file_that_is_in_use_for_a_moment_is_waited_for_as_on_windows(opened, tmp_path, monkeypatch):
    catalog, refused = opened(tmp_path, follow=False), set()
    monkeypatch.setattr("fairslate.catalog.publishing.files.IN_USE_SECONDS", 60)

    def refusing_every_other_time(operation):
        def attempt(path, *arguments, **keywords):
            if path.name.startswith("manifest"):
                refused.symmetric_difference_update({operation})
                if operation in refused:
                    raise PermissionError
            return operation(path, *arguments, **keywords)

        return attempt

    for name in "replace", "unlink", "read_bytes":
        monkeypatch.setattr(type(tmp_path), name, refusing_every_other_time(getattr(type(tmp_path), name)))
    for version in 1, 2:
        catalog.policies.put("p", b"{}")
        assert catalog.policy("p").version == version
    catalog.policies.delete("p")
    assert catalog.policies.published.names() == []
