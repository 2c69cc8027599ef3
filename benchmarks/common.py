"""What the benchmarks share: their folder flags, reading workloads, and printing Markdown tables."""

import argparse
import gzip
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

FOLDERS = {
    "data": "folder of the public data sets",
    "workloads": "folder of *.jsonl.gz request files, such as benchmarks.make_workloads writes",
}


def parser(description: str | None, *folders: str) -> argparse.ArgumentParser:
    """A command line with a required flag for each named folder: "data", "workloads" or both."""
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in folders:
        result.add_argument(f"--{name}", type=Path, required=True, help=FOLDERS[name])
    return result


def read_workloads(folder: Path, *patterns: str) -> dict[str, list[dict[str, Any]]]:
    """Return each matching file's cases by its name. A case holds a `request`, and perhaps the `best_ids` known."""
    workloads = {}
    for path in sorted({path for pattern in patterns or "*" for path in folder.glob(f"{pattern}.jsonl.gz")}):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            workloads[path.name.removesuffix(".jsonl.gz")] = [json.loads(line) for line in lines]
    if not workloads:
        raise SystemExit(f"No {' or '.join(patterns or '*')}.jsonl.gz in {folder}.")
    return workloads


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as it comes. Floats keep three significant digits; format any other cell yourself."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
