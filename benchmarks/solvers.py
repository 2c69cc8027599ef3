"""fairslate against general solvers on the reduced model, at the same gap, on one core each.

fairslate's time is `took_ms`: grouping, solving, checking and reporting. A peer's is its solve alone, without
building the model; one that has no proof by the limit counts as having taken that long, which flatters it. "Lean"
turns off presolve, and in CP-SAT and Gurobi also cuts, which suits models this small.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean, median

from benchmarks import peers
from benchmarks.common import parser, print_table, read_workloads
from benchmarks.serving import answers, is_proven

GAP = 0.001
OURS = "fairslate"
PAPER_PEERS = {
    "CP-SAT, tuned": peers.cp_sat,
    "CP-SAT, tuned and lean": partial(peers.cp_sat, settings=peers.CP_SAT_LEAN),
    "Gurobi": peers.gurobi,
    "Gurobi, lean": partial(peers.gurobi, settings=peers.GUROBI_LEAN),
}
HARD_PEERS = {"HiGHS, lean": partial(peers.highs, settings=peers.HIGHS_LEAN), "CP-SAT, tuned": peers.cp_sat}
BEST_PEER = "The faster of the two on each list"
TARGETS = {"CP-SAT": "1,000x", "Gurobi": "300x"}
PAPER_LISTS, PAPER_SECONDS = 40, 0.5
HARD_LISTS, HARD_SECONDS = 3, 3.0


@dataclass
class Timing:
    """One solver on some lists of one workload, with an entry for each list."""

    workload: str
    solver: str
    ms: list[float]
    proven: list[bool]

    def share_proven(self) -> str:
        return f"{sum(self.proven)} of {len(self.proven)}"


def measure_paper(folder: Path, lists: int = PAPER_LISTS, seconds: float = PAPER_SECONDS) -> Iterator[list[Timing]]:
    """For paper-me and paper-re, yield fairslate at its default effort and then each peer."""
    for name, cases in read_workloads(folder, "paper-[mr]e").items():
        requests = [case["request"] for case in cases[:lists]]
        yield [_ours(name, requests, 15), *_theirs(name, requests, PAPER_PEERS, seconds)]


def measure_hard(folder: Path, lists: int = HARD_LISTS, seconds: float = HARD_SECONDS) -> Iterator[list[Timing]]:
    """For each hard-*, yield fairslate on all lists at the largest effort, each peer on the first few, and the best."""
    for name, cases in read_workloads(folder, "hard-*").items():
        requests = [case["request"] for case in cases]
        theirs = _theirs(name, requests[:lists], HARD_PEERS, seconds)
        fastest = list(map(min, *(peer.ms for peer in theirs), strict=True))
        best = Timing(name, BEST_PEER, fastest, list(map(max, *(peer.proven for peer in theirs), strict=True)))
        yield [_ours(name, requests, 1, effort=100_000, timeout_ms=seconds * 1e3), *theirs, best]


def _ours(name: str, requests: list[dict], rounds: int, **fields) -> Timing:
    responses = answers(requests, rounds, max_gap=GAP, **fields)
    return Timing(name, OURS, [response["took_ms"] for response in responses], list(map(is_proven, responses)))


def _theirs(name: str, requests: list[dict], solvers: dict, seconds: float) -> list[Timing]:
    programs, timings = list(map(peers.Program, requests)), []
    for label, solve in solvers.items():
        results = [solve(program, GAP, seconds) for program in programs]
        timings.append(Timing(name, label, [result.ms for result in results], [result.proven for result in results]))
    return timings


def paper_rows(measured: Iterable[list[Timing]]):
    for ours, *others in measured:
        yield ours.workload, OURS, ours.share_proven(), median(ours.ms), "", ""
        for peer in others:
            ratio, target = median(peer.ms) / median(ours.ms), TARGETS[peer.solver.partition(",")[0]]
            yield peer.workload, peer.solver, peer.share_proven(), median(peer.ms), f"{ratio:,.0f}x", target


def hard_rows(measured: Iterable[list[Timing]]):
    for ours, *others in measured:
        yield ours.workload, f"{OURS}, all lists", ours.share_proven(), fmean(ours.ms), max(ours.ms), "", ""
        size = len(others[0].ms)
        sample = Timing(ours.workload, OURS, ours.ms[:size], ours.proven[:size])
        for each in sample, *others:
            versus = (f"{sum(each.ms) / sum(sample.ms):,.1f}x", "10x") if each.solver == BEST_PEER else ("", "")
            yield each.workload, each.solver, each.share_proven(), fmean(each.ms), max(each.ms), *versus


def main() -> None:
    arguments = parser(__doc__, "workloads")
    arguments.add_argument("--paper-lists", type=int, default=PAPER_LISTS, help="the first lists of each paper-* file")
    arguments.add_argument("--paper-seconds", type=float, default=PAPER_SECONDS, help="the limit on each solve")
    arguments.add_argument("--hard-lists", type=int, default=HARD_LISTS, help="of each hard-* file, for the peers")
    arguments.add_argument("--hard-seconds", type=float, default=HARD_SECONDS, help="the limit on each solve")
    arguments.add_argument("--chart", type=Path, help="also draw the paper's lists in this image file")
    args = arguments.parse_args()
    paper = list(measure_paper(args.workloads, args.paper_lists, args.paper_seconds))
    if args.chart:
        from benchmarks.solver_chart import draw

        draw(paper, args.chart)
    print_table(
        f"The paper's two constraints, within {args.paper_seconds:g} s a list",
        ["Workload", "Solver", "Proven", "Median ms", "fairslate is faster by", "Target"],
        paper_rows(paper),
    )
    print_table(
        f"Hard lists at the largest effort, within {args.hard_seconds:g} s a list",
        ["Workload", "Solver", "Proven", "Mean ms", "Slowest ms", "fairslate is faster by", "Target"],
        hard_rows(measure_hard(args.workloads, args.hard_lists, args.hard_seconds)),
    )


if __name__ == "__main__":
    main()
