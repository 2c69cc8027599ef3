"""The inverted index of a segment: built from texts, or merged from other segments without analysing again."""

import mmap
from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairslate.catalog.index.analysis import Analyser, chunks_of
from fairslate.catalog.index.arrays import Ints, Longs
from fairslate.catalog.index.keys import Keys, encode_lines

_CHUNKS_IN_A_BATCH = 1 << 20


class Postings(NamedTuple):
    """Term t is in `rows[offsets[t]:offsets[t + 1]]`, in no particular order, `counts` times in each."""

    offsets: Longs
    rows: Ints
    counts: Ints

    @classmethod
    def sized(cls, sizes: Longs) -> Postings:
        offsets = offsets_of(sizes)
        return cls(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int32))


def offsets_of(sizes: Longs | Sequence[int]) -> Longs:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


class _ChunkTerms(dict[bytes, int]):
    """Numbers each distinct chunk of text as it is met. Chunk c holds `terms[offsets[c]:offsets[c + 1]]`."""

    def __init__(self, analyse: Analyser) -> None:
        self._analyse = analyse
        self.vocabulary: dict[str, int] = {}
        self.offsets = array("q", [0])
        self.terms = array("i")

    def __missing__(self, chunk: bytes) -> int:
        for term in self._analyse(chunk.decode()):
            self.terms.append(self.vocabulary.setdefault(term, len(self.vocabulary)))
        self.offsets.append(len(self.terms))
        number = self[chunk] = len(self)
        return number


class _Batch(NamedTuple):
    """Row `first_row + i` has `terms[offsets[i]:offsets[i + 1]]`, each `counts` times."""

    first_row: int
    offsets: Longs
    terms: NDArray[np.unsignedinteger]
    counts: NDArray[np.unsignedinteger]


def _set_aside(values: Ints) -> NDArray[np.unsignedinteger]:
    """A narrow copy in pages of its own, which go back to the system when freed; the C allocator would keep them."""
    kind = np.min_scalar_type(values.max(initial=0))
    copy = np.ndarray(len(values), kind, mmap.mmap(-1, len(values) * kind.itemsize + 1))
    copy[:] = values
    return copy


class PostingsBuilder:
    """Takes each row's text in turn and keeps only its term counts."""

    def __init__(self, analyse: Analyser) -> None:
        self._chunks = _ChunkTerms(analyse)
        self._waiting: list[int] = []
        self._text_offsets = [0]
        self._batches: list[_Batch] = []
        self._lengths = array("i")

    def add(self, text: str | None) -> None:
        if text:
            self._waiting += map(self._chunks.__getitem__, chunks_of(text))
        self._text_offsets.append(len(self._waiting))
        if len(self._waiting) >= _CHUNKS_IN_A_BATCH:
            self._count_waiting()

    def finish(self) -> tuple[Keys, Postings, Ints]:
        """The terms, their postings and each text's number of terms."""
        from fairslate.catalog.index import kernels

        self._count_waiting()
        vocabulary = Keys.from_lines(encode_lines(self._chunks.vocabulary))
        sizes = np.zeros(len(vocabulary), np.int64)
        for batch in self._batches:
            np.add.at(sizes, batch.terms, 1)
        postings = Postings.sized(sizes)
        cursors = postings.offsets[:-1].copy()
        while self._batches:  # Each batch is freed as soon as it is copied.
            first_row, offsets, terms, counts = self._batches.pop()
            kernels.transpose(
                offsets, terms.astype(np.int32), counts.astype(np.int32), first_row, cursors, *postings[1:]
            )
        return vocabulary, postings, np.array(self._lengths, np.int32)

    def _count_waiting(self) -> None:
        from fairslate.catalog.index import kernels

        chunks = np.fromiter(self._waiting, np.int32, len(self._waiting))
        text_offsets = np.array(self._text_offsets, np.int64)
        self._waiting, self._text_offsets = [], [0]
        chunk_offsets = np.frombuffer(self._chunks.offsets, np.int64)
        chunk_terms = np.frombuffer(self._chunks.terms, np.int32)
        last_seen = np.full(len(self._chunks.vocabulary), -1, np.int64)
        terms, counts = np.empty((2, np.diff(chunk_offsets)[chunks].sum()), np.int32)
        offsets, lengths = np.empty_like(text_offsets), np.empty(len(text_offsets) - 1, np.int32)
        used = kernels.count_terms(
            chunks, text_offsets, chunk_offsets, chunk_terms, last_seen, offsets, terms, counts, lengths
        )
        self._batches.append(_Batch(len(self._lengths), offsets, _set_aside(terms[:used]), _set_aside(counts[:used])))
        self._lengths.frombytes(lengths.tobytes())


def merge_postings(
    old_terms: Keys, old: Postings, old_rows: Ints, new_terms: Keys, new: Postings, new_rows: Ints
) -> tuple[Keys, Postings]:
    """Join two indexes, giving their rows the numbers in `old_rows` and `new_rows`, where -1 drops a row."""
    from fairslate.catalog.index import kernels

    new_numbers = old_terms.find_lines(new_terms.lines, len(new_terms))
    unseen = new_numbers < 0
    total = len(old_terms) + int(unseen.sum())
    new_numbers[unseen] = np.arange(len(old_terms), total)
    sources = (
        (*old, np.arange(len(old_terms), dtype=np.int32), old_rows),
        (*new, new_numbers, new_rows),
    )

    sizes = np.zeros(total, np.int64)
    nowhere = np.empty(0, np.int32)
    for source in sources:
        kernels.move_postings(*source, sizes, nowhere, nowhere)
    merged = Postings.sized(sizes)
    cursors = merged.offsets[:-1].copy()
    for source in sources:
        kernels.move_postings(*source, cursors, merged.rows, merged.counts)

    used = sizes > 0
    lines = old_terms.lines_where(used[: len(old_terms)]) + new_terms.lines_where(unseen & used[new_numbers])
    return Keys.from_lines(lines), merged._replace(offsets=offsets_of(sizes[used]))
