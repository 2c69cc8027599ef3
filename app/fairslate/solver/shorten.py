"""A shorter list, for when the caps cannot fill k ranks."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairslate.execution.work import Work
from fairslate.solver.budget import Budget, Solved
from fairslate.solver.problem import Outcome, Status
from fairslate.solver.solve import first_list, solve
from fairslate.solver.task import Absent, Ceiling, GroupCap, Placement, Requirement, Task

SCAN_EFFORT = 20.0  # for lengths below the longest that the caps can fill


def solve_or_shorten(
    task: Task, task_at: Callable[[int], Task], budget: Budget, *, may_be_empty: bool = False
) -> Work[tuple[Task, Solved]]:
    """Solve the task or, if its caps are in the way, the longest `task_at(length)` that has a valid list.

    Floors alone never shorten a list. Where no length has a valid list, the answer is the failure at the longest that
    the caps can fill, or else at k; or, if it `may_be_empty` and only caps apply, the empty list.
    """
    answer, k = (yield from solve(task, budget)), len(task.weights)
    if answer.outcome.status is not Status.INFEASIBLE:
        return task, answer
    yield
    if _infeasible(_caps(task, k), budget):
        failure = None
        longest = bisect_left(range(1, k), True, key=lambda length: _infeasible(_caps(task, length), budget))
    elif _infeasible(task.only([r for r in task.requirements if not isinstance(r, Ceiling | GroupCap)]), budget):
        return task, answer
    else:
        failure, longest = (task, answer), k - 1

    # A share can hold at one length and fail at the next, so from here on each is tried.
    limit = budget.effort_spent + SCAN_EFFORT
    for length in range(longest, 0, -1):
        shorter = task_at(length)
        attempt = yield from solve(shorter, budget)
        if attempt.outcome.status is not Status.INFEASIBLE:
            return shorter, attempt
        if failure is None and not _infeasible(_caps(shorter, length), budget):
            failure = shorter, attempt
        if failure and (budget.effort_spent > limit or any(isinstance(r, Absent) for r in shorter.requirements)):
            break
        if not budget.deadline.remaining():
            return shorter, Solved(Outcome(Status.UNDECIDED, stopped_by="clock"), attempt.solver)
    else:
        if may_be_empty and all(isinstance(each, Ceiling | GroupCap) for each in task.requirements):
            nothing = Task(task.scores, task.weights[:0], [])
            return nothing, empty_list(nothing)
    return failure or (task, answer)


def empty_list(task: Task) -> Solved:
    """Solved a task with no item to show, each requirement of which asks for one."""
    if task.requirements:
        return Solved(Outcome(Status.INFEASIBLE), "search")
    return Solved(Outcome(Status.OPTIMAL, np.empty(0, np.int64), loss=0.0), "search")


def _caps(task: Task, length: int) -> Task:
    """The first ranks under the whole list's caps, and the pins that use up room in them.

    If these ranks cannot be filled, no list of this length or more can.
    """
    caps: list[Requirement] = []
    for each in task.requirements:
        if isinstance(each, Ceiling):
            caps.append(replace(each, weights=each.weights[:length]))
        elif isinstance(each, GroupCap):
            caps.append(replace(each, cap=replace(each.cap, weights=each.cap.weights[:length])))
        elif isinstance(each, Placement) and each.rank < length:
            caps.append(each)
    return Task(task.scores, task.weights[:length], caps)


def _infeasible(task: Task, budget: Budget) -> bool:
    problem = task.problem()
    return problem is None or first_list(problem, budget).outcome.status is Status.INFEASIBLE
