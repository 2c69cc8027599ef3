"""Writing collections: the store gets the items, and the published files an index derived from them."""

import itertools
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import msgspec
from pydantic import BaseModel

from fairslate.catalog.collection import Collection
from fairslate.catalog.index.analysis import DEFAULT_LANGUAGE
from fairslate.catalog.index.arrays import ArrayFile
from fairslate.catalog.index.changes import Changes, Segments
from fairslate.catalog.index.keys import DuplicateKeyError, Key, encode_lines
from fairslate.catalog.index.segment import Segment, build_segment
from fairslate.catalog.publishing.files import Manifest
from fairslate.catalog.publishing.publisher import Publisher
from fairslate.catalog.store.records import Record, Version
from fairslate.domain.definitions import GroupDefinition
from fairslate.domain.errors import InvalidRequestError, NotFoundError, quoted
from fairslate.domain.items import StoredItem
from fairslate.domain.nesting import refuse_cycles
from fairslate.domain.preconditions import ALWAYS, Precondition
from fairslate.wire.collections import Upload

# A replica that is further behind than this rebuilds its index instead of applying the changes.
KEPT_VERSIONS = 1_000

_LONG_WORK_ITEMS = 2_000
_SPOOL_BYTES = 4 << 20

_decode_item = msgspec.json.Decoder(StoredItem).decode
_decode_ids = msgspec.json.Decoder(Key).decode_lines
_bases: weakref.WeakValueDictionary[Path, Segment] = weakref.WeakValueDictionary()


class CollectionSettings(BaseModel):
    language: str
    groups: dict[str, GroupDefinition]


@lru_cache(maxsize=16)
def _settings(body: bytes) -> CollectionSettings:
    """Groups may list many ids, and seldom change from one version to the next."""
    return CollectionSettings.model_validate_json(body)


class Written(NamedTuple):
    """`collection` is what the write made of it, by storing or deleting so many `items`."""

    collection: Collection
    items: int
    created: bool = False


Check = Callable[[Collection], None]


class Collections(Publisher[Collection]):
    """`check` sees the collection as a write would leave it, and may refuse it by raising."""

    kind = "collection"

    def put(
        self, name: str, upload: Upload, check: Check | None = None, precondition: Precondition = ALWAYS
    ) -> Written:
        """The language and the group definitions stay, unless the upload brings new ones."""
        with self._writing(name, precondition, creates=True) as record:
            head, settings = record.head(), CollectionSettings(language=DEFAULT_LANGUAGE, groups={})
            if not (created := head.stamp is None):
                settings = _settings(record.versions_from(head.version)[0].body)
            language, groups = upload.language or settings.language, upload.groups or settings.groups
            settings = CollectionSettings(language=language, groups=groups)
            with self._staged(name, upload, settings) as (segment, spool):
                files = self._save(name, settings, Segments(segment), None, check)
                record.delete_items()
                _insert(record, segment, spool)
            collection = self._add_version(record, settings, files, None)
        return Written(collection, len(segment), created)

    def upsert(
        self, name: str, upload: Upload, check: Check | None = None, precondition: Precondition = ALWAYS
    ) -> Written:
        """An item replaces the whole of any with its id, and a group definition any with its name."""
        with self._writing(name, precondition) as record:
            known, current = self._current(record)
            if upload.language not in (None, current.language):
                raise InvalidRequestError(
                    f"language: the collection is in {current.language!r}, not {quoted(upload.language)}; "
                    "only replacing it changes that"
                )
            settings = CollectionSettings(language=current.language, groups={**current.groups, **upload.groups})
            with self._staged(name, upload, settings) as (segment, spool):
                files = self._save(name, settings, current.index.updated(segment), known, check)
                ids = segment.ids[:]
                record.delete_items(_keys(itertools.compress(ids, current.rows_of(ids) >= 0)))
                _insert(record, segment, spool)
            collection = self._add_version(record, settings, files, ids)
        return Written(collection, len(segment))

    def delete_items(self, name: str, ids: Sequence[Key], precondition: Precondition = ALWAYS) -> Written:
        """Ids that the collection lacks are ignored, so a delete can be sent again."""
        with self._writing(name, precondition) as record:
            known, current = self._current(record)
            present = list(dict.fromkeys(map(str, itertools.compress(ids, current.rows_of(ids) >= 0))))
            settings = CollectionSettings(language=current.language, groups=dict(current.groups))
            index = current.index.updated(build_segment([], current.language), present)
            files = self._save(name, settings, index, known, None)
            record.delete_items(_keys(present))
            collection = self._add_version(record, settings, files, present)
        return Written(collection, len(present))

    def delete(self, name: str, precondition: Precondition = ALWAYS) -> None:
        with self._writing(name, precondition) as record:
            if record.head().stamp is None:
                raise self.published.not_found(name)
            record.delete_items()
            record.delete()

    def item(self, name: str, item_id: str) -> StoredItem:
        """From the store, as the index does not keep texts."""
        self.published.get(name)
        with self._database.reading() as connection:
            for body in list(Record(connection, self.kind, name).item_bodies(_keys([item_id]))):
                return _decode_item(body)
        raise NotFoundError(f"the collection {quoted(name)} has no item {quoted(item_id)}")

    def is_far_behind(self, name: str) -> bool:
        known = self._manifest_in(self.published.folder(name))
        with self._database.reading() as connection:
            record = Record(connection, self.kind, name)
            if known and known.stamp == record.head().stamp:
                return False  # Another worker was quicker.
            changed = _changed_since(record, known)
            if changed is None:
                return record.has_more_items_than(_LONG_WORK_ITEMS)
        return self.published.get(name).index.rows_to_rewrite(len(changed)) > _LONG_WORK_ITEMS

    def _current(self, record: Record) -> tuple[Manifest, Collection]:
        known = self._catch_up(record)
        if known is None:
            raise self.published.not_found(record.name)
        return known, self._load(self.published.folder(record.name), known)

    @contextmanager
    def _staged(self, name: str, upload: Upload, settings: CollectionSettings) -> Iterator[tuple[Segment, IO[bytes]]]:
        """Index an upload and set its items aside, so that the database is locked only after all of it is accepted."""
        refuse_cycles(settings.groups)
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES, dir=str(self.published.folder(name))) as spool:

            def spooled() -> Iterator[StoredItem]:
                for item in upload.items:
                    spool.write(encode_lines((item,)))
                    yield item

            try:
                segment = build_segment(spooled(), settings.language)
            except DuplicateKeyError as error:
                first, second = upload.place_of(error.first_row), upload.place_of(error.second_row)
                raise InvalidRequestError(f"{second}: duplicate id {quoted(error.key)}, first at {first}") from None
            spool.seek(0)
            yield segment, spool

    def _save(
        self, name: str, settings: CollectionSettings, index: Segments, known: Manifest | None, check: Check | None
    ) -> dict[str, ArrayFile]:
        if check:
            check(Collection(name, 0, settings.language, settings.groups, index))
        folder = self.published.folder(name)
        if index.changes and known:
            return {"base": known.files["base"], "changes": ArrayFile.write(folder, index.changes.arrays)}
        return {"base": ArrayFile.write(folder, index.base.arrays)}

    def _add_version(
        self, record: Record, settings: CollectionSettings, files: dict[str, ArrayFile], changed: Sequence[Key] | None
    ) -> Collection:
        body = settings.model_dump_json(exclude_none=True).encode()
        version = record.add_version(body, None if changed is None else encode_lines(changed))
        record.forget_versions_before(version.version - (0 if changed is None else KEPT_VERSIONS))
        record.forget_body(version.version - 1)
        manifest = _manifest(record.name, version, files)
        self.published.prepare(manifest)
        return self._load(self.published.folder(record.name), manifest)

    def _load(self, folder: Path, manifest: Manifest) -> Collection:
        base_file, changes_file = manifest.files["base"], manifest.files.get("changes")
        base = _bases.get(folder / base_file.name)  # Versions share their base, and all that was unpacked from it.
        if base is None:
            base = _bases[folder / base_file.name] = Segment(base_file.read(folder))
        changes = Changes.from_arrays(changes_file.read(folder)) if changes_file else None
        settings = _settings(bytes(manifest.body))
        return Collection(manifest.name, manifest.version, settings.language, settings.groups, Segments(base, changes))

    def _derive(self, record: Record, known: Manifest | None) -> Manifest:
        (newest,) = record.versions_from(record.head().version)
        settings = _settings(newest.body)
        changed = _changed_since(record, known)
        bodies = record.item_bodies(None if changed is None else _keys(changed))
        segment = build_segment(map(_decode_item, bodies), settings.language)
        if known is None or changed is None:
            index = Segments(segment)
        else:
            index = self._load(self.published.folder(record.name), known).index.updated(segment, changed)
        return _manifest(record.name, newest, self._save(record.name, settings, index, known, None))

    def _files(self, manifest: Manifest) -> Iterator[str]:
        return (file.name for file in manifest.files.values())

    def _is_intact(self, folder: Path, manifest: Manifest) -> bool:
        return all(file.is_intact(folder) for file in manifest.files.values())


def _changed_since(record: Record, known: Manifest | None) -> list[str] | None:
    """The ids written or deleted since that version, or None when the store cannot tell."""
    newer = record.versions_after(known.version, known.stamp) if known else []
    if not newer:
        return None
    return list({str(key) for version in newer for key in _decode_ids(version.changed or b"")})


def _manifest(name: str, version: Version, files: dict[str, ArrayFile]) -> Manifest:
    return Manifest(name, version.version, version.stamp, msgspec.Raw(version.body), version.version, files)


def _keys(ids: Iterable[Key]) -> list[bytes]:
    return [str(key).encode() for key in ids]


def _insert(record: Record, segment: Segment, spool: IO[bytes]) -> None:
    ids = iter(segment.ids[:])
    while lines := spool.readlines(_SPOOL_BYTES // 4):
        record.insert_items(_keys(itertools.islice(ids, len(lines))), (line[:-1] for line in lines))
