"""Numbers written as text, with a decimal point or a decimal comma.

DuckDB's own options for these do not serve: told that "." marks thousands it reads 9.75 as 975, and one `unknown`
leaves the whole of a column as text.
"""

import re
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fairslate.domain.errors import InvalidFileError, quoted

_LEAD = r"[+-]?[1-9]\d{0,2}"  # what may stand before the first mark of thousands
_GAPS = "'\u00a0\u202f"  # marks of thousands that are nobody's decimal mark


class Notation(NamedTuple):
    decimal: str = "."
    thousands: bool = False  # whether they are marked

    @property
    def other(self) -> str:
        return "," if self.decimal == "." else "."

    def matches(self, texts: pa.Array) -> pa.Array:
        whole = rf"\d+|{_LEAD}([ {self.other}{_GAPS}]\d{{3}})+" if self.thousands else r"\d+"
        return _like(texts, rf"[+-]?(({whole})([{self.decimal}]\d*)?|[{self.decimal}]\d+)([eE][+-]?\d+)?")

    def doubtful(self, texts: pa.Array) -> pa.Array:
        """Thousands where none were expected: 1.234 among decimal commas may as well be a stray decimal."""
        marked = _like(texts, rf"{_LEAD}[{self.other}{_GAPS}]\d{{3}}([{self.decimal}]\d+)?")
        return pc.and_(marked, not self.thousands)

    def plain(self, texts: pa.Array) -> pa.Array:
        """The numbers among the texts as Python writes them, and the other texts as they are."""
        if self == Notation():
            return texts
        bare = pc.replace_substring_regex(texts, f"[ {self.other}{_GAPS}]", "") if self.thousands else texts
        return pc.if_else(self.matches(texts), pc.replace_substring(bare, self.decimal, "."), texts)

    def complaint(self, column: str, text: str) -> str:
        helps = not self.thousands and re.fullmatch(r"[+-]?[0-9][0-9.,'\s]*", text)
        advice = "; name the decimal mark with --decimal" if helps else ""
        return f"{column} {quoted(text)} is not a number such as 1234{self.decimal}5{advice}"


def notation_of(sample: pa.Array, column: str, delimiter: str | None, decimal: str | None) -> Notation:
    """What the user said, else what the values prove, else what goes with the delimiter."""
    if decimal:
        return Notation(decimal, thousands=True)
    usual, unusual = ",." if delimiter == ";" else ".,"
    unclear = _like(sample, rf"{_LEAD}[.,]\d{{3}}")
    clear = sample.filter(pc.invert(unclear))
    for mark in usual, unusual:
        if _any(clear, rf"{_LEAD}([ {Notation(mark).other}{_GAPS}]\d{{3}})+[{mark}]\d+"):
            return Notation(mark, thousands=True)
        if _any(clear, rf"[+-]?\d*[{mark}]\d+([eE][+-]?\d+)?"):
            return Notation(mark)
    if len(doubtful := sample.filter(pc.and_(unclear, pc.match_substring(sample, unusual)))):
        text = doubtful[0].as_py()
        raise InvalidFileError(
            f"{column} {quoted(text)} could be {text.replace(',', '.')} or {text.replace(unusual, '')}; "
            f"say which with --decimal '{unusual}' or --decimal '{usual}'"
        )
    return Notation(usual)


def _like(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")


def _any(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(_like(texts, pattern)).as_py())
