"""What prices on the rows prove, and which places they leave open.

A place is charged its loss and the price of what it adds to the rows. Taking the cheapest place at every rank, less the
worth of the rows' limits, gives a true bound for any prices that are not negative. A valid list loses that bound, plus
the *excess* of each of its places over the cheapest, plus the price of all that it leaves unused in the rows.
"""

import numpy as np

from fairslate.solver.kernels.arrays import Numbers, fill, integers, zero_matrix, zeros
from fairslate.solver.kernels.bounds import ROUNDING
from fairslate.solver.kernels.jit import allocating, inlined, kernel, record, view
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.places.board import EVERYTHING, Board, item_row
from fairslate.solver.problem import FREE, Floats, Indices

MOST_PRICE = 1e100


@record
class Places:
    """The places still in question, item by item and then by rank."""

    size: int
    item: Numbers
    rank: Numbers
    excess: Floats
    share: Floats  # how much of the place a relaxed solution takes
    item_count: int
    items: Indices  # those that have a place
    first: Numbers  # per item: its places are [first, end)
    end: Numbers
    cheapest: Floats  # per rank
    charge: Floats  # groups x ranks: the rows summed with some multipliers; 0 between uses
    charged: Indices  # per group: 1 where it has a charge
    grid: Floats  # items x ranks: every place's excess, as `survey` left it
    least_excess: Floats  # per item, likewise


@allocating
def new_places(board: Board) -> Places:
    n, k = len(board.trait_start) - 1, len(board.weight)
    return Places(
        size=0,
        item=np.empty(n * k, np.uint32),
        rank=np.empty(n * k, np.uint32),
        excess=np.empty(n * k, np.float64),
        share=np.empty(n * k, np.float64),
        item_count=0,
        items=integers(n, 0),
        first=np.empty(n, np.uint32),
        end=np.empty(n, np.uint32),
        cheapest=zeros(k),
        charge=zero_matrix(len(board.window), k),
        charged=integers(len(board.window), 0),
        grid=np.empty((n, k), np.float64),
        least_excess=zeros(n),
    )


@inlined
def sound(price: float) -> float:
    """Whatever went wrong in finding a price, the bound holds if it is a number and not negative."""
    return price if 0.0 < price < MOST_PRICE else 0.0


@view
def open_items(places: Places) -> Indices:
    return places.items[: places.item_count]


@kernel
def index_items(places: Places) -> None:
    """Find each item's places, after they have changed."""
    fill(places.first, 0)
    fill(places.end, 0)
    count = 0
    for place in range(places.size):
        item = places.item[place]
        if places.end[item] == 0:
            places.first[item], places.items[count] = place, item
            count += 1
        places.end[item] = place + 1
    places.item_count = count


@inlined
def charge_row(board: Board, places: Places, row: int, multiplier: float, target: Floats) -> None:
    """A row on a single item goes straight to its places in `target`. The others wait for `hand_out`."""
    rows = board.rows
    group, shape, first, end = rows.group[row], rows.shape[row], rows.first[row], rows.end[row]
    if group < len(board.window):
        places.charged[group] = 1
        for rank in range(np.uint64(first), np.uint64(end)):
            places.charge[group, rank] += multiplier * board.shapes[shape, rank]
    else:
        amount = multiplier * board.shapes[shape, 0]
        for place in range(places.first[group - len(board.window)], places.end[group - len(board.window)]):
            target[place] += amount if places.rank[place] < end else 0.0


@kernel
def _clear_charges(places: Places) -> None:
    for group, charged in enumerate(places.charged):
        if charged:
            fill(places.charge[group], 0.0)
            places.charged[group] = 0


@kernel
def hand_out(board: Board, places: Places, target: Floats) -> None:
    """Add the groups' charges to their places in `target`."""
    for place in range(np.uint64(places.size)):
        target[place] += places.charge[EVERYTHING, places.rank[place]]
    for item in open_items(places):
        for trait in range(board.trait_start[item], board.trait_start[item + 1]):
            group, factor = np.uint64(board.trait_group[trait]), board.trait_coefficient[trait]
            if places.charged[group]:
                for place in range(places.first[item], places.end[item]):
                    target[place] += factor * places.charge[group, places.rank[place]]
    _clear_charges(places)


@kernel
def _bound(board: Board, places: Places) -> float:
    rows, bound, terms = board.rows, 0.0, 0.0
    for cheapest in places.cheapest:
        bound, terms = bound + cheapest, terms + abs(cheapest)
    for row in range(len(board.weight), rows.size):
        bound -= rows.price[row] * rows.limit[row]
        terms += rows.price[row] * (4.0 + abs(rows.limit[row]))
    return bound - ROUNDING * terms if bound < np.inf else np.inf


@kernel
def appraise(model: Model, board: Board, places: Places, meter: Meter) -> float:
    """Work out the places' excess at the rows' prices, and return the least loss of a list made of these places."""
    rows, size = board.rows, np.uint64(places.size)
    for place in range(size):
        rank = places.rank[place]
        places.excess[place] = board.weight[rank] * (board.ideal[rank] - model.items.score[places.item[place]])
    for row in range(len(board.weight), rows.size):
        if rows.price[row] > 0.0:
            charge_row(board, places, row, rows.price[row], places.excess)
    hand_out(board, places, places.excess)
    fill(places.cheapest, np.inf)
    for place in range(size):
        places.cheapest[places.rank[place]] = min(places.cheapest[places.rank[place]], places.excess[place])
    for place in range(size):
        places.excess[place] -= places.cheapest[places.rank[place]]
    spend(meter, 1500 + 2 * rows.size + 6 * places.size)
    return _bound(board, places)


@kernel
def _charge_item(model: Model, board: Board, places: Places, item: int, pins: bool) -> None:
    line, k, items = places.grid[item], len(board.weight), model.items
    score, price = items.score[item], board.rows.price[item_row(board, item)]
    for rank in range(k):
        line[rank] = board.weight[rank] * (board.ideal[rank] - score) + price
    for trait in range(board.trait_start[item], board.trait_start[item + 1]):
        group, factor = board.trait_group[trait], board.trait_coefficient[trait]
        for rank in range(k):
            line[rank] += factor * places.charge[group, rank] + board.barred[group, rank]
    for position in range(item - items.start[items.cls[item]]):  # the better items of its class go first
        line[model.positions.rank[position]] = np.inf
    if pins:
        own_pin = FREE
        for pinned in board.pinned:
            own_pin = item if pinned == item else own_pin
        for rank in range(k):
            line[rank] = line[rank] if board.pinned[rank] == own_pin else np.inf
    for rank in range(k):
        places.cheapest[rank] = min(places.cheapest[rank], line[rank])


@kernel
def survey(model: Model, board: Board, places: Places, items: Indices, meter: Meter) -> float:
    """Work out the excess of every place of these items, and return the least loss of a list made of them."""
    rows, pins, k = board.rows, False, len(board.weight)
    for pinned in board.pinned:
        pins |= pinned != FREE
    for row in range(item_row(board, len(places.first)), rows.size):
        if rows.price[row] > 0.0:
            charge_row(board, places, row, rows.price[row], places.share)
    fill(places.cheapest, np.inf)
    for item in items:
        _charge_item(model, board, places, item, pins)
    _clear_charges(places)
    for item in items:
        line, least, other = places.grid[item], np.inf, np.inf
        for rank in range(k):
            line[rank] -= places.cheapest[rank]
        for pair in range((k + 1) // 2):
            least, other = min(least, line[pair]), min(other, line[np.uint64(k - 1 - pair)])
        places.least_excess[item] = min(least, other)
    spend(meter, 1000 + 3 * rows.size + len(items) * (30 + k + k * board.trait_start[-1] // (4 * len(places.first))))
    return _bound(board, places)


@kernel
def choose_places(places: Places, items: Indices, allowance: float, meter: Meter) -> None:
    """Of the items just surveyed, open the places with no more excess than this."""
    size, k, steps = 0, len(places.cheapest), 200
    for item in items:
        if places.least_excess[item] <= allowance:
            steps += 20 + 2 * k
            for rank in range(k):
                places.item[size], places.rank[size], places.excess[size] = item, rank, places.grid[item, rank]
                size += int(places.grid[item, rank] <= allowance)
    places.size = size
    index_items(places)
    spend(meter, steps + len(items))
