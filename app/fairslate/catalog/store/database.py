"""Connections, transactions and migrations: everything in which SQLite and PostgreSQL differ."""

import errno
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import filelock
import sqlalchemy as sa
from sqlalchemy import exc

from fairslate.catalog.store.schema import REVISION, REVISION_TABLE
from fairslate.catalog.store.urls import postgres_url
from fairslate.domain.errors import (
    InvalidRequestError,
    MissingExtraError,
    StoreFormatError,
    StoreFullError,
    StoreUnavailableError,
)

SQLITE_FILE = "fairslate.db"
MIGRATIONS = Path(__file__).with_name("migrations")
WRITE_WAIT_SECONDS = 600

_POSTGRES_DISK_FULL = "53100"
_POSTGRES_UNTRANSLATABLE = "22P05"
# Without these, a client that vanishes holds its locks for hours.
_POSTGRES_WRITER_OPTIONS = {
    "lock_timeout": f"{WRITE_WAIT_SECONDS}s",
    "tcp_keepalives_idle": "5",
    "tcp_keepalives_interval": "2",
    "tcp_keepalives_count": "3",
}
_revision = sa.table(REVISION_TABLE, sa.column("version_num"))


class Database:
    """With SQLite, callers keep writers of one name apart by a file lock, as they all share one machine."""

    def __init__(self, data_dir: Path, lock_dir: Path, url: str | None) -> None:
        self._migration_lock = lock_dir / "migrations"
        self._is_migrated = False
        self._is_shared = bool(url)
        if url:
            self._engine = _postgres_engine(url, pool_pre_ping=True, max_overflow=-1)
            # Only a new connection has a time limit that notices a server which has stopped answering.
            self._write_engine = _postgres_engine(url, poolclass=sa.NullPool)
        else:
            self._engine = self._write_engine = _sqlite_engine(data_dir / SQLITE_FILE)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        self._migrate()
        with storage_errors(), self._engine.connect() as connection:
            if self._is_shared:
                connection.execution_options(isolation_level="REPEATABLE READ")
            _require_this_revision(connection)
            yield connection

    @contextmanager
    def writing(self, key: str) -> Iterator[sa.Connection]:
        """A transaction that waits for other writers of `key`. SQLite locks only at its first change."""
        self._migrate()
        with storage_errors(), self._write_engine.begin() as connection:
            if self._is_shared:
                _lock(connection, key)
            _require_this_revision(connection)
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        """On first use, bring an empty or older store to this release's format, in one transaction."""
        if self._is_migrated:
            return
        local_lock = nullcontext() if self._is_shared else filelock.FileLock(self._migration_lock)
        with storage_errors(), local_lock, self._write_engine.begin() as connection:
            if self._is_shared:
                _lock(connection, "migrations")
            found = _revision_of(connection) if sa.inspect(connection).has_table(REVISION_TABLE) else None
            if found is None or (found.isdecimal() and int(found) < int(REVISION)):
                from alembic import command, config  # Slow to import, and rarely needed.

                if not self._is_shared:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver opens no transaction for a CREATE.
                settings = config.Config(attributes={"connection": connection})
                settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(settings, REVISION)
        self._is_migrated = True


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turn a failure of the database or the disk into a domain error, which holds no statement and no data."""
    try:
        yield
    except exc.DBAPIError as error:
        cause = error.orig
        if (
            getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
        ):
            raise StoreFullError("the database's disk is full; free some space and send the write again") from None
        if getattr(cause, "sqlstate", None) == _POSTGRES_UNTRANSLATABLE:
            raise InvalidRequestError(
                "the database's encoding lacks a character of this name; use another, or a database in UTF8"
            ) from None
        reason = str(cause).partition("\n")[0]
        raise StoreUnavailableError(f"the database is unavailable: {reason}") from None
    except filelock.Timeout:
        raise StoreUnavailableError(f"another write to this name has taken over {WRITE_WAIT_SECONDS} s") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StoreFullError("the data directory's disk is full; free some space and try again") from error
        raise StoreUnavailableError(f"the data directory cannot be used: {error}") from error


def _revision_of(connection: sa.Connection) -> str | None:
    found: str | None = connection.scalar(sa.select(_revision.c.version_num))
    return found


def _require_this_revision(connection: sa.Connection) -> None:
    """Checked in every transaction, because a newer replica may migrate the database while this one runs."""
    found = _revision_of(connection)
    if found != REVISION:
        raise StoreFormatError(
            f"the store has format {found} and this release of fairslate uses format {REVISION}: "
            "upgrade fairslate if a newer release wrote the store, or restart it to migrate an older one"
        )


def _lock(connection: sa.Connection, key: str) -> None:
    connection.execute(sa.select(*(sa.func.set_config(*option, True) for option in _POSTGRES_WRITER_OPTIONS.items())))
    number = sa.cast(zlib.crc32(f"fairslate {key}".encode()), sa.BigInteger)
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(number)))


def _sqlite_engine(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": WRITE_WAIT_SECONDS},
        max_overflow=-1,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript(
            """
            PRAGMA page_size = 16384;
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA journal_size_limit = 16777216;
            PRAGMA cache_size = -32768;
            """
        )

    return engine


def _postgres_engine(text: str, **options: Any) -> sa.Engine:
    url = postgres_url(text)
    # Behind PgBouncer the next transaction may get another session, which lacks what this one has prepared.
    options["connect_args"] = {"prepare_threshold": None}
    try:
        return sa.create_engine(url, isolation_level="READ COMMITTED", hide_parameters=True, **options)
    except ModuleNotFoundError:
        raise MissingExtraError("PostgreSQL needs its driver: pip install 'fairslate[postgres]'") from None
