"""Putting a subproblem aside with its tableau, and taking it up again."""

import numpy as np

from fairslate.solver.kernels.arrays import Numbers, copy
from fairslate.solver.kernels.branching import DOWN, UP
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.kernels.places.board import MINUS_ONES, ONES, Board, append_row
from fairslate.solver.kernels.places.prices import Places, index_items
from fairslate.solver.kernels.places.tableau import Tableau, add_line
from fairslate.solver.problem import FREE, Floats, Indices


@record
class PlaceNode:
    """A solved subproblem, and how it is to be split."""

    bound: float
    group: int
    rank: int
    count: float  # of the group up to the rank, in the relaxed solution
    side: int  # the last to be searched
    sides_left: int
    objective: float
    item: Numbers
    place_rank: Numbers
    reduced: Floats
    whole_fields: Indices
    real_fields: Floats
    inverse: Floats
    splits: Indices  # depth x (group, shape, end, limit)


@allocating
def save(board: Board, places: Places, tableau: Tableau, bound: float, split: tuple[int, int, float]) -> PlaceNode:
    size, rows = tableau.size, board.rows
    node = PlaceNode(
        bound=bound,
        group=split[0],
        rank=split[1],
        count=split[2],
        side=UP if split[2] - np.floor(split[2]) < 0.5 else DOWN,
        sides_left=2,
        objective=tableau.objective,
        item=np.empty(places.size, np.uint32),
        place_rank=np.empty(places.size, np.uint32),
        reduced=np.empty(places.size, np.float64),
        whole_fields=np.empty((4, size), np.int64),
        real_fields=np.empty((3, size), np.float64),
        inverse=np.empty((size, size), np.float64),
        splits=np.empty((rows.size - board.first_split, 4), np.int64),
    )
    for place in range(places.size):
        node.item[place], node.place_rank[place] = places.item[place], places.rank[place]
        node.reduced[place] = tableau.reduced[place]
    for index, whole in enumerate((tableau.row, tableau.slack_slot, tableau.slot_item, tableau.slot_rank)):
        copy(whole[:size], node.whole_fields[index])
    for index, real in enumerate((tableau.price, tableau.value, tableau.norm)):
        copy(real[:size], node.real_fields[index])
    for slot in range(size):
        copy(tableau.inverse[slot, :size], node.inverse[slot])
    for row in range(board.first_split, rows.size):
        for column, value in enumerate((rows.group[row], rows.shape[row], rows.end[row], int(rows.limit[row]))):
            node.splits[row - board.first_split, column] = value
    return node


@kernel
def descend(board: Board, places: Places, tableau: Tableau, node: PlaceNode) -> None:
    """Take up the node again, on its next side."""
    places.size, tableau.size, tableau.objective = len(node.item), len(node.inverse), node.objective
    copy(node.item, places.item)
    copy(node.place_rank, places.rank)
    copy(node.reduced, tableau.reduced)
    index_items(places)
    for index, whole in enumerate((tableau.row, tableau.slack_slot, tableau.slot_item, tableau.slot_rank)):
        copy(node.whole_fields[index], whole)
    for index, real in enumerate((tableau.price, tableau.value, tableau.norm)):
        copy(node.real_fields[index], real)
    for slot in range(tableau.size):
        copy(node.inverse[slot], tableau.inverse[slot])
    board.rows.size = board.first_split
    for group, shape, end, limit in node.splits:
        append_row(board.rows, group, shape, 0, end, float(limit))
    if node.group == FREE:
        return
    shape, limit = (ONES, np.floor(node.count)) if node.side == DOWN else (MINUS_ONES, -np.ceil(node.count))
    append_row(board.rows, node.group, shape, 0, node.rank + 1, limit)
    add_line(board, tableau, board.rows.size - 1)
