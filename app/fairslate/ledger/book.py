"""The accounts of the contracts' present periods. A new book is made whenever a contract changes or a period turns."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairslate.domain.contracts import MOST_ACCOUNTS, Contract
from fairslate.domain.periods import Period
from fairslate.ledger.arrays import BINS, TERM, TOTALS, Histograms, Numbers, Records, new_accounts
from fairslate.ledger.members import Division, Key
from fairslate.ledger.watch import Watch

_PERIOD_TOTALS = ("lists", "exposure")
_KEPT_WITH_PERIOD = (*_PERIOD_TOTALS, "since", "marked_step", "is_unread", "is_blind")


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


class Book:
    def __init__(self, contracts: Iterable[Signed], now: float, before: "Book | None" = None) -> None:
        live = [signed for signed in contracts if now < signed.contract.life.end]
        self.terms = {signed.name: Term(signed, signed.contract.period_at(now), at) for at, signed in enumerate(live)}
        self.size = 0
        self.term_records = _term_records(list(self.terms.values()), now)
        self.turns_at = min(
            (edge for term in self.terms.values() for edge in term.period if edge > now), default=math.inf
        )
        self._accounts, self._histograms = new_accounts(0), np.zeros((2, 0, BINS), np.float32)
        self.room = np.zeros(0)
        self.groups: list[str] = []
        self.watches: dict[str, Watch] = {}
        self._capped: list[Watch] = []
        self.takers: dict[tuple[str, Division], list[Term]] = defaultdict(list)
        by_policy, by_policies = defaultdict(list), defaultdict(list)
        for term in self.terms.values():
            by_policies[frozenset(term.signed.contract.policies or ())].append(term.number)
            for policy in set(term.signed.contract.policies or ()):
                by_policy[policy].append(term.number)
                self._watch_for(term, policy, now)
        self.terms_of: Mapping[str, Numbers] = {policy: np.array(terms) for policy, terms in by_policy.items()}
        self.terms_sharing: Mapping[frozenset[str], Numbers] = {
            key: np.array(terms) for key, terms in by_policies.items()
        }
        self._grow(before.size if before else 0)
        for term in self.terms.values():
            for name, (group, rival) in term.signed.contract.named_accounts.items():
                self._add(term, name, group, rival)
        for term in self.terms.values():
            if before and (old := before.terms.get(term.signed.name)) and old.signed.identity == term.signed.identity:
                self._carry_over(term, old, before)

    @property
    def accounts(self) -> Records:
        return self._accounts[: self.size]

    @property
    def histograms(self) -> Histograms:
        return self._histograms

    def welcome(self, policy: str, division: Division, value: str) -> None:
        for term in self.takers.get((policy, division), ()):
            self.account(term, division.group(value))

    def account(self, term: Term, group: str) -> int | None:
        """The group's account, which is opened if the term has one for each value of an attribute."""
        division = term.division
        if group not in term.accounts and division and group.startswith(division.group("")):
            if self.size >= MOST_ACCOUNTS:
                term.is_overfull = True
            else:
                value = group.removeprefix(division.group(""))
                self._add(term, group, division.key(value), None)
                for policy in term.signed.contract.policies or ():
                    if all(group in taker.accounts for taker in self.takers.get((policy, division), ())):
                        self.watches[policy].note_welcomed(division, value)
        return term.accounts.get(group)

    def statement(self, term: Term) -> Statement:
        accounts = self._accounts[list(term.accounts.values())]
        record = self.term_records[term.number].copy()
        return Statement(term.signed, term.period, record, list(term.accounts), accounts, term.is_overfull)

    def measure_room(self) -> None:
        """Bring `room` into step with the totals. A cap whose totals are not known yet has none."""
        if self._capped:
            terms = self.term_records
            caps = np.where(terms["is_count"] & terms["is_open"] & ~np.isnan(terms["cap"]), terms["cap"], np.inf)
            caps[terms["is_blind"] & (caps < np.inf)] = 0
            self.room[: self.size] = np.maximum(caps[self.accounts["term"]] - self.accounts["impressions"], 0)

    def _watch_for(self, term: Term, policy: str, now: float) -> None:
        watch = self.watches.get(policy) or self.watches.setdefault(policy, Watch())
        if term.signed.contract.max is not None and watch.room is None:
            watch.room = self.room
            self._capped.append(watch)
        if term.signed.contract.max is not None and term.period.start <= now:
            watch.caps_since = max(watch.caps_since, term.period.start)
        # Who is inside a group may change before the start.
        if (division := term.division) and (term.period.start <= now or not division.inside):
            watch.take_all(division)
            self.takers[policy, division].append(term)

    def _add(self, term: Term, name: str, key: Key, rival: str | None) -> None:
        contract, number = term.signed.contract, self.size
        if number == len(self._accounts):
            self._grow(max(2 * number, 16))
        self._accounts["term"][number], term.accounts[name] = term.number, number
        record = self.term_records[term.number]
        if contract.max is not None and record["is_open"]:
            self.room[number] = 0 if record["is_blind"] else contract.max
        self.groups.append(name)
        self.size += 1
        for policy in set(contract.policies or ()):
            self.watches[policy].link(key, number)
            if rival is not None:
                self.watches[policy].link(rival, number, is_rival=True)

    def _grow(self, capacity: int) -> None:
        histograms = np.zeros((2, capacity, BINS), np.float32)
        for side, used in zip(histograms, self._histograms[:, : self.size], strict=True):
            if used.any():  # pages that are never written take no memory
                side[: self.size] = used
        self._histograms = histograms
        self._accounts = np.concatenate((self.accounts, new_accounts(capacity - self.size)))
        self.room = np.concatenate((self.room[: self.size], np.full(capacity - self.size, np.inf)))
        for watch in self._capped:
            watch.room = self.room

    def _carry_over(self, term: Term, old: Term, before: "Book") -> None:
        """Totals stay with the period, and what was learnt stays while the same kind of thing is promised."""
        record, old_record = self.term_records[term.number], before.term_records[old.number]
        is_same_period, division = old.period.start == term.period.start, term.division
        for name in ("list_exposure", "list_length", *(_KEPT_WITH_PERIOD if is_same_period else ())):
            record[name] = old_record[name]
        if old.signed.version == term.signed.version and not is_same_period:
            record["is_blind"] = False
        elif old.signed.version != term.signed.version:
            record["is_unread"] = True
        if division and division == old.division and (is_same_period or not division.inside):
            shown = before.accounts["impressions"].take(list(old.accounts.values())).tolist()
            for group, impressions in zip(old.accounts, shown, strict=True):
                if is_same_period or impressions:
                    self.account(term, group)
        pairs = [(number, old.accounts[group]) for group, number in term.accounts.items() if group in old.accounts]
        if not pairs:
            return
        new, past = np.array(pairs).T
        fresh = self._accounts[new]
        if _kind_of(term) == _kind_of(old):
            self._accounts[new] = before.accounts[past]
            for side in np.flatnonzero(~np.isnan([record["floor"], record["cap"]])):
                self._histograms[side, new] = before.histograms[side, past]
        self._accounts["term"][new] = term.number
        for name in (*TOTALS, "is_stored"):
            self._accounts[name][new] = before.accounts[name][past] if is_same_period else fresh[name]


def _kind_of(term: Term) -> object:
    contract = term.signed.contract
    return contract.type, contract.floor is None, contract.cap is None, contract.protected and contract.alpha


def empty_statement(signed: Signed, period: Period, now: float, seen: Iterable[str] = ()) -> Statement:
    """With the accounts that the contract names, or with those among the groups `seen` that are due one."""
    by = signed.contract.divided_by
    groups = [group for group in seen if group.startswith(f"{by}=")] if by else list(signed.contract.named_accounts)
    return Statement(
        signed, period, _term_records([Term(signed, period, 0)], now)[0], groups, new_accounts(len(groups))
    )


def _term_records(terms: list[Term], now: float) -> Records:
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
