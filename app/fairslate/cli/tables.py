"""The flags that say how to read tables. Each is for one file: `--id-column sku`, or `--id-column items=sku`."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from fairslate.offline.read.layout import Layout

Command = Callable[..., None]
Layouts = Callable[[str], Layout]  # by the file's role; "" is the main file

_COLUMNS = {
    "list_id": "says which list a row is in",
    "id": "holds item ids",
    "score": "holds scores",
    "groups": "holds labels",
    "text": "holds the text to index",
    "time": "holds each list's time",
    "rank": "holds ranks",
    "relevance": "holds grades; above 0 is relevant",
}
_FORMAT = {
    "columns": "The names of the columns, such as id,title,genres, for a file with no header.",
    "delimiter": r"What stands between cells, such as '::' or '\t'.  [default: as the header shows]",
    "quote": """What cells are quoted with; '' for nothing.  [default: "]""",
    "escape": r"What comes before a quote inside quotes, such as '\'.  [default: a second quote]",
    "separator": "What stands between a cell's values, or COLUMN=TEXT for one column; '' for nothing.  [default: |]",
    "decimal": "The decimal mark, '.' or ',', where the file leaves doubt.",
    "encoding": "The encoding of text.  [default: utf-8]",
}


def reads_tables(parts: Sequence[str], roles: Sequence[str] = (), main: str = "") -> Callable[[Command], Command]:
    """Give a command these flags in place of its `layouts`. `main` is the role that the main file also answers to."""
    flags = {f"{part}_column": f"The column that {_COLUMNS[part]}.  [default: {part}]" for part in parts} | _FORMAT
    added: dict[str, tuple[Any, Any]] = {
        name: (Annotated[list[str] | None, typer.Option(help=text, metavar="[FILE=]TEXT" if roles else "TEXT")], None)
        for name, text in flags.items()
    }
    merging = typer.Option("--merge-rows", help="In a catalogue, rows with one id are one item with all their values.")
    added["merge_rows"] = Annotated[bool, merging], False

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_layouts(merge_rows: bool, **arguments: Any) -> None:
            given = {name: arguments.pop(name) or [] for name in flags}
            layouts = {role: _layout(given, role, roles, main, merge_rows) for role in ("", *roles)}
            command(layouts=layouts.__getitem__, **arguments)

        own = [each for each in signature(command).parameters.values() if each.name != "layouts"]
        more = [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=unset)
            for name, (kind, unset) in added.items()
        ]
        with_layouts.__signature__ = signature(command).replace(parameters=own + more)  # type: ignore[attr-defined]
        with_layouts.__annotations__ = {each.name: each.annotation for each in own + more}
        if roles:
            with_layouts.__doc__ = (
                f"{(command.__doc__ or '').rstrip()}\n\n    A flag with [FILE=] is about the {main or 'main'} file, or "
                f"about the one that it names: {', '.join(roles)}."
            )
        return with_layouts

    return decorate


def _layout(given: Mapping[str, list[str]], role: str, roles: Sequence[str], main: str, merge_rows: bool) -> Layout:
    said: dict[str, dict[str, str]] = {each: {} for each in ("", *roles)}
    for flag, values in given.items():
        for value in values:
            owner, equals, rest = value.partition("=")
            if flag == "relevance_column":
                said["relevance"][flag] = value.removeprefix("relevance=")
            elif equals and owner in roles:
                said[owner][flag] = rest
            else:
                said[main][flag] = value
    role = role or main
    own = {flag: said[main][flag] for flag in ("decimal", "encoding") if flag in said[main]} | said[role]
    for flag in "quote", "escape":
        if len(own.get(flag, "")) > 1 or not own.get(flag, "").isascii():
            raise typer.BadParameter(f"{own[flag]!r} is not one character", param_hint=f"--{flag}")
    if own.get("decimal", ".") not in (".", ","):
        raise typer.BadParameter(f"{own['decimal']!r} is neither '.' nor ','", param_hint="--decimal")
    return Layout(
        columns=_columns(own),
        likely={} if main else _columns(said[""]),
        role="" if role == main else role,
        header=[name.strip() for name in own["columns"].split(",")] if own.get("columns") else (),
        delimiter={r"\t": "\t", "tab": "\t"}.get(own.get("delimiter", ""), own.get("delimiter")),
        quote=own.get("quote"),
        escape=own.get("escape"),
        separators=dict(_separator(value) for value in given["separator"]),
        decimal=own.get("decimal"),
        encoding=_text_encoding(own.get("encoding", "utf-8")),
        merge_rows=merge_rows,
    )


def _columns(flags: Mapping[str, str]) -> dict[str, str]:
    return {flag.removesuffix("_column"): name for flag, name in flags.items() if flag.endswith("_column")}


def _separator(value: str) -> tuple[str, str]:
    column, equals, separator = value.partition("=")
    return (column, separator) if column and equals else ("", value)


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise typer.BadParameter(f"{name!r} is not a text encoding; try cp1252 or utf-16") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
