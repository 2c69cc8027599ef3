"""Requests through the service in this process, as the server runs them, without HTTP."""

import json
import time
from collections.abc import Sequence

from fairslate.domain.errors import NoListError
from fairslate.domain.limits import Limits
from fairslate.execution.work import finish
from fairslate.service.frontier import frontier
from fairslate.service.rerank import rerank
from fairslate.service.runtime import warm_runtime
from fairslate.wire.bodies import decode_frontier, decode_rerank

LIMITS = Limits()


def answers(requests: Sequence[dict], rounds: int = 1, **fields) -> list[dict]:
    """Return each request's response with the median `took_ms`. A 409 has its code as `status`, and its members.

    The requests take turns, since one that is repeated at once runs faster than it would in real traffic.
    """
    bodies = [json.dumps(request | fields).encode() for request in requests]
    runs = zip(*([_respond(body) for body in bodies] for _ in range(rounds)), strict=True)
    return [sorted(run, key=lambda response: response["took_ms"])[rounds // 2] for run in runs]


def answer(request: dict, rounds: int = 1, **fields) -> dict:
    return answers([request], rounds, **fields)[0]


def _respond(body: bytes) -> dict:
    decoded, runtime = decode_rerank(body, LIMITS), warm_runtime(LIMITS)
    started = time.perf_counter()
    try:
        return finish(rerank(decoded, runtime))
    except NoListError as error:
        return {"status": error.code, "took_ms": (time.perf_counter() - started) * 1e3, **error.extra}


def sweep(body: dict) -> dict:
    """Return the answer of /frontier."""
    return finish(frontier(decode_frontier(json.dumps(body).encode(), LIMITS), warm_runtime(LIMITS)))


def ids_of(response: dict) -> list:
    return [result["id"] for result in response["results"]]


def is_proven(response: dict) -> bool:
    return response["status"] in ("optimal", "infeasible")
