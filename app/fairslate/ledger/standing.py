"""How each account stands: what it has, where it is heading, and its status."""

import math
from collections import Counter
from typing import Any, NamedTuple, get_args

import numpy as np

from fairslate.domain.errors import listing, quoted
from fairslate.domain.periods import instant_text
from fairslate.domain.rules import SLACK
from fairslate.ledger.arrays import Floats, Numbers
from fairslate.ledger.terms import Statement
from fairslate.wire.contracts import AccountReport, AccountStatus

STATUSES: tuple[AccountStatus, ...] = get_args(AccountStatus)  # the worst first
MISSED, STARVED, BEHIND, ON_TRACK, SCHEDULED, KEPT = range(6)

_GRACE = 0.1  # of a period: so long may a count go without any list before it is behind
_TOLERANCE = 1e-3  # of a projection


class Standing(NamedTuple):
    """One entry an account. The first two are in the contract's unit, and NaN where they are not known."""

    delivered: Floats
    projected: Floats
    statuses: Numbers


def standing(statement: Statement, now: float) -> Standing:
    term, accounts, (start, end) = statement.term, statement.accounts, statement.period
    amount = (
        accounts["impressions"]
        if term["is_count"]
        else accounts["exposure"] - term["ratio"] * accounts["rival_exposure"]
    )
    ahead = term["lists_ahead"] if now < end else 0.0
    if not ahead and start < now < end:  # a worker that has just started has no forecast
        ahead = term["lists"] * (end - now) / (now - start)
    scale = 1.0 if term["is_count"] else term["exposure"] + ahead * term["list_exposure"]
    floor, cap = np.nan_to_num(term["floor"] * scale, nan=-np.inf), np.nan_to_num(term["cap"] * scale, nan=np.inf)
    is_silent = term["is_count"] and not term["lists"] and now > start + _GRACE * (end - start)

    def final(rate: str) -> Floats:
        reached: Floats = amount + (0.0 if now >= end or is_silent else accounts[rate] * ahead)
        return reached

    projected = final("natural_rate").clip(floor, cap).clip(final("lowest_rate"), final("highest_rate"))
    if term["is_count"]:
        projected = np.minimum(np.maximum(projected, amount), np.maximum(cap, amount))
    if now < start:
        statuses, projected = np.full(len(amount), SCHEDULED), np.full(len(amount), np.nan)
    elif now >= end:
        statuses = np.where((amount >= floor - SLACK * scale) & (amount <= cap + SLACK * scale), KEPT, MISSED)
        if statement.signed.contract.floor and not term["exposure"]:  # a share of nothing keeps no promise
            statuses[:] = MISSED
    else:
        is_short = projected < floor - _TOLERANCE * max(abs(floor), SLACK)
        statuses = np.where(is_short | (projected > cap * (1 + _TOLERANCE)), BEHIND, ON_TRACK)
        if not is_silent:
            statuses[is_short & (accounts["supply"] == 0)] = ON_TRACK  # its first candidate may yet come in time
            # Where such candidates would have been enough from the start, the first stage is not the cause.
            most = np.maximum(final("best_rate"), accounts["best_rate"] * (term["lists"] + ahead))
            statuses[is_short & (most < floor)] = STARVED
        if term["is_count"]:
            statuses[(amount >= floor) & np.isnan(term["cap"])] = KEPT
            statuses[amount > cap] = MISSED
    return Standing(*_in_own_unit(statement, amount, projected, scale), statuses)


def _in_own_unit(statement: Statement, amount: Floats, projected: Floats, scale: float) -> tuple[Floats, Floats]:
    term, accounts = statement.term, statement.accounts
    with np.errstate(divide="ignore", invalid="ignore"):
        if statement.signed.contract.protected:
            rival = accounts["rival_exposure"]
            return accounts["exposure"] / rival, np.maximum(
                term["ratio"] + projected / (rival * scale / term["exposure"]), 0
            )
        if term["is_count"]:
            return amount, projected
        return amount / (term["exposure"] or 1.0), projected / scale


def describe(statement: Statement, now: float, limit: int | None = None, offset: int = 0) -> dict[str, Any]:
    """The fields that `ContractResponse` adds to a contract."""
    stands, contract, (start, end) = standing(statement, now), statement.signed.contract, statement.period
    statuses = stands.statuses.tolist()
    order = sorted(range(len(statuses)), key=statement.groups.__getitem__)
    order.sort(key=statuses.__getitem__)
    zone, counts = contract.zone, Counter(statuses)
    described: dict[str, Any] = {
        "period": {"start": instant_text(start, zone), "end": instant_text(end, zone)},
        "status": STATUSES[min(counts, default=SCHEDULED if now < start else ON_TRACK if now < end else KEPT)],
        "statuses": {STATUSES[status]: counts[status] for status in sorted(counts)},
        "lists": int(statement.term["lists"]),
        "accounts": account_reports(statement, stands, order[offset:][:limit], is_open=start <= now < end),
    }
    if statement.is_overfull:
        described |= {"status": STATUSES[MISSED], "warning": "some values have no account, as there are too many"}
    elif statement.term["lists"] and (warning := _unmatched(statement)):
        described["warning"] = warning
        if contract.by and contract.floor:
            described["status"] = STATUSES[STARVED if now < end else MISSED]
    return described


def _unmatched(statement: Statement) -> str | None:
    """With no collection to check it against, a misspelt name would pass for a promise kept."""
    contract, accounts = statement.signed.contract, statement.accounts
    if contract.divided_by:
        inside = f" inside {listing(contract.groups)}" if contract.groups else ""
        return None if statement.groups else f"no candidate{inside} has had a value for {quoted(contract.divided_by)}"
    absent = np.flatnonzero((accounts["supply"] == 0) & (accounts["impressions"] == 0)).tolist()
    if absent and contract.cap and not contract.floor:  # an absent floor starves, and a cap of 0 has no supply
        return f"no list has had a candidate of {listing([statement.groups[at] for at in absent])}"
    return None


def account_reports(statement: Statement, stands: Standing, chosen: list[int], is_open: bool) -> list[AccountReport]:
    contract, accounts = statement.signed.contract, statement.accounts[chosen]
    columns = stands.delivered[chosen], stands.projected[chosen], accounts["boost"] * is_open + 0.0, accounts["supply"]
    totals = stands.statuses[chosen], accounts["impressions"], accounts["exposure"]
    return [
        {
            "group": statement.groups[at],
            "promised": contract.promised,
            "delivered": int(delivered) if contract.is_count else _known(delivered),
            "projected": _known(projected),
            "boost": boost,
            "supply": _known(supply),
            "status": STATUSES[status],
            "impressions": int(impressions),
            "exposure": exposure,
        }
        for at, delivered, projected, boost, supply, status, impressions, exposure in zip(
            chosen, *(column.tolist() for column in (*columns, *totals)), strict=True
        )
    ]


def _known(number: float) -> float | None:
    return number if math.isfinite(number) else None
