"""Contracts in this process."""

import threading
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Unpack

from fairslate.domain.limits import Limits
from fairslate.domain.periods import exact_instant
from fairslate.domain.values import instant_of
from fairslate.execution.work import finish
from fairslate.ledger.replay import Replay
from fairslate.ledger.standing import describe
from fairslate.ledger.warm_up import warm_up
from fairslate.sdk.arguments import CandidatesLike, Fields, RerankFields, encode
from fairslate.sdk.local import DEFAULT_LIMITS, Index, request_of, snapshot_of
from fairslate.service.replay import paced
from fairslate.service.runtime import warm_runtime
from fairslate.wire.contracts import decode_contracts
from fairslate.wire.responses import RerankResponse


class Pacer:
    """Keeps contracts, by name, over the lists that it reranks. All of them count, whatever a contract's `policies`."""

    def __init__(self, contracts: Mapping[str, Fields], *, limits: Limits = DEFAULT_LIMITS) -> None:
        self._replay, self._limits = Replay(decode_contracts(encode(contracts))), limits
        warm_up()
        self._lock = threading.Lock()

    def rerank(
        self, candidates: CandidatesLike, *, collection: Index | None = None, **fields: Unpack[RerankFields]
    ) -> RerankResponse:
        """As `fairslate.rerank`. The list counts at its `time`, which is now by default and may never go back."""
        request = request_of(candidates, fields, self._limits)
        with self._lock:
            sent = request.options.time
            self._replay.advance(max(time.time(), self._replay.now) if sent is None else instant_of(sent))
            return finish(paced(self._replay, request, warm_runtime(self._limits), snapshot_of(collection)))

    def contracts(self, at: datetime | str | None = None) -> dict[str, dict[str, Any]]:
        """How each stands in its latest period, as `GET /contracts/{name}` says: by default, at the last list."""
        with self._lock:
            now = self._replay.now if at is None else exact_instant(at if isinstance(at, str) else at.isoformat())
            now = now if now > 0 else time.time()
            return {statement.signed.name: describe(statement, now) for statement in self._replay.statements()}
