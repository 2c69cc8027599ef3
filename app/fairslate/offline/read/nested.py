"""Arrays and objects within a row, of Parquet or of JSON, as rows and columns."""

import pyarrow as pa
import pyarrow.compute as pc

from fairslate.domain.errors import InvalidFileError
from fairslate.offline.read.layout import Layout

HOISTED = ("attributes", "metadata")  # objects whose members are columns too
JOINER = "\x1f"  # before each value of a cell that was a list in its file, and is not to be split again


def list_holder(schema: pa.Schema, layout: Layout) -> str | None:
    """The column with a whole list in each row: an array of ids, or of objects as Spark's `recommendations`."""
    arrays = {field.name: field.type.value_type for field in schema if is_list(field.type)}
    if ids := layout.column_for("id", schema.names):
        return ids if ids in arrays else None
    objects = {name: kind.names for name, kind in arrays.items() if pa.types.is_struct(kind)}
    return next((name for name, members in objects.items() if layout.column_for("id", members)), None)


def flattened(rows: pa.Table, holder: str | None, layout: Layout) -> pa.Table:
    """A row for each item in `holder`. Other arrays of the same lengths hold a value for each of them."""
    if holder:
        owners, columns = pc.list_parent_indices(rows[holder]), {}
        for name, cells in zip(rows.column_names, rows.columns, strict=True):
            is_parallel = is_list(cells.type) and pc.list_parent_indices(cells).equals(owners)
            if is_list(cells.type) and not is_parallel and layout.column_for("score", [name]):
                raise InvalidFileError(f"{holder} and {name} must be arrays of one length in each row")
            columns[name] = pc.list_flatten(cells) if is_parallel else cells.take(owners)
        if pa.types.is_struct(kind := columns[holder].type):
            columns |= zip(kind.names, columns.pop(holder).flatten(), strict=True)
        rows = pa.table(columns)
    for parent in [field for field in rows.schema if field.name in HOISTED and pa.types.is_struct(field.type)]:
        for name, member in zip(parent.type.names, rows[parent.name].flatten(), strict=True):
            column = f"{parent.name}.{name}" if name in (*rows.column_names, "id", "text", "groups") else name
            is_text = member.type in (pa.string(), pa.large_string())  # as over HTTP, that is never split
            rows = rows.append_column(column, _marked(member) if is_text else member)
        rows = rows.drop_columns(parent.name)
    return rows


def as_texts(lists: pa.Array) -> pa.Array:
    """Arrow cannot find the distinct cells among lists."""
    lists = lists.cast(pa.list_(pa.string()))
    filled = pa.ListArray.from_arrays(lists.offsets, lists.values.fill_null(""))
    return _marked(pc.binary_join(filled, JOINER))


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _marked(texts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise("", texts.cast(pa.string()), JOINER)
