"""A collection as flat arrays that can be mapped from a file."""

from fairslate.execution import kernel_cache

kernel_cache.make_writable()
