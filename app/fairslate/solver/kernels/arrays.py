"""Array basics. numba's own versions take seconds to compile, or sort more than is needed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairslate.solver.kernels.jit import allocating, inlined, kernel
from fairslate.solver.problem import Floats, Indices

Flags = NDArray[np.bool_]
Counts = NDArray[np.int16]
Numbers = NDArray[np.uint32]  # unsigned, so that indexing with them skips the test for negative indices

_MIXER = np.int64(0x2545F4914F6CDD1D)


@inlined
def mix(value: Any) -> int:
    """A hash, well enough spread that sums of hashes can stand for sets."""
    value = (value + 1) * _MIXER
    value = (value ^ ((value >> 31) & 0x1FFFFFFFF)) * _MIXER
    value = (value ^ ((value >> 29) & 0x7FFFFFFFF)) * _MIXER
    mixed: int = value ^ ((value >> 32) & 0xFFFFFFFF)
    return mixed


@inlined
def has_bit(words: Indices, number: Any) -> bool:
    return bool((words[np.uint64(number >> 6)] >> (number & 63)) & 1)


@inlined
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inlined
def fill(target: NDArray[Any], value: float) -> None:
    for index in range(len(target)):
        target[index] = value


@allocating
def integers(size: int, value: int) -> Indices:
    array = np.empty(size, np.int64)
    fill(array, value)
    return array


@allocating
def zeros(size: int) -> Floats:
    array = np.empty(size, np.float64)
    fill(array, 0.0)
    return array


@allocating
def zero_matrix(height: int, width: int) -> Floats:
    return zeros(height * width).reshape((height, width))


@allocating
def numbered(size: int) -> Indices:
    array = integers(size, 0)
    for index in range(size):
        array[index] = index
    return array


@inlined
def _behind(keys: Floats, first: int, second: int) -> bool:
    return bool((keys[first] < keys[second]) | ((keys[first] == keys[second]) & (first > second)))


@inlined
def sink(keys: Floats, heap: Indices, size: int, slot: int, index: int) -> None:
    """Put `index` at or below the slot of a heap that has its least key on top."""
    while 2 * slot + 1 < size:
        left = 2 * slot + 1
        child = left + int(_behind(keys, heap[min(left + 1, size - 1)], heap[left]))
        if not _behind(keys, heap[child], index):
            break
        heap[slot] = heap[child]
        slot = child
    heap[slot] = index


@inlined
def push(keys: Floats, heap: Indices, size: int, index: int) -> None:
    slot = size
    while slot and _behind(keys, index, heap[(slot - 1) // 2]):
        heap[slot] = heap[(slot - 1) // 2]
        slot = (slot - 1) // 2
    heap[slot] = index


@kernel
def heapify(keys: Floats, heap: Indices, size: int) -> None:
    for slot in range(size // 2 - 1, -1, -1):
        sink(keys, heap, size, slot, heap[slot])


@kernel
def select_best(keys: Floats, indices: Indices, count: int) -> None:
    """Move the `count` indices with the largest keys to the front, largest first; on ties the lower index wins."""
    if count == 0:
        return
    slot = 1
    while slot < len(indices) and _behind(keys, indices[slot], indices[min(slot, count) - 1]):
        slot += 1
    if slot == len(indices):  # candidates often arrive best first
        return
    heapify(keys, indices, count)
    for slot in range(count, len(indices)):
        index = indices[slot]
        if _behind(keys, indices[0], index):
            indices[slot] = indices[0]
            sink(keys, indices, count, 0, index)
    for size in range(count - 1, 0, -1):
        index, indices[size] = indices[size], indices[0]
        sink(keys, indices, size, 0, index)


@kernel
def bar_for(values: Floats, count: int) -> float:
    """Return a value that at most `count` of these are below, and as nearly that many as is quickly found."""
    low, high, below = np.inf, -np.inf, 0
    for value in values:
        low, high = min(low, value), max(high, value if value < np.inf else high)
    if len(values) <= count:
        return high + abs(high) + 1e-300
    for _ in range(40):
        middle, found = low + (high - low) * (0.5 if below else 0.25), 0
        for index in range(len(values)):
            found += int(values[index] < middle)
        low, high, below = (middle, high, found) if found <= count else (low, middle, below)
        if 8 * below >= 7 * count:
            break
    return low
