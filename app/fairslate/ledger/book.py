"""The accounts of the contracts' present periods. A new book is made whenever a contract changes or a period turns."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from fairslate.domain.contracts import MOST_ACCOUNTS
from fairslate.ledger.arrays import BINS, TOTALS, Floats, Histograms, Numbers, Records, new_accounts
from fairslate.ledger.members import Division, Key
from fairslate.ledger.terms import Signed, Statement, Term, term_records
from fairslate.ledger.watch import Watch

_SMALL_CAP = 20  # impressions for each worker
_KEPT_WITH_PERIOD = ("lists", "exposure", "since", "marked_step", "is_unread", "is_blind")


class Book:
    def __init__(self, contracts: Iterable[Signed], now: float, before: Book | None = None) -> None:
        live = [signed for signed in contracts if now < signed.contract.life.end]
        self.terms = {signed.name: Term(signed, signed.contract.period_at(now), at) for at, signed in enumerate(live)}
        self.size = 0
        self.term_records = term_records(list(self.terms.values()), now)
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

    @property
    def has_caps(self) -> bool:
        return bool(self._capped)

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
            self.room[: self.size] = np.maximum(self._left() - self.accounts["held_back"], 0)

    def share_room(self, workers: int) -> None:
        """Until it next hears of the others, take only a part of what is left. Their totals may be two rounds old."""
        if self._capped:
            left, terms = self._left(), self.term_records[["floor", "cap"]][self.accounts["term"]]
            left[np.isinf(left)] = 0
            # Rounding down leaves a few impressions unused, which a floor or a small cap cannot spare.
            needs_all = (self.accounts["impressions"] < terms["floor"]) | (terms["cap"] < _SMALL_CAP * workers)
            own = left / (2 * workers) if workers > 1 else left
            self.accounts["held_back"] = left - np.where(needs_all, np.ceil(own), np.floor(own))
            self.measure_room()

    def _left(self) -> Floats:
        terms = self.term_records
        caps = np.where(terms["is_count"] & terms["is_open"] & ~np.isnan(terms["cap"]), terms["cap"], np.inf)
        caps[terms["is_blind"] & (caps < np.inf)] = 0
        left: Floats = np.maximum(caps[self.accounts["term"]] - self.accounts["impressions"], 0)
        return left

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

    def _carry_over(self, term: Term, old: Term, before: Book) -> None:
        """Totals stay with the period, and what was learnt stays while the same kind of thing is promised."""
        record, old_record = self.term_records[term.number], before.term_records[old.number]
        is_same_period, division = old.period.start == term.period.start, term.division
        for name in ("list_exposure", "list_length", "new_samples", *(_KEPT_WITH_PERIOD if is_same_period else ())):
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
        for name in (*TOTALS, "held_back", "is_stored"):
            self._accounts[name][new] = before.accounts[name][past] if is_same_period else fresh[name]


def _kind_of(term: Term) -> object:
    contract = term.signed.contract
    return contract.type, contract.floor is None, contract.cap is None, contract.protected and contract.alpha
