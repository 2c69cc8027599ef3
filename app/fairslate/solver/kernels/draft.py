"""Lists under construction. A draft never breaks a cap or a pin; it is kept once it meets the floors too."""

import numpy as np

from fairslate.solver.kernels.arrays import copy, fill, heapify, integers, push, sink, zeros
from fairslate.solver.kernels.caps import WHOLE_LIST, belongs, groups_of, room
from fairslate.solver.kernels.jit import allocating, inlined, kernel, record
from fairslate.solver.kernels.meter import Meter, out_of_time, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.problem import FREE, Floats, Indices

EMPTY = -1


@record
class Draft:
    cls: Indices  # per position
    score: Floats  # per position
    used: Indices  # per class
    surplus: Floats  # per floor
    load: Floats  # per capped group, over the whole list
    price: Floats  # per floor: what a unit of it is thought to cost
    penalty: Floats  # per floor: for each unit that is missed
    charge: Floats  # per floor: added to any amount by which it is missed
    urgency: Floats  # scratch, per floor
    bonus: Floats  # per class: what the prices add to its scores
    priority: Floats  # scratch, per item
    key: Floats  # scratch, per class
    queue: Indices  # scratch, of classes
    blocked: Indices  # scratch, of classes
    promise: Floats  # per class: how much good its next item would do in `polish`
    replacements: Indices  # the classes, the most promising first
    best: Indices  # the classes of the best valid list
    best_loss: float
    poor_loss: float  # from here on, the best list is little better than none


@allocating
def new_draft(model: Model) -> Draft:
    k, items = len(model.positions.rank), len(model.items.original)
    classes, floors = model.floors.coefficient.shape
    return Draft(
        cls=integers(k, EMPTY),
        score=zeros(k),
        used=integers(classes, 0),
        surplus=zeros(floors),
        load=zeros(len(model.caps.limits)),
        price=zeros(floors),
        penalty=zeros(floors),
        charge=zeros(floors),
        urgency=zeros(floors),
        bonus=zeros(classes),
        priority=zeros(items),
        key=zeros(classes),
        queue=integers(classes, 0),
        blocked=integers(classes, 0),
        promise=zeros(classes),
        replacements=integers(classes, 0),
        best=integers(k, EMPTY),
        best_loss=np.inf,
        poor_loss=np.inf,
    )


@kernel
def clear(model: Model, draft: Draft) -> None:
    fill(draft.cls, EMPTY)
    fill(draft.used, 0)
    fill(draft.load, 0.0)
    for floor in range(len(draft.surplus)):
        draft.surplus[floor] = -model.floors.limit[floor]


@kernel
def account(model: Model, draft: Draft, position: int, cls: int, change: int) -> None:
    """Put a class at an empty position (`change` 1), or take it from there (-1)."""
    floors, caps = model.floors, model.caps
    draft.cls[position] = cls if change > 0 else EMPTY
    draft.used[cls] += change
    for floor in range(len(draft.surplus)):
        draft.surplus[floor] += change * floors.weight[position, floor] * floors.coefficient[cls, floor]
    for cap in range(len(caps.windows)):
        for group in groups_of(caps, cap, model.items.original[model.items.start[cls]]):
            draft.load[group] += change * caps.weights[cap, model.positions.rank[position]]


@inlined
def _collected(model: Model, draft: Draft, group: int, rank: int) -> float:
    cls = draft.cls[model.positions.at_rank[rank]] if rank >= 0 else EMPTY
    if cls == EMPTY or not belongs(model.caps, model.items.original[model.items.start[cls]], group):
        return 0.0
    return float(model.caps.weights[model.caps.owner[group], rank])


@kernel
def fits(model: Model, draft: Draft, position: int, cls: int) -> bool:
    """Whether one more item of the class could take this empty position."""
    caps, start, rank = model.caps, model.items.start, model.positions.rank[position]
    if start[cls] + draft.used[cls] == start[cls + 1]:
        return False
    for cap in range(len(caps.windows)):
        window, added = caps.windows[cap], caps.weights[cap, rank]
        for group in groups_of(caps, cap, model.items.original[start[cls]]):
            if window == WHOLE_LIST:
                if draft.load[group] + added > caps.limits[group]:
                    return False
                continue
            held, first = added, max(rank - window + 1, 0)
            for last in range(first, min(rank + window, len(draft.cls))):
                held += _collected(model, draft, group, last)
                if last - window >= first:
                    held -= _collected(model, draft, group, last - window)
                if last >= rank and held > room(caps, group, last):
                    return False
    return True


@kernel
def measure_loss(model: Model, draft: Draft) -> float:
    """Hand out each class's items in order, and return the utility that the full draft gives up."""
    items, positions = model.items, model.positions
    for cls in draft.cls:
        draft.used[cls] = 0
    loss = 0.0
    for position, cls in enumerate(draft.cls):
        draft.score[position] = items.score[items.start[cls] + draft.used[cls]]
        draft.used[cls] += 1
        loss += positions.weight[position] * (items.score[positions.ideal[position]] - draft.score[position])
    return max(loss, 0.0)


@kernel
def keep_if_best(model: Model, draft: Draft, meter: Meter) -> bool:
    """Return whether the full draft is valid, and remember it if no valid list was better."""
    loss = measure_loss(model, draft)
    spend(meter, 40 + 3 * len(draft.cls))
    for surplus in draft.surplus:
        if surplus < 0.0:
            return False
    if loss < draft.best_loss:
        draft.best_loss = loss
        copy(draft.cls, draft.best)
        meter.allowed = meter.effort
    return True


@kernel
def adopt(model: Model, draft: Draft, sequence: Indices, meter: Meter) -> bool:
    """Make the draft this sequence of classes, if the pins and caps allow it."""
    clear(model, draft)
    for position, cls in enumerate(sequence):
        pinned = model.positions.pinned[position]
        spend(meter, 10 + model.caps.fit_steps)
        if out_of_time(meter) or (pinned != FREE and pinned != cls) or not fits(model, draft, position, cls):
            return False
        account(model, draft, position, cls, 1)
    return True


@kernel
def set_bonuses(model: Model, prices: Floats, bonuses: Floats, meter: Meter) -> None:
    for cls in range(len(bonuses)):
        bonus = 0.0
        for floor in range(len(prices)):
            bonus += prices[floor] * model.floors.coefficient[cls, floor]
        bonuses[cls] = bonus
    spend(meter, len(bonuses) * (1 + len(prices) // 2))


@inlined
def best_unused(model: Model, draft: Draft, values: Floats, cls: int) -> float:
    item = model.items.start[cls] + draft.used[cls]
    return float(values[item]) if item < model.items.start[cls + 1] else -np.inf


@inlined
def _under_ceilings(model: Model, draft: Draft, position: int, cls: int) -> bool:
    floors, under = model.floors, True
    for floor, sign in enumerate(floors.group_sign):
        under &= (
            sign >= 0 or draft.surplus[floor] + floors.weight[position, floor] * floors.coefficient[cls, floor] >= 0.0
        )
    return under


@kernel
def fill_greedily(model: Model, draft: Draft, values: Floats, bonus_share: float, plainly: bool, meter: Meter) -> bool:
    """Give each position the item that fits with the highest value and bonus. Return whether all found one.

    Within a class the `values` may not rise. `plainly` goes down the page, and minds the ceilings on single groups too.
    """
    clear(model, draft)
    for position, cls in enumerate(model.positions.pinned):
        if cls != FREE:
            if not fits(model, draft, position, cls):
                return False
            account(model, draft, position, cls, 1)
    heap, keys, blocked, size, blocked_count = draft.queue, draft.key, draft.blocked, len(draft.used), 0
    for cls in range(size):
        heap[cls], keys[cls] = cls, -best_unused(model, draft, values, cls) - bonus_share * draft.bonus[cls]
    heapify(keys, heap, size)
    spend(meter, 8 * size)
    for step in range(len(draft.cls)):
        position, tried = model.positions.at_rank[step] if plainly else step, 0
        while draft.cls[position] == EMPTY:
            if tried == blocked_count:
                if size == 0 or keys[heap[0]] == np.inf:
                    return False
                blocked[tried], blocked_count, size = heap[0], blocked_count + 1, size - 1
                sink(keys, heap, size, 0, heap[size])
            cls = blocked[tried]
            if (not plainly or _under_ceilings(model, draft, position, cls)) and fits(model, draft, position, cls):
                account(model, draft, position, cls, 1)
                keys[cls] = -best_unused(model, draft, values, cls) - bonus_share * draft.bonus[cls]
                push(keys, heap, size, cls)
                blocked_count, size = blocked_count - 1, size + 1
                for slot in range(tried, blocked_count):
                    blocked[slot] = blocked[slot + 1]
            tried += 1
            spend(meter, 5 + model.caps.fit_steps + (len(draft.surplus) if plainly else 0))
            if out_of_time(meter):
                return False
        spend(meter, 30 + len(draft.surplus) // 2)
    return True
