"""Imported only by the process that workers are copied from, to do once what each of them would."""

import gc


def _load() -> None:
    import pyarrow as pa

    import fairslate.offline.run.jobs
    import fairslate.service.rerank  # noqa: F401
    from fairslate.domain.limits import Limits
    from fairslate.service.runtime import warm_runtime

    warm_runtime(Limits())
    pa.array([])  # Arrow's first array imports pandas, if that is installed


# Or each full collection, and the exit, would walk all that the libraries have loaded.
gc.disable()
_load()
gc.freeze()
gc.enable()
