"""What boosts add to each candidate's score."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from math import inf, nextafter

import numpy as np
from numpy.typing import NDArray

from fairslate.domain.groups import Groups

Boosts = Mapping[str, float]

LEAVE_OUT = -1e300  # the lowest boost, which leaves a group out of the list as `exclude` does
DROWNING = 1e6  # a boost of so many times the scores' spread may round their differences away


def boosted(scores: NDArray[np.float64], groups: Groups, boosts: Boosts) -> NDArray[np.float64]:
    added = _boost_of_each(groups, boosts)
    sums = scores + added
    if len(scores) and np.abs(added).max() / DROWNING > scores.max() - scores.min() > 0:
        _keep_apart(sums, scores)
    return sums


def _keep_apart(sums: NDArray[np.float64], scores: NDArray[np.float64]) -> None:
    """Where rounding made different scores equal, the better is raised by the least that a float can be."""
    for lower, higher in pairwise(np.lexsort((scores, sums)).tolist()):
        if sums[higher] <= sums[lower]:
            sums[higher] = sums[lower] if scores[higher] == scores[lower] else nextafter(sums[lower], inf)


def _boost_of_each(groups: Groups, boosts: Boosts) -> NDArray[np.float64]:
    """Plain values are added a column at a time, as there may be hundreds. A penalty reaches what a cap would."""
    added = np.zeros(len(groups.table))
    left: list[str] = []
    for attribute, (names, amounts) in _by_attribute(tuple(boosts.items())).items():
        others = groups.lookup.not_plain(attribute, names)
        if len(others) < len(names):
            added += groups.column(attribute).sums({**amounts, **dict.fromkeys(others, 0.0)} if others else amounts)
        left += map(names.__getitem__, others)
    for name in sorted(left):
        added += boosts[name] * (groups.capped(name) if boosts[name] < 0 else groups.members(name))
    return added


@lru_cache(maxsize=32)
def _by_attribute(boosts: tuple[tuple[str, float], ...]) -> dict[str | None, tuple[dict[str, str], dict[str, float]]]:
    """For each attribute (None: the labels), the name and the boost of each value."""
    found: dict[str | None, tuple[dict[str, str], dict[str, float]]] = {}
    for name, amount in sorted(boosts):
        attribute, equals, value = name.partition("=")
        names, amounts = found.setdefault(attribute if equals else None, ({}, {}))
        names[value if equals else name], amounts[value if equals else name] = name, amount
    return found
