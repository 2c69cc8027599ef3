"""From a validated request and a collection to the predicted distribution and the outlook."""

from collections.abc import Sequence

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
from fairslate.prediction.query import Query, look_up, weighted_terms
from fairslate.wire.prediction import DEFAULT_FINAL_K, PredictRequest, PredictResponse
from fairslate.wire.requests import Policy

# Work up to these sizes takes a few tenths of a millisecond at most.
QUICK_QUERY_CHARACTERS = 400
QUICK_TERMS = 32
QUICK_GROUPS = 2_000
QUICK_POSTINGS_WALKED = 30_000


def predict(
    collection: Collection, request: PredictRequest, rules: Policy | None, limits: Limits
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

    counts = None
    if request.predictor == "sketch":
        if k > QUICK_GROUPS:
            yield
        scores, counts = sketch.exposures_and_counts(
            sketch.rank(collection, collection.mean_length, query, k), grouping, k
        )
    elif request.predictor == "gep":
        if not grouping.summarised and sum(frequencies) > QUICK_POSTINGS_WALKED:
            yield
        scores = gep(query, grouping, collection.size, k)
    else:
        yield
        scores = np.maximum(BASELINES[request.predictor](query, grouping), 0)

    total = scores.sum()
    if not total and any(frequencies):
        yield
        if any(terms_in_groups(query, grouping)):
            scores, total = np.ones(len(names)), len(names)
    response: PredictResponse = {
        "predictor": request.predictor,
        "status": "ok" if total else "no_match",
        "distribution": dict(zip(names, (scores / (total or 1)).tolist(), strict=True)),
        "terms": query.terms,
        "unknown_terms": [term for term, frequency in zip(terms, frequencies, strict=True) if not frequency],
        "took_ms": 0.0,
    }
    if counts is not None:
        response["expected_counts"] = dict(zip(names, counts.tolist(), strict=True))
    if rules:
        _add_outlook(response, layouts, query, k, rules)
    return response


def _groups_asked_for(request: PredictRequest, constraints: Sequence[Constraint]) -> tuple[str | None, list[str]]:
    """An attribute, or else names."""
    if request.by is not None:
        return request.by, []
    if names := list(request.groups or named_groups(constraints)):
        return None, names
    for rule in constraints:
        if rule.exposure_floor:
            return rule.attribute, []
    raise InvalidRequestError("give by (an attribute) or groups (group names): the groups to predict for")


def _add_outlook(response: PredictResponse, layouts: Layouts, query: Query, k: int, rules: Policy) -> None:
    response["final_k"] = final_k = rules.k or DEFAULT_FINAL_K
    weights = position_weights(rules.position_bias, final_k)
    for beyond_k in (False, True):  # The long ranking is needed only to find the depth for a floor that is not fed.
        ranking = sketch.rank(
            layouts.collection, layouts.collection.mean_length, query, max(k, final_k), beyond_k=beyond_k
        )
        # With fewer matches than ranks, /rerank takes its shares of the shorter list.
        response["outlook"] = outlook(ranking, layouts, rules.constraints, k, weights[: len(ranking.rows) or None])
        if all(entry["likely"] for entry in response["outlook"]):
            return
