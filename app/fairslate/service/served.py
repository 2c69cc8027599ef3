"""The record of a list that was asked for. It is committed once, as the answer is sent."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fairslate.service.plan import Plan
from fairslate.wire.responses import ConstraintReport, RerankResponse


class Served(NamedTuple):
    """Every name in it comes from stored data, so that callers cannot add labels to the metrics."""

    status: str  # the answer's, or the code of its error
    engine: str = "none"
    policy: str | None = None
    exposure: float = 0.0
    groups: Mapping[str, float] = {}  # the exposure of each of the policy's groups
    constraints: Sequence[tuple[str, str, bool]] = ()  # the policy's: name, group, and whether it was missed


def served(plan: Plan, response: RerankResponse, verdicts: Sequence[list[ConstraintReport]]) -> Served:
    """`verdicts` are the checker's, rule by rule."""
    if (policy := plan.policy) is None or plan.options.dry_run:
        return Served(response["status"], response["solver"])
    own = {*policy.groups, *(name for rule in policy.constraints for name in rule.group_names)}
    if plan.collection is not None and policy.collection is not None:
        for by in filter(None, [rule.floored_attribute for rule in policy.constraints]):
            own.update([f"{by}={value}" for value in plan.collection.table.values_of(by)])
    constraints = []
    for rule, reports in zip(policy.constraints, verdicts, strict=False):
        for report in reports:
            group = report.get("group", "")
            if group in own or not rule.attribute or report["name"] == rule.label:
                constraints.append((report["name"], group if group in own else "", not report["satisfied"]))
    return Served(
        response["status"],
        response["solver"],
        plan.options.policy,
        sum(plan.weight_list[: len(response["results"])]),
        {name: group["exposure"] for name, group in response["groups"].items() if name in own},
        constraints,
    )
