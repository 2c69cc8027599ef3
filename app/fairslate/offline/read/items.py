"""A table's rows as the items of a collection."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairslate.domain.columns import Column
from fairslate.domain.items import StoredItem
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.layout import Layout
from fairslate.offline.read.reader import Reader
from fairslate.offline.read.tables import Table, naming, open_table

BATCH_ROWS = 4096  # texts may be long

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True, slots=True)
class ItemFile:
    table: Table
    reader: Reader

    @classmethod
    @contextmanager
    def open(
        cls,
        path: Path,
        layout: Layout,
        wanted: Wanted | None = None,
        with_text: bool = True,
        measured: Sequence[str] = (),
    ) -> Iterator["ItemFile"]:
        """By default every other column is an attribute, and those `measured` must hold numbers."""
        with open_table(path, layout, ["id"], ["groups", "text"] if with_text else ["groups"]) as table:
            capitalised = table.parts["id"] != layout.id == table.parts["id"].lower()  # the headers' style, not names
            names = [name.lower() if capitalised else name for name in table.others]
            yield cls(table, table.reader(layout, wanted or Wanted(names, measured)))

    def __iter__(self) -> Iterator[StoredItem]:
        with naming(self.table.path):
            for rows in self.table.batches(self.reader.columns, BATCH_ROWS):
                yield from self._items(rows)

    def _items(self, rows: pa.Table) -> Iterator[StoredItem]:
        texts = self.reader.texts(rows)
        labels = _per_row(self.reader.labels(rows), bare=False)
        attributes = {name: _per_row(column) for name, column in self.reader.attribute_columns(rows).items()}
        ids = self.reader.ids(rows).to_pylist()
        if self.table.delimiter:  # cells have no types, and `top_fraction` orders integers by value
            ids = [int(text) if _INTEGER.fullmatch(text) else text for text in ids]
        for row, item_id in enumerate(ids):
            carried = {name: values[row] for name, values in attributes.items() if values[row] is not None}
            yield StoredItem(id=item_id, text=texts[row], groups=labels[row], attributes=carried or None)


def _per_row(column: Column, bare: bool = True) -> list[Any]:
    """`bare` takes a lone value out of its tuple."""
    values = [cell[0] if bare and len(cell) == 1 else cell or None for cell in column.cells]
    return [values[code] for code in column.codes.tolist()]
