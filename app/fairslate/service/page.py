"""A request made concrete: its candidates joined to the collection, and which of them this page may show."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fairslate.domain.candidates import LARGEST_SCORE, Candidates
from fairslate.domain.columns import Column, Mask, Memberships, Positions
from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.domain.groups import Groups
from fairslate.domain.items import NO_ROW, ItemId, ItemTable
from fairslate.domain.rules import (
    Exclude,
    Pin,
    attribute_of,
    floored_attribute,
    group_names,
    refuse_clashing_pins,
    size_of,
)
from fairslate.domain.weights import position_weights
from fairslate.service.runtime import Runtime
from fairslate.solver.budget import NotQuickError
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection

_QUICK_SIZE = 100_000  # (candidates + 50 k) x (groups + 10) that take about half a millisecond outside the search


class Page:
    """`options` already hold the policy's fields. A `collection` stands in for the one that they name."""

    def __init__(
        self, options: RerankOptions, candidates: Candidates, runtime: Runtime, collection: "Collection | None" = None
    ) -> None:
        if options.k is None:
            raise InvalidRequestError("k: this field is required, in the request or in its policy")
        if collection is None and options.collection is not None:
            collection = runtime.collection(options.collection)
        self.options = options
        self.rules = options.constraints
        self.k = options.k
        self.weights = position_weights(options.position_bias, options.k)
        self.weight_list: list[float] = self.weights.tolist()
        if isinstance(options.position_bias, list):
            _refuse_overflow(max(self.weight_list), candidates)
        self.shown: Sequence[ItemId] = options.shown or ()
        self.ids = candidates.ids
        self.scores = candidates.scores
        self.collection = collection
        self._carried = candidates.table()
        table, rows = self._joined(self._carried)
        self.unknown_ids = [] if rows is None else [self.ids[at] for at in (rows == NO_ROW).nonzero()[0].tolist()]
        stored, definitions = (None, None) if collection is None else (collection.table, collection.groups)
        self.groups = Groups(table, options.groups, stored, definitions, rows)
        self._earlier: Groups | None = None
        self._refuse_excess(runtime)
        self.withholding = self._rules_that_withhold()
        self.withhold(self.withholding)

    def withhold(self, rules: Sequence[Exclude | Pin]) -> None:
        """Leave out the items of earlier pages, and those that these rules exclude or pin to a later page."""
        self.eligible: Mask | None = None  # None stands for all
        self._sizes: dict[str, int] = {}
        self._sizes_by: dict[str | None, dict[str, int]] = {}
        self._memberships: dict[str | None, Memberships] = {}
        if not rules and not self.shown:
            return
        ids = list(self.shown)
        for rule in rules:
            ids += [rule.id] if rule.type == "pin" else rule.ids or ()
        self.eligible = ~self.groups.with_ids(ids) if ids else np.ones(len(self.ids), np.bool_)
        for rule in rules:
            for name in group_names(rule):
                self.eligible &= ~self.groups.members(name)

    def size(self, group: str) -> int:
        """How many of the group's candidates this page may show."""
        size = self._sizes.get(group)
        if size is None:
            members = self.groups.members(group)
            size = int(np.count_nonzero(members if self.eligible is None else members & self.eligible))
            self._sizes[group] = size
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

    def earlier(self) -> Groups:
        """The groups of the last items shown, as far back as any spacing reaches."""
        if self._earlier is None:
            reach = max(rule.window for rule in self.rules if rule.type == "spacing")
            ids = self.shown[-reach:]
            carried = self._carried.take(self._carried.rows_of(ids), ids)
            self._earlier = self.groups.for_items(*self._joined(carried))
        return self._earlier

    def _joined(self, carried: ItemTable) -> tuple[ItemTable, Positions | None]:
        """The items with what the collection knows of them, and their rows in it."""
        if self.collection is None:
            return carried, None
        rows = self.collection.table.rows_of(carried.ids)
        return carried.over(self.collection.table.take(rows, carried.ids)), rows

    def _rules_that_withhold(self) -> list[Exclude | Pin]:
        rules = [rule for rule in self.rules if rule.type == "exclude" or rule.type == "pin"]
        if not rules:
            return rules
        refuse_clashing_pins(rules)
        last_rank = len(self.shown) + self.k
        rules = [rule for rule in rules if rule.type == "exclude" or rule.rank > last_rank]
        if self.options.shown is None and self.options.policy is None:
            for rule in rules:
                if rule.type == "pin":
                    raise InvalidRequestError(
                        f"constraints: the pin for {quoted(rule.id)} has rank {rule.rank}, but k is {self.k}; "
                        'if it is for a later page, send "shown": [] with the first'
                    )
        return rules

    def _refuse_excess(self, runtime: Runtime) -> None:
        """Each constraint and each group in use costs an array as long as the candidates, or as their values."""
        limits, k = runtime.limits, min(self.k, len(self.ids))
        constraints, names = 0, list(self.options.groups)
        for rule in self.rules:
            names += group_names(rule)
            constraints += size_of(rule)
            if by := floored_attribute(rule):
                constraints += len(self.groups.values(by)) - 1
                limits.enforce("max_constraints", constraints, f"constraints, counting each value of {quoted(by)}")
        arrays, length = max(constraints, self.groups.size_of(names)), len(self.ids)
        limits.enforce("max_problem_size", length * arrays, "candidates x constraints or groups")
        limits.enforce("max_problem_work", length * k * constraints, "candidates x k x constraints")
        for by in dict.fromkeys([None, *map(attribute_of, self.rules)]):
            cells = self.groups.column(by).cells
            if (values := sum(map(len, cells))) > length:
                length = values
                limits.enforce("max_problem_size", length * arrays, f"values of {by or 'groups'} x constraints")
            if values > limits.max_distinct_values:
                limits.enforce("max_distinct_values", len(set().union(*cells)), f"values of {by or 'groups'}")
        if runtime.quick and (length + len(self.shown) + 50 * k) * (arrays + 10) > _QUICK_SIZE:
            raise NotQuickError


def _refuse_overflow(weight: float, candidates: Candidates) -> None:
    if weight * float(np.abs(candidates.scores).max()) > LARGEST_SCORE:
        raise InvalidRequestError(f"position_bias: {weight} x the largest score is above {LARGEST_SCORE}")
