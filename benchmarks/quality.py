"""How good and how quick the default answer is on hard pages, beside CP-SAT, HiGHS and a greedy loop.

Regret is the share of the utility given up that the best known list keeps. That is the best of CP-SAT's, HiGHS's,
fairslate's at ten times the effort, the greedy loop's, and a case's `best_ids`. The peers are slow, so they get the
first few lists of each workload, and regret is of those lists only.

CP-SAT starts from nothing and stops at a gap of 0.1%, as fairslate does; without a proof it counts as having taken its
limit. HiGHS only has to beat the best list so far or to prove that it cannot, which also tests fairslate's bound. The
exit status is 1 if some list beats a bound.
"""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import fmean, median

from benchmarks import peers
from benchmarks.common import parser, print_table, read_workloads
from benchmarks.confirm import TOLERANCE
from benchmarks.greedy import greedy
from benchmarks.serving import answer, answers, ids_of, is_proven

GAP = 0.001
HARD_PAGES = ["feed-*", "shop-*", "*-genres", "rules-counts"]


@dataclass
class Trial:
    """One list. A loss is infinite where no list was found."""

    ms: float
    loss: float
    greedy_loss: float
    best_loss: float
    cp_sat: peers.Result
    verdict: str  # on fairslate's bound

    def regret(self, loss: float) -> float:
        return 0.0 if loss <= self.best_loss or loss <= 0 else 1 - self.best_loss / loss


def trial(case: dict, response: dict, cp_sat_seconds: float, highs_seconds: float) -> Trial:
    request = case["request"]

    def loss_of(ids: list | None) -> float:
        return math.inf if ids is None else peers.loss_of(request, ids)

    program, ids = peers.Program(request, listed(response) or ()), listed(response)
    loss, greedy_loss, cp_sat = loss_of(ids), loss_of(greedy(program)), peers.cp_sat(program, GAP, cp_sat_seconds)
    harder = listed(answer(request, effort=10, max_gap=0))
    best = min(loss, greedy_loss, cp_sat.loss, loss_of(harder), loss_of(case.get("best_ids")))
    cutoff = best * (1 - TOLERANCE) / program.unit - TOLERANCE
    highs = peers.highs(program, 0.0, highs_seconds, peers.HIGHS_LEAN | {"objective_bound": cutoff})
    best = min(best, highs.loss)

    claimed = {"infeasible": math.inf, "undecided": 0.0}.get(response["status"])
    if claimed is None:
        claimed = loss * (1 - response["gap"]) - TOLERANCE * (program.unit + loss)
    verdict = "confirmed" if highs.proven or highs.least_loss >= claimed else "open"
    if best < claimed or (ids and not program.admits(ids)):
        verdict = "refuted"
    return Trial(response["took_ms"], loss, greedy_loss, best, cp_sat, verdict)


def listed(response: dict) -> list | None:
    return ids_of(response) if "results" in response else None


def quality_row(name: str, trials: list[Trial]) -> list:
    regrets = [each.regret(each.loss) for each in trials]
    filled = [each for each in trials if each.greedy_loss < math.inf]
    greedy_regret = f"{fmean(each.regret(each.greedy_loss) for each in filled):.0%}" if filled else "-"
    verdicts = Counter(each.verdict for each in trials)
    return [
        *(name, len(trials), f"{fmean(regrets):.3%}", f"{max(regrets):.2%}"),
        *(len(filled), greedy_regret, sum(each.greedy_loss < each.loss * (1 - GAP) for each in trials)),
        f"{fmean(each.regret(each.cp_sat.loss) for each in trials):.2%}",
        *(verdicts[each] for each in ("confirmed", "open", "refuted")),
    ]


def speed_row(name: str, responses: list[dict], trials: list[Trial]) -> list:
    times = [response["took_ms"] for response in responses]
    ours, theirs = median(each.ms for each in trials), median(each.cp_sat.ms for each in trials)
    proven = f"{sum(each.cp_sat.proven for each in trials)} of {len(trials)}"
    return [
        *(name, len(responses), sum("results" not in each for each in responses)),
        *(f"{fmean(map(is_proven, responses)):.0%}", median(times), max(times)),
        *(proven, theirs, ours, f"{theirs / ours:,.0f}x"),
    ]


def main() -> None:
    arguments = parser(__doc__, "workloads")
    arguments.add_argument("--files", nargs="+", default=HARD_PAGES, help="patterns such as 'shop-*'")
    arguments.add_argument("--lists", type=int, default=4, help="of each file, for the peers")
    arguments.add_argument("--cp-sat-seconds", type=float, default=3, help="its limit on each list")
    arguments.add_argument("--highs-seconds", type=float, default=1.5, help="its limit on each list")
    args = arguments.parse_args()
    workloads = read_workloads(args.workloads, *args.files)
    responses = {name: answers([case["request"] for case in cases], 3) for name, cases in workloads.items()}
    trials: dict[str, list[Trial]] = {}

    def quality_rows():
        for name, cases in workloads.items():
            sample = zip(cases[: args.lists], responses[name], strict=False)
            trials[name] = [trial(*each, args.cp_sat_seconds, args.highs_seconds) for each in sample]
            yield quality_row(name, trials[name])

    ours, loop = ["Mean regret", "Worst"], ["Greedy fills", "Its regret", "It beats fairslate"]
    header = ["Workload", "Lists", *ours, *loop, "CP-SAT's regret", "Bounds confirmed", "Open", "Refuted"]
    print_table("Regret against the best list known", header, quality_rows())
    ours, peer = ["409s", "Proven", "Median ms", "Slowest ms"], ["CP-SAT proves", "Its median ms"]
    header = ["Workload", "Lists", *ours, *peer, "fairslate on those lists", "Faster by"]
    print_table("Speed", header, (speed_row(name, responses[name], trials[name]) for name in workloads))
    if refuted := [name for name, found in trials.items() if any(each.verdict == "refuted" for each in found)]:
        raise SystemExit(f"Refuted: {', '.join(refuted)}")


if __name__ == "__main__":
    main()
