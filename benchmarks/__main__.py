"""Run every timing, one after another, and print the tables as Markdown. Leave the machine otherwise idle."""

import os
import platform
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import parser

FOLDERS_OF = {
    "solvers": ["workloads"],
    "quality": ["workloads"],
    "lists": ["workloads"],
    "additions": ["workloads"],
    "confirm": ["workloads"],
    "endpoints": ["data", "workloads"],
    "load": ["workloads"],
    "prediction_speed": ["data"],
    "indexing": ["data"],
    "files": [],
    "pacing": [],
    "ledger": [],
}


def run(name: str, **flags: object) -> bool:
    """Each has a process of its own, so that none inherits another's memory or threads."""
    command = [sys.executable, "-m", f"benchmarks.{name}", *(f"--{flag}={value}" for flag, value in flags.items())]
    return subprocess.run(command, check=False).returncode == 0


def main() -> None:
    arguments = parser(__doc__, "data")
    arguments.add_argument("--workloads", type=Path, help="folder of request files; by default they are made anew")
    arguments.add_argument("--only", nargs="+", choices=FOLDERS_OF, default=FOLDERS_OF)
    arguments.add_argument("--chart", type=Path, help="where to save the chart of solvers")
    args = arguments.parse_args()
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    with TemporaryDirectory() as scratch:
        folders = {"data": args.data, "workloads": args.workloads or scratch}
        if not args.workloads and not run("make_workloads", **folders):
            raise SystemExit(1)
        failed = []
        for name in args.only:
            print(f"\n## {name}", flush=True)
            chart = {"chart": args.chart} if args.chart and name == "solvers" else {}
            if not run(name, **{flag: folders[flag] for flag in FOLDERS_OF[name]}, **chart):
                failed.append(name)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
