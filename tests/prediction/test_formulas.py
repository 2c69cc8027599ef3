"""GEP and the baselines against plain loops."""

import random
from math import log

import pytest

from tests.prediction.corpora import (
    LABELS,
    collection_of,
    predict,
    random_items,
    random_query,
    random_writes,
    written_to,
)
from tests.prediction.formulas import FORMULAS, expected_distribution, groups_by, groups_labelled, with_rest


def assert_follows_formulas(rng, collection, items):
    kind = min(groups_by(items, "kind"), default="unknown")
    for grouping, groups in (
        ({"by": "kind"}, groups_by(items, "kind")),
        ({"by": "tags"}, groups_by(items, "tags")),
        ({"groups": ["tags=b", "tags=a"]}, {f"tags={tag}": groups_by(items, "tags").get(tag, []) for tag in "ba"}),
        ({"groups": [f"kind={kind}"]}, {f"kind={kind}": groups_by(items, "kind")[kind]} if kind != "unknown" else None),
        ({"groups": [*LABELS, "nobody"]}, groups_labelled(items, [*LABELS, "nobody"])),
    ):
        if groups is None:
            continue
        query, k = random_query(rng), rng.choice([1, 2, 7, 100, 10**12])
        for predictor in FORMULAS:
            answer = predict(collection, query=query, k=k, predictor=predictor, **grouping)
            expected = expected_distribution(predictor, items, with_rest(items, groups), query, k)
            assert answer["distribution"] == pytest.approx(expected, abs=1e-10), (predictor, query, k, grouping)
            assert answer["status"] == ("ok" if any(expected.values()) else "no_match")


@pytest.mark.parametrize("seed", range(40))
def test_a_fresh_collection_follows_the_formulas(seed):
    rng = random.Random(seed)
    items = random_items(rng, rng.choice([1, 2, 5, 30, 400]))
    assert_follows_formulas(rng, collection_of(items), items)


@pytest.mark.parametrize("seed", range(4))
def test_a_collection_follows_the_formulas_after_every_write(seed):
    rng = random.Random(seed)
    subtracted_from_histograms = False
    for collection, items in random_writes(rng, random_items(rng, 480), steps=12):
        assert_follows_formulas(rng, collection, items)
        base = collection.parts[0]
        subtracted_from_histograms |= base.removed is not None and len(base.segment.summaries.bars) > 0
    assert subtracted_from_histograms


def test_gep_on_a_case_worked_out_in_full():
    texts = {"a": ["x x x", "x", "y", "y", "y"], "b": ["x x", "y", "y"]}
    items = [{"id": f"{g}{n}", "text": t, "attributes": {"g": g}} for g in texts for n, t in enumerate(texts[g])]
    a, b = 3 * log(3.5 / 2.5), 2 * log(2.5 / 1.5)
    answer = predict(collection_of(items), query="x", by="g", k=1)
    assert answer["distribution"] == pytest.approx({"a": a / (a + b), "b": b / (a + b)})


@pytest.mark.parametrize("predictor", FORMULAS)
def test_a_term_in_half_or_all_of_a_group_a_lone_document_and_an_empty_text(predictor):
    texts = {"all": ["x y", "x"], "half": ["x y", "z"], "lone": ["x"], "silent": [""]}
    items = [{"id": f"{g}{n}", "text": t, "attributes": {"g": g}} for g in texts for n, t in enumerate(texts[g])]
    answer = predict(collection_of(items), query="x y", by="g", predictor=predictor)
    assert answer["distribution"] == pytest.approx(
        expected_distribution(predictor, items, groups_by(items, "g"), "x y", 100)
    )
    assert sum(answer["distribution"].values()) == pytest.approx(1)


def test_a_huge_count_is_not_clipped():
    items = [
        {"id": 1, "text": "x " * 70_000, "attributes": {"g": "a"}},
        {"id": 2, "text": "x", "attributes": {"g": "b"}},
    ]
    assert predict(collection_of(items), query="x", by="g")["distribution"]["b"] == pytest.approx(1 / 70_001)


def test_five_thousand_groups():
    items = [{"id": n, "text": "x " * (1 + n % 2) + "y", "attributes": {"g": n}} for n in range(5000)]
    collection = collection_of(items)
    for predictor in (*FORMULAS, "sketch"):
        shares = predict(collection, query="x y", by="g", predictor=predictor)["distribution"]
        assert len(shares) == 5000
        assert sum(shares.values()) == pytest.approx(1)
    shares = predict(collection, query="x", groups=[f"g={n}" for n in range(5000)])["distribution"]
    assert shares["g=1"] == pytest.approx(2 / 7500)


def test_attributes_too_many_for_histograms_are_exact_too():
    rng = random.Random(0)
    items = random_items(rng, 300)
    for item in items:
        item["attributes"] = {f"a{n}": str(rng.randrange(2 + n)) for n in range(20)}
    collection = collection_of(items)
    for attribute in items[0]["attributes"]:
        expected = expected_distribution("gep", items, groups_by(items, attribute), "w0 w2", 5)
        assert predict(collection, query="w0 w2", by=attribute, k=5)["distribution"] == pytest.approx(expected)


def test_terms_values_and_attributes_come_and_go_with_their_items():
    items = [{"id": n, "text": "common", "attributes": {"g": "old"}} for n in range(200)]
    items.append({"id": "x", "text": "common rare", "attributes": {"g": "gone"}})
    fresh = {"id": "y", "text": "common novel", "attributes": {"late": "new"}}
    collection = written_to(collection_of(items), [fresh], ["x"])
    assert len(collection.parts) == 2
    answer = predict(collection, query="rare novel", by="g")
    assert answer["distribution"] == {"old": 0, "unknown": 1}
    assert answer["unknown_terms"] == ["rare"]
    assert predict(collection, query="common", by="late", k=3)["distribution"] == {"new": 0.25, "unknown": 0.75}
    assert predict(collection, query="rare", by="g")["status"] == "no_match"
