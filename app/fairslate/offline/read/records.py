"""JSON and TREC files, a record a line, as columns."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TextIO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairslate.domain.columns import cell_of
from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.offline.read.delimited import BLOCK_CHARACTERS
from fairslate.offline.read.layout import Layout
from fairslate.offline.read.nested import HOISTED, JOINER, flattened, list_holder

_decoder = msgspec.json.Decoder(dict[str, Any])


def json_tables(held: list[str], stream: TextIO, layout: Layout, of_lists: bool) -> Iterator[pa.Table]:
    """Lines of objects, or one array of them. If it is a file `of_lists`, an object may hold a whole list."""
    is_array = "".join(held).lstrip().startswith("[")
    for first, lines in [(1, ["".join(held) + stream.read()])] if is_array else _blocks(held, stream):
        try:
            records = _decoder.decode_lines("".join(lines))
        except msgspec.DecodeError, RecursionError:  # perhaps an array, or -Infinity or NaN as Python writes them
            records = [
                each for number, line in enumerate(lines, first) if line.strip() for each in _objects(number, line)
            ]
        if records:
            ids = records[0].get(layout.column_for("id", records[0]) or "", [])
            rows = pa.table(_columns(records, with_arrays=of_lists and isinstance(ids, list)))
            yield flattened(rows, list_holder(rows.schema, layout), layout)


def is_trec(lines: Iterable[str], fields: Sequence[str]) -> bool:
    words = next((line.split() for line in lines if line.strip() and not line.startswith("#")), [])
    numbers = [word for word, field in zip(words, fields, strict=False) if field in ("score", "relevance")]
    return len(words) >= len(fields) > 0 and numbers[0].lower().lstrip("+-.").startswith((*"0123456789", "inf"))


def trec_tables(held: list[str], stream: TextIO, layout: Layout, fields: Sequence[str]) -> Iterator[pa.Table]:
    """As trec_eval does, skip comments and the words after a run's tag."""
    names, width = [layout.columns.get(field, field) for field in fields], len(fields)
    for first, lines in _blocks(held, stream):
        texts = pc.ascii_trim_whitespace(pa.array(lines, pa.string()))
        kept = np.flatnonzero(pc.match_substring_regex(texts, "^[^#]"))
        rows = pc.ascii_split_whitespace(texts.take(kept))
        for place in kept[pc.list_value_length(rows).to_numpy() != width].tolist():
            if len(row := lines[place].split()) < width or "tag" not in fields or row[1] in row[width:]:
                raise InvalidFileError(
                    f"line {first + place}: a TREC line has {width} fields ({' '.join(fields)}), "
                    f"unlike {quoted(lines[place].strip())}"
                )
        yield pa.table({name: pc.list_element(rows, place) for place, name in enumerate(names)})


def _blocks(lines: list[str], stream: TextIO) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of its first line."""
    first = 1
    while lines := lines + stream.readlines(BLOCK_CHARACTERS // 4):
        yield first, lines
        first, lines = first + len(lines), []


def _objects(number: int, text: str) -> list[Any]:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        number, parsed = number + text.count("\n", 0, min(getattr(error, "pos", 0), len(text) - 1)), None
    if type(parsed) is dict:
        return [parsed]
    if isinstance(parsed, list) and all(isinstance(each, dict) for each in parsed):
        return parsed
    raise InvalidFileError(f"line {number} is not one JSON object: {quoted(text.strip())}")


def _columns(records: list[dict[str, Any]], with_arrays: bool = False) -> dict[str, pa.Array]:
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, records)) for name in keys if name)
    return {name: _array([record.get(name) for record in records], name in HOISTED, with_arrays) for name in names}


def _array(values: list[Any], with_objects: bool, with_arrays: bool) -> pa.Array:
    """A column of one type keeps it. Any other becomes text, as do objects and arrays unless they are asked for."""
    kinds = set(map(type, values)) - {type(None)}
    if with_objects and dict in kinds:
        members = _columns([value if isinstance(value, dict) else {} for value in values])
        return pa.StructArray.from_arrays(members.values(), members) if members else pa.array([{}] * len(values))
    if with_arrays and kinds == {list}:
        members = _array([each for value in values for each in value or ()], with_objects=True, with_arrays=False)
        return pa.ListArray.from_arrays(np.cumsum([0, *(len(value or ()) for value in values)]), members)
    for kind in (None, pa.uint64()) if kinds <= {int, float} or kinds in ({str}, {bool}) else ():
        with suppress(OverflowError, pa.ArrowException):
            return pa.array(values, kind)
    return pa.array(map(_text, values), pa.string())


def _text(value: Any) -> str | None:
    if isinstance(value, list):
        return JOINER + JOINER.join(filter(None, map(_text, value)))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else next(iter(cell_of(value)), None)
