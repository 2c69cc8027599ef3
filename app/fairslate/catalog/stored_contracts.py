"""Stored contracts. The pacer needs all of them at once, so they are published in one file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import msgspec

from fairslate.catalog.publishing.files import Generation, read_sealed, write_sealed
from fairslate.catalog.store.database import WRITE_WAIT_SECONDS, Database, storage_errors
from fairslate.catalog.store.records import Record, digest, newest_versions
from fairslate.domain.errors import NotFoundError, quoted
from fairslate.domain.names import check_name
from fairslate.domain.preconditions import ALWAYS, Precondition


class StoredContract(msgspec.Struct, frozen=True, array_like=True):
    name: str
    version: int
    first_version: int
    body: bytes


class _Published(msgspec.Struct):
    digest: str
    contracts: list[StoredContract]


class Contracts:
    """`generation` changes with the file, so a write is in force in every process of the machine when it returns."""

    def __init__(self, database: Database, index_dir: Path, lock_dir: Path) -> None:
        self._database = database
        self._path = index_dir / "contracts" / "all"
        self._lock_path = lock_dir / "contracts"
        with storage_errors():
            self.generation = Generation(lock_dir / "contracts-generation")

    def published(self) -> list[StoredContract] | None:
        """None if the file is missing or damaged, which `catch_up` repairs."""
        published = self._read()
        return published.contracts if published else None

    def put(self, name: str, body: bytes, precondition: Precondition = ALWAYS) -> None:
        with self._writing(name) as (record, version):
            precondition.check("contract", name, version)
            record.add_version(body)

    def delete(self, name: str, precondition: Precondition = ALWAYS) -> None:
        with self._writing(name) as (record, version):
            if version is None:
                raise NotFoundError(f"there is no contract {quoted(name)}")
            precondition.check("contract", name, version)
            record.delete()

    def catch_up(self) -> None:
        """Publish what the store holds, after a crash, damage or another replica's write."""
        with self._database.reading() as connection:
            stored = digest(connection, "contract")
        if (published := self._read()) is None or published.digest != stored:
            with self._locked():
                self._publish()

    @contextmanager
    def _writing(self, name: str) -> Iterator[tuple[Record, int | None]]:
        check_name("contract", name)
        with self._locked():
            with self._database.writing(f"contract {name}") as connection:
                record = Record(connection, "contract", name)
                head = record.head()
                yield record, head.version if head.stamp else None
            self._publish()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with storage_errors(), filelock.FileLock(self._lock_path, WRITE_WAIT_SECONDS, poll_interval=0.005):
            yield

    def _publish(self) -> None:
        with self._database.reading() as connection:
            stored = digest(connection, "contract")
            contracts = [StoredContract(*row) for row in newest_versions(connection, "contract")]
        self._path.parent.mkdir(parents=True, exist_ok=True)
        write_sealed(self._path, msgspec.msgpack.encode(_Published(stored, contracts)))
        self.generation.advance()

    def _read(self) -> _Published | None:
        try:
            return msgspec.msgpack.decode(read_sealed(self._path), type=_Published)
        except OSError:
            return None
