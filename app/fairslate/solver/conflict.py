"""A small set of requirements that cannot hold together."""

from fairslate.solver.budget import Budget
from fairslate.solver.partition import solve_partition
from fairslate.solver.probe import probe
from fairslate.solver.problem import Status
from fairslate.solver.shortfall import least_level
from fairslate.solver.task import Requirement, Task

PROBE_EFFORT, LEAST_PROBE_EFFORT = 0.5, 0.1
TOTAL_EFFORT = 15.0


def conflict(task: Task, budget: Budget) -> list[str]:
    """Name some requirements of an infeasible task that are infeasible by themselves.

    A requirement is dropped only when the rest is proven infeasible, so the answer is always true. None of it can be
    dropped, unless a proof took more than the effort or the time allowed.
    """
    for each in task.requirements:
        if least_level(each):
            return [each.name]
    kept, limit = list(task.requirements), budget.effort_spent + TOTAL_EFFORT
    # Dropping halves, then quarters and so on finds a few among a thousand in a few dozen probes.
    size, effort = len(kept), PROBE_EFFORT
    while size > 1:
        size = (size + 1) // 2
        stop = len(kept)
        while stop > 0 and budget.effort_spent < limit and budget.deadline.remaining():
            rest = kept[: max(stop - size, 0)] + kept[stop:]
            status = _status(task, rest, budget, effort) if rest else Status.FEASIBLE
            if status is Status.INFEASIBLE:
                kept = rest
            elif status is Status.UNDECIDED:
                effort = max(effort / 2, LEAST_PROBE_EFFORT)  # the next is probably as hard
            stop -= size
    return list(dict.fromkeys(each.name for each in kept))


def _status(task: Task, requirements: list[Requirement], budget: Budget, effort: float) -> Status:
    problem = task.only(requirements).problem()
    if problem is None:
        return Status.INFEASIBLE
    outcome = probe(problem, budget, effort)
    if outcome.status is Status.UNDECIDED:
        outcome = solve_partition(problem, budget) or outcome
    return outcome.status
