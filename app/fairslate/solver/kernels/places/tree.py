"""Branch and bound on how many items of a group stand up to some rank, best bound first, with beams on the way."""

import numpy as np

from fairslate.solver.kernels.arrays import fill
from fairslate.solver.kernels.branching import DOWN, UP
from fairslate.solver.kernels.draft import Draft, fill_greedily, set_bonuses
from fairslate.solver.kernels.goal import Goal, cutoff, tolerance
from fairslate.solver.kernels.jit import allocating, kernel, record
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.model import Model
from fairslate.solver.kernels.places.beam import run_beam
from fairslate.solver.kernels.places.board import GROUPS_PER_FLOOR, Board, floor_group
from fairslate.solver.kernels.places.nodes import PlaceNode, descend, save
from fairslate.solver.kernels.places.prices import Places, appraise, index_items, sound
from fairslate.solver.kernels.places.splits import Reading, choose_split, learn, renew_lines
from fairslate.solver.kernels.places.tableau import Tableau, new_tableau, optimise
from fairslate.solver.kernels.polish import polish
from fairslate.solver.problem import FREE

MOST_BYTES = 64 << 20  # of open subproblems; past it the search goes depth first
NOISE = 0.02  # of the gap that is allowed
FIRST_WIDTH = 24.0
FIRST_GUESS = 0.01  # of the stake per rank: what a split is thought to add, until there is evidence
POLISH_SHARE = 0.1  # of the steps, while no list is as good as hoped
URGENT_POLISH_SHARE = 0.4  # while the best is poor
BEAM_SHARE = 0.5
LOYALTY = 3.0  # what beams are charged for leaving the relaxed solution at every rank, in allowances
SLIGHT_LOYALTY = 0.3  # for every other beam
WIDENING = 1.2
MOST_WIDTH = 1000.0
BEYOND_HOPE = 0.05  # a beam also takes lists that miss the hope by this share
POLISH_SWEEPS = 16
DROPPING_ROUNDS = 32  # after these, idle lines stay, as on a plateau they could leave and return for ever


@kernel
def _relax(
    model: Model, board: Board, places: Places, tableau: Tableau, reading: Reading, limit: float, meter: Meter
) -> tuple[bool, float]:
    """Return whether the relaxation was solved below `limit`, and its bound. Close the places that would pass it."""
    rounds, rows = 0, board.rows
    while True:
        solved = optimise(board, places, tableau, limit + 2 * len(board.weight) * tableau.noise, meter)
        rounds += 1
        if not solved or not renew_lines(board, places, tableau, reading, rounds <= DROPPING_ROUNDS, meter):
            break
    fill(rows.price[: rows.size], 0.0)
    for line in range(len(board.weight), tableau.size):
        rows.price[tableau.row[line]] += sound(tableau.price[line])
    bound, size = appraise(model, board, places, meter), 0
    if not (solved and bound < limit):
        return False, bound
    for place in range(places.size):
        places.item[size], places.rank[size] = places.item[place], places.rank[place]
        places.excess[size], places.share[size] = places.excess[place], places.share[place]
        tableau.reduced[size] = tableau.reduced[place]
        size += int(bound + places.excess[place] < limit or tableau.reduced[place] < tableau.noise)
    places.size = size
    index_items(places)
    return True, bound


@record
class Tree:
    """A search for lists that lose less than `hope`."""

    hope: float
    closed: float  # the least loss in the subproblems that are done with
    waiting: list[PlaceNode]
    memory: int
    tableau: Tableau
    spent: int
    spent_on_beams: int
    spent_on_polish: int
    beams: int
    width: float  # of the next beam


@allocating
def new_tree(board: Board, places: Places, goal: Goal, bound: float, hope: float, capacity: int, meter: Meter) -> Tree:
    """Start from places whose prices prove `bound`."""
    tableau = new_tableau(board, places, capacity, bound, NOISE * tolerance(goal, hope) / len(board.weight))
    spend(meter, 3000 + tableau.size**2)
    waiting = [save(board, places, tableau, bound, (FREE, 0, 0.0))]
    return Tree(
        hope=hope,
        closed=hope,
        waiting=waiting,
        memory=0,
        tableau=tableau,
        spent=0,
        spent_on_beams=0,
        spent_on_polish=0,
        beams=0,
        width=FIRST_WIDTH,
    )


@allocating
def least_loss(tree: Tree) -> float:
    least = tree.closed
    for node in tree.waiting:
        least = min(least, node.bound)
    return least


@allocating
def _take_node(tree: Tree, limit: float) -> PlaceNode:
    waiting, best = tree.waiting, len(tree.waiting) - 1
    for index in range(best if tree.memory < MOST_BYTES else 0):
        best = index if waiting[index].bound < waiting[best].bound else best
    node = waiting[best]
    node.side, node.sides_left = UP + DOWN - node.side, node.sides_left - 1
    if node.sides_left == 0 or node.group == FREE or node.bound >= limit:
        waiting[best] = waiting[-1]
        waiting.pop()  # numba's `pop(index)` would free a record twice
        tree.memory -= 8 * node.inverse.size + 16 * len(node.item)
    return node


@kernel
def round_off(model: Model, board: Board, places: Places, draft: Draft, sweeps: int, meter: Meter) -> None:
    """Order the items as the relaxed solution does, and repair that list for so many `sweeps`."""
    items, k = model.items, len(board.weight)
    for item in range(len(items.score)):
        draft.priority[item] = 1e-3 * items.score[item]
    for place in range(places.size):
        draft.priority[places.item[place]] += places.share[place] * (k - model.positions.at_rank[places.rank[place]])
    for item in range(1, len(items.score)):  # the better items of a class go first
        slot, priority = item, draft.priority[item]
        while slot > items.start[items.cls[item]] and draft.priority[slot - 1] < priority:
            draft.priority[slot], slot = draft.priority[slot - 1], slot - 1
        draft.priority[slot] = priority
    fill(draft.price, 0.0)
    for row in range(board.first_total, board.first_split):
        floor = (board.rows.group[row] - floor_group(model, 0)) // GROUPS_PER_FLOOR
        if floor >= 0 and model.floors.on_exposure[floor] and not board.rows.implied[row]:
            draft.price[floor] = board.rows.price[row]
    set_bonuses(model, draft.price, draft.bonus, meter)
    spend(meter, 4 * len(items.score) + 2 * places.size)
    if fill_greedily(model, draft, draft.priority, 0.0, False, meter):
        polish(model, draft, sweeps, meter)


@allocating
def grow(
    model: Model, board: Board, places: Places, reading: Reading, tree: Tree, draft: Draft, goal: Goal, meter: Meter
) -> None:
    """Search one more subproblem."""
    tableau, k, limit, start = tree.tableau, len(board.weight), min(tree.hope, cutoff(goal, draft)), meter.spent
    node = _take_node(tree, limit)
    if node.bound >= limit:
        tree.closed = min(tree.closed, node.bound)
        return
    descend(board, places, tableau, node)
    spend(meter, 3000 + 2 * len(tree.waiting) + tableau.size**2 // 2 + 4 * places.size)
    solved, proven = _relax(model, board, places, tableau, reading, limit, meter)
    bound, group, rank, count = max(node.bound, proven), FREE, 0, 0.0
    if node.group != FREE:
        moved = node.count - np.floor(node.count) if node.side == DOWN else np.ceil(node.count) - node.count
        learn(reading, node.group, node.rank, node.side, (min(bound, limit) - node.bound) / max(moved, 0.01))
    if solved:
        tree.closed = min(tree.closed, limit)  # for the places that were closed
        group, rank, count, settled = choose_split(board, places, reading, FIRST_GUESS * goal.stake / k, meter)
        spent, before = tree.spent + meter.spent - start, meter.spent
        share = URGENT_POLISH_SHARE if draft.best_loss >= draft.poor_loss else POLISH_SHARE
        if group == FREE or (draft.best_loss > tree.hope and tree.spent_on_polish < share * spent):
            round_off(model, board, places, draft, 0 if group == FREE else POLISH_SWEEPS, meter)
            tree.spent_on_polish, before = tree.spent_on_polish + meter.spent - before, meter.spent
        due = group == FREE or (settled and tree.spent_on_beams <= BEAM_SHARE * spent)
        if due and bound < cutoff(goal, draft):
            reach = min(cutoff(goal, draft), limit + BEYOND_HOPE * min(limit, goal.stake))
            loyalty = (SLIGHT_LOYALTY if tree.beams % 2 else LOYALTY) * (limit - proven) / k
            width = int(tree.width)
            bound = max(bound, run_beam(model, board, places, draft, proven, reach, width, 0, loyalty, 0.0, meter))
            tree.spent_on_beams, tree.beams = tree.spent_on_beams + meter.spent - before, tree.beams + 1
            tree.width = min(tree.width * WIDENING, MOST_WIDTH)
    full = board.rows.size == len(board.rows.limit) or tableau.size == len(tableau.row)
    if group == FREE or full or bound >= min(limit, cutoff(goal, draft)):
        tree.closed = min(tree.closed, bound)
    else:
        tree.waiting.append(save(board, places, tableau, bound, (group, rank, count)))
        tree.memory += 8 * tableau.size**2 + 16 * places.size
    tree.spent += meter.spent - start
