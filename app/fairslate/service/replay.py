"""A list that is paced in this process, and counts at once."""

from contextlib import suppress
from typing import TYPE_CHECKING

from fairslate.execution.work import Work
from fairslate.ledger.pacer import CapReachedError
from fairslate.ledger.replay import Replay
from fairslate.service.rerank import rerank
from fairslate.service.runtime import Runtime
from fairslate.wire.requests import RerankRequest
from fairslate.wire.responses import RerankResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection


def paced(
    replay: Replay, request: RerankRequest, runtime: Runtime, collection: Collection | None
) -> Work[RerankResponse]:
    runtime.pacing = replay
    with suppress(CapReachedError):  # by a value that was new, and now has its account
        return (yield from rerank(request, runtime, collection))
    return (yield from rerank(request, runtime, collection))
