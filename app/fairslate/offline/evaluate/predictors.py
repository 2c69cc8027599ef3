"""Each predictor against the exposure that rankers really gave."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
from msgspec.json import encode
from tqdm import tqdm

from fairslate.catalog.collection import Collection
from fairslate.catalog.index.analysis import DEFAULT_LANGUAGE
from fairslate.domain.errors import InvalidRequestError, listing, quoted
from fairslate.domain.groups import Groups
from fairslate.domain.items import NO_ROW
from fairslate.domain.limits import Limits
from fairslate.execution.work import finish
from fairslate.offline.evaluate.measures import (
    Distribution,
    Rankings,
    coefficient_of_variation,
    compare_predictors,
    real_distribution,
)
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.items import ItemFile
from fairslate.offline.read.judgements import Query
from fairslate.offline.read.layout import Layout, find_parts
from fairslate.offline.read.tables import naming
from fairslate.service.predict import predict_exposure
from fairslate.service.runtime import Runtime
from fairslate.wire.prediction import PredictorName, decode_prediction

Grouping = str | list[str]  # an attribute, or group names


@dataclass(frozen=True)
class PredictorRow:
    """Means over queries. `variation` is of the real exposure across groups, and p is against GEP."""

    run: str
    by: str
    queries: int
    variation: float
    predictor: str
    distance: float
    p: float | None


def index_file(path: Path, layout: Layout, by: list[str], groups: list[str], language: str | None) -> Collection:
    wanted = Wanted.of(groups, {}, by)
    with ItemFile.open(path, layout, wanted, with_text=True) as items, naming(path, InvalidRequestError):
        if missing := [name for name in by if name not in items.reader.attributes]:
            raise InvalidRequestError(f"no attribute {quoted(missing[0])} among {listing(items.table.others)}")
        find_parts([*items.table.parts.values(), *items.table.others], layout, ["text"])
        progress = tqdm(items, total=items.table.size, unit=" items", disable=None, leave=False)
        return Collection.of(progress, language or DEFAULT_LANGUAGE)


def score_predictors(
    collection: Collection,
    queries: Mapping[str, Query],
    runs: Mapping[str, Rankings],
    groupings: Sequence[Grouping],
    k: int,
    limits: Limits,
) -> Iterator[PredictorRow]:
    for name, run in runs.items():
        _refuse_strangers(name, run, queries, collection)
    asked = {key: queries[key] for run in runs.values() for key in run}
    for grouping in groupings:
        predicted = {
            predictor: {
                key: _predict(collection, query, grouping, predictor, k, limits) for key, query in asked.items()
            }
            for predictor in tqdm(get_args(PredictorName), unit=" predictors", disable=None, leave=False)
        }
        groups = list(next(iter(predicted["gep"].values())))
        for name, run in runs.items():
            groups_of = _groups_of(collection, grouping, list({item for ids in run.values() for item in ids}))
            real = [real_distribution(ids, groups_of) for ids in run.values()]
            variations = [coefficient_of_variation([shares.get(group, 0.0) for group in groups]) for shares in real]
            scores = compare_predictors(real, {one: [made[key] for key in run] for one, made in predicted.items()})
            label = grouping if isinstance(grouping, str) else "groups"
            for predictor, score in scores.items():
                yield PredictorRow(name, label, len(run), float(np.mean(variations)), predictor, *score)


def _predict(
    collection: Collection, query: Query, grouping: Grouping, predictor: str, k: int, limits: Limits
) -> Distribution:
    fields = {"query": query, "by" if isinstance(grouping, str) else "groups": grouping, "predictor": predictor, "k": k}
    return finish(predict_exposure(decode_prediction(encode(fields), limits), Runtime(limits), collection))[
        "distribution"
    ]


def _groups_of(collection: Collection, grouping: Grouping, ids: list[str]) -> dict[str, Sequence[str]]:
    from fairslate.prediction.layouts import UNKNOWN, rest_name  # Importing it compiles the kernels.

    groups, rows = Groups(collection.table, {}, collection.table, collection.groups), collection.rows_of(ids)
    if isinstance(grouping, str):
        return {
            item: cell or (UNKNOWN,) for item, cell in zip(ids, groups.column(grouping).cells_at(rows), strict=True)
        }
    if empty := [name for name in grouping if not groups.members(name).any()]:  # each predictor would seem exact
        raise InvalidRequestError(f"no document is in the group {quoted(empty[0])}")
    held = [[name for name in grouping if groups.members(name)[row]] for row in rows]
    return {item: names or [rest_name(grouping)] for item, names in zip(ids, held, strict=True)}


def _refuse_strangers(name: str, run: Rankings, queries: Mapping[str, Query], collection: Collection) -> None:
    for key, ids in run.items():
        if key not in queries:
            known = f", whose ids are such as {quoted(next(iter(queries)))}" if queries else ""
            raise InvalidRequestError(f"{name}: the query {quoted(key)} is not in the queries file{known}")
        if (missing := np.flatnonzero(collection.rows_of(ids) == NO_ROW)).size:
            raise InvalidRequestError(f"{name}: the document {quoted(ids[missing[0]])} is not in the collection")
