"""What one request runs with."""

import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fairslate.domain.errors import NotFoundError, quoted
from fairslate.domain.limits import Limits
from fairslate.execution.deadline import Deadline
from fairslate.execution.pool import Pool
from fairslate.solver import probe, search

if TYPE_CHECKING:
    from fairslate.catalog.catalog import Catalog
    from fairslate.catalog.collection import Collection
    from fairslate.ledger.posting import Posting
    from fairslate.service.pacing import Pacing
    from fairslate.service.samples import Sample
    from fairslate.service.served import Served


@dataclass(slots=True)
class Runtime:
    """Make one for each request."""

    limits: Limits = field(default_factory=Limits)
    catalog: Catalog | None = None
    pool: Pool | None = None  # None runs CP-SAT and long searches in this process
    pacing: Pacing | None = None  # None neither steers nor counts
    arrived: float = field(default_factory=time.monotonic)  # `timeout_ms` counts from here
    lifetime: Deadline = field(default_factory=Deadline)  # any thread may cancel it, which stops the work
    expires: float = field(default=math.inf, init=False)  # when the latest deadline runs out
    served: list[Served] = field(default_factory=list, init=False)  # for whoever sends the answer to commit
    samples: list[Sample] = field(default_factory=list, init=False)  # likewise
    postings: list[Posting] = field(default_factory=list, init=False)  # likewise, before it is sent

    def deadline(self, timeout_ms: float) -> Deadline:
        """The first counts from the arrival; later ones, as in a batch, from now."""
        waited = time.monotonic() - self.arrived
        seconds = timeout_ms / 1e3 - (waited if self.expires == math.inf else 0.0)
        deadline = self.lifetime.within(min(seconds, self.limits.max_timeout_ms / 1e3 - waited))
        self.expires = deadline.at
        return deadline

    def refuse_if_spent(self) -> None:
        """Stop a batch or frontier that has had its time, or whose caller has gone."""
        spent_ms = (time.monotonic() - self.arrived) * 1e3 if self.lifetime.remaining() else math.inf
        self.limits.enforce("max_timeout_ms", spent_ms, "milliseconds spent")

    def collection(self, name: str) -> Collection:
        return self.catalog_for("collection", name).collection(name)

    def catalog_for(self, kind: str, name: str) -> Catalog:
        if self.catalog is None:
            raise NotFoundError(f"there is no {kind} {quoted(name)}: nothing is stored without a server's data folder")
        return self.catalog


def warm_runtime(limits: Limits) -> Runtime:
    """For callers without a server: compiling the kernels must not count toward the first list's `timeout_ms`."""
    search.warm_up()
    probe.warm_up()
    return Runtime(limits)
