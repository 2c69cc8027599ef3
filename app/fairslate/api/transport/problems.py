"""Errors as RFC 9457 problems: the one place that gives each error its status."""

from http import HTTPStatus
from typing import Any

import msgspec
from typing_extensions import TypedDict

from fairslate.api.messages import Answer
from fairslate.domain import errors
from fairslate.wire.responses import RerankResponse

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 1

STATUSES: dict[type, int] = {
    errors.BadRequestError: 400,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.MethodNotAllowedError: 405,
    errors.SlowBodyError: 408,
    errors.NoListError: 409,
    errors.VersionMismatchError: 412,
    errors.BodyTooLargeError: 413,
    errors.UnsupportedEncodingError: 415,
    errors.InvalidRequestError: 422,
    errors.OverloadedError: 503,
    errors.StoreUnavailableError: 503,
    errors.FairslateError: 500,
}
_HEADERS = {401: ((b"www-authenticate", b"Bearer"),), 503: ((b"retry-after", b"%d" % RETRY_SECONDS),)}


class Problem(TypedDict):
    """`code` is stable. `detail` names the field, the value and the limit."""

    type: str
    title: str
    status: int
    code: str
    detail: str


class NoListProblem(Problem):
    """`conflict` names constraints that cannot hold together, and `closest` is what `"relax"` would answer."""

    conflict: list[str] | None
    closest: RerankResponse | None


def problem(error: errors.FairslateError) -> dict[str, Any]:
    status = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
    title = HTTPStatus(status).phrase
    return {
        "type": "about:blank",
        "title": title,
        "status": status,
        "code": error.code,
        "detail": error.detail,
        **error.extra,
    }


def refusal(error: errors.FairslateError) -> Answer:
    body = problem(error)
    status = body["status"]
    return Answer(msgspec.json.encode(body), status, MEDIA_TYPE.encode(), _HEADERS.get(status, ()), code=error.code)


def wrong_method(method: str, allowed: str) -> Answer:
    answer = refusal(errors.MethodNotAllowedError(f"{method} is not allowed at this path, which takes {allowed}"))
    answer.headers = ((b"allow", allowed.encode()),)
    return answer
