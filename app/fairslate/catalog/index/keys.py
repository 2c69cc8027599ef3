"""A hash table of ids or terms in three flat arrays, so that it can be mapped from a file and shared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import msgspec
import numpy as np

from fairslate.catalog.index.arrays import Bytes, Hashes, Ints, Longs, Mask

Key = str | int

encode_lines = msgspec.json.Encoder(enc_hook=str).encode_lines  # The hook takes numpy's integers and strings.
_decoder = msgspec.json.Decoder()


class DuplicateKeyError(ValueError):
    def __init__(self, key: Key, first_row: int, second_row: int) -> None:
        super().__init__(f"{key!r} is at both {first_row} and {second_row}")
        self.key = key
        self.first_row = first_row
        self.second_row = second_row


@dataclass(frozen=True, eq=False)
class Keys(Sequence[Key]):
    """Each key is kept as a line of JSON, so it comes back as it was given; 7 and "7" are one key."""

    lines: Bytes
    offsets: Longs
    slots: Ints

    @classmethod
    def from_lines(cls, encoded: bytes) -> Keys:
        from fairslate.catalog.index import kernels

        lines = np.frombuffer(encoded, np.uint8)
        offsets, hashes = _scan(lines, encoded.count(b"\n"))
        slots = np.full(1 << (2 * len(hashes)).bit_length(), -1, np.int32)
        repeated = kernels.fill_slots(lines, offsets, hashes, slots)
        keys = cls(lines, offsets, slots)
        if repeated >= 0:
            raise DuplicateKeyError(keys[repeated], int(keys.find([keys[repeated]])[0]), repeated)
        return keys

    def find(self, keys: Sequence[Key]) -> Ints:
        """The row of each key, or -1."""
        return self.find_lines(np.frombuffer(encode_lines(keys), np.uint8), len(keys))

    def find_lines(self, lines: Bytes, count: int) -> Ints:
        from fairslate.catalog.index import kernels

        rows = np.empty(count, np.int32)
        kernels.find_lines(self.lines, self.offsets, self.slots, lines, rows)
        return rows

    def hashes(self) -> Hashes:
        """A number for each key that does not depend on its row or on the machine."""
        return _scan(self.lines, len(self))[1]

    def lines_where(self, kept: Mask) -> bytes:
        return self.lines[np.repeat(kept, np.diff(self.offsets))].tobytes()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, row: int) -> Key: ...
    @overload
    def __getitem__(self, row: slice) -> list[Key]: ...
    def __getitem__(self, row: int | slice) -> Key | list[Key]:
        if isinstance(row, slice):
            return _decoder.decode_lines(self.lines.data)[row]
        row = range(len(self))[row]
        key: Key = _decoder.decode(self.lines[self.offsets[row] : self.offsets[row + 1]].data)
        return key


def _scan(lines: Bytes, count: int) -> tuple[Longs, Hashes]:
    from fairslate.catalog.index import kernels

    offsets = np.empty(count + 1, np.int64)
    hashes = np.empty(count, np.uint64)
    kernels.hash_lines(lines, offsets, hashes)
    return offsets, hashes
