"""Dynamic programming over the ranks, from the top down, with the prices as a bound on what is still to come.

A prefix's *debt* is what it has added to the bound so far. Prefixes with the same items and the same recent groups are
merged, and those whose debt is too high are cut off. If more remain than the beam is wide, the worst are dropped; a
beam that drops none has proven its best list.
"""

import numpy as np

from fairslate.solver.kernels.arrays import copy, fill, has_bit, integers, mix, zeros
from fairslate.solver.kernels.draft import Draft, adopt, keep_if_best
from fairslate.solver.kernels.jit import allocating, inlined, kernel
from fairslate.solver.kernels.meter import Meter, exhausted, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.places.board import Board
from fairslate.solver.kernels.places.guide import Guide, new_guide
from fairslate.solver.kernels.places.prefixes import LENIENCE, NONE, Beam, admit, advance, new_prefixes
from fairslate.solver.kernels.places.prices import Places
from fairslate.solver.problem import Indices

MOST_BYTES = 32 << 20
TRIES = 8  # items after one prefix, and more in a wide or empty beam
SHORT_OF_PLAN = 3.0  # a drift toward breaking a row costs up to this many times its price


@inlined
def _settle_totals(guide: Guide, beam: Beam, rank: int, parent: int, item: int, debt: float) -> bool:
    """Write the new prefix's totals, debt and promise. Return whether the rows can still hold."""
    old, new, rows, possible, steering = beam.old, beam.new, len(guide.price), True, 0.0
    slot = new.size
    for row in range(rows):
        room = old.totals[parent, row] - guide.coefficient[item, row] * guide.shape[rank, row]
        possible &= room >= guide.least_to_come[rank, row] - LENIENCE
        wasted = max(room - guide.most_to_come[rank, row], 0.0)
        new.totals[slot, row] = room - wasted
        debt += wasted * guide.price[row]
    for row in range(guide.steered):
        drift = old.totals[parent, rows + row]
        drift += guide.coefficient[item, row] * (guide.shape[rank, row] - guide.planned[item, row])
        new.totals[slot, rows + row] = drift
        beyond = min(abs(drift) * guide.stiffness[rank, row], SHORT_OF_PLAN if drift > 0.0 else 1.0)
        steering += guide.price[row] * abs(drift) * beyond
    new.debt[slot], new.promise[slot] = debt, debt + steering
    return possible and debt < beam.allowance


@inlined
def _mark(guide: Guide, beam: Beam, used: Indices, rank: int, group: int, age: int, item: int) -> int:
    """What a recent item's group adds to the key: nothing, if it can stand in the way of no other item."""
    if beam.variety:
        return mix((group << 32) + 2 * age + 1) if guide.dear[group] else 0
    rivals = 0
    for word in range(len(used)):
        own = np.int64(1) << (item & 63) if word == item >> 6 else 0
        rivals |= guide.members[group, word] & guide.near[rank, word] & ~used[word] & ~own
    return mix((group << 32) + 2 * age + 1) if rivals else 0


@kernel
def _extend(guide: Guide, beam: Beam, rank: int, parent: int) -> int:
    """Try each item at this rank, after one of the old prefixes. Return the work done."""
    old, new, used, steps = beam.old, beam.new, beam.used[rank & 1, parent], 30
    debt, recent_key, ancestor = old.debt[parent] + guide.closing[rank], 0, parent
    straying, first, end = old.straying[parent], guide.passing_start[rank], guide.passing_start[rank + 1]
    for passing in range(np.uint64(first), np.uint64(end)):
        waits = 1 - int(has_bit(used, guide.passing_item[passing]))
        debt += waits * guide.passing_debt[passing]
        straying += waits * guide.passing_risk[passing]
    steps += int(end - first) // 2
    fill(beam.in_window, 0.0)
    tries = TRIES + (0 if beam.variety else beam.width // 16) + 2 * beam.width // old.size
    for age in range(1, min(guide.longest_window, rank + 1)):
        item, ancestor = beam.last_at[rank - age, ancestor], beam.parent_at[rank - age, ancestor]
        for group in guide.spaced[guide.spaced_start[item] : guide.spaced_start[item + 1]]:
            added = guide.window_shape[rank - age, group]
            if age < guide.window[group] and added > 0.0:
                beam.in_window[group] += added
                debt -= added * guide.window_price[rank, group]
                if age + 1 < guide.window[group]:
                    recent_key += _mark(guide, beam, used, rank, group, age, item)
        steps += 10
    for entry in guide.choices[guide.choice_start[rank] : guide.choice_start[rank + 1]]:
        item, owed = guide.choice_item[entry], debt + guide.choice_debt[entry]
        least = debt + guide.least_debt_left[entry]
        if least >= beam.allowance or debt + straying + guide.choice_promise[entry] >= beam.bar or tries == 0:
            beam.dropped = min(beam.dropped, least)
            break
        steps += 5
        if owed >= beam.allowance or has_bit(used, item) or not (guide.follows[item] == 0 or has_bit(used, item - 1)):
            continue
        groups, fits = guide.spaced[guide.spaced_start[item] : guide.spaced_start[item + 1]], True
        for group in groups:
            fits &= beam.in_window[group] + guide.window_shape[rank, group] <= guide.window_room[rank, group]
        if not fits:
            continue
        steps, tries = steps + 15 + new.totals.shape[1], tries - 1
        if not _settle_totals(guide, beam, rank, parent, item, owed):
            continue
        slot = new.size
        new.straying[slot] = straying + (guide.choice_promise[entry] - guide.choice_debt[entry])
        new.promise[slot] += new.straying[slot]
        if new.promise[slot] >= beam.bar:
            beam.dropped = min(beam.dropped, new.debt[slot])
            continue
        key = beam.used_key[rank & 1, parent] + mix(2 * np.int64(item))
        key = mix(2 * (key % beam.variety)) if beam.variety else key
        for group in groups:
            key += _mark(guide, beam, used, rank, group, 0, item) if guide.window_shape[rank, group] > 0.0 else 0
        new.key[slot], new.parent[slot], new.last[slot] = key + recent_key, parent, item
        new.loss[slot] = old.loss[parent] + guide.choice_loss[entry]
        steps += 40 + new.totals.shape[1] + admit(guide, beam) * (5 + len(guide.price) // 2)
    return steps


@allocating
def run_beam(
    model: Model,
    board: Board,
    places: Places,
    draft: Draft,
    bound: float,
    limit: float,
    width: int,
    variety: int,
    loyalty: float,
    caution: float,
    meter: Meter,
) -> float:
    """Look for lists that lose less than `limit`, in places whose prices prove `bound`. Return a better bound."""
    guide, k, buckets = new_guide(model, board, places, loyalty, caution, meter), len(board.weight), 16
    totals, words = len(guide.price) + guide.steered, guide.near.shape[1]
    width = max(min(width, MOST_BYTES // (24 * totals + 8 * k + 16 * words + 200)), 1)
    while buckets < 4 * width:
        buckets *= 2
    beam = Beam(
        width=width,
        variety=variety,
        allowance=limit - bound,
        bar=np.inf,
        dropped=np.inf,
        old=new_prefixes(width, totals),
        new=new_prefixes(2 * width, totals),
        used=integers(2 * width * words, 0).reshape((2, width, words)),
        used_key=integers(2 * width, 0).reshape((2, width)),
        parent_at=np.empty((k, width), np.uint32),
        last_at=np.empty((k, width), np.uint32),
        bucket=integers(buckets, NONE),
        chain=integers(2 * width, NONE),
        in_window=zeros(len(guide.window)),
    )
    old = beam.old
    old.size, old.debt[0] = 1, guide.first_debt
    copy(guide.limit, old.totals[0])
    for rank in range(k):
        if exhausted(meter):
            beam.width = min(beam.width, 4)  # finishing narrowly costs little, and saves what was found so far
            if meter.timed_out:
                return bound
        for parent in range(old.size):
            spend(meter, _extend(guide, beam, rank, parent))
        advance(beam, rank)
        spend(meter, 50 + buckets // 4 + old.size * (20 + totals // 2))

    best, sequence = 0, integers(k, 0)
    for index in range(old.size):
        beam.dropped = min(beam.dropped, old.debt[index])
        best = index if old.loss[index] < old.loss[best] else best
    if old.size:
        for rank in range(k - 1, -1, -1):
            sequence[model.positions.at_rank[rank]] = model.items.cls[places.items[beam.last_at[rank, best]]]
            best = beam.parent_at[rank, best]
        if adopt(model, draft, sequence, meter):
            keep_if_best(model, draft, meter)
    return limit if beam.dropped >= beam.allowance else bound + max(beam.dropped, 0.0)
