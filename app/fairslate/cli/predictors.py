"""`fairslate evaluate predictors`."""

from pathlib import Path
from typing import Annotated

import typer

from fairslate import extras
from fairslate.cli import options
from fairslate.cli.showing import Output, show
from fairslate.cli.tables import Layouts, reads_tables


@reads_tables(["list_id", "id", "score", "groups", "text"], ["items", "queries", "run"], main="items")
def predictors(
    layouts: Layouts,
    queries: Annotated[Path, typer.Option(help="Lines of an id, a tab and a query; or id and query.", **options.FILE)],
    run: Annotated[list[Path], typer.Option(help="A ranker's TREC run. May be repeated.", **options.FILE)],
    items: Annotated[Path | None, typer.Option(help="The documents, as for `fairslate load`.", **options.FILE)] = None,
    collection: Annotated[str | None, typer.Option(help="In place of --items: a stored collection.")] = None,
    by: options.By = None,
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
    show(list(score_predictors(documents, asked, runs, groupings, k, limits)), output)
    options.say(
        "distance: mean Jensen-Shannon distance. variation: coefficient of variation of the real exposure. "
        "p: paired t-test against gep, Bonferroni-corrected."
    )
