"""Floors and boosts that yield to a limit on the utility lost.

Boosts yield first. Then the floors do, as in relaxing: the lowest priority most, and evenly within one.
"""

from dataclasses import dataclass, replace
from math import fsum, inf

import numpy as np

from fairslate.solver.budget import Budget, Solved
from fairslate.solver.measure import loss_of
from fairslate.solver.problem import Floats, Indices, Outcome, Problem, Rows, Status
from fairslate.solver.shortfall import MISSED, levels_of, no_more_excess
from fairslate.solver.solve import solve_problem
from fairslate.solver.task import Floor, Ratio, Requirement, Task

ROUNDING = 1e-12  # of the terms that make up a loss
TRY_EFFORT, ALL_EFFORT = 0.25, 6.0  # in multiples of the request's effort, or of 1 if that is more
BOOST_HALVINGS = 5


@dataclass
class LossLimit:
    """No list may have less utility, in real `scores`, than the `reference` list less `allowed`."""

    scores: Floats
    weights: Floats
    reference: Indices
    allowed: float
    doubt: float = 0.0  # by so much a better reference may exist, which is taken from what is allowed

    def admits(self, ranking: Indices | None) -> bool:
        if ranking is None:
            return False
        terms = self.weights * (self.scores[self.reference] - self.scores[ranking])
        return fsum(terms) <= self.room + ROUNDING * fsum(np.abs(terms))

    @property
    def room(self) -> float:
        return max(self.allowed - self.doubt, 0.0)


def yields(requirement: Requirement) -> bool:
    return isinstance(requirement, Floor | Ratio) and not requirement.hard


def boosted_within(task: Task, limit: LossLimit, unboosted: Indices, budget: Budget) -> Solved:
    """The best boosted list that the limit admits, as it does `unboosted`, and that misses nothing by more.

    The limit as a row tells every item apart, which slows the search. Scaled-down boosts give it a good start.
    """
    problem = _missing_no_more(task, levels_of(task, unboosted), unboosted)
    best, low, high = unboosted, 0.0, 1.0
    for _ in range(BOOST_HALVINGS):
        share = (low + high) / 2
        scaled = replace(problem, scores=limit.scores + share * (problem.scores - limit.scores))
        found = budget.search(scaled, budget.max_gap, TRY_EFFORT * budget.effort, hint=best).ranking
        best, low, high = (found, share, high) if found is not None and limit.admits(found) else (best, low, share)
    spread = np.ptp(limit.scores) or 1.0
    rows, scores = problem.rows, (limit.scores - limit.scores.min()) / spread
    least = problem.weights @ scores[limit.reference] - limit.room / spread - 1e-15 * problem.weights.sum()
    limited = Rows(
        np.vstack([rows.coefficients, scores]),
        np.vstack([rows.weights, problem.weights]),
        np.append(rows.lower, min(least, problem.weights @ scores[best])),
        np.append(rows.upper, inf),
    )
    answer = solve_problem(replace(problem, rows=limited), budget, best)
    if not limit.admits(found := answer.outcome.ranking):
        return _unproven(problem, best)
    # In doubt, the proof is about fewer lists than the true limit may admit.
    return _unproven(problem, found) if limit.doubt and found is not None else answer


def floors_within(task: Task, limit: LossLimit, budget: Budget) -> Solved:
    """The list closest to the floors that the limit admits, missing nothing else by more than its reference does."""
    floors = [each for each in task.requirements if yields(each)]
    task = task.only(floors + [each for each in task.requirements if not yields(each)])
    levels, best, scale = levels_of(task, limit.reference), limit.reference, max(budget.effort, 1.0)
    levels[: len(floors)] = MISSED
    enough = budget.effort_spent + ALL_EFFORT * scale

    def lower(parts: list[int], level: int) -> bool:
        nonlocal levels, best
        allowed = levels.copy()
        allowed[parts] = level
        problem = _missing_no_more(task, allowed, limit.reference)
        found = budget.search(problem, budget.max_gap, TRY_EFFORT * scale, hint=best).ranking
        if found is None or not limit.admits(found):
            return False
        levels, best = allowed, found
        return True

    for priority in sorted({floor.priority for floor in floors}, reverse=True):
        open_parts = [part for part, floor in enumerate(floors) if floor.priority == priority]
        while open_parts and budget.deadline.remaining():
            too_low, level = -1, 0
            while levels[open_parts[0]] - too_low > 1:
                too_low = too_low if lower(open_parts, level) else level
                level = (too_low + levels[open_parts[0]]) // 2
            if too_low < 0 or budget.effort_spent > enough:
                break
            open_parts = [part for part in open_parts if lower([part], too_low)]
    problem = _missing_no_more(task, levels, limit.reference)
    answer = solve_problem(problem, budget, best)
    return answer if limit.admits(answer.outcome.ranking) else _unproven(problem, best)


def _missing_no_more(task: Task, levels: Indices, known: Indices) -> Problem:
    """Within these levels, and with no more excess than a known list. If that takes too many rows, that list alone."""
    problem = task.problem(levels / MISSED)
    assert problem is not None  # an absent requirement is at MISSED
    return no_more_excess(task, problem, known) or replace(problem, pins=known)


def _unproven(problem: Problem, ranking: Indices) -> Solved:
    return Solved(Outcome(Status.FEASIBLE, ranking, loss_of(problem, ranking), stopped_by="effort"), "search")
