"""What boosts add to each candidate's score."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from fairslate.domain.groups import Groups

Boosts = Mapping[str, float]


def boost_of_each(groups: Groups, boosts: Boosts) -> NDArray[np.float64]:
    """Plain values are added a column at a time, as there may be hundreds. A penalty reaches what a cap would."""
    added, left = np.zeros(len(groups.table)), set(boosts)
    for attribute, names in _by_attribute(tuple(boosts)).items():
        if plain := groups.lookup.plain_values(attribute, names):
            column = groups.column(attribute)
            amounts = {value: boosts[names[value]] for value in plain & column.holders.keys()}
            added += np.array([sum(map(amounts.get, cell, repeat(0.0))) for cell in column.cells]).take(column.codes)
            left.difference_update(map(names.__getitem__, plain))
    for name in sorted(left):
        added += boosts[name] * (groups.capped(name) if boosts[name] < 0 else groups.members(name))
    return added


@lru_cache(maxsize=32)
def _by_attribute(names: tuple[str, ...]) -> dict[str | None, dict[str, str]]:
    """For each attribute (None: the labels), the name of each value."""
    found: dict[str | None, dict[str, str]] = {}
    for name in sorted(names):
        attribute, equals, value = name.partition("=")
        found.setdefault(attribute if equals else None, {})[value if equals else name] = name
    return found
