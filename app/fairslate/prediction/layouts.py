"""Groupings are laid out once for a version of a collection, and then serve every query."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from hashlib import blake2b
from weakref import WeakKeyDictionary

import numpy as np

from fairslate.catalog.collection import Collection
from fairslate.domain.definitions import Definitions, RecentGroup
from fairslate.domain.errors import InvalidRequestError, listing, quoted
from fairslate.domain.groups import Groups
from fairslate.domain.limits import Limits
from fairslate.prediction.grouping import Grouping, by_values, of_members

UNKNOWN = "unknown"
MOST_GROUPINGS = 32  # callers choose the groups, so only so many are remembered
MOST_ROWS_IN_GROUPINGS = 8_000_000


_groupings: WeakKeyDictionary[Collection, dict[Hashable, Grouping]] = WeakKeyDictionary()


class Layouts:
    """Finds or builds a request's groupings. Building is work that grows with the items."""

    def __init__(self, collection: Collection, definitions: Definitions, limits: Limits) -> None:
        self.collection = collection
        self._definitions = definitions
        self.limits = limits
        self._known = _groupings.setdefault(collection, {})
        self.unmatched: set[str] = set()  # of the groupings that were handed out

    def has(self, attribute: str | None, names: list[str]) -> bool:
        """Whether the grouping by that attribute, or else of those names, is laid out already."""
        return (self._key(names) if attribute is None else attribute, True) in self._known

    def by(self, attribute: str, with_rest: bool = True) -> Grouping:
        """One group for each value in use and, if some items have none, the group `unknown`."""
        key = attribute, with_rest
        if grouping := self._known.get(key):
            self.unmatched.update(grouping.unmatched)
            return grouping
        groups = self._resolver()
        values = [value for value in self._values(attribute, groups) if with_rest or value is not None]
        name_of = {value: UNKNOWN if value is None else value for value in values}
        self.limits.enforce("max_predicted_groups", len(name_of), f"by: values of {quoted(attribute)}")
        return self._remember(key, groups, by_values(self.collection, attribute, name_of))

    def named(self, names: list[str], with_rest: bool = True) -> Grouping:
        """These groups and, if some items are in none of them, the group `unknown`."""
        names = list(dict.fromkeys(names))
        key = self._key(names), with_rest
        if grouping := self._known.get(key):
            self.unmatched.update(grouping.unmatched)
            return grouping
        self.limits.enforce("max_predicted_groups", len(names), "groups")
        groups, rest = self._resolver(), rest_name(names) if with_rest else None
        if (attribute := _only_attribute(names, groups)) is not None:  # Then its histograms serve these groups too.
            name_of: dict[str | None, str] = {name.partition("=")[2]: name for name in names}
            others = [value for value in self._values(attribute, groups) if value not in name_of] if rest else []
            # Histograms are by value, so they cannot leave an item with several values out of the rest.
            if others in ([], [None]) or all(len(cell) <= 1 for cell in groups.column(attribute).cells):
                name_of |= dict.fromkeys(others, rest or "")
                return self._remember(key, groups, by_values(self.collection, attribute, name_of))
        self.limits.enforce("max_prediction_size", groups.size_of(names) * self.collection.size, "items x groups")
        return self._remember(
            key, groups, of_members(self.collection, names, map(groups.members, names), rest, self.limits)
        )

    def _values(self, attribute: str, groups: Groups) -> list[str | None]:
        """The values in use, and None if some items have none."""
        column = groups.column(attribute)
        if attribute not in self.collection.table.attributes:
            known = listing(self.collection.table.attributes)
            raise InvalidRequestError(f"by: no item has the attribute {quoted(attribute)}; there are: {known}")
        is_empty = np.array([not cell for cell in column.cells])
        blank = (is_empty.take(column.codes) & self.collection.live).any()
        return [*self.collection.table.values_of(attribute), *([None] if blank else [])]

    def _key(self, names: list[str]) -> bytes:
        """A digest, as definitions may list a million ids. Groups by recency are laid out anew each minute."""
        definitions = [*self._definitions.values(), *self.collection.groups.values()]
        minute = time.time() // 60 if any(isinstance(each, RecentGroup) for each in definitions) else 0
        return blake2b(repr((list(dict.fromkeys(names)), self._definitions, minute)).encode()).digest()

    def _resolver(self) -> Groups:
        table = self.collection.table
        return Groups(table, self._definitions, table, self.collection.groups)

    def _remember(self, key: Hashable, groups: Groups, grouping: Grouping) -> Grouping:
        grouping = replace(grouping, unmatched=[*groups.lookup.unmatched, *groups.unscored])
        self.unmatched.update(grouping.unmatched)
        if groups.now is not None:  # its members change with the time
            return grouping
        held = sum(len(codes) + len(groups) for codes, _, groups in [g.membership for g in list(self._known.values())])
        if len(self._known) >= MOST_GROUPINGS or held > MOST_ROWS_IN_GROUPINGS:
            self._known.clear()
        self._known[key] = grouping
        return grouping


def rest_name(names: Sequence[str]) -> str:
    """What the items in none of these groups are called."""
    name = UNKNOWN
    while name in names:
        name += "_"
    return name


def _only_attribute(names: list[str], groups: Groups) -> str | None:
    """The attribute, when every name plainly stands for one of its values."""
    attribute = names[0].partition("=")[0]
    column = groups.table.attributes.get(attribute)
    plain = set() if column is None else {f"{attribute}={value}" for value in column.holders}
    return attribute if plain.issuperset(names) and groups.definitions.keys().isdisjoint(names) else None
