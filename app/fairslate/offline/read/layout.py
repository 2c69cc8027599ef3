"""What one file's columns are called, and how its text is written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from fairslate.domain.errors import InvalidFileError, listing, quoted

LIST_PARTS = ("list_id", "id", "score")
TREC_RUN = ("list_id", "Q0", "id", "rank", "score", "tag")
TREC_QRELS = ("list_id", "iteration", "id", "relevance")
FOOTER = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt):?|```")
RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")


@dataclass(frozen=True, slots=True)
class Layout:
    """What the user said about a file. A part is what a column is for: `list_id`, `id`, `score` and so on."""

    columns: Mapping[str, str] = field(default_factory=dict)  # by part
    likely: Mapping[str, str] = field(default_factory=dict)  # the same for another file, whose names this one may share
    role: str = ""  # what flags call the file, as in `--id-column items=sku`; the main file needs no name
    header: Sequence[str] = ()  # for a file that has none
    delimiter: str | None = None
    quote: str | None = None
    escape: str | None = None
    separators: Mapping[str, str] = field(default_factory=dict)  # between a cell's values, by column; "" is for all
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    merge_rows: bool = False

    def column_for(self, part: str, names: Iterable[str]) -> str | None:
        wanted = [self.columns[part]] if part in self.columns else [self.likely.get(part, part), part]
        return next(filter(None, (find_column(names, name) for name in wanted)), None)

    def refuse_stray_separators(self, names: Sequence[str]) -> None:
        if stray := [name for name in self.separators if name and not find_column(names, name)]:
            raise InvalidFileError(f"--separator: no column {quoted(stray[0])} among {listing(set(names))}")

    def flag(self, name: str, value: str) -> str:
        """How to say this about this file."""
        return f"--{name.replace('_', '-')} {self.role}{'=' * bool(self.role)}{value}"


@cache
def fold(name: str) -> str:
    """`List ID`, `list-id`, `LIST_ID` and RecBole's `list_id:token` are one header."""
    return re.sub(r"[\s_-]+", "", RECBOLE_TYPE.sub("", name)).casefold()


def find_column(names: Iterable[str], wanted: str) -> str | None:
    matches = [name for name in dict.fromkeys(names) if fold(name) == fold(wanted)]
    if len(matches) > 1 and wanted not in matches:
        raise InvalidFileError(f"the columns {listing(matches)} could each be {wanted!r}; keep one of them")
    return wanted if wanted in matches else next(iter(matches), None)


def find_parts(
    names: Sequence[str], layout: Layout, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, str]:
    """Map each part to its column. A file of lists may leave its labels to a catalogue."""
    columns = {}
    for part in (*required, *optional):
        if column := layout.column_for(part, names):
            columns[part] = column
        elif part in required or (part in layout.columns and (part != "groups" or "list_id" not in required)):
            raise InvalidFileError(
                f"no column {quoted(layout.columns.get(part, part))} among {listing(names)}; name another with "
                f"{layout.flag(f'{part}-column', 'NAME')} (in Python, `columns`), or give a file that has no header "
                f"one with {layout.flag('columns', 'A,B,C')}"
            )
    if list(columns.values()).count(columns.get("list_id", "")) > 1:
        raise InvalidFileError(f"{quoted(columns['list_id'])} cannot name the list and describe its items too")
    return columns


def other_columns(names: Sequence[str], parts: Mapping[str, str]) -> list[str]:
    """Those that are attributes. A column such as `genre` stays one when it also gives the labels."""
    shared = [parts.get("time"), parts.get("groups") if fold(parts.get("groups", "")) != "groups" else None]
    return [name for name in names if name in shared or name not in parts.values()]
