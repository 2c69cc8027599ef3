"""What every request passes: its id, its log line, and the one commit of what it served."""

import itertools
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairslate.api.telemetry import logs
from fairslate.api.telemetry.metrics import Metrics
from fairslate.api.telemetry.recorder import Recorder
from fairslate.api.transport.problems import REQUEST_ID, as_problem
from fairslate.api.transport.reply import SENT, Reply

PROBES = ("/health", "/ready")
_PLAIN_ID = re.compile(rb"[!-~]{1,128}")

Endpoint = Callable[[Request], Awaitable[Reply]]


class Gateway:
    """A POST to one of the `shortcuts` goes straight to its endpoint: FastAPI's layers take as long as a solve."""

    def __init__(
        self, app: ASGIApp, shortcuts: Mapping[str, Endpoint], metrics: Metrics, recorder: Recorder, log_requests: bool
    ) -> None:
        self._app, self._shortcuts, self._metrics, self._log_requests = app, shortcuts, metrics, log_requests
        self._recorder = recorder
        self._id_prefix, self._count = secrets.token_hex(8).encode(), itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, method, status = time.monotonic(), scope["method"], 500
        request_id = dict(scope["headers"]).get(b"x-request-id")
        if not (request_id and _PLAIN_ID.fullmatch(request_id)):
            request_id = b"%b%016x" % (self._id_prefix, next(self._count))
        scope[REQUEST_ID] = request_id.decode()

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if "status" in message:
                status, message["headers"] = message["status"], [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        shortcut = self._shortcuts.get(scope["path"]) if method == "POST" else None
        if method == "HEAD":  # uvicorn, which keeps the original, leaves out the body
            scope = {**scope, "method": "GET"}
        try:
            if shortcut is None:
                await self._app(scope, receive, send_with_id)
            else:
                request = Request(scope, receive)
                try:
                    reply = await shortcut(request)
                except Exception as error:
                    reply = await as_problem(request, error)
                await reply(scope, receive, send_with_id)
        finally:
            # The route's pattern, never the path, which callers choose.
            route = scope["path"] if shortcut else getattr(scope.get("route"), "path", "other")
            self._commit(scope, method, route, status, time.monotonic() - started)

    def _commit(self, scope: Scope, method: str, route: str, status: int, seconds: float) -> None:
        reply: Reply | None = scope.get(SENT)
        self._metrics.count_request(method, route, status, seconds, reply.phases if reply else None)
        for served in reply.served if reply else ():
            self._metrics.count_list(served)
        for sample in reply.samples if reply else ():
            self._recorder.add(sample, scope[REQUEST_ID])
        if self._log_requests and route not in PROBES:
            code, ms = reply and reply.code, round(seconds * 1000, 3)
            logs.write(
                "info",
                "request",
                request_id=scope[REQUEST_ID],
                method=method,
                route=route,
                status=status,
                code=code,
                ms=ms,
            )
