"""How a given list does against the rules."""

import time
from typing import TYPE_CHECKING

import numpy as np

from fairslate.service.checker import is_missed, judge
from fairslate.service.compiler import Compiler
from fairslate.service.merging import with_policy
from fairslate.service.page import Page
from fairslate.service.report import report
from fairslate.service.runtime import Runtime
from fairslate.service.tally import Tally
from fairslate.wire.requests import RerankRequest
from fairslate.wire.responses import AuditResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


def audit(request: RerankRequest, runtime: Runtime, collection: "Collection | None" = None) -> AuditResponse:
    """Judge the first k candidates, or without k all of them, in the order sent."""
    started = time.perf_counter()
    options, size = with_policy(request.options, runtime), len(request.candidates.ids)
    if options.k is None:
        runtime.limits.enforce("max_k", size, "candidates to audit without a k")
        options = options.model_copy(update={"k": size})
    page = Page(options, request.candidates, runtime, collection)
    tally = Tally(page, np.arange(min(page.k, size)))
    constraints = judge(tally)
    compiler = Compiler(page)
    described = report(tally, Tally(page, compiler.unconstrained(compiler.task(compiler.k))), constraints)
    described["took_ms"] = (time.perf_counter() - started) * 1e3
    return {"satisfied": not any(map(is_missed, constraints)), **described}
