"""What policies and predictors achieve on files."""

from fairslate.execution import kernel_cache

kernel_cache.make_writable()
