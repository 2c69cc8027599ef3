"""Floors on disjoint groups that compete for the same ranks."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fairslate.solver.budget import Budget
from fairslate.solver.claims import FINE, Claims
from fairslate.solver.measure import free_items
from fairslate.solver.problem import FREE, Floats, Indices, Problem
from fairslate.solver.task import Mask

MOST_FAMILIES = 20
TIGHT = 1e-3  # of the total weight: with more to spare, the search does well alone
NOISE = 1e-13  # of the total weight; a proof must not rest on less
MANY_FLOORS = 8

SURE_PART = 0.7  # of a set of ranks in a fractional sharing
EASING = 0.995  # of needs that cannot all be met


@dataclass(frozen=True, slots=True)
class Family:
    """Disjoint groups, the row that each comes from, and the least that their ranks must weigh."""

    rows: Indices
    groups: Mask
    needs: Floats
    weights: Floats


def tight_family(problem: Problem) -> Family | None:
    """Return several groups that take up nearly all of the list's own weights."""
    for family in _families(problem, problem.weights):
        if len(family.needs) > 1 and family.needs.sum() >= (1 - TIGHT) * problem.weights.sum():
            return family
    return None


def may_be_crowded(problem: Problem, part: float = 0.25) -> bool:
    """A test of microseconds: are there many floors, which ask for more than this part of the list?"""
    floors = len(problem.rows.lower)
    return floors >= MANY_FLOORS and bool(problem.rows.lower.clip(0).sum() > part * problem.rows.weights.sum() / floors)


def crowded(problem: Problem, least_groups: int = 2) -> bool:
    """Whether some groups go short if each rank, heaviest first, is simply given to the neediest."""
    families = (each for each in _all_families(problem) if len(each.needs) >= least_groups)
    return any(not _claims(family, problem).met_greedily() for family in families)


def overfull(problem: Problem, budget: Budget, effort: float) -> bool:
    """Whether some groups are proven to need more than the ranks can give."""
    limit = budget.effort_spent + effort
    families = _all_families(problem)
    return any(_claims(each, problem).refuted(budget, limit - budget.effort_spent) for each in families)


def overfull_rows(problem: Problem, budget: Budget, effort: float) -> Indices | None:
    """Return few rows that, with the pins, are proven to need more than the ranks can give."""
    for family in _all_families(problem):
        claims = _claims(family, problem)
        if claims.refuted(budget, effort):
            return family.rows[_neediest(claims, budget, effort / 8)]
    return None


def _neediest(claims: Claims, budget: Budget, effort: float) -> Indices:
    """Cut refuted claims down to as few of the largest as are still refuted."""
    counts = range(1, len(claims.needs))
    return claims.groups[: 1 + bisect_left(counts, True, key=lambda n: claims.only(slice(n)).refuted(budget, effort))]


def share_ranks(problem: Problem, budget: Budget, effort: float) -> Indices:
    """Return a list that meets or nearly meets the largest family of floors, whatever else it breaks.

    The sets that count most in the fractional sharing are handed out, and the rest is shared again.
    """
    family, limit = max(_all_families(problem), key=lambda each: len(each.needs)), budget.effort_spent + effort
    claims, ranking = _claims(family, problem), problem.pins.copy()
    ranks = np.flatnonzero(ranking == FREE)
    ranks = ranks[np.argsort(-family.weights[ranks], kind="stable")[: len(claims.weights)]]
    items = free_items(problem)
    while len(claims.needs) and len(ranks):
        sets = claims.priced(FINE, np.floor, budget, limit - budget.effort_spent)
        if sets is None:
            claims = replace(claims, needs=claims.needs * EASING)
            continue
        if not sets:
            break
        free, waiting = np.ones(len(ranks), np.bool_), np.ones(len(claims.needs), np.bool_)
        for part, chosen, served in sets:
            if (part > SURE_PART or free.all()) and free[chosen].all() and (served & waiting).any():
                group = int((served & waiting).argmax())
                members = items[family.groups[claims.groups[group], items]][: chosen.sum()]
                ranking[ranks[chosen][: len(members)]] = members
                free[chosen], waiting[group] = False, False
        ranks = ranks[free]
        claims = claims.only(waiting, free)
    empty = ranking == FREE
    ranking[empty] = items[~np.isin(items, ranking)][: empty.sum()]
    return ranking


def _claims(family: Family, problem: Problem) -> Claims:
    """What the groups still need after the pins, from the free ranks that weigh anything."""
    pinned = problem.pins != FREE
    in_place = family.groups[:, problem.pins[pinned]]
    needs = family.needs - in_place @ family.weights[pinned] - NOISE * family.weights.sum()
    order = np.argsort(-needs, kind="stable")[: np.count_nonzero(needs > 0)]
    sizes = np.count_nonzero(family.groups, axis=1) - in_place.sum(axis=1)
    weights = -np.sort(-family.weights[~pinned & (family.weights > 0)])
    return Claims(weights, order, needs[order], sizes[order])


def _all_families(problem: Problem) -> Iterator[Family]:
    """Rows compete where they weigh the ranks alike."""
    alike: dict[bytes, list[Floats]] = {}
    for weights in problem.rows.weights:
        alike.setdefault(weights.tobytes(), []).append(weights)
    for rows in sorted(alike.values(), key=len, reverse=True)[:MOST_FAMILIES]:
        if len(rows) > 1:
            yield from _families(problem, rows[0])


def _families(problem: Problem, weights: Floats) -> Iterator[Family]:
    rows, members, needs = _floors(problem, weights)
    packed = [int.from_bytes(row.tobytes()) for row in np.packbits(members, axis=1)]
    unused = set(range(len(needs)))
    for _ in range(MOST_FAMILIES):
        if not unused:
            return
        chosen, taken, first = [], 0, min(unused)
        for floor in [*range(first, len(needs)), *range(first)]:
            if not packed[floor] & taken:
                chosen.append(floor)
                taken |= packed[floor]
        unused -= set(chosen)
        yield Family(rows[chosen], members[chosen], needs[chosen], weights)


def _floors(problem: Problem, weights: Floats) -> tuple[Indices, Mask, Floats]:
    """Read each row that has these weights and two coefficients as floors on the one side or the other."""
    rows, total = problem.rows, weights.sum()
    low, high = rows.coefficients.min(axis=1), rows.coefficients.max(axis=1)
    above, below = rows.coefficients == high[:, None], rows.coefficients == low[:, None]
    plain = np.flatnonzero((low < high) & (above | below).all(axis=1) & (rows.weights == weights).all(axis=1))
    needs = np.stack([rows.lower - low * total, high * total - rows.upper], axis=1)[plain] / (high - low)[plain, None]
    row, side = np.nonzero(needs > 0)
    return plain[row], np.where(side[:, None], below[plain[row]], above[plain[row]]), needs[row, side]
