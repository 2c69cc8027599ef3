"""The requests that a policy's `record` kept, as the lists of a job."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from fairslate.domain.errors import InvalidFileError, InvalidRequestError
from fairslate.domain.limits import Limits
from fairslate.offline.read.candidates import Entry, time_of
from fairslate.offline.read.grouping import CHUNK_LISTS, FEWEST_CHUNK_LISTS, Chunk
from fairslate.offline.read.layout import Layout
from fairslate.offline.read.sources import JSON, files_in, format_of, open_text
from fairslate.offline.read.tables import naming
from fairslate.wire.bodies import decode_recorded
from fairslate.wire.requests import RecordedRequest

CHUNK_BYTES = 1 << 23

_decoder = msgspec.json.Decoder(RecordedRequest)


def is_recording(path: Path) -> bool:
    with naming(path):
        files = [file for file in files_in(path) if format_of(file) in JSON and file.is_file()]
        if not files:
            return False
        with open_text(files[0], Layout(encoding="latin-1")) as stream:
            line = stream.readline(CHUNK_BYTES)
    return line.startswith('{"time":') and '"request":' in line


class RecordedLists:
    """In the order of their times. The lines are copied to `scratch`, as a running server removes old files."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self._copy = scratch / "requests"
        found: list[tuple[Any, str, int, int]] = []
        with self._copy.open("wb") as copy:
            for file in files_in(path):
                for request, line in _requests_in(file):
                    found.append((time_of(request.time), request.id, copy.tell(), copy.write(line)))
        if not found:
            raise InvalidFileError(f"{path}: it holds no whole request yet")
        found.sort()
        self._places = [(start, length) for _, _, start, length in found]
        self.ids = pa.array(_distinct(each[1] for each in found), pa.string())

    def spans(self, workers: int) -> list[tuple[int, int]]:
        fitting = CHUNK_BYTES * len(self.ids) // self._copy.stat().st_size + 1
        step = min(max(len(self.ids) // (4 * workers), FEWEST_CHUNK_LISTS), CHUNK_LISTS, fitting)
        return [(first, min(first + step, len(self.ids))) for first in range(0, len(self.ids), step)]

    def chunks(self, spans: Iterable[tuple[int, int]]) -> Iterator[Chunk]:
        with pa.OSFile(str(self._copy)) as copy:
            for first, end in spans:
                lines = [copy.read_at(length, start) for start, length in self._places[first:end]]
                ids = self.ids.take(np.arange(first, end))
                yield Chunk(ids, np.ones(len(ids), np.int64), pa.table({"line": lines}))


def recorded_entries(chunk: Chunk, limits: Limits) -> Iterator[Entry]:
    for list_id, line in zip(chunk.list_ids.to_pylist(), chunk.rows["line"].to_pylist(), strict=True):
        recorded = _decoder.decode(line)
        try:
            request = decode_recorded(recorded, limits)
        except InvalidRequestError as error:
            raise InvalidFileError(f"request {list_id}: {error.detail}") from None
        yield Entry(list_id, request.candidates, time_of(recorded.time), request.options)


def _requests_in(file: Path) -> Iterator[tuple[RecordedRequest, bytes]]:
    with naming(file), open_text(file, Layout(encoding="latin-1")) as stream:  # which leaves the bytes as they are
        for number, text in enumerate(stream, 1):
            try:
                yield _decoder.decode(line := text.encode("latin-1")), line
            except msgspec.DecodeError as error:
                if text.endswith("\n") and text.strip():  # or else the server is still writing it
                    raise InvalidFileError(f"line {number} is not a recorded request: {error}") from None


def _distinct(ids: Iterable[str]) -> list[str]:
    """The lists of a batch share its request id, and clients may repeat theirs."""
    counts: dict[str, int] = {}
    names = []
    for request_id in ids:
        counts[request_id] = count = counts.get(request_id, 0) + 1
        names.append(request_id if count == 1 else f"{request_id}#{count}")
    return names
