"""Whether all of a list's rules can hold on what a first stage is expected to bring. The reranker itself is asked."""

import math
from bisect import bisect_left
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from fairslate.domain.candidates import Candidates
from fairslate.domain.definitions import Definitions, RankGroup, ScoreGroup
from fairslate.domain.errors import LimitExceededError
from fairslate.domain.nesting import reached_from
from fairslate.domain.rules import Constraint
from fairslate.execution.work import finish
from fairslate.service.resolve import resolve
from fairslate.service.run import Attempt, budget_for
from fairslate.service.runtime import Runtime, warm_runtime
from fairslate.solver.budget import Budget
from fairslate.solver.conflict import conflict
from fairslate.solver.problem import Status
from fairslate.wire.prediction import Together
from fairslate.wire.requests import RerankOptions, RerankRequest

if TYPE_CHECKING:
    from fairslate.prediction.retrieval import Retrieval

DEPTH_STEP = 1.05  # from one depth that is tried to the next


def together(
    retrieval: Retrieval, options: RerankOptions, runtime: Runtime, k: int, least_depth: int
) -> tuple[Together, list[str]]:
    """Also return the names that match nothing. `options` are those of the final list, as sent.

    No depth below `least_depth` is expected to feed its floors.
    """
    warm_runtime(runtime.limits)  # or compiling would use up the time
    trials = _Trials(retrieval, options, runtime)
    attempt = trials.at(k)
    likely = _has_list(attempt)
    names = []
    if attempt and attempt.answer.outcome.status is Status.INFEASIBLE:
        task = attempt.task
        names = conflict(task, attempt.budget) if len(task.weights) else [task.requirements[0].name]

    # Fewer candidates than ranks make a shorter list, which is not what was asked for.
    first = min(max(least_depth, options.k or 1), k) if likely else max(least_depth, k + 1)
    last = k if likely else min(len(retrieval.beyond().rows), runtime.limits.max_candidates)
    steps = math.ceil(math.log(last / first, DEPTH_STEP)) if first <= last else -1
    depths = np.unique(np.geomspace(first, max(first, last), steps + 1).round()).astype(int).tolist()
    # The first is the likeliest, as it feeds each floor alone.
    if depths and not trials.fed(depths[0]):
        depths = depths[bisect_left(depths, True, 1, key=trials.fed) :]
    depth = retrieval.with_margin(depths[0]) if depths else None
    unmatched = list(attempt.plan.groups.lookup.unmatched) if attempt else []
    return {"likely": likely, "depth": depth, "conflict": names}, unmatched


def rests_on_scores(rule: Constraint, definitions: Definitions) -> bool:
    """Such a rule cannot be judged before the candidates are scored."""
    reached = map(definitions.get, reached_from(rule.group_names, definitions))
    return any(isinstance(each, ScoreGroup | RankGroup) for each in reached)


def _has_list(attempt: Attempt | None) -> bool:
    return attempt is not None and attempt.answer.outcome.ranking is not None


class _Trials:
    """They share one budget, and so one `timeout_ms`."""

    def __init__(self, retrieval: Retrieval, options: RerankOptions, runtime: Runtime) -> None:
        self.retrieval, self.options, self.runtime = retrieval, options, runtime
        self.budget: Budget | None = None
        self.known: dict[int, Attempt | None] = {}

    def fed(self, depth: int) -> bool:
        return _has_list(self.at(depth))

    def at(self, depth: int) -> Attempt | None:
        """None if /rerank would refuse these candidates, as none or as too many for the rules."""
        if depth not in self.known:
            self.known[depth] = None
            if ids := self.retrieval.ids(depth):
                with suppress(LimitExceededError):
                    candidates = Candidates(ids, -np.arange(len(ids)), limits=self.runtime.limits)
                    self.known[depth] = self.solved(RerankRequest(self.options, candidates))
        return self.known[depth]

    def solved(self, request: RerankRequest) -> Attempt:
        plan = finish(resolve(request, self.runtime, self.retrieval.collection))
        plan = plan.with_rules([each for each in plan.rules if not rests_on_scores(each, plan.groups.definitions)], {})
        self.budget = self.budget or budget_for(plan, self.runtime)
        attempt = Attempt(plan, self.budget, 0.0)
        finish(attempt.solve())
        return attempt
