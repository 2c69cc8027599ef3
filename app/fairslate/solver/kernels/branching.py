"""Where to split a subproblem: on how many items of a group, or of a class, stand up to some level."""

from typing import NamedTuple

import numpy as np

from fairslate.solver.kernels.arrays import integers, zero_matrix, zeros
from fairslate.solver.kernels.cuts import FRACTION, Solution
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.relaxation import Cells
from fairslate.solver.problem import Floats, Indices

NO_SPLIT = -1
MOST_GROUPS = 64
DOWN, UP = range(2)


class Split(NamedTuple):
    """One side has up to `most` items in the column at the level, and the other more."""

    level: int
    column: int  # a class, or a group numbered after the classes
    most: int
    fraction: float  # by how much the relaxed solution passes `most`


UNSPLIT = Split(NO_SPLIT, 0, 0, 0.0)


@record
class History:
    """How much splits have raised the bound, for each unit that they moved a count (pseudo-costs)."""

    columns_of: Indices  # per floor: the column of the classes that it favours, then of those that count against it
    prior: Floats  # per column
    rise: Floats  # levels x columns x (DOWN, UP): the sum
    trials: Floats


@allocating
def find_groups(model: Model) -> tuple[Floats, Indices]:
    """Return which classes each group holds, and the floors' columns. A lone class needs no group."""
    coefficient = model.floors.coefficient
    classes, floors = coefficient.shape
    found, columns_of, count = zero_matrix(min(2 * floors, MOST_GROUPS) + 1, classes), integers(2 * floors, NO_SPLIT), 0
    for side in range(2 * floors):
        size = last = 0
        for cls in range(classes):
            found[count, cls] = coefficient[cls, side // 2] * (-1.0 if side % 2 else 1.0) > 0.0
            if found[count, cls]:
                size, last = size + 1, cls
        if size == 1:
            columns_of[side] = last
        elif 1 < size < classes:
            for group in range(count + 1):
                cls = 0
                while cls < classes and found[group, cls] == found[count, cls]:
                    cls += 1
                if cls == classes and group < MOST_GROUPS:
                    columns_of[side], count = classes + group, max(count, group + 1)
                    break
    member = zero_matrix(classes, count)
    for cls in range(classes):
        for group in range(count):
            member[cls, group] = found[group, cls]
    return member, columns_of


@allocating
def new_history(cells: Cells, columns_of: Indices) -> History:
    levels, columns = cells.lower.shape
    shape = (levels, columns, 2)
    rise, trials = zeros(2 * cells.lower.size).reshape(shape), zeros(2 * cells.lower.size).reshape(shape)
    return History(columns_of=columns_of, prior=zeros(columns), rise=rise, trials=trials)


@kernel
def set_priors(history: History, prices: Floats, resolution: float) -> None:
    """Until there is evidence, a split is thought to matter as much as the price of the floors on its column."""
    dearest = resolution
    for price in prices:
        dearest = max(dearest, price)
    for column in range(len(history.prior)):
        history.prior[column] = 0.1 * dearest
    for side, column in enumerate(history.columns_of):
        if column != NO_SPLIT:
            history.prior[column] = max(history.prior[column], prices[side // 2] + 0.1 * dearest)


@kernel
def learn(history: History, split: Split, upward: bool, rise: float) -> None:
    moved = 1.0 - split.fraction if upward else split.fraction
    if moved > 0.01:
        history.rise[split.level, split.column, UP if upward else DOWN] += max(rise, 0.0) / moved
        history.trials[split.level, split.column, UP if upward else DOWN] += 1.0


@kernel
def choose_split(cells: Cells, solution: Solution, history: History) -> tuple[Split, bool]:
    """Return the most promising split of a fractional count, and whether its upper side looks the better."""
    best, split, upward = 0.0, UNSPLIT, False
    for level in range(len(cells.drop)):
        for column in range(len(history.prior) if cells.ties[level] else 0):
            count = np.floor(solution.counts[level, column])
            fraction = solution.counts[level, column] - count
            if not FRACTION < fraction < 1.0 - FRACTION:
                continue
            guess = 0.01 * history.prior[column] * (cells.drop[level] + 1e-4)
            down = fraction * (history.rise[level, column, DOWN] + guess) / (history.trials[level, column, DOWN] + 0.2)
            up = (1.0 - fraction) * (history.rise[level, column, UP] + guess)
            up /= history.trials[level, column, UP] + 0.2
            promise = np.sqrt(down) * np.sqrt(up) * (2.0 if level == len(cells.drop) - 1 else 1.0)
            if promise >= best and cells.lower[level, column] <= count < cells.upper[level, column]:
                best, split, upward = promise, Split(level, column, int(count), fraction), up < down
    return split, upward


@kernel
def any_split(cells: Cells) -> Split:
    """For when the relaxation gives no lead. There is none once a single list is left."""
    for level in range(len(cells.drop)):
        for cls in range(cells.price.shape[1]):
            lower, upper = int(cells.lower[level, cls]), int(cells.upper[level, cls])
            if lower < upper:
                return Split(level, cls, (lower + upper) // 2, 0.5)
    return UNSPLIT


@kernel
def take_side(cells: Cells, split: Split, upward: bool) -> None:
    if upward:
        cells.lower[split.level, split.column] = max(cells.lower[split.level, split.column], split.most + 1)
    else:
        cells.upper[split.level, split.column] = min(cells.upper[split.level, split.column], split.most)
