"""What each alpha costs in accuracy and brings in exposure, over a file of lists."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairslate.domain.errors import InvalidRequestError, NoListError, quoted
from fairslate.domain.rules import Constraint
from fairslate.offline.evaluate.measures import Relevance, accuracy_at_own_depths, paired_p
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.run.jobs import Job
from fairslate.offline.run.lists import Reranker
from fairslate.offline.run.ranks import RunSummary
from fairslate.service.frontier import at_alpha, varied_names, varied_parts
from fairslate.solver.problem import Floats
from fairslate.wire.requests import RerankOptions


class Measured(NamedTuple):
    """Each array has a column for each list, and a row without the varied constraints, then one for each alpha."""

    missed: Floats
    accuracy: dict[str, Floats]  # of the lists that have judgements
    groups: dict[str, Floats]  # exposure, share and count, on a further first axis
    summary: RunSummary


@dataclass(frozen=True)
class TradeoffRow:
    """Means over lists. Each p is of a paired t-test against the row without an alpha."""

    alpha: float | None
    missed: float
    ndcg: float
    ndcg_p: float | None
    mrr: float
    mrr_p: float | None
    group: str | None
    share: float | None
    exposure: float | None
    exposure_p: float | None
    count: float | None


def tradeoff(
    job: Job, relevance: Relevance, alphas: Sequence[float], vary: list[str] | None, workers: int | None
) -> tuple[list[TradeoffRow], int, RunSummary]:
    """Return the table, how many lists have judgements, and what was seen of the rows."""
    varied_names([job.policies[0].constraints], vary)
    refuse_unjudged(job, relevance)
    rule_sets = [at_alpha(job.policies[0].constraints, vary, alpha) for alpha in (None, *alphas)]
    variants = [
        job.policies[0].model_copy(update={"constraints": rules, "on_infeasible": "relax"}) for rules in rule_sets
    ]
    work = partial(
        _measure, variants=variants, varied=varied_parts(job.policies[0].constraints, vary), relevance=relevance
    )
    measured = _joined(list(job.map(work, workers)))
    return _rows(measured, alphas), measured.accuracy["nDCG"].shape[1], measured.summary


def refuse_unjudged(job: Job, relevance: Relevance) -> None:
    list_ids = job.lists.ids.cast(pa.string()).to_pylist()
    if relevance.keys().isdisjoint(list_ids):
        raise InvalidRequestError(
            f"no list has held-out relevance: the scores have list ids such as {quoted(list_ids[0])}, "
            f"the relevance file such as {quoted(next(iter(relevance)))}"
        )


def _measure(
    reranker: Reranker, chunk: Chunk, variants: list[RerankOptions], varied: list[Constraint], relevance: Relevance
) -> Measured:
    """A list that cannot meet the constraints is judged by its closest one, so that every alpha has the same lists."""
    named = {name for part in varied for name in part.group_names}
    prefixes = tuple(f"{by}=" for part in varied if (by := part.attribute))
    missed = np.ones((len(variants), len(chunk.sizes)))
    groups: defaultdict[str, Floats] = defaultdict(lambda: np.zeros((3, *missed.shape)))
    rankings: list[dict[str, list[str]]] = [{} for _ in variants]
    summary, depths = RunSummary(), {}
    for place, entry in enumerate(reranker.entries(chunk)):
        list_id = entry.list_id
        depths[str(list_id)] = entry.depth(variants[0])
        for row, answer in enumerate([reranker.answer(entry, variant) for variant in variants]):
            if not row:
                summary.count(entry, answer)
            if str(list_id) in relevance:
                results = [] if isinstance(answer, NoListError) else answer["results"]
                rankings[row][str(list_id)] = [str(result["id"]) for result in results]
            if not isinstance(answer, NoListError):
                missed[row, place] = answer["status"] == "relaxed"
                for name, group in answer["groups"].items():
                    if name in named or name.startswith(prefixes):
                        groups[name][:, row, place] = group["exposure"], group["share"], group["count"]
    scored = [accuracy_at_own_depths(ranking, relevance, depths) for ranking in rankings]
    return Measured(
        missed, {name: np.array([row[name] for row in scored]) for name in scored[0]}, dict(groups), summary
    )


def _joined(chunks: list[Measured]) -> Measured:
    def group(name: str) -> Floats:
        return np.dstack([chunk.groups.get(name, np.zeros((3, *chunk.missed.shape))) for chunk in chunks])

    return Measured(
        np.hstack([chunk.missed for chunk in chunks]),
        {name: np.hstack([chunk.accuracy[name] for chunk in chunks]) for name in chunks[0].accuracy},
        {name: group(name) for name in sorted({name for chunk in chunks for name in chunk.groups})},
        RunSummary.of(chunk.summary for chunk in chunks),
    )


def _rows(measured: Measured, alphas: Sequence[float]) -> list[TradeoffRow]:
    def tested(values: Floats, row: int) -> tuple[float, float | None]:
        return float(values[row].mean()), paired_p(values[row], values[0]) if row else None

    rows = []
    for row, alpha in enumerate((None, *alphas)):
        common = (alpha, float(measured.missed[row].mean()))
        scores = (*tested(measured.accuracy["nDCG"], row), *tested(measured.accuracy["MRR"], row))
        rows += [
            TradeoffRow(
                *common, *scores, name, float(share[row].mean()), *tested(exposure, row), float(count[row].mean())
            )
            for name, (exposure, share, count) in measured.groups.items()
        ] or [TradeoffRow(*common, *scores, None, None, None, None, None)]
    return rows
