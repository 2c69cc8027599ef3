"""The relaxation's rows. Each joins it only once the relaxed solution breaks it."""

import numpy as np

from fairslate.solver.kernels.arrays import fill, integers, zero_matrix, zeros
from fairslate.solver.kernels.caps import WHOLE_LIST, belongs, groups_of, room
from fairslate.solver.kernels.jit import allocating, inlined, kernel, record, view
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.relaxation import (
    EVERY_CLASS,
    KIND,
    SLACK,
    SUBJECT,
    TIGHT,
    Basis,
    Cells,
    drop_row,
    open_slot,
)
from fairslate.solver.problem import Floats, Indices

# A row's name is one of these kinds and up to four numbers.
FLOOR = 0  # floor
AT_LEAST = 1  # group, a, b, n: its mean count over the levels [a, b) is at least n
AT_MOST = 2  # likewise
CAP = 3  # capped group, the window's last rank
NESTED = 4  # class, a, b, c: its mean count over the levels [a, b) is at most that over [b, c)

FRACTION = 1e-7  # above the simplex's tolerance, so that a row in use is not added again
IDLE = 0.01  # a row with more slack than this is dropped


@record
class Solution:
    """The relaxed solution. A group is a set of classes that a floor favours, or counts against."""

    member: Floats  # classes x groups
    counts: Floats  # levels x (classes + groups)
    arrivals: Indices  # the classes whose counts change, level by level
    first_arrival: Indices  # per level, and the end
    total: Floats  # scratch, per floor
    load: Floats  # scratch, per capped group
    reported: Indices  # scratch, per capped group


@allocating
def new_solution(model: Model, member: Floats) -> Solution:
    levels, (classes, groups), capped = len(model.positions.drop), member.shape, len(model.caps.limits)
    return Solution(
        member=member,
        counts=zero_matrix(levels, classes + groups),
        arrivals=np.empty(levels * classes, np.int64),
        first_arrival=integers(levels + 1, 0),
        total=zeros(len(model.floors.limit)),
        load=zeros(capped),
        reported=integers(capped, 0),
    )


@kernel
def _write_mean(drop: Floats, lever: Floats, first: int, end: int, sign: float) -> None:
    # Weighting by `drop` lets one price act as a change of score, and so do the work of a chain of rows.
    total = 0.0
    for level in range(first, end):
        total += drop[level] + 1e-6
    for level in range(first, end):
        lever[level] = sign * (drop[level] + 1e-6) / total


@kernel
def add_row(
    model: Model, cells: Cells, basis: Basis, member: Floats, name: tuple[int, int, int, int, int], meter: Meter
) -> None:
    row, levels, classes = basis.size, len(cells.drop), len(member)
    if row == len(basis.price):
        return
    kind, subject, first, second, third = name
    lever, coefficient, caps, ends = basis.lever[row], basis.coefficient[row], model.caps, model.positions.level_end
    fill(lever, 0.0)
    limit, only = 0.0, EVERY_CLASS
    if kind == FLOOR:
        limit = model.floors.limit[subject]
        for level in range(levels):
            lever[level] = model.floors.weight[ends[level] - 1, subject]
        for cls in range(classes):
            coefficient[cls] = model.floors.coefficient[cls, subject]
    elif kind == CAP:
        limit, cap = -room(caps, subject, first), caps.owner[subject]
        for level in range(levels):
            rank = model.positions.rank[ends[level] - 1]
            if caps.windows[cap] == WHOLE_LIST or 0 <= first - rank < caps.windows[cap]:
                lever[level] = caps.weights[cap, rank]
        for cls in range(classes):
            coefficient[cls] = -1.0 if belongs(caps, model.items.original[model.items.start[cls]], subject) else 0.0
    elif kind == NESTED:
        _write_mean(cells.drop, lever, first, second, -1.0)
        _write_mean(cells.drop, lever, second, third, 1.0)
        fill(coefficient, 0.0)
        coefficient[subject], only = 1.0, subject
    else:
        sign = 1.0 if kind == AT_LEAST else -1.0
        limit = sign * third
        _write_mean(cells.drop, lever, first, second, 1.0)
        for cls in range(classes):
            coefficient[cls] = sign * member[cls, subject]

    start, stop, on_exposure, steps = levels, 0, True, 150 + 3 * (levels + classes) + row * row // 8
    for level in range(levels):
        if kind in (FLOOR, CAP) and level + 1 < levels:
            lever[level] -= lever[level + 1]  # from a weight on the level's items to one on all items so far
        on_exposure &= lever[level] == cells.drop[level]
        if lever[level] != 0.0:
            start, stop, held = min(start, level), level + 1, 0.0
            for cls in range(max(only, 0), classes if only == EVERY_CLASS else only + 1):
                held += coefficient[cls] * cells.counts[level, cls]
            limit -= lever[level] * held
            steps += classes if only == EVERY_CLASS else 2
    for column, part in enumerate(name):
        basis.name[row, column] = part
    basis.first_level[row], basis.end_level[row], basis.only_class[row] = start, stop, only
    basis.on_exposure[row], basis.deficit[row] = on_exposure, limit
    open_slot(cells, basis)
    spend(meter, steps)


@inlined
def _arrived(solution: Solution, level: int, cls: int) -> float:
    return float(solution.counts[level, cls] - (solution.counts[level - 1, cls] if level else 0.0))


@view
def _arrivals(solution: Solution, level: int) -> Indices:
    return solution.arrivals[solution.first_arrival[level] : solution.first_arrival[level + 1]]


@kernel
def read_solution(cells: Cells, basis: Basis, solution: Solution) -> None:
    count, (classes, groups) = solution.counts, solution.member.shape
    for level in range(len(count)):
        for cls in range(classes):
            count[level, cls] = cells.counts[level, cls]
    for slot in range(basis.size):
        level = basis.slot_level[slot]
        if level != SLACK:
            count[level, basis.slot_class[slot]] += basis.value[slot]
            count[level, cells.key[level]] -= basis.value[slot]
    found = 0
    for level in range(len(count)):
        for cls in range(classes):
            solution.arrivals[found] = cls
            found += int(_arrived(solution, level, cls) != 0.0)
        solution.first_arrival[level + 1] = found
        for group in range(classes, classes + groups):
            count[level, group] = count[level - 1, group] if level else 0.0
        for cls in _arrivals(solution, level):
            amount = _arrived(solution, level, cls)
            for group in range(groups):
                count[level, classes + group] += amount * solution.member[cls, group]


@inlined
def _collect(model: Model, solution: Solution, cap: int, level: int, sign: float) -> None:
    weight = sign * model.caps.weights[cap, model.positions.rank[model.positions.level_end[level] - 1]]
    for cls in _arrivals(solution, level):
        for group in groups_of(model.caps, cap, model.items.original[model.items.start[cls]]):
            solution.load[group] += weight * _arrived(solution, level, cls)


@kernel
def _add_broken_caps(model: Model, cells: Cells, basis: Basis, solution: Solution, meter: Meter) -> None:
    caps, levels, k = model.caps, len(cells.drop), len(model.positions.rank)
    fill(solution.load, 0.0)
    fill(solution.reported, 0)
    for cap in range(len(caps.windows)):
        window = caps.windows[cap]
        for step in range(levels):  # under a sliding window every rank is a level
            level = step if window == WHOLE_LIST else model.positions.at_rank[step]
            _collect(model, solution, cap, level, 1.0)
            if window != WHOLE_LIST and step >= window:
                _collect(model, solution, cap, model.positions.at_rank[step - window], -1.0)
            last_rank = k - 1 if window == WHOLE_LIST else step
            for cls in _arrivals(solution, level):
                for group in groups_of(caps, cap, model.items.original[model.items.start[cls]]):
                    if not solution.reported[group] and solution.load[group] > room(caps, group, last_rank) + FRACTION:
                        solution.reported[group] = 1
                        add_row(model, cells, basis, solution.member, (CAP, group, last_rank, 0, 0), meter)
    spend(meter, 20 * len(caps.windows) * solution.first_arrival[levels] + len(solution.load) // 2)


@kernel
def _add_broken_floors(model: Model, cells: Cells, basis: Basis, solution: Solution, meter: Meter) -> None:
    floors, total = model.floors, solution.total
    fill(total, 0.0)
    for level, end in enumerate(model.positions.level_end):
        for cls in _arrivals(solution, level):
            amount = _arrived(solution, level, cls)
            for floor in range(len(total)):
                total[floor] += amount * floors.weight[end - 1, floor] * floors.coefficient[cls, floor]
    for row in range(basis.size):
        if basis.name[row, KIND] == FLOOR:
            total[basis.name[row, SUBJECT]] = np.inf  # the simplex holds these, to within its tolerance
    for floor in range(len(total)):
        if total[floor] < floors.limit[floor]:
            add_row(model, cells, basis, solution.member, (FLOOR, floor, 0, 0, 0), meter)


@kernel
def _add_broken_group(model: Model, cells: Cells, basis: Basis, solution: Solution, group: int, meter: Meter) -> None:
    """Add the group's most broken bound, over all the neighbouring levels where it binds too."""
    column, levels = len(solution.member) + group, len(cells.drop)
    count, lower, upper = solution.counts[:, column], cells.lower[:, column], cells.upper[:, column]
    worst, kind, first, bound = FRACTION, AT_LEAST, 0, 0
    for level in range(levels):
        if lower[level] - count[level] > worst:
            worst, kind, first, bound = lower[level] - count[level], AT_LEAST, level, int(lower[level])
        if count[level] - upper[level] > worst - FRACTION / 2:
            worst, kind, first, bound = count[level] - upper[level], AT_MOST, level, int(upper[level])
    if worst <= FRACTION:
        return
    sign, bounds = (1, lower) if kind == AT_LEAST else (-1, upper)
    end = first + 1
    while first > 0 and sign * (count[first - 1] - bound) < FRACTION and sign * (bounds[first - 1] - bound) >= 0:
        first -= 1
    while end < levels and sign * (count[end] - bound) < FRACTION and sign * (bounds[end] - bound) >= 0:
        end += 1
    add_row(model, cells, basis, solution.member, (kind, group, first, end, bound), meter)


@kernel
def _add_broken_nestings(model: Model, cells: Cells, basis: Basis, solution: Solution, meter: Meter) -> None:
    count = solution.counts
    for level in range(1, len(count)):
        for cls in _arrivals(solution, level):
            if _arrived(solution, level, cls) < -FRACTION:
                first, end = level - 1, level + 1
                while first > 0 and count[first - 1, cls] > count[level - 1, cls] - FRACTION:
                    first -= 1
                while end < len(count) and count[end, cls] < count[level, cls] + FRACTION:
                    end += 1
                add_row(model, cells, basis, solution.member, (NESTED, cls, first, level, end), meter)


@kernel
def renew_rows(model: Model, cells: Cells, basis: Basis, solution: Solution, drop_idle: bool, meter: Meter) -> bool:
    """Read the solved relaxation, drop idle rows, add those that it breaks, and return whether any were added."""
    read_solution(cells, basis, solution)
    levels, (classes, groups) = len(cells.drop), solution.member.shape
    spend(meter, 150 + levels * (10 + classes + 2 * groups) + solution.first_arrival[levels] * (8 + groups))
    for row in range(basis.size - 1 if drop_idle else -1, -1, -1):
        if (
            basis.slack_slot[row] != TIGHT
            and basis.name[row, KIND] != FLOOR
            and basis.value[basis.slack_slot[row]] > IDLE
        ):
            drop_row(basis, row)
            spend(meter, 40 + basis.size + classes // 2)
    size = basis.size
    _add_broken_floors(model, cells, basis, solution, meter)
    for group in range(groups):
        _add_broken_group(model, cells, basis, solution, group, meter)
    if basis.size == size:
        _add_broken_nestings(model, cells, basis, solution, meter)
    _add_broken_caps(model, cells, basis, solution, meter)
    return basis.size > size
