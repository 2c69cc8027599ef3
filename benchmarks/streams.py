"""Made-up traffic with contracts: shoppers of a few tastes, sellers of many sizes, busy days and quiet nights."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

K, CANDIDATES, SELLERS, TASTES = 10, 60, 80, 6
WEIGHTS = 1 / np.log2(np.arange(2, K + 2))
ZONE = "Europe/Paris"
START = datetime(2027, 3, 22, tzinfo=ZoneInfo(ZONE))  # the clocks go forward on the 28th
END = START + timedelta(days=14)
PERIOD = {"start": START.isoformat(), "end": END.isoformat()}
PAGE_RULES = [{"type": "count", "by": "seller", "max": 2}, {"type": "spacing", "by": "seller", "window": 3}]


class Stream(NamedTuple):
    """A row for each list. The contracts named `hopeless` cannot be kept."""

    times: np.ndarray
    scores: np.ndarray
    sellers: np.ndarray
    contracts: dict[str, dict]
    policy: dict
    hopeless: tuple[str, ...] = ()


def traffic(lists: int, seed: int, level: Callable = np.ones_like, drift: float = 0.0) -> Stream:
    """`level` scales the traffic by the part of the period gone, and `drift` turns the tastes meanwhile."""
    random = np.random.default_rng(seed)
    gone = np.linspace(0, 1, 20_000, endpoint=False)
    density = (1.1 - np.cos(2 * np.pi * (14 * gone - 0.15))) * level(gone)
    gone = np.sort(random.choice(gone, lists, p=density / density.sum()) + random.random(lists) / 20_000)
    sizes = 1 / np.arange(3, SELLERS + 3)
    sellers = random.choice(SELLERS, (lists, CANDIDATES), p=sizes / sizes.sum())
    early, late = random.normal(0, 0.25, (2, TASTES, SELLERS))
    taste, turned = random.integers(TASTES, size=(lists, 1)), drift * gone[:, None]
    liking = (1 - turned) * early[taste, sellers] + turned * late[taste, sellers]
    scores = np.exp(liking + random.normal(0, 0.4, sellers.shape))
    return Stream(START.timestamp() + gone * (END.timestamp() - START.timestamp()), scores, sellers, {}, {"k": K})


def with_contracts(stream: Stream, period: dict = PERIOD, periods: int = 1) -> Stream:
    """Ten floors on shares and ten on counts, at 1.7 times what the sellers get by themselves, and a cap at 0.7."""
    shown = np.take_along_axis(stream.sellers, np.argsort(-stream.scores)[:, :K], 1)
    counts = np.bincount(shown.ravel(), minlength=SELLERS) / periods
    shares = np.bincount(shown.ravel(), np.tile(WEIGHTS, len(shown)), SELLERS) / (len(shown) * WEIGHTS.sum())
    rules = {0: {"type": "max_exposure", "alpha": 0.7 * shares[0]}}
    rules |= {seller: {"type": "ME", "alpha": 1.7 * shares[seller]} for seller in range(10, 50, 4)}
    rules |= {seller: {"type": "count", "min": round(1.7 * counts[seller])} for seller in range(12, 52, 4)}
    contracts = {f"s{seller}": {**rule, "groups": [f"seller={seller}"], **period} for seller, rule in rules.items()}
    return stream._replace(contracts=contracts)


def shares_alone(stream: Stream) -> Stream:
    return stream._replace(contracts={name: each for name, each in stream.contracts.items() if "alpha" in each})


def running_out(stream: Stream) -> Stream:
    """Seller 10 has nothing left after a fifth of the lists."""
    sellers = stream.sellers.copy()
    later = sellers[len(sellers) // 5 :]
    later[later == 10] = SELLERS - 1
    return stream._replace(sellers=sellers, hopeless=("s10",))


def overbooked(stream: Stream) -> Stream:
    """Five sellers are promised a fifth each, at a lower priority than the rest."""
    greedy = {"type": "ME", "alpha": 0.2, "priority": -1, **PERIOD}
    more = {f"s{seller}": {**greedy, "groups": [f"seller={seller}"]} for seller in range(1, 6)}
    return stream._replace(contracts=stream.contracts | more, hopeless=tuple(more))


STREAMS: dict[str, Callable[[int, int], Stream]] = {
    "steady, shares alone": lambda *sized: shares_alone(with_contracts(traffic(*sized))),
    "steady": lambda *sized: with_contracts(traffic(*sized)),
    "traffic halves": lambda *sized: with_contracts(traffic(*sized, lambda gone: np.where(gone < 0.5, 1, 0.5))),
    "traffic trebles": lambda *sized: with_contracts(traffic(*sized, lambda gone: np.where(gone < 0.5, 1, 3))),
    "quiet last evening": lambda *sized: with_contracts(traffic(*sized, lambda gone: np.where(gone < 0.98, 1, 0.1))),
    "drifting tastes": lambda *sized: with_contracts(traffic(*sized, drift=1)),
    "weekly, over summer time": lambda *sized: with_contracts(traffic(*sized), {"every": "week", "time_zone": ZONE}, 2),
    "caps and spacing": lambda *sized: with_contracts(traffic(*sized))._replace(
        policy={"k": K, "constraints": PAGE_RULES}
    ),
    "a seller runs out": lambda *sized: running_out(with_contracts(traffic(*sized))),
    "overbooked": lambda *sized: overbooked(with_contracts(traffic(*sized))),
}


def read_stream(folder: Path) -> Stream:
    """From the files of `fairslate rerank`: lists of one length, and contracts on one value each of one attribute."""
    import pandas as pd

    contracts, policy = (json.loads((folder / f"{name}.json").read_text()) for name in ("contracts", "policy"))
    attribute = next(iter(contracts.values()))["groups"][0].partition("=")[0]
    for contract in contracts.values():
        contract["groups"] = [contract["groups"][0].replace(attribute, "seller", 1)]
    rows, items = (pd.read_parquet(folder / f"{name}.parquet") for name in ("scores", "items"))
    shape = rows.list_id.nunique(), -1
    times = np.array([time.timestamp() for time in rows.time.groupby(rows.list_id).first()])
    sellers = items.set_index("id")[attribute][rows.id].to_numpy().reshape(shape)
    return Stream(times, rows.score.to_numpy().reshape(shape), sellers, contracts, policy)
