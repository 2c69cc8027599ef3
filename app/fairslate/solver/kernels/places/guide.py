"""All that the beam needs to know about the open places, laid out rank by rank.

Items are numbered as in `places.items`, and the groups that have a window are numbered afresh too.
"""

import numpy as np

from fairslate.solver.kernels.arrays import integers, zero_matrix, zeros
from fairslate.solver.kernels.caps import WHOLE_LIST
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.places.board import Board, coefficient, item_row
from fairslate.solver.kernels.places.prices import Places, open_items
from fairslate.solver.problem import FREE, Floats, Indices

EASY_DRIFT = 0.1  # of the most exposure that reordering the later ranks could move
DEAR = 0.015  # of all the windows' prices


@record
class Guide:
    # An item that is not yet placed owes the least excess of its later places, or its price for staying out.
    first_debt: float
    passing_start: Indices  # per rank, and the end: the items that owe more once this rank is past, and how much
    passing_item: Indices
    passing_debt: Floats
    choice_start: Indices  # per rank, and the end: its items, the debt that each adds (least first), and its loss
    choices: Indices
    choice_item: Indices
    choice_debt: Floats
    choice_loss: Floats
    choice_share: Floats
    follows: Indices  # per item: 1 if it need only be tried after the item before it
    # The groups with a window.
    spaced_start: Indices  # per item, and the end: its groups
    spaced: Indices
    longest_window: int
    window: Indices
    window_shape: Floats  # ranks x groups
    window_room: Floats  # ranks x groups, for the window that ends there
    window_price: Floats
    closing: Floats  # per rank: the debt if all the windows that end there were empty
    dear: Indices  # per group: 1 if it bears a good part of the windows' prices
    members: Indices  # groups x words: its items, as bits
    near: Indices  # ranks x words: the items that may stand within a window after it
    # The other rows that matter. The first few are *steered*: a prefix is thought the worse for drifting from the
    # exposure that the relaxed solution plans for its items, the more so as fewer ranks are left to make up for it.
    price: Floats
    limit: Floats
    coefficient: Floats  # items x rows
    shape: Floats  # ranks x rows
    least_to_come: Floats  # ranks x rows: what the later ranks can add
    most_to_come: Floats
    steered: int
    planned: Floats  # items x steered rows
    stiffness: Floats  # ranks x steered rows


@allocating
def _choose_rows(board: Board, places: Places) -> tuple[Indices, int]:
    """Return the rows without a window that have a price or could break, and how many of them are steered."""
    rows, size, steered = board.rows, 0, 0
    chosen, reach = integers(rows.size - board.first_total, 0), zeros(len(board.window))
    for item in open_items(places):
        for trait in range(board.trait_start[item], board.trait_start[item + 1]):
            reach[board.trait_group[trait]] += abs(board.trait_coefficient[trait])
    for row in range(board.first_total, rows.size):
        binding = row >= board.first_split or reach[rows.group[row]] > rows.limit[row]
        if rows.price[row] > 0.0 or (binding and not rows.implied[row]):
            chosen[size] = row
            if rows.price[row] > 0.0 and board.uneven[rows.shape[row]]:
                chosen[size], chosen[steered] = chosen[steered], row
                steered += 1
            size += 1
    return chosen[:size], steered


@kernel
def _describe_totals(board: Board, places: Places, guide: Guide, chosen: Indices) -> None:
    rows, k, least, most = board.rows, len(board.weight), guide.least_to_come, guide.most_to_come
    for column, row in enumerate(chosen):
        guide.price[column], guide.limit[column] = rows.price[row], rows.limit[row]
        for rank in range(rows.end[row]):
            guide.shape[rank, column] = board.shapes[rows.shape[row], rank]
        for number, item in enumerate(open_items(places)):
            guide.coefficient[number, column] = factor = coefficient(board, rows.group[row], item)
            if factor == 0.0:
                continue
            planned = last = guide.shape[k - 1, column]
            for place in range(places.first[item], places.end[item]):
                rank = places.rank[place]
                added = factor * guide.shape[rank, column]
                least[rank, column], most[rank, column] = (
                    min(least[rank, column], added),
                    max(most[rank, column], added),
                )
                planned += places.share[place] * (guide.shape[rank, column] - last)
            if column < guide.steered:
                guide.planned[number, column] = planned
        low = high = leeway = 0.0
        for rank in range(k - 1, -1, -1):
            low, least[rank, column] = low + least[rank, column], low
            high, most[rank, column] = high + most[rank, column], high
            if column < guide.steered and rank < k - 1:
                guide.stiffness[rank, column] = 1.0 / (EASY_DRIFT * leeway + 1e-5)
            leeway += abs(guide.shape[rank, column] - guide.shape[k - 1, column])


@kernel
def _describe_windows(board: Board, places: Places, guide: Guide, number_of: Indices) -> None:
    rows, k, all_prices = board.rows, len(board.weight), 0.0
    for row in range(item_row(board, len(places.first)), board.first_total):
        guide.closing[rows.end[row] - 1] += rows.price[row] * rows.limit[row]
        all_prices += rows.price[row]
    for group, number in enumerate(number_of):
        if number != FREE:
            guide.window[number], prices = board.window[group], 0.0
            guide.longest_window = max(guide.longest_window, board.window[group])
            for rank in range(k):
                row = board.window_row[group] + rank
                guide.window_shape[rank, number] = board.shapes[rows.shape[row], rank]
                guide.window_room[rank, number], guide.window_price[rank, number] = rows.limit[row], rows.price[row]
                prices += rows.price[row]
            guide.dear[number] = prices > DEAR * all_prices
    size = 0
    for number, item in enumerate(open_items(places)):
        bit = np.int64(1) << (number & 63)
        for group in board.trait_group[board.trait_start[item] : board.trait_start[item + 1]]:
            if number_of[group] != FREE:
                guide.spaced[size], size = number_of[group], size + 1
                guide.members[number_of[group], number >> 6] |= bit
        guide.spaced_start[number + 1] = size
        earliest, latest = int(places.rank[places.first[item]]), int(places.rank[places.end[item] - 1])
        for rank in range(max(earliest - guide.longest_window + 1, 0), latest):
            guide.near[rank, number >> 6] |= bit


@kernel
def _describe_choices(model: Model, board: Board, places: Places, guide: Guide, passing: Floats) -> None:
    k, start, items, in_order = len(board.weight), guide.choice_start, model.items, True
    for rank in range(k):
        in_order &= model.positions.rank[rank] == rank
    for place in range(places.size):
        start[places.rank[place] + 2] += 1
    for rank in range(k):
        start[rank + 2] += start[rank + 1]
    for number, item in enumerate(open_items(places)):
        if in_order and number and places.items[number - 1] == item - 1:
            guide.follows[number] = items.cls[item - 1] == items.cls[item]
        owed = board.rows.price[item_row(board, item)]
        for place in range(int(places.end[item]) - 1, int(places.first[item]) - 1, -1):
            rank, debt = places.rank[place], places.excess[place] - owed
            entry, start[rank + 1] = start[rank + 1], start[rank + 1] + 1
            passing[entry], owed = max(-debt, 0.0), min(owed, places.excess[place])
            for group in guide.spaced[guide.spaced_start[number] : guide.spaced_start[number + 1]]:
                debt -= guide.window_shape[rank, group] * guide.window_price[rank, group]
            guide.choice_item[entry], guide.choice_debt[entry] = number, debt
            guide.choice_loss[entry] = board.weight[rank] * (board.ideal[rank] - items.score[item])
            guide.choice_share[entry] = places.share[place]
        guide.first_debt += owed - board.rows.price[item_row(board, item)]
    for item in range(len(places.first)):
        guide.first_debt += board.rows.price[item_row(board, item)]
    size = 0
    for rank in range(k):
        first, end = start[rank], start[rank + 1]
        for entry in range(first, end):
            guide.passing_item[size], guide.passing_debt[size] = guide.choice_item[entry], passing[entry]
            size += int(passing[entry] > 0.0)
            guide.choices[entry] = entry
        guide.passing_start[rank + 1] = size
        for stride in (23, 5, 1):  # Shell's sort
            for entry in range(first + stride, end):
                choice, slot = guide.choices[entry], entry
                while (
                    slot >= first + stride
                    and guide.choice_debt[guide.choices[slot - stride]] > guide.choice_debt[choice]
                ):
                    guide.choices[slot], slot = guide.choices[slot - stride], slot - stride
                guide.choices[slot] = choice


@allocating
def new_guide(model: Model, board: Board, places: Places, meter: Meter) -> Guide:
    k, n, size, words = len(board.weight), places.item_count, places.size, places.item_count // 64 + 1
    number_of, groups, traits = integers(len(board.window), FREE), 0, 0
    for item in open_items(places):
        for group in board.trait_group[board.trait_start[item] : board.trait_start[item + 1]]:
            traits += 1
            if board.window[group] != WHOLE_LIST and number_of[group] == FREE:
                number_of[group], groups = groups, groups + 1
    chosen, steered = _choose_rows(board, places)
    guide = Guide(
        first_debt=0.0,
        passing_start=integers(k + 1, 0),
        passing_item=integers(size + 1, 0),
        passing_debt=zeros(size + 1),
        choice_start=integers(k + 2, 0),
        choices=integers(size, 0),
        choice_item=integers(size, 0),
        choice_debt=zeros(size),
        choice_loss=zeros(size),
        choice_share=zeros(size),
        follows=integers(n, 0),
        spaced_start=integers(n + 1, 0),
        spaced=integers(traits, 0),
        longest_window=0,
        window=integers(groups, 0),
        window_shape=zero_matrix(k, groups),
        window_room=zero_matrix(k, groups),
        window_price=zero_matrix(k, groups),
        closing=zeros(k),
        dear=integers(groups, 0),
        members=integers(groups * words, 0).reshape((groups, words)),
        near=integers(k * words, 0).reshape((k, words)),
        price=zeros(len(chosen)),
        limit=zeros(len(chosen)),
        coefficient=zero_matrix(n, len(chosen)),
        shape=zero_matrix(k, len(chosen)),
        least_to_come=zero_matrix(k, len(chosen)),
        most_to_come=zero_matrix(k, len(chosen)),
        steered=steered,
        planned=zero_matrix(n, steered),
        stiffness=zero_matrix(k, steered),
    )
    _describe_totals(board, places, guide, chosen)
    _describe_windows(board, places, guide, number_of)
    _describe_choices(model, board, places, guide, zeros(size))
    spend(meter, 4000 + board.rows.size + size * (30 + size // (8 * k)) + 3 * k * groups + 4 * (n + k) * len(chosen))
    return guide
