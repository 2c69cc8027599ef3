"""The way of a list: resolve once, run purely, and leave a record for the caller to commit."""

import time
from typing import TYPE_CHECKING

from fairslate.domain.errors import NoListError
from fairslate.execution.work import Work
from fairslate.service.explain import explain
from fairslate.service.pacing import posting_of, steered
from fairslate.service.resolve import resolve
from fairslate.service.run import budget_for, run
from fairslate.service.runtime import Runtime
from fairslate.service.samples import take_sample
from fairslate.service.served import Served, served
from fairslate.wire.requests import RerankRequest
from fairslate.wire.responses import RerankResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


def rerank(request: RerankRequest, runtime: Runtime, collection: Collection | None = None) -> Work[RerankResponse]:
    """Return the best valid list found. A `collection` stands in for a stored one."""
    started = time.perf_counter()
    plan = yield from resolve(request, runtime, collection)
    take_sample(request, plan, runtime.samples)
    plan, steering, boosts = steered(plan, request.options, runtime.pacing)
    budget, policy = budget_for(plan, runtime), None if plan.options.dry_run else plan.options.policy
    try:
        checked = yield from run(plan, budget, started)
    except NoListError as error:
        runtime.served.append(Served(error.code, policy=policy))
        raise
    if plan.options.explain:
        yield from explain(plan, checked, budget)
        checked.response["took_ms"] = (time.perf_counter() - started) * 1e3
    if steering:
        checked.response["boosts"] = boosts
    if runtime.pacing and (posting := posting_of(plan, steering, checked.response)):
        runtime.postings.append(runtime.pacing.note(posting))
    runtime.served.append(served(plan, *checked))
    return checked.response
