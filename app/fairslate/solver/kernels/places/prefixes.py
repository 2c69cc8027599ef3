"""The prefixes that a beam holds: merging them, and keeping the most promising."""

import numpy as np

from fairslate.solver.kernels.arrays import Numbers, bar_for, copy, fill, integers, mix, zero_matrix, zeros
from fairslate.solver.kernels.jit import allocating, inlined, kernel, record
from fairslate.solver.kernels.places.guide import Guide
from fairslate.solver.problem import Floats, Indices

NONE = -1
LENIENCE = 1e-12  # for rounding in the rows' sums


@record
class Prefixes:
    size: int
    debt: Floats
    promise: Floats  # the debt and a guess at what steering will cost; the lowest are kept
    loss: Floats
    straying: Floats  # a charge for the places that the relaxed solution does not take, and for the items' risk
    key: Indices  # a hash of all that the future depends on, but for the totals
    parent: Indices
    last: Indices  # the guide's number for the last item
    totals: Floats  # prefixes x (the room left in each of the guide's rows, then the drift of each steered one)


@record
class Beam:
    width: int
    variety: int  # how many sets of items may share their recent groups; 0 for any number
    allowance: float  # the most debt that can pay off
    bar: float  # the promise from which prefixes are dropped at this rank
    dropped: float  # the least debt of a prefix that was dropped
    old: Prefixes
    new: Prefixes
    used: Indices  # 2 (for even and odd ranks) x prefixes x words: the items in the prefix, as bits
    used_key: Indices  # 2 x prefixes: their hash
    parent_at: Numbers  # ranks x prefixes
    last_at: Numbers
    bucket: Indices  # a hash table of the new prefixes
    chain: Indices  # per new prefix: the next in its bucket
    in_window: Floats  # per group: what the prefix in hand has in the window that ends on this rank


@allocating
def new_prefixes(size: int, totals: int) -> Prefixes:
    return Prefixes(
        size=0,
        debt=zeros(size),
        promise=zeros(size),
        loss=zeros(size),
        straying=zeros(size),
        key=integers(size, 0),
        parent=integers(size, 0),
        last=integers(size, 0),
        totals=zero_matrix(size, totals),
    )


@inlined
def _move(source: Prefixes, index: int, target: Prefixes, slot: int) -> None:
    target.debt[slot], target.promise[slot], target.loss[slot] = (
        source.debt[index],
        source.promise[index],
        source.loss[index],
    )
    target.key[slot], target.parent[slot], target.last[slot] = (
        source.key[index],
        source.parent[index],
        source.last[index],
    )
    target.straying[slot] = source.straying[index]
    for column in range(source.totals.shape[1]):
        target.totals[slot, column] = source.totals[index, column]


@inlined
def _link(beam: Beam, index: int) -> None:
    bucket = beam.new.key[index] & (len(beam.bucket) - 1)
    beam.chain[index], beam.bucket[bucket] = beam.bucket[bucket], index


@kernel
def _narrow(beam: Beam) -> None:
    """Drop the new prefixes that do not fit in the beam."""
    new, kept = beam.new, 0
    beam.bar = bar_for(new.promise[: new.size], beam.width)
    fill(beam.bucket, NONE)
    spare = beam.width  # for those that tie with the bar
    for index in range(new.size):
        spare -= int(new.promise[index] < beam.bar)
    for index in range(new.size):
        spare -= int(new.promise[index] == beam.bar)
        if new.promise[index] < beam.bar or (new.promise[index] == beam.bar and spare >= 0):
            _move(beam.new, index, beam.new, kept)
            _link(beam, kept)
            kept += 1
        else:
            beam.dropped = min(beam.dropped, new.debt[index])
    new.size = kept


@inlined
def admit(guide: Guide, beam: Beam) -> int:
    """Take in the prefix just past the new ones, unless one with the same key is as good in every way.

    Return how many it was compared with.
    """
    new = beam.new
    slot, rivals = new.size, 0
    rival = beam.bucket[new.key[slot] & (len(beam.bucket) - 1)]
    while rival != NONE:
        if new.key[rival] == new.key[slot]:
            rivals += 1
            worse, better = new.loss[slot] >= new.loss[rival], new.loss[slot] <= new.loss[rival]
            for row in range(len(guide.price)):
                worse &= new.totals[slot, row] <= new.totals[rival, row] + LENIENCE / 256
                better &= new.totals[slot, row] >= new.totals[rival, row] - LENIENCE / 256
            if beam.variety:
                worse, better = new.promise[slot] >= new.promise[rival], True
                beam.dropped = min(beam.dropped, new.debt[slot if worse else rival])
            if better and not worse:
                _move(beam.new, slot, beam.new, rival)
            if better or worse:
                return rivals
        rival = beam.chain[rival]
    _link(beam, slot)
    new.size += 1
    if new.size == len(new.debt):
        _narrow(beam)
    return rivals


@kernel
def advance(beam: Beam, rank: int) -> None:
    """Make the new prefixes the old ones."""
    new, now, then = beam.new, rank & 1, 1 - (rank & 1)
    if new.size > beam.width:
        _narrow(beam)
    for index in range(new.size):
        parent, item = new.parent[index], new.last[index]
        _move(new, index, beam.old, index)
        copy(beam.used[now, parent], beam.used[then, index])
        beam.used[then, index, item >> 6] |= np.int64(1) << (item & 63)
        beam.used_key[then, index] = beam.used_key[now, parent] + mix(2 * np.int64(item))
        beam.parent_at[rank, index], beam.last_at[rank, index] = parent, item
    beam.old.size, new.size, beam.bar = new.size, 0, np.inf
    fill(beam.bucket, NONE)
