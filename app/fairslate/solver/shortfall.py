"""How far a list falls short of each part of a task, in levels from 0 (met) to `MISSED` (not met at all).

A requirement is one part, except that a `GroupCap` has a part for each group.
"""

import math

import numpy as np

from fairslate.solver.measure import cap_loads
from fairslate.solver.problem import Indices
from fairslate.solver.task import Absent, Ceiling, Floor, GroupCap, Placement, Ratio, Requirement, Task

MISSED = 128  # a power of two, so that a count at exactly its allowed shortfall is not lost to rounding


def parts(requirement: Requirement) -> int:
    return len(requirement.cap.limits) if isinstance(requirement, GroupCap) else 1


def levels_of(task: Task, ranking: Indices) -> Indices:
    levels: list[int] = []
    for each in task.requirements:
        if isinstance(each, GroupCap):
            loads, limits = cap_loads(each.cap, ranking), each.cap.limits
            over = np.flatnonzero(loads > limits)
            of_groups = np.zeros(len(loads), np.int64)
            of_groups[over] = [_level(loads[group] - limits[group], loads[group]) for group in over]
            levels += of_groups.tolist()
        elif isinstance(each, Placement | Absent):
            levels.append(0 if isinstance(each, Placement) and ranking[each.rank] == each.item else MISSED)
        else:
            others = float(each.weights @ each.others[ranking]) if isinstance(each, Ratio) else 0.0
            levels.append(_level_at(each, float(each.weights @ each.members[ranking]), others))
    return np.array(levels, np.int64)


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


def _level_at(requirement: Floor | Ceiling | Ratio, achieved: float, others: float) -> int:
    if isinstance(requirement, Ceiling):
        return _level(achieved - requirement.slack - requirement.limit, achieved - requirement.slack)
    required = requirement.required if isinstance(requirement, Floor) else requirement.alpha * others
    return _level(required - requirement.slack - achieved, required)


def _level(missed: float, whole: float) -> int:
    return min(math.ceil(missed / whole * MISSED), MISSED) if missed > 0 else 0
