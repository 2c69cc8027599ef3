"""Contracts over a period: their accounts, the boosts that keep them, and the totals that prove it."""

from fairslate.execution import kernel_cache

kernel_cache.make_writable()
