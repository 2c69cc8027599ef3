"""CSV, TSV, JSON Lines and TREC files to Parquet, through DuckDB. Cells of the delimited kinds stay text."""

import csv
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import duckdb

from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.offline.read.layout import fold

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 100
ROW_GROUP_BYTES = 1 << 24
LONGEST_ROW_BYTES = 1 << 24

# On one thread DuckDB silently drops all that follows a quote that is never closed. This blank row makes it an error.
_LAST_ROW = '\n"\u00a0"\n'

# Each thread has buffers of its own, and more of them would not fit the limit when lines are long.
_SETTINGS = {"memory_limit": "1GB", "threads": "2", "autoinstall_known_extensions": "false"}


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    lines: int  # up to its end


def convert(
    stream: TextIO, target: Path, required: Sequence[str], headerless: Sequence[str], is_json: bool
) -> str | None:
    """Write the stream's table to `target`. Return its delimiter, or None for JSON Lines."""
    lines = list(islice(stream, HEADER_WITHIN_LINES))
    first = next((line.strip() for line in lines if line.strip()), "")
    if not first:
        raise InvalidFileError("it is empty")
    body = target.with_suffix(".txt")
    with duckdb.connect(config={**_SETTINGS, "temp_directory": str(target.parent)}) as database:
        database.execute("SET enable_progress_bar = false")
        try:
            header = None if is_json or first.startswith("{") else _find_header(lines, required)
            if header is None:
                _copy(lines, stream, body)
                rows, delimiter = (
                    _json_rows(database, body, "array" if first.startswith("[") else "newline_delimited"),
                    None,
                )
            elif len(first.split()) == len(headerless) and not _matches(header.names, required):
                _copy(lines, stream, body)
                rows, delimiter = _trec_rows(body, headerless), " "
            else:
                _copy(["\n"] * header.lines + lines[header.lines :], stream, body)  # errors keep their line numbers
                with body.open("a", encoding="utf-8") as copy:
                    copy.write(_LAST_ROW)
                rows, delimiter = _delimited_rows(body, header), header.delimiter
            group_rows = ROW_GROUP_BYTES * len(lines) // sum(map(len, lines)) + 1
            database.execute(f"COPY ({rows}) TO {_literal(target)} (FORMAT parquet, ROW_GROUP_SIZE {group_rows})")
        except (duckdb.Error, csv.Error) as error:
            if "Malformed JSON" in str(error) and not first.startswith("["):
                _refuse_malformed_line(body)
            raise InvalidFileError(_cause(str(error))) from error
    body.unlink()
    return delimiter


def _copy(lines: Iterable[str], rest: TextIO, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as copy:
        copy.writelines(lines)
        shutil.copyfileobj(rest, copy)


def _find_header(lines: Sequence[str], required: Sequence[str]) -> Header:
    """The first line that names the required columns, or failing that the one that comes nearest."""
    best = Header([], ",", 0)
    for start in range(len(lines)):
        for delimiter in sorted(DELIMITERS, key=lines[start].count, reverse=True):
            reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
            header = Header([name.strip() for name in next(reader)], delimiter, start + reader.line_num)
            if _matches(header.names, required) == len(required):
                return header
            best = max(best, header, key=lambda one: (_matches(one.names, required), sum(map(bool, one.names))))
    return best


def _matches(names: Sequence[str], required: Sequence[str]) -> int:
    folded = set(map(fold, names))
    return sum(fold(name) in folded for name in required)


def _delimited_rows(path: Path, header: Header) -> str:
    names = {place: name for place, name in enumerate(header.names) if name}
    _refuse_repeats(list(names.values()))
    types = ", ".join(f"c{place}: 'VARCHAR'" for place in range(len(header.names)))
    cells = ", ".join(f"{_trimmed(f'c{place}')} AS {_quoted(name)}" for place, name in names.items())
    # Spreadsheets drop a row's last empty cells, and DuckDB pads rows only when it reads on one thread.
    return f"""
        FROM (SELECT {cells} FROM read_csv({_literal(path)}, {_CSV}, columns={{{types}}}, null_padding=true,
              parallel=false, delim={_literal(header.delimiter)}, quote='"', escape='"',
              max_line_size={LONGEST_ROW_BYTES}, buffer_size={2 * LONGEST_ROW_BYTES}))
        WHERE coalesce({", ".join(map(_quoted, names.values()))}) IS NOT NULL
    """


def _trimmed(cell: str) -> str:
    """Trimming costs more than reading the file, and few cells need it."""
    padded = f"prefix({cell}, ' ') OR suffix({cell}, ' ') OR contains({cell}, '\t') OR contains({cell}, '\u00a0')"
    return f"CASE WHEN {padded} THEN nullif(trim({cell}, ' \t\u00a0'), '') ELSE {cell} END"


def _trec_rows(path: Path, names: Sequence[str]) -> str:
    cells = ", ".join(f"fields[{place}] AS {_quoted(name)}" for place, name in enumerate(names, 1))
    complaint = _literal(f"a TREC line has {len(names)} fields ({' '.join(names)}), unlike ")
    return f"""
        SELECT {cells} FROM (
            SELECT line, list_filter(string_split(replace(line, '\t', ' '), ' '), lambda field: field <> '') AS fields
            FROM read_csv({_literal(path)}, {_CSV}, columns={{line: 'VARCHAR'}}, delim='\x1f', quote='', escape=''))
        WHERE CASE WHEN len(fields) = {len(names)} THEN true WHEN coalesce(len(fields), 0) = 0 THEN false
              ELSE error({complaint} || to_json(left(line, 200))) END"""


def _json_rows(database: duckdb.DuckDBPyConnection, path: Path, form: str) -> str:
    """Members of an `attributes` object become columns, so the lines of a collection upload are a table too."""
    objects = f"read_json_objects({_literal(path)}, format='{form}', hive_partitioning=false)"
    members = database.execute(f"""
        WITH shapes AS MATERIALIZED (SELECT any_value(json) AS json FROM {objects} GROUP BY json_structure(json))
        SELECT parent, key, list(DISTINCT type) FROM (
            SELECT '' AS parent, key, type FROM shapes AS line, json_each(line.json)
            UNION ALL SELECT '/attributes', key, type FROM shapes AS line, json_each(line.json, '$.attributes'))
        WHERE key IS NOT NULL GROUP BY ALL ORDER BY ALL""").fetchall()
    members = [
        (parent, key, set(types) - {"NULL"}) for parent, key, types in members if key and parent + key != "attributes"
    ]
    if not members:
        raise InvalidFileError("its lines hold no columns")
    _refuse_repeats([key for _, key, _ in members])
    pointers = (f"{parent}/{key.replace('~', '~0').replace('/', '~1')}" for parent, key, _ in members)
    cells = ", ".join(
        f"{_json_cell(f'members[{place}]', types, bool(parent))} AS {_quoted(key)}"
        for place, (parent, key, types) in enumerate(members, 1)
    )
    # One call for all members, as each call holds a parsed copy of its batch of lines.
    return f"SELECT {cells} FROM (SELECT json -> [{', '.join(map(_literal, pointers))}] AS members FROM {objects})"


def _json_cell(value: str, types: set[str], is_attribute: bool) -> str:
    """Types come from every line, and no string is guessed to be a date or a number."""
    text = f"({value} ->> '$')"
    if "ARRAY" in types:
        return f"CASE json_type({value}) WHEN 'ARRAY' THEN {value} ->> '$[*]' ELSE [{text}] END"
    for kinds, sql_type in ({"UBIGINT"}, "UBIGINT"), ({"UBIGINT", "BIGINT"}, "BIGINT"), ({"BOOLEAN"}, "BOOLEAN"):
        if types and types <= kinds:
            return f"{text}::{sql_type}"
    if types and types <= {"UBIGINT", "BIGINT", "DOUBLE"}:
        return f"{text}::DOUBLE"
    return f"[{text}]" if is_attribute else text  # as over HTTP, such an attribute is never split at a separator


def _refuse_repeats(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise InvalidFileError(f"two columns are called {name!r}")
        seen.add(name.casefold())


def _refuse_malformed_line(path: Path) -> None:
    """DuckDB's own line number is not the file's."""
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            try:
                json.loads(line.strip() or "{}")
            except (ValueError, RecursionError) as error:
                raise InvalidFileError(f"line {number} is not one JSON object: {quoted(line.strip())}") from error


def _cause(message: str) -> str:
    """DuckDB's message, without its advice on options that only we can set."""
    cause = re.split(r"\s*(?:Possible (?:fixes|[Ss]olution)|\n\n  file =)", message)[0]
    cause = re.sub(r'^[A-Za-z ]+ Error: | in file "[^"]*",', "", cause)
    lines = [line.strip()[:300] for line in cause.splitlines() if line.strip()]
    return "; ".join(lines[:2] + lines[2:][-1:])  # a row with an open quote runs on for many lines


_CSV = "auto_detect=false, header=false, hive_partitioning=false"


def _literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
