"""From Arrow columns to the ids, scores and columns that the service takes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairslate.domain.columns import Column, Positions, cell_of
from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.cells import CellFormat, warn_of_twins
from fairslate.offline.read.layout import Layout
from fairslate.offline.read.nested import JOINER, as_texts, is_list
from fairslate.offline.read.numbers import Notation, notation_of
from fairslate.offline.read.sources import is_text
from fairslate.offline.read.tables import Table, naming
from fairslate.solver.problem import Floats

SAMPLE_ROWS = 20_000


class Reader:
    """The first rows of `sample` settle how each column is read."""

    def __init__(
        self,
        sample: pa.Table,
        parts: Mapping[str, str],
        others: Sequence[str],
        wanted: Wanted,
        layout: Layout,
        delimiter: str | None = None,
    ) -> None:
        self.parts, self.attributes = parts, wanted.among(others)
        texts = {name: _plain(sample[name][:SAMPLE_ROWS]) for name in self.columns}
        texts = {name: values for name, values in texts.items() if is_text(values.type)}
        self._notations = {
            column: notation_of(texts[column], column, delimiter, layout, compared=True)
            for part in ("score", "relevance", "rank")
            if (column := parts.get(part, "")) in texts
        }
        self._formats = {}
        described = [*self.attributes.items(), *([("", parts["groups"])] if "groups" in parts else [])]
        for column in dict.fromkeys(column for _, column in described):
            names = [name for name, own in described if own == column]
            prefixes = [name and f"{name}=" for name in names]
            named = {each.removeprefix(start) for start in prefixes for each in wanted.named if each.startswith(start)}
            values, measured = texts.get(column, pa.array([], pa.string())), bool(set(names) & set(wanted.measured))
            self._formats[column] = CellFormat(values, column, layout, delimiter, measured, named)

    @classmethod
    def of(cls, table: Table, wanted: Wanted) -> Reader:
        with naming(table.path):
            sample = next(table.batches([*table.parts.values(), *wanted.among(table.others).values()], SAMPLE_ROWS))
            reader = cls(sample, table.parts, table.others, wanted, table.layout, table.delimiter)
            for column in reader._formats:
                warn_of_twins(reader._column(sample[:SAMPLE_ROWS], column).values(), f"{table.path}: {column}")
            return reader

    @property
    def columns(self) -> list[str]:
        """Those that describe an item; the list that a row belongs to is read apart."""
        parts = [column for part, column in self.parts.items() if part != "list_id"]
        return list(dict.fromkeys([*parts, *self.attributes.values()]))

    def keys(self, rows: pa.Table, part: str = "id") -> list[str]:
        """Ids in the form in which they are compared, for 7 and "7" are one."""
        return list(ids_in(rows, self.parts[part]).cast(pa.string()).to_pylist())

    def numbers(self, rows: pa.Table, part: str = "score") -> Floats:
        column = self.parts[part]
        values = _plain(rows[column])
        _refuse_rows(rows, values.is_null() if values.null_count else None, f"{column} is empty")
        if notation := self._notations.get(column):
            values = _parsed(rows, values, column, notation)
        elif pa.types.is_nested(values.type) or pa.types.is_temporal(values.type):
            raise InvalidFileError(f"{column} holds {values.type}, not numbers")
        numbers: Floats = values.cast(pa.float64(), safe=False).to_numpy()
        if part != "score":  # which may be -inf
            _refuse_rows(rows, pa.array(~np.isfinite(numbers)), f"{column} is not a finite number")
        return numbers

    def texts(self, rows: pa.Table, part: str = "text") -> list[str | None]:
        if part not in self.parts:
            return [None] * len(rows)
        if pa.types.is_nested((values := _plain(rows[self.parts[part]])).type):
            raise InvalidFileError(f"{self.parts[part]} holds {values.type}, not text")
        return list(pc.replace_substring(values.cast(pa.string()), JOINER, " ").to_pylist())

    def labels(self, rows: pa.Table) -> Column:
        return self._column(rows, self.parts["groups"]) if "groups" in self.parts else Column.blank(len(rows))

    def attribute_columns(self, rows: pa.Table) -> dict[str, Column]:
        return {name: self._column(rows, column) for name, column in self.attributes.items()}

    def _column(self, rows: pa.Table, column: str) -> Column:
        if not _is_coded(encoded := _whole(rows[column])):
            values = _plain(encoded)
            if is_list(values.type) and not pa.types.is_nested(values.type.value_type):
                values = as_texts(values)
            elif pa.types.is_nested(values.type):
                raise InvalidFileError(f"{column} holds {values.type}, not values or lists of values")
            encoded = values.dictionary_encode()
        if (known := _plain(encoded.dictionary)).type == pa.float32() or pa.types.is_decimal(known.type):
            known = known.cast(pa.string()).cast(pa.float64())  # 1.1 and 3.5, not 1.10000002 and 3.50
        if pa.types.is_string(known.type):
            cells = self._formats[column].cells(known)
        else:
            cells = [cell_of(value if value == value else None) for value in known.to_pylist()]
        codes = encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy() + 1
        if () in cells:
            codes *= np.array([False, *map(bool, cells)]).take(codes)
        return Column(codes, [(), *cells])


def ids_in(rows: pa.Table, column: str) -> pa.Array:
    """Integers or text, as they were written."""
    values = _plain(rows[column])
    if pa.types.is_nested(values.type) or pa.types.is_boolean(values.type):
        raise InvalidFileError(f"{column} holds {values.type}; an id is text or an integer")
    _refuse_rows(rows, values.is_null() if values.null_count else None, f"{column} is empty")
    if pa.types.is_floating(values.type):  # what pandas makes of integers beside a missing one
        inexact = pc.or_(pc.not_equal(pc.floor(values), values), pc.greater(pc.abs(values), 2.0**53))
        _refuse_rows(rows, inexact, f"{column} is neither text nor an exact integer")
        return values.cast(pa.int64())
    return values if pa.types.is_integer(values.type) else values.cast(pa.string())


def encoded_ids(rows: pa.Table, column: str) -> tuple[pa.Array, Positions]:
    """Distinct ids, perhaps with unused ones, and each row's place among them."""
    ids = _whole(rows[column])
    if not _is_coded(ids) or ids.null_count or len(ids.dictionary.unique()) < len(ids.dictionary):
        ids = ids_in(rows, column).dictionary_encode()
    return _plain(ids.dictionary), ids.indices.to_numpy()


def _is_coded(values: pa.Array) -> bool:
    """Whether they come with a dictionary of texts that is worth keeping."""
    known = values.dictionary if pa.types.is_dictionary(values.type) else None
    return known is not None and is_text(known.type) and not known.null_count and len(known) <= len(values)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _plain(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    values = column if isinstance(column, pa.Array) else _whole(column)
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_timestamp(values.type) and values.type.unit == "ns":  # which only pandas can hold
        return values.cast(pa.timestamp("us", values.type.tz), safe=False)
    if values.type == pa.uuid():
        encoded = values.storage.dictionary_encode()
        texts = [str(UUID(bytes=value)) for value in encoded.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(encoded.indices)
    return values.cast(pa.string()) if is_text(values.type) else values


def _parsed(rows: pa.Table, texts: pa.Array, column: str, notation: Notation) -> pa.Array:
    if notation == Notation():
        with suppress(pa.ArrowInvalid):  # whose message names no row
            return texts.cast(pa.float64())
    if len(wrong := texts.filter(pc.invert(notation.matches(texts)))):
        _refuse_rows(rows, pc.equal(texts, wrong[0]), notation.complaint(column, wrong[0].as_py()))
    return notation.plain(texts)


def _refuse_rows(rows: pa.Table, faulty: pa.Array | None, fault: str) -> None:
    if faulty is not None and (place := pc.index(faulty, True).as_py()) >= 0:
        row = {name: _plain(rows[name].slice(place, 1))[0].as_py() for name in rows.column_names[:6]}
        known = ", ".join(f"{name} {quoted(value)}" for name, value in row.items() if value is not None)
        raise InvalidFileError(fault + (f" (in the row with {known})" if known else ""))
