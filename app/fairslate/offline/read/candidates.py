"""The candidates of each list in a chunk, whose columns are converted once for all of them."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fairslate.domain.candidates import Candidates
from fairslate.domain.columns import Column, LazyColumns, Mask, Positions
from fairslate.domain.items import ItemId
from fairslate.domain.limits import Limits
from fairslate.offline.read.grouping import Chunk
from fairslate.offline.read.reader import Reader, encoded_ids

_FEW_CELLS = 8  # up to here, a list shares the chunk's cells whatever its length


class ChunkCandidates:
    def __init__(self, chunk: Chunk, reader: Reader, limits: Limits) -> None:
        lists = np.arange(len(chunk.sizes), dtype=np.int32).repeat(chunk.sizes)
        owners = pa.DictionaryArray.from_arrays(lists, chunk.list_ids)
        rows = chunk.rows.add_column(0, reader.parts["list_id"], owners)  # for messages about a row
        known, codes = encoded_ids(rows, reader.parts["id"])
        distinct = known.dictionary_encode()
        self._distinct, self._codes = distinct.dictionary, distinct.indices.to_numpy().take(codes)
        self._ids = self._distinct.to_numpy(zero_copy_only=False).astype(object, copy=False)  # made once a chunk
        self._scores = reader.numbers(rows)
        self.labels = reader.labels(rows)
        self._attributes = reader.attribute_columns(rows)
        self._names, self._limits, self._chunk = reader.others, limits, chunk

    def spans(self) -> Iterator[tuple[ItemId, int, int]]:
        """Each list's id, and where its rows start and end."""
        ends = np.cumsum(self._chunk.sizes).tolist()
        return zip(self._chunk.list_ids.to_pylist(), [0, *ends], ends, strict=False)

    def ids_at(self, rows: Positions, missing: Mask) -> pa.Array:
        return self._distinct.take(pa.array(self._codes.take(rows), mask=missing))

    def at(self, start: int, end: int) -> Candidates:
        columns = {name: _part(column, start, end) for name, column in self._attributes.items()}
        attributes = LazyColumns(lambda: self._names, columns.get)
        ids = self._ids.take(self._codes[start:end]).tolist()
        scores, labels = self._scores[start:end], _part(self.labels, start, end)
        return Candidates(ids, scores, labels, attributes, limits=self._limits)


def _part(column: Column, start: int, end: int) -> Column:
    if len(column.cells) <= _FEW_CELLS:
        return Column(column.codes[start:end], column.cells)
    return column.take(np.arange(start, end))
