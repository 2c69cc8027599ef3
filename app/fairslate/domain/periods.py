"""Instants, time zones and calendar periods. An instant is held as seconds since 1970, UTC."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fairslate.domain.errors import InvalidRequestError, quoted

CalendarUnit = Literal["hour", "day", "week", "month"]

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY

_YEARS = range(1970, 9000)


class Period(NamedTuple):
    """The end is left out."""

    start: float
    end: float


def zone_named(name: str | None) -> tzinfo:
    if name is None:
        return UTC
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InvalidRequestError(f"{quoted(name)} is no known time zone; use a name such as 'Europe/Paris'") from None


def exact_instant(text: str) -> float:
    """Read an ISO 8601 instant, which must say its offset from UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        hint = "; in a URL, write + as %2B" if " " in text[-6:] else ""
        raise InvalidRequestError(f"{quoted(text)} is no instant such as 2027-03-01T00:00:00+01:00{hint}") from None
    if moment.tzinfo is None:
        raise InvalidRequestError(f"{quoted(text)} has no offset from UTC; end it with one, such as Z or +01:00")
    if moment.year not in _YEARS:
        raise InvalidRequestError(f"{quoted(text)} is outside the years {_YEARS[0]} to {_YEARS[-1]}")
    return moment.timestamp()


def instant_text(instant: float, zone: tzinfo = UTC) -> str:
    return datetime.fromtimestamp(instant, zone).isoformat()


def calendar_period(instant: float, unit: CalendarUnit, zone: tzinfo) -> Period:
    """The hour, day, week (from Monday) or month that holds the instant, by the clocks of that zone."""
    local = datetime.fromtimestamp(instant, zone)
    if unit == "hour":
        start = round(instant - local.minute * 60 - local.second - local.microsecond / 1e6)
        return Period(start, start + HOUR)
    first = local.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit == "month":
        first = first.replace(day=1)
        following = (first + timedelta(days=32)).replace(day=1)
    else:
        first -= timedelta(days=first.weekday() if unit == "week" else 0)
        following = first + timedelta(days=7 if unit == "week" else 1)
    if following.timestamp() <= instant:  # the clocks have just gone back across midnight
        return calendar_period(following.timestamp(), unit, zone)
    return Period(first.timestamp(), following.timestamp())
