"""A table's rows gathered into whole lists, in the order in which the lists first appear, in bounded memory."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairslate.offline.read.reader import encoded_ids, ids_in
from fairslate.offline.read.tables import Table
from fairslate.solver.problem import Indices

CHUNK_ROWS = 1 << 18
CHUNK_LISTS = 512
FEWEST_CHUNK_LISTS = 32
SORTED_ROWS = 1 << 20  # of a file whose lists are mixed, this many rows are in memory at once


class Chunk(NamedTuple):
    """Whole lists: the first sizes[0] rows belong to list_ids[0], and so on."""

    list_ids: pa.Array
    sizes: Indices
    rows: pa.Table


class Census(NamedTuple):
    list_ids: pa.Array
    sizes: Indices
    together: bool  # each list's rows are adjacent


def take_census(table: Table) -> Census:
    ids: list[pa.Array] = []
    sizes: list[Indices] = []
    runs, last = 0, None
    for batch in table.batches([table.parts["list_id"]], SORTED_ROWS):
        if batch.column(0).null_count:  # read again, so that the message can show the rest of the row
            for rows in table.batches(list(table.parts.values())):
                ids_in(rows, table.parts["list_id"])
        known, codes = encoded_ids(batch, table.parts["list_id"])
        starts = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))  # of the runs of one id
        runs += len(starts) - (known[codes[0]].as_py() == last)
        last = known[codes[-1]].as_py()
        appearing, totals = _merge([pa.array(codes.take(starts))], [np.diff(starts, append=len(codes))])
        ids.append(known.take(appearing))
        sizes.append(totals)
        if sum(map(len, ids)) > 4 * len(ids[0]):
            ids, sizes = ([merged] for merged in _merge(ids, sizes))
    list_ids, totals = _merge(ids, sizes)
    return Census(list_ids, totals, runs == len(list_ids))


def spans_of(census: Census, workers: int) -> list[tuple[int, int]]:
    """The lists of each chunk. A short file gets short chunks, so that every worker has several."""
    most_lists = min(max(len(census.sizes) // (4 * workers), FEWEST_CHUNK_LISTS), CHUNK_LISTS)
    return list(_spans(census.sizes, CHUNK_ROWS, most_lists))


def chunks_of(
    table: Table, columns: Sequence[str], census: Census, spans: Iterable[tuple[int, int]]
) -> Generator[Chunk, None, None]:
    batches = table.batches(columns, CHUNK_ROWS) if census.together else _regrouped(table, columns, census)
    with closing(batches):
        held = next(batches)
        for first, end in spans:
            count = int(census.sizes[first:end].sum())
            while len(held) < count:
                held = pa.concat_tables([held, next(batches)])
            yield Chunk(census.list_ids.take(np.arange(first, end)), census.sizes[first:end], held[:count])
            held = held[count:]


def chunk_of(list_ids: pa.Array, rows: pa.Table) -> Chunk:
    """Group rows that fit in memory."""
    encoded = list_ids.dictionary_encode()
    codes = encoded.indices.to_numpy()
    return Chunk(encoded.dictionary, np.bincount(codes), rows.take(_stable_order(codes)))


def _merge(ids: Iterable[pa.Array], sizes: list[Indices]) -> tuple[pa.Array, Indices]:
    encoded = pa.concat_arrays(ids).dictionary_encode()
    return encoded.dictionary, np.bincount(encoded.indices.to_numpy(), np.concatenate(sizes)).astype(np.int64)


def _spans(sizes: Indices, most_rows: int, most_lists: int) -> Iterator[tuple[int, int]]:
    ends = np.cumsum(sizes)
    first = 0
    while first < len(sizes):
        fitting = int(np.searchsorted(ends, ends[first] - sizes[first] + most_rows, side="right"))
        end = min(max(fitting, first + 1), first + most_lists)
        yield first, end
        first = end


def _regrouped(table: Table, columns: Sequence[str], census: Census) -> Generator[pa.Table, None, None]:
    """Deal the rows into files that each hold a range of the lists, then sort one file at a time."""
    spans = list(_spans(census.sizes, SORTED_ROWS, 1 << 16))  # so that a list's place in its file fits 16 bits
    counts = [end - first for first, end in spans]
    file_of = np.arange(len(spans), dtype=np.min_scalar_type(len(spans))).repeat(counts)
    place_of = np.concatenate([np.arange(count, dtype=np.uint16) for count in counts])
    with TemporaryDirectory(prefix="fairslate-") as scratch:
        for batch in table.batches([table.parts["list_id"], *columns], SORTED_ROWS):
            known, codes = encoded_ids(batch, table.parts["list_id"])
            lists = pc.index_in(known, census.list_ids).fill_null(0).to_numpy()  # no row has an id that is not found
            files, places = file_of[lists].take(codes), place_of[lists].take(codes)
            dealt = pa.table([places, *map(_unshared, batch.select(columns).columns)], ["place", *columns])
            dealt = dealt.take(_stable_order(files))
            for number, count in enumerate(np.bincount(files).tolist()):
                if count:
                    _append(Path(scratch, str(number)), dealt[:count])
                    dealt = dealt[count:]
        for number in range(len(spans)):
            rows = _read_and_remove(Path(scratch, str(number)))
            yield rows.remove_column(0).take(_stable_order(rows.column(0).to_numpy()))


def _unshared(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Or each piece dealt to a file would take a copy of the whole dictionary."""
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _stable_order(keys: Indices) -> Indices:
    return np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")  # a radix sort up to 16 bits


def _append(path: Path, rows: pa.Table) -> None:
    with path.open("ab") as file, pa.ipc.new_stream(file, rows.schema) as writer:
        writer.write(rows)


def _read_and_remove(path: Path) -> pa.Table:
    pieces = []
    with pa.OSFile(str(path)) as file:
        while file.tell() < file.size():
            pieces.append(pa.ipc.open_stream(file).read_all())
    path.unlink()
    return pa.concat_tables(pieces)
