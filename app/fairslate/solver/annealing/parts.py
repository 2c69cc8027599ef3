"""Requirements of every kind in one form, as flat arrays.

A part has two sums over the list, `missed` and `whole`, and its shortfall is the one divided by the other. A part with
a window is a group of a spacing instead, and is judged by the ranks that it holds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairslate.solver.kernels.jit import record
from fairslate.solver.measure import window_starts
from fairslate.solver.problem import FREE, Cap, Floats, Indices, Problem
from fairslate.solver.shortfall import excess_above
from fairslate.solver.task import Absent, Ceiling, Floor, GroupCap, Placement, Ratio, Requirement

HARD = 0  # the tier of what must hold; the priorities follow, highest first


@record
class Parts:
    """Item i at rank r adds weights[profile[p], r] x (to_missed[e], to_whole[e]) to part p = part[e], for each e."""

    entries: Indices  # item i has the entries from entries[i] to entries[i + 1]
    part: Indices
    to_missed: Floats
    to_whole: Floats
    weights: Floats
    profile: Indices
    missed: Floats  # in an empty list
    whole: Floats
    unit: Floats  # an amount of `missed` that is large for this part
    tier: Indices
    excess_above: Floats  # the shortfall from which `missed` counts toward the tier's total excess
    window: Indices  # 0 for none
    first_window: Indices  # the rank at which it starts, which is negative after earlier pages
    earlier: Indices  # (part, rank) for the items of earlier pages, by rank


@dataclass(slots=True)
class _Block:
    """The parts of one requirement. `part` numbers them from 0, and a single value stands for all."""

    items: Indices
    weights: Floats
    to_missed: Floats | float
    to_whole: Floats | float
    missed: Floats | float
    whole: float
    unit: Floats | float
    excess_above: float = np.inf
    part: Indices | int = 0
    size: int = 1
    window: int = 0
    first_window: int = 0
    earlier: Sequence[tuple[int, int]] = ()


def describe(hard: Problem, soft: Sequence[Requirement]) -> Parts:
    """The soft parts come last, in the order of `Task.problem`."""
    priorities = {priority: tier for tier, priority in enumerate(sorted({r.priority for r in soft})[::-1], HARD + 1)}
    blocks = list(_hard_blocks(hard))
    tiers = [HARD] * len(blocks) + [priorities[each.priority] for each in soft]
    blocks += [_soft_block(each, len(hard.weights)) for each in soft]
    sizes, lengths = np.array([block.size for block in blocks]), [len(block.items) for block in blocks]
    firsts = sizes.cumsum() - sizes

    def joined(field: str, counts: Sequence[int] | Indices, dtype: type = np.float64) -> np.ndarray:
        values: np.ndarray = np.empty(sum(counts), dtype)
        stop = 0
        for block, count in zip(blocks, counts, strict=True):
            values[stop : stop + count] = getattr(block, field)
            stop += count
        return values

    items = joined("items", lengths, np.int64)
    order = np.argsort(items, kind="stable")
    earlier = [
        (first + part, rank) for first, block in zip(firsts, blocks, strict=True) for part, rank in block.earlier
    ]
    return Parts(
        entries=np.append(0, np.bincount(items, minlength=len(hard.scores)).cumsum()),
        part=(joined("part", lengths, np.int64) + firsts.repeat(lengths))[order],
        to_missed=joined("to_missed", lengths)[order],
        to_whole=joined("to_whole", lengths)[order],
        weights=np.array([block.weights for block in blocks]),
        profile=np.arange(len(blocks)).repeat(sizes),
        missed=joined("missed", sizes),
        whole=joined("whole", sizes),
        unit=np.maximum(joined("unit", sizes), np.finfo(float).tiny),
        tier=np.repeat(tiers, sizes),
        excess_above=joined("excess_above", sizes),
        window=joined("window", sizes, np.int64),
        first_window=joined("first_window", sizes, np.int64),
        earlier=np.array(earlier, np.int64).reshape(-1, 2),
    )


def _hard_blocks(problem: Problem) -> Iterator[_Block]:
    rows = problem.rows
    for coefficients, weights, lower, upper in zip(
        rows.coefficients, rows.weights, rows.lower, rows.upper, strict=True
    ):
        items = coefficients.nonzero()[0]
        values = coefficients[items]
        spread = float(np.ptp(coefficients))
        for sign, bound in ((-1.0, lower), (1.0, upper)):
            if np.isfinite(bound):
                unit = min(max(abs(bound), spread * weights.mean()), spread * weights.sum()) or 1.0
                yield _Block(items, weights, sign * values, 0.0, -sign * bound, unit, unit)
    yield from map(_cap_block, problem.caps)
    for rank in np.flatnonzero(problem.pins != FREE).tolist():
        yield _pin_block(problem.pins[rank], rank, len(problem.weights))


def _soft_block(each: Requirement, k: int) -> _Block:
    match each:
        case Floor():
            required = each.required
            return _Block(each.members.nonzero()[0], each.weights, -1.0, 0.0, required - each.slack, required, required)
        case Ceiling():
            return _ceiling_block(each.members.nonzero()[0], each.weights, each.limit + each.slack, each.slack)
        case Ratio():
            items = (each.members | each.others).nonzero()[0]
            asked, unit = np.where(each.others[items], each.alpha, 0.0), each.alpha * each.weights.sum() / 2
            return _Block(items, each.weights, asked - each.members[items], asked, -each.slack, 0.0, unit)
        case GroupCap():
            return _cap_block(each.cap)
        case Placement():
            return _pin_block(each.item, each.rank, k)
        case Absent():
            return _Block(np.empty(0, np.int64), np.zeros(k), 0.0, 0.0, 1.0, 1.0, 1.0)


def _pin_block(item: int, rank: int, k: int) -> _Block:
    return _Block(np.array([item]), 1.0 * (np.arange(k) == rank), -1.0, 0.0, 1.0, 1.0, 1.0)


def _ceiling_block(items: Indices, weights: Floats, limits: Floats | float, slack: float = 0.0) -> _Block:
    """Weights are scaled to a mean of 1, so that an excess is a number of items, and can be added to others."""
    counted = weights[weights > 0]
    above = excess_above(weights)
    mean = (counted.mean() if above else counted[0]) if len(counted) else 1.0  # whole counts stay whole
    limits = limits / mean
    return _Block(items, weights / mean, 1.0, 1.0, -limits, -slack / mean, np.maximum(limits, 1.0), above)


def _cap_block(cap: Cap) -> _Block:
    items = np.arange(len(cap.offsets) - 1).repeat(np.diff(cap.offsets))
    block = _ceiling_block(items, cap.weights, cap.limits)
    block.part, block.size = cap.groups, len(cap.limits)
    starts = window_starts(cap)
    if len(starts) > 1:
        block.window, block.first_window = cap.window, starts[0]
        block.earlier = [(group, rank) for rank in range(starts[0], 0) for group in cap.earlier[rank]]
    return block
