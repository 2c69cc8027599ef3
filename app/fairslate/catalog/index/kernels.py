"""Compiled loops behind `keys` and `postings`, which size their arrays.

Importing this module compiles it, so they import it on first use.
"""

import numpy as np
from numba import njit, types

from fairslate.catalog.index.arrays import Bytes, Hashes, Ints, Longs
from fairslate.catalog.index.kernel_types import BYTES, HASHES_OUT, INTS, INTS_OUT, LONGS, LONGS_OUT

_QUOTE = ord('"')
_NEWLINE = ord("\n")
_ONE = np.uint64(1)
_HALF = np.uint64(32)


@njit(types.void(BYTES, LONGS_OUT, HASHES_OUT), cache=True, nogil=True)
def hash_lines(lines: Bytes, offsets: Longs, hashes: Hashes) -> None:
    """Find where each line starts, and its mixed FNV-1a hash. Quotes are skipped, so that 7 and "7" hash alike."""
    at = np.uint64(0)
    offsets[0] = 0
    for line in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)
        while lines[at] != _NEWLINE:
            if lines[at] != _QUOTE:
                value = (value ^ np.uint64(lines[at])) * np.uint64(0x100000001B3)
            at += _ONE
        at += _ONE
        offsets[line + 1] = at
        value = (value ^ (value >> _HALF)) * np.uint64(0x9E3779B97F4A7C15)
        hashes[line] = value ^ (value >> _HALF)


@njit(types.boolean(BYTES, types.int64, types.int64, BYTES, types.int64, types.int64), cache=True, nogil=True)
def _same_key(left: Bytes, left_start: int, left_end: int, right: Bytes, right_start: int, right_end: int) -> bool:
    """Whether two lines are equal but for the quotes around them."""
    left_quote = int(left[np.uint64(left_start)] == _QUOTE)
    right_quote = int(right[np.uint64(right_start)] == _QUOTE)
    length = left_end - left_start - 2 * left_quote - 1
    if length != right_end - right_start - 2 * right_quote - 1:
        return False
    at = 0
    while at < length and (
        left[np.uint64(left_start + left_quote + at)] == right[np.uint64(right_start + right_quote + at)]
    ):
        at += 1
    return at == length


@njit(types.int64(BYTES, LONGS, HASHES_OUT, INTS_OUT), cache=True, nogil=True)
def fill_slots(lines: Bytes, offsets: Longs, hashes: Hashes, slots: Ints) -> int:
    """Enter each line in an open-addressing table. Returns the first line that repeats an earlier one, or -1."""
    mask = np.uint64(len(slots) - 1)
    for line in range(len(hashes)):
        slot = hashes[line] & mask
        while slots[slot] >= 0:
            other = slots[slot]
            if hashes[other] == hashes[line] and _same_key(
                lines, offsets[other], offsets[other + 1], lines, offsets[line], offsets[line + 1]
            ):
                return line
            slot = (slot + _ONE) & mask
        slots[slot] = line
    return -1


@njit(types.void(BYTES, LONGS, INTS, BYTES, INTS_OUT), cache=True, nogil=True)
def find_lines(lines: Bytes, offsets: Longs, slots: Ints, wanted: Bytes, rows: Ints) -> None:
    """Give each line of `wanted` its row in the table, or -1."""
    starts = np.empty(len(rows) + 1, np.int64)
    hashes = np.empty(len(rows), np.uint64)
    hash_lines(wanted, starts, hashes)
    mask = np.uint64(len(slots) - 1)
    # The first two passes only touch what the third reads, so that the cache misses of a large table overlap.
    for line in range(len(rows)):
        rows[line] = slots[hashes[line] & mask]
    for line in range(len(rows) if len(lines) else 0):
        rows[line] = lines[offsets[max(rows[line], 0)]]
    for line in range(len(rows)):
        slot = hashes[line]
        row = slots[slot & mask]
        while row >= 0 and not _same_key(lines, offsets[row], offsets[row + 1], wanted, starts[line], starts[line + 1]):
            slot += _ONE
            row = slots[slot & mask]
        rows[line] = row


@njit(types.int64(INTS, LONGS, LONGS, INTS, *[LONGS_OUT] * 2, *[INTS_OUT] * 3), cache=True, nogil=True)
def count_terms(
    chunks: Ints,
    text_offsets: Longs,
    chunk_offsets: Longs,
    chunk_terms: Ints,
    last_seen: Longs,
    offsets: Longs,
    terms: Ints,
    counts: Ints,
    lengths: Ints,
) -> int:
    """Turn each text's chunks into its distinct terms and their counts. `last_seen` starts as -1 for every term."""
    used = 0
    for text in range(len(lengths)):
        offsets[text] = first = used
        length = 0
        for place in range(text_offsets[text], text_offsets[text + 1]):
            for at in range(chunk_offsets[chunks[place]], chunk_offsets[chunks[place] + 1]):
                term = chunk_terms[at]
                if last_seen[term] < first:
                    last_seen[term] = used
                    terms[used] = term
                    counts[used] = 0
                    used += 1
                counts[last_seen[term]] += 1
                length += 1
        lengths[text] = length
    offsets[len(lengths)] = used
    return used


@njit(types.void(LONGS, INTS, INTS, types.int64, LONGS_OUT, INTS_OUT, INTS_OUT), cache=True, nogil=True)
def transpose(
    offsets: Longs, terms: Ints, counts: Ints, first_row: int, cursors: Longs, new_rows: Ints, new_counts: Ints
) -> None:
    """Append each text's term counts to the postings of its terms, which continue at `cursors`."""
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1]):
            place = cursors[terms[at]]
            new_rows[place] = first_row + text
            new_counts[place] = counts[at]
            cursors[terms[at]] = place + 1


@njit(types.void(LONGS, INTS, INTS, INTS, INTS, LONGS_OUT, INTS_OUT, INTS_OUT), cache=True, nogil=True)
def move_postings(
    offsets: Longs,
    rows: Ints,
    counts: Ints,
    term_map: Ints,
    row_map: Ints,
    cursors: Longs,
    new_rows: Ints,
    new_counts: Ints,
) -> None:
    """Advance `cursors` over the postings whose row is kept (mapped to 0 or more), copying them if there is room."""
    for term in range(len(term_map)):
        for at in range(offsets[term], offsets[term + 1]):
            if row_map[rows[at]] >= 0:
                place = cursors[term_map[term]]
                if len(new_rows):
                    new_rows[place] = row_map[rows[at]]
                    new_counts[place] = counts[at]
                cursors[term_map[term]] = place + 1
