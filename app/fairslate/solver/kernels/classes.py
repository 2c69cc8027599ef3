"""Items that the constraints treat alike form a class, and only the best few of a class can matter."""

from fairslate.solver.kernels.arrays import integers, mix, numbered, select_best
from fairslate.solver.kernels.caps import Caps, belongs, groups_of, room
from fairslate.solver.kernels.jit import allocating, inlined, kernel
from fairslate.solver.problem import FREE, Floats, Indices


@inlined
def _alike(coefficients: Floats, caps: Caps, cap_count: int, item: int, other: int) -> bool:
    same = True
    for row in range(len(coefficients)):
        same &= coefficients[row, item] == coefficients[row, other]
    for cap in range(cap_count):
        same &= len(groups_of(caps, cap, item)) == len(groups_of(caps, cap, other))
        for group in groups_of(caps, cap, item):
            same &= belongs(caps, other, group)
    return same


@allocating
def _partition(items: Indices, coefficients: Floats, caps: Caps, cap_count: int) -> tuple[Indices, Indices]:
    """Gather the items that the rows and the first `cap_count` caps treat alike, keeping their order.

    Returns the items class by class, and where each class starts.
    """
    hashes = integers(len(items), 0)
    for row in range(len(coefficients)):
        for index in range(len(items)):
            hashes[index] = mix(hashes[index] + int(coefficients[row, items[index]] * 1048573.0) + 1)
    for cap in range(cap_count):
        for index in range(len(items)):
            for group in groups_of(caps, cap, items[index]):
                hashes[index] += mix(group + 1)
    slots = 2
    while slots <= len(items):
        slots *= 2
    table = integers(2 * slots, -1)
    first, label, start = integers(len(items), 0), integers(len(items), 0), integers(len(items) + 2, 0)
    count = 0
    for index in range(len(items)):
        slot = hashes[index] & (len(table) - 1)
        while table[slot] >= 0 and not _alike(coefficients, caps, cap_count, items[index], first[table[slot]]):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], first[count] = count, items[index]
            count += 1
        label[index] = table[slot]
        start[label[index] + 2] += 1
    for cls in range(count):
        start[cls + 2] += start[cls + 1]
    gathered = integers(len(items), 0)
    for index in range(len(items)):
        gathered[start[label[index] + 1]] = items[index]
        start[label[index] + 1] += 1
    return gathered, start[: count + 1]


@kernel
def _count_useful(scores: Floats, members: Indices, caps: Caps, enough: int, claimed: Indices, stamp: int) -> int:
    """Sort the front of a class, up to the point where it holds `enough` items that share no capped group.

    Any list leaves one of those unused and unblocked, and it would beat every item further back.
    """
    done = found = 0
    while done < len(members):
        batch = min(max(enough, done), len(members) - done)
        select_best(scores, members[done:], batch)
        for item in members[done : done + batch]:
            independent = True
            for cap in range(len(caps.windows)):
                for group in groups_of(caps, cap, item):
                    independent &= claimed[group] != stamp and room(caps, group, 0) >= 1.0
            done += 1
            if independent:
                for cap in range(len(caps.windows)):
                    for group in groups_of(caps, cap, item):
                        claimed[group] = stamp
                found += 1
                if found == enough:
                    return done
    return done


@allocating
def form_classes(
    scores: Floats, coefficients: Floats, caps: Caps, pins: Indices, hint: Indices
) -> tuple[Indices, Indices]:
    """Return the items that a best list may need, class by class with the best first, and where each class starts.

    Each pinned item is a class of its own, at the end. The items of `hint` are kept too.
    """
    k, cap_count = len(pins), len(caps.windows)
    hinted, pinned = 1, 2
    role = integers(len(scores), 0)
    for item in hint:
        role[item] = hinted
    for item in pins:
        if item != FREE:
            role[item] = pinned
    pool, size, most_groups = numbered(len(scores)), 0, 1
    for item in range(len(scores)):
        pool[size] = item
        size += int(role[item] != pinned)
        group_count = 0
        for cap in range(cap_count):
            group_count += len(groups_of(caps, cap, item))
        most_groups = max(most_groups, group_count)

    items, start = _partition(pool[:size], coefficients, caps, 0)
    claimed, size = integers(len(caps.limits), -1), 0
    for cls in range(len(start) - 1):
        members = items[start[cls] : start[cls + 1]]
        start[cls] = first = size
        useful = _count_useful(scores, members, caps, (k - 1) * most_groups + 1, claimed, cls)
        for index in range(len(members)):
            pool[size] = members[index]
            size += int(index < useful or role[members[index]] == hinted)
        select_best(scores, pool[first + useful : size], size - first - useful)
    start[-1] = size

    items = pool
    if cap_count:
        items, start = _partition(pool[:size], coefficients, caps, cap_count)
    kept, kept_start = integers(size + k, 0), integers(len(start) + k, 0)
    size = count = 0
    for cls in range(len(start) - 1):
        for item in items[start[cls] : min(start[cls + 1], start[cls] + k)]:
            kept[size] = item
            size += 1
        count += 1
        kept_start[count] = size
    for item in pins:
        if item != FREE:
            kept[size] = item
            size, count = size + 1, count + 1
            kept_start[count] = size
    return kept[:size], kept_start[: count + 1]
