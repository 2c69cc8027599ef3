"""Exposure predicted from a query and group statistics, before any retrieval."""

from fairslate.execution import kernel_cache

kernel_cache.make_writable()
