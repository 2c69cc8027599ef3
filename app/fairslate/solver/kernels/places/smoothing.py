"""Prices near the best, by annealing a smoothed relaxation.

At a temperature T, a relaxed solution takes exp(-excess / T) of each place. Scaling the places of a row until it holds
is the same as moving its price, so a sweep over the rows needs only multiplications. As T falls, the prices approach
those of the linear relaxation, and fewer places take part.
"""

import numpy as np

from fairslate.solver.kernels.arrays import bar_for, fill, integers, numbered, zeros
from fairslate.solver.kernels.jit import allocating, kernel
from fairslate.solver.kernels.meter import Meter, exhausted, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.places.board import Board, item_row
from fairslate.solver.kernels.places.prices import Places, sound, survey
from fairslate.solver.kernels.places.scaling import Smoothing, decay, sweep_rows
from fairslate.solver.problem import Indices

SURVEY_INTERVAL = 4  # stages between looks at every item
SWEEPS = 10  # in a stage
WAKING_INTERVAL = 5  # sweeps between looks at the resting rows
FIRST_HEAT = 0.07  # of the spread of the best scores
ITEMS_PER_RANK = 2.5  # on the first shortlist
REACH = 9.0  # an item takes part if its least excess is within this many temperatures
MOMENTUM = 0.6  # of a price's last move
CALM = 0.02  # the unrest at which a stage ends early
HEAT_ABOVE = 0.4  # with more unrest the prices are far off, and need larger moves
HEATING = 2.0
SLOW_COOLING = 0.85
COOL_SLOWLY_ABOVE = 0.15
COOLING = 0.65
MOST_STAGES = 80
HEATING_STAGES = 24


@allocating
def new_smoothing(model: Model, board: Board, by_score: Indices) -> Smoothing:
    """Start from the items' prices that make the unconstrained list the cheapest."""
    score, weight, n, k = model.items.score, model.positions.weight, len(by_score), len(board.weight)
    price, last_price = 0.0, zeros(board.rows.size)
    for position in range(min(k, n - 1) - 1, -1, -1):
        mean_weight = (weight[position] + (weight[position + 1] if position + 1 < k else 0.0)) / 2
        price += mean_weight * (score[by_score[position]] - score[by_score[position + 1]])
        row = item_row(board, by_score[position])
        board.rows.price[row] = last_price[row] = price
    last = score[by_score[min(k, n - 1)]]
    spread = max(score[by_score[k // 4]] - last, 0.1 * (score[by_score[0]] - last), model.items.resolution)
    padded = (k + 7) // 8 * 8
    shapes = np.empty((len(board.shapes), padded), np.float32)
    for shape in range(len(shapes)):
        for rank in range(padded):
            shapes[shape, rank] = board.shapes[shape, rank] if rank < k else 0.0
    return Smoothing(
        temperature=FIRST_HEAT * spread,
        stages=0,
        bound=-np.inf,
        most_items=int(ITEMS_PER_RANK * k) + 16,
        unrest=0.0,
        last_price=last_price,
        ratio=zeros(board.rows.size),
        most_ratio=zeros(board.rows.size),
        resting=integers(board.rows.size, 0),
        everyone=numbered(n),
        shortlist=integers(n, 0),
        shortlisted=0,
        handicap=zeros(n),
        item=integers(n, 0),
        size=0,
        share=np.empty((n, padded), np.float32),
        member_start=integers(len(board.window) + 2, 0),
        member=integers(board.trait_start[-1], 0),
        member_coefficient=np.empty(board.trait_start[-1], np.float32),
        shapes=shapes,
        load=np.empty(padded, np.float32),
        factor=np.empty(padded, np.float32),
    )


@kernel
def _list_members(board: Board, state: Smoothing) -> None:
    start = state.member_start
    fill(start, 0)
    for item in state.item[: state.size]:
        for trait in range(board.trait_start[item], board.trait_start[item + 1]):
            start[board.trait_group[trait] + 2] += 1
    for group in range(len(board.window)):
        start[group + 2] += start[group + 1]
    for number, item in enumerate(state.item[: state.size]):
        for trait in range(board.trait_start[item], board.trait_start[item + 1]):
            entry = start[board.trait_group[trait] + 1]
            state.member[entry], state.member_coefficient[entry] = number, board.trait_coefficient[trait]
            start[board.trait_group[trait] + 1] += 1


@kernel
def _set_handicaps(board: Board, places: Places, state: Smoothing, meter: Meter) -> float:
    """Return the handicap that keeps an item off the shortlist. Excess would not do: at light ranks none has much."""
    for item, line in enumerate(places.grid):
        keenest = 1e-300
        for rank, weight in enumerate(board.weight):
            if weight > keenest * (line[rank] + state.temperature):
                keenest = weight / (line[rank] + state.temperature)
        state.handicap[item] = min(1.0 / keenest, 1e3)
    spend(meter, places.grid.size)
    return bar_for(state.handicap, state.most_items)


@kernel
def _take_shares(model: Model, board: Board, places: Places, state: Smoothing, meter: Meter) -> float:
    """Choose the items that take part, and return about the bound of the present prices."""
    rows, temperature, k = board.rows, state.temperature, len(board.weight)
    whole = state.stages % SURVEY_INTERVAL == 0 or state.shortlisted == 0 or state.unrest > 0.5
    items = state.everyone[:] if whole else state.shortlist[: state.shortlisted]
    bound = survey(model, board, places, items, meter)
    if bound == np.inf:
        return bound
    bar = _set_handicaps(board, places, state, meter) if whole else np.inf
    state.size = state.shortlisted = 0
    for item in items:
        row, least = item_row(board, item), places.least_excess[item]
        cut = max(min(rows.price[row], least - 3.0 * temperature), 0.0)  # for an item that has priced itself out
        rows.price[row] -= cut
        if state.handicap[item] < bar or least <= 1e-3 * temperature or rows.price[row] > 0.0:
            state.shortlist[state.shortlisted] = item
            state.shortlisted += 1
            if least - cut <= REACH * temperature:
                share, line, heat = state.share[state.size], places.grid[item], 1.0 / temperature
                for rank in range(k):
                    share[rank] = decay((line[rank] - cut) * heat)
                fill(share[k:], 0.0)
                state.item[state.size] = item
                state.size += 1
    _list_members(board, state)
    spend(meter, 6 * len(items) + state.size * (30 + k))
    return bound


@kernel
def anneal(
    model: Model, board: Board, places: Places, state: Smoothing, coolness: float, scale: float, meter: Meter
) -> None:
    """Cool until the temperature is this share of the bound, or of `scale` if that is less."""
    rows, momentum = board.rows, MOMENTUM
    while not exhausted(meter) and state.stages < MOST_STAGES:
        if state.temperature < coolness * min(state.bound, scale) and not (
            state.unrest > HEAT_ABOVE and state.stages < HEATING_STAGES
        ):
            return
        for row in range(np.uint64(len(board.weight)), np.uint64(rows.size)):
            price, state.ratio[row], state.most_ratio[row] = rows.price[row], 1.0, 0.0
            rows.price[row] = max(price + momentum * (price - state.last_price[row]), 0.0)
            state.last_price[row] = price
        bound = _take_shares(model, board, places, state, meter)
        if bound == np.inf:
            return
        momentum = MOMENTUM
        if bound < state.bound - state.temperature and state.stages > 3:  # it overshot, or missed an item
            momentum, state.most_items = 0.0, state.most_items * 5 // 4
        state.bound = bound
        for sweep in range(SWEEPS):
            if sweep % WAKING_INTERVAL == 0:
                fill(state.resting, 0)
            sweep_rows(board, state, meter)
            if state.unrest < CALM:
                break
        for row in range(len(board.weight), rows.size):
            price = rows.price[row]
            if state.ratio[row] != 1.0:
                price -= state.temperature * np.log(state.ratio[row])
            rows.price[row] = sound(price) if price > 1e-6 * state.temperature else 0.0
        spend(meter, 4 * rows.size)
        state.stages += 1
        unsettled = state.unrest > HEAT_ABOVE and state.stages < HEATING_STAGES
        state.temperature *= HEATING if unsettled else SLOW_COOLING if state.unrest > COOL_SLOWLY_ABOVE else COOLING
