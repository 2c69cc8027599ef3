"""Reading a request's body within its limit, which counts the bytes after gzip is undone."""

import asyncio
import math
import zlib
from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from fairslate.api.settings import Settings, variable
from fairslate.api.transport.intake import Intake
from fairslate.domain.errors import BodyTooLargeError, InvalidRequestError, SlowBodyError, UnsupportedEncodingError

INFLATE_BYTES = 1 << 16  # a piece that inflates in a fraction of a millisecond
GZIP = zlib.MAX_WBITS | 16
GZIP_START = b"\x1f"  # with which no JSON starts
# Keys in the ASGI scope, which the protocol sets.
TOO_SLOW = "fairslate.body_is_too_slow"
HUNG_UP = "fairslate.client_has_hung_up"


class Body:
    """Refuses at once a body that is declared too large, and any other as soon as it proves so."""

    def __init__(self, request: Request, settings: Settings, limit: str = "max_body_bytes") -> None:
        self._request, self._settings, headers = request, settings, dict(request.scope["headers"])
        self._setting, self._limit = limit, getattr(settings, limit)
        encoding = headers.get(b"content-encoding", b"identity").lower()
        self._gzipped = encoding in (b"gzip", b"x-gzip")
        if not self._gzipped and encoding != b"identity":
            name = encoding[:100].decode("latin-1")
            raise UnsupportedEncodingError(f"Content-Encoding {name!r} is not supported: send gzip or none")
        declared = int(headers.get(b"content-length", 0))
        if declared > self._limit:
            raise self._too_large(f"{declared} bytes")
        self._size = None if self._gzipped or b"transfer-encoding" in headers else declared
        self._intake: Intake | None = None
        self._rest: AsyncIterator[bytes] | None = None

    async def if_within(self, most: float) -> bytes | None:
        """The body, or None as soon as it proves longer than that."""
        if self._size is not None and self._size > most:
            return None
        if self._rest is None:
            first = await self._request.receive()
            if self._size is not None and not first.get("more_body"):  # the usual case
                return _content_of(first)
            self._rest = self._pieces(first)
        self._intake = self._intake or Intake(self._settings)
        with self._intake:
            async for piece in self._rest:
                if self._intake.add(piece) > most:
                    return None
            return self._intake.take()

    async def whole(self) -> bytes:
        return await self.if_within(math.inf) or b""

    async def pieces_of_file(self) -> AsyncIterator[bytes]:
        """A gzipped file needs no header, which a browser's file picker cannot add."""
        first = await self._request.receive()
        self._gzipped |= _content_of(first).startswith(GZIP_START)
        async for piece in self._pieces(first):
            yield piece

    async def _pieces(self, first: Message) -> AsyncIterator[bytes]:
        received = self._received(first)
        total = 0
        async for piece in _inflated(received) if self._gzipped else received:
            total += len(piece)
            if total > self._limit:
                raise self._too_large(f"at least {total} bytes" + (" once inflated" if self._gzipped else ""))
            yield piece

    async def _received(self, message: Message) -> AsyncIterator[bytes]:
        yield _content_of(message)
        while message["more_body"]:
            if TOO_SLOW in self._request.scope:
                raise SlowBodyError(
                    f"the body paused, or lagged behind {self._settings.min_body_rate:g} bytes a second "
                    f"(FAIRSLATE_MIN_BODY_RATE), for {self._settings.body_timeout_seconds:g} s "
                    "(FAIRSLATE_BODY_TIMEOUT_SECONDS)"
                )
            message = await self._request.receive()
            yield _content_of(message)

    def _too_large(self, size: str) -> BodyTooLargeError:
        hint = "; send one item a line as application/x-ndjson" if self._setting == "max_json_upload_bytes" else ""
        return BodyTooLargeError(
            f"the body has {size}, above the limit of {self._limit} ({variable(self._setting)}){hint}"
        )


def _content_of(message: Message) -> bytes:
    if message["type"] != "http.request":
        raise ClientDisconnect
    content: bytes = message["body"]
    return content


async def _inflated(compressed: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    inflater = zlib.decompressobj(GZIP)
    try:
        async for data in compressed:
            while data:
                if inflater.eof:  # gzip files may be concatenated
                    inflater = zlib.decompressobj(GZIP)
                yield inflater.decompress(data, INFLATE_BYTES)
                if data := inflater.unused_data or inflater.unconsumed_tail:
                    await asyncio.sleep(0)
    except zlib.error as error:
        raise InvalidRequestError(f"the body is not valid gzip, as its Content-Encoding says: {error}") from None
    if not inflater.eof:
        raise InvalidRequestError("the gzip body is cut short")
