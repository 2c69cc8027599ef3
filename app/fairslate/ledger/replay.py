"""The pacer on a caller's clock, with no store: for files and for Python. The same lists give the same boosts."""

import math
from collections.abc import Mapping

from fairslate.domain.contracts import Contract
from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.periods import instant_text
from fairslate.ledger.book import Book
from fairslate.ledger.pacer import BookPacer
from fairslate.ledger.posting import Posting
from fairslate.ledger.terms import Signed, Statement, empty_statement
from fairslate.ledger.watch import Watch

POLICY = ""  # every list counts for every contract

_ACCOUNTS_A_LIST = 500  # so many are priced after a list, on average


class Replay:
    def __init__(self, contracts: Mapping[str, Contract]) -> None:
        self.contracts = [
            Signed(name, each.model_copy(update={"policies": [POLICY]})) for name, each in contracts.items()
        ]
        self.pacer = BookPacer(self._close_book)
        self.now = -math.inf
        self._finished: list[Statement] = []
        self._unpriced = 0

    def advance(self, now: float) -> None:
        """To the time of the next list."""
        if now < self.now:
            raise InvalidRequestError(f"time: {instant_text(now)} is before the last list's, {instant_text(self.now)}")
        is_first, self.now = self.now == -math.inf, now
        if is_first:
            self.pacer.sign(self.contracts, now)
        self.pacer.advance(now)

    def watch(self, policy: str | None) -> Watch | None:
        return self.pacer.book.watches.get(POLICY)

    def note(self, posting: Posting) -> Posting:
        """Raises `CapReachedError` if the list must be planned again."""
        posting = posting._replace(policy=POLICY)
        self.pacer.enter([posting], self.now)
        self.pacer.learn(posting)
        self._unpriced += 1
        if self._unpriced * _ACCOUNTS_A_LIST >= self.pacer.book.size:
            self.pacer.reprice(self.now)
            self._unpriced = 0
        return posting

    def statements(self) -> list[Statement]:
        """Of each period in which a list fell, and the nearest one of a contract that had none, by contract."""
        self.pacer.settle(self.now)
        book = self.pacer.book
        found: dict[str, list[Statement]] = {signed.name: [] for signed in self.contracts}
        for statement in [*self._finished, *map(book.statement, book.terms.values())]:
            if statement.term["lists"]:
                found[statement.signed.name].append(statement)
        return [
            statement
            for signed in self.contracts
            for statement in found[signed.name]
            or [empty_statement(signed, signed.contract.period_at(self.now), self.now)]
        ]

    def _close_book(self, book: Book) -> None:
        self._finished += [book.statement(term) for term in book.terms.values() if term.period.end <= self.now]
