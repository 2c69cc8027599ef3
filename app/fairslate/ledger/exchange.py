"""Between a book and the store: what the book has to tell, and what it learns of the other workers."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from fairslate.catalog.store.bulk import stored_key, stored_text, text_of_key
from fairslate.catalog.store.deliveries import OUTLOOK, TOTALS, Additions, PeriodKey, Totals
from fairslate.domain.periods import Period
from fairslate.ledger.arrays import ENOUGH_SAMPLES, Numbers
from fairslate.ledger.book import Book
from fairslate.ledger.terms import Signed, Statement, empty_statement

STEPS = 40  # marks in a period
ACCOUNTS_A_STEP = 1000  # a contract with more is marked less often, so that its marks take no more room

_OUTLOOKS_A_FLUSH = 500


class Mark(msgspec.Struct, array_like=True):
    """A term's running totals at one time. Each account that has had anything has its TOTALS."""

    at: float
    lists: float
    exposure: float
    accounts: dict[str, list[float]]


def period_key(signed: Signed, period: Period) -> PeriodKey:
    return stored_text(signed.identity), round(period.start * 1000)


def take_unsent(book: Book, now: float, turn: int) -> Additions:
    """All that the store has yet to be told, and in each `turn` the outlooks of some other accounts."""
    terms, accounts = book.term_records, book.accounts
    keys = [period_key(term.signed, term.period) for term in book.terms.values()]

    def rows(numbers: Numbers, fields: Sequence[str]) -> list[tuple[Any, ...]]:
        columns = accounts[["term", *fields]][numbers].tolist()
        return [
            (*keys[term], *stored_key(book.groups[number]), *values)
            for number, (term, *values) in zip(numbers.tolist(), columns, strict=True)
        ]

    unsent = [f"unsent_{name}" for name in TOTALS]
    changed = np.flatnonzero((accounts[unsent[0]] != 0) | (accounts[unsent[2]] != 0) | ~accounts["is_stored"])
    is_new = np.bincount(accounts["term"][~accounts["is_stored"]], minlength=len(terms)) > 0
    busy = (terms["unsent_lists"] > 0) | is_new
    sums = terms[["unsent_lists", "unsent_exposure"]].tolist()
    is_informed = accounts["samples"] >= np.where(np.isnan(accounts["stored_boost"]), 1, ENOUGH_SAMPLES)
    informed = np.flatnonzero(is_informed & busy[accounts["term"]])
    turns = len(informed) // _OUTLOOKS_A_FLUSH + 1
    additions = Additions(
        periods=[(*keys[number], *sums[number]) for number in np.flatnonzero(busy).tolist()],
        accounts=rows(changed, unsent),
        outlooks=rows(informed[turn % turns :: turns], OUTLOOK),
        marks=_marks_due(book, keys, now),
    )
    accounts["is_stored"] = True
    for name in unsent:
        accounts[name] = 0
    terms["unsent_lists"] = terms["unsent_exposure"] = 0
    return additions


def _marks_due(book: Book, keys: list[PeriodKey], now: float) -> list[tuple[Any, ...]]:
    records, terms = book.term_records, list(book.terms.values())
    steps = ((now - records["start"]) / (records["end"] - records["start"]) * STEPS).astype(np.int64)
    is_due = (steps > records["marked_step"]) & (steps < STEPS) & (records["lists"] > 0) & ~records["is_unread"]
    totals, rows = book.accounts[list(TOTALS)], []
    for number in np.flatnonzero(is_due).tolist():
        own = np.fromiter(terms[number].accounts.values(), np.int64)
        served = own[(totals["impressions"][own] > 0) | (totals["rival_exposure"][own] > 0)]
        stride = max(1, math.ceil(len(served) / ACCOUNTS_A_STEP))
        if stride <= STEPS and steps[number] // stride > records["marked_step"][number] // stride:
            groups = (stored_text(book.groups[account]) for account in served.tolist())
            marked = dict(zip(groups, totals[served].tolist(), strict=True))
            mark = Mark(now, float(records["lists"][number]), float(records["exposure"][number]), marked)
            rows.append((*keys[number], int(steps[number]), msgspec.json.encode(mark).decode()))
    records["marked_step"][is_due] = steps[is_due]
    return rows


def absorb(book: Book, stored: Totals) -> None:
    """Set the book to the store's totals and its own unsent ones. `stored` is by the number of the term."""
    records, terms = book.term_records, list(book.terms.values())
    if stored.periods:
        at, lists, exposure = np.array(stored.periods).T
        at = at.astype(np.int64)
        records["lists"][at] = lists + records["unsent_lists"][at]
        records["exposure"][at] = exposure + records["unsent_exposure"][at]
    found = [(book.account(terms[row[0]], text_of_key(row[1], row[2])), row[3:]) for row in stored.accounts]
    if found := [pair for pair in found if pair[0] is not None]:
        accounts, numbers = book.accounts, np.array([number for number, _ in found])
        columns = dict(zip((*TOTALS, *OUTLOOK), np.array([row for _, row in found], np.float64).T, strict=True))
        for name in TOTALS:
            accounts[name][numbers] = columns[name] + accounts[f"unsent_{name}"][numbers]
        accounts["is_stored"][numbers] = True
        # A worker that has seen enough goes by its own lists. So does the one that wrote the outlook.
        adopts = ~np.isnan(columns["boost"]) & (accounts["experience"][numbers] < ENOUGH_SAMPLES)
        adopts &= (accounts["samples"][numbers] == 0) | ~np.isnan(accounts["stored_boost"][numbers])
        accounts["stored_boost"][numbers[adopts]] = columns["boost"][adopts]
        for name in OUTLOOK:
            accounts[name][numbers[adopts]] = columns[name][adopts]
    records["is_unread"] = records["is_blind"] = False


def stored_statements(wanted: Sequence[tuple[Signed, Period]], stored: Totals, now: float) -> list[Statement]:
    """For periods that are not in the book."""
    sums = {at: rest for at, *rest in stored.periods}
    rows: list[dict[str, list[float]]] = [{} for _ in wanted]
    for at, key, long_name, *values in stored.accounts:
        rows[at][text_of_key(key, long_name)] = values
    statements = []
    for at, (signed, period) in enumerate(wanted):
        statement = empty_statement(signed, period, now, rows[at])
        statement.term["lists"], statement.term["exposure"] = sums.get(at, (0, 0))
        nothing = [0] * len(TOTALS) + [None] * len(OUTLOOK)
        table = np.array([rows[at].get(group, nothing) for group in statement.groups], np.float64)
        for name, column in zip((*TOTALS, *OUTLOOK), table.T, strict=False):
            statement.accounts[name] = 0 if name == "boost" else column
        statements.append(statement)
    return statements
