"""Whether a problem has any valid list, at a small and fixed cost."""

from dataclasses import replace
from functools import cache

from fairslate.solver.budget import Budget
from fairslate.solver.counting import underfull
from fairslate.solver.crowding import crowded, may_be_crowded, overfull, share_ranks, tight_family
from fairslate.solver.partition import has_no_split
from fairslate.solver.problem import Indices, Outcome, Problem, Rows, Status
from fairslate.solver.search import unconstrained

GLANCE = 0.1  # the part of the effort for a first try, which settles most problems
STEPS_PER_CAP = 60_000  # to loosen it and count its room
CELLS_PER_EFFORT = 2_000  # ranks x rows; a larger problem gets more effort in proportion
CROWDED_EFFORT = 2.5
NEARLY_FULL = 0.7


@cache
def warm_up() -> None:
    """Compile the kernels that are apart from the search's, or load them from the cache."""
    import fairslate.solver.annealing.entry
    import fairslate.solver.covering  # noqa: F401


def probe(problem: Problem, budget: Budget, effort: float, hint: Indices | None = None) -> Outcome:
    """A `hint` is a list to start from, valid or not."""
    budget.spend(STEPS_PER_CAP * len(problem.caps))
    if underfull(problem):
        return Outcome(Status.INFEASIBLE)
    if may_be_crowded(problem) and overfull(problem, budget, effort / 2):
        return Outcome(Status.INFEASIBLE)
    outcome = budget.search(problem, 1.0, 0.0, GLANCE * effort, hint)
    if outcome.status is not Status.UNDECIDED:
        return outcome
    if tight_family(problem):  # number partitioning, on which more of the same effort is wasted
        return Outcome(Status.INFEASIBLE) if overfull(problem, budget, effort / 2) else outcome
    effort *= max(problem.rows.weights.size / CELLS_PER_EFFORT, 1)
    return budget.search(problem, 1.0, 0.0, effort, hint)


def settle_crowded(problem: Problem, budget: Budget) -> Outcome | None:
    """Where many floors are near their limit or past it, find a list or a proof before the search loses time."""
    if not may_be_crowded(problem) or not (may_be_crowded(problem, NEARLY_FULL) or crowded(problem)):
        return None
    if has_no_split(problem, budget):
        return Outcome(Status.INFEASIBLE)
    return second_opinion(problem, budget, CROWDED_EFFORT)


def second_opinion(problem: Problem, budget: Budget, effort: float) -> Outcome | None:
    """Try what the search is slow to see: proofs by counting, and a walk that is led by the shortfalls alone."""
    from fairslate.solver.annealing.walk import COLD, Walker

    limit = budget.effort_spent + effort
    if underfull(problem) or overfull(problem, budget, 0.0):
        return Outcome(Status.INFEASIBLE)
    if not budget.deadline.remaining():
        return None
    walker = Walker(problem, (), unconstrained(problem), budget)
    found = walker.make_valid(GLANCE)
    if not found and crowded(problem):
        if overfull(problem, budget, effort / 2):
            return Outcome(Status.INFEASIBLE)
        found = walker.make_valid(2 * GLANCE, COLD, share_ranks(problem, budget, effort / 2))
    if not found and problem.caps and _a_half_fails(problem, budget, GLANCE * effort):
        return Outcome(Status.INFEASIBLE)
    walk = GLANCE
    while not found and (walk := min(2 * walk, limit - budget.effort_spent)) > GLANCE and budget.deadline.remaining():
        found = walker.make_valid(walk)
    # The search checks the list, and puts each class's items in order.
    outcome = budget.search(problem, 1.0, 0.0, effort, walker.best.ranking) if found else None
    return outcome if outcome and outcome.ranking is not None else None


def _a_half_fails(problem: Problem, budget: Budget, effort: float) -> bool:
    """Without the spacings, or without the rows, there are far fewer classes, and so a proof is often quick."""
    rows = problem.rows
    whole = tuple(cap for cap in problem.caps if cap.window >= len(cap.weights))
    no_rows = Rows(rows.coefficients[:0], rows.weights[:0], rows.lower[:0], rows.upper[:0])
    halves = [replace(problem, caps=()), replace(problem, rows=no_rows)] if len(rows.lower) else []
    if 0 < len(whole) < len(problem.caps):
        halves.append(replace(problem, caps=whole))
    return any(budget.search(each, 1.0, 0.0, effort).status is Status.INFEASIBLE for each in halves)
