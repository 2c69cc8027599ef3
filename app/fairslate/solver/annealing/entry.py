"""The walk itself, and the one function that Python calls. Only that is cached on disk."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from fairslate.solver.annealing.moves import MOST_RANKS, Move, Stock, draw, propose
from fairslate.solver.annealing.parts import Parts
from fairslate.solver.annealing.state import UNLISTED, Prices, State, cost_of, enter, hold, is_closer, judge, leave
from fairslate.solver.kernels import arrays, jit
from fairslate.solver.kernels.arrays import copy, integers, zeros
from fairslate.solver.kernels.jit import allocating, inlined, kernel, record
from fairslate.solver.problem import Floats, Indices
from fairslate.solver.shortfall import MISSED

# Costs have no common scale, so the temperature is steered by the part of the uphill moves that it lets pass.
LAST_PASSING = 0.0005
STEERING = 0.1
STEPS_PER_MOVE, STEPS_PER_ENTRY, STEPS_PER_HELD = 50, 18, 5


@record
class Best:
    """The closest list seen. The walk only ever replaces it by a closer one, whatever the prices."""

    ranking: Indices
    levels: Indices
    standing: Floats


@record
class Trial:
    """The parts whose cost a move changed, with the costs before; and room to judge a list in."""

    parts: Indices
    costs: Floats
    levels: Indices
    standing: Floats


@allocating
def _new_state(parts: Parts, ranking: Indices) -> State:
    size, k = len(parts.tier), len(ranking)
    first = integers(size + 1, 0)
    for part in parts.part:
        first[part + 1] += parts.window[part] > 0
    for row in range(len(parts.earlier)):
        first[parts.earlier[row, 0] + 1] += 1
    for part in range(size):
        first[part + 1] += first[part]
    state = State(
        ranking=integers(k, 0),
        rank_of=integers(len(parts.entries) - 1, UNLISTED),
        missed=zeros(size),
        whole=zeros(size),
        held=integers(first[size], 0),
        first_held=first,
        end_held=integers(size, 0),
        cost=zeros(size),
    )
    for part in range(size):
        state.missed[part], state.whole[part], state.end_held[part] = parts.missed[part], parts.whole[part], first[part]
    for row in range(len(parts.earlier)):
        hold(state, parts.earlier[row, 0], parts.earlier[row, 1])
    for rank in range(k):
        enter(parts, state, ranking[rank], rank)
    return state


@kernel
def _exchange(parts: Parts, state: State, move: Move, size: int) -> None:
    """Make the move, and leave in it the move that undoes it."""
    for place in range(size):
        leave(parts, state, move.ranks[place])
    for place in range(size):
        item, move.items[place] = move.items[place], state.ranking[move.ranks[place]]
        enter(parts, state, item, move.ranks[place])


@inlined
def _reprice(parts: Parts, state: State, prices: Prices, move: Move, size: int, trial: Trial) -> tuple[float, int, int]:
    """Return the rise in cost after a move, the number of parts noted in `trial`, and the steps that it all takes."""
    rise, noted, steps = 0.0, 0, 0
    for place in range(2 * size):
        item = move.items[place] if place < size else state.ranking[move.ranks[place - size]]
        if place < size and state.rank_of[item] != UNLISTED:
            continue  # it is among those that came in
        for entry in range(parts.entries[item], parts.entries[item + 1]):
            part = parts.part[entry]
            trial.parts[noted], trial.costs[noted] = part, state.cost[part]
            state.cost[part] = cost_of(parts, state, prices, part)
            rise += state.cost[part] - trial.costs[noted]
            noted += 1
            steps += STEPS_PER_ENTRY + STEPS_PER_HELD * (state.end_held[part] - state.first_held[part])
    return rise, noted, steps


@kernel
def _keep_if_closer(parts: Parts, state: State, losses: Floats, weights: Floats, trial: Trial, best: Best) -> None:
    judge(parts, state, trial.levels, trial.standing)
    for rank in range(len(weights)):
        trial.standing[-1] += weights[rank] * losses[state.ranking[rank]]
    if is_closer(trial.standing, best.standing):
        copy(state.ranking, best.ranking)
        copy(trial.levels, best.levels)
        copy(trial.standing, best.standing)


@allocating
def _anneal(
    parts: Parts,
    stock: Stock,
    prices: Prices,
    best: Best,
    start: Indices,
    losses: Floats,
    weights: Floats,
    loss_price: float,
    first_passing: float,
    allowance: int,
    seed: int,
) -> int:
    state, count = _new_state(parts, start), len(parts.tier)
    move = Move(ranks=integers(MOST_RANKS, 0), items=integers(MOST_RANKS, 0), seed=seed)
    most_entries, shifts, cost = 0, False, 0.0
    for item in range(len(losses)):
        most_entries = max(most_entries, parts.entries[item + 1] - parts.entries[item])
    for part in range(count):
        shifts |= parts.window[part] > 0
        state.cost[part] = cost_of(parts, state, prices, part)
        cost += state.cost[part]
    room = 2 * MOST_RANKS * most_entries
    trial = Trial(
        parts=integers(room, 0), costs=zeros(room), levels=integers(count, 0), standing=zeros(len(best.standing))
    )
    steps_to_judge = 5 * count + len(best.standing) + 2 * len(start)

    _keep_if_closer(parts, state, losses, weights, trial, best)
    steps, judging, moves, temperature, warming, least = 0, 0, 0, 0.0, 1.0, cost
    while steps < allowance and (loss_price > 0 or cost > 1e-12):
        if moves % 64 == 0:
            warming = math.exp(STEERING * first_passing * (LAST_PASSING / first_passing) ** (steps / allowance))
        moves += 1
        size = propose(stock, state, move, shifts)
        _exchange(parts, state, move, size)
        rise, noted, spent = _reprice(parts, state, prices, move, size, trial)
        steps += STEPS_PER_MOVE + spent
        for place in range(size if loss_price else 0):
            rank = move.ranks[place]
            rise += loss_price * weights[rank] * (losses[state.ranking[rank]] - losses[move.items[place]])
        if rise > 1e-13:
            temperature = warming * (temperature or first_passing * rise)
            if rise > 12 * temperature or draw(move, 1 << 30) >= math.exp(-rise / temperature) * (1 << 30):
                _exchange(parts, state, move, size)
                for note in range(noted - 1, -1, -1):
                    state.cost[trial.parts[note]] = trial.costs[note]
                continue
            temperature *= 1 - STEERING
        cost += rise
        # Judging reads every part, so it gets a share of the steps, and a larger one for lists of a new least cost.
        if size and judging < (steps if cost < least else steps // 8):
            _keep_if_closer(parts, state, losses, weights, trial, best)
            judging, steps, least = judging + 2 * steps_to_judge, steps + steps_to_judge, min(least, cost)
    _keep_if_closer(parts, state, losses, weights, trial, best)
    return steps + 4 * steps_to_judge + 2 * (len(losses) + len(parts.part))


def _compile(source_hash: str) -> Callable[..., int]:
    """numba checks its cache against a function's own file and closure, so the other files' hash is put in that."""
    njit: Any = numba.njit
    tuple_of: Any = numba.types.Tuple
    floats, matrix, indices, table = numba.float64[::1], numba.float64[:, ::1], numba.int64[::1], numba.int64[:, ::1]
    real, whole = numba.float64, numba.int64
    entries = (indices, indices, floats, floats)
    parts_type = tuple_of((*entries, matrix, indices, floats, floats, floats, indices, floats, indices, indices, table))
    tuples = parts_type, tuple_of((*[indices] * 5, table)), tuple_of([floats] * 5), tuple_of((indices, indices, floats))

    def anneal(
        parts: Any,
        stock: Any,
        prices: Any,
        best: Any,
        start: Indices,
        losses: Floats,
        weights: Floats,
        loss_price: float,
        first_passing: float,
        allowance: int,
        seed: int,
    ) -> int:
        """Walk from `start` for about `allowance` steps, or until nothing costs anything. Return the steps taken."""
        _ = source_hash
        return _anneal(
            Parts(*parts),  # type: ignore[call-arg]
            Stock(*stock),  # type: ignore[call-arg]
            Prices(*prices),  # type: ignore[call-arg]
            Best(*best),  # type: ignore[call-arg]
            start,
            losses,
            weights,
            loss_price,
            first_passing,
            allowance,
            seed,
        )

    signature = (*tuples, indices, floats, floats, real, real, whole, whole)
    compiled: Callable[..., int] = njit(signature, cache=True, nogil=True, no_cfunc_wrapper=True)(anneal)
    return compiled


_sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(jit.__file__), Path(arrays.__file__)]
anneal = _compile(hashlib.sha256(b"".join(path.read_bytes() for path in _sources)).hexdigest() + str(MISSED))
