"""A request made concrete: its candidates joined to the collection, and which of them this page may show."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from fairslate.domain.boosts import LEAVE_OUT, Boosts, boosted
from fairslate.domain.candidates import LARGEST_SCORE, Candidates
from fairslate.domain.columns import Column, Mask, Memberships, Positions
from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.groups import Groups, Scored
from fairslate.domain.items import NO_ROW, ItemId, ItemTable
from fairslate.domain.rules import Constraint, leaving_out
from fairslate.domain.values import instant_of
from fairslate.domain.weights import position_weights
from fairslate.solver.problem import Floats
from fairslate.wire.requests import PolicyBody, RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


class Plan:
    """All that a solve needs. It never changes. `options` hold the fields of the stored `policy`, its rules first."""

    def __init__(
        self, options: RerankOptions, candidates: Candidates, collection: Collection | None, policy: PolicyBody | None
    ) -> None:
        if options.k is None:
            raise InvalidRequestError("k: this field is required, in the request or in its policy")
        self.options, self.collection, self.policy = options, collection, policy
        self.k, self.ids, self.scores = options.k, candidates.ids, candidates.scores
        self.shown: Sequence[ItemId] = options.shown or ()
        self.weights = position_weights(options.position_bias, options.k)
        self.weight_list: list[float] = self.weights.tolist()
        if isinstance(options.position_bias, list):
            _refuse_overflow(max(self.weight_list), candidates)
        self.is_scored = candidates.is_scored
        self._carried = candidates.table()
        table, rows = self._joined(self._carried)
        self._rows = rows
        self.unknown_ids = [] if rows is None else [self.ids[at] for at in (rows == NO_ROW).nonzero()[0].tolist()]
        stored, definitions = (None, None) if collection is None else (collection.table, collection.groups)
        scored = Scored(self.scores) if self.is_scored else None
        now = None if options.time is None else instant_of(options.time)
        self.groups = Groups(table, options.groups, stored, definitions, rows, scored, now, options.name_lists)
        self._take(options.constraints, options.boosts)

    def with_rules(self, rules: list[Constraint], boosts: Boosts | None = None) -> Plan:
        """The same page under other rules, and perhaps other boosts."""
        other = copy(self)
        other._take(rules, self.boosts if boosts is None else boosts)
        other._objective = self._objective if boosts is None else None
        return other

    def with_boosts(self, boosts: Boosts, objective: Floats | None) -> Plan:
        """`objective`, if it is known, has the scores with these boosts."""
        other = Plan.__new__(Plan)  # `copy` takes several times as long, and this is for every paced list
        other.__dict__ = {**vars(self), "boosts": boosts, "_objective": objective}
        return other

    def source_of(self, attribute: str | None) -> tuple[Column | None, Positions | None]:
        """The column of an attribute (None: the labels), and the candidates' rows in it if it is the collection's.

        It is, where the candidates carry nothing themselves, which spares making a column for them.
        """
        carried = self._carried.labels if attribute is None else self._carried.attributes.get(attribute)
        is_own = self.collection is None or not self.collection.size or (carried is not None and len(carried.cells) > 1)
        table = self.groups.table if is_own or self.collection is None else self.collection.table
        return table.labels if attribute is None else table.attributes.get(attribute), None if is_own else self._rows

    def _take(self, rules: list[Constraint], boosts: Boosts) -> None:
        if boosts and (left_out := sorted(name for name, boost in boosts.items() if boost <= LEAVE_OUT)):
            rules = [*rules, leaving_out(left_out, "left out by boosts")]
            boosts = {name: boost for name, boost in boosts.items() if boost > LEAVE_OUT}
        self.rules, self.boosts = rules, boosts
        self._objective: Floats | None = None
        self.group_names = [name for rule in rules for name in rule.group_names] + list(self.options.groups)
        self.withholding = [rule for rule in rules if rule.withheld(len(self.shown) + self.k)]
        self._eligible: Mask | None = None
        self._sizes: dict[tuple[str, bool], int] = {}
        self._sizes_by: dict[str | None, dict[str, int]] = {}
        self._memberships: dict[str | None, Memberships] = {}

    @property
    def objective(self) -> Floats:
        """The scores with their boosts."""
        if self._objective is None:
            self._objective = boosted(self.scores, self.groups, self.boosts) if self.boosts else self.scores
            if (
                self.boosts
                and not np.abs(self._objective).max(initial=0) * max(1, *self.weight_list) <= 2 * LARGEST_SCORE
            ):
                raise InvalidRequestError(f"boosts: with them, a score times its weight is beyond +-{LARGEST_SCORE}")
        return self._objective

    @property
    def eligible(self) -> Mask | None:
        """The candidates that are not on an earlier page, excluded, or pinned to a later page. None stands for all."""
        if self._eligible is None and (self.withholding or self.shown):
            withheld = [each for rule in self.withholding if (each := rule.withheld(len(self.shown) + self.k))]
            ids = [*self.shown, *(item_id for _, ids in withheld for item_id in ids)]
            self._eligible = ~self.groups.with_ids(ids) if ids else np.ones(len(self.ids), np.bool_)
            for name in [name for names, _ in withheld for name in names]:
                self._eligible &= ~self.groups.capped(name)
        return self._eligible

    def members(self, group: str, capped: bool = False) -> Mask:
        """For a limit on a group, more may count than for a floor."""
        return self.groups.capped(group) if capped else self.groups.members(group)

    def size(self, group: str, capped: bool = False) -> int:
        """How many of the group's candidates this page may show."""
        size = self._sizes.get((group, capped))
        if size is None:
            members, eligible = self.members(group, capped), self.eligible
            size = self._sizes[group, capped] = int(
                np.count_nonzero(members if eligible is None else members & eligible)
            )
        return size

    def sizes_by(self, attribute: str | None) -> dict[str, int]:
        """The same for each value of an attribute (None: each label) that has such a candidate."""
        if attribute not in self._sizes_by:
            values, _, groups = self.memberships(attribute)
            self._sizes_by[attribute] = dict(zip(values, np.bincount(groups).tolist(), strict=True))
        return self._sizes_by[attribute]

    def memberships(self, attribute: str | None) -> Memberships:
        """Those candidates' values of the attribute."""
        if attribute not in self._memberships:
            column = self.groups.column(attribute)
            kept = column if self.eligible is None else Column(column.codes[self.eligible], column.cells)
            self._memberships[attribute] = kept.memberships()
        return self._memberships[attribute]

    def place_of(self, item_id: ItemId) -> int | None:
        """Where the candidate stands in the request, if this page may show it."""
        place = int(self._carried.rows_of([item_id])[0])
        return place if place != NO_ROW and (self.eligible is None or self.eligible[place]) else None

    @cached_property
    def earlier(self) -> Groups:
        """The groups of the last items shown, as far back as any rule reaches."""
        places = self._carried.rows_of(ids := self._looked_back_at())
        return self.groups.for_items(*self._joined(self._carried.take(places, ids)), places)

    def unknown_earlier_ids(self) -> list[ItemId]:
        """Those of them that are neither stored nor sent again, so that no spacing can heed them."""
        ids = self._looked_back_at()
        unknown = self._carried.rows_of(ids) == NO_ROW
        if self.collection is not None:
            unknown &= self.collection.rows_of(ids) == NO_ROW
        return list(compress(ids, unknown))

    def _looked_back_at(self) -> Sequence[ItemId]:
        reach = max([rule.reach for rule in self.options.constraints], default=0) - 1
        return self.shown[-reach:] if reach > 0 else ()

    def _joined(self, carried: ItemTable) -> tuple[ItemTable, Positions | None]:
        """The items with what the collection knows of them, and their rows in it."""
        if self.collection is None:
            return carried, None
        rows = self.collection.table.rows_of(carried.ids)
        return carried.over(self.collection.table.take(rows, carried.ids)), rows


def _refuse_overflow(weight: float, candidates: Candidates) -> None:
    if weight * float(np.abs(candidates.scores).max(initial=0)) > LARGEST_SCORE:
        raise InvalidRequestError(f"position_bias: {weight} x the largest score is above {LARGEST_SCORE}")
