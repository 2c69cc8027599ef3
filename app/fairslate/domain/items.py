"""Items as they are sent, and as a table of columns."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, count, repeat

import msgspec
import numpy as np
from numpy.typing import NDArray

from fairslate.domain.columns import Column, LazyColumns, Positions
from fairslate.domain.errors import quoted

ItemId = str | int
Scalar = str | int | float | bool
Value = Scalar | tuple[Scalar, ...] | None

NO_ROW = -1
ID = "id"  # in place of an attribute, where items have none of this name


class Item(msgspec.Struct, kw_only=True, gc=False, forbid_unknown_fields=True, omit_defaults=True):
    id: ItemId
    groups: tuple[str, ...] | None = None
    attributes: dict[str, Value] | None = None


class StoredItem(Item, kw_only=True, gc=False):
    """An item of a collection."""

    text: str | None = None


class ItemTable:
    """Items by column. A table with rows that hold no item marks the others in `live`; dead rows carry nothing."""

    def __init__(
        self,
        ids: Sequence[ItemId],
        labels: Column,
        attributes: Mapping[str, Column],
        live: NDArray[np.bool_] | None = None,
    ) -> None:
        self.ids = ids
        self.labels = labels
        self.attributes = attributes
        self.live = live

    @staticmethod
    def of(items: Sequence[Item]) -> ItemTable:
        labels = Column.of([item.groups for item in items])
        return ItemTable([item.id for item in items], labels, attributes_of(items))

    def __len__(self) -> int:
        return len(self.ids)

    def rows_of(self, ids: Sequence[ItemId]) -> NDArray[np.int32]:
        """The row of each id, or NO_ROW."""
        return np.fromiter(map(self._rows.get, map(str, ids), repeat(NO_ROW)), np.int32, len(ids))

    def take(self, rows: Positions, ids: Sequence[ItemId]) -> ItemTable:
        """The table of `ids`, which stand at those rows. An id at NO_ROW carries nothing."""

        def build(name: str) -> Column | None:
            return self.attributes[name].take(rows) if name in self.attributes else None

        return ItemTable(ids, self.labels.take(rows), LazyColumns(self.attributes.keys, build))

    def over(self, other: ItemTable) -> ItemTable:
        """The same items, with the labels of both tables, and `other` supplying the attributes that this one lacks."""

        def build(name: str) -> Column | None:
            own, supplied = self.attributes.get(name), other.attributes.get(name)
            return own.over(supplied) if own and supplied else own or supplied

        attributes = LazyColumns(lambda: chain(self.attributes, other.attributes), build)
        return ItemTable(self.ids, self.labels.joined(other.labels), attributes)

    def values_of(self, attribute: str) -> list[str]:
        """The attribute's values in use, sorted, and remembered because a collection is asked again and again."""
        if attribute not in self.attributes:
            return []
        if attribute not in self._values:
            self._values[attribute] = self.attributes[attribute].values()
        return self._values[attribute]

    def top_rows(self, attribute: str, numerator: int, denominator: int) -> NDArray[np.bool_]:
        """That fraction, rounded down, of the rows that have a number there: the largest first, ties by id."""
        key = (attribute, numerator, denominator)
        if (top := self._tops.get(key)) is None:
            if len(self._tops) >= 64:  # callers choose the fractions
                self._tops.clear()
            top = self._tops[key] = self._find_top_rows(*key)
        return top

    def first_by_id(self, rows: Positions, count: int) -> Positions:
        """The `count` of those rows whose ids come first."""
        return np.array(sorted(rows.tolist(), key=lambda row: id_order(self.ids[row]))[:count], np.int64)

    def _find_top_rows(self, attribute: str, numerator: int, denominator: int) -> NDArray[np.bool_]:
        column = self.attributes[attribute]
        numbers = column.largest_numbers(f"top_fraction: the attribute {quoted(attribute)}").take(column.codes)
        present = np.sort(numbers[~np.isnan(numbers)])
        size = len(present) * numerator // denominator
        if not size:
            return np.zeros(len(numbers), np.bool_)
        top: NDArray[np.bool_] = numbers > present[-size]
        top[self.first_by_id(np.flatnonzero(numbers == present[-size]), size - int(np.count_nonzero(top)))] = True
        return top

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(map(str, self.ids), count()))

    @cached_property
    def _values(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _tops(self) -> dict[tuple[str, int, int], NDArray[np.bool_]]:
        return {}


def id_order(item_id: ItemId) -> tuple[bool, ItemId]:
    """Sorts integers by value, then strings."""
    return isinstance(item_id, str), item_id


def attributes_of(items: Sequence[Item]) -> LazyColumns:
    def build(name: str) -> Column | None:
        if not any(item.attributes and name in item.attributes for item in items):
            return None
        return Column.of([item.attributes.get(name) if item.attributes else None for item in items])

    return LazyColumns(lambda: chain.from_iterable(item.attributes or () for item in items), build)
