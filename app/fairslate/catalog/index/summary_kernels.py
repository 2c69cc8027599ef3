"""Compiled loops that put postings in order of strength, cut them, and tally them by group."""

import numpy as np
from numba import njit, types

from fairslate.catalog.index.arrays import Hashes, Ints, Longs, Mask
from fairslate.catalog.index.kernel_types import HASHES, INTS, LONGS, LONGS_OUT, MASK, TABLE

# The columns of a tally: so many documents of a group hold a term so many times.
TERM, GROUP, COUNT, DOCUMENTS = range(4)

_ROW_BITS = 31
_WEAKNESS_BITS = 20
MOST_TERMS_IN_A_SORT = 1 << (63 - _ROW_BITS - _WEAKNESS_BITS)


@njit(types.int64(types.int64, types.int64), cache=True)
def _weakness(length: int, count: int) -> int:
    """Orders postings nearly as BM25 does, but without the mean length, which every write would change."""
    return min(64 * length // (count * count), (1 << _WEAKNESS_BITS) - 1)


@njit(types.void(LONGS, INTS, INTS, INTS, LONGS, LONGS_OUT), cache=True, nogil=True)
def sort_keys(offsets: Longs, rows: Ints, counts: Ints, lengths: Ints, hash_ranks: Longs, keys: Longs) -> None:
    """Keys that order the postings of a run of terms by term, then weakness, then the hash of the item's id."""
    for term in range(len(offsets) - 1):
        for at in range(offsets[term], offsets[term + 1]):
            weakness = _weakness(lengths[rows[at]], counts[at])
            keys[at - offsets[0]] = ((term << _WEAKNESS_BITS | weakness) << _ROW_BITS) | hash_ranks[rows[at]]


@njit(types.void(INTS, LONGS, types.int64, LONGS_OUT), cache=True)
def add_frequencies(terms: Ints, offsets: Longs, sign: int, frequencies: Longs) -> None:
    for place in range(len(terms)):
        if terms[place] >= 0:
            frequencies[place] += sign * (offsets[terms[place] + 1] - offsets[terms[place]])


@njit(types.int64(types.int64, LONGS, INTS, MASK, types.int64, LONGS_OUT), cache=True)
def _find_live(term: int, offsets: Longs, rows: Ints, live: Mask, wanted: int, places: Longs) -> int:
    found = 0
    if term >= 0:
        for at in range(offsets[term], offsets[term + 1]):
            if found == wanted:
                break
            places[found] = at
            found += live[np.uint32(rows[at])]
    return found


_SOURCE = (INTS, LONGS, INTS, INTS, INTS, HASHES, MASK)


@njit(types.void(LONGS, *_SOURCE, *_SOURCE, types.int64[:, ::1]), cache=True, nogil=True)
def share_depths(
    depths: Longs,
    terms: Ints,
    offsets: Longs,
    rows: Ints,
    counts: Ints,
    lengths: Ints,
    hashes: Hashes,
    live: Mask,
    new_terms: Ints,
    new_offsets: Longs,
    new_rows: Ints,
    new_counts: Ints,
    new_lengths: Ints,
    new_hashes: Hashes,
    new_live: Mask,
    shares: Longs,
) -> None:
    """How far to read two segments to meet each term's `depths` strongest live postings, as if they were one."""
    for term in range(len(depths)):
        depth = depths[term]
        old_places, new_places = np.empty(depth, np.int64), np.empty(depth, np.int64)
        fewest = depth - _find_live(terms[term], offsets, rows, live, depth, old_places)
        most = _find_live(new_terms[term], new_offsets, new_rows, new_live, depth, new_places)
        while fewest < most:  # bisect on the number that the second segment gives
            middle = (fewest + most) // 2
            old, new = old_places[depth - middle - 1], new_places[middle]
            old_weakness = _weakness(lengths[rows[old]], counts[old])
            new_weakness = _weakness(new_lengths[new_rows[new]], new_counts[new])
            if new_weakness < old_weakness or (
                new_weakness == old_weakness and new_hashes[new_rows[new]] < hashes[rows[old]]
            ):
                fewest = middle + 1
            else:
                most = middle
        if most < depth:
            shares[0, term] = old_places[depth - most - 1] + 1 - offsets[terms[term]]
        if most > 0:
            shares[1, term] = new_places[most - 1] + 1 - new_offsets[new_terms[term]]


@njit(
    types.int64(
        INTS,
        LONGS,
        INTS,
        INTS,
        INTS,
        LONGS,
        INTS,
        INTS,
        LONGS,
        TABLE,
        INTS,
        types.int64,
        types.int64,
        types.int32[:, ::1],
    ),
    cache=True,
    nogil=True,
)
def tally(
    terms: Ints,
    offsets: Longs,
    rows: Ints,
    counts: Ints,
    codes: Ints,
    cell_offsets: Longs,
    cell_groups: Ints,
    slots: Ints,
    bar_offsets: Longs,
    bars: Ints,
    bar_groups: Ints,
    groups: int,
    sign: int,
    out: Ints,
) -> int:
    """Fill `out` term by term, highest count first. Returns the rows used, or -1 if `out` is too short.

    A term is read from its histogram if it has one. Otherwise its postings are walked.
    """
    used = 0
    documents = np.zeros(groups, np.int32)
    seen = np.empty(groups + 1, np.int32)
    for place in range(len(terms)):
        term = terms[place]
        if term < 0:
            continue
        slot = slots[term] if len(bar_offsets) else -1
        if slot >= 0 and bar_offsets[slot] < bar_offsets[slot + 1]:
            if used + bar_offsets[slot + 1] - bar_offsets[slot] > len(out):
                return -1
            for bar in range(bar_offsets[slot], bar_offsets[slot + 1]):
                out[used, TERM] = place
                out[used, GROUP] = bar_groups[bars[bar, 0]]
                out[used, COUNT] = bars[bar, 1]
                out[used, DOCUMENTS] = bars[bar, 2]
                used += 1
            continue

        # A counting sort brings the cells of the documents with the same count together.
        highest = 0
        for at in range(offsets[term], offsets[term + 1]):
            highest = max(highest, counts[at])
        starts = np.zeros(highest + 2, np.int32)
        for at in range(offsets[term], offsets[term + 1]):
            starts[counts[at]] += 1
        for count in range(1, highest + 2):
            starts[count] += starts[count - 1]
        cells = np.empty(starts[highest], np.int32)
        for at in range(offsets[term], offsets[term + 1]):
            starts[counts[at]] -= 1
            cells[starts[counts[at]]] = codes[rows[at]]

        for count in range(highest, 0, -1):
            distinct = 0
            for at in range(starts[count], starts[count + 1]):
                for member in range(cell_offsets[cells[at]], cell_offsets[cells[at] + 1]):
                    group = cell_groups[member]
                    seen[distinct] = group
                    distinct += documents[group] == 0
                    documents[group] += 1
            if used + distinct > len(out):
                return -1
            for at in range(distinct):
                out[used, TERM] = place
                out[used, GROUP] = seen[at]
                out[used, COUNT] = count
                out[used, DOCUMENTS] = sign * documents[seen[at]]
                documents[seen[at]] = 0
                used += 1
    return used
