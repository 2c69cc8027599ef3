"""Numbers written as text, with a decimal point or a decimal comma."""

import re
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.offline.read.layout import Layout

_LEAD = r"[+-]?[1-9]\d{0,2}"  # what may stand before the first mark of thousands
_GAPS = "'\u00a0\u202f"  # marks of thousands that are nobody's decimal mark
ANY_NUMBER = rf"[+-]?((\d+|{_LEAD}([ .,{_GAPS}]\d{{3}})+)([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?"


class Notation(NamedTuple):
    decimal: str = "."
    thousands: bool = False  # whether they are marked

    @property
    def other(self) -> str:
        return "," if self.decimal == "." else "."

    def matches(self, texts: pa.Array) -> pa.Array:
        whole = rf"\d+|{_LEAD}([ {self.other}{_GAPS}]\d{{3}})+" if self.thousands else r"\d+"
        return like(texts, rf"[+-]?((({whole})([{self.decimal}]\d*)?|[{self.decimal}]\d+)([eE][+-]?\d+)?|(?i:inf\w*))")

    def plain(self, texts: pa.Array) -> pa.Array:
        """The numbers among the texts as Python writes them, and the other texts as they are."""
        if self == Notation():
            return texts
        bare = pc.replace_substring_regex(texts, f"[ {self.other}{_GAPS}]", "") if self.thousands else texts
        return pc.if_else(self.matches(texts), pc.replace_substring(bare, self.decimal, "."), texts)

    def refuse_misfits(self, texts: pa.Array, column: str, measured: bool) -> None:
        """Numbers in another notation, if a rule compares them or one could misread them, as 1.234 among commas."""
        numbers = like(texts, ANY_NUMBER if measured else rf"{_LEAD}\.\d{{3}}")
        wrong = texts.filter(pc.and_not(numbers, self.matches(texts)))
        if len(wrong):
            raise InvalidFileError(self.complaint(column, wrong[0].as_py()))

    def complaint(self, column: str, text: str) -> str:
        helps = not self.thousands and re.fullmatch(ANY_NUMBER, text)
        advice = "; name the decimal mark with --decimal" if helps else ""
        return f"{column} {quoted(text)} is not a number such as 1234{self.decimal}5{advice}"


def notation_of(sample: pa.Array, column: str, delimiter: str | None, layout: Layout, compared: bool) -> Notation:
    """What the user said, else what the values prove, else what goes with the delimiter."""
    if layout.decimal:
        return Notation(layout.decimal, thousands=True)
    usual, unusual = ",." if delimiter == ";" else ".,"
    unclear = like(sample, rf"{_LEAD}[.,]\d{{3}}")
    clear = sample.filter(pc.invert(unclear))
    for mark in usual, unusual:
        if pc.any(like(clear, rf"{_LEAD}([ {Notation(mark).other}{_GAPS}]\d{{3}})+[{mark}]\d+")).as_py():
            return Notation(mark, thousands=True)
        if pc.any(like(clear, rf"[+-]?\d*[{mark}]\d+([eE][+-]?\d+)?")).as_py():
            return Notation(mark)
    doubtful = sample.filter(pc.and_(unclear, pc.match_substring(sample, unusual)))
    if len(doubtful) and (compared or unusual == "."):  # 1,234 may stay text, as no later rule would misread it
        text = doubtful[0].as_py()
        raise InvalidFileError(
            f"{column} {quoted(text)} could be {text.replace(',', '.')} or {text.replace(unusual, '')}; "
            f"say which with {layout.flag('decimal', repr(unusual))} or {layout.flag('decimal', repr(usual))}"
        )
    return Notation(usual)


def like(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")
