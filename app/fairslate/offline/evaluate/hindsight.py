"""A proven bound on the utility of any way to deliver given amounts, even with the future known.

For any prices of at least zero, the best lists for utility + price x (amount - goal) are worth no less than any lists
that reach the goals. So every trial of prices gives a true bound, and the search only makes it tighter.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from fairslate.ledger.arrays import Floats, Numbers
from fairslate.offline.evaluate.kernels import best_lists

_TRIALS = 120


class Market(NamedTuple):
    """The rows of all the lists. `weights` fall within a list; `scales` turn them into the ledger's, whose top is 1."""

    starts: Numbers
    scores: Floats
    scales: Floats
    weight_starts: Numbers
    weights: Floats


def most_utility(
    market: Market, by_exposure: sparse.csr_array, by_impression: sparse.csr_array, goals: Floats
) -> float:
    """Goal g asks that `by_exposure[g]` x each row's exposure + `by_impression[g]` x its being shown reach it."""
    exposure = np.empty(len(market.scores))
    firsts, lasts = market.starts[:-1], market.starts[1:] - 1
    span = float(np.median(np.abs(market.scores[firsts] - market.scores[lasts]) / market.scales[firsts])) or 1.0
    sizes = np.maximum(np.abs(goals), 1.0)
    units = 0.1 * span / np.sqrt(sizes / sizes.max(initial=1.0))  # so that the dual is about as steep every way
    bounds = []

    def dual(steps: Floats) -> tuple[float, Floats]:
        prices = np.maximum(steps, 0) * units
        values = market.scores + market.scales * (prices @ by_exposure)
        best_lists(market.starts, values, prices @ by_impression, market.weight_starts, market.weights, exposure)
        weights = np.maximum(exposure, 0)
        surplus = by_exposure @ (weights * market.scales) + by_impression @ (exposure >= 0) - goals
        bounds.append(float(weights @ market.scores + prices @ surplus))
        return (bounds[-1] - bounds[0]) / span, surplus * units / span

    dual(start := np.zeros(len(goals)))
    if len(goals):
        options = {"maxfun": _TRIALS, "ftol": 1e-7}
        minimize(dual, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(goals), options=options)
    return min(bounds)
