"""The endpoints of one path as a plain ASGI app: access, admission, the body, and the way to a lane."""

import asyncio
import math
import time
from collections.abc import Coroutine, Mapping
from contextlib import ExitStack
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from fairslate.api.endpoints import Endpoint, Work
from fairslate.api.gateway import EXCHANGE, Exchange
from fairslate.api.messages import Answer, Call
from fairslate.api.operations import is_ndjson
from fairslate.api.transport import access
from fairslate.api.transport.body import Body
from fairslate.api.transport.problems import wrong_method
from fairslate.api.transport.protocol import BODY_HAS_ARRIVED
from fairslate.api.transport.spool import spooled
from fairslate.api.worker import Worker
from fairslate.domain.errors import InvalidRequestError, quoted


class Resource:
    def __init__(self, path: str, endpoints: Mapping[str, Endpoint], worker: Worker) -> None:
        self.path = path
        self._endpoints = {**endpoints, "HEAD": endpoints["GET"]} if "GET" in endpoints else endpoints
        self._worker = worker
        self._settings = worker.settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange: Exchange = scope[EXCHANGE]
        exchange.route = self.path
        try:
            answer = await self._answer(scope, receive, exchange.headers)
        except Exception as error:
            answer = exchange.failure(error)
        await exchange.reply(answer)

    async def _answer(self, scope: Scope, receive: Receive, headers: Mapping[bytes, bytes]) -> Answer:
        endpoint = self._endpoints.get(scope["method"])
        if endpoint is None:
            return wrong_method(scope["method"], ", ".join(self._endpoints))
        (access.check_write if endpoint.writes else access.check_read)(headers, self._settings)
        worker, operation = self._worker, endpoint.operation
        worker.check_ready()
        call = Call(headers, _query(scope, endpoint) if endpoint.parameters else {})
        if "path_params" in scope:
            call.name = scope["path_params"]["name"]
        if endpoint.work is Work.UPLOAD:
            return await self._upload(endpoint, call, receive)

        body = Body(receive, headers, self._settings, "max_body_bytes")
        if endpoint.work is Work.QUICK and body.size is not None and body.size <= self._settings.quick_body_bytes:
            call.body = await body.whole(BODY_HAS_ARRIVED in scope)
            return await self._quick(endpoint, call, receive)

        lane = {Work.STORE: worker.store, Work.WRITE: worker.write}.get(endpoint.work, worker.bulk)
        with ExitStack() as place:
            # A gzipped or chunked body may yet prove small. Any other needs its place before it costs memory.
            small = endpoint.work is Work.QUICK and body.size is None
            if not small:
                place.enter_context(lane)
            content = bytearray()
            async for piece in body.pieces():
                content += piece
                if small and len(content) > self._settings.quick_body_bytes:
                    small = False
                    place.enter_context(lane)
            call.body, call.arrived = bytes(content), time.monotonic()
            del content
            if small:
                return await self._quick(endpoint, call, receive)
            if endpoint.work is Work.STORE:
                return await worker.in_store_thread(operation, call)
            if endpoint.work is Work.WRITE:
                return await worker.in_writer(operation, call)
            patience = self._settings.max_wait_seconds if endpoint.work is Work.QUICK else math.inf
            return await _unless_hung_up(receive, worker.in_helper(operation, call, call.arrived + patience))

    async def _quick(self, endpoint: Endpoint, call: Call, receive: Receive) -> Answer:
        call.arrived = time.monotonic()
        answer = await self._worker.on_loop(endpoint.operation, call)
        if isinstance(answer, Answer):
            return answer
        return await _unless_hung_up(receive, self._worker.in_search_thread(endpoint.operation, call, answer))

    async def _upload(self, endpoint: Endpoint, call: Call, receive: Receive) -> Answer:
        settings = self._settings
        streamed = is_ndjson(call.headers) or settings.max_upload_bytes < settings.max_json_upload_bytes
        body = Body(receive, call.headers, settings, "max_upload_bytes" if streamed else "max_json_upload_bytes")
        with self._worker.write:
            async with spooled(body, settings.run_dir) as call.spool:
                call.arrived = time.monotonic()
                return await self._worker.in_writer(endpoint.operation, call)


def _query(scope: Scope, endpoint: Endpoint) -> dict[str, str]:
    query = dict(parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True))
    for name in query:
        if name not in endpoint.parameters:
            raise InvalidRequestError(f"unknown query parameter {quoted(name)}")
    return query


async def _unless_hung_up(receive: Receive, work: Coroutine[Any, Any, Answer]) -> Answer:
    """Once the body is read, the only message left to receive is that the client has gone."""
    working, hang_up = asyncio.ensure_future(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait((working, hang_up), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        hang_up.cancel()
