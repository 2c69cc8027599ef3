"""Whether a problem has any valid list, at a small and fixed cost."""

from fairslate.solver.balance import balance
from fairslate.solver.budget import Budget
from fairslate.solver.counting import overfull, tight_family, underfull
from fairslate.solver.problem import Indices, Outcome, Problem, Status

GLANCE = 0.1  # the part of the effort for a first search, which settles most probes
STEPS_PER_CAP = 60_000  # to loosen it, count its room and measure a list against it
CELLS_PER_EFFORT = 2_000  # ranks x rows; a larger problem gets more effort in proportion


def probe(problem: Problem, budget: Budget, effort: float, hint: Indices | None = None) -> Outcome:
    """A `hint` is a list to start from, valid or not."""
    budget.spend(STEPS_PER_CAP * len(problem.caps))
    if underfull(problem):
        return Outcome(Status.INFEASIBLE)
    outcome = budget.search(problem, 1.0, 0.0, GLANCE * effort, hint)
    if outcome.status is not Status.UNDECIDED:
        return outcome
    if tight_family(problem):  # number partitioning, on which more of the same effort is wasted
        return Outcome(Status.INFEASIBLE) if overfull(problem) else outcome
    effort *= max(problem.rows.weights.size / CELLS_PER_EFFORT, 1)
    return second_opinion(problem, budget, effort, hint) or budget.search(problem, 1.0, 0.0, effort, hint)


def second_opinion(problem: Problem, budget: Budget, effort: float, hint: Indices | None = None) -> Outcome | None:
    """Try, on a problem that the search left undecided, the two things that the search is slow to see."""
    if underfull(problem) or overfull(problem):
        return Outcome(Status.INFEASIBLE)
    ranking = balance(problem, budget, effort, hint)
    if ranking is None:
        return None
    # The search puts each class's items in order.
    outcome = budget.search(problem, 1.0, 0.0, effort, ranking)
    return outcome if outcome.ranking is not None else None
