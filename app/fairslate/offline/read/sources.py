"""The files that a table is read from: Parquet as it lies, and text once it has been turned into Arrow files."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple, TextIO, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairslate.domain.errors import InvalidFileError
from fairslate.offline.read.layout import Layout
from fairslate.offline.read.records import HOISTED

PARQUET = (".parquet", ".pq")
JSON = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xls", ".ods")

Result = TypeVar("Result")


class ArrowFile(NamedTuple):
    path: Path
    schema: pa.Schema
    size: int

    @classmethod
    def of(cls, scratch: Path, rows: pa.Table) -> "ArrowFile":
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
        """If it is a file `of_lists`, a row may hold a whole list: as structs, or as arrays of ids and scores."""
        self.path, metadata, schema = path, pq.read_metadata(path), pq.read_schema(path)
        lists = {field.name: field.type.value_type for field in schema if of_lists and is_list(field.type)}
        if (ids := layout.column_for("id", schema.names)) is None:
            structs = {name: kind.names for name, kind in lists.items() if pa.types.is_struct(kind)}
            self._spread = [name for name, members in structs.items() if layout.column_for("id", members)][:1]
        else:
            self._spread = [name for name in (ids, layout.column_for("score", lists)) if name and ids in lists]
        self.schema, self.size = self._flat(schema.empty_table()).schema, metadata.num_rows
        self._is_flat = self.schema.equals(schema)
        # Text that the file holds as a dictionary stays so. Written out, each text takes four bytes and its own.
        chunks = map(metadata.row_group(0).column, range(metadata.num_columns)) if self.size else ()
        small = {chunk.path_in_schema for chunk in chunks if chunk.total_uncompressed_size < 4 * chunk.num_values}
        self._coded = [field.name for field in schema if field.name in small and is_text(field.type)]

    def batches(self, columns: Sequence[str], rows: int) -> Iterator[pa.Table]:
        names = [name for name in columns if name in self.schema.names] if self._is_flat else None
        with pq.ParquetFile(self.path, read_dictionary=self._coded, buffer_size=1 << 20, pre_buffer=False) as file:
            for batch in file.iter_batches(1024 if self._spread else rows, columns=names or None, use_threads=False):
                yield self._flat(pa.table(batch))

    def _flat(self, rows: pa.Table) -> pa.Table:
        if self._spread:
            owners = [pc.list_parent_indices(rows[name]) for name in self._spread]
            if not owners[0].equals(owners[-1]):
                raise InvalidFileError(f"{' and '.join(self._spread)} must be arrays of one length in each row")
            lists, rows = rows, rows.drop_columns(self._spread).take(owners[0])
            for name in self._spread:
                rows = rows.append_column(name, pc.list_flatten(lists[name]))
        for parent in [field for field in rows.schema if field.name in (*HOISTED, *self._spread)]:
            if pa.types.is_struct(parent.type):
                for name, member in zip(parent.type.names, rows[parent.name].flatten(), strict=True):
                    rows = rows.append_column(f"{parent.name}.{name}" if name in rows.schema.names else name, member)
                rows = rows.drop_columns(parent.name)
        return rows


def alongside(work: Callable[[pa.Table], Result], tables: Iterable[pa.Table]) -> Iterator[Result]:
    """A second thread works on each table while this one makes the next."""
    with ThreadPoolExecutor(1) as thread:
        pending: list[Future[Result]] = []
        for rows in tables:
            pending.append(thread.submit(work, rows))
            if len(pending) > 1:
                yield pending.pop(0).result()
        yield from (last.result() for last in pending)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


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
