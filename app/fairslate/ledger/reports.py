"""What the ledger's stored totals say: exposure by value and time, and a contract's progress."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from datetime import tzinfo
from typing import NamedTuple

import msgspec

from fairslate.catalog.store import deliveries, spans
from fairslate.catalog.store.bulk import stored_text, text_of_key
from fairslate.catalog.store.database import Database
from fairslate.catalog.store.spans import Span
from fairslate.domain.errors import LimitExceededError
from fairslate.domain.periods import CalendarUnit, calendar_period, instant_text
from fairslate.domain.spreadsheets import as_plain_text
from fairslate.ledger.exchange import Mark, period_key
from fairslate.ledger.exposure import UNNAMED
from fairslate.ledger.terms import Statement
from fairslate.wire.contracts import AccountProgress, ExposureResponse, ExposureRow, ProgressResponse

MOST_ROWS = 1_000_000
USUAL_ACCOUNTS = 1000  # in a contract's progress, unless some are named
CSV_COLUMNS = ("start", "group", "impressions", "exposure", "share", "end")


class ExposureQuery(NamedTuple):
    policy: str
    by: str
    start: float
    end: float
    interval: CalendarUnit | None
    zone: tzinfo
    version: int | None


def exposure_report(database: Database, query: ExposureQuery) -> ExposureResponse:
    """A stored span is never split: it counts whole, and every start and end says what was really added up."""
    rows: list[ExposureRow] = []
    with deliveries.snapshot(database) as connection:
        stored = spans.spans_between(connection, [query.policy], query.by, query.version, query.start, query.end)
        for interval in _intervals(stored, query):
            room = MOST_ROWS - len(rows)
            values = spans.values_between(connection, query.policy, query.by, query.version, *interval[:2], room + 1)
            if len(values) > room:
                raise LimitExceededError(f"the report has over {MOST_ROWS} rows; shorten it, or lengthen its interval")
            start, end = instant_text(interval.start, query.zone), instant_text(interval.end, query.zone)
            rows += [
                {
                    "start": start,
                    "end": end,
                    "group": None if key == UNNAMED else text_of_key(key, long_name),
                    "impressions": int(impressions),
                    "exposure": exposure,
                    "share": exposure / (interval.exposure or 1.0),
                }
                for key, long_name, impressions, exposure in sorted(values, key=lambda row: (-row[3], row[0]))
            ]
    return {
        "policy": query.policy,
        "by": query.by,
        "from": instant_text(stored[0].start, query.zone) if stored else None,
        "to": instant_text(max(span.end for span in stored), query.zone) if stored else None,
        "lists": int(sum(span.lists for span in stored)),
        "exposure": sum(span.exposure for span in stored),
        "rows": rows,
    }


def _intervals(stored: Sequence[Span], query: ExposureQuery) -> Iterator[Span]:
    """The calendar's intervals, with each edge moved to the end of any span that lies across it."""
    current, last_end = None, 0
    for span in stored:
        if current and span.start < current.end:
            current = Span(
                current.start, max(current.end, span.end), current.lists + span.lists, current.exposure + span.exposure
            )
            continue
        if current:
            yield current
            last_end = current.end
        start, end = (
            calendar_period(span.start, query.interval, query.zone) if query.interval else (span.start, query.end)
        )
        start = max(start, last_end, min(span.start, query.start))
        end = min(end, query.end if query.interval else stored[-1].end)
        current = Span(int(start), int(max(end, span.end)), span.lists, span.exposure)
    if current:
        yield current


def as_csv(report: ExposureResponse) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, CSV_COLUMNS)
    writer.writeheader()
    writer.writerows({**row, "group": as_plain_text(row["group"] or "")} for row in report["rows"])
    return text.getvalue().encode()


def stored_marks(database: Database, statement: Statement) -> list[Mark]:
    bodies = deliveries.marks_of(database, period_key(statement.signed, statement.period))
    return [msgspec.json.decode(body, type=Mark) for body in bodies]


def progress(statement: Statement, marks: list[Mark], now: float, groups: Collection[str] = ()) -> ProgressResponse:
    """The marks, between a first one at nothing and a last one at the statement's totals."""
    contract, (start, end), term = statement.signed.contract, statement.period, statement.term
    totals = dict(zip(statement.groups, statement.accounts[list(deliveries.TOTALS)].tolist(), strict=True))
    marked = sorted(totals.keys() & groups) if groups else sorted(totals)[:USUAL_ACCOUNTS]
    last = Mark(
        min(now, end),
        float(term["lists"]),
        float(term["exposure"]),
        {stored_text(group): totals[group] for group in marked},
    )
    marks = [Mark(start, 0, 0, {}), *(mark for mark in marks if start < mark.at < last.at), last] if last.lists else []

    def account(group: str) -> AccountProgress:
        own = [mark.accounts.get(stored_text(group), (0.0, 0.0, 0.0)) for mark in marks]
        if term["is_count"]:
            bases = [(mark.at - start) / (end - start) for mark in marks]
        else:
            bases = [rival for _, _, rival in own] if contract.protected else [mark.exposure for mark in marks]
        delivered = [impressions if term["is_count"] else exposure for impressions, exposure, _ in own]
        return {"group": group, "delivered": delivered, "scheduled": [contract.promised * base for base in bases]}

    zone = contract.zone
    return {
        "name": statement.signed.name,
        "period": {"start": instant_text(start, zone), "end": instant_text(end, zone)},
        "times": [instant_text(mark.at, zone) for mark in marks],
        "lists": [int(mark.lists) for mark in marks],
        "unit": "impressions" if term["is_count"] else "exposure",
        "accounts": list(map(account, marked)),
    }
