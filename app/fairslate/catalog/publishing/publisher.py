"""What collections and policies have in common: the order of a write, and catching up with the store."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar

import filelock

from fairslate.catalog.publishing.files import MANIFEST, Generation, Manifest, PublishedFiles, read_manifest
from fairslate.catalog.store.database import WRITE_WAIT_SECONDS, Database, storage_errors
from fairslate.catalog.store.records import Kind, Record
from fairslate.domain.names import check_name
from fairslate.domain.preconditions import ALWAYS, Precondition


class Publisher[T](ABC):
    kind: ClassVar[Kind]

    def __init__(self, database: Database, index_dir: Path, lock_dir: Path, generation: Generation) -> None:
        self._database = database
        self.published = PublishedFiles(self.kind, index_dir, lock_dir, generation, self._load)

    def is_at(self, name: str, stamp: str | None) -> bool:
        """Whether the published files hold the version with this stamp; with None, whether it holds nothing."""
        folder = self.published.folder(name)
        if stamp is None:
            return not (folder / MANIFEST).exists()
        manifest = self._manifest_in(folder)
        return manifest is not None and manifest.stamp == stamp

    def catch_up(self, name: str) -> None:
        """Publish what the store holds, after a crash, damage or another replica's write."""
        with self._locked(name), self._database.reading() as connection:
            self._catch_up(Record(connection, self.kind, name))

    def is_far_behind(self, name: str) -> bool:
        """Whether catching up is long work."""
        return False

    def inspect_files(self) -> None:
        """Check every checksum, and remove what interrupted writes left. A folder that is being written is skipped."""
        for folder in self.published.folders():
            manifest = read_manifest(folder)
            intact = manifest is not None and self._is_intact(folder, manifest)
            # The lock is brief and comes after the slow part: a process that finds it taken must trust the files.
            with suppress(filelock.Timeout), self.published.lock(folder, 0 if intact else 1):
                if not intact and (folder / MANIFEST).exists() and read_manifest(folder) == manifest:
                    self.published.mark_damaged(folder)
                self._sweep(folder)

    @contextmanager
    def _writing(self, name: str, precondition: Precondition = ALWAYS, *, creates: bool = False) -> Iterator[Record]:
        """The body writes its files and prepares a manifest, so a full disk stops it before the commit.

        A crash between the commit and the rename leaves the store ahead, which `catch_up` repairs.
        """
        check_name(self.kind, name)
        with self._locked(name):
            with self._database.writing(f"{self.kind} {name}") as connection:
                record = Record(connection, self.kind, name)
                head = record.head()
                if creates or head.stamp:  # Otherwise the body says that the name is unknown.
                    precondition.check(self.kind, name, head.version if head.stamp else None)
                yield record
                exists = record.head().stamp is not None
            if exists:
                self.published.publish(name)
            else:
                self.published.withdraw(name)

    def _catch_up(self, record: Record) -> Manifest | None:
        head = record.head()
        if head.stamp is None:
            self.published.withdraw(record.name)
            return None
        manifest = self._manifest_in(self.published.folder(record.name))
        if manifest is None or manifest.stamp != head.stamp:
            manifest = self._derive(record, manifest)
            self.published.prepare(manifest)
            self.published.publish(record.name)
        return manifest

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        folder = self.published.folder(name)
        with storage_errors(), self.published.lock(folder, WRITE_WAIT_SECONDS):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                yield
            finally:
                self._sweep(folder)

    def _sweep(self, folder: Path) -> None:
        """A reader that has mapped a removed file keeps its contents until it lets go."""
        if not (folder / MANIFEST).exists():
            shutil.rmtree(folder, ignore_errors=True)
            return
        manifest = read_manifest(folder)
        needed = {MANIFEST, *(self._files(manifest) if manifest else ())}
        for path in folder.iterdir():
            if path.name not in needed:
                with suppress(OSError):  # Windows refuses while the file is mapped; a later sweep gets it.
                    path.unlink()

    def _manifest_in(self, folder: Path) -> Manifest | None:
        """The manifest, if it and the files that it names are there."""
        manifest = read_manifest(folder)
        if manifest and all(file.has_its_size(folder) for file in manifest.files.values()):
            return manifest
        return None

    @abstractmethod
    def _load(self, folder: Path, manifest: Manifest) -> T: ...

    @abstractmethod
    def _derive(self, record: Record, known: Manifest | None) -> Manifest:
        """Write the files of the store's newest version, building on `known` if that is in its history."""

    @abstractmethod
    def _files(self, manifest: Manifest) -> Iterator[str]: ...

    @abstractmethod
    def _is_intact(self, folder: Path, manifest: Manifest) -> bool: ...
