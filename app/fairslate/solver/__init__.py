"""The engines. They see arrays, and know nothing of names, ids or HTTP."""

from fairslate.execution import kernel_cache

kernel_cache.make_writable()
