"""Labels and attributes as the index keeps them: only the rows that have a value, and each distinct cell once."""

from array import array
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from fairslate.catalog.index.arrays import Bytes, Ints
from fairslate.domain.columns import Cell, Column, Numbers, Positions

_decode_cells = msgspec.json.Decoder(list[Cell]).decode


class PackedColumn(NamedTuple):
    """Row `rows[i]` has cell `codes[i]` of the JSON list `cells`. The last two are `Column.numbers()`."""

    rows: Ints
    codes: Ints
    cells: Bytes
    numbers: NDArray[np.float64]
    number_codes: Positions

    def unpack(self, size: int) -> Column:
        codes = np.zeros(size, np.int32)
        codes[self.rows] = self.codes
        return Column(codes, _decode_cells(self.cells.data), (self.numbers, self.number_codes))


class ColumnBuilder:
    def __init__(self) -> None:
        self._rows = array("i")
        self._codes = array("i")
        self._cells: dict[Cell | None, int] = {None: 0}  # Nothing given is not the same as an empty list.

    def add(self, row: int, cell: Cell) -> None:
        self._rows.append(row)
        self._codes.append(self._cells.setdefault(cell, len(self._cells)))

    def add_column(self, column: PackedColumn, new_rows: Ints) -> None:
        """`new_rows` renumbers the column's rows, and drops those at -1."""
        rows = new_rows[column.rows]
        used, places = np.unique(column.codes[rows >= 0], return_inverse=True)
        cells = _decode_cells(column.cells.data)
        codes = np.array([self._cells.setdefault(cells[code], len(self._cells)) for code in used.tolist()], np.int32)
        self._rows.frombytes(rows[rows >= 0].tobytes())
        self._codes.frombytes(codes[places].tobytes())

    def finish(self) -> PackedColumn:
        codes = np.array(self._codes, np.int32)
        cells = [cell or () for cell in self._cells]
        encoded = np.frombuffer(msgspec.json.encode(cells), np.uint8)
        return PackedColumn(np.array(self._rows, np.int32), codes, encoded, *Column(codes, cells).numbers())


class JoinedColumn(Column):
    """A base's column without its dead rows, then a delta's.

    It copies what the base has already worked out, so the first request after a write stays quick.
    """

    def __init__(self, base: Column, dead: Ints, delta: Column) -> None:
        codes = np.concatenate((base.codes, np.where(delta.codes, delta.codes + len(base.cells), 0)))
        codes[dead] = 0
        cells = [*base.cells, *delta.cells]
        lost = np.unique(base.codes[dead])
        if len(lost):
            lost = lost[np.bincount(codes, minlength=len(cells))[lost] == 0]
        self._emptied = set(lost.tolist())
        for code in self._emptied:
            cells[code] = ()
        super().__init__(codes, cells)
        self._base = base
        self._delta = delta

    def near(self, value: str) -> str | None:
        found = self._delta.near(value)
        if found is None:
            found = self._base.near(value)
        return found if found is None or found in self.holders else super().near(value)

    def _find_holders(self) -> dict[str, list[int]]:
        holders = self._base.holders.copy()
        for value in {value for code in self._emptied for value in self._base.cells[code]}:
            holders[value] = [code for code in holders[value] if code not in self._emptied]
            if not holders[value]:
                del holders[value]
        for value, codes in self._delta.holders.items():
            holders[value] = [*holders.get(value, ()), *(code + len(self._base.cells) for code in codes)]
        return holders

    def numbers(self) -> Numbers:
        if self._numbers is None:
            (old, old_codes), (new, new_codes) = self._base.numbers(), self._delta.numbers()
            self._numbers = np.concatenate((old, new)), np.concatenate((old_codes, new_codes + len(self._base.cells)))
        return self._numbers
