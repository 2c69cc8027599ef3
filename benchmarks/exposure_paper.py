"""The table of Lopes et al., "Recommendations with minimum exposure guarantees" (2024), beside three other rerankers.

It needs LensKit, and docs/papers.md says how to install it, where to get the data and how to read the tables.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common import parser, print_table
from benchmarks.exposure_methods import BY_SHARE, SETTINGS, Method, Setting, Shortlist, guaranteed, safe_share
from benchmarks.fair_rankers import WEIGHTS, EquityOfAttention, K
from benchmarks.interactions import DATA_SETS, Split
from benchmarks.recommenders import MODELS, Scores
from fairslate.offline.evaluate.chart import Point, tradeoff_chart
from fairslate.offline.evaluate.measures import accuracy, exposure, paired_p

RHOS = (30, 90)
PAPER_TAIL_EXPOSURES = (1.4114, 2.8178, 1.6264, 3.3365)  # for each setting: ml-1m, MF, rho = 90%
TOLERANCE = 0.01
NONE, OURS, EQUITY = "no reranking", "fairslate", "equity of attention"
HEADER = (
    *("Method", "Tail exposure", "Tail count", "Lists that miss", "Score given up", "nDCG", "MRR"),
    *("nDCG by quartile of history", "p against none", "p against fairslate"),
)


@dataclass(frozen=True)
class Result:
    """One value a user."""

    exposure: np.ndarray
    count: np.ndarray
    utility: np.ndarray
    ndcg: np.ndarray
    mrr: np.ndarray

    def point(self, label: str = "") -> Point:
        return Point(label, self.exposure.mean(), self.ndcg.mean())


class Experiment:
    """One model's scores, with the most popular rho percent of the items as the head."""

    def __init__(self, split: Split, scores: Scores, rho: int, equitable: np.ndarray) -> None:
        self.split, self.scores = split, scores
        head, tail = split.head_and_tail(scores.items, rho)
        self.ids = scores.items.astype(str).astype(object)
        self.tail = set(self.ids[tail])
        self.shortlists = [Shortlist.of(row, head, tail) for row in scores.matrix]
        lengths = split.train["user_id"].value_counts()[list(map(int, split.test))].to_numpy()
        self.quartiles = np.array_split(np.argsort(lengths, kind="stable"), 4)

        self.plain = self.run(lambda shortlist: shortlist.items[:K])
        self.equity = self.measure(equitable)
        self.ours = {setting: self.run(guaranteed(setting)) for setting in SETTINGS}

    def run(self, method: Method) -> Result:
        return self.measure(np.array([method(shortlist) for shortlist in self.shortlists]))

    def measure(self, lists: np.ndarray) -> Result:
        rankings = dict(zip(self.split.test, self.ids[lists].tolist(), strict=True))
        measures = accuracy(rankings, self.split.test, K)
        utility = np.take_along_axis(self.scores.matrix, lists, axis=1) @ WEIGHTS
        return Result(*exposure(rankings, self.tail), utility, measures["nDCG"], measures["MRR"])

    def rows(self) -> Iterator[list[str]]:
        yield self.row(NONE, self.plain)
        for setting in SETTINGS:
            yield self.row(f"**{OURS}, {setting}**", self.ours[setting], setting)
            for name, method_at in BY_SHARE.items():
                yield self.row(f"{name}, {setting}", self.run(method_at(setting.tail_share)), setting)
        yield self.row(EQUITY, self.equity)

    def row(self, name: str, result: Result, setting: Setting | None = None) -> list[str]:
        return [
            name.replace("FA*", r"FA\*"),
            f"{result.exposure.mean():.4f}",
            f"{result.count.mean():.2f}",
            " / ".join(_percent(each.missed(result.exposure)) for each in ([setting] if setting else SETTINGS)),
            f"{(self.plain.utility - result.utility).mean():.4f}",
            f"{result.ndcg.mean():.4f}",
            f"{result.mrr.mean():.4f}",
            " / ".join(f"{result.ndcg[users].mean():.4f}" for users in self.quartiles),
            _tests(result, self.plain),
            _tests(result, self.ours[setting]) if setting else "",
        ]


def main() -> None:
    arguments = parser(__doc__, "data")
    arguments.add_argument("--sets", nargs="+", choices=DATA_SETS, default=list(DATA_SETS))
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=["MF", "kNN"])
    arguments.add_argument("--cache", type=Path, help="a folder that keeps the models' scores for the next run")
    arguments.add_argument("--chart", type=Path, help="where to draw the trade-off of MF on ml-1m at rho = 90%%")
    args = arguments.parse_args()
    for name in args.sets:
        split = DATA_SETS[name](args.data)
        for model in args.models:
            scores = Scores.of(split, model, args.cache and args.cache / f"{name}-{model}.npz")
            equitable = np.array(list(map(EquityOfAttention(len(scores.items)), scores.matrix)))
            for rho in RHOS:
                experiment = Experiment(split, scores, rho, equitable)
                title = f"{name}, {scores.description}, rho = {rho}%, {len(split.test):,} users"
                print_table(title, HEADER, experiment.rows())
                if (name, rho) == ("ml-1m", 90) and model != "kNN":
                    _compare_with_paper(experiment)
                if (name, rho, model) == ("ml-1m", 90, "MF"):
                    _compare_at_safe_shares(experiment, args.chart)


def _compare_with_paper(experiment: Experiment) -> None:
    rows = []
    for setting, published in zip(SETTINGS, PAPER_TAIL_EXPOSURES, strict=True):
        ours = experiment.ours[setting].exposure.mean()
        off = ours / published - 1
        rows.append(
            [setting, f"{ours:.4f}", f"{published:.4f}", f"{off:+.2%}", "yes" if abs(off) <= TOLERANCE else "NO"]
        )
    header = ["Setting", "Ours", "Paper", "Difference", f"Within {TOLERANCE:.0%}"]
    print_table("The same case: tail exposure beside the paper's", header, rows)


def _compare_at_safe_shares(experiment: Experiment, chart: Path | None) -> None:
    """The baselines count items, not exposure, so their user would ask for more than the floor."""
    settings = sorted(SETTINGS, key=lambda setting: setting.tail_share)
    start = experiment.plain.point("none")
    curves = {OURS: [start, *(experiment.ours[setting].point(str(setting)) for setting in settings)]}
    rows = []
    for name, method_at in BY_SHARE.items():
        curves[name] = [start]
        for setting in settings:
            share = safe_share(method_at, setting)
            result = experiment.run(method_at(share))
            rows.append(experiment.row(f"{name} at {share:.2f}, {setting}", result, setting))
            curves[name].append(result.point())
    print_table("The same case: baselines asked for a share that always gives the tail its floor", HEADER, rows)
    if chart:
        curves[EQUITY] = [experiment.equity.point()]
        tradeoff_chart(curves, chart, f"Mean exposure of the tail, out of {WEIGHTS.sum():.2f}", f"nDCG@{K}")


def _percent(flags: np.ndarray) -> str:
    """0% and 100% are kept for none and all."""
    return f"{flags.mean():.0%}" if flags.all() or not flags.any() else f"{np.clip(flags.mean(), 0.001, 0.999):.1%}"


def _tests(result: Result, reference: Result) -> str:
    if result is reference:
        return ""
    values = paired_p(result.ndcg, reference.ndcg), paired_p(result.mrr, reference.mrr)
    return " / ".join("<0.001" if p < 0.001 else f"{p:.3f}" for p in values)


if __name__ == "__main__":
    main()
