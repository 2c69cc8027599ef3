"""Which of the two searches a problem gets: that over counts, in `tree`, or that over `places`."""

from fairslate.solver.kernels.arrays import integers, select_best
from fairslate.solver.kernels.caps import WHOLE_LIST
from fairslate.solver.kernels.draft import Draft, fill_greedily, keep_if_best
from fairslate.solver.kernels.goal import Goal, cutoff
from fairslate.solver.kernels.jit import allocating, kernel
from fairslate.solver.kernels.meter import NEVER, Meter, exhausted, spend
from fairslate.solver.kernels.model import SEVERAL_FLOORS, Model, roundings
from fairslate.solver.kernels.places.plan import search_places
from fairslate.solver.kernels.pricing import price_and_fill
from fairslate.solver.kernels.tree import branch_and_bound
from fairslate.solver.problem import Floats, Indices

PRICE_FIRST_CELLS = 3_000  # from this many levels x classes on, the relaxation takes too long to give the first list
PRICE_FIRST_POSITIONS = 64
PRICE_FIRST_SPACED_POSITIONS = 128
MOST_CELLS = 400_000
MOST_POSITIONS = 8_000  # the relaxation counts in 16 bits
MOST_PLACES = 1_000_000

FEW_RANKS = 8  # a floor that this many of the lightest ranks can meet is mostly a matter of rounding
MANY_FLOORS = 12
OVERLAP = 1.25  # floors for each class that has any

# Steps that the search over counts gets first, where it proves the easier problems sooner.
SHORT_TRIAL, LONG_TRIAL = 1_000_000, 4_000_000


@allocating
def _take_greedy_list(model: Model, draft: Draft, scores: Floats, meter: Meter) -> Indices:
    """Try the list that takes the best item that fits at each rank, and return the items in order of score."""
    by_score, number = integers(len(model.items.score), 0), integers(len(scores), 0)
    for item, original in enumerate(model.items.original):
        by_score[item], number[original] = original, item
    select_best(scores, by_score, len(by_score))
    for place, original in enumerate(by_score):
        by_score[place], draft.priority[number[original]] = number[original], -place
    spend(meter, 40 * len(by_score))
    if fill_greedily(model, draft, draft.priority, 0.0, True, meter):
        keep_if_best(model, draft, meter)
    return by_score


@kernel
def _survey_floors(model: Model) -> tuple[int, int, int, bool]:
    """Count the ceilings, those on counts, and the floors of a few ranks, and say whether several floors overlap."""
    floors, ceilings, on_counts, small, memberships, members = model.floors, 0, 0, 0, 0, 0
    for floor, sign in enumerate(floors.group_sign):
        ceilings, on_counts = ceilings + int(sign < 0), on_counts + int(sign < 0 and not floors.on_exposure[floor])
        small += int(0 <= roundings(floors, floor)[1] <= FEW_RANKS)
    for cls in range(len(floors.coefficient) if len(floors.limit) >= SEVERAL_FLOORS else 0):
        before = memberships
        for floor, sign in enumerate(floors.group_sign):
            memberships += int(sign > 0 and floors.on_exposure[floor] and floors.coefficient[cls, floor] > 0.0)
        members += int(memberships > before)
    return ceilings, on_counts, small, memberships > OVERLAP * members


@kernel
def _fits_a_board(model: Model) -> bool:
    caps, k, lines = model.caps, len(model.positions.rank), len(model.items.score) + 3 * len(model.floors.limit)
    for cap in caps.owner:
        lines += 1 + min(caps.windows[cap], k) // 16
    return lines * k * (1 + len(caps.windows) // 8) <= MOST_PLACES


@allocating
def improve(model: Model, draft: Draft, goal: Goal, scores: Floats, memo: Floats, meter: Meter) -> tuple[float, Floats]:
    """Improve the draft's best list. Return a proven least loss, and a memo for a longer search of the same problem."""
    k, cells, spaced = len(draft.best), len(model.positions.drop) * len(draft.used), False
    for window in model.caps.windows:
        spaced |= window != WHOLE_LIST
    ceilings, count_ceilings, small_floors, overlapping = _survey_floors(model)
    capped, by_counts = ceilings + len(model.caps.windows) > 0, cells <= MOST_CELLS and k <= MOST_POSITIONS
    by_places = (spaced or ((capped or small_floors >= SEVERAL_FLOORS) and not overlapping)) and _fits_a_board(model)
    by_score = _take_greedy_list(model, draft, scores, meter) if capped or by_places else integers(0, 0)

    least, resumed = 0.0, len(memo) > 0
    price_first = cells >= PRICE_FIRST_CELLS or k >= PRICE_FIRST_POSITIONS
    if by_places and spaced:
        price_first = k >= PRICE_FIRST_SPACED_POSITIONS
    if price_first and not resumed and least < cutoff(goal, draft):
        least = price_and_fill(model, draft, goal, meter)
    if by_places and by_counts and not (spaced or resumed) and least < cutoff(goal, draft):
        short = count_ceilings + len(model.caps.windows) > 0 or small_floors >= MANY_FLOORS
        meter.pause = meter.spent + (SHORT_TRIAL if short else LONG_TRIAL)
        least = branch_and_bound(model, draft, goal, least, meter)
        meter.pause = NEVER
    if by_places and least < cutoff(goal, draft) and not exhausted(meter):
        least, memo = search_places(model, draft, goal, by_score, least, memo, meter)
    if by_counts and least < cutoff(goal, draft) and not (by_places and exhausted(meter)):
        least = branch_and_bound(model, draft, goal, least, meter)
    return least, memo
