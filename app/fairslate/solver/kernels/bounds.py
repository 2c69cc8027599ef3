"""What a set of prices proves. Any prices that are not negative give a true bound, however they were found."""

import numpy as np

from fairslate.solver.kernels.arrays import Counts, copy, fill, zero_matrix, zeros
from fairslate.solver.kernels.caps import WHOLE_LIST, groups_of
from fairslate.solver.kernels.jit import allocating, inlined, kernel, record
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.relaxation import Basis, Cells, clamp, live_classes, spread, threshold, worth
from fairslate.solver.problem import FREE, Floats, Indices

ROUNDING = 4e-15  # taken off a bound, for each unit of the terms that were added up


@record
class Ledger:
    ideal_count: Counts  # levels x classes, of the unconstrained list
    ideal_value: Floats  # levels x classes
    value: Floats  # at start[c] + c + n: the n best scores of class c, less those of the unconstrained list
    threshold: Floats  # scratch, per level
    nudge_loss: float  # what breaking ties added to the unconstrained list


@allocating
def new_ledger(model: Model, cells: Cells) -> Ledger:
    """Sums start from the unconstrained list, so a huge score that keeps its place costs the others no precision."""
    levels, classes = cells.price.shape
    items, positions, ideal_count = model.items, model.positions, np.empty((levels, classes), np.int16)
    held, position, nudge_loss = np.empty(classes, np.int16), 0, 0.0
    fill(held, 0)
    for level in range(levels):
        while position < positions.level_end[level]:
            item = positions.ideal[position]
            held[items.cls[item]] += 1
            nudge_loss += positions.weight[position] * (cells.score[item + 1] - items.score[item])
            position += 1
        copy(held, ideal_count[level])
    value, ideal_value = zeros(len(cells.score) + classes), zero_matrix(levels, classes)
    for cls in range(classes):
        anchor = cells.start[cls] + held[cls]
        for item in range(anchor, cells.start[cls + 1]):
            value[item + cls + 1] = value[item + cls] + cells.score[item]
        for item in range(anchor - 1, cells.start[cls] - 1, -1):
            value[item + cls] = value[item + cls + 1] - cells.score[item]
        for level in range(levels):
            ideal_value[level, cls] = value[cells.start[cls] + cls + ideal_count[level, cls]]
    return Ledger(
        ideal_count=ideal_count,
        ideal_value=ideal_value,
        value=value,
        threshold=zeros(levels),
        nudge_loss=nudge_loss,
    )


@kernel
def least_loss(cells: Cells, basis: Basis, ledger: Ledger, meter: Meter) -> float:
    """No list within the bounds that meets the rows loses less than this: the Lagrangian at the rows' prices."""
    steps = spread(cells, basis, basis.price, cells.price)
    loss, terms = -ledger.nudge_loss, 0.0
    for row in range(basis.size):
        loss += basis.price[row] * basis.deficit[row]
        terms += basis.price[row] * (8.0 + abs(basis.deficit[row]))
    for level in range(len(cells.drop)):
        limit = ledger.threshold[level] = threshold(cells, level)
        given_up = 0.0
        for cls in range(cells.price.shape[1]):
            held = np.uint32(cells.start[cls] + cls + clamp(cells, level, cls, cells.counts[level, cls]))
            given_up += ledger.ideal_value[level, cls] - ledger.value[held]
        loss += cells.drop[level] * given_up
        terms += cells.drop[level] * abs(given_up)
        for cls in live_classes(cells, level):  # at the simplex's optimum, all this adds nothing
            count = clamp(cells, level, cls, cells.counts[level, cls])
            if count != cells.counts[level, cls]:
                loss -= (count - cells.counts[level, cls]) * (cells.price[level, cls] - limit)
            item = count
            while item < cells.upper[level, cls] and worth(cells, level, cls, item) > limit:
                loss -= worth(cells, level, cls, item) - limit
                item += 1
            item = count - 1
            while item >= cells.lower[level, cls] and worth(cells, level, cls, item) < limit:
                loss -= limit - worth(cells, level, cls, item)
                item -= 1
        steps += 10 + cells.price.shape[1] + 3 * cells.live_count[level]
    spend(meter, steps)
    basis.objective = proven = loss - ROUNDING * terms
    return float(proven)


@kernel
def rule_out(cells: Cells, ledger: Ledger, allowance: float, meter: Meter) -> float:
    """Bar each item from the places that would add more than `allowance` to the bound just proven.

    An item that is in at one level is in at all later ones, so the costs add up along the levels.
    Returns the least that a barred place would add.
    """
    levels, cheapest, steps = len(cells.drop), np.inf, 0
    for cls in range(cells.price.shape[1]):
        first = stop = 0  # the item is undecided on the levels [first, stop)
        for item in range(cells.lower[0, cls], cells.upper[levels - 1, cls]):
            while first < levels and cells.upper[first, cls] <= item:
                first += 1
            while stop < levels and cells.lower[stop, cls] <= item:
                stop += 1
            early = late = 0.0
            for level in range(first, stop):
                late += max(worth(cells, level, cls, item) - ledger.threshold[level], 0.0)
                if late > allowance:
                    cells.lower[level, cls], cheapest = max(cells.lower[level, cls], item + 1), min(cheapest, late)
                    break
            for level in range(stop - 1, first - 1, -1):
                early += max(ledger.threshold[level] - worth(cells, level, cls, item), 0.0)
                if early > allowance:
                    cells.upper[level, cls], cheapest = min(cells.upper[level, cls], item), min(cheapest, early)
                    break
            steps += 15 + 2 * max(stop - first, 0)
    spend(meter, steps + cells.price.size // 2)
    return cheapest


@kernel
def propagate(cells: Cells, level_end: Indices) -> bool:
    """A count never falls, and rises by at most a level's positions. Return whether any count is still possible."""
    lower, upper, possible = cells.lower, cells.upper, True
    for level in range(1, len(lower)):
        _follow(
            lower[level], upper[level], lower[level - 1], upper[level - 1], 0, level_end[level] - level_end[level - 1]
        )
    for level in range(len(lower) - 2, -1, -1):
        _follow(
            lower[level], upper[level], lower[level + 1], upper[level + 1], level_end[level + 1] - level_end[level], 0
        )
    lowest, highest = lower.reshape(lower.size), upper.reshape(upper.size)
    for cell in range(len(lowest)):
        possible &= lowest[cell] <= highest[cell]
    return possible


@inlined
def _follow(lower: Counts, upper: Counts, near_lower: Counts, near_upper: Counts, fall: int, rise: int) -> None:
    for column in range(len(lower)):
        lower[column] = max(lower[column], np.int16(near_lower[column] - fall))
        upper[column] = min(upper[column], np.int16(near_upper[column] + rise))


@kernel
def set_first_bounds(model: Model, cells: Cells) -> None:
    """Bound the counts by the classes' sizes, the pins, and the caps on the whole list."""
    items, positions, caps, classes = model.items, model.positions, model.caps, cells.price.shape[1]
    for level, end in enumerate(positions.level_end):
        fill(cells.lower[level], 0)
        fill(cells.upper[level], end)
        for cls in range(classes):
            cells.upper[level, cls] = min(end, items.start[cls + 1] - items.start[cls])
    for level, end in enumerate(positions.level_end):
        if positions.pinned[end - 1] != FREE:
            cells.lower[level, positions.pinned[end - 1]] = 1
            if level:
                cells.upper[level - 1, positions.pinned[end - 1]] = 0
    for cap in range(len(caps.windows)):
        lightest = 1.0
        for level, end in enumerate(positions.level_end):
            lightest = min(lightest, caps.weights[cap, positions.rank[end - 1]])
            if caps.windows[cap] != WHOLE_LIST or lightest == 0.0:
                break
            for cls in range(classes):
                for group in groups_of(caps, cap, items.original[items.start[cls]]):
                    most = min(caps.limits[group] / lightest + 1e-9, cells.upper[level, cls])
                    cells.upper[level, cls] = int(most)
