"""What a table's columns are called, and how its text is written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fairslate.domain.errors import InvalidFileError, listing, quoted

LIST_PARTS = ("list_id", "id", "score")
TREC_RUN = ("list_id", "Q0", "id", "rank", "score", "tag")
TREC_QRELS = ("list_id", "iteration", "id", "relevance")


@dataclass(frozen=True, slots=True)
class Layout:
    """The column that plays each part, and what cannot be told from a file itself."""

    list_id: str = "list_id"
    id: str = "id"
    score: str = "score"
    groups: str = "groups"
    relevance: str = "relevance"
    text: str = "text"
    separator: str = "|"  # between several values in one cell
    decimal: str | None = None
    encoding: str = "utf-8-sig"

    def name_of(self, part: str) -> str:
        return str(getattr(self, part))


def fold(name: str) -> str:
    """`List ID`, `list-id` and `LIST_ID` are one header."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def find_column(names: Iterable[str], wanted: str) -> str | None:
    matches = [name for name in names if fold(name) == fold(wanted)]
    if len(matches) > 1 and matches.count(wanted) != 1:
        raise InvalidFileError(f"the columns {listing(matches)} could each be {wanted!r}; keep one of them")
    return wanted if wanted in matches else next(iter(matches), None)


def find_parts(
    names: Sequence[str], layout: Layout, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, str]:
    """Map each part to its column."""
    columns = {}
    for part in (*required, *optional):
        wanted = layout.name_of(part)
        if column := find_column(names, wanted):
            columns[part] = column
        elif part in required:
            flag = f"--{part.replace('_', '-')}-column"
            advice = f"; name another with {flag}, or in Python with `columns`" if wanted == part else ""
            raise InvalidFileError(f"no column {quoted(wanted)} among {listing(names)}{advice}")
    if list(columns.values()).count(columns.get("list_id", "")) > 1:
        raise InvalidFileError(f"{quoted(columns['list_id'])} cannot name the list and describe its items too")
    return columns


def other_columns(names: Sequence[str], parts: Mapping[str, str]) -> list[str]:
    """Those that are attributes. A column such as `genre` stays one when it also gives the labels."""
    taken = [column for part, column in parts.items() if part != "groups" or fold(column) == "groups"]
    return [name for name in names if name not in taken]
