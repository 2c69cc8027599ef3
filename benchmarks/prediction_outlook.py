"""How often `outlook` is right, judged by a bm25s top 100 followed by a rerank into 20 ranks.

Each query gets three constraints for each attribute: ME on one group, RE of one group against the largest, and ME on up
to three of the six largest at once. Groups are drawn evenly from those in the real top 1,000, so that the answer is
seldom a foregone one.
"""

import random
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from benchmarks.common import parser, print_table
from benchmarks.corpora import MAIN, Corpus, read_corpus
from benchmarks.rankers import Bm25s
from fairslate.domain.errors import InfeasibleError
from fairslate.execution.work import finish
from fairslate.service.rerank import rerank
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import decode_rerank

K = 100
FINAL_K = 20
MARGINS = (1, 1.5, 2)


class Trial(NamedTuple):
    corpus: str
    kind: str
    likely: bool
    feasible: bool
    fed_deeper: list[bool]  # at each margin on the suggested depth, when it was called unlikely and one was given


def is_feasible(corpus: Corpus, ranker: Bm25s, query: str, depth: int, constraint: dict[str, Any]) -> bool:
    rows, scores = ranker.bm25(query, depth)
    candidates = {"ids": [corpus.items[row].id for row in rows], "scores": scores}
    body = msgspec.json.encode({"k": FINAL_K, "candidates": candidates, "constraints": [constraint], "max_gap": 1})
    runtime = Runtime()
    try:
        finish(rerank(decode_rerank(body, runtime.limits), runtime, corpus.collection))
    except InfeasibleError:
        return False
    return True


def trials(corpus: Corpus) -> Iterator[Trial]:
    ranker, rng = Bm25s(corpus.texts), random.Random(0)
    for query in corpus.queries:
        deep = ranker.bm25(query, 10 * K).rows
        for attribute in corpus.attributes:
            sizes = Counter(value for row in deep for value in corpus.groups_at(row, attribute) if value != "unknown")
            if len(sizes) < 2:
                continue
            for kind, constraint in constraints(rng, [f"{attribute}={value}" for value, _ in sizes.most_common()]):
                entries = corpus.predict(query=query, k=K, final_k=FINAL_K, constraints=[constraint])["outlook"]
                likely = all(entry["likely"] for entry in entries)
                depths = [entry["depth"] or 0 for entry in entries]
                margins = MARGINS if all(depths) and not likely else ()
                deeper = [is_feasible(corpus, ranker, query, round(m * max(depths)), constraint) for m in margins]
                yield Trial(corpus.name, kind, likely, is_feasible(corpus, ranker, query, K, constraint), deeper)


def constraints(rng: random.Random, largest_first: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    largest, *others = largest_first
    yield "ME", {"type": "ME", "groups": [rng.choice(largest_first)], "alpha": rng.choice([0.1, 0.2, 0.4])}
    protected = [rng.choice(others)]
    yield "RE", {"type": "RE", "protected": protected, "non_protected": [largest], "alpha": rng.choice([0.3, 0.9])}
    several = rng.sample(largest_first[:6], min(3, len(largest_first)))
    yield "ME, several", {"type": "ME", "groups": several, "alpha": rng.choice([0.15, 0.25])}


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.0%}" if outcomes else "-"


def main() -> None:
    command = parser(__doc__, "data")
    command.add_argument("--corpora", nargs="+", default=[*MAIN, "headlines"])
    options = command.parse_args()
    by_case: dict[tuple[str, str], list[Trial]] = {}
    for name in options.corpora:
        for trial in trials(read_corpus(options.data, name)):
            by_case.setdefault((trial.corpus, trial.kind), []).append(trial)
    print_table(
        "Outlook",
        [
            *("Corpus", "Type", "Cases", "Really feasible", "Verdict right", "`likely` right", "Not `likely` right"),
            *("Given a depth", *(f"Fed at {margin} x depth" for margin in MARGINS)),
        ],
        (
            [
                *(
                    *case,
                    len(found),
                    share([t.feasible for t in found]),
                    share([t.likely == t.feasible for t in found]),
                ),
                share([t.feasible for t in found if t.likely]),
                share([not t.feasible for t in found if not t.likely]),
                share([bool(t.fed_deeper) for t in found if not t.likely]),
                *(share([t.fed_deeper[n] for t in found if t.fed_deeper]) for n in range(len(MARGINS))),
            ]
            for case, found in by_case.items()
        ),
    )


if __name__ == "__main__":
    main()
