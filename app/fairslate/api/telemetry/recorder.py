"""Sampled requests, written by a thread to files of bounded total size. A slow disk costs samples, never time."""

import codecs
import logging
import secrets
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

import msgspec

from fairslate.service.samples import Sample
from fairslate.wire.requests import RecordedRequest

FLUSH_SECONDS = 0.2
MOST_PENDING_BYTES = 1 << 25
FILES = 16  # the oldest file goes to make room, so about this part of the recording at a time

_log = logging.getLogger(__name__)


class Recorder:
    """One for each web worker. They share the folder and its bound, and each writes files of its own."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._pending: deque[tuple[Sample, str]] = deque()
        self._added_bytes = self._taken_bytes = 0  # each is written by one thread
        self._current: dict[str, Path] = {}
        self._is_failing = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, name="record", daemon=True)

    def add(self, sample: Sample, request_id: str) -> None:
        if self._added_bytes - self._taken_bytes + _size_of(sample) <= MOST_PENDING_BYTES:
            self._added_bytes += _size_of(sample)
            self._pending.append((sample, request_id))
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(2)

    def _keep_flushing(self) -> None:
        while not self._closing.wait(FLUSH_SECONDS):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        held: dict[str, bytearray] = {}
        for _ in range(len(self._pending)):
            sample, request_id = self._pending.popleft()
            self._taken_bytes += _size_of(sample)
            line = _line(sample, request_id)
            if len(held.get(sample.policy, b"")) + len(line) > self._most_bytes // FILES and sample.policy in held:
                self._write(sample.policy, held.pop(sample.policy))
            if len(line) <= self._most_bytes:
                held.setdefault(sample.policy, bytearray()).extend(line)
        for policy, lines in held.items():
            self._write(policy, lines)

    def _write(self, policy: str, lines: bytearray) -> None:
        try:
            sizes = self._make_room(len(lines))
            path = self._current.get(policy)
            if path is None or path not in sizes or sizes[path] + len(lines) > self._most_bytes // FILES:
                path = self._current[policy] = self._folder / policy / f"{secrets.token_hex(8)}.jsonl"
                self._folder.mkdir(0o700, exist_ok=True)  # bodies may say what a person was shown
                path.parent.mkdir(exist_ok=True)
            with path.open("ab") as file:
                file.write(lines)
            self._is_failing = False
        except OSError as error:
            self._current.pop(policy, None)  # it may end in half a line
            if not self._is_failing:
                _log.warning("requests are not being recorded: %s", error)
            self._is_failing = True

    def _make_room(self, needed: int) -> dict[Path, int]:
        """Return the size of each file that is left."""
        found = []
        for path in self._folder.glob("*/*.jsonl"):
            with suppress(FileNotFoundError):  # another worker has just removed it
                found.append(((status := path.stat()).st_mtime_ns, path, status.st_size))
        sizes = {path: size for _, path, size in sorted(found)}
        excess = sum(sizes.values()) + needed - self._most_bytes
        for path in list(sizes):
            if excess <= 0:
                break
            path.unlink(missing_ok=True)
            excess -= sizes.pop(path)
        return sizes


def _size_of(sample: Sample) -> int:
    return len(sample.body) + len(sample.defaults)


def _line(sample: Sample, request_id: str) -> bytes:
    """In valid JSON a line break can only be white space."""
    body = sample.body.removeprefix(codecs.BOM_UTF8).replace(b"\n", b" ").replace(b"\r", b" ")
    recorded = RecordedRequest(
        time=sample.time, id=request_id, defaults=msgspec.Raw(sample.defaults), request=msgspec.Raw(body)
    )
    return msgspec.json.encode(recorded) + b"\n"
