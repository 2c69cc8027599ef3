"""What each rule cost and why each item moved, found by solving once more without each rule and boost."""

from collections.abc import Iterator
from dataclasses import replace
from math import fsum

import numpy as np

from fairslate.domain.errors import NoListError
from fairslate.execution.work import Work
from fairslate.service.checker import is_missed, judge
from fairslate.service.compiler import Compiler
from fairslate.service.plan import Plan
from fairslate.service.run import Checked, run
from fairslate.service.tally import Tally
from fairslate.solver.budget import Budget
from fairslate.wire.responses import ConstraintReport, RerankResponse, Result


def explain(plan: Plan, checked: Checked, budget: Budget) -> Work[None]:
    """Add `cost` and `because` to the answer. What the time does not suffice for is null, and no reason."""
    yield
    results = checked.response["results"]
    free = Compiler(plan.with_rules([], {}))
    home = {place: rank for rank, place in enumerate(free.unconstrained(free.task(len(results))).tolist(), 1)}
    moved = [result for result in results if home.get(result["index"]) != result["rank"]]
    causes: list[tuple[str | list[ConstraintReport], dict[int, int]]] = []
    for cause, without in _each_left_out(plan, checked):
        try:
            other = (
                (yield from run(without, replace(budget, steps=0), 0.0)).response
                if budget.deadline.remaining()
                else None
            )
        except NoListError as error:
            other = error.extra["closest"]
        if other and other["stopped_by"] != "clock":
            if _is_beaten(other, checked.response, without):
                other = checked.response
            causes.append((cause, {result["index"]: result["rank"] for result in other["results"]}))
            for entry in () if isinstance(cause, str) else cause:
                entry["cost"] = other["utility"] - checked.response["utility"]
    for result in moved:
        place = result["index"]
        # Two rules may each move an item, so that it is at home without neither.
        found = [cause for cause, ranks in causes if ranks.get(place) == home.get(place)]
        found = found or [cause for cause, ranks in causes if ranks.get(place) != result["rank"]]
        result["because"] = list(dict.fromkeys(name for cause in found for name in _names(cause, result)))


def _is_beaten(other: RerankResponse, own: RerankResponse, without: Plan) -> bool:
    """A search that stops short of the optimum may do worse without a rule than with it. That is no cost or reason."""
    ours, theirs = (np.array([result["index"] for result in each["results"]], np.int64) for each in (own, other))
    if len(ours) != len(theirs) or other.get("gave_way"):
        return False
    gain = fsum(without.weights[: len(ours)] * (without.objective[theirs] - without.objective[ours]))
    return gain < 0 and not any(map(is_missed, judge(Tally(without, ours))))


def _each_left_out(plan: Plan, checked: Checked) -> Iterator[tuple[str | list[ConstraintReport], Plan]]:
    for entry in checked.response["constraints"]:
        entry["cost"] = None
    for place, entries in enumerate(checked.verdicts):
        yield entries, plan.with_rules(plan.rules[:place] + plan.rules[place + 1 :])
    for name, amount in plan.boosts.items():
        if amount and plan.size(name, capped=amount < 0):
            yield f"boost:{name}", plan.with_rules(plan.rules, {**plan.boosts, name: 0.0})


def _names(cause: str | list[ConstraintReport], result: Result) -> list[str]:
    """Of a rule over several groups, the parts about the item's own, if there are any."""
    if isinstance(cause, str):
        return [cause]
    return [entry["name"] for entry in [each for each in cause if each.get("group") in result["groups"]] or cause]
