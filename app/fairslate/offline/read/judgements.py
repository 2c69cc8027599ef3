"""The other files of an evaluation: held-out relevance, queries and a ranker's run."""

import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.offline.evaluate.measures import Rankings, Relevance
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.layout import LIST_PARTS, TREC_QRELS, TREC_RUN, Layout, find_parts
from fairslate.offline.read.reader import Reader
from fairslate.offline.read.sources import JSON, PARQUET, format_of, open_text
from fairslate.offline.read.tables import naming, open_table

Query = str | dict[str, float]

LARGEST_GRADE = 100_000  # trec_eval keeps a counter for every grade up to the largest


def read_relevance(path: Path, layout: Layout) -> Relevance:
    """In a file of two columns every row is relevant."""
    with open_table(path, layout, ["list_id", "id"], ["relevance"], TREC_QRELS) as table:
        if table.others and "relevance" not in table.parts:
            find_parts(table.others, layout, ["relevance"])
        reader, rows = Reader.of(table, Wanted()), table.read()
        grades = _whole(reader.numbers(rows, "relevance")) if "relevance" in table.parts else [1] * len(rows)
        relevance: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for list_id, item, grade in zip(reader.keys(rows, "list_id"), reader.keys(rows), grades, strict=True):
            if relevance[list_id].setdefault(item, grade) != grade:
                raise InvalidFileError(f"{quoted(item)} has two grades in list {quoted(list_id)}")
        return dict(relevance)


def read_run(path: Path, layout: Layout, k: int) -> Rankings:
    """Each query's best k documents by score; equal scores keep the file's order."""
    with open_table(path, layout, LIST_PARTS, (), TREC_RUN) as table:
        reader, rows = Reader.of(table, Wanted()), table.read()
        scores = reader.numbers(rows)
        if np.isnan(scores).any():
            raise InvalidFileError("a score is NaN")
        rows = rows.take(np.argsort(-scores, kind="stable")[: np.count_nonzero(scores != -np.inf)])
        rankings: defaultdict[str, list[str]] = defaultdict(list)
        for query, document in zip(reader.keys(rows, "list_id"), reader.keys(rows), strict=True):
            if len(ranking := rankings[query]) < k:
                if document in ranking:
                    raise InvalidFileError(f"{quoted(document)} is ranked twice for the query {quoted(query)}")
                ranking.append(document)
        return dict(sorted(rankings.items()))


def read_queries(path: Path, layout: Layout) -> dict[str, Query]:
    """A table of `id` and `query`; lines of an id, a tab and a query; or bare queries, numbered from 1."""
    if format_of(path) in (".csv", *JSON, *PARQUET) or layout.columns or layout.header or layout.delimiter:
        return _tabled_queries(path, layout)
    with naming(path), open_text(path, layout) as stream:
        lines = list(stream)
        tabs = max((line.strip().count("\t") for line in lines), default=0)
        if tabs > 1:
            return _tabled_queries(path, layout)
        if tabs:
            rows = (next(csv.reader([line], delimiter="\t")) for line in lines)  # an open quote ends with its line
            return _queries([(row[0].strip(), row[1]) for row in rows if len(row) > 1])
        return _queries([(str(number), line) for number, line in enumerate(filter(str.strip, lines), 1)])


def _tabled_queries(path: Path, layout: Layout) -> dict[str, Query]:
    with open_table(path, replace(layout, likely={"text": "query"}), ["id", "text"]) as table:
        reader, rows = Reader.of(table, Wanted()), table.read()
        return _queries(list(zip(reader.keys(rows), reader.texts(rows), strict=True)))


def _queries(pairs: list[tuple[str, str | None]]) -> dict[str, Query]:
    queries: dict[str, Query] = {}
    for key, text in pairs:
        query: Query = (text := (text or "").strip())
        if text.startswith("{"):
            try:
                query = msgspec.json.decode(text, type=dict[str, float])
            except msgspec.DecodeError as error:
                raise InvalidFileError(f"the query {quoted(key)} is not terms with weights: {error}") from error
        if key and queries.setdefault(key, query) != query:
            raise InvalidFileError(f"two queries have the id {quoted(key)}")
    return queries


def _whole(grades: np.ndarray) -> list[int]:
    """trec_eval takes integers. Scaling every grade changes neither nDCG nor what counts as relevant."""
    grades = grades.clip(min=0)
    for scale in 1, 2, 10, 100, 1000:
        if np.allclose(scaled := grades * scale, scaled.round(), rtol=0, atol=1e-6) and scaled.max() <= LARGEST_GRADE:
            break
    else:
        scaled = np.ceil(grades * (LARGEST_GRADE / grades.max()))
    return list(scaled.round().astype(np.int64).tolist())
