"""Which engine works on a problem, and for how long."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fairslate.domain.errors import OverloadedError
from fairslate.execution.deadline import Deadline
from fairslate.execution.pool import PoolTimeoutError, WorkerLostError
from fairslate.execution.work import Work
from fairslate.solver.budget import Budget, Solved
from fairslate.solver.counting import underfull
from fairslate.solver.partition import solve_partition
from fairslate.solver.probe import second_opinion, settle_crowded
from fairslate.solver.problem import Indices, Outcome, Problem, Status
from fairslate.solver.task import Task
from fairslate.solver.ties import has_loose_ties, order_ties

# In units of effort.
GLANCE = 0.04  # what the event loop can spare
GLANCE_WITH_CAPS = 0.15  # such pages take longer, but mostly less than a move to a thread would add
FIRST_BONUS = 1.0  # the first unit of effort counts double, which proves nine pages in ten
FIRST_PATIENCE = 2.0
SECOND_OPINION_EFFORT = 5.0
PATIENCE = 30.0
ENDLESS = 1e9
MOST_EFFORT_IN_A_THREAD = 10.0  # among many busy threads, the event loop waits long for the interpreter lock
HIGH_EFFORT = 50.0

GLANCE_CELLS = 3_000  # ranks x the windows' lengths
CELLS_PER_EFFORT = 1_000_000  # items x rows
RANKS_PER_EFFORT = 80

CP_SAT_SHARE = 0.15  # of a high effort; the search is usually far stronger
WORK_PER_EFFORT = 0.01  # in CP-SAT's deterministic seconds, each about a real one

# The part of the time left that is kept for the closest list, in case no valid one is found.
RESERVE = 0.2
CP_SAT_ONLY_RESERVE = 0.05  # the search, still untried, most likely finds a valid list at once
MOST_RESERVE_SECONDS = 1.0


def solve(task: Task, budget: Budget) -> Work[Solved]:
    """A glance settles most lists. If it does not, the longer search starts from its list."""
    problem = task.problem()
    if problem is None:
        return Solved(Outcome(Status.INFEASIBLE), "search")
    glanced = Outcome(Status.UNDECIDED, stopped_by="effort")
    if budget.solver == "auto" and _fills_quickly(problem):
        glance = GLANCE_WITH_CAPS if problem.caps else GLANCE
        glanced = budget.search(problem, budget.max_gap, min(glance, budget.effort), glance)
    if glanced.stopped_by == "effort":
        yield
        return solve_problem(problem, budget, glanced.ranking)
    if has_loose_ties(problem, glanced):
        yield
        glanced = order_ties(problem, glanced, budget)
    return Solved(glanced, "search")


def _fills_quickly(problem: Problem) -> bool:
    """Every search fills the greedy list to its end, whatever its steps. Under many wide spacings that takes long."""
    k = len(problem.weights)
    return not problem.caps or k * sum(cap.window if cap.window < k else 1 for cap in problem.caps) <= GLANCE_CELLS


def solve_problem(problem: Problem, budget: Budget, hint: Indices | None = None) -> Solved:
    """A `hint` is a valid list."""
    outcome, solver = _best_list(problem, budget, hint)
    return Solved(order_ties(problem, outcome, budget), solver)


def _best_list(problem: Problem, budget: Budget, hint: Indices | None) -> Solved:
    if budget.solver == "cp-sat":
        deadline = _sooner(budget.deadline, CP_SAT_ONLY_RESERVE) if hint is None else budget.deadline
        outcome = _in_process(budget, deadline, _run_cp_sat, problem, budget.max_gap, math.inf, hint)
        if outcome is not None:
            return Solved(outcome, "cp-sat")

    if hint is None and (settled := settle_crowded(problem, budget)):
        if settled.ranking is None:
            return Solved(settled, "search")
        hint = settled.ranking

    # A large effort starts small, so that it is not all spent before other ways to a first list are tried.
    first_effort = budget.effort if budget.effort <= 2 * FIRST_PATIENCE else 1.0
    outcome = budget.search(
        problem, budget.max_gap, first_effort + min(first_effort, FIRST_BONUS), _first_patience(problem), hint
    )
    answer = Solved(outcome, "search")
    if outcome.stopped_by != "effort":
        return answer
    if outcome.ranking is not None:
        return _improve(problem, budget, answer, budget.effort - first_effort)
    return _partitioned(problem, budget, answer) or _improve(
        problem, budget, _persist(problem, budget, answer), budget.effort
    )


def first_list(problem: Problem, budget: Budget) -> Solved:
    """Return any valid list, or the proof that there is none."""
    if underfull(problem):
        return Solved(Outcome(Status.INFEASIBLE), "search")
    answer = Solved(budget.search(problem, 1.0, 0.0, _first_patience(problem)), "search")
    if answer.outcome.status is not Status.UNDECIDED:
        return answer
    return _partitioned(problem, budget, answer) or _persist(problem, budget, answer)


def _first_patience(problem: Problem) -> float:
    """A large problem takes several units of effort just to be read and filled once."""
    return FIRST_PATIENCE + problem.rows.coefficients.size / CELLS_PER_EFFORT + len(problem.weights) / RANKS_PER_EFFORT


def _partitioned(problem: Problem, budget: Budget, undecided: Solved) -> Solved | None:
    """Where floors leave no slack this is the last word, as neither engine would get any further."""
    outcome = solve_partition(problem, budget)
    return _merged(undecided, Solved(outcome, "search"), budget) if outcome else None


def _persist(problem: Problem, budget: Budget, undecided: Solved) -> Solved:
    if outcome := second_opinion(problem, budget, SECOND_OPINION_EFFORT):
        return _merged(undecided, Solved(outcome, "search"), budget)
    deadline = _sooner(budget.deadline, RESERVE)

    def search(patience: float) -> Solved:
        outcome = budget.search(problem, 1.0, 0.0, patience, deadline=deadline)
        return _merged(undecided, Solved(outcome, "search"), budget)

    answer = search(max(PATIENCE, budget.effort))
    if answer.outcome.status is not Status.UNDECIDED or answer.outcome.stopped_by == "clock":
        return answer
    settled = _in_process(budget, deadline, _run_cp_sat, problem, 1.0, math.inf, None)
    return _merged(answer, Solved(settled, "cp-sat"), budget) if settled else search(ENDLESS)


def _improve(problem: Problem, budget: Budget, answer: Solved, effort: float) -> Solved:
    def open_to_more() -> bool:
        return answer.outcome.status is Status.FEASIBLE and answer.outcome.stopped_by == "effort"

    cp_sat_effort = CP_SAT_SHARE * effort if budget.effort >= HIGH_EFFORT else 0.0
    if effort and open_to_more():
        job = (problem, budget.max_gap, effort - cp_sat_effort, 0.0, answer.outcome.ranking)
        if effort <= MOST_EFFORT_IN_A_THREAD:
            outcome = budget.search(*job)
        else:
            outcome = _unless_overloaded(budget, Budget(budget.deadline).search, *job)
        answer = _merged(answer, Solved(outcome, "search"), budget)
    if cp_sat_effort and open_to_more():
        work, hint = cp_sat_effort * WORK_PER_EFFORT, answer.outcome.ranking
        if helped := _unless_overloaded(budget, _run_cp_sat, problem, budget.max_gap, work, hint):
            answer = _merged(answer, Solved(helped, "cp-sat"), budget)
    return answer


def _merged(earlier: Solved, later: Solved, budget: Budget) -> Solved:
    """The better list with the better bound, credited to the later engine if it gave the list or the proof."""
    old, new = earlier.outcome, later.outcome
    if new.status is Status.INFEASIBLE and old.ranking is None:
        return later
    best, solver = later if new.loss < old.loss else earlier
    # The engines round differently, so an exact proof carries over as such and not as a number.
    exact = new.ranking is not None and new.gap == 0
    outcome = replace(best, least_loss=best.loss if exact else min(max(old.least_loss, new.least_loss), best.loss))
    outcome.stake = min(old.stake, new.stake)
    if outcome.is_within(budget.max_gap):
        return Solved(replace(outcome, status=Status.OPTIMAL, stopped_by="proof"), later.solver)
    status = Status.UNDECIDED if outcome.ranking is None else Status.FEASIBLE
    return Solved(
        replace(outcome, status=status, stopped_by="clock" if new.stopped_by == "clock" else "effort"), solver
    )


def _sooner(deadline: Deadline, reserve: float) -> Deadline:
    return deadline.within(deadline.remaining() - min(MOST_RESERVE_SECONDS, reserve * deadline.remaining()))


def _in_process[Found](budget: Budget, deadline: Deadline, engine: Callable[..., Found], *job: Any) -> Found | Outcome:
    """Run an engine in the pool, and once more if its process dies."""
    if budget.pool is None:
        return engine(*job, deadline)
    try:
        try:
            return budget.pool.run(engine, *job, deadline=deadline)
        except WorkerLostError:
            return budget.pool.run(engine, *job, deadline=deadline)
    except PoolTimeoutError:
        return Outcome(Status.UNDECIDED, stopped_by="clock")


def _unless_overloaded[Found](budget: Budget, engine: Callable[..., Found], *job: Any) -> Found | Outcome:
    """For improving on a list in hand, which is better than a refusal."""
    try:
        return _in_process(budget, budget.deadline, engine, *job)
    except OverloadedError:
        return Outcome(Status.UNDECIDED, stopped_by="clock")


def _run_cp_sat(
    problem: Problem, max_gap: float, work: float, hint: Indices | None, deadline: Deadline
) -> Outcome | None:
    """Return None if the model is too large to build."""
    from fairslate.solver import cp_sat  # OR-Tools takes 90 MB, so only a process that needs it imports it

    return cp_sat.solve(problem, max_gap, work, hint, deadline)
