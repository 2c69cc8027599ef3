"""The best lists at fixed prices."""

import numpy as np
from numba import njit

from fairslate.ledger.arrays import Floats, Numbers


@njit(cache=True)
def best_lists(
    starts: Numbers, values: Floats, bonuses: Floats, weight_starts: Numbers, weights: Floats, exposure: Floats
) -> None:
    """For each list, choose the items that make the sum of weight x value + bonus largest, and note their weights.

    List t has the rows from `starts[t]` and the falling weights from `weight_starts[t]`. A row left out gets -1.
    Whichever items are chosen stand in the order of their values, so one pass in that order decides on each.
    """
    exposure[:] = -1.0
    for t in range(len(starts) - 1):
        own = weights[weight_starts[t] : weight_starts[t + 1]]
        rows = starts[t] + np.argsort(-values[starts[t] : starts[t + 1]])
        if not bonuses[starts[t] : starts[t + 1]].any():
            exposure[rows[: len(own)]] = own
            continue
        best = np.full(len(own) + 1, -np.inf)  # by the number of ranks filled
        best[0] = 0.0
        is_taken = np.zeros((len(rows), len(own)), np.bool_)
        for at in range(len(rows)):
            for rank in range(min(at, len(own) - 1), -1, -1):
                total = best[rank] + own[rank] * values[rows[at]] + bonuses[rows[at]]
                if total > best[rank + 1]:
                    best[rank + 1], is_taken[at, rank] = total, True
        rank = len(own) - 1
        for at in range(len(rows) - 1, -1, -1):
            if rank >= 0 and is_taken[at, rank]:
                exposure[rows[at]] = own[rank]
                rank -= 1
