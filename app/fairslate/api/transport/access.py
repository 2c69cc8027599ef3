"""Who may read, and who may write."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.requests import Request

from fairslate.api.settings import Settings
from fairslate.domain.errors import ForbiddenError, UnauthorizedError


def check_read(request: Request, settings: Settings) -> None:
    if settings.api_key and not (_holds(request, settings.api_key) or _holds(request, settings.admin_key)):
        raise _unauthorized(request, "an API key is needed")


def check_write(request: Request, settings: Settings) -> None:
    if not settings.admin_key:
        check_read(request, settings)
        _check_keyless_write(request, settings)
    elif not _holds(request, settings.admin_key):
        if _holds(request, settings.api_key):
            raise ForbiddenError("the API key only reads: writes need the key in FAIRSLATE_ADMIN_KEY")
        raise _unauthorized(request, "writes need the admin key")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _holds(request: Request, key: SecretStr | None) -> bool:
    expected = key.get_secret_value().encode() if key else None
    return expected is not None and any(hmac.compare_digest(offered, expected) for offered in _offered(request))


def _offered(request: Request) -> tuple[bytes, bytes]:
    headers = dict(request.scope["headers"])
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else b"", headers.get(b"x-api-key", b"")


def _unauthorized(request: Request, need: str) -> UnauthorizedError:
    if any(_offered(request)):
        return UnauthorizedError(f"{need}, and the key that was sent is wrong")
    return UnauthorizedError(f"{need}: send it as 'Authorization: Bearer KEY'")


def _check_keyless_write(request: Request, settings: Settings) -> None:
    if not (settings.allow_keyless_writes or is_loopback(settings.host)):
        raise ForbiddenError(
            f"writes are off, as the server listens on {settings.host} without an admin key: set FAIRSLATE_ADMIN_KEY, "
            "or FAIRSLATE_ALLOW_KEYLESS_WRITES=true if only this machine can reach the port"
        )
    # A page can point its own name at 127.0.0.1, and then Origin and Host agree, so Host is checked by itself.
    host = request.headers.get("host", "")
    if not is_loopback(_host_name(host)):
        raise ForbiddenError(f"a write to Host {host[:100]!r}, which is not localhost, needs FAIRSLATE_ADMIN_KEY")
    origin = request.headers.get("origin")
    if origin is not None and origin.lower() not in (f"http://{host}".lower(), f"https://{host}".lower()):
        raise ForbiddenError(f"a write from Origin {origin[:100]!r}, another site, needs FAIRSLATE_ADMIN_KEY")


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
