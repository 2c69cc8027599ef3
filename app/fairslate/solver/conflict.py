"""A small set of requirements that cannot hold together."""

from fairslate.solver.budget import Budget
from fairslate.solver.crowding import may_be_crowded, overfull_rows
from fairslate.solver.partition import solve_partition
from fairslate.solver.probe import probe
from fairslate.solver.problem import Indices, Status
from fairslate.solver.shortfall import least_level
from fairslate.solver.task import Absent, GroupCap, Placement, Requirement, Task

PROBE_EFFORT, LEAST_PROBE_EFFORT = 0.5, 0.1
TOTAL_EFFORT = 15.0
PROOF_EFFORT = 1.0
FEW = 5
# In place of the total, for more than a few floors near their limit; and for those once cut down to the neediest.
CROWD_EFFORT, CUT_CROWD_EFFORT = 3.0, 0.1


def conflict(task: Task, budget: Budget) -> list[str]:
    """Name some requirements of an infeasible task that are infeasible by themselves.

    A requirement is dropped only when the rest is proven infeasible, so the answer is always true. None of it can be
    dropped, unless a proof took more than the effort or the time allowed.
    """
    for each in task.requirements:
        if least_level(each):
            return [each.name]
    kept, total = list(task.requirements), TOTAL_EFFORT
    if (problem := task.problem()) and may_be_crowded(problem):
        rows = overfull_rows(problem, budget, PROOF_EFFORT)
        kept = kept if rows is None else _with_pins(task, rows)
        if len(kept) > FEW:
            total = CROWD_EFFORT if rows is None else CUT_CROWD_EFFORT
    limit = budget.effort_spent + total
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


def _with_pins(task: Task, rows: Indices) -> list[Requirement]:
    """The requirements that make these rows of the task's problem, and its pins."""
    with_rows = [each for each in task.requirements if not isinstance(each, GroupCap | Placement | Absent)]
    return [with_rows[row] for row in sorted(rows)] + [r for r in task.requirements if isinstance(r, Placement)]


def _status(task: Task, requirements: list[Requirement], budget: Budget, effort: float) -> Status:
    problem = task.only(requirements).problem()
    if problem is None:
        return Status.INFEASIBLE
    outcome = probe(problem, budget, effort)
    if outcome.status is Status.UNDECIDED:
        outcome = solve_partition(problem, budget) or outcome
    return outcome.status
