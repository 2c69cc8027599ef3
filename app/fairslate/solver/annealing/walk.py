"""The closest list so far, and walks that look for a closer one."""

import math
from collections.abc import Sequence

import numpy as np

from fairslate.solver.annealing.entry import Best, anneal
from fairslate.solver.annealing.moves import Stock
from fairslate.solver.annealing.parts import HARD, Parts, describe
from fairslate.solver.annealing.state import TIER_WIDTH, Prices
from fairslate.solver.budget import Budget
from fairslate.solver.problem import Indices, Problem
from fairslate.solver.search import STEPS_PER_EFFORT
from fairslate.solver.shortfall import MISSED
from fairslate.solver.task import Placement, Requirement

STEPS_PER_WALK = 40_000  # the Python around it
MOLTEN, HOT, WARM, COLD = 0.7, 0.15, 0.03, 0.004  # the part of the uphill moves that pass at first
STEPS_PER_LIST = 10_000  # where there are few
LATE_STEPS = 2_000_000  # of a walk past the deadline
MOST_STEPS = 30_000_000  # of one walk, which does not watch the clock


class Walker:
    """Lists are compared tier by tier, by their levels from the worst down and then their excess; at last by utility.

    The `start` has the hard pins in place. Arrays with a value for each part have the hard parts first.
    """

    def __init__(self, hard: Problem, soft: Sequence[Requirement], start: Indices, budget: Budget) -> None:
        self.budget, self.parts = budget, describe(hard, soft)
        self.tier, self.tiers = self.parts.tier, int(self.parts.tier.max(initial=HARD)) + 1
        self._stock = _stock(self.parts, hard, soft)
        self._losses = (hard.scores.max() - hard.scores) / (np.ptp(hard.scores) or 1.0)
        self._weights = hard.weights / (hard.weights.max() or 1.0)
        standing = np.full(self.tiers * TIER_WIDTH + 1, np.inf)
        self.best = Best(ranking=start.copy(), levels=np.zeros(len(self.tier), np.int64), standing=standing)
        self._enough = STEPS_PER_LIST * math.exp(min(len(start) * math.log(len(self._stock.starts)), 20))
        self._walks = 0
        self.offer(start)

    def excess(self, tier: int) -> float:
        return float(self.best.standing[tier * TIER_WIDTH + MISSED])

    def offer(self, ranking: Indices) -> None:
        """Keep this list if it is closer."""
        self._walk(self._keeping_tiers_before(HARD), 0.0, start=ranking)

    def even_out(self, tier: int, effort: float) -> None:
        """Lower the squares of a tier's shortfalls, and its excess. Within earlier tiers, parts may trade levels."""
        prices, own = self._keeping_tiers_before(tier), self.tier == tier
        prices.shortfall[own], prices.excess[own] = 0.5, 0.05
        self._walk(prices, effort)

    def make_valid(self, effort: float, passing: float = WARM, start: Indices | None = None) -> bool:
        """Look for a list that misses nothing."""
        ones, zeros = np.ones(len(self.tier)), np.zeros(len(self.tier))
        self._walk(
            Prices(allowed=zeros, breach=ones, shortfall=zeros, level=zeros, excess=zeros), effort, 0.0, passing, start
        )
        return not self.best.levels.any()

    def reach(
        self, allowed: Indices, tier: int, effort: float, passing: float = WARM, start: Indices | None = None
    ) -> bool:
        """Look for a list within these levels that adds nothing to the excess of the tiers before this one."""
        zeros, before = np.zeros(len(self.tier)), np.where(self.tier < tier, 1.0, 0.0)
        breach = np.where(self.best.levels > allowed, 3.0, 1.0)  # so that what is stuck moves on to other parts
        prices = Prices(allowed=allowed / MISSED, breach=breach, shortfall=zeros, level=zeros, excess=before)
        self._walk(prices, effort, 0.0, passing, start)
        return bool((self.best.levels <= allowed).all())

    def refine(self, tier: int, effort: float, passing: float = HOT) -> None:
        """Keep the levels up to this tier, whichever parts bear them, and lower the excess and then the loss."""
        loss_price = 0.5 if tier == self.tiers - 1 else 0.0
        self._walk(self._keeping_tiers_before(tier + 1), effort, loss_price, passing)

    def trim(self, tier: int, effort: float) -> None:
        """Lower the excess up to this tier, with each part within the level that it has."""
        prices = self._keeping_tiers_before(tier + 1)
        prices.allowed[:] = np.where(self.tier <= tier, self.best.levels / MISSED, 1.0)
        prices.breach[:], prices.level[:] = prices.breach / 5, 0.0
        self._walk(prices, effort)

    def _keeping_tiers_before(self, tier: int) -> Prices:
        worst = np.zeros(self.tiers, np.int64)
        np.maximum.at(worst, self.tier, self.best.levels)
        worst[tier:] = MISSED
        price = np.where(self.tier < tier, 4.0 ** np.minimum(tier - 1 - self.tier, 4), 0.0)
        return Prices(
            allowed=worst[self.tier] / MISSED, breach=50 * price, shortfall=0 * price, level=price / 4, excess=price
        )

    def _walk(
        self, prices: Prices, effort: float, loss_price: float = 0.0, passing: float = HOT, start: Indices | None = None
    ) -> None:
        self._walks += 1
        arrays = [tuple(vars(each).values()) for each in (self.parts, self._stock, prices, self.best)]
        start = self.best.ranking.copy() if start is None else start
        steps = int(min(effort * STEPS_PER_EFFORT, self._enough, MOST_STEPS))
        if (nanoseconds := self.budget.deadline.remaining() * 1e9) < steps:
            steps = min(steps, max(int(nanoseconds), LATE_STEPS))
        spent = anneal(*arrays, start, self._losses, self._weights, loss_price, passing, steps, self._walks)
        self.budget.spend(spent + STEPS_PER_WALK)


def _stock(parts: Parts, hard: Problem, soft: Sequence[Requirement]) -> Stock:
    """Classes are told apart by a hash. They only suggest moves, so a clash would do no harm."""
    n, k = len(hard.scores), len(hard.weights)
    owner = np.arange(n).repeat(np.diff(parts.entries))
    hashes = np.bincount(owner, np.sin(parts.part + 1.0) * (np.sign(parts.to_missed) + np.pi), n)
    by_score = np.argsort(-hard.scores, kind="stable")
    _, firsts, classes = np.unique(hashes[by_score], return_index=True, return_inverse=True)
    classes = firsts.argsort().argsort()[classes]
    class_of = np.empty(n, np.int64)
    class_of[by_score] = classes

    helping = parts.to_missed < 0
    asking, wanted = np.divmod(np.unique(parts.part[helping] * n + class_of[owner[helping]]), n)
    wanted = wanted[np.arange(len(asking)) - asking.searchsorted(asking) < k]
    placements = [(each.item, each.rank) for each in soft if isinstance(each, Placement)]
    return Stock(
        items=by_score[np.argsort(classes, kind="stable")],
        starts=np.append(0, np.bincount(classes).cumsum()),
        class_of=class_of,
        wanted=wanted,
        pins=hard.pins,
        placements=np.array(placements, np.int64).reshape(-1, 2),
    )
