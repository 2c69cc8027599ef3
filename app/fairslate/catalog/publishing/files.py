"""The published files that every process on a machine reads: a folder for each name, switched by one rename.

Readers take no lock and never ask the database. A writer adds files, renames the manifest over the old one and then
changes the generation, eight shared bytes that tell every reader to look at its manifests again.
"""

import hashlib
import mmap
import os
import secrets
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import filelock
import msgspec

from fairslate.catalog.index.arrays import ArrayFile
from fairslate.domain.errors import NotFoundError, StoreUnavailableError, listing, quoted

MANIFEST = "manifest"

# Windows refuses to replace or remove a file while a reader has it open, and to open it while that is being done.
IN_USE_SECONDS = 2.0 if os.name == "nt" else 0.0

_GENERATION_BYTES = 8


class Manifest(msgspec.Struct, frozen=True):
    """`body` is the store's for this version; `first_version` is the oldest that can be read."""

    name: str
    version: int
    stamp: str
    body: msgspec.Raw
    first_version: int
    files: dict[str, ArrayFile] = {}


class Generation:
    """Random rather than counted, so that writers of different names need no common lock."""

    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            if file.tell() < _GENERATION_BYTES:
                file.write(bytes(_GENERATION_BYTES))
                file.flush()
            self.shared = mmap.mmap(file.fileno(), _GENERATION_BYTES)

    def advance(self) -> None:
        self.shared[:] = secrets.token_bytes(_GENERATION_BYTES)


class _Opened[T](NamedTuple):
    generation: bytes
    sealed_manifest: bytes
    value: T


class PublishedFiles[T]:
    """`load` turns a folder's manifest into the object that readers get."""

    def __init__(
        self, kind: str, index_dir: Path, lock_dir: Path, generation: Generation, load: Callable[[Path, Manifest], T]
    ) -> None:
        self._kind = kind
        self._root = index_dir / kind
        self._lock_dir = lock_dir
        self._generation = generation
        self._load = load
        self._opened: dict[str, _Opened[T]] = {}
        self._listing = b"", ""

    def get(self, name: str) -> T:
        generation = self._generation.shared[:]
        opened = self._opened.get(name)
        if opened is None or opened.generation != generation:
            opened = self._opened[name] = self._open(name, generation, opened)
        return opened.value

    def refresh(self, name: str) -> None:
        """Open the newest version ahead of its first reader, and let go of the files of the last."""
        if (self.folder(name) / MANIFEST).exists():
            with suppress(NotFoundError, StoreUnavailableError):
                self.get(name)
        else:
            self._opened.pop(name, None)

    def names(self) -> list[str]:
        return sorted(manifest.name for folder in self.folders() if (manifest := read_manifest(folder)))

    def not_found(self, name: str) -> NotFoundError:
        generation = self._generation.shared[:]
        if self._listing[0] != generation:  # Any caller can ask for unknown names, and listing reads every manifest.
            self._listing = generation, listing(self.names())
        return NotFoundError(f"there is no {self._kind} {quoted(name)}; there are: {self._listing[1]}")

    def folder(self, name: str) -> Path:
        """Named by a hash: a name never becomes a path."""
        return self._root / hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:32]

    def folders(self) -> Iterator[Path]:
        return self._root.glob("*")

    @contextmanager
    def lock(self, folder: Path, seconds: float) -> Iterator[None]:
        """Held by whoever changes the folder. The system releases it when its process dies."""
        lock = filelock.FileLock(self._lock_dir / f"{self._kind}-{folder.name}")
        with lock.acquire(seconds, poll_interval=0.005):
            yield

    def prepare(self, manifest: Manifest) -> None:
        """Write the manifest aside, so that publishing it needs no more disk space."""
        write_sealed(self.folder(manifest.name) / f"{MANIFEST}.next", msgspec.json.encode(manifest))

    def publish(self, name: str) -> None:
        folder = self.folder(name)
        _once_free((folder / f"{MANIFEST}.next").replace, folder / MANIFEST)
        self._generation.advance()

    def withdraw(self, name: str) -> None:
        with suppress(FileNotFoundError):
            _once_free((self.folder(name) / MANIFEST).unlink)
        self._generation.advance()
        self._opened.pop(name, None)

    def mark_damaged(self, folder: Path) -> None:
        """Readers are refused, rather than told that the name is unknown, until it is rebuilt."""
        (folder / MANIFEST).write_bytes(b"")
        self._generation.advance()

    def _open(self, name: str, generation: bytes, known: _Opened[T] | None) -> _Opened[T]:
        folder = self.folder(name)
        failed = None
        while True:
            try:
                sealed = _once_free((folder / MANIFEST).read_bytes)
            except FileNotFoundError:
                self._opened.pop(name, None)
                raise self.not_found(name) from None
            except OSError as error:
                raise StoreUnavailableError(f"{self._kind} {quoted(name)} cannot be read: {error.strerror}") from error
            if known and known.sealed_manifest == sealed:
                return _Opened(generation, sealed, known.value)
            if sealed == failed:
                raise StoreUnavailableError(f"the files of {self._kind} {name!r} are damaged and will be rebuilt")
            with suppress(OSError):  # A writer may just have replaced these files; the next manifest then differs.
                manifest = msgspec.json.decode(_unseal(sealed), type=Manifest)
                return _Opened(generation, sealed, self._load(folder, manifest))
            failed = sealed


def read_manifest(folder: Path) -> Manifest | None:
    """None when it is missing or damaged."""
    try:
        return msgspec.json.decode(read_sealed(folder / MANIFEST), type=Manifest)
    except OSError:
        return None


def write_sealed(path: Path, content: bytes) -> None:
    """Write a small file whole or not at all, behind a checksum."""
    partial = path.with_name("partial")
    partial.write_bytes(_checksum_line(content) + content)
    _once_free(partial.replace, path)


def read_sealed(path: Path) -> bytes:
    return _unseal(_once_free(path.read_bytes))


def _once_free[T](operation: Callable[..., T], *paths: Path) -> T:
    give_up = time.monotonic() + IN_USE_SECONDS
    while time.monotonic() < give_up:
        with suppress(PermissionError):
            return operation(*paths)
        time.sleep(0.001)
    return operation(*paths)


def _unseal(sealed: bytes) -> bytes:
    content = sealed.partition(b"\n")[2]
    if not sealed.startswith(_checksum_line(content)):
        raise OSError("the file does not match its checksum")
    return content


def _checksum_line(content: bytes) -> bytes:
    return b"%08x\n" % zlib.crc32(content)
