"""The linear relaxation over the open places, by a dual simplex method that can start from any prices.

Rows join once the relaxed solution breaks them. Each has a *slot*, which holds a place, a row's slack, or at first a
placeholder that must fall to 0. The method only proposes prices: `prices.appraise` works out what they prove.
"""

import numpy as np

from fairslate.solver.kernels.arrays import Numbers, copy, fill, integers, mix, zeros
from fairslate.solver.kernels.jit import allocating, kernel, record, summing
from fairslate.solver.kernels.meter import Meter, exhausted, spend
from fairslate.solver.kernels.places.board import Board, term
from fairslate.solver.kernels.places.prices import Places, charge_row, hand_out
from fairslate.solver.problem import Floats, Indices

SLACK, PLACEHOLDER = -1, -2  # in place of a slot's item; a slack's rank is the number of its line
TIGHT = NONE = -1
FEASIBLE = 1e-9
LEAST_PIVOT = 1e-7
ZERO = 1e-11


@record
class Tableau:
    """A *line* is a row of the board that is in use."""

    size: int
    objective: float
    noise: float  # the most that was added to a place's loss, to break ties
    row: Indices  # per line
    price: Floats
    slack_slot: Indices  # per line: the slot that holds its slack, or TIGHT
    slot_item: Indices
    slot_rank: Indices
    value: Floats  # per slot
    norm: Floats  # per slot: the squared length of its row of the inverse
    inverse: Floats  # slots x lines
    reduced: Floats  # per place: its excess, with the noise
    rate: Floats  # per place: how fast that falls along the present direction; 0 between pivots
    falling: Numbers  # the places where it does
    direction: Floats  # per line
    column: Floats  # per slot
    entry_line: Indices  # the lines to which the entering place adds, and how much
    entry: Floats


@allocating
def new_tableau(board: Board, places: Places, capacity: int, bound: float, noise: float) -> Tableau:
    """Start from the rows' present prices, at which the places were just appraised."""
    tableau = Tableau(
        size=0,
        objective=bound,
        noise=noise,
        row=integers(capacity, 0),
        price=zeros(capacity),
        slack_slot=integers(capacity, TIGHT),
        slot_item=integers(capacity, PLACEHOLDER),
        slot_rank=integers(capacity, 0),
        value=zeros(capacity),
        norm=zeros(capacity),
        inverse=np.empty((capacity, capacity), np.float64),
        reduced=zeros(places.size),
        rate=zeros(places.size),
        falling=np.empty(places.size + 1, np.uint32),
        direction=zeros(capacity),
        column=zeros(capacity),
        entry_line=integers(capacity, 0),
        entry=zeros(capacity),
    )
    for place in range(places.size):
        tableau.reduced[place] = places.excess[place] + noise * (mix(place) & 1023) / 1024
    for row in range(board.rows.size):
        if row < len(board.weight) or board.rows.price[row] > 0.0:
            line = tableau.size
            add_line(board, tableau, row)
            tableau.price[line], tableau.slot_item[line], tableau.slack_slot[line] = (
                board.rows.price[row],
                PLACEHOLDER,
                TIGHT,
            )
    return tableau


@summing
def _subtract(target: Floats, source: Floats, factor: float) -> float:
    """Take `factor` x `source` from `target`, and return its squared length."""
    norm = 0.0
    for index in range(len(source)):
        target[index] -= factor * source[index]
        norm += target[index] * target[index]
    return norm


@kernel
def add_line(board: Board, tableau: Tableau, row: int) -> None:
    """Take in a row, with its slack in the new slot."""
    new, inverse = tableau.size, tableau.inverse
    fill(inverse[new, :new], 0.0)
    value, norm = board.rows.limit[row], 0.0
    for slot in range(new):
        inverse[slot, new] = 0.0
        added = (
            term(board, row, tableau.slot_item[slot], tableau.slot_rank[slot]) if tableau.slot_item[slot] >= 0 else 0.0
        )
        if added != 0.0:
            value -= added * tableau.value[slot]
            norm = _subtract(inverse[new], inverse[slot, :new], added)
    inverse[new, new], tableau.value[new], tableau.norm[new] = 1.0, value, norm + 1.0
    tableau.row[new], tableau.price[new], tableau.slack_slot[new] = row, 0.0, new
    tableau.slot_item[new], tableau.slot_rank[new] = SLACK, new
    tableau.size += 1


@kernel
def drop_line(tableau: Tableau, line: int) -> None:
    """Forget a line that has slack. The last line and the last slot fill the gaps."""
    last, slot = tableau.size - 1, tableau.slack_slot[line]
    copy(tableau.inverse[last, : last + 1], tableau.inverse[slot])
    tableau.slot_item[slot], tableau.slot_rank[slot] = tableau.slot_item[last], tableau.slot_rank[last]
    tableau.value[slot], tableau.norm[slot] = tableau.value[last], tableau.norm[last]
    if tableau.slot_item[slot] == SLACK:
        tableau.slack_slot[tableau.slot_rank[slot]] = slot
    if line != last:
        for other in range(last):
            tableau.inverse[other, line] = tableau.inverse[other, last]
        tableau.row[line], tableau.price[line] = tableau.row[last], tableau.price[last]
        tableau.slack_slot[line] = tableau.slack_slot[last]
        if tableau.slack_slot[line] != TIGHT:
            tableau.slot_rank[tableau.slack_slot[line]] = line
    tableau.size = last


@kernel
def _choose_leaving(tableau: Tableau) -> int:
    """The slot that is furthest out of range, by the steepest-edge rule."""
    best, best_slot = 0.0, NONE
    for slot in range(tableau.size):
        value = tableau.value[slot]
        overshoot = abs(value) if tableau.slot_item[slot] == PLACEHOLDER else -value
        if overshoot > FEASIBLE and value * value > best * tableau.norm[slot]:
            best, best_slot = value * value / tableau.norm[slot], slot
    return best_slot


@kernel
def _aim(board: Board, places: Places, tableau: Tableau, slot: int) -> None:
    sign = 1.0 if tableau.value[slot] > 0.0 else -1.0
    for line in range(tableau.size):
        component = tableau.inverse[slot, line]
        tableau.direction[line] = sign * component if abs(component) > ZERO else 0.0
        if abs(component) > ZERO:
            charge_row(board, places, tableau.row[line], sign * component, tableau.rate)
    hand_out(board, places, tableau.rate)


@kernel
def _choose_entering(board: Board, places: Places, tableau: Tableau) -> tuple[int, int, float]:
    """Return the place or line whose excess or price first falls to 0, and how far the prices have moved by then.

    Among near ties the fastest to fall is taken, which keeps the inverse accurate.
    """
    rate, reduced, count, reach, tie = tableau.rate, tableau.reduced, np.uint64(0), np.inf, tableau.noise / 64
    for place in range(np.uint64(places.size)):
        tableau.falling[count] = place
        count += np.uint64(rate[place] > LEAST_PIVOT)
    for place in tableau.falling[:count]:
        if reduced[place] + tie < reach * rate[place]:
            reach = (max(reduced[place], 0.0) + tie) / rate[place]
    for line in range(len(board.weight), tableau.size):
        if tableau.direction[line] > LEAST_PIVOT:
            reach = min(reach, (max(tableau.price[line], 0.0) + tie) / tableau.direction[line])
    fastest, best_place, best_line, distance, reach = 0.0, NONE, NONE, np.inf, reach * (1.0 + 1e-15)
    for place in tableau.falling[:count]:
        if reduced[place] <= reach * rate[place] and rate[place] > fastest:
            fastest, best_place, distance = rate[place], int(place), reduced[place] / rate[place]
    for line in range(len(board.weight), tableau.size):
        speed = tableau.direction[line]
        if tableau.price[line] <= reach * speed and speed > max(fastest, LEAST_PIVOT):
            fastest, best_place, best_line, distance = speed, NONE, line, tableau.price[line] / speed
    return best_place, best_line, max(distance, 0.0)


@kernel
def _pivot(board: Board, tableau: Tableau, slot: int, item: int, rank: int) -> int:
    """Give the slot to a place, or to the slack of line `rank`. Return the work done."""
    size, inverse, column, entries, changed = tableau.size, tableau.inverse, tableau.column, 0, 0
    for line in range(size):
        added = (1.0 if line == rank else 0.0) if item == SLACK else term(board, tableau.row[line], item, rank)
        tableau.entry_line[entries], tableau.entry[entries] = line, added
        entries += int(added != 0.0)
    fill(column[:size], 0.0)
    for entry in range(entries):
        source, added = np.uint64(tableau.entry_line[entry]), tableau.entry[entry]
        for other in range(np.uint64(size)):
            column[other] += inverse[other, source] * added
    scale = 1.0 / column[slot]
    for line in range(size):
        inverse[slot, line] *= scale
    tableau.value[slot] *= scale
    tableau.norm[slot] *= scale * scale
    for other in range(size):
        if other != slot and abs(column[other]) > ZERO:
            tableau.value[other] -= column[other] * tableau.value[slot]
            tableau.norm[other] = _subtract(inverse[other], inverse[slot, :size], column[other])
            changed += 1
    if tableau.slot_item[slot] == SLACK:
        tableau.slack_slot[tableau.slot_rank[slot]] = TIGHT
    tableau.slot_item[slot], tableau.slot_rank[slot] = item, rank
    if item == SLACK:
        tableau.slack_slot[rank], tableau.price[rank] = slot, 0.0
    return size * entries + changed * (12 + size // 6)


@kernel
def optimise(board: Board, places: Places, tableau: Tableau, limit: float, meter: Meter) -> bool:
    """Pivot until the lines hold, and return whether they do. Stop early once the bound passes `limit`."""
    for _ in range(20 * tableau.size + 100):
        slot = _choose_leaving(tableau)
        if slot == NONE:
            return True
        if exhausted(meter) or not tableau.objective < limit:
            break
        _aim(board, places, tableau, slot)
        place, line, distance = _choose_entering(board, places, tableau)
        slope = abs(tableau.value[slot])
        if distance == np.inf:
            distance = 2.0 * (limit - tableau.objective) / slope
        for index in range(places.size):
            tableau.reduced[index] -= distance * tableau.rate[index]
            tableau.rate[index] = 0.0
        for index in range(tableau.size):
            tableau.price[index] -= distance * tableau.direction[index]
        tableau.objective += distance * slope
        spend(meter, 300 + 2 * places.size + 8 * tableau.size + 8 * places.item_count)
        if place == NONE and line == NONE:
            break
        item, rank = (SLACK, line) if place == NONE else (int(places.item[place]), int(places.rank[place]))
        spend(meter, _pivot(board, tableau, slot, item, rank))
    return False
