"""An answer ready to be sent, in a form that can pass between processes."""

from collections.abc import Sequence

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from fairslate.ledger.posting import Posting
from fairslate.service.samples import Sample
from fairslate.service.served import Served

SENT = "fairslate.reply"  # its key in the ASGI scope

_encode = msgspec.json.Encoder().encode


class Reply(Response):
    background = None
    code: str | None = None  # an error's
    served: Sequence[Served] = ()  # a record for each list that was asked for
    samples: Sequence[Sample] = ()  # the requests that their policies record
    postings: Sequence[Posting] = ()  # what its lists add to the ledger
    phases: tuple[float, float, float] | None = None  # seconds in queues, decoding, and at work

    def __init__(self, answer: object, status: int = 200, media_type: bytes = b"application/json") -> None:
        self.status_code, self.body = status, _encode(answer)
        self.raw_headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(self.body))]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope[SENT] = self
        await super().__call__(scope, receive, send)
