"""ETags, and the headers that make a request depend on one."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Depends, Header

from fairslate.api.transport.reply import Reply
from fairslate.domain.preconditions import Precondition

IF_MATCH = "Only if the current version is this `ETag`, or with `*`, only if the name exists."
IF_NONE_MATCH = "Only if the current version is not this `ETag`, or with `*`, only if the name is new."


async def _precondition(
    if_match: Annotated[str | None, Header(alias="If-Match", description=IF_MATCH)] = None,
    if_none_match: Annotated[str | None, Header(alias="If-None-Match", description=IF_NONE_MATCH)] = None,
) -> Precondition:
    return Precondition(if_match, if_none_match)


Conditional = Annotated[Precondition, Depends(_precondition)]


def tagged(answer: Mapping[str, Any], status: int = 200) -> Reply:
    reply = Reply(answer, status)
    reply.headers["etag"] = f'"{answer["version"]}"'
    reply.headers["cache-control"] = "no-store"  # a store that is made anew counts its versions from 1 again
    return reply


def unless_known(kind: str, answer: Mapping[str, Any], precondition: Precondition) -> Reply:
    """The reply to a GET of something that changes only with its version."""
    reply = tagged(answer)
    if precondition.is_known(kind, answer["name"], answer["version"]):
        reply.status_code, reply.body = 304, b""
        del reply.headers["content-length"], reply.headers["content-type"]
    return reply
