"""Reading a request's body within its limit, which counts the bytes after gzip is undone."""

import asyncio
import math
import zlib
from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from fairslate.api.settings import Settings, variable
from fairslate.domain.errors import BodyTooLargeError, InvalidRequestError, SlowBodyError, UnsupportedEncodingError

INFLATE_BYTES = 1 << 16  # a piece that inflates in a fraction of a millisecond
GZIP = zlib.MAX_WBITS | 16
HAS_ARRIVED = "fairslate.body_has_arrived"  # a key in the ASGI scope


class Body:
    """Refuses at once a body that is declared too large, and any other as soon as it proves so."""

    def __init__(self, request: Request, settings: Settings, limit: str = "max_body_bytes") -> None:
        self._request, self._timeout, headers = request, settings.body_timeout_seconds, dict(request.scope["headers"])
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
        self._read: list[bytes] = []
        self._rest: AsyncIterator[bytes] | None = None

    async def if_within(self, most: float) -> bytes | None:
        """The body, or None as soon as it proves longer than that."""
        if self._size is not None and self._size > most:
            return None
        if self._size is not None and HAS_ARRIVED in self._request.scope:  # the usual case, which needs no timer
            return _content_of(await self._request.receive())
        self._rest, total = self._rest or self.pieces(), 0
        async for piece in self._rest:
            self._read.append(piece)
            if (total := total + len(piece)) > most:
                return None
        content, self._read = b"".join(self._read), []
        return content

    async def whole(self) -> bytes:
        return await self.if_within(math.inf) or b""

    async def pieces(self) -> AsyncIterator[bytes]:
        total = 0
        async for piece in _inflated(self._received()) if self._gzipped else self._received():
            total += len(piece)
            if total > self._limit:
                raise self._too_large(f"at least {total} bytes" + (" once inflated" if self._gzipped else ""))
            yield piece

    async def _received(self) -> AsyncIterator[bytes]:
        more = True
        while more:
            try:
                async with asyncio.timeout(self._timeout):
                    message = await self._request.receive()
            except TimeoutError:
                raise SlowBodyError(
                    f"no part of the body came for {self._timeout:g} s (FAIRSLATE_BODY_TIMEOUT_SECONDS)"
                ) from None
            yield _content_of(message)
            more = message["more_body"]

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
