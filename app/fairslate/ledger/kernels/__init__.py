"""The pacer's arithmetic.

With a price on each account, the best list is the best list for score + price, so the cheapest way to keep all the
contracts is one fixed boost for each account. `learning` records what each account would get at every boost, and
`pricing` takes the least boost at which that record gives the rate that is still needed.
"""

from fairslate.execution import kernel_cache

kernel_cache.make_writable()
