"""One attribute, or the labels, of many items. Work is done once for each distinct cell, not once an item."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, compress, count, islice, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.domain.spelling import KnownNames, folded
from fairslate.domain.values import instant_of, number_of, stands_for_no_value, without_spare_zeros

Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]
Cell = tuple[str, ...]
Numbers = tuple[NDArray[np.float64], Positions]


def text_of(value: object) -> str:
    """The form in which values are compared and named: 1995, 1995.0 and "1995" are one value."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def cell_of(value: object) -> Cell:
    """The distinct values in what an item carries: nothing, one value or several."""
    if type(value) is str:
        return (value,)
    if isinstance(value, tuple | list):
        return tuple(dict.fromkeys([each if type(each) is str else text_of(each) for each in value]))
    return () if value is None else (text_of(value),)


class Memberships(NamedTuple):
    """Item i has values[g] for each g in groups[offsets[i]:offsets[i + 1]]. Values are sorted, and all in use."""

    values: list[str]
    offsets: NDArray[np.int64]
    groups: NDArray[np.int64]


class Column:
    """Item i has the values cells[codes[i]].

    Code 0 means that nothing was given, so cells[0] is empty. Cells may repeat, and some may be unused.
    """

    # Each is worked out when it is first needed.
    _holders: dict[str, list[int]] | None = None
    _distinct: Set[str] | None = None
    _folded: dict[str, str] | None = None
    _spare_zeros: dict[str, list[str]] | None = None
    _known_names: KnownNames | None = None
    _instants: Numbers | None = None

    def __init__(self, codes: NDArray[np.int32], cells: Sequence[Cell], numbers: Numbers | None = None) -> None:
        self.codes = codes
        self.cells = cells
        self._numbers = numbers

    @classmethod
    def blank(cls, size: int) -> Column:
        return cls(np.zeros(size, np.int32), [()])

    @classmethod
    def of(cls, values: Sequence[Any]) -> Column:
        """Encode what each item carries: None, a value, or a tuple of values."""
        if not values:
            return cls.blank(0)
        distinct: dict[Any, int] = defaultdict(count().__next__)
        codes = itemgetter(None, *values)(distinct)  # one pass in C; None comes first, so that its code is 0
        sent = list(islice(distinct, 1, None))
        if set(map(type, sent)) == {str}:
            return cls(_as_array(codes, len(sent))[1:], [(), *zip(sent)])
        cells = [(), *[value if type(value) is tuple else (value,) for value in sent]]
        if not set(map(type, chain.from_iterable(cells))) <= {str}:
            if any(0 in cell or 1 in cell for cell in cells):  # the dict may have taken True for 1
                return cls.of([None if value is None else cell_of(value) for value in values])
            cells = list(map(cell_of, cells))
        cells = [cell if len(cell) < 2 or len(set(cell)) == len(cell) else cell_of(cell) for cell in cells]
        return cls(_as_array(codes, len(sent))[1:], cells)

    @property
    def holders(self) -> dict[str, list[int]]:
        """For each value, the codes of the cells that hold it."""
        if self._holders is None:
            self._holders = self._find_holders()
        return self._holders

    @property
    def distinct(self) -> Set[str]:
        """The keys of `holders`, which are quicker to find alone."""
        if self._distinct is None:
            self._distinct = self._holders.keys() if self._holders else set(chain.from_iterable(self.cells))
        return self._distinct

    def sums(self, amounts: Mapping[str, float]) -> NDArray[np.float64]:
        """For each item, the sum of the amounts of its values."""
        each = np.fromiter(map(amounts.get, chain.from_iterable(self.cells), repeat(0.0)), np.float64)
        by_cell = np.bincount(np.arange(len(self.cells)).repeat(self._widths()), each, len(self.cells))
        return by_cell.astype(np.float64).take(self.codes)

    def near(self, value: str) -> str | None:
        """A value that differs from this one by case, surrounding space or Unicode form alone."""
        if self._folded is None:
            self._folded = {folded(known): known for known in self.holders}
        return self._folded.get(folded(value))

    def known_names(self) -> KnownNames:
        self._known_names = self._known_names or KnownNames(self.holders)
        return self._known_names

    def with_spare_zeros(self) -> dict[str, list[str]]:
        """For each whole number, the values that spell it with zeros after the point."""
        if self._spare_zeros is None:
            found: dict[str, list[str]] = {}
            for value in self.distinct if "." in "".join(self.distinct) else ():
                if value.endswith("0") and (number := without_spare_zeros(value)) != value:
                    found.setdefault(number, []).append(value)
            self._spare_zeros = found
        return self._spare_zeros

    def holding(self, *values: str) -> Mask:
        """The items that have any of the values."""
        holders = self.holders
        codes = [code for value in values for code in holders.get(value, ())]
        return self.coded(codes) if len(codes) != 1 else self.codes == codes[0]

    def coded(self, codes: list[int] | Positions) -> Mask:
        """The items whose cell is one of these."""
        chosen = np.zeros(len(self.cells), np.bool_)
        chosen[codes] = True
        return chosen.take(self.codes)

    def largest_numbers(self, where: str) -> NDArray[np.float64]:
        """For each cell, its largest value that is a number, or NaN."""
        numbers, codes = self.measures(where)
        largest = np.full(len(self.cells), np.nan)
        np.fmax.at(largest, codes, numbers)
        return largest

    def numbers(self) -> Numbers:
        """Each value of each cell as a number (NaN where it is none), and the code of its cell."""
        self._numbers = self._numbers or self._read_as(number_of)
        return self._numbers

    def measures(self, where: str, as_instants: bool = False) -> Numbers:
        """The numbers, or the same for instants. An item's value that is none is refused, unless it says "unknown"."""
        if as_instants:
            self._instants = self._instants or self._read_as(instant_of)
        measures, codes = (as_instants and self._instants) or self.numbers()
        unread = np.isnan(measures)
        if unread.any() and (unread := unread & np.isin(codes, self.codes)).any():
            for value in compress(chain.from_iterable(self.cells), unread.tolist()):
                if not stands_for_no_value(value):
                    kind = "an ISO date or instant" if as_instants else "a number"
                    raise InvalidRequestError(f"{where} has the value {quoted(value)}, which is not {kind}")
        return measures, codes

    def cells_at(self, items: Positions) -> list[Cell]:
        return [self.cells[code] for code in self.codes.take(items).tolist()]

    def values(self) -> list[str]:
        """The values that some item has, sorted."""
        return sorted(set(chain.from_iterable(compress(self.cells, np.bincount(self.codes).tolist()))))

    def sizes(self) -> dict[str, int]:
        """How many items have each value."""
        counts = np.bincount(self.codes)
        sizes: dict[str, int] = {}
        for cell, items in zip(self.cells, counts.tolist(), strict=False):
            for value in cell if items else ():
                sizes[value] = sizes.get(value, 0) + items
        return sizes

    def memberships(self) -> Memberships:
        values = self.values()
        number = dict(zip(values, count()))
        flat = np.fromiter(map(number.get, chain.from_iterable(self.cells), repeat(-1)), np.int64)
        if len(flat) == len(self.cells) - 1 and self.cells.count(()) == 1 and self.codes.all():  # one value an item
            return Memberships(values, np.arange(len(self.codes) + 1), flat.take(self.codes - 1))
        widths = self._widths()
        lengths = widths.take(self.codes)
        offsets = np.zeros(len(lengths) + 1, np.int64)
        lengths.cumsum(out=offsets[1:])
        shifts = (widths.cumsum().take(self.codes) - offsets[1:]).repeat(lengths)
        return Memberships(values, offsets, flat.take(shifts + np.arange(len(shifts))))

    def take(self, items: Positions) -> Column:
        """The column of those items, at a cost that depends on their number alone. Item -1 carries nothing."""
        if not len(self.codes):
            return Column.blank(len(items))
        codes = self.codes.take(items) * (items >= 0)
        if len(self.cells) <= len(codes):
            taken = Column(codes, self.cells)
            taken._holders, taken._numbers = self.holders, self._numbers
            return taken
        own_codes = np.arange(1, len(codes) + 1, dtype=np.int32) * (codes != 0)
        return Column(own_codes, [(), *map(self.cells.__getitem__, codes.tolist())])

    def over(self, other: Column) -> Column:
        """This column, with `other` filling in for the items that were given nothing."""
        if not self.codes.any():
            return other
        filled = np.where(other.codes, other.codes + len(self.cells), 0)
        return Column(np.where(self.codes, self.codes, filled), [*self.cells, *other.cells])

    def joined(self, other: Column) -> Column:
        """Each item with its values from both columns."""
        if not (self.codes.any() and other.codes.any()):
            return self.over(other)
        pairs = np.append(0, self.codes.astype(np.int64) * len(other.cells) + other.codes)
        pairs, codes = np.unique(pairs, return_inverse=True)
        both = zip(*(part.tolist() for part in np.divmod(pairs, len(other.cells))), strict=True)
        return Column(
            codes[1:].astype(np.int32), [cell_of(self.cells[own] + other.cells[theirs]) for own, theirs in both]
        )

    def _read_as(self, read: Callable[[str], float]) -> Numbers:
        values = np.array(list(map(read, chain.from_iterable(self.cells))), np.float64)
        return values, np.arange(len(self.cells)).repeat(self._widths())

    def _find_holders(self) -> dict[str, list[int]]:
        holders: dict[str, list[int]] = {}
        for code, cell in enumerate(self.cells):
            for value in cell:
                holders.setdefault(value, []).append(code)
        return holders

    def _widths(self) -> NDArray[np.int64]:
        return np.fromiter(map(len, self.cells), np.int64, len(self.cells))


class LazyColumns(Mapping[str, Column]):
    """Attributes that cost nothing until a rule names them. `build` answers None for one that does not exist."""

    __slots__ = ("_build", "_built", "_names")

    def __init__(self, names: Callable[[], Iterable[str]], build: Callable[[str], Column | None]) -> None:
        self._names = names
        self._build = build
        self._built: dict[str, Column | None] = {}

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self._built:
            self._built[name] = self._build(name)
        return self._built[name] or default

    def __getitem__(self, name: str) -> Column:
        column: Column | None = self.get(name)
        if column is None:
            raise KeyError(name)
        return column

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self._names()))

    def __len__(self) -> int:
        return len(set(self._names()))


def _as_array(codes: Sequence[int], largest: int) -> NDArray[np.int32]:
    """Either way is several times quicker than `np.array`."""
    if largest < 256:
        return np.frombuffer(bytearray(codes), np.uint8).astype(np.int32)
    return np.frombuffer(struct.pack(f"{len(codes)}i", *codes), np.int32)
