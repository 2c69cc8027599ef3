"""All of a problem's caps in flat arrays, with their groups numbered through."""

from fairslate.solver.kernels.jit import inlined, kernel, record, view
from fairslate.solver.problem import Floats, Indices

WHOLE_LIST = 0
AGES = 1 << 32


@record
class Caps:
    offsets: Indices  # caps x (items + 1), into `groups`
    groups: Indices
    weights: Floats  # caps x ranks, at most 1
    windows: Indices  # per cap: the length of its sliding window, or WHOLE_LIST
    limits: Floats  # per group
    owner: Indices  # per group: its cap
    earlier: Indices  # sorted: group x AGES + how many ranks before this page one of its items stood
    fit_steps: int  # the work of trying an item at a rank


@view
def groups_of(caps: Caps, cap: int, item: int) -> Indices:
    return caps.groups[caps.offsets[cap, item] : caps.offsets[cap, item + 1]]


@inlined
def belongs(caps: Caps, item: int, group: int) -> bool:
    found = False
    for other in groups_of(caps, caps.owner[group], item):
        found |= other == group
    return found


@kernel
def _count_below(keys: Indices, key: int) -> int:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low


@inlined
def room(caps: Caps, group: int, last_rank: int) -> float:
    """What the group may collect on this page in the window that ends at `last_rank`."""
    left: float = caps.limits[group]
    reach = caps.windows[caps.owner[group]] - last_rank
    if len(caps.earlier) == 0 or reach <= 1:
        return left
    carried = _count_below(caps.earlier, group * AGES + reach) - _count_below(caps.earlier, group * AGES)
    return max(left - carried, 0.0)
