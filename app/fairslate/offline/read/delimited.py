"""CSV and its kin, as columns of text. The strict `csv` module decides what a file says."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from operator import eq
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.offline.read.layout import Layout

DELIMITERS = ("\t", "::", ",", ";", "|")
BLOCK_CHARACTERS = 1 << 23
TEXT = pa.dictionary(pa.int32(), pa.string())
_QUOTED_CELL = re.compile(r'(?m)(^|[,;|])"[^"\n]*"($|[,;|])')
_STAND_IN = "\x1e"  # for a delimiter of several bytes, which neither parser takes

csv.field_size_limit(1 << 24)


@dataclass(frozen=True)
class Dialect:
    layout: Layout
    names: Sequence[str]
    delimiter: str
    quote: str
    escape: str | None
    scores: str | None = None  # a column that Arrow may read as numbers, as it can only have decimal points

    @classmethod
    def find(cls, lines: Sequence[str], layout: Layout, required: Sequence[str]) -> tuple[Dialect, int]:
        """By the first line that names the required columns, or else comes nearest. Also the line where data starts."""
        found = []
        for start in range(len(lines)):
            for delimiter in [layout.delimiter] if layout.delimiter else DELIMITERS:
                quote = "" if len(delimiter) > 1 else '"' if layout.quote is None else layout.quote
                dialect = cls(layout, (), delimiter, quote, layout.escape or None)
                reader = dialect._reader(lines[start:], strict=False)
                names, end = [name.strip() for name in next(reader)], start + reader.line_num
                named = sum(bool(layout.column_for(part, names)) for part in required)
                if layout.header:
                    alike = sum(line.count(delimiter) == lines[start].count(delimiter) for line in lines)
                    named = alike if len(names) >= len(layout.header) and not "".join(lines[:start]).strip() else -1
                    end = end if 2 * sum(map(eq, names, layout.header, strict=False)) > len(layout.header) else start
                    names = [*layout.header, *[""] * (len(names) - len(layout.header))][: len(names) or None]
                found.append(((named, -start, sum(map(bool, names))), replace(dialect, names=names), end))
        _, dialect, end = max(found, key=lambda each: each[0])
        if len(dialect.names) < len(layout.header):
            raise InvalidFileError(f"its first row has fewer cells than names; try {layout.flag('delimiter', 'X')}")
        if "score" in required and dialect.delimiter != ";" and layout.decimal != ",":
            return replace(dialect, scores=layout.column_for("score", dialect.names)), end
        return dialect, end

    def tables(self, held: Sequence[str], stream: TextIO, line: int) -> Iterator[pa.Table]:
        """The rows in `held`, which follow that line, and in the rest of the stream."""
        block = "".join(held) + stream.read(BLOCK_CHARACTERS) + stream.readline()
        dialect = self._fitted(block)
        while block:
            columns, lines = dialect._at_once(block) or dialect._row_by_row(block, stream, line)
            yield _without_blank_rows([_trimmed(column) for column in columns], self.names)
            block, line = stream.read(BLOCK_CHARACTERS) + stream.readline(), line + lines

    def _fitted(self, block: str) -> Dialect:
        """Most TSV writers quote nothing, and Spark and MySQL escape with a backslash. Only a misfit shows it."""
        others = [replace(self, escape="\\")] if self.layout.escape is None and '\\"' in block else []
        if self.delimiter == "\t" and self.layout.quote is None and '"' in block and self._are_rows(block.split("\n")):
            others.append(replace(self, quote=""))
        for dialect in [self, *others] if others else ():
            with suppress(InvalidFileError):
                dialect._row_by_row(block, (), 0)
                return dialect
        return self

    def _at_once(self, block: str) -> tuple[list[pa.Array], int] | None:
        """Arrow is ten times quicker, but takes any quoting. So it only gets blocks with a plain row on each line."""
        data = self._single(block if block.endswith("\n") else block + "\n").encode()
        codes, delimiter = np.frombuffer(data, np.uint8), self._single(self.delimiter)
        quotes = np.flatnonzero(codes == ord(self.quote)) if self.quote else np.zeros(0, np.int64)
        outside = codes.take(quotes[::2] - 1).tobytes() + codes.take(quotes[1::2] + 1).tobytes()
        if self.escape or len(quotes) % 2 or outside.translate(None, f"{delimiter}{self.quote}\n".encode()):
            return None
        types = {str(place): pa.float64() if name == self.scores else TEXT for place, name in enumerate(self.names)}
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(block_size=len(data) // 2 + 1024, column_names=list(types)),
                pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=self.quote or False),
                pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False, null_values=[""]),
            )
            if len(table) == np.count_nonzero(codes == ord("\n")):
                return [column.chunk(0) for column in table.combine_chunks().columns], len(table)
        return None

    def _row_by_row(self, block: str, rest: Iterable[str], before: int) -> tuple[list[pa.Array], int]:
        """The last row may run on into `rest`."""
        lines, rows, width = io.StringIO(block).readlines(), [], len(self.names)
        reader = self._reader(chain(lines, rest), strict=True)
        trusted = self.layout.quote or (self.delimiter != "\t" and _QUOTED_CELL.search(block))
        while (start := reader.line_num) < len(lines):
            try:
                row = next(reader)
                if not trusted and self._joins(lines[start : reader.line_num], row):
                    raise csv.Error("a quote here joins what look like cells or rows of their own")
                if len(row) > width and any(map(str.strip, row)):
                    raise csv.Error(f"{len(row)} cells under {width} headers")
            except csv.Error as error:
                flag = self.layout.flag
                raise InvalidFileError(
                    f"line {before + start + 1}: {error}, in {quoted(lines[start].strip())}; mend it, or say how cells "
                    f"""are quoted: {flag("quote", "''")} (never), {flag("quote", repr('"'))}, """
                    + flag("escape", "'\\'")
                ) from None
            rows.append(row[:width] + [""] * (width - len(row)))  # spreadsheets drop a row's last empty cells
        return [pa.array(cells, TEXT) for cells in zip(*rows, strict=True)], reader.line_num

    def _reader(self, lines: Iterable[str], strict: bool) -> Any:
        if self.escape:  # MySQL's missing value would be read as N
            lines = (re.sub(r"(?<![^,;|\t])\\N(?![^,;|\t\n])", "", line) for line in lines)
        return csv.reader(
            map(self._single, lines),
            delimiter=self._single(self.delimiter),
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )

    def _joins(self, lines: Sequence[str], row: Sequence[str]) -> bool:
        """Whether the quotes that made this row of these lines are likely text. A cell seldom holds a tab."""
        if self.delimiter != "\t":
            return len(lines) > 1 and self._are_rows(lines)
        return (len(lines) > 1 or len(row) < len(self.names)) and "\t" in "".join(row)

    def _are_rows(self, lines: Iterable[str]) -> bool:
        return all(line.count(self.delimiter) + 1 == len(self.names) for line in lines if line.strip())

    def _single(self, text: str) -> str:
        return text if len(self.delimiter.encode()) == 1 else text.replace(self.delimiter, _STAND_IN)


def _trimmed(cells: pa.Array) -> pa.Array:
    """Without padding, and with nulls for empty cells."""
    if cells.type != TEXT:
        return cells
    texts = pc.utf8_trim(cells.dictionary, " \t\u00a0")
    if pc.any(empty := pc.equal(texts, "")).as_py():
        return pc.if_else(empty, None, texts).take(cells.indices).dictionary_encode()
    return pa.DictionaryArray.from_arrays(cells.indices, texts, safe=False)


def _without_blank_rows(columns: Sequence[pa.Array], names: Sequence[str]) -> pa.Table:
    rows = pa.table(columns, names).select([place for place, name in enumerate(names) if name])
    if all(column.null_count for column in rows.columns):
        return rows.filter(np.any([column.is_valid().to_numpy() for column in rows.columns], axis=0))
    return rows
