"""Named requirements, and the `Problem` that they make when each is allowed some shortfall.

A shortfall runs from 0 to 1: missed / required for floors and ratios, excess / achieved for ceilings and caps,
and 1 for a missed pin. Each kind of requirement is described here alone; the engines see only its rows and caps.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from math import inf

import numpy as np
from numpy.typing import NDArray

from fairslate.solver.problem import FREE, Cap, Floats, Problem, Rows

Mask = NDArray[np.bool_]

_NO_ROWS = Rows(np.empty((0, 0)), np.empty((0, 0)), np.empty(0), np.empty(0))


@dataclass(slots=True)
class _Named:
    name: str
    _: KW_ONLY
    priority: int = 0
    hard: bool = False


@dataclass(slots=True)
class Floor(_Named):
    """The members' ranks weigh at least `required` in all. With weights of 0 and 1, that is a least count."""

    members: Mask
    weights: Floats
    required: float
    slack: float = 0.0


@dataclass(slots=True)
class Ceiling(_Named):
    """The members' ranks weigh at most `limit` in all."""

    members: Mask
    weights: Floats
    limit: float
    slack: float = 0.0


@dataclass(slots=True)
class Ratio(_Named):
    """The members' ranks weigh at least `alpha` times as much as the others' ranks."""

    members: Mask
    others: Mask
    weights: Floats
    alpha: float
    slack: float = 0.0


@dataclass(slots=True)
class GroupCap(_Named):
    """A ceiling on each of many groups, or within windows. Each group has a shortfall of its own."""

    cap: Cap  # its limits include the slack


@dataclass(slots=True)
class Placement(_Named):
    """`item` stands at `rank`, which is below k."""

    item: int
    rank: int


@dataclass(slots=True)
class Absent(_Named):
    """A requirement that no list meets at all, such as a floor or a pin without a candidate."""


Requirement = Floor | Ceiling | Ratio | GroupCap | Placement | Absent


@dataclass(slots=True)
class Task:
    """Rank k = len(weights) of the items, 1 <= k <= len(scores). No two pins share an item or a rank."""

    scores: Floats
    weights: Floats
    requirements: Sequence[Requirement]

    def only(self, requirements: Sequence[Requirement]) -> Task:
        return Task(self.scores, self.weights, requirements)

    def pins_alone(self) -> Problem:
        pins = np.empty(len(self.weights), np.int64)
        pins.fill(FREE)
        for each in self.requirements:
            if type(each) is Placement:
                pins[each.rank] = each.item
        return Problem(self.scores, self.weights, _NO_ROWS, (), pins)

    def problem(self, allowed: Floats | None = None) -> Problem | None:
        """Return the problem, or None if an absent requirement has to hold.

        `allowed` holds the shortfall that each part may have: one part a requirement, or one a group of a `GroupCap`.
        """
        k, size = len(self.weights), len(self.requirements)
        coefficients, weights = np.empty((size, len(self.scores))), np.empty((size, k))
        lower: list[float] = []
        upper: list[float] = []
        caps = []
        pins = np.empty(k, np.int64)
        pins.fill(FREE)
        part = 0
        for requirement in self.requirements:
            if isinstance(requirement, GroupCap):
                cap = requirement.cap
                caps.append(cap if allowed is None else _loosened(cap, allowed[part : part + len(cap.limits)]))
                part += len(cap.limits)
                continue
            kept = 1.0 if allowed is None else 1.0 - float(allowed[part])
            part += 1
            if kept <= 0:
                continue
            if isinstance(requirement, Placement):
                pins[requirement.rank] = requirement.item
                continue
            if isinstance(requirement, Absent):
                return None
            row = len(lower)
            coefficients[row] = requirement.members
            weights[row] = requirement.weights
            if isinstance(requirement, Floor):
                lower.append(kept * requirement.required - requirement.slack)
                upper.append(inf)
            elif isinstance(requirement, Ceiling):
                lower.append(-inf)
                upper.append(requirement.limit / kept + requirement.slack)
            else:
                coefficients[row] -= kept * requirement.alpha * requirement.others
                lower.append(-requirement.slack)
                upper.append(inf)
        if len(lower) < size:
            coefficients, weights = coefficients[: len(lower)], weights[: len(lower)]
        rows = Rows(coefficients, weights, np.array(lower), np.array(upper))
        return Problem(self.scores, self.weights, rows, tuple(caps if len(caps) < 2 else _not_implied(caps)), pins)


def _loosened(cap: Cap, allowed: Floats) -> Cap:
    unlimited = cap.weights.sum() + len(cap.earlier) + 1
    limits = np.divide(cap.limits, 1 - allowed, out=np.full(len(allowed), unlimited), where=allowed < 1)
    return replace(cap, limits=limits)


def _not_implied(caps: list[Cap]) -> list[Cap]:
    """Leave out a cap whose groups another holds to the same limits in a wider window, as when policies pile up."""
    if len({id(cap.groups) for cap in caps}) == len(caps):
        return caps
    widest: dict[int, Cap] = {}
    for cap in sorted(caps, key=lambda cap: cap.window):
        widest[id(cap.groups)] = cap
    return [cap for cap in caps if cap is (wide := widest[id(cap.groups)]) or not _implies(wide, cap)]


def _implies(wide: Cap, narrow: Cap) -> bool:
    return (
        wide.offsets is narrow.offsets
        and np.array_equal(wide.weights, narrow.weights)
        and bool((wide.limits <= narrow.limits).all())
        and (not narrow.earlier or wide.earlier[-len(narrow.earlier) :] == narrow.earlier)
    )
