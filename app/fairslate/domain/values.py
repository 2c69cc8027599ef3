"""An attribute's values are text. This reads them as numbers or instants where a rule compares them."""

import math
import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NO_VALUE = frozenset(("", "-", "?", "n/a", "na", "nan", "nat", "none", "null", "unknown", "\\n"))


def number_of(text: str) -> float:
    """NaN where it is none."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def instant_of(text: str) -> float:
    """Seconds since 1970 of an ISO date or instant, which is UTC unless it has an offset. NaN where it is none."""
    text = text.strip().upper().replace(" UTC", "Z")
    try:
        moment = datetime.fromisoformat(text if _DATE.match(text) else "")
    except ValueError:
        return math.nan
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def stands_for_no_value(text: str) -> bool:
    return text.strip().casefold() in _NO_VALUE


def without_spare_zeros(text: str) -> str:
    """`0.00` as `0`. All else stays as it is, as `007` may be a code and `1.10` a version."""
    return text.partition(".")[0] if re.fullmatch(r"-?(0|[1-9]\d*)\.0+", text) else text


def _readable(text: str) -> str:
    if math.isnan(instant_of(text)):
        raise ValueError("it is not an ISO date or instant, such as 2026-12-21 or 2026-12-21T09:30:00+01:00")
    return text


IsoInstant = Annotated[str, Field(max_length=100), AfterValidator(_readable)]
