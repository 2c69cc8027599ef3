"""The groups of a prediction, laid out over one version of a collection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairslate.catalog.collection import Collection, Part
from fairslate.catalog.index.arrays import Ints, Longs, Mask
from fairslate.catalog.index.postings import offsets_of
from fairslate.catalog.index.summaries import NO_HISTOGRAMS, Membership, Source, tally
from fairslate.catalog.index.summary_kernels import COUNT, TERM
from fairslate.domain.columns import Column
from fairslate.domain.limits import Limits
from fairslate.prediction.kernels import Floats
from fairslate.prediction.query import Query


@dataclass(frozen=True, eq=False)
class Grouping:
    """Group g is `names[g]`. The number after the last stands for whatever belongs to none of them."""

    names: list[str]
    sizes: Longs
    membership: Membership
    sources: list[tuple[int, Source]]  # each with the number of its part
    parts: Sequence[Part]
    summarised: bool  # whether histograms spare `tally` a walk through the postings of frequent terms
    unmatched: Sequence[str] = ()  # the names and attributes behind it that no item has

    @cached_property
    def tokens(self) -> Floats:
        lengths = np.concatenate([part.segment.lengths * part.live for part in self.parts])
        return _totals(self.membership, lengths, len(self.names))

    def tally(self, query: Query) -> Ints:
        """Rows of (term, group, count, documents), term by term, highest count first. Deletions are negative rows."""
        found = [tally(query.term_ids[part], source) for part, source in self.sources]
        if len(found) == 1:
            return found[0]
        rows = np.concatenate(found)
        keys = (rows[:, TERM].astype(np.int64) << 32) - rows[:, COUNT]
        return rows.take(keys.argsort(kind="stable"), axis=0)

    def pairs(self, rows: Ints) -> tuple[Longs, Ints]:
        """Every membership of those rows, as its place in `rows` and its group."""
        codes, cell_offsets, cell_groups = self.membership
        cells = codes.take(rows)
        starts, ends = cell_offsets.take(cells), cell_offsets.take(cells + 1)
        places = np.arange(len(rows)).repeat(ends - starts)
        groups = cell_groups.take(np.arange(len(places)) + (ends - (ends - starts).cumsum()).take(places))
        return places, groups


def by_values(collection: Collection, attribute: str, name_of: Mapping[str | None, str]) -> Grouping:
    """Groups made of an attribute's values, each value in at most one. The value None is for items without any."""
    parts = collection.parts
    columns = [part.segment.attributes.get(attribute) or Column.blank(len(part.live)) for part in parts]
    names = list(dict.fromkeys(name_of.values()))
    number: dict[str | None, int] = {name: group for group, name in enumerate(names)}

    def groups_of(values: list[str]) -> Ints:
        return np.array([number.get(name_of.get(value), len(names)) for value in [*values, None]], np.int32)

    values, membership = Membership.of(_joined(columns))
    membership = membership._replace(cell_groups=groups_of(values).take(membership.cell_groups))
    sources, summarised = [], True
    for place, (part, column) in enumerate(zip(parts, columns, strict=True)):
        segment, own = part.segment, _of_part(membership, part)
        histograms = NO_HISTOGRAMS
        if attribute in segment.attributes:
            attribute_place = sorted(segment.attributes).index(attribute)
            histograms = segment.summaries.histograms(attribute_place, groups_of(sorted(column.holders)))
        summarised &= place > 0 or histograms is not NO_HISTOGRAMS
        sources.append((place, Source(segment.postings, own, histograms, len(names) + 1, sign=1)))
        if part.removed is not None:
            sources.append((place, Source(part.removed, own, NO_HISTOGRAMS, len(names) + 1, sign=-1)))
    sizes = _totals(membership, collection.live, len(names)).astype(np.int64)
    return Grouping(names, sizes, membership, sources, parts, summarised)


def of_members(
    collection: Collection, names: list[str], masks: Iterable[Mask], rest: str | None, limits: Limits
) -> Grouping:
    """Groups that may overlap, and one named `rest` for any items that are in none. The masks hold no dead row."""
    members, memberships, left = [], 0, collection.live.copy()
    for mask in masks:
        members.append(np.flatnonzero(mask).astype(np.int32))
        memberships += len(members[-1])
        limits.enforce("max_problem_size", memberships, "the items in the groups, added up")
        left[members[-1]] = False
    if rest is not None and left.any():
        names, members = [*names, rest], [*members, np.flatnonzero(left).astype(np.int32)]
    sizes = np.array([len(rows) for rows in members], np.int64)
    rows = np.concatenate(members)
    groups = np.arange(len(names), dtype=np.int32).repeat(sizes).take(rows.argsort(kind="stable"))
    total = len(collection.table)
    membership = Membership(np.arange(total, dtype=np.int32), offsets_of(np.bincount(rows, minlength=total)), groups)
    sources = [
        (place, Source(part.segment.postings, _of_part(membership, part), NO_HISTOGRAMS, len(names), sign=1))
        for place, part in enumerate(collection.parts)
    ]
    return Grouping(names, sizes, membership, sources, collection.parts, summarised=False)


def _joined(columns: list[Column]) -> Column:
    """Unlike the collection's table, this keeps what dead rows carried: it has to be taken out of the histograms."""
    joined = columns[0]
    for column in columns[1:]:
        joined = Column(
            np.concatenate((joined.codes, column.codes + len(joined.cells))), [*joined.cells, *column.cells]
        )
    return joined


def _of_part(membership: Membership, part: Part) -> Membership:
    return membership._replace(codes=membership.codes[part.first_row : part.first_row + len(part.live)])


def _totals(membership: Membership, amounts: Ints | Mask, groups: int) -> Floats:
    """Each group's sum of an amount per row."""
    codes, cell_offsets, cell_groups = membership
    by_cell = np.bincount(codes, amounts, len(cell_offsets) - 1)
    return np.bincount(cell_groups, by_cell.repeat(np.diff(cell_offsets)), groups)[:groups].astype(np.float64)
