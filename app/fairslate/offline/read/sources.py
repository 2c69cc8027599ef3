"""The files that a table is read from: Parquet as it lies, and text once it has been turned into Arrow files."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from fairslate.domain.errors import InvalidFileError
from fairslate.offline.read.layout import Layout
from fairslate.offline.read.nested import flattened, list_holder

PARQUET = (".parquet", ".pq")
JSON = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xls", ".ods")


class ArrowFile(NamedTuple):
    path: Path
    schema: pa.Schema
    size: int

    @classmethod
    def of(cls, scratch: Path, rows: pa.Table) -> ArrowFile:
        with NamedTemporaryFile(dir=scratch, delete=False) as file, pa.ipc.new_stream(file, rows.schema) as writer:
            writer.write(rows)
        return cls(Path(file.name), rows.schema, len(rows))

    def read(self) -> pa.Table:
        """Mapped, so that only what is used is read."""
        return pa.ipc.open_stream(pa.memory_map(str(self.path))).read_all()

    def batches(self, columns: Sequence[str], rows: int) -> Iterator[pa.Table]:
        yield self.read()


class ParquetFile:
    def __init__(self, path: Path, layout: Layout, of_lists: bool) -> None:
        self.path, metadata, schema = path, pq.read_metadata(path), pq.read_schema(path)
        self._layout, self._holder = layout, list_holder(schema, layout) if of_lists else None
        self.schema, self.size = flattened(schema.empty_table(), self._holder, layout).schema, metadata.num_rows
        self._is_flat = self.schema.equals(schema)
        # Text that the file holds as a dictionary stays so. Written out, each text takes four bytes and its own.
        chunks = map(metadata.row_group(0).column, range(metadata.num_columns)) if self.size else ()
        small = {chunk.path_in_schema for chunk in chunks if chunk.total_uncompressed_size < 4 * chunk.num_values}
        self._coded = [field.name for field in schema if field.name in small and is_text(field.type)]

    def batches(self, columns: Sequence[str], rows: int) -> Iterator[pa.Table]:
        names = [name for name in columns if name in self.schema.names] if self._is_flat else None
        with pq.ParquetFile(self.path, read_dictionary=self._coded, buffer_size=1 << 20, pre_buffer=False) as file:
            for batch in file.iter_batches(1024 if self._holder else rows, columns=names or None, use_threads=False):
                yield flattened(pa.table(batch), self._holder, self._layout)


def alongside[Result](work: Callable[[pa.Table], Result], tables: Iterable[pa.Table]) -> Iterator[Result]:
    """A second thread works on each table while this one makes the next."""
    with ThreadPoolExecutor(1) as thread:
        last = None
        for rows in tables:
            earlier, last = last, thread.submit(work, rows)
            yield from [earlier.result()] if earlier else ()
        yield from [last.result()] if last else ()


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.null())


def format_of(path: Path) -> str:
    """Parquet compresses itself, so in `scores.parquet.gzip` the last suffix only says how."""
    return Path(path.name.lower().removesuffix(".gzip").removesuffix(".gz")).suffix


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def files_in(path: Path) -> list[Path]:
    """A folder stands for its Parquet files if it has any, at any depth. Spark's own notes start with `_` or `.`."""
    if not path.is_dir():
        return [path]
    if (path / "_delta_log").exists():
        raise InvalidFileError("a Delta table keeps rows that were deleted; export it as Parquet")
    shown = [file for file in path.rglob("*") if not any(name[0] in "_." for name in file.relative_to(path).parts)]
    files = sorted(file for file in shown if file.is_file() and file.stat().st_size)
    return [file for file in files if format_of(file) in PARQUET] or files


@contextmanager
def open_text(path: Path, layout: Layout) -> Iterator[TextIO]:
    if path.suffix.lower() in WORKBOOKS:
        raise InvalidFileError("workbooks are not read; save the sheet as CSV")
    if str(path) == "-" and sys.stdin.closed:
        raise InvalidFileError("standard input can stand for only one of the files")
    try:
        raw = sys.stdin.buffer if str(path) == "-" else gzip.open(path) if is_gzipped(path) else path.open("rb")  # noqa: SIM115
        with io.TextIOWrapper(raw, encoding=layout.encoding) as text:
            yield text
    except UnicodeError as error:
        raise InvalidFileError(
            f"it is neither {layout.encoding.removesuffix('-sig')} text nor named .parquet; "
            f"if it is text, name its encoding, as in {layout.flag('encoding', 'cp1252')} or utf-16"
        ) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidFileError(f"it is not a whole gzip file: {error}") from error
