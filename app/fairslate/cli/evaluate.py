"""`fairslate evaluate`."""

from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairslate import extras
from fairslate.cli import contracts, options, predictors
from fairslate.cli.showing import Chart, Output, show, show_further
from fairslate.cli.tables import Layouts, reads_tables
from fairslate.domain.errors import quoted

if TYPE_CHECKING:
    from fairslate.offline.evaluate.measures import Relevance
    from fairslate.offline.run.jobs import Job

MOST_PRINTED = 20  # of many groups

Scores = Annotated[Path, typer.Argument(help="Scores or recorded requests, as for `rerank`.", **options.FILE)]
_JUDGEMENTS = typer.Option(help="TREC qrels, or list_id, id and relevance.", **options.FILE)

app = typer.Typer(
    help="Measure what policies cost, what was served, or how well exposure is predicted.", no_args_is_help=True
)


@app.command()
@reads_tables(["list_id", "id", "score", "groups", "time", "relevance"], ["items", "relevance"])
def tradeoff(
    layouts: Layouts,
    file: Scores,
    policy: options.Policy,
    relevance: Annotated[Path, _JUDGEMENTS],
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
    judgements = read_relevance(relevance, layouts("relevance"))
    with whole_file(chart) if chart else nullcontext() as image, open_job(inputs) as job:
        rows, judged, summary = tradeoff.tradeoff(job, judgements, steps, vary, workers)
        if chart and image:
            from fairslate.offline.evaluate.chart import sweep_chart

            sweep_chart(rows, image, chart.suffix[1:].lower())
        show(rows, output)
    options.say_of_rows(summary)
    depth = f"at {job.policies[0].k} " if job.policies[0].k else ""
    options.say(
        f"Means over {len(job.lists.ids):,} lists; nDCG and MRR {depth}over the {judged:,} with "
        "judgements. Each p is of a paired t-test against the row without an alpha."
    )
    _say_of_judgements(job, judgements, relevance, any(row.ndcg for row in rows))


@app.command()
@reads_tables(["list_id", "id", "score", "groups", "time", "relevance"], ["items", "relevance"])
def compare(
    layouts: Layouts,
    file: Scores,
    policy: Annotated[
        list[Path], typer.Option(help="A policy file. Give the present one, then others.", dir_okay=False, exists=True)
    ],
    relevance: Annotated[Path | None, _JUDGEMENTS] = None,
    by: options.By = None,
    chart: Chart = None,
    output: Output = None,
    items: options.Items = None,
    workers: options.Workers = None,
    data_dir: options.DataDir = None,
) -> None:
    """What each policy keeps of the utility, and which groups gain and lose against the first."""
    extras.require("evaluate")
    if len(policy) < 2:
        raise typer.BadParameter("give two or more", param_hint="--policy")
    options.refuse_overwriting(output, file, *policy, relevance, items)
    inputs = options.job_inputs(file, policy, items, layouts, data_dir, workers)
    from fairslate.offline.evaluate.compare import compare
    from fairslate.offline.read.judgements import read_relevance
    from fairslate.offline.run.jobs import open_job
    from fairslate.offline.run.output import whole_file

    judgements = read_relevance(relevance, layouts("relevance")) if relevance else {}
    with whole_file(chart) if chart else nullcontext() as image, open_job(inputs, by=by or ()) as job:
        found = compare(job, list(map(str, policy)), judgements, by or (), workers)
        moved = sorted(found.groups, key=lambda row: -abs(row.change))[:MOST_PRINTED]
        printed = [row for row in found.groups if row in moved]
        if chart and image:
            from fairslate.offline.evaluate.chart import comparison_chart

            comparison_chart(found._replace(groups=printed), image, chart.suffix[1:].lower())
        show(found.policies, output)
        show_further("groups", found.groups, output, printed)
    options.say_of_rows(found.summary)
    options.say(f"Each p is of a paired t-test against {policy[0]}.")
    if relevance:
        _say_of_judgements(job, judgements, relevance, any(row.ndcg for row in found.policies))


@app.command()
@reads_tables(["list_id", "id", "rank", "score", "groups", "time"], ["items"])
def audit(
    layouts: Layouts,
    file: Annotated[Path, typer.Argument(help="Served lists: list_id, id and perhaps rank.", **options.FILE)],
    policy: Annotated[
        Path | None, typer.Option(help="JSON with the rules to judge them by.", dir_okay=False, exists=True)
    ] = None,
    target: Annotated[list[str] | None, typer.Option(help="GROUP=SHARE, for AWRF. May be repeated.")] = None,
    by: options.By = None,
    output: Output = None,
    items: options.Items = None,
    workers: options.Workers = None,
    data_dir: options.DataDir = None,
) -> None:
    """Each group's share of lists that were served, the rules that they broke, and their fairness to a target."""
    extras.require("evaluate")
    options.refuse_overwriting(output, file, policy, items)
    targets = dict(map(_target, target or ()))
    inputs = options.job_inputs(file, [policy] if policy else [], items, layouts, data_dir, workers)
    from fairslate.offline.evaluate.audit import audit_lists
    from fairslate.offline.run.jobs import open_job

    with open_job(inputs, list(targets), by or (), served=True) as job:
        found = audit_lists(job, targets, by or (), workers)
    if not found.groups and not found.rules:
        raise typer.BadParameter("there is no group or rule to report on; give --policy, --by or --groups-column")
    printed = [row for place, row in enumerate(found.groups) if place < MOST_PRINTED or row.group in targets]
    show(found.groups, output, printed)
    show_further("rules", found.rules, output, found.rules[:MOST_PRINTED])
    show_further("fairness", found.fairness, output)
    options.say_of_rows(found.summary)
    options.say(f"Over {len(job.lists.ids):,} lists.")


app.command()(contracts.contracts)
app.command()(predictors.predictors)


def _alphas(text: str) -> list[float]:
    try:
        alphas = sorted({float(alpha) for alpha in text.split(",")})
    except ValueError:
        alphas = []
    if not alphas or not all(0 <= alpha <= 1 for alpha in alphas):
        raise typer.BadParameter(f"{text!r} is not numbers from 0 to 1, such as 0.1,0.2", param_hint="--alphas")
    return alphas


def _target(text: str) -> tuple[str, float]:
    group, _, share = text.rpartition("=")
    with suppress(ValueError):
        if group and 0 <= float(share) <= 1:
            return group, float(share)
    raise typer.BadParameter(f"{text!r} is not a group and its share, such as tail=0.3", param_hint="--target")


def _say_of_judgements(job: Job, judgements: Relevance, path: Path, any_found: bool) -> None:
    if unscored := judgements.keys() - set(map(str, job.lists.ids.to_pylist())):
        options.say(f"Lists that have judgements but no scores, and are left out: {len(unscored):,}.")
    if not any_found:
        example = quoted(next(iter(next(iter(judgements.values())))))
        options.say(f"No list holds a relevant item. Are the ids in {path}, such as {example}, those of the scores?")
