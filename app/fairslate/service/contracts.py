"""Storing contracts, and reading how they stand and what the ledger holds."""

import heapq
import math
import time
from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np

from fairslate.domain.contracts import MOST_ACCOUNTS, Contract
from fairslate.domain.errors import InvalidRequestError, NotFoundError, listing, quoted
from fairslate.domain.periods import CalendarUnit, Period, exact_instant, zone_named
from fairslate.domain.preconditions import ALWAYS, Precondition
from fairslate.ledger import reports
from fairslate.ledger.ledger import LiveLedger
from fairslate.ledger.standing import BEHIND, STARVED, account_reports, describe, standing
from fairslate.ledger.terms import Signed, Statement
from fairslate.service.policies import stored_policy
from fairslate.service.roster import Roster, refuse_unknown_names
from fairslate.service.runtime import Runtime
from fairslate.wire.contracts import ContractResponse, ExposureResponse, ProgressResponse, WantedGroup, WantedResponse
from fairslate.wire.decoding import Envelope, refuse_bulk, validated

_END_OF_TIME = 10**12
_WHO_COUNTS = ("groups", "by", "each", "protected", "non_protected")
_envelope = Envelope(ContractResponse)


def put_contract(
    name: str, body: bytes, runtime: Runtime, ledger: LiveLedger, precondition: Precondition = ALWAYS
) -> dict[str, Any]:
    refuse_bulk(body, runtime.limits)
    fields = {field: value for field, value in _envelope.fields(body).items() if field in Contract.model_fields}
    contract = validated(Contract, fields)
    others = sum(len(term.accounts) for term in ledger.book().terms.values() if term.signed.name != name)
    if others + len(contract.named_accounts) > MOST_ACCOUNTS:
        raise InvalidRequestError(f"with this contract, all of them would have over {MOST_ACCOUNTS} accounts")
    refuse_unknown_names(contract, runtime)
    _refuse_other_groups(name, contract, ledger)
    ledger.catalog.contracts.put(name, msgspec.json.encode(fields), precondition)
    if contract.divided_by:
        Roster(ledger, runtime).open_accounts()
    return get_contract(name, ledger)


def get_contract(
    name: str, ledger: LiveLedger, at: str | None = None, limit: int | None = None, offset: int = 0
) -> dict[str, Any]:
    return _described(_statement(name, ledger, at), limit, offset)


def list_contracts(ledger: LiveLedger, accounts: int) -> dict[str, Any]:
    return {"contracts": [_described(statement, accounts) for statement in ledger.statements(present_periods(ledger))]}


def present_periods(ledger: LiveLedger) -> list[tuple[Signed, Period]]:
    """Of each contract, by name: the period that is running, or else the nearest."""
    ledger.book()
    return [(signed, signed.contract.period_at(time.time())) for _, signed in sorted(ledger.contracts.items())]


def get_progress(
    name: str, ledger: LiveLedger, at: str | None = None, groups: Collection[str] = ()
) -> ProgressResponse:
    statement = _statement(name, ledger, at)
    return reports.progress(
        statement, reports.stored_marks(ledger.catalog.database, statement), time.time(), set(groups)
    )


def wanted(policy: str, runtime: Runtime, ledger: LiveLedger, limit: int) -> WantedResponse:
    """The floors that more candidates would help: those in trouble, then the dearest."""
    stored_policy(policy, runtime)
    now, found = time.time(), []
    floors = [
        (signed, period)
        for signed, period in present_periods(ledger)
        if policy in (signed.contract.policies or ())
        and signed.contract.floor is not None
        and period.start <= now < period.end
    ]
    for statement in ledger.statements(floors):
        stands, contract = standing(statement, now), statement.signed.contract
        is_short = np.isin(stands.statuses, (STARVED, BEHIND)) & ~(stands.projected > (contract.cap or math.inf))
        chosen = np.flatnonzero(is_short | (statement.accounts["boost"] > 0)).tolist()
        groups = contract.named_accounts
        for at, account in zip(chosen, account_reports(statement, stands, chosen, is_open=True), strict=True):
            group: WantedGroup = {
                "group": groups[account["group"]][0] if groups else account["group"],
                "contract": statement.signed.name,
                "status": account["status"],
                "boost": account["boost"],
                "supply": account["supply"],
                "priority": contract.priority,
            }
            found.append(((stands.statuses[at], -contract.priority, -account["boost"], group["group"]), group))
    return {"policy": policy, "wanted": [group for _, group in heapq.nsmallest(limit, found, key=lambda pair: pair[0])]}


def exposure_query(
    policy: str,
    by: str,
    between: tuple[str | None, str | None],
    interval: CalendarUnit | None,
    time_zone: str | None,
    version: int | None,
) -> reports.ExposureQuery:
    start = 0 if between[0] is None else exact_instant(between[0])
    end = _END_OF_TIME if between[1] is None else exact_instant(between[1])
    if end <= start:
        raise InvalidRequestError(f"to: {between[1]} is not after the start, {between[0]}")
    return reports.ExposureQuery(
        policy, by, math.floor(start), math.ceil(end), interval, zone_named(time_zone), version
    )


def exposure_report(query: reports.ExposureQuery, runtime: Runtime) -> ExposureResponse:
    """What a policy once reported by stays readable, even after its deletion."""
    report = reports.exposure_report(runtime.catalog_for("policy", query.policy).database, query)
    if not report["lists"]:
        try:
            policy = stored_policy(query.policy, runtime)
        except NotFoundError as error:
            raise InvalidRequestError(f"policy: {error.detail}") from None
        if query.by not in policy.report_by:
            raise InvalidRequestError(
                f"by: {quoted(query.by)} is not in the report_by of the policy {quoted(query.policy)}, "
                f"which has: {listing(policy.report_by)}"
            )
    return report


def _refuse_other_groups(name: str, contract: Contract, ledger: LiveLedger) -> None:
    """The lists so far were counted for the groups as they were, and would misstate what others got."""
    if (signed := ledger.contracts.get(name)) is None:
        return
    changed = [
        field for field in _WHO_COUNTS if _as_set(getattr(contract, field)) != _as_set(getattr(signed.contract, field))
    ]
    if changed and get_contract(name, ledger, limit=0)["lists"]:
        raise InvalidRequestError(
            f"{changed[0]}: the contract {quoted(name)} has counted lists for other groups in this period; "
            "store the new one under another name, or delete this one and its totals first"
        )


def _as_set(names: list[str] | str | None) -> set[str | None]:
    return set(names) if isinstance(names, list) else {names}


def _statement(name: str, ledger: LiveLedger, at: str | None) -> Statement:
    signed = ledger.signed(name)
    return ledger.statements([(signed, signed.contract.period_at(time.time() if at is None else exact_instant(at)))])[0]


def _described(statement: Statement, limit: int | None, offset: int = 0) -> dict[str, Any]:
    signed = statement.signed
    fields = signed.contract.model_dump(exclude_unset=True)
    return {"name": signed.name, "version": signed.version, **fields, **describe(statement, time.time(), limit, offset)}
