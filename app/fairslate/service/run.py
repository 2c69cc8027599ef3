"""The second step of a list: from a plan to a checked answer, without reading or changing anything stored."""

import time
from dataclasses import replace
from math import fsum
from operator import mul
from typing import NamedTuple, cast

from fairslate.domain.errors import InfeasibleError, NoListError, UndecidedError, listing
from fairslate.execution.work import Work, finish
from fairslate.service.checker import check, check_loss, is_missed
from fairslate.service.compiler import Compiler
from fairslate.service.guard import Guard
from fairslate.service.plan import Plan
from fairslate.service.report import add_versions, report
from fairslate.service.runtime import Runtime
from fairslate.service.tally import Tally
from fairslate.solver.budget import Budget, Solved
from fairslate.solver.conflict import conflict
from fairslate.solver.problem import Outcome, Status
from fairslate.solver.relax import relax
from fairslate.solver.shorten import empty_list, solve_or_shorten
from fairslate.solver.solve import solve
from fairslate.solver.task import Absent, Task
from fairslate.wire.responses import ConstraintReport, RerankResponse

_MOST_EXCLUSIONS_TRIED = 16


class Checked(NamedTuple):
    response: RerankResponse
    verdicts: list[list[ConstraintReport]]  # rule by rule


def budget_for(plan: Plan, runtime: Runtime) -> Budget:
    options = plan.options
    return Budget(runtime.deadline(options.timeout_ms), options.max_gap, options.effort, options.solver, runtime.pool)


def run(plan: Plan, budget: Budget, started: float) -> Work[Checked]:
    """Raises `NoListError` if there is no list to give. `took_ms` counts from `started`."""
    attempt = Attempt(plan, budget, started)
    is_solved = (yield from attempt.solve()).ranking is not None
    if not is_solved:
        yield
    answer = attempt.answer if is_solved else attempt.relaxed()
    if answer.outcome.ranking is None:
        raise attempt.failure(answer, None)
    checked = attempt.checked(answer) if plan.options.max_loss is None else (yield from attempt.guarded(answer))
    # Relaxing may come upon the valid list that the search missed.
    if is_solved or plan.options.on_infeasible == "relax" or checked.response["status"] != "relaxed":
        return checked
    raise attempt.failure(answer, checked.response)


class Attempt:
    """One plan, given to the engines as it stands."""

    answer: Solved

    def __init__(self, plan: Plan, budget: Budget, started: float) -> None:
        self.plan, self.budget, self.started = plan, budget, started
        self.compiler = Compiler(plan)
        self.task = self.compiler.task(self.compiler.k)

    def solve(self) -> Work[Outcome]:
        if not self.compiler.k:
            self.answer = empty_list(self.task)
        elif self.plan.options.allow_short:
            # An empty first page would hide a faulty rule; a later one is just the end of the results.
            self.task, self.answer = yield from solve_or_shorten(
                self.task, self.compiler.task, self.budget, may_be_empty=bool(self.plan.shown)
            )
        else:
            self.answer = yield from solve(self.task, self.budget)
        return self.answer.outcome

    def relaxed(self) -> Solved:
        if not self.compiler.k:
            return empty_list(_hard_part(self.task))
        answer = relax(self.task, self.budget)
        if answer.outcome.status is not Status.INFEASIBLE or not self.plan.options.allow_short:
            return answer

        # The length was chosen for all the rules, and the hard ones alone may hold at another.
        def hard_at(length: int) -> Task:
            return _hard_part(self.compiler.task(length))

        hard, found = finish(solve_or_shorten(hard_at(self.compiler.k), hard_at, replace(self.budget, max_gap=1.0)))
        if found.outcome.status is Status.INFEASIBLE:
            self.task = self._task_at(len(hard.weights))
        return found if found.outcome.ranking is None else relax(self._task_at(len(hard.weights)), self.budget)

    def guarded(self, answer: Solved) -> Work[Checked]:
        """The same as `checked`, for the list that `max_loss` leaves of it."""
        assert answer.outcome.ranking is not None
        if not len(answer.outcome.ranking):
            return self.checked(answer)
        task = self._task_at(len(answer.outcome.ranking))
        guard = Guard(self.compiler, task, self.budget)
        ideal = guard.limit.reference
        answer, all_hold = yield from guard.within(answer, answer is self.answer)
        if answer.outcome.ranking is None:
            raise UndecidedError(
                "the time ran out before a list within max_loss was found", conflict=None, closest=None
            )
        if all_hold:
            self.answer = answer
        check_loss(
            *(
                Tally(self.plan, self.compiler.places(each))
                for each in (answer.outcome.ranking, guard.limit.reference, ideal)
            )
        )
        checked = self.checked(answer)
        checked.response["gave_way"] = guard.gave_way
        if guard.gave_way and not self.budget.deadline.remaining():  # any of its searches may have been cut short
            checked.response["stopped_by"] = "clock"
        return checked

    def checked(self, answer: Solved) -> Checked:
        """Check and describe the list of the attempt's own answer, or of a relaxed one."""
        outcome, is_own = answer.outcome, answer is self.answer
        assert outcome.ranking is not None
        tally = Tally(self.plan, self.compiler.places(outcome.ranking))
        verdicts = check(tally, relaxed=not is_own)
        constraints = [entry for entries in verdicts for entry in entries]
        task = self._task_at(len(tally.places))
        before = Tally(self.plan, self.compiler.unconstrained(self.compiler.unboosted(task)))
        changed = before.place_list != tally.place_list
        described = report(tally, before if changed else tally, constraints)

        status, bound, gap = "relaxed", None, None
        if is_own or not any(map(is_missed, constraints)):
            if not is_own:
                outcome = self._with_first_bound(outcome, tally, task)
            gap = max(outcome.gap, 0.0)
            status = "optimal" if outcome.is_within(self.plan.options.max_gap) else "feasible"
            if not self.plan.boosts:  # with them, the proof is about other scores than the utility's
                bound = described["utility"]
                bound = max(bound, described["unconstrained_utility"] - outcome.least_loss) if gap else bound
        clock = self.answer.outcome.stopped_by == "clock"
        response = {
            "status": status,
            "changed": changed,
            **described,
            "utility_bound": bound,
            "gap": gap,
            "solver": answer.solver,
            "stopped_by": "clock" if clock else outcome.stopped_by,
        }
        response["took_ms"] = (time.perf_counter() - self.started) * 1e3
        return Checked(cast(RerankResponse, response), verdicts)

    def failure(self, relaxed: Solved, closest: RerankResponse | None) -> NoListError:
        hard_ones_fail = relaxed.outcome.status is Status.INFEASIBLE
        if not hard_ones_fail and self.answer.outcome.status is not Status.INFEASIBLE:
            return UndecidedError(
                f"no valid list was found and none ruled out (timeout_ms is {self.plan.options.timeout_ms:g}); "
                'allow more time, loosen the constraints, or send "on_infeasible": "relax"',
                conflict=None,
                closest=closest,
                **add_versions({}, self.plan),
            )
        task = _hard_part(self.task) if hard_ones_fail else self.task
        names = conflict(task, self.budget) if self.compiler.k else [task.requirements[0].name]
        absent = [each.name for each in task.requirements if isinstance(each, Absent) and each.name in names]
        advice = f'; there is no candidate for {listing(absent)} to show, which "if_absent": "skip" would allow'
        names = list(dict.fromkeys(names + self._exclusions_to_blame(names)))
        return InfeasibleError(
            f"no list of {len(task.weights)} meets {'these constraints together' if names[1:] else 'this constraint'}: "
            + listing(names)
            + (advice if absent else ""),
            conflict=names,
            closest=closest,
            **add_versions({}, self.plan),
        )

    def _task_at(self, length: int) -> Task:
        return self.task if length == len(self.task.weights) else self.compiler.task(length)

    def _with_first_bound(self, outcome: Outcome, tally: Tally, task: Task) -> Outcome:
        """A relaxed list that meets everything is judged by the bound of the problem as it was sent."""
        lost = self.plan.objective[self.compiler.unconstrained(task)] - self.plan.objective[tally.places]
        loss, first = fsum(map(mul, tally.weights, lost.tolist(), strict=True)), self.answer.outcome
        least_loss = first.least_loss if first.status is Status.UNDECIDED else 0.0
        return Outcome(Status.FEASIBLE, outcome.ranking, loss, min(least_loss, loss), "effort")

    def _exclusions_to_blame(self, names: list[str]) -> list[str]:
        """The engines never saw what was left out. An exclusion is cleared if the conflict stands without it."""
        blamed = self.plan.withholding
        solved = [rule for rule in self.plan.rules if rule not in blamed]
        for suspect in blamed[:_MOST_EXCLUSIONS_TRIED]:
            if not self.budget.deadline.remaining():
                break
            others = [rule for rule in blamed if rule is not suspect]
            compiler = Compiler(self.plan.with_rules(solved + others))
            task = compiler.task(len(self.task.weights) if len(self.task.weights) < self.compiler.k else compiler.k)
            problem = task.only([each for each in task.requirements if each.name in names]).problem()
            if problem is None or (compiler.k and self.budget.search(problem, 1.0, 0.5).status is Status.INFEASIBLE):
                blamed = others
        return [rule.label for rule in blamed]


def _hard_part(task: Task) -> Task:
    return task.only([each for each in task.requirements if each.hard])
