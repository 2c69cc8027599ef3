"""The rules that a list can be asked to meet."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.domain.items import ItemId
from fairslate.domain.limits import Limits
from fairslate.domain.schema import Name, Names, Schema

SLACK = 1e-9  # of the total exposure: by this much an exposure rule may be missed and still hold

Alpha = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[int, Field(ge=0, le=10**9)]
Rank = Annotated[int, Field(ge=1, le=10**9)]


class Rule(Schema):
    type: str
    name: Name | None = Field(None, description="Stands for this constraint in the report and in `conflict`.")
    priority: int = Field(0, ge=-(10**9), le=10**9, description="When relaxing, higher priorities are served first.")
    hard: bool = Field(False, description="Never relax this constraint.")
    if_absent: Literal["error", "skip"] = Field(
        "error", description="Whether a floor, protected group or pin with no candidate is infeasible or skipped."
    )


class GroupRule(Rule):
    groups: Names | None = Field(None, description="The rule holds for each of these groups.")
    by: Name | None = Field(None, description="In place of `groups`: one group for each value of this attribute.")

    @model_validator(mode="after")
    def _names_its_groups(self) -> Self:
        if (self.groups is None) == (self.by is None):
            raise ValueError("give either groups or by")
        return self


class MinimumExposure(GroupRule):
    """Each group gets at least `alpha` of the total exposure."""

    type: Literal["ME"]
    alpha: Alpha


class RelativeExposure(Rule):
    """Each protected group gets at least `alpha` times the exposure of each non-protected group."""

    type: Literal["RE"]
    protected: Names
    non_protected: Names
    alpha: Alpha


class MaximumExposure(GroupRule):
    """Each group gets at most `alpha` of the total exposure."""

    type: Literal["max_exposure"]
    alpha: Alpha


class Count(GroupRule):
    """Each group has from `min` to `max` items among the first `top`."""

    type: Literal["count"]
    min: Amount | None = None
    max: Amount | None = None
    top: Rank | None = Field(None, description="Default: the whole list.")

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min} is above max {self.max}")
        return self


class Spacing(GroupRule):
    """No `window` consecutive ranks hold more than `max` items of one group."""

    type: Literal["spacing"]
    window: Rank
    max: Amount = 1


class Pin(Rule):
    """This candidate stands at this rank, counted from the first page."""

    type: Literal["pin"]
    id: ItemId
    rank: Rank


class Exclude(Rule):
    """No item of these groups, or with these ids, appears. Never relaxed."""

    type: Literal["exclude"]
    groups: Annotated[list[Name], Field(fail_fast=True)] | None = None
    ids: Annotated[list[ItemId], Field(fail_fast=True)] | None = None

    @model_validator(mode="after")
    def _names_its_items(self) -> Self:
        if self.groups is None and self.ids is None:
            raise ValueError("give groups or ids")
        return self


Constraint = Annotated[
    MinimumExposure | RelativeExposure | MaximumExposure | Count | Spacing | Pin | Exclude,
    Field(discriminator="type"),
]


def group_names(rule: Constraint) -> list[str]:
    """The groups that a rule mentions by name."""
    if rule.type == "RE":
        return rule.protected + rule.non_protected
    return [] if rule.type == "pin" else rule.groups or []


def attribute_of(rule: Constraint) -> str | None:
    return None if rule.type == "RE" or rule.type == "pin" or rule.type == "exclude" else rule.by


def floored_attribute(rule: Constraint) -> str | None:
    """The `by` of a floor, which makes a constraint of each of that attribute's values."""
    return rule.by if rule.type == "ME" or (rule.type == "count" and rule.min) else None


def name_of(rule: Rule, subject: object = None) -> str:
    """What the report and `conflict` call the part of a rule that is about one group, pair, attribute or id."""
    return rule.name or (rule.type if subject is None else f"{rule.type}:{subject}")


def size_of(rule: Constraint) -> int:
    """How many constraints a rule counts as. A floor with `by` adds its values once they are known."""
    if rule.type == "RE":
        return len(rule.protected) * len(rule.non_protected)
    return 1 if rule.type == "pin" or rule.type == "exclude" or not rule.groups else len(rule.groups)


def enforce_constraint_limit(rules: Sequence[Constraint], limits: Limits) -> None:
    limits.enforce("max_constraints", sum(map(size_of, rules)), "constraints, counting each group and RE pair")
    for place, rule in enumerate(rules):
        if rule.type == "spacing":
            limits.enforce("max_k", rule.window, f"constraints[{place}].window")


def refuse_clashing_pins(rules: Sequence[Constraint]) -> None:
    by_rank: dict[int, Pin] = {}
    by_id: dict[str, Pin] = {}
    for pin in rules:
        if pin.type != "pin":
            continue
        if str((rival := by_rank.setdefault(pin.rank, pin)).id) != str(pin.id):
            raise InvalidRequestError(
                f"constraints: two pins on rank {pin.rank}, for the ids {quoted(rival.id)} and {quoted(pin.id)}"
            )
        if (twin := by_id.setdefault(str(pin.id), pin)).rank != pin.rank:
            raise InvalidRequestError(
                f"constraints: two pins for the id {quoted(pin.id)}, on the ranks {twin.rank} and {pin.rank}"
            )


def single_parts(rule: Constraint) -> list[Constraint]:
    """The same rule as one for each of its named groups or pairs."""
    if isinstance(rule, RelativeExposure):
        pairs = product(rule.protected, rule.non_protected)
        return [rule.model_copy(update={"protected": [one], "non_protected": [other]}) for one, other in pairs]
    if isinstance(rule, GroupRule) and rule.groups:
        return [rule.model_copy(update={"groups": [group]}) for group in rule.groups]
    return [rule]


def subject_of(part: Constraint) -> object:
    """What `name_of` takes for one of the `single_parts`."""
    if isinstance(part, RelativeExposure):
        return f"{part.protected[0]}/{part.non_protected[0]}"
    if isinstance(part, GroupRule):
        return part.groups[0] if part.groups else part.by
    return part.id if isinstance(part, Pin) else None
