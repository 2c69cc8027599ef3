"""What boosts, `max_loss` and `explain` add to a list's time, in this process."""

import random
import statistics
from collections.abc import Iterator

from benchmarks.common import parser, print_table, read_workloads
from benchmarks.serving import answers

ROUNDS = 5
SELLERS = 300


def with_sellers(request: dict) -> dict:
    def sold(item: dict) -> dict:
        seller = f"s{random.Random(item['id']).randrange(SELLERS)}"
        return item | {"attributes": {**item.get("attributes", {}), "seller": seller}}

    return request | {"candidates": list(map(sold, request["candidates"]))}


def rows(name: str, requests: list[dict]) -> Iterator[list]:
    rng, rules = random.Random(2), len(requests[0]["constraints"])
    boosts = {f"seller=s{seller}": rng.uniform(-0.05, 0.05) for seller in range(100)}
    variants = {
        "None": {},
        "100 boosts": {"boosts": boosts},
        "`max_loss` that is not reached": {"max_loss": 0.5},
        "`max_loss` of 0.1%": {"max_loss": 0.001},
        "The same with 100 boosts": {"max_loss": 0.001, "boosts": boosts},
        f"`explain`, {rules} rules": {"explain": True},
    }
    plain = None
    for variant, fields in variants.items():
        times = [answer["took_ms"] for answer in answers(requests, ROUNDS, **fields)]
        plain = plain or statistics.median(times)
        yield [name, variant, statistics.median(times), max(times), statistics.median(times) / plain]


def main() -> None:
    folder, table = parser(__doc__, "workloads").parse_args().workloads, []
    for name in "paper-me", "mid-contracts", "rules-page":
        table += rows(name, [with_sellers(case["request"]) for case in read_workloads(folder, name)[name][:10]])
    print_table("Additions", ["Workload", "Addition", "Median ms", "Slowest ms", "Against none"], table)


if __name__ == "__main__":
    main()
