"""A table's rows as the items of a collection."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from fairslate.domain.columns import Column, cell_of
from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.domain.items import StoredItem
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.layout import FOOTER, RECBOLE_TYPE, Layout
from fairslate.offline.read.reader import Reader, ids_in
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
        cls, path: Path, layout: Layout, wanted: Wanted, with_text: bool = False, whole: bool = False
    ) -> Iterator[ItemFile]:
        """Of a `whole` file every other column is an attribute, wanted or not."""
        with open_table(path, layout, ["id"], ["groups", "text"] if with_text else ["groups"]) as table:
            if whole:
                capitalised = table.parts["id"] in ("ID", "Id") and "id" not in layout.columns  # the headers' style
                names = {name: RECBOLE_TYPE.sub("", name.lower() if capitalised else name) for name in table.others}
                names |= {column: name for name, column in wanted.among(table.others).items()}
                wanted = wanted._replace(attributes=list(names.values()))
            yield cls(table, Reader.of(table, wanted))

    def __iter__(self) -> Iterator[StoredItem]:
        seen: dict[str, StoredItem | None] = {}
        with naming(self.table.path):
            for item in chain.from_iterable(map(self._of, self.table.batches(self.reader.columns, BATCH_ROWS))):
                if self.table.layout.merge_rows:
                    seen[str(item.id)] = _merged(seen.get(str(item.id)) or item, item)
                elif str(item.id) in seen:
                    raise InvalidFileError(
                        f"duplicate id {quoted(item.id)}; for one item's variants, pass --merge-rows"
                    )
                else:
                    seen[str(item.id)] = None
                    yield item
            header, last = self.table.parts["id"], next(reversed(seen))
            if self.table.delimiter and (header in seen or FOOTER.fullmatch(last)):
                fault = f"the row {quoted(header if header in seen else last)} looks like a header or a footer"
                raise InvalidFileError(f"{fault}; remove it" + ", or move it up" * (header not in seen))
        yield from filter(None, seen.values())

    def _of(self, rows: pa.Table) -> Iterator[StoredItem]:
        texts, labels = self.reader.texts(rows), _per_row(self.reader.labels(rows), bare=False)
        columns = self.reader.attribute_columns(rows)
        attributes = {name.removeprefix("attributes."): _per_row(column) for name, column in columns.items()}
        ids = ids_in(rows, self.reader.parts["id"]).to_pylist()
        if self.table.delimiter:  # cells have no types, and `top_fraction` orders integers by value
            ids = [int(text) if _INTEGER.fullmatch(text) else text for text in ids]
        for row, item_id in enumerate(ids):
            carried = {name: values[row] for name, values in attributes.items() if values[row] is not None}
            yield StoredItem(id=item_id, text=texts[row], groups=labels[row], attributes=carried or None)


def _per_row(column: Column, bare: bool = True) -> list[Any]:
    """`bare` takes a lone value out of its tuple."""
    values = [cell[0] if bare and len(cell) == 1 else cell or None for cell in column.cells]
    return [values[code] for code in column.codes.tolist()]


def _merged(item: StoredItem, other: StoredItem) -> StoredItem:
    """One item with the first text, and the labels and values of both."""
    values = dict(item.attributes or {})
    for name, value in (other.attributes or {}).items():
        both = cell_of(cell_of(values.get(name)) + cell_of(value))
        values[name] = both if both[1:] else both[0]
    labels = cell_of((item.groups or ()) + (other.groups or ()))
    return StoredItem(id=item.id, text=item.text or other.text, groups=labels or None, attributes=values or None)
