"""What can be asked of /rerank and its neighbours. The `*Body` models describe whole bodies for the spec."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from pydantic import Field

from fairslate.domain.candidates import AuditedCandidates, Candidates, SentCandidates
from fairslate.domain.definitions import GroupDefinition
from fairslate.domain.items import ItemId
from fairslate.domain.rules import Alpha, Constraint, Rank
from fairslate.domain.schema import Name, Names, Schema, documented_as
from fairslate.domain.values import IsoInstant
from fairslate.domain.weights import PositionBias


class Policy(Schema):
    """The /rerank fields that can be stored under a name."""

    k: Rank | None = Field(None, description="The list's length. Required, here or in the policy.")
    allow_short: bool = Field(False, description="Return a shorter list when caps cannot fill k ranks.")
    constraints: Annotated[list[Constraint], Field(fail_fast=True)] = Field(default_factory=list)
    groups: dict[Name, GroupDefinition] = Field(default_factory=dict, description="Group definitions by name.")
    boosts: dict[Name, Annotated[float, Field(ge=-1e300, le=1e300)]] = Field(
        default_factory=dict, description="For each group, what is added to the score of each of its members."
    )
    max_loss: Alpha | None = Field(
        None, description="The largest share of the unconstrained utility to give up for floors and boosts."
    )
    collection: Name | None = Field(None, description="Its stored items supply labels and attributes.")
    position_bias: PositionBias = Field("log", description="The weight of each rank.")
    on_infeasible: Literal["error", "relax"] = Field("error", description="What to do when no valid list exists.")
    solver: Literal["auto", "cp-sat"] = Field("auto", description="`cp-sat` skips the search and ignores `effort`.")
    max_gap: float = Field(0.001, ge=0, le=1, description="Stop at this proven gap; 0 asks for the exact optimum.")
    effort: float = Field(1, ge=0, description="Work spent on improving a valid list; 1 is about 10 ms of one core.")
    timeout_ms: float = Field(2000, gt=0, description="The clock limit, queueing included.")

    def name_lists(self) -> list[list[str]]:
        """The groups that each rule names, and those of the boosts."""
        return [*(rule.group_names for rule in self.constraints), list(self.boosts)]


class RerankOptions(Policy):
    """Every /rerank field except the candidates."""

    policy: Name | None = Field(None, description="A stored policy, to which this request adds.")
    policy_version: Rank | None = Field(None, description="Default: the policy's latest version.")
    shown: Annotated[list[ItemId], Field(fail_fast=True)] | None = Field(
        None, description="The earlier pages' ids, in order."
    )
    time: IsoInstant | None = Field(None, description="The instant from which `within_days` counts. Default: now.")
    dry_run: bool = Field(False, description="Count nothing in the ledger or the policy's metrics.")
    explain: bool = Field(
        False, description="Add `before`, each item's `groups` and `because`, and each rule's `cost`."
    )


class PolicyBody(Policy):
    """A policy as it is stored, with the fields that no request can send."""

    record: float = Field(0, ge=0, le=1, description="The share of its requests to keep in files, for replay.")
    report_by: Annotated[list[Name], Field(max_length=20, fail_fast=True)] = Field(
        default_factory=list, description="The attributes for whose values the ledger keeps impressions and exposure."
    )
    description: str | None = Field(None, max_length=10_000, description="What this version is for.")


class KeptPolicy(PolicyBody, RerankOptions):
    """The same, ready for a request's fields to go on top."""


class RerankBody(RerankOptions):
    candidates: Annotated[Any, documented_as(SentCandidates)] = Field(description="Objects in any order, or columns.")


class AuditBody(RerankOptions):
    candidates: Annotated[Any, documented_as(AuditedCandidates)] = Field(description="The list. Scores are optional.")


class BatchBody(Schema):
    defaults: RerankOptions | None = Field(None, description="Fields for the requests that do not set them.")
    requests: list[RerankBody]


class Sweep(Schema):
    """What a frontier varies."""

    vary: Names | None = Field(None, description="Constraint names. Default: every constraint with an alpha.")
    alphas: Annotated[list[Alpha], Field(min_length=1, max_length=1000, fail_fast=True)] = Field(
        default=[step / 10 for step in range(11)], description="The values to try."
    )


class FrontierBody(RerankOptions, Sweep):
    """One /rerank body, or a sample of them in `requests`, to which the other /rerank fields are defaults."""

    candidates: Annotated[Any, documented_as(SentCandidates)] = None
    defaults: RerankOptions | None = None
    requests: list[RerankBody] | None = None


@dataclass(slots=True)
class RerankRequest:
    options: RerankOptions
    candidates: Candidates
    body: bytes = b""  # as it was sent, beside the `defaults` of its batch
    defaults: Mapping[str, Any] | None = None


class RecordedRequest(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A line of the files that a policy's `record` keeps. `defaults` are those of the request's batch."""

    time: str
    id: str
    defaults: msgspec.Raw = msgspec.Raw(b"null")
    request: msgspec.Raw


@dataclass(slots=True)
class BatchRequest:
    """Entries stay undecoded until their turn, so that a bad one spoils no other and only one is in memory."""

    defaults: dict[str, Any]
    requests: list[msgspec.Raw]


@dataclass(slots=True)
class FrontierRequest:
    sweep: Sweep
    requests: list[RerankRequest]
