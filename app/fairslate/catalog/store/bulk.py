"""Many rows in one statement, passed as JSON.

A driver gives up the interpreter lock for each row, and a busy event loop makes it wait to get it back: ten thousand
rows would take seconds.
"""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

Rows = Sequence[Sequence[Any]]

_LONGEST_KEY = 400  # PostgreSQL limits the size of an index's entry


def stored_text(text: str) -> str:
    """Printable ASCII, which a database of any encoding keeps: the text itself, or else the text as JSON."""
    return text if text.isascii() and text.isprintable() and text[:1] != '"' else json.dumps(text)


def stored_key(text: str) -> tuple[str, str | None]:
    """A short key for any text, and the `stored_text` if the key does not hold it."""
    stored = stored_text(text)
    return (
        (stored, None) if len(stored) <= _LONGEST_KEY else (f'"{hashlib.sha256(stored.encode()).hexdigest()}', stored)
    )


def stored_keys(texts: list[str]) -> tuple[Sequence[str], Sequence[str | None]]:
    """The same for many, which is quick where all are plain."""
    joined = "".join(texts)
    if stored_text(joined) == joined and '"' not in joined and max(map(len, texts), default=0) <= _LONGEST_KEY:
        return texts, [None] * len(texts)
    keys, long_names = zip(*map(stored_key, texts), strict=True)
    return keys, long_names


def text_of_key(key: str, long_name: str | None = None) -> str:
    stored = long_name or key
    text: str = json.loads(stored) if stored[:1] == '"' else stored
    return text


def upsert(
    connection: sa.Connection,
    table: sa.Table,
    columns: Sequence[str],
    rows: Rows,
    shared: Mapping[str, Any],
    *,
    add: Collection[str] = (),
    replace: Collection[str] = (),
) -> None:
    """Insert the rows, each with the `shared` values. Where one exists, `add` to columns or `replace` them."""
    if rows:
        fields = [*(f":{name}" for name in shared), *_fields(connection, table, columns)]
        source = f"SELECT {', '.join(fields)} FROM {_elements(connection)} WHERE true"
        statement = insertion(table, [*shared, *columns], source, add=add, replace=replace)
        connection.execute(statement, {**shared, "rows": msgspec.json.encode(rows).decode()})


def insertion(
    table: sa.Table, columns: Sequence[str], source: str, *, add: Collection[str] = (), replace: Collection[str] = ()
) -> sa.TextClause:
    changes = [f'"{name}" = {table.name}."{name}" + excluded."{name}"' for name in add]
    changes += [f'"{name}" = excluded."{name}"' for name in replace]
    action = f"UPDATE SET {', '.join(changes)}" if changes else "NOTHING"
    key = _listed([column.name for column in table.primary_key])
    return sa.text(f"INSERT INTO {table.name} ({_listed(columns)}) {source} ON CONFLICT ({key}) DO {action}")


def changed_rows(
    connection: sa.Connection, table: sa.Table, key: Sequence[str], wanted: Rows, columns: Sequence[str]
) -> list[list[Any]]:
    """Each of `wanted` is a key's values and a `change`. A row that changed later comes with that one's place first."""
    *values, change = _fields(connection, table, [*key, "change"])
    matches = " AND ".join(f't."{name}" = {value}' for name, value in zip(key, values, strict=True))
    listed = ", ".join(f't."{name}"' for name in columns)
    if connection.dialect.name == "sqlite":
        gathered = f"json_group_array(json_array(e.key, {listed}))"
    else:
        gathered = f"CAST(json_agg(json_build_array(e.key - 1, {listed})) AS TEXT)"
    joined = f"{_elements(connection)} CROSS JOIN {table.name} t"
    query = f"SELECT {gathered} FROM {joined} WHERE {matches} AND t.change > {change}"
    found = connection.scalar(sa.text(query), {"rows": msgspec.json.encode(wanted).decode()})
    rows: list[list[Any]] = msgspec.json.decode(found or "[]")
    return rows


def _elements(connection: sa.Connection) -> str:
    if connection.dialect.name == "sqlite":
        return "json_each(:rows) e"
    return "jsonb_array_elements(CAST(:rows AS jsonb)) WITH ORDINALITY e(value, key)"


def _fields(connection: sa.Connection, table: sa.Table, columns: Sequence[str]) -> list[str]:
    if connection.dialect.name == "sqlite":
        return [f"json_extract(e.value, '$[{at}]')" for at in range(len(columns))]
    kinds = [table.c[name].type.compile(connection.dialect) for name in columns]
    return [f"CAST(e.value ->> {at} AS {kind})" for at, kind in enumerate(kinds)]


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in columns)
