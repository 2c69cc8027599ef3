"""The flags that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairslate.cli.tables import Layouts
from fairslate.domain.errors import listing

if TYPE_CHECKING:
    from fairslate.domain.limits import Limits
    from fairslate.offline.run.jobs import Inputs
    from fairslate.offline.run.ranks import RunSummary
    from fairslate.offline.run.store import Store

FILE: dict[str, Any] = {"exists": True, "allow_dash": True, "show_default": False}


Policy = Annotated[
    Path, typer.Option(help="JSON with the /rerank fields except candidates.", dir_okay=False, exists=True)
]
Items = Annotated[Path | None, typer.Option(help="A catalogue, with labels and attributes for each id.", **FILE)]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes to use.  [default: one for each core]")]
DataDir = Annotated[Path | None, typer.Option(help="The server's data folder.  [default: as for serve]")]
By = Annotated[list[str] | None, typer.Option(help="An attribute to group by. May be repeated.")]
Language = Annotated[str | None, typer.Option(help="The language of the texts.  [default: english]")]


def environment(data_dir: Path | None) -> tuple[Store, Limits]:
    """The store and the limits that a server started here would have."""
    from fairslate.api.settings import read_settings
    from fairslate.offline.run.store import Store

    settings = read_settings()
    return Store(data_dir or settings.data_dir, settings.store_url), settings


def job_inputs(
    file: Path, policies: list[Path], items: Path | None, layouts: Layouts, data_dir: Path | None, workers: int | None
) -> Inputs:
    from fairslate.offline.run.processes import start_early

    start_early(file, workers)
    from fairslate.offline.run.jobs import Inputs

    return Inputs(file, policies, items, layouts, *environment(data_dir))


def say(message: str) -> None:
    typer.echo(message, err=True)


def say_of_rows(summary: RunSummary) -> None:
    if summary.unmatched:
        say(f"No list has a candidate in: {listing(summary.unmatched)}.")
    if summary.rows["unknown"]:
        say(f"Rows whose id is not in the catalogue: {summary.rows['unknown']:,}.")
    if summary.rows["masked"]:
        say(f"Rows left out for a score of -inf: {summary.rows['masked']:,}.")
    if summary.rows["uneven"]:
        say(f"Lists whose ranks have gaps or repeats, and are counted as 1, 2, 3...: {summary.rows['uneven']:,}.")


def refuse_overwriting(output: Path | None, *inputs: Path | None) -> None:
    if output and output.is_file() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise typer.BadParameter(f"writing to {output} would replace one of the inputs")
