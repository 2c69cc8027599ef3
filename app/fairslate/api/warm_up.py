"""Getting one process ready to answer at full speed."""

import gc
from collections.abc import Callable, Iterable

import filelock

import fairslate
from fairslate.api.settings import read_settings
from fairslate.ledger import warm_up as pacing
from fairslate.service import predict
from fairslate.solver import probe, search

KERNELS: dict[str, Callable[[], None]] = {
    "search": search.warm_up,
    "shortfalls": probe.warm_up,
    "prediction": predict.warm_up,
    "pacing": pacing.warm_up,
}


def warm_up(since: float, kernels: Iterable[str] = KERNELS) -> None:
    """Of the processes started `since`, one compiles each set of kernels, and the others load them from its cache.

    Some go through the sets in another order, so that these compile side by side.
    """
    run_dir = read_settings().run_dir
    for name in kernels:
        done = run_dir / f"{name}.compiled"
        with filelock.FileLock(run_dir / f"{name}.lock", poll_interval=0.01):
            if not done.exists() or done.stat().st_mtime < since:
                KERNELS[name]()
                done.touch()
        KERNELS[name]()
    rule = {"type": "ME", "groups": ["tail"], "alpha": 0.5}
    fairslate.rerank({"ids": [1, 2], "scores": [2, 1], "groups": [None, "tail"]}, k=2, constraints=[rule])
    gc.freeze()
