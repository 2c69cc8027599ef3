"""Any table file, read in batches. Text is turned into Parquet first, so one reader serves every format."""

import gzip
import io
import sys
import zlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from fairslate.domain.errors import InvalidFileError
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.layout import Layout, find_parts, other_columns
from fairslate.offline.read.reader import Reader

BATCH_ROWS = 1 << 16
SAMPLE_ROWS = 20_000
PARQUET = (".parquet", ".pq")
JSON = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xls", ".ods")


@dataclass(frozen=True, slots=True)
class Table:
    path: Path  # as the user knows it
    files: Sequence[Path]
    parts: Mapping[str, str]  # list_id, id, score and so on, to the column that holds each
    others: Sequence[str]
    delimiter: str | None  # of a file whose cells have no types

    def count(self) -> int:
        return sum(pq.read_metadata(file).num_rows for file in self.files)

    def batches(self, columns: Sequence[str], rows: int = BATCH_ROWS) -> Generator[pa.Table, None, None]:
        """At least `rows` at a time, but for the last. Text that the file holds as a dictionary stays so."""
        names = list(dict.fromkeys(columns))
        encoded = _dictionary_columns(max(self.files, key=lambda file: file.stat().st_size))
        held, count = [], 0
        for file in self.files:
            with pq.ParquetFile(file, read_dictionary=encoded, buffer_size=1 << 20, pre_buffer=False) as parquet:
                for batch in parquet.iter_batches(rows, columns=names, use_threads=False):
                    held.append(batch)
                    if (count := count + len(batch)) >= rows:
                        yield pa.Table.from_batches(held)
                        held, count = [], 0
        if count:
            yield pa.Table.from_batches(held)

    def read(self, columns: Sequence[str]) -> pa.Table:
        return pa.concat_tables(self.batches(columns))

    def reader(self, layout: Layout, wanted: Wanted) -> Reader:
        with naming(self.path):
            sample = next(self.batches([*self.parts.values(), *wanted.among(self.others).values()], SAMPLE_ROWS))
            return Reader.of(sample, self.parts, self.others, wanted, layout, self.delimiter)


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def open_table(
    path: Path, layout: Layout, required: Sequence[str], optional: Sequence[str] = (), headerless: Sequence[str] = ()
) -> Iterator[Table]:
    """Open a file, a folder of Parquet files or `-`. `headerless` names the columns of the TREC form, if any."""
    with TemporaryDirectory(prefix="fairslate-") as scratch, naming(path):
        delimiter = None
        if path.is_dir():
            files = sorted(file for file in path.iterdir() if _is_parquet(file))
        elif _is_parquet(path):
            files = [path]
        else:
            from fairslate.offline.read.text_tables import convert  # DuckDB takes a while to load

            files = [Path(scratch, "table.parquet")]
            with open_text(path, layout.encoding) as stream:
                headers = [layout.name_of(part) for part in required]
                delimiter = convert(stream, files[0], headers, headerless, format_of(path) in JSON)
        names = _column_names(files)
        parts = find_parts(names, layout, required, optional)
        table = Table(path, files, parts, other_columns(names, parts), delimiter)
        if not table.count():
            raise InvalidFileError("it has no rows")
        yield table


def require_named(layout: Layout, part: str, *tables: Table) -> None:
    """An optional column is required once the user has named it."""
    if layout.name_of(part) != part and not any(part in table.parts for table in tables):
        find_parts([name for table in tables for name in table.others], layout, [part])


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    if path.suffix.lower() in WORKBOOKS:
        raise InvalidFileError("workbooks are not read; save the sheet as CSV")
    try:
        if str(path) == "-":
            if sys.stdin.closed:
                raise InvalidFileError("standard input can stand for only one of the files")
            with io.TextIOWrapper(sys.stdin.buffer, encoding=encoding) as piped:
                yield piped
        else:
            with gzip.open(path, "rt", encoding=encoding) if is_gzipped(path) else path.open(encoding=encoding) as text:
                yield text
    except UnicodeError as error:
        raise InvalidFileError(
            f"it is neither {encoding.removesuffix('-sig')} text nor named .parquet; "
            "if it is text, name its encoding, as in --encoding cp1252 or utf-16"
        ) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidFileError(f"it is not a whole gzip file: {error}") from error


@contextmanager
def naming(path: Path, kind: type[Exception] = InvalidFileError) -> Iterator[None]:
    """Put the file's name before what is wrong with it."""
    try:
        yield
    except (kind, pa.ArrowInvalid) as error:
        if getattr(error, "extra", None):  # already named, being about another file that is open too
            raise
        raise InvalidFileError(f"{path}: {error}", file=str(path)) from error


def _is_parquet(path: Path) -> bool:
    """Parquet compresses itself, so in `scores.parquet.gzip` the last suffix only says how."""
    return Path(path.name.lower().removesuffix(".gzip").removesuffix(".gz")).suffix in PARQUET


def _dictionary_columns(path: Path) -> list[str]:
    """Told by their size: written out, each text takes four bytes and its own."""
    metadata = pq.read_metadata(path)
    if not metadata.num_row_groups:
        return []
    texts = {field.name for field in pq.read_schema(path) if field.type in (pa.string(), pa.large_string())}
    columns = map(metadata.row_group(0).column, range(metadata.num_columns))
    return [
        column.path_in_schema
        for column in columns
        if column.path_in_schema in texts and column.total_uncompressed_size < 4 * column.num_values
    ]


def _column_names(files: Sequence[Path]) -> list[str]:
    if not files:
        raise InvalidFileError("the folder holds no Parquet files, and folders within it are not read")
    first, *rest = (pq.read_schema(file) for file in files)
    for file, schema in zip(files[1:], rest, strict=True):
        if not schema.equals(first):
            raise InvalidFileError(f"{file.name} has other columns or types than {files[0].name}")
    return list(first.names)
