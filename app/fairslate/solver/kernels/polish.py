"""Local search: swap and replace items while that lowers loss plus penalties on the floors that are missed."""

import numpy as np

from fairslate.solver.kernels.arrays import select_best
from fairslate.solver.kernels.draft import Draft, account, best_unused, fits, keep_if_best, measure_loss, set_bonuses
from fairslate.solver.kernels.jit import inlined, kernel
from fairslate.solver.kernels.meter import Meter, exhausted, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.problem import FREE

REPLACEMENTS = 96  # the most classes that are tried in place of an item
FIRST_CHARGE = 0.1  # while the best list is poor, a miss counts as larger by this share of the lightest position
MANY_FLOORS = 8  # with these, good lists lie beyond lists that miss a floor, so penalties start lower and grow slowly
THOROUGH_SWEEPS = 64
OUTSIDE = -1  # in place of a position: the move brings in an item that is not on the list


@inlined
def _penalty(draft: Draft, floor: int, surplus: float) -> float:
    return float(draft.penalty[floor] * (draft.charge[floor] - surplus)) if surplus < 0.0 else 0.0


@inlined
def _penalty_after(model: Model, draft: Draft, position: int, other: int, incoming: int) -> float:
    """The penalties once the class `incoming`, from position `other`, has traded places with the one at `position`."""
    floors, outgoing, total = model.floors, draft.cls[position], 0.0
    for floor in range(len(draft.surplus)):
        lever = floors.weight[position, floor] - (floors.weight[other, floor] if other != OUTSIDE else 0.0)
        change = lever * (floors.coefficient[incoming, floor] - floors.coefficient[outgoing, floor])
        total += _penalty(draft, floor, draft.surplus[floor] + change)
    return total


@kernel
def trade(model: Model, draft: Draft, position: int, other: int, incoming: int, for_good: bool) -> bool:
    """Return whether the caps allow a move, and make it if so and `for_good`."""
    outgoing = draft.cls[position]
    account(model, draft, position, outgoing, -1)
    if other != OUTSIDE:
        account(model, draft, other, incoming, -1)
    allowed = fits(model, draft, position, incoming)
    account(model, draft, position, incoming, 1)
    allowed = allowed and (other == OUTSIDE or fits(model, draft, other, outgoing))
    if not (allowed and for_good):
        account(model, draft, position, incoming, -1)
        account(model, draft, position, outgoing, 1)
    if other != OUTSIDE:
        account(model, draft, other, outgoing if allowed and for_good else incoming, 1)
    return allowed


@kernel
def _improve_position(model: Model, draft: Draft, position: int, meter: Meter) -> bool:
    """Make the best move that trades this position with a later one, or with the outside."""
    items, weight, k = model.items, model.positions.weight, len(draft.cls)
    outgoing, floor_count = draft.cls[position], len(draft.surplus)
    penalties = priced_surplus = 0.0
    for floor in range(floor_count):
        penalties += _penalty(draft, floor, draft.surplus[floor])
        priced_surplus += draft.price[floor] * draft.surplus[floor]
    best_gain, best_other, best_incoming = 1e-12 * (items.resolution + penalties), OUTSIDE, outgoing
    partner, steps, classes = position + 1, 40, len(draft.used)
    while partner < k + min(classes, REPLACEMENTS):
        if partner < k:
            other, incoming, score = partner, draft.cls[partner], draft.score[partner]
            lever = weight[position] - weight[other]
            partner = min(partner + 1 + (partner - position) // 2, k)  # distant partners are only sampled
            movable = model.positions.pinned[other] == FREE
        else:
            other, lever = OUTSIDE, weight[position]
            incoming = draft.replacements[partner - k]
            partner += 1
            score = best_unused(model, draft, items.score, incoming)
            movable = score > -np.inf
        gain = lever * (score - draft.score[position])
        # No penalty is below its price, so the prices bound what a move can gain.
        at_most = gain + lever * (draft.bonus[incoming] - draft.bonus[outgoing]) + priced_surplus + penalties
        steps += 4
        if not movable or incoming == outgoing or min(at_most, gain + penalties) <= best_gain:
            continue
        gain += penalties - _penalty_after(model, draft, position, other, incoming)
        steps += 8 + floor_count
        if gain > best_gain:
            steps += 8 * model.caps.fit_steps
            if len(model.caps.windows) == 0 or trade(model, draft, position, other, incoming, False):
                best_gain, best_other, best_incoming = gain, other, incoming
    if best_incoming != outgoing:
        trade(model, draft, position, best_other, best_incoming, True)
        measure_loss(model, draft)
        steps += 250 + 3 * k
    spend(meter, steps)
    return bool(best_incoming != outgoing)


@kernel
def _choose_replacements(model: Model, draft: Draft, meter: Meter) -> None:
    """Put first the classes whose next items would do most good."""
    for cls in range(len(draft.replacements)):
        draft.replacements[cls] = cls
    if len(draft.replacements) > REPLACEMENTS:
        for floor, surplus in enumerate(draft.surplus):
            draft.urgency[floor] = draft.penalty[floor] if surplus < 0.0 else draft.price[floor]
        set_bonuses(model, draft.urgency, draft.promise, meter)
        for cls in range(len(draft.promise)):
            draft.promise[cls] += best_unused(model, draft, model.items.score, cls)
        select_best(draft.promise, draft.replacements, REPLACEMENTS)
        spend(meter, 5 * len(draft.promise) + 80 * REPLACEMENTS)


@kernel
def polish(model: Model, draft: Draft, sweeps: int, meter: Meter) -> None:
    """Repair and improve the full draft for at most so many sweeps, keeping the best valid list on the way."""
    dearest = model.items.resolution
    for price in draft.price:
        dearest = max(dearest, price)
    slow_growth = 1.2 if sweeps >= THOROUGH_SWEEPS else 1.5
    margin, growth = (0.4, slow_growth) if len(draft.price) >= MANY_FLOORS else (1.0, 2.0)
    for floor in range(len(draft.price)):
        draft.penalty[floor] = 2.0 * draft.price[floor] + margin * dearest
    keep_if_best(model, draft, meter)
    k = len(draft.cls)
    for sweep in range(sweeps):
        moved, charge = False, FIRST_CHARGE if draft.best_loss >= draft.poor_loss else 0.0
        for floor in range(len(draft.charge)):
            draft.charge[floor] = charge * model.floors.weight[-1, floor]
        _choose_replacements(model, draft, meter)
        for step in range(k):
            position = k - 1 - step if sweep % 2 == 0 else step  # repairs cost least at the light end
            if model.positions.pinned[position] == FREE and not exhausted(meter):
                moved |= _improve_position(model, draft, position, meter)
        if (keep_if_best(model, draft, meter) and not moved) or exhausted(meter):
            return
        for floor in range(len(draft.price)):
            if draft.surplus[floor] < 0.0:
                draft.penalty[floor] *= growth if moved else 2.0 * growth
