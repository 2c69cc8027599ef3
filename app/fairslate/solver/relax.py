"""The list that comes closest to requirements that cannot all hold.

Shortfalls are counted in whole levels. Higher priorities come first. Within one, the largest level is made as small as
it can be, then the next, and so on; then the total excess over its caps, which the levels do not show. Utility is last.

`descent` lowers the levels and the excess, and the search then finds the best list that misses nothing by more.
"""

from dataclasses import replace

import numpy as np

from fairslate.solver.budget import Budget, Solved
from fairslate.solver.crowding import may_be_crowded
from fairslate.solver.measure import holds
from fairslate.solver.probe import probe
from fairslate.solver.problem import Indices, Outcome, Problem, Status
from fairslate.solver.shortfall import has_excess, least_level, no_more_excess, parts, problem_at
from fairslate.solver.solve import first_list, solve_problem
from fairslate.solver.task import Task

SMALL_CELLS = 200_000  # items x requirements that are read in about a millisecond


def relax(task: Task, budget: Budget) -> Solved:
    """Return no list only if the hard requirements have none. The loss and bound are those of the relaxed problem."""
    hard, soft = [r for r in task.requirements if r.hard], [r for r in task.requirements if not r.hard]
    hard_problem = task.only(hard).problem()
    if hard_problem is None:
        return Solved(Outcome(Status.INFEASIBLE), "search")
    task = task.only(hard + soft)
    low = np.repeat([0] * len(hard) + [least_level(r) for r in soft], [parts(r) for r in task.requirements])

    # Usually a group is just absent or scarce, and everything else can hold.
    start = None
    if low.any() and budget.deadline.remaining():
        problem = problem_at(task, low)
        start = probe(problem, budget, 0.1 if may_be_crowded(problem) else 1.0).ranking
        if start is not None and not has_excess(task, start):
            return _best_list(problem, start, budget)
    if start is None:
        answer = first_list(hard_problem, budget)
        start = answer.outcome.ranking
        if start is None:
            return answer
    if not soft:
        return _best_list(hard_problem, start, budget)
    if not budget.deadline.remaining() and len(task.scores) * len(task.requirements) > SMALL_CELLS:
        return _as_it_is(start, budget)

    from fairslate.solver.descent import Descent  # Importing it compiles kernels.

    descent = Descent(task, hard_problem, low, start, budget)
    ranking = descent.closest()
    if not holds(hard_problem, ranking):  # by rounding, at a bound with no slack
        return _best_list(hard_problem, start, budget)
    as_close = no_more_excess(task, descent.problem(descent.levels), ranking)
    return _as_it_is(ranking, budget) if as_close is None else _best_list(as_close, ranking, budget)


def _best_list(problem: Problem, known: Indices, budget: Budget) -> Solved:
    answer = solve_problem(problem, budget, known)
    if answer.outcome.ranking is None:
        return _as_it_is(known, budget)
    if not budget.deadline.remaining():
        return Solved(replace(answer.outcome, stopped_by="clock"), answer.solver)
    return answer


def _as_it_is(ranking: Indices, budget: Budget) -> Solved:
    outcome = Outcome(Status.FEASIBLE, ranking, stopped_by="effort" if budget.deadline.remaining() else "clock")
    return Solved(outcome, "search")
