"""Whole-numbered bounds on the counts that follow from the other bounds, and that the relaxation cannot see."""

from fairslate.solver.kernels.cuts import FLOOR
from fairslate.solver.kernels.jit import kernel
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.relaxation import KIND, SUBJECT, Basis, Cells
from fairslate.solver.problem import Floats, Indices

MOST_LEVELS = 64  # the work grows with their square, and on longer lists one rank matters little
MARGIN = 1e-11  # for rounding


@kernel
def narrow_by_totals(model: Model, cells: Cells, member: Floats, meter: Meter) -> None:
    """A level's counts add up to its positions, and a group's count is that of its classes."""
    classes, groups = member.shape
    for level, end in enumerate(model.positions.level_end):
        lower, upper, open_places, spare_items = cells.lower[level], cells.upper[level], end, -end
        for cls in range(classes):
            open_places -= lower[cls]
            spare_items += upper[cls]
        for group in range(groups):
            least = most = 0.0
            for cls in range(classes):
                least += member[cls, group] * lower[cls]
                most += member[cls, group] * upper[cls]
            upper[classes + group] = int(max(min(upper[classes + group], most, least + open_places), -1))
        for cls in range(classes):
            fewest = min(max(lower[cls], upper[cls] - spare_items), end + 1)
            lower[cls], upper[cls] = fewest, max(min(upper[cls], lower[cls] + open_places), -1)
    spend(meter, len(cells.drop) * (5 + classes * (2 + groups) // 4))


@kernel
def _require(cells: Cells, level_end: Indices, column: int, sign: int, least: float, meter: Meter) -> None:
    """Rule out each count with which sign x the column's exposure cannot reach `least`."""
    worst, best = cells.lower[:, column], cells.upper[:, column]
    if sign < 0:
        worst, best = best, worst
    spare = MARGIN - least
    for level in range(len(level_end)):
        spare += cells.drop[level] * sign * best[level]
    for level, end in enumerate(level_end):
        while sign * worst[level] <= sign * best[level]:
            lost = 0.0
            for other, other_end in enumerate(level_end):
                within_reach = sign * worst[level] + max(sign * (other_end - end), 0)
                lost += cells.drop[other] * max(sign * best[other] - within_reach, 0)
            spend(meter, len(level_end))
            if lost <= spare:
                break
            worst[level] += sign


@kernel
def narrow_by_floors(model: Model, cells: Cells, basis: Basis, columns_of: Indices, limit: float, meter: Meter) -> None:
    """A group must reach its floor, yet not pass it so far that the surplus at its price lifts the loss to `limit`."""
    floors, level_end = model.floors, model.positions.level_end
    for floor in range(len(floors.limit) if len(level_end) <= MOST_LEVELS else 0):
        sign = floors.group_sign[floor]
        column = columns_of[2 * floor + int(sign < 0)]
        if sign == 0 or column < 0 or not floors.on_exposure[floor]:
            continue
        _require(cells, level_end, column, sign, floors.limit[floor], meter)
        for row in range(basis.size):
            if basis.name[row, KIND] == FLOOR and basis.name[row, SUBJECT] == floor and basis.price[row] > 0.0:
                surplus = (limit - basis.objective) / basis.price[row]
                _require(cells, level_end, column, -sign, -floors.limit[floor] - surplus, meter)
