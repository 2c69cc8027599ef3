"""What a first stage is expected to bring for one query, and how far that can be trusted."""

import math

import numpy as np

from fairslate.catalog.collection import Collection
from fairslate.catalog.index.arrays import Ints
from fairslate.domain.items import ItemId
from fairslate.prediction import sketch
from fairslate.prediction.query import Query
from fairslate.prediction.sketch import Ranking

# A real ranker's depth is within so many times the sketch's in nine cases of ten: where the sketch read all of the
# query's postings, and where it read next to none. They were fitted with benchmarks/prediction_outlook.py's corpora.
LEAST_MARGIN, MOST_MARGIN = 1.4, 2.3


class Retrieval:
    def __init__(self, collection: Collection, query: Query, k: int) -> None:
        self.collection, self._query, self._k = collection, query, k
        self.ranking = sketch.rank(collection, collection.mean_length, query, k)
        self._is_whole = False
        self._ids: list[ItemId] = []  # as far as they were asked for

    def beyond(self) -> Ranking:
        """Lengthen `ranking` to every document that the sketch sees. That is needed only for rules that are not fed."""
        if not self._is_whole:
            self.ranking = sketch.rank(
                self.collection, self.collection.mean_length, self._query, self._k, beyond_k=True
            )
            self._is_whole = True
        return self.ranking

    def ids(self, depth: int) -> list[ItemId]:
        if len(self._ids) < min(depth, len(self.ranking.rows)):
            ids = self.collection.table.ids
            self._ids += [ids[row] for row in self._rows(depth)[len(self._ids) :].tolist()]
        return self._ids[:depth]

    def _rows(self, depth: int) -> Ints:
        """Ties go by a hash of the id, so that the order of writes has no say."""
        rows, scores = self.ranking
        if depth < len(rows):
            reached = int((-scores).searchsorted(-scores[depth - 1], "right"))
            rows, scores = rows[:reached], scores[:reached]
        hashes = np.empty(len(rows), np.uint64)
        for part in self.collection.parts:
            own = (part.first_row <= rows) & (rows < part.first_row + len(part.live))
            hashes[own] = part.segment.summaries.hashes[rows[own] - part.first_row]
        return rows.take(np.lexsort((hashes, -scores))[:depth])

    def with_margin(self, depth: int) -> int:
        """From the depth that is enough in the sketch to one that mostly is in a real ranking."""
        postings = int(self._query.frequencies.sum())
        unread = max(1 - sketch.allowance(len(self._query.terms), self._k) / max(postings, 1), 0.0)
        margin = LEAST_MARGIN + (MOST_MARGIN - LEAST_MARGIN) * unread
        return max(min(math.ceil(depth * margin), postings, self.collection.size), depth)
