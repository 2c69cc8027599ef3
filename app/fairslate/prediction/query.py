"""A query's terms, looked up in one version of a collection."""

from collections.abc import Mapping
from dataclasses import dataclass
from string import punctuation

import numpy as np

from fairslate.catalog.collection import Collection
from fairslate.catalog.index.arrays import Ints, Longs
from fairslate.catalog.index.summary_kernels import add_frequencies
from fairslate.prediction.kernels import Floats

_LIGHTEST = 1e-20  # so that no term's part of a score underflows, even in the sketch's single precision


@dataclass(slots=True)
class Query:
    terms: list[str]
    weights: Floats
    frequencies: Longs  # how many live documents hold each term
    term_ids: list[Ints]  # in each part of the collection; -1 where it lacks the term


def weighted_terms(collection: Collection, query: str | Mapping[str, float]) -> dict[str, float]:
    """The distinct terms, with their counts in a text, or with their given weights as shares of the heaviest."""
    weights: dict[str, float] = {}
    if isinstance(query, str):
        for term in collection.analyse(query):
            weights[term] = weights.get(term, 0.0) + 1
        return weights

    analysed = {key: collection.analyse(key) for key, weight in query.items() if weight}
    both = look_up(collection, {term: 1.0 for key, terms in analysed.items() for term in (key, *terms)})
    known = {term for term, frequency in zip(both.terms, both.frequencies.tolist(), strict=True) if frequency}
    heaviest = max(query.values(), default=1.0)
    for key, terms in analysed.items():
        # An expansion often hands over stems, and stemming a stem can spoil it: agreed, agre, agr.
        for term in [key] if key in known and known.isdisjoint(terms) else terms:
            weights[term] = weights.get(term, 0.0) + max(query[key] / heaviest, _LIGHTEST)
    return weights


def words_of(collection: Collection, query: str | Mapping[str, float], terms: set[str]) -> list[str]:
    """The caller's own words that gave any of these terms."""
    if isinstance(query, str):
        words = [word.strip(punctuation) for word in query.split()]
    else:
        words = [key for key, weight in query.items() if weight]
    return [word for word in dict.fromkeys(words) if not terms.isdisjoint(collection.analyse(word))]


def look_up(collection: Collection, weights: Mapping[str, float]) -> Query:
    terms = list(weights)
    frequencies = np.zeros(len(terms), np.int64)
    term_ids = []
    for part in collection.parts:
        ids = part.segment.terms.find(terms)
        term_ids.append(ids)
        add_frequencies(ids, part.segment.postings.offsets, 1, frequencies)
        if part.removed is not None:
            add_frequencies(ids, part.removed.offsets, -1, frequencies)
    return Query(terms, np.fromiter(weights.values(), np.float64, len(terms)), frequencies, term_ids)
