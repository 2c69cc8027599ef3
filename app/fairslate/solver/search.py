"""The exact, anytime search. The work is done in `kernels`, which are compiled on first use."""

import functools
import math
from types import ModuleType
from typing import Any

import numpy as np

from fairslate.execution.deadline import Deadline
from fairslate.solver.problem import Floats, Indices, Outcome, Problem, Status

STEPS_PER_EFFORT = 10_000_000  # a step is about a nanosecond

_NO_INDICES = np.empty(0, np.int64)
_NO_MEMO = np.empty(0)
_NO_TABLE = np.empty((0, 2), np.int64)
_NO_CAPS = (_NO_TABLE, _NO_INDICES, np.empty((0, 0)), _NO_INDICES, np.empty(0), _NO_INDICES, _NO_INDICES)


@functools.cache
def _kernels() -> ModuleType:
    from fairslate.solver.kernels import entry

    return entry


def warm_up() -> None:
    """Compile the kernels, or load them from the cache."""
    _kernels()


def unconstrained(problem: Problem) -> Indices:
    """Pins in place, and the best other scores on the heaviest other ranks; ties keep request order."""
    ranking: Indices = _kernels().unconstrained(problem.scores, problem.weights, problem.pins)
    return ranking


def search(
    problem: Problem,
    deadline: Deadline,
    *,
    max_gap: float,
    steps: int,
    patience: int = 0,
    hint: Indices | None = None,
    memo: Floats | None = None,
) -> Outcome:
    """Return the best list found in `steps`, going on up to `patience` steps while there is none.

    A `max_gap` of 1 stops at the first valid list. A `hint` is a list to start from, valid or not, and a `memo` comes
    from an earlier outcome. Even with no steps, the list is no worse than the greedy one.
    """
    rows = problem.rows
    ranking, loss, least_loss, memo, stake, spent, timed_out = _kernels().search(
        problem.scores,
        problem.weights,
        (rows.coefficients, rows.weights, rows.lower, rows.upper),
        _flatten(problem) if problem.caps else _NO_CAPS,
        problem.pins,
        _NO_INDICES if hint is None else hint,
        _NO_MEMO if memo is None else memo,
        max_gap,
        steps,
        patience,
        deadline.at,
        deadline.flag,
    )
    if least_loss == math.inf:
        return Outcome(Status.INFEASIBLE, steps=spent)
    outcome = Outcome(Status.OPTIMAL, ranking if len(ranking) else None, loss, least_loss, "proof", spent, stake)
    if not outcome.is_within(max_gap):
        outcome.status = Status.FEASIBLE if len(ranking) else Status.UNDECIDED
        outcome.stopped_by, outcome.memo = "clock" if timed_out else "effort", memo
    return outcome


def _flatten(problem: Problem) -> tuple[Any, ...]:
    """Lay the caps out as the fields of `kernels.caps.Caps`."""
    caps, item_count, k = problem.caps, len(problem.scores), len(problem.weights)
    offsets = np.empty((len(caps), item_count + 1), np.int64)
    weights = np.empty((len(caps), k))
    windows = np.empty(len(caps), np.int64)
    groups, limits, owner = [np.empty(0, np.int64)], [np.empty(0)], [np.empty(0, np.int64)]
    earlier: list[int] = []
    first_entry = first_group = 0
    for number, cap in enumerate(caps):
        scale = cap.weights.max() or 1.0
        offsets[number] = cap.offsets + first_entry
        weights[number] = cap.weights / scale
        recent = enumerate(cap.earlier[: -cap.window : -1], 1)
        carried = [(first_group + group) * _kernels().AGES + age for age, held in recent for group in held]
        windows[number] = cap.window if carried or cap.window < k else 0
        earlier += carried
        groups.append(cap.groups + first_group)
        counts_items = not (weights[number] % 1).any()
        limits.append(np.floor(cap.limits / scale) if counts_items else cap.limits / scale)
        owner.append(np.full(len(cap.limits), number))
        first_entry += len(cap.groups)
        first_group += len(cap.limits)
    keys = np.array(sorted(earlier), np.int64)
    return offsets, np.concatenate(groups), weights, windows, np.concatenate(limits), np.concatenate(owner), keys
