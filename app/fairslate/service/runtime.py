"""What one request runs with."""

import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fairslate.domain.errors import NotFoundError, quoted
from fairslate.domain.limits import Limits
from fairslate.execution.deadline import Deadline

if TYPE_CHECKING:
    from fairslate.catalog.catalog import Catalog
    from fairslate.catalog.collection import Collection
    from fairslate.execution.pool import Pool


@dataclass(slots=True)
class Runtime:
    """Make one for each run of a request."""

    limits: Limits = field(default_factory=Limits)
    catalog: "Catalog | None" = None
    pool: "Pool | None" = None  # None runs CP-SAT in this process
    quick: bool = False  # raise NotQuickError in place of any long work
    arrived: float = field(default_factory=time.monotonic)  # `timeout_ms` counts from here
    cancelled: bool = field(default=False, init=False)
    _deadline: Deadline | None = field(default=None, init=False)

    def deadline(self, timeout_ms: float) -> Deadline:
        """A deadline that `cancel` reaches. The first counts from the arrival; later ones, as in a batch, from now."""
        waited = time.monotonic() - self.arrived
        seconds = timeout_ms / 1e3 - (waited if self._deadline is None else 0.0)
        self._deadline = deadline = Deadline(min(seconds, self.limits.max_timeout_ms / 1e3 - waited))
        if self.cancelled:
            deadline.cancel()
        return deadline

    @property
    def expires(self) -> float:
        """When the latest deadline runs out, on the monotonic clock."""
        return math.inf if self._deadline is None else self._deadline.at

    def refuse_if_spent(self) -> None:
        """Stop a batch or frontier that has had its time, or whose caller has gone."""
        spent_ms = math.inf if self.cancelled else (time.monotonic() - self.arrived) * 1e3
        self.limits.enforce("max_timeout_ms", spent_ms, "milliseconds spent")

    def cancel(self) -> None:
        """Stop the work, now or as soon as it starts. Any thread may call this."""
        self.cancelled = True
        if self._deadline is not None:
            self._deadline.cancel()

    def collection(self, name: str) -> "Collection":
        return self.catalog_for("collection", name).collection(name)

    def catalog_for(self, kind: str, name: str) -> "Catalog":
        if self.catalog is None:
            raise NotFoundError(f"there is no {kind} {quoted(name)}: nothing is stored without a server's data folder")
        return self.catalog
