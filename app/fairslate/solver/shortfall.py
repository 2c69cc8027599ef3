"""How far a list falls short of each part of a task, in levels from 0 (met) to `MISSED` (not met at all).

A requirement is one part, except that a `GroupCap` has a part for each group. A level does not tell one breach
of a spacing or of a cap of zero from many, so caps also have an excess: what they hold beyond the limit in all windows.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from fairslate.solver.measure import cap_loads, window_starts
from fairslate.solver.problem import Floats, Indices, Problem, Rows
from fairslate.solver.task import Absent, Ceiling, Floor, GroupCap, Mask, Placement, Ratio, Requirement, Task

MISSED = 128  # a power of two, so that a count at exactly its allowed shortfall is not lost to rounding
FLAT_SHORTFALL = 0.9
ROUNDING = 1e-13
MOST_CELLS = 500_000  # items x rows


def parts(requirement: Requirement) -> int:
    return len(requirement.cap.limits) if isinstance(requirement, GroupCap) else 1


def problem_at(task: Task, levels: Indices) -> Problem:
    problem = task.problem(levels / MISSED)
    assert problem is not None  # an absent requirement is never below MISSED
    return problem


def excess_above(weights: Floats) -> float:
    """The shortfall from which a cap with these weights adds to the total excess.

    Below it, the level of a cap on exposure tells the excess closely, and to shave off the rest would waste utility.
    """
    counted = weights[weights > 0]
    return 0.0 if (counted == counted[:1]).all() else FLAT_SHORTFALL


def has_excess(task: Task, ranking: Indices) -> bool:
    return next(_excesses(task, ranking), None) is not None


def no_more_excess(task: Task, problem: Problem, ranking: Indices) -> Problem | None:
    """Add rows that this list keeps, and that no list with more excess does. None: they would be too many."""
    room = MOST_CELLS // len(task.scores)
    added = list(islice(_excesses(task, ranking), room + 1))
    if not added or len(added) > room:
        return None if added else problem
    members, weights, loads = zip(*added, strict=True)
    rows = problem.rows
    coefficients, lower = np.vstack([rows.coefficients, *members]), np.append(rows.lower, [-np.inf] * len(loads))
    upper = np.append(rows.upper, np.multiply(loads, 1 + ROUNDING))
    return replace(problem, rows=Rows(coefficients, np.vstack([rows.weights, *weights]), lower, upper))


def _excesses(task: Task, ranking: Indices) -> Iterator[tuple[Mask, Floats, float]]:
    """For each group with an excess, its members, weights for the ranks, and what the list's members weigh by those."""
    for each in task.requirements:
        if isinstance(each, Ceiling):
            load = float(each.weights @ each.members[ranking])
            if load * (1 - excess_above(each.weights)) > each.limit + each.slack:
                yield each.members, each.weights, load
        elif isinstance(each, GroupCap):
            cap, loads = each.cap, cap_loads(each.cap, ranking)
            for group in np.flatnonzero(loads * (1 - excess_above(cap.weights)) > cap.limits):
                members = np.zeros(len(task.scores), np.bool_)
                members[cap.offsets.searchsorted(np.flatnonzero(cap.groups == group), "right") - 1] = True
                if len(window_starts(cap)) > 1:  # the group keeps to the ranks that it has
                    yield members, cap.weights * ~members[ranking], 0.0
                else:
                    yield members, cap.weights, float(loads[group])


def least_level(requirement: Requirement) -> int:
    """A level that no list gets below, from the number of members alone. It settles absent and scarce groups."""
    if isinstance(requirement, Absent):
        return MISSED
    if isinstance(requirement, Placement | GroupCap):
        return 0
    weights = requirement.weights.copy()
    weights.sort()
    k, n = len(weights), len(requirement.members)
    members = np.count_nonzero(requirement.members)
    if isinstance(requirement, Ceiling):
        return _level_at(requirement, weights[: max(k - (n - members), 0)].sum(), 0.0)
    others = np.count_nonzero(requirement.others) if isinstance(requirement, Ratio) else 0
    unavoidable = weights[: k - (n - others)].sum() if k > n - others else 0.0
    return _level_at(requirement, weights[max(k - members, 0) :].sum(), unavoidable)


def levels_of(task: Task, ranking: Indices) -> Indices:
    """The level of each part in a list that meets the hard requirements."""
    levels: list[int] = []
    for each in task.requirements:
        if each.hard:
            levels += [0] * parts(each)
        elif isinstance(each, GroupCap):
            loads = cap_loads(each.cap, ranking)
            levels += map(_level, (loads - each.cap.limits).tolist(), loads.tolist(), strict=True)
        elif isinstance(each, Absent | Placement):
            levels.append(0 if isinstance(each, Placement) and ranking[each.rank] == each.item else MISSED)
        else:
            others = float(each.weights @ each.others[ranking]) if isinstance(each, Ratio) else 0.0
            levels.append(_level_at(each, float(each.weights @ each.members[ranking]), others))
    return np.array(levels, np.int64)


def _level_at(requirement: Floor | Ceiling | Ratio, achieved: float, others: float) -> int:
    if isinstance(requirement, Ceiling):
        return _level(achieved - requirement.slack - requirement.limit, achieved - requirement.slack)
    required = requirement.required if isinstance(requirement, Floor) else requirement.alpha * others
    return _level(required - requirement.slack - achieved, required)


def _level(missed: float, whole: float) -> int:
    return min(math.ceil(missed / whole * MISSED), MISSED) if missed > 0 else 0
