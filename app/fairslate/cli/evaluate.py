"""`fairslate evaluate`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from fairslate import extras
from fairslate.cli import options
from fairslate.cli.tables import Layouts, reads_tables
from fairslate.domain.errors import quoted


def _file_option(*flags: str, purpose: str, suffixes: Sequence[str]) -> Any:
    def check(path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise typer.BadParameter(f"{path} must end in one of {', '.join(suffixes)}")
        return path

    return typer.Option(*flags, callback=check, help=f"{purpose} this file: {', '.join(suffixes)}.")


Chart = Annotated[Path | None, _file_option("--chart", purpose="Draw the chart in", suffixes=(".png", ".svg", ".pdf"))]
Output = Annotated[
    Path | None,
    _file_option("--output", "-o", purpose="Also write the table to", suffixes=(".csv", ".tsv", ".jsonl", ".parquet")),
]

app = typer.Typer(help="Measure what a guarantee costs, or how well exposure is predicted.", no_args_is_help=True)


@app.command()
@reads_tables(["list_id", "id", "score", "groups", "time", "relevance"], ["items", "relevance"])
def tradeoff(
    layouts: Layouts,
    file: Annotated[Path, typer.Argument(help="Scores and groups, as for `fairslate rerank`.", **options.FILE)],
    policy: options.Policy,
    relevance: Annotated[Path, typer.Option(help="TREC qrels, or list_id, id and relevance.", **options.FILE)],
    alphas: Annotated[str, typer.Option(help="The alphas to try.")] = "0.1,0.2,0.3,0.4",
    vary: Annotated[list[str] | None, typer.Option(help="A constraint to vary.  [default: all with an alpha]")] = None,
    chart: Chart = None,
    output: Output = None,
    items: options.Items = None,
    workers: options.Workers = None,
    data_dir: options.DataDir = None,
) -> None:
    """nDCG, MRR, exposure and count at each alpha, with paired t-tests."""
    extras.require("evaluate")
    inputs = options.job_inputs(file, [policy], items, layouts, data_dir, workers)
    from fairslate.offline.evaluate import tradeoff
    from fairslate.offline.read.judgements import read_relevance
    from fairslate.offline.run.jobs import open_job
    from fairslate.offline.run.output import whole_file

    options.refuse_overwriting(output, file, policy, relevance, items)
    steps = _alphas(alphas)
    with ExitStack() as stack:
        image = chart and stack.enter_context(whole_file(chart))
        judgements = read_relevance(relevance, layouts("relevance"))
        with open_job(inputs) as job:
            rows, judged, summary = tradeoff.tradeoff(job, judgements, steps, vary, workers)
        if chart and image:
            from fairslate.offline.evaluate.chart import sweep_chart

            sweep_chart(rows, image, chart.suffix[1:].lower())
        _show(rows, output)
    options.say_of_rows(summary)
    depth = f"at {job.policies[0].k} " if job.policies[0].k else ""
    options.say(
        f"Means over {len(job.lists.ids):,} lists; nDCG and MRR {depth}over the {judged:,} with "
        "judgements. Each p is of a paired t-test against the row without an alpha."
    )
    if judged < len(judgements):
        options.say(f"Lists that have judgements but no scores, and are left out: {len(judgements) - judged:,}.")
    if not any(row.ndcg for row in rows):
        example = quoted(next(iter(next(iter(judgements.values())))))
        options.say(
            f"No list holds a relevant item. Are the ids in {relevance}, such as {example}, those of the scores?"
        )


@app.command()
@reads_tables(["list_id", "id", "score", "groups", "text"], ["items", "queries", "run"], main="items")
def predictors(
    layouts: Layouts,
    queries: Annotated[Path, typer.Option(help="Lines of an id, a tab and a query; or id and query.", **options.FILE)],
    run: Annotated[list[Path], typer.Option(help="A ranker's TREC run. May be repeated.", **options.FILE)],
    items: Annotated[Path | None, typer.Option(help="The documents, as for `fairslate load`.", **options.FILE)] = None,
    collection: Annotated[str | None, typer.Option(help="In place of --items: a stored collection.")] = None,
    by: Annotated[list[str] | None, typer.Option(help="An attribute to group by. May be repeated.")] = None,
    group: Annotated[list[str] | None, typer.Option(help="A group's name. May be repeated.")] = None,
    k: Annotated[int, typer.Option("--k", "-k", min=1, help="The depth at which exposure is measured.")] = 100,
    language: options.Language = None,
    output: Output = None,
    data_dir: options.DataDir = None,
) -> None:
    """Each predictor's distance from the exposure that rankers really gave."""
    extras.require("evaluate")
    from fairslate.offline.evaluate.predictors import Grouping, index_file, score_predictors
    from fairslate.offline.read.judgements import read_queries, read_run

    if (items is None) == (collection is None):
        raise typer.BadParameter("give either --items or --collection")
    groupings: list[Grouping] = [*(by or ()), *([group] if group else ())]
    if not groupings:
        raise typer.BadParameter("give --by or --group")
    options.refuse_overwriting(output, queries, items, *run)
    store, limits = options.environment(data_dir)
    asked = read_queries(queries, layouts("queries"))
    runs = {str(path): read_run(path, layouts("run"), k) for path in run}
    if items:
        documents = index_file(items, layouts("items"), by or [], group or [], language)
    else:
        with store.open() as catalog:
            documents = catalog.collection(str(collection))
    _show(list(score_predictors(documents, asked, runs, groupings, k, limits)), output)
    options.say(
        "distance: mean Jensen-Shannon distance. variation: coefficient of variation of the real exposure. "
        "p: paired t-test against gep, Bonferroni-corrected."
    )


def _alphas(text: str) -> list[float]:
    try:
        alphas = sorted({float(alpha) for alpha in text.split(",")})
    except ValueError:
        alphas = []
    if not alphas or not all(0 <= alpha <= 1 for alpha in alphas):
        raise typer.BadParameter(f"{text!r} is not numbers from 0 to 1, such as 0.1,0.2", param_hint="--alphas")
    return alphas


def _show(rows: Sequence[Any], output: Path | None) -> None:
    """Print the rows as a Markdown table."""
    import pyarrow as pa

    from fairslate.offline.run.output import write_tables

    records = [asdict(row) for row in rows]
    lines = [list(records[0]), *([_cell(*entry) for entry in record.items()] for record in records)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        typer.echo("| " + " | ".join(map(str.ljust, line, widths)) + " |")
    if output:
        write_tables([pa.Table.from_pylist(records)], output)


def _cell(column: str, value: object) -> str:
    if value is None:
        return "none" if column == "alpha" else ""
    if isinstance(value, float):
        return format(value, "g" if column == "alpha" else ".2g" if column.rpartition("_")[2] == "p" else ".4f")
    text = str(value)
    return (text if text.isprintable() else repr(text)).replace("|", r"\|")
