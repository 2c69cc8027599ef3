"""The linear relaxation of the model, and the operations on its basis.

With a price on each row, every level simply takes its most valuable items. An item is worth drop[t] x score plus the
price of its *cell* (t, c), and the worth of the level's *key* item is the threshold. So the levels' own equations stay
out of the basis, whose inverse is only as large as the rows in use: one *slot* a row, holding either a row's slack or
a cell that ties with its key. `counts` is a whole-numbered solution, and the slots' values correct it.
"""

from typing import NamedTuple

import numpy as np

from fairslate.solver.kernels.arrays import Counts, Numbers, copy, fill, integers, zero_matrix, zeros
from fairslate.solver.kernels.jit import allocating, inlined, kernel, share, view
from fairslate.solver.kernels.model import Model
from fairslate.solver.problem import Floats, Indices

SLACK = -1  # in place of a slot's level; its class is then the row's number
EVERY_CLASS = -1
TIGHT = -1


class Cells(NamedTuple):
    """Levels x classes. The bounds have further columns, for groups of classes."""

    lower: Counts
    upper: Counts
    counts: Counts
    price: Floats
    live: Numbers  # per level: the classes whose count may still change, and those in the basis
    live_count: Indices
    key: Indices  # per level: a class
    key_item: Indices  # per level: which of that class's items
    ties: Indices  # per level: how many slots it holds
    drop: Floats
    start: Numbers  # per class: where its items start in `score`
    score: Floats  # ties broken; padded at both ends


class Basis(NamedTuple):
    """Row j says: the sum over cells of lever[j, t] x coefficient[j, c] x N[t, c] >= its limit."""

    size: Indices  # one number
    objective: Floats  # one number: the least loss that the prices prove; an estimate during pivots
    name: Indices  # rows x 5, as `cuts` writes them
    lever: Floats
    coefficient: Floats
    reach: Indices  # rows x 3: the first and past-the-last level, and the only class or EVERY_CLASS
    on_exposure: Indices  # 1 where the lever is `drop`
    deficit: Floats  # the limit less the row's sum over `counts`
    price: Floats
    slot: Indices  # rows x 3: level, class, item
    slack_slot: Indices  # per row: the slot that holds its slack, or TIGHT
    inverse: Floats  # rows x slots
    value: Floats  # per slot
    column: Floats  # scratch, per row
    by_class: Floats  # scratch
    by_level: Floats  # scratch


@allocating
def new_cells(model: Model, group_count: int, nudge: float) -> Cells:
    """Scores are raised by up to `nudge`, so that all levels break a tie the same way. Bounds stay valid."""
    items, levels, classes = model.items, len(model.positions.drop), len(model.items.start) - 1
    score, start, last = zeros(len(items.score) + 2), np.empty(classes + 1, np.uint32), 1
    for index in items.original:
        last = max(last, index)
    for item in range(len(items.score)):
        score[item + 1] = items.score[item] + nudge * (1.0 - items.original[item] / last)
    for cls in range(classes + 1):
        start[cls] = items.start[cls] + 1
    shape = (levels, classes + group_count)
    return share(
        Cells(
            np.empty(shape, np.int16),
            np.empty(shape, np.int16),
            np.empty(shape, np.int16),
            zero_matrix(levels, classes),
            np.empty((levels, classes), np.uint32),
            integers(levels, 0),
            integers(levels, 0),
            integers(levels, 0),
            integers(levels, 0),
            model.positions.drop,
            start,
            score,
        )
    )


@allocating
def new_basis(capacity: int, levels: int, classes: int) -> Basis:
    return share(
        Basis(
            integers(1, 0),
            zeros(1),
            np.empty((capacity, 5), np.int64),
            np.empty((capacity, levels), np.float64),
            np.empty((capacity, classes), np.float64),
            np.empty((capacity, 3), np.int64),
            integers(capacity, 0),
            zeros(capacity),
            zeros(capacity),
            np.empty((capacity, 3), np.int64),
            integers(capacity, 0),
            np.empty((capacity, capacity), np.float64),
            zeros(capacity),
            zeros(capacity),
            zeros(classes),
            zeros(levels),
        )
    )


@inlined
def worth(cells: Cells, level: int, cls: int, item: int) -> float:
    return float(cells.drop[level] * cells.score[cells.start[cls] + item] + cells.price[level, cls])


@inlined
def threshold(cells: Cells, level: int) -> float:
    return worth(cells, level, cells.key[level], cells.key_item[level])


@inlined
def clamp(cells: Cells, level: int, cls: int, count: int) -> int:
    return int(min(max(count, cells.lower[level, cls]), cells.upper[level, cls]))


@view
def live_classes(cells: Cells, level: int) -> Numbers:
    return cells.live[level, : cells.live_count[level]]


@inlined
def entry(cells: Cells, basis: Basis, row: int, level: int, cls: int) -> float:
    """What the row gains when the level trades an item of its key class for one of `cls`."""
    return float(basis.lever[row, level] * (basis.coefficient[row, cls] - basis.coefficient[row, cells.key[level]]))


@inlined
def shift(cells: Cells, basis: Basis, level: int, cls: int, amount: int) -> None:
    """Change a count; the level's key class makes up for it."""
    cells.counts[level, cls] += amount
    cells.counts[level, cells.key[level]] -= amount
    for row in range(basis.size[0]):
        basis.deficit[row] -= amount * entry(cells, basis, row, level, cls)


@kernel
def spread(cells: Cells, basis: Basis, multipliers: Floats, target: Floats) -> int:
    """Write, for each live cell, the rows' coefficients summed with these multipliers. Return the work done."""
    by_class, steps = basis.by_class, 0
    for cls in range(len(by_class)):
        by_class[cls] = 0.0
    for row in range(basis.size[0]):
        if basis.on_exposure[row] and multipliers[row] != 0.0:
            steps += 4 + len(by_class) // 4
            for cls in range(len(by_class)):
                by_class[cls] += multipliers[row] * basis.coefficient[row, cls]
    for level in range(len(cells.drop)):
        steps += 3 + cells.live_count[level] // 2
        for cls in live_classes(cells, level):
            target[level, cls] = cells.drop[level] * by_class[cls]
    for row in range(basis.size[0]):
        if basis.on_exposure[row] or multipliers[row] == 0.0:
            continue
        only = basis.reach[row, 2]
        for level in range(basis.reach[row, 0], basis.reach[row, 1]):
            factor = multipliers[row] * basis.lever[row, level]
            steps += 2
            if only != EVERY_CLASS:
                target[level, only] += factor * basis.coefficient[row, only]
            elif factor != 0.0:
                steps += cells.live_count[level]
                for cls in live_classes(cells, level):
                    target[level, cls] += factor * basis.coefficient[row, cls]
    return steps


@kernel
def open_slot(cells: Cells, basis: Basis) -> None:
    """Take in the row that was written just past the basis, with its slack in the new slot."""
    new, inverse = basis.size[0], basis.inverse
    for other in range(new):
        inverse[new, other] = inverse[other, new] = 0.0
    for slot in range(new):
        if basis.slot[slot, 0] != SLACK:
            factor = entry(cells, basis, new, basis.slot[slot, 0], basis.slot[slot, 1])
            if factor != 0.0:
                for row in range(new):
                    inverse[row, new] += factor * inverse[row, slot]
    inverse[new, new] = -1.0
    basis.slot[new, 0], basis.slot[new, 1], basis.slack_slot[new], basis.price[new] = SLACK, new, new, 0.0
    basis.size[0] += 1


@inlined
def _add_scaled(target: Floats, source: Floats, factor: float, size: int) -> None:
    for index in range(size):
        target[index] += factor * source[index]


@kernel
def apply_inverse(basis: Basis, vector: Floats) -> None:
    """Set the slots' values to the inverse times `vector`."""
    size = basis.size[0]
    fill(basis.value[:size], 0.0)
    for row in range(size):
        if basis.slack_slot[row] != TIGHT:
            basis.value[basis.slack_slot[row]] -= vector[row]
        elif vector[row] != 0.0:
            _add_scaled(basis.value, basis.inverse[row], vector[row], size)


@kernel
def express(cells: Cells, basis: Basis, level: int, cls: int) -> None:
    """Set the slots' values to a cell's, or a slack's, column in terms of the basis."""
    for row in range(basis.size[0]):
        basis.column[row] = -1.0 * (row == cls) if level == SLACK else entry(cells, basis, row, level, cls)
    apply_inverse(basis, basis.column)


@kernel
def pivot(cells: Cells, basis: Basis, slot: int, level: int, cls: int, item: int) -> None:
    """Give the slot to the cell or slack that was just expressed."""
    size, scale = basis.size[0], 1.0 / basis.value[slot]
    for row in range(size):
        factor = basis.inverse[row, slot] * scale
        if factor != 0.0:
            _add_scaled(basis.inverse[row], basis.value, -factor, size)
            basis.inverse[row, slot] = factor
    if basis.slot[slot, 0] == SLACK:
        basis.slack_slot[basis.slot[slot, 1]] = TIGHT
    basis.slot[slot, 0], basis.slot[slot, 1], basis.slot[slot, 2] = level, cls, item
    if level == SLACK:
        fill(basis.inverse[cls, :size], 0.0)
        basis.inverse[cls, slot], basis.slack_slot[cls] = -1.0, slot
    else:
        cells.ties[level] += 1


@kernel
def swap_with_key(cells: Cells, basis: Basis, slot: int) -> None:
    level, size = basis.slot[slot, 0], basis.size[0]
    for other in range(size):
        if other != slot and basis.slot[other, 0] == level:
            for row in range(size):
                basis.inverse[row, slot] += basis.inverse[row, other]
    for row in range(size):
        basis.inverse[row, slot] *= -1.0
    basis.slot[slot, 1], cells.key[level] = cells.key[level], basis.slot[slot, 1]
    basis.slot[slot, 2], cells.key_item[level] = cells.key_item[level], basis.slot[slot, 2]


@kernel
def drop_row(basis: Basis, row: int) -> None:
    """Forget a row that has slack. The last row and the last slot fill the gaps."""
    last, slot = basis.size[0] - 1, basis.slack_slot[row]
    for other in range(last + 1):
        basis.inverse[other, slot] = basis.inverse[other, last]
    for field in range(3):
        basis.slot[slot, field] = basis.slot[last, field]
    if basis.slot[slot, 0] == SLACK:
        basis.slack_slot[basis.slot[slot, 1]] = slot
    if row != last:
        for table in (basis.name, basis.reach):
            copy(table[last], table[row])
        for matrix in (basis.lever, basis.coefficient):
            copy(matrix[last], matrix[row])
        copy(basis.inverse[last, :last], basis.inverse[row])
        basis.on_exposure[row], basis.slack_slot[row] = basis.on_exposure[last], basis.slack_slot[last]
        basis.deficit[row], basis.price[row] = basis.deficit[last], basis.price[last]
        if basis.slack_slot[row] != TIGHT:
            basis.slot[basis.slack_slot[row], 1] = row
    basis.value[slot], basis.size[0] = basis.value[last], last


@kernel
def follow_bounds(cells: Cells, basis: Basis) -> None:
    """Bring the counts within bounds that have narrowed, and drop the cells that can no longer change."""
    for level in range(len(cells.drop)):
        kept = 0
        for cls in live_classes(cells, level):
            keep = cells.lower[level, cls] < cells.upper[level, cls] or cls == cells.key[level]
            excess = cells.counts[level, cls] - clamp(cells, level, cls, cells.counts[level, cls])
            if excess != 0:
                shift(cells, basis, level, cls, -excess)
            if not keep and cells.ties[level]:
                for slot in range(basis.size[0]):
                    keep |= basis.slot[slot, 0] == level and basis.slot[slot, 1] == cls
            cells.live[level, kept] = cls
            kept += keep
        cells.live_count[level] = kept
