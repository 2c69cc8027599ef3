"""Bad input is refused with the field, the value and the limit."""

import json
import random
import tracemalloc

import pytest

from fairslate.domain.errors import InvalidRequestError, LimitExceededError, NoListError, NotFoundError
from fairslate.domain.limits import Limits
from fairslate.wire.bodies import decode_batch, decode_policy, decode_rerank
from tests.service.calls import call_batch, call_frontier, call_rerank, falling, floor
from tests.service.oracle import as_columns, random_request

GOOD = {"k": 2, "candidates": falling("head", "head", "tail", brand=["Acme", "Bolt", "Cog"])}


def detail_of(body):
    with pytest.raises(InvalidRequestError) as refusal:
        call_rerank(body)
    assert len(refusal.value.detail) < 2000
    return refusal.value.detail


def rule(**fields):
    return {"constraints": [fields]}


def chain_of(length):
    return {f"g{place}": {"not": f"g{place + 1}"} for place in range(length)}


@pytest.mark.parametrize(
    ("change", "fragments"),
    [
        ({"candidates": "many"}, ["candidates", '"many"']),
        ({"candidates": [{"id": 1}]}, ["candidates[0]", "score"]),
        ({"candidates": [{"id": 1, "score": "4.5"}]}, ["candidates[0].score", '"4.5"']),
        ({"candidates": [{"id": 1, "score": True}]}, ["candidates[0].score", "true"]),
        ({"candidates": [{"id": 1, "score": None}]}, ["candidates[0].score", "null"]),
        ({"candidates": [{"id": 1, "score": 1e308}]}, ["candidates[0].score", "1e+308", "1e+300"]),
        ({"candidates": [{"id": 1, "score": float("nan")}]}, ['"score": NaN', "byte", "no NaN"]),
        ({"candidates": [{"id": 1, "score": float("-inf")}]}, ['"score": -Infinity', "no NaN or Infinity"]),
        ({"candidates": [{"id": 1.5, "score": 1}]}, ["candidates[0].id", "1.5"]),
        ({"candidates": [{"id": 1, "score": 1, "group": []}]}, ["candidates[0]", "unknown field `group`"]),
        ({"candidates": [{"id": 1, "score": 1, "attributes": {"size": {"eu": 4}}}]}, ["attributes", '{"eu": 4}']),
        ({"candidates": {"ids": ["x", "y", "x"], "scores": [1, 2, 3]}}, ["candidates[2].id", "duplicate", "'x'"]),
        ({"candidates": {"ids": [7, "7"], "scores": [1, 2]}}, ["duplicate", "'7'"]),
        ({"candidates": {"ids": ["7", 7], "scores": [1, 2]}}, ["duplicate", "7"]),
        ({"candidates": {"ids": [1, 2], "scores": [1]}}, ["candidates.scores", "1", "2"]),
        ({"candidates": {"ids": [1], "scores": [1], "groups": []}}, ["candidates.groups", "0", "1"]),
        ({"candidates": {"ids": [1], "scores": [1], "attributes": {"year": [1, 2]}}}, ["attributes.year", "2"]),
        ({"k": None}, ["k", "required"]),
        ({"k": 0}, ["k", "1", "0"]),
        ({"k": "2"}, ["k", "'2'"]),
        ({"constraint": []}, ["unknown field 'constraint'", "did you mean 'constraints'"]),
        ({"constraints": [floor("tail", 1.5)]}, ["constraints[0].alpha", "less than or equal to 1", "1.5"]),
        ({"constraints": [floor("tail", -0.1)]}, ["constraints[0].alpha", "-0.1"]),
        ({"constraints": [floor("tail", 0.1, weight=2)]}, ["constraints[0].weight", "unknown field"]),
        ({"constraints": [floor("tail", 0.1, by="brand")]}, ["constraints[0]", "either groups or by"]),
        ({"constraints": [floor("Tail", 0.1)]}, ["'Tail'", "did you mean 'tail'"]),
        ({"constraints": [floor("tail ", 0.1, if_absent="skip")]}, ["'tail '", "did you mean 'tail'"]),
        ({"constraints": [floor("Brand = acme", 0.1)]}, ["did you mean 'brand=Acme'"]),
        ({"constraints": [floor("MINE", 0.1)], "groups": {"mine": {"items": []}}}, ["did you mean 'mine'"]),
        (rule(type="me", groups=["tail"], alpha=0.1), ["constraints[0]", "'me'", "'ME'"]),
        (rule(type="ME", groups=["tail"]), ["constraints[0].alpha", "required"]),
        (rule(type="count", by="brands", max=5), ["'brands'", "did you mean 'brand'"]),
        (rule(type="exclude", ids=[1], ranks=[5, 4]), ["constraints[0].ranks", "[5, 4]"]),
        (rule(type="exclude", ids=[1], ranks=[0, 4]), ["constraints[0].ranks[0]", "0"]),
        (rule(type="exclude", ids=[1], ranks=[4]), ["constraints[0].ranks"]),
        (rule(type="pin", id=1, rank=1, ranks=[1, 2]), ["constraints[0].ranks", "unknown"]),
        (rule(type="count", by="brand", max=1, top=1, ranks=[2, 2]), ["constraints[0]", "top 1"]),
        ({"groups": {"new": {"attribute": "d", "gte": "21/12/2026"}}}, ["groups.new.gte", "21/12/2026", "ISO"]),
        ({"groups": {"new": {"attribute": "d", "gte": "2026-12-21", "lt": 5}}}, ["groups.new", "dates and numbers"]),
        ({"groups": {"weak": {"score": {}}}}, ["groups.weak.score", "gte"]),
        ({"time": "2026-02-30"}, ["time", "2026-02-30"]),
        ({"boosts": {"tail": "1"}}, ["boosts.tail"]),
        ({"boosts": {"tail": 1e301}}, ["boosts.tail"]),
        ({"boosts": {"tail": 1e300, "brand=Cog": 1e300, "x": 1e300}, "groups": {"x": {"any": ["tail"]}}}, ["boosts"]),
        ({"max_loss": 1.5}, ["max_loss", "1.5"]),
        ({"max_loss": -0.1}, ["max_loss", "-0.1"]),
        (rule(type="count", by="Brand", max=1), ["did you mean 'brand'"]),
        (rule(type="count", by="brand"), ["min, max or both"]),
        (rule(type="count", by="brand", min=3, max=2), ["min 3 is above max 2"]),
        (rule(type="exclude"), ["groups or ids"]),
        (rule(type="exclude", groups=["Head"]), ["did you mean 'head'"]),
        ({"groups": {"x": {"not": "y"}, "y": {"any": ["head", "x"]}}}, ["cycle", "'x' -> 'y' -> 'x'"]),
        ({"groups": chain_of(3000)}, ["'g0' nests more than 32"]),
        ({"groups": dict(reversed(chain_of(40).items()))}, ["nests more than 32"]),
        ({"groups": {"x": {"attribute": "brand"}}}, ["groups.x", "top_fraction"]),
        ({"groups": {"x": {"attribute": "year", "gte": "old"}}}, ["groups.x.gte", "'old'"]),
        ({"groups": {"x": ["a"]}}, ["groups.x", "['a']"]),
        ({"groups": {"x": {"attribute": "brand", "top_fraction": 0.3}}}, ["needs a collection"]),
        ({"position_bias": "linear"}, ["position_bias", "'linear'", "'log'"]),
        ({"position_bias": [1]}, ["position_bias", "1 weights", "k = 2"]),
        ({"position_bias": [1, -1]}, ["position_bias[1]", "-1"]),
        ({"position_bias": [0, 0, 1]}, ["position_bias", "all 0"]),
        ({"position_bias": {"geometric": 0}}, ["position_bias.geometric", "0"]),
        ({"position_bias": [1e90, 1], "candidates": [{"id": 1, "score": 1e290}]}, ["position_bias", "1e+90"]),
        ({"policy_version": 1}, ["policy_version", "needs a policy"]),
        ({"solver": "x" * 100_000}, ["solver", "'cp-sat'"]),
    ],
)
def test_the_message_names_the_cause(change, fragments):
    detail = detail_of(GOOD | change)
    assert [fragment for fragment in fragments if fragment not in detail] == []


@pytest.mark.parametrize(
    ("body", "fragment"),
    [
        (b"", "empty"),
        (b"[]", "Expected `object`"),
        (b'{"k": 2}', "candidates: this field is required"),
        (b'{"k": 2,\n "candidates": [', "line 2"),
        (b'{"k": 2,\n "shown": [1,, 2]}', "line 2 column 14"),
        (b'{"candidates": [{"id": [], "score": }]}', "malformed"),
        (b"\x1f\x8b\x08", "Content-Encoding: gzip"),
        (b'{"k": 1, "candidates": [{"id": 1, "score": 1e999}]}', "candidates[0].score"),
        (b'{"k": 1, "effort": 1e999, "candidates": []}', "1e999"),
        (b'{"candidates": [{"id": "caf\xe9", "score": 1}]}', "UTF-8"),
        (b'{"candidates": [{"id": "\\ud800", "score": 1}]}', "malformed"),
        (b'{"candidates": [{"score": 1, "id": ' + b"9" * 5000 + b"}]}", "candidates[0].id"),
        (b'{"groups": ' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_malformed_json_is_shown_in_place(body, fragment):
    assert fragment in detail_of(body)


def test_damaged_requests_are_answered_or_refused():
    rng = random.Random(0)
    junk = [None, True, -1, 0, 10**30, 1e-320, 0.5, "", "a=", "=", [], [[]], [None], {}, {"not": "old"}, ["a", 1]]

    def damaged(node):
        if not isinstance(node, dict | list) or not node or rng.random() < 0.1:
            return rng.choice(junk)
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        node[key] = damaged(node[key])
        return node

    outcomes = set()
    for seed in range(1500):
        request = json.loads(json.dumps(rng.choice([dict, as_columns])(random_request(seed))))
        try:
            outcomes.add(call_rerank(damaged(request))["status"])
        except (InvalidRequestError, NoListError, NotFoundError) as error:
            outcomes.add(error.code)
    assert {"optimal", "invalid_request", "infeasible"} <= outcomes


def columns(size):
    return {"ids": list(range(size)), "scores": [1] * size, "attributes": {"brand": list(range(size))}}


def floors(size):
    return {"type": "ME", "groups": [f"g{place}" for place in range(size)], "alpha": 0}


@pytest.mark.parametrize(
    ("limit", "allowed", "change"),
    [
        ("max_candidates", 4, lambda size: {"candidates": columns(size)}),
        ("max_candidates", 4, lambda size: {"shown": list(range(size))}),
        ("max_k", 4, lambda size: {"k": size}),
        ("max_k", 4, lambda size: rule(type="spacing", by="brand", window=size)),
        ("max_constraints", 4, lambda size: {"constraints": [floors(1)] * size}),
        ("max_constraints", 4, lambda size: {"constraints": [floors(size)]}),
        ("max_constraints", 4, lambda size: rule(type="ME", by="brand", alpha=0) | {"candidates": columns(size)}),
        ("max_group_definitions", 4, lambda size: {"groups": chain_of(size)}),
        ("max_group_mentions", 4, lambda size: {"groups": {"some": {"any": floors(size)["groups"]}}}),
        ("max_distinct_values", 4, lambda size: rule(type="count", by="brand", max=1) | {"candidates": columns(size)}),
        ("max_problem_size", 12, lambda size: {"constraints": [floors(size)]}),
        ("max_problem_size", 12, lambda size: {"groups": {f"g{place}": {"items": []} for place in range(size)}}),
        ("max_problem_work", 24, lambda size: {"constraints": [floors(size)]}),
        ("max_effort", 4, lambda size: {"effort": size}),
        ("max_timeout_ms", 4000, lambda size: {"timeout_ms": size * 1000}),
    ],
)
def test_a_limit_admits_its_value_and_no_more(limit, allowed, change):
    assert call_rerank(GOOD | change(4), **{limit: allowed})["status"] == "optimal"
    with pytest.raises(LimitExceededError, match=rf"limit of {allowed} \({limit}\)"):
        call_rerank(GOOD | change(5), **{limit: allowed})


def test_batches_and_frontiers_have_limits_of_their_own():
    assert len(call_batch({"requests": [GOOD] * 2}, max_batch_requests=2)["responses"]) == 2
    with pytest.raises(LimitExceededError, match="max_batch_requests"):
        call_batch({"requests": [GOOD] * 3}, max_batch_requests=2)
    responses = call_batch({"requests": [GOOD] * 3}, max_batch_entries=5)["responses"]
    assert [response.get("code") for response in responses] == [None, None, "limit_exceeded"]
    (late,) = call_batch({"requests": [GOOD]}, max_timeout_ms=1e-6)["responses"]
    assert "max_timeout_ms" in late["detail"]
    with pytest.raises(LimitExceededError, match="max_frontier_solves"):
        call_frontier(GOOD | {"constraints": [floors(1)], "alphas": [0, 1]}, max_frontier_solves=1)


@pytest.mark.parametrize(
    ("decode", "opening", "entry", "limit"),
    [
        (decode_rerank, b'{"candidates": [', b'{"id":1000,"score":1},', "max_candidates"),
        (decode_rerank, b'{"candidates": {"ids": [', b"1000,", "max_candidates"),
        (decode_rerank, b'{"constraints": [', b"{},", "max_body_values"),
        (decode_batch, b'{"requests": [', b"{},", "max_batch_requests"),
    ],
)
def test_a_huge_list_is_refused_before_it_is_in_memory(decode, opening, entry, limit):
    body, limits = opening + entry * 200_000, Limits(max_candidates=1000, max_body_values=100_000)
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceededError, match=limit):
            decode(body, limits)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 100_000


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"candidates": []}, "unknown field 'candidates'"),
        ({"k": 1001}, "max_k"),
        ({"groups": {"x": {"not": "x"}}}, "cycle"),
        ({"k": 2, "position_bias": [1]}, "too few"),
        ({"constraints": [{"type": "pin", "id": item, "rank": 1} for item in "ab"]}, "two pins"),
    ],
)
def test_a_policy_that_no_request_could_use_is_refused(policy, message):
    with pytest.raises(InvalidRequestError, match=message):
        decode_policy(json.dumps(policy).encode(), Limits())
