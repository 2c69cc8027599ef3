"""uvicorn's HTTP parser, with a limit on a request's head, a problem for what is not HTTP, and one write an answer."""

from asyncio import Transport
from typing import cast

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from fairslate.api.transport.body import HAS_ARRIVED
from fairslate.api.transport.problems import refusal
from fairslate.domain.errors import BadRequestError

MAX_HEAD_BYTES = 64 * 1024


class _HeadWithBody:
    """Holds an answer's head until its body comes, which saves a system call, a packet and a wake-up of the client."""

    __slots__ = ("_head", "_transport")

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def close(self) -> None:
        self._transport.close()


class Protocol(HttpToolsProtocol):
    _head_bytes: int | None = 0  # None while a body is being read

    def data_received(self, data: bytes) -> None:
        began_in_head = self._head_bytes is not None
        earlier = self.cycle
        super().data_received(data)
        if began_in_head and self.cycle is earlier and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response(f"the request's line and headers are above the limit of {MAX_HEAD_BYTES} bytes")

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()
        if self.scope["method"] == "POST" and not self.expect_100_continue:  # the writes are a head and then a body
            self.cycle.transport = cast(Transport, _HeadWithBody(self.transport))

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        self.scope[HAS_ARRIVED] = True  # type: ignore[literal-required]
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        reply = refusal(BadRequestError(msg))
        head = b"".join([b"%b: %b\r\n" % header for header in reply.raw_headers])
        self.transport.write(STATUS_LINE[400] + head + b"connection: close\r\n\r\n" + reply.body)
        self.transport.close()
