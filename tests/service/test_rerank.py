"""Exposure floors, the answer's fields, and input that is odd but legal."""

import codecs
import json
import time

import numpy as np
import pytest

from fairslate.domain.candidates import Candidates
from fairslate.domain.errors import FairslateError, InfeasibleError, UndecidedError
from fairslate.domain.limits import Limits
from fairslate.execution.work import finish
from fairslate.service import rerank as service
from fairslate.service import run
from fairslate.service.runtime import Runtime
from fairslate.solver.budget import Solved
from fairslate.solver.problem import Outcome, Status
from fairslate.wire.bodies import decode_options, decode_rerank
from fairslate.wire.requests import RerankRequest
from tests.service.calls import call_rerank, entries, falling, floor, order, proves_long, returning

BOTH_SOLVERS = pytest.mark.parametrize("solver", ["auto", "cp-sat"])
LONG_TAIL = {"k": 3, "candidates": falling("head", "head", "head", "tail"), "constraints": [floor("tail", 0.25)]}


def with_scores(request, scores):
    return request | {"candidates": [c | {"score": s} for c, s in zip(request["candidates"], scores, strict=True)]}


def test_the_answer_describes_the_list():
    relative = {"type": "RE", "protected": ["tail"], "non_protected": ["head"], "alpha": 0.3}
    answer = call_rerank(LONG_TAIL | {"constraints": [floor("tail", 0.25), relative], "max_gap": 0})
    second = 1 / np.log2(3)
    share = pytest.approx(second / (1.5 + second))
    assert (answer["status"], answer["changed"], answer["gap"], order(answer)) == ("optimal", True, 0, "adb")
    assert answer["results"][1] == {
        "rank": 2,
        "id": "d",
        "index": 3,
        "original_rank": 4,
        "original_score": 1.0,
        "exposure": pytest.approx(second),
    }
    assert answer["groups"]["tail"] == {
        "candidates": 1,
        "count": 1,
        "exposure": pytest.approx(second),
        "share": share,
        "share_before": 0,
    }
    assert entries(answer)["ME:tail"] == {
        "name": "ME:tail",
        "type": "ME",
        "group": "tail",
        "required": 0.25,
        "achieved": share,
        "satisfied": True,
    }
    assert entries(answer)["RE:tail/head"]["achieved"] == pytest.approx(second / 1.5)
    assert answer["utility"] == answer["utility_bound"] == pytest.approx(4 + second + 1.5)
    assert answer["unconstrained_utility"] == pytest.approx(4 + 3 * second + 1)


@BOTH_SOLVERS
@pytest.mark.parametrize(("scale", "offset"), [(1, -10), (1e-12, 0), (1e-300, 0), (1, 1e9), (1, 1e15), (1e299, 0)])
def test_the_scale_and_offset_of_scores_change_nothing(solver, scale, offset):
    answer = call_rerank(with_scores(LONG_TAIL, [s * scale + offset for s in (4, 3, 2, 1)]) | {"solver": solver})
    assert (answer["status"], order(answer)) == ("optimal", "adb")
    assert answer["utility"] <= answer["utility_bound"] <= answer["unconstrained_utility"]


@BOTH_SOLVERS
def test_equal_scores_keep_request_order(solver):
    answer = call_rerank(with_scores(LONG_TAIL, [0, 0, 0, 0]) | {"solver": solver})
    assert (answer["gap"], order(answer).replace("d", "")) == (0, "ab")
    assert [result["original_rank"] for result in answer["results"]] == [r["index"] + 1 for r in answer["results"]]


@BOTH_SOLVERS
@pytest.mark.parametrize("scores", [[4, 3, 2, 1], [1, 1, 1, 1]])
def test_a_list_that_complies_comes_back_as_it_is(solver, scores):
    request = {"k": 3, "candidates": falling("x", "y", "x", "y"), "constraints": [floor("y", 0.2)], "solver": solver}
    answer = call_rerank(with_scores(request, scores))
    assert (answer["changed"], answer["gap"], order(answer)) == (False, 0, "abc")


def test_with_fewer_candidates_than_k_shares_are_of_the_shorter_list():
    answer = call_rerank({"k": 50, "candidates": falling("x", "y"), "constraints": [floor("y", 0.6)]})
    assert order(answer) == "ba"
    assert answer["groups"]["y"]["share"] == pytest.approx(1 / (1 + 1 / np.log2(3)))


def test_a_repeated_label_counts_once_and_an_item_needs_none():
    candidates = [{"id": "a", "score": 2}, {"id": "b", "score": 1, "groups": ["x", "x"]}]
    answer = call_rerank({"k": 2, "candidates": candidates, "constraints": [floor("x", 0.5)]})
    assert (order(answer), answer["groups"]["x"]["exposure"]) == ("ba", 1)


def test_ids_come_back_as_they_were_sent():
    ids = [7, "8", 2**70, "007", "é", -1]
    pin = {"type": "pin", "id": "7", "rank": 1}
    answer = call_rerank({"k": 6, "candidates": {"ids": ids, "scores": [0, 5, 4, 3, 2, 1]}, "constraints": [pin]})
    assert [result["id"] for result in answer["results"]] == ids


def test_a_body_may_start_with_a_bom():
    assert order(call_rerank(codecs.BOM_UTF8 + json.dumps(LONG_TAIL).encode())) == "adb"


def test_measured_weights_need_not_fall():
    answer = call_rerank({"k": 3, "candidates": falling("x", "x", "x"), "position_bias": [0.2, 1, 0.5, 9]})
    assert (order(answer), answer["changed"]) == ("cab", False)


def test_explain_adds_the_unconstrained_list_and_each_items_groups():
    answer = call_rerank(LONG_TAIL | {"explain": True, "groups": {"ends": {"items": ["a", "d"]}}})
    assert [result["groups"] for result in answer["results"]] == [["ends", "head"], ["tail", "ends"], ["head"]]
    assert [(result["id"], result["groups"][-1]) for result in answer["before"]] == [(item, "head") for item in "abc"]
    assert "before" not in call_rerank(LONG_TAIL)


def test_without_named_groups_the_labels_are_reported():
    assert list(call_rerank(LONG_TAIL | {"k": 4, "constraints": []})["groups"]) == ["head", "tail"]


@pytest.mark.parametrize(
    "rule",
    [
        floor("nobody", 0.1),
        {"type": "RE", "protected": ["nobody"], "non_protected": ["neither"], "alpha": 0.1},
        {"type": "count", "groups": ["nobody"], "min": 1},
        {"type": "pin", "id": "nobody", "rank": 1},
    ],
)
def test_an_absent_group_or_item_is_infeasible_unless_skipped(rule):
    with pytest.raises(InfeasibleError) as refusal:
        call_rerank(LONG_TAIL | {"constraints": [floor("tail", 0.25), rule | {"name": "absent"}]})
    assert refusal.value.conflict == ["absent"]
    assert order(refusal.value.closest) == "adb"

    answer = call_rerank(LONG_TAIL | {"constraints": [rule | {"name": "absent", "if_absent": "skip"}]})
    assert (answer["status"], answer["skipped"], order(answer)) == ("optimal", ["absent"], "abc")
    assert answer["groups"].get("nobody", {"candidates": 0})["candidates"] == 0


def test_relative_exposure_holds_when_both_groups_get_nothing():
    rule = {"type": "RE", "protected": ["y"], "non_protected": ["z"], "alpha": 1}
    answer = call_rerank({"k": 2, "candidates": falling("x", "x", "y", "z"), "constraints": [rule]})
    assert (order(answer), entries(answer)["RE:y/z"]["achieved"]) == ("ab", None)


@pytest.mark.parametrize(("excess", "expected"), [(0.9e-9, "ab"), (1.1e-9, "bc")])
def test_a_floor_has_a_billionth_of_slack(excess, expected):
    request = {"k": 2, "candidates": falling("x", "y", "y"), "position_bias": "uniform"}
    assert sorted(order(call_rerank(request | {"constraints": [floor("y", 0.5 + excess)]}))) == list(expected)


@pytest.mark.parametrize(("groups", "k", "feasible"), [(2, 20, False), (2, 30, True), (10, 20, False)])
def test_floors_that_sum_to_one_are_settled(groups, k, feasible):
    rng = np.random.default_rng(1)
    labels = [f"g{place % groups}" for place in range(200)]
    request = {
        "k": k,
        "candidates": {"ids": list(range(200)), "scores": rng.random(200).tolist(), "groups": labels},
        "constraints": [{"type": "ME", "groups": labels[:groups], "alpha": 1 / groups}],
        "timeout_ms": 60_000,
    }
    if feasible:
        assert all(entry["satisfied"] for entry in call_rerank(request)["constraints"])
    else:
        with pytest.raises(InfeasibleError) as refusal:
            call_rerank(request)
        assert len(refusal.value.closest["results"]) == k


def test_options_are_validated_once_and_serve_many_arrays():
    limits = Limits()
    options = decode_options(json.dumps({"k": 3, "constraints": [floor("tail", 0.25)]}).encode(), limits)
    for scores, expected in (([4, 3, 2, 1], "adb"), ([2, 3, 4, 1], "cdb")):
        candidates = Candidates(list("abcd"), np.float32(scores), ["head", "head", "head", "tail"], limits=limits)
        assert order(finish(service.rerank(RerankRequest(options, candidates), Runtime(limits)))) == expected


@pytest.mark.parametrize("ranking", [[0, 1, 2], [0, 3, 3], [0, 3]])
def test_a_wrong_list_from_an_engine_never_leaves(monkeypatch, ranking):
    wrong = Solved(Outcome(Status.OPTIMAL, np.array(ranking), 0.0), "search")
    monkeypatch.setattr(run, "solve", returning(wrong))
    with pytest.raises(FairslateError, match="withheld"):
        call_rerank(LONG_TAIL)


def test_a_relaxed_list_that_breaks_a_hard_rule_never_leaves(monkeypatch):
    wrong = Solved(Outcome(Status.OPTIMAL, np.arange(3), 0.0), "search")
    monkeypatch.setattr(run, "relax", lambda task, options: wrong)
    rules = [floor("tail", 0.25, hard=True), floor("nobody", 0.1)]
    with pytest.raises(FairslateError, match=r"ME:tail.*withheld"):
        call_rerank(LONG_TAIL | {"constraints": rules, "on_infeasible": "relax"})


def test_undecided_is_not_called_infeasible(monkeypatch):
    nothing = Solved(Outcome(Status.UNDECIDED, stopped_by="clock"), "search")
    monkeypatch.setattr(run, "solve", returning(nothing))
    with pytest.raises(UndecidedError) as refusal:
        call_rerank(LONG_TAIL | {"constraints": [floor("tail", 0.9)]})
    assert (refusal.value.conflict, order(refusal.value.closest)) == (None, "dab")

    found_by_relaxing = call_rerank(LONG_TAIL)
    assert (found_by_relaxing["status"], found_by_relaxing["stopped_by"]) == ("feasible", "clock")
    assert found_by_relaxing["utility_bound"] == found_by_relaxing["unconstrained_utility"]


def test_a_large_request_is_not_quick_work():
    body = json.dumps({"k": 3, "candidates": {"ids": list(range(20_000)), "scores": [1] * 20_000}}).encode()
    request = decode_rerank(body, Limits())
    work = service.rerank(request, Runtime())
    assert proves_long(work)
    assert order(finish(work)) == "012"
    assert not proves_long(service.rerank(decode_rerank(json.dumps(LONG_TAIL).encode(), Limits()), Runtime()))


def test_the_clock_includes_queueing_and_a_cancel_reaches_it():
    assert Runtime(arrived=time.monotonic() - 3).deadline(2000).remaining() == 0
    runtime = Runtime()
    running = runtime.deadline(60_000)
    assert running.remaining()
    runtime.lifetime.cancel()
    assert running.remaining() == runtime.deadline(60_000).remaining() == 0
