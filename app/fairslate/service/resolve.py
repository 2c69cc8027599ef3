"""The first step of a list: find its policy and collection, check its size, and make its plan."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from fairslate.domain.definitions import parts_of
from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.domain.limits import Limits
from fairslate.domain.rules import refuse_clashing_pins
from fairslate.execution.work import Work
from fairslate.service.plan import Plan
from fairslate.service.policies import refuse_redefinitions, with_policy
from fairslate.service.runtime import Runtime
from fairslate.wire.requests import RerankOptions, RerankRequest

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection

QUICK_SIZE = 100_000  # (candidates + 50 k) x (groups + 10) that take about half a millisecond outside the search
QUICK_ROWS = 2_000  # a pass over so many items of a collection takes about a millisecond at most
MOST_USES = 10_000  # remembered for a collection; callers choose them


def resolve(request: RerankRequest, runtime: Runtime, collection: Collection | None = None) -> Work[Plan]:
    """Nothing stored is read after this. A `collection` stands in for the one that the request names."""
    options, policy = with_policy(request.options, runtime)
    if collection is None and options.collection is not None:
        collection = runtime.collection(options.collection)
    uses = _uses(options) - collection.used if collection and collection.size > QUICK_ROWS else None
    if uses:
        yield
    if policy and collection and request.options.groups:
        refuse_redefinitions(request.options, policy, collection)
    plan = Plan(options, request.candidates, collection, policy)
    _refuse_misplaced_pins(plan)
    if _size_within(plan, runtime.limits) > QUICK_SIZE:
        yield
    for name in plan.group_names:
        plan.groups.members(name)
    _ = plan.objective
    if collection and uses:
        collection.used = uses if len(collection.used) > MOST_USES else collection.used | uses
    return plan


def _uses(options: RerankOptions) -> set[Hashable]:
    """What decides which passes over the collection these options need."""
    names = [name for rule in options.constraints for name in rule.group_names] + list(options.boosts)
    uses: set[Hashable] = {None, *[(rule.attribute, rule.is_floor) for rule in options.constraints]}
    for definition in options.groups.values():
        names += parts_of(definition)
        uses.add((type(definition), getattr(definition, "attribute", None), getattr(definition, "top_fraction", None)))
    return uses.union([name.partition("=")[0] for name in names if name not in options.groups])


def _refuse_misplaced_pins(plan: Plan) -> None:
    if placements := [rule.placement for rule in plan.rules if rule.placement]:
        refuse_clashing_pins(plan.rules)
        item_id, rank = max(placements, key=lambda placement: placement[1])
        if rank > plan.k and plan.options.shown is None and plan.policy is None:
            raise InvalidRequestError(
                f"constraints: the pin for {quoted(item_id)} has rank {rank}, but k is {plan.k}; "
                'if it is for a later page, send "shown": [] with the first'
            )


def _size_within(plan: Plan, limits: Limits) -> int:
    """Each constraint and each group in use costs an array as long as the candidates, or as their values."""
    length, constraints = len(plan.ids), 0
    k = min(plan.k, length)
    for rule in plan.rules:
        constraints += rule.size
        if by := rule.floored_attribute:
            constraints += len(plan.groups.values(by)) - 1
            limits.enforce("max_constraints", constraints, f"constraints, counting each value of {quoted(by)}")
    arrays = max(constraints, plan.groups.size_of(plan.group_names))
    limits.enforce("max_problem_size", length * max(arrays, len(plan.boosts)), "candidates x constraints or groups")
    limits.enforce("max_problem_work", length * k * constraints, "candidates x k x constraints")
    for by in {None, *[rule.attribute for rule in plan.rules]}:
        cells = plan.groups.column(by).cells
        if (values := sum(map(len, cells))) > length:
            length = values
            limits.enforce("max_problem_size", length * arrays, f"values of {by or 'groups'} x constraints")
        if values > limits.max_distinct_values:
            limits.enforce("max_distinct_values", len(set().union(*cells)), f"values of {by or 'groups'}")
    return (length + len(plan.shown) + len(plan.boosts) + 50 * k) * (arrays + 10)
