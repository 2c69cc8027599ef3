"""The rules that a list can be asked to meet. Only the compiler and the checker ask which type a rule is."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import product
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.domain.items import ItemId
from fairslate.domain.schema import Name, Names, Schema

SLACK = 1e-9  # of the total exposure: by this much an exposure rule may be missed and still hold

Alpha = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[int, Field(ge=0, le=10**9)]
Rank = Annotated[int, Field(ge=1, le=10**9)]


def _in_order(ranks: list[int]) -> list[int]:
    if ranks[0] > ranks[1]:
        raise ValueError("the first rank comes after the last")
    return ranks


RankRange = Annotated[list[Rank], Field(min_length=2, max_length=2), AfterValidator(_in_order)]


class ExposureFloor(NamedTuple):
    """Each of `groups` (None: each value of `by`) gets `alpha` of each rival's exposure, or without rivals of all."""

    alpha: float
    groups: list[str] | None
    rivals: list[str]


class Rule(Schema):
    idle_alpha: ClassVar[float | None] = None  # the alpha that asks for nothing; None for a rule without an alpha

    type: str
    name: Name | None = Field(None, description="Stands for this constraint in the report and in `conflict`.")
    priority: int = Field(0, ge=-(10**9), le=10**9, description="When relaxing, higher priorities are served first.")
    hard: bool = Field(False, description="Never relax this constraint.")
    if_absent: Literal["error", "skip"] = Field(
        "error", description="Whether a floor, protected group or pin with no candidate is infeasible or skipped."
    )

    @property
    @abstractmethod
    def group_names(self) -> list[str]:
        """The groups that it mentions by name."""

    @property
    @abstractmethod
    def is_floor(self) -> bool:
        """Whether it asks for at least so much of its groups."""

    @abstractmethod
    def subjects(self) -> Sequence[object]:
        """What each of its parts is about: a group, a pair, an attribute or an id."""

    @property
    def size(self) -> int:
        """How many constraints it counts as. A floor with `by` adds its values once they are known."""
        return len(self.subjects())

    @property
    def attribute(self) -> str | None:
        """The attribute of which each value is a group."""
        return None

    @property
    def floored_attribute(self) -> str | None:
        """The same for a floor, which makes a constraint of each of the values."""
        return self.attribute if self.is_floor else None

    @property
    def exposure_floor(self) -> ExposureFloor | None:
        return None

    @property
    def least_count(self) -> int:
        """How many items of each of its groups it asks for outright."""
        return 0

    @property
    def reach(self) -> int:
        """How many ranks in a row it looks at, where those may reach back into earlier pages."""
        return 0

    @property
    def placement(self) -> tuple[ItemId, int] | None:
        """The id that it puts at a rank, and that rank."""
        return None

    def withheld(self, last_rank: float) -> tuple[Sequence[str], Sequence[ItemId]] | None:
        """The groups and ids that it keeps off a page which ends at that rank."""
        return None

    def covered(self, k: int) -> range:
        """The ranks that it is about in a list of k, counted from zero."""
        return range(k)

    def single_parts(self) -> list[Self]:
        """The same rule as one for each of its subjects."""
        return [self]

    def name_for(self, subject: object) -> str:
        """What the report and `conflict` call the part about one subject."""
        return self.name or (self.type if subject is None else f"{self.type}:{subject}")

    @property
    def label(self) -> str:
        """That name, for a rule of a single part."""
        return self.name_for(self.subjects()[0])


class RangedRule(Rule):
    ranks: RankRange | None = Field(
        None, description="The first and last rank that it covers, on this page. Shares are of their exposure."
    )

    def covered(self, k: int) -> range:
        return range(k) if self.ranks is None else range(min(self.ranks[0] - 1, k), min(self.ranks[1], k))


class GroupRule(RangedRule):
    groups: Names | None = Field(None, description="The rule holds for each of these groups.")
    by: Name | None = Field(None, description="In place of `groups`: one group for each value of this attribute.")

    @model_validator(mode="after")
    def _names_its_groups(self) -> Self:
        if (self.groups is None) == (self.by is None):
            raise ValueError("give either groups or by")
        return self

    @property
    def group_names(self) -> list[str]:
        return self.groups or []

    @property
    def attribute(self) -> str | None:
        return self.by

    def subjects(self) -> Sequence[object]:
        return self.groups or [self.by]

    def single_parts(self) -> list[Self]:
        return [self.model_copy(update={"groups": [group]}) for group in self.groups] if self.groups else [self]


class MinimumExposure(GroupRule):
    """Each group gets at least `alpha` of the total exposure."""

    idle_alpha = 0.0
    is_floor: ClassVar[bool] = True

    type: Literal["ME"]
    alpha: Alpha

    @property
    def exposure_floor(self) -> ExposureFloor:
        return ExposureFloor(self.alpha, self.groups, [])


class RelativeExposure(RangedRule):
    """Each protected group gets at least `alpha` times the exposure of each non-protected group."""

    idle_alpha = 0.0
    is_floor: ClassVar[bool] = True

    type: Literal["RE"]
    protected: Names
    non_protected: Names
    alpha: Alpha

    @property
    def group_names(self) -> list[str]:
        return self.protected + self.non_protected

    @property
    def exposure_floor(self) -> ExposureFloor:
        return ExposureFloor(self.alpha, self.protected, self.non_protected)

    @property
    def size(self) -> int:
        return len(self.protected) * len(self.non_protected)

    def subjects(self) -> Sequence[object]:
        return [f"{one}/{other}" for one in self.protected for other in self.non_protected]

    def single_parts(self) -> list[Self]:
        pairs = product(self.protected, self.non_protected)
        return [self.model_copy(update={"protected": [one], "non_protected": [other]}) for one, other in pairs]


class MaximumExposure(GroupRule):
    """Each group gets at most `alpha` of the total exposure."""

    idle_alpha = 1.0
    is_floor: ClassVar[bool] = False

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
        if self.top is not None and self.ranks is not None and self.top < self.ranks[0]:
            raise ValueError(f"top {self.top} ends before its ranks begin")
        return self

    def covered(self, k: int) -> range:
        return super().covered(min(self.top or k, k))

    @property
    def is_floor(self) -> bool:
        return bool(self.min)

    @property
    def least_count(self) -> int:
        return self.min or 0


class Spacing(GroupRule):
    """No `window` consecutive ranks hold more than `max` items of one group."""

    is_floor: ClassVar[bool] = False

    type: Literal["spacing"]
    window: Rank
    max: Amount = 1

    @property
    def reach(self) -> int:
        return self.window


class Pin(Rule):
    """This candidate stands at this rank, counted from the first page."""

    group_names: ClassVar[list[str]] = []
    is_floor: ClassVar[bool] = False

    type: Literal["pin"]
    id: ItemId
    rank: Rank

    @property
    def placement(self) -> tuple[ItemId, int]:
        return self.id, self.rank

    def subjects(self) -> Sequence[object]:
        return [self.id]

    def withheld(self, last_rank: float) -> tuple[Sequence[str], Sequence[ItemId]] | None:
        return ([], [self.id]) if self.rank > last_rank else None


class Exclude(RangedRule):
    """No item of these groups, or with these ids, appears. Never relaxed."""

    is_floor: ClassVar[bool] = False

    type: Literal["exclude"]
    groups: Annotated[list[Name], Field(fail_fast=True)] | None = None
    ids: Annotated[list[ItemId], Field(fail_fast=True)] | None = None

    @model_validator(mode="after")
    def _names_its_items(self) -> Self:
        if self.groups is None and self.ids is None:
            raise ValueError("give groups or ids")
        return self

    @property
    def group_names(self) -> list[str]:
        return self.groups or []

    def subjects(self) -> Sequence[object]:
        return [None]

    def withheld(self, last_rank: float) -> tuple[Sequence[str], Sequence[ItemId]] | None:
        return None if self.ranks else (self.group_names, self.ids or [])


Constraint = Annotated[
    MinimumExposure | RelativeExposure | MaximumExposure | Count | Spacing | Pin | Exclude,
    Field(discriminator="type"),
]


def refuse_clashing_pins(rules: Sequence[Rule]) -> None:
    id_at: dict[int, ItemId] = {}
    rank_of: dict[str, int] = {}
    for item_id, rank in filter(None, [rule.placement for rule in rules]):
        if str(rival := id_at.setdefault(rank, item_id)) != str(item_id):
            raise InvalidRequestError(
                f"constraints: two pins on rank {rank}, for the ids {quoted(rival)} and {quoted(item_id)}"
            )
        if (other := rank_of.setdefault(str(item_id), rank)) != rank:
            raise InvalidRequestError(
                f"constraints: two pins for the id {quoted(item_id)}, on the ranks {other} and {rank}"
            )


def leaving_out(groups: list[str], name: str) -> Constraint:
    return Exclude(type="exclude", name=name, groups=groups)
