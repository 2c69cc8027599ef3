"""Counting work, and watching the clock."""

import ctypes
import time
from typing import Any, NamedTuple

import llvmlite.binding
import numba

from fairslate.solver.kernels.arrays import Flags
from fairslate.solver.kernels.jit import inlined, kernel
from fairslate.solver.problem import Indices

_clock_callback = ctypes.CFUNCTYPE(ctypes.c_double)(time.monotonic)
llvmlite.binding.add_symbol("fairslate_clock", ctypes.cast(_clock_callback, ctypes.c_void_p).value)
_clock: Any = numba.types.ExternalFunction("fairslate_clock", numba.float64())

CLOCK_INTERVAL = 3_000_000  # reading the clock takes the GIL, so it is done only once in this many steps
SPENT, ALLOWED, NEXT_CLOCK, TIMED_OUT = range(4)


class Meter(NamedTuple):
    """Work in steps of about a nanosecond. Counting, not timing, keeps the answer the same under any load."""

    steps: Indices  # at SPENT, ALLOWED, NEXT_CLOCK and TIMED_OUT
    effort: int  # what is allowed once there is a valid list
    deadline: float
    cancelled: Flags


@inlined
def spend(meter: Meter, steps: int) -> None:
    meter.steps[SPENT] += steps


@kernel
def exhausted(meter: Meter) -> bool:
    steps = meter.steps
    if steps[SPENT] >= steps[NEXT_CLOCK]:
        steps[NEXT_CLOCK] = steps[SPENT] + CLOCK_INTERVAL
        steps[TIMED_OUT] = meter.cancelled[0] or _clock() >= meter.deadline
    return bool(steps[SPENT] >= steps[ALLOWED] or steps[TIMED_OUT])
