"""All of a problem's caps in flat arrays, with their groups numbered through."""

from fairslate.solver.kernels.jit import inlined, record, view
from fairslate.solver.problem import Floats, Indices

WHOLE_LIST = 0
GROUP, AGE = range(2)  # the columns of `earlier`


@record
class Caps:
    offsets: Indices  # caps x (items + 1), into `groups`
    groups: Indices
    weights: Floats  # caps x ranks, at most 1
    windows: Indices  # per cap: the length of its sliding window, or WHOLE_LIST
    limits: Floats  # per group
    owner: Indices  # per group: its cap
    earlier: Indices  # pairs of a group and how many ranks before this page it stood


@view
def groups_of(caps: Caps, cap: int, item: int) -> Indices:
    return caps.groups[caps.offsets[cap, item] : caps.offsets[cap, item + 1]]


@inlined
def belongs(caps: Caps, item: int, group: int) -> bool:
    found = False
    for other in groups_of(caps, caps.owner[group], item):
        found |= other == group
    return found


@inlined
def room(caps: Caps, group: int, last_rank: int) -> float:
    """What the group may collect on this page in the window that ends at `last_rank`."""
    left: float = caps.limits[group]
    for entry in range(len(caps.earlier)):
        if (
            caps.earlier[entry, GROUP] == group
            and caps.earlier[entry, AGE] + last_rank < caps.windows[caps.owner[group]]
        ):
            left = max(left - 1.0, 0.0)
    return left
