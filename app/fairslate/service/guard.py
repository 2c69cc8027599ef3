"""`max_loss`: what the floors and boosts of a list may cost."""

from dataclasses import replace
from math import fsum

from fairslate.execution.work import Work
from fairslate.service.compiler import Compiler
from fairslate.solver.budget import Budget, Solved
from fairslate.solver.giving_way import LossLimit, boosted_within, floors_within, yields
from fairslate.solver.relax import relax
from fairslate.solver.search import unconstrained
from fairslate.solver.solve import solve
from fairslate.solver.task import Absent, Task


class Guard:
    """For a task with ranks to fill. `limit` is at first against the unconstrained list, which most lists satisfy."""

    def __init__(self, compiler: Compiler, task: Task, budget: Budget) -> None:
        self._task, self._budget, self._is_boosted = task, budget, bool(compiler.plan.boosts)
        self._real = compiler.unboosted(task)
        ideal = unconstrained(self._real.pins_alone())
        utility = fsum(task.weights * self._real.scores[ideal])
        self.limit = LossLimit(
            self._real.scores, task.weights, ideal, (compiler.plan.options.max_loss or 0) * abs(utility)
        )
        self.gave_way = False

    def refer_to_firm_rules(self) -> Work[Solved]:
        """Leave the cost of the rules that never give way uncounted. Return their best list, or their closest."""
        firm = self._real.only([r for r in self._real.requirements if r.hard or not (yields(r) or type(r) is Absent)])
        budget = replace(self._budget, max_gap=0.0) if self._budget.solver == "auto" else self._budget
        answer = yield from solve(firm, budget)
        if answer.outcome.ranking is None:
            answer = relax(firm, self._budget)
        elif answer.outcome.gap > 0:
            self.limit.doubt = answer.outcome.loss - answer.outcome.least_loss
        if answer.outcome.ranking is not None:
            self.limit.reference = answer.outcome.ranking
        return answer

    def within(self, answer: Solved, all_hold: bool) -> Work[tuple[Solved, bool]]:
        """The answer itself or one that costs less, and whether all requirements hold in it."""
        if self.limit.admits(answer.outcome.ranking):
            return answer, all_hold
        yield
        firm = yield from self.refer_to_firm_rules()
        if self.limit.admits(answer.outcome.ranking):
            return answer, all_hold
        self.gave_way = True
        if firm.outcome.ranking is None:
            return firm, False
        if self._is_boosted:
            unboosted = (yield from solve(self._real, self._budget)) if all_hold else relax(self._real, self._budget)
            if (ranking := unboosted.outcome.ranking) is not None and self.limit.admits(ranking):
                return boosted_within(self._task, self.limit, ranking, self._budget), all_hold
        return floors_within(self._real, self.limit, self._budget), False
