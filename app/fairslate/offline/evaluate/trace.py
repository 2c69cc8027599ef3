"""A file's lists with and without contracts, kept as arrays: a row for each candidate that could matter to one."""

from collections import defaultdict
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fairslate.domain.errors import NoListError
from fairslate.domain.periods import Period
from fairslate.execution.work import Work
from fairslate.ledger.arrays import Floats, Numbers
from fairslate.ledger.members import Key
from fairslate.ledger.replay import Replay
from fairslate.offline.evaluate.hindsight import Market
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.run.lists import Reranker
from fairslate.offline.run.pacing import advance_to, paced_answer
from fairslate.offline.run.ranks import RunSummary
from fairslate.service.plan import Plan
from fairslate.service.resolve import resolve
from fairslate.service.runtime import Runtime
from fairslate.wire.requests import RerankOptions, RerankRequest
from fairslate.wire.responses import RerankResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


class Holdings(NamedTuple):
    """A group's candidates: their rows, and the lists that they are in."""

    rows: Numbers
    lists: Numbers


class Trace:
    """Exposure is in the ledger's weights, and -1 for a row that was not shown."""

    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self.summary = RunSummary()
        self.plain_utility = self.paced_utility = 0.0
        self.is_unruled = True  # so far, each list was free to be any k of its candidates
        self._parts: dict[str, list[Any]] = defaultdict(list)
        self._keys: dict[Key, int] = defaultdict(count().__next__)
        self._rows = 0

    def add_chunk(self, policy: RerankOptions, reranker: Reranker, chunk: Chunk) -> None:
        for entry in reranker.entries(chunk):
            advance_to(self.replay, entry)
            plan, places, keys = reranker.ask(partial(_members, self.replay), entry, policy)
            plain, paced = reranker.answer(entry, policy), paced_answer(self.replay, reranker, entry, policy)
            self.summary.count(entry, paced)
            if not isinstance(paced, NoListError) and paced["results"]:
                self._add(plan, places, keys, paced if isinstance(plain, NoListError) else plain, paced)

    def column(self, name: str) -> Any:
        """By list: `times` and `totals`. By row: `plain` and `paced`, its exposure without and with contracts."""
        return self._columns[name]

    def rows_of(self, key: Key, period: Period) -> Holdings:
        keys, rows = self._by_key
        number = self._keys.get(key, -1)
        own = rows[keys.searchsorted(number) : keys.searchsorted(number, "right")]
        lists = self.market.starts.searchsorted(own, "right") - 1
        times = self.column("times")[lists]
        inside = (times >= period.start) & (times < period.end)
        return Holdings(own[inside], lists[inside])

    def at_the_top(self, found: Holdings) -> Floats:
        """The exposure of these rows if they came before all others."""
        market = self.market
        at = market.weight_starts[found.lists] + np.arange(len(found.lists)) - found.lists.searchsorted(found.lists)
        fits = at < market.weight_starts[found.lists + 1]
        return np.where(fits, market.weights[at * fits] * market.scales[found.rows], -1.0)

    @cached_property
    def market(self) -> Market:
        sizes, lengths = self.column("sizes"), self.column("lengths")
        starts, weight_starts = (np.concatenate(([0], each.cumsum())) for each in (sizes, lengths))
        return Market(
            starts, self.column("scores"), self.column("scales").repeat(sizes), weight_starts, self.column("weights")
        )

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return {name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)}

    @cached_property
    def _by_key(self) -> tuple[Numbers, Numbers]:
        order = np.lexsort((self.column("member_rows"), self.column("member_keys")))
        return self.column("member_keys")[order], self.column("member_rows")[order]

    def _add(self, plan: Plan, places: Numbers, keys: list[Key], plain: RerankResponse, paced: RerankResponse) -> None:
        weights = plan.weights[: len(paced["results"])]
        scale = 1 / (weights.max() or 1.0)
        self.is_unruled &= not (plan.rules or plan.boosts or plan.shown) and len(plain["results"]) == len(weights)
        self.plain_utility += plain["utility"]
        self.paced_utility += paced["utility"]
        order = np.argsort(-plan.scores, kind="stable")
        is_member = np.zeros(len(order), np.bool_)
        is_member[places] = True
        kept = order[is_member[order] | ((~is_member[order]).cumsum() <= len(weights))]  # no price lifts any other
        row_of = np.zeros(len(order), np.int64)
        row_of[kept] = self._rows + np.arange(len(kept))
        self._rows += len(kept)
        parts: dict[str, Any] = {
            "times": [self.replay.now],
            "totals": [weights.sum() * scale],
            "sizes": [len(kept)],
            "lengths": [len(weights)],
            "scales": [scale],
            "weights": -np.sort(-weights),
            "scores": plan.scores[kept],
            "member_rows": row_of[places],
            "member_keys": np.array([self._keys[key] for key in keys], np.int64),
        }
        for name, answer in ("plain", plain), ("paced", paced):
            exposure = np.full(len(order), -1.0)
            exposure[[result["index"] for result in answer["results"]]] = plan.weights[: len(answer["results"])] * scale
            parts[name] = exposure[kept]
        for name, part in parts.items():
            self._parts[name].append(part)


def _members(
    replay: Replay, request: RerankRequest, runtime: Runtime, collection: Collection | None
) -> Work[tuple[Plan, Numbers, list[Key]]]:
    plan = yield from resolve(request, runtime, collection)
    if (watch := replay.watch(None)) is None:
        return plan, np.zeros(0, np.int64), []
    steering = watch.steer(plan)
    newcomers = [new for new in steering.newcomers if not new.is_member]
    places = np.array([*steering.members.places, *(new.place for new in newcomers)], np.int64)
    keys = [*watch.keys[steering.members.subjects], *(new.division.key(new.value) for new in newcomers)]
    kept = np.arange(len(places)) if plan.eligible is None else np.flatnonzero(plan.eligible[places])
    return plan, places[kept], [keys[at] for at in kept.tolist()]
