"""The GEP paper's baselines: query performance predictors that treat each group as a collection of its own.

Each gives a group's score up to a factor that all groups share. An undefined term adds nothing.
"""

import math
from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from fairslate.catalog.index.arrays import Ints, Longs
from fairslate.catalog.index.summary_kernels import COUNT, DOCUMENTS, GROUP, TERM
from fairslate.prediction.grouping import Grouping
from fairslate.prediction.kernels import Floats
from fairslate.prediction.query import Query


class TermInGroups(NamedTuple):
    """A term's statistics in the groups that hold it."""

    place: int
    groups: Longs
    documents: Floats
    occurrences: Floats


def terms_in_groups(query: Query, grouping: Grouping) -> Iterator[TermInGroups]:
    """Leaves out the terms that no group holds."""
    tally, size = grouping.tally(query), len(grouping.names)
    for place, (start, end) in enumerate(pairwise(tally[:, TERM].searchsorted(np.arange(len(query.terms) + 1)))):
        rows = tally[start:end].astype(np.int64)
        documents = np.bincount(rows[:, GROUP], rows[:, DOCUMENTS])[:size]
        occurrences = np.bincount(rows[:, GROUP], rows[:, DOCUMENTS] * rows[:, COUNT])[:size]
        if len(groups := np.flatnonzero(documents)):
            yield TermInGroups(place, groups, documents[groups].astype(float), occurrences[groups].astype(float))


def avidf(query: Query, grouping: Grouping) -> Floats:
    scores = np.zeros(len(grouping.names))
    for term in terms_in_groups(query, grouping):
        scores[term.groups] += np.log2(grouping.sizes[term.groups] / term.documents)
    return scores


def avictf(query: Query, grouping: Grouping) -> Floats:
    scores = np.zeros(len(grouping.names))
    for term in terms_in_groups(query, grouping):
        scores[term.groups] += np.log2(grouping.tokens[term.groups] / term.occurrences)
    return scores


def scs(query: Query, grouping: Grouping) -> Floats:
    scores = np.zeros(len(grouping.names))
    shares = query.weights / query.weights.sum()
    for term in terms_in_groups(query, grouping):
        share = shares[term.place]
        scores[term.groups] += share * np.log2(share * grouping.tokens[term.groups] / term.occurrences)
    return scores


def cori(query: Query, grouping: Grouping) -> Floats:
    size = len(grouping.names)
    scores = np.zeros(size)
    for term in terms_in_groups(query, grouping):
        relative_tokens = grouping.tokens[term.groups] / grouping.tokens.mean()
        frequency = term.documents / (term.documents + 50 + 150 * relative_tokens)
        rarity = math.log((size + 0.5) / len(term.groups)) / math.log(size + 1)
        scores += 0.4
        scores[term.groups] += 0.6 * frequency * rarity
    return scores


def avpmi(query: Query, grouping: Grouping) -> Floats:
    """The one predictor that reads whole postings: no summary says which terms occur together."""
    size = len(grouping.names)
    scores = np.zeros(size)

    def per_group(rows: Ints) -> Longs:
        return np.bincount(grouping.pairs(rows)[1], minlength=size)[:size]

    holders = [_holders(query, grouping, int(place)) for place in np.flatnonzero(query.frequencies)]
    documents = [per_group(rows) for rows in holders]
    for first, second in combinations(range(len(holders)), 2):
        both = per_group(holders[second][np.isin(holders[second], holders[first], kind="table")])
        groups = np.flatnonzero(both)
        scores[groups] += np.log2(
            grouping.sizes[groups] * both[groups] / (documents[first][groups] * documents[second][groups])
        )
    return scores


def _holders(query: Query, grouping: Grouping, place: int) -> Ints:
    found = []
    for part, term_ids in zip(grouping.parts, query.term_ids, strict=True):
        if (term := term_ids[place]) >= 0:
            offsets, rows, _ = part.segment.postings
            rows = rows[offsets[term] : offsets[term + 1]]
            found.append(rows[part.live[rows]] + part.first_row)
    return np.concatenate(found)


BASELINES: dict[str, Callable[[Query, Grouping], Floats]] = {
    "avidf": avidf,
    "avictf": avictf,
    "scs": scs,
    "avpmi": avpmi,
    "cori": cori,
}
