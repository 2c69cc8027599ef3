"""Random changes to a list. Each kind writes its ranks and their new items into a `Move`, and returns how many."""

from fairslate.solver.annealing.state import UNLISTED, State
from fairslate.solver.kernels.jit import inlined, kernel, record
from fairslate.solver.problem import FREE, Indices

MOST_RANKS = 32  # that one move changes


@record
class Stock:
    """Items that the parts treat alike form a class. Classes are numbered by their best score."""

    items: Indices  # class by class, best first
    starts: Indices
    class_of: Indices
    wanted: Indices  # classes that some floor asks for
    pins: Indices  # hard ones, as in `Problem`
    placements: Indices  # (item, rank) of the soft ones


@record
class Move:
    ranks: Indices
    items: Indices
    seed: int


@inlined
def draw(move: Move, below: int) -> int:
    """A random number from 0 up to `below`, which is at most 2^31.

    The generator has 32 bits, so that no product overflows: the compiler takes it that none does.
    """
    move.seed = (move.seed * 1664525 + 1013904223) & 0xFFFF_FFFF
    return move.seed * below >> 32


@inlined
def _bring(state: State, move: Move, item: int, rank: int) -> int:
    move.ranks[0], move.items[0] = rank, item
    move.ranks[1], move.items[1] = state.rank_of[item], state.ranking[rank]
    return 1 if move.ranks[1] == UNLISTED else 2 * (move.ranks[1] != rank)


@inlined
def _some_class(stock: Stock, move: Move) -> int:
    if len(stock.wanted) and not draw(move, 3):
        return int(stock.wanted[draw(move, len(stock.wanted))])
    classes = len(stock.starts) - 1
    return draw(move, classes if draw(move, 2) else min(classes, 2 * len(stock.pins)))


@inlined
def _replace(stock: Stock, state: State, move: Move, rank: int) -> int:
    chosen = _some_class(stock, move)
    for slot in range(stock.starts[chosen], stock.starts[chosen + 1]):
        if state.rank_of[stock.items[slot]] == UNLISTED:
            return _bring(state, move, stock.items[slot], rank)
    return 0


@kernel
def _shift(state: State, move: Move, rank: int) -> int:
    """Move an item along, with those between closing up: that keeps the gaps which a swap would spoil."""
    step = 2 * draw(move, 2) - 1
    size = min(3 + draw(move, 1 + draw(move, MOST_RANKS - 2)), len(state.ranking) - rank if step > 0 else rank + 1)
    for place in range(size):
        move.ranks[place] = rank + step * place
        move.items[place] = state.ranking[rank + step * ((place + 1) % size)]
    return size


@kernel
def _trade(stock: Stock, state: State, move: Move, rank: int) -> int:
    """Let two classes, or one with itself, take each other's ranks, with their best items in order."""
    one, other = stock.class_of[state.ranking[rank]], _some_class(stock, move)
    size, next_of_one, next_of_other = 0, stock.starts[one], stock.starts[other]
    for each in range(len(state.ranking)):
        owner = stock.class_of[state.ranking[each]]
        if owner in (one, other):
            taker, slot = (other, next_of_other) if owner == one else (one, next_of_one)
            if size == MOST_RANKS or slot == stock.starts[taker + 1]:
                return 0
            move.ranks[size], move.items[size] = each, stock.items[slot]
            size += 1
            next_of_other += owner == one
            next_of_one += owner != one
    return size


@inlined
def propose(stock: Stock, state: State, move: Move, shifts: bool) -> int:
    k, kind = len(state.ranking), draw(move, 64)
    rank = draw(move, k)
    if kind < 1 and len(stock.placements):
        pin = draw(move, len(stock.placements))
        size = _bring(state, move, stock.placements[pin, 0], stock.placements[pin, 1])
    elif kind < 3:
        size = _trade(stock, state, move, rank)
    elif kind < 9 and shifts:
        size = _shift(state, move, rank)
    elif kind < 24:
        size = _replace(stock, state, move, rank)
    else:
        reach = k if kind < 44 else min(k, 2 + k // 5)  # ranks nearby weigh much the same, and so adjust finely
        size = _bring(state, move, state.ranking[(rank + 1 + draw(move, reach)) % k], rank)
    for place in range(size):
        if stock.pins[move.ranks[place]] != FREE:
            return 0
    return size
