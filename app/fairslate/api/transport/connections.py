"""Giving up on clients that stall. A round looks at them all, so no request needs a timer."""

import asyncio
import math
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from fairslate.api.settings import Settings, variable

if TYPE_CHECKING:
    from fairslate.api.transport.protocol import Protocol

# What a connection waits for. An "idle" one is left to uvicorn's keep-alive timer.
Phase = Literal["head", "body", "work", "answer", "refused body", "idle"]

ROUND_SECONDS = 0.25
SPARE_FILES = 200  # for the store, the index and the pools


@dataclass(slots=True)
class _Sighting:
    phase: Phase = "head"
    request: int = 0
    count: int = 0
    seconds_behind: float = 0  # each byte wins some back, but none can be saved up


class Connections:
    """One worker's open connections."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._most = _allow_most_files() - SPARE_FILES
        self._seen: dict[Protocol, _Sighting] = {}

    def add(self, connection: Protocol) -> None:
        if len(self._seen) >= self._most:
            self._make_room()
        self._seen[connection] = _Sighting()

    def discard(self, connection: Protocol) -> None:
        self._seen.pop(connection, None)

    async def keep_watch(self) -> None:
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            for connection, seen in list(self._seen.items()):
                self._look_at(connection, seen)

    def _look_at(self, connection: Protocol, seen: _Sighting) -> None:
        settings = self._settings
        phase, request, count = connection.progress()
        if (phase, request) == (seen.phase, seen.request):
            earned = (count - seen.count) / settings.min_body_rate
            seen.seconds_behind = max(0, seen.seconds_behind + ROUND_SECONDS - earned)
        else:
            seen.seconds_behind = 0
        seen.phase, seen.request, seen.count = phase, request, count
        if phase == "head" and seen.seconds_behind > settings.head_timeout_seconds:
            limit = f"{settings.head_timeout_seconds:g} s ({variable('head_timeout_seconds')})"
            connection.give_up_on_head(f"the request's line and headers did not come within {limit}")
        elif phase == "body" and seen.seconds_behind > settings.body_timeout_seconds:
            connection.give_up_on_body()
        elif phase in ("answer", "refused body") and seen.seconds_behind > settings.body_timeout_seconds:
            connection.transport.abort()

    def _make_room(self) -> None:
        """With no file left to open, the worker could answer nobody. The longest wait for a request ends early."""
        waiting = [connection for connection in self._seen if connection.progress()[0] != "work"]
        if waiting:
            longest = max(waiting, key=lambda each: (self._seen[each].seconds_behind, each.cycle is None))
            self.discard(longest)
            longest.transport.abort()


def _allow_most_files() -> float:
    """The usual soft limit of 1,024 is only for the sake of select(), which nothing here uses."""
    if sys.platform == "win32":
        return math.inf
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY:  # which macOS reports, but does not grant
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft := hard, hard))
    return math.inf if soft == resource.RLIM_INFINITY else max(soft, 2 * SPARE_FILES)
