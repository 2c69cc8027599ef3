"""The table of ranks that a chunk of lists gives, and what the run's summary counts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from fairslate.domain.errors import InvalidFileError, NoListError, quoted
from fairslate.offline.read.candidates import Entry
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.read.reader import ids_in
from fairslate.offline.run.lists import Reranker
from fairslate.wire.requests import RerankOptions
from fairslate.wire.responses import RerankResponse

EXAMPLES = 5

Answer = RerankResponse | NoListError


@dataclass
class RunSummary:
    statuses: Counter[str] = field(default_factory=Counter)
    missed: Counter[str] = field(default_factory=Counter)  # the relaxed lists that missed each rule
    failures: list[tuple[Any, str]] = field(default_factory=list)  # the first few: list id and cause
    unmatched: set[str] | None = None  # the names that matched nothing in any list
    rows: Counter[str] = field(default_factory=Counter)  # masked, known or unknown to the catalogue; uneven lists
    stranger: Any = None  # an id that the catalogue lacks

    @classmethod
    def of(cls, parts: Iterable[RunSummary]) -> RunSummary:
        """That of a whole run."""
        total = cls()
        for part in parts:
            total.add(part)
        total.refuse_strangers()
        return total

    def count(self, entry: Entry, answer: Answer) -> None:
        self.statuses[status_of(answer)] += 1
        if not isinstance(answer, NoListError):
            self.missed.update(missed_by(answer))
        elif len(self.failures) < EXAMPLES:
            self.failures.append((entry.list_id, answer.detail))
        self.count_rows(entry, answer.closest if isinstance(answer, NoListError) else answer)

    def count_rows(self, entry: Entry, report: Any) -> None:
        self.rows["masked"] += entry.masked
        self.rows["uneven"] += entry.uneven
        self._note_unmatched(set(report.get("unmatched", ())) if report else None)
        if report and (unknown := report.get("unknown_ids")) is not None:
            self.rows.update(unknown=len(unknown), known=len(entry.candidates.ids) - len(unknown))
            self.stranger = unknown[0] if unknown else self.stranger

    def add(self, other: RunSummary) -> None:
        self.statuses += other.statuses
        self.missed += other.missed
        self.rows += other.rows
        self.failures = (self.failures + other.failures)[:EXAMPLES]
        self._note_unmatched(other.unmatched)
        self.stranger = self.stranger if other.stranger is None else other.stranger

    def _note_unmatched(self, names: set[str] | None) -> None:
        if names is not None:
            self.unmatched = names if self.unmatched is None else self.unmatched & names

    def refuse_strangers(self) -> None:
        if self.rows["unknown"] and not self.rows["known"]:
            raise InvalidFileError(
                f"no id of the lists, such as {quoted(self.stranger)}, is in the catalogue, so its rules would do "
                "nothing; are both files' ids in the columns that --id-column names?"
            )


def status_of(answer: Answer) -> str:
    return answer.code if isinstance(answer, NoListError) else answer["status"]


def missed_by(answer: Answer) -> list[str]:
    """The rules that a relaxed list misses, or those that leave no list at all."""
    if isinstance(answer, NoListError):
        return answer.conflict or []
    rules = answer["constraints"] if answer["status"] == "relaxed" else ()
    return list(dict.fromkeys(rule["name"] for rule in rules if "shortfall" in rule))


def rerank_chunk(
    reranker: Reranker, chunk: Chunk, options: RerankOptions, details: bool
) -> tuple[pa.Table, RunSummary]:
    answers = ((entry, reranker.answer(entry, options)) for entry in reranker.entries(chunk))
    return tabulate(reranker, chunk, answers, details)


def tabulate(
    reranker: Reranker, chunk: Chunk, answers: Iterable[tuple[Entry, Answer]], details: bool
) -> tuple[pa.Table, RunSummary]:
    """A row for each rank. A list with no items gets one row, with its status alone."""
    summary = RunSummary()
    kinds = {"rank": pa.int64(), "id": None} | {"original_score": pa.float64(), "original_rank": pa.int64()}
    ranked: dict[str, list[Any]] = {name: [] for name in list(kinds)[: 4 if details else 2]}
    lengths, statuses, missed, because = [], [], [], []
    for entry, answer in answers:
        summary.count(entry, answer)
        results: list[Any] = [] if isinstance(answer, NoListError) else answer["results"]
        for name, cells in ranked.items():
            cells += [result[name] for result in results] or [None]
        lengths.append(len(results) or 1)
        statuses.append(status_of(answer))
        if details:
            missed.append("|".join(missed_by(answer)) or None)
            because += ["|".join(result.get("because", ())) or None for result in results or [{}]]
    if reranker.reader:
        kinds["id"] = ids_in(chunk.rows[:0], reranker.reader.parts["id"]).type
    else:  # requests may mix integers and text
        kinds["id"], ranked["id"] = pa.string(), [None if each is None else str(each) for each in ranked["id"]]
    lists = np.arange(len(lengths)).repeat(lengths)
    rank, ids, *more = (pa.array(cells, kinds[name]) for name, cells in ranked.items())
    columns = [chunk.list_ids.take(lists), rank, ids, pa.array(statuses, pa.string()).take(lists)]
    columns += [*more, pa.array(missed, pa.string()).take(lists), pa.array(because, pa.string())] if details else []
    names = ["list_id", "rank", "id", "status", "score", "original_rank", "missed", "because"]
    return pa.table(columns, names[: len(columns)]), summary
