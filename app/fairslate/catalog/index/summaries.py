"""What prediction reads in place of the full postings: each term's strongest postings, and histograms of its counts.

The first needs no room of its own, because postings are stored strongest first. Importing kernels compiles them, so
they are imported on first use.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairslate.catalog.index.arrays import Arrays, Hashes, Ints, Longs, Mask
from fairslate.catalog.index.keys import Keys
from fairslate.catalog.index.postings import Postings, offsets_of
from fairslate.domain.columns import Column

# A histogram pays when it is much shorter than the postings. Any other term or attribute is tallied when asked for.
FEWEST_POSTINGS = 128
FEWEST_POSTINGS_A_VALUE = 4
MOST_ATTRIBUTES = 16

_POSTINGS_IN_A_SORT = 1 << 15


class Membership(NamedTuple):
    """Row r is in the groups `cell_groups[cell_offsets[c]:cell_offsets[c + 1]]`, where c is `codes[r]`."""

    codes: Ints
    cell_offsets: Longs
    cell_groups: Ints

    @classmethod
    def of(cls, column: Column) -> tuple[list[str], Membership]:
        """The column's values, sorted, as groups 0, 1, ... Rows without a value form one more group, the last."""
        values = sorted(column.holders)
        number = {value: place for place, value in enumerate(values)}
        cells = [[number[value] for value in cell] or [len(values)] for cell in column.cells]
        groups = np.array([group for cell in cells for group in cell], np.int32)
        return values, cls(column.codes, offsets_of([len(cell) for cell in cells]), groups)


class Histograms(NamedTuple):
    """For one attribute, term t has `bars[offsets[s]:offsets[s + 1]]`, where s is `slots[t]`, or -1 for none.

    A bar is (value, count, documents), with values numbered by `Membership.of`; `groups` says which group each is.
    """

    slots: Ints
    offsets: Longs
    bars: Ints
    groups: Ints


NO_HISTOGRAMS = Histograms(
    np.empty(0, np.int32), np.empty(0, np.int64), np.empty((0, 3), np.int32), np.empty(0, np.int32)
)


class Source(NamedTuple):
    """Postings to be tallied into so many groups: added or, with a sign of -1, taken away."""

    postings: Postings
    membership: Membership
    histograms: Histograms
    groups: int
    sign: int


class Summaries(NamedTuple):
    hashes: Hashes  # of the ids: they break ties between postings in the same way whatever the order of the rows
    slots: Ints
    attributes: Ints  # those that have histograms, as places among the segment's sorted attribute names
    offsets: Longs  # one row for each of them
    bars: Ints

    def arrays(self) -> Arrays:
        return self._asdict()

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Summaries:
        return cls(*(arrays[name] for name in cls._fields))

    def histograms(self, attribute_place: int, groups: Ints) -> Histograms:
        for offsets in self.offsets[self.attributes == attribute_place]:
            return Histograms(self.slots, offsets, self.bars, groups)
        return NO_HISTOGRAMS


def summarise(
    offsets: Longs, rows: Ints, counts: Ints, lengths: Ints, ids: Keys, attributes: Mapping[str, Column]
) -> Summaries:
    """Reorder each term's postings in place, strongest first, and build the histograms."""
    from fairslate.catalog.index import summary_kernels

    postings, hashes = Postings(offsets, rows, counts), ids.hashes()
    if len(rows):
        _put_strongest_first(postings, lengths, hashes)

    frequencies = np.diff(offsets)
    frequent = np.flatnonzero(frequencies >= FEWEST_POSTINGS).astype(np.int32)
    slots = np.full(len(frequencies), -1, np.int32)
    slots[frequent] = np.arange(len(frequent))

    columns = [attributes[name] for name in sorted(attributes)] if len(frequent) else []
    chosen = sorted(range(len(columns)), key=lambda place: len(columns[place].cells))[:MOST_ATTRIBUTES]
    bar_offsets = np.empty((len(chosen), len(frequent) + 1), np.int64)
    bars = [NO_HISTOGRAMS.bars]
    for row, place in enumerate(chosen):
        values, membership = Membership.of(columns[place])
        terms = np.where(frequencies[frequent] >= FEWEST_POSTINGS_A_VALUE * len(values), frequent, np.int32(-1))
        found = tally(terms, Source(postings, membership, NO_HISTOGRAMS, len(values) + 1, sign=1))
        bar_offsets[row] = found[:, summary_kernels.TERM].searchsorted(np.arange(len(frequent) + 1))
        bar_offsets[row] += sum(map(len, bars))
        bars.append(found[:, summary_kernels.GROUP :])
    return Summaries(hashes, slots, np.array(chosen, np.int32), bar_offsets, np.concatenate(bars))


def removed_postings(offsets: Longs, rows: Ints, counts: Ints, live: Mask) -> Postings:
    """The postings of the dead rows, which the histograms still include."""
    from fairslate.catalog.index import kernels

    terms = np.arange(len(offsets) - 1, dtype=np.int32)
    dead_rows = np.where(live, np.int32(-1), np.arange(len(live), dtype=np.int32))
    sizes, nowhere = np.zeros(len(terms), np.int64), np.empty(0, np.int32)
    kernels.move_postings(offsets, rows, counts, terms, dead_rows, sizes, nowhere, nowhere)
    removed = Postings.sized(sizes)
    kernels.move_postings(offsets, rows, counts, terms, dead_rows, removed.offsets[:-1].copy(), *removed[1:])
    return removed


def tally(terms: Ints, source: Source) -> Ints:
    """Rows of (place in `terms`, group, count, documents), term by term, highest count first."""
    from fairslate.catalog.index import summary_kernels

    arguments = source.postings + source.membership + source.histograms + (source.groups, source.sign)
    room = 6000 + 64 * len(terms)
    while True:
        rows = np.empty((room, 4), np.int32)
        if (used := summary_kernels.tally(terms, *arguments, rows)) >= 0:
            return rows[:used]
        room *= 8


def _put_strongest_first(postings: Postings, lengths: Ints, hashes: Hashes) -> None:
    from fairslate.catalog.index import summary_kernels

    offsets, rows, counts = postings
    hash_ranks = np.empty(len(hashes), np.int64)
    hash_ranks[hashes.argsort()] = np.arange(len(hashes))
    # Runs of terms are sorted together, each short enough to stay in the processor's cache.
    by_postings = offsets.searchsorted(np.arange(0, len(rows), _POSTINGS_IN_A_SORT))
    by_terms = np.arange(0, len(offsets), summary_kernels.MOST_TERMS_IN_A_SORT)
    for first, last in pairwise(sorted({*by_postings.tolist(), *by_terms.tolist(), len(offsets) - 1})):
        run = slice(offsets[first], offsets[last])
        keys = np.empty(run.stop - run.start, np.int64)
        summary_kernels.sort_keys(offsets[first : last + 1], rows, counts, lengths, hash_ranks, keys)
        order = keys.argsort()
        rows[run] = rows[run].take(order)
        counts[run] = counts[run].take(order)
