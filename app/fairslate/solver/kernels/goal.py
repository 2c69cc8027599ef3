"""When the search may stop."""

from typing import NamedTuple

import numpy as np

from fairslate.solver.kernels.draft import Draft
from fairslate.solver.kernels.jit import kernel
from fairslate.solver.kernels.model import Model

PRECISION = 1e-11  # losses closer than this share of the loss, or of the scores' resolution, count as equal


class Goal(NamedTuple):
    max_gap: float
    noise: float
    worst_loss: float  # no list at all loses this much


@kernel
def new_goal(model: Model, max_gap: float) -> Goal:
    total = lowest = highest = 0.0
    for weight in model.positions.weight:
        total += weight
    for score in model.items.score:
        lowest, highest = min(lowest, score), max(highest, score)
    resolution = model.items.resolution
    worst_loss = 2.0 * (total + 1.0) * (highest - lowest + resolution)
    return Goal(max_gap=max_gap, noise=PRECISION * resolution * total, worst_loss=worst_loss)


@kernel
def useless_loss(goal: Goal, draft: Draft) -> float:
    """A list that loses this much improves on nothing, so ruling it out leaves no gap."""
    return float(min(draft.best_loss, goal.worst_loss) + goal.noise)


@kernel
def cutoff(goal: Goal, draft: Draft) -> float:
    """A subproblem that cannot lose less than this is not worth searching."""
    loss = draft.best_loss
    if loss == np.inf:
        return goal.worst_loss
    return 0.0 if goal.max_gap >= 1.0 else loss * (1.0 - 0.999 * goal.max_gap - PRECISION / 2) - goal.noise / 2
