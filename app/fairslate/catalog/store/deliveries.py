"""The statements that add to the ledger, and that read the contracts' totals."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from fairslate.catalog.store import bulk
from fairslate.catalog.store.database import Database
from fairslate.catalog.store.schema import accounts, marks, periods, span_values, spans, writers

TOTALS = ("impressions", "exposure", "rival_exposure")
OUTLOOK = ("boost", "supply", "natural_rate", "highest_rate", "lowest_rate", "best_rate")
LOCK = "ledger"

_PERIOD = ("contract", "start")
_ACCOUNT = (*_PERIOD, "key", "long_name")
_ALL_WRITERS = ""
_WRITERS_KEPT = 400 * 86400  # seconds: a flush that was set aside must still be known when it comes again
_PERIODS_MARKED = 7

PeriodKey = tuple[str, int]


class SpanRows(msgspec.Struct):
    """The rows of `values` hold a key, a long name, impressions and exposure."""

    key: dict[str, Any]
    lists: int
    exposure: float
    values: bulk.Rows


class Additions(msgspec.Struct):
    """Rows for the tables of these names. Each begins with its table's key."""

    periods: bulk.Rows = ()
    accounts: bulk.Rows = ()
    outlooks: bulk.Rows = ()
    marks: bulk.Rows = ()
    spans: Sequence[SpanRows] = ()


class Flush(msgspec.Struct):
    writer: str
    number: int
    at: float
    additions: Additions


class Totals(NamedTuple):
    """Each row begins with the place of its period among those asked for."""

    change: int
    periods: list[list[Any]]  # lists, exposure
    accounts: list[list[Any]]  # key, long name, TOTALS, OUTLOOK


@contextmanager
def snapshot(database: Database) -> Iterator[sa.Connection]:
    """A connection whose statements all see the same flushes."""
    with database.reading() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")  # The driver opens no transaction for a SELECT.
        yield connection


def add(database: Database, flush: Flush) -> int | None:
    """Returns the flush's `change`, or None if it was there already."""
    with database.writing(LOCK) as connection:
        at = {"at": int(flush.at)}
        bulk.upsert(connection, writers, ("writer", "flush"), [(_ALL_WRITERS, 1)], at, add=["flush"], replace=at)
        if _last_flush(connection, flush.writer) >= flush.number:
            return None
        bulk.upsert(
            connection, writers, ("writer", "flush"), [(flush.writer, flush.number)], at, replace=["flush", *at]
        )
        change = _last_flush(connection, _ALL_WRITERS)
        _add(connection, flush.additions, {"change": change})
    return change


def totals(database: Database, wanted: Sequence[tuple[str, int, int]], known: int | None = None) -> Totals:
    """What changed in each of these periods after its own `change`; nothing if the store is still at `known`."""
    with snapshot(database) as connection:
        change = _last_flush(connection, _ALL_WRITERS)
        if change == known or not wanted:
            return Totals(change, [], [])
        return Totals(
            change,
            bulk.changed_rows(connection, periods, _PERIOD, wanted, ("lists", "exposure")),
            bulk.changed_rows(connection, accounts, _PERIOD, wanted, ("key", "long_name", *TOTALS, *OUTLOOK)),
        )


def count_writers(database: Database, since: float, besides: str) -> int:
    others = writers.c.at >= since, writers.c.writer.not_in((besides, _ALL_WRITERS))
    with database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).where(*others)) or 0


def marks_of(database: Database, period: PeriodKey) -> list[str]:
    query = sa.select(marks.c.body).where(marks.c.contract == period[0], marks.c.start == period[1])
    with database.reading() as connection:
        return list(connection.scalars(query.order_by(marks.c.step)))


def tidy(database: Database, deleted: Collection[str], now: float) -> None:
    """Remove the totals of deleted contracts, the marks of all but the latest periods, and writers long gone."""
    marked = sa.select(marks.c.contract, marks.c.start).distinct().subquery()
    age = sa.func.row_number().over(partition_by=marked.c.contract, order_by=marked.c.start.desc())
    aged = sa.select(marked, age.label("age")).subquery()
    with database.reading() as connection:
        old = connection.execute(
            sa.select(aged.c.contract, aged.c.start).where(aged.c.age == _PERIODS_MARKED + 1)
        ).all()
    with database.writing(LOCK) as connection:
        connection.execute(writers.delete().where(writers.c.at < now - _WRITERS_KEPT, writers.c.writer != _ALL_WRITERS))
        for contract in deleted:
            for table in (periods, accounts, marks):
                connection.execute(table.delete().where(table.c.contract == contract))
        for contract, start in old:
            connection.execute(marks.delete().where(marks.c.contract == contract, marks.c.start <= start))


def contracts_with_totals(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(periods.c.contract).distinct()))


def _last_flush(connection: sa.Connection, writer: str) -> int:
    number: int | None = connection.scalar(sa.select(writers.c.flush).where(writers.c.writer == writer))
    return number or 0


def _add(connection: sa.Connection, new: Additions, change: dict[str, int]) -> None:
    sums = ("lists", "exposure")
    bulk.upsert(connection, periods, (*_PERIOD, *sums), new.periods, change, add=sums, replace=change)
    bulk.upsert(connection, accounts, (*_ACCOUNT, *TOTALS), new.accounts, change, add=TOTALS, replace=change)
    nothing = change | dict.fromkeys(TOTALS, 0)
    bulk.upsert(connection, accounts, (*_ACCOUNT, *OUTLOOK), new.outlooks, nothing, replace=[*OUTLOOK, *change])
    bulk.upsert(connection, marks, (*_PERIOD, "step", "body"), new.marks, {})
    for span in new.spans:
        bulk.upsert(connection, spans, sums, [(span.lists, span.exposure)], span.key, add=sums)
        bulk.upsert(connection, span_values, ("key", "long_name", *TOTALS[:2]), span.values, span.key, add=TOTALS[:2])
