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
    assert oracle.boosted(listed(answer)) == close(max(map(oracle.boosted, valid)))
    assert answer["utility_bound"] == (None if "boosts" in oracle.request else close(answer["utility"]))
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


def assert_closest(oracle, answer, allowed=None):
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

    allowed = allowed or oracle.valid_lists(oracle.k, [rule for rule in oracle.rules if rule["hard"]])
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
                ours = oracle.boosted(listed(answer))
                assert oracle.boosted(ids) <= ours or oracle.boosted(ids) == close(ours)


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
            assert answer["changed"] == (listed(answer) != oracle.unconstrained(oracle.k))
            assert "boosts" in request or answer["changed"] == (oracle.unconstrained(oracle.k) not in valid)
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
                if rule["type"] not in ("max_exposure", "spacing", "exclude")
            ]
            assert not oracle.valid_lists(oracle.k, uncapped)

    each_case(cases, verify)


def firm_part(rule):
    """What never gives way to `max_loss`."""
    if rule["hard"] or rule["type"] not in ("ME", "RE", "count"):
        return [rule]
    return [{field: value for field, value in rule.items() if field != "min"}] if "max" in rule else []


@pytest.mark.parametrize("cases", BLOCKS)
def test_floors_and_boosts_give_way_to_max_loss_and_no_further(cases):
    def verify(request, oracle):
        firm = oracle.valid_lists(oracle.k, [part for rule in oracle.rules for part in firm_part(rule)])
        if not firm or not oracle.k:
            return
        ideal, best = oracle.utility(oracle.unconstrained(oracle.k)), max(map(oracle.utility, firm))
        worst = min(map(oracle.utility, firm))
        for part in (0, 0.31):
            max_loss = min(part * (best - worst) / abs(ideal or 1), 1)
            least = best - max_loss * abs(ideal)
            within = [ids for ids in firm if oracle.utility(ids) >= least or oracle.utility(ids) == close(least)]
            answer = call_rerank(request | {"max_loss": max_loss, "on_infeasible": "relax"})
            assert_report_is_true(oracle, answer)
            if valid := list(filter(oracle.holds, within)):
                assert_best(oracle, answer, valid)
            elif oracle.valid_lists(oracle.k):
                assert answer["gave_way"]
                assert_closest(Oracle({name: request[name] for name in request.keys() - {"boosts"}}), answer, within)
            else:
                assert oracle.utility(listed(answer)) >= least or answer["utility"] == close(least)
            sent = [oracle.items[item] for item in listed(answer)]
            sent += [item for item in request["candidates"] if item not in sent]
            if len({item["score"] for item in sent}) == len(sent) == len(oracle.eligible):
                assert call_audit(request | {"max_loss": max_loss, "candidates": sent})["constraints"][-1]["satisfied"]

    each_case(cases, verify)


@pytest.mark.parametrize("cases", BLOCKS[:5])
def test_costs_and_reasons_are_those_of_leaving_each_rule_out(cases):
    def verify(request, oracle):
        scores = [item["score"] for item in request["candidates"]]
        is_unique = len(set(scores)) == len(scores) and max(scores) < 2 and request["position_bias"] == "log"
        if not (is_unique and oracle.valid_lists(oracle.k)):
            return
        answer, without = call_rerank(request | {"explain": True}), {}
        for rule in oracle.rules:
            other = Oracle(request | {"constraints": [each for each in oracle.rules if each is not rule]})
            if not (valid := other.valid_lists(other.k)):  # the list would be longer
                return
            best = without[rule["name"]] = max(valid, key=other.boosted)
            for entry in (entry for entry in answer["constraints"] if entry["name"] == rule["name"]):
                assert entry["cost"] == close(oracle.utility(best) - answer["utility"])
        for group in request.get("boosts", ()):
            other = Oracle(request | {"boosts": request["boosts"] | {group: 0}})
            without[f"boost:{group}"] = max(other.valid_lists(other.k), key=other.boosted)
        home = Oracle(request | {"constraints": []}).unconstrained(oracle.k)

        def rank(item, ids):
            return ids.index(item) if item in ids else None

        for result in answer["results"]:
            item = result["id"]
            assert ("because" in result) == (rank(item, home) != result["rank"] - 1)
            undoing = [name for name, ids in without.items() if rank(item, ids) == rank(item, home)]
            changing = [name for name, ids in without.items() if rank(item, ids) != result["rank"] - 1]
            assert "because" not in result or result["because"] == (undoing or changing)

    each_case(cases, verify)


def test_the_audit_of_any_list_agrees_with_the_plain_formulas():
    def verify(request, oracle):
        request["groups"]["deep"] = {"items": []}  # among ties it would change with the order sent
        oracle = Oracle(request)
        for ids in list(permutations(oracle.eligible, oracle.k))[::17] if oracle.k == request["k"] else ():
            rest = [item for item in oracle.items if item not in ids]
            reordered = request | {"candidates": [oracle.items[item] for item in (*ids, *rest)]}
            answer = call_audit(reordered)
            assert listed(answer) == ids
            assert answer["satisfied"] == oracle.holds(ids)
            assert_report_is_true(Oracle(reordered), answer)

    each_case(CASES[:300], verify)
