"""Each predictor's mean Jensen-Shannon distance from the exposure in the top 100 of bm25s and of tantivy."""

from collections.abc import Callable, Iterator, Mapping
from statistics import geometric_mean, mean
from typing import NamedTuple, get_args

from benchmarks.common import parser, print_table
from benchmarks.corpora import MADE, MAIN, Corpus, read_corpus
from benchmarks.rankers import Bm25s, Hits, Tantivy
from fairslate.offline.evaluate.measures import (
    Distribution,
    PredictorScore,
    compare_predictors,
    js_distance,
    real_distribution,
)
from fairslate.wire.prediction import PredictorName

K = 100
PREDICTORS = get_args(PredictorName)


class Comparison(NamedTuple):
    corpus: str
    attribute: str
    ranker: str
    groups: list[str]
    real: list[Distribution]
    scores: dict[str, PredictorScore]

    @property
    def ratio(self) -> float:
        return self.scores["sketch"].distance / self.scores["gep"].distance


def compare(corpus: Corpus, rankers: Mapping[str, Callable[[str, int], Hits]]) -> Iterator[Comparison]:
    """Over the queries for which every ranker retrieves something."""
    runs = {query: {name: rank(query, K).rows for name, rank in rankers.items()} for query in corpus.queries}
    runs = {query: run for query, run in runs.items() if all(run.values())}
    for attribute in corpus.attributes:
        predicted = {
            name: [corpus.predict(query=query, by=attribute, k=K, predictor=name)["distribution"] for query in runs]
            for name in PREDICTORS
        }
        for ranker in rankers:
            real = [_exposure(corpus, run[ranker], attribute) for run in runs.values()]
            groups = list(predicted["gep"][0])
            yield Comparison(corpus.name, attribute, ranker, groups, real, compare_predictors(real, predicted))


def _exposure(corpus: Corpus, rows: list[int], attribute: str) -> Distribution:
    groups_of = {str(row): corpus.groups_at(row, attribute) for row in rows}
    return real_distribution(list(groups_of), groups_of)


def main() -> None:
    command = parser(__doc__, "data")
    command.add_argument("--corpora", nargs="+", choices=[*MAIN, *MADE], default=MAIN)
    options = command.parse_args()
    results: list[Comparison] = []
    for name in options.corpora:
        corpus = read_corpus(options.data, name)
        results += compare(corpus, {"bm25s": Bm25s(corpus.texts).bm25, "tantivy": Tantivy(corpus.texts).bm25})

    print_table(
        "Mean distance",
        ["Corpus", "Attribute", "Groups", "Ranker", *PREDICTORS, "sketch / gep"],
        (
            [r.corpus, r.attribute, len(r.groups), r.ranker, *(r.scores[p].distance for p in PREDICTORS), r.ratio]
            for r in results
        ),
    )
    sets = {name: [name] for name in options.corpora} | {"all": options.corpora}
    print_table(
        "Geometric means over attributes (target: sketch / gep at most 0.333 overall, and never above 1)",
        ["Corpus", "Ranker", *PREDICTORS, "sketch / gep", "Worst attribute"],
        (
            [
                label,
                ranker,
                *(f"{geometric_mean(r.scores[p].distance for r in chosen):.3f}" for p in PREDICTORS),
                f"{geometric_mean(r.ratio for r in chosen):.2f}",
                f"{max(r.ratio for r in chosen):.2f}",
            ]
            for label, names in sets.items()
            for ranker in ("bm25s", "tantivy")
            if (chosen := [r for r in results if r.corpus in names and r.ranker == ranker])
        ),
    )

    # The distance is a metric, so no prediction can be nearer to both rankers than half of this.
    apart: dict[str, list[float]] = {}
    for first, second in zip(results[::2], results[1::2], strict=True):
        apart.setdefault(first.corpus, []).append(mean(map(js_distance, first.real, second.real, strict=True)))
    print_table(
        "Distance between the two rankers",
        ["Corpus", "Geometric mean"],
        ([name, f"{geometric_mean(distances):.3f}"] for name, distances in apart.items()),
    )


if __name__ == "__main__":
    main()
