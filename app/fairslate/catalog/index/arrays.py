"""Named flat arrays in one file, which every process maps instead of loading."""

import mmap
import secrets
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Arrays = Mapping[str, NDArray[Any]]

_ALIGNMENT = 64
_BLOCK_BYTES = 1 << 20


class ArrayPlace(msgspec.Struct, frozen=True, array_like=True):
    name: str
    dtype: str
    shape: tuple[int, ...]
    start: int


class ArrayFile(msgspec.Struct, frozen=True):
    """Describes a file, which holds nothing but the arrays' bytes and is never changed."""

    name: str
    size: int
    checksum: int
    arrays: tuple[ArrayPlace, ...]

    @classmethod
    def write(cls, folder: Path, arrays: Arrays) -> ArrayFile:
        """Not synced to disk: after a power cut the checksum finds the damage, and the store has the record."""
        name = f"{secrets.token_hex(8)}.arrays"
        placements = []
        checksum = 0
        with (folder / name).open("wb") as file:
            for key, array in arrays.items():
                placements.append(ArrayPlace(key, array.dtype.str, array.shape, file.tell()))
                for content in (array.reshape(-1).view(np.uint8).data, bytes(-array.nbytes % _ALIGNMENT)):
                    file.write(content)
                    checksum = zlib.crc32(content, checksum)
            return cls(name, file.tell(), checksum, tuple(placements))

    def read(self, folder: Path) -> Arrays:
        with (folder / self.name).open("rb") as file:
            # A map keeps a file descriptor open, which thousands of small collections would exhaust.
            small = self.size < _BLOCK_BYTES
            content = file.read() if small else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if len(content) != self.size:
            raise OSError(f"index file {self.name} has {len(content)} bytes, not {self.size}")
        return {at.name: np.ndarray(at.shape, at.dtype, content, at.start) for at in self.arrays}

    def has_its_size(self, folder: Path) -> bool:
        try:
            return (folder / self.name).stat().st_size == self.size
        except FileNotFoundError:
            return False

    def is_intact(self, folder: Path) -> bool:
        checksum = 0
        try:
            with (folder / self.name).open("rb") as file:
                while block := file.read(_BLOCK_BYTES):
                    checksum = zlib.crc32(block, checksum)
        except OSError:
            return False
        return checksum == self.checksum


def nested(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """The inverse of `nested`."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
