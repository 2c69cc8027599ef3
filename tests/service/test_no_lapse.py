"""No rule stops applying in silence: it holds, or the request is refused, or the answer names what matched nothing."""

import io
import json

import pytest

from fairslate.catalog.catalog import Catalog
from fairslate.domain.errors import InfeasibleError, InvalidRequestError
from fairslate.service.collections import describe_collection, put_collection
from fairslate.service.policies import put_policy
from fairslate.service.runtime import Runtime
from fairslate.wire.collections import read_json, read_ndjson
from tests.service.calls import call_audit, call_batch, call_frontier, call_rerank, entries, falling, floor, order

ITEMS = [
    {"id": "a", "groups": ["adult", "Iraq", "s13"], "attributes": {"stock": 0, "views": 9, "brand": "acme"}},
    {"id": "b", "groups": ["row_b"], "attributes": {"stock": 1, "views": 5, "country": "Zambia"}},
    {"id": "c", "attributes": {"stock": 2, "views": 1}},
]
GROUPS = {
    "sellable": {"attribute": "stock", "gt": 0},
    "gone": {"not": "sellable"},
    "head": {"attribute": "views", "top_fraction": 0.7},
    "tail": {"not": "head"},
}


def exclude(*groups):
    return {"type": "exclude", "groups": list(groups)}


def upload(runtime, **body):
    put_collection("shop", read_json(io.BytesIO(json.dumps(body).encode()), runtime.limits), runtime)


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("data")) as catalog:
        runtime = Runtime(catalog=catalog)
        upload(runtime, items=ITEMS, groups=GROUPS, language="german")
        yield runtime


@pytest.fixture
def rank(runtime):
    def call(*rules, ids="abc", carried=None, **fields):
        sent = [{"id": item, "score": -place, **(carried or {}).get(item, {})} for place, item in enumerate(ids)]
        request = {"k": 3, "collection": "shop", "candidates": sent, "constraints": rules, **fields}
        return call_rerank(request, runtime.catalog)

    return call


def test_a_reload_keeps_the_groups_and_the_language_unless_it_brings_new_ones(runtime, rank):
    lines = io.BytesIO("\n".join(map(json.dumps, ITEMS)).encode())
    for reload in (
        lambda: put_collection("shop", read_ndjson(lines, runtime.limits), runtime),
        lambda: upload(runtime, items=ITEMS),
        lambda: upload(runtime, items=ITEMS, groups={}),
    ):
        reload()
        assert order(rank(exclude("gone"))) == "bc"
        assert describe_collection("shop", runtime)["language"] == "german"
    with pytest.raises(InvalidRequestError, match="'3 left'"):
        upload(runtime, items=[{"id": "a", "attributes": {"stock": "3 left", "views": 1}}], groups=GROUPS)
    upload(runtime, items=ITEMS, groups={"only": {"items": []}}, language="french")
    described = describe_collection("shop", runtime)
    assert (list(described["groups"]), described["language"]) == (["only"], "french")
    upload(runtime, items=ITEMS, groups=GROUPS, language="german")


@pytest.mark.parametrize("labels", [[], ["promo"]])
def test_a_candidates_labels_do_not_hide_the_stored_ones(rank, labels):
    assert order(rank(exclude("adult"), carried={"a": {"groups": labels}})) == "bc"
    assert order(rank(exclude("promo"), carried={"b": {"groups": labels}})) == ("ac" if labels else "abc")


@pytest.mark.parametrize(
    "rule",
    [
        exclude("gone"),
        exclude("either"),
        exclude("twice"),
        exclude("gone") | {"ranks": [1, 2]},
        {"type": "count", "groups": ["gone"], "max": 0},
        {"type": "max_exposure", "groups": ["gone"], "alpha": 0},
        {"type": "spacing", "groups": ["gone"], "window": 2, "max": 0},
        {"type": "RE", "protected": ["row_b"], "non_protected": ["gone"], "alpha": 1},
    ],
)
def test_an_unknown_id_counts_in_a_not_for_what_limits_a_group(rank, rule):
    groups = {"either": {"any": ["gone", "adult"]}, "twice": {"not": "fine"}, "fine": {"not": "adult"}}
    answer = rank(rule, ids="xbc", k=2, groups=groups)
    assert order(answer) == ("bx" if rule["type"] == "RE" else "bc")


def test_but_not_for_a_floor_or_a_reward(rank):
    assert order(rank(floor("tail", 0.5), ids="xbc", k=1)) == "c"
    assert order(rank(ids="bxc", boosts={"tail": 9})) == "cbx"
    assert order(rank(ids="xbc", boosts={"gone": -9})) == "bcx"


@pytest.mark.parametrize("name", ["head", "tail", "adult", "stock=0"])
def test_a_request_cannot_redefine_what_its_policy_rests_on(runtime, rank, name):
    policy = {"collection": "shop", "constraints": [floor("tail", 0.4, hard=True), exclude("adult", "stock=0", "mine")]}
    put_policy("home", json.dumps(policy).encode(), runtime)
    with pytest.raises(InvalidRequestError, match=f"groups.{name}.*redefine"):
        rank(policy="home", groups={name: {"items": []}})
    harmless = {"head": GROUPS["head"], "sellable": {"items": []}, "mine": {"items": ["b"]}}
    assert order(rank(policy="home", groups=harmless)) == "c"


SLIPS = [
    ({"constraints": [exclude("stok=0")]}, "stock=0"),
    ({"constraints": [exclude("x")], "groups": {"x": {"attribute": "stok", "lte": 0}}}, "stock"),
    ({"groups": {"x": {"attribute": "Stock", "in": [0]}}}, "stock"),
    ({"groups": {"x": {"attribute": "veiws", "top_fraction": 0.5}}}, "views"),
    ({"groups": {"x": {"not": "haed"}}}, "head"),
    ({"constraints": [exclude("adults")]}, "adult"),
    ({"constraints": [exclude("row-b")]}, "row_b"),
    ({"constraints": [exclude("brand=Acme")]}, "brand=acme"),
    ({"groups": {"x": {"attribute": "brand", "in": ["Acme", "bolt"]}}}, "brand=acme"),
    ({"constraints": [exclude("stock")]}, "stock=0"),
    ({"constraints": [{"type": "spacing", "by": "brnad", "window": 2}]}, "brand"),
    ({"boosts": {"selable": 1}}, "sellable"),
    ({"boosts": {"stok=0": 1}}, "stock=0"),
]


@pytest.mark.parametrize(("fields", "meant"), SLIPS)
def test_a_near_miss_is_refused_in_a_request_and_in_a_policy(runtime, rank, fields, meant):
    with pytest.raises(InvalidRequestError, match=f"did you mean .*'{meant}'"):
        rank(**fields)
    with pytest.raises(InvalidRequestError, match=f"did you mean .*'{meant}'"):
        put_policy("slip", json.dumps({"collection": "shop", **fields}).encode(), runtime)
    put_policy("slip", json.dumps({"collection": "not yet", **fields}).encode(), runtime)


@pytest.mark.parametrize("name", ["Müller", "brand=Müller"])
@pytest.mark.parametrize("by_boost", [False, True])
def test_an_accent_that_is_encoded_in_another_way_is_a_near_miss(name, by_boost):
    apart = "Mu\N{COMBINING DIAERESIS}ller"
    candidates = [{"id": 1, "score": 2, "groups": [apart], "attributes": {"brand": apart}}, {"id": 2, "score": 1}]
    fields = {"boosts": {name: -9}} if by_boost else {"constraints": [exclude(name)]}
    with pytest.raises(InvalidRequestError, match=f"{apart}' .their accents are encoded differently"):
        call_rerank({"k": 1, "candidates": candidates, **fields})


@pytest.mark.parametrize(
    "fields",
    [
        {"constraints": [exclude("adult", "Adult", "adults")]},
        {"constraints": [exclude("brand=acme", "brand=Acme")]},
        {"constraints": [exclude("promos")], "groups": {"promos": {"any": ["promo", "adult"]}}},
        {"constraints": [exclude("x")], "groups": {"x": {"any": ["adult", "adults"]}}},
        {"constraints": [exclude("x")], "groups": {"x": {"attribute": "brand", "in": ["acme", "Acme"]}}},
        {"boosts": {"brand=acme": -9, "brand=Acme": -9}},
    ],
)
def test_names_that_stand_together_are_no_slips_for_each_other(runtime, rank, fields):
    assert order(answer := rank(k=2, **fields)) == "bc"
    assert answer["unmatched"]
    put_policy("both", json.dumps({"collection": "shop", **fields}).encode(), runtime)


@pytest.mark.parametrize("name", ["stock<1", "stock > 0", "stock!=1", "stock<=0", "stock==0"])
def test_a_comparison_is_no_name(name):
    with pytest.raises(InvalidRequestError, match="define a group"):
        call_rerank({"k": 1, "candidates": falling(stock=[0, 1]), "constraints": [exclude(name)]})


@pytest.mark.parametrize(
    "definition",
    [
        {"score": {"gt": 2, "lt": 1}},
        {"original_rank": {"gte": 2, "lte": 1}},
        {"attribute": "n", "gte": 2, "lt": 1},
        {"attribute": "day", "gt": "2027-01-01", "lt": "2026-01-01"},
    ],
)
def test_reversed_bounds_are_refused(definition):
    with pytest.raises(InvalidRequestError, match=r"groups\.x: its lower bound"):
        call_rerank({"k": 1, "candidates": falling(n=[1], day=["2026-06-01"]), "groups": {"x": definition}})


def test_instants_are_read_as_databases_write_them():
    days = ["2026-12-21 10:00:00 UTC", "2026-12-21t10:00:00z", " 2026-12-22", "2026-12-21 09:59:59.5 UTC"]
    groups = {"new": {"attribute": "day", "gte": "2026-12-21T10:00:00Z"}}
    request = {"k": 4, "candidates": falling(day=days), "groups": groups, "constraints": [exclude("new")]}
    assert order(call_rerank(request)) == "d"


@pytest.mark.parametrize(("scale", "boost"), [(1, -1e18), (1e-19, -1), (1, -1e299)])
def test_a_large_boost_keeps_its_members_in_order_of_score(scale, boost):
    scores = [scale * score for score in (0.1, 0.3, 0.2, 0.3, 0.0)]
    candidates = {"ids": list("abcde"), "scores": scores, "groups": ["gone"] * 4 + [None]}
    assert order(call_rerank({"k": 4, "candidates": candidates, "boosts": {"gone": boost}})) == "ebdc"


def test_a_frontier_lists_what_matched_nothing_in_any_request():
    requests = [{"candidates": falling("x", "y")}, {"candidates": falling("x", "z")}]
    rules = [floor("x", 0.1), exclude("y", "typo")]
    assert call_frontier({"k": 1, "constraints": rules, "requests": requests, "alphas": [0]})["unmatched"] == ["typo"]


def test_a_bare_value_is_refused_where_no_item_has_labels(rank):
    request = {"k": 2, "candidates": falling(brand=["acme", "bolt"]), "constraints": [exclude("acme")]}
    with pytest.raises(InvalidRequestError, match="did you mean 'brand=acme'"):
        call_rerank(request)
    assert rank(exclude("acme"))["unmatched"] == ["acme"]


def test_values_are_never_guessed_at_and_what_matched_nothing_is_listed(rank):
    names = ["Iran", "s12", "row_a", "country=Gambia", "colour=red"]
    groups = {"x": {"attribute": "weight", "gt": 1}, "y": {"attribute": "brand", "in": ["acme", "acne"]}}
    answer = rank(exclude(*names), groups=groups, boosts={"promo": 1})
    assert (order(answer), answer["unmatched"]) == ("abc", sorted([*names, "weight", "brand=acne", "promo"]))
    assert "unmatched" not in rank(exclude("adult", "stock=0"), ids="bc")
    plain = {"k": 1, "candidates": falling(brand="xy"), "boosts": {"brand=y": 5, "brand=z": 1}}
    assert (order(answer := call_rerank(plain)), answer["unmatched"]) == ("b", ["brand=z"])
    with pytest.raises(InvalidRequestError, match="did you mean 'brand=y'"):
        call_rerank(plain | {"boosts": {"brand=Y": 5}})


@pytest.mark.parametrize(
    ("bounds", "value"),
    [
        ({"gte": 20}, "24.90 EUR"),
        ({"gte": 20}, "2026-12-21 10:00:00"),
        ({"gte": 20}, True),
        ({"gte": "2026-01-01"}, "21/12/2026"),
        ({"within_days": 3}, 1798761600),
    ],
)
def test_a_range_over_what_it_cannot_read_shows_a_value(bounds, value):
    request = {"k": 1, "groups": {"x": {"attribute": "v", **bounds}}, "constraints": [exclude("x")]}
    with pytest.raises(InvalidRequestError, match=f"groups.x.*'v'.*'{str(value).replace('True', 'true')}'"):
        call_rerank(request | {"candidates": falling(v=["n/a", value])})
    assert order(call_rerank(request | {"candidates": falling(v=["n/a", None])})) == "a"


def test_a_number_is_found_with_zeros_after_its_point_but_not_before():
    request = {"k": 5, "candidates": falling(stock=["0.00", 0, "00", "10", "1.0"])}
    assert order(call_rerank(request | {"constraints": [exclude("stock=0", "stock=1")]})) == "cd"
    assert order(call_rerank(request | {"boosts": {"stock=0": -9}})) == "cdeab"


def test_a_version_is_not_taken_for_another():
    for versions, name in [(["1.10", "1.1"], "v=1.1"), (["1.10"], "v=1.1"), (["1.1"], "v=1.10")]:
        assert order(call_rerank({"k": 2, "candidates": falling(v=versions), "constraints": [exclude(name)]})) == "a"


@pytest.mark.parametrize("candidates", [falling("x", "y"), falling(brand=[[], None])])
@pytest.mark.parametrize(
    "rule", [{"type": "count", "max": 1}, {"type": "spacing", "window": 2}, {"type": "ME", "alpha": 1}]
)
def test_a_page_of_unbranded_items_is_an_ordinary_page(candidates, rule):
    answer = call_rerank({"k": 2, "candidates": candidates, "constraints": [rule | {"by": "brand"}]})
    assert (order(answer), answer["status"], answer["unmatched"]) == ("ab", "optimal", ["brand"])


@pytest.mark.parametrize("empty", [[], None])
def test_an_empty_field_of_a_batch_or_sample_leaves_the_default(empty):
    defaults = {"k": 1, "constraints": [floor("x", 1)], "groups": {"x": {"items": ["b"]}}}
    body = {"defaults": defaults, "requests": [{"candidates": falling("h", "h"), "constraints": empty, "groups": {}}]}
    assert order(call_batch(body)["responses"][0]) == "b"
    assert call_frontier(body | {"alphas": [1], "constraints": []})["points"][0]["shares"] == {"x": 1}


def test_earlier_items_that_a_spacing_cannot_see_are_named():
    rule = {"type": "spacing", "by": "brand", "window": 3}
    answer = call_rerank(
        {"k": 1, "candidates": falling(brand="xy"), "shown": ["old", "lost", "a"], "constraints": [rule]}
    )
    assert answer["unknown_ids"] == ["lost"]


@pytest.mark.parametrize("none", [[], {"ids": [], "scores": []}])
def test_no_candidates_make_an_empty_page(rank, none):
    rules = [floor("tail", 0.3, if_absent="skip"), {"type": "spacing", "by": "brand", "window": 2}, exclude("deep")]
    fields = {"groups": {"deep": {"original_rank": {"gt": 5}}}, "boosts": {"new": 1}, "max_loss": 0.1, "explain": True}
    request = {"k": 2, "candidates": none, "constraints": rules, "position_bias": [2, 1], **fields}
    for answer in call_rerank(request), rank(**request), call_audit(request):
        assert (answer["results"], answer["utility"], answer["skipped"]) == ([], 0, ["ME:tail"])
    with pytest.raises(InfeasibleError, match="no candidate for 'ME:tail'"):
        call_rerank(request | {"constraints": [floor("tail", 0.3)]})


@pytest.mark.parametrize(
    "candidates", [[{"id": 1, "groups": ["x"]}, {"id": 2}], {"ids": [1, 2], "groups": ["x", None]}]
)
def test_an_audit_without_scores_judges_shares_and_refuses_what_needs_scores(candidates):
    request = {"candidates": candidates, "constraints": [floor("x", 0.7)], "position_bias": [3, 2]}
    answer = call_audit(request)
    assert (answer["satisfied"], entries(answer)["ME:x"]["achieved"]) == (False, 0.6)
    assert answer["utility"] is answer["unconstrained_utility"] is answer["results"][0]["original_score"] is None
    for needing in {"max_loss": 0.1}, {"groups": {"x": {"score": {"lt": 1}}}}:
        with pytest.raises(InvalidRequestError, match="need scores"):
            call_audit(request | needing)
    with pytest.raises(InvalidRequestError, match=r"candidates\[1\].score"):
        call_audit({"candidates": [{"id": 1, "score": 1}, {"id": 2}]})


def test_an_audit_finds_a_list_that_gave_up_more_than_max_loss():
    answer = call_audit({"k": 1, "candidates": falling("x", "y")[::-1], "max_loss": 0.4})
    assert (answer["satisfied"], entries(answer)["max_loss"]["achieved"]) == (False, 0.5)
