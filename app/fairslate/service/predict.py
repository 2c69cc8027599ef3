"""The way of a /predict-exposure request: its policy, its collection, and the prediction."""

import time
from typing import TYPE_CHECKING, Any

from fairslate.catalog.collection import Collection
from fairslate.catalog.index.analysis import DEFAULT_LANGUAGE
from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.items import StoredItem
from fairslate.domain.nesting import refuse_cycles
from fairslate.execution.work import Work, finish
from fairslate.service.policies import refuse_redefinitions, with_policy
from fairslate.service.runtime import Runtime
from fairslate.service.together import rests_on_scores, together
from fairslate.wire.decoding import validated
from fairslate.wire.prediction import DEFAULT_FINAL_K, PredictRequest, PredictResponse, Together
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.prediction.retrieval import Retrieval

_ANY_VALID_FIRST_PAGE: dict[str, Any] = {"max_gap": 1.0, "solver": "auto", "shown": [], "dry_run": True}


def predict_exposure(
    request: PredictRequest, runtime: Runtime, collection: Collection | None = None
) -> Work[PredictResponse]:
    """Predict how a first stage would share exposure among groups. `collection` stands in for a stored one."""
    from fairslate.prediction.predict import predict  # Importing it compiles the kernels.

    started = time.perf_counter()
    if isinstance(request.groups, dict):
        refuse_cycles(request.groups)
    sent = _final_list_fields(request)
    wants_outlook = request.constraints is not None or request.policy is not None
    asked = validated(RerankOptions, sent) if wants_outlook else None
    rules, policy = with_policy(asked, runtime) if asked else (None, None)
    if request.documents is not None:
        yield
        collection = Collection.of(request.documents, request.language or DEFAULT_LANGUAGE)
    elif collection is None:
        name = request.collection or (rules and rules.collection)
        if not name:
            raise InvalidRequestError("give collection (the name of a stored one) or documents")
        collection = runtime.collection(name)
    if asked and policy:
        yield
        refuse_redefinitions(asked, policy, collection)

    unjudged = []
    if rules:
        unjudged = [each for each in rules.constraints if rests_on_scores(each, {**collection.groups, **rules.groups})]
        rules = rules.model_copy(update={"constraints": [each for each in rules.constraints if each not in unjudged]})

    def judge(retrieval: Retrieval, k: int, least_depth: int) -> tuple[Together, list[str]]:
        assert rules is not None
        fields = (
            sent | _ANY_VALID_FIRST_PAGE | {"k": rules.k or DEFAULT_FINAL_K, "policy_version": rules.policy_version}
        )
        return together(retrieval, validated(RerankOptions, fields), runtime, k, least_depth)

    response = yield from predict(collection, request, rules, judge, runtime.limits)
    if unjudged:
        response["unjudged"] = [rule.name_for(subject) for rule in unjudged for subject in rule.subjects()]
    if collection.name:
        response["collection"], response["collection_version"] = collection.name, collection.version
    if rules and rules.policy and rules.policy_version:
        response["policy"], response["policy_version"] = rules.policy, rules.policy_version
    response["took_ms"] = round((time.perf_counter() - started) * 1000, 4)
    return response


def _final_list_fields(request: PredictRequest) -> dict[str, Any]:
    """What would be sent to /rerank, so that a policy is merged in just the same way."""
    fields: dict[str, Any] = {
        "k": request.final_k,
        "constraints": request.constraints,
        "groups": request.groups if isinstance(request.groups, dict) else None,
        "collection": request.collection,
        "position_bias": request.position_bias,
        "policy": request.policy,
        "policy_version": request.policy_version,
    }
    return {name: value for name, value in fields.items() if value is not None}


def warm_up() -> None:
    """Compile or load the kernels, and run each once."""
    documents = [StoredItem(id=1, text="warm", attributes={"kind": "first"})]
    for predictor in ("gep", "sketch"):
        request = PredictRequest(query="warm", documents=documents, by="kind", predictor=predictor)
        finish(predict_exposure(request, Runtime()))
