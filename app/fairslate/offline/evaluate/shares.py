"""The exposure that groups get in a given list, whatever rules it was made under."""

from collections import Counter
from collections.abc import Sequence

from fairslate.domain.columns import Positions
from fairslate.service.plan import Plan
from fairslate.solver.problem import Floats


def exposures(
    plan: Plan, places: Positions, weights: Floats, groups: Sequence[str] = (), by: Sequence[str] = ()
) -> dict[str, float]:
    """Of the labels, of the plan's groups and attributes, and of these."""
    names = dict.fromkeys([*plan.group_names, *groups])
    found: Counter[str] = Counter()
    for attribute in dict.fromkeys([None, *(rule.attribute for rule in plan.rules), *by]):
        if attribute is None or attribute in plan.groups.table.attributes:
            for cell, weight in zip(plan.groups.column(attribute).cells_at(places), weights.tolist(), strict=True):
                found.update({value if attribute is None else f"{attribute}={value}": weight for value in cell})
    return {**found, **{name: float(weights @ plan.groups.members(name)[places]) for name in names}}
