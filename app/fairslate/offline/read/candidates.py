"""The candidates of each list in a chunk. They are checked a chunk at a time, which is far quicker than one by one."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from fairslate.domain.candidates import LARGEST_SCORE, Candidates
from fairslate.domain.columns import Column, LazyColumns, Mask, Positions
from fairslate.domain.items import ItemId, ItemTable
from fairslate.domain.limits import Limits
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.read.reader import Reader, encoded_ids
from fairslate.solver.problem import Floats

_FEW_CELLS = 8  # up to here, a list shares the chunk's cells whatever its length


class _Sound(Candidates):
    """Candidates that are known to pass the checks."""

    __slots__ = ("_table",)

    def __init__(self, ids: Sequence[ItemId], scores: Floats, labels: Column, attributes: Mapping[str, Column]) -> None:
        self.ids, self.scores, self._table = ids, scores, ItemTable(ids, labels, attributes)

    def table(self) -> ItemTable:
        return self._table


class ChunkCandidates:
    def __init__(self, chunk: Chunk, reader: Reader, limits: Limits) -> None:
        lists = np.arange(len(chunk.sizes), dtype=np.int32).repeat(chunk.sizes)
        owners = pa.DictionaryArray.from_arrays(lists, chunk.list_ids)
        rows = chunk.rows.add_column(0, reader.parts["list_id"], owners)  # for messages about a row
        known, codes = encoded_ids(rows, reader.parts["id"])
        distinct = known.dictionary_encode()
        self._distinct, self._codes = distinct.dictionary, distinct.indices.to_numpy().take(codes)
        self._ids = self._distinct.to_numpy(zero_copy_only=False).astype(object, copy=False)  # made once a chunk
        self._scores = reader.numbers(rows).copy()  # the kernels are compiled for arrays that can be written to
        self.labels = reader.labels(rows)
        self._attributes = reader.attribute_columns(rows)
        self._names, self._limits, self._chunk = reader.others, limits, chunk
        self._sound = (
            chunk.sizes.max(initial=0) <= limits.max_candidates
            and np.abs(self._scores).max(initial=0) <= LARGEST_SCORE
            and not _has_repeats(lists, self._codes)
        )

    def spans(self) -> Iterator[tuple[ItemId, int, int]]:
        """Each list's id, and where its rows start and end."""
        ends = np.cumsum(self._chunk.sizes).tolist()
        return zip(self._chunk.list_ids.to_pylist(), [0, *ends], ends, strict=False)

    def ids_at(self, rows: Positions, missing: Mask) -> pa.Array:
        return self._distinct.take(pa.array(self._codes.take(rows), mask=missing))

    def at(self, start: int, end: int) -> Candidates:
        """In a chunk with a fault, each list goes through the service's own checks, which name it."""
        columns = {name: _part(column, start, end) for name, column in self._attributes.items()}
        attributes = LazyColumns(lambda: self._names, columns.get)
        ids = self._ids.take(self._codes[start:end]).tolist()
        scores, labels = self._scores[start:end], _part(self.labels, start, end)
        if self._sound:
            return _Sound(ids, scores, labels, attributes)
        return Candidates(ids, scores, labels, attributes, limits=self._limits)


def _part(column: Column, start: int, end: int) -> Column:
    if len(column.cells) <= _FEW_CELLS:
        return Column(column.codes[start:end], column.cells)
    return column.take(np.arange(start, end))


def _has_repeats(lists: Positions, codes: Positions) -> bool:
    distinct = int(codes.max(initial=0)) + 1
    kind = np.min_scalar_type(distinct * (int(lists.max(initial=0)) + 1))  # narrow numbers sort faster
    pairs = lists.astype(kind) * distinct + codes.astype(kind)
    pairs.sort()
    return bool((pairs[1:] == pairs[:-1]).any())
