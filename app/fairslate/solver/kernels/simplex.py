"""A dual simplex method with long steps. It only proposes prices: `bounds` works out what they prove."""

from typing import Any

import numpy as np

from fairslate.solver.kernels.arrays import fill, integers, zero_matrix, zeros
from fairslate.solver.kernels.jit import allocating, inlined, kernel, record
from fairslate.solver.kernels.meter import Meter, exhausted, spend
from fairslate.solver.kernels.relaxation import (
    SLACK,
    TIGHT,
    Basis,
    Cells,
    clamp,
    express,
    express_deficits,
    live_classes,
    pivot,
    shift,
    spread,
    swap_with_key,
    threshold,
    worth,
)
from fairslate.solver.problem import Floats, Indices

SOLVED, PAST_LIMIT, EMPTY_LEVEL, STALLED = range(4)
TOLERANCE = 1e-9  # any less, and rounding errors are pivoted on and wreck the basis
NONE = -1


@record
class Ray:
    """A direction in which the prices move, and the next event on each level along it."""

    direction: Floats  # per row
    drift: Floats  # per cell
    distance: Floats  # per level, padded to a power of two
    blocker: Indices  # per level: the class that meets the threshold there
    nearest: Indices  # a tournament over the levels' distances; the winner is at 1
    norm: Floats  # per slot: the squared length of the direction that would empty it
    taken_from_key: Floats  # per level


@allocating
def new_ray(capacity: int, levels: int, classes: int) -> Ray:
    leaves = 1
    while leaves < levels:
        leaves *= 2
    distance, nearest = zeros(leaves), integers(2 * leaves, 0)
    for level in range(leaves):
        distance[level], nearest[leaves + level] = np.inf, level
    return Ray(
        direction=zeros(capacity),
        drift=zero_matrix(levels, classes),
        distance=distance,
        blocker=integers(levels, 0),
        nearest=nearest,
        norm=zeros(capacity),
        taken_from_key=zeros(levels),
    )


@inlined
def _nearest_end(cells: Cells, level: int, cls: int, item: int, value: float) -> int:
    """A tied item may be in or out, so its class's count may lie between `item` and `item` + 1."""
    return clamp(cells, level, cls, item + 1 if value > item else item)


@inlined
def _overshoot(cells: Cells, level: int, cls: int, item: int, value: float) -> float:
    return max(clamp(cells, level, cls, item) - value, value - clamp(cells, level, cls, item + 1))


@kernel
def _settle_keys(cells: Cells, basis: Basis) -> bool:
    """Move the thresholds of untied levels until each holds the right number of items, if its bounds allow that."""
    for level in range(len(cells.drop)):
        while cells.ties[level] == 0:
            key = cells.key[level]
            count = cells.counts[level, key]
            excess = count - _nearest_end(cells, level, key, cells.key_item[level], count)
            if excess == 0:
                break
            best, best_class, best_item = -np.inf, NONE, 0
            for cls in live_classes(cells, level):
                held = count - excess if cls == key else cells.counts[level, cls]
                if held != (cells.upper[level, cls] if excess > 0 else cells.lower[level, cls]):
                    item = held - 1 if excess < 0 else held
                    appeal = excess * worth(cells, level, cls, item)
                    if appeal > best:
                        best, best_class, best_item = appeal, cls, item
            if best_class == NONE:
                return False
            shift(cells, basis, level, best_class, excess)
            cells.key[level], cells.key_item[level] = best_class, best_item
    return True


@kernel
def _choose_leaving(cells: Cells, basis: Basis, ray: Ray) -> tuple[int, float]:
    """Return the slot that is furthest out of range by the steepest-edge rule, and the count or slack in it."""
    size = basis.size
    express_deficits(basis)
    norms, taken_from_key = ray.norm, ray.taken_from_key
    fill(taken_from_key, 0.0)
    for slot in range(size):
        norms[slot] = 1.0 if basis.slot_level[slot] == SLACK else 0.0
        if basis.slot_level[slot] != SLACK:
            taken_from_key[basis.slot_level[slot]] += basis.value[slot]
    for row in range(size):
        for slot in range(size if basis.slack_slot[row] == TIGHT else 0):
            norms[slot] += basis.inverse[row, slot] * basis.inverse[row, slot]
    best, best_slot, best_value, key_leaves = 0.0, NONE, 0.0, False
    for slot in range(size):
        level, value = basis.slot_level[slot], basis.value[slot]
        overshoot, by_key = -value, False
        if level != SLACK:
            value += cells.counts[level, basis.slot_class[slot]]
            overshoot = _overshoot(cells, level, basis.slot_class[slot], basis.slot_item[slot], value)
            key_value = cells.counts[level, cells.key[level]] - taken_from_key[level]
            key_overshoot = _overshoot(cells, level, cells.key[level], cells.key_item[level], key_value)
            if key_overshoot > overshoot:
                overshoot, value, by_key = key_overshoot, key_value, True
        if overshoot > TOLERANCE and overshoot**2 > max(best, TOLERANCE**2) * norms[slot]:
            best, best_slot, best_value, key_leaves = overshoot**2 / norms[slot], slot, value, by_key
    if key_leaves:
        swap_with_key(cells, basis, best_slot)
    return best_slot, best_value


@inlined
def _scan(cells: Cells, ray: Ray, level: int) -> None:
    """Find the first item that crosses the level's threshold along the ray."""
    key_drift, limit = ray.drift[level, cells.key[level]], threshold(cells, level)
    nearest, blocker, tiny = np.inf, 0, 0.1 * TOLERANCE * (1.0 + abs(key_drift))
    for cls in live_classes(cells, level):
        rate, count = ray.drift[level, cls] - key_drift, cells.counts[level, cls]
        end = cells.upper[level, cls] if rate > 0.0 else cells.lower[level, cls]
        moves = (count != end) & (abs(rate) > tiny)
        item: Any = np.uint32((count - 1 if rate < 0.0 else count) if moves else 0)
        distance = (limit - worth(cells, level, cls, item)) / rate
        closer = moves & (distance < nearest)
        nearest, blocker = (distance, int(cls)) if closer else (nearest, blocker)
    ray.distance[level], ray.blocker[level] = nearest, blocker


@inlined
def _play(ray: Ray, match: int) -> None:
    left, right = ray.nearest[2 * match], ray.nearest[2 * match + 1]
    ray.nearest[match] = left if ray.distance[left] < ray.distance[right] else right


@kernel
def _aim(cells: Cells, basis: Basis, ray: Ray, slot: int, value: float) -> tuple[float, int]:
    """Empty the slot and point the ray the way that mends it. Return the bound's slope along it, and the work done."""
    level, cls, end = basis.slot_level[slot], basis.slot_class[slot], 0
    if level != SLACK:
        end = _nearest_end(cells, level, cls, basis.slot_item[slot], value)
        shift(cells, basis, level, cls, end - cells.counts[level, cls])
        cells.ties[level] -= 1
    slope = largest = 0.0
    for row in range(basis.size):
        largest = max(largest, abs(basis.inverse[row, slot]))
    for row in range(basis.size):
        component = basis.inverse[row, slot] / largest
        ray.direction[row] = 0.0 if abs(component) < 1e-13 else component if value > end else -component
        slope += ray.direction[row] * basis.deficit[row]
    steps = spread(cells, basis, ray.direction, ray.drift)
    for other in range(basis.size):
        level = basis.slot_level[other]
        if other != slot and level != SLACK:  # these stay tied, whatever rounding says
            ray.drift[level, basis.slot_class[other]] = ray.drift[level, cells.key[level]]
        elif other != slot:
            ray.direction[basis.slot_class[other]] = 0.0
    for level in range(len(cells.drop)):
        _scan(cells, ray, level)
        steps += 8 + 2 * cells.live_count[level]
    for match in range(len(ray.distance) - 1, 0, -1):
        _play(ray, match)
    return slope, steps


@kernel
def _advance(cells: Cells, basis: Basis, ray: Ray, slot: int, slope: float, limit: float, meter: Meter) -> int:
    """Follow the ray for as long as the bound rises, and give the slot to whatever stops it."""
    size, freed_row, freed_at = basis.size, NONE, np.inf
    for row in range(size):
        if ray.direction[row] < -TOLERANCE and basis.price[row] < -ray.direction[row] * freed_at:
            freed_row, freed_at = row, basis.price[row] / -ray.direction[row]
    travelled, outcome, level, cls, item = 0.0, SOLVED, SLACK, freed_row, 0
    while True:
        level = ray.nearest[1]
        ahead = max(min(ray.distance[level], freed_at) - travelled, 0.0)
        if not slope > 0.0:
            return STALLED
        if basis.objective + slope * ahead > limit:
            travelled += min(ahead, 2.0 * max(limit - basis.objective, 0.01 * limit) / slope)
            outcome = PAST_LIMIT
            break
        basis.objective += slope * ahead
        travelled += ahead
        if freed_at <= ray.distance[level]:
            level, cls = SLACK, freed_row
            break
        cls, key = ray.blocker[level], cells.key[level]
        rate = ray.drift[level, cls] - ray.drift[level, key]
        rises = rate > 0.0
        item = cells.counts[level, cls] - (0 if rises else 1)
        key_end = clamp(cells, level, key, cells.key_item[level] + (0 if rises else 1))
        if cells.ties[level] == 0 and cells.counts[level, key] == key_end:
            cells.key[level], cells.key_item[level] = cls, item  # the threshold passes to another item; none moves
        elif slope - abs(rate) > TOLERANCE / 4:
            shift(cells, basis, level, cls, 1 if rises else -1)
            slope -= abs(rate)
        else:
            break
        _scan(cells, ray, level)
        match = (len(ray.distance) + level) // 2
        while match:
            _play(ray, match)
            match //= 2
        spend(meter, 40 + size + 2 * cells.live_count[level])
    for row in range(size):
        basis.price[row] = max(basis.price[row] + travelled * ray.direction[row], 0.0)
    if outcome == SOLVED:
        for moved in range(len(cells.drop)):
            for live in live_classes(cells, moved):
                cells.price[moved, live] += travelled * ray.drift[moved, live]
        if level == SLACK:
            basis.price[cls] = 0.0
        express(cells, basis, level, cls)
        if basis.value[slot] == 0.0:
            return STALLED
        pivot(cells, basis, slot, level, cls, item)
    return outcome


@kernel
def optimise(cells: Cells, basis: Basis, ray: Ray, limit: float, meter: Meter) -> int:
    """Pivot until the rows in use hold, or the bound passes `limit`. Only SOLVED leaves a basis that can be used."""
    size = basis.size
    for _ in range(200 + 40 * size + 10 * len(cells.drop)):
        if not _settle_keys(cells, basis):
            return EMPTY_LEVEL
        slot, value = _choose_leaving(cells, basis, ray)
        spend(meter, 60 + 3 * len(cells.drop) + size * (8 + size // 5))
        if slot == NONE:
            return SOLVED
        if exhausted(meter):
            break
        slope, steps = _aim(cells, basis, ray, slot, value)
        spend(meter, 200 + steps + size * (8 + size // 5))
        outcome = _advance(cells, basis, ray, slot, slope, limit, meter)
        if outcome != SOLVED:
            return outcome
    return STALLED
