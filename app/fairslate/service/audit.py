"""How a given list does against the rules."""

import time
from typing import TYPE_CHECKING

import numpy as np

from fairslate.execution.work import Work
from fairslate.service.checker import is_missed, judge
from fairslate.service.compiler import Compiler
from fairslate.service.policies import with_policy
from fairslate.service.report import report
from fairslate.service.resolve import resolve
from fairslate.service.runtime import Runtime
from fairslate.service.tally import Tally
from fairslate.wire.requests import RerankRequest
from fairslate.wire.responses import AuditResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


def audit(request: RerankRequest, runtime: Runtime, collection: "Collection | None" = None) -> Work[AuditResponse]:
    """Judge the first k candidates, or without k all of them, in the order sent."""
    started = time.perf_counter()
    size = len(request.candidates.ids)
    if with_policy(request.options, runtime)[0].k is None:
        runtime.limits.enforce("max_k", size, "candidates to audit without a k")
        request = RerankRequest(request.options.model_copy(update={"k": size}), request.candidates)
    plan = yield from resolve(request, runtime, collection)
    tally = Tally(plan, np.arange(min(plan.k, size)))
    constraints = judge(tally)
    compiler = Compiler(plan)
    described = report(tally, Tally(plan, compiler.unconstrained(compiler.task(compiler.k))), constraints)
    described["took_ms"] = (time.perf_counter() - started) * 1e3
    return {"satisfied": not any(map(is_missed, constraints)), **described}
