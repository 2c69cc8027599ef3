"""What contracts and `report_by` cost a server, and by how much several workers can pass a cap on impressions."""

import statistics
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import psutil

import fairslate
from benchmarks.common import parser, print_table
from benchmarks.wrk import load
from tests.server import running_server

ITEMS, SELLERS, BRANDS, CANDIDATES, K = 100_000, 10_000, 1_000, 500, 20
RULES = {"no rule": [], "a floor": [{"type": "ME", "groups": ["tail"], "alpha": 0.3}]}


def contracts_of(case: str) -> dict[str, dict]:
    """The sellers are promised half as much again as they get by themselves."""
    named = [f"seller=s{seller}" for seller in range(1000)]
    floor = {"type": "ME", "alpha": 1.5 / SELLERS}
    return {
        "1,000 sellers in one contract": {"c": floor | {"groups": named}},
        "1,000 contracts": {f"c{at}": floor | {"groups": [group]} for at, group in enumerate(named)},
        "1,000 brands, which hold every item": {"c": {"type": "ME", "by": "brand", "alpha": 0.9 / BRANDS}},
        "100,000 items": {"c": {"type": "count", "by": "id", "min": 1000}},
    }[case]


def open_shop(client: fairslate.Client) -> None:
    def item(number: int) -> dict:
        attributes = {"seller": f"s{number % SELLERS}", "brand": f"b{number // 100}"}
        return {"id": number, "groups": ["tail"] if number % 5 == 0 else [], "attributes": attributes}

    client.put_collection("shop", map(item, range(ITEMS)))


def sign(client: fairslate.Client, contracts: dict[str, dict], policies: list[str]) -> None:
    start = datetime.now(UTC)
    for name, contract in contracts.items():
        client.put_contract(name, contract | {"policies": policies, "start": start, "end": start + timedelta(hours=1)})


def requests(policy: str) -> list[dict]:
    random = np.random.default_rng(0)
    columns = [
        (random.choice(ITEMS, CANDIDATES, replace=False), random.random(CANDIDATES).round(6)) for _ in range(2000)
    ]
    return [
        {"policy": policy, "candidates": {"ids": ids.tolist(), "scores": scores.tolist()}} for ids, scores in columns
    ]


def rates(case: str, rules: str, seconds: int, rounds: int) -> list:
    """The paced policy and a plain one take turns in one server, so that both meet the same machine."""
    with running_server(log_level="warning") as server, fairslate.Client(server.url) as client:
        open_shop(client)
        policy = {"k": K, "collection": "shop", "constraints": RULES[rules]}
        client.put_policy("plain", policy)
        client.put_policy("paced", policy | {"report_by": ["seller"]})
        sign(client, contracts_of(case), ["paced"])
        url, pid, bodies = (
            f"{server.url}/rerank",
            server.process.pid,
            {name: requests(name) for name in ("plain", "paced")},
        )
        load(url, pid, bodies["paced"], 2 * seconds)
        memory = psutil.Process(pid).memory_info().rss
        runs = [[load(url, pid, bodies[name], seconds) for name in bodies] for _ in range(rounds)]
        grown = psutil.Process(pid).memory_info().rss - memory
    plain, paced = (
        [statistics.median(field) for field in zip(*column, strict=True)] for column in zip(*runs, strict=True)
    )
    sent = sum(run.requests for _, run in runs)
    return [
        case,
        rules,
        plain[1],
        paced[1],
        f"{paced[1] / plain[1]:.0%}",
        plain[2],
        paced[2],
        sent,
        memory / 2**20,
        grown / 2**20,
    ]


def overshoot(workers: int, max_boost: float | None) -> list:
    """A fifth of the items are capped, in a period of ten seconds. With no boost allowed, they rush at the cap."""
    with running_server(workers=workers, log_level="warning") as server, fairslate.Client(server.url) as client:
        open_shop(client)
        client.put_policy("paced", {"k": K, "collection": "shop"})
        bodies, start = requests("paced"), datetime.now(UTC)
        cap = {"type": "count", "groups": ["tail"], "max": 10_000, "max_boost": max_boost, "policies": ["paced"]}
        client.put_contract("cap", cap | {"start": start, "end": start + timedelta(seconds=10)})
        run = load(f"{server.url}/rerank", server.process.pid, bodies, 11)
        time.sleep(1)
        delivered = client.get_contract("cap")["accounts"][0]["delivered"]
    return [workers, "default" if max_boost is None else max_boost, run.rate * K / 5, delivered, delivered - cap["max"]]


def main() -> None:
    arguments = parser(__doc__)
    cases = ["1,000 sellers in one contract", "1,000 contracts", "1,000 brands, which hold every item", "100,000 items"]
    arguments.add_argument("--cases", type=int, nargs="*", default=[0], help=f"places in {cases}")
    arguments.add_argument("--rules", nargs="+", choices=RULES, default=["a floor"])
    arguments.add_argument("--seconds", type=int, default=3)
    arguments.add_argument("--rounds", type=int, default=3)
    arguments.add_argument("--caps", action="store_true", help="also measure caps under two workers")
    args = arguments.parse_args()
    header = [
        "Accounts",
        "Policy",
        "Plain /s",
        "Paced /s",
        "Kept",
        "Plain µs",
        "Paced µs",
        "Paced lists",
        "MB",
        "Growth",
    ]
    rows = (rates(cases[case], rules, args.seconds, args.rounds) for case in args.cases for rules in args.rules)
    print_table(f"One worker, {CANDIDATES} candidates, k = {K}, {SELLERS:,} values reported", header, rows)
    if args.caps:
        header = ["Workers", "max_boost", "Impressions a second, unsteered", "Delivered", "Over"]
        print_table("A cap of 10,000 impressions", header, (overshoot(2, boost) for boost in (None, 0)))


if __name__ == "__main__":
    main()
