"""Prediction against retrieval on `arxiv`, and on ten copies of it.

A prediction is timed from the request's bytes to the answer's bytes, and bm25s from the query's tokens to its top 100.
Each figure is the mean over the queries, in the best of several interleaved rounds.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec

from benchmarks.common import parser, print_table
from benchmarks.corpora import Corpus, read_corpus
from benchmarks.rankers import Bm25s
from fairslate.catalog.collection import Collection
from fairslate.catalog.index.segment import build_segment
from fairslate.domain.limits import Limits
from fairslate.execution.work import finish
from fairslate.service.predict import predict_exposure, warm_up
from fairslate.service.runtime import Runtime
from fairslate.wire.prediction import decode_prediction

ROUNDS = 15
COPIES = 10
UPSERTS = 100
LEAST_SPEED_UP = {"gep": 5, "sketch": 2}
LIMITS = Limits()

Job = tuple[Callable[[Any], object], Sequence[Any]]


def answer(collection: Collection, body: bytes) -> bytes:
    return msgspec.json.encode(finish(predict_exposure(decode_prediction(body, LIMITS), Runtime(LIMITS), collection)))


def microseconds(jobs: dict[Any, Job], rounds: int = ROUNDS) -> dict[Any, float]:
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, (run, inputs) in jobs.items():
            started = time.thread_time()
            for each in inputs:
                run(each)
            best[name] = min(best[name], (time.thread_time() - started) / len(inputs) * 1e6)
    return best


def prediction(collection: Collection, queries: list[str], **fields: object) -> Job:
    return partial(answer, collection), [msgspec.json.encode({"query": query, **fields}) for query in queries]


def retrievals(corpus: Corpus) -> dict[str, Job]:
    ranker = Bm25s(corpus.texts)
    compiled = Bm25s(corpus.texts, backend="numba")
    tokens = [[ranker.tokenise(query)] for query in corpus.queries]
    return {
        "bm25s": (partial(ranker.index.retrieve, k=100, show_progress=False), tokens),
        "bm25s, numba backend": (partial(compiled.index.retrieve, k=100, show_progress=False, n_threads=1), tokens),
    }


def main() -> None:
    corpus = read_corpus(parser(__doc__, "data").parse_args().data, "arxiv")
    warm_up()
    small = corpus.collection
    large = Collection.of(
        msgspec.structs.replace(item, id=f"{item.id}/{copy}") for copy in range(COPIES) for item in corpus.items
    )
    upserts = build_segment((msgspec.structs.replace(i, id=f"{i.id}/0") for i in corpus.items[:UPSERTS]), "english")
    written = Collection("", 0, "english", {}, large.index.updated(upserts))
    first = microseconds({"first": prediction(written, corpus.queries[:1], by="primary")}, rounds=1)["first"]

    cases = [(predictor, by) for predictor in LEAST_SPEED_UP for by in ("year", "primary", "categories")]
    peers = retrievals(corpus)
    jobs: dict[Any, Job] = dict(peers)
    for size, collection in (("small", small), ("large", large), ("written", written)):
        for predictor, by in cases:
            jobs[predictor, by, size] = prediction(collection, corpus.queries, predictor=predictor, by=by)
    took = microseconds(jobs)

    print_table(f"A top 100 of {small.size:,} abstracts", ["Ranker", "µs"], ([name, took[name]] for name in peers))
    print_table(
        "Prediction",
        [
            *("Predictor", "by", "Groups", "µs", "Times as fast as bm25s", "Target"),
            *(f"µs on {large.size:,}", "Slowed by (target: 1.5)", f"µs after {UPSERTS} upserts"),
        ],
        (
            [
                *(predictor, by, len(small.table.values_of(by)), (usual := took[predictor, by, "small"])),
                *(took["bm25s"] / usual, LEAST_SPEED_UP[predictor], took[predictor, by, "large"]),
                *(took[predictor, by, "large"] / usual, took[predictor, by, "written"]),
            ]
            for predictor, by in cases
        ),
    )

    pair = ["archive=cs", "archive=math"]
    defined = {"recent": {"attribute": "year", "gte": 2025}, "older": {"not": "recent"}}
    others: dict[str, dict[str, object]] = {
        **{name: {"predictor": name, "by": "primary"} for name in ("avidf", "avictf", "scs", "avpmi", "cori")},
        "gep, two values by name": {"groups": pair},
        "gep, two defined groups": {"groups": defined},
        "sketch, two defined groups": {"predictor": "sketch", "groups": defined},
        "gep with an outlook": {"by": "archive", "constraints": [{"type": "ME", "groups": pair, "alpha": 0.3}]},
    }
    took = microseconds({name: prediction(small, corpus.queries, **fields) for name, fields in others.items()}, 3)
    print_table(
        "Other requests", ["Request", "µs"], [*took.items(), (f"the first gep after a write to {large.size:,}", first)]
    )


if __name__ == "__main__":
    main()
