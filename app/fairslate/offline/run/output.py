"""Reranked lists, written whole or not at all."""

import csv
import gzip
import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.domain.spreadsheets import FORMULA, SIGNED_NUMBER
from fairslate.offline.read.sources import JSON, PARQUET, WORKBOOKS, format_of, is_gzipped

ROW_GROUP_ROWS = 1 << 18


@contextmanager
def whole_file(path: Path | None) -> Iterator[IO[bytes]]:
    """A file that reaches `path`, or standard output, only if the block ends well."""
    if path is None or (path.exists() and not path.is_file() and not path.is_dir()):  # a pipe or a device
        with TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            with path.open("wb") if path else nullcontext(sys.stdout.buffer) as target:
                shutil.copyfileobj(spool, target)
                target.flush()
        return
    if path.is_dir() or not path.parent.is_dir():
        raise InvalidFileError(f"{path}: " + ("it is a folder" if path.is_dir() else "its folder does not exist"))
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_tables(tables: Iterable[pa.Table], path: Path | None, verbatim: bool = False) -> int:
    """Write in the format that the suffix names, by default CSV. Return how many cells were marked as text."""
    suffix = format_of(path) if path else ""
    if suffix in WORKBOOKS:
        raise InvalidFileError(f"{path}: workbooks are not written; name a .csv file")
    with whole_file(path) as file:
        if path is None or not is_gzipped(path) or suffix in PARQUET:  # Parquet compresses itself
            return _write(tables, file, suffix, verbatim)
        with gzip.GzipFile(path.name, "wb", 6, file) as packed:
            return _write(tables, packed, suffix, verbatim)


def _write(tables: Iterable[pa.Table], file: Any, suffix: str, verbatim: bool) -> int:
    if suffix in PARQUET:
        _write_parquet(tables, file)
    elif suffix in JSON:
        file.writelines(msgspec.json.Encoder().encode_lines(table.to_pylist()) for table in tables)
    elif suffix in (".trec", ".run"):
        file.writelines(map(_trec_lines, tables))
    else:
        return _write_delimited(tables, file, "\t" if suffix == ".tsv" else ",", verbatim)
    return 0


def _write_parquet(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    remaining = iter(tables)
    held = [next(remaining)]
    with pq.ParquetWriter(file, held[0].schema) as writer:
        for table in remaining:
            if sum(map(len, held)) >= ROW_GROUP_ROWS:
                writer.write_table(pa.concat_tables(held))
                held = []
            held.append(table)
        writer.write_table(pa.concat_tables(held))


def _write_delimited(tables: Iterable[pa.Table], file: IO[bytes], delimiter: str, verbatim: bool) -> int:
    marked = 0
    for number, table in enumerate(tables):
        columns = []
        for column in table.columns:
            if pa.types.is_string(column.type) and not verbatim:
                column, count = _kept_as_text(column)
                marked += count
            columns.append(column.to_pylist())
        header = [] if number else [table.column_names]
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([*header, *zip(*columns, strict=True)])
        file.write(text.getvalue().encode())
    return marked


def _kept_as_text(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, int]:
    """An apostrophe goes before each cell that a spreadsheet would run."""
    formulas = pc.and_not(pc.match_substring_regex(cells, FORMULA), pc.match_substring_regex(cells, SIGNED_NUMBER))
    count = pc.sum(formulas).as_py() or 0
    return (pc.if_else(formulas, pc.binary_join_element_wise("'", cells, ""), cells) if count else cells), count


def _trec_lines(table: pa.Table) -> bytes:
    """TREC tools order by score, so the score written is minus the rank."""
    lines = []
    for row in table.select(["list_id", "id", "rank"]).drop_null().to_pylist():
        for value in row["list_id"], row["id"]:
            if len(str(value).split()) != 1:
                raise InvalidFileError(f"a TREC run cannot hold the id {quoted(value)}; write another format")
        lines.append(f"{row['list_id']} Q0 {row['id']} {row['rank']} {-row['rank']} fairslate\n")
    return "".join(lines).encode()
