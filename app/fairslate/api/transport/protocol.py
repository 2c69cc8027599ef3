"""uvicorn's HTTP parser, with limits on a request's head, a problem for what is not HTTP, and one write an answer."""

from asyncio import Transport
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from fairslate.api.transport.body import HUNG_UP, TOO_SLOW
from fairslate.api.transport.connections import Connections, Phase
from fairslate.api.transport.problems import refusal
from fairslate.domain.errors import BadRequestError, FairslateError, SlowBodyError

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
    _body_bytes = 0  # of all requests so far, but for what came along with their heads
    _heads = 0

    def connection_made(self, transport: Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch: Connections = self.app_state["connections"]
        self._watch.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.discard(self)
        self.eof_received()
        super().connection_lost(exc)

    def eof_received(self) -> None:
        """The connection now closes, so a request that still waits for its turn need not be worked on."""
        if self.cycle:
            self.cycle.scope[HUNG_UP] = True  # type: ignore[literal-required]

    def data_received(self, data: bytes | memoryview) -> None:
        self._unset_keepalive_if_required()
        began_in_head, heads = self._head_bytes is not None, self._heads
        if not began_in_head:
            self._body_bytes += len(data)
        unparsed = data
        while unparsed:
            try:
                self.parser.feed_data(unparsed)
                break
            except httptools.HttpParserError:
                return self._refuse(BadRequestError("the request is not valid HTTP/1.1"))
            except httptools.HttpParserUpgrade as upgrade:
                if self.parser.get_method() == b"CONNECT":
                    return self._refuse(BadRequestError("this server is not a proxy"))
                unparsed = self._restart_without_upgrade() + unparsed[upgrade.args[0] :]
        if began_in_head and self._heads == heads and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self._refuse(BadRequestError(f"the request's line and headers are above {MAX_HEAD_BYTES} bytes"))

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._head_bytes = None
        self._heads += 1
        super().on_headers_complete()
        if self.scope["method"] == "POST" and not self.expect_100_continue:  # the writes are a head and then a body
            self.cycle.transport = cast(Transport, _HeadWithBody(self.transport))

    def on_message_complete(self) -> None:
        if self._head_bytes is not None:  # the parser has stopped at an offer to upgrade
            return
        self._head_bytes = 0
        super().on_message_complete()
        if self.cycle.response_complete:  # it was refused early, and the rest of its body has stopped the idle timer
            self._unset_keepalive_if_required()
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )

    def progress(self) -> tuple[Phase, int, int]:
        """What the connection is doing, for which request, and a count that grows by each byte that moves."""
        if unsent := self.transport.get_write_buffer_size():
            return "answer", self._heads, -unsent
        if self.cycle and not self.cycle.response_complete:
            is_awaited = self._head_bytes is None and not (self.flow.read_paused or self.cycle.waiting_for_100_continue)
            return ("body" if is_awaited else "work"), self._heads, self._body_bytes
        if self._head_bytes is None:
            return "refused body", self._heads, self._body_bytes
        return "idle" if self.timeout_keep_alive_task else "head", self._heads, 0

    def give_up_on_head(self, detail: str) -> None:
        if self.scope is (self.cycle and self.cycle.scope):
            self.transport.close()  # It has sent nothing, and would take an answer for that to its next request.
        else:
            self._refuse(SlowBodyError(detail))

    def give_up_on_body(self) -> None:
        """Wake the route that waits for it, so that the refusal is answered and counted like any other."""
        self.scope[TOO_SLOW] = True  # type: ignore[literal-required]
        self.cycle.message_event.set()

    def _refuse(self, error: FairslateError) -> None:
        if not self.transport.is_closing():
            reply = refusal(error)
            head = b"".join([b"%b: %b\r\n" % header for header in reply.raw_headers])
            self.transport.write(STATUS_LINE[reply.status_code] + head + b"connection: close\r\n\r\n" + reply.body)
            self.transport.close()

    def _restart_without_upgrade(self) -> bytes:
        """Java and `curl --http2` offer HTTP/2, at which the parser drops the body. Return the head for a new one."""
        line = b"%b %b HTTP/%b\r\n" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
        return line + b"".join(b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade") + b"\r\n"
