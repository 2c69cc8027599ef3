"""Accuracy, exposure and prediction error of rankings, and the tests that compare them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

import ir_measures
import numpy as np
from numpy.typing import ArrayLike
from scipy import spatial, stats

from fairslate.solver.problem import Floats

Rankings = Mapping[str, Sequence[str]]  # list id to item ids, best first
Relevance = Mapping[str, Mapping[str, int]]  # list id to item id to grade
Distribution = Mapping[str, float]  # group to share


class PredictorScore(NamedTuple):
    distance: float  # the mean Jensen-Shannon distance
    p: float | None  # against the reference predictor, Bonferroni-corrected


def accuracy(rankings: Rankings, relevance: Relevance, k: int) -> dict[str, Floats]:
    """nDCG and reciprocal rank at k as trec_eval defines them, one value per list; 0 where nothing is relevant."""
    names = {ir_measures.nDCG @ k: "nDCG", ir_measures.RR: "MRR"}
    run = {
        key: {item: float(k - rank) for rank, item in enumerate(ids[:k])} for key, ids in rankings.items() if len(ids)
    }
    qrels = {key: dict(relevance[key]) for key in run if relevance.get(key)}
    values = {name: dict.fromkeys(rankings, 0.0) for name in names.values()}
    for metric in ir_measures.iter_calc(list(names), qrels, run) if qrels else ():
        values[names[metric.measure]][metric.query_id] = metric.value
    return {name: np.array(list(by_list.values())) for name, by_list in values.items()}


def accuracy_at_own_depths(rankings: Rankings, relevance: Relevance, depths: Mapping[str, int]) -> dict[str, Floats]:
    """The same where each list has a k of its own, as recorded requests may."""
    keys, values = np.array(list(rankings), object), {name: np.zeros(len(rankings)) for name in ("nDCG", "MRR")}
    own = np.array([depths[key] for key in rankings])
    for k in set(own.tolist()):
        for name, found in accuracy({key: rankings[key] for key in keys[own == k]}, relevance, k).items():
            values[name][own == k] = found
    return values


def exposure(rankings: Rankings, members: Container[str], weights: Floats | None = None) -> tuple[Floats, Floats]:
    """A group's exposure and its number of items in each list. Weights default to 1/log2(rank+1)."""
    if weights is None:
        weights = _log_weights(max(map(len, rankings.values()), default=0))
    held = [[rank for rank, item in enumerate(ids) if item in members] for ids in rankings.values()]
    return np.array([weights[ranks].sum() for ranks in held]), np.array([float(len(ranks)) for ranks in held])


def real_distribution(ranking: Sequence[str], groups_of: Mapping[str, Iterable[str]]) -> dict[str, float]:
    """Each group's share of the exposure that groups get in a ranking. An item counts fully in each of its groups."""
    exposures: defaultdict[str, float] = defaultdict(float)
    for item, weight in zip(ranking, _log_weights(len(ranking)).tolist(), strict=True):
        for group in set(groups_of[item]):
            exposures[group] += weight
    total = sum(exposures.values())
    return {group: exposures[group] / total for group in sorted(exposures)}


def js_distance(real: Distribution, predicted: Distribution) -> float:
    """With natural logarithms. Predicting nothing counts as the largest distance there is, sqrt(ln 2)."""
    groups = sorted({*real, *predicted})
    first, second = ([shares.get(group, 0.0) for group in groups] for shares in (real, predicted))
    if not any(first) or not any(second):
        return float(np.sqrt(np.log(2))) if any(first) or any(second) else 0.0
    with np.errstate(invalid="ignore"):  # rounding can take the divergence of equal distributions below zero
        return float(np.nan_to_num(spatial.distance.jensenshannon(first, second)))


def coefficient_of_variation(values: ArrayLike) -> float:
    """The standard deviation over the mean: 0 when every group gets the same exposure."""
    numbers = np.asarray(values, np.float64)
    return float(numbers.std() / numbers.mean()) if numbers.any() else 0.0


def paired_p(first: ArrayLike, second: ArrayLike, comparisons: int = 1) -> float:
    """The p-value of a two-sided paired t-test, Bonferroni-corrected for `comparisons`. NaN for under two pairs."""
    differences = np.asarray(first, np.float64) - np.asarray(second, np.float64)
    p = p_of_sums(float(differences.sum()), float(differences @ differences), len(differences))
    return float(np.minimum(comparisons * p, 1.0))


def p_of_sums(total: float, squares: float, pairs: int) -> float:
    """The same test from the sum of the differences and of their squares, where there are too many to keep."""
    if pairs < 2:
        return float("nan")
    spread = squares - total**2 / pairs
    if spread <= 1e-12 * squares + 1e-24:
        return float(abs(total) <= 1e-12)
    return float(2 * stats.t.sf(abs(total) / np.sqrt(spread * pairs / (pairs - 1)), pairs - 1))


def awrf(exposures: Floats, target: Floats) -> Floats:
    """Attention-weighted rank fairness of each row of groups' exposures: 1 - its Jensen-Shannon divergence, in bits.

    It is 1 where the shares are the target's, and 0 for a row that gives none of the groups anything.
    """
    with np.errstate(invalid="ignore"):
        distances = spatial.distance.jensenshannon(exposures, target[np.newaxis], base=2, axis=1)
    return np.where(exposures.any(axis=1), 1 - np.nan_to_num(distances) ** 2, 0.0)


def compare_predictors(
    real: Sequence[Distribution], predicted: Mapping[str, Sequence[Distribution]], reference: str = "gep"
) -> dict[str, PredictorScore]:
    """Score each predictor over the same queries, and test it against the reference."""
    distances = {
        name: [js_distance(*pair) for pair in zip(real, distributions, strict=True)]
        for name, distributions in predicted.items()
    }
    return {
        name: PredictorScore(
            float(np.mean(values)),
            None if name == reference else paired_p(values, distances[reference], len(distances) - 1),
        )
        for name, values in distances.items()
    }


def _log_weights(length: int) -> Floats:
    return 1 / np.log2(np.arange(length, dtype=np.float64) + 2)
