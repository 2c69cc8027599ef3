"""When the search may stop."""

from typing import NamedTuple

import numpy as np

from fairslate.solver.kernels.arrays import numbered, select_best, zeros
from fairslate.solver.kernels.draft import Draft
from fairslate.solver.kernels.jit import allocating, kernel
from fairslate.solver.kernels.model import Model
from fairslate.solver.problem import Floats

JUMP = 20.0
PRECISION = 1e-11  # losses closer than this share of the loss, or of the scores' resolution, count as equal


class Goal(NamedTuple):
    max_gap: float
    stake: float  # a larger loss allows no larger gap
    noise: float
    worst_loss: float  # no list at all loses this much


@allocating
def _measure_stake(scores: Floats, weights: Floats) -> float:
    """The utility that the choice among the best candidates is about: the spread of their scores x the total weight.

    A jump far larger than is usual between neighbours, as a boost makes, counts as only `JUMP` usual ones.
    """
    best, gaps, count, found = numbered(len(scores)), zeros(len(scores)), len(weights) // 2 + 2, 0
    while True:
        count, found = min(4 * count, len(scores)), 0
        select_best(scores, best, count)
        for place in range(1, count):
            gaps[found] = scores[best[place - 1]] - scores[best[place]]
            found += int(gaps[found] > 0.0)
        if found >= max(len(weights), 7) or count == len(scores):
            break
    if found == 0:
        return 1.0
    by_size, spread, total = numbered(found), 0.0, 0.0
    select_best(gaps, by_size, found)
    for gap in gaps[:found]:
        spread += min(gap, JUMP * gaps[by_size[found // 2]])
    for weight in weights:
        total += weight
    return spread * total


@allocating
def new_goal(model: Model, max_gap: float) -> Goal:
    total = lowest = highest = 0.0
    for weight in model.positions.weight:
        total += weight
    for score in model.items.score:
        lowest, highest = min(lowest, score), max(highest, score)
    resolution = model.items.resolution
    stake = _measure_stake(model.items.score, model.positions.weight)
    worst_loss = 2.0 * (total + 1.0) * (highest - lowest + resolution)
    return Goal(max_gap=max_gap, stake=stake, noise=PRECISION * resolution * total, worst_loss=worst_loss)


@kernel
def useless_loss(goal: Goal, draft: Draft) -> float:
    """A list that loses this much improves on nothing, so ruling it out leaves no gap."""
    return float(min(draft.best_loss, goal.worst_loss) + goal.noise)


@kernel
def tolerance(goal: Goal, loss: float) -> float:
    return 0.999 * goal.max_gap * min(loss, goal.stake) + (PRECISION * loss + goal.noise) / 2


@kernel
def cutoff(goal: Goal, draft: Draft) -> float:
    """A subproblem that cannot lose less than this is not worth searching."""
    loss = draft.best_loss
    if loss == np.inf:
        return goal.worst_loss
    return 0.0 if goal.max_gap >= 1.0 else loss - tolerance(goal, loss)
