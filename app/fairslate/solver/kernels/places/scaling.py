"""One sweep of `smoothing`: the shares of each row's places are scaled until the row holds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairslate.solver.kernels.arrays import fill
from fairslate.solver.kernels.caps import WHOLE_LIST
from fairslate.solver.kernels.jit import inlined, kernel, record, summing
from fairslate.solver.kernels.meter import Meter, spend
from fairslate.solver.kernels.places.board import Board, item_row
from fairslate.solver.problem import Floats, Indices

MOST_SCALING = 20.0  # of a row, in one sweep
Singles = NDArray[np.float32]


@record
class Smoothing:
    """Arrays per rank are padded with zeros, to fill whole vector registers."""

    temperature: float
    stages: int  # so far
    bound: float  # about that of the last stage
    most_items: int  # on the shortlist, but for those with a price
    unrest: float  # the largest move of a price in the last sweep, in units of the temperature
    last_price: Floats  # per row
    ratio: Floats  # per row: exp(the move of its price in this stage / -T)
    most_ratio: Floats  # per row: the ratio at which its price would be 0
    resting: Indices  # per row: 1 if it, or all its group's windows, had slack and no price when last looked at
    everyone: Indices
    shortlist: Indices  # the items that are looked at in each stage
    shortlisted: int
    handicap: Floats  # per item: about the score that it lacks for a place that matters at this temperature
    item: Indices  # the items that take part
    size: int
    share: Singles  # those items x ranks
    member_start: Indices  # per group, and the end: where its items start in the next two
    member: Indices
    member_coefficient: Singles
    shapes: Singles
    load: Singles  # per rank
    factor: Singles  # per rank


@inlined
def decay(exponent: float) -> float:
    """About exp(-exponent), in a form that compiles to vector instructions."""
    value = 1.0 - exponent / 64 + exponent * exponent / 8192
    for _ in range(6):
        value *= value
    return value if exponent < 20.0 else 0.0


@inlined
def _scaling(board: Board, state: Smoothing, row: Any, total: float) -> float:
    """Return the factor that makes a row of ones hold, as far as its price allows, and book the price's move."""
    if state.most_ratio[row] == 0.0:
        state.most_ratio[row] = np.exp(min(board.rows.price[row] / state.temperature, 200.0))
    most = min(state.most_ratio[row] / state.ratio[row], MOST_SCALING)
    factor = min(max(board.rows.limit[row] / max(total, 1e-30), 1 / MOST_SCALING), most)
    state.ratio[row] *= factor
    state.unrest = max(state.unrest, abs(factor - 1.0))
    return float(factor)


@summing
def _add(target: Singles, source: Singles) -> None:
    for rank in range(len(source)):
        target[rank] += source[rank]


@summing
def _multiply(target: Singles, factors: Singles) -> float:
    """Return the sum of the products."""
    total = np.float32(0.0)
    for rank in range(len(factors)):
        target[rank] *= factors[rank]
        total += target[rank]
    return float(total)


@summing
def _moments(shares: Singles, shape: Singles) -> tuple[float, float]:
    first = second = np.float32(0.0)
    for rank in range(len(shape)):
        first += shares[rank] * shape[rank]
        second += shares[rank] * shape[rank] * shape[rank]
    return float(first), float(second)


@kernel
def _scale_ranks_and_items(board: Board, state: Smoothing) -> None:
    load = state.load
    fill(load, 1e-20)
    for number in range(state.size):
        _add(load, state.share[number])
    for rank in range(len(load)):
        load[rank] = np.float32(1.0) / load[rank]
    for number in range(state.size):
        total, row = _multiply(state.share[number], load), item_row(board, state.item[number])
        if total > 1.0 or board.rows.price[row] > 0.0 or state.ratio[row] < 1.0:
            factor = np.float32(_scaling(board, state, row, total))
            for rank in range(len(load)):
                state.share[number, rank] *= factor


@kernel
def _scale_windows(board: Board, state: Smoothing, group: int) -> int:
    """Return the work done."""
    rows, load, factor, first_row = board.rows, state.load, state.factor, board.window_row[group]
    members, shape = (
        state.member[state.member_start[group] : state.member_start[group + 1]],
        state.shapes[rows.shape[first_row]],
    )
    fill(load, 0.0)
    fill(factor, 1.0)
    for number in members:
        _add(load, state.share[number])
    _multiply(load, shape)
    total, scaled, window = 0.0, 0, np.uint64(board.window[group])
    for last in range(np.uint64(len(board.weight))):
        row = np.uint64(first_row) + last
        total += load[last] - (load[last - window] if last >= window else 0.0)
        if total > rows.limit[row] + 1e-5 or rows.price[row] > 0.0 or state.ratio[row] < 1.0:
            scaling = _scaling(board, state, row, total)
            for rank in range(np.uint64(rows.first[row]), last + np.uint64(1)):
                load[rank] *= scaling
                factor[rank] *= scaling if shape[rank] > 0.0 else 1.0
            total, scaled = total * scaling, scaled + 1
    for number in members[: len(members) if scaled else 0]:
        _multiply(state.share[number], factor)
    state.resting[first_row] = scaled == 0
    return int(30 + len(load) + len(members) * (6 + len(load) // 8) + scaled * (8 + board.window[group]))


@kernel
def _scale_total(board: Board, state: Smoothing, row: int) -> int:
    """Take one step of Newton's method on the row's price. Return the work done."""
    rows, factor = board.rows, state.factor
    group, shape = rows.group[row], state.shapes[rows.shape[row]]
    first, end = state.member_start[group], state.member_start[group + 1]
    excess, curvature, largest, heaviest = -rows.limit[row], 1e-100, 1e-9, 1e-9
    for entry in range(first, end):
        coefficient, (added, squares) = (
            state.member_coefficient[entry],
            _moments(state.share[state.member[entry]], shape),
        )
        excess, curvature = excess + coefficient * added, curvature + coefficient * coefficient * squares
        largest = max(largest, abs(coefficient))
    state.resting[row] = excess <= 0.0 and rows.price[row] == 0.0
    if state.resting[row]:
        return int(10 + (end - first) * (4 + len(shape) // 8))
    for weight in shape:
        heaviest = max(heaviest, abs(weight))
    largest = heaviest * (largest if first < end else 1.0)
    move = max(min(excess / curvature, 1.0 / largest), -1.0 / largest, -rows.price[row] / state.temperature)
    rows.price[row] = max(rows.price[row] + move * state.temperature, 0.0)
    state.unrest, coefficient = max(state.unrest, abs(move) * largest), np.float32(0.0)
    for entry in range(first, end):
        if state.member_coefficient[entry] != coefficient:
            coefficient = state.member_coefficient[entry]
            for rank in range(len(shape)):
                factor[rank] = decay(move * coefficient * shape[rank])
        _multiply(state.share[state.member[entry]], factor)
    return int(30 + 2 * len(shape) + (end - first) * (8 + len(shape) // 6))


@kernel
def sweep_rows(board: Board, state: Smoothing, meter: Meter) -> None:
    state.unrest, steps = 0.0, 100 + state.size * (16 + len(state.load) // 4) + len(board.window)
    _scale_ranks_and_items(board, state)
    for group, window in enumerate(board.window):
        if window != WHOLE_LIST and not state.resting[board.window_row[group]]:
            steps += _scale_windows(board, state, group)
    for row in range(board.first_total, board.rows.size):
        if not state.resting[row]:
            steps += _scale_total(board, state, row)
    spend(meter, steps)
