"""The collections, policies and contracts of one data directory."""

import logging
import shutil
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fairslate.catalog.collection import Collection
from fairslate.catalog.index.analysis import STEMMER_VERSION
from fairslate.catalog.publishing.files import Generation, read_manifest
from fairslate.catalog.publishing.publisher import Publisher
from fairslate.catalog.publishing.watcher import StoreWatcher
from fairslate.catalog.store.database import Database, storage_errors
from fairslate.catalog.stored_collections import Collections
from fairslate.catalog.stored_contracts import Contracts
from fairslate.catalog.stored_policies import Policies, StoredPolicy
from fairslate.domain.errors import StoreFormatError, StoreUnavailableError

# Raise it when the arrays, the manifests or the text analysis change: the index is then rebuilt from the store.
INDEX_FORMAT = 1

_log = logging.getLogger(__name__)


class Catalog:
    """Reading never waits and never asks the database. Writing, through `collections` and `policies`, blocks.

    Opening checks the index, repairs it from the store and starts a thread that keeps it current. A helper process of
    a server that has done so passes `follow=False`. `offload(name)` may run `collections.catch_up(name)` in one.
    """

    def __init__(
        self,
        data_dir: Path | str,
        database_url: str | None = None,
        *,
        follow: bool = True,
        offload: Callable[[str], None] | None = None,
    ) -> None:
        data_dir = Path(data_dir).resolve()
        release = f"{INDEX_FORMAT}-stemmer{STEMMER_VERSION}-unicode{unicodedata.unidata_version}"
        self._index_dir = data_dir / "index" / release
        lock_dir = data_dir / "locks"
        with storage_errors():
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock_dir.mkdir(exist_ok=True)
            generation = Generation(lock_dir / "generation")
        self.database = Database(data_dir, lock_dir, database_url)
        self.collections = Collections(self.database, self._index_dir, lock_dir, generation)
        self.policies = Policies(self.database, self._index_dir, lock_dir, generation)
        self.contracts = Contracts(self.database, self._index_dir, lock_dir)
        self._publishers: dict[str, Publisher[Any]] = {Collections.kind: self.collections, Policies.kind: self.policies}
        self._watcher = StoreWatcher(self.database, self._publishers, generation, offload)
        if follow:
            try:
                self._recover()
            except BaseException:
                self.close()
                raise
            self._watcher.start()

    def collection(self, name: str) -> Collection:
        return self.collections.published.get(name)

    def policy(self, name: str, version: int | None = None) -> StoredPolicy:
        return self.policies.get(name, version)

    @property
    def store_is_up(self) -> bool:
        return self._watcher.store_is_up

    def close(self) -> None:
        self._watcher.stop()
        self.database.close()

    def __enter__(self) -> Catalog:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _recover(self) -> None:
        with storage_errors():
            for publisher in self._publishers.values():
                publisher.inspect_files()
        try:
            self._watcher.catch_up_now()
        except StoreFormatError:
            raise
        except StoreUnavailableError as error:
            manifests = [
                read_manifest(path) for publisher in self._publishers.values() for path in publisher.published.folders()
            ]
            if not (manifests and all(manifests)):
                raise
            _log.warning("starting with what was last read from the store: %s", error)
            return
        for other in self._index_dir.parent.glob("*"):
            if other != self._index_dir:
                shutil.rmtree(other, ignore_errors=True)
