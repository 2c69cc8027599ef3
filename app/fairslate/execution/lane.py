"""A bounded queue in front of a fixed number of turns."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fairslate.domain.errors import OverloadedError


class Lane:
    """`with lane:` holds a place in it, or refuses at once. Only the event loop's thread may use it."""

    def __init__(self, name: str, width: int, queue: int) -> None:
        self.name, self.places = name, width + queue
        self._turns = asyncio.Semaphore(width)
        self._admitted = self.queued = self.running = 0

    def check_room(self) -> None:
        """Refuse a request before its body is sent. It takes its place only once that has come."""
        if self._admitted >= self.places:
            raise OverloadedError(
                f"the {self.name} lane is full with {self.places} requests (FAIRSLATE_{self.name.upper()}_QUEUE)"
            )

    def __enter__(self) -> None:
        self.check_room()
        self._admitted += 1

    def __exit__(self, *_: object) -> None:
        self._admitted -= 1

    async def take_turn(self) -> bool:
        """Return whether it had to wait."""
        has_to_wait = self._turns.locked()
        self.queued += 1
        try:
            await self._turns.acquire()
        finally:
            self.queued -= 1
        self.running += 1
        return has_to_wait

    def end_turn(self) -> None:
        self.running -= 1
        self._turns.release()

    @asynccontextmanager
    async def turn(self, give_up_at: float = math.inf) -> AsyncIterator[None]:
        """Wait in order of arrival, at most until that time of the monotonic clock."""
        try:
            async with asyncio.timeout(None if give_up_at == math.inf else give_up_at - time.monotonic()):
                await self.take_turn()
        except TimeoutError:
            raise OverloadedError(f"the time ran out in the queue of the {self.name} lane") from None
        try:
            yield
        finally:
            self.end_turn()
