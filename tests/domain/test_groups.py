import random

import numpy as np
import pytest
from pydantic import TypeAdapter

from fairslate.domain.columns import Column, cell_of
from fairslate.domain.definitions import GroupDefinition
from fairslate.domain.groups import Groups
from fairslate.domain.items import Item, ItemTable


def members(name, values, definitions=None, ids=None, labels=None):
    """The ids in a group, over a collection whose items have these values of the attribute `x`."""
    ids = ids or list(range(len(values)))
    items = [Item(id=i, groups=labels, attributes={"x": value}) for i, value in zip(ids, values, strict=True)]
    table = ItemTable.of(items)
    parsed = TypeAdapter(dict[str, GroupDefinition]).validate_python(definitions or {})
    return [ids[row] for row in np.flatnonzero(Groups(table, parsed, table).members(name))]


def test_a_name_is_a_definition_then_a_value_then_a_label():
    assert members("x=a", "ab", {"x=a": {"items": ["1"]}}, labels=("x=a",)) == [1]
    assert members("x=a", "ab", labels=("x=a",)) == [0]
    assert members("x=c", "ab", labels=("x=c",)) == [0, 1]
    assert members("x=a=b", ["a", "a=b"]) == [1]


def test_numbers_match_by_value_and_booleans_are_not_numbers():
    values = [1, 1.0, "1", True, (2, 1), (2, True), None, 1.5]
    assert members("x=1", values) == members("x=1.0", values) == [0, 1, 2, 4]
    assert members("x=true", values) == [3, 5]
    assert members("g", values, {"g": {"attribute": "x", "in": [True, 1.5]}}) == [3, 5, 7]
    version = {"g": {"attribute": "x", "in": ["2.0"]}}
    assert members("g", [1, 2.0], version) == members("g", ["2", "2.0"], version) == [1]


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [({"gt": 2}, [2, 5]), ({"gte": 2, "lt": 3}, [1]), ({"lte": 2}, [0, 1, 5]), ({"gt": 3, "lt": 9}, [])],
)
def test_a_range_needs_one_number_within_every_bound(bounds, expected):
    assert members("g", [1, 2, "3", "n/a", None, (0, 9)], {"g": {"attribute": "x", **bounds}}) == expected


@pytest.mark.parametrize(("fraction", "size"), [(0.29, 29), (0.57, 57), (0.999, 99), (0.009, 0), (1, 100)])
def test_top_fraction_rounds_down_in_exact_arithmetic(fraction, size):
    top = {"g": {"attribute": "x", "top_fraction": fraction}}
    assert members("g", [*range(100, 0, -1), None, None], top) == list(range(size))


def test_top_fraction_breaks_ties_by_id():
    top = {"g": {"attribute": "x", "top_fraction": 0.5}}
    assert members("g", [5, 5, 5, 9], top, ids=["c", "a", "b", "z"]) == ["a", "z"]
    assert members("g", [5, 5, 5, 5], top, ids=[10, 9, 11, 2]) == [9, 2]


@pytest.mark.parametrize("seed", range(50))
def test_columns_agree_with_plain_lists(seed):
    rng = random.Random(seed)
    choices = [None, (), "a", "b", 0, False, 2.5, ("a", "b"), ("b", "b", 0)]
    own, other = rng.choices(choices, k=6), rng.choices(choices, k=20)
    rows = rng.choices(range(-1, 20), k=6)
    column = Column.of(own).over(Column.of(other).take(np.array(rows)))
    cells = [
        cell_of(value if value is not None or row < 0 else other[row]) for value, row in zip(own, rows, strict=True)
    ]

    assert column.cells_at(np.arange(6)) == cells
    values, offsets, groups = column.memberships()
    assert values == sorted({value for cell in cells for value in cell})
    assert [tuple(values[g] for g in groups[offsets[i] : offsets[i + 1]]) for i in range(6)] == cells
    assert column.sizes() == {value: sum(value in cell for cell in cells) for value in values}
    assert column.holding("a", "0").tolist() == ["a" in cell or "0" in cell for cell in cells]
