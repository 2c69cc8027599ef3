"""The answers of /rerank and its neighbours: plain dicts, typed for the spec and for callers."""

from typing import Literal, NotRequired, TypedDict

from fairslate.domain.items import ItemId


class _Placed(TypedDict):
    rank: int
    id: ItemId
    index: int
    original_rank: int
    exposure: float
    groups: NotRequired[list[str]]


class Result(_Placed):
    """`index` is the zero-based place in the request; `original_rank` is the place by score among all candidates.

    With `explain`, an item that moved has `because`: the rules and boosts without which it would not have.
    """

    original_score: float
    because: NotRequired[list[str]]


class AuditedResult(_Placed):
    """Without scores, `original_score` is null and `original_rank` is the place in the request."""

    original_score: float | None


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
    a pinned item that is not in the list. A `shortfall`, from 0 to 1, comes with a missed constraint. With
    `explain`, `cost` is the utility regained if its rule alone were dropped, or null if the time ran out.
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
    ranks: NotRequired[list[int]]
    cost: NotRequired[float | None]


class Versions(TypedDict, total=False):
    """The stored data that an answer rests on."""

    policy: str
    policy_version: int
    collection: str
    collection_version: int


class _Judged(Versions):
    groups: dict[str, GroupReport]
    constraints: list[ConstraintReport]
    took_ms: float
    skipped: NotRequired[list[str]]
    unknown_ids: NotRequired[list[ItemId]]
    unmatched: NotRequired[list[str]]
    time: NotRequired[str]


class Report(_Judged):
    results: list[Result]
    utility: float
    unconstrained_utility: float
    before: NotRequired[list[Result]]


class RerankResponse(Report):
    """No valid list beats `utility_bound`. `gap` is the part of the utility given up that might be avoidable."""

    status: Literal["optimal", "feasible", "relaxed"]
    changed: bool
    utility_bound: float | None
    gap: float | None
    solver: Literal["search", "cp-sat"]
    stopped_by: Literal["proof", "effort", "clock"]
    gave_way: NotRequired[bool]
    boosts: NotRequired[dict[str, float]]


class AuditResponse(_Judged):
    """`satisfied` says whether every constraint holds or was skipped. Without scores, the utilities are null."""

    satisfied: bool
    results: list[AuditedResult]
    utility: float | None
    unconstrained_utility: float | None
    before: NotRequired[list[AuditedResult]]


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
    unmatched: NotRequired[list[str]]
    requests: int
    took_ms: float
