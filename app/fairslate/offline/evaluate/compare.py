"""Policies side by side on the same lists. The first is the one that the others are tested against."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from fairslate.domain.errors import NoListError
from fairslate.offline.evaluate.measures import Relevance, accuracy_at_own_depths, p_of_sums, paired_p
from fairslate.offline.evaluate.shares import exposures
from fairslate.offline.evaluate.tradeoff import refuse_unjudged
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.run.jobs import Job
from fairslate.offline.run.lists import Reranker
from fairslate.offline.run.ranks import Answer, RunSummary, status_of
from fairslate.service.frontier import utility_kept
from fairslate.service.plan import Plan
from fairslate.service.resolve import resolve
from fairslate.solver.problem import Floats
from fairslate.wire.requests import RerankOptions


@dataclass(frozen=True)
class PolicyRow:
    """`changed` counts lists out of the order of their scores, and `differ` those unlike the first policy's."""

    policy: str
    lists: int
    utility_kept: float | None
    worst_kept: float | None
    utility_p: float | None
    changed: int
    differ: int
    relaxed: int
    infeasible: int
    undecided: int
    ndcg: float | None
    ndcg_p: float | None


@dataclass(frozen=True)
class GroupRow:
    """Mean shares of a list's exposure, over the lists that have an order under both policies."""

    policy: str
    group: str
    share_before: float
    share: float
    change: float
    change_p: float


class Comparison(NamedTuple):
    policies: list[PolicyRow]
    groups: list[GroupRow]  # for each later policy, from the greatest gain to the greatest loss
    kept: Floats  # by policy and list; NaN without an order
    summary: RunSummary


@dataclass
class _Measured:
    """Lists are rows and policies are columns."""

    statuses: list[list[str]] = field(default_factory=list)
    figures: list[list[tuple[float, bool, bool]]] = field(default_factory=list)  # utility kept, changed and differs
    ndcg: list[list[float]] = field(default_factory=list)  # of the lists that have judgements
    # By later policy, the policy that defines the group, and its name: sums of both shares and the squared change.
    shares: defaultdict[tuple[int, int, str], Floats] = field(default_factory=lambda: defaultdict(partial(np.zeros, 3)))
    summary: RunSummary = field(default_factory=RunSummary)


def compare(job: Job, names: Sequence[str], relevance: Relevance, by: Sequence[str], workers: int | None) -> Comparison:
    if relevance:
        refuse_unjudged(job, relevance)
    chunks = list(job.map(partial(_measure, policies=job.policies, relevance=relevance, by=by), workers))
    summary = RunSummary.of(chunk.summary for chunk in chunks)
    statuses = np.array([row for chunk in chunks for row in chunk.statuses]).T
    kept, changed, differ = np.array([row for chunk in chunks for row in chunk.figures]).T
    ndcg = np.array([row for chunk in chunks for row in chunk.ndcg]).T
    rows = []
    for place, name in enumerate(names):
        own, both = kept[place][~np.isnan(kept[place])], ~np.isnan(kept[place] + kept[0])
        rows.append(
            PolicyRow(
                name,
                len(kept[place]),
                float(own.mean()) if len(own) else None,
                float(own.min()) if len(own) else None,
                paired_p(kept[place][both], kept[0][both]) if place else None,
                int(changed[place].sum()),
                int(differ[place].sum()),
                int((statuses[place] == "relaxed").sum()),
                int((statuses[place] == "infeasible").sum()),
                int((statuses[place] == "undecided").sum()),
                float(ndcg[place].mean()) if relevance else None,
                paired_p(ndcg[place], ndcg[0]) if relevance and place else None,
            )
        )
    ordered = ~np.isin(statuses, ["infeasible", "undecided"])
    return Comparison(rows, _group_rows(chunks, names, (ordered & ordered[0]).sum(axis=1).tolist()), kept, summary)


def _measure(
    reranker: Reranker, chunk: Chunk, policies: Sequence[RerankOptions], relevance: Relevance, by: Sequence[str]
) -> _Measured:
    measured, depths = _Measured(), {}
    rankings: list[dict[str, list[str]]] = [{} for _ in policies]
    for entry in reranker.entries(chunk):
        answers = [reranker.answer(entry, policy) for policy in policies]
        ids = [[] if isinstance(each, NoListError) else [str(r["id"]) for r in each["results"]] for each in answers]
        measured.statuses.append(list(map(status_of, answers)))
        measured.figures.append([(*_cost(each), own != ids[0]) for each, own in zip(answers, ids, strict=True)])
        _add_shares(measured, [reranker.ask(resolve, entry, policy) for policy in policies], answers, by)
        measured.summary.count(entry, answers[-1])
        if str(entry.list_id) in relevance:
            depths[str(entry.list_id)] = max(map(entry.depth, policies))
            for ranking, own in zip(rankings, ids, strict=True):
                ranking[str(entry.list_id)] = own
    measured.ndcg = np.array(
        [accuracy_at_own_depths(ranking, relevance, depths)["nDCG"] for ranking in rankings]
    ).T.tolist()
    return measured


def _cost(answer: Answer) -> tuple[float, bool]:
    if isinstance(answer, NoListError):
        return np.nan, False
    return np.nan if (kept := utility_kept(answer)) is None else kept, answer["changed"]


def _add_shares(measured: _Measured, plans: Sequence[Plan], answers: Sequence[Answer], by: Sequence[str]) -> None:
    """Each policy's groups are measured in the other's list too."""

    def shares(plan: Plan, answer: Answer) -> dict[str, float]:
        results = [] if isinstance(answer, NoListError) else answer["results"]
        weights = np.array([result["exposure"] for result in results])
        return exposures(plan, np.array([result["index"] for result in results], int), weights / weights.sum(), by=by)

    for later, answer in enumerate(answers):
        if later and not isinstance(answer, NoListError) and not isinstance(answers[0], NoListError):
            for definer in 0, later:
                before, after = shares(plans[definer], answers[0]), shares(plans[definer], answer)
                for name in before.keys() | after.keys():
                    was, now = before.get(name, 0.0), after.get(name, 0.0)
                    measured.shares[later, definer, name] += was, now, (now - was) ** 2


def _group_rows(chunks: Iterable[_Measured], names: Sequence[str], pairs: Sequence[int]) -> list[GroupRow]:
    sums = _Measured().shares
    for chunk in chunks:
        for key, values in chunk.shares.items():
            sums[key] += values
    rows = []
    for (later, definer, name), values in sums.items():
        other = sums.get((later, later - definer, name))
        if other is not None and not np.allclose(values, other):  # the two policies mean different items by it
            name = f"{name} (in {names[definer]})"
        elif other is not None and not definer:
            continue
        before, after, squares = values.tolist()
        count, change = pairs[later], after - before
        p = p_of_sums(change, squares, count)
        rows.append((later, GroupRow(names[later], name, before / count, after / count, change / count, p)))
    return [row for _, row in sorted(rows, key=lambda each: (each[0], -round(each[1].change, 12), each[1].group))]
