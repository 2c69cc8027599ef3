"""Counting work, and watching the clock."""

import ctypes
import time
from typing import Any

import llvmlite.binding
import numba

from fairslate.solver.kernels.arrays import Flags
from fairslate.solver.kernels.jit import PLAIN, inlined, kernel, record

_clock_callback = ctypes.CFUNCTYPE(ctypes.c_double)(time.monotonic)
llvmlite.binding.add_symbol("fairslate_clock", ctypes.cast(_clock_callback, ctypes.c_void_p).value)
_clock: Any = time.monotonic if PLAIN else numba.types.ExternalFunction("fairslate_clock", numba.float64())

NEVER = 1 << 62
CLOCK_INTERVAL = 3_000_000  # reading the clock takes the GIL, so it is done only once in this many steps


@record
class Meter:
    """Work in steps of about a nanosecond. Counting, not timing, keeps the answer the same under any load."""

    spent: int
    allowed: int
    pause: int  # where the method in hand gives way to another
    next_clock: int
    timed_out: bool
    effort: int  # what is allowed once there is a valid list
    deadline: float
    cancelled: Flags


@inlined
def spend(meter: Meter, steps: int) -> None:
    meter.spent += steps


@inlined
def out_of_time(meter: Meter) -> bool:
    if meter.spent >= meter.next_clock:
        meter.next_clock = meter.spent + CLOCK_INTERVAL
        meter.timed_out = meter.cancelled[0] or _clock() >= meter.deadline
    return meter.timed_out


@kernel
def exhausted(meter: Meter) -> bool:
    return out_of_time(meter) or meter.spent >= min(meter.allowed, meter.pause)
