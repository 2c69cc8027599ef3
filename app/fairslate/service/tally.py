"""Where each group stands in one list."""

from functools import cached_property
from itertools import chain, count
from math import fsum

from fairslate.service.plan import Plan
from fairslate.solver.problem import Indices


class Tally:
    """`places` are the list's items, as places in the request. Ranks count from zero. Only those `covered` count."""

    def __init__(self, plan: Plan, places: Indices, covered: range | None = None) -> None:
        self.plan = plan
        self.places = places
        self.place_list: list[int] = places.tolist()
        self.weights = plan.weight_list[: len(places)]
        self.covered = covered
        self.total = fsum(self.weights if covered is None else self.weights[covered.start : covered.stop])
        self._ranks: dict[tuple[str, bool], list[int]] = {}
        self._ranks_by: dict[str | None, dict[str, list[int]]] = {}

    def ranks(self, group: str, capped: bool = False) -> list[int]:
        ranks = self._ranks.get((group, capped))
        if ranks is None:
            ranks = self.plan.members(group, capped)[self.places].nonzero()[0].tolist()
            if self.covered is not None:
                ranks = [rank for rank in ranks if rank in self.covered]
            self._ranks[group, capped] = ranks
        return ranks

    def ranks_by(self, attribute: str | None) -> dict[str, list[int]]:
        """The ranks of each of the attribute's values (None: of each label) that is in the list."""
        if attribute not in self._ranks_by:
            ranks = self._ranks_by[attribute] = {}
            for rank, cell in enumerate(self.plan.groups.column(attribute).cells_at(self.places)):
                for value in cell if self.covered is None or rank in self.covered else ():
                    ranks.setdefault(value, []).append(rank)
        return self._ranks_by[attribute]

    @cached_property
    def ranks_of_ids(self) -> dict[str, int]:
        """Each listed id as text, with its rank. Those of earlier pages have ranks below zero."""
        shown = self.plan.shown
        listed = chain(shown, map(self.plan.ids.__getitem__, self.place_list))
        return dict(zip(map(str, listed), count(-len(shown))))

    def exposure(self, ranks: list[int]) -> float:
        return fsum(map(self.weights.__getitem__, ranks))

    def share(self, exposure: float) -> float:
        return exposure / self.total if self.total else 0.0
