"""Chunks of lists, put through the service one list at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fairslate.domain.columns import folded
from fairslate.domain.errors import InvalidFileError, InvalidRequestError, NoListError, quoted
from fairslate.domain.limits import Limits
from fairslate.execution.work import finish
from fairslate.offline.read.candidates import ChunkCandidates
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.read.reader import Reader
from fairslate.service.rerank import rerank
from fairslate.service.runtime import warm_runtime
from fairslate.wire.requests import RerankOptions, RerankRequest
from fairslate.wire.responses import RerankResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection

EXAMPLES = 5


@dataclass
class RunSummary:
    """What a run's summary is made from."""

    statuses: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[Any, str]] = field(default_factory=list)  # the first few: list id and cause
    groups: dict[str, bool] = field(default_factory=dict)  # whether any list had a candidate of the group
    unknown_ids: int = 0
    near_misses: set[str] = field(default_factory=set)  # labels that differ from a group's name by case alone

    def count(self, list_id: Any, answer: RerankResponse | NoListError) -> None:
        report: Any = answer
        if isinstance(answer, NoListError):
            self.statuses[answer.code] += 1
            if len(self.failures) < EXAMPLES:
                self.failures.append((list_id, answer.detail))
            if not (report := answer.closest):
                return
        else:
            self.statuses[answer["status"]] += 1
        for name, group in report["groups"].items():
            self.groups[name] = group["candidates"] > 0 or self.groups.get(name, False)
        self.unknown_ids += len(report.get("unknown_ids", ()))

    def note_near_misses(self, labels: Iterable[str]) -> None:
        named = set(map(folded, self.groups))
        self.near_misses.update(label for label in labels if label not in self.groups and folded(label) in named)

    def add(self, other: "RunSummary") -> None:
        self.statuses += other.statuses
        self.failures = (self.failures + other.failures)[:EXAMPLES]
        self.groups |= {name: seen or self.groups.get(name, False) for name, seen in other.groups.items()}
        self.unknown_ids += other.unknown_ids
        self.near_misses |= other.near_misses


@dataclass(frozen=True, slots=True)
class Reranker:
    reader: Reader
    limits: Limits
    collection: "Collection | None"

    def lists_of(self, chunk: Chunk) -> ChunkCandidates:
        return ChunkCandidates(chunk, self.reader, self.limits)

    def answers(
        self, lists: ChunkCandidates, variants: Sequence[RerankOptions]
    ) -> Iterator[tuple[Any, list[RerankResponse | NoListError]]]:
        """Each list's id, and its answer under each of the options."""
        for list_id, start, end in lists.spans():
            try:
                candidates = lists.at(start, end)
                answers = [self._answer(RerankRequest(options, candidates)) for options in variants]
            except InvalidRequestError as error:
                raise InvalidFileError(f"list {quoted(list_id)}: {error.detail}") from None
            yield list_id, answers

    def _answer(self, request: RerankRequest) -> RerankResponse | NoListError:
        try:
            return finish(rerank(request, warm_runtime(self.limits), self.collection))
        except NoListError as error:
            return error.with_traceback(None)


def rerank_chunk(reranker: Reranker, chunk: Chunk, options: RerankOptions) -> tuple[pa.Table, RunSummary]:
    """A row for each rank. A list with no valid order gets one row, with its status alone."""
    summary = RunSummary()
    places: list[int] = []
    lengths, statuses = [], []
    lists = reranker.lists_of(chunk)
    for list_id, (answer,) in reranker.answers(lists, [options]):
        summary.count(list_id, answer)
        chosen = [] if isinstance(answer, NoListError) else [result["index"] for result in answer["results"]]
        places += chosen or [-1]
        lengths.append(len(chosen) or 1)
        statuses.append(answer.code if isinstance(answer, NoListError) else answer["status"])
    summary.note_near_misses(lists.labels.holders)
    return _table(chunk, lists, np.array(places, np.int64), lengths, statuses), summary


def _table(chunk: Chunk, candidates: ChunkCandidates, places: Any, lengths: list[int], statuses: list[str]) -> pa.Table:
    lists = np.repeat(np.arange(len(lengths)), lengths)
    ranks = np.arange(len(lists)) - (np.cumsum(lengths, dtype=np.int64) - lengths)[lists] + 1
    rows = (np.cumsum(chunk.sizes) - chunk.sizes)[lists] + places
    return pa.table(
        {
            "list_id": chunk.list_ids.take(lists),
            "rank": pa.array(ranks, mask=places < 0),
            "id": candidates.ids_at(rows, places < 0),
            "status": pa.array(statuses, pa.string()).take(lists),
        }
    )
