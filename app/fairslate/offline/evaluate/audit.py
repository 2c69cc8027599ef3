"""Lists that were already served: who got the exposure, which rules were broken, and how far from a target."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.offline.evaluate.measures import awrf
from fairslate.offline.evaluate.shares import exposures
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.run.jobs import Job
from fairslate.offline.run.lists import Reranker
from fairslate.offline.run.ranks import RunSummary
from fairslate.service.audit import audit
from fairslate.service.checker import is_missed
from fairslate.service.resolve import resolve
from fairslate.wire.requests import RerankOptions

ROUNDING = 0.011  # so that three targets of 0.33 are the whole


@dataclass(frozen=True)
class ShareRow:
    """`share` is of all the lists' exposure, and `in_lists` the share of lists that give the group any."""

    group: str
    share: float
    target: float | None
    exposure: float
    in_lists: float


@dataclass(frozen=True)
class RuleRow:
    """Shares of all lists. A rule with `if_absent: skip` is skipped where the list holds nothing of its group."""

    rule: str
    broken: float
    skipped: float


@dataclass(frozen=True)
class FairnessRow:
    """The AWRF of each list, and that of all their exposure together."""

    lists: int
    awrf_mean: float
    awrf_worst: float
    awrf_overall: float


class Audit(NamedTuple):
    groups: list[ShareRow]
    rules: list[RuleRow]
    fairness: list[FairnessRow]
    summary: RunSummary


@dataclass
class _Counted:
    total: float = 0.0
    exposure: Counter[str] = field(default_factory=Counter)
    present: Counter[str] = field(default_factory=Counter)
    broken: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    targeted: list[list[float]] = field(default_factory=list)  # by list: each target's exposure, then the rest
    summary: RunSummary = field(default_factory=RunSummary)


def audit_lists(job: Job, target: Mapping[str, float], by: Sequence[str], workers: int | None) -> Audit:
    # What was given up cannot be told without the candidates that were not served.
    policy, lists = job.policies[0].model_copy(update={"max_loss": None, "explain": False}), len(job.lists.ids)
    if (whole := sum(target.values())) > 1 + ROUNDING or (target and not whole):
        raise InvalidRequestError(f"--target: the shares add up to {whole:g}; they must be above 0, and at most 1")
    for attribute in filter(None, [rule.floored_attribute for rule in policy.constraints]):
        if (catalogue := job.reranker.collection_for(policy)) is None or not catalogue.table.values_of(attribute):
            raise InvalidRequestError(
                f"a floor by {quoted(attribute)} needs a catalogue (--items), as a list does not show whom it left out"
            )
    chunks = list(job.map(partial(_count, policy=policy, groups=list(target), by=by), workers))
    summary, total = RunSummary.of(chunk.summary for chunk in chunks), _Counted()
    for chunk in chunks:
        total.total += chunk.total
        total.targeted += chunk.targeted
        for counts in "exposure", "present", "broken", "skipped":
            getattr(total, counts).update(getattr(chunk, counts))
    groups = [
        ShareRow(name, exposure / (total.total or 1), target.get(name), exposure, total.present[name] / lists)
        for name, exposure in sorted(total.exposure.items(), key=lambda each: (-each[1], each[0]))
    ]
    rules = [RuleRow(name, count / lists, total.skipped[name] / lists) for name, count in total.broken.most_common()]
    return Audit(groups, rules, _fairness(total.targeted, target) if target and total.targeted else [], summary)


def _count(
    reranker: Reranker, chunk: Chunk, policy: RerankOptions, groups: Sequence[str], by: Sequence[str]
) -> _Counted:
    counted = _Counted()
    for entry in reranker.entries(chunk):
        own = policy if policy.k else policy.model_copy(update={"k": max(len(entry.candidates.ids), 1)})
        report, plan = reranker.ask(audit, entry, own), reranker.ask(resolve, entry, own)
        counted.summary.count_rows(entry, report)
        rules = report["constraints"]
        counted.broken.update(dict.fromkeys([rule["name"] for rule in rules], 0))
        counted.broken.update({rule["name"] for rule in rules if is_missed(rule)})
        counted.skipped.update({rule["name"] for rule in rules if "skipped" in rule})

        places = np.arange(len(report["results"]))
        weights = plan.weights[: len(places)]
        got = exposures(plan, places, weights, groups, by)
        counted.total += float(weights.sum())
        counted.exposure.update(got)
        counted.present.update([name for name, exposure in got.items() if exposure])
        if groups and len(places):
            outside = ~np.any([plan.groups.members(name)[places] for name in groups], axis=0)
            counted.targeted.append([*(got[name] for name in groups), float(weights @ outside)])
    return counted


def _fairness(targeted: list[list[float]], target: Mapping[str, float]) -> list[FairnessRow]:
    """What the targets leave is the target of all other items. If they leave nothing, those items are not counted."""
    got, wanted = np.array(targeted), np.array([*target.values(), 1 - sum(target.values())])
    if wanted[-1] <= ROUNDING and len(target) > 1:
        got, wanted = got[:, :-1], wanted[:-1]
    each, overall = awrf(got, wanted.clip(min=0)), awrf(got.sum(axis=0, keepdims=True), wanted.clip(min=0))
    return [FairnessRow(len(each), float(each.mean()), float(each.min()), float(overall[0]))]
