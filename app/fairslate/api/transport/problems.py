"""Errors as RFC 9457 problems: the one place that gives each error its status."""

from http import HTTPStatus
from typing import Any, TypedDict

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from fairslate.api.telemetry import logs
from fairslate.api.transport.reply import Reply
from fairslate.domain import errors
from fairslate.wire.responses import RerankResponse

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 1
HUNG_UP = 499  # as nginx logs it; nobody receives it
REQUEST_ID = "fairslate.request_id"  # its key in the ASGI scope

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


class ProblemDetails(TypedDict):
    """`code` is stable. `detail` names the field, the value and the limit."""

    type: str
    title: str
    status: int
    code: str
    detail: str


class NoListDetails(ProblemDetails):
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


def refusal(error: errors.FairslateError) -> Reply:
    details = problem(error)
    reply = Reply(details, details["status"], MEDIA_TYPE.encode())
    reply.code = error.code
    reply.raw_headers += _HEADERS.get(reply.status_code, ())
    return reply


async def as_problem(request: Request, error: Exception) -> Reply:
    """The reply to whatever a route, or FastAPI, raised."""
    match error:
        case errors.FairslateError():
            return refusal(error)
        case ClientDisconnect():
            return Reply(None, HUNG_UP)
        case RequestValidationError():
            faults = (
                f"{fault['loc'][-1]}: {fault['msg']} (got {errors.quoted(fault['input'])})" for fault in error.errors()
            )
            return refusal(errors.InvalidRequestError("; ".join(faults)))
        case HTTPException(status_code=404):
            path = errors.quoted(request.scope["path"])
            return refusal(errors.NotFoundError(f"there is nothing at {path}; /docs lists what there is"))
        case HTTPException(status_code=405):
            return _wrong_method(request)
        case HTTPException():
            return refusal(errors.BadRequestError(error.detail))
    request_id = request.scope[REQUEST_ID]
    logs.write("error", "a request failed", request_id=request_id, **logs.describe(error))
    return refusal(errors.FairslateError(f"the server met a fault of its own; its log has it under {request_id}"))


def _wrong_method(request: Request) -> Reply:
    """FastAPI would name only the first of a path's methods."""
    methods = request.app.openapi()["paths"].get(getattr(request.scope.get("route"), "path", None), ["get"])
    allowed = ", ".join([*methods, "head"] if "get" in methods else methods).upper()
    reply = refusal(
        errors.MethodNotAllowedError(f"{request.method} is not allowed at this path, which takes {allowed}")
    )
    reply.headers["allow"] = allowed
    return reply
