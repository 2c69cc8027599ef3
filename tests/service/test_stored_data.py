"""Requests that lean on a stored collection or policy."""

import io
import json

import pytest

from fairslate.catalog.catalog import Catalog
from fairslate.catalog.collection import Collection
from fairslate.domain.errors import InfeasibleError, InvalidRequestError, NotFoundError
from fairslate.domain.items import StoredItem
from fairslate.execution.work import finish
from fairslate.service.collections import put_collection
from fairslate.service.policies import put_policy
from fairslate.service.rerank import rerank
from fairslate.service.resolve import QUICK_ROWS, resolve
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import decode_rerank
from fairslate.wire.collections import read_json
from tests.service.calls import call_rerank, entries, floor, order, proves_long

STORED = [
    {"id": item, "groups": [label], "attributes": {"plays": plays, "brand": brand}}
    for item, label, plays, brand in zip(
        "abcde", ["new", "new", "old", "old", "old"], [9, 8, 8, 2, 1], "xxyyz", strict=True
    )
]
POPULARITY = {"head": {"attribute": "plays", "top_fraction": 0.5}, "tail": {"not": "head"}}
POLICY = {
    "k": 2,
    "collection": "shop",
    "position_bias": "uniform",
    "groups": {"partner": {"items": ["d"]}},
    "constraints": [floor("partner", 0.5)],
}


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("data")) as opened:
        runtime = Runtime(catalog=opened)
        body = json.dumps({"items": STORED, "groups": POPULARITY}).encode()
        put_collection("shop", read_json(io.BytesIO(body), runtime.limits), runtime)
        put_policy("home", json.dumps(POLICY).encode(), runtime)
        yield opened


@pytest.fixture
def rank(catalog):
    def call(ids, carried=None, **fields):
        candidates = [
            {"id": item, "score": len(ids) - place, **(carried or {}).get(item, {})} for place, item in enumerate(ids)
        ]
        defaults = {} if "policy" in fields else {"k": 2, "collection": "shop"}
        return call_rerank({"candidates": candidates} | defaults | fields, catalog)

    return call


def sizes(answer):
    return {name: group["candidates"] for name, group in answer["groups"].items()}


def test_stored_items_supply_labels_attributes_and_groups(rank):
    for group, expected in (("old", "ac"), ("brand=z", "ae"), ("tail", "ac")):
        answer = rank("abcde", constraints=[floor(group, 0.3)])
        assert order(answer) == expected
    assert (answer["collection"], answer["collection_version"], answer["unknown_ids"]) == ("shop", 1, [])


def test_top_fraction_is_of_the_collection_and_not_of_the_candidates(rank):
    assert sizes(rank("cde", constraints=[floor("head", 0), floor("tail", 0)])) == {"head": 0, "tail": 3}


def test_a_candidates_labels_add_to_the_stored_ones_and_its_values_replace_them(rank):
    carried = {"a": {"groups": []}, "b": {"attributes": {"brand": "z"}}, "c": {"groups": ["new"]}}
    rules = [floor(group, 0) for group in ("new", "old", "brand=z", "brand=x", "plays=8")]
    assert list(sizes(rank("abcde", carried, constraints=rules)).values()) == [3, 3, 2, 1, 2]


def test_unknown_ids_are_ranked_and_are_in_no_stored_group_nor_its_opposite(rank):
    groups = {
        "not_new": {"not": "new"},
        "not_x": {"not": "brand=x"},
        "neither": {"not": "either"},
        "either": {"any": ["head", "new"]},
        "not_listed": {"not": "listed"},
        "listed": {"items": ["a"]},
    }
    answer = rank("?!ae", {"!": {"attributes": {"brand": "w"}}}, groups=groups, constraints=[floor("tail", 0)])
    assert (order(answer), answer["unknown_ids"]) == ("?!", ["?", "!"])
    assert sizes(answer) == {
        "tail": 1,
        "not_new": 1,
        "not_x": 2,
        "neither": 1,
        "either": 1,
        "not_listed": 3,
        "listed": 1,
    }


def test_a_requests_definition_hides_the_collections(rank):
    assert order(rank("abcde", groups={"tail": {"items": ["e"]}}, constraints=[floor("tail", 0.3)])) == "ae"


def test_a_floor_by_an_attribute_covers_the_collections_values(rank):
    rule = {"type": "ME", "by": "brand", "alpha": 0.3}
    with pytest.raises(InfeasibleError) as refusal:
        rank("abcd", constraints=[rule])
    assert refusal.value.conflict == ["ME:brand=z"]
    answer = rank("abcd", constraints=[rule | {"if_absent": "skip"}])
    assert (order(answer), sizes(answer)["brand=z"]) == ("ac", 0)


def test_the_collection_tells_the_groups_of_shown_items(rank):
    assert order(rank("bce", shown=["a"], constraints=[{"type": "spacing", "by": "brand", "window": 2}])) == "cb"


def test_a_near_match_in_the_collection_is_refused(rank):
    with pytest.raises(InvalidRequestError, match="did you mean 'brand=z'"):
        rank("ab", constraints=[floor("brand=Z", 0.1)])


def test_a_policy_needs_only_ids_and_scores(rank):
    answer = rank("abcde", policy="home")
    assert (sorted(order(answer)), answer["policy"], answer["policy_version"]) == (["a", "d"], "home", 1)


def test_a_request_adds_to_its_policy_and_may_set_the_rest(rank):
    added = {"groups": {"mine": {"items": ["e"]}}, "constraints": [floor("mine", 0.3)]}
    answer = rank("abcde", policy="home", k=3, on_infeasible="relax", **added)
    assert sorted(order(answer)) == ["a", "d", "e"]
    assert {name: entry["satisfied"] for name, entry in entries(answer).items()} == {
        "ME:partner": False,
        "ME:mine": True,
    }
    assert len(rank("abcde", policy="home")["constraints"]) == 1


@pytest.mark.parametrize(
    "change", [{"position_bias": "log"}, {"collection": "other"}, {"groups": {"partner": {"items": ["a"]}}}]
)
def test_a_request_may_repeat_but_not_redefine_its_policy(rank, change):
    (field,) = change
    with pytest.raises(InvalidRequestError, match=f"{field}.*may not redefine"):
        rank("abcde", policy="home", **change)
    assert rank("abcde", policy="home", **{field: POLICY[field]})["status"] == "optimal"


def test_an_old_version_of_a_policy_still_serves(rank, catalog):
    for k in (1, 3):
        put_policy("changing", json.dumps({"k": k}).encode(), Runtime(catalog=catalog))
        assert len(rank("abcde", policy="changing")["results"]) == k
    assert order(rank("abcde", policy="changing", policy_version=1)) == "a"


def test_a_refusal_names_the_versions_too(rank):
    with pytest.raises(InfeasibleError) as refusal:
        rank("abc", policy="home")
    assert (refusal.value.extra["policy_version"], refusal.value.extra["collection_version"]) == (1, 1)


@pytest.mark.parametrize("field", ["policy", "collection"])
def test_an_unknown_name_is_not_found(rank, field):
    with pytest.raises(NotFoundError, match="missing"):
        rank("ab", k=1, **{field: "missing"})
    with pytest.raises(NotFoundError, match="missing"):
        call_rerank({"k": 1, "candidates": [{"id": 1, "score": 1}], field: "missing"})


def test_a_policy_owns_only_names_that_callers_cannot_invent(catalog):
    runtime = Runtime(catalog=catalog)
    rules = [floor("tail", 0.1), {"type": "ME", "by": "brand", "alpha": 0.1}]
    put_policy("owned", json.dumps({"collection": "shop", "constraints": rules}).encode(), runtime)
    candidates = [{"id": "a", "score": 1, "groups": ["mine"], "attributes": {"brand": "new"}}]
    body = {"k": 1, "policy": "owned", "candidates": candidates, "on_infeasible": "relax"}
    finish(
        rerank(decode_rerank(json.dumps(body | {"constraints": [floor("mine", 1)]}).encode(), runtime.limits), runtime)
    )
    (served,) = runtime.served
    assert set(served.groups) == {"tail", "brand=x", "brand=y", "brand=z"}
    assert [name for name, _, _ in served.constraints] == ["ME:tail", "ME:brand=x", "ME:brand=y", "ME:brand=z"]


def test_only_the_first_use_of_a_large_collection_is_long_work():
    collection = Collection.of(StoredItem(id=n, attributes={"views": n, "shop": n % 3}) for n in range(QUICK_ROWS + 1))

    def work(**fields):
        body = json.dumps({"k": 1, "candidates": [{"id": 1, "score": 1}], **fields}).encode()
        return resolve(decode_rerank(body, Runtime().limits), Runtime(), collection)

    for fields in (
        {},
        {"constraints": [floor("views=1", 0.1)]},
        {"constraints": [{"type": "count", "by": "shop", "max": 1}]},
        {"constraints": [{"type": "count", "by": "shop", "min": 1}]},
        {"groups": {"head": {"attribute": "views", "top_fraction": 0.1}}},
        {"groups": {"head": {"attribute": "views", "top_fraction": 0.2}}},
    ):
        first = work(**fields)
        assert proves_long(first)
        finish(first)
        assert not proves_long(work(**fields))
    assert not proves_long(
        work(constraints=[floor("views=2", 0.1)], groups={"mine": {"attribute": "views", "top_fraction": 0.2}})
    )
