"""The Python API and the clients; `fairslate rerank` on large files, against the in-process solve rate; start-up.

The targets are half of the solve rate times the cores for Parquet, and 0.35 of it for CSV, in under 2 GiB.
"""

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import fairslate
from benchmarks.common import parser, print_table
from fairslate.offline.run.processes import cores
from tests.server import PROGRAM, running_server

CANDIDATES = 500
CATALOGUE = 20_000
POLICY: Any = {"k": 20, "constraints": [{"type": "ME", "groups": ["head", "tail"], "alpha": 0.3}]}
SAMPLE_LISTS = 2_000
ROW_GROUP_ROWS = 1_000_000
BATCH_LISTS = 100


def made_up_lists(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each list's items and scores. The first 30% of the catalogue is the head, whose items score higher."""
    random = np.random.default_rng(0)
    starts = random.integers(0, CATALOGUE, (count, 1), np.int32)
    items = (starts + np.arange(CATALOGUE, step=CATALOGUE // CANDIDATES, dtype=np.int32)) % CATALOGUE
    return items, random.normal(3.5, 0.4, items.shape) + 0.5 * is_head(items)


def is_head(items: np.ndarray) -> np.ndarray:
    return items < 0.3 * CATALOGUE


def write_rows(path: Path, items: np.ndarray, scores: np.ndarray, order: np.ndarray) -> None:
    users = pa.array([f"user{number}" for number in range(len(items))])
    names, labels = pa.array([f"item{number}" for number in range(CATALOGUE)]), pa.array(["tail", "head"])
    schema = pa.schema({"list_id": pa.string(), "id": pa.string(), "score": pa.float64(), "groups": pa.string()})
    with (pyarrow.csv.CSVWriter if path.suffix == ".csv" else pq.ParquetWriter)(path, schema) as writer:
        for start in range(0, len(order), ROW_GROUP_ROWS):
            rows = order[start : start + ROW_GROUP_ROWS]
            chosen = items.take(rows)
            groups = labels.take(is_head(chosen).astype(np.int8))
            writer.write(
                pa.table([users.take(rows // CANDIDATES), names.take(chosen), scores.take(rows), groups], schema=schema)
            )


def columns_of(items: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    labels = ["head" if head else "tail" for head in is_head(items)]
    return {"ids": [f"item{item}" for item in items], "scores": scores, "groups": labels}


def objects_of(columns: dict[str, Any]) -> list[dict[str, Any]]:
    rows = zip(columns["ids"], columns["scores"].tolist(), columns["groups"], strict=True)
    return [{"id": item, "score": score, "groups": [label]} for item, score, label in rows]


def timed(call: Callable[[Any], list[Any]], arguments: list[Any]) -> tuple[float, float]:
    """The mean milliseconds that a list takes its caller, and its mean `took_ms`. A call gives a list of answers."""
    call(arguments[0])
    started = time.perf_counter()
    took = [answer["took_ms"] for argument in arguments for answer in call(argument)]
    return (time.perf_counter() - started) * 1e3 / len(took), statistics.fmean(took)


def in_process(candidates: Any) -> list[Any]:
    return [fairslate.rerank(candidates, **POLICY)]


def through_clients(columns: list[Any], objects: list[Any]) -> Iterator[tuple[str, tuple[float, float]]]:
    """One call at a time to a server on this machine."""
    with running_server(workers=1) as server, fairslate.Client(server.url, trust_env=False) as client:
        for form, lists in ("columns", columns), ("objects", objects):
            yield f"`Client.rerank`, {form}", timed(lambda each: [client.rerank(each, **POLICY)], lists)
        requests = [{"candidates": each} for each in columns]
        batches = [requests[start : start + BATCH_LISTS] for start in range(0, len(requests), BATCH_LISTS)]
        times = timed(lambda batch: client.rerank_batch(batch, **POLICY)["responses"], batches)
        yield f"`Client.rerank_batch`, {BATCH_LISTS} lists of columns", times
        with asyncio.Runner() as runner:
            awaited = fairslate.AsyncClient(server.url, trust_env=False)
            times = timed(lambda each: [runner.run(awaited.rerank(each, **POLICY))], columns)
            runner.run(awaited.aclose())
        yield "`AsyncClient.rerank`, columns", times


def watched(*command: object) -> tuple[float, float, int]:
    """Wall seconds, and the CPU seconds and peak resident memory of all its processes added up, by sampling."""
    started, peak, cpu = time.perf_counter(), 0, {}
    process = psutil.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
    while True:
        with suppress(psutil.NoSuchProcess):
            family = process, *process.children(recursive=True)
            peak = max(peak, sum(each.memory_info().rss for each in family))
            cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.1):
                raise SystemExit(process.stderr.read())
            return time.perf_counter() - started, sum(cpu.values()), peak


def start_up(*command: object) -> float:
    def once() -> float:
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return (time.perf_counter() - started) * 1e3

    return statistics.median(once() for _ in range(5))


def time_calls(items: np.ndarray, scores: np.ndarray) -> float:
    """Return the best in-process solve rate, in lists a second."""
    columns = list(map(columns_of, items, scores, strict=True))
    objects = list(map(objects_of, columns[:500]))
    numbered = [{**each, "ids": ids} for each, ids in zip(columns, items, strict=True)]
    forms = {"columns": columns, "columns with integer ids in an array": numbered, "objects": objects}
    calls = {f"`fairslate.rerank`, {form}": timed(in_process, lists) for form, lists in forms.items()}
    print_table(
        f"From Python: {CANDIDATES} candidates, k = 20, two floors",
        ["Call", "Mean ms a list", "Of which took_ms"],
        ([name, *times] for name, times in (*calls.items(), *through_clients(columns, objects))),
    )
    return 1e3 / min(took for _, took in calls.values())


def time_files(items: np.ndarray, scores: np.ndarray, rate: float, policy: Path) -> None:
    target = policy.with_name("out.parquet")
    expected = [result["id"] for result in in_process(columns_of(items[0], scores[0]))[0]["results"]]

    def measure(name: str, suffix: str, count: int, order: Callable[[int], np.ndarray]) -> list[object]:
        source = policy.with_name(f"in{suffix}")
        write_rows(source, items, scores, order(count * CANDIDATES))
        seconds, cpu, peak = watched(PROGRAM, "rerank", source, "--policy", policy, "-o", target)
        written = pq.read_table(target, filters=[("list_id", "==", "user0")])["id"].to_pylist()
        if pq.read_metadata(target).num_rows != count * POLICY["k"] or written != expected:
            raise SystemExit("The file does not hold the lists that the Python API gives.")
        return [name, count, seconds, cpu, count / seconds, count / seconds / (rate * cores()), peak / 2**30]

    cases = (
        ("Parquet, list by list", ".parquet", len(items), np.arange),
        ("Parquet, rows shuffled", ".parquet", len(items), np.random.default_rng(0).permutation),
        ("CSV, list by list", ".csv", len(items) // 5, np.arange),
    )
    print_table(
        f"`fairslate rerank` to Parquet, start-up included, on {cores()} cores that each solve {rate:,.0f} a second",
        ["Input", "Lists", "Seconds", "CPU seconds", "Lists a second", "Of the solve rate", "Peak GiB"],
        (measure(*case) for case in cases),
    )


def time_start_up(items: np.ndarray, scores: np.ndarray, policy: Path) -> None:
    small = policy.with_name("small.csv")
    write_rows(small, items[:1], scores, np.arange(CANDIDATES))
    first_call = "import fairslate; fairslate.rerank([{'id': 1, 'score': 1}], k=1)"
    commands = {
        "Python alone": (sys.executable, "-c", "pass"),
        "`import fairslate`": (sys.executable, "-c", "import fairslate"),
        "and a first `rerank`": (sys.executable, "-c", first_call),
        "`fairslate --help`": (PROGRAM, "--help"),
        "`fairslate rerank` on a CSV of one list": (PROGRAM, "rerank", small, "--policy", policy),
    }
    print_table("Start-up", ["What", "Median of 5, ms"], ([name, start_up(*run)] for name, run in commands.items()))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--lists", type=int, default=100_000, help=f"lists of {CANDIDATES} candidates")
    items, scores = made_up_lists(arguments.parse_args().lists)
    rate = time_calls(items[:SAMPLE_LISTS], scores[:SAMPLE_LISTS])
    with TemporaryDirectory() as scratch:
        policy = Path(scratch, "policy.json")
        policy.write_bytes(msgspec.json.encode(POLICY))
        time_files(items, scores, rate, policy)
        time_start_up(items, scores, policy)


if __name__ == "__main__":
    main()
