"""Clients for a fairslate server, with the arguments, answers and errors of the in-process functions."""

import inspect
from annotationlib import Format
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, Self

import httpx
import msgspec

from fairslate.domain.errors import FairslateError, InvalidRequestError, UnreachableError
from fairslate.sdk import calls
from fairslate.sdk.calls import Call

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_TIMEOUT = httpx.Timeout(130, connect=5)  # just past the longest `timeout_ms` that a server allows by default


def _blocking[**P, Answer](describe: Callable[P, Call[Answer]]) -> Callable[Concatenate[Client, P], Answer]:
    def method(self: Client, /, *args: P.args, **kwargs: P.kwargs) -> Answer:
        call = describe(*args, **kwargs)
        with _reaching(self.http):
            return _answer(call, self.http.send(_request(self.http, call, call.body)))

    return _described(method, describe)


def _awaitable[**P, Answer](
    describe: Callable[P, Call[Answer]],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, Answer]]:
    async def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> Answer:
        call = describe(*args, **kwargs)
        body = _streamed(call.body) if isinstance(call.body, Iterator) else call.body
        with _reaching(self.http):
            return _answer(call, await self.http.send(_request(self.http, call, body)))

    return _described(method, describe)


def _described[Answer](method: Answer, describe: Callable[..., Any]) -> Answer:
    """Let `help` show the call's own name, parameters and text."""
    own = inspect.signature(describe, annotation_format=Format.FORWARDREF)
    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.Signature([this, *own.parameters.values()])
    for name, value in ("__name__", describe.__name__), ("__doc__", describe.__doc__), ("__signature__", signature):
        setattr(method, name, value)
    return method


class Client:
    """`api_key` is the server's API key, or its admin key for writes. Other keywords go to `httpx.Client`."""

    def __init__(self, url: str = DEFAULT_URL, *, api_key: str | None = None, **options: Any) -> None:
        self.http = httpx.Client(**_settings(url, api_key, options))

    rerank = _blocking(calls.rerank)
    rerank_batch = _blocking(calls.rerank_batch)
    audit = _blocking(calls.audit)
    frontier = _blocking(calls.frontier)
    predict_exposure = _blocking(calls.predict_exposure)
    put_collection = _blocking(calls.put_collection)
    upsert_items = _blocking(calls.upsert_items)
    delete_items = _blocking(calls.delete_items)
    get_collection = _blocking(calls.get_collection)
    get_item = _blocking(calls.get_item)
    list_collections = _blocking(calls.list_collections)
    delete_collection = _blocking(calls.delete_collection)
    put_policy = _blocking(calls.put_policy)
    get_policy = _blocking(calls.get_policy)
    list_policies = _blocking(calls.list_policies)
    delete_policy = _blocking(calls.delete_policy)
    put_contract = _blocking(calls.put_contract)
    get_contract = _blocking(calls.get_contract)
    get_progress = _blocking(calls.get_progress)
    list_contracts = _blocking(calls.list_contracts)
    delete_contract = _blocking(calls.delete_contract)
    get_wanted = _blocking(calls.get_wanted)
    report_exposure = _blocking(calls.report_exposure)

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client`, with methods to await. Other keywords go to `httpx.AsyncClient`."""

    def __init__(self, url: str = DEFAULT_URL, *, api_key: str | None = None, **options: Any) -> None:
        self.http = httpx.AsyncClient(**_settings(url, api_key, options))

    rerank = _awaitable(calls.rerank)
    rerank_batch = _awaitable(calls.rerank_batch)
    audit = _awaitable(calls.audit)
    frontier = _awaitable(calls.frontier)
    predict_exposure = _awaitable(calls.predict_exposure)
    put_collection = _awaitable(calls.put_collection)
    upsert_items = _awaitable(calls.upsert_items)
    delete_items = _awaitable(calls.delete_items)
    get_collection = _awaitable(calls.get_collection)
    get_item = _awaitable(calls.get_item)
    list_collections = _awaitable(calls.list_collections)
    delete_collection = _awaitable(calls.delete_collection)
    put_policy = _awaitable(calls.put_policy)
    get_policy = _awaitable(calls.get_policy)
    list_policies = _awaitable(calls.list_policies)
    delete_policy = _awaitable(calls.delete_policy)
    put_contract = _awaitable(calls.put_contract)
    get_contract = _awaitable(calls.get_contract)
    get_progress = _awaitable(calls.get_progress)
    list_contracts = _awaitable(calls.list_contracts)
    delete_contract = _awaitable(calls.delete_contract)
    get_wanted = _awaitable(calls.get_wanted)
    report_exposure = _awaitable(calls.report_exposure)

    async def aclose(self) -> None:
        await self.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _settings(url: str, api_key: str | None, options: dict[str, Any]) -> dict[str, Any]:
    try:
        scheme = httpx.URL(url).scheme
    except httpx.InvalidURL:
        scheme = ""
    if scheme not in ("http", "https"):  # not quoted, as it may hold a password
        raise InvalidRequestError(f"the server's URL must be like {DEFAULT_URL}")
    headers = httpx.Headers(options.get("headers"))
    if api_key:
        headers["Authorization"] = f"Bearer {api_key.strip()}"
    return {"timeout": DEFAULT_TIMEOUT, **options, "base_url": url, "headers": headers}


def _request(
    http: httpx.Client | httpx.AsyncClient, call: Call[Any], body: bytes | Iterator[bytes] | AsyncIterator[bytes] | None
) -> httpx.Request:
    headers = {}
    if body is not None:
        headers["Content-Type"] = "application/json" if isinstance(body, bytes) else "application/x-ndjson"
    if call.if_version == 0:
        headers["If-None-Match"] = "*"
    elif call.if_version is not None:
        headers["If-Match"] = f'"{call.if_version}"'
    params = {name: value for name, value in call.params.items() if value is not None} or None
    patient = call.slow and http.timeout == DEFAULT_TIMEOUT
    timeout = httpx.Timeout(None, connect=DEFAULT_TIMEOUT.connect) if patient else http.timeout
    return http.build_request(call.method, call.path, content=body, params=params, headers=headers, timeout=timeout)


async def _streamed(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    for piece in pieces:
        yield piece


@contextmanager
def _reaching(http: httpx.Client | httpx.AsyncClient) -> Iterator[None]:
    try:
        yield
    except httpx.RequestError as error:
        address = http.base_url.copy_with(username=None, password=None)
        raise UnreachableError(f"no answer from {address}: {str(error) or type(error).__name__}") from error


def _answer[Answer](_call: Call[Answer], response: httpx.Response) -> Answer:
    kind = response.headers.get("Content-Type", "").partition(";")[0]
    if response.status_code == httpx.codes.NO_CONTENT or (response.is_success and kind == "application/json"):
        answer: Answer = msgspec.json.decode(response.content or b"null")
        return answer
    if kind != "application/problem+json":  # a proxy's own page, or another service
        raise UnreachableError(f"the answer is not fairslate's: {response.status_code} {response.text[:200]!r}")
    problem = msgspec.json.decode(response.content)
    error = _kinds(FairslateError).get(problem.get("code"), FairslateError)(problem.pop("detail", ""))
    error.extra.update(problem, request_id=response.headers.get("X-Request-ID"))
    if (wait := response.headers.get("Retry-After", "")).isdigit():
        error.extra["retry_after"] = int(wait)
    raise error


def _kinds(root: type[FairslateError]) -> dict[str, type[FairslateError]]:
    """The class for each code. A subclass that keeps its parent's code gives way to the parent."""
    below = {code: kind for child in root.__subclasses__() for code, kind in _kinds(child).items()}
    return below | {root.code: root}
