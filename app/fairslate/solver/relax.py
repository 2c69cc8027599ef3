"""The list that comes closest to requirements that cannot all hold.

Shortfalls are counted in whole levels. Higher priorities come first; within one, the largest level is made as small
as it can be, then the next; then utility. The largest is found by bisection. Which parts are to bear it is a choice,
so that is a branch and bound over ranges of levels: its first descent already ends where no part can gain unless
another loses, and further branches are tried while the effort lasts.
"""

import math
from dataclasses import replace

import numpy as np

from fairslate.execution.deadline import Deadline
from fairslate.solver.budget import Budget, Solved
from fairslate.solver.probe import probe
from fairslate.solver.problem import Indices, Outcome, Problem, Status
from fairslate.solver.shortfall import MISSED, least_level, levels_of, parts
from fairslate.solver.solve import first_list, solve_problem
from fairslate.solver.task import Task

# In multiples of the request's effort, or of 1 if that is more.
PROBE_EFFORT = 1.0  # a probe that finds no list in this counts as impossible
HALVING_EFFORT = 5.0
BRANCH_EFFORT = 2.0  # for all other choices of who bears a shortfall
MOST_SCALE = 10.0

SKETCH_PROBE_EFFORT, SKETCH_EFFORT = 0.04, 0.4

STEPS_PER_LOOKUP = 15_000
SMALL_CELLS = 200_000  # items x requirements that a search reads in about a millisecond


def relax(task: Task, budget: Budget) -> Solved:
    """Return no list only if the hard requirements have none. The loss and bound are those of the relaxed problem."""
    sizes = [parts(each) for each in task.requirements]
    low = np.repeat([0 if each.hard else least_level(each) for each in task.requirements], sizes)
    problem = task.problem(low / MISSED)
    if problem is None:
        return Solved(Outcome(Status.INFEASIBLE), "search")

    # Usually a group is just absent or scarce, and everything else can hold.
    late = False
    if low.any():
        answer = solve_problem(problem, budget)
        if answer.outcome.ranking is not None:
            return answer
        late = answer.outcome.stopped_by == "clock"

    high = np.repeat([0 if each.hard else MISSED for each in task.requirements], sizes)
    levels = _Levels(task, budget, np.repeat([each.priority for each in task.requirements], sizes), high > 0)
    if low.any() and not late:
        levels.rule_out(low)
    answer = first_list(levels.problem(high), budget)
    if answer.outcome.ranking is None:
        return answer
    levels.remember(answer.outcome.ranking, high)
    levels.sketch(low, high)
    answer = levels.best_list(levels.least(low, high))
    if late or not budget.deadline.remaining():
        return Solved(replace(answer.outcome, stopped_by="clock"), answer.solver)
    return answer


class _Levels:
    """Finds out which vectors of levels some list keeps within."""

    def __init__(self, task: Task, budget: Budget, priorities: Indices, soft: np.ndarray) -> None:
        self.task, self.budget = task, budget
        self.scale = min(max(budget.effort, 1.0), MOST_SCALE)
        self.started = budget.effort_spent
        self.tiers = [np.flatnonzero(soft & (priorities == each)) for each in sorted(set(priorities[soft]))[::-1]]
        self.lists: list[Indices] = []
        self.reached = np.empty((0, len(soft)), np.int64)  # the levels of each of those lists
        self.impossible = np.empty((0, len(soft)), np.int64)

    def problem(self, levels: Indices) -> Problem:
        problem = self.task.problem(levels / MISSED)
        assert problem is not None  # an absent requirement is never below MISSED
        return problem

    def order(self, levels: Indices) -> list[list[int]]:
        return [sorted(levels[tier].tolist(), reverse=True) for tier in self.tiers]

    def remember(self, ranking: Indices, allowed: Indices) -> Indices:
        levels = np.minimum(levels_of(self.task, ranking), allowed)
        self.lists.append(ranking)
        self.reached = np.vstack([self.reached, levels])
        return levels

    def rule_out(self, allowed: Indices) -> None:
        self.impossible = np.vstack([self.impossible, allowed])

    def known(self, allowed: Indices) -> Indices:
        """The numbers of the lists so far that keep within `allowed`."""
        return np.flatnonzero((self.reached <= allowed).all(axis=1))

    def reach(self, allowed: Indices, sketching: bool = False) -> Indices | None:
        """Return the levels of some list within `allowed`."""
        self.budget.spend(STEPS_PER_LOOKUP)
        if len(known := self.known(allowed)):
            return np.asarray(self.reached[known[-1]])
        budget, hint = self.budget, self.lists[-1]
        may_go_on = budget.effort_spent < self.started + SKETCH_EFFORT if sketching else budget.deadline.remaining()
        if not may_go_on or (allowed <= self.impossible).all(axis=1).any():
            return None
        if sketching:
            outcome = budget.search(self.problem(allowed), 1.0, 0.0, SKETCH_PROBE_EFFORT, hint, Deadline())
        else:
            outcome = probe(self.problem(allowed), budget, self.probe_effort(), hint)
        if outcome.ranking is not None:
            return self.remember(outcome.ranking, allowed)
        if outcome.status is Status.INFEASIBLE or not sketching:
            self.rule_out(allowed)
        return None

    def worth_the_wait(self) -> bool:
        """Past the deadline, only a small task gets a few more searches."""
        cells = len(self.task.scores) * len(self.task.requirements)
        return cells <= SMALL_CELLS or self.budget.deadline.remaining() > 0

    def sketch(self, low: Indices, high: Indices) -> None:
        """Come close in a few milliseconds, even past the deadline: the list so far ignores all soft requirements."""
        for tier in self.tiers:
            if self.worth_the_wait() and len(open_parts := tier[low[tier] < high[tier]]):
                high = self.lower_together(low, high, open_parts, sketching=True)

    def probe_effort(self) -> float:
        """Less and less as the effort is used up: the largest shortfalls, which come first, matter most."""
        spent = (self.budget.effort_spent - self.started) / self.scale
        return PROBE_EFFORT * self.scale * math.exp2(-spent / HALVING_EFFORT)

    def least(self, low: Indices, high: Indices) -> list[Indices]:
        """Return the vectors that tie for least."""
        branches: list[tuple[Indices, Indices]] = []
        best = self.descend(low, high, branches, None)
        assert best is not None
        tied, limit = [best], self.budget.effort_spent + BRANCH_EFFORT * self.scale
        while branches and self.budget.effort_spent < limit and self.budget.deadline.remaining():
            levels = self.descend(*branches.pop(), branches, self.order(tied[0]))
            if levels is not None:
                tied = [levels] if self.order(levels) < self.order(tied[0]) else [*tied, levels]
        return tied

    def descend(
        self, low: Indices, high: Indices, branches: list[tuple[Indices, Indices]], to_beat: list[list[int]] | None
    ) -> Indices | None:
        """Narrow the ranges from `low` to `high` to one vector, leaving the choices not taken in `branches`."""

        def hopeless() -> bool:
            return to_beat is not None and self.order(low) > to_beat

        if hopeless() or self.reach(high) is None:
            return None
        for tier in self.tiers:
            while len(open_parts := tier[low[tier] < high[tier]]):
                high = self.lower_together(low, high, open_parts)
                open_parts = open_parts[low[open_parts] < high[open_parts]]
                if not len(open_parts):
                    break
                level = high[open_parts].max()
                at_top = open_parts[high[open_parts] == level]
                loose, high = high, self.lower_singly(high, at_top)
                for part in at_top[high[at_top] == level]:
                    branches.append((low, _with(loose, part, level - 1)))
                    low = _with(low, part, level)
                if hopeless():
                    return None
        return low

    def lower_together(self, low: Indices, high: Indices, chosen: Indices, sketching: bool = False) -> Indices:
        """Bisect for the least level that all chosen parts keep within, each going no lower than `low`."""

        def capped(level: int) -> Indices:
            return _with(high, chosen, np.clip(level, low[chosen], high[chosen]))

        def worst(levels: Indices) -> int:
            return int(levels[chosen][levels[chosen] > low[chosen]].max(initial=0))

        reached = self.reach(high)
        assert reached is not None
        too_low, enough = int(low[chosen].min()) - 1, worst(reached)
        level = too_low + 1  # the likeliest answer
        while enough - too_low > 1:
            if (reached := self.reach(capped(level), sketching)) is None:
                too_low = level
            else:
                enough = worst(reached)
            level = (too_low + enough) // 2
        return capped(enough)

    def lower_singly(self, high: Indices, at_top: Indices) -> Indices:
        """Take one level off as many of these parts as can do without it, in order."""
        reached = self.reach(high)
        assert reached is not None
        bearing = reached[at_top] == high[at_top]
        high = _with(high, at_top[~bearing], high[at_top[~bearing]] - 1)
        for part in at_top[bearing]:
            if self.reach(lowered := _with(high, part, high[part] - 1)) is not None:
                high = lowered
        return high

    def best_list(self, tied: list[Indices]) -> Solved:
        budget, task = self.budget, self.task
        lists = [self.lists[self.known(levels)[-1]] for levels in tied]
        if not self.worth_the_wait():
            return Solved(Outcome(Status.FEASIBLE, lists[0], stopped_by="clock"), "search")
        if len(tied) > 1:
            for place, levels in enumerate(tied):
                effort = budget.effort / len(tied)
                found = budget.search(self.problem(levels), budget.max_gap, effort, hint=lists[place]).ranking
                lists[place] = lists[place] if found is None else found
        best = int(np.argmax([(task.scores[each] - task.scores[lists[0]]) @ task.weights for each in lists]))
        answer = solve_problem(self.problem(tied[best]), budget, lists[best])
        if answer.outcome.ranking is None:
            return Solved(Outcome(Status.FEASIBLE, lists[best], stopped_by=answer.outcome.stopped_by), "search")
        return answer


def _with(levels: Indices, chosen: Indices | int, value: Indices | int) -> Indices:
    levels = levels.copy()
    levels[chosen] = value
    return levels
