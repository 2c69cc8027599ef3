"""The clock limit of one request."""

import time
from copy import copy

import numpy as np


class Deadline:
    """Runs out `seconds` from now, or when another thread cancels it."""

    __slots__ = ("at", "flag")

    def __init__(self, seconds: float) -> None:
        self.at = time.monotonic() + seconds
        self.flag = np.zeros(1, np.bool_)  # compiled code has no clock, so it polls this

    def remaining(self) -> float:
        return 0.0 if self.flag[0] else max(0.0, self.at - time.monotonic())

    def earlier_by(self, seconds: float) -> "Deadline":
        """It is cancelled along with this one."""
        earlier = copy(self)
        earlier.at -= seconds
        return earlier

    def cancel(self) -> None:
        self.flag[0] = True
