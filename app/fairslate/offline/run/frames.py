"""From a data frame of candidates to a data frame of lists."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairslate.domain.errors import InvalidRequestError, listing
from fairslate.domain.limits import Limits
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.grouping import chunk_of
from fairslate.offline.read.layout import LIST_PARTS, Layout, find_parts, other_columns
from fairslate.offline.read.reader import Reader
from fairslate.offline.run.lists import Reranker, rerank_chunk
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


def rerank_frame(
    frame: Any, options: RerankOptions, columns: Mapping[str, str], collection: "Collection | None", limits: Limits
) -> Any:
    if unknown := columns.keys() - {*LIST_PARTS, "groups"}:
        raise InvalidRequestError(f"columns: {listing(unknown)} is none of list_id, id, score and groups")
    pandas = sys.modules.get("pandas")
    is_pandas = pandas is not None and isinstance(frame, pandas.DataFrame)
    source = frame if is_pandas or isinstance(frame, Mapping) else pa.table(frame)
    names = source.column_names if isinstance(source, pa.Table) else [name for name in source if isinstance(name, str)]

    layout = Layout(**columns)
    parts = find_parts(names, layout, [*LIST_PARTS, *columns], ["groups"])
    others = other_columns(names, parts)
    wanted = Wanted.by(options, collection.groups if collection else {})
    rows = pa.table({name: _arrow(source[name], name) for name in [*parts.values(), *wanted.among(others).values()]})
    reader = Reader.of(rows, parts, others, wanted, layout)

    chunk = chunk_of(reader.ids(rows, "list_id"), rows.select(reader.columns))
    table, _ = rerank_chunk(Reranker(reader, limits, collection), chunk, options)
    if pandas is None or not is_pandas:
        return table
    # Left to itself pandas would turn integer ids into floats as soon as one list has none.
    return table.to_pandas(
        types_mapper=lambda kind: (
            pandas.array(pa.array([], kind).to_numpy()).dtype if pa.types.is_integer(kind) else None
        )
    )


def _arrow(values: Any, name: str) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        return pa.array(values.tolist() if getattr(values, "ndim", 1) > 1 else values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
        raise InvalidRequestError(f"the column {name!r} must hold values of one type: {error}") from error
