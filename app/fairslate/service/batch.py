"""Many requests in one."""

from collections.abc import Callable, Mapping
from typing import Any, cast

from fairslate.domain.errors import FairslateError, NoListError
from fairslate.execution.work import Work
from fairslate.service.rerank import rerank
from fairslate.service.runtime import Runtime
from fairslate.service.served import Served
from fairslate.wire.bodies import decode_rerank
from fairslate.wire.requests import BatchRequest
from fairslate.wire.responses import BatchResponse, FailedEntry, RerankResponse


def rerank_batch(
    request: BatchRequest, runtime: Runtime, describe: Callable[[FairslateError], Mapping[str, Any]]
) -> Work[BatchResponse]:
    """Answer each request in turn, or `describe` its error. Each has its own `timeout_ms`."""
    yield
    responses: list[RerankResponse | FailedEntry] = []
    reported = 0
    for body in request.requests:
        try:
            runtime.refuse_if_spent()
            # An answer can be far larger than its request, as with a policy or defaults of a thousand constraints.
            runtime.limits.enforce("max_batch_entries", reported, "results, groups and constraints in the batch so far")
            response = yield from rerank(decode_rerank(bytes(body), runtime.limits, request.defaults), runtime)
        except FairslateError as error:
            if not isinstance(error, NoListError):
                runtime.served.append(Served(error.code))
            responses.append(cast(FailedEntry, describe(error)))
            reported += _size_of(error.extra.get("closest"))
        else:
            responses.append(response)
            reported += _size_of(response)
    return {"responses": responses}


def _size_of(response: RerankResponse | None) -> int:
    return len(response["results"]) + len(response["groups"]) + len(response["constraints"]) if response else 0
