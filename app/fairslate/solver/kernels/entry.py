"""The two functions that Python calls. Only they are cached on disk, with all that they call inside them."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from fairslate.solver.kernels.arrays import Flags, integers, numbered, select_best
from fairslate.solver.kernels.caps import AGES as AGES
from fairslate.solver.kernels.caps import Caps
from fairslate.solver.kernels.classes import form_classes
from fairslate.solver.kernels.draft import Draft, adopt, keep_if_best, new_draft
from fairslate.solver.kernels.goal import PRECISION, cutoff, new_goal
from fairslate.solver.kernels.jit import allocating, collector_paused
from fairslate.solver.kernels.meter import CLOCK_INTERVAL, NEVER, Meter
from fairslate.solver.kernels.model import (
    Model,
    describe_floors,
    describe_items,
    describe_positions,
    heaviest_first,
    unconstrained_ranking,
)
from fairslate.solver.kernels.strategy import improve
from fairslate.solver.problem import Floats, Indices


@allocating
def _ranking(model: Model, draft: Draft, scores: Floats) -> Indices:
    items, positions = model.items, model.positions
    used, chosen, ranking = integers(len(draft.used), 0), integers(len(draft.best), 0), integers(len(draft.best), 0)
    for position, cls in enumerate(draft.best):
        chosen[position] = items.original[items.start[cls] + used[cls]]
        used[cls] += 1
    first = 0
    for end in positions.level_end:
        select_best(scores, chosen[first:end], end - first)
        first = end
    for position, item in enumerate(chosen):
        ranking[positions.rank[position]] = item
    return ranking


@allocating
def _run(
    scores: Floats,
    weights: Floats,
    rows: tuple[Floats, Floats, Floats, Floats],
    caps: Caps,
    pins: Indices,
    hint: Indices,
    memo: Floats,
    max_gap: float,
    meter: Meter,
) -> tuple[Indices, float, float, Floats, float]:
    coefficients, row_weights, lower, upper = rows
    k, ranks = len(weights), heaviest_first(weights)
    index, start = form_classes(scores, coefficients, caps, pins, hint)
    unconstrained = unconstrained_ranking(scores, index, ranks, pins)
    number, ideal, sequence = integers(len(scores), -1), integers(k, 0), integers(k, 0)
    for position in range(k):
        ideal[position] = unconstrained[ranks[position]]
    items = describe_items(scores, weights, index, start, ideal)
    for item in range(len(index)):
        number[index[item]] = item
    for position in range(k):
        ideal[position] = number[ideal[position]]
    positions = describe_positions(weights, ranks, pins, ideal, items, row_weights, caps)
    floors = describe_floors(coefficients, row_weights, lower, upper, items, positions)
    model = Model(items=items, positions=positions, floors=floors, caps=caps)
    draft, goal = new_draft(model), new_goal(model, max_gap)

    for given in (unconstrained, hint):
        known = len(given) == k
        for position in range(len(given)):
            item = number[given[ranks[position]]]
            sequence[position], known = items.cls[item], known and item >= 0
        if known and adopt(model, draft, sequence, meter):
            keep_if_best(model, draft, meter)
    least = 0.0
    if least < cutoff(goal, draft):
        least, memo = improve(model, draft, goal, scores, memo, meter)

    loss, stake = draft.best_loss, goal.stake * items.scale
    if loss == np.inf:
        return sequence[:0], loss, np.inf if least >= goal.worst_loss else least * items.scale, memo, stake
    if least >= loss * (1.0 - PRECISION) - goal.noise:
        least = loss
    return _ranking(model, draft, scores), loss * items.scale, least * items.scale, memo, stake


def _compile(source_hash: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """numba checks its cache against a function's own file and closure, so the other files' hash is put in that."""
    njit: Any = numba.njit
    tuple_of: Any = numba.types.Tuple
    floats, matrix, indices = numba.float64[::1], numba.float64[:, ::1], numba.int64[::1]
    table, real, whole = numba.int64[:, ::1], numba.float64, numba.int64
    caps_type = tuple_of((table, indices, matrix, indices, floats, indices, indices))
    rows_type = tuple_of((matrix, matrix, floats, floats))
    signature = (
        floats,
        floats,
        rows_type,
        caps_type,
        indices,
        indices,
        floats,
        real,
        whole,
        whole,
        real,
        numba.bool_[::1],
    )

    def search(
        scores: Floats,
        weights: Floats,
        rows: tuple[Floats, Floats, Floats, Floats],
        caps: Any,
        pins: Indices,
        hint: Indices,
        memo: Floats,
        max_gap: float,
        effort: int,
        patience: int,
        deadline: float,
        cancelled: Flags,
    ) -> tuple[Indices, float, float, Floats, float, int, bool]:
        _ = source_hash
        allowed, next_clock = max(effort, patience), CLOCK_INTERVAL // 8
        meter = Meter(
            spent=0,
            allowed=allowed,
            pause=NEVER,
            next_clock=next_clock,
            timed_out=False,
            effort=effort,
            deadline=deadline,
            cancelled=cancelled,
        )
        offsets, groups, cap_weights, windows, limits, owner, earlier = caps
        fit_steps = 0
        for window in windows:
            fit_steps += 20 + 5 * min(window, len(weights))
        flat = Caps(
            offsets=offsets,
            groups=groups,
            weights=cap_weights,
            windows=windows,
            limits=limits,
            owner=owner,
            earlier=earlier,
            fit_steps=fit_steps,
        )
        ranking, loss, least, memo, stake = _run(scores, weights, rows, flat, pins, hint, memo, max_gap, meter)
        return ranking, loss, least, memo, stake, meter.spent, meter.timed_out

    def unconstrained(scores: Floats, weights: Floats, pins: Indices) -> Indices:
        _ = source_hash
        return unconstrained_ranking(scores, numbered(len(scores)), heaviest_first(weights), pins)

    return (
        njit(signature, cache=True, nogil=True, no_cfunc_wrapper=True)(search),
        njit((floats, floats, indices), cache=True, no_cfunc_wrapper=True)(unconstrained),
    )


_sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
with collector_paused():
    search, unconstrained = _compile(hashlib.sha256(_sources).hexdigest())
