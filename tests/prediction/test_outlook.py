import random
import time
from datetime import UTC, datetime
from itertools import permutations

import numpy as np
import pytest

from fairslate.domain.weights import position_weights
from fairslate.prediction import sketch
from fairslate.prediction.outlook import needed_for_ratio, needed_for_share
from fairslate.prediction.retrieval import Retrieval
from tests.prediction.corpora import LABELS, collection_of, predict, random_items, random_query

TAIL_RANKS = (8, 20, 31, 45)


@pytest.fixture(scope="module")
def ladder():
    """The query "x" retrieves item n at rank n."""
    items = [
        {"id": n, "text": "x" + " pad" * n, "attributes": {"side": "tail" if n in TAIL_RANKS else "head"}}
        for n in range(1, 61)
    ]
    return collection_of([*items, {"id": "other", "text": "y", "attributes": {"side": "elsewhere"}}])


def floor(alpha, **fields):
    return {"type": "ME", "alpha": alpha, **(fields or {"groups": ["side=tail"]})}


def outlook(collection, *constraints, query="x", **fields):
    return predict(collection, query=query, constraints=constraints, **fields)["outlook"]


def test_a_floor_that_is_not_fed_is_told_the_depth_that_would_feed_it(ladder):
    # The first three of ten ranks hold 47% of the exposure, and the first two 36%.
    entry = {"constraint": "ME:side=tail", "group": "side=tail", "needed": 3, "depth": 44}  # 1.4 x 31
    assert outlook(ladder, floor(0.4), k=30, final_k=10) == [entry | {"expected_count": 2, "likely": False}]
    assert outlook(ladder, floor(0.4), k=31, final_k=10) == [entry | {"expected_count": 3, "likely": True}]


def together(collection, *constraints, query="x", **fields):
    return predict(collection, query=query, by="side", constraints=constraints, **fields)["together"]


def test_a_small_group_is_predicted_a_small_share(ladder):
    tail = sum(1 / np.log2(rank + 1) for rank in TAIL_RANKS) / position_weights("log", 60).sum()
    answer = predict(ladder, query="x", groups=["side=tail"], predictor="sketch")
    assert answer["distribution"] == pytest.approx({"side=tail": tail, "unknown": 1 - tail})


def test_the_margin_grows_with_the_postings_that_were_not_read_and_ends_with_the_matches(ladder, monkeypatch):
    assert outlook(ladder, floor(0.5), final_k=10)[0]["depth"] == 60
    monkeypatch.setattr(sketch, "allowance", lambda terms, k: 30)
    assert outlook(ladder, floor(0.1), final_k=10)[0]["depth"] == 15  # 1.85 x 8


def test_two_scarce_groups_that_need_the_same_rank_are_unlikely_together(ladder):
    groups = {"a": {"items": [3, 40]}, "b": {"items": [5]}}
    answer = predict(ladder, query="x", k=20, groups=groups, constraints=[floor(0.2, groups=["a", "b"])])
    assert [entry["likely"] for entry in answer["outlook"]] == [True, True]
    verdict = answer["together"]
    assert (verdict["likely"], verdict["conflict"]) == (False, ["ME:a", "ME:b"])
    assert 1.4 * 40 <= verdict["depth"] <= 1.4 * 42


def test_caps_spacing_and_pins_count_in_the_verdict(ladder):
    cap, spacing = {"type": "count", "by": "side", "max": 8}, {"type": "spacing", "by": "side", "window": 2}
    assert together(ladder, cap, k=20) == {"likely": True, "depth": 28, "conflict": []}
    assert together(ladder, cap, k=19) == {"likely": False, "depth": 28, "conflict": ["count:side"]}
    assert together(ladder, spacing) == {"likely": False, "depth": None, "conflict": ["spacing:side"]}
    assert together(ladder, {"type": "pin", "id": 30, "rank": 1}, k=20)["conflict"] == ["pin:30"]


def test_a_floor_that_would_be_skipped_is_not_fed_and_stands_in_no_way(ladder):
    answer = predict(ladder, query="x", constraints=[floor(0.2, groups=["side=elsewhere"], if_absent="skip")])
    assert (answer["outlook"][0]["likely"], answer["together"]["likely"]) == (False, True)


def test_a_least_count_is_a_floor(ladder):
    (entry,) = outlook(ladder, {"type": "count", "groups": ["side=tail"], "min": 2}, k=10)
    assert (entry["constraint"], entry["needed"], entry["likely"], entry["depth"]) == ("count:side=tail", 2, False, 28)


def test_a_floor_on_some_ranks_needs_only_what_those_take(ladder):
    needs = [outlook(ladder, floor(0.4) | {"ranks": ranks})[0]["needed"] for ranks in ([1, 10], [1, 2], [11, 12])]
    assert needs == [3, 1, 0]


def test_rules_that_rest_on_scores_are_named_and_left_out(ladder):
    groups = {"sure": {"score": {"gte": 0.5}}, "unsure": {"not": "sure"}}
    rules = [floor(0.5, groups=["sure"]), {"type": "exclude", "groups": ["unsure"]}, floor(0.1)]
    answer = predict(ladder, query="x", by="side", groups=groups, constraints=rules)
    assert answer["unjudged"] == ["ME:sure", "exclude"]
    assert [(entry["group"], entry["expected_count"]) for entry in answer["outlook"]] == [("side=tail", 4)]
    assert answer["together"]["likely"]


def test_names_that_match_nothing_are_listed_each_time(ladder):
    cap = {"type": "count", "groups": ["promoted"], "max": 1}
    for _ in range(2):
        answer = predict(ladder, query="x", constraints=[floor(0.1, groups=["side=left"]), cap])
        assert answer["unmatched"] == ["promoted", "side=left"]


def test_a_group_of_recent_items_follows_the_clock(monkeypatch):
    collection = collection_of([{"id": 1, "text": "x", "attributes": {"added": "2030-01-01"}}])
    fields = {"query": "x", "groups": {"new": {"attribute": "added", "within_days": 7}}}
    for day, share in (3, 1), (20, 0):
        monkeypatch.setattr(time, "time", datetime(2030, 1, day, tzinfo=UTC).timestamp)
        assert predict(collection, **fields)["distribution"]["new"] == share


def test_without_a_match_there_is_no_list(ladder):
    assert together(ladder, floor(0.1), query="absent") == {"likely": False, "depth": None, "conflict": []}


def test_the_verdict_does_not_depend_on_the_order_of_tied_items():
    items = [{"id": n, "text": "x", "attributes": {"side": "head" if n % 9 else "tail"}} for n in range(200)]
    verdicts = [together(collection_of(order), floor(0.5), k=12) for order in (items, items[::-1])]
    assert verdicts[0] == verdicts[1]
    assert verdicts[0]["depth"] > 12


def test_no_depth_feeds_a_floor_above_what_matches(ladder):
    (entry,) = outlook(ladder, floor(0.9), final_k=10)
    assert (entry["likely"], entry["depth"], entry["expected_count"]) == (False, None, 4)


def test_a_floor_of_zero_needs_no_candidate(ladder):
    (entry,) = outlook(ladder, floor(0, groups=["side=elsewhere"]))
    assert (entry["needed"], entry["likely"], entry["depth"]) == (0, True, 1)


def test_by_covers_every_value_and_supplies_the_groups_to_predict_for(ladder):
    answer = predict(ladder, query="x", k=10, constraints=[floor(0.1, by="side")])
    assert {entry["group"]: entry["depth"] for entry in answer["outlook"]} == {
        "side=elsewhere": None,
        "side=head": 2,
        "side=tail": 12,
    }
    assert list(answer["distribution"]) == ["elsewhere", "head", "tail"]
    assert answer["final_k"] == 10


def test_a_ratio_is_about_its_protected_groups(ladder):
    ratio = {"type": "RE", "protected": ["side=tail"], "non_protected": ["side=head"], "alpha": 0.5, "name": "fair"}
    (entry,) = outlook(ladder, ratio, k=10, final_k=10)
    assert (entry["constraint"], entry["needed"], entry["depth"]) == ("fair", 2, 28)


@pytest.mark.parametrize("exclusion", [{"ids": [8]}, {"groups": ["barred"]}])
def test_excluded_items_feed_nothing(ladder, exclusion):
    rules = floor(0.1), {"type": "exclude", **exclusion}
    (entry,) = outlook(ladder, *rules, k=10, by="side", groups={"barred": {"items": [8]}})
    assert (entry["expected_count"], entry["depth"]) == (0, 28)


def test_the_final_list_has_its_own_weights_and_is_no_longer_than_the_matches(ladder):
    assert outlook(ladder, floor(0.4), final_k=10, position_bias="uniform")[0]["needed"] == 4
    (entry,) = outlook(ladder, floor(0.9, groups=["side=elsewhere"]), query="y", final_k=10)
    assert (entry["needed"], entry["likely"]) == (1, True)


def test_a_query_without_matches_feeds_no_floor(ladder):
    (entry,) = outlook(ladder, floor(0.1), query="absent")
    assert (entry["likely"], entry["expected_count"], entry["depth"]) == (False, 0, None)


@pytest.mark.parametrize("seed", range(20))
def test_before_its_margin_the_depth_is_the_first_at_which_the_sketch_expects_enough(seed, monkeypatch):
    monkeypatch.setattr(Retrieval, "with_margin", lambda _, depth: depth)
    rng = random.Random(seed)
    collection, query = collection_of(random_items(rng, 300, longest=rng.choice([3, 25]))), random_query(rng)
    k = rng.choice([5, 30])

    def expected_at(depth):
        return predict(collection, query=query, groups=LABELS, k=depth, predictor="sketch")["expected_counts"]

    for entry in outlook(collection, floor(rng.random(), groups=LABELS), query=query, k=k, final_k=20):
        group, depth, enough = entry["group"], entry["depth"], entry["needed"] - 0.5
        assert entry["expected_count"] == pytest.approx(expected_at(k)[group])
        assert entry["likely"] == (depth is not None and depth <= k)
        if depth is None:
            assert expected_at(300)[group] < enough
        else:
            assert expected_at(depth)[group] >= enough - 1e-9
            assert depth == 1 or expected_at(depth - 1)[group] < enough + 1e-9


@pytest.mark.parametrize("seed", range(30))
def test_needed_is_the_fewest_with_which_brute_force_finds_a_list(seed):
    rng = random.Random(seed)
    weights = position_weights(rng.choice(["log", "uniform", [0.2, 1, 0.5, 0.9, 0]]), 5)
    alpha, bystanders = rng.choice([0, 1, rng.random(), rng.random()]), rng.randrange(4)

    def fewest(holds):
        for protected in range(1, 6):
            for order in set(permutations(("p" * protected + "b" * bystanders + "r" * 5)[:5])):
                if holds(*(sum(w for w, kind in zip(weights, order, strict=True) if kind == g) for g in "pr")):
                    return protected

    assert needed_for_share(weights, alpha) == fewest(lambda own, _: own >= alpha * weights.sum() - 1e-9)
    assert needed_for_ratio(weights, alpha, np.array([50.0]), bystanders) == fewest(
        lambda own, rival: own >= alpha * rival - 1e-9
    )


def test_rivals_share_the_ranks_left_as_far_as_their_candidates_allow():
    assert needed_for_ratio(np.ones(9), 1, np.array([50.0, 50.0]), 0) == 3
    assert needed_for_ratio(np.ones(9), 1, np.array([50.0, 0.0]), 0) == 5
