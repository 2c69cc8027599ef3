"""From a column of text to the values in each cell. A value stays as typed unless its whole column says otherwise."""

import ast
import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from fairslate.domain.columns import Cell
from fairslate.domain.errors import InvalidFileError, quoted
from fairslate.domain.spelling import folded, look_alikes, unseen_difference
from fairslate.domain.values import stands_for_no_value
from fairslate.offline.read.layout import Layout, fold
from fairslate.offline.read.nested import JOINER
from fairslate.offline.read.numbers import ANY_NUMBER, like, notation_of

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# As Python, NumPy, JSON, PostgreSQL, R and Spark print one. `{a: 1}` is an object, and `(1,200)` a loss.
_LIST = re.compile(
    r"(?s)(?:array\(|frozenset\()?"
    rf"(?:\[(.*)\]|\{{(?!\s*(?:{_QUOTED}|\w+)\s*:)(.*)\}}|(?:c|set|WrappedArray|ArraySeq|(?!\([\d,.]*\d\)))\((.*)\))"
    r"(?:,\s*dtype=.*|\))?"
)
_QUOTED_MEMBER = rf"(?:np\.\w+\(|[ub])?({_QUOTED})\)?|(?:None|nan|null|NULL)(?![^,])"
_ALL_QUOTED = re.compile(rf"\s*(?:(?:{_QUOTED_MEMBER})[\s,]*)*")
_MEMBER = re.compile(rf"{_QUOTED_MEMBER}|(\{{[^{{}}]*\}}|[-\d.]+(?=[-\d.\s]*$)|[^,\s\[\]][^,]*)")


class CellFormat:
    """A rule compares a `measured` column as numbers or dates. The policy spells out the values that are `named`."""

    def __init__(
        self, sample: pa.Array, column: str, layout: Layout, delimiter: str | None, measured: bool, named: set[str]
    ) -> None:
        self.column, self.measured, self.named = column, measured, named
        values = [text for text in sample.drop_null().unique().to_pylist() if not stands_for_no_value(text)]
        texts, is_labels = pa.array(values, pa.string()), column == layout.column_for("groups", [column])
        given = next((mark for name, mark in layout.separators.items() if name and fold(name) == fold(column)), None)
        self.separator = layout.separators.get("", "|") if given is None else given
        if given is None and column.endswith(("token_seq", "float_seq")):  # RecBole
            self.separator = " "
        elif given is None and delimiter and fold(column) == "tags" and "|" not in "".join(values):
            self.separator = layout.separators.get("", ",")  # Shopify and WooCommerce
        # Whether brackets hold a list even if its members are not quoted, unlike in a title or an interval.
        with_commas = [text for text in values if "," in text]
        self.bracketed = all(map(_LIST.fullmatch, with_commas)) if with_commas else _all(texts, r"(?s:\[.*\])")
        self.truths = bool(delimiter) and _all(texts, "(?i:true|false)")
        is_numeric = measured or (delimiter and self.separator not in (",", " ") and _all(texts, ANY_NUMBER))
        self.notation = notation_of(texts, column, delimiter, layout, measured) if is_numeric else None
        is_settled = given is not None or not self.separator or self.bracketed or (is_numeric and not is_labels)
        self.doubted = "" if is_settled else ",;"  # marks that may stand between values too
        if "" not in layout.separators:
            self._refuse_lists(values, is_labels)

    def cells(self, texts: pa.Array) -> list[Cell]:
        if self.notation:
            self.notation.refuse_misfits(texts, self.column, self.measured)
            texts = pc.replace_substring_regex(self.notation.plain(texts), r"^(0|-?[1-9]\d*)\.0$", r"\1")
        elif self.truths:
            texts = pc.if_else(like(texts, "(?i:true|false)"), pc.ascii_lower(texts), texts)
        plain = texts.to_pylist()
        cells = list(map(self._values, plain))
        for mark in self.doubted if self.named else "":
            for text in self._unsplit(plain, mark):
                if text not in self.named and any(part.strip() in self.named for part in text.split(mark)):
                    raise self._doubt(text, mark)
        names = {folded(name): name for name in self.named}
        for value in set().union(*cells).difference(self.named) if names else ():
            if name := names.get(folded(value)):
                raise InvalidFileError(
                    f"{self.column} holds {quoted(value)}, which a rule for {quoted(name)} would miss; "
                    f"spell them alike{unseen_difference(value, name)}"
                )
        return cells

    def _values(self, text: str) -> Cell:
        if JOINER in text:
            values = text.split(JOINER)
        elif self.separator and text.endswith(("]", ")", "}")) and (inside := self._inside_list(text)) is not None:
            values = [_unquoted(text) if text else bare.strip() for text, bare in _MEMBER.findall(inside)]
        elif self.separator and self.separator in text:
            values = [value.strip() for value in text.split(self.separator)]
        else:
            return (text,) if text and not (self.bracketed and stands_for_no_value(text)) else ()
        return tuple(dict.fromkeys(filter(None, values)))

    def _inside_list(self, text: str) -> str | None:
        inside = (found := _LIST.fullmatch(text)) and "".join(found.groups(""))
        return inside if self.bracketed or _ALL_QUOTED.fullmatch(inside or "") else None

    def _refuse_lists(self, texts: Sequence[str], is_labels: bool) -> None:
        """`Roe, Ann` is one value. But `drama, war` is likely two as labels, or where `war` also stands by itself."""
        for mark in self.doubted:
            split = {text: [part.strip() for part in text.split(mark)] for text in self._unsplit(texts, mark)}
            firsts, others = {parts[0] for parts in split.values()}, {*chain(*(parts[1:] for parts in split.values()))}
            members = {*texts} | (firsts & others)
            lists = [text for text, parts in split.items() if is_labels or members.intersection(parts)]
            if 2 * len(lists) > len(split):
                raise self._doubt(lists[0], mark)

    def _unsplit(self, texts: Sequence[str], mark: str) -> list[str]:
        return [text for text in texts if text and mark in text and self._values(text) == (text,)]

    def _doubt(self, text: str, mark: str) -> InvalidFileError:
        return InvalidFileError(
            f"{self.column} {quoted(text)} could be several values or one; say which with --separator "
            f"'{self.column}={mark}' or --separator '{self.column}=' (in Python, make each cell a list)"
        )


def warn_of_twins(values: Sequence[str], where: str) -> None:
    """A cap on each value, or a table of shares, would count `Oak` and `oak` apart."""
    if alike := look_alikes(values):
        one, other, *_ = alike[0]
        both = f"{quoted(one)} and {quoted(other)}{unseen_difference(one, other)}"
        logging.getLogger(__name__).warning("%s holds both %s, which count as two values.", where, both)


def _all(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.all(like(texts, pattern)).as_py())


def _unquoted(text: str) -> str:
    with suppress(ValueError, SyntaxError):
        return str((json.loads if text[0] == '"' else ast.literal_eval)(text)) if "\\" in text else text[1:-1]
    return text[1:-1]
