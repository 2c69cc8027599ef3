"""The list that comes closest to requirements that cannot all hold.

Shortfalls are counted in whole levels. Higher priorities come first. Within one, the largest level is made as small as
it can be, then the next, and so on; then the total excess over its caps, which the levels do not show. Utility is last.

Annealing finds close lists, and decides which parts bear a shortfall. The search then tries for lower levels, the worst
first, and at the end finds the best list that misses nothing by more.
"""

from dataclasses import replace

import numpy as np

from fairslate.solver.budget import Budget, Solved
from fairslate.solver.crowding import crowded, may_be_crowded, overfull, share_ranks
from fairslate.solver.measure import holds
from fairslate.solver.probe import probe
from fairslate.solver.problem import Indices, Outcome, Problem, Status
from fairslate.solver.shortfall import MISSED, has_excess, least_level, no_more_excess, parts
from fairslate.solver.solve import first_list, solve_problem
from fairslate.solver.task import Mask, Task

# In multiples of the request's effort, or of 1 if that is more.
WALK_EFFORT_PER_RANK = 0.007
LEAST_WALK_EFFORT, MOST_WALK_EFFORT = 0.25, 2.0
EFFORTS, CROWDED_EFFORTS = (6.0, 6.0), (0.6, 0.3)  # for each priority: to lower its worst level, and its others
SHARING_EFFORT = 1.0
MOST_SCALE = 10.0

LEAST_TRY = 0.15
LATE_TIERS = 3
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
        problem = _problem(task, low)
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
    return _Descent(task, hard_problem, low, start, budget).closest()


def _problem(task: Task, levels: Indices) -> Problem:
    problem = task.problem(levels / MISSED)
    assert problem is not None  # an absent requirement is never below MISSED
    return problem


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


class _Descent:
    """The task has its hard requirements first. Levels are held as the walker holds them, one for each of its parts."""

    def __init__(self, task: Task, hard: Problem, low: Indices, start: Indices, budget: Budget) -> None:
        from fairslate.solver.annealing.walk import Walker

        self.task, self.hard, self.start, self.budget = task, hard, start, budget
        self.walker = Walker(hard, [r for r in task.requirements if not r.hard], start, budget)
        self.levels, self.soft = self.walker.best.levels, np.count_nonzero(self.walker.tier)
        self.hard_parts = len(low) - self.soft
        self.low = np.append(np.zeros(len(self.levels) - self.soft, np.int64), low[self.hard_parts :])
        self.crowded = may_be_crowded(least := self.problem(self.low)) and crowded(least)
        self.scale = min(max(budget.effort, 1.0), MOST_SCALE)
        walk = min(max(WALK_EFFORT_PER_RANK * len(start), LEAST_WALK_EFFORT), MOST_WALK_EFFORT)
        self.walk_effort = self.scale * walk

    def problem(self, levels: Indices) -> Problem:
        return _problem(self.task, np.append(np.zeros(self.hard_parts, np.int64), levels[-self.soft :]))

    def closest(self) -> Solved:
        walker, budget = self.walker, self.budget
        for tier in range(1, walker.tiers):
            if budget.deadline.remaining():
                self.settle(tier)
            elif tier <= LATE_TIERS:  # the list so far may ignore them
                walker.even_out(tier, self.walk_effort)
        ranking = walker.best.ranking
        if not holds(self.hard, ranking):  # by rounding, at a bound with no slack
            return _best_list(self.hard, self.start, budget)
        problem = no_more_excess(self.task, self.problem(self.levels), ranking)
        return _as_it_is(ranking, budget) if problem is None else _best_list(problem, ranking, budget)

    def settle(self, tier: int) -> None:
        from fairslate.solver.annealing.walk import COLD

        walker, own = self.walker, self.walker.tier == tier
        if (self.levels[own] > self.low[own]).any() or walker.excess(tier):
            walker.even_out(tier, self.walk_effort)
            self.lower(tier, worst_is_least=self.crowded and self.share_ranks(tier))
        if walker.excess(tier) or (tier == walker.tiers - 1 and not self.crowded):
            walker.refine(tier, self.walk_effort)
        if walker.excess(tier) or tier == walker.tiers - 1:
            walker.refine(tier, self.walk_effort / 3, COLD)

    def share_ranks(self, tier: int) -> bool:
        """Lower the worst level by sharing out the ranks afresh. Return whether it is proven to be the least.

        A walk seldom changes how many ranks several groups have at once, and so misses where that pays.
        """
        budget, own = self.budget, self.walker.tier == tier
        limit, stride = budget.effort_spent + self.scale * SHARING_EFFORT, 1
        while left := self.left(limit):
            allowed = self.target(own, tier, stride)
            if allowed is None or not crowded(problem := self.problem(allowed)):
                break
            if overfull(problem, budget, left / 2):
                if stride == 1:
                    return True
                stride = 1
            elif self.walker.reach(allowed, tier, LEAST_TRY, share_ranks(problem, budget, left)):
                stride *= 2
            else:
                break
        return False

    def target(self, is_open: Mask, tier: int, stride: int) -> Indices | None:
        """Levels that are `stride` below the worst for the open parts, as now for others, and free in later tiers."""
        lowerable = self.levels[is_open & (self.levels > self.low)]
        if not len(lowerable):
            return None
        allowed = np.where(self.walker.tier > tier, MISSED, self.levels)
        allowed[is_open] = np.maximum(self.low[is_open], lowerable.max() - stride)
        return allowed

    def lower(self, tier: int, worst_is_least: bool) -> None:
        """Lower the worst level of the parts that are still open. Where that fails, close those that must bear it."""
        budget, levels, is_open = self.budget, self.levels, self.walker.tier == tier
        for_worst, for_others = CROWDED_EFFORTS if self.crowded else EFFORTS
        if not worst_is_least:
            self.lower_together(is_open, tier, self.scale * for_worst / 2, budget.effort_spent + self.scale * for_worst)
        limit = budget.effort_spent + self.scale * for_others
        while (lowerable := is_open & (levels > self.low)).any():
            worst = levels[lowerable].max()
            bearers = np.flatnonzero(lowerable & (levels == worst))
            for part in bearers if len(bearers) > 1 else ():
                if not (left := self.left(limit)):
                    return
                if levels[part] == worst:
                    allowed = np.where(self.walker.tier > tier, MISSED, levels)
                    allowed[is_open & (levels < worst)] = np.maximum(self.low, worst - 1)[is_open & (levels < worst)]
                    allowed[part] -= 1
                    self.reach(allowed, tier, left / (3 + len(bearers)))
            is_open &= levels < worst
            if not (left := self.left(limit)):
                return
            self.lower_together(is_open, tier, left / 3, limit)

    def lower_together(self, is_open: Mask, tier: int, effort: float, limit: float) -> None:
        """Strides double while they succeed, and it ends when a stride of one level fails."""
        stride = 1
        while (left := self.left(limit)) and (allowed := self.target(is_open, tier, stride)) is not None:
            self.reach(allowed, tier, min(left, effort if stride == 1 else effort / 4))
            if (self.levels <= allowed).all():
                stride *= 2
            elif stride > 1:
                stride = 1
            else:
                return

    def left(self, limit: float) -> float:
        """The effort up to `limit`, or 0 if that or the time is too little for a try."""
        left = limit - self.budget.effort_spent
        return left if left > LEAST_TRY and self.budget.deadline.remaining() else 0.0

    def reach(self, allowed: Indices, tier: int, effort: float) -> None:
        walker, budget = self.walker, self.budget
        if self.crowded:  # the search is no help
            walker.reach(allowed, tier, effort)
            return
        problem = self.problem(allowed)
        outcome = probe(problem, budget, effort / 10, walker.best.ranking)
        if outcome.status is Status.UNDECIDED and not walker.reach(allowed, tier, effort / 2):
            outcome = probe(problem, budget, effort / 2, walker.best.ranking)
        if outcome.ranking is not None:
            walker.offer(outcome.ranking)
            if (self.levels > allowed).any():  # it added to the excess of an earlier tier
                walker.reach(allowed, tier, effort / 2)
