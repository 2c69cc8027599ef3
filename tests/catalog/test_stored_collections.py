import random
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from fairslate.domain.definitions import ItemsGroup, NotGroup
from fairslate.domain.errors import InvalidRequestError, NotFoundError
from fairslate.domain.items import StoredItem
from fairslate.wire.collections import Upload
from tests.catalog.cases import contents, expected_contents, ids_in, random_item, upload
from tests.catalog.faults import lose_index


def test_writes_reach_another_worker_at_once_and_survive_the_loss_of_the_index(catalog, opened, tmp_path, database_url):
    worker = opened(tmp_path, database_url, follow=False)
    chance = random.Random(0)
    items = {number: random_item(chance, number) for number in range(200)}
    catalog.collections.put("c", Upload(items.values()))
    for version in range(2, 14):
        writer, reader = chance.sample([catalog, worker], 2)
        numbers = chance.sample(range(180, 220), 3)
        if version % 3:
            items |= {number: random_item(chance, number) for number in numbers}
            writer.collections.upsert("c", Upload([items[number] for number in numbers]))
        else:
            deleted = [number for number in numbers if items.pop(number, None)]
            assert writer.collections.delete_items("c", [*numbers, *map(str, numbers)]).items == len(deleted)
        assert reader.collection("c").version == version
        assert contents(reader.collection("c")) == expected_contents(items.values())
    catalog.close()
    lose_index(tmp_path)
    assert contents(opened(tmp_path, database_url).collection("c")) == expected_contents(items.values())


def test_awkward_ids_and_texts_are_stored(catalog, opened, tmp_path, database_url):
    long_id = "".join(random.Random(0).choices("abcdefghijklmnopqrstuvwxyz0123456789", k=1000))
    ids = ["", "a\0b", "a\nb", "'; DROP TABLE x; --", "😀", 2**70, "007", 7, long_id]
    catalog.collections.put("c", upload(*ids, text="nul\0 \r\u2028"))
    catalog.collections.delete_items("c", ["a\0b"])
    catalog.close()
    lose_index(tmp_path)
    assert ids_in(opened(tmp_path, database_url).collection("c")) == set(ids) - {"a\0b"}


def test_a_snapshot_outlives_the_files_it_was_read_from(catalog, tmp_path):
    catalog.collections.put("c", upload(*range(40_000), text=""))
    held = catalog.collection("c")
    assert catalog.collection("c") is held
    catalog.collections.put("c", upload("new"))
    assert len(list(tmp_path.rglob("*.arrays"))) == 1
    catalog.collections.delete("c")
    assert not list(tmp_path.rglob("*.arrays"))
    assert held.rows_of([39_999, "new"]).tolist() == [39_999, -1]


def test_versions_never_repeat(catalog):
    first = catalog.collections.put("c", upload(1))
    second = catalog.collections.put("c", upload(2))
    catalog.collections.delete("c")
    third = catalog.collections.put("c", upload(3))
    assert [(w.collection.version, w.created) for w in (first, second, third)] == [(1, True), (2, False), (3, True)]
    assert ids_in(catalog.collection("c")) == {3}


def test_an_upsert_adds_groups_and_keeps_the_language(catalog):
    catalog.collections.put("c", upload(1, language="german", groups={"a": ItemsGroup(items=[1])}))
    catalog.collections.upsert("c", upload(2, text="Häuser", groups={"b": NotGroup(**{"not": "a"})}))
    assert contents(catalog.collection("c"))[2][2] == {"haus": 1}
    assert catalog.collection("c").groups == {"a": ItemsGroup(items=[1]), "b": NotGroup(**{"not": "a"})}
    with pytest.raises(InvalidRequestError, match="in 'german', not 'french'"):
        catalog.collections.upsert("c", upload(3, language="french"))
    with pytest.raises(InvalidRequestError, match="cycle"):
        catalog.collections.upsert("c", upload(groups={"a": NotGroup(**{"not": "b"})}))
    assert catalog.collection("c").version == 2


def test_an_unknown_collection_is_named_with_those_that_exist(catalog):
    catalog.collections.put("films", upload(1))
    stored = catalog.collections
    for call in (catalog.collection, stored.delete, lambda name: stored.upsert(name, upload(1))):
        with pytest.raises(NotFoundError, match="no collection 'Films'; there are: 'films'"):
            call("Films")


def test_names_never_become_paths(opened, tmp_path):
    catalog = opened(tmp_path / "data")
    names = ["CON", "a", "A", "%2e%2e", "fairslate.db", "é" * 128, "a b", "...", "*"]
    for name in names:
        catalog.collections.put(name, upload(name))
    assert [ids_in(catalog.collection(name)) for name in names] == [{name} for name in names]
    assert not {path.name for path in (tmp_path / "data" / "index").rglob("*")} & set(names)
    for name in ["", "..", "../x", "a\\b", "a\0", "a\n", " a", "a" * 129, "\ud800"]:
        with pytest.raises(InvalidRequestError, match="cannot name a collection"):
            catalog.collections.put(name, upload(1))
        with pytest.raises(NotFoundError):
            catalog.collection(name)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_slow_upload_holds_up_no_reader_and_no_other_name(catalog):
    catalog.collections.put("c", upload("old"))

    def items():
        yield StoredItem(id="new")
        assert ids_in(catalog.collection("c")) == {"old"}
        catalog.policies.put("c", b"{}")
        catalog.collections.put("other", upload(1))

    catalog.collections.put("c", Upload(items()))
    assert ids_in(catalog.collection("c")) == {"new"}


def test_concurrent_writes_are_all_kept_and_none_is_seen_by_half(catalog, opened, tmp_path, database_url):
    catalog.collections.put("c", upload(*range(100)))

    def write(writer):
        worker = opened(tmp_path, database_url, follow=False)
        for step in range(5):
            worker.collections.upsert("c", upload(f"{writer}-{step}-a", f"{writer}-{step}-b"))

    with ThreadPoolExecutor(3) as threads:
        writers = [threads.submit(write, writer) for writer in range(3)]
        while wait(writers, 0.002).not_done:
            seen = catalog.collection("c")
            assert len(ids_in(seen)) == 98 + 2 * seen.version
    assert [writer.result() for writer in writers] == [None] * 3
    assert catalog.collection("c").size == 130
