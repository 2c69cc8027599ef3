"""`fairslate rerank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairslate import extras
from fairslate.cli import options
from fairslate.cli.contracts import CONTRACTS, rerank_paced
from fairslate.cli.options import say
from fairslate.cli.tables import Layouts, reads_tables
from fairslate.domain.errors import quoted

if TYPE_CHECKING:
    from fairslate.offline.run.ranks import RunSummary


@reads_tables(["list_id", "id", "score", "groups", "time"], ["items"])
def rerank(
    layouts: Layouts,
    file: Annotated[Path, typer.Argument(help="A table, a TREC run or recorded requests.", **options.FILE)],
    policy: options.Policy,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .tsv, .parquet, .jsonl or .trec file.  [default: CSV on stdout]"),
    ] = None,
    items: options.Items = None,
    contracts: Annotated[Path | None, CONTRACTS] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add each item's score, original rank and reasons, and missed rules.")
    ] = False,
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
    output = None if str(output) == "-" else output
    options.refuse_overwriting(output, file, policy, items, contracts)
    inputs = options.job_inputs(file, [policy], items, layouts, data_dir, 1 if contracts else workers)
    from fairslate.offline.run.jobs import open_job, rerank_file

    if contracts:
        summary, marked = rerank_paced(inputs, contracts, output, verbatim, details)
    else:
        with open_job(inputs) as job:
            summary, marked = rerank_file(job, output, workers, verbatim, details)
    if marked:
        say(f"Cells that a spreadsheet would run as formulas got a leading ' ({marked:,} of them); see --verbatim.")
    if _sum_up(summary):
        raise typer.Exit(1)


def _sum_up(summary: RunSummary) -> int:
    """Return the number of lists without a valid order."""
    options.say_of_rows(summary)
    counts = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.most_common())
    total = summary.statuses.total()
    say(f"{total:,} {'list' if total == 1 else 'lists'}: {counts}.")
    for rule, count in summary.missed.most_common(10):
        say(f"  {count:,} missed {quoted(rule)}")
    for list_id, cause in summary.failures:
        say(f"  list {quoted(list_id)}: {cause}")
    failed = summary.statuses["infeasible"] + summary.statuses["undecided"]
    if failed > len(summary.failures):
        say(f"  and {failed - len(summary.failures):,} more, each with its status in the output.")
    if failed:
        say('With "on_infeasible": "relax" in the policy, such a list gets its closest order.')
    return failed
