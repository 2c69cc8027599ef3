"""How a given list does against the rules."""

import time
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from fairslate.domain.errors import InvalidRequestError, listing
from fairslate.execution.work import Work
from fairslate.service.checker import is_missed, judge, judge_loss
from fairslate.service.compiler import Compiler
from fairslate.service.guard import Guard
from fairslate.service.policies import with_policy
from fairslate.service.report import report
from fairslate.service.resolve import resolve
from fairslate.service.run import budget_for
from fairslate.service.runtime import Runtime
from fairslate.service.tally import Tally
from fairslate.wire.requests import RerankRequest
from fairslate.wire.responses import AuditResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


def audit(request: RerankRequest, runtime: Runtime, collection: Collection | None = None) -> Work[AuditResponse]:
    """Judge the first k candidates, or without k all of them, in the order sent."""
    started = time.perf_counter()
    size = len(request.candidates.ids)
    if with_policy(request.options, runtime)[0].k is None:
        runtime.limits.enforce("max_k", size, "candidates to audit without a k")
        request = RerankRequest(request.options.model_copy(update={"k": size or 1}), request.candidates)
    plan = yield from resolve(request, runtime, collection)
    if not plan.is_scored and (needing := plan.groups.unscored + ["max_loss"] * (plan.options.max_loss is not None)):
        raise InvalidRequestError(f"candidates: they need scores for {listing(needing)}")
    tally, compiler = Tally(plan, np.arange(min(plan.k, size))), Compiler(plan)
    task = compiler.task(compiler.k)
    before = Tally(plan, compiler.unconstrained(compiler.unboosted(task)))
    constraints = judge(tally)
    if plan.options.max_loss is not None and 0 < compiler.k == len(tally.places):
        guard = Guard(compiler, task, budget_for(plan, runtime))
        yield
        yield from guard.refer_to_firm_rules()
        constraints.append(judge_loss(tally, Tally(plan, compiler.places(guard.limit.reference)), before))
    described: dict[str, Any] = {
        **report(tally, before, constraints),
        "satisfied": not any(map(is_missed, constraints)),
    }
    if not plan.is_scored:
        described["utility"] = described["unconstrained_utility"] = None
        for result in described["results"] + described.get("before", []):
            result["original_score"] = None
    described["took_ms"] = (time.perf_counter() - started) * 1e3
    return cast(AuditResponse, described)
