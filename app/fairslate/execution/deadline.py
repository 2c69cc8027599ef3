"""The clock limit of one request."""

import math
import time

import numpy as np
from numpy.typing import NDArray


class Deadline:
    """Runs out `seconds` from now, or when another thread cancels it."""

    __slots__ = ("at", "flag")

    def __init__(self, seconds: float = math.inf, flag: NDArray[np.bool_] | None = None) -> None:
        self.at = time.monotonic() + seconds
        self.flag = np.zeros(1, np.bool_) if flag is None else flag  # compiled code polls this

    def remaining(self) -> float:
        return 0.0 if self.flag[0] else max(0.0, self.at - time.monotonic())

    def within(self, seconds: float) -> Deadline:
        """A deadline so many seconds from now, which is cancelled along with this one."""
        return Deadline(seconds, self.flag)

    def cancel(self) -> None:
        self.flag[0] = True
