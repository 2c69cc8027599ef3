"""The tables of Jaenich, McDonald and Ounis (ECIR 2024) on other corpora.

For each ranker: the predictors' mean Jensen-Shannon distance at k = 100, and the mean coefficient of variation (CV) of
the groups' real exposure. The predictors see the query unexpanded. * marks a difference from GEP by a paired t-test at
p < 0.01 with Bonferroni's correction.
"""

from statistics import mean

from benchmarks.common import parser, print_table
from benchmarks.corpora import MAIN, read_corpus
from benchmarks.prediction_accuracy import Comparison, compare
from benchmarks.rankers import Bm25s
from fairslate.offline.evaluate.measures import PredictorScore, coefficient_of_variation

BASELINES = ("avidf", "avictf", "scs", "avpmi", "cori")
COLUMNS = (*BASELINES, "gep", "sketch")
SIGNIFICANT = 0.01


def main() -> None:
    data = parser(__doc__, "data").parse_args().data
    by_ranker: dict[str, list[Comparison]] = {}
    for name in MAIN:
        corpus = read_corpus(data, name)
        index = Bm25s(corpus.texts, k1=1.2, b=0.75)
        rankers = {"BM25": index.bm25, "TF-IDF": index.tf_idf, "BM25 + RM3": index.rm3, "BM25 + KL": index.kl}
        for result in compare(corpus, rankers):
            by_ranker.setdefault(result.ranker, []).append(result)

    for ranker, results in by_ranker.items():
        print_table(ranker, ["Corpus, attribute", "Groups", "CV", *COLUMNS], map(_row, results))
    print_table(
        "Over the attributes",
        ["Ranker", "GEP", "Best baseline", "GEP's largest lead", "GEP ahead of all, significantly", "sketch"],
        (_summary(ranker, results) for ranker, results in by_ranker.items()),
    )


def _row(result: Comparison) -> list[object]:
    variation = mean(coefficient_of_variation([real.get(g, 0) for g in result.groups]) for real in result.real)
    cells = [f"{result.scores[name].distance:.3f}{'*' * _differs(result.scores[name])}" for name in COLUMNS]
    return [f"{result.corpus}, {result.attribute}", len(result.groups), f"{variation:.2f}", *cells]


def _summary(ranker: str, results: list[Comparison]) -> list[object]:
    gep, sketch = ([result.scores[name].distance for result in results] for name in ("gep", "sketch"))
    best = [min(result.scores[name].distance for name in BASELINES) for result in results]
    lead = max(1 - ours / theirs for ours, theirs in zip(gep, best, strict=True))
    wins = sum(
        ours < theirs and all(_differs(result.scores[name]) for name in BASELINES)
        for ours, theirs, result in zip(gep, best, results, strict=True)
    )
    return [ranker, _range(gep), _range(best), f"{lead:.0%}", f"{wins} of {len(results)}", _range(sketch)]


def _differs(score: PredictorScore) -> bool:
    return score.p is not None and score.p < SIGNIFICANT


def _range(values: list[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}"


if __name__ == "__main__":
    main()
