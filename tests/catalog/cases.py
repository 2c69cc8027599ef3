"""Random items, and what a collection holds in a form that does not depend on how its rows are laid out."""

from collections import Counter

from fairslate.catalog.index.analysis import analyser
from fairslate.domain.columns import cell_of
from fairslate.domain.items import StoredItem
from fairslate.wire.collections import Upload

WORDS = ["the", "Museum", "museums,", "baroque", "café", "river-bank", "東京", "x", *(f"rare{n}" for n in range(300))]


def random_item(chance, number):
    attributes = {
        "kind": chance.choice(["a", "b", ("a", "c"), (), None]),
        "clicks": chance.choice([0, 1, 1, 1.0, 2.5, "7", None]),
        f"sparse{chance.randrange(200)}": chance.choice([True, f"only{chance.random()}"]),
    }
    return StoredItem(
        id=chance.choice([number, str(number)]),
        text=chance.choice([None, "", *[" ".join(chance.choices(WORDS[:8], k=4) + chance.choices(WORDS, k=2))] * 4]),
        groups=chance.choice([None, (), ("head",), ("head", "head", f"label{chance.randrange(200)}")]),
        attributes=chance.choice([None, attributes, attributes]),
    )


def upload(*ids, text="some text", **fields):
    return Upload([StoredItem(id=item_id, text=text) for item_id in ids], **fields)


def expected_contents(items, language="english"):
    return {
        item.id: (
            cell_of(item.groups),
            {name: cell_of(value) for name, value in (item.attributes or {}).items() if cell_of(value)},
            dict(Counter(analyser(language)(item.text or ""))),
        )
        for item in items
    }


def contents(collection):
    """Each live id's labels, attributes and term counts, read back from the arrays."""
    table = collection.table
    found = {row: (table.labels.cells[table.labels.codes[row]], {}, {}) for row in collection.live.nonzero()[0]}
    for name, column in table.attributes.items():
        for row in column.codes.nonzero()[0]:
            if cell := column.cells[column.codes[row]]:
                found[row][1][name] = cell
    for segment, first_row, live, _ in collection.parts:
        offsets, rows, counts = (array.tolist() for array in segment.postings)
        for number, term in enumerate(segment.terms):
            for at in range(offsets[number], offsets[number + 1]):
                if live[rows[at]]:
                    found[first_row + rows[at]][2][term] = counts[at]
        for row in live.nonzero()[0]:
            assert segment.lengths[row] == sum(found[first_row + row][2].values())
    assert len(found) == collection.size
    return {table.ids[row]: held for row, held in found.items()}


def ids_in(collection):
    return set(contents(collection))
