"""Random contracts over odd lists: the totals are plain sums, no cap is passed, and the boosts repeat each list."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import fairslate

START = datetime(2027, 3, 1, tzinfo=UTC)
PERIOD = {"start": START + timedelta(minutes=5), "end": START + timedelta(minutes=35)}
ITEMS = [
    {
        "id": item,
        "groups": ["new"] * (item % 3 == 0),
        "attributes": {"seller": item % 4, "tag": ["a", "b", "c"][item % 5 :]},
    }
    for item in range(20)
]
GROUPS = {"old": {"not": "new"}}
NAMES = ["new", "old", "seller=0", "seller=1", "tag=b", "id=7"]


def names_of(item):
    attributes = ITEMS[item]["attributes"]
    age = "new" if ITEMS[item]["groups"] else "old"
    return {age, f"id={item}", f"seller={attributes['seller']}", *(f"tag={tag}" for tag in attributes["tag"])}


def random_contract(random):
    one, other = random.choice(NAMES, 2, replace=False).tolist()
    whom = [
        {"groups": [one, other]},
        {"by": "tag"},
        {"groups": [one], "each": "seller"},
        {"groups": [one], "each": "id"},
    ]
    alpha, least = float(random.choice([0, 0.05, 0.3, 1])), int(random.integers(20))
    rules = [{"type": "ME", "alpha": alpha}, {"type": "max_exposure", "alpha": alpha}, {"type": "count", "min": least}]
    rules += [{"type": "count", "min": least // 2, "max": least}]
    contracts = [rule | accounts for rule in rules for accounts in whom]
    contracts += [{"type": "RE", "protected": [one], "non_protected": [other], "alpha": alpha}] * 3
    return random.choice(contracts) | PERIOD | {"priority": int(random.integers(2))}


@pytest.mark.parametrize("seed", range(12))
def test_random_contracts(seed):
    random = np.random.default_rng(seed)
    contracts = {str(name): random_contract(random) for name in range(4)}
    pacer, index = fairslate.Pacer(contracts), fairslate.Index(ITEMS) if seed % 2 else None
    scale, counted = random.choice([0, 1e-300, 1, 1e299]), []
    for minute in range(40):
        ids = random.choice(20, random.integers(15), replace=False).tolist()
        scores = (random.integers(-4, 5, len(ids)) / 4 * scale).tolist()
        sent = [
            ({"id": item} if index else ITEMS[item]) | {"score": score} for item, score in zip(ids, scores, strict=True)
        ]
        bias = [[0.5, 2, 0, 1], [1, 1, 1, 1]][minute % 2]
        fields = {"k": 4, "groups": GROUPS, "position_bias": bias, "allow_short": True, "shown": ids[: minute % 2]}
        answer = pacer.rerank(sent, collection=index, time=START + timedelta(minutes=minute), **fields)
        again = fairslate.rerank(sent, collection=index, boosts=answer.get("boosts", {}), **fields)
        assert again["results"] == answer["results"]
        weights = bias[: len(answer["results"])]
        if 5 <= minute < 35:
            counted += [
                (names_of(each["id"]), weight / max(weights))
                for each, weight in zip(answer["results"], weights, strict=True)
            ]

    for name, report in pacer.contracts().items():
        contract, impressions, exposure = contracts[name], Counter(), Counter()
        for names, weight in counted:
            for group in names if "each" not in contract or contract["groups"][0] in names else ():
                impressions[group] += 1
                exposure[group] += weight
        accounts = {account["group"].partition("/")[0]: account for account in report["accounts"]}
        by = contract.get("by") or contract.get("each")
        assert report["lists"] == 30
        assert {group for group in impressions if group.startswith(f"{by}=")} <= accounts.keys()
        for group, account in accounts.items():
            assert account["impressions"] == impressions[group] <= contract.get("max", np.inf)
            assert account["exposure"] == pytest.approx(exposure[group])
