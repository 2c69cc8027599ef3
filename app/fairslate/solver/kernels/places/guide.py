"""All that the beam needs to know about the open places, laid out rank by rank.

Items are numbered as in `places.items`, and the groups that have a window are numbered afresh too.
"""

import numpy as np

from fairslate.solver.kernels.arrays import copy, fill, has_bit, integers, zero_matrix, zeros
from fairslate.solver.kernels.caps import WHOLE_LIST
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.places.board import Board, coefficient, item_row
from fairslate.solver.kernels.places.prices import Places, open_items
from fairslate.solver.problem import FREE, Floats, Indices

EASY_DRIFT = 0.1  # of the most exposure that reordering the later ranks could move
DEAR = 0.015  # of all the windows' prices
CHANCE = 0.35  # that a later place will be free for an item
CHANCE_PER_DEAR_GROUP = 0.7


@record
class Guide:
    # An item that is not yet placed owes the least excess of its later places, or its price for staying out. Its
    # *risk* is what it may well owe beyond that, as many of those places will be taken or blocked.
    first_debt: float
    passing_start: Indices  # per rank, and the end: the items that owe more once this rank is past, and how much
    passing_item: Indices
    passing_debt: Floats
    passing_risk: Floats
    choice_start: Indices  # per rank, and the end: its items, and what each adds (the least promise first)
    choices: Indices
    choice_item: Indices
    choice_debt: Floats
    choice_loss: Floats
    choice_promise: Floats
    least_debt_left: Floats  # of this choice and the later ones at its rank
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


@allocating
def _look_ahead(places: Places, guide: Guide, meter: Meter) -> Floats:
    """Move the windows' prices so that a group pays at once for falling out of step. Return the places' new excess.

    ahead[t] is the least debt that a group adds from rank t on, if no window holds it back there. The move takes
    that from later ranks to earlier ones. No list's debt changes, and no price or excess falls below 0.
    """
    k, excess = len(guide.closing), zeros(places.size)
    ahead, cheapest, members = zeros(k + 1), zeros(k), integers(places.item_count, 0)
    copy(places.excess[: places.size], excess)
    for group, window in enumerate(guide.window):
        counts_items, priced, size = True, False, 0
        for rank in range(k):
            counts_items &= guide.window_shape[rank, group] == 1.0
            priced |= guide.window_price[rank, group] > 0.0
        if not (counts_items and priced):
            continue
        fill(cheapest, np.inf)
        for number, item in enumerate(open_items(places)):
            if has_bit(guide.members[group], number):
                members[size], size = item, size + 1
                for place in range(places.first[item], places.end[item]):
                    cheapest[places.rank[place]] = min(cheapest[places.rank[place]], excess[place])
                spend(meter, 3 * (np.int64(places.end[item]) - places.first[item]))
        for rank in range(k - 1, -1, -1):
            idle = guide.window_price[rank, group] + ahead[rank + 1]
            ahead[rank] = min(idle, cheapest[rank] + ahead[min(rank + window, k)])
            move = ahead[rank + 1] - ahead[rank]
            guide.window_price[rank, group] += move
            guide.closing[rank] += move * guide.window_room[rank, group]
            guide.first_debt -= move * guide.window_room[rank, group]
        for item in members[:size]:
            for place in range(places.first[item], places.end[item]):
                excess[place] += ahead[min(places.rank[place] + window, k)] - ahead[places.rank[place]]
        spend(meter, 6 * k + 2 * places.item_count)
    return excess


@kernel
def _describe_choices(
    model: Model, board: Board, places: Places, guide: Guide, excess: Floats, loyalty: float, caution: float
) -> None:
    """Leaves each choice's passing debt and risk under its own number, for `_order_choices`."""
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
        groups, chance = guide.spaced[guide.spaced_start[number] : guide.spaced_start[number + 1]], CHANCE
        for group in groups:
            chance *= CHANCE_PER_DEAR_GROUP if guide.dear[group] else 1.0
        owed = feared = board.rows.price[item_row(board, item)]
        for place in range(int(places.end[item]) - 1, int(places.first[item]) - 1, -1):
            rank, debt, risk = places.rank[place], excess[place] - owed, caution * (feared - owed)
            entry, start[rank + 1] = start[rank + 1], start[rank + 1] + 1
            owed, feared = min(owed, excess[place]), feared - chance * max(feared - excess[place], 0.0)
            guide.passing_debt[entry], guide.passing_risk[entry] = max(-debt, 0.0), risk - caution * (feared - owed)
            for group in groups:
                debt -= guide.window_shape[rank, group] * guide.window_price[rank, group]
            guide.choice_item[entry], guide.choice_debt[entry] = number, debt
            guide.choice_promise[entry] = debt - risk + loyalty * (1.0 - places.share[place])
            guide.choice_loss[entry] = board.weight[rank] * (board.ideal[rank] - items.score[item])
        guide.first_debt += owed - board.rows.price[item_row(board, item)]
    for item in range(len(places.first)):
        guide.first_debt += board.rows.price[item_row(board, item)]


@kernel
def _order_choices(guide: Guide) -> None:
    size, choices, promise = 0, guide.choices, guide.choice_promise
    for rank in range(len(guide.closing)):
        first, end, least = guide.choice_start[rank], guide.choice_start[rank + 1], np.inf
        for entry in range(first, end):
            debt, risk = guide.passing_debt[entry], guide.passing_risk[entry]
            guide.passing_item[size] = guide.choice_item[entry]
            guide.passing_debt[size], guide.passing_risk[size] = debt, risk
            size += int(debt > 0.0 or risk != 0.0)
            choices[entry] = entry
        guide.passing_start[rank + 1] = size
        for stride in (23, 5, 1):  # Shell's sort
            for entry in range(first + stride, end):
                choice, slot = choices[entry], entry
                while slot >= first + stride and promise[choices[slot - stride]] > promise[choice]:
                    choices[slot], slot = choices[slot - stride], slot - stride
                choices[slot] = choice
        for slot in range(end - 1, first - 1, -1):
            least = guide.least_debt_left[choices[slot]] = min(least, guide.choice_debt[choices[slot]])


@allocating
def new_guide(model: Model, board: Board, places: Places, loyalty: float, caution: float, meter: Meter) -> Guide:
    """A prefix's promise gets `loyalty` for each rank off the relaxed solution, and `caution` x its items' risk."""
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
        passing_risk=zeros(size + 1),
        choice_start=integers(k + 2, 0),
        choices=integers(size, 0),
        choice_item=integers(size, 0),
        choice_debt=zeros(size),
        choice_loss=zeros(size),
        choice_promise=zeros(size),
        least_debt_left=zeros(size),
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
    _describe_choices(model, board, places, guide, _look_ahead(places, guide, meter), loyalty, caution)
    _order_choices(guide)
    spend(meter, 4000 + board.rows.size + size * (30 + size // (8 * k)) + 3 * k * groups + 4 * (n + k) * len(chosen))
    return guide
