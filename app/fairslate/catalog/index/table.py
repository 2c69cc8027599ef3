"""An index's items as the one table that groups are resolved over: the base's rows, then the delta's."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, partial
from typing import overload

import numpy as np

from fairslate.catalog.index.arrays import Ints
from fairslate.catalog.index.changes import Changes
from fairslate.catalog.index.columns import JoinedColumn
from fairslate.catalog.index.keys import Keys, encode_lines
from fairslate.catalog.index.segment import Segment
from fairslate.domain.columns import Column, LazyColumns, Positions
from fairslate.domain.items import NO_ROW, ItemId, ItemTable, id_order


class SegmentTable(ItemTable):
    def __init__(self, segment: Segment) -> None:
        super().__init__(segment.ids, segment.labels, segment.attributes)
        self._segment = segment

    def rows_of(self, ids: Sequence[ItemId]) -> Ints:
        return self._segment.ids.find(ids)

    def first_by_id(self, rows: Positions, count: int) -> Positions:
        return _in_id_order(self._segment, rows)[:count]


class ChangedTable(ItemTable):
    def __init__(self, base: Segment, changes: Changes) -> None:
        delta, dead, _ = changes
        live = np.ones(len(base) + len(delta), np.bool_)
        live[dead] = False
        names = cache(partial(_attribute_names, base, changes))

        def build(name: str) -> Column | None:
            if name not in names():
                return None
            old = base.attributes.get(name) or Column.blank(len(base))
            return JoinedColumn(old, dead, delta.attributes.get(name) or Column.blank(len(delta)))

        labels = JoinedColumn(base.labels, dead, delta.labels)
        super().__init__(_JoinedIds(base.ids, delta.ids), labels, LazyColumns(names, build), live)
        self._base = base
        self._delta = delta
        self._live = live

    def rows_of(self, ids: Sequence[ItemId]) -> Ints:
        lines = np.frombuffer(encode_lines(ids), np.uint8)
        old = self._base.ids.find_lines(lines, len(ids))
        new = self._delta.ids.find_lines(lines, len(ids))
        old[~self._live.take(old)] = NO_ROW
        return np.where(new >= 0, new + len(self._base), old)

    def first_by_id(self, rows: Positions, count: int) -> Positions:
        first_new = len(self._base)
        old = _in_id_order(self._base, rows[rows < first_new])[:count]
        new = _in_id_order(self._delta, rows[rows >= first_new] - first_new)[:count] + first_new

        def is_too_many(taken: int) -> bool:
            """Whether, with so many taken from `old`, the next of them comes after the last that `new` must give."""
            return id_order(self.ids[old[taken]]) > id_order(self.ids[new[count - taken - 1]])

        taken = bisect_left(range(len(old)), True, lo=count - len(new), key=is_too_many)
        return np.concatenate((old[:taken], new[: count - taken]))


class _JoinedIds(Sequence[ItemId]):
    def __init__(self, first: Keys, second: Keys) -> None:
        self._first = first
        self._second = second

    def __len__(self) -> int:
        return len(self._first) + len(self._second)

    @overload
    def __getitem__(self, row: int) -> ItemId: ...
    @overload
    def __getitem__(self, row: slice) -> list[ItemId]: ...
    def __getitem__(self, row: int | slice) -> ItemId | list[ItemId]:
        if isinstance(row, slice):
            return [*self._first[:], *self._second[:]][row]
        row = range(len(self))[row]
        return self._first[row] if row < len(self._first) else self._second[row - len(self._first)]


def _in_id_order(segment: Segment, rows: Positions) -> Positions:
    return rows[np.argsort(segment.id_ranks[rows])]


def _attribute_names(base: Segment, changes: Changes) -> dict[str, None]:
    """Those that some live item has."""
    alive = (
        name
        for name, column in base.packed_attributes.items()
        if len(column.rows) > len(changes.dead) or not np.isin(column.rows, changes.dead).all()
    )
    return dict.fromkeys(sorted({*alive, *changes.delta.packed_attributes}))
