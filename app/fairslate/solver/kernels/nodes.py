"""Putting a subproblem aside with its basis, and taking it up again."""

import numpy as np

from fairslate.solver.kernels.arrays import Counts, copy, fill, integers, zeros
from fairslate.solver.kernels.bounds import Ledger
from fairslate.solver.kernels.cuts import FLOOR, add_row
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.relaxation import (
    FIRST,
    KIND,
    SECOND,
    SLACK,
    SUBJECT,
    THIRD,
    TIGHT,
    Basis,
    Cells,
    express,
    follow_bounds,
    pivot,
    spread,
)
from fairslate.solver.problem import FREE, Floats, Indices


@record
class Snapshot:
    bounds_and_counts: Counts
    key: Indices
    key_item: Indices
    name: Indices
    tight: Indices
    price: Floats
    ties: Indices  # ties x (level, class, item)
    objective: float


@allocating
def take_snapshot(cells: Cells, basis: Basis) -> Snapshot:
    """Of the rows with slack, only floors are kept."""
    size, levels = basis.size, len(cells.drop)
    saved = np.empty((3, cells.lower.size), np.int16)
    for index, table in enumerate((cells.lower, cells.upper, cells.counts)):
        copy(table.reshape(table.size), saved[index])
    key, key_item = integers(levels, 0), integers(levels, 0)
    copy(cells.key, key)
    copy(cells.key_item, key_item)
    name, tight, price = np.empty((size, THIRD + 1), np.int64), integers(size, 0), zeros(size)
    ties, tied, kept = np.empty((size, 3), np.int64), 0, 0
    for row in range(size):
        if basis.slot_level[row] != SLACK:
            for column, field in enumerate((basis.slot_level, basis.slot_class, basis.slot_item)):
                ties[tied, column] = field[row]
            tied += 1
        tight[kept], price[kept] = basis.slack_slot[row] == TIGHT, basis.price[row]
        if tight[kept] or (basis.name[row, KIND] == FLOOR and 2 * size < len(basis.price)):
            copy(basis.name[row], name[kept])
            kept += 1
    return Snapshot(
        bounds_and_counts=saved,
        key=key,
        key_item=key_item,
        name=name[:kept],
        tight=tight,
        price=price,
        ties=ties[:tied],
        objective=basis.objective,
    )


@kernel
def _forget_rows(cells: Cells, basis: Basis) -> None:
    basis.size, basis.objective = 0, 0.0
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
        copy(snapshot.bounds_and_counts[index], table.reshape(table.size))
    copy(snapshot.key, cells.key)
    copy(snapshot.key_item, cells.key_item)
    for name in snapshot.name:
        add_row(model, cells, basis, member, (name[KIND], name[SUBJECT], name[FIRST], name[SECOND], name[THIRD]), meter)
    for level, cls, item in snapshot.ties:
        express(cells, basis, level, cls)
        best, largest = 0, 0.0
        for slot in range(basis.size):
            if snapshot.tight[slot] and basis.slot_level[slot] == SLACK and abs(basis.value[slot]) > largest:
                best, largest = slot, abs(basis.value[slot])
        if largest == 0.0:
            return False
        pivot(cells, basis, best, level, cls, item)
        spend(meter, 100 + basis.size * (6 + basis.size // 5))
    copy(snapshot.price[: basis.size], basis.price)
    basis.objective = snapshot.objective
    follow_bounds(cells, basis)
    spend(meter, 300 + 3 * cells.lower.size + spread(cells, basis, basis.price, cells.price))
    return True
