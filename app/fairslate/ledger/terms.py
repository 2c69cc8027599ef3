"""A term is one period of one contract."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairslate.domain.contracts import Contract
from fairslate.domain.periods import Period
from fairslate.ledger.arrays import TERM, Records, new_accounts
from fairslate.ledger.members import Division


class Signed(NamedTuple):
    """A contract in force. One that is deleted and made again has a new `first_version`, and new totals."""

    name: str
    contract: Contract
    version: int = 1
    first_version: int = 1

    @property
    def identity(self) -> str:
        return identity_of(self.name, self.first_version)


def identity_of(name: str, first_version: int) -> str:
    return f"{name}/{first_version}"


@dataclass(eq=False)
class Term:
    """One period of one contract, with the place of each of its accounts in the book."""

    signed: Signed
    period: Period
    number: int
    accounts: dict[str, int] = field(default_factory=dict)
    is_overfull: bool = False  # some value was due an account when the book had no room for it

    @property
    def division(self) -> Division | None:
        contract = self.signed.contract
        return Division(contract.divided_by, tuple(contract.groups or ())) if contract.divided_by else None


class Statement(NamedTuple):
    """A term's totals at one moment: its record, and those of its accounts."""

    signed: Signed
    period: Period
    term: np.void
    groups: list[str]
    accounts: Records
    is_overfull: bool = False


def empty_statement(signed: Signed, period: Period, now: float, seen: Iterable[str] = ()) -> Statement:
    """With the accounts that the contract names, or with those among the groups `seen` that are due one."""
    by = signed.contract.divided_by
    groups = [group for group in seen if group.startswith(f"{by}=")] if by else list(signed.contract.named_accounts)
    return Statement(signed, period, term_records([Term(signed, period, 0)], now)[0], groups, new_accounts(len(groups)))


def term_records(terms: list[Term], now: float) -> Records:
    records = np.zeros(len(terms), TERM)
    contracts = [term.signed.contract for term in terms]
    is_ratio = np.array([contract.protected is not None for contract in contracts], np.bool_)
    floors = np.array([contract.floor for contract in contracts], np.float64)
    records["floor"], records["ratio"] = np.where(is_ratio, 0.0, floors), np.where(is_ratio, floors, 0.0)
    records["cap"] = np.array([contract.cap for contract in contracts], np.float64)
    records["max_boost"] = np.array([contract.max_boost for contract in contracts], np.float64)
    records["is_count"] = [contract.is_count for contract in contracts]
    records["tier"] = np.unique([contract.priority for contract in contracts], return_inverse=True)[1]
    records["start"], records["end"] = np.array([term.period for term in terms]).reshape(-1, 2).T
    records["is_open"] = records["start"] <= now
    records["since"], records["marked_step"], records["is_unread"] = np.inf, -1, True
    records["is_blind"] = [term.signed.version > term.signed.first_version for term in terms]
    records["list_exposure"] = records["list_length"] = 1.0
    return records
