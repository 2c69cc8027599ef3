"""The linear relaxation of the model, and the operations on its basis.

With a price on each row, every level simply takes its most valuable items. An item is worth drop[t] x score plus the
price of its *cell* (t, c), and the worth of the level's *key* item is the threshold. So the levels' own equations stay
out of the basis, whose inverse is only as large as the rows in use: one *slot* a row, holding either a row's slack or
a cell that ties with its key. `counts` is a whole-numbered solution, and the slots' values correct it.
"""

import numpy as np

from fairslate.solver.kernels.arrays import Counts, Numbers, copy, fill, integers, zero_matrix, zeros
from fairslate.solver.kernels.jit import allocating, inlined, kernel, record, view
from fairslate.solver.kernels.model import Model
from fairslate.solver.problem import Floats, Indices

SLACK = -1  # in place of a slot's level; its class is then the row's number
EVERY_CLASS = -1
TIGHT = -1
KIND, SUBJECT, FIRST, SECOND, THIRD = range(5)  # the columns of a row's name; `cuts` gives their meaning


@record
class Cells:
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


@record
class Basis:
    """Row j says: the sum over cells of lever[j, t] x coefficient[j, c] x N[t, c] >= its limit."""

    size: int
    objective: float  # the least loss that the prices prove; an estimate during pivots
    name: Indices
    lever: Floats
    coefficient: Floats
    first_level: Indices  # the lever is 0 outside [first_level, end_level)
    end_level: Indices
    only_class: Indices  # the one class with a coefficient, or EVERY_CLASS
    on_exposure: Indices  # 1 where the lever is `drop`
    deficit: Floats  # the limit less the row's sum over `counts`
    price: Floats
    slot_level: Indices
    slot_class: Indices
    slot_item: Indices
    slack_slot: Indices  # per row: the slot that holds its slack, or TIGHT
    inverse: Floats  # rows x slots
    value: Floats  # per slot
    by_class: Floats  # scratch for `spread`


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
    return Cells(
        lower=np.empty(shape, np.int16),
        upper=np.empty(shape, np.int16),
        counts=np.empty(shape, np.int16),
        price=zero_matrix(levels, classes),
        live=np.empty((levels, classes), np.uint32),
        live_count=integers(levels, 0),
        key=integers(levels, 0),
        key_item=integers(levels, 0),
        ties=integers(levels, 0),
        drop=model.positions.drop,
        start=start,
        score=score,
    )


@allocating
def new_basis(capacity: int, levels: int, classes: int) -> Basis:
    return Basis(
        size=0,
        objective=0.0,
        name=np.empty((capacity, THIRD + 1), np.int64),
        lever=np.empty((capacity, levels), np.float64),
        coefficient=np.empty((capacity, classes), np.float64),
        first_level=integers(capacity, 0),
        end_level=integers(capacity, 0),
        only_class=integers(capacity, 0),
        on_exposure=integers(capacity, 0),
        deficit=zeros(capacity),
        price=zeros(capacity),
        slot_level=integers(capacity, 0),
        slot_class=integers(capacity, 0),
        slot_item=integers(capacity, 0),
        slack_slot=integers(capacity, 0),
        inverse=np.empty((capacity, capacity), np.float64),
        value=zeros(capacity),
        by_class=zeros(classes),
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
    for row in range(basis.size):
        basis.deficit[row] -= amount * entry(cells, basis, row, level, cls)


@kernel
def spread(cells: Cells, basis: Basis, multipliers: Floats, target: Floats) -> int:
    """Write, for each live cell, the rows' coefficients summed with these multipliers. Return the work done.

    `target` may be `cells.price`, which is therefore not read here.
    """
    by_class, steps = basis.by_class, 0
    for cls in range(len(by_class)):
        by_class[cls] = 0.0
    for row in range(basis.size):
        if basis.on_exposure[row] and multipliers[row] != 0.0:
            steps += 4 + len(by_class) // 4
            for cls in range(len(by_class)):
                by_class[cls] += multipliers[row] * basis.coefficient[row, cls]
    for level in range(len(cells.drop)):
        steps += 3 + cells.live_count[level] // 2
        for cls in live_classes(cells, level):
            target[level, cls] = cells.drop[level] * by_class[cls]
    for row in range(basis.size):
        if basis.on_exposure[row] or multipliers[row] == 0.0:
            continue
        only = basis.only_class[row]
        for level in range(basis.first_level[row], basis.end_level[row]):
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
    new, inverse = basis.size, basis.inverse
    for other in range(new):
        inverse[new, other] = inverse[other, new] = 0.0
    for slot in range(new):
        if basis.slot_level[slot] != SLACK:
            factor = entry(cells, basis, new, basis.slot_level[slot], basis.slot_class[slot])
            if factor != 0.0:
                for row in range(new):
                    inverse[row, new] += factor * inverse[row, slot]
    inverse[new, new] = -1.0
    basis.slot_level[new], basis.slot_class[new], basis.slack_slot[new], basis.price[new] = SLACK, new, new, 0.0
    basis.size += 1


@inlined
def _add_scaled(target: Floats, source: Floats, factor: float, size: int) -> None:
    for index in range(size):
        target[index] += factor * source[index]


@inlined
def _add_column(basis: Basis, row: int, amount: float) -> None:
    """Add to the slots' values the inverse times a column that has `amount` in this row alone."""
    if basis.slack_slot[row] != TIGHT:
        basis.value[basis.slack_slot[row]] -= amount
    elif amount != 0.0:
        _add_scaled(basis.value, basis.inverse[row], amount, basis.size)


@kernel
def express_deficits(basis: Basis) -> None:
    """Set the slots' values to those that make up for the rows' deficits."""
    fill(basis.value[: basis.size], 0.0)
    for row in range(basis.size):
        _add_column(basis, row, basis.deficit[row])


@kernel
def express(cells: Cells, basis: Basis, level: int, cls: int) -> None:
    """Set the slots' values to a cell's, or a slack's, column in terms of the basis."""
    fill(basis.value[: basis.size], 0.0)
    if level == SLACK:
        _add_column(basis, cls, -1.0)
    else:
        for row in range(basis.size):
            _add_column(basis, row, entry(cells, basis, row, level, cls))


@kernel
def pivot(cells: Cells, basis: Basis, slot: int, level: int, cls: int, item: int) -> None:
    """Give the slot to the cell or slack that was just expressed."""
    size, scale = basis.size, 1.0 / basis.value[slot]
    for row in range(size):
        factor = basis.inverse[row, slot] * scale
        if factor != 0.0:
            _add_scaled(basis.inverse[row], basis.value, -factor, size)
            basis.inverse[row, slot] = factor
    if basis.slot_level[slot] == SLACK:
        basis.slack_slot[basis.slot_class[slot]] = TIGHT
    basis.slot_level[slot], basis.slot_class[slot], basis.slot_item[slot] = level, cls, item
    if level == SLACK:
        fill(basis.inverse[cls, :size], 0.0)
        basis.inverse[cls, slot], basis.slack_slot[cls] = -1.0, slot
    else:
        cells.ties[level] += 1


@kernel
def swap_with_key(cells: Cells, basis: Basis, slot: int) -> None:
    level, size = basis.slot_level[slot], basis.size
    for other in range(size):
        if other != slot and basis.slot_level[other] == level:
            for row in range(size):
                basis.inverse[row, slot] += basis.inverse[row, other]
    for row in range(size):
        basis.inverse[row, slot] *= -1.0
    basis.slot_class[slot], cells.key[level] = cells.key[level], basis.slot_class[slot]
    basis.slot_item[slot], cells.key_item[level] = cells.key_item[level], basis.slot_item[slot]


@kernel
def drop_row(basis: Basis, row: int) -> None:
    """Forget a row that has slack. The last row and the last slot fill the gaps."""
    last, slot = basis.size - 1, basis.slack_slot[row]
    for other in range(last + 1):
        basis.inverse[other, slot] = basis.inverse[other, last]
    for field in (basis.slot_level, basis.slot_class, basis.slot_item):
        field[slot] = field[last]
    if basis.slot_level[slot] == SLACK:
        basis.slack_slot[basis.slot_class[slot]] = slot
    if row != last:
        copy(basis.name[last], basis.name[row])
        for matrix in (basis.lever, basis.coefficient):
            copy(matrix[last], matrix[row])
        copy(basis.inverse[last, :last], basis.inverse[row])
        for field in (basis.first_level, basis.end_level, basis.only_class, basis.on_exposure, basis.slack_slot):
            field[row] = field[last]
        basis.deficit[row], basis.price[row] = basis.deficit[last], basis.price[last]
        if basis.slack_slot[row] != TIGHT:
            basis.slot_class[basis.slack_slot[row]] = row
    basis.value[slot], basis.size = basis.value[last], last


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
                for slot in range(basis.size):
                    keep |= basis.slot_level[slot] == level and basis.slot_class[slot] == cls
            cells.live[level, kept] = cls
            kept += int(keep)
        cells.live_count[level] = kept
