"""The statements that read exposure by span of time, and that roll old spans up into longer ones."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from fairslate.catalog.store import bulk
from fairslate.catalog.store.database import Database
from fairslate.catalog.store.deliveries import LOCK
from fairslate.catalog.store.schema import span_values, spans
from fairslate.domain.periods import DAY, HOUR

FINEST_SPAN = 900  # seconds: the days of every time zone begin on a quarter of an hour
ROLL_UPS = ((3 * DAY, HOUR), (93 * DAY, DAY))  # from this age on, spans have this length
ALL_LISTS = ""  # in place of an attribute


class Span(NamedTuple):
    start: int
    end: int
    lists: float
    exposure: float


def _of(table: sa.Table, policies: Collection[str], attribute: str, version: int | None) -> list[Any]:
    wanted = [table.c.policy.in_(map(bulk.stored_text, policies)), table.c.attribute == bulk.stored_key(attribute)[0]]
    return wanted if version is None else [*wanted, table.c.version == version]


def spans_between(
    connection: sa.Connection, policies: Collection[str], attribute: str, version: int | None, start: float, end: float
) -> list[Span]:
    """Those that reach into that time, in order."""
    ends = spans.c.start + spans.c.seconds
    query = sa.select(spans.c.start, ends, sa.func.sum(spans.c.lists), sa.func.sum(spans.c.exposure)).where(
        *_of(spans, policies, attribute, version), spans.c.start > int(start) - DAY, spans.c.start < end, ends > start
    )
    rows = connection.execute(
        query.group_by(spans.c.start, spans.c.seconds).order_by(spans.c.start, spans.c.seconds.desc())
    )
    return [Span(*row) for row in rows]


def values_between(
    connection: sa.Connection, policy: str, attribute: str, version: int | None, start: int, end: int, limit: int
) -> list[tuple[str, str | None, float, float]]:
    """Each key with its long name, impressions and exposure, over the spans that start in that time."""
    table = span_values.c
    query = sa.select(
        table.key, sa.func.max(table.long_name), sa.func.sum(table.impressions), sa.func.sum(table.exposure)
    )
    query = query.where(*_of(span_values, [policy], attribute, version), table.start >= start, table.start < end)
    return [tuple(row) for row in connection.execute(query.group_by(table.key).limit(limit))]


def roll_up(database: Database, now: float) -> bool:
    """Merge the spans of one policy's oldest hour or day that is due. Says whether there was one."""
    for age, seconds in ROLL_UPS:
        due = sa.select(spans.c.policy, spans.c.start).where(
            spans.c.seconds < seconds, spans.c.start < int(now - age) // seconds * seconds
        )
        with database.reading() as connection:
            found = connection.execute(due.order_by(spans.c.start).limit(1)).first()
        if found:
            with database.writing(LOCK) as connection:
                _merge(
                    connection, {"policy": found.policy, "start": found.start // seconds * seconds, "seconds": seconds}
                )
            return True
    return False


def _merge(connection: sa.Connection, into: dict[str, Any]) -> None:
    inside = "policy = :policy AND start >= :start AND start < :start + :seconds AND seconds < :seconds"
    for table, sums in ((spans, ("lists", "exposure")), (span_values, ("impressions", "exposure"))):
        kept = [column.name for column in table.primary_key if column.name not in into]
        names = ["long_name"] if "long_name" in table.c else []
        fields = (
            [f":{name}" for name in into]
            + kept
            + [f"max({name})" for name in names]
            + [f"sum({name})" for name in sums]
        )
        source = f"SELECT {', '.join(fields)} FROM {table.name} WHERE {inside} GROUP BY {', '.join(kept)}"
        kinds = [sa.bindparam(name, type_=table.c[name].type) for name in into]
        connection.execute(
            bulk.insertion(table, [*into, *kept, *names, *sums], source, add=sums).bindparams(*kinds), into
        )
        connection.execute(table.delete().where(sa.text(inside).bindparams(*kinds)), into)
