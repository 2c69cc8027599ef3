"""The part of an answer that describes a list."""

from datetime import UTC, datetime
from itertools import count
from math import fsum
from operator import mul

import numpy as np

from fairslate.service.plan import Plan
from fairslate.service.tally import Tally
from fairslate.solver.problem import Floats, Indices
from fairslate.wire.responses import ConstraintReport, Report, Result, Versions


def report(tally: Tally, before: Tally, constraints: list[ConstraintReport]) -> Report:
    """Describe the list in `tally`, beside the unconstrained one in `before`. The caller fills in `took_ms`."""
    plan = tally.plan
    scores = plan.scores[tally.places]
    groups = _reported_groups(tally, before)
    total, total_before, weight_at = tally.total or 1.0, before.total or 1.0, plan.weight_list.__getitem__
    answer: Report = {
        "results": _results(tally, scores),
        "groups": {
            name: {
                "candidates": candidates,
                "count": len(ranks),
                "exposure": (exposure := fsum(map(weight_at, ranks))),
                "share": exposure / total,
                "share_before": fsum(map(weight_at, ranks_before)) / total_before,
            }
            for name, (candidates, ranks, ranks_before) in groups.items()
        },
        "constraints": constraints,
        "utility": fsum(map(mul, tally.weights, scores.tolist(), strict=True)),
        "unconstrained_utility": fsum(map(mul, before.weights, plan.scores[before.places].tolist(), strict=True)),
        "took_ms": 0.0,
    }
    add_versions(answer, plan)
    if skipped := [entry["name"] for entry in constraints if "skipped" in entry]:
        answer["skipped"] = list(dict.fromkeys(skipped))
    if plan.collection is not None:
        answer["unknown_ids"] = plan.unknown_ids
    if plan.shown and (earlier := plan.unknown_earlier_ids()):
        answer["unknown_ids"] = plan.unknown_ids + earlier
    if plan.groups.lookup.unmatched:
        answer["unmatched"] = sorted(plan.groups.lookup.unmatched)
    if plan.groups.now is not None:
        answer["time"] = plan.options.time or datetime.fromtimestamp(plan.groups.now, UTC).isoformat()
    if plan.options.explain:
        answer["before"] = _results(before, plan.scores[before.places])
        _name_groups(answer["results"], {name: ranks for name, (_, ranks, _) in groups.items()})
        _name_groups(answer["before"], {name: ranks for name, (_, _, ranks) in groups.items()})
    return answer


def add_versions(used: Versions, plan: Plan) -> Versions:
    if plan.options.policy is not None and plan.options.policy_version is not None:
        used["policy"], used["policy_version"] = plan.options.policy, plan.options.policy_version
    if plan.collection is not None:
        used["collection"], used["collection_version"] = plan.collection.name, plan.collection.version
    return used


def _results(tally: Tally, scores: Floats) -> list[Result]:
    ids = tally.plan.ids
    original = _original_ranks(tally.plan.scores, tally.places, scores)
    return [
        {
            "rank": rank,
            "id": ids[place],
            "index": place,
            "original_rank": original_rank,
            "original_score": score,
            "exposure": weight,
        }
        for rank, place, original_rank, score, weight in zip(
            count(1), tally.place_list, original, scores.tolist(), tally.weights
        )
    ]


def _original_ranks(all_scores: Floats, places: Indices, scores: Floats) -> list[int]:
    ascending = all_scores.copy()
    ascending.sort()  # several times quicker than a stable argsort, which only ties need
    below = ascending.searchsorted(scores)
    if (ascending.searchsorted(scores, "right") - below).tolist().count(1) == len(places):
        ranks = len(all_scores) - below
    else:
        rivals = np.flatnonzero(all_scores >= scores.min())
        standing = np.empty(len(all_scores), np.int64)
        standing[rivals[np.argsort(-all_scores[rivals], kind="stable")]] = np.arange(1, len(rivals) + 1)
        ranks = standing[places]
    listed: list[int] = ranks.tolist()
    return listed


def _reported_groups(tally: Tally, before: Tally) -> dict[str, tuple[int, list[int], list[int]]]:
    """Each group's candidates, its ranks, and its ranks in the unconstrained list.

    The groups are those named or defined, and the `by` values that have a floor or are in either list.
    With `explain`, or when nothing names a group, also the labels in either list.
    """
    plan = tally.plan
    names = plan.group_names + list(plan.boosts) if plan.options.explain else plan.group_names
    columns: dict[str | None, list[str]] = {}
    for rule in plan.rules:
        if by := rule.attribute:
            columns[by] = plan.groups.values(by) if rule.is_floor else columns.get(by, [])
    if plan.options.explain or not (names or columns):
        columns[None] = []
    groups = {name: (plan.size(name), tally.ranks(name), before.ranks(name)) for name in names}
    for by, floored in columns.items():
        sizes, now, then = plan.sizes_by(by), tally.ranks_by(by), before.ranks_by(by)
        for value in (*floored, *now, *then):
            name = value if by is None else f"{by}={value}"
            if name not in groups:
                groups[name] = sizes.get(value, 0), now.get(value, []), then.get(value, [])
    return groups


def _name_groups(results: list[Result], ranks: dict[str, list[int]]) -> None:
    for result in results:
        result["groups"] = []
    for name, held in ranks.items():
        for rank in held:
            results[rank]["groups"].append(name)
