"""Batch, audit and frontier."""

import json

import pytest

from fairslate.domain.errors import InvalidRequestError
from tests.service.calls import call_audit, call_batch, call_frontier, call_rerank, entries, falling, floor, order

CANDIDATES = falling("head", "head", "head", "tail")
RULES = {"k": 3, "constraints": [floor("tail", 0.25)]}


def test_a_failed_entry_of_a_batch_spoils_no_other():
    requests = [
        {"candidates": CANDIDATES},
        {"candidates": CANDIDATES[:3]},
        {"candidates": [{"id": "a", "score": "high"}]},
        7,
        {"candidates": CANDIDATES, "policy": "missing"},
        {"candidates": CANDIDATES, "k": 2, "constraints": [floor("tail", 0)]},
    ]
    first, infeasible, *invalid, missing, last = call_batch({"defaults": RULES, "requests": requests})["responses"]
    assert first | {"took_ms": 0} == call_rerank(RULES | requests[0]) | {"took_ms": 0}
    assert (infeasible["code"], infeasible["conflict"], order(infeasible["closest"])) == (
        "infeasible",
        ["ME:tail"],
        "abc",
    )
    assert [entry["code"] for entry in (*invalid, missing)] == ["invalid_request", "invalid_request", "not_found"]
    assert "candidates[0].score" in invalid[0]["detail"]
    assert order(last) == "ab"


def test_a_batch_may_share_its_candidates():
    answer = call_batch({"defaults": {"candidates": CANDIDATES}, "requests": [{"k": 1}, RULES]})
    assert list(map(order, answer["responses"])) == ["a", "adb"]


@pytest.mark.parametrize(
    ("body", "message"), [({}, "requests"), ({"defaults": {"k": 0}, "requests": []}, "defaults: k")]
)
def test_a_batch_that_is_wrong_as_a_whole_is_refused(body, message):
    with pytest.raises(InvalidRequestError, match=message):
        call_batch(body)


def test_an_audit_judges_the_order_sent():
    answer = call_audit(RULES | {"candidates": CANDIDATES})
    assert (order(answer), answer["satisfied"], entries(answer)["ME:tail"]["shortfall"]) == ("abc", False, 1)

    reranked = call_rerank(RULES | {"candidates": CANDIDATES})
    answer = call_audit(RULES | {"candidates": [CANDIDATES[place] for place in (0, 3, 1, 2)]})
    assert answer["satisfied"]
    assert all(answer[field] == reranked[field] for field in ("groups", "constraints", "utility"))


def test_an_audit_reports_excluded_and_repeated_items_and_needs_no_k():
    rules = [{"type": "exclude", "groups": ["head"]}]
    answer = call_audit({"candidates": CANDIDATES, "constraints": rules, "shown": ["d"]})
    assert order(answer) == "abcd"
    assert {name: entry["achieved"] for name, entry in entries(answer).items()} == {"exclude": 3, "shown": 1}


def test_each_point_of_a_frontier_is_what_rerank_gives():
    answer = call_frontier(RULES | {"candidates": CANDIDATES, "alphas": [0, 0.25, 0.4, 0.5], "on_infeasible": "relax"})
    *feasible, beyond = answer["points"]
    for point in feasible:
        alone = call_rerank({"k": 3, "candidates": CANDIDATES, "constraints": [floor("tail", point["alpha"])]})
        assert point["utility_kept"] == pytest.approx(alone["utility"] / alone["unconstrained_utility"])
        assert (point["shares"], point["infeasible_rate"]) == ({"tail": alone["groups"]["tail"]["share"]}, 0)
    assert (beyond["infeasible_rate"], beyond["utility_kept"], beyond["shares"]) == (1, None, {})
    assert (answer["max_feasible_alpha"], answer["varied"]) == (0.4, ["ME:tail"])


@pytest.mark.parametrize("shared", [RULES, {"defaults": RULES}])
def test_a_frontier_over_a_sample_counts_its_infeasible_requests(shared):
    sample = [{"candidates": CANDIDATES}, {"candidates": falling("head", "tail", "tail", "tail")}]
    answer = call_frontier(shared | {"requests": sample, "alphas": [0.2, 0.8]})
    assert [point["infeasible_rate"] for point in answer["points"]] == [0, 0.5]
    assert (answer["points"][1]["shares"], answer["max_feasible_alpha"], answer["requests"]) == ({"tail": 1}, 0.2, 2)


@pytest.mark.parametrize(("vary", "largest"), [(None, 0.4), (["ME:head"], 0.7), (["mine"], 0.4), (["ME"], 0.4)])
def test_vary_chooses_the_constraints(vary, largest):
    rules = [floor("head", 0.1), floor("tail", 0.25, name="mine")]
    answer = call_frontier({"k": 3, "candidates": CANDIDATES, "constraints": rules, "vary": vary})
    assert answer["max_feasible_alpha"] == largest


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vary": ["ME:tale"]}, r"'ME:tale'.*there are: 'ME:tail'"),
        ({"constraints": []}, "none has an alpha"),
        ({"alphas": [1.5]}, r"alphas\[0\].*1\.5"),
        ({"requests": []}, "there are none"),
        ({"requests": [{}, {"k": -1}]}, r"requests\[1\]: k"),
    ],
)
def test_a_wrong_frontier_is_refused(change, message):
    with pytest.raises(InvalidRequestError, match=message):
        call_frontier(json.dumps(RULES | {"candidates": CANDIDATES} | change).encode())
