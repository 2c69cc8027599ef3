"""The few items that an optimal list can need, for the CP-SAT model."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairslate.execution.deadline import Deadline
from fairslate.solver.measure import costs, free_items, free_ranks, groups_of
from fairslate.solver.problem import Floats, Indices, Problem

Kind = tuple[bytes, frozenset[tuple[int, int]]]  # an item's class, and its (cap, group) pairs


@dataclass(frozen=True, slots=True)
class Reduced:
    """Items of one kind are treated alike by everything, so some optimal list has them in order of score."""

    problem: Problem
    items: Indices  # unpinned, best first
    ranks: Indices  # unpinned, heaviest first
    kinds: dict[Kind, list[int]]  # places in `items`
    costs: Floats  # items x (ranks and "left out")

    def places(self, ranking: Indices) -> Indices:
        """Return the place in `items` for each of `ranks`, taking each kind's items in order."""
        waiting = {kind: iter(places) for kind, places in self.kinds.items()}
        return np.array([next(waiting[_kind(self.problem, item)]) for item in ranking[self.ranks]], np.int64)

    def ranking(self, places: Indices) -> Indices:
        ranking = self.problem.pins.copy()
        ranking[self.ranks] = self.items[places]
        return ranking

    def columns(self, places: Indices) -> Indices:
        """Return each item's column in `costs`."""
        columns = np.full(len(self.items), len(self.ranks))
        columns[places] = np.arange(len(places))
        return columns

    def loss(self, places: Indices) -> float:
        return float(self.costs[np.arange(len(self.items)), self.columns(places)].sum())


def reduce(problem: Problem, hint: Indices | None, most_cells: int, deadline: Deadline) -> Reduced | None:
    """Return None if items x ranks would pass `most_cells`, or time runs out. The kinds of a `hint` stay available."""
    ranks = free_ranks(problem)
    hinted = Counter(() if hint is None else (_kind(problem, item) for item in hint[ranks]))
    items: list[int] = []
    kinds: dict[Kind, list[int]] = {}
    for item, kind, dominated in _by_score(problem):
        if not deadline.remaining():
            return None
        if not dominated or len(items) < len(ranks) or len(kinds.get(kind, ())) < hinted[kind]:
            kinds.setdefault(kind, []).append(len(items))
            items.append(item)
            if len(items) * len(ranks) > most_cells:
                return None
    kept = np.array(items, np.int64)
    return Reduced(problem, kept, ranks, kinds, costs(problem.scores[kept], problem.weights[ranks]))


def _kind(problem: Problem, item: int) -> Kind:
    groups = frozenset((number, group) for number, cap in enumerate(problem.caps) for group in groups_of(cap, item))
    return problem.rows.coefficients[:, item].tobytes(), groups


def _by_score(problem: Problem) -> Iterator[tuple[int, Kind, bool]]:
    """Yield each unpinned item, its kind, and whether a better item could always take its place.

    That is so after as many items of its kind as a list can hold. It is also so after enough "spares" in its class:
    items that share no capped group, more of them than the rest of a list can touch.
    """
    k, caps = len(problem.weights), problem.caps
    partitions = {(cap.offsets.tobytes(), cap.groups.tobytes()): cap for cap in caps}.values()
    groups_an_item = max(1, sum(int(np.diff(cap.offsets).max()) for cap in partitions))
    enough_spares = (k - 1) * groups_an_item + sum(len(groups) for cap in caps for groups in cap.earlier) + 1
    room = [
        (cap.limits / cap.weights.min() if cap.window >= k and cap.weights.min() > 0 else cap.limits + k).tolist()
        for cap in caps
    ]
    fits_anywhere = [(cap.limits >= cap.weights.max()).tolist() for cap in caps]
    seen: Counter[Kind] = Counter()
    spares: Counter[bytes] = Counter()
    taken: defaultdict[bytes, set[tuple[int, int]]] = defaultdict(set)
    for item in free_items(problem).tolist():
        kind = item_class, groups = _kind(problem, item)
        most = min([k, *(room[cap][group] + 1e-6 for cap, group in groups)])
        seen[kind] += 1
        yield item, kind, seen[kind] > most or spares[item_class] >= enough_spares
        if taken[item_class].isdisjoint(groups) and all(fits_anywhere[cap][group] for cap, group in groups):
            taken[item_class] |= groups
            spares[item_class] += 1
