"""What is said about contracts and the ledger."""

from typing import Any, Literal, TypedDict

import msgspec
from pydantic import Field

from fairslate.domain.contracts import Contract
from fairslate.wire.decoding import decode_json, validated

AccountStatus = Literal["missed", "starved", "behind", "on_track", "scheduled", "kept"]


class PeriodReport(TypedDict):
    start: str
    end: str


class AccountReport(TypedDict):
    """`promised`, `delivered` and `projected` are shares, ratios or counts. `supply` is the share of the lists that had
    a candidate. `behind` cannot be met within `max_boost`, and `starved` at no boost. What is not known is null."""

    group: str
    promised: float
    delivered: float | None
    projected: float | None
    boost: float
    supply: float | None
    status: AccountStatus
    impressions: int
    exposure: float


class ContractResponse(Contract):
    """The fields as they were stored, and some that a PUT ignores, so that an answer can be edited and sent back."""

    name: str
    version: int = Field(description="Also the ETag, in quotes.")
    period: PeriodReport
    status: AccountStatus = Field(description="The worst of its accounts'.")
    statuses: dict[AccountStatus, int] = Field(description="How many accounts have each status.")
    lists: int = Field(description="Those that counted in the period.")
    accounts: list[AccountReport] = Field(description="The worst first, then by name.")
    warning: str | None = None


class ContractsResponse(TypedDict):
    contracts: list[ContractResponse]


class AccountProgress(TypedDict):
    """Running totals, one for each time: what the account had, and what was due (for a cap, allowed) by then."""

    group: str
    delivered: list[float]
    scheduled: list[float]


class ProgressResponse(TypedDict):
    name: str
    period: PeriodReport
    times: list[str]
    lists: list[int]
    unit: Literal["exposure", "impressions"]
    accounts: list[AccountProgress]


class WantedGroup(TypedDict):
    group: str
    contract: str
    status: AccountStatus
    boost: float
    supply: float | None
    priority: int


class WantedResponse(TypedDict):
    policy: str
    wanted: list[WantedGroup]


class ExposureRow(TypedDict):
    """`share` is of all the exposure between `start` and `end`. A null `group` stands for values that were too many
    to keep by name during an outage."""

    start: str
    end: str
    group: str | None
    impressions: int
    exposure: float
    share: float


ExposureResponse = TypedDict(
    "ExposureResponse",
    {
        "policy": str,
        "by": str,
        "from": str | None,
        "to": str | None,
        "lists": int,
        "exposure": float,
        "rows": list[ExposureRow],
    },
)

_by_name = msgspec.json.Decoder(dict[str, dict[str, Any]])


def decode_contracts(body: bytes) -> dict[str, Contract]:
    """From name to contract. Each may be a server's answer."""
    added = ContractResponse.model_fields.keys() - Contract.model_fields.keys()
    return {
        name: validated(Contract, {field: value for field, value in fields.items() if field not in added}, name)
        for name, fields in decode_json(body, _by_name).items()
    }
