"""How many worker processes there are, and where they come from. Light to import, so that they can start early."""

import math
import multiprocessing
import os
from contextlib import suppress
from multiprocessing.context import BaseContext
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
LARGE_BYTES = 1 << 22


def cores() -> int:
    """Those that this process may use, within a container's CPU quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = (int(word) for name in names for word in (CGROUP / name).read_text().split())
            count = min(count, math.ceil(quota / period)) if quota > 0 else count
    return count


def process_context() -> BaseContext:
    """Where the system allows, one process loads the libraries and the kernels, and the workers are copies of it."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "fairslate.offline.run.preload"])
    return context


def start_early(path: Path, workers: int | None) -> None:
    """So that the workers load while a large file is read."""
    is_large = path.is_dir() or (path.exists() and path.stat().st_size > LARGE_BYTES)
    if is_large and (workers or cores()) > 1 and process_context().get_start_method() == "forkserver":
        from multiprocessing import forkserver

        forkserver.ensure_running()
