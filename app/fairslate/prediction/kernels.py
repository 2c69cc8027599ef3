"""Compiled loops behind `gep` and `sketch`, which size their arrays."""

import math

import numpy as np
from numba import njit, types
from numpy.typing import NDArray

from fairslate.catalog.index.arrays import Ints, Longs, Mask
from fairslate.catalog.index.kernel_types import FLOATS, FLOATS_OUT, INTS, INTS_OUT, LONGS, MASK, SCORES_OUT, TABLE
from fairslate.catalog.index.summary_kernels import COUNT, DOCUMENTS, GROUP, TERM

Floats = NDArray[np.float64]
Scores = NDArray[np.float32]

LOWEST_IDF = 0.1

_ZERO = np.float32(0)


@njit(types.float64(types.int64, types.int64), cache=True)
def _idf(documents: int, frequency: int) -> float:
    return max(LOWEST_IDF, math.log((documents - frequency + 0.5) / (frequency + 0.5)))


@njit(types.void(TABLE, FLOATS, LONGS, types.int64, LONGS, types.int64, FLOATS_OUT), cache=True, nogil=True)
def gep(tally: Ints, weights: Floats, frequencies: Longs, documents: int, sizes: Longs, k: int, scores: Floats) -> None:
    """Add each term's part to `scores`. The division by k is left out, as every group shares it."""
    holders = np.zeros(len(sizes), np.int32)
    largest = np.zeros(len(sizes), np.int64)
    start = 0
    while start < len(tally):
        term = tally[start, TERM]
        end = start
        while end < len(tally) and tally[end, TERM] == term:
            group = tally[end, GROUP]
            if group < len(sizes):
                # Counts come highest first. A deletion is a negative row, which this difference takes back.
                before = holders[group]
                holders[group] += tally[end, DOCUMENTS]
                largest[group] += tally[end, COUNT] * (min(holders[group], k) - min(before, k))
            end += 1
        query_weight = weights[term] * _idf(documents, frequencies[term])
        for group in range(len(sizes)):
            if holders[group]:
                scores[group] += query_weight * largest[group] * _idf(sizes[group], holders[group])
                holders[group] = largest[group] = 0
        start = end


@njit(types.void(SCORES_OUT, types.float32), cache=True)
def _replace_least(heap: Scores, score: float) -> None:
    parent = 0
    while 2 * parent + 2 < len(heap):  # the heap ends with an infinite entry, so a first child has a sibling
        child = 2 * parent + 1
        child += int(heap[child + 1] < heap[child])
        if heap[child] >= score:
            break
        heap[parent] = heap[child]
        parent = child
    heap[parent] = score


@njit(
    types.int64(
        LONGS,
        INTS,
        FLOATS,
        LONGS,
        LONGS,
        INTS,
        INTS,
        INTS,
        MASK,
        types.float32,
        types.float32,
        *[SCORES_OUT] * 2,
        INTS_OUT,
        SCORES_OUT,
    ),
    cache=True,
    nogil=True,
    error_model="numpy",
)
def best_documents(
    order: Longs,
    terms: Ints,
    weights: Floats,
    depths: Longs,
    offsets: Longs,
    rows: Ints,
    counts: Ints,
    lengths: Ints,
    live: Mask,
    damping: float,
    damping_per_token: float,
    sums: Scores,
    heap: Scores,
    best_rows: Ints,
    best_scores: Scores,
) -> int:
    """Add up BM25 weights over the first `depths` postings of each term, and list the best documents with their ties.

    `heap` holds the best scores so far, least first, and `sums` is all zero before and after.
    """
    for place in order:
        if depths[place]:
            start = offsets[terms[place]]
            weight = np.float32(weights[place])
            for at in range(np.uint64(start), np.uint64(start + depths[place])):
                row, count = np.uint32(rows[at]), np.float32(counts[at])
                sums[row] += weight * count / (count + damping + damping_per_token * np.float32(lengths[row]))

    found = 0
    for place in order:
        if depths[place]:
            start = offsets[terms[place]]
            for at in range(np.uint64(start), np.uint64(start + depths[place])):
                row = np.uint32(rows[at])
                score, sums[row] = sums[row], _ZERO
                if score >= heap[0] and live[row]:
                    best_rows[found], best_scores[found] = row, score
                    found += 1
                    if len(heap) > 1:
                        _replace_least(heap, score)

    kept = 0
    for at in range(found):
        best_rows[kept], best_scores[kept] = best_rows[at], best_scores[at]
        kept += int(best_scores[at] >= heap[0])
    return kept


@njit(types.void(INTS, SCORES_OUT, FLOATS, LONGS, INTS, FLOATS_OUT, FLOATS_OUT), cache=True, nogil=True)
def spread(
    cells: Ints,
    scores: Scores,
    weights: Floats,
    cell_offsets: Longs,
    cell_groups: Ints,
    exposures: Floats,
    counts: Floats,
) -> None:
    """Hand the ranks' weights to the groups of the documents, best first. Tied documents share their ranks evenly."""
    start = 0
    while start < len(weights):
        end = start
        weight = 0.0
        while end < len(scores) and scores[end] == scores[start]:
            weight += weights[end] if end < len(weights) else 0.0
            end += 1
        weight /= end - start
        chance = (min(end, len(weights)) - start) / (end - start)
        for at in range(start, end):
            for member in range(cell_offsets[cells[at]], cell_offsets[cells[at] + 1]):
                exposures[cell_groups[member]] += weight
                counts[cell_groups[member]] += chance
        start = end
