import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairslate.catalog import stored_collections
from fairslate.catalog.catalog import Catalog
from fairslate.domain.errors import InvalidRequestError, NotFoundError, StoreUnavailableError, VersionMismatchError
from fairslate.domain.preconditions import Precondition
from tests.catalog.cases import ids_in, upload
from tests.server import wait_until

OLD = set(range(100))


@pytest.fixture
def replica(opened, postgres, tmp_path):
    """Opens a replica of one database, by the name of its own data directory."""
    url = postgres.new_database()
    return lambda name, **options: opened(tmp_path / name, url, **options)


def version_of(read, name):
    try:
        return read(name).version
    except NotFoundError:
        return None


def test_a_replica_follows_every_kind_of_write(replica):
    one, other = replica("one"), replica("other")
    one.collections.put("c", upload(*OLD))
    one.policies.put("p", b'{"k":1}')
    wait_until(lambda: version_of(other.collection, "c") == version_of(other.policy, "p") == 1)
    base = other.collection("c").index.base
    one.collections.upsert("c", upload("new", "brief"))
    one.collections.delete_items("c", [0, "brief"])
    one.policies.put("p", b'{"k":2}')
    wait_until(lambda: other.collection("c").version == 3 and other.policy("p").version == 2)
    assert ids_in(other.collection("c")) == OLD - {0} | {"new"}
    assert other.collection("c").index.base is base
    assert other.policy("p", 1).body == b'{"k":1}'
    one.collections.delete("c")
    one.policies.delete("p")
    wait_until(lambda: version_of(other.collection, "c") is version_of(other.policy, "p") is None)


def test_a_replica_that_missed_too_much_rebuilds(replica, monkeypatch):
    monkeypatch.setattr(stored_collections, "KEPT_VERSIONS", 1)
    one = replica("one")
    for name in ("pruned", "replaced", "created again"):
        one.collections.put(name, upload(*OLD))
    one.policies.put("p", b'{"k":1}')
    replica("other").close()
    for number in range(3):
        one.collections.delete_items("pruned", [number])
    one.collections.put("replaced", upload("new"))
    one.collections.delete("created again")
    one.collections.put("created again", upload("new"))
    one.policies.delete("p")
    one.policies.put("p", b'{"k":2}')
    other = replica("other")
    assert ids_in(other.collection("pruned")) == OLD - {0, 1, 2}
    assert ids_in(other.collection("replaced")) == ids_in(other.collection("created again")) == {"new"}
    assert other.policy("p").first_version == 2


def test_only_long_work_is_offloaded(replica):
    offloaded = []
    one, helper = replica("one"), replica("other", follow=False)
    other = replica("other", offload=lambda name: (offloaded.append(name), helper.collections.catch_up(name)))
    one.collections.put("small", upload(1))
    one.collections.put("large", upload(*range(3000)))
    wait_until(lambda: version_of(other.collection, "small") == version_of(other.collection, "large") == 1)
    one.collections.upsert("large", upload(1))
    wait_until(lambda: other.collection("large").version == 2)
    assert offloaded == ["large"]


def test_replicas_that_start_and_write_together_lose_nothing(replica):
    with ThreadPoolExecutor(3) as threads:
        replicas = list(threads.map(replica, "abc"))
        replicas[0].collections.put("c", upload(*OLD))
        replicas[0].policies.put("p", b"{}")
        written = threads.map(lambda n: replicas[n % 3].collections.upsert("c", upload(f"new{n}")), range(12))
        assert sorted(write.collection.version for write in written) == list(range(2, 14))
        guarded = [threads.submit(each.policies.put, "p", b"{}", Precondition('"1"')) for each in replicas]
    assert [isinstance(write.exception(), VersionMismatchError) for write in guarded].count(True) == 2
    wait_until(lambda: all(each.collection("c").version == 13 for each in replicas))
    assert [ids_in(each.collection("c")) for each in replicas] == [OLD | {f"new{n}" for n in range(12)}] * 3


def test_kill_9_of_the_database_stops_writes_but_not_reads_and_loses_nothing(replica, postgres):
    one = replica("one")
    one.collections.put("c", upload(*OLD))
    one.policies.put("p", b'{"k":1}')
    one.policies.put("p", b'{"k":2}')
    acknowledged = set(OLD)

    def write():
        for number in itertools.count(100):
            one.collections.upsert("c", upload(number))
            acknowledged.add(number)

    with ThreadPoolExecutor(1) as thread:
        writer = thread.submit(write)
        wait_until(lambda: len(acknowledged) > 105 or writer.done())
        postgres.kill()
    try:
        assert len(acknowledged) > 105
        assert isinstance(writer.exception(), StoreUnavailableError)
        wait_until(lambda: not one.store_is_up)
        for survivor in (one, restarted := replica("one")):
            assert ids_in(survivor.collection("c")) == acknowledged
            assert survivor.policy("p", 1).body == b'{"k":1}'
            with pytest.raises(StoreUnavailableError, match="the database is unavailable"):
                survivor.policies.put("p", b"{}")
        with pytest.raises(StoreUnavailableError):
            replica("with nothing to serve")
    finally:
        postgres.start()
    fresh = replica("fresh")
    assert acknowledged <= ids_in(fresh.collection("c"))
    fresh.collections.upsert("c", upload("after"))
    wait_until(lambda: "after" in ids_in(one.collection("c")) and one.store_is_up and restarted.store_is_up)


def test_a_write_to_a_database_that_does_not_answer_is_refused(replica, postgres):
    one = replica("one")
    one.policies.put("p", b"{}")
    with postgres.frozen(), pytest.raises(StoreUnavailableError, match="timeout"):
        one.policies.put("p", b"{}")
    assert one.policies.put("p", b"{}").version == 2


@pytest.mark.parametrize("url", ["mysql://user:secret@127.0.0.1/x", "secret", "postgresql://u:secret@127.0.0.1:x/y"])
def test_a_wrong_url_is_refused_without_its_password(tmp_path, url):
    with pytest.raises(InvalidRequestError, match="FAIRSLATE_DATABASE_URL") as raised:
        Catalog(tmp_path, url)
    assert "secret" not in str(raised.value)
