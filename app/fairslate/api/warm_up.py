"""Getting one process ready to answer at full speed."""

import gc
from collections.abc import Callable
from pathlib import Path

import filelock
import msgspec

from fairslate.api import examples, operations
from fairslate.api.messages import Call
from fairslate.service import predict
from fairslate.service.runtime import Runtime
from fairslate.solver import search

KERNELS: dict[str, Callable[[], None]] = {"search": search.warm_up, "prediction": predict.warm_up}


def warm_up(run_dir: Path, since: float, *, reverse: bool = False) -> None:
    """Of the processes started `since`, one compiles each set of kernels, and the others load them from its cache.

    Some go through the sets in `reverse`, so that these compile side by side.
    """
    for name in reversed(KERNELS) if reverse else KERNELS:
        done = run_dir / f"{name}.compiled"
        with filelock.FileLock(run_dir / f"{name}.lock", poll_interval=0.01):
            if not done.exists() or done.stat().st_mtime < since:
                KERNELS[name]()
                done.touch()
        KERNELS[name]()
    operations.rerank_list(Call({}, {}, body=msgspec.json.encode(examples.FLOORS)), Runtime())
    gc.freeze()
