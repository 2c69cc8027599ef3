"""A first list and bound for long lists, from prices on the exposure floors alone. Each round is one greedy fill."""

from fairslate.solver.kernels.arrays import zeros
from fairslate.solver.kernels.caps import WHOLE_LIST, groups_of
from fairslate.solver.kernels.draft import Draft, fill_greedily, keep_if_best, measure_loss, set_bonuses
from fairslate.solver.kernels.goal import Goal, cutoff
from fairslate.solver.kernels.jit import allocating, kernel
from fairslate.solver.kernels.meter import Meter, exhausted
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.polish import polish

ROUNDS = 48
FEWEST_ROUNDS = 16
MOST_STEPS = 4_000_000  # leaves most of an ordinary effort for the repair


@kernel
def _greedy_is_exact(model: Model) -> bool:
    """Taking the best item that fits is optimal without caps, and under one count cap on disjoint groups."""
    caps = model.caps
    exact = len(caps.windows) <= 1
    for cap in range(len(caps.windows)):
        exact &= caps.windows[cap] == WHOLE_LIST
        for weight in caps.weights[cap]:
            exact &= weight == 1.0
        for item in model.items.original:
            exact &= len(groups_of(caps, cap, item)) <= 1
    return exact


@allocating
def price_and_fill(model: Model, draft: Draft, goal: Goal, meter: Meter) -> float:
    """Raise the price of each floor that is missed and lower the others', by steps that halve at each turn.

    Leaves the best list found in the draft, and returns a proven least loss.
    """
    items, ideal, floors = model.items, model.positions.ideal, model.floors
    stride, least, exact = zeros(len(floors.limit)), 0.0, _greedy_is_exact(model)
    first_stride = max(abs(items.score[ideal[len(ideal) // 2]]) / 2, items.resolution)
    for turn in range(ROUNDS):
        set_bonuses(model, draft.price, draft.bonus, meter)
        if not fill_greedily(model, draft, items.score, 1.0, False, meter):
            return least
        keep_if_best(model, draft, meter)
        bound, moved = measure_loss(model, draft), False
        for floor, surplus in enumerate(draft.surplus):
            bound -= draft.price[floor] * (surplus + 1e-12 * len(ideal))
            if floors.on_exposure[floor] and (surplus < 0.0 or draft.price[floor] > 0.0):
                if stride[floor] == 0.0:
                    stride[floor] = first_stride
                else:
                    stride[floor] *= 1.3 if (stride[floor] > 0.0) == (surplus < 0.0) else -0.5
                draft.price[floor] = max(draft.price[floor] + stride[floor], 0.0)
                moved = True
        if exact:
            least = max(least, bound)
        if least >= cutoff(goal, draft):
            return least
        if not moved or (turn >= FEWEST_ROUNDS and meter.spent > MOST_STEPS) or exhausted(meter):
            break
    set_bonuses(model, draft.price, draft.bonus, meter)
    polish(model, draft, 40, meter)
    return least
