"""Indexing beside bm25s, and a large collection's build, upserts, look-ups, restart and memory."""

import gzip
import io
import multiprocessing
import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import bm25s
import msgspec
import Stemmer

from benchmarks.common import parser, print_table
from fairslate.catalog.catalog import Catalog
from fairslate.catalog.collection import Collection, warm_up
from fairslate.domain.limits import Limits
from fairslate.execution.work import finish
from fairslate.service.collections import put_collection, upsert_items
from fairslate.service.predict import predict_exposure
from fairslate.service.rerank import rerank
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import decode_rerank
from fairslate.wire.collections import read_ndjson
from fairslate.wire.prediction import decode_prediction

CORPORA = ("reuters", "wikipedia", "arxiv")
GROUPS = b'{"head": {"attribute": "clicks", "top_fraction": 0.3}, "tail": {"not": "head"}}'
LIMITS = Limits()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def index_with_bm25s(texts: list[str]) -> None:
    tokens = bm25s.tokenize(texts, stopwords="en", stemmer=Stemmer.Stemmer("english"), show_progress=False)
    bm25s.BM25().index(tokens, show_progress=False)


def beside_bm25s(data: Path, corpus: str) -> list[object]:
    lines = gzip.decompress((data / corpus / "items.jsonl.gz").read_bytes())
    items = list(read_ndjson(io.BytesIO(lines), LIMITS).items)
    peer = seconds(partial(index_with_bm25s, [item.text or "" for item in items]))
    in_memory = seconds(partial(Collection.of, items))
    with tempfile.TemporaryDirectory() as folder, Catalog(folder) as catalog:
        upload = read_ndjson(io.BytesIO(lines), LIMITS)
        stored = seconds(partial(put_collection, corpus, upload, Runtime(catalog=catalog)))
    return [corpus, f"{len(items):,}", f"{peer:.2f}", f"{in_memory:.2f}", f"{stored:.2f}", f"{stored / peer:.2f}"]


def copies(data: Path, count: int) -> Iterator[bytes]:
    """The arXiv abstracts over and over, under new ids and with a long-tailed number of clicks."""
    chance = random.Random(0)
    lines = gzip.decompress((data / "arxiv" / "items.jsonl.gz").read_bytes()).splitlines()
    for number in range(count):
        item = msgspec.json.decode(lines[number % len(lines)])
        item["id"] = f"item-{number}"
        item["attributes"]["clicks"] = int(chance.paretovariate(0.7))
        yield msgspec.json.encode(item) + b"\n"


def peak_memory() -> str:
    """Resident, mapped files included (Linux)."""
    found = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return f"{int(found[1]) / 2**20:.2f} GiB" if found else "unknown"


def build(folder: Path, upload: Path) -> tuple[float, str]:
    warm_up()
    with Catalog(folder) as catalog, upload.open("rb") as lines:
        took = seconds(partial(put_collection, "large", read_ndjson(lines, LIMITS), Runtime(catalog=catalog)))
    return took, peak_memory()


def serve(folder: Path, data: Path, count: int, build_seconds: float) -> list[list[object]]:
    warm_up()
    start = time.perf_counter()
    with Catalog(folder) as catalog, Catalog(folder, follow=False) as writer:
        restart = time.perf_counter() - start
        chance = random.Random(1)
        queries = (data / "arxiv" / "queries.txt").read_text().splitlines()

        def some_ids() -> list[str]:
            return [f"item-{number}" for number in chance.sample(range(count), 500)]

        def ask(decode: Callable[..., Any], answer: Callable[..., Any], **fields: object) -> float:
            request = decode(msgspec.json.encode({"collection": "large", **fields}), LIMITS)
            return seconds(partial(finish, answer(request, Runtime(catalog=catalog))))

        def time_rerank() -> float:
            candidates = {"ids": some_ids(), "scores": [chance.random() for _ in range(500)]}
            floor = {"type": "ME", "groups": ["head", "tail"], "alpha": 0.3}
            fields = {"k": 20, "candidates": candidates, "groups": msgspec.Raw(GROUPS), "constraints": [floor]}
            return ask(decode_rerank, rerank, **fields)

        def time_prediction(query: str, predictor: str = "gep") -> float:
            return ask(decode_prediction, predict_exposure, query=query, by="primary", predictor=predictor)

        def time_look_ups() -> float:
            lists = [some_ids() for _ in range(200)]
            return statistics.median(seconds(partial(catalog.collection("large").rows_of, ids)) for ids in lists)

        time_rerank()
        for query in queries:
            for predictor in ("gep", "sketch", "avpmi"):
                time_prediction(query, predictor)
        look_up = time_look_ups()
        serving_memory = peak_memory()

        upserts, first_reranks, first_predictions = [], [], []
        replacements = list(copies(data, 1_000))
        for batch in range(10):
            upload = read_ndjson(io.BytesIO(b"".join(replacements[batch::10])), LIMITS)
            upserts.append(seconds(partial(upsert_items, "large", upload, Runtime(catalog=writer))))
            first_reranks.append(time_rerank())
            first_predictions.append(time_prediction(queries[batch]))
        upsert = statistics.median(upserts)
        return [
            ["Replacing 100 items, median", f"{upsert * 1e3:.0f} ms, 1/{build_seconds / upsert:.0f} of the build"],
            ["First /rerank after it, with top_fraction", f"{statistics.median(first_reranks) * 1e3:.1f} ms"],
            ["First prediction after it", f"{statistics.median(first_predictions) * 1e3:.1f} ms"],
            ["Finding 500 ids, before and after upserts", f"{look_up * 1e6:.0f} and {time_look_ups() * 1e6:.0f} µs"],
            ["Opening after a restart, checksums included", f"{restart:.2f} s"],
            ["Peak memory of a process that serves (target: 2 GiB)", serving_memory],
        ]


def large_collection(data: Path, count: int) -> list[list[object]]:
    """Building and serving each get a new process, so that each has its own peak of memory."""
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as process:
        upload, folder = Path(name, "items.jsonl"), Path(name, "data")
        with upload.open("wb") as file:
            file.writelines(copies(data, count))
        took, memory = process.submit(build, folder, upload).result()
        rows = process.submit(serve, folder, data, count, took).result()
    return [["Full build, stored and published", f"{took:.1f} s"], *rows, ["Peak memory of the build", memory]]


def main() -> None:
    options = parser(__doc__, "data")
    options.add_argument("--items", type=int, default=600_000, help="the large collection's size")
    options.add_argument("--corpora", nargs="*", default=CORPORA)
    arguments = options.parse_args()
    warm_up()
    index_with_bm25s(["warm up"])
    print_table(
        "Indexing, in seconds (target: a ratio of at most 1)",
        ["Corpus", "Items", "bm25s", "In memory", "Parsed, stored and published", "That / bm25s"],
        [beside_bm25s(arguments.data, corpus) for corpus in arguments.corpora],
    )
    print_table(
        f"{arguments.items:,} abstracts (target: an upsert under 1/50 of the build)",
        ["What", "Measured"],
        large_collection(arguments.data, arguments.items),
    )


if __name__ == "__main__":
    main()
