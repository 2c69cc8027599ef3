"""`fairslate evaluate contracts`, and what `rerank --contracts` says at its end."""

from collections import Counter
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairslate import extras
from fairslate.cli import options
from fairslate.cli.showing import Chart, Output, show, show_further
from fairslate.cli.tables import Layouts, reads_tables
from fairslate.domain.errors import listing, quoted

if TYPE_CHECKING:
    from fairslate.ledger.replay import Replay
    from fairslate.offline.run.jobs import Inputs
    from fairslate.offline.run.ranks import RunSummary

MOST_PRINTED = 40
MOST_NAMED = 10

CONTRACTS = typer.Option(help="JSON from name to contract. Lists are paced by their time.", dir_okay=False, exists=True)


@reads_tables(["list_id", "id", "score", "groups", "time"], ["items"])
def contracts(
    layouts: Layouts,
    file: Annotated[Path, typer.Argument(help="Scores with times, or recorded requests.", **options.FILE)],
    policy: options.Policy,
    contracts: Annotated[Path, CONTRACTS],
    chart: Chart = None,
    output: Output = None,
    items: options.Items = None,
    data_dir: options.DataDir = None,
) -> None:
    """What each account gets by itself, would get and could get, and the utility that contracts cost."""
    extras.require("evaluate")
    inputs = options.job_inputs(file, [policy], items, layouts, data_dir, 1)
    from fairslate.offline.evaluate.contracts import Evaluation
    from fairslate.offline.run.output import whole_file
    from fairslate.offline.run.pacing import open_paced_job, read_contracts

    options.refuse_overwriting(output, file, policy, contracts, items)
    signed = read_contracts(contracts)
    with whole_file(chart) if chart else nullcontext() as image, open_paced_job(inputs, signed) as job:
        evaluation = Evaluation(job, signed)
        if chart and image:
            from fairslate.offline.evaluate.delivery_chart import MOST_PANELS, delivery_chart

            delivery_chart(evaluation.curves(MOST_PANELS), image, chart.suffix[1:].lower())
        show(evaluation.rows, output, evaluation.rows[:MOST_PRINTED])
        show_further("cost", [cost := evaluation.cost()], output)
    options.say_of_rows(summary := evaluation.trace.summary)
    if failed := summary.statuses["infeasible"] + summary.statuses["undecided"]:
        options.say(f"Lists that had no valid order, and count for nothing: {failed:,}.")
    say_of_accounts(evaluation.trace.replay)
    if cost.least_loss is None:
        options.say("There is no bound on the loss, as the lists have rules or boosts of their own.")
    else:
        options.say("No pacer that delivers as much of each promise loses less than least_loss, even in hindsight.")


def rerank_paced(
    inputs: Inputs, contracts: Path, output: Path | None, verbatim: bool, details: bool
) -> tuple[RunSummary, int]:
    from fairslate.ledger.replay import Replay
    from fairslate.offline.run.jobs import rerank_file
    from fairslate.offline.run.pacing import open_paced_job, pace_chunk, read_contracts

    replay = Replay(signed := read_contracts(contracts))
    with open_paced_job(inputs, signed) as job:
        written = rerank_file(job, output, 1, verbatim, details, partial(pace_chunk, replay))
    say_of_accounts(replay)
    return written


def say_of_accounts(replay: Replay) -> None:
    from fairslate.ledger.standing import describe
    from fairslate.offline.run.pacing import judged_at

    statuses: Counter[str] = Counter()
    troubled, idle = [], []
    for statement in replay.statements():
        described, name = describe(statement, judged_at(replay, statement), MOST_NAMED), statement.signed.name
        statuses.update(described["statuses"])
        troubled += [
            (name, each) for each in described["accounts"] if each["status"] in ("missed", "starved", "behind")
        ]
        idle += [name] * (not described["lists"])
    options.say(f"Accounts: {', '.join(f'{count:,} {status}' for status, count in statuses.most_common()) or 'none'}.")
    for name, account in troubled[:MOST_NAMED]:
        amounts = f"{account['delivered'] or 0:.4g} for {account['promised']:.4g}"
        options.say(f"  {quoted(name)}, {quoted(account['group'])}: {account['status']}, with {amounts}")
    if idle:
        options.say(f"No list falls in the period of: {listing(idle)}.")
