"""Proofs and `took_ms` at the defaults: on each workload, relaxed, in a frontier, near the limit, at scale.

A gap is proven, and regret cannot exceed it; benchmarks.quality measures regret itself. Each time is a median of three.
"""

from statistics import fmean, median

import numpy as np

from benchmarks.common import parser, print_table, read_workloads
from benchmarks.serving import answer, answers, is_proven, sweep

YARDSTICK = "paper-re"
SAMPLE = 10  # the first lists of each file, for relaxing and the frontier
ALPHAS = [0, 0.1, 0.2, 0.3, 0.4, 0.45, 0.6, 0.8]


def requests_of(cases: list[dict]) -> list[dict]:
    return [case["request"] for case in cases]


def median_ms(requests: list[dict], **fields) -> float:
    return median(response["took_ms"] for response in answers(requests, 3, **fields))


def quality_rows(workloads: dict, yardstick_ms: float):
    for name, cases in workloads.items():
        responses = answers(requests_of(cases), 3)
        times = [response["took_ms"] for response in responses]
        gaps = [response["gap"] for response in responses if "results" in response]
        quality = f"{fmean(map(is_proven, responses)):.0%}", f"{fmean(gaps or [0]):.2%}"
        speed = median(times), f"{median(times) / yardstick_ms:.1f}x", max(times)
        yield name, len(cases), len(cases) - len(gaps), *quality, *speed


def with_seller(request: dict, items: int) -> dict:
    """Add a floor of 20% for a seller that has only the last few candidates."""
    ids = [candidate["id"] for candidate in request["candidates"]]
    return request | {
        "groups": {"seller": {"items": ids[len(ids) - items :] or ["gone"]}},
        "constraints": [*request["constraints"], {"type": "ME", "groups": ["seller"], "alpha": 0.2}],
    }


def relax_rows(workloads: dict):
    for name, cases in workloads.items():
        solving = requests_of(cases[:SAMPLE])
        absent, scarce = ([with_seller(request, items) for request in solving] for items in (0, 1))
        relaxing = [median_ms(requests, on_infeasible="relax") for requests in (absent, scarce)]
        yield name, median_ms(solving), *relaxing, median_ms(absent)


def frontier_rows(workloads: dict):
    """Beside it stand the same points as /rerank calls, whose 409s also seek a conflict and a closest list."""
    for name, cases in workloads.items():
        requests = requests_of(cases[:SAMPLE])
        response = sorted(
            (sweep({"alphas": ALPHAS, "requests": requests}) for _ in range(3)), key=lambda each: each["took_ms"]
        )[1]
        singly = answers([at_alpha(request, alpha) for request in requests for alpha in ALPHAS], 3)
        undecided = fmean(point["undecided_rate"] for point in response["points"])
        times = response["took_ms"], sum(each["took_ms"] for each in singly)
        yield name, len(singly), response["max_feasible_alpha"], f"{undecided:.0%}", *times


def at_alpha(request: dict, alpha: float) -> dict:
    rules = [rule | {"alpha": alpha} if "alpha" in rule else rule for rule in request["constraints"]]
    return request | {"constraints": rules}


def drawn(n: int, k: int, groups: int, alpha: float, seed: int = 0) -> dict:
    """Floors on every group, of which the later ones score lower."""
    rng = np.random.default_rng(seed)
    group = rng.integers(groups, size=n)
    scores = rng.normal(size=n) - 1.5 * group / groups
    return {
        "k": k,
        "candidates": {"ids": list(range(n)), "scores": scores.tolist(), "groups": [f"g{each}" for each in group]},
        "constraints": [{"type": "ME", "groups": [f"g{each}" for each in range(groups)], "alpha": alpha}],
    }


def even_split_rows():
    for groups, k in (2, 20), (2, 30), (2, 50), (3, 20), (3, 30), (3, 50), (5, 50), (10, 20), (10, 50), (10, 100):
        response = answer(drawn(500, k, groups, 1 / groups), 3)
        yield groups, k, response["status"], largest_shortfall(response), response["took_ms"]


def crowded_rows():
    """Equal floors, as a part of an even share of the list. The first rank alone is more than such a share."""
    for groups, k in (8, 20), (10, 20), (20, 48), (30, 60):
        for part in 0.8, 0.85, 0.9, 0.95:
            response = answer(drawn(500, k, groups, part / groups), 3)
            yield groups, k, f"{part:.0%}", response["status"], largest_shortfall(response), response["took_ms"]


def largest_shortfall(response: dict) -> str:
    closest = response.get("closest") or response
    return f"{max(each.get('shortfall', 0) for each in closest['constraints']):.1%}"


def scaling_rows():
    """In the first series the candidates grow; in the second k grows with them."""
    shapes = [(n, 20, 2) for n in (1_000, 10_000, 100_000)] + [(n, n // 100, 50) for n in (10_000, 30_000, 100_000)]
    for n, k, groups in [*shapes, (100_000, 100, 50), (100_000, 1_000, 2)]:
        responses = answers([drawn(n, k, groups, 0.4 if groups == 2 else 0.01, seed) for seed in range(3)], 3)
        statuses = ", ".join(sorted({response["status"] for response in responses}))
        gap = max(response.get("gap", 1) for response in responses)
        ms = median(response["took_ms"] for response in responses)
        yield n, k, groups, statuses, f"{gap:.2%}", ms, ms * 1e3 / n


def main() -> None:
    arguments = parser(__doc__, "workloads")
    arguments.add_argument("--files", default="*", help="a pattern such as 'hard-*'")
    args = arguments.parse_args()
    workloads = read_workloads(args.workloads, args.files)
    yardstick_ms = median_ms(requests_of(read_workloads(args.workloads, YARDSTICK)[YARDSTICK]))

    def starting(*prefixes: str) -> dict:
        return {name: cases for name, cases in workloads.items() if name.startswith(prefixes)}

    print_table(
        "Lists at the defaults",
        ["Workload", "Lists", "409s", "Proven", "Mean gap", "Median ms", f"vs {YARDSTICK}", "Slowest ms"],
        quality_rows(workloads, yardstick_ms),
    )
    print_table(
        "Relaxing a further floor of 20%: median ms",
        ["Workload", "Solving without it", "Absent seller", "Seller with one item", "Absent seller as a 409"],
        relax_rows(starting("paper", "mid", "rules")),
    )
    print_table(
        f"A frontier over {len(ALPHAS)} alphas",
        ["Workload", "Solves", "Largest feasible alpha", "Undecided", "Frontier ms", "As /rerank calls, ms"],
        frontier_rows(starting("paper", "rules-caps")),
    )
    print_table(
        "Many floors near their limit, on 500 candidates; a 409 includes its conflict and closest list",
        ["Groups", "k", "Floors' sum", "Answer", "Largest shortfall", "ms"],
        crowded_rows(),
    )
    print_table(
        "Equal floors that sum to 1, on 500 candidates; a 409 includes its conflict and closest list",
        ["Groups", "k", "Answer", "Largest shortfall", "ms"],
        even_split_rows(),
    )
    print_table(
        "Scale, on normally distributed scores",
        ["Candidates", "k", "Floors", "Status", "Largest gap", "Median ms", "µs a candidate"],
        scaling_rows(),
    )


if __name__ == "__main__":
    main()
