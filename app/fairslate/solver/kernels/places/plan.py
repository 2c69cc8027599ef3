"""Which of the methods runs when. Most pages are proven by a narrow beam at rough prices."""

import numpy as np

from fairslate.solver.kernels.arrays import bar_for, copy, fill, zeros
from fairslate.solver.kernels.draft import Draft, adopt, set_bonuses
from fairslate.solver.kernels.goal import Goal, cutoff
from fairslate.solver.kernels.jit import allocating, kernel
from fairslate.solver.kernels.meter import Meter, exhausted
from fairslate.solver.kernels.model import SEVERAL_FLOORS, Model
from fairslate.solver.kernels.places.beam import run_beam
from fairslate.solver.kernels.places.board import Board, item_row, new_board
from fairslate.solver.kernels.places.prices import Places, choose_places, new_places, open_items, survey
from fairslate.solver.kernels.places.scaling import Smoothing, decay
from fairslate.solver.kernels.places.smoothing import anneal, new_smoothing
from fairslate.solver.kernels.places.splits import new_reading
from fairslate.solver.kernels.places.tree import POLISH_SWEEPS, grow, least_loss, new_tree, round_off
from fairslate.solver.kernels.polish import THOROUGH_SWEEPS, polish
from fairslate.solver.problem import Floats, Indices

COOLNESS = (0.004, 0.0002)  # the temperatures of the first two beams, as shares of the bound
FIRST_WIDTH = 4
WIDTH_IN_TURNS = 32
MOST_WIDTH = 20_000
MOST_BEAMS = 14
STEPS_PER_PREFIX = 500  # until a beam has shown better
CAUTION = 0.6  # the part of its items' risk that a prefix is charged
FAR = 0.04  # a gap that a beam seldom closes, so that the last one looks only for a better list
FIRST_HOPE = 0.03  # the first tree looks for lists within this share of the bound, and each later one 4 times as far
MODEST_HOPE = 0.01  # with many lines, where each place costs more
MANY_LINES = 190
MOST_LINES = 900

# Where windows bear all the prices, beams over all the places get a head start and a multiple of the trees' steps.
HEAD_START = 3e6
BEAM_SHARE = 1.3
STEERED_BEAM_SHARE = 0.25

POOR = 0.03  # with several floors, a list is poor if it passes the bound by this share
VERY_POOR = 1.3  # times that loss
DEAR_PRICES = 2_000_000  # steps, after which a tree may not get as far as its first list

# A memo lets a later search of the same problem go on from here. It holds these, and then the rows' prices.
ROUND, TEMPERATURE, STAGES, BOUND, PRICES = range(5)


@allocating
def _try_beam(
    model: Model,
    board: Board,
    places: Places,
    state: Smoothing,
    draft: Draft,
    goal: Goal,
    width: int,
    varied: bool,
    meter: Meter,
) -> float:
    """Run a beam over the most promising items at the smoothed prices, and return a least loss."""
    bound, limit = survey(model, board, places, state.everyone, meter), cutoff(goal, draft)
    if bound >= limit:
        return bound
    most_items = 2 * len(board.weight) + 16 + width // 4
    hope = min(limit, bound + max(bar_for(places.least_excess, most_items), state.temperature))
    choose_places(places, state.everyone, hope - bound, meter)
    for item in open_items(places):
        total = 0.0
        for place in range(places.first[item], places.end[item]):
            places.share[place] = decay(places.excess[place] / state.temperature)
            total += places.share[place]
        for place in range(places.first[item], places.end[item]):
            places.share[place] /= max(total, 1.0)
    variety = max(width // 32, 1) if varied else 0
    return min(run_beam(model, board, places, draft, bound, limit, width, variety, 0.0, CAUTION, meter), hope)


@kernel
def _repair(
    model: Model, board: Board, places: Places, draft: Draft, goal: Goal, least: float, turn: int, meter: Meter
) -> None:
    """Beams seldom meet many floors at once, and a list from elsewhere may be valid and no more. Swaps do better."""
    if len(model.floors.limit) >= SEVERAL_FLOORS:
        draft.poor_loss = least + POOR * min(least, goal.stake)
    if draft.best_loss >= draft.poor_loss and meter.spent > DEAR_PRICES:
        if VERY_POOR * draft.poor_loss < draft.best_loss < np.inf and adopt(model, draft, draft.best, meter):
            fill(draft.price, goal.worst_loss)  # so that it stays valid
            set_bonuses(model, draft.price, draft.bonus, meter)
            polish(model, draft, POLISH_SWEEPS, meter)
        round_off(model, board, places, draft, THOROUGH_SWEEPS, meter)
    elif draft.best_loss == np.inf and turn > 0:
        round_off(model, board, places, draft, POLISH_SWEEPS, meter)


@kernel
def _weigh_prices(board: Board, places: Places) -> tuple[int, float, bool]:
    """Return how many rows have a price, the windows' share of the rules' prices, and whether an exposure has one."""
    rows, priced, windows, rules, steered = board.rows, 0, 0.0, 1e-300, False
    for row in range(rows.size):
        worth = rows.price[row] * abs(rows.limit[row]) if row >= item_row(board, len(places.first)) else 0.0
        priced, rules = priced + int(rows.price[row] > 0.0), rules + worth
        windows += worth if row < board.first_total else 0.0
        steered |= rows.price[row] > 0.0 and board.uneven[rows.shape[row]] == 1
    return priced, windows / rules, steered


@allocating
def _take_turns(
    model: Model,
    board: Board,
    places: Places,
    state: Smoothing,
    draft: Draft,
    goal: Goal,
    prices: Floats,
    least: float,
    meter: Meter,
) -> float:
    """Ever wider beams are best at spacing, and trees at exposure. Each gets its share of the steps."""
    k, rows, reading = len(board.weight), board.rows, new_reading(board)
    priced, windows, steered = _weigh_prices(board, places)
    head_start, share = (0.0, STEERED_BEAM_SHARE) if steered else (HEAD_START, BEAM_SHARE)
    bound, capacity = survey(model, board, places, state.everyone, meter), priced + 3 * k + 64
    allowance = max(
        (FIRST_HOPE if priced + k < MANY_LINES else MODEST_HOPE) * min(bound, goal.stake),
        2.0 * (least - bound),
        10.0 * state.temperature,
    )
    trees = [new_tree(board, places, goal, bound, bound, capacity, meter) for _ in range(0)]  # the latest, if any
    width, beams, on_beams, on_last_beam, on_trees, hope = WIDTH_IN_TURNS, 0, 0, 0, 0, -np.inf
    steps_per_width = STEPS_PER_PREFIX * k
    while least < cutoff(goal, draft) and not exhausted(meter):
        start, growing = meter.spent, len(trees) > 0 and len(trees[0].waiting) > 0
        owed = on_beams + on_last_beam < windows * (head_start + share * on_trees) and not (
            steered and draft.best_loss <= hope
        )
        beam_next = beams < MOST_BEAMS and (owed or capacity > MOST_LINES)
        if beam_next or not growing:
            rows.size = board.first_split
            copy(prices, rows.price)
        if beam_next:
            affordable = 9 * (meter.allowed - start) // (10 * steps_per_width)
            last = affordable < (width if steered else 2 * width)  # then it takes all that is left
            width = min(max(affordable, 16), MOST_WIDTH) if last else width
            varied = beams % 2 == 0 or (last and least + FAR * min(draft.best_loss, goal.stake) < draft.best_loss)
            least = max(least, _try_beam(model, board, places, state, draft, goal, width, varied, meter))
            on_last_beam = meter.spent - start
            width, beams, steps_per_width = min(2 * width, MOST_WIDTH), beams + 1, on_last_beam // width + 1
            on_beams += on_last_beam
        elif growing:
            grow(model, board, places, reading, trees[0], draft, goal, meter)
            least, on_trees = max(least, least_loss(trees[0])), on_trees + meter.spent - start
        elif least < hope or capacity > MOST_LINES:  # rounding, or the problem's size, is in the trees' way
            break
        else:
            hope, allowance = min(bound + allowance, cutoff(goal, draft)), 4.0 * allowance
            choose_places(places, state.everyone, hope - bound, meter)
            trees = [new_tree(board, places, goal, bound, hope, capacity, meter)]
    return least


@allocating
def search_places(
    model: Model, draft: Draft, goal: Goal, by_score: Indices, least: float, memo: Floats, meter: Meter
) -> tuple[float, Floats]:
    """Improve the draft's best list. Return a proven least loss, at least `least`, and a new memo."""
    board = new_board(model, 2 * len(draft.best) + 64, meter)
    places, state, rows, turn = new_places(board), new_smoothing(model, board, by_score), board.rows, 0
    if len(memo) == PRICES + rows.size:
        turn, state.temperature, state.stages, state.bound = (
            int(memo[ROUND]),
            memo[TEMPERATURE],
            int(memo[STAGES]),
            memo[BOUND],
        )
        copy(memo[PRICES:], rows.price)
        copy(memo[PRICES:], state.last_price)
    while turn < len(COOLNESS) and least < cutoff(goal, draft):
        anneal(model, board, places, state, COOLNESS[turn], goal.stake, meter)
        if exhausted(meter):
            break
        least = max(least, _try_beam(model, board, places, state, draft, goal, FIRST_WIDTH << turn, False, meter))
        if least < cutoff(goal, draft):
            _repair(model, board, places, draft, goal, least, turn, meter)
        turn += int(not exhausted(meter))
    memo = zeros(PRICES + rows.size)
    memo[ROUND], memo[TEMPERATURE], memo[STAGES], memo[BOUND] = turn, state.temperature, state.stages, state.bound
    copy(rows.price[: rows.size], memo[PRICES:])
    if least < cutoff(goal, draft) and not exhausted(meter):
        least = _take_turns(model, board, places, state, draft, goal, memo[PRICES:], least, meter)
    return least, memo
