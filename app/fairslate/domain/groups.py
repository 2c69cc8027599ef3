"""From a group's name to its members."""

import time
from collections.abc import Sequence
from copy import copy
from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairslate.domain.columns import Column, Mask, Positions, text_of
from fairslate.domain.definitions import (
    AllGroup,
    AnyGroup,
    Definitions,
    GroupDefinition,
    ItemsGroup,
    NotGroup,
    RangeGroup,
    RankGroup,
    RecentGroup,
    ScoreGroup,
    TopFractionGroup,
    parts_of,
)
from fairslate.domain.errors import InvalidRequestError, listing, quoted
from fairslate.domain.items import NO_ROW, ItemId, ItemTable
from fairslate.domain.lookup import Lookup, NameLists
from fairslate.domain.nesting import reached_from

DAY_SECONDS = 86_400


class Scored(NamedTuple):
    """All the candidates' scores, and the place among them of each of a table's items (None: the same order)."""

    scores: NDArray[np.float64]
    places: Positions | None = None


class Groups:
    """Resolves names over one table: to a definition, else to `attribute=value`, else to a label.

    `stored` is the collection's table, if there is one, and `rows` the place in it of each of `table`'s items
    (None when they are the same table). The caller's `definitions` hide the collection's. Masks are shared: do not
    write to them.
    """

    def __init__(
        self,
        table: ItemTable,
        definitions: Definitions,
        stored: ItemTable | None = None,
        stored_definitions: Definitions | None = None,
        rows: Positions | None = None,
        scored: Scored | None = None,
        now: float | None = None,
        together: NameLists = tuple,
    ) -> None:
        self.table = table
        self.definitions = {**stored_definitions, **definitions} if stored_definitions else definitions
        self.lookup = Lookup(table, stored, self.definitions, together)
        self.now = now  # in seconds since 1970; the clock is read when a definition first needs it
        self.unscored: list[str] = []  # groups that came out empty for want of scores
        self._own_definitions, self._stored, self._rows, self._scored = definitions, stored, rows, scored
        self._members: dict[str, Mask] = {}
        self._outsiders: dict[str, Mask] = {}

    def for_items(self, table: ItemTable, rows: Positions | None, places: Positions) -> Groups:
        """The same names, with the same meanings, over other items. Those that are candidates are at `places`."""
        groups = copy(self)
        groups.table, groups._rows, groups._members, groups._outsiders = table, rows, {}, {}
        groups._scored = self._scored and Scored(self._scored.scores, places)
        return groups

    def members(self, name: str) -> Mask:
        """The items known to be in the group."""
        mask = self._members.get(name)
        if mask is None and name in self.definitions:
            reached_from((name,), self.definitions)
        return self._side(name, inside=True) if mask is None else mask

    def capped(self, name: str) -> Mask:
        """The items that count against a limit on the group: its members, and in a `not` also those in doubt."""
        members = self.members(name)
        return members if name not in self.definitions or self._rows is None else self._in_doubt(name, {})

    def size_of(self, names: Sequence[str]) -> int:
        """How many masks it takes to resolve these names."""
        if not self.definitions:
            return len(set(names))
        reached = reached_from(names, self.definitions)
        return len(reached) + sum(
            [len(parts_of(self.definitions[name])) for name in reached if name in self.definitions]
        )

    def column(self, attribute: str | None) -> Column:
        """An attribute's column; None stands for the labels."""
        if attribute is None:
            return self.table.labels
        column = self.table.attributes.get(attribute)
        if column is None or not any(any(each.cells) for each in (column, *self.lookup.columns(attribute))):
            self.lookup.note_attribute(attribute)
        return column or Column.blank(len(self.table))

    def values(self, attribute: str) -> list[str]:
        """The values that a floor with `by` covers: the collection's if it has any, else the table's."""
        self.column(attribute)
        stored = [] if self._stored is None else self._stored.values_of(attribute)
        return stored or self.table.values_of(attribute)

    def with_ids(self, ids: Sequence[ItemId]) -> Mask:
        mask = np.zeros(len(self.table) + 1, np.bool_)  # NO_ROW lands in the spare last place
        mask[self.table.rows_of(ids)] = True
        return mask[:-1]

    def _in_doubt(self, name: str, found: dict[str, Mask]) -> Mask:
        if name not in found:
            definition = self.definitions.get(name)
            if isinstance(definition, NotGroup):
                found[name] = ~self._side(definition.group, inside=True)
            elif isinstance(definition, AnyGroup | AllGroup):
                combine = np.logical_or if isinstance(definition, AnyGroup) else np.logical_and
                found[name] = reduce(combine, (self._in_doubt(part, found) for part in definition.groups))
            else:
                found[name] = self._side(name, inside=True)
        return found[name]

    def _side(self, name: str, inside: bool) -> Mask:
        """The items known to be inside the group, or known to be outside. Of an unknown id, neither may be known."""
        known = self._members if inside else self._outsiders
        if name not in known:
            definition = self.definitions.get(name)
            if definition is None and self.lookup.is_an_id(name):
                members = self.with_ids([name.partition("=")[2]])
                known[name] = members if inside else self._rest(members, told_by_item=True)
            elif definition is None:
                attribute, values = self.lookup.group(name)
                column = self.table.attributes.get(attribute) if attribute is not None else self.table.labels
                column = column or Column.blank(len(self.table))
                known[name] = column.holding(*values) if inside else self._rest(column.holding(*values), column)
            elif isinstance(definition, NotGroup):
                known[name] = self._side(definition.group, not inside)
            elif isinstance(definition, AnyGroup | AllGroup):
                combine = np.logical_or if isinstance(definition, AnyGroup) == inside else np.logical_and
                known[name] = reduce(combine, (self._side(part, inside) for part in definition.groups))
            else:
                members, told_by_item = self._plain(name, definition)
                known[name] = members if inside else self._rest(members, told_by_item)
        return known[name]

    def _rest(self, members: Mask, told_by_item: Column | bool) -> Mask:
        rest = ~members
        if self._rows is not None:
            told = told_by_item.codes != 0 if isinstance(told_by_item, Column) else told_by_item
            rest &= (self._rows != NO_ROW) | told
        return rest if self.table.live is None else rest & self.table.live

    def _plain(self, name: str, definition: GroupDefinition) -> tuple[Mask, Column | bool]:
        """The members, and what tells whether an id that the collection lacks is one."""
        assert not isinstance(definition, NotGroup | AnyGroup | AllGroup)
        if isinstance(definition, ItemsGroup):
            return self.with_ids(definition.items), name in self._own_definitions
        if isinstance(definition, ScoreGroup | RankGroup):
            return self._by_score(name, definition), True
        if isinstance(definition, TopFractionGroup):
            return self._top(name, definition), False
        column, where = (
            self.column(definition.attribute),
            f"groups.{name}: the attribute {quoted(definition.attribute)}",
        )
        if isinstance(definition, RecentGroup):
            self.now = time.time() if self.now is None else self.now
            instants, codes = column.measures(where, as_instants=True)
            recent = (self.now - definition.within_days * DAY_SECONDS <= instants) & (instants <= self.now)
            return column.coded(codes[recent]), column
        if isinstance(definition, RangeGroup):
            measures, codes = column.measures(where, as_instants=definition.is_of_dates)
            return column.coded(codes[definition.contains(measures, name)]), column
        return column.holding(*self.lookup.values(definition.attribute, list(map(text_of, definition.values)))), column

    def _by_score(self, name: str, definition: ScoreGroup | RankGroup) -> Mask:
        if self._scored is None:
            self.unscored.append(name)
            return np.zeros(len(self.table), np.bool_)
        scores, places = self._scored
        if isinstance(definition, ScoreGroup):
            members = definition.score.contains(scores, name)
        else:
            ranks = np.argsort(-scores, kind="stable").argsort().astype(np.float64) + 1
            members = definition.original_rank.contains(ranks, name)
        return members if places is None else np.append(members, False).take(places)

    def _top(self, name: str, definition: TopFractionGroup) -> Mask:
        if self._stored is None:
            raise InvalidRequestError(f"groups.{name}: top_fraction needs a collection")
        if definition.attribute not in self._stored.attributes:
            self.lookup.note_attribute(definition.attribute)
            raise InvalidRequestError(
                f"groups.{name}: no item of the collection has the attribute {quoted(definition.attribute)}; "
                f"there are: {listing(self._stored.attributes)}"
            )
        top = self._stored.top_rows(definition.attribute, *_as_typed(definition.top_fraction))
        return top if self._rows is None else top.take(self._rows) & (self._rows != NO_ROW)


@lru_cache(maxsize=256)
def _as_typed(fraction: float) -> tuple[int, int]:
    """0.29 as 29/100, for in floating point 0.29 x 100 rounds down to 28."""
    return Fraction(repr(fraction)).as_integer_ratio()
