"""/contracts, what a first stage should fetch for them, and the ledger's reports."""

from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from fairslate.api.routes import examples
from fairslate.api.routes.admission import Reading, Writing
from fairslate.api.routes.spec import StoredName, errors, takes
from fairslate.api.routes.versions import Conditional, tagged
from fairslate.api.transport.body import Body
from fairslate.api.transport.reply import Reply
from fairslate.domain.contracts import Contract
from fairslate.ledger.reports import ExposureQuery, as_csv
from fairslate.service import contracts
from fairslate.service.runtime import Runtime
from fairslate.wire.contracts import (
    ContractResponse,
    ContractsResponse,
    ExposureResponse,
    ProgressResponse,
    WantedResponse,
)

TAGS: Any = ["Contracts"]
CSV = "text/csv"
MOST = 10**9

At = Annotated[str | None, Query(description="An instant in the period wanted. Default: now.")]

router = APIRouter()


@router.put(
    "/contracts/{name}", tags=TAGS, response_model=ContractResponse, **takes(Contract, examples.CONTRACT, 403, 412)
)
async def put_contract(name: StoredName, request: Request, lanes: Writing, precondition: Conditional) -> Reply:
    """From now on the lists of its `policies` count for it, and are steered to keep it at the least cost."""
    body = await Body(request, lanes.settings).whole()
    with lanes.write:
        return tagged(
            await run_in_threadpool(contracts.put_contract, name, body, lanes.runtime(), lanes.ledger, precondition)
        )


@router.get("/contracts/{name}", tags=TAGS, response_model=ContractResponse)
def get_contract(
    name: StoredName,
    lanes: Reading,
    at: At = None,
    limit: Annotated[int | None, Query(ge=0, le=MOST, description="The most accounts to give. Default: all.")] = None,
    offset: Annotated[int, Query(ge=0, le=MOST, description="How many accounts to pass over.")] = 0,
) -> Reply:
    """The contract, and how each of its accounts stands."""
    return tagged(contracts.get_contract(name, lanes.ledger, at, limit, offset))


@router.get("/contracts/{name}/progress", tags=TAGS, response_model=ProgressResponse)
def get_progress(
    name: StoredName,
    lanes: Reading,
    at: At = None,
    group: Annotated[list[str] | None, Query(description="The accounts. Default: the first 1,000 by name.")] = None,
) -> Reply:
    """Delivery against schedule through the period."""
    return Reply(contracts.get_progress(name, lanes.ledger, at, group or ()))


@router.get("/contracts", tags=TAGS, response_model=ContractsResponse)
def list_contracts(
    lanes: Reading, accounts: Annotated[int, Query(ge=0, le=MOST, description="The most to give of each.")] = 10
) -> Reply:
    return Reply(contracts.list_contracts(lanes.ledger, accounts))


@router.get("/policies/{name}/wanted", tags=TAGS, response_model=WantedResponse)
def get_wanted(
    name: StoredName, lanes: Reading, limit: Annotated[int, Query(ge=0, le=MOST, description="The most groups.")] = 100
) -> Reply:
    """The groups of which a first stage should retrieve more, the neediest first."""
    return Reply(contracts.wanted(name, lanes.runtime(), lanes.ledger, limit))


@router.get("/reports/exposure", tags=TAGS, response_model=ExposureResponse, responses={200: {"content": {CSV: {}}}})
async def report_exposure(
    lanes: Reading,
    policy: Annotated[str, Query(description="Whose lists count.", **examples.parameter(examples.NAME))],
    by: Annotated[str, Query(description="One of its `report_by`.", **examples.parameter(examples.REPORT_BY))],
    start: Annotated[str | None, Query(alias="from", description="An instant with an offset.")] = None,
    end: Annotated[str | None, Query(alias="to", description="The first instant that is left out.")] = None,
    interval: Annotated[
        Literal["hour", "day", "week", "month"] | None, Query(description="Default: all in one.")
    ] = None,
    time_zone: Annotated[str | None, Query(description="Whose calendar to follow. Default: UTC.")] = None,
    version: Annotated[int | None, Query(ge=1, le=MOST, description="Only this version of the policy.")] = None,
    form: Annotated[Literal["json", "csv"], Query(alias="format", description="CSV has the rows alone.")] = "json",
) -> Reply:
    """The impressions and exposure of each value of an attribute."""
    query = contracts.exposure_query(policy, by, (start, end), interval, time_zone, version)
    with lanes.bulk:
        return await lanes.in_process(partial(_report, query, form == "csv"))


@router.delete("/contracts/{name}", tags=["Delete"], status_code=204, responses=errors(403, 412))
async def delete_contract(name: StoredName, lanes: Writing, precondition: Conditional) -> None:
    """Its totals go with it. To stop a contract and keep them, change its `end`."""
    with lanes.write:
        await run_in_threadpool(lanes.ledger.catalog.contracts.delete, name, precondition)


def _report(query: ExposureQuery, is_csv: bool, runtime: Runtime) -> Reply:
    report = contracts.exposure_report(query, runtime)
    return Reply(msgspec.Raw(as_csv(report)), media_type=f"{CSV}; charset=utf-8".encode()) if is_csv else Reply(report)
