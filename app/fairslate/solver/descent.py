"""Lowering a list's shortfalls, priority by priority and worst first.

Annealing finds close lists, and decides which parts bear a shortfall. The search is then asked for lower levels.
"""

import numpy as np

from fairslate.solver.annealing.walk import COLD, MOLTEN, WARM, Walker
from fairslate.solver.budget import Budget
from fairslate.solver.crowding import MANY_FLOORS, crowded, may_be_crowded, overfull, share_ranks
from fairslate.solver.probe import probe
from fairslate.solver.problem import Indices, Problem, Status
from fairslate.solver.shortfall import MISSED, problem_at
from fairslate.solver.task import Mask, Task

# In multiples of the request's effort, or of 1 if that is more.
WALK_EFFORT_PER_RANK = 0.007
LEAST_WALK_EFFORT, MOST_WALK_EFFORT = 0.25, 2.0
EFFORTS, CROWDED_EFFORTS = (6.0, 6.0), (0.6, 0.3)  # for each priority: to lower its worst level, and its others
SHARING_EFFORT = 1.0
MOST_SCALE = 10.0

LEAST_TRY = 0.15
LATE_TIERS = 2
LATE_STRIDES = (MISSED // 4, MISSED // 8, MISSED // 16)


class Descent:
    """The task has its hard requirements first. Levels are held as the walker holds them, one for each of its parts."""

    def __init__(self, task: Task, hard: Problem, low: Indices, start: Indices, budget: Budget) -> None:
        self.task, self.budget = task, budget
        self.walker = Walker(hard, [r for r in task.requirements if not r.hard], start, budget)
        self.levels, self.soft = self.walker.best.levels, np.count_nonzero(self.walker.tier)
        self.hard_parts = len(low) - self.soft
        self.low = np.append(np.zeros(len(self.levels) - self.soft, np.int64), low[self.hard_parts :])
        self.crowded = may_be_crowded(least := self.problem(self.low)) and crowded(least, MANY_FLOORS)
        self.scale = min(max(budget.effort, 1.0), MOST_SCALE)
        walk = min(max(WALK_EFFORT_PER_RANK * len(start), LEAST_WALK_EFFORT), MOST_WALK_EFFORT)
        if not least.caps:  # on a few rows, the search does nearly as well alone
            walk *= min(len(self.levels) / MANY_FLOORS, 1.0)
        self.walk_effort = self.scale * walk

    def problem(self, levels: Indices) -> Problem:
        return problem_at(self.task, np.append(np.zeros(self.hard_parts, np.int64), levels[-self.soft :]))

    def closest(self) -> Indices:
        for tier in range(1, self.walker.tiers):
            if self.budget.deadline.remaining():
                self.settle(tier)
            elif tier <= LATE_TIERS:  # the list so far may ignore them
                self.sketch(tier)
        return self.walker.best.ranking

    def sketch(self, tier: int) -> None:
        """Come close in a few milliseconds, past the deadline."""
        self.walker.even_out(tier, self.walk_effort)
        for stride in LATE_STRIDES:
            if (allowed := self.target(self.walker.tier == tier, tier, stride)) is not None:
                self.walker.reach(allowed, tier, LEAST_TRY)

    def settle(self, tier: int) -> None:
        walker, own = self.walker, self.walker.tier == tier
        if (self.levels[own] > self.low[own]).any() or walker.excess(tier):
            walker.even_out(tier, self.walk_effort)
            self.lower(tier, worst_is_least=self.crowded and self.share_ranks(tier))
        if walker.excess(tier):
            walker.trim(tier, self.walk_effort)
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
            elif self.walker.reach(allowed, tier, LEAST_TRY, COLD, share_ranks(problem, budget, left)):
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
                    self.reach(allowed, tier, left / (12 + len(bearers)))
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
        if outcome.status is Status.UNDECIDED and not self.walk_to(allowed, tier, effort * 0.6):
            outcome = probe(problem, budget, effort * 0.3, walker.best.ranking)
        if outcome.ranking is not None:
            walker.offer(outcome.ranking)
            if (self.levels > allowed).any():  # it added to the excess of an earlier tier
                walker.reach(allowed, tier, effort / 2)

    def walk_to(self, allowed: Indices, tier: int, effort: float) -> bool:
        """One walk from nearby, and then fresh ones: where a few ranks weigh the most, only those reorder them."""
        length = min(effort, self.walk_effort)
        walks = min(round(effort / length), len(self.levels))
        heats = (MOLTEN if walk else WARM for walk in range(walks) if self.budget.deadline.remaining())
        return any(self.walker.reach(allowed, tier, length, heat) for heat in heats)
