"""Exposure by policy version, quarter of an hour and value, until it is written to the store."""

import logging
import math
from dataclasses import dataclass, field

from fairslate.catalog.store.bulk import stored_key, stored_text
from fairslate.catalog.store.deliveries import SpanRows
from fairslate.catalog.store.spans import ALL_LISTS, FINEST_SPAN
from fairslate.ledger.posting import Posting

MOST_VALUES_WAITING = 1_000_000  # about 200 MB
UNNAMED = '"'  # the key, which no text has, of the values past that

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Span:
    lists: int = 0
    exposure: float = 0.0
    # Impressions are the real part and exposure the imaginary one, so that one addition counts both.
    values: dict[str | None, complex] = field(default_factory=dict)


class WaitingExposure:
    def __init__(self) -> None:
        self._spans: dict[tuple[str, int, int, str], _Span] = {}
        self._values = 0

    def add(self, posting: Posting, now: float) -> None:
        start, exposure = int(now) // FINEST_SPAN * FINEST_SPAN, math.fsum(posting.weights)
        for attribute, cells in ((ALL_LISTS, []), *posting.reported.items()):
            key = posting.policy, start, posting.version, attribute
            span = self._spans.get(key) or self._spans.setdefault(key, _Span())
            span.lists += 1
            span.exposure += exposure
            values, before, is_full = span.values, len(span.values), self._values >= MOST_VALUES_WAITING
            for cell, weight in zip(cells, posting.weights, strict=False):
                for value in cell:
                    kept = None if is_full and value not in values else value
                    values[kept] = values.get(kept, 0) + (1 + weight * 1j)
            self._values += len(values) - before

    def rows(self) -> list[SpanRows]:
        if any(None in span.values for span in self._spans.values()):
            _log.warning("too many values waited for the store; reports show some exposure under a null group")
        return [
            SpanRows(
                {
                    "policy": stored_text(policy),
                    "start": start,
                    "seconds": FINEST_SPAN,
                    "version": version,
                    "attribute": stored_key(attribute)[0],
                },
                span.lists,
                span.exposure,
                [
                    (*((UNNAMED, None) if value is None else stored_key(value)), got.real, got.imag)
                    for value, got in span.values.items()
                ],
            )
            for (policy, start, version, attribute), span in self._spans.items()
        ]
