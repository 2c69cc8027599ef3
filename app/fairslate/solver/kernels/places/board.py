"""The problem in terms of places, with ranks in the order of the page.

Every constraint is a *row*: over the ranks [first, end), the sum of shape[rank] x the item's coefficient in the row's
group is at most the limit. A row's group may also be a single item, numbered after the groups.
"""

import numpy as np

from fairslate.solver.kernels.arrays import integers, numbered, zero_matrix, zeros
from fairslate.solver.kernels.caps import WHOLE_LIST, groups_of, room
from fairslate.solver.kernels.jit import allocating, inlined, kernel, record
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model, roundings
from fairslate.solver.problem import FREE, Floats, Indices

EVERYTHING = 0  # a group; the capped groups follow it, and then those of the floors
GROUPS_PER_FLOOR = 3
ONES, MINUS_ONES = range(2)  # shapes; those of the caps follow them, and then those of the floors


@record
class BoardRows:
    """First one for each rank, which must be met exactly; one for each item; the rules; and the tree's splits."""

    size: int
    group: Indices
    shape: Indices
    first: Indices
    end: Indices
    limit: Floats
    price: Floats
    implied: Indices  # 1 where every list that meets the other rows meets this one


@record
class Board:
    weight: Floats  # per rank
    ideal: Floats  # per rank: the score there in the unconstrained list
    pinned: Indices  # per rank: an item, or FREE
    trait_start: Indices  # per item, and the end: where its groups start in the next two
    trait_group: Indices
    trait_coefficient: Floats
    window: Indices  # per group: the length of its sliding window, or WHOLE_LIST
    window_row: Indices  # per group with a window: its row that ends on the first rank; the others follow it
    counted_for: Indices  # per group: the group whose exposure its counts decide, or FREE if it has no whole counts
    barred: Floats  # groups x ranks: infinite where no member fits, and otherwise 0
    shapes: Floats
    uneven: Indices  # per shape: 1 where it is not whole-numbered
    rows: BoardRows
    first_total: int  # the rows from here on have no sliding window
    first_split: int


@kernel
def append_row(rows: BoardRows, group: int, shape: int, first: int, end: int, limit: float) -> None:
    row = rows.size
    rows.group[row], rows.shape[row], rows.first[row], rows.end[row] = group, shape, first, end
    rows.limit[row], rows.price[row], rows.implied[row] = limit, 0.0, 0
    rows.size += 1


@inlined
def floor_group(model: Model, floor: int) -> int:
    return 1 + len(model.caps.limits) + GROUPS_PER_FLOOR * floor


@inlined
def item_row(board: Board, item: int) -> int:
    return len(board.weight) + item


@inlined
def coefficient(board: Board, group: int, item: int) -> float:
    if group == EVERYTHING or group >= len(board.window):
        return 1.0 if group in (EVERYTHING, len(board.window) + item) else 0.0
    found = 0.0
    for trait in range(board.trait_start[item], board.trait_start[item + 1]):
        found = board.trait_coefficient[trait] if board.trait_group[trait] == group else found
    return found


@inlined
def term(board: Board, row: int, item: int, rank: int) -> float:
    """What the place adds to the row."""
    rows = board.rows
    if not rows.first[row] <= rank < rows.end[row]:
        return 0.0
    return float(board.shapes[rows.shape[row], rank] * coefficient(board, rows.group[row], item))


@inlined
def _add_trait(board: Board, item: int, group: int, value: float) -> None:
    trait = board.trait_start[item + 1]
    board.trait_group[trait], board.trait_coefficient[trait] = group, value
    board.trait_start[item + 1] += 1


@kernel
def _write_traits(model: Model, board: Board, members: Indices) -> None:
    """A floor whose coefficients differ gets two more groups: the items that it favours, and those against it."""
    caps, floors, items = model.caps, model.floors, model.items
    for item, original in enumerate(items.original):
        board.trait_start[item + 1] = board.trait_start[item]
        for cap in range(len(caps.windows)):
            for group in groups_of(caps, cap, original):
                if members[group]:
                    _add_trait(board, item, 1 + group, 1.0)
        for floor, sign in enumerate(floors.group_sign):
            value, group = floors.coefficient[items.cls[item], floor], floor_group(model, floor)
            if value != 0.0:
                _add_trait(board, item, group, 1.0 if sign else value)
                if not sign:
                    _add_trait(board, item, group + (1 if value > 0.0 else 2), 1.0)


@kernel
def _write_caps(model: Model, board: Board, members: Indices) -> None:
    caps, rows, k = model.caps, board.rows, len(board.weight)
    for cap in range(len(caps.windows)):
        for rank in range(k):
            board.shapes[2 + cap, rank] = caps.weights[cap, rank]
    for group, cap in enumerate(caps.owner):
        if members[group] and caps.windows[cap] != WHOLE_LIST:
            board.window[1 + group], board.window_row[1 + group] = caps.windows[cap], rows.size
            for end in range(1, k + 1):
                append_row(rows, 1 + group, 2 + cap, max(end - caps.windows[cap], 0), end, room(caps, group, end - 1))
    board.first_total = rows.size
    for group, cap in enumerate(caps.owner):
        if members[group] and caps.windows[cap] == WHOLE_LIST:
            append_row(rows, 1 + group, 2 + cap, 0, k, caps.limits[group])


@kernel
def _write_floors(model: Model, board: Board) -> None:
    """A floor on one group also gets its roundings: cut into q parts, it takes q + 1 parts that were rounded up."""
    floors, rows, k = model.floors, board.rows, len(board.weight)
    shape = 2 + len(model.caps.windows)
    for floor, sign in enumerate(floors.group_sign):
        group, limit = floor_group(model, floor), floors.limit[floor]
        if not sign:
            board.counted_for[group], board.counted_for[group + 1], board.counted_for[group + 2] = FREE, group, group
        for rank, position in enumerate(model.positions.at_rank):
            board.shapes[shape, rank] = floors.weight[position, floor] * (1.0 if sign < 0 else -1.0)
        append_row(rows, group, shape, 0, k, -limit)
        shape += 1
        fewest, most = roundings(floors, floor)
        for parts in range(fewest, most + 1):
            for rank, position in enumerate(model.positions.at_rank):
                filled = np.ceil(floors.weight[position, floor] * max(parts, 1e-9) / (limit * (1.0 - 1e-10)))
                board.shapes[shape, rank] = -min(filled, parts + 1.0)
            append_row(rows, group, shape, 0, k, -(parts + 1.0))
            rows.implied[rows.size - 1] = 1
            shape += 1


@kernel
def _bar_places(board: Board) -> None:
    """Bar a group from the ranks where one member, with the pins, would already break a row."""
    rows = board.rows
    for row in range(item_row(board, len(board.trait_start) - 1), rows.size):
        group, shape, left = rows.group[row], board.shapes[rows.shape[row]], rows.limit[row] + 1e-12
        adds_only = board.counted_for[group] != FREE
        for rank in range(rows.first[row], rows.end[row]):
            adds_only &= shape[rank] >= 0.0
            if board.pinned[rank] != FREE:
                left -= term(board, row, board.pinned[rank], rank)
        for rank in range(rows.first[row], rows.end[row] if adds_only and left < 1.0 else 0):
            if shape[rank] > left and board.pinned[rank] == FREE:
                board.barred[group, rank] = np.inf


@allocating
def new_board(model: Model, most_splits: int, meter: Meter) -> Board:
    caps, positions, n, k = model.caps, model.positions, len(model.items.score), len(model.positions.rank)
    floors = len(model.floors.limit)
    members, traits = integers(len(caps.limits), 0), 2 * n * floors
    for original in model.items.original:
        for cap in range(len(caps.windows)):
            for group in groups_of(caps, cap, original):
                members[group], traits = members[group] + 1, traits + 1
    groups, shapes = floor_group(model, floors), 2 + len(caps.windows)
    for floor in range(floors):
        fewest, most = roundings(model.floors, floor)
        shapes += 2 + most - fewest
    size = k + n + shapes + most_splits
    for group, cap in enumerate(caps.owner):
        if members[group] <= room(caps, group, 0):  # too few to break its cap
            members[group] = 0
        elif members[group]:
            size += 1 if caps.windows[cap] == WHOLE_LIST else k
    rows = BoardRows(
        size=0,
        group=np.empty(size, np.int64),
        shape=np.empty(size, np.int64),
        first=np.empty(size, np.int64),
        end=np.empty(size, np.int64),
        limit=np.empty(size, np.float64),
        price=np.empty(size, np.float64),
        implied=np.empty(size, np.int64),
    )
    board = Board(
        weight=zeros(k),
        ideal=zeros(k),
        pinned=integers(k, FREE),
        trait_start=integers(n + 1, 0),
        trait_group=np.empty(traits, np.int64),
        trait_coefficient=np.empty(traits, np.float64),
        window=integers(groups, WHOLE_LIST),
        window_row=integers(groups, 0),
        counted_for=numbered(groups),
        barred=zero_matrix(groups, k),
        shapes=zero_matrix(shapes, k),
        uneven=integers(shapes, 0),
        rows=rows,
        first_total=0,
        first_split=0,
    )
    for rank, position in enumerate(positions.at_rank):
        board.weight[rank], board.ideal[rank] = positions.weight[position], model.items.score[positions.ideal[position]]
        if positions.pinned[position] != FREE:
            board.pinned[rank] = positions.ideal[position]
        board.shapes[ONES, rank], board.shapes[MINUS_ONES, rank] = 1.0, -1.0
        append_row(rows, EVERYTHING, ONES, rank, rank + 1, 1.0)
    for item in range(n):
        append_row(rows, groups + item, ONES, 0, k, 1.0)
    _write_traits(model, board, members)
    _write_caps(model, board, members)
    _write_floors(model, board)
    board.first_split = rows.size
    for shape in range(shapes):
        for value in board.shapes[shape]:
            board.uneven[shape] |= value != np.floor(value)
    _bar_places(board)
    spend(meter, 3000 + 12 * size + 4 * traits + board.barred.size)
    return board
