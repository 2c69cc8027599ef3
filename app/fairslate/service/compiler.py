"""From a page's rules to the engines' requirements. Each constraint type is one method."""

from collections.abc import Iterator
from math import fsum
from typing import assert_never

import numpy as np

from fairslate.domain.columns import Mask
from fairslate.domain.rules import (
    SLACK,
    Constraint,
    Count,
    Exclude,
    GroupRule,
    MaximumExposure,
    MinimumExposure,
    Pin,
    RelativeExposure,
    Spacing,
)
from fairslate.service.plan import Plan
from fairslate.solver.problem import Cap, Floats, Indices
from fairslate.solver.search import unconstrained
from fairslate.solver.task import Absent, Ceiling, Floor, GroupCap, Placement, Ratio, Requirement, Task

_ENGINE_SLACK = 0.999 * SLACK  # the rest covers the checker's adding up in another order


class Compiler:
    """The engines see only the candidates that the page may show, and number them in request order."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._places = None if plan.eligible is None else plan.eligible.nonzero()[0]
        self._scores = self._kept(plan.objective)
        self.k = min(plan.k, len(self._scores))

    def task(self, k: int) -> Task:
        """The task of filling k ranks, which is at most `self.k`."""
        weights, total = self.plan.weights[:k], fsum(self.plan.weight_list[:k])
        requirements: list[Requirement] = []
        for rule in self.plan.rules:
            for requirement in self._requirements(rule, weights, total):
                requirement.priority, requirement.hard = rule.priority, rule.hard or rule.type == "exclude"
                requirements.append(requirement)
        return Task(self._scores, weights, requirements)

    def unboosted(self, task: Task) -> Task:
        return Task(self._kept(self.plan.scores), task.weights, task.requirements) if self.plan.boosts else task

    def unconstrained(self, task: Task) -> Indices:
        """The best list that has the pins in place, as places in the request."""
        return self.places(unconstrained(task.pins_alone())) if len(task.weights) else np.empty(0, np.int64)

    def places(self, ranking: Indices) -> Indices:
        """An engine's items as places in the request."""
        return ranking if self._places is None else self._places.take(ranking)

    def _requirements(self, rule: Constraint, weights: Floats, total: float) -> Iterator[Requirement]:
        if rule.type != "pin" and rule.ranks:
            weights = weights * _ones_at(rule, len(weights))
            total = fsum(weights)
        match rule.type:
            case "ME":
                return self._minimum_exposure(rule, weights, total)
            case "RE":
                return self._relative_exposure(rule, weights, total)
            case "max_exposure":
                return self._maximum_exposure(rule, weights, total)
            case "count":
                return self._count(rule, len(weights))
            case "spacing":
                return self._spacing(rule, len(weights))
            case "pin":
                return self._pin(rule, len(weights))
            case "exclude":
                return self._exclude(rule, len(weights))
        assert_never(rule)

    def _minimum_exposure(self, rule: MinimumExposure, weights: Floats, total: float) -> Iterator[Requirement]:
        if rule.alpha and (rule.covered(len(weights)) or not rule.ranks):
            yield from self._floors(rule, weights, rule.alpha * total, _ENGINE_SLACK * total)

    def _relative_exposure(self, rule: RelativeExposure, weights: Floats, total: float) -> Iterator[Requirement]:
        is_in_force = rule.alpha and (rule.covered(len(weights)) or not rule.ranks)
        for protected in rule.protected if is_in_force else ():
            for other in rule.non_protected:
                name = rule.name_for(f"{protected}/{other}")
                if not self.plan.size(protected):
                    yield from _absent(rule, name)
                elif self.plan.size(other, capped=True):
                    members, others = self._members(protected), self._members(other, capped=True)
                    yield Ratio(name, members, others, weights, rule.alpha, _ENGINE_SLACK * total)

    def _maximum_exposure(self, rule: MaximumExposure, weights: Floats, total: float) -> Iterator[Requirement]:
        if rule.alpha < 1:
            yield from self._ceilings(rule, weights, rule.alpha * total, _ENGINE_SLACK * total)

    def _count(self, rule: Count, k: int) -> Iterator[Requirement]:
        counted = _ones_at(rule, k)
        if rule.min:
            yield from self._floors(rule, counted, rule.min, 0.0)
        if rule.max is not None and rule.max < len(rule.covered(k)):
            yield from self._ceilings(rule, counted, rule.max, 0.0)

    def _spacing(self, rule: Spacing, k: int) -> Iterator[Requirement]:
        if rule.max >= rule.window or not rule.covered(k):
            return
        before = self.plan.earlier if self.plan.shown and rule.window > 1 and not rule.ranks else None
        counted = _ones_at(rule, k)
        recent = slice(1 - rule.window, None)
        if rule.by is not None:
            values, offsets, groups = self.plan.memberships(rule.by)
            earlier: tuple[tuple[int, ...], ...] = ()
            if before:
                number = {value: group for group, value in enumerate(values)}
                cells = before.column(rule.by).cells_at(np.arange(len(before.table))[recent])
                earlier = tuple(tuple(number[value] for value in cell if value in number) for cell in cells)
            if values:
                limits = np.full(len(values), float(rule.max))
                yield GroupCap(rule.name_for(rule.by), Cap(offsets, groups, counted, rule.window, limits, earlier))
        for group in rule.groups or ():
            if size := self.plan.size(group, capped=True):
                offsets = np.concatenate(([0], self._members(group, capped=True).cumsum()))
                earlier = tuple((0,) if held else () for held in before.capped(group)[recent]) if before else ()
                cap = Cap(offsets, np.zeros(size, np.int64), counted, rule.window, np.full(1, 1.0 * rule.max), earlier)
                yield GroupCap(rule.name_for(group), cap)

    def _pin(self, rule: Pin, k: int) -> Iterator[Requirement]:
        rank = rule.rank - 1 - len(self.plan.shown)
        if not 0 <= rank < self.plan.k:
            return  # it is for another page
        name, place = rule.name_for(rule.id), self.plan.place_of(rule.id)
        if place is None:
            yield from _absent(rule, name)
        elif rank >= k:
            yield Absent(name)
        else:
            yield Placement(name, place if self._places is None else int(self._places.searchsorted(place)), rank)

    def _exclude(self, rule: Exclude, k: int) -> Iterator[Requirement]:
        """Without `ranks`, the plan has left those candidates out."""
        if rule.ranks:
            excluded = self.plan.groups.with_ids(rule.ids or ())
            for group in rule.group_names:
                excluded |= self.plan.groups.capped(group)
            if (members := self._kept(excluded)).any() and rule.covered(k):
                yield Ceiling(rule.label, members, _ones_at(rule, k), 0.0)

    def _floors(self, rule: GroupRule, weights: Floats, required: float, slack: float) -> Iterator[Requirement]:
        for group in rule.groups or ():
            if self.plan.size(group):
                yield Floor(rule.name_for(group), self._members(group), weights, required, slack)
            else:
                yield from _absent(rule, rule.name_for(group))
        if rule.by is not None:
            column, sizes = self.plan.groups.column(rule.by), self.plan.sizes_by(rule.by)
            for value in self.plan.groups.values(rule.by):
                name = rule.name_for(f"{rule.by}={value}")
                if value in sizes:
                    yield Floor(name, self._kept(column.holding(value)), weights, required, slack)
                else:
                    yield from _absent(rule, name)

    def _ceilings(self, rule: GroupRule, weights: Floats, limit: float, slack: float) -> Iterator[Requirement]:
        for group in rule.groups or ():
            if self.plan.size(group, capped=True):
                yield Ceiling(rule.name_for(group), self._members(group, capped=True), weights, limit, slack)
        if rule.by is not None:
            values, offsets, groups = self.plan.memberships(rule.by)
            if values:
                limits = np.full(len(values), limit + slack)
                yield GroupCap(rule.name_for(rule.by), Cap(offsets, groups, weights, len(weights), limits))

    def _members(self, group: str, capped: bool = False) -> Mask:
        return self._kept(self.plan.members(group, capped))

    def _kept[Array: (Mask, Floats)](self, values: Array) -> Array:
        return values if self._places is None else values.take(self._places)


def _ones_at(rule: Constraint, k: int) -> Floats:
    ones, covered = np.zeros(k), rule.covered(k)
    ones[covered.start : covered.stop] = 1
    return ones


def _absent(rule: GroupRule | RelativeExposure | Pin, name: str) -> Iterator[Requirement]:
    if rule.if_absent != "skip":
        yield Absent(name)
