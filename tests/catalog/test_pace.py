from concurrent.futures import ThreadPoolExecutor

import pytest

from fairslate.catalog.collection import Collection
from fairslate.catalog.index.segment import build_segment
from fairslate.catalog.pace import QUICK_ROWS, UnpreparedError, keep_this_thread_quick
from fairslate.domain.items import StoredItem

SIZE = QUICK_ROWS + 100
READS = {
    "top": (lambda table: table.top_rows("seller", 1, SIZE).sum(), 1),
    "values": (lambda table: len(table.values_of("seller")), SIZE + 1),
    "holders": (lambda table: table.attributes["seller"].holding("Shop").sum(), SIZE),
    "near": (lambda table: table.attributes["seller"].near(" shop"), "Shop"),
}


@pytest.mark.parametrize("changed", [False, True])
@pytest.mark.parametrize("name", READS)
def test_a_quick_thread_reads_only_what_another_has_worked_out(name, changed):
    read, expected = READS[name]
    items = [StoredItem(id=number, attributes={"seller": (number, "Shop")}) for number in range(SIZE)]
    collection = Collection.of(items)
    if changed:
        collection = Collection("", 0, "english", {}, collection.index.updated(build_segment(items[:1], "english")))
    with ThreadPoolExecutor(1, initializer=keep_this_thread_quick) as quick:
        with pytest.raises(UnpreparedError):
            quick.submit(lambda: read(collection.table)).result()
        assert read(collection.table) == expected
        assert quick.submit(lambda: read(collection.table)).result() == expected
