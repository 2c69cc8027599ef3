"""From a data frame of candidates to a data frame of lists."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairslate.domain.errors import InvalidRequestError, listing
from fairslate.domain.limits import Limits
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.read.layout import LIST_PARTS, Layout, find_parts, other_columns
from fairslate.offline.read.reader import Reader, ids_in
from fairslate.offline.run.lists import Reranker
from fairslate.offline.run.ranks import rerank_chunk
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


def rerank_frame(
    frame: Any,
    options: RerankOptions,
    columns: Mapping[str, str],
    details: bool,
    collection: Collection | None,
    limits: Limits,
) -> Any:
    if unknown := columns.keys() - {*LIST_PARTS, "groups", "time"}:
        raise InvalidRequestError(f"columns: {listing(unknown)} is none of list_id, id, score, groups and time")
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    is_pandas = pandas is not None and isinstance(frame, pandas.DataFrame)
    is_polars = polars is not None and isinstance(frame, polars.DataFrame)
    source = frame if is_pandas or isinstance(frame, Mapping) else _table(frame.to_arrow() if is_polars else frame)
    names = source.column_names if isinstance(source, pa.Table) else [name for name in source if isinstance(name, str)]

    layout = Layout(columns, separators={"": "|"})  # a frame may be too small a sample to suspect others
    wanted = Wanted.by([options], collection.groups if collection else {})
    parts = find_parts(names, layout, [*LIST_PARTS, *columns], ["groups", *["time"] * wanted.needs_time(layout)])
    others = other_columns(names, parts)
    attributes = wanted.among(others)
    wanted.refuse_absent(attributes, others, lambda _: "groups" in parts, [collection] if collection else [])
    rows = _table({name: _arrow(source[name], name) for name in [*parts.values(), *attributes.values()]})
    reader = Reader(rows, parts, others, wanted, layout)

    chunk = Chunk.of(ids_in(rows, parts["list_id"]), rows.select(reader.columns))
    table, _ = rerank_chunk(Reranker(reader, limits, lambda _: collection), chunk, options, details)
    if polars is not None and is_polars:
        return polars.from_arrow(table)
    if pandas is None or not is_pandas:
        return table
    # Left to itself pandas would turn integer ids into floats as soon as one list has none.
    return table.to_pandas(
        types_mapper=lambda kind: (
            pandas.array(pa.array([], kind).to_numpy()).dtype if pa.types.is_integer(kind) else None
        )
    )


def _table(columns: Any) -> pa.Table:
    try:
        return pa.table(columns)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InvalidRequestError(f"frame: give a data frame, or columns of one length: {error}") from error


def _arrow(values: Any, name: str) -> pa.Array | pa.ChunkedArray:
    try:
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.array(values.tolist() if getattr(values, "ndim", 1) > 1 else values, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise InvalidRequestError(f"the column {name!r} must hold values of one type: {error}") from error
    if pa.types.is_dictionary(kind := values.type) and kind.value_type == pa.string_view():
        return values.cast(pa.dictionary(kind.index_type, pa.string()))  # Arrow cannot take rows from views of text
    if "string_view" in str(kind):
        return pa.array(values.to_pylist()) if pa.types.is_nested(kind) else values.cast(pa.string())
    return values
