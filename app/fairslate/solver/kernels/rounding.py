"""From a relaxed solution to a list."""

from fairslate.solver.kernels.arrays import fill
from fairslate.solver.kernels.cuts import FLOOR, Solution
from fairslate.solver.kernels.draft import Draft, fill_greedily, set_bonuses
from fairslate.solver.kernels.jit import kernel
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.relaxation import KIND, SUBJECT, Basis


@kernel
def round_solution(model: Model, basis: Basis, solution: Solution, draft: Draft, meter: Meter) -> bool:
    """Draft the list that orders the items by how many levels of the relaxed solution hold them."""
    items, priority = model.items, draft.priority
    fill(draft.price, 0.0)
    for row in range(basis.size):
        if basis.name[row, KIND] == FLOOR and basis.on_exposure[row]:
            draft.price[basis.name[row, SUBJECT]] += basis.price[row]
    set_bonuses(model, draft.price, draft.bonus, meter)
    fill(priority, 0.0)
    for cls in range(len(draft.bonus)):
        first, size = items.start[cls], items.start[cls + 1] - items.start[cls]
        for count in solution.counts[:, cls]:
            held = min(max(count, 0.0), size)
            whole = int(held)
            if whole:
                priority[first + whole - 1] += 1.0 - (held - whole)
            if whole < size:
                priority[first + whole] += held - whole
        levels_held = 0.0
        for item in range(first + size - 1, first - 1, -1):
            levels_held += priority[item]
            priced = items.score[item] + draft.bonus[cls]
            priority[item] = levels_held + 1e-3 * priced / (1.0 + abs(priced))
    spend(meter, 2 * solution.counts.size + 3 * len(priority))
    return fill_greedily(model, draft, priority, 0.0, False, meter)
