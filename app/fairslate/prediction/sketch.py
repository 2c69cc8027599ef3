"""Our predictor: rank documents by each term's strongest postings alone, and read the exposure off that ranking.

Unlike GEP it sees document length, terms that occur together, and groups competing for the same ranks. A query reads
a fixed number of postings whatever the collection's size.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from fairslate.catalog.collection import Collection, Part
from fairslate.catalog.index.arrays import Hashes, Ints, Longs, Mask
from fairslate.catalog.index.summary_kernels import share_depths
from fairslate.domain.weights import position_weights
from fairslate.prediction import kernels
from fairslate.prediction.grouping import Grouping
from fairslate.prediction.kernels import Floats, Scores
from fairslate.prediction.query import Query

# Between the two settings that most BM25 rankers ship with: (0.9, 0.4) and (1.2, 0.75).
K1 = 1.1
B = 0.6

POSTINGS_A_QUERY = 24_000
POSTINGS_A_TERM = 512
POSTINGS_A_RANK = 8


class Ranking(NamedTuple):
    """Rows of the collection's table, best first."""

    rows: Ints
    scores: Scores


class _Scratch(threading.local):
    """One sum for each document. It is kept, all zero, because clearing it would cost time for each document."""

    sums: Scores = np.zeros(0, np.float32)


_scratch = _Scratch()
_SMALLEST_SCORE = np.finfo(np.float32).smallest_normal


def allowance(terms: int, k: int) -> int:
    """How many postings a query may read."""
    return max(POSTINGS_A_QUERY, POSTINGS_A_TERM * terms, POSTINGS_A_RANK * k)


def rank(collection: Collection, mean_length: float, query: Query, k: int, *, beyond_k: bool = False) -> Ranking:
    """The best k documents and those that tie with the last; or, `beyond_k`, every document that was seen."""
    frequencies = query.frequencies.tolist()
    order = query.frequencies.argsort(kind="stable")  # Rarest first: the best documents are then met early.
    depths, weights = [0] * len(order), query.weights.tolist()
    left = allowance(len(order), k)
    for done, place in enumerate(order.tolist()):
        # What a rare term does not need of its even share goes to the more frequent ones.
        depths[place] = min(frequencies[place], left // (len(order) - done))
        left -= depths[place]
        weights[place] *= math.log((collection.size + 1) / (frequencies[place] + 0.5))

    heap = np.full(1 if beyond_k or k >= sum(depths) else k + 1, _SMALLEST_SCORE)
    if len(heap) > 1:
        heap[-1] = np.inf
    all_rows, all_scores = [], []
    for part, term_ids, own_depths in zip(
        collection.parts, query.term_ids, _depths_by_part(collection, query, np.array(depths, np.int64)), strict=True
    ):
        segment = part.segment
        if len(_scratch.sums) < len(part.live):
            _scratch.sums = np.zeros(len(part.live), np.float32)
        rows, scores = np.empty(sum(depths), np.int32), np.empty(sum(depths), np.float32)
        found = kernels.best_documents(
            *(order, term_ids, np.array(weights), own_depths, *segment.postings, segment.lengths, part.live),
            *(K1 * (1 - B), K1 * B / mean_length, _scratch.sums, heap, rows, scores),
        )
        all_rows.append(rows[:found] + part.first_row)
        all_scores.append(scores[:found])
    scores = np.concatenate(all_scores)
    best = scores.argsort()[::-1]
    return Ranking(np.concatenate(all_rows).take(best), scores.take(best))


def exposures_and_counts(ranking: Ranking, grouping: Grouping, k: int) -> tuple[Floats, Floats, float]:
    """Each group's expected exposure and number of documents in the first k ranks, and those ranks' exposure."""
    codes, cell_offsets, cell_groups = grouping.membership
    exposures, counts = np.zeros(len(grouping.names) + 1), np.zeros(len(grouping.names) + 1)
    ranks = min(k, len(ranking.rows))
    weights = position_weights("log", 1 << ranks.bit_length())[:ranks]  # Few lengths, as each is remembered.
    kernels.spread(codes.take(ranking.rows), ranking.scores, weights, cell_offsets, cell_groups, exposures, counts)
    return exposures[:-1], counts[:-1], float(weights.sum())


def _depths_by_part(collection: Collection, query: Query, depths: Longs) -> list[Longs]:
    """Makes a collection that was written to give the very postings that a fresh build of it would."""
    first, *rest = collection.parts
    if not rest and first.removed is None:
        return [depths]
    shares = np.zeros((2, len(depths)), np.int64)
    second, second_ids = (rest[0], query.term_ids[1]) if rest else (first, np.full(len(depths), -1, np.int32))
    share_depths(depths, query.term_ids[0], *_arrays_of(first), second_ids, *_arrays_of(second), shares)
    return list(shares[: len(collection.parts)])


def _arrays_of(part: Part) -> tuple[Longs, Ints, Ints, Ints, Hashes, Mask]:
    return *part.segment.postings, part.segment.lengths, part.segment.summaries.hashes, part.live
