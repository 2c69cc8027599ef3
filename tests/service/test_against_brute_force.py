"""Whole requests, with every kind of rule mixed, against trying every list."""

import os
from itertools import permutations

import pytest

from fairslate.domain.errors import InfeasibleError
from tests.service.calls import call_audit, call_rerank
from tests.service.oracle import Oracle, as_columns, random_request

SCALE = int(os.environ.get("FAIRSLATE_TEST_SCALE", "1"))
CASES = [("auto", seed) for seed in range(400 * SCALE)] + [("cp-sat", -seed) for seed in range(1, 150 * SCALE)]
BLOCKS = [pytest.param(CASES[first::10], id=f"block{first}") for first in range(10)]


def listed(answer):
    return tuple(result["id"] for result in answer["results"])


def close(value):
    return pytest.approx(value, rel=1e-13, abs=1e-9)


def outcome_of(request):
    try:
        return call_rerank(request), None
    except InfeasibleError as error:
        return None, error


def assert_best(oracle, answer, valid):
    assert listed(answer) in valid
    assert answer["status"] == "optimal"
    assert answer["utility"] == close(max(map(oracle.utility, valid))) == answer["utility_bound"]
    assert all(entry["satisfied"] or entry["skipped"] for entry in answer["constraints"])


def assert_report_is_true(oracle, answer):
    ids = listed(answer)
    assert answer["utility"] == close(oracle.utility(ids))
    before = oracle.unconstrained(len(ids))
    assert answer["unconstrained_utility"] == close(oracle.utility(before))
    by_score = sorted(oracle.items, key=lambda item: -oracle.items[item]["score"])
    for result in answer["results"]:
        assert list(oracle.items)[result["index"]] == result["id"] == by_score[result["original_rank"] - 1]
    for name, group in answer["groups"].items():
        assert group["exposure"] == close(oracle.exposure(ids, name))
        assert group["share_before"] * sum(oracle.weights(len(ids))) == close(oracle.exposure(before, name))
        assert group["count"] == sum(oracle.member(item, name) for item in ids)
        assert group["candidates"] == sum(oracle.member(item, name) for item in oracle.eligible)
    for rule in oracle.rules:
        reported = [entry.get("shortfall", 0) for entry in answer["constraints"] if entry["name"] == rule["name"]]
        assert max(reported, default=0) == close(max(oracle.shortfalls(ids, rule), default=0))


def assert_conflict_is_true(oracle, error):
    alone = Oracle(oracle.request | {"constraints": [r for r in oracle.rules if r["name"] in error.conflict]})
    assert error.conflict
    assert not alone.valid_lists(alone.k)


def assert_closest(oracle, answer):
    """No list misses clearly less, none that misses the same has less excess, and none as close is worth more."""
    priorities = sorted({rule["priority"] for rule in oracle.rules}, reverse=True)

    def misses(ids):
        return [
            [part for rule in oracle.rules if rule["priority"] == priority for part in oracle.shortfalls(ids, rule)]
            for priority in priorities
        ]

    def excesses(ids):
        return [
            round(sum(oracle.excess(ids, rule) for rule in oracle.rules if rule["priority"] == priority), 7)
            for priority in priorities
        ]

    def worst_first(tiers):
        return [part for tier in tiers for part in sorted(tier, reverse=True)]

    allowed = oracle.valid_lists(oracle.k, [rule for rule in oracle.rules if rule["hard"]])
    assert listed(answer) in allowed
    assert (answer["status"], answer["utility_bound"], answer["gap"]) == ("relaxed", None, None)
    own = misses(listed(answer))
    for ids in allowed:
        other = misses(ids)
        for theirs, ours in zip(worst_first(other), worst_first(own), strict=True):
            if theirs > ours + 1e-12:
                break
            assert theirs > ours - 0.015, ids
        if all(a <= b for tiers in zip(other, own, strict=True) for a, b in zip(*tiers, strict=True)):
            beyond, own_beyond = excesses(ids), excesses(listed(answer))
            assert beyond >= own_beyond or other != own, ids
            if beyond <= own_beyond:
                assert oracle.utility(ids) <= answer["utility"] or oracle.utility(ids) == close(answer["utility"])


def each_case(cases, verify):
    for solver, seed in cases:
        request = random_request(seed) | {"solver": solver}
        try:
            verify(request, Oracle(request))
        except BaseException as error:
            error.add_note(f"seed {seed}: {request}")
            raise


@pytest.mark.parametrize("cases", BLOCKS)
def test_the_best_list_or_a_true_conflict_and_the_closest_list(cases):
    def verify(request, oracle):
        answer, error = outcome_of(request)
        if valid := oracle.valid_lists(oracle.k):
            assert_best(oracle, answer, valid)
            assert_report_is_true(oracle, answer)
            assert answer["changed"] == (oracle.unconstrained(oracle.k) not in valid)
            assert listed(call_rerank(as_columns(request))) == listed(answer)
            return
        assert_conflict_is_true(oracle, error)
        relaxed, refusal = outcome_of(request | {"on_infeasible": "relax"})
        if oracle.valid_lists(oracle.k, [rule for rule in oracle.rules if rule["hard"]]):
            assert_closest(oracle, relaxed)
            assert_report_is_true(oracle, relaxed)
            assert listed(error.closest) == listed(relaxed)
        else:
            assert error.closest is refusal.closest is None

    each_case(cases, verify)


@pytest.mark.parametrize("cases", BLOCKS[:5])
def test_allow_short_gives_the_longest_valid_list(cases):
    def verify(request, oracle):
        answer, error = outcome_of(request | {"allow_short": True})
        longest = next(filter(None, map(oracle.valid_lists, range(oracle.k, 0, -1))), None)
        if answer is not None:
            assert_best(oracle, answer, longest or [()])
            assert_report_is_true(oracle, answer)
        elif longest:  # only caps may shorten a list
            assert error.conflict
            uncapped = [
                {field: value for field, value in rule.items() if field != "max"}
                for rule in oracle.rules
                if rule["type"] not in ("max_exposure", "spacing")
            ]
            assert not oracle.valid_lists(oracle.k, uncapped)

    each_case(cases, verify)


def test_the_audit_of_any_list_agrees_with_the_plain_formulas():
    def verify(request, oracle):
        for ids in list(permutations(oracle.eligible, oracle.k))[::17] if oracle.k == request["k"] else ():
            rest = [item for item in oracle.items if item not in ids]
            reordered = request | {"candidates": [oracle.items[item] for item in (*ids, *rest)]}
            answer = call_audit(reordered)
            assert listed(answer) == ids
            assert answer["satisfied"] == oracle.holds(ids)
            assert_report_is_true(Oracle(reordered), answer)

    each_case(CASES[:300], verify)
