"""Where stored collections and policies are, in a form that can be sent to a worker process."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fairslate.domain.errors import InvalidRequestError, NotFoundError, VersionMismatchError, quoted
from fairslate.offline.read.items import ItemFile
from fairslate.offline.read.tables import naming
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.catalog import Catalog
    from fairslate.catalog.collection import Collection


class Store(NamedTuple):
    data_dir: Path
    database_url: str | None = None

    def open(self, follow: bool = True, create: bool = False) -> Catalog:
        from fairslate.catalog.catalog import Catalog

        if not (create or self.database_url or self.data_dir.is_dir()):
            raise NotFoundError(f"nothing is stored: there is no folder {self.data_dir}; name it with --data-dir")
        return Catalog(self.data_dir, self.database_url, follow=follow)


@dataclass
class Catalogues:
    """The file of `items`, or else stored collections. Each process opens them for itself, at the same versions."""

    store: Store
    items: ItemFile | None = None
    versions: dict[str, int] = field(default_factory=dict)
    _open: dict[str | None, Collection] = field(default_factory=dict, init=False)

    def pin(self, name: str) -> Collection:
        with self.store.open() as catalog:
            self._open[name] = catalog.collection(name)
        self.versions[name] = self._open[name].version
        return self._open[name]

    def for_policy(self, options: RerankOptions) -> Collection | None:
        name = None if self.items else options.collection
        if name not in self._open and (self.items or name):
            self._open[name] = self._opened(name or "")
        return self._open.get(name)

    def _opened(self, name: str) -> Collection:
        from fairslate.catalog.collection import Collection, warm_up

        warm_up()
        if self.items:
            with naming(self.items.table.path, InvalidRequestError):
                return Collection.of(self.items)
        with self.store.open(follow=name not in self.versions) as catalog:
            collection = catalog.collection(name)
        if collection.version != self.versions.get(name, collection.version):
            raise VersionMismatchError(f"the collection {quoted(name)} changed as the run began; start it again")
        return collection

    def __getstate__(self) -> dict[str, Any]:
        return vars(replace(self))
