"""Counts lists into a book of accounts and keeps its boosts current. It knows no clock and no store."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fairslate.domain.errors import OverloadedError
from fairslate.ledger.arrays import Floats, Numbers
from fairslate.ledger.book import Book
from fairslate.ledger.kernels.counting import add_up_boosts, count
from fairslate.ledger.kernels.learning import learn
from fairslate.ledger.kernels.pricing import price
from fairslate.ledger.posting import Posting
from fairslate.ledger.rationing import ration
from fairslate.ledger.terms import Signed
from fairslate.ledger.traffic import Traffic

_EARLY = np.array([[0.0], [0.005], [0.04]])  # of the period: its end, what is aimed at, and what is safe for a count
_EARLY_SECONDS = np.array([[0.0], [0.7], [1.5]])  # at the least, as other workers' totals come late
_OVERLAP_MEMORY = 100  # lists
_CONTEST_SECONDS = 1.0
_MOST_UNSETTLED = 2000  # lists


class CapReachedError(OverloadedError):
    """Other lists have used up a cap since these were planned. They must be planned again, and not sent."""


@dataclass(slots=True)
class _Unsettled:
    """One policy's lists that are not yet in the book. Entering many at once costs no more than entering one."""

    lists: int = 0
    length: int = 0
    exposure: float = 0.0
    samples: int = 0
    subjects: list[Numbers] = field(default_factory=list)  # of the impressions
    weights: list[Floats] = field(default_factory=list)


class BookPacer:
    """`on_close` gets each book, settled, before the next takes its place."""

    def __init__(self, on_close: Callable[[Book], None]) -> None:
        self.book = Book((), 0.0)
        self.traffic: dict[frozenset[str], Traffic] = {}
        self._on_close = on_close
        self._contracts: list[Signed] = []
        self._unsettled: dict[str, _Unsettled] = defaultdict(_Unsettled)
        self._overlaps: dict[str, float] = defaultdict(float)
        self._is_rationed = False
        self._contested: dict[int, float] = {}

    def sign(self, contracts: Iterable[Signed], now: float) -> None:
        """From now on, these are the contracts."""
        self._contracts = list(contracts)
        self.settle(min(now, self.book.turns_at))
        self._on_close(self.book)
        self.book, self._contested = Book(self._contracts, now, self.book), {}
        self.traffic = {policies: self.traffic.get(policies) or Traffic() for policies in self.book.terms_sharing}
        self.reprice(now)

    def advance(self, now: float) -> None:
        if now >= self.book.turns_at:
            self.sign(self._contracts, now)

    def enter(self, postings: Sequence[Posting], now: float) -> None:
        """Count all of these lists, or none if they would pass a cap."""
        book, size, is_stale = self.book, self.book.size, False
        overfull, counted = [], []
        for posting in postings:
            if watch := book.watches.get(posting.policy):
                for new in posting.newcomers:
                    book.welcome(posting.policy, new.division, new.value)
                subjects, weights = posting.impressions_in(watch)
                counted.append((posting, subjects, weights))
                overfull += watch.take_room(subjects)
                is_stale |= posting.caps_since != watch.caps_since and len(posting.listed) > 0
        if overfull or is_stale:
            # Closing the account for a moment lets a long batch through, where short requests would always beat it.
            self._contested |= {account: now + _CONTEST_SECONDS for account in overfull if account < size}
            self.settle(now)
            raise CapReachedError("a contract's cap on impressions was reached while this request was at work")
        for posting, subjects, weights in counted:
            unsettled = self._unsettled[posting.policy]
            unsettled.lists += 1
            unsettled.length += len(posting.listed)
            unsettled.exposure += posting.exposure
            unsettled.subjects.append(subjects)
            unsettled.weights.append(weights)
        if counted and unsettled.lists >= _MOST_UNSETTLED:
            self.settle(now)

    def learn(self, posting: Posting) -> None:
        """From a list that has been entered."""
        book = self.book
        if posting.lesson is None or (watch := book.watches.get(posting.policy)) is None:
            return
        (scores, boosted, eligible), (places, subjects) = posting.lesson, posting.members_in(watch)
        if eligible is not None:
            boosted, places, subjects = (
                np.where(eligible, boosted, -np.inf),
                places[eligible[places]],
                subjects[eligible[places]],
            )
        accounts = book.term_records, book.accounts, watch.first_links, watch.links, book.histograms
        overlap = learn(*accounts, scores, boosted, places, subjects, posting.listed, posting.weights)
        self._overlaps[posting.policy] += (overlap - self._overlaps[posting.policy]) / _OVERLAP_MEMORY
        self._unsettled[posting.policy].samples += 1

    def settle(self, now: float) -> None:
        """Bring the book's totals up to date."""
        book, terms = self.book, self.book.term_records
        for policy, new in self._unsettled.items():
            watch, own = book.watches[policy], book.terms_of[policy]
            if new.lists:
                impressions = np.concatenate(new.subjects), np.concatenate(new.weights)
                count(terms, book.accounts, watch.first_links, watch.links, *impressions)
            terms["new_lists"][own] += new.lists
            terms["new_samples"][own] += new.samples
            if new.exposure:
                for name, total in (("list_exposure", new.exposure), ("list_length", new.length)):
                    weight = np.maximum(new.lists / (terms["lists"][own] + new.lists), -math.expm1(-new.lists / 500))
                    terms[name][own] += weight * (total / new.lists - terms[name][own])
            own = own[terms["is_open"][own]]
            for name, total in (("lists", new.lists), ("exposure", new.exposure)):
                terms[name][own] += total
                terms[f"unsent_{name}"][own] += total
            for policies, traffic in self.traffic.items():
                if policy in policies:
                    traffic.add(now, new.lists)
        self._unsettled.clear()
        book.measure_room()
        if self._contested:
            self._contested = {account: until for account, until in self._contested.items() if until > now}
            book.room[list(self._contested)] = 0

    def reprice(self, now: float) -> None:
        self.settle(now)
        book, terms = self.book, self.book.term_records
        if not len(terms):
            return
        self.forecast(now)
        terms["claim"] = 0
        price(terms, book.accounts, book.histograms)
        terms["new_lists"] = terms["new_samples"] = 0
        if self._is_rationed or terms["claim"].sum() > 1:
            ration(book, self._overlaps)
            self._is_rationed = terms["claim"].sum() > 1
        for watch in book.watches.values():
            add_up_boosts(terms, book.accounts, watch.first_links, watch.links, watch.boosts)

    def forecast(self, now: float) -> None:
        terms = self.book.term_records
        terms["since"][(terms["lists"] > 0) & (terms["since"] > now)] = now
        length = terms["end"] - np.maximum(terms["start"], np.minimum(terms["since"], now))
        ends = terms["end"] - np.maximum(_EARLY * length, np.minimum(_EARLY_SECONDS, length / 10))
        starts, since = np.maximum(terms["start"], now), np.where(terms["lists"] > 0, terms["since"], 0.0)
        for policies, own in self.book.terms_sharing.items():
            forecast = self.traffic[policies].forecast(now, since[own], starts[own], ends[:, own])
            terms["lists_ahead"][own], terms["lists_to_aim"][own], terms["lists_to_be_safe"][own] = forecast
