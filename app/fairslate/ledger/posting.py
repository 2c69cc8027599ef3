"""What one list leaves for the ledger."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairslate.domain.columns import Cell, Column, Mask, Positions
from fairslate.domain.items import ID
from fairslate.ledger.arrays import Floats, Numbers
from fairslate.ledger.kernels.counting import listed_members
from fairslate.ledger.members import NOBODY, Members, Newcomer, Page
from fairslate.ledger.watch import Steering, Watch

_NO_KEYS = np.zeros(1, object)


class StoredCells(NamedTuple):
    """A list's rows in a collection's column. Their values are looked up later, for many lists at once."""

    column: Column
    rows: Positions


class Lesson(NamedTuple):
    """What the pacer needs, beside the members, to learn from a list."""

    scores: Floats
    boosted: Floats
    eligible: Mask | None


class Posting(NamedTuple):
    """`listed` are the list's candidates, in order, and `weights` theirs, scaled so that the heaviest is 1."""

    policy: str
    version: int
    listed: Numbers
    weights: Floats
    exposure: float
    reported: dict[str, list[Cell] | StoredCells]  # for each attribute in `report_by`, the values at each rank
    members: Members = NOBODY
    keys: NDArray[Any] = _NO_KEYS  # of the members' subjects, by their numbers
    newcomers: Sequence[Newcomer] = ()
    lesson: Lesson | None = None
    caps_since: float = 0.0  # as in its watch

    def members_in(self, watch: Watch) -> Members:
        """By the numbers of this watch, which may be newer than the list's own, and with the newcomers."""
        if self.keys is watch.keys and not self.newcomers:
            return self.members
        new = [each for each in self.newcomers if not each.is_member]
        keys = self.keys.take(self.members.subjects).tolist() + [each.division.key(each.value) for each in new]
        places = np.concatenate((self.members.places, np.array([each.place for each in new], np.int64)))
        return Members(places, watch.subjects_of(keys))

    def impressions_in(self, watch: Watch) -> tuple[Numbers, Floats]:
        """The subject and the weight of each impression of a member."""
        if not len(self.listed):
            return NOBODY.subjects, self.weights
        return listed_members(*self.members_in(watch), self.listed, self.weights)

    def detached(self, with_lesson: bool) -> Posting:
        """Without the tables that it points into, so that it is small enough to pass to another process."""
        places, subjects = self.members
        if not with_lesson:
            is_listed = np.isin(places, self.listed)
            places, subjects = places[is_listed], subjects[is_listed]
        return self._replace(
            reported={name: cells_of(cells) for name, cells in self.reported.items()},
            members=Members(places, np.arange(len(places))),
            keys=self.keys.take(subjects),
            lesson=self.lesson if with_lesson else None,
        )


def cells_of(reported: list[Cell] | StoredCells) -> list[Cell]:
    if isinstance(reported, list):
        return reported
    column, rows = reported
    return list(map(column.cells.__getitem__, (column.codes.take(rows) * (rows >= 0)).tolist()))


def posting_for(
    page: Page, listed: Numbers, policy: tuple[str, int], report_by: Sequence[str], steering: Steering | None
) -> Posting:
    own = page.weight_list[: len(listed)]
    heaviest = max(own, default=0.0) or 1.0
    weights = page.weights if heaviest == 1 and len(listed) == len(page.weights) else np.array(own) / heaviest
    head = *policy, listed, weights, sum(own) / heaviest, {name: _reported(page, name, listed) for name in report_by}
    if steering is None or not len(listed):
        return Posting(*head)
    lesson = Lesson(page.scores, page.objective, page.eligible)
    return Posting(*head, steering.members, steering.watch.keys, steering.newcomers, lesson, steering.watch.caps_since)


def _reported(page: Page, attribute: str, listed: Numbers) -> list[Cell] | StoredCells:
    column, rows = page.source_of(attribute)
    if column is None:
        return [(str(page.ids[at]),) for at in listed.tolist()] if attribute == ID else []
    return column.cells_at(listed) if rows is None else StoredCells(column, rows.take(listed))
