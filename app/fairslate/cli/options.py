"""The flags that several commands share."""

import codecs
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from fairslate.domain.limits import Limits
    from fairslate.offline.run.store import Store

FILE: dict[str, Any] = {"exists": True, "allow_dash": True, "show_default": False}


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise typer.BadParameter(f"{name!r} is not a text encoding; try cp1252 or utf-16") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


Policy = Annotated[
    Path, typer.Option(help="JSON with the /rerank fields except candidates.", dir_okay=False, exists=True)
]
Items = Annotated[Path | None, typer.Option(help="A catalogue, with labels and attributes for each id.", **FILE)]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes to use.  [default: one for each core]")]
DataDir = Annotated[Path | None, typer.Option(help="The server's data folder.  [default: as for serve]")]
Language = Annotated[str | None, typer.Option(help="The language of the texts.  [default: english]")]

ListIdColumn = Annotated[str, typer.Option(help="The column that says which list a row is in.")]
IdColumn = Annotated[str, typer.Option(help="The column of item ids.")]
ScoreColumn = Annotated[str, typer.Option(help="The column of scores.")]
GroupsColumn = Annotated[str, typer.Option(help="The column of labels.")]
TextColumn = Annotated[str, typer.Option(help="The column of text to index.")]
Separator = Annotated[str, typer.Option(help="What stands between several values in one cell; '' for nothing.")]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, where the file leaves doubt.")]
Encoding = Annotated[str, typer.Option(callback=_text_encoding, help="The encoding of text files.")]


def environment(data_dir: Path | None) -> "tuple[Store, Limits]":
    """The store and the limits that a server started here would have."""
    from fairslate.api.settings import read_settings
    from fairslate.offline.run.store import Store

    settings = read_settings()
    return Store(data_dir or settings.data_dir, settings.store_url), settings


def say(message: str) -> None:
    typer.echo(message, err=True)


def refuse_overwriting(output: Path | None, *inputs: Path | None) -> None:
    if output and output.is_file() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise typer.BadParameter(f"writing to {output} would replace one of the inputs")
