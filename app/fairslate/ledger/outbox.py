"""One process's flushes, each of which counts once however often it is sent."""

import logging
import secrets
import time
from pathlib import Path

import msgspec

from fairslate.catalog.publishing.files import read_sealed, write_sealed
from fairslate.catalog.store import deliveries
from fairslate.catalog.store.database import Database
from fairslate.catalog.store.deliveries import Additions, Flush

_log = logging.getLogger(__name__)


class Outbox:
    """What cannot be sent before the process ends is left in `folder`, for any other to send."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, folder
        self.writer = secrets.token_hex(12)
        self.sealed = 0
        self.flushes: list[Flush] = []

    def put(self, additions: Additions) -> None:
        if any(msgspec.structs.astuple(additions)):
            self.sealed += 1
            self.flushes.append(Flush(self.writer, self.sealed, time.time(), additions))

    def send(self) -> list[int | None]:
        """Returns the `change` of each flush."""
        changes = []
        while self.flushes:
            changes.append(deliveries.add(self._database, self.flushes[0]))
            del self.flushes[0]
        return changes

    def set_aside(self) -> None:
        if flushes := list(self.flushes):
            (self._folder / self.writer).mkdir(parents=True)
            write_sealed(self._folder / self.writer / "flushes", msgspec.msgpack.encode(flushes))
            _log.warning("the store is out of reach, so the last totals wait in %s for the next start", self._folder)

    def send_what_was_set_aside(self) -> None:
        for path in self._folder.glob("*/flushes"):
            try:
                flushes = msgspec.msgpack.decode(read_sealed(path), type=list[Flush])
                for flush in flushes:
                    deliveries.add(self._database, flush)
                path.unlink()
                path.parent.rmdir()
            except FileNotFoundError:
                continue  # Another worker has sent them too.
            except OSError as error:
                _log.error("the totals in %s cannot be read: %s", path, error)
