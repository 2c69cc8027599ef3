"""The way of a list: resolve once, run purely, and leave a record for the caller to commit."""

import time
from typing import TYPE_CHECKING

from fairslate.domain.errors import NoListError
from fairslate.execution.work import Work
from fairslate.service.resolve import resolve
from fairslate.service.run import budget_for, run
from fairslate.service.runtime import Runtime
from fairslate.service.samples import take_sample
from fairslate.service.served import Served, served
from fairslate.wire.requests import RerankRequest
from fairslate.wire.responses import RerankResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


def rerank(request: RerankRequest, runtime: Runtime, collection: "Collection | None" = None) -> Work[RerankResponse]:
    """Return the best valid list found. A `collection` stands in for a stored one."""
    started = time.perf_counter()
    plan = yield from resolve(request, runtime, collection)
    take_sample(request, plan, runtime.samples)
    try:
        response, verdicts = yield from run(plan, budget_for(plan, runtime), started)
    except NoListError as error:
        runtime.served.append(Served(error.code, policy=plan.options.policy))
        raise
    runtime.served.append(served(plan, response, verdicts))
    return response
