"""Whether ranks can be shared out so that each of some disjoint groups gets the weight that it needs."""

import heapq
from dataclasses import dataclass

import numpy as np

from fairslate.solver.budget import Budget
from fairslate.solver.problem import Floats, Indices
from fairslate.solver.search import STEPS_PER_EFFORT
from fairslate.solver.task import Mask

COARSE, FINE = 250, 1500  # the largest need, in the whole units to which weights are rounded
MOST_COUNTED = 4  # a group with more members is taken to have any number
MOST_PRICED_RANKS = 200
MOST_PRICING_EFFORT = 3.0  # at one go, during which the clock is not read
STEPS_PER_CALL = 200_000


@dataclass(frozen=True, slots=True)
class Claims:
    """The weights of some ranks, and disjoint groups with their needs and numbers of members. Both descend."""

    weights: Floats
    groups: Indices  # the caller's numbers for them
    needs: Floats
    sizes: Indices

    def only(self, groups: Mask | slice, ranks: Mask | slice = slice(None)) -> Claims:
        return Claims(self.weights[ranks], self.groups[groups], self.needs[groups], self.sizes[groups])

    def refuted(self, budget: Budget, effort: float) -> bool:
        budget.spend(STEPS_PER_CALL)
        return not self.met_greedily() and (self.refuted_by_counting() or self.refuted_by_prices(budget, effort))

    def met_greedily(self) -> bool:
        """Each rank goes to the neediest group; a scarce one counts as needier."""

        def claim(need: float, size: int) -> tuple[float, float, int]:
            return -need * (1 + 1 / max(size, 1)), need, size

        waiting = list(map(claim, self.needs.tolist(), self.sizes.tolist(), strict=True))
        heapq.heapify(waiting)
        for weight in self.weights.tolist():
            if not waiting or not waiting[0][2]:
                break
            _, need, size = heapq.heappop(waiting)
            if need > weight:
                heapq.heappush(waiting, claim(need - weight, size - 1))
        return not waiting

    def refuted_by_counting(self) -> bool:
        """The j heaviest ranks go to at most j groups, at best the neediest. The others share the rest."""
        above, k, needs = np.append(0.0, self.weights.cumsum()), len(self.weights), self.needs
        if len(needs) > k:
            return True
        j = np.arange(len(needs))
        fewest_ranks = np.triu(np.maximum(above.searchsorted(needs + above[j, None]) - j[:, None], 0)).sum(axis=1)
        return bool(((needs[::-1].cumsum()[::-1] > above[-1] - above[j]) | (fewest_ranks > k - j)).any())

    def refuted_by_prices(self, budget: Budget, effort: float) -> bool:
        limit = budget.effort_spent + effort
        return any(self.priced(grid, np.ceil, budget, limit - budget.effort_spent) is None for grid in (COARSE, FINE))

    def priced(
        self, grid: int, rounded: np.ufunc, budget: Budget, effort: float
    ) -> list[tuple[float, Mask, Mask]] | None:
        """Return None if there is no sharing even in fractions; else sets of ranks, by their part in the best so far.

        Each comes with that part and the groups that it would serve. Only weights that are `rounded` up give a proof.
        """
        from fairslate.solver.covering import share_out

        k = len(self.weights)
        if k > MOST_PRICED_RANKS or effort <= 0 or not budget.deadline.remaining():
            return []
        unit = self.needs[0] / grid
        weights = np.where(self.weights < self.needs[0], rounded(self.weights / unit), grid).astype(np.int64)
        needs = np.ceil(self.needs / unit - 1e-9).clip(1).astype(np.int64)
        most_useful = self.weights[::-1].cumsum().searchsorted(self.needs) + 1
        scarce = (self.sizes < most_useful) & (self.sizes <= MOST_COUNTED)
        layers = int(self.sizes[scarce].max(initial=0)) + 2
        kind_of = needs * layers + np.where(scarce, self.sizes, layers - 1)
        kinds, groups = np.unique(kind_of, return_counts=True)
        allowance = int(min(effort, MOST_PRICING_EFFORT) * STEPS_PER_EFFORT)
        proven, columns, values, steps = share_out(weights, kinds // layers, kinds % layers, groups, layers, allowance)
        budget.spend(steps + STEPS_PER_CALL)
        if proven:
            return None
        sets = np.flatnonzero(columns[:, :k].any(axis=1) & columns[:, k:].any(axis=1))
        sets = sets[np.argsort(-values[sets], kind="stable")]
        served = kinds[columns[sets, k:].argmax(axis=1), None] == kind_of
        return list(zip(values[sets].tolist(), columns[sets, :k] > 0, served, strict=True))
