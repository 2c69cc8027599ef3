"""From a validated request and a collection to the predicted distribution and the outlook."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fairslate.catalog.collection import Collection
from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.limits import Limits
from fairslate.domain.rules import Constraint
from fairslate.domain.weights import position_weights
from fairslate.execution.work import Work
from fairslate.prediction import sketch
from fairslate.prediction.baselines import BASELINES, terms_in_groups
from fairslate.prediction.gep import gep
from fairslate.prediction.layouts import Layouts
from fairslate.prediction.outlook import named_groups, outlook
from fairslate.prediction.query import Query, look_up, weighted_terms, words_of
from fairslate.prediction.retrieval import Retrieval
from fairslate.wire.prediction import DEFAULT_FINAL_K, PredictRequest, PredictResponse, Together
from fairslate.wire.requests import Policy

# The verdict on all rules at a depth of k, given a depth below which some floor is not fed; and the names
# in them that match nothing.
Judge = Callable[[Retrieval, int, int], tuple[Together, Iterable[str]]]

# Work up to these sizes takes a few tenths of a millisecond at most.
QUICK_QUERY_CHARACTERS = 400
QUICK_TERMS = 32
QUICK_GROUPS = 2_000
QUICK_POSTINGS_WALKED = 30_000


def predict(
    collection: Collection, request: PredictRequest, rules: Policy | None, judge: Judge, limits: Limits
) -> Work[PredictResponse]:
    """`rules` are those of the final list, when an outlook is wanted. `took_ms` is left to the caller."""
    definitions = rules.groups if rules else request.groups if isinstance(request.groups, dict) else {}
    layouts = Layouts(collection, definitions, limits)
    by, named = _groups_asked_for(request, rules.constraints if rules else ())
    is_long = len(request.query) > (QUICK_QUERY_CHARACTERS if isinstance(request.query, str) else QUICK_TERMS)
    if is_long or rules or not layouts.has(by, named):
        yield
        _ = collection.mean_length  # so that no later request has to work it out
    terms = weighted_terms(collection, request.query)
    limits.enforce("max_pmi_terms" if request.predictor == "avpmi" else "max_query_terms", len(terms), "query: terms")
    query = look_up(collection, terms)
    frequencies = query.frequencies.tolist()

    grouping = layouts.named(named) if by is None else layouts.by(by)
    names, k = grouping.names, min(request.k, len(collection.table) + 1)
    if len(terms) > QUICK_TERMS or len(names) > QUICK_GROUPS:
        yield

    counts, exposure = None, 0.0
    if request.predictor == "sketch":
        if k > QUICK_GROUPS:
            yield
        ranking = sketch.rank(collection, collection.mean_length, query, k)
        scores, counts, exposure = sketch.exposures_and_counts(ranking, grouping, k)
    elif request.predictor == "gep":
        if not grouping.summarised and sum(frequencies) > QUICK_POSTINGS_WALKED:
            yield
        scores = gep(query, grouping, collection.size, k)
    else:
        yield
        scores = np.maximum(BASELINES[request.predictor](query, grouping), 0)

    total = float(scores.sum())
    if not total and any(frequencies):
        yield
        if any(terms_in_groups(query, grouping)):
            scores, total = np.ones(len(names)), len(names)
    unknown = [term for term, frequency in zip(terms, frequencies, strict=True) if not frequency]
    response: PredictResponse = {
        "predictor": request.predictor,
        "status": "ok" if total else "no_match",
        "distribution": dict(zip(names, (scores / (total or 1)).tolist(), strict=True)),
        "terms": query.terms,
        "unknown_terms": unknown,
        "unknown_words": words_of(collection, request.query, set(unknown)) if unknown else [],
        "took_ms": 0.0,
    }
    if counts is not None:
        response["expected_counts"] = dict(zip(names, counts.tolist(), strict=True))
        response["expected_shares"] = dict(zip(names, (scores / (exposure or 1)).tolist(), strict=True))
    if rules:
        _add_outlook(response, layouts, query, k, rules, judge)
    if layouts.unmatched:
        response["unmatched"] = sorted(layouts.unmatched)
    return response


def _groups_asked_for(request: PredictRequest, constraints: Sequence[Constraint]) -> tuple[str | None, list[str]]:
    """An attribute, or else names."""
    if request.by is not None:
        return request.by, []
    if names := list(request.groups or named_groups(constraints)):
        return None, names
    for rule in constraints:
        if rule.is_floor:
            return rule.attribute, []
    raise InvalidRequestError("give by (an attribute) or groups (group names): the groups to predict for")


def _add_outlook(
    response: PredictResponse, layouts: Layouts, query: Query, k: int, rules: Policy, judge: Judge
) -> None:
    response["final_k"] = final_k = rules.k or DEFAULT_FINAL_K
    retrieval = Retrieval(layouts.collection, query, max(k, final_k))
    # With fewer matches than ranks, /rerank takes its shares of the shorter list.
    weights = position_weights(rules.position_bias, final_k)[: len(retrieval.ranking.rows) or None]
    entries = outlook(retrieval.ranking, layouts, rules.constraints, k, weights)
    if not all(entry["likely"] for entry in entries):
        entries = outlook(retrieval.beyond(), layouts, rules.constraints, k, weights)
    response["together"], unmatched = judge(retrieval, k, max((entry["depth"] or 1 for entry in entries), default=1))
    layouts.unmatched.update(unmatched)
    for entry in entries:
        if entry["depth"] and entry["needed"]:
            entry["depth"] = retrieval.with_margin(entry["depth"])
    response["outlook"] = entries
