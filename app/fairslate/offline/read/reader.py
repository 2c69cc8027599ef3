"""From Arrow columns to the ids, scores and columns that the service takes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairslate.domain.columns import Cell, Column, Positions, cell_of
from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.layout import Layout
from fairslate.offline.read.numbers import Notation, notation_of
from fairslate.solver.problem import Floats

_JOINER = "\x1f"  # Arrow cannot dictionary-encode lists, so their values are joined first
_WHOLE_FLOAT = r"^(0|-?[1-9]\d*)\.0$"  # as pandas writes integers beside a missing one
_TRUTHS = {"TRUE": "true", "True": "true", "FALSE": "false", "False": "false"}


@dataclass(frozen=True, slots=True)
class Reader:
    parts: Mapping[str, str]  # id, score and so on, to the column that holds each
    attributes: Mapping[str, str]  # likewise, for the attributes in use
    others: Sequence[str]  # every column that could be an attribute
    separator: str
    notations: Mapping[str, Notation]  # of the text columns that may hold numbers
    measured: Collection[str]  # the columns that are compared as numbers

    @classmethod
    def of(
        cls,
        sample: pa.Table,
        parts: Mapping[str, str],
        others: Sequence[str],
        wanted: Wanted,
        layout: Layout,
        delimiter: str | None = None,
    ) -> "Reader":
        attributes = wanted.among(others)
        numeric = {parts[part] for part in ("score", "relevance") if part in parts}
        numeric |= {column for name, column in attributes.items() if name in wanted.measured}
        notations = {
            column: notation_of(values, column, delimiter, layout.decimal)
            for column in sorted(numeric.union(attributes.values() if delimiter else ()))
            if pa.types.is_string((values := _plain(sample[column])).type)
        }
        return cls(parts, attributes, others, layout.separator, notations, numeric)

    @property
    def columns(self) -> list[str]:
        """Those that describe an item; the list that a row belongs to is read apart."""
        parts = [column for part, column in self.parts.items() if part != "list_id"]
        return list(dict.fromkeys([*parts, *self.attributes.values()]))

    def ids(self, rows: pa.Table, part: str = "id") -> pa.Array:
        return ids_in(rows, self.parts[part])

    def keys(self, rows: pa.Table, part: str = "id") -> list[str]:
        """Ids in the form in which they are compared, for 7 and "7" are one."""
        return list(self.ids(rows, part).cast(pa.string()).to_pylist())

    def numbers(self, rows: pa.Table, part: str = "score") -> Floats:
        column = self.parts[part]
        values = _plain(rows[column])
        _refuse_rows(rows, values.is_null() if values.null_count else None, f"{column} is empty")
        if notation := self.notations.get(column):
            values = _parsed(rows, values, column, notation)
        elif not _is_number(values.type) and not pa.types.is_boolean(values.type):
            raise InvalidFileError(f"{column} holds {values.type}, not numbers")
        numbers: Floats = values.cast(pa.float64(), safe=False).to_numpy()
        return numbers

    def texts(self, rows: pa.Table) -> list[str | None]:
        if "text" not in self.parts:
            return [None] * len(rows)
        if pa.types.is_nested((values := _plain(rows[self.parts["text"]])).type):
            raise InvalidFileError(f"{self.parts['text']} holds {values.type}, not text")
        return list(values.cast(pa.string()).to_pylist())

    def labels(self, rows: pa.Table) -> Column:
        return self._column(rows, self.parts["groups"]) if "groups" in self.parts else Column.blank(len(rows))

    def attribute_columns(self, rows: pa.Table) -> dict[str, Column]:
        return {name: self._column(rows, column) for name, column in self.attributes.items()}

    def _column(self, rows: pa.Table, column: str) -> Column:
        (codes, values), separator = _coded(rows[column]), self.separator
        if _is_list(values.type):
            values, separator = _joined(values), _JOINER
        if pa.types.is_nested(values.type):
            raise InvalidFileError(f"{column} holds {values.type}, not values or lists of values")
        if values.type == pa.float32() or pa.types.is_decimal(values.type):  # 1.1 and 3.5, not 1.10000002 and 3.50
            values = values.cast(pa.string()).cast(pa.float64())
        encoded = values.dictionary_encode()
        if pa.types.is_string(values.type):
            cells = self._text_cells(encoded.dictionary, column, separator)
        else:
            cells = [cell_of(value if value == value else None) for value in encoded.dictionary.to_pylist()]
        own = encoded.indices.fill_null(-1).to_numpy() + 1
        if () in cells:
            own *= np.array([False, *map(bool, cells)]).take(own)
        return Column(own if codes is None else own.take(codes), [(), *cells])

    def _text_cells(self, texts: pa.Array, column: str, separator: str) -> list[Cell]:
        truths = {}
        if notation := self.notations.get(column):
            _refuse_near_numbers(texts, column, notation, separator, column in self.measured)
            texts, truths = pc.replace_substring_regex(notation.plain(texts), _WHOLE_FLOAT, r"\1"), _TRUTHS
        return [
            _split(text, separator) if separator and separator in text else (truths.get(text, text),) if text else ()
            for text in texts.to_pylist()
        ]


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
    """Ids, perhaps with repeats and unused ones, and each row's place among them."""
    codes, values = _coded(rows[column])
    if codes is not None and pa.types.is_string(values.type) and not values.null_count:
        return values, codes
    encoded = ids_in(rows, column).dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def _coded(column: pa.ChunkedArray) -> tuple[Positions | None, pa.Array]:
    """A column's dictionary and each row's place in it; or no places and each row's value, if those are fewer."""
    values = _whole(column)
    if not pa.types.is_dictionary(values.type) or len(values.dictionary) > len(values):
        return None, _plain(values)
    if not values.indices.null_count:
        return values.indices.to_numpy(), _plain(values.dictionary)
    known = pa.concat_arrays([values.dictionary, pa.nulls(1, values.type.value_type)])
    return values.indices.cast(pa.int32()).fill_null(len(known) - 1).to_numpy(), _plain(known)


def _whole(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _plain(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    values = _whole(column)
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.type == pa.uuid():
        encoded = values.storage.dictionary_encode()
        texts = [str(UUID(bytes=value)) for value in encoded.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(encoded.indices)
    is_text = values.type in (pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.null())
    return values.cast(pa.string()) if is_text else values


def _parsed(rows: pa.Table, texts: pa.Array, column: str, notation: Notation) -> pa.Array:
    def refuse_misfit() -> None:
        if len(wrong := texts.filter(pc.invert(notation.matches(texts)))):
            _refuse_rows(rows, pc.equal(texts, wrong[0]), notation.complaint(column, wrong[0].as_py()))

    if notation.decimal != ".":  # or Arrow would take a stray point for a decimal mark
        refuse_misfit()
    try:
        return notation.plain(texts).cast(pa.float64())
    except pa.ArrowInvalid:
        refuse_misfit()  # Arrow's own message names no row
        raise


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and not pa.types.is_nested(
        kind.value_type
    )


def _joined(lists: pa.Array) -> pa.Array:
    texts = lists.cast(pa.list_(pa.string()))
    return pc.binary_join(pa.ListArray.from_arrays(texts.offsets, texts.values.fill_null("")), _JOINER)


def _split(text: str, separator: str) -> Cell:
    values: Sequence[str] = text.split(separator)
    return tuple(dict.fromkeys(filter(None, values if separator == _JOINER else map(str.strip, values))))


def _refuse_near_numbers(texts: pa.Array, column: str, notation: Notation, separator: str, measured: bool) -> None:
    """`unknown` is simply outside every range, but so would `$12` be, and nobody would notice."""
    values = pc.utf8_trim_whitespace(pc.split_pattern(texts, separator or _JOINER).flatten())
    if measured:
        wrong = values.filter(pc.and_not(pc.match_substring_regex(values, r"\d"), notation.matches(values)))
    else:
        wrong = values.filter(notation.doubtful(values))
    if len(wrong):
        raise InvalidFileError(notation.complaint(column, wrong[0].as_py()))


def _refuse_rows(rows: pa.Table, faulty: pa.Array | None, fault: str) -> None:
    if faulty is not None and (place := pc.index(faulty, True).as_py()) >= 0:
        (row,) = rows.slice(place, 1).to_pylist()
        known = ", ".join(f"{name} {quoted(value)}" for name, value in list(row.items())[:6] if value is not None)
        raise InvalidFileError(fault + (f" (in the row with {known})" if known else ""))
