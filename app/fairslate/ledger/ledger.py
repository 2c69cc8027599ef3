"""A web worker's ledger: the pacer on the server's clock. A request takes its lock, and never waits for the store."""

import pickle
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fairslate.catalog.catalog import Catalog
from fairslate.catalog.store import deliveries
from fairslate.catalog.stored_contracts import StoredContract
from fairslate.domain.contracts import Contract
from fairslate.domain.errors import NotFoundError, listing, quoted
from fairslate.domain.periods import Period
from fairslate.ledger import exchange
from fairslate.ledger.book import Book
from fairslate.ledger.exposure import WaitingExposure
from fairslate.ledger.outbox import Outbox
from fairslate.ledger.pacer import BookPacer
from fairslate.ledger.posting import Posting
from fairslate.ledger.terms import Signed, Statement
from fairslate.ledger.watch import Watch

_SETTLING_SECONDS = 1.6  # after a period's end, by when every worker has written its last totals
_LESSONS_A_BATCH = 100


class _Allowance:
    """Holds some work to a small part of the time, after a first burst. Many accounts need a larger part."""

    LEAST_PART, PART_AN_ACCOUNT, MOST_PART, BURST_SECONDS = 0.01, 2e-6, 0.1, 0.2

    def __init__(self) -> None:
        self._free_at = 0.0

    def remains(self) -> bool:
        return self._free_at <= time.monotonic()

    @contextmanager
    def spending(self, accounts: int) -> Iterator[None]:
        started, part = time.thread_time(), min(max(self.LEAST_PART, accounts * self.PART_AN_ACCOUNT), self.MOST_PART)
        yield
        earliest = time.monotonic() - self.BURST_SECONDS / part
        self._free_at = max(self._free_at, earliest) + (time.thread_time() - started) / part


class LiveLedger:
    def __init__(self, catalog: Catalog, data_dir: Path) -> None:
        self.catalog = catalog
        self.lock = threading.RLock()
        self.outbox = Outbox(catalog.database, data_dir / "unsent")
        self.pacer = BookPacer(self._close_book)
        self.exposure = WaitingExposure()
        self.contracts: dict[str, Signed] = {}
        self.has_read_store = False
        self.has_news = threading.Event()  # wakes the thread that talks to the store
        self._generation = b""
        self._parsed: dict[StoredContract, Signed] = {}
        self._learning, self._pricing = _Allowance(), _Allowance()

    def watch(self, policy: str | None) -> Watch | None:
        return self.book().watches.get(policy or "")

    def note(self, posting: Posting) -> Posting:
        return posting

    def copy(self) -> bytes:
        """The watches as they stand, for `Copy`."""
        with self.lock:
            return pickle.dumps(self.book().watches)

    def commit(self, postings: Sequence[Posting]) -> None:
        """Raises `CapReachedError`, and counts nothing, if these lists must not be sent."""
        with self.lock:
            now = time.time()
            book = self.book(now)
            self.pacer.enter(postings, now)
            for posting in postings:
                self.exposure.add(posting, now)
                if posting.lesson and self._learning.remains():
                    with self._learning.spending(book.size):
                        self.pacer.learn(posting)
            if book.size:
                self.reprice(now)

    def reprice(self, now: float) -> None:
        if self._pricing.remains():
            with self._pricing.spending(self.pacer.book.size):
                self.pacer.reprice(now)

    def book(self, now: float | None = None) -> Book:
        """Of the contracts in force."""
        now = now or time.time()
        if self.catalog.contracts.generation.shared[:] != self._generation or now >= self.pacer.book.turns_at:
            with self.lock:
                self._follow_contracts(now)
                self.pacer.advance(now)
        return self.pacer.book

    def signed(self, name: str) -> Signed:
        self.book()
        if signed := self.contracts.get(name):
            return signed
        raise NotFoundError(f"there is no contract {quoted(name)}; there are: {listing(self.contracts)}")

    def statements(self, wanted: Sequence[tuple[Signed, Period]]) -> list[Statement]:
        """Present periods come from the book once it knows their totals, and others from the store."""
        found: dict[int, Statement] = {}
        with self.lock:
            now = time.time()
            book = self.book(now)
            self.pacer.settle(now)
            self.reprice(now)
            self.pacer.forecast(now)
            for at, (signed, period) in enumerate(wanted):
                term = book.terms.get(signed.name)
                if term and term.period == period and not book.term_records["is_blind"][term.number]:
                    found[at] = book.statement(term)
        if others := {at: pair for at, pair in enumerate(wanted) if at not in found}:
            ended = max((period.end for _, period in others.values() if period.end <= now), default=0.0)
            time.sleep(max(ended + _SETTLING_SECONDS - now, 0))  # or a kept contract might be called missed
            stored = deliveries.totals(
                self.catalog.database, [(*exchange.period_key(*pair), 0) for pair in others.values()]
            )
            found.update(zip(others, exchange.stored_statements(list(others.values()), stored, now), strict=True))
        return [found[at] for at in range(len(wanted))]

    def _follow_contracts(self, now: float) -> None:
        generation = self.catalog.contracts.generation.shared[:]
        if generation == self._generation:
            return
        published = self.catalog.contracts.published()
        if published is not None and set(published) != self._parsed.keys():
            self._parsed = {
                stored: self._parsed.get(stored)
                or Signed(stored.name, Contract.model_validate_json(stored.body), stored.version, stored.first_version)
                for stored in published
            }
            self.contracts = {signed.name: signed for signed in self._parsed.values()}
            self.pacer.sign(self.contracts.values(), now)
            if not self.has_read_store:
                self.pacer.book.term_records["is_blind"] = True
                self.pacer.settle(now)
        self._generation = generation

    def _close_book(self, book: Book) -> None:
        self.outbox.put(exchange.take_unsent(book, time.time(), self.outbox.sealed))
        self.has_news.set()


class Copy:
    """A worker's watches in a bulk process, where the lists of one batch use up the caps' room among themselves."""

    def __init__(self, pickled: bytes) -> None:
        self._watches: dict[str, Watch] = pickle.loads(pickled)
        self._lessons = _LESSONS_A_BATCH

    def watch(self, policy: str | None) -> Watch | None:
        return self._watches.get(policy or "")

    def note(self, posting: Posting) -> Posting:
        if watch := self._watches.get(posting.policy):
            watch.take_room(posting.impressions_in(watch)[0])
        self._lessons -= 1
        return posting.detached(with_lesson=self._lessons >= 0)
