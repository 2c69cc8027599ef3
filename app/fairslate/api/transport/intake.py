"""The memory of bodies on their way in. A request takes a place in a lane only once all of its body has come."""

import time
from typing import ClassVar

from fairslate.api.settings import Settings
from fairslate.domain.errors import OverloadedError


class Intake:
    """What has come of one body. Within `with`, it shares as much memory as a full bulk lane with all others."""

    _arriving: ClassVar[set[Intake]] = set()
    _total = 0

    def __init__(self, settings: Settings) -> None:
        self._most = (settings.bulk_processes + settings.bulk_queue) * settings.max_body_bytes
        self._pieces: list[bytes] = []
        self._size = 0
        self._since = time.monotonic()

    def __enter__(self) -> None:
        Intake._arriving.add(self)
        Intake._total += self._size

    def __exit__(self, *_: object) -> None:
        if self in Intake._arriving:
            Intake._arriving.remove(self)
            Intake._total -= self._size

    def add(self, piece: bytes) -> int:
        """Return the size so far. When memory is short the slowest senders lose theirs, and so keep out nobody."""
        self._check_kept()
        self._pieces.append(piece)
        self._size += len(piece)
        Intake._total += len(piece)
        if Intake._total > self._most:
            now = time.monotonic()
            by_pace = sorted(Intake._arriving, key=lambda other: (now - other._since) / (other._size + 1))
            while Intake._total > self._most:
                slowest = by_pace.pop()
                slowest.__exit__()
                slowest._pieces.clear()
            self._check_kept()
        return self._size

    def take(self) -> bytes:
        self._check_kept()
        content, self._pieces = b"".join(self._pieces), []
        return content

    def _check_kept(self) -> None:
        if self not in Intake._arriving:
            raise OverloadedError("too many bodies are coming at once, and this was the slowest (FAIRSLATE_BULK_QUEUE)")
