"""The candidates of each list in a chunk, whose columns are converted once for all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fairslate.domain.candidates import LARGEST_SCORE, Candidates
from fairslate.domain.columns import Column, Positions
from fairslate.domain.errors import InvalidFileError, InvalidRequestError, quoted
from fairslate.domain.items import ItemId
from fairslate.domain.limits import Limits
from fairslate.domain.values import instant_of, number_of
from fairslate.offline.read.grouping import Chunk, Lists
from fairslate.offline.read.reader import Reader, encoded_ids
from fairslate.offline.read.tables import Table
from fairslate.wire.requests import RerankOptions

_FEW_CELLS = 8  # up to here, a list shares the chunk's cells whatever its length


class Entry(NamedTuple):
    """One list of a file."""

    list_id: ItemId
    candidates: Candidates
    time: datetime | None = None
    own: RerankOptions | None = None  # what a recorded request added to its policy
    masked: int = 0  # rows left out for a score of -inf
    uneven: bool = False  # whether its ranks have gaps or repeats

    def depth(self, policy: RerankOptions) -> int:
        return (self.own and self.own.k) or policy.k or len(self.candidates.ids)


@dataclass(slots=True)
class _Ids(Sequence[ItemId]):
    """Most of a list's ids are never asked for."""

    known: list[ItemId]
    codes: Positions

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, place: Any) -> Any:
        return self.known[self.codes[place]]

    def __iter__(self) -> Iterator[ItemId]:
        return map(self.known.__getitem__, self.codes.tolist())


class _Sound(Candidates):
    """Of a chunk that has passed the checks as a whole, which is several times quicker."""

    def __init__(self, *columns: Any, limits: Limits) -> None:
        self.ids, self.scores, self._labels, self._attributes = columns


def entries_of(chunk: Chunk, reader: Reader, limits: Limits) -> Iterator[Entry]:
    """In the order of `rank` where that is read. Without a column of scores, each is 0."""
    lists = np.arange(len(chunk.sizes), dtype=np.int32).repeat(chunk.sizes)
    owners = pa.DictionaryArray.from_arrays(lists, chunk.list_ids, safe=False)
    rows = chunk.rows.add_column(0, reader.parts["list_id"], owners)  # for messages about a row
    ends = chunk.sizes.cumsum()
    times, last_times = (reader.texts(rows.take(places), "time") for places in (ends - chunk.sizes, ends - 1))
    if "rank" in reader.parts:  # a row without a rank or an id stands for an empty list
        blank = np.logical_and(*(rows[reader.parts[part]].is_null().to_numpy() for part in ("rank", "id")))
        rows, lists = rows.filter(~blank), lists[~blank]
    scores = reader.numbers(rows) if "score" in reader.parts else np.zeros(len(rows))
    masked = np.bincount(lists[scores == -np.inf], minlength=len(times))
    if "rank" in reader.parts or masked.any():
        order = np.lexsort((-scores, reader.numbers(rows, "rank"), lists)) if "rank" in reader.parts else None
        kept = np.flatnonzero(scores != -np.inf) if order is None else order[scores[order] != -np.inf]
        rows, lists, scores = rows.take(kept), lists[kept], scores[kept]
    known, codes = encoded_ids(rows, reader.parts["id"])
    ids, pairs = known.to_numpy(zero_copy_only=False).tolist(), np.sort(lists * np.int64(len(known)) + codes)
    is_sound = (pairs[1:] != pairs[:-1]).all() and (np.abs(scores) <= LARGEST_SCORE).all()
    kind = _Sound if is_sound and (chunk.sizes <= limits.max_candidates).all() else Candidates  # which names the fault
    labels, attributes = reader.labels(rows), reader.attribute_columns(rows)
    ranks = reader.numbers(rows, "rank") if "rank" in reader.parts else np.zeros(0)
    bounds = lists.searchsorted(np.arange(len(times) + 1, dtype=np.int32)).tolist()
    for place, list_id in enumerate(chunk.list_ids.to_pylist()):
        span = slice(bounds[place], bounds[place + 1])
        columns = {name: _part(column, span) for name, column in attributes.items()}
        try:
            candidates = kind(_Ids(ids, codes[span]), scores[span].copy(), _part(labels, span), columns, limits=limits)
            time = time_of(times[place]) if "time" in reader.parts else None
            if time and last_times[place] and abs(time_of(last_times[place]) - time) > timedelta(hours=1):
                raise InvalidFileError(
                    f"its rows have different times in {quoted(reader.parts['time'])}; a list has one"
                )
        except InvalidRequestError as error:
            raise InvalidFileError(f"list {quoted(list_id)}: {error.detail}") from None
        candidates.is_scored = "score" in reader.parts
        shifts = {rank - at for at, rank in enumerate(ranks[span].tolist())}  # ranks may count from 0 or from 1
        yield Entry(list_id, candidates, time, None, int(masked[place]), not (shifts <= {0} or shifts <= {1}))


def order_in_time(table: Table, reader: Reader) -> pa.Array:
    """The lists' ids, by the time of each one's first row."""
    lists = Lists(table, [table.parts["time"]])
    firsts = (chunk.rows.take(chunk.sizes.cumsum() - chunk.sizes) for chunk in lists.chunks(lists.spans(1)))
    times = [time_of(text).timestamp() for rows in firsts for text in reader.texts(rows, "time")]
    return lists.ids.take(np.argsort(times, kind="stable"))


def time_of(text: str | None) -> datetime:
    """An ISO date or instant, or Unix time in seconds or milliseconds. A small number, as 20270104, is neither."""
    unix = number_of(text or "")
    seconds = unix / 1e3 if unix > 1e11 else unix if unix >= 1e8 else instant_of(text or "")
    if not 0 <= seconds <= 1e11:
        raise InvalidFileError(f"the time {quoted(text)} is not such as 2027-01-31T09:30:00Z, nor Unix time")
    return datetime.fromtimestamp(seconds, UTC)


def _part(column: Column, span: slice) -> Column:
    if len(column.cells) <= _FEW_CELLS:
        return Column(column.codes[span], column.cells)
    return column.take(np.arange(span.start, span.stop))
