"""The statements that read and write one collection, policy or contract. They are the same for both databases."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import sqlalchemy as sa

from fairslate.catalog.store.schema import heads, items, versions

Kind = Literal["collection", "policy", "contract"]

_IDS_A_STATEMENT = 500
_ROWS_A_FETCH = 250


class Head(NamedTuple):
    """`stamp` is None when the name does not exist now."""

    version: int
    stamp: str | None


class Version(NamedTuple):
    version: int
    stamp: str
    body: bytes
    changed: bytes | None


def all_heads(connection: sa.Connection) -> dict[tuple[str, str], Head]:
    """Of the collections and policies, by kind and name."""
    rows = connection.execute(heads.select().where(heads.c.kind != "contract"))
    return {(kind, name): Head(version, stamp) for kind, name, version, stamp in rows}


def digest(connection: sa.Connection, kind: Kind) -> str:
    """Differs after every write to a name of this kind."""
    summary = sa.select(sa.func.count(heads.c.stamp), sa.func.sum(heads.c.version), sa.func.max(heads.c.stamp))
    return " ".join(map(str, connection.execute(summary.where(heads.c.kind == kind)).one()))


def newest_versions(connection: sa.Connection, kind: Kind) -> list[tuple[str, int, int, bytes]]:
    """Each name of this kind, with its version, its first version and its body."""
    earlier = versions.alias()
    first = sa.select(sa.func.min(earlier.c.version)).where(earlier.c.kind == kind, earlier.c.name == heads.c.name)
    query = sa.select(heads.c.name, heads.c.version, first.scalar_subquery(), versions.c.body).where(
        heads.c.kind == kind, *(heads.c[key] == versions.c[key] for key in ("kind", "name", "version"))
    )
    return [(name, version, first_version, body) for name, version, first_version, body in connection.execute(query)]


@dataclass(frozen=True)
class Record:
    """One name, inside one transaction."""

    connection: sa.Connection
    kind: Kind
    name: str

    def head(self) -> Head:
        row = self.connection.execute(sa.select(heads.c.version, heads.c.stamp).where(self._in(heads))).first()
        return Head(*row) if row else Head(0, None)

    def versions_from(self, first: int) -> list[Version]:
        columns = (versions.c[field] for field in Version._fields)
        query = sa.select(*columns).where(self._in(versions), versions.c.version >= first).order_by(versions.c.version)
        return [Version(*row) for row in self.connection.execute(query)]

    def versions_after(self, version: int, stamp: str) -> list[Version]:
        """Empty if that version is not, or no longer, in this store's history."""
        found = self.versions_from(version)
        return found[1:] if found and found[0].stamp == stamp else []

    def add_version(self, body: bytes, changed: bytes | None = None) -> Version:
        added = Version(self.head().version + 1, secrets.token_hex(12), body, changed)
        self.connection.execute(heads.delete().where(self._in(heads)))
        key = {"kind": self.kind, "name": self.name}
        self.connection.execute(heads.insert(), {**key, "version": added.version, "stamp": added.stamp})
        self.connection.execute(versions.insert(), {**key, **added._asdict()})
        return added

    def forget_versions_before(self, first: int) -> None:
        self.connection.execute(versions.delete().where(self._in(versions), versions.c.version < first))

    def forget_body(self, version: int) -> None:
        self.connection.execute(
            versions.update().where(self._in(versions), versions.c.version == version), {"body": b""}
        )

    def delete(self) -> None:
        self.connection.execute(versions.delete().where(self._in(versions)))
        self.connection.execute(heads.update().where(self._in(heads)).values(stamp=None))

    def item_bodies(self, ids: Sequence[bytes] | None = None) -> Iterator[bytes]:
        """Of every item, or of those among `ids` that exist."""
        query = sa.select(items.c.body).execution_options(yield_per=_ROWS_A_FETCH)
        for condition in self._items_among(ids):
            with self.connection.execute(query.where(condition)) as result:
                yield from result.scalars()

    def has_more_items_than(self, count: int) -> bool:
        query = sa.select(items.c.id).where(items.c.collection == self.name).offset(count).limit(1)
        return self.connection.scalar(query) is not None

    def delete_items(self, ids: Sequence[bytes] | None = None) -> None:
        for condition in self._items_among(ids):
            self.connection.execute(items.delete().where(condition))

    def insert_items(self, ids: Iterable[bytes], bodies: Iterable[bytes]) -> None:
        rows = [{"collection": self.name, "id": id_, "body": body} for id_, body in zip(ids, bodies, strict=True)]
        self.connection.execute(items.insert(), rows)

    def _in(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.kind == self.kind) & (table.c.name == self.name)

    def _items_among(self, ids: Sequence[bytes] | None) -> Iterator[sa.ColumnElement[bool]]:
        mine = items.c.collection == self.name
        if ids is None:
            yield mine
            return
        for start in range(0, len(ids), _IDS_A_STATEMENT):
            yield mine & items.c.id.in_(ids[start : start + _IDS_A_STATEMENT])
