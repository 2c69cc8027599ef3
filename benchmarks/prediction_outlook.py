"""How often `outlook` is right, judged by a bm25s top 100 followed by a rerank into 20 ranks.

Each query gets four sets of rules for each attribute: ME on one group, RE of one group against the largest, ME on up
to three of the six largest at once, and ME on two groups beside a cap on every group. Groups are drawn evenly from
those in the real top 1,000, so that the answer is seldom a foregone one.
"""

import random
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from benchmarks.common import parser, print_table
from benchmarks.corpora import MAIN, Corpus, read_corpus
from benchmarks.rankers import Bm25s
from fairslate.domain.errors import NoListError
from fairslate.execution.work import finish
from fairslate.service.rerank import rerank
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import decode_rerank

K = 100
FINAL_K = 20

Rule = dict[str, Any]


class Trial(NamedTuple):
    corpus: str
    kind: str
    likely: bool
    each_likely: bool
    feasible: bool
    fed: bool | None  # at the depth that was given, for rules called unlikely


def is_feasible(corpus: Corpus, ranker: Bm25s, query: str, depth: int, constraints: list[Rule]) -> bool:
    rows, scores = ranker.bm25(query, depth)
    candidates = {"ids": [corpus.items[row].id for row in rows], "scores": scores}
    body = msgspec.json.encode({"k": FINAL_K, "candidates": candidates, "constraints": constraints, "max_gap": 1})
    runtime = Runtime()
    try:
        finish(rerank(decode_rerank(body, runtime.limits), runtime, corpus.collection))
    except NoListError:
        return False
    return True


def trials(corpus: Corpus, every: int) -> Iterator[Trial]:
    ranker, rng = Bm25s(corpus.texts), random.Random(0)
    for query in corpus.queries[every - 1 :: every]:
        deep = ranker.bm25(query, 10 * K).rows
        for attribute in corpus.attributes:
            sizes = Counter(value for row in deep for value in corpus.groups_at(row, attribute) if value != "unknown")
            if len(sizes) < 2:
                continue
            for kind, rules in rule_sets(rng, attribute, [f"{attribute}={value}" for value, _ in sizes.most_common()]):
                answer = corpus.predict(query=query, k=K, final_k=FINAL_K, constraints=rules)
                likely, depth = answer["together"]["likely"], answer["together"]["depth"]
                fed = is_feasible(corpus, ranker, query, depth, rules) if depth and not likely else None
                each_likely = all(entry["likely"] for entry in answer["outlook"])
                yield Trial(corpus.name, kind, likely, each_likely, is_feasible(corpus, ranker, query, K, rules), fed)


def rule_sets(rng: random.Random, attribute: str, largest_first: list[str]) -> Iterator[tuple[str, list[Rule]]]:
    largest, *others = largest_first
    yield "ME", [{"type": "ME", "groups": [rng.choice(largest_first)], "alpha": rng.choice([0.1, 0.2, 0.4])}]
    protected = [rng.choice(others)]
    yield "RE", [{"type": "RE", "protected": protected, "non_protected": [largest], "alpha": rng.choice([0.3, 0.9])}]
    several = rng.sample(largest_first[:6], min(3, len(largest_first)))
    yield "ME, several", [{"type": "ME", "groups": several, "alpha": rng.choice([0.15, 0.25])}]
    floors = {"type": "ME", "groups": several[:2], "alpha": rng.choice([0.1, 0.14])}
    yield "ME and a cap", [floors, {"type": "count", "by": attribute, "max": rng.choice([6, 10])}]


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.0%}" if outcomes else "-"


def main() -> None:
    command = parser(__doc__, "data")
    command.add_argument("--corpora", nargs="+", default=[*MAIN, "headlines"])
    command.add_argument("--by-kind", action="store_true", help="Add a row for each kind of rules.")
    command.add_argument("--every", type=int, default=1, help="Take every so many queries.")
    options = command.parse_args()
    rows = []
    for name in options.corpora:
        found = list(trials(read_corpus(options.data, name), options.every))
        for kind in dict.fromkeys(trial.kind for trial in found) if options.by_kind else ():
            rows.append(row(f"{name}, {kind}", [trial for trial in found if trial.kind == kind]))
        rows.append(row(name, found))
    verdicts = ["`together` right", "Floors alone right"]
    print_table("Outlook", ["Corpus", "Cases", "Really feasible", *verdicts, "Given a `depth`", "Fed there"], rows)


def row(name: str, found: list[Trial]) -> list[object]:
    return [
        name,
        len(found),
        share([t.feasible for t in found]),
        share([t.likely == t.feasible for t in found]),
        share([t.each_likely == t.feasible for t in found]),
        share([t.fed is not None for t in found if not t.likely]),
        share([t.fed for t in found if t.fed is not None]),
    ]


if __name__ == "__main__":
    main()
