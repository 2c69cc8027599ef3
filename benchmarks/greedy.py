"""The loop that one would write in place of fairslate. It reads a request through `peers.Program` alone."""

import numpy as np

from benchmarks.peers import Program


def greedy(program: Program) -> list | None:
    """Give each rank the best item that fits; if some floor is behind its pace, the best that also helps such a floor.

    Return None if that ends in a list which breaks a rule.
    """
    k, lower = len(program.weights), program.lower
    columns, sums, ids = program.matrix.tocsc(), np.zeros(len(lower)), []
    is_floor = np.isfinite(lower) & (np.arange(len(lower)) >= k)  # the first k rows only fill the ranks
    # What each row can collect at each rank, which sets its pace.
    room = np.stack([abs(columns[:, rank::k]).max(axis=1).toarray() for rank in range(k)], axis=1)
    pace = room.cumsum(axis=1) / np.maximum(room.sum(axis=1, keepdims=True), 1e-300)
    for rank in range(k):
        adds = columns[:, rank::k].toarray()  # rows x items, best item first
        fits = (sums[:, None] + adds <= program.upper[:, None]).all(axis=0)
        behind = is_floor & (sums < np.where(is_floor, lower, 0) * pace[:, rank])
        helps = fits & (adds[behind] > 0).any(axis=0)
        if not fits.any():
            return None
        item = (helps if helps.any() else fits).argmax()
        sums += adds[:, item]
        ids.append(program.items[item]["id"])
    return ids if program.admits(ids) else None
