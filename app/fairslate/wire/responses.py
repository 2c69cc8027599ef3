"""The answers of /rerank and its neighbours: plain dicts, typed for the spec and for callers."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from fairslate.domain.items import ItemId


class Result(TypedDict):
    """`index` is the zero-based place in the request; `original_rank` is the place by score among all candidates."""

    rank: int
    id: ItemId
    index: int
    original_rank: int
    original_score: float
    exposure: float
    groups: NotRequired[list[str]]


class GroupReport(TypedDict):
    """`share` is of the list's total exposure; `share_before` is the same in the unconstrained list."""

    candidates: int
    count: int
    exposure: float
    share: float
    share_before: float


class ConstraintReport(TypedDict):
    """One group, RE pair or pin of a constraint. A `by` cap has one entry, for its fullest group.

    `required` and `achieved` are shares, RE ratios, counts or ranks. `achieved` is null for a ratio to nothing and for
    a pinned item that is not in the list. A `shortfall`, from 0 to 1, comes with a missed constraint.
    """

    name: str
    type: str
    required: float
    achieved: float | None
    satisfied: bool
    group: NotRequired[str]
    non_protected: NotRequired[str]
    skipped: NotRequired[bool]
    shortfall: NotRequired[float]


class Versions(TypedDict, total=False):
    """The stored data that an answer rests on."""

    policy: str
    policy_version: int
    collection: str
    collection_version: int


class Report(Versions):
    results: list[Result]
    groups: dict[str, GroupReport]
    constraints: list[ConstraintReport]
    utility: float
    unconstrained_utility: float
    took_ms: float
    before: NotRequired[list[Result]]
    skipped: NotRequired[list[str]]
    unknown_ids: NotRequired[list[ItemId]]


class RerankResponse(Report):
    """No valid list beats `utility_bound`. `gap` is the part of the utility given up that might be avoidable."""

    status: Literal["optimal", "feasible", "relaxed"]
    changed: bool
    utility_bound: float | None
    gap: float | None
    solver: Literal["search", "cp-sat"]
    stopped_by: Literal["proof", "effort", "clock"]


class AuditResponse(Report):
    """`satisfied` says whether every constraint holds or was skipped."""

    satisfied: bool


class FailedEntry(Versions):
    """The problem that the request would have met by itself. Over HTTP it has its `status`, `type` and `title`."""

    code: str
    detail: str
    status: NotRequired[int]
    type: NotRequired[str]
    title: NotRequired[str]
    conflict: NotRequired[list[str] | None]
    closest: NotRequired[RerankResponse | None]


class BatchResponse(TypedDict):
    responses: list[RerankResponse | FailedEntry]


class FrontierPoint(TypedDict):
    """Means over the requests that have a valid list at this alpha; null or empty when none has.

    `utility_kept` is 1 - (unconstrained_utility - utility) / |unconstrained_utility|.
    """

    alpha: float
    utility: float | None
    utility_kept: float | None
    shares: dict[str, float]
    infeasible_rate: float
    undecided_rate: float


class FrontierResponse(TypedDict):
    """`max_feasible_alpha` is the largest of the alphas at which every request had a valid list."""

    points: list[FrontierPoint]
    max_feasible_alpha: float | None
    varied: list[str]
    requests: int
    took_ms: float
