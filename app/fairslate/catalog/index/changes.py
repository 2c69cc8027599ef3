"""A large base segment and the changes since it was built, so that a small write costs little."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairslate.catalog.index.arrays import Arrays, Ints, Mask, nested, under
from fairslate.catalog.index.keys import Key
from fairslate.catalog.index.postings import Postings
from fairslate.catalog.index.segment import Segment, merge_segments
from fairslate.catalog.index.summaries import removed_postings

# Changes are merged into the base once they pass this share of its rows.
COMPACTION_SHARE = 1 / 16


class Changes(NamedTuple):
    """`delta` has the items written since, `dead` the base's rows that are gone, and `removed` their postings."""

    delta: Segment
    dead: Ints
    removed: Postings

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Changes:
        return cls(Segment(under("delta", arrays)), arrays["dead"], Postings(**under("removed", arrays)))

    @property
    def arrays(self) -> Arrays:
        return {**nested("delta", self.delta.arrays), "dead": self.dead, **nested("removed", self.removed._asdict())}


class Segments(NamedTuple):
    base: Segment
    changes: Changes | None = None

    def rows_to_rewrite(self, changed: int) -> int:
        """At most how many rows a write to so many ids has to index or merge into the base."""
        pending = len(self.changes.dead) + len(self.changes.delta) if self.changes else 0
        return changed + (len(self.base) if pending + 2 * changed > COMPACTION_SHARE * len(self.base) else 0)

    def updated(self, added: Segment, deleted: Sequence[Key] = ()) -> Segments:
        """The index without the `deleted` ids, and with the items of `added` in place of any with their ids."""
        gone = [*deleted, *added.ids[:]]
        live = _rows_without(self.base, gone)
        if self.changes:
            live[self.changes.dead] = False
            added = merge_segments(self.changes.delta, _rows_without(self.changes.delta, gone), added)
        dead = np.flatnonzero(~live).astype(np.int32)
        if not live.any():
            return Segments(added)
        if len(dead) + len(added) > COMPACTION_SHARE * len(self.base):
            return Segments(merge_segments(self.base, live, added))
        if self.changes and len(dead) == len(self.changes.dead):
            removed = self.changes.removed
        else:
            removed = removed_postings(*self.base.postings, live)
        return Segments(self.base, Changes(added, dead, removed))


def _rows_without(segment: Segment, ids: Sequence[Key]) -> Mask:
    rows = segment.ids.find(ids)
    kept = np.ones(len(segment), np.bool_)
    kept[rows[rows >= 0]] = False
    return kept
