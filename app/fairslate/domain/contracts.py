"""A contract: one rule that holds for the sum of a period's lists."""

import math
from datetime import datetime, tzinfo
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from fairslate.domain.periods import Period, calendar_period, exact_instant, zone_named
from fairslate.domain.rules import Alpha
from fairslate.domain.schema import Name, Names, Schema

MOST_ACCOUNTS = 250_000  # of all the contracts together

_SHORTEST_PERIOD = 1  # seconds
_FIELDS_OF_TYPE = {
    "ME": {"groups", "by", "each", "alpha"},
    "max_exposure": {"groups", "by", "each", "alpha"},
    "count": {"groups", "by", "each", "min", "max"},
    "RE": {"protected", "non_protected", "alpha"},
}


def _checked_instant(text: str) -> str:
    exact_instant(text)
    return text


def _checked_zone(name: str) -> str:
    zone_named(name)
    return name


Instant = Annotated[str, AfterValidator(_checked_instant), Field(json_schema_extra={"format": "date-time"})]
Impressions = Annotated[int, Field(ge=0, le=10**15)]


class Contract(Schema):
    """A rule in the words of /rerank, and the period over whose lists it holds."""

    type: Literal["ME", "max_exposure", "RE", "count"]
    groups: Names | None = Field(None, description="Each group is an account with the whole promise.")
    by: Name | None = Field(None, description="In place of `groups`: an account for each value of this attribute.")
    each: Name | None = Field(
        None, description="With `groups`: an account for each value of this attribute, or each `id`, inside them."
    )
    protected: Names | None = Field(None, description="For `RE`.")
    non_protected: Names | None = Field(None, description="For `RE`.")
    alpha: Alpha | None = Field(None, description="The share of exposure, or for `RE` the ratio.")
    min: Impressions | None = Field(None, description="For `count`: the fewest impressions.")
    max: Impressions | None = Field(None, description="For `count`: the most impressions.")
    policies: Names | None = Field(None, description="The policies whose lists count. A server requires them.")
    start: Instant | None = Field(None, description="With an offset from UTC. Optional with `every`.")
    end: Instant | None = Field(None, description="The first instant that is left out. Optional with `every`.")
    every: Literal["day", "week", "month"] | None = Field(None, description="Start afresh each calendar period.")
    time_zone: Annotated[Name, AfterValidator(_checked_zone)] | None = Field(
        None, description="Whose calendar `every` follows, such as `Europe/Paris`. Default: UTC."
    )
    max_boost: float | None = Field(
        None, ge=0, le=1e100, description="The most to add to a score or take from it. Default: set by the scores."
    )
    priority: int = Field(0, ge=-(10**9), le=10**9, description="Higher ones are served first when exposure is short.")
    description: str | None = Field(None, max_length=10_000)

    @field_validator("type", mode="before")
    @classmethod
    def _spans_lists(cls, kind: Any) -> Any:
        if kind in ("spacing", "pin", "exclude"):
            raise ValueError(f"{kind} holds within one list and cannot span lists; put it in a policy")
        return kind

    @model_validator(mode="after")
    def _is_one_rule(self) -> Self:
        own = _FIELDS_OF_TYPE[self.type]
        given = {field for fields in _FIELDS_OF_TYPE.values() for field in fields if getattr(self, field) is not None}
        if foreign := given - own:
            raise ValueError(f"a contract of type {self.type} takes no {' or '.join(sorted(foreign))}")
        if missing := (own & {"alpha", "protected", "non_protected"}) - given:
            raise ValueError(f"a contract of type {self.type} needs {' and '.join(sorted(missing))}")
        if "groups" in own and (self.groups is None) == (self.by is None):
            raise ValueError("give either groups or by")
        if len(self.protected or ()) * len(self.non_protected or ()) > MOST_ACCOUNTS:
            raise ValueError(f"protected x non_protected makes over {MOST_ACCOUNTS} accounts")
        if self.each and not self.groups:
            raise ValueError("each needs groups; for every value of an attribute, use by alone")
        if "min" in own and self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min} is above max {self.max}")
        return self

    @model_validator(mode="after")
    def _has_a_period(self) -> Self:
        if self.every is None and (self.start is None or self.end is None):
            raise ValueError("give start and end, or every")
        if self.life.end - self.life.start < _SHORTEST_PERIOD:
            raise ValueError(f"the end {self.end} must be a second or more after the start {self.start}")
        return self

    @cached_property
    def life(self) -> Period:
        return Period(
            exact_instant(self.start) if self.start else 0.0, exact_instant(self.end) if self.end else math.inf
        )

    @property
    def zone(self) -> tzinfo:
        """Whose calendar it follows. A single period with none is shown at the offset of its start."""
        own = datetime.fromisoformat(self.start).tzinfo if self.start and not self.every else None
        return own if own and not self.time_zone else zone_named(self.time_zone)

    @property
    def is_count(self) -> bool:
        """It promises impressions, where the others promise exposure."""
        return self.alpha is None

    @property
    def floor(self) -> float | None:
        """The least share, ratio or count that is promised."""
        return {"count": self.min, "max_exposure": None}.get(self.type, self.alpha)

    @property
    def cap(self) -> float | None:
        return {"count": self.max, "max_exposure": self.alpha}.get(self.type)

    @property
    def promised(self) -> float:
        return (self.cap if self.floor is None else self.floor) or 0

    @property
    def divided_by(self) -> str | None:
        """The attribute whose values are the accounts, if they are not named one by one."""
        return self.by or self.each

    @property
    def group_names(self) -> list[str]:
        return [*(self.groups or ()), *(self.protected or ()), *(self.non_protected or ())]

    @property
    def named_accounts(self) -> dict[str, tuple[str, str | None]]:
        """Each account that the contract names, with its group and the rival that it is measured against."""
        if self.protected and self.non_protected:
            return {f"{one}/{other}": (one, other) for one, other in product(self.protected, self.non_protected)}
        return {} if self.divided_by else {group: (group, None) for group in self.groups or ()}

    def period_at(self, instant: float) -> Period:
        """The period that holds the instant, or else the nearest."""
        life = self.life
        if self.every is None:
            return life
        inside = max(life.start, min(instant, life.end - 1e-3))
        start, end = calendar_period(inside, self.every, self.zone)
        return Period(max(start, life.start), min(end, life.end))
