"""One version of a collection, as requests see it."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairslate.catalog.index.analysis import DEFAULT_LANGUAGE, analyser
from fairslate.catalog.index.arrays import Ints, Mask
from fairslate.catalog.index.changes import Segments
from fairslate.catalog.index.keys import DuplicateKeyError
from fairslate.catalog.index.postings import Postings
from fairslate.catalog.index.segment import Segment, build_segment
from fairslate.catalog.index.table import ChangedTable, SegmentTable
from fairslate.domain.definitions import Definitions
from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.domain.items import ItemId, ItemTable, StoredItem
from fairslate.domain.nesting import refuse_cycles


class Part(NamedTuple):
    """A segment whose rows start at `first_row` of the table. `removed` has the postings of those not `live`."""

    segment: Segment
    first_row: int
    live: Mask
    removed: Postings | None


class Collection:
    """It never changes, so a request that holds one sees no half of a write. In memory it has no name and version 0."""

    def __init__(self, name: str, version: int, language: str, groups: Definitions, index: Segments) -> None:
        self.name = name
        self.version = version
        self.language = language
        self.groups = groups
        self.index = index
        self.analyse = analyser(language)
        base, changes = index
        self.size = len(base) + (len(changes.delta) - len(changes.dead) if changes else 0)
        # The first use of an attribute or a group takes a pass over all items, whose result the table keeps.
        self.used: set[Hashable] = set()

    @classmethod
    def of(
        cls, items: Iterable[StoredItem], language: str = DEFAULT_LANGUAGE, groups: Definitions | None = None
    ) -> Collection:
        refuse_cycles(groups or {})
        try:
            return cls("", 0, language, groups or {}, Segments(build_segment(items, language)))
        except DuplicateKeyError as error:
            raise InvalidRequestError(
                f"duplicate id {quoted(error.key)}, at positions {error.first_row} and {error.second_row}"
            ) from None

    @cached_property
    def table(self) -> ItemTable:
        base, changes = self.index
        return ChangedTable(base, changes) if changes else SegmentTable(base)

    @cached_property
    def live(self) -> Mask:
        """Which of the table's rows hold an item."""
        return np.ones(self.size, np.bool_) if self.table.live is None else self.table.live

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        base, changes = self.index
        removed = changes.removed if changes and len(changes.dead) else None
        first = Part(base, 0, self.live[: len(base)], removed)
        if changes and len(changes.delta):
            return first, Part(changes.delta, len(base), self.live[len(base) :], None)
        return (first,)

    @cached_property
    def mean_length(self) -> float:
        """Of the items' texts, in terms."""
        tokens = sum(int(part.segment.lengths.sum(where=part.live)) for part in self.parts)
        return tokens / self.size if tokens else 1.0

    def rows_of(self, ids: Sequence[ItemId]) -> Ints:
        """The table's row for each id, or -1."""
        return self.table.rows_of(ids)


def warm_up() -> None:
    """Compile or load all that building, changing and reading an index need."""
    items = [StoredItem(id=number, text="warm", attributes={"size": number}) for number in range(64)]
    index = Collection.of(items).index.updated(build_segment(items[:1], DEFAULT_LANGUAGE))
    Collection("", 0, DEFAULT_LANGUAGE, {}, index).table.top_rows("size", 1, 2)
