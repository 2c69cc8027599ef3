"""`max_loss`: what the floors and boosts of a list may cost."""

from math import fsum

from fairslate.execution.work import Work
from fairslate.service.compiler import Compiler
from fairslate.solver.budget import Budget, Solved
from fairslate.solver.giving_way import LossLimit, boosted_within, floors_within, yields
from fairslate.solver.problem import Indices
from fairslate.solver.relax import relax
from fairslate.solver.search import unconstrained
from fairslate.solver.solve import solve
from fairslate.solver.task import Absent, Task


class Guard:
    """For a task with ranks to fill. `limit` is at first against the unconstrained list, which most lists satisfy."""

    def __init__(self, compiler: Compiler, task: Task, budget: Budget) -> None:
        self._task, self._budget, self._is_boosted = task, budget, bool(compiler.plan.boosts)
        self._real = compiler.unboosted(task).only([r for r in task.requirements if r.hard or type(r) is not Absent])
        ideal = unconstrained(self._real.pins_alone())
        utility = fsum(task.weights * self._real.scores[ideal])
        self.limit = LossLimit(
            self._real.scores, task.weights, ideal, (compiler.plan.options.max_loss or 0) * abs(utility)
        )
        self.gave_way = False

    def refer_to_firm_rules(self) -> Work[tuple[Solved, bool]]:
        """Leave the cost of the rules that never give way uncounted. Return their list, and whether they hold."""
        firm = self._real.only([each for each in self._real.requirements if not yields(each)])
        answer = yield from solve(firm, self._budget)
        if not (they_hold := answer.outcome.ranking is not None):
            answer = relax(firm, self._budget)
        if (best := answer.outcome).ranking is not None:
            unproven = best.loss - best.least_loss if they_hold else 0.0  # a better reference may exist
            self.limit.reference, self.limit.allowed = best.ranking, max(self.limit.allowed - unproven, 0.0)
        return answer, they_hold

    def within(self, answer: Solved, all_hold: bool) -> Work[tuple[Solved, bool]]:
        """The answer itself or one that costs less, and whether all requirements hold in it."""
        if self.limit.admits(answer.outcome.ranking):
            return answer, all_hold
        yield
        firm, firm_ones_hold = yield from self.refer_to_firm_rules()
        if self.limit.admits(answer.outcome.ranking):
            return answer, all_hold
        self.gave_way = True
        if not firm_ones_hold:
            return firm, False
        if self._is_boosted and all_hold and (problem := self._task.problem()):
            unboosted: Indices | None = (yield from solve(self._real, self._budget)).outcome.ranking
            if unboosted is not None and self.limit.admits(unboosted):
                return boosted_within(problem, self.limit, unboosted, self._budget), True
        return floors_within(self._real, self.limit, self._budget), False
