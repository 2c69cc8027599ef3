"""Any file or folder as one table, read in batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import pyarrow as pa

from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.offline.read.delimited import TEXT, Dialect
from fairslate.offline.read.layout import Layout, find_parts, other_columns
from fairslate.offline.read.records import is_trec, json_tables, trec_tables
from fairslate.offline.read.sources import (
    JSON,
    PARQUET,
    ArrowFile,
    ParquetFile,
    alongside,
    files_in,
    format_of,
    is_text,
    open_text,
)

BATCH_ROWS = 1 << 16
HEADER_WITHIN_LINES = 100


class Table:
    """`trec` names the fields of the TREC form, if the file may have one."""

    def __init__(
        self,
        path: Path,
        layout: Layout,
        required: Sequence[str],
        optional: Sequence[str],
        trec: Sequence[str],
        scratch: Path,
    ) -> None:
        self.path, self.layout, self.scratch = path, layout, scratch
        self.delimiter: str | None = None  # of a file whose cells have no types
        self._sources: list[tuple[ArrowFile | ParquetFile, dict[str, str]]] = []
        headers = set()
        for file in files_in(path):
            folders = (unquote(name).partition("=") for name in file.relative_to(path).parts[:-1])
            hive = {name: value.replace("__HIVE_DEFAULT_PARTITION__", "") for name, equals, value in folders if equals}
            for source in self._read(file, required, trec, bool(hive)):
                self._sources += [(source, hive)] if source.size else []
                headers.add(frozenset(source.schema.names if self.delimiter or format_of(file) in PARQUET else ()))
            if len(headers) > 1:
                raise InvalidFileError(f"{file.name} has other columns than the files before it")
        self.size = sum(source.size for source, _ in self._sources)
        if not self.size:
            raise InvalidFileError("it has no rows")
        kinds: defaultdict[str, set[pa.DataType]] = defaultdict(set)
        for source, hive in self._sources:
            for field in [*source.schema, *(pa.field(name, pa.string()) for name in hive)]:
                kinds[field.name].add(field.type.value_type if pa.types.is_dictionary(field.type) else field.type)
        self._types = {name: _common_type(types - {pa.null()}) for name, types in kinds.items()}
        self.parts = find_parts(list(kinds), layout, required, optional)
        self.others = other_columns(list(kinds), self.parts)

    def batches(self, columns: Sequence[str], rows: int = BATCH_ROWS) -> Iterator[pa.Table]:
        """At least `rows` at a time, but for the last."""
        held, count = [], 0
        for source, hive in self._sources:
            for batch in source.batches(list(dict.fromkeys(columns)), rows):
                held.append(pa.table({name: self._column(batch, name, hive.get(name)) for name in columns}))
                if (count := count + len(batch)) >= rows:
                    yield joined(held)
                    held, count = [], 0
        if count:
            yield joined(held)

    def read(self) -> pa.Table:
        """The columns of all the parts."""
        return joined(list(self.batches(list(self.parts.values()))))

    def _read(
        self, file: Path, required: Sequence[str], trec: Sequence[str], is_partition: bool
    ) -> Iterator[ArrowFile | ParquetFile]:
        layout = self.layout
        if format_of(file) in PARQUET:
            yield ParquetFile(file, layout, "list_id" in required)
            return
        with open_text(file, layout) as stream:
            head = list(islice(stream, HEADER_WITHIN_LINES))
            if not (start := "".join(head).lstrip()):
                raise InvalidFileError("it is empty")
            if format_of(file) in JSON or start.startswith("{"):
                tables = json_tables(head, stream, layout, "list_id" in required)
            else:
                dialect, line = Dialect.find(head, layout, required)
                if is_trec(head, trec) and not any(layout.column_for(part, dialect.names) for part in required):
                    tables, self.delimiter = trec_tables(head, stream, layout, trec), " "
                else:
                    find_parts(dialect.names, layout, () if is_partition else required)  # before a long read
                    tables, self.delimiter = dialect.tables(head[line:], stream, line), dialect.delimiter
            yield from alongside(partial(ArrowFile.of, self.scratch), tables)

    def _column(self, batch: pa.Table, name: str, constant: str | None) -> pa.Array | pa.ChunkedArray:
        kind, (first, *twins) = self._types[name], batch.schema.get_all_field_indices(name) or [None]
        if first is None:
            return pa.repeat(constant, len(batch)).cast(kind) if constant else pa.nulls(len(batch), kind)
        if any(batch[twin].to_pylist() != batch[first].to_pylist() for twin in twins):
            raise InvalidFileError(
                f"two columns are called {quoted(name)} and differ; rename one: {self.layout.flag('columns', 'A,B')}"
            )
        cells = batch[first]
        return cells.cast(TEXT if pa.types.is_dictionary(cells.type) and is_text(kind) else kind)


@contextmanager
def open_table(
    path: Path, layout: Layout, required: Sequence[str], optional: Sequence[str] = (), trec: Sequence[str] = ()
) -> Iterator[Table]:
    """Open a file, a folder or `-`, and find the columns of those parts."""
    with TemporaryDirectory(prefix="fairslate-") as scratch, naming(path):
        yield Table(path, layout, required, optional, trec, Path(scratch))


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    """One after the other. A column stays a dictionary only where that is smaller than its rows."""
    for place, name in enumerate(tables[0].column_names):
        columns = [table[name] for table in tables]
        coded = [chunk for column in columns for chunk in column.chunks if pa.types.is_dictionary(chunk.type)]
        is_mixed = len({column.type for column in columns}) > 1
        if coded and (is_mixed or sum(len(chunk.dictionary) - len(chunk) for chunk in coded) > 0):
            tables = [each.set_column(place, name, each[name].cast(coded[0].type.value_type)) for each in tables]
    return pa.concat_tables(tables)


@contextmanager
def naming(path: Path, kind: type[Exception] = InvalidFileError) -> Iterator[None]:
    """Put the file's name before what is wrong with it."""
    try:
        yield
    except (kind, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        if getattr(error, "extra", None):  # already named, being about another file that is open too
            raise
        raise InvalidFileError(f"{path}: {error}", file=str(path)) from error


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    if len(kinds) == 1:
        return pa.string() if is_text(kind := kinds.pop()) else kind
    if kinds and all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds):
        return (
            pa.float64() if any(map(pa.types.is_floating, kinds)) else max(kinds, key=lambda k: (k.bit_width, str(k)))
        )
    return pa.string()
