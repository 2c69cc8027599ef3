"""A set of items as flat arrays. A segment never changes: it is built from items or merged from two others."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

import msgspec
import numpy as np

from fairslate.catalog.index.analysis import analyser
from fairslate.catalog.index.arrays import Arrays, Ints, Mask, nested, under
from fairslate.catalog.index.columns import ColumnBuilder, PackedColumn
from fairslate.catalog.index.keys import Keys, encode_lines
from fairslate.catalog.index.postings import Postings, PostingsBuilder, merge_postings
from fairslate.catalog.index.summaries import Summaries, summarise
from fairslate.domain.columns import Column, LazyColumns, cell_of
from fairslate.domain.items import StoredItem, id_order


class Segment:
    """`id_ranks` is each row's place when ids are sorted, and `lengths` its text's number of terms."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.ids = Keys(**under("ids", arrays))
        self.id_ranks: Ints = arrays["id_ranks"]
        self.terms = Keys(**under("terms", arrays))
        self.postings = Postings(**under("postings", arrays))
        self.lengths: Ints = arrays["lengths"]
        self.summaries = Summaries.from_arrays(under("summaries", arrays))
        self.packed_labels = PackedColumn(**under("labels", arrays))
        self.packed_attributes = {
            name: PackedColumn(*(arrays[f"attribute{number}.{field}"] for field in PackedColumn._fields))
            for number, name in enumerate(msgspec.json.decode(arrays["attribute_names"].data))
        }
        self.attributes = _unpacked(self.packed_attributes, len(self))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def labels(self) -> Column:
        return self.packed_labels.unpack(len(self))


def build_segment(items: Iterable[StoredItem], language: str) -> Segment:
    """Reads the items once and holds on to none. Raises `DuplicateKeyError` for a repeated id."""
    postings = PostingsBuilder(analyser(language))
    labels = ColumnBuilder()
    attributes: dict[str, ColumnBuilder] = defaultdict(ColumnBuilder)
    ids = []
    for row, item in enumerate(items):
        ids.append(item.id)
        postings.add(item.text)
        if item.groups is not None:
            labels.add(row, cell_of(item.groups))
        for name, value in (item.attributes or {}).items():
            if value is not None:
                attributes[name].add(row, cell_of(value))
    return _assemble(Keys.from_lines(encode_lines(ids)), *postings.finish(), labels, attributes)


def merge_segments(old: Segment, old_kept: Mask, new: Segment) -> Segment:
    """The kept rows of `old`, then all of `new`, which must share no id with them."""
    old_rows = np.where(old_kept, old_kept.cumsum() - 1, -1).astype(np.int32)
    new_rows = (np.arange(len(new)) + np.count_nonzero(old_kept)).astype(np.int32)
    labels = ColumnBuilder()
    attributes: dict[str, ColumnBuilder] = defaultdict(ColumnBuilder)
    for segment, rows in ((old, old_rows), (new, new_rows)):
        labels.add_column(segment.packed_labels, rows)
        for name, column in segment.packed_attributes.items():
            attributes[name].add_column(column, rows)
    return _assemble(
        Keys.from_lines(old.ids.lines_where(old_kept) + new.ids.lines.tobytes()),
        *merge_postings(old.terms, old.postings, old_rows, new.terms, new.postings, new_rows),
        np.concatenate((old.lengths[old_kept], new.lengths)),
        labels,
        attributes,
    )


def _assemble(
    ids: Keys,
    terms: Keys,
    postings: Postings,
    lengths: Ints,
    labels: ColumnBuilder,
    attributes: Mapping[str, ColumnBuilder],
) -> Segment:
    columns = {name: column for name in sorted(attributes) if len((column := attributes[name].finish()).rows)}
    summaries = summarise(*postings, lengths, ids, _unpacked(columns, len(ids)))
    orders = list(map(id_order, ids[:]))
    id_ranks = np.empty(len(ids), np.int32)
    id_ranks[sorted(range(len(ids)), key=orders.__getitem__)] = np.arange(len(ids))
    arrays = {
        **nested("ids", vars(ids)),
        "id_ranks": id_ranks,
        **nested("terms", vars(terms)),
        **nested("postings", postings._asdict()),
        "lengths": lengths,
        **nested("summaries", summaries.arrays()),
        **nested("labels", labels.finish()._asdict()),
        "attribute_names": np.frombuffer(msgspec.json.encode(list(columns)), np.uint8),
    }
    for number, column in enumerate(columns.values()):
        arrays |= nested(f"attribute{number}", column._asdict())
    return Segment(arrays)


def _unpacked(columns: Mapping[str, PackedColumn], size: int) -> LazyColumns:
    return LazyColumns(columns.keys, lambda name: columns[name].unpack(size) if name in columns else None)
