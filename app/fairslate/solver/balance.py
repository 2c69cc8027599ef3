"""A valid list for many tight rows, by a local search that ignores the scores.

The search is led by utility, and can be slow to find any list where few exist. Here each move swaps two ranks or
brings in another item, whichever most lowers the weighted squares of what the rows miss. Where no move does, the
missed rows gain weight (the breakout method: Morris, 1993).
"""

from dataclasses import replace

import numpy as np

from fairslate.solver.budget import Budget
from fairslate.solver.measure import free_items, holds
from fairslate.solver.problem import FREE, Floats, Indices, Problem, Rows
from fairslate.solver.search import STEPS_PER_EFFORT

CELLS = 40_000  # ranks x moves x rows that are weighed at once
STEPS_PER_MOVE, STEPS_PER_CELL = 50_000, 5
TRIES_UNDER_CAPS = 6  # items on offer from each class, and best moves that are checked against the caps


def balance(problem: Problem, budget: Budget, effort: float, hint: Indices | None) -> Indices | None:
    """Return a valid list, or None. It starts from the `hint` if that keeps the caps and pins."""
    rows = problem.rows
    without_rows = replace(problem, rows=Rows(rows.coefficients[:0], rows.weights[:0], rows.lower[:0], rows.upper[:0]))
    if not len(rows.lower):
        return None
    if hint is None or not holds(without_rows, hint):
        hint = budget.search(without_rows, 1.0, 0.0, effort).ranking
    if hint is None:
        return None
    walk, limit = _Walk(problem, without_rows, hint), budget.steps + effort * STEPS_PER_EFFORT
    while budget.steps < limit and budget.deadline.remaining():
        if not walk.missed(walk.sums).any():
            return walk.ranking if holds(problem, walk.ranking) else None
        budget.steps += walk.move()
    return None


class _Walk:
    def __init__(self, problem: Problem, without_rows: Problem, ranking: Indices) -> None:
        rows = problem.rows
        self.without_rows = without_rows
        scale = np.maximum(rows.weights.sum(axis=1), np.finfo(float).tiny)
        self.coefficients, self.weights = rows.coefficients.T, rows.weights.T / scale
        self.lower, self.upper = rows.lower / scale, rows.upper / scale
        self.penalty = np.ones(len(scale))
        self.ranks = np.flatnonzero(problem.pins == FREE)  # in the order in which they get their turn
        self.tries = TRIES_UNDER_CAPS if problem.caps else 1

        items = free_items(problem)
        classes = (np.sqrt(np.arange(len(scale)) + np.pi) @ rows.coefficients)[items]  # a number for each column
        order = np.argsort(classes, kind="stable")
        class_starts = np.searchsorted(classes[order], classes[order])
        kept = order[np.arange(len(order)) - class_starts < len(self.ranks) + self.tries]
        self.items, self.class_starts = items[kept], np.searchsorted(classes[kept], classes[kept])
        self.adopt(ranking)

    def adopt(self, ranking: Indices) -> None:
        self.ranking, self.idle = ranking, 0  # ranks that were tried since the last move
        self.sums: Floats = (self.coefficients[ranking] * self.weights).sum(axis=0)
        self.offer = self.offered()

    def missed(self, sums: Floats) -> Floats:
        return np.asarray(sums - np.minimum(np.maximum(sums, self.lower), self.upper))

    def offered(self) -> Indices:
        """The best items of each class that are not on the list."""
        listed = np.zeros(len(self.coefficients), np.bool_)
        listed[self.ranking] = True
        unused = ~listed[self.items]
        ahead = unused.cumsum() - unused
        return np.asarray(self.items[unused & (ahead - ahead[self.class_starts] < self.tries)])

    def move(self) -> int:
        """Make the best move of the ranks whose turn it is, and return the steps that it took."""
        ranks, sums = self.ranks, self.sums
        incoming = np.append(self.ranking[ranks], self.offer)
        given_up = np.zeros((len(incoming), len(sums)))
        given_up[: len(ranks)] = self.weights[ranks]
        turn = ranks[: max(CELLS // max(given_up.size, 1), 1)]
        change = self.coefficients[incoming] - self.coefficients[self.ranking[turn], None]
        costs = (self.missed(sums + change * (self.weights[turn, None] - given_up)) ** 2 @ self.penalty).ravel()
        improving = np.flatnonzero(costs < (1 - 1e-9) * (self.missed(sums) ** 2 @ self.penalty))
        steps = STEPS_PER_MOVE + STEPS_PER_CELL * change.size
        self.ranks, self.idle = np.concatenate((ranks[len(turn) :], turn)), self.idle + len(turn)

        for best in improving[np.argsort(costs[improving], kind="stable")[: self.tries**2]]:
            rank, other = turn[best // len(incoming)], best % len(incoming)
            ranking = self.ranking.copy()
            if other < len(ranks):
                ranking[ranks[other]] = ranking[rank]
            ranking[rank] = incoming[other]
            steps += 2_000 * len(ranking) * len(self.without_rows.caps)
            if not self.without_rows.caps or holds(self.without_rows, ranking):
                self.adopt(ranking)
                return steps
        if self.idle >= len(ranks):
            self.penalty[self.missed(sums) != 0] *= 3
            self.penalty /= self.penalty.max()
            self.idle = 0
        return steps
