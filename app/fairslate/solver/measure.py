"""What one list achieves, in floating point."""

import numpy as np

from fairslate.solver.problem import FREE, Cap, Floats, Indices, Problem
from fairslate.solver.search import unconstrained


def groups_of(cap: Cap, item: int) -> list[int]:
    return cap.groups[cap.offsets[item] : cap.offsets[item + 1]].tolist()  # type: ignore[no-any-return]


def carried(cap: Cap, group: int, start: int) -> int:
    """Count the group's items on earlier pages in a window that starts at rank `start`, which may be negative."""
    return sum(group in groups for groups in cap.earlier[start:]) if start < 0 else 0


def window_starts(cap: Cap) -> range:
    """The windows that no other window contains."""
    return range(-min(len(cap.earlier), cap.window - 1), max(len(cap.weights) - cap.window, 0) + 1)


def cap_loads(cap: Cap, ranking: Indices) -> Floats:
    """Return each group's fullest window, among those that end on one of its items."""
    sizes = cap.offsets[ranking + 1] - cap.offsets[ranking]
    ranks = np.arange(len(ranking)).repeat(sizes)
    groups = cap.groups[np.arange(len(ranks)) + (cap.offsets[ranking] - sizes.cumsum() + sizes)[ranks]]
    weights = cap.weights[ranks]
    if len(window_starts(cap)) == 1:
        return np.bincount(groups, weights, len(cap.limits)).astype(np.float64)

    # All groups go on one line, too far apart for a window to reach from one to the next.
    stride = len(cap.earlier) + len(ranking) + cap.window
    earlier = [group * stride + rank for rank, held in enumerate(cap.earlier, -len(cap.earlier)) for group in held]
    ends = groups * stride + ranks
    places = np.append(np.array(earlier, np.int64), ends)
    order = places.argsort()
    places, sums = places[order], np.append(0.0, np.append(np.ones(len(earlier)), weights)[order].cumsum())
    held = sums[places.searchsorted(ends, "right")] - sums[places.searchsorted(ends - cap.window, "right")]
    loads = np.zeros(len(cap.limits))
    np.maximum.at(loads, groups, held * (weights > 0))
    return loads


def holds(problem: Problem, ranking: Indices) -> bool:
    rows = problem.rows
    sums = (rows.coefficients[:, ranking] * rows.weights).sum(axis=1)
    return bool(
        ((rows.lower <= sums) & (sums <= rows.upper)).all()
        and ((problem.pins == FREE) | (problem.pins == ranking)).all()
        and all((cap_loads(cap, ranking) <= cap.limits).all() for cap in problem.caps)
    )


def free_ranks(problem: Problem) -> Indices:
    """The ranks without a pin, heaviest first."""
    ranks = np.flatnonzero(problem.pins == FREE)
    return ranks[np.argsort(-problem.weights[ranks], kind="stable")]


def free_items(problem: Problem) -> Indices:
    """The items without a pin, best first."""
    items = np.argsort(-problem.scores, kind="stable")
    return items[~np.isin(items, problem.pins)]


def costs(scores: Floats, weights: Floats) -> Floats:
    """Split the loss against the sorted list into terms that are never negative, so that no digits cancel.

    Scores and weights both descend. Entry [i, r] is the cost of item i at rank r, and the last column that of leaving
    it out. Each drop in weight from one rank to the next is paid by the items on the wrong side of it, in proportion
    to how far their scores are from the score that belongs there.
    """
    k = len(weights)
    beyond = (scores[:, None] - scores[:k]) * -np.diff(weights, append=0.0)
    result = np.zeros((len(scores), k + 1))
    result[:, 1:] += np.cumsum(np.maximum(beyond, 0), axis=1)
    result[:, :k] += np.cumsum(np.maximum(-beyond, 0)[:, ::-1], axis=1)[:, ::-1]
    return result


def loss_of(problem: Problem, ranking: Indices) -> float:
    """The utility given up against the unconstrained list, from differences of scores so that an offset cancels."""
    return max(float((problem.scores[unconstrained(problem)] - problem.scores[ranking]) @ problem.weights), 0.0)
