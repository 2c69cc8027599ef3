"""The thread that keeps a worker's ledger and the store in step."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from fairslate.catalog.store import deliveries, spans
from fairslate.catalog.store.bulk import stored_text
from fairslate.catalog.store.records import newest_versions
from fairslate.domain.errors import FairslateError, StoreFormatError, StoreUnavailableError
from fairslate.ledger import exchange
from fairslate.ledger.book import Book
from fairslate.ledger.exposure import WaitingExposure
from fairslate.ledger.ledger import LiveLedger
from fairslate.ledger.terms import identity_of
from fairslate.ledger.traffic import HISTORY

SYNC_SECONDS = 0.6
TIDY_SECONDS = 600.0
LAST_SYNC_SECONDS = 3.0
_ACTIVE_SECONDS = 5.0  # for so long after its last flush, a worker is taken to be serving

_log = logging.getLogger(__name__)


class Sync:
    def __init__(self, ledger: LiveLedger, after_round: Callable[[], None]) -> None:
        self._ledger, self._database = ledger, ledger.catalog.database
        self._after_round = after_round
        self._change = 0  # up to which the book has the store's totals
        self._recalled: set[frozenset[str]] = set()
        self._tidy_at = 0.0
        self._is_failing = False
        self._stopping, self._wake = False, ledger.has_news
        self._thread = threading.Thread(target=self._run, name="fairslate-ledger", daemon=True)

    def start(self) -> None:
        """The first round comes before the first list, so that caps and boosts go on from where they were."""
        try:
            self._ledger.outbox.send_what_was_set_aside()
            self.round()
        except StoreFormatError:
            raise
        except StoreUnavailableError as error:
            _log.warning("starting without the ledger's totals: %s", error)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join(LAST_SYNC_SECONDS)
        self._seal()
        self._ledger.outbox.set_aside()

    def round(self) -> None:
        ledger = self._ledger
        if not ledger.outbox.flushes:  # While one waits, new totals add up in place, in bounded memory.
            self._seal()
        with ledger.lock:
            book, sealed = ledger.book(), ledger.outbox.sealed
        for change in ledger.outbox.send():
            if change == self._change + 1:  # Nobody else has written.
                self._change = change
        ledger.catalog.contracts.catch_up()
        if ledger.book() is book:
            self._read(book, sealed)
        self._after_round()

    def _run(self) -> None:
        while not self._stopping:
            self._wake.wait(SYNC_SECONDS - time.monotonic() % SYNC_SECONDS)
            self._wake.clear()
            if not self._stopping:
                self._attempt()
        self._seal()
        with suppress(FairslateError):
            self._ledger.outbox.send()

    def _attempt(self) -> None:
        try:
            self.round()
            if time.monotonic() >= self._tidy_at:
                self._tidy()
        except Exception as error:  # Whatever went wrong, the totals must go on being sent.
            if not self._is_failing:
                _log.warning(
                    "the ledger's totals wait in memory: %s", error, exc_info=not isinstance(error, FairslateError)
                )
            self._is_failing = True
        else:
            self._is_failing = False

    def _seal(self) -> None:
        ledger = self._ledger
        with ledger.lock:
            now = time.time()
            book = ledger.book(now)
            ledger.pacer.settle(now)
            additions = exchange.take_unsent(book, now, ledger.outbox.sealed)
            exposure, ledger.exposure = ledger.exposure, WaitingExposure()
        additions.spans = exposure.rows()
        with ledger.lock:
            ledger.outbox.put(additions)

    def _read(self, book: Book, sealed: int) -> None:
        ledger, terms = self._ledger, book.term_records
        unread = terms["is_unread"].copy()
        wanted = [
            (*exchange.period_key(term.signed, term.period), 0 if unread[term.number] else self._change)
            for term in book.terms.values()
        ]
        stored = deliveries.totals(self._database, wanted, None if unread.any() else self._change)
        others = (
            deliveries.count_writers(self._database, time.time() - _ACTIVE_SECONDS, ledger.outbox.writer)
            if book.has_caps
            else 0
        )
        pasts = {}
        for policies in book.terms_sharing.keys() - self._recalled:
            with self._database.reading() as connection:
                pasts[policies] = spans.spans_between(
                    connection, policies, spans.ALL_LISTS, None, time.time() - HISTORY, time.time()
                )
        with ledger.lock:
            now = time.time()
            if ledger.book(now) is not book or ledger.outbox.sealed != sealed:
                return  # Totals have left the book that the store did not have yet.
            ledger.pacer.settle(now)
            before = terms["lists"].copy()
            exchange.absorb(book, stored)
            elsewhere = np.where(unread, 0, terms["lists"] - before)
            terms["new_lists"] += elsewhere
            for policies, own in book.terms_sharing.items():
                if policies in pasts:
                    ledger.pacer.traffic[policies].recall(
                        [(span.start, min(span.end, now), span.lists) for span in pasts[policies]]
                    )
                if (lists := elsewhere[own].max()) > 0:
                    ledger.pacer.traffic[policies].add(now, lists)
            self._change, self._recalled, ledger.has_read_store = stored.change, set(book.terms_sharing), True
            book.share_room(1 + others)
            ledger.reprice(now)

    def _tidy(self) -> None:
        """A little at a time, as this thread must soon flush again."""
        if spans.roll_up(self._database, time.time()):
            return
        self._ledger.outbox.send_what_was_set_aside()
        with deliveries.snapshot(self._database) as connection:
            deleted = deliveries.contracts_with_totals(connection)
            deleted -= {
                stored_text(identity_of(name, first)) for name, _, first, _ in newest_versions(connection, "contract")
            }
        deliveries.tidy(self._database, deleted, time.time())
        self._tidy_at = time.monotonic() + TIDY_SECONDS
