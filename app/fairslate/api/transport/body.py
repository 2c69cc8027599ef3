"""Reading a request's body within its limit, which counts the bytes after gzip is undone."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Mapping

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from fairslate.api.settings import Settings, variable
from fairslate.domain.errors import BodyTooLargeError, InvalidRequestError, SlowBodyError, UnsupportedEncodingError

INFLATE_BYTES = 1 << 16  # a piece that inflates in a fraction of a millisecond
GZIP = zlib.MAX_WBITS | 16


class Body:
    """Refuses at once a body that is declared too large, and any other as soon as it proves so."""

    __slots__ = ("_gzipped", "_limit", "_receive", "_setting", "_timeout", "size")

    def __init__(self, receive: Receive, headers: Mapping[bytes, bytes], settings: Settings, limit: str) -> None:
        self._receive, self._timeout = receive, settings.body_timeout_seconds
        self._setting, self._limit = limit, getattr(settings, limit)
        encoding = headers.get(b"content-encoding", b"identity").lower()
        self._gzipped = encoding in (b"gzip", b"x-gzip")
        if not self._gzipped and encoding != b"identity":
            name = encoding[:100].decode("latin-1")
            raise UnsupportedEncodingError(f"Content-Encoding {name!r} is not supported: send gzip or none")
        declared = int(headers.get(b"content-length", 0))
        if declared > self._limit:
            raise self._too_large(f"{declared} bytes")
        self.size = None if self._gzipped or b"transfer-encoding" in headers else declared

    async def whole(self, has_arrived: bool) -> bytes:
        """The short way for a small body of known size, which has mostly arrived already and so needs no timer."""
        if not has_arrived:
            return b"".join([piece async for piece in self._received()])
        message = await self._receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        content: bytes = message["body"]
        return content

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
                    message = await self._receive()
            except TimeoutError:
                raise SlowBodyError(
                    f"no part of the body came for {self._timeout:g} s (FAIRSLATE_BODY_TIMEOUT_SECONDS)"
                ) from None
            if message["type"] != "http.request":
                raise ClientDisconnect
            more = message["more_body"]
            yield message["body"]

    def _too_large(self, size: str) -> BodyTooLargeError:
        hint = "; send one item a line as application/x-ndjson" if self._setting == "max_json_upload_bytes" else ""
        return BodyTooLargeError(
            f"the body has {size}, above the limit of {self._limit} ({variable(self._setting)}){hint}"
        )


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
