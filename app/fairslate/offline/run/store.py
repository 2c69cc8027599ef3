"""Where stored collections and policies are, in a form that can be sent to a worker process."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fairslate.domain.errors import NotFoundError

if TYPE_CHECKING:
    from fairslate.catalog.catalog import Catalog


class Store(NamedTuple):
    data_dir: Path
    database_url: str | None = None

    def open(self, follow: bool = True, create: bool = False) -> "Catalog":
        from fairslate.catalog.catalog import Catalog

        if not (create or self.database_url or self.data_dir.is_dir()):
            raise NotFoundError(f"nothing is stored: there is no folder {self.data_dir}; name it with --data-dir")
        return Catalog(self.data_dir, self.database_url, follow=follow)
