import random
from collections import Counter

import numpy as np
import pytest

from fairslate.catalog.collection import Collection
from fairslate.catalog.index import postings
from fairslate.catalog.index.changes import Segments
from fairslate.catalog.index.segment import build_segment
from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.items import ItemTable, StoredItem
from tests.catalog.cases import contents, expected_contents, random_item


def top_ids(table, tenths):
    if "clicks" not in table.attributes:
        return set()
    return {table.ids[row] for row in table.top_rows("clicks", tenths, 10).nonzero()[0]}


def postings_of(arrays):
    offsets, rows, counts = arrays
    return Counter(zip(np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)), rows, counts, strict=True))


def assert_is_like_a_fresh_one(collection, items):
    table, fresh, plain = collection.table, Collection.of(items).table, ItemTable.of(items)
    assert contents(collection) == expected_contents(items)
    assert list(table.attributes) == list(fresh.attributes)
    columns = [(table.attributes[name], fresh.attributes[name]) for name in fresh.attributes]
    for ours, theirs in [(table.labels, fresh.labels), *columns]:
        assert {value: ours.holding(value).sum() for value in ours.holders} == theirs.sizes() == ours.sizes()
    for tenths in (0, 3, 5, 7, 10):
        assert top_ids(table, tenths) == top_ids(fresh, tenths) == top_ids(plain, tenths)
    found = [str(table.ids[row]) if row >= 0 else None for row in collection.rows_of(range(400))]
    stored = {str(item.id) for item in items}
    assert found == [str(number) if str(number) in stored else None for number in range(400)]
    base = collection.parts[0]
    dead = {posting: 1 for posting in postings_of(base.segment.postings) if not base.live[posting[1]]}
    assert (postings_of(base.removed) if base.removed else {}) == dead


@pytest.mark.parametrize(("seed", "size"), [(0, 0), (1, 0), (2, 300), (3, 300), (4, 300), (5, 300)])
def test_any_upserts_and_deletes_leave_what_a_fresh_index_holds(seed, size):
    chance = random.Random(seed)
    items = {number: random_item(chance, number) for number in range(size)}
    index = Segments(build_segment(items.values(), "english"))
    compacted = set()
    for _ in range(15):
        near = range(280, 320) if chance.random() < 0.7 else range(400)  # Often the ids that have just been written.
        added = {number: random_item(chance, number) for number in chance.sample(near, chance.choice([0, 1, 4]))}
        deleted = chance.sample(near, chance.choice([0, 1, 3]))
        items = {number: item for number, item in items.items() if number not in deleted} | added
        index = index.updated(build_segment(added.values(), "english"), deleted)
        compacted.add(index.changes is None)
        assert_is_like_a_fresh_one(Collection("", 0, "english", {}, index), list(items.values()))
    assert compacted == {True, False} or not size


def test_a_small_write_keeps_the_base_and_a_large_one_replaces_it():
    index = Segments(build_segment([StoredItem(id=number) for number in range(100)], "english"))
    assert index.updated(build_segment([StoredItem(id=1)], "english"), [2]).base is index.base
    compacted = index.updated(build_segment([], "english"), range(50))
    assert (len(compacted.base), compacted.changes) == (50, None)
    assert len(index.updated(build_segment([], "english"), range(100)).base) == 0


def test_texts_are_counted_across_batches(monkeypatch):
    monkeypatch.setattr(postings, "_CHUNKS_IN_A_BATCH", 10)
    items = [random_item(random.Random(number), number) for number in range(50)]
    items.append(StoredItem(id="long", text="word " * 70_000))
    assert contents(Collection.of(items)) == expected_contents(items)


def test_a_collection_in_memory_refuses_a_repeated_id():
    with pytest.raises(InvalidRequestError, match="duplicate id '7', at positions 0 and 1"):
        Collection.of([StoredItem(id=7), StoredItem(id="7")])
