"""A proof that the ranks cannot be shared out among disjoint groups so that each gets the weight that it needs.

That is bin covering. Put any prices on the ranks: if the groups' cheapest sufficient sets cost more in all than the
ranks do, no sharing exists. The best prices are the duals of the linear programme over all sufficient sets (Gilmore
and Gomory, 1961), which a simplex finds here, with a knapsack to name each next set. Weights are rounded up and the
proof is checked afresh from the prices, so neither rounding nor a slip in the simplex can make it false.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from fairslate.solver.kernels import arrays, jit
from fairslate.solver.kernels.arrays import fill, zero_matrix, zeros
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.problem import Floats, Indices

MARGIN = 1e-7
UNREACHABLE = 1e6  # the cost of a need that no set meets; prices are at most 1


@record
class CoverTableau:
    """There is a row for each rank, and then one for each kind of group."""

    columns: Floats  # one a line
    values: Floats
    inverse: Floats
    duals: Floats
    change: Floats  # of the values, for each unit of the column that enters


@kernel
def _price_sets(weights: Indices, prices: Floats, layers: int, table: Floats) -> None:
    """table[r x layers + c, w] is the least price of ranks below r that weigh w or more, with at most c of them.

    The last layer allows any number.
    """
    for rank in range(len(weights)):
        price, weight = prices[rank], min(weights[rank], table.shape[1])
        for layer in range(1, layers):
            before, after = table[rank * layers + layer], table[(rank + 1) * layers + layer]
            rest = table[rank * layers + layer - (layer < layers - 1)]
            for need in range(weight):
                after[need] = min(before[need], price)
            before, after = before[weight:], after[weight:]
            for need in range(len(after)):
                after[need] = min(before[need], price + rest[need])


@kernel
def _cheapest_set(weights: Indices, layers: int, table: Floats, need: int, layer: int, chosen: Floats) -> None:
    for rank in range(len(weights) - 1, -1, -1):
        if need > 0 and table[(rank + 1) * layers + layer, need] < table[rank * layers + layer, need]:
            chosen[rank] = 1.0
            need -= weights[rank]
            layer -= layer < layers - 1


@kernel
def _pivot(tableau: CoverTableau, column: Floats, gain: float) -> bool:
    inverse, values, change, size = tableau.inverse, tableau.values, tableau.change, len(column)
    fill(change, 0.0)
    for place in range(size):
        if column[place]:
            for row in range(size):
                change[row] += column[place] * inverse[row, place]
    leaving, ratio = -1, np.inf
    for row in range(size):
        if change[row] > 1e-7 and values[row] < ratio * change[row]:
            leaving, ratio = row, values[row] / change[row]
    if leaving < 0:
        return False
    for place in range(size):
        tableau.columns[leaving, place] = column[place]
        column[place] = inverse[leaving, place] / change[leaving]
        tableau.duals[place] += gain * column[place]
    change[leaving] -= 1.0
    for row in range(size):
        factor, line = change[row], inverse[row]
        if abs(factor) > 1e-12:
            values[row] -= factor * ratio
            for place in range(size):
                line[place] -= factor * column[place]
    return True


@allocating
def _share_out(
    weights: Indices, needs: Indices, layer_of: Indices, groups: Indices, layers: int, allowance: int
) -> Any:
    """Serve as many groups as can be, in fractions."""
    k, size, wanted, most = len(weights), len(weights) + len(needs), 0, 0
    inverse, values, duals = zero_matrix(size, size), zeros(size), zeros(size)
    tableau = CoverTableau(
        columns=zero_matrix(size, size), values=values, inverse=inverse, duals=duals, change=zeros(size)
    )
    for row in range(size):
        inverse[row, row] = 1.0
        values[row] = 1 + 1e-6 * (row * 0.618 % 1) if row < k else groups[row - k] + 1e-3  # uneven, against cycling
    for kind in range(len(needs)):
        wanted, most = wanted + groups[kind], max(most, needs[kind])
    table = zero_matrix((k + 1) * layers, most + 1)
    for row in range(len(table)):
        if row < layers or row % layers == 0:
            fill(table[row, 1:], UNREACHABLE)
    column, prices, steps = zeros(size), zeros(k), 0

    while steps < allowance:
        fill(column, 0.0)
        steps += size * size // 8
        # Ranks come heaviest first, and one may stand in for the next. That keeps the prices in order.
        gain, entering = 1e-9, -1
        for row in range(size):
            below = duals[row + 1] if row + 1 < k else 0.0
            if below - duals[row] > gain:
                gain, entering = below - duals[row], row
        if entering >= 0:
            column[entering] = 1.0
            if entering + 1 < k:
                column[entering + 1] = -1.0
        else:
            total, asked = 0.0, 0.0
            for rank in range(k):
                prices[rank] = min(max(duals[rank], 0.0), 1.0)
                total += prices[rank]
            _price_sets(weights, prices, layers, table)
            steps += k * (layers - 1) * (most + 100) // 7
            for kind in range(len(needs)):
                cost = table[k * layers + layer_of[kind], needs[kind]]
                asked += groups[kind] * cost
                if 1 - duals[k + kind] - cost > gain:
                    gain, entering = 1 - duals[k + kind] - cost, kind
            if asked > total + MARGIN:
                return True, tableau.columns, values, steps
            if entering < 0:
                break
            _cheapest_set(weights, layers, table, needs[entering], layer_of[entering], column)
            column[k + entering] = 1.0
        if not _pivot(tableau, column, gain):
            break
        served = 0.0
        for row in range(size):
            served += duals[row] * (1 if row < k else groups[row - k])
        if served >= wanted:
            break
    return False, tableau.columns, values, steps


def _compile(source_hash: str) -> Callable[..., tuple[bool, Floats, Floats, int]]:
    def share_out(
        weights: Indices, needs: Indices, layer_of: Indices, groups: Indices, layers: int, allowance: int
    ) -> Any:
        """Return whether there is a proof, the last solution's columns and their values, and the steps taken.

        There are groups[t] of kind t. Each needs needs[t] of the weights, which descend, from layer layer_of[t].
        """
        _ = source_hash
        return _share_out(weights, needs, layer_of, groups, layers, allowance)

    njit: Any = numba.njit
    signature = (*[numba.int64[::1]] * 4, numba.int64, numba.int64)
    return njit(signature, cache=True, nogil=True, no_cfunc_wrapper=True)(share_out)  # type: ignore[no-any-return]


share_out = _compile(hashlib.sha256(b"".join(Path(str(m.__file__)).read_bytes() for m in (jit, arrays))).hexdigest())
