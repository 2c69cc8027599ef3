"""The problem as the search sees it.

Ranks are renumbered as *positions*, heaviest first. Within a class the better item takes the earlier position, so a
list is a sequence of classes. Neighbouring positions that nothing tells apart form one *level*. With N[t, c] the items
of class c up to and including level t, utility is the sum over t and c of drop[t] x (the N[t, c] best scores of c),
and every constraint is linear in N.
"""

import math

import numpy as np

from fairslate.solver.kernels.arrays import copy, integers, numbered, select_best, zero_matrix, zeros
from fairslate.solver.kernels.caps import WHOLE_LIST, Caps
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.problem import FREE, Floats, Indices

MOST_PARTS = 12
SEVERAL_FLOORS = 4


@record
class Items:
    """Class by class, best first."""

    original: Indices  # its number in the problem
    start: Indices  # per class, and the end
    cls: Indices
    score: Floats  # scaled, and centred on the lightest position of the unconstrained list
    resolution: float  # the least difference between neighbouring scores
    tied: bool  # whether neighbours in a class, or in the unconstrained list, have equal scores
    scale: float  # what a unit of loss is worth in the problem


@record
class Positions:
    rank: Indices
    at_rank: Indices  # the inverse of `rank`
    weight: Floats  # at most 1
    pinned: Indices  # a class, or FREE
    ideal: Indices  # the item there in the unconstrained list
    level_end: Indices  # per level: the positions up to and including it
    drop: Floats  # per level: its weight less the next level's


@record
class Floors:
    """Each finite side of each row, as: the sum of weight[position] x coefficient[class] >= limit."""

    coefficient: Floats  # classes x floors
    weight: Floats  # positions x floors, at most 1
    limit: Floats
    on_exposure: Indices  # 1 where the floor's weights are the positions' own
    group_sign: Indices  # 1 where every coefficient is 0 or 1, -1 where it is 0 or -1, and 0 otherwise


@record
class Model:
    items: Items
    positions: Positions
    floors: Floors
    caps: Caps


@allocating
def heaviest_first(weights: Floats) -> Indices:
    ranks = numbered(len(weights))
    select_best(weights, ranks, len(ranks))
    return ranks


@allocating
def unconstrained_ranking(scores: Floats, among: Indices, ranks: Indices, pins: Indices) -> Indices:
    best, ranking, pinned = integers(len(among), 0), integers(len(pins), 0), integers(len(scores), 0)
    copy(among, best)
    select_best(scores, best, len(pins))
    for item in pins:
        if item != FREE:
            pinned[item] = 1
    taken = 0
    for rank in ranks:
        ranking[rank] = pins[rank]
        while ranking[rank] == FREE:
            if not pinned[best[taken]]:
                ranking[rank] = best[taken]
            taken += 1
    return ranking


@kernel
def _largest(values: Floats) -> float:
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    return largest if largest > 0.0 else 1.0


@allocating
def describe_items(scores: Floats, weights: Floats, index: Indices, start: Indices, ideal: Indices) -> Items:
    """`ideal` is the unconstrained list by position, numbered as in the problem."""
    centre, tied = scores[ideal[-1]], False
    for order in (index, ideal):
        for place in range(1, len(order)):
            tied |= scores[order[place]] == scores[order[place - 1]]
    score, cls = zeros(len(index)), integers(len(index), 0)
    for number in range(len(start) - 1):
        for item in range(start[number], start[number + 1]):
            score[item], cls[item] = scores[index[item]], number
    unit = math.ldexp(1.0, max(math.frexp(_largest(score))[1] - 1, -1000))  # a power of two rounds nothing
    resolution = 1.0
    for item in range(len(score)):
        score[item] = score[item] / unit - centre / unit
        for difference in (abs(score[item]), abs(score[item] - score[max(item - 1, 0)])):
            if difference > 0.0:
                resolution = min(resolution, difference)
    scale = unit * _largest(weights)
    return Items(original=index, start=start, cls=cls, score=score, resolution=resolution, tied=tied, scale=scale)


@kernel
def _told_apart(row_weights: Floats, caps: Caps, rank: int, other: int) -> bool:
    apart = False
    for row in range(len(row_weights)):
        apart |= row_weights[row, rank] != row_weights[row, other]
    for cap in range(len(caps.windows)):
        apart |= caps.windows[cap] != WHOLE_LIST or caps.weights[cap, rank] != caps.weights[cap, other]
    return apart


@allocating
def describe_positions(
    weights: Floats, rank: Indices, pins: Indices, ideal: Indices, items: Items, row_weights: Floats, caps: Caps
) -> Positions:
    """`ideal` is the unconstrained list by position, numbered as in `items`."""
    k, heaviest = len(rank), _largest(weights)
    at_rank, pinned, level_end = integers(k, 0), integers(k, FREE), integers(k, 0)
    weight, drop = zeros(k), zeros(k)
    for position in range(k):
        at_rank[rank[position]], weight[position] = position, weights[rank[position]] / heaviest
        if pins[rank[position]] != FREE:
            pinned[position] = items.cls[ideal[position]]
    levels = 0
    for end in range(1, k + 1):
        fall = weight[end - 1] - (weight[end] if end < k else 0.0)
        if (
            end == k
            or fall > 0.0
            or pinned[end - 1] != pinned[end]
            or _told_apart(row_weights, caps, rank[end - 1], rank[end])
        ):
            level_end[levels], drop[levels] = end, fall
            levels += 1
    level_end, drop = level_end[:levels], drop[:levels]
    return Positions(
        rank=rank, at_rank=at_rank, weight=weight, pinned=pinned, ideal=ideal, level_end=level_end, drop=drop
    )


@allocating
def describe_floors(
    coefficients: Floats, row_weights: Floats, lower: Floats, upper: Floats, items: Items, positions: Positions
) -> Floors:
    classes, k, count = len(items.start) - 1, len(positions.rank), 0
    for row in range(len(lower)):
        count += int(lower[row] > -np.inf) + int(upper[row] < np.inf)
    floors = Floors(
        coefficient=zero_matrix(classes, count),
        weight=zero_matrix(k, count),
        limit=zeros(count),
        on_exposure=integers(count, 1),
        group_sign=integers(count, 0),
    )
    floor = 0
    for row in range(len(lower)):
        heaviest = _largest(row_weights[row])
        for sign, limit in ((1.0, lower[row]), (-1.0, -upper[row])):
            if limit == -np.inf:
                continue
            whole = one_group = True
            for cls in range(classes):
                floors.coefficient[cls, floor] = value = sign * coefficients[row, items.original[items.start[cls]]]
                whole &= value == np.floor(value)
                one_group &= value == 0.0 or value == sign
            floors.group_sign[floor] = int(sign) if one_group else 0
            for position in range(k):
                floors.weight[position, floor] = value = row_weights[row, positions.rank[position]] / heaviest
                floors.on_exposure[floor] &= value == positions.weight[position]
                whole &= value == np.floor(value)
            floors.limit[floor] = np.ceil(limit / heaviest) if whole else limit / heaviest
            floor += 1
    return floors


@kernel
def roundings(floors: Floors, floor: int) -> tuple[int, int]:
    """The range of the numbers of parts into which it pays to cut a floor that only a few ranks can meet."""
    lightest = 1.0
    for weight in floors.weight[:, floor]:
        lightest = min(lightest, weight if weight > 0.0 else 1.0)
    if floors.group_sign[floor] != 1 or lightest == 1.0 or not 0.0 < floors.limit[floor] <= MOST_PARTS * lightest:
        return 0, -1
    most = int(np.ceil(floors.limit[floor] / lightest)) - 1
    return max(most - 3, min(most, 1)), most
