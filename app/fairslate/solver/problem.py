"""The one description of a reranking problem that both engines work from, and what they answer.

Nothing here is changed once made. The classes are not frozen only because that makes them much slower to build.
"""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

FREE = -1  # in `Problem.pins`: any item may stand at this rank


@dataclass(slots=True)
class Rows:
    """For each row j: lower[j] <= the sum over ranks r of weights[j, r] x coefficients[j, item at r] <= upper[j].

    The limits include the contract's slack, and are infinite where a side is open. Weights are not negative.
    """

    coefficients: Floats  # rows x items
    weights: Floats  # rows x ranks
    lower: Floats
    upper: Floats


@dataclass(slots=True)
class Cap:
    """An upper limit on each of many groups, kept apart from the rows so that it does not split the classes.

    Item i is in groups[offsets[i]:offsets[i + 1]], each once. At rank r it adds weights[r] to each of them, and
    within any `window` consecutive ranks group g may collect at most limits[g]. A cap on the whole list has a
    window of at least k.

    `earlier` holds the groups of the items on earlier pages, the most recent last. Each adds 1 to the windows that
    reach back to it; where they alone pass the limit, the window takes no further item of that group.
    """

    offsets: Indices
    groups: Indices
    weights: Floats
    window: int
    limits: Floats
    earlier: tuple[tuple[int, ...], ...] = ()


@dataclass(slots=True)
class Problem:
    """Put distinct items at all k ranks so as to maximise the sum of weights[rank] x scores[item].

    Items and ranks count from zero, 1 <= k <= items, and every array is C-contiguous and writable.
    """

    scores: Floats
    weights: Floats
    rows: Rows
    caps: tuple[Cap, ...]
    pins: Indices  # the item at each rank, or FREE; no item twice


class Status(Enum):
    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNDECIDED = "undecided"


@dataclass(slots=True)
class Outcome:
    """Utility is stated as loss against the unconstrained list, which stays exact under any offset of the scores."""

    status: Status
    ranking: Indices | None = None  # the item at each rank
    loss: float = np.inf
    least_loss: float = 0.0  # proven: no valid list loses less
    stopped_by: Literal["proof", "effort", "clock"] = "proof"
    steps: int = 0
    stake: float = np.inf  # the utility that the choice among the best candidates is about
    memo: Floats | None = None  # from which a longer search of the same problem can go on

    @property
    def gap(self) -> float:
        return (self.loss - self.least_loss) / self.loss if self.loss > 0 else 0.0

    def allowed_gap(self, max_gap: float) -> float:
        """A loss beyond the stake is mostly forced, as when a cap turns away boosted items, and loosens nothing."""
        return max_gap * self.stake / self.loss if self.stake < self.loss < np.inf and max_gap < 1 else max_gap

    def is_within(self, max_gap: float) -> bool:
        return self.ranking is not None and self.gap <= self.allowed_gap(max_gap)
