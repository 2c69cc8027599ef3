"""A table's rows gathered into whole lists, in the order in which the lists first appear, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairslate.domain.columns import Positions
from fairslate.offline.read.reader import encoded_ids, ids_in
from fairslate.offline.read.sources import ArrowFile, alongside
from fairslate.offline.read.tables import Table, joined
from fairslate.solver.problem import Indices

CHUNK_ROWS = 1 << 18
CHUNK_LISTS = 512
FEWEST_CHUNK_LISTS = 32
SORTED_ROWS = 1 << 20  # of a file whose lists are mixed, this many rows are sorted at once
_NUMBER = ""  # the column of each row's list, by number; no column of a file has this name


class Chunk(NamedTuple):
    """Whole lists: the first sizes[0] rows belong to list_ids[0], and so on."""

    list_ids: pa.Array
    sizes: Indices
    rows: pa.Table

    @classmethod
    def of(cls, list_ids: pa.Array, rows: pa.Table) -> Chunk:
        """Group rows that fit in memory."""
        encoded = list_ids.dictionary_encode()
        codes = encoded.indices.to_numpy()
        return cls(encoded.dictionary, np.bincount(codes), rows.take(_stable_order(codes)))


class Lists:
    """The ids and sizes of a table's lists, and their rows in chunks. An `order` of ids replaces the file's."""

    def __init__(self, table: Table, columns: Sequence[str], order: pa.Array | None = None) -> None:
        self._table, self._columns, self._key = table, columns, table.parts["list_id"]
        self._runs: list[ArrowFile] = []
        counted = self._count_adjacent()
        if counted is not None and (order is None or order.equals(counted[0])):
            self.ids, self.sizes = counted
        else:  # the first half of a merge sort
            self.ids, self.sizes = order, np.zeros(0, np.int64)
            self._runs = list(alongside(lambda rows: ArrowFile.of(table.scratch, _by_list(rows)), self._numbered()))

    def spans(self, workers: int) -> list[tuple[int, int]]:
        """The lists of each chunk. A short file gets short chunks, so that every worker has several."""
        most_lists = min(max(len(self.sizes) // (4 * workers), FEWEST_CHUNK_LISTS), CHUNK_LISTS)
        return list(_spans(self.sizes, CHUNK_ROWS, most_lists))

    def chunks(self, spans: Iterable[tuple[int, int]]) -> Iterator[Chunk]:
        batches = self._merged() if self._runs else self._table.batches(self._columns, CHUNK_ROWS)
        held = [next(batches)]
        for first, end in spans:
            count = int(self.sizes[first:end].sum())
            while (spare := sum(map(len, held)) - count) < 0:
                held.append(next(batches))
            cut = len(held[-1]) - spare
            yield Chunk(
                self.ids.take(np.arange(first, end)), self.sizes[first:end], joined([*held[:-1], held[-1][:cut]])
            )
            held = [held[-1][cut:]]

    def _count_adjacent(self) -> tuple[pa.Array, Indices] | None:
        """None, and soon, if some list's rows lie apart."""
        ids, sizes = [], []
        for batch in self._table.batches([self._key], CHUNK_ROWS):
            known, codes = self._owners(batch)
            starts = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))
            ids.append(known.take(codes.take(starts)))
            sizes.append(np.diff(starts, append=len(codes)))
            if len(ids).bit_count() == 1 and _totals(ids, sizes) is None:
                return None
        return _totals(ids, sizes)

    def _numbered(self) -> Iterator[pa.Table]:
        """The rows, with the number of each one's list added. Lists are counted as they come."""
        batches = self._table.batches([self._key, *self._columns], SORTED_ROWS)
        for batch, known, codes in alongside(lambda batch: (batch, *self._owners(batch)), batches):
            appearing = pc.unique(codes).to_numpy()
            encoded = pa.concat_arrays([self.ids or known[:0], known.take(appearing)]).dictionary_encode()
            self.ids, numbers = encoded.dictionary, np.zeros(len(known), np.int32)
            numbers[appearing] = encoded.indices.to_numpy()[-len(appearing) :]
            owners, earlier = numbers.take(codes), self.sizes
            self.sizes = np.bincount(owners, minlength=len(self.ids))
            self.sizes[: len(earlier)] += earlier
            yield batch.select(self._columns).append_column(_NUMBER, [owners])

    def _merged(self) -> Iterator[pa.Table]:
        for span in _spans(self.sizes, 2 * SORTED_ROWS, len(self.sizes)):
            runs, numbers = [run.read() for run in self._runs], np.array(span, np.int32)
            pieces = [run[slice(*run[_NUMBER].to_numpy().searchsorted(numbers))] for run in runs]
            yield _by_list(joined(pieces)).drop_columns(_NUMBER)

    def _owners(self, batch: pa.Table) -> tuple[pa.Array, Positions]:
        if batch[self._key].null_count:  # read again, so that the message can show the rest of the row
            for rows in self._table.batches(list(self._table.parts.values())):
                ids_in(rows, self._key)
        return encoded_ids(batch, self._key)


def _totals(ids: list[pa.Array], sizes: list[Indices]) -> tuple[pa.Array, Indices] | None:
    """From stretches of one id to lists, unless an id comes back after another."""
    encoded = pa.concat_arrays(ids).dictionary_encode()
    numbers = encoded.indices.to_numpy()
    if (np.diff(numbers) < 0).any():
        return None
    return encoded.dictionary, np.bincount(numbers, np.concatenate(sizes)).astype(np.int64)


def _spans(sizes: Indices, most_rows: int, most_lists: int) -> Iterator[tuple[int, int]]:
    ends = np.cumsum(sizes)
    first = 0
    while first < len(sizes):
        fitting = int(np.searchsorted(ends, ends[first] - sizes[first] + most_rows, side="right"))
        end = min(max(fitting, first + 1), first + most_lists)
        yield first, end
        first = end


def _by_list(rows: pa.Table) -> pa.Table:
    return rows.combine_chunks().take(_stable_order(rows[_NUMBER].to_numpy()))


def _stable_order(keys: Positions) -> Positions:
    """Sorting each key with its place packed in is several times quicker than a stable argsort."""
    packed = np.column_stack([np.arange(len(keys), dtype="<i4"), keys.astype("<i4", copy=False)])
    packed.view("<i8").sort(axis=0)
    return packed[:, 0]
