"""Chunks of lists, put through the service one list at a time.

The service is imported late. It takes most of a second, which a process that only deals out chunks is spared.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairslate.domain.errors import InvalidFileError, InvalidRequestError, NoListError, quoted
from fairslate.domain.limits import Limits
from fairslate.execution.work import Work, finish
from fairslate.offline.read.candidates import Entry, entries_of
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.read.reader import Reader
from fairslate.offline.run.recorded import recorded_entries
from fairslate.wire.requests import RerankOptions, RerankRequest
from fairslate.wire.responses import RerankResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection
    from fairslate.service.runtime import Runtime

type ListOperation[Result] = Callable[[RerankRequest, Runtime, Collection | None], Work[Result]]


@dataclass(frozen=True, slots=True)
class Reranker:
    reader: Reader | None  # None for recorded requests
    limits: Limits
    collection_for: Callable[[RerankOptions], Collection | None]

    def entries(self, chunk: Chunk) -> Iterator[Entry]:
        return entries_of(chunk, self.reader, self.limits) if self.reader else recorded_entries(chunk, self.limits)

    def answer(self, entry: Entry, policy: RerankOptions) -> RerankResponse | NoListError:
        from fairslate.service.rerank import rerank

        try:
            return self.ask(rerank, entry, policy)
        except NoListError as error:
            return error.with_traceback(None)

    def ask[Result](self, operation: ListOperation[Result], entry: Entry, policy: RerankOptions) -> Result:
        """Any of the service's operations on one list. A recorded request adds to the policy as it did to its own."""
        from fairslate.service.policies import over_policy
        from fairslate.service.runtime import warm_runtime

        try:
            if entry.time is not None:
                policy = policy.model_copy(update={"time": entry.time.isoformat()})
            if entry.own is not None:
                policy = over_policy(entry.own, policy).model_copy(update={"policy": None})
                if policy.shown is None:  # as with a stored policy, a pin may be for a later page
                    policy = policy.model_copy(update={"shown": []})
            collection = self.collection_for(policy)
            return finish(operation(RerankRequest(policy, entry.candidates), warm_runtime(self.limits), collection))
        except InvalidRequestError as error:
            if error.extra:  # it is about the catalogue's file, and names it
                raise
            raise InvalidFileError(f"list {quoted(entry.list_id)}: {error.detail}") from None
