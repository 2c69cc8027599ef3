"""Floors that leave next to no slack, such as 50/50 or thirds.

They ask for a split of the ranks into sets of given weight. That is number partitioning, where bounds prune nothing,
so it is done by meeting in the middle (Horowitz and Sahni, 1974): the subset sums of one half of the ranks are looked
up among those of the other. Up to 2 x HALF ranks that finds every split. Longer lists keep most ranks as in a list
that nearly complies, and get a valid list without a proof.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fairslate.solver.budget import Budget
from fairslate.solver.crowding import NOISE, overfull, tight_family
from fairslate.solver.measure import free_items, free_ranks, holds, loss_of
from fairslate.solver.problem import FREE, Floats, Indices, Outcome, Problem, Rows, Status
from fairslate.solver.task import Mask

HALF = 17
UNTOUCHED = (1 / 3, 1 / 6, 1 / 20, 0)  # the part of a long list, from the top, that stays as in the near list
MOST_CELLS = 200_000  # subsets x ranks that are compared at once
WORK = 3_000_000  # in sums; about as long as an effort of 25
WORK_PER_CALL = 4_000
PROOF_EFFORT = 1.0
ENOUGH_LISTS = 8  # where no proof is in reach


@dataclass(frozen=True, slots=True)
class Share:
    """The unpinned members of a group, best first, and the least weight that their ranks need."""

    members: Mask
    items: Indices
    least: float


def solve_partition(problem: Problem, budget: Budget) -> Outcome | None:
    """Return None unless floors on disjoint groups take up nearly all of the weight."""
    partition = _partition(problem, budget)
    return partition.solve() if partition else None


def has_no_split(problem: Problem, budget: Budget) -> bool:
    """Whether such floors are quickly proven to fail, as ten tenths mostly are."""
    partition = _partition(problem, budget)
    return partition is not None and partition.refuted()


def _partition(problem: Problem, budget: Budget) -> _Partition | None:
    family = tight_family(problem)
    if family is None:
        return None
    groups, needs = family.groups, family.needs
    items, pinned = free_items(problem), problem.pins != FREE
    needs = needs - groups[:, problem.pins[pinned]] @ problem.weights[pinned]
    shares = [Share(members, items[members[items]], need) for members, need in zip(groups, needs, strict=True)]
    return _Partition(problem, shares, budget)


class _Partition:
    def __init__(self, problem: Problem, shares: list[Share], budget: Budget) -> None:
        self.problem, self.shares, self.budget = problem, shares, budget
        self.ranks = free_ranks(problem)
        self.weights = problem.weights[self.ranks]
        self.noise = NOISE * problem.weights.sum()  # widens each interval, so that rounding cannot lose a split
        self.work = WORK * max(budget.effort / 25, 1)
        self.guide: Indices | None = None
        self.untouched = UNTOUCHED[0]
        # Every valid list is a split, unless some rank is light enough to go to an item of no share.
        self.exhaustive = not len(self.ranks) or self.weights[-1] > self.spare(self.weights, shares)

    def spare(self, weights: Floats, shares: list[Share]) -> float:
        return float(weights.sum() - sum(share.least for share in shares) + self.noise * len(shares))

    def refuted(self) -> bool:
        return overfull(self.problem, self.budget, PROOF_EFFORT) or (
            self.exhaustive and len(self.ranks) > 0 and not self.heaviest_rank_fits()
        )

    def solve(self) -> Outcome:
        if self.refuted():
            return Outcome(Status.INFEASIBLE)
        best, least_loss, lists = Outcome(Status.UNDECIDED), np.inf, 0
        for ranking in self.first_splits():
            outcome = self.complete(ranking, best.loss)
            least_loss = min(least_loss, np.inf if outcome.status is Status.INFEASIBLE else outcome.least_loss)
            best = outcome if outcome.loss < best.loss else best
            lists += outcome.ranking is not None
            if lists >= ENOUGH_LISTS and not self.exhaustive:
                break
        if self.exhaustive and least_loss == np.inf:
            return Outcome(Status.INFEASIBLE)
        return Outcome(
            Status.UNDECIDED if best.ranking is None else Status.FEASIBLE,
            best.ranking,
            best.loss,
            min(least_loss, best.loss) if self.exhaustive else 0.0,
            "effort" if self.budget.deadline.remaining() else "clock",
        )

    def heaviest_rank_fits(self) -> bool:
        """Among many small shares, few sets of ranks can go with the heaviest, and often none."""
        spare, others = self.spare(self.weights, self.shares), self.weights[1:]
        for least in {share.least - self.weights[0] - self.noise for share in self.shares}:
            subsets, _ = _subsets(others, least, least + spare + self.noise)
            if subsets is None or len(subsets):
                return True
        return False

    def first_splits(self) -> Iterator[Indices]:
        """Where a long list has no split with its top ranks untouched, try again with fewer of them so."""
        for untouched in UNTOUCHED:
            self.untouched, found = untouched, False
            for ranking in self.splits(self.problem.pins, np.arange(len(self.ranks)), self.shares):
                found = True
                yield ranking
            if found or len(self.ranks) <= 2 * HALF or self.work <= 0:
                return

    def splits(self, ranking: Indices, places: Indices, shares: list[Share]) -> Iterator[Indices]:
        """Give `places` (in `self.ranks`) to the shares in each way that meets them, the most promising first."""
        share, later = shares[0], shares[1:]
        for chosen in self.choices(places, shares) if later else [np.ones(len(places), np.bool_)]:
            if self.work <= 0 or not self.budget.deadline.remaining():
                self.exhaustive = False
                return
            if chosen.sum() <= len(share.items):
                filled = ranking.copy()
                filled[self.ranks[places[chosen]]] = share.items[: chosen.sum()]
                yield from self.splits(filled, places[~chosen], later) if later else [filled]

    def choices(self, places: Indices, shares: list[Share]) -> Mask:
        """Return the subsets of `places` that suit the first share, one a row."""
        share, weights = shares[0], self.weights[places]
        fixed, varied = np.zeros(len(places), np.bool_), np.arange(len(places))
        if len(places) > 2 * HALF:
            self.exhaustive = False
            first = min(int(len(places) * self.untouched), len(places) - 2 * HALF)
            varied = np.linspace(first, len(places) - 1, 2 * HALF).round().astype(np.int64)
            fixed = share.members[self.near_list()[self.ranks[places]]]
            fixed[varied] = False
        least = share.least - weights[fixed].sum() - self.noise
        subsets, whole = _subsets(weights[varied], least, least + self.spare(weights, shares) + self.noise)
        assert subsets is not None
        self.work -= WORK_PER_CALL + 2 ** (len(varied) // 2 + 1)
        self.exhaustive &= whole
        chosen = np.tile(fixed, (len(subsets), 1))
        chosen[:, varied] = subsets
        rest = np.concatenate([later.items[: len(places)] for later in shares[1:]])
        utility = self.utility(chosen, share.items, weights) + self.utility(~chosen, rest, weights)
        return chosen[np.argsort(-utility, kind="stable")[: len(chosen) if self.exhaustive else ENOUGH_LISTS * 4]]

    def utility(self, chosen: Mask, items: Indices, weights: Floats) -> Floats:
        scores = np.full(len(weights) + 1, self.problem.scores.min())
        best = -np.sort(-self.problem.scores[items])[: len(weights)]
        scores[1 : len(best) + 1] = best
        return np.asarray(((scores - scores.min())[np.cumsum(chosen, axis=1)] * chosen) @ weights)

    def near_list(self) -> Indices:
        """A good list that meets the shares to within a small part of one rank's weight."""
        if self.guide is None:
            rows, weights = self.problem.rows, self.problem.weights
            margin = 0.05 * weights.mean() * (rows.weights == weights).all(axis=1)
            loose = replace(self.problem, rows=replace(rows, lower=rows.lower - margin, upper=rows.upper + margin))
            self.guide = self.budget.search(loose, 0.001, 1.0, 5.0).ranking
            if self.guide is None:
                self.guide = np.resize([share.members.argmax() for share in self.shares], len(weights))
        return self.guide

    def complete(self, ranking: Indices, known_loss: float) -> Outcome:
        """Return the best list with the split of `ranking`, which has each share's best items in order."""
        self.work -= WORK_PER_CALL
        loss = loss_of(self.problem, ranking)
        if loss >= known_loss:
            return Outcome(Status.UNDECIDED, least_loss=loss)
        if holds(self.problem, ranking):
            return Outcome(Status.OPTIMAL, ranking, loss, loss)
        members = np.array([share.members for share in self.shares], np.float64)
        theirs = np.ascontiguousarray(members[:, ranking])
        rows = self.problem.rows
        with_split = Rows(
            np.vstack([rows.coefficients, members]),
            np.vstack([rows.weights, theirs]),
            np.append(rows.lower, theirs.sum(axis=1)),
            np.append(rows.upper, np.full(len(members), np.inf)),
        )
        outcome = self.budget.search(replace(self.problem, rows=with_split), self.budget.max_gap, 0.5, hint=ranking)
        self.work -= outcome.steps // 100
        return outcome


def _subsets(weights: Floats, least: float, most: float) -> tuple[Mask | None, bool]:
    """Return the subsets that weigh from `least` to `most`, and whether those are all. None: too many sums to list."""
    left, right = _sums(weights[0::2], most), _sums(weights[1::2], most)
    if left is None or right is None:
        return None, False
    (left_sums, left_bits), (right_sums, right_bits) = left, right
    first = np.searchsorted(right_sums, least - left_sums, "left")
    counts = np.maximum(np.searchsorted(right_sums, most - left_sums, "right") - first, 0)
    ends = np.cumsum(counts)
    found = int(counts.sum())
    pairs = np.arange(0, found, 1 + found * len(weights) // MOST_CELLS)
    ours = np.searchsorted(ends, pairs, "right")
    theirs = first[ours] + pairs - (ends - counts)[ours]
    subsets = np.empty((len(pairs), len(weights)), np.bool_)
    subsets[:, 0::2] = left_bits[ours, None] >> np.arange(len(weights[0::2])) & 1
    subsets[:, 1::2] = right_bits[theirs, None] >> np.arange(len(weights[1::2])) & 1
    return subsets, len(pairs) == found


def _sums(weights: Floats, most: float) -> tuple[Floats, Indices] | None:
    """Return the subset sums up to `most` in order, each with its subset as bits."""
    sums, bits = np.zeros(1), np.zeros(1, np.int64)
    for place, weight in enumerate(weights):
        fitting = np.searchsorted(sums, most - weight, "right")
        if len(sums) + fitting > 2**HALF or place > 62:
            return None
        sums, bits = np.append(sums, sums[:fitting] + weight), np.append(bits, bits[:fitting] | 1 << place)
        order = np.argsort(sums, kind="stable")  # one merge of two runs
        sums, bits = sums[order], bits[order]
    return sums, bits
