"""What every request passes: its id, its log line and its metrics."""

import itertools
import re
import secrets
import time
from collections.abc import Mapping

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairslate.api.messages import Answer
from fairslate.api.telemetry import logs
from fairslate.api.telemetry.metrics import Metrics
from fairslate.api.transport.problems import refusal
from fairslate.domain.errors import FairslateError

EXCHANGE = "fairslate.exchange"  # its key in the ASGI scope
HUNG_UP = 499  # as nginx logs it; nobody receives it
PROBES = ("/health", "/ready")
_PLAIN_ID = re.compile(rb"[!-~]{1,128}")


class Exchange:
    __slots__ = ("_send", "answer", "headers", "id", "route", "status")

    def __init__(self, headers: dict[bytes, bytes], request_id: bytes, send: Send) -> None:
        self.headers, self.id, self._send = headers, request_id, send
        self.route: str | None = None
        self.status = 500
        self.answer: Answer | None = None

    async def send(self, message: Message) -> None:
        """For the responses that FastAPI makes."""
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], (b"x-request-id", self.id)]
        await self._send(message)

    async def reply(self, answer: Answer) -> None:
        self.answer, self.status = answer, answer.status
        headers = [(b"x-request-id", self.id), *answer.headers]
        if answer.status != 204:
            headers += ((b"content-type", answer.media_type), (b"content-length", b"%d" % len(answer.body)))
        await self._send({"type": "http.response.start", "status": answer.status, "headers": headers})
        await self._send({"type": "http.response.body", "body": answer.body})

    def failure(self, error: Exception) -> Answer:
        if isinstance(error, FairslateError):
            return refusal(error)
        if isinstance(error, ClientDisconnect):
            return Answer(b"", HUNG_UP)
        logs.write("error", "a request failed", request_id=self.id.decode(), **logs.describe(error))
        return refusal(FairslateError(f"the server met a fault of its own; its log has it under {self.id.decode()}"))


class Gateway:
    """`shortcuts` go by path straight to a route's handler: FastAPI's layers take as long as a whole solve."""

    def __init__(self, app: ASGIApp, shortcuts: Mapping[str, ASGIApp], metrics: Metrics, log_requests: bool) -> None:
        self._app, self._shortcuts, self._metrics, self._log_requests = app, shortcuts, metrics, log_requests
        self._id_prefix, self._count = secrets.token_hex(8).encode(), itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.monotonic()
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _PLAIN_ID.fullmatch(request_id)):
            request_id = b"%b%016x" % (self._id_prefix, next(self._count))
        scope[EXCHANGE] = exchange = Exchange(headers, request_id, send)
        try:
            await self._shortcuts.get(scope["path"], self._app)(scope, receive, exchange.send)
        finally:
            seconds = time.monotonic() - started
            # The route's pattern, never the path, which callers choose.
            route = exchange.route or getattr(scope.get("route"), "path", "other")
            self._metrics.record(scope["method"], route, exchange.status, seconds, exchange.answer)
            if self._log_requests and route not in PROBES:
                logs.write(
                    "info",
                    "request",
                    request_id=request_id.decode(),
                    method=scope["method"],
                    route=route,
                    status=exchange.status,
                    code=exchange.answer and exchange.answer.code,
                    ms=round(seconds * 1000, 3),
                )
