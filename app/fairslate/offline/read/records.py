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
from fairslate.offline.read.cells import JOINER
from fairslate.offline.read.delimited import BLOCK_CHARACTERS
from fairslate.offline.read.layout import Layout

HOISTED = ("attributes", "metadata")  # objects whose members are columns too

_decoder = msgspec.json.Decoder(dict[str, Any])


def json_tables(held: list[str], stream: TextIO, layout: Layout, of_lists: bool) -> Iterator[pa.Table]:
    """Lines of objects, or one array of them. If it is a file `of_lists`, an object may hold a whole list."""
    is_array = "".join(held).lstrip().startswith("[")
    for first, lines in [(1, ["".join(held) + stream.read()])] if is_array else _blocks(held, stream):
        try:
            records = _decoder.decode_lines("".join(lines))
        except (msgspec.DecodeError, RecursionError):  # perhaps an array, or -Infinity or NaN as Python writes them
            records = [
                each for number, line in enumerate(lines, first) if line.strip() for each in _objects(number, line)
            ]
        ids = {layout.column_for("id", keys) for keys in set(map(tuple, records))} if of_lists else set()
        if None in ids:
            records = [row for record in records for row in _entries(record, layout)]
        elif any(type(record.get(name or "")) is list for name in ids for record in records):
            records = [row for record in records for row in _zipped(record, layout)]
        columns = _columns(records)
        for parent in HOISTED:
            if any(isinstance(value, dict) for value in columns.get(parent, ())):
                members = _columns([value if isinstance(value, dict) else {} for value in columns.pop(parent)])
                for name, values in members.items():  # as over HTTP, a member's text is never split
                    column = f"{parent}.{name}" if name in (*columns, "id", "text", "groups") else name
                    columns[column] = [[value] if isinstance(value, str) else value for value in values]
        yield pa.table({name: _array(values) for name, values in columns.items() if name})


def is_trec(lines: Iterable[str], fields: Sequence[str]) -> bool:
    words = next((line.split() for line in lines if line.strip() and not line.startswith("#")), [])
    numbers = [word for word, field in zip(words, fields, strict=False) if field in ("score", "relevance")]
    return len(words) >= len(fields) > 0 and numbers[0].lstrip("+-.")[:1].isdigit()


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


def _entries(record: dict[str, Any], layout: Layout) -> list[dict[str, Any]]:
    """A row for each object in the member that holds the list, as in Spark's `recommendations`."""
    for name, value in record.items():
        if isinstance(value, list) and value and isinstance(value[0], dict) and layout.column_for("id", value[0]):
            shared = {key: each for key, each in record.items() if key != name}
            return [shared | entry if isinstance(entry, dict) else shared for entry in value]
    return [record]


def _zipped(record: dict[str, Any], layout: Layout) -> list[dict[str, Any]]:
    """A row for each place in the arrays of ids and scores."""
    names = [name for part in ("id", "score") if (name := layout.column_for(part, record))]
    if not all(isinstance(record[name], list) and len(record[name]) == len(record[names[0]]) for name in names):
        raise InvalidFileError(f"{' and '.join(names)} must be arrays of one length, unlike in {quoted(record)}")
    return [record | {name: record[name][place] for name in names} for place in range(len(record[names[0]]))]


def _columns(records: list[dict[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, records)) for name in keys)
    return {name: [record.get(name) for record in records] for name in names}


def _array(values: list[Any]) -> pa.Array:
    """A column of one type keeps it. Any other becomes text."""
    kinds = set(map(type, values)) - {type(None)}
    for kind in (None, pa.uint64()) if kinds <= {int, float} or kinds in ({str}, {bool}) else ():
        with suppress(OverflowError, pa.ArrowException):
            return pa.array(values, kind)
    return pa.array(map(_text, values), pa.string())


def _text(value: Any) -> str | None:
    if isinstance(value, list):
        return JOINER + JOINER.join(filter(None, map(_text, value)))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else next(iter(cell_of(value)), None)
