"""What each alpha costs, and how far it can go."""

import time
from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING

from fairslate.domain.errors import InvalidRequestError, listing, quoted
from fairslate.domain.rules import Constraint
from fairslate.execution.work import Work
from fairslate.service.policies import with_policy
from fairslate.service.resolve import resolve
from fairslate.service.run import Attempt, budget_for
from fairslate.service.runtime import Runtime
from fairslate.solver.problem import Status
from fairslate.wire.requests import FrontierRequest
from fairslate.wire.responses import FrontierPoint, FrontierResponse, RerankResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


@dataclass
class _Point:
    alpha: float
    utilities: list[float] = field(default_factory=list)
    kept: list[float] = field(default_factory=list)
    shares: dict[str, float] = field(default_factory=dict)
    failures: Counter[Status] = field(default_factory=Counter)

    def add(self, response: RerankResponse) -> None:
        self.utilities.append(response["utility"])
        if (kept := utility_kept(response)) is not None:
            self.kept.append(kept)
        for name, group in response["groups"].items():
            self.shares[name] = self.shares.get(name, 0.0) + group["share"]

    def summary(self) -> FrontierPoint:
        solved = len(self.utilities)
        tried = solved + self.failures.total()
        return {
            "alpha": self.alpha,
            "utility": fmean(self.utilities) if solved else None,
            "utility_kept": fmean(self.kept) if self.kept else None,
            "shares": {name: share / solved for name, share in self.shares.items()},
            "infeasible_rate": self.failures[Status.INFEASIBLE] / tried,
            "undecided_rate": self.failures[Status.UNDECIDED] / tried,
        }


def frontier(
    request: FrontierRequest, runtime: Runtime, collection: Collection | None = None
) -> Work[FrontierResponse]:
    """Solve every request at every alpha. Nothing is relaxed, and each solve has its own `timeout_ms`."""
    yield
    started, vary, limits = time.perf_counter(), request.sweep.vary, runtime.limits
    points = [_Point(alpha) for alpha in request.sweep.alphas]
    limits.enforce("max_frontier_solves", len(points) * len(request.requests), "requests x alphas")
    varied = varied_names([with_policy(entry.options, runtime)[0].constraints for entry in request.requests], vary)
    unmatched: set[str] | None = None
    for entry in request.requests:
        plan = yield from resolve(entry, runtime, collection)
        for point in points:
            runtime.refuse_if_spent()
            attempt = Attempt(
                plan.with_rules(at_alpha(plan.rules, vary, point.alpha)), budget_for(plan, runtime), started
            )
            if (outcome := (yield from attempt.solve())).ranking is None:
                point.failures[outcome.status] += 1
                continue
            is_guarded = plan.options.max_loss is not None
            checked = (yield from attempt.guarded(attempt.answer)) if is_guarded else attempt.checked(attempt.answer)
            if checked.response["status"] == "relaxed":
                point.failures[Status.INFEASIBLE] += 1
            else:
                point.add(checked.response)
        limits.enforce("max_batch_entries", sum(len(point.shares) for point in points), "alphas x groups")
        names = set(plan.groups.lookup.unmatched)
        unmatched = names if unmatched is None else unmatched & names
    response: FrontierResponse = {
        "points": [point.summary() for point in points],
        "max_feasible_alpha": max((point.alpha for point in points if not point.failures), default=None),
        "varied": varied,
        "requests": len(request.requests),
        "took_ms": (time.perf_counter() - started) * 1e3,
    }
    if unmatched:
        response["unmatched"] = sorted(unmatched)
    return response


def utility_kept(response: RerankResponse) -> float | None:
    """None where something is given up of an unconstrained utility of 0."""
    utility, best = response["utility"], response["unconstrained_utility"]
    return 1 - (best - utility) / abs(best or 1) if best or utility == best else None


def at_alpha(rules: list[Constraint], vary: list[str] | None, alpha: float | None) -> list[Constraint]:
    """The rules with the varied parts at this alpha. At None those ask nothing, but their groups are still reported."""

    def changed(part: Constraint) -> Constraint:
        idle = {"alpha": part.idle_alpha, "if_absent": "skip"}
        return part.model_copy(update=idle if alpha is None else {"alpha": alpha})

    return [changed(part) if _is_varied(part, vary) else part for part in _parts(rules)]


def varied_parts(rules: list[Constraint], vary: list[str] | None) -> list[Constraint]:
    return [part for part in _parts(rules) if _is_varied(part, vary)]


def varied_names(rule_sets: list[list[Constraint]], vary: list[str] | None) -> list[str]:
    names: dict[str, bool] = {}
    known: set[str] = set()
    for rules in rule_sets:
        for part in _parts(rules):
            if part.idle_alpha is not None:
                known |= _aliases(part)
                names[part.label] = _is_varied(part, vary)
    if not names:
        raise InvalidRequestError("constraints: none has an alpha to vary")
    for name in vary or ():
        if name not in known:
            raise InvalidRequestError(
                f"vary: {quoted(name)} names no constraint with an alpha; there are: {listing(names)}"
            )
    return [name for name, varies in names.items() if varies]


def _parts(rules: list[Constraint]) -> list[Constraint]:
    return [part for rule in rules for part in ([rule] if rule.idle_alpha is None else rule.single_parts())]


def _aliases(part: Constraint) -> set[str]:
    return {part.label, part.type}


def _is_varied(part: Constraint, vary: list[str] | None) -> bool:
    return part.idle_alpha is not None and (vary is None or not _aliases(part).isdisjoint(vary))
