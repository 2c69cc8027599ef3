"""Which candidates belong to which subjects, at a cost that does not grow with the number of accounts."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, NamedTuple, Protocol

import numpy as np

from fairslate.domain.columns import Cell, Column, Mask, Positions
from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.groups import Groups
from fairslate.domain.items import ID, NO_ROW, ItemId
from fairslate.domain.values import without_spare_zeros
from fairslate.ledger.arrays import NONE, Floats, Numbers

_LOOK_CLOSER = -1  # for a cell with several values, or with one that may need an account


class Page(Protocol):
    """What the pacer sees of a request."""

    k: int
    ids: Sequence[ItemId]
    scores: Floats
    weights: Floats
    weight_list: list[float]
    groups: Groups
    unknown_ids: list[ItemId]

    @property
    def eligible(self) -> Mask | None: ...

    @property
    def objective(self) -> Floats: ...

    def source_of(self, attribute: str | None) -> tuple[Column | None, Positions | None]:
        """The column of an attribute (None: the labels), and the candidates' rows in it if it is a collection's."""


class Division(NamedTuple):
    """The values of an attribute (None: the labels), among the items that are inside any of some groups, or all."""

    attribute: str | None
    inside: tuple[str, ...] = ()

    def group(self, value: str) -> str:
        return value if self.attribute is None else f"{self.attribute}={value}"

    def key(self, value: str) -> Key:
        return (self.inside, self.group(value)) if self.inside else self.group(value)


Key = str | tuple[tuple[str, ...], str]  # of a subject: a group's name, or the part of it that is inside other groups


class Members(NamedTuple):
    """The candidate at `places[i]` is in `subjects[i]`."""

    places: Numbers
    subjects: Numbers


NOBODY = Members(np.zeros(0, np.int64), np.zeros(0, np.int64))


class Newcomer(NamedTuple):
    """A candidate with a value that is due an account in some contract and has none there."""

    place: int
    division: Division
    value: str
    is_member: bool  # of a subject already, for another contract


class _CodeMap(NamedTuple):
    """The subject of each of a column's cells."""

    column: Column
    subjects: Numbers
    is_empty: bool
    is_plain: bool  # no cell needs a closer look


class Finder:
    """Finds the subjects of one division. With `takes_all`, each of its values is due an account."""

    def __init__(self, division: Division) -> None:
        self.division = division
        self.takes_all = False
        self.subjects: dict[Cell, int] = {(): NONE}
        self.welcomed: dict[Cell, int] = {(): NONE}  # those that have all the accounts that they are due
        self._stored: _CodeMap | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_stored": None}

    def find(self, page: Page, newcomers: list[Newcomer]) -> Members | None:
        attribute, inside = self.division
        column, rows = page.source_of(attribute)
        if column is None and attribute != ID:
            return None
        among = members_of(page.groups, inside).nonzero()[0] if inside else None
        if column is None:
            ids = page.ids if among is None else map(page.ids.__getitem__, among.tolist())
            column, rows = Column.of(list(map(str, ids))), None
        if (known := self._code_map(column, is_stored=rows is not None)).is_empty:
            return None
        codes, by_code = column.codes if rows is None else column.codes.take(rows), known.subjects
        if rows is not None and page.unknown_ids:
            codes = codes * (rows != NO_ROW)
        if among is not None and len(codes) > len(among):
            codes = codes.take(among)
        subjects = by_code.take(codes)
        places = subjects.nonzero()[0]
        if not len(places):
            return None
        subjects = subjects.take(places)
        if not known.is_plain and subjects.min() == _LOOK_CLOSER:
            cells = [(at, codes[at]) for at in places[subjects == _LOOK_CLOSER].tolist()]
            pairs = self._look_closer(cells, column, by_code, among, newcomers)
            plain = subjects != _LOOK_CLOSER
            places, subjects = np.concatenate(([places[plain], subjects[plain]], pairs.T), axis=1)
        return Members(places if among is None else among[places], subjects)

    def _code_map(self, column: Column, is_stored: bool) -> _CodeMap:
        """A collection's column comes again and again, so its map is kept."""
        if (stored := self._stored) and stored.column is column:
            return stored
        cells = column.cells
        if len(cells) == 1:
            return _CodeMap(column, NOBODY.subjects, is_empty=True, is_plain=True)
        known, unknown = (self.welcomed, _LOOK_CLOSER) if self.takes_all else (self.subjects, NONE)
        by_code = np.fromiter(map(known.get, cells, repeat(unknown)), np.int64, len(cells))
        if not self.takes_all and max(map(len, cells)) > 1:
            several = [code for code, cell in enumerate(cells) if len(cell) > 1]
            by_code[[code for code in several if not known.keys().isdisjoint(zip(cells[code]))]] = _LOOK_CLOSER
        if not self.takes_all and "." in "".join(chain.from_iterable(cells)):
            for number, forms in column.with_spare_zeros().items():  # `stock=0` also finds `0.00`
                for form in forms if (number,) in self.subjects else ():
                    by_code[column.holders[form]] = _LOOK_CLOSER
        found = _CodeMap(column, by_code, is_empty=not by_code.any(), is_plain=by_code.min() != _LOOK_CLOSER)
        if is_stored:
            self._stored = found
        return found

    def _look_closer(
        self,
        cells: list[tuple[int, int]],
        column: Column,
        by_code: Numbers,
        among: Numbers | None,
        newcomers: list[Newcomer],
    ) -> Numbers:
        pairs = []
        for at, code in cells:
            for value in (cell := column.cells[code]):
                subject = self.subjects.get((value,))
                if subject is None and not self.takes_all:
                    subject = self.subjects.get((without_spare_zeros(value),))
                if subject:
                    pairs.append((at, subject))
                if self.takes_all and (value,) not in self.welcomed:
                    place = at if among is None else int(among[at])
                    newcomers.append(Newcomer(place, self.division, value, is_member=bool(subject)))
                elif subject and len(cell) == 1:
                    by_code[code] = subject
        return np.array(pairs, np.int64).reshape(-1, 2)


def members_of(groups: Groups, names: Sequence[str]) -> Mask:
    """The items in any of the groups. A contract's name that a list cannot resolve has no member in that list."""
    inside, unmatched = np.zeros(len(groups.table), np.bool_), dict(groups.lookup.unmatched)
    for name in names:
        with suppress(InvalidRequestError):
            inside |= groups.members(name)
    groups.lookup.unmatched = unmatched  # those are the caller's own names
    return inside
