"""The pacer in process, on made-up traffic, against totals added up from its answers."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import fairslate
from fairslate.ledger.rationing import rations_for

K, LISTS = 5, 600
WEIGHTS = 1 / np.log2(np.arange(2, K + 2))
START = datetime(2027, 3, 1, tzinfo=UTC)
END = START + timedelta(hours=2)
PERIOD = {"start": START, "end": END}


def traffic(lists=LISTS, scale=1.0, seed=0):
    """Eight sellers with three items each; seller 0 is weak and seller 1 strong. Even items are `even`."""
    random, ids = np.random.default_rng(seed), np.arange(24)
    fixed = {
        "ids": ids,
        "groups": [["even"] if item % 2 == 0 else [] for item in ids],
        "attributes": {"seller": ids // 3},
    }
    for at in range(lists):
        scores = random.normal(size=24) - (ids < 3) + (ids // 3 == 1)
        yield {**fixed, "scores": scores * scale}, START + (END - START) * at / lists


def run(contracts, requests=None, **fields):
    """The accounts at the end, each seller's share, and the answers."""
    pacer = fairslate.Pacer({name: PERIOD | contract for name, contract in contracts.items()})
    answers = [pacer.rerank(candidates, time=time, k=K, **fields) for candidates, time in requests or traffic()]
    shown = np.array([[result["id"] for result in answer["results"]] for answer in answers])
    shares = np.bincount(shown.ravel() // 3, np.tile(WEIGHTS, len(shown)), 8) / (len(shown) * WEIGHTS.sum())
    return pacer.contracts(END), shares, answers


def floor(seller, alpha, **more):
    return {"type": "ME", "groups": [f"seller={seller}"], "alpha": alpha, **more}


def loss_of(answers):
    return sum(answer["unconstrained_utility"] - answer["utility"] for answer in answers)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
def test_a_floor_costs_little_more_than_the_best_fixed_boost_at_any_scale(scale):
    contracts, shares, answers = run({"c": floor(0, 0.15)}, traffic(scale=scale))
    assert contracts["c"]["accounts"][0]["delivered"] == pytest.approx(shares[0])
    assert 0.15 <= shares[0] < 0.157
    scores = np.array([candidates["scores"] for candidates, _ in traffic()])
    for boost in np.arange(0, 3, 0.005):
        shown = np.argsort(-(scores + boost * (np.arange(24) < 3)))[:, :K]
        if ((shown < 3) @ WEIGHTS).mean() >= 0.15 * WEIGHTS.sum():
            break
    least = ((-np.sort(-scores)[:, :K] - np.take_along_axis(scores, shown, 1)) @ WEIGHTS).sum()
    assert loss_of(answers) / scale < 1.15 * least


def test_every_type_is_kept_together_under_a_policys_own_rules():
    contracts = {
        "floor": floor(0, 0.08),
        "cap": {"type": "max_exposure", "groups": ["seller=1"], "alpha": 0.15},
        "ratio": {"type": "RE", "protected": ["seller=2"], "non_protected": ["seller=1"], "alpha": 1},
        "range": {"type": "count", "groups": ["seller=3"], "min": 450, "max": 460},
        "each": {"type": "count", "groups": ["even"], "each": "id", "min": 60},
    }
    reports, shares, answers = run(contracts, constraints=[{"type": "count", "by": "seller", "max": 1}])
    shown = Counter(result["id"] for answer in answers for result in answer["results"])
    assert [report["status"] for report in reports.values()] == ["kept"] * 5
    assert shares[0] >= 0.08
    assert shares[1] <= min(0.15, shares[2])
    assert reports["ratio"]["accounts"][0]["delivered"] == pytest.approx(shares[2] / shares[1])
    assert 450 <= shown[9] + shown[10] + shown[11] <= 460
    each = {account["group"]: account["delivered"] for account in reports["each"]["accounts"]}
    assert each == {f"id={item}": shown[item] for item in range(0, 24, 2)}
    assert all(rule["satisfied"] for answer in answers for rule in answer["constraints"])


def test_a_contract_that_is_met_or_over_steers_nothing():
    early = {"type": "count", "groups": ["seller=0"], "min": 30, "end": START + timedelta(minutes=30)}
    reports, _, answers = run({"easy": floor(1, 0.01), "early": early}, traffic(200))
    assert any(answer["boosts"] for answer in answers[:50])
    assert not any(answer["boosts"] for answer in answers[50:])
    assert (reports["early"]["status"], reports["early"]["lists"]) == ("kept", 50)


def test_a_hopeless_floor_says_so_early_and_spoils_nothing():
    contracts = {"hopeless": floor(0, 1), "small": floor(2, 0.15), "held": floor(3, 0.5, max_boost=0.1)}
    pacer = fairslate.Pacer({name: PERIOD | contract for name, contract in contracts.items()})
    for candidates, time in list(traffic())[:60]:
        pacer.rerank(candidates, time=time, k=K)
    assert [report["status"] for report in pacer.contracts().values()] == ["starved", "on_track", "behind"]
    _, shares, answers = run(contracts)
    assert 0.08 < shares[0] < 0.4
    assert shares[2] >= 0.15
    assert 0.099 < max(answer["boosts"].get("seller=3", 0) for answer in answers) <= 0.1


@pytest.mark.parametrize("limit", [{}, {"max_boost": 20}])
def test_when_there_is_not_enough_priority_decides_and_the_small_are_spared(limit):
    contracts = {"first": floor(0, 0.45, priority=1), "small": floor(4, 0.05), "a": floor(2, 0.5), "b": floor(3, 0.5)}
    _, shares, _ = run({name: contract | limit for name, contract in contracts.items()})
    assert shares[0] >= 0.45
    assert shares[4] >= 0.05
    assert shares[[2, 3]] == pytest.approx(0.22, abs=0.04)


def test_floors_that_overlap_may_add_up_to_more_than_all():
    contracts = {"even": {"type": "ME", "groups": ["even"], "alpha": 0.75}, "seller": floor(2, 0.35)}
    assert [report["status"] for report in run(contracts)[0].values()] == ["kept", "kept"]


def test_rations_fill_the_capacity_from_the_top_tier_down():
    rations = rations_for(np.array([0.5, 0.1, 0.4, 0.6, 0.2]), np.array([2, 1, 1, 1, 0]), 1.0)
    assert rations.tolist() == pytest.approx([np.inf, 0.2, 0.2, 0.2, 0])


def test_the_same_request_again_and_again_takes_turns():
    for scores in np.ones(24), np.arange(24.0):
        requests = [({**candidates, "scores": scores}, time) for candidates, time in traffic(400)]
        assert 0.05 <= run({"c": floor(3, 0.05)}, requests)[1][3] < 0.06


def test_a_cap_holds_for_values_that_are_met_for_the_first_time():
    pacer = fairslate.Pacer({"c": {"type": "count", "by": "tag", "max": 1, "every": "day"}})
    candidates = {"ids": [1, 2, 3, 4], "scores": [4, 3, 2, 1], "attributes": {"tag": ["a", ["a", "b"], "b", None]}}
    days = [START, START + timedelta(hours=1), START + timedelta(days=1)]
    lists = [pacer.rerank(candidates, k=3, allow_short=True, time=time)["results"] for time in days]
    assert [[result["id"] for result in results] for results in lists] == [[1, 3, 4], [4], [1, 3, 4]]
    with pytest.raises(fairslate.InvalidRequestError, match="before the last list's"):
        pacer.rerank(candidates, k=3, time=START)
