"""`fairslate rerank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairslate import extras
from fairslate.cli import options
from fairslate.cli.options import say
from fairslate.domain.errors import listing, quoted

if TYPE_CHECKING:
    from fairslate.offline.run.lists import RunSummary


def rerank(
    file: Annotated[Path, typer.Argument(help="CSV, TSV, Parquet, JSON Lines or a TREC run.", **options.FILE)],
    policy: options.Policy,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .tsv, .parquet, .jsonl or .trec file.  [default: CSV on stdout]"),
    ] = None,
    items: options.Items = None,
    list_id_column: options.ListIdColumn = "list_id",
    id_column: options.IdColumn = "id",
    score_column: options.ScoreColumn = "score",
    groups_column: options.GroupsColumn = "groups",
    separator: options.Separator = "|",
    decimal: options.Decimal = None,
    encoding: options.Encoding = "utf-8",
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="In CSV and TSV, do not mark ids such as =A1 as text.")
    ] = False,
    workers: options.Workers = None,
    data_dir: options.DataDir = None,
) -> None:
    """Rerank every list in a file.

    Exits with 1 when some list has no valid order, and with 2, having written nothing, on any error.
    """
    extras.require("files")
    from fairslate.offline.read.layout import Layout
    from fairslate.offline.run.jobs import open_job, rerank_file

    output = None if str(output) == "-" else output
    options.refuse_overwriting(output, file, policy, items)
    layout = Layout(
        list_id_column, id_column, score_column, groups_column, separator=separator, decimal=decimal, encoding=encoding
    )
    with open_job(file, policy, items, layout, *options.environment(data_dir)) as job:
        summary, marked = rerank_file(job, output, workers, verbatim)
    if marked:
        say(f"Cells that a spreadsheet would run as formulas got a leading ' ({marked:,} of them); see --verbatim.")
    if _sum_up(summary):
        raise typer.Exit(1)


def _sum_up(summary: "RunSummary") -> int:
    """Return the number of lists without a valid order."""
    if absent := [name for name, seen in summary.groups.items() if not seen]:
        say(f"No list has a candidate in: {listing(absent)}. Check the names, --groups-column and --separator.")
    if summary.near_misses:
        say(f"These labels differ from a group's name by case, and are not in it: {listing(summary.near_misses)}.")
    if summary.unknown_ids:
        say(f"Rows whose id is not in the catalogue: {summary.unknown_ids:,}.")
    counts = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.most_common())
    total = summary.statuses.total()
    say(f"{total:,} {'list' if total == 1 else 'lists'}: {counts}.")
    for list_id, cause in summary.failures:
        say(f"  list {quoted(list_id)}: {cause}")
    failed = summary.statuses["infeasible"] + summary.statuses["undecided"]
    if failed > len(summary.failures):
        say(f"  and {failed - len(summary.failures):,} more, each with its status in the output.")
    if failed:
        say('With "on_infeasible": "relax" in the policy, such a list gets its closest order.')
    return failed
