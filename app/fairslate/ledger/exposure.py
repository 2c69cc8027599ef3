"""Exposure by policy version, quarter of an hour and value, until it is written to the store."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from fairslate.catalog.store.bulk import stored_key, stored_keys, stored_text
from fairslate.catalog.store.deliveries import SpanRows
from fairslate.catalog.store.spans import ALL_LISTS, FINEST_SPAN
from fairslate.domain.columns import Cell, Column, Positions
from fairslate.ledger.arrays import Floats
from fairslate.ledger.posting import Posting, StoredCells

MOST_VALUES_WAITING = 1_000_000  # about 200 MB
UNNAMED = '"'  # the key, which no text has, of the values past that

_MOST_LISTS_UNREAD = 5000

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Span:
    lists: int = 0
    exposure: float = 0.0
    # Impressions are the real part and exposure the imaginary one, so that one addition counts both.
    values: dict[str | None, complex] = field(default_factory=dict)
    # Lists whose values in a collection's column have yet to be looked up.
    column: Column | None = None
    rows: list[Positions] = field(default_factory=list)
    weights: list[Floats] = field(default_factory=list)


class WaitingExposure:
    def __init__(self) -> None:
        self._spans: dict[tuple[str, int, int, str], _Span] = {}
        self._values = self._unread = 0

    def add(self, posting: Posting, now: float) -> None:
        start = int(now) // FINEST_SPAN * FINEST_SPAN
        for attribute, cells in ((ALL_LISTS, None), *posting.reported.items()):
            key = posting.policy, start, posting.version, attribute
            span = self._spans.get(key) or self._spans.setdefault(key, _Span())
            span.lists += 1
            span.exposure += posting.exposure
            if isinstance(cells, StoredCells):
                if span.column is not cells.column or self._unread >= _MOST_LISTS_UNREAD:
                    self._look_up()
                span.column = cells.column
                span.rows.append(cells.rows)
                span.weights.append(posting.weights)
                self._unread += 1
            elif cells:
                self._credit(span, cells, (1 + 1j * posting.weights).tolist())

    def rows(self) -> list[SpanRows]:
        self._look_up()
        found = []
        for (policy, start, version, attribute), span in self._spans.items():
            key = {"policy": stored_text(policy), "start": start, "seconds": FINEST_SPAN, "version": version}
            unnamed = span.values.pop(None, None)
            got = np.array(list(span.values.values()), np.complex128)
            keys = stored_keys([value for value in span.values if value is not None])
            values = list(zip(*keys, got.real.tolist(), got.imag.tolist(), strict=True))
            if unnamed is not None:
                _log.warning("too many values waited for the store; reports show some exposure under a null group")
                values.append((UNNAMED, None, unnamed.real, unnamed.imag))
            found.append(SpanRows(key | {"attribute": stored_key(attribute)[0]}, span.lists, span.exposure, values))
        return found

    def _look_up(self) -> None:
        for span in self._spans.values():
            if span.column is not None and span.rows:
                rows, weights = np.concatenate(span.rows), np.concatenate(span.weights)
                codes, places = np.unique(span.column.codes.take(rows) * (rows >= 0), return_inverse=True)
                got = np.bincount(places) + 1j * np.bincount(places, weights)
                self._credit(span, map(span.column.cells.__getitem__, codes.tolist()), got.tolist())
                span.rows, span.weights = [], []
        self._unread = 0

    def _credit(self, span: _Span, cells: Iterable[Cell], amounts: list[complex]) -> None:
        values, before, is_full = span.values, len(span.values), self._values >= MOST_VALUES_WAITING
        for cell, amount in zip(cells, amounts, strict=True):
            for value in cell:
                kept = None if is_full and value not in values else value
                values[kept] = values.get(kept, 0) + amount
        self._values += len(values) - before
