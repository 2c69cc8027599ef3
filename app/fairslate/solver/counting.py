"""Proofs by counting alone: floors on disjoint groups that overfill the list, and caps that cannot fill it."""

from collections.abc import Iterator

import numpy as np

from fairslate.solver.problem import Floats, Problem
from fairslate.solver.task import Mask

MOST_FAMILIES = 20
TIGHT = 1e-3  # of the total weight: with more to spare, the search does well alone
NOISE = 1e-13  # of the total weight; a proof must not rest on less


def tight_family(problem: Problem) -> tuple[Mask, Floats] | None:
    """Return several disjoint groups, with their needs, that take up nearly all of the weight."""
    for groups, needs in _disjoint_families(problem):
        if len(needs) > 1 and needs.sum() >= (1 - TIGHT) * problem.weights.sum():
            return groups, needs
    return None


def overfull(problem: Problem) -> bool:
    """Whether some disjoint groups need more weight or more ranks than there are.

    The j heaviest ranks go to at most j groups. At best those are the neediest, and the others share the rest.
    """
    above = np.append(0.0, np.cumsum(np.sort(problem.weights)[::-1]))
    k = len(problem.weights)
    for _, needs in _disjoint_families(problem):
        needs = np.sort(needs)[::-1] - NOISE * above[-1]
        for j in range(min(len(needs), k + 1)):
            fewest_ranks = np.maximum(np.searchsorted(above, needs[j:] + above[j]) - j, 0)
            if needs[j:].sum() > above[-1] - above[j] or fewest_ranks.sum() > k - j:
                return True
    return False


def underfull(problem: Problem) -> bool:
    """Whether what some cap on counts lets its groups have, with the items of no group, is too little.

    That is tried for the first window and for the whole list.
    """
    for cap in problem.caps:
        if ((cap.weights == 0) | (cap.weights == 1)).all():
            sizes, most = np.bincount(cap.groups, minlength=len(cap.limits)), np.floor(cap.limits)
            ungrouped = np.count_nonzero(np.diff(cap.offsets) == 0)
            for length in {min(cap.window, len(cap.weights)), len(cap.weights)}:
                windows, rest = divmod(length, cap.window)
                room = np.minimum(sizes, windows * most + np.minimum(most, rest))
                if room.sum() + ungrouped < cap.weights[:length].sum():
                    return True
    return False


def _disjoint_families(problem: Problem) -> Iterator[tuple[Mask, Floats]]:
    """Yield sets of disjoint groups, one a row, with the least exposure that each needs."""
    members, needs = _floors(problem)
    packed = [int.from_bytes(row.tobytes()) for row in np.packbits(members, axis=1)]
    unused = set(range(len(needs)))
    for _ in range(MOST_FAMILIES):
        if not unused:
            return
        family, taken, first = [], 0, min(unused)
        for floor in [*range(first, len(needs)), *range(first)]:
            if not packed[floor] & taken:
                family.append(floor)
                taken |= packed[floor]
        unused -= set(family)
        yield members[family], needs[family]


def _floors(problem: Problem) -> tuple[Mask, Floats]:
    """Read each row that has the list's own weights and two coefficients as floors on the one side or the other."""
    rows, total = problem.rows, problem.weights.sum()
    low, high = rows.coefficients.min(axis=1), rows.coefficients.max(axis=1)
    above, below = rows.coefficients == high[:, None], rows.coefficients == low[:, None]
    plain = np.flatnonzero((low < high) & (above | below).all(axis=1) & (rows.weights == problem.weights).all(axis=1))
    needs = np.stack([rows.lower - low * total, high * total - rows.upper], axis=1)[plain] / (high - low)[plain, None]
    row, side = np.nonzero(needs > 0)
    return np.where(side[:, None], below[plain[row]], above[plain[row]]), needs[row, side]
