"""A list, what it misses, and what that costs."""

import math

import numpy as np

from fairslate.solver.annealing.parts import Parts
from fairslate.solver.kernels.jit import inlined, kernel, record
from fairslate.solver.problem import Floats, Indices
from fairslate.solver.shortfall import MISSED

UNLISTED = -1
TIER_WIDTH = MISSED + 1  # in a standing: the number of parts at each level from the worst down to 1, then the excess
NOISE = 1e-11
LEAST_BREACH = 0.002  # added to every breach, so that the last bit of one is worth mending


@record
class State:
    ranking: Indices
    rank_of: Indices  # each item's rank, or UNLISTED
    missed: Floats
    whole: Floats
    held: Indices  # a part with a window has its ranks in order, from first_held[part] to end_held[part]
    first_held: Indices
    end_held: Indices
    cost: Floats


@record
class Prices:
    """What the walk makes least, a value for each part."""

    allowed: Floats  # a shortfall
    breach: Floats  # for each unit beyond that
    shortfall: Floats  # for its square, and more steeply as it nears 1
    level: Floats  # for about the square of its level
    excess: Floats


@inlined
def enter(parts: Parts, state: State, item: int, rank: int) -> None:
    state.ranking[rank], state.rank_of[item] = item, rank
    for entry in range(parts.entries[item], parts.entries[item + 1]):
        part = parts.part[entry]
        weight = parts.weights[parts.profile[part], rank]
        if not parts.window[part]:
            state.missed[part] += weight * parts.to_missed[entry]
            state.whole[part] += weight * parts.to_whole[entry]
        elif weight:
            hold(state, part, rank)


@inlined
def hold(state: State, part: int, rank: int) -> None:
    slot = state.end_held[part]
    state.end_held[part] += 1
    while slot > state.first_held[part] and state.held[slot - 1] > rank:
        state.held[slot] = state.held[slot - 1]
        slot -= 1
    state.held[slot] = rank


@inlined
def leave(parts: Parts, state: State, rank: int) -> None:
    item = state.ranking[rank]
    state.rank_of[item] = UNLISTED
    for entry in range(parts.entries[item], parts.entries[item + 1]):
        part = parts.part[entry]
        weight = parts.weights[parts.profile[part], rank]
        if not parts.window[part]:
            state.missed[part] -= weight * parts.to_missed[entry]
            state.whole[part] -= weight * parts.to_whole[entry]
        elif weight:
            state.end_held[part] -= 1
            for slot in range(state.first_held[part], state.end_held[part]):
                state.held[slot] = state.held[slot + (state.held[slot] >= rank)]


@kernel
def _window_excess(parts: Parts, state: State, part: int, most: int) -> int:
    """Sum, over all windows, the items beyond `most`. Each ends a run of most + 1 that lies in the window."""
    window, excess = parts.window[part], 0
    last_window = max(len(state.ranking) - window, 0)
    for slot in range(state.first_held[part] + most, state.end_held[part]):
        first, last = state.held[slot - most], state.held[slot]
        if last >= 0:
            excess += max(min(first, last_window) - max(last - window + 1, parts.first_window[part]) + 1, 0)
    return excess


@kernel
def _fullest_window(parts: Parts, state: State, part: int) -> int:
    fullest, first = 0, state.first_held[part]
    for slot in range(first, state.end_held[part]):
        while state.held[first] <= state.held[slot] - parts.window[part]:
            first += 1
        if state.held[slot] >= 0:
            fullest = max(fullest, slot + 1 - first)
    return fullest


@inlined
def _measure(parts: Parts, state: State, part: int, allowed: float) -> tuple[float, float, float]:
    """Return the part's shortfall, its excess, and how far it is from a shortfall of `allowed`."""
    if not parts.window[part]:
        missed, whole = state.missed[part], state.whole[part]
        if missed <= 0:
            return 0.0, 0.0, 0.0
        shortfall = missed / max(whole, missed)
        excess = missed if shortfall > parts.excess_above[part] else 0.0
        return shortfall, excess, (missed - allowed * whole) / parts.unit[part] if shortfall > allowed else 0.0
    limit = -parts.missed[part]
    excess = _window_excess(parts, state, part, int(limit))
    if not excess:
        return 0.0, 0.0, 0.0
    fullest = _fullest_window(parts, state, part)
    shortfall = (fullest - limit) / fullest
    beyond = _window_excess(parts, state, part, int(limit / (1 - allowed))) if shortfall > allowed else 0
    return shortfall, 1.0 * excess, beyond / parts.window[part]


@inlined
def cost_of(parts: Parts, state: State, prices: Prices, part: int) -> float:
    shortfall, excess, breach = _measure(parts, state, part, prices.allowed[part])
    if not shortfall:
        return 0.0
    level = np.ceil(shortfall * MISSED)
    return float(
        prices.breach[part] * (breach + LEAST_BREACH * (breach > 0))
        + prices.shortfall[part] * (shortfall**2 + 8 * shortfall**6)
        + prices.level[part] * level * (1 + level / 8)
        + prices.excess[part] * excess
    )


@kernel
def judge(parts: Parts, state: State, levels: Indices, standing: Floats) -> None:
    """Write each part's level, and all but the last place of the list's standing, which is for the loss."""
    for place in range(len(standing)):
        standing[place] = 0.0
    for part in range(len(levels)):
        shortfall, excess, _ = _measure(parts, state, part, 1.0)
        levels[part] = math.ceil(shortfall * MISSED)
        if shortfall:
            standing[parts.tier[part] * TIER_WIDTH + MISSED - levels[part]] += 1
            standing[parts.tier[part] * TIER_WIDTH + MISSED] += excess


@kernel
def is_closer(standing: Floats, other: Floats) -> bool:
    for place in range(len(standing) - 1):
        if abs(standing[place] - other[place]) > NOISE:
            return bool(standing[place] < other[place])
    return bool(standing[-1] < other[-1])
