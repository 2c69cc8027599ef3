"""Stored policies. Every version has its own file, so that old ones too can be read without the database."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from fairslate.catalog.publishing.files import Manifest, read_sealed, write_sealed
from fairslate.catalog.publishing.publisher import Publisher
from fairslate.catalog.store.records import Record, Version
from fairslate.domain.errors import NotFoundError, StoreUnavailableError
from fairslate.domain.preconditions import ALWAYS, Precondition


@dataclass(frozen=True, eq=False)
class StoredPolicy:
    """`body` is JSON. The newest version is the same object until it changes, so a parse of it can be cached."""

    name: str
    version: int
    first_version: int
    body: bytes


class Policies(Publisher[StoredPolicy]):
    kind = "policy"

    def get(self, name: str, version: int | None = None) -> StoredPolicy:
        newest = self.published.get(name)
        if version is None or version == newest.version:
            return newest
        if not newest.first_version <= version < newest.version:
            raise NotFoundError(
                f"policy {name!r} has no version {version}; it has {newest.first_version} to {newest.version}"
            )
        try:
            body = read_sealed(self.published.folder(name) / str(version))
        except OSError:
            self.published.get(name)  # Raises if the policy has just been deleted.
            raise StoreUnavailableError(
                f"the file of policy {name!r}, version {version}, is damaged; a restart rebuilds it"
            ) from None
        return StoredPolicy(name, version, newest.first_version, body)

    def put(self, name: str, body: bytes, precondition: Precondition = ALWAYS) -> StoredPolicy:
        with self._writing(name, precondition, creates=True) as record:
            current = self._catch_up(record)
            added = record.add_version(body)
            manifest = self._save(name, [added], current.first_version if current else added.version)
            self.published.prepare(manifest)
        return StoredPolicy(name, manifest.version, manifest.first_version, body)

    def delete(self, name: str, precondition: Precondition = ALWAYS) -> None:
        with self._writing(name, precondition) as record:
            current = self._catch_up(record)
            if current is None:
                raise self.published.not_found(name)
            record.delete()

    def _load(self, folder: Path, manifest: Manifest) -> StoredPolicy:
        return StoredPolicy(manifest.name, manifest.version, manifest.first_version, bytes(manifest.body))

    def _derive(self, record: Record, known: Manifest | None) -> Manifest:
        if known and (newer := record.versions_after(known.version, known.stamp)):
            return self._save(record.name, newer, known.first_version)
        versions = record.versions_from(0)
        return self._save(record.name, versions, versions[0].version)

    def _save(self, name: str, versions: list[Version], first_version: int) -> Manifest:
        for version in versions:
            write_sealed(self.published.folder(name) / str(version.version), version.body)
        newest = versions[-1]
        return Manifest(name, newest.version, newest.stamp, msgspec.Raw(newest.body), first_version)

    def _files(self, manifest: Manifest) -> Iterator[str]:
        return map(str, range(manifest.first_version, manifest.version + 1))

    def _is_intact(self, folder: Path, manifest: Manifest) -> bool:
        try:
            return all(read_sealed(folder / name) for name in self._files(manifest))
        except OSError:
            return False
