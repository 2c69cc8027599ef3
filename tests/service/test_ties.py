"""Ranks of equal weight are worth the same in any order, and still go by score."""

import random
from itertools import combinations

import pytest

from fairslate.domain.errors import InfeasibleError
from tests.service.calls import call_rerank, falling, floor, order
from tests.service.oracle import Oracle, random_request

pytestmark = pytest.mark.parametrize("solver", ["auto", "cp-sat"])


def test_uniform_weights_give_the_order_of_the_scores_as_far_as_the_rules_allow(solver):
    def listed(*constraints, **more):
        body = {"k": 6, "candidates": falling(brand="xxxyxzyz"), "position_bias": "uniform", "solver": solver}
        return order(call_rerank(body | {"constraints": constraints} | more))

    apart = {"type": "spacing", "by": "brand", "window": 2}
    assert listed(floor("brand=z", 0.3)) == "abcdfh"
    assert listed({"type": "count", "groups": ["brand=z"], "min": 1, "top": 3}) == "abfcde"
    assert listed(apart) == "adbfcg"
    assert listed(apart, floor("nobody", 0.1), on_infeasible="relax") == "adbfcg"


def test_ranks_without_weight_get_the_best_items_left(solver):
    body = {"k": 5, "candidates": falling(*"xyxyxyxz"), "position_bias": [1, 1, 0, 0, 0], "solver": solver}
    assert order(call_rerank(body | {"constraints": [floor("z", 0.5), floor("y", 0.5)]})) == "bhacd"


def test_no_valid_swap_between_equal_ranks_brings_a_better_item_forward(solver):
    blocked = 0
    for seed in range(200):
        request = random_request(seed) | {"solver": solver}
        request["position_bias"] = [1, *random.Random(seed).choices([0, 0.5, 1, 1], k=request["k"])]
        request.pop("boosts", None)
        oracle = Oracle(request)
        try:
            answer = call_rerank(request)
        except InfeasibleError:
            continue
        ids, weights = [result["id"] for result in answer["results"]], oracle.weights(oracle.k)
        assert answer["utility"] == pytest.approx(max(map(oracle.utility, oracle.valid_lists(oracle.k))), rel=1e-13)
        for first, later in combinations(range(len(ids)), 2):
            one, other = ids[first], ids[later]
            if weights[first] == weights[later] and oracle.items[one]["score"] < oracle.items[other]["score"]:
                assert not oracle.holds(tuple({one: other, other: one}.get(item, item) for item in ids)), seed
                blocked += 1
    assert blocked >= 5
