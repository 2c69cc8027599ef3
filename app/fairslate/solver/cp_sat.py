"""The reduced model for OR-Tools CP-SAT.

CP-SAT is integer, so every number is rounded in the list's favour: the model admits each valid list and overstates no
loss, which makes its bound and its "infeasible" true of the real problem. Its lists are checked in floating point.
"""

import math
import threading
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
from ortools.sat.python import cp_model

from fairslate.execution.deadline import Deadline
from fairslate.solver.measure import carried, groups_of, holds, window_starts
from fairslate.solver.problem import FREE, Cap, Floats, Indices, Outcome, Problem, Status
from fairslate.solver.reduce import Reduced, reduce
from fairslate.solver.search import search, unconstrained

MOST_CELLS = 100_000  # items x ranks; well before that, CP-SAT stops finding lists in seconds
MOST_TERMS = 2_000_000
SECONDS_PER_TERM = 7e-7  # to build the model and for CP-SAT to load it, neither of which can be interrupted
ROW_UNITS = 2.0**40
COST_UNITS = 2.0**44  # times MOST_CELLS, this stays within 62 bits
EXACT = 1e-9  # a smaller gap is rounding, and counts as none

TUNING = {
    "num_workers": 1,  # also makes it repeatable
    "linearization_level": 2,
    "add_lp_constraints_lazily": False,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
    "presolve_inclusion_work_limit": 0,  # that step can overflow on large coefficients (OR-Tools issue 5293)
    "catch_sigint_signal": False,
}


class CpSatModel:
    """x[v] puts item[v] in column[v]: at one of the free ranks, or, in the last column, nowhere."""

    def __init__(self, reduced: Reduced, known_loss: float, strict: bool) -> None:
        """With `strict`, rows are rounded against the list instead: what it finds is valid, but it proves nothing."""
        self.reduced, self.strict = reduced, strict
        self.model = cp_model.CpModel()
        k = len(reduced.ranks)
        possible = reduced.costs <= known_loss
        for places in reduced.kinds.values():
            possible[places] &= np.arange(k + 1) >= np.minimum(np.arange(len(places)), k)[:, None]
        self.item, self.column = np.nonzero(possible)
        self.x = np.array([self.model.new_bool_var("") for _ in self.item], object)
        self.assign()
        self.take_kinds_in_order()
        for row in range(len(reduced.problem.rows.lower)):
            self.add_row(row)
        for cap in reduced.problem.caps:
            self.add_cap(cap)
        self.unit = self.minimise_loss()

    def assign(self) -> None:
        for column in range(len(self.reduced.ranks)):
            self.model.add_exactly_one(self.x[self.column == column])
        for start, stop in pairwise(np.searchsorted(self.item, np.arange(len(self.reduced.items) + 1))):
            self.model.add_exactly_one(self.x[start:stop])

    def take_kinds_in_order(self) -> None:
        """Leaving an item out leaves out the worse ones of its kind. CP-SAT can then branch on counts."""
        last = self.column == len(self.reduced.ranks)
        left_out = dict(zip(self.item[last], self.x[last], strict=True))
        for places in self.reduced.kinds.values():
            for better, worse in pairwise(places):
                if better in left_out:
                    self.model.add_implication(left_out[better], left_out[worse])

    def add_row(self, row: int) -> None:
        reduced, rows, pins = self.reduced, self.reduced.problem.rows, self.reduced.problem.pins
        weights = np.append(rows.weights[row, reduced.ranks], 0.0)
        terms = rows.coefficients[row, reduced.items[self.item]] * weights[self.column]
        pinned = rows.coefficients[row, pins[pins != FREE]] @ rows.weights[row, pins != FREE]
        self.add_range(self.x, terms, rows.lower[row] - pinned, rows.upper[row] - pinned)

    def add_cap(self, cap: Cap) -> None:
        reduced = self.reduced
        members, pinned_at = defaultdict(list), defaultdict(list)
        for place, item in enumerate(reduced.items):
            for group in groups_of(cap, item):
                members[group].append(place)
        for rank in np.flatnonzero(reduced.problem.pins != FREE):
            for group in groups_of(cap, reduced.problem.pins[rank]):
                pinned_at[group].append(rank)
        rank_of = np.append(reduced.ranks, -1)[self.column]
        for group in sorted(members.keys() | pinned_at.keys()):
            chosen = np.flatnonzero(np.isin(self.item, members[group]) & (rank_of >= 0))
            ranks = rank_of[chosen]
            for start in window_starts(cap):
                stop = start + cap.window
                room = max(cap.limits[group] - carried(cap, group, start), 0.0)
                room -= sum(cap.weights[rank] for rank in pinned_at[group] if start <= rank < stop)
                if room < len(members[group]) * cap.weights.max():
                    inside = (start <= ranks) & (ranks < stop)
                    self.add_range(self.x[chosen[inside]], cap.weights[ranks[inside]], -math.inf, room)

    def add_range(self, variables: np.ndarray, terms: Floats, lower: float, upper: float) -> None:
        """lower <= the sum of terms x variables <= upper, where at most one variable a rank is true."""
        variables, terms = variables[terms != 0], terms[terms != 0]
        k = len(self.reduced.ranks)
        largest = float(np.abs(terms).max(initial=0))
        lower, upper = float(lower), float(upper)
        if largest > ROW_UNITS or (terms != np.rint(terms)).any():
            error = -k if self.strict else k  # under one unit a rank
            terms = np.rint(terms / largest * ROW_UNITS)
            lower, upper = lower / largest * ROW_UNITS - error, upper / largest * ROW_UNITS + error
        reach = float(np.abs(terms).max(initial=0)) * k + 1
        low, high = np.clip([lower, upper], -reach, reach)
        total = cp_model.LinearExpr.weighted_sum(list(variables), terms.astype(np.int64).tolist())
        self.model.add_linear_constraint(total, math.ceil(low), math.floor(high))

    def minimise_loss(self) -> float:
        """Return the loss that one unit of the objective stands for."""
        costs = self.reduced.costs[self.item, self.column]
        largest = float(costs.max(initial=0)) or 1.0
        units = np.floor(costs / largest * COST_UNITS).astype(np.int64)
        self.model.minimize(cp_model.LinearExpr.weighted_sum(list(self.x), units.tolist()))
        return largest / COST_UNITS

    def hint(self, places: Indices) -> None:
        for variable, value in zip(self.x, self.reduced.columns(places)[self.item] == self.column, strict=True):
            self.model.add_hint(variable, bool(value))

    def places(self, solver: cp_model.CpSolver) -> Indices:
        chosen = np.array(solver.response_proto.solution, np.bool_) & (self.column < len(self.reduced.ranks))
        return self.reduced.places(self.reduced.ranking(self.item[chosen][np.argsort(self.column[chosen])]))


def solve(problem: Problem, max_gap: float, work: float, hint: Indices | None, deadline: Deadline) -> Outcome | None:
    """Solve for at most `work` of CP-SAT's deterministic seconds, from a valid `hint`. None: too large to build."""
    if holds(problem, by_score := unconstrained(problem)):
        return Outcome(Status.OPTIMAL, by_score, 0.0)
    start = search(problem, deadline, max_gap=max_gap, steps=0, hint=hint)  # so that none is worse than the greedy list
    hint = hint if start.ranking is None else start.ranking
    reduced = reduce(problem, hint, MOST_CELLS, deadline)
    if reduced is None or (terms := _terms(reduced)) > MOST_TERMS:
        return None
    best = Outcome(Status.UNDECIDED, stake=start.stake)
    if hint is not None:
        best = _better(best, reduced, reduced.places(hint))
    strict = False
    while not _is_proven(best, max_gap):
        if deadline.remaining() <= terms * SECONDS_PER_TERM:
            return replace(best, stopped_by="clock")
        model = CpSatModel(reduced, best.loss, strict)
        if best.ranking is not None:
            model.hint(reduced.places(best.ranking))
        solver, status = _run(model.model, best.allowed_gap(max_gap), work, deadline)
        if status == cp_model.INFEASIBLE and best.ranking is None and not strict:
            return Outcome(Status.INFEASIBLE)
        before, work = best, work - solver.deterministic_time
        found = model.places(solver) if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else None
        if found is not None:
            best = _better(best, reduced, found)
        if status != cp_model.INFEASIBLE and not strict:
            best = replace(best, least_loss=max(best.least_loss, solver.best_objective_bound * model.unit))
        if _is_proven(best, max_gap):
            break
        if status not in (cp_model.OPTIMAL, cp_model.INFEASIBLE):
            return replace(best, stopped_by="effort" if work <= 0 else "clock")
        # Rounding is in the way. Either it let a bad list in, or the units were too coarse for so small a loss.
        if found is not None and not strict and not holds(problem, reduced.ranking(found)):
            strict = True
        elif strict or best.loss == before.loss or work <= 0:
            return replace(best, stopped_by="effort")
    return replace(best, status=Status.OPTIMAL, least_loss=best.loss if best.gap <= EXACT else best.least_loss)


def _is_proven(best: Outcome, max_gap: float) -> bool:
    return best.is_within(max_gap) or (best.ranking is not None and best.gap <= EXACT)


def _better(best: Outcome, reduced: Reduced, places: Indices) -> Outcome:
    ranking, loss = reduced.ranking(places), reduced.loss(places)
    if loss < best.loss and holds(reduced.problem, ranking):
        return replace(best, status=Status.FEASIBLE, ranking=ranking, loss=loss)
    return best


def _terms(reduced: Reduced) -> int:
    """About how many coefficients the model has. A variable itself costs as much as several."""
    problem, k = reduced.problem, len(reduced.ranks)
    terms = 8 * len(reduced.items) + np.count_nonzero(problem.rows.coefficients[:, reduced.items])
    for cap in problem.caps:
        windows = min(len(window_starts(cap)), cap.window)
        terms += (windows + 8) * np.diff(cap.offsets)[reduced.items].sum()
    return int(terms) * k


def _run(
    model: cp_model.CpModel, max_gap: float, work: float, deadline: Deadline
) -> tuple[cp_model.CpSolver, cp_model.CpSolverStatus]:
    solver = cp_model.CpSolver()
    for name, value in TUNING.items():
        setattr(solver.parameters, name, value)
    solver.parameters.relative_gap_limit = 0.999 * max_gap  # leaves room for the rounding of costs
    solver.parameters.stop_after_first_solution = max_gap >= 1
    solver.parameters.max_deterministic_time = max(work, 0.0)  # the run before may have overspent
    solver.parameters.max_time_in_seconds = deadline.remaining()
    done = threading.Event()

    def stop_when_cancelled() -> None:
        while not done.wait(0.01):
            if not deadline.remaining():
                solver.stop_search()  # again and again, as a call before the solve has begun is lost

    threading.Thread(target=stop_when_cancelled, daemon=True).start()
    try:
        status = solver.solve(model)
    finally:
        done.set()
    if status == cp_model.MODEL_INVALID:
        raise RuntimeError(f"CP-SAT refused the model: {model.validate()}")
    return solver, status
