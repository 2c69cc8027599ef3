"""The service's operations, called with JSON as a client would."""

import json
from functools import cache, partial

import msgspec

from fairslate.api.transport.problems import problem
from fairslate.domain.limits import Limits
from fairslate.execution.work import finish
from fairslate.service.audit import audit
from fairslate.service.batch import rerank_batch
from fairslate.service.frontier import frontier
from fairslate.service.rerank import rerank
from fairslate.service.runtime import Runtime, warm_runtime
from fairslate.wire.bodies import decode_audit, decode_batch, decode_frontier, decode_rerank


@cache
def _compile_kernels():
    """On a new machine that would take the first call's `timeout_ms`."""
    warm_runtime(Limits())


def _caller(decode, operation):
    def call(body, catalog=None, **limits):
        _compile_kernels()
        runtime = Runtime(Limits(**limits), catalog)
        sent = body if isinstance(body, bytes) else json.dumps(body).encode()
        return json.loads(msgspec.json.encode(finish(operation(decode(sent, runtime.limits), runtime))))

    return call


call_rerank = _caller(decode_rerank, rerank)
call_audit = _caller(decode_audit, audit)
call_batch = _caller(decode_batch, partial(rerank_batch, describe=problem))
call_frontier = _caller(decode_frontier, frontier)


def proves_long(work):
    """Whether it would leave the event loop."""
    return next(work, "finished") is None


def returning(result):
    """Stands in for a function that returns work."""

    def work(*_):
        yield
        return result

    return work


def falling(*labels, **attributes):
    """Candidates a, b, c... with falling scores, one label each. None leaves a label or value out."""
    size = len(labels or next(iter(attributes.values())))
    candidates = [{"id": chr(ord("a") + place), "score": float(size - place)} for place in range(size)]
    for place, candidate in enumerate(candidates):
        if labels and labels[place]:
            candidate["groups"] = [labels[place]]
        if carried := {name: values[place] for name, values in attributes.items() if values[place] is not None}:
            candidate["attributes"] = carried
    return candidates


def floor(group, alpha, **more):
    return {"type": "ME", "groups": [group], "alpha": alpha, **more}


def order(answer):
    return "".join(str(result["id"]) for result in answer["results"])


def entries(answer):
    return {entry["name"]: entry for entry in answer["constraints"]}
