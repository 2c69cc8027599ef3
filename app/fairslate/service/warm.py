"""A runtime for callers that have no server to warm the search up for them."""

from functools import cache

from fairslate.domain.limits import Limits
from fairslate.service.runtime import Runtime
from fairslate.solver import search

_warm_up = cache(search.warm_up)


def warm_runtime(limits: Limits) -> Runtime:
    """Compiling the kernels must not count toward the first list's `timeout_ms`."""
    _warm_up()
    return Runtime(limits)
