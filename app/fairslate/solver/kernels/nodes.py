"""Putting a subproblem aside with its basis, and taking it up again."""

from typing import NamedTuple

import numpy as np

from fairslate.solver.kernels.arrays import Counts, copy, fill, integers, zeros
from fairslate.solver.kernels.bounds import Ledger
from fairslate.solver.kernels.cuts import FLOOR, add_row
from fairslate.solver.kernels.jit import allocating, kernel, share
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.relaxation import SLACK, TIGHT, Basis, Cells, express, follow_bounds, pivot, spread
from fairslate.solver.problem import FREE, Floats, Indices


class Snapshot(NamedTuple):
    cells: Counts  # lower bounds, upper bounds, counts
    keys: Indices  # class and item, level by level
    rows: Indices  # rows x 9: name, whether the row is tight, and a tied cell or SLACK
    prices: Floats
    objective: float


@allocating
def take_snapshot(cells: Cells, basis: Basis) -> Snapshot:
    """Of the rows with slack, only floors are kept."""
    size, levels = basis.size[0], len(cells.drop)
    saved = np.empty((3, cells.lower.size), np.int16)
    for index, table in enumerate((cells.lower, cells.upper, cells.counts)):
        copy(table.reshape(table.size), saved[index])
    keys = integers(2 * levels, 0)
    copy(cells.key, keys)
    copy(cells.key_item, keys[levels:])
    rows, prices, tied, kept = np.empty((size, 9), np.int64), zeros(size), 0, 0
    for slot in range(size):
        rows[slot, 6] = SLACK
        if basis.slot[slot, 0] != SLACK:
            copy(basis.slot[slot], rows[tied, 6:])
            tied += 1
    for row in range(size):
        tight = basis.slack_slot[row] == TIGHT
        if tight or (basis.name[row, 0] == FLOOR and 2 * size < len(basis.price)):
            copy(basis.name[row], rows[kept])
            rows[kept, 5], prices[kept] = tight, basis.price[row]
            kept += 1
    return share(Snapshot(saved, keys, rows[:kept], prices[:kept], basis.objective[0]))


@kernel
def _forget_rows(cells: Cells, basis: Basis) -> None:
    basis.size[0], basis.objective[0] = 0, 0.0
    fill(cells.ties, 0)
    fill(cells.live_count, cells.live.shape[1])
    for level in range(len(cells.live)):
        for cls in range(cells.live.shape[1]):
            cells.live[level, cls] = cls


@kernel
def start_afresh(model: Model, cells: Cells, basis: Basis, ledger: Ledger) -> None:
    """Go back to the unconstrained list and no rows, under the present bounds."""
    _forget_rows(cells, basis)
    items, positions = model.items, model.positions
    key = positions.ideal[0]
    for level, end in enumerate(positions.level_end):
        if positions.pinned[end - 1] == FREE:
            key = positions.ideal[end - 1]
        cells.key[level], cells.key_item[level] = items.cls[key], key - items.start[items.cls[key]]
        copy(ledger.ideal_count[level], cells.counts[level])
        fill(cells.price[level], 0.0)
    follow_bounds(cells, basis)


@kernel
def restore(model: Model, cells: Cells, basis: Basis, member: Floats, snapshot: Snapshot, meter: Meter) -> bool:
    """Return whether the basis could be rebuilt; the bounds always are."""
    _forget_rows(cells, basis)
    for index, table in enumerate((cells.lower, cells.upper, cells.counts)):
        copy(snapshot.cells[index], table.reshape(table.size))
    copy(snapshot.keys[: len(cells.key)], cells.key)
    copy(snapshot.keys[len(cells.key) :], cells.key_item)
    rows = snapshot.rows
    for row in range(len(rows)):
        add_row(
            model, cells, basis, member, (rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4]), meter
        )
    for tie in range(len(rows)):
        if rows[tie, 6] == SLACK:
            break
        express(cells, basis, rows[tie, 6], rows[tie, 7])
        best, largest = 0, 0.0
        for slot in range(len(rows)):
            if rows[slot, 5] and basis.slot[slot, 0] == SLACK and abs(basis.value[slot]) > largest:
                best, largest = slot, abs(basis.value[slot])
        if largest == 0.0:
            return False
        pivot(cells, basis, best, rows[tie, 6], rows[tie, 7], rows[tie, 8])
        spend(meter, 100 + len(rows) * (6 + len(rows) // 5))
    copy(snapshot.prices, basis.price)
    basis.objective[0] = snapshot.objective
    follow_bounds(cells, basis)
    spend(meter, 300 + 3 * cells.lower.size + spread(cells, basis, basis.price, cells.price))
    return True
