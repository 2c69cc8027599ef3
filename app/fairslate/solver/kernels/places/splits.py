"""Reading the relaxed solution: which rows it breaks, and where to split it."""

import numpy as np

from fairslate.solver.kernels.arrays import fill, integers, zero_matrix, zeros
from fairslate.solver.kernels.branching import DOWN, UP
from fairslate.solver.kernels.cuts import FRACTION
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.places.board import Board, item_row
from fairslate.solver.kernels.places.prices import Places, open_items
from fairslate.solver.kernels.places.tableau import TIGHT, Tableau, add_line, drop_line
from fairslate.solver.problem import FREE, Floats, Indices

IDLE = 1e-6
PRICED_END = 3.0  # how much more a count over the whole list matters, if the group's exposure has a price
UNPRICED_END = 0.1
DEAREST_GROUP = 5.0  # against a group without a price
SINGLE_ITEM = 0.3


@record
class Reading:
    load: Floats  # groups x ranks
    loaded: Indices  # per group: 1 where it has any
    exposure_price: Floats  # per group
    counts: Floats  # per rank, of the group or item in hand
    rise: Floats  # (groups, then one for all items) x ranks x (DOWN, UP): the bound's, for each unit that a split moved
    trials: Floats


@allocating
def new_reading(board: Board) -> Reading:
    groups, k = board.barred.shape
    return Reading(
        load=zero_matrix(groups, k),
        loaded=integers(groups, 0),
        exposure_price=zeros(groups),
        counts=zeros(k),
        rise=zeros(2 * (groups + 1) * k).reshape((groups + 1, k, 2)),
        trials=zeros(2 * (groups + 1) * k).reshape((groups + 1, k, 2)),
    )


@kernel
def _read(board: Board, places: Places, tableau: Tableau, reading: Reading) -> None:
    fill(places.share[: places.size], 0.0)
    for group, loaded in enumerate(reading.loaded):
        if loaded:
            fill(reading.load[group], 0.0)
            reading.loaded[group] = 0
    for slot in range(tableau.size):
        item, rank, value = tableau.slot_item[slot], tableau.slot_rank[slot], tableau.value[slot]
        if item >= 0 and value > 1e-12:
            for place in range(places.first[item], places.end[item]):
                places.share[place] += value if places.rank[place] == rank else 0.0
            for trait in range(board.trait_start[item], board.trait_start[item + 1]):
                reading.load[board.trait_group[trait], rank] += value * board.trait_coefficient[trait]
                reading.loaded[board.trait_group[trait]] = 1


@kernel
def renew_lines(
    board: Board, places: Places, tableau: Tableau, reading: Reading, drop_idle: bool, meter: Meter
) -> bool:
    """Drop the rules' lines that have slack, add the rows that are broken, and return whether there were any."""
    rows, steps = board.rows, 500 + 3 * places.size + 10 * tableau.size + board.first_split
    for line in range(tableau.size - 1 if drop_idle else -1, -1, -1):
        slot = tableau.slack_slot[line]
        if slot != TIGHT and tableau.row[line] < board.first_split and tableau.value[slot] > IDLE:
            drop_line(tableau, line)
            steps += 2 * tableau.size
    _read(board, places, tableau, reading)
    size, capacity = tableau.size, len(tableau.row) - 1  # one line is kept for a split
    for item in open_items(places):
        total = 0.0
        for place in range(places.first[item], places.end[item]):
            total += places.share[place]
        if total > 1.0 + FRACTION and tableau.size < capacity:
            add_line(board, tableau, item_row(board, item))
    last_added = 0
    for row in range(item_row(board, len(places.first)), board.first_split):
        group, total = rows.group[row], 0.0
        for rank in range(rows.first[row], rows.end[row] if reading.loaded[group] else 0):
            total += reading.load[group, rank] * board.shapes[rows.shape[row], rank]
            steps += 1
        overlaps = row < board.first_total and row - last_added <= board.window[group] // 2
        if total > rows.limit[row] + FRACTION and tableau.size < capacity and not overlaps:
            add_line(board, tableau, row)
            last_added = row
    spend(meter, steps + (tableau.size - size) * 12 * tableau.size)
    return tableau.size > size


@kernel
def learn(reading: Reading, group: int, rank: int, side: int, rise: float) -> None:
    group = min(group, len(reading.loaded))
    reading.rise[group, rank, side] += max(rise, 0.0)
    reading.trials[group, rank, side] += 1.0


@kernel
def _best_split(board: Board, reading: Reading, group: int, guess: float, priced: bool) -> tuple[float, int, float]:
    """Return the promise, the rank and the count of the best split of `reading.counts`."""
    k, best, best_rank, best_count, count = len(board.weight), 0.0, 0, 0.0, 0.0
    for rank in range(k):
        count += reading.counts[rank]
        fraction = count - np.floor(count)
        if not 1e-6 < fraction < 1.0 - 1e-6:
            continue
        if rank < k - 1:
            expected = guess * (abs(board.weight[rank] - board.weight[rank + 1]) + 1e-5)
        else:
            expected = guess * (board.weight[rank] + 1e-5) * (PRICED_END if priced else UNPRICED_END)
        down = (reading.rise[group, rank, DOWN] + 0.2 * expected) / (reading.trials[group, rank, DOWN] + 0.2)
        up = (reading.rise[group, rank, UP] + 0.2 * expected) / (reading.trials[group, rank, UP] + 0.2)
        promise = np.sqrt(fraction * down) * np.sqrt((1.0 - fraction) * up)
        if promise > best:
            best, best_rank, best_count = promise, rank, count
    return best, best_rank, best_count


@kernel
def choose_split(
    board: Board, places: Places, reading: Reading, unit: float, meter: Meter
) -> tuple[int, int, float, bool]:
    """Return the group or item, the rank, and its fractional count up to there; FREE if the solution is a list.

    Last comes whether each group with a price on its exposure has a whole number of items in the whole list.
    """
    rows, groups, k, dearest = board.rows, len(board.window), len(board.weight), 1e-300
    fill(reading.exposure_price, 0.0)
    for row in range(board.first_total, board.first_split):
        if board.uneven[rows.shape[row]]:
            reading.exposure_price[rows.group[row]] += rows.price[row]
            dearest = max(dearest, rows.price[row])
    best, split, settled = 0.0, (FREE, 0, 0.0), True
    for number in range(groups + places.item_count):
        if number < groups:
            if not reading.loaded[number] or board.counted_for[number] == FREE:
                continue
            group, price, total = number, reading.exposure_price[board.counted_for[number]], 0.0
            for rank in range(k):
                reading.counts[rank] = reading.load[group, rank]
                total += reading.load[group, rank]
            settled &= price == 0.0 or abs(total - np.floor(total + 0.5)) < 1e-6
            guess = 1.0 + DEAREST_GROUP * price / dearest
        else:
            item = places.items[number - groups]
            group, price, guess = groups + item, 0.0, SINGLE_ITEM
            fill(reading.counts, 0.0)
            for place in range(places.first[item], places.end[item]):
                reading.counts[places.rank[place]] = places.share[place]
        promise, rank, count = _best_split(board, reading, min(group, groups), guess * unit, price > 0.0)
        spend(meter, 20 + 2 * k)
        if promise > best:
            best, split = promise, (group, rank, count)
    return split[0], split[1], split[2], settled
