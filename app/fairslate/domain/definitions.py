"""The ways to define a group."""

from collections.abc import Mapping
from functools import reduce
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.items import ItemId, Scalar
from fairslate.domain.schema import Name, Names, Schema
from fairslate.domain.values import IsoInstant, instant_of


class ItemsGroup(Schema):
    """The items with these ids."""

    items: Annotated[list[ItemId], Field(fail_fast=True)]


class ValuesGroup(Schema):
    """The items whose attribute has any of these values."""

    attribute: Name
    values: Annotated[list[Scalar], Field(fail_fast=True)] = Field(alias="in")


Bound = Annotated[
    Annotated[float, Tag("AsNumber")] | Annotated[IsoInstant, Tag("AsDate")],
    Discriminator(lambda bound: "AsDate" if isinstance(bound, str) else "AsNumber"),
]


class _Bounds(Schema):
    gt: Any = None
    gte: Any = None
    lt: Any = None
    lte: Any = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        kinds = {isinstance(bound, str) for bound in (self.gt, self.gte, self.lt, self.lte) if bound is not None}
        if len(kinds) > 1:
            raise ValueError("its bounds mix dates and numbers")
        if not kinds:
            others = "in, within_days, top_fraction, " if isinstance(self, RangeGroup) else ""
            raise ValueError(f"it needs one of {others}gt, gte, lt and lte")
        return self

    def contains(self, numbers: NDArray[np.float64], name: str) -> NDArray[np.bool_]:
        """Reversed bounds are refused here and not when parsed, so that what was stored with them can be opened."""
        bounds = ((np.greater, self.gt), (np.greater_equal, self.gte), (np.less, self.lt), (np.less_equal, self.lte))
        given = {test: instant_of(at) if isinstance(at, str) else at for test, at in bounds if at is not None}
        lower = max(given.get(np.greater, -np.inf), given.get(np.greater_equal, -np.inf))
        if lower > min(given.get(np.less, np.inf), given.get(np.less_equal, np.inf)):
            raise InvalidRequestError(f"groups.{name}: its lower bound is above its upper bound, so nothing is in it")
        return reduce(np.logical_and, (test(numbers, at) for test, at in given.items()))


class NumberRange(_Bounds):
    """The numbers within every bound given."""

    gt: float | None = Field(None, description="Above this.")
    gte: float | None = Field(None, description="This or above.")
    lt: float | None = Field(None, description="Below this.")
    lte: float | None = Field(None, description="This or below.")


class RangeGroup(_Bounds):
    """The items whose attribute is within every bound given. Bounds are numbers, or ISO dates and instants."""

    attribute: Name
    gt: Bound | None = Field(None, description="Above, or after, this.")
    gte: Bound | None = Field(None, description="This or above.")
    lt: Bound | None = Field(None, description="Below, or before, this.")
    lte: Bound | None = Field(None, description="This or below.")

    @property
    def is_of_dates(self) -> bool:
        return any(isinstance(bound, str) for bound in (self.gt, self.gte, self.lt, self.lte))


class RecentGroup(Schema):
    """The items whose attribute is an ISO date or instant in the days up to the request's `time`."""

    attribute: Name
    within_days: float = Field(ge=0, le=1e6, description="How many days back.")


class ScoreGroup(Schema):
    """The candidates whose own score, before boosts, is in a range."""

    score: NumberRange = Field(description="The range of scores.")


class RankGroup(Schema):
    """The candidates whose place by score, from 1 and before boosts, is in a range."""

    original_rank: NumberRange = Field(description="The range of places.")


class TopFractionGroup(Schema):
    """This fraction, rounded down, of the collection's items that have the attribute: largest first, ties by id."""

    attribute: Name
    top_fraction: float = Field(ge=0, le=1)


class NotGroup(Schema):
    """The items outside a group."""

    group: Name = Field(alias="not")


class AnyGroup(Schema):
    """The items in at least one of these groups."""

    groups: Names = Field(alias="any")


class AllGroup(Schema):
    """The items in each of these groups."""

    groups: Names = Field(alias="all")


_TELLING_FIELDS = {
    "items": ItemsGroup,
    "in": ValuesGroup,
    "top_fraction": TopFractionGroup,
    "within_days": RecentGroup,
    "score": ScoreGroup,
    "original_rank": RankGroup,
    "not": NotGroup,
    "any": AnyGroup,
    "all": AllGroup,
    "attribute": RangeGroup,
}


def _without_nulls(definition: Any) -> Any:
    """Generated clients send the fields of the other forms as nulls."""
    if not isinstance(definition, dict):
        return definition
    return {field: value for field, value in definition.items() if value is not None}


def _kind_of(definition: Any) -> str | None:
    if not isinstance(definition, dict):
        return type(definition).__name__
    return next((kind.__name__ for field, kind in _TELLING_FIELDS.items() if field in definition), None)


GroupDefinition = Annotated[
    Annotated[ItemsGroup, Tag("ItemsGroup")]
    | Annotated[ValuesGroup, Tag("ValuesGroup")]
    | Annotated[RangeGroup, Tag("RangeGroup")]
    | Annotated[TopFractionGroup, Tag("TopFractionGroup")]
    | Annotated[RecentGroup, Tag("RecentGroup")]
    | Annotated[ScoreGroup, Tag("ScoreGroup")]
    | Annotated[RankGroup, Tag("RankGroup")]
    | Annotated[NotGroup, Tag("NotGroup")]
    | Annotated[AnyGroup, Tag("AnyGroup")]
    | Annotated[AllGroup, Tag("AllGroup")],
    Discriminator(
        _kind_of,
        custom_error_type="group_definition",
        custom_error_message="a group is an object with items, attribute, score, original_rank, not, any or all",
    ),
    BeforeValidator(_without_nulls),
]
Definitions = Mapping[str, GroupDefinition]


def parts_of(definition: GroupDefinition) -> list[str]:
    """The names of the groups that a definition combines."""
    if isinstance(definition, NotGroup):
        return [definition.group]
    return definition.groups if isinstance(definition, AnyGroup | AllGroup) else []
