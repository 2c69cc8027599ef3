"""Imported only by the process that workers are copied from, to do once what each of them would."""

import gc

import pyarrow as pa

import fairslate.offline.run.jobs  # noqa: F401
from fairslate.solver import probe, search

search.warm_up()
probe.warm_up()
pa.array([])  # Arrow's first array imports pandas, if that is installed
gc.freeze()  # or each full collection, and the exit, would walk all that the libraries have loaded
