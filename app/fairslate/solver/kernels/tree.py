"""Branch and bound: take the subproblem with the best bound, and dive from it while the bound stays promising."""

import heapq
from typing import NamedTuple

import numpy as np

from fairslate.solver.kernels.bounds import Ledger, least_loss, new_ledger, propagate, rule_out, set_first_bounds
from fairslate.solver.kernels.branching import (
    NO_SPLIT,
    UNSPLIT,
    History,
    Split,
    any_split,
    choose_split,
    find_groups,
    learn,
    new_history,
    set_priors,
    take_side,
)
from fairslate.solver.kernels.cuts import Solution, new_solution, read_solution, renew_rows
from fairslate.solver.kernels.draft import Draft, keep_if_best
from fairslate.solver.kernels.goal import PRECISION, Goal, cutoff, useless_loss
from fairslate.solver.kernels.implications import narrow_by_floors, narrow_by_totals
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.kernels.meter import Meter, exhausted, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.nodes import Snapshot, restore, start_afresh, take_snapshot
from fairslate.solver.kernels.polish import polish
from fairslate.solver.kernels.relaxation import Basis, Cells, follow_bounds, new_basis, new_cells
from fairslate.solver.kernels.rounding import round_solution
from fairslate.solver.kernels.simplex import EMPTY_LEVEL, SOLVED, Ray, new_ray, optimise

MOST_BYTES = 64 << 20  # of open subproblems; past it the search goes depth first
POLISH_SHARE = 0.25  # of the steps
POLISH_HEAD_START = 30_000  # steps; an easy tree is proven sooner if a good list comes early
POLISH_SWEEPS = 16
DROPPING_ROUNDS = 32  # after these, idle rows stay, as on a plateau they could leave and return for ever
DIVE = 0.2  # a dive ends once its bound has come this part of the way from the best open bound to the cutoff


@record
class Workspace:
    """The subproblem in hand."""

    cells: Cells
    basis: Basis
    ray: Ray
    solution: Solution
    ledger: Ledger
    history: History
    polishing: int  # the steps spent on it


class Node(NamedTuple):
    """One side of a split, waiting for its turn."""

    parent: Snapshot
    split: Split
    upward: bool
    bound: float


@allocating
def _new_workspace(model: Model, goal: Goal, meter: Meter) -> Workspace:
    member, columns_of = find_groups(model)
    levels, (classes, groups) = len(model.positions.drop), member.shape
    nudge = model.items.resolution * max(PRECISION / 4, 1e-5 * goal.max_gap) if model.items.tied else 0.0
    cells = new_cells(model, groups, nudge)
    capacity = min(len(model.floors.limit), 1000) + min(6 * levels + classes, 400) + 16
    basis, ray = new_basis(capacity, levels, classes), new_ray(capacity, levels, classes)
    solution, ledger, history = new_solution(model, member), new_ledger(model, cells), new_history(cells, columns_of)
    set_first_bounds(model, cells)
    spend(meter, 2000 + 12 * cells.lower.size)
    return Workspace(cells=cells, basis=basis, ray=ray, solution=solution, ledger=ledger, history=history, polishing=0)


@kernel
def _relax(model: Model, work: Workspace, limit: float, meter: Meter) -> tuple[bool, float]:
    """Return whether the relaxation was solved, and the least loss that its prices prove."""
    cells, basis, rounds = work.cells, work.basis, 0
    while True:
        outcome, rounds = optimise(cells, basis, work.ray, limit, meter), rounds + 1
        if outcome == EMPTY_LEVEL:
            return False, np.inf
        if outcome != SOLVED or not renew_rows(model, cells, basis, work.solution, rounds <= DROPPING_ROUNDS, meter):
            return outcome == SOLVED, least_loss(cells, basis, work.ledger, meter)


@kernel
def _seek_list(model: Model, work: Workspace, draft: Draft, fractional: bool, meter: Meter) -> None:
    before = meter.spent
    affordable = work.polishing <= POLISH_HEAD_START + POLISH_SHARE * before
    if (affordable or not fractional) and round_solution(model, work.basis, work.solution, draft, meter):
        polish(model, draft, POLISH_SWEEPS if fractional else 0, meter)
    if affordable:
        work.polishing += meter.spent - before


@kernel
def _try_only_list(model: Model, work: Workspace, draft: Draft, meter: Meter) -> None:
    for level in range(len(work.cells.drop)):
        for cls in range(len(draft.used)):
            work.solution.counts[level, cls] = work.cells.lower[level, cls]
    if round_solution(model, work.basis, work.solution, draft, meter):
        keep_if_best(model, draft, meter)


@kernel
def _descend(model: Model, work: Workspace, split: Split, upward: bool, limit: float, meter: Meter) -> bool:
    """Take one side of the split, and return whether a list that loses less than `limit` may be left there."""
    take_side(work.cells, split, upward)
    spend(meter, 100 + work.cells.lower.size + 20 * len(work.cells.drop))
    if not propagate(work.cells, model.positions.level_end):
        return False
    narrow_by_totals(model, work.cells, work.solution.member, meter)
    narrow_by_floors(model, work.cells, work.basis, work.history.columns_of, limit, meter)
    if not propagate(work.cells, model.positions.level_end):
        return False
    follow_bounds(work.cells, work.basis)
    return True


@kernel
def _visit(
    model: Model, work: Workspace, draft: Draft, goal: Goal, node: Node, meter: Meter
) -> tuple[float, float, Split, bool]:
    """Bound the subproblem in hand, look for lists in it, and rule out what cannot beat the best of them.

    Returns its bound, the least loss of what was ruled out, and how to split the rest: UNSPLIT if nothing is left.
    """
    cells, bound, ruled_out, split = work.cells, node.bound, np.inf, node.split
    while True:
        limit = useless_loss(goal, draft)
        solved, proven = _relax(model, work, limit, meter)
        if split.level != NO_SPLIT:
            learn(work.history, split, node.upward, min(min(proven, limit) - bound, bound + model.items.resolution))
        bound, fractional = max(bound, proven), False
        if bound < cutoff(goal, draft):
            if not solved:
                read_solution(cells, work.basis, work.solution)
            fractional = choose_split(cells, work.solution, work.history)[0].level != NO_SPLIT
            _seek_list(model, work, draft, fractional, meter)
            if node.split.level == NO_SPLIT:
                set_priors(work.history, draft.price, model.items.resolution)
        if bound >= cutoff(goal, draft):
            return bound, min(ruled_out, bound), UNSPLIT, False

        ruled_out = min(ruled_out, proven + rule_out(cells, work.ledger, cutoff(goal, draft) - proven, meter))
        if not propagate(cells, model.positions.level_end):
            return bound, ruled_out, UNSPLIT, False
        split, upward = choose_split(cells, work.solution, work.history)
        if not (solved and fractional and split.level == NO_SPLIT):
            break
        follow_bounds(cells, work.basis)  # every fractional count was just ruled out, so the relaxation has more to say

    if not solved:
        start_afresh(model, cells, work.basis, work.ledger)
    if split.level == NO_SPLIT:
        split = any_split(cells)
    if split.level == NO_SPLIT:
        _try_only_list(model, work, draft, meter)
    return bound, ruled_out, split, upward


@allocating
def branch_and_bound(model: Model, draft: Draft, goal: Goal, known: float, meter: Meter) -> float:
    """Improve the draft's best list. Return a proven least loss, at least `known`; infinite if no list is valid."""
    work = _new_workspace(model, goal, meter)
    cells, basis = work.cells, work.basis
    if not propagate(cells, model.positions.level_end):
        return np.inf
    start_afresh(model, cells, basis, work.ledger)
    node = Node(take_snapshot(cells, basis), UNSPLIT, False, known)
    waiting, vacant, queue = [node], [0], [(0.0, 0)]  # numba learns a list's type from its first element
    queue.pop()
    most_waiting = MOST_BYTES // (6 * cells.lower.size + 16 * len(cells.drop) + 1000)
    closed, in_hand = np.inf, True
    while (in_hand or queue) and not exhausted(meter):
        if not in_hand:
            vacant.append(heapq.heappop(queue)[1])
            node = waiting[vacant[-1]]
            if node.bound >= cutoff(goal, draft):
                closed = min(closed, node.bound)
                continue
            if not restore(model, cells, basis, work.solution.member, node.parent, meter):
                start_afresh(model, cells, basis, work.ledger)
            if not _descend(model, work, node.split, node.upward, useless_loss(goal, draft), meter):
                continue
        bound, ruled_out, split, upward = _visit(model, work, draft, goal, node, meter)
        closed, in_hand = min(closed, ruled_out), False
        if split.level == NO_SPLIT:
            continue

        crowded = len(queue) >= most_waiting
        best_waiting = queue[0][0] if queue else bound
        dive = crowded or bound <= best_waiting + DIVE * (cutoff(goal, draft) - best_waiting)
        dive &= 4 * basis.size < 3 * len(basis.price)  # restoring a node sheds rows
        node = Node(take_snapshot(cells, basis), split, upward, bound)
        spend(meter, 500 + cells.lower.size)
        for side in range(1 if dive else 2):
            if not vacant:
                vacant.append(len(waiting))
                waiting.append(node)
            waiting[vacant[-1]] = Node(node.parent, split, upward == (side == 1), bound)
            heapq.heappush(queue, (-float(meter.spent) if crowded else bound, vacant.pop()))
        in_hand = dive and _descend(model, work, split, upward, useless_loss(goal, draft), meter)

    for _, slot in queue:
        closed = min(closed, waiting[slot].bound)
    return max(min(closed, node.bound) if in_hand else closed, known)
