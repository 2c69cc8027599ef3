"""`max_loss` takes no more from floors and boosts than it must, and `explain` blames no rule for a short search."""

import random

from tests.service.calls import call_rerank, entries, falling, floor, order

RELAXED = {"k": 4, "on_infeasible": "relax", "max_gap": 0}


def test_a_floor_gives_way_in_part_beside_a_cap_that_cannot_hold():
    candidates = falling(*"hhhhtttt", site=["one"] * 8)
    rules = [{"type": "count", "groups": ["t"], "min": 4}, {"type": "spacing", "by": "site", "window": 2}]
    answer = call_rerank(RELAXED | {"candidates": candidates, "constraints": rules, "max_loss": 0.15})
    assert (order(answer), answer["gave_way"], entries(answer)["count:t"]["achieved"]) == ("abef", True, 2)


def test_giving_way_adds_nothing_to_the_excess_of_a_relaxed_cap():
    candidates = falling(*"hhhhhttt", ad=[0, 0, 1, 1, 1, 1, 1, 1])
    rules = [{"type": "count", "groups": ["t"], "min": 3}, {"type": "count", "groups": ["ad=1"], "max": 0}]
    answer = call_rerank(RELAXED | {"candidates": candidates, "constraints": rules, "max_loss": 0.2})
    assert (order(answer), answer["gave_way"]) == ("abfg", True)


def test_a_boost_gives_way_in_part_beside_a_floor_that_cannot_hold():
    request = {"candidates": falling(*"hhhhtttt"), "constraints": [floor("absent", 0.1)], "position_bias": "uniform"}
    answer = call_rerank(RELAXED | request | {"boosts": {"t": 100}, "max_loss": 0.2})
    assert (sorted(order(answer)), answer["status"], answer["gave_way"]) == (list("abef"), "relaxed", True)


def test_floors_that_the_clock_left_unserved_say_so():
    request = {"k": 3, "candidates": falling(*"hhht"), "constraints": [floor("t", 0.4)], "max_loss": 0.2}
    assert order(call_rerank(request)) == "adb"
    assert call_rerank(request | {"timeout_ms": 1e-6})["stopped_by"] == "clock"


def test_no_rule_has_a_negative_cost_for_a_search_that_stops_early():
    draw = random.Random(1)
    rules = [floor("t", 0.4), floor("m", 0.3), {"type": "spacing", "by": "brand", "window": 2}]
    rules.append({"type": "count", "by": "brand", "max": 4})
    for _ in range(20):
        columns = {"ids": list(range(80)), "scores": [draw.random() for _ in range(80)]}
        columns |= {"groups": draw.choices("hhmt", k=80), "attributes": {"brand": draw.choices(range(15), k=80)}}
        answer = call_rerank({"k": 20, "candidates": columns, "constraints": rules, "explain": True, "max_gap": 0.5})
        assert min(entry["cost"] for entry in answer["constraints"]) >= 0
