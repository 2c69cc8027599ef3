import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairslate.prediction import sketch
from fairslate.prediction.query import look_up
from tests.prediction.corpora import collection_of, predict, random_items, random_query, random_writes
from tests.prediction.formulas import bm25_exposure, groups_by


@pytest.fixture
def small_allowance(monkeypatch):
    """So that a few hundred documents are enough to have their postings cut."""
    monkeypatch.setattr(sketch, "allowance", lambda terms, k: 90)


@pytest.mark.parametrize("seed", range(40))
def test_with_nothing_cut_it_is_bm25_with_ties_shared(seed):
    rng = random.Random(seed)
    items = random_items(rng, rng.choice([1, 4, 40, 300]), longest=rng.choice([3, 25]))
    query, k = random_query(rng), rng.choice([1, 2, 3, 10, 100, 10**12])
    retrieved = bm25_exposure(items, query, k, sketch.K1, sketch.B)
    exposures, counts = (
        {
            name: sum(retrieved.get(i["id"], (0, 0))[n] for i in group)
            for name, group in groups_by(items, "tags").items()
        }
        for n in (0, 1)
    )
    answer = predict(collection_of(items), query=query, by="tags", k=k, predictor="sketch")
    total = sum(exposures.values()) or 1
    assert answer["distribution"] == pytest.approx({name: value / total for name, value in exposures.items()})
    assert answer["expected_counts"] == pytest.approx(counts)
    whole = sum(exposure for exposure, _ in retrieved.values()) or 1
    assert answer["expected_shares"] == pytest.approx({name: value / whole for name, value in exposures.items()})


@pytest.mark.usefixtures("small_allowance")
@pytest.mark.parametrize(("seed", "longest"), [(0, 3), (1, 3), (2, 25), (3, 25)])
def test_after_any_writes_it_predicts_what_a_fresh_index_in_another_order_does(seed, longest):
    rng = random.Random(seed)
    for collection, items in random_writes(rng, random_items(rng, 640, longest), steps=14, longest=longest):
        fresh = collection_of(rng.sample(items, len(items)))
        for _ in range(4):
            fields = {"query": random_query(rng), "by": "tags", "k": rng.choice([5, 60]), "predictor": "sketch"}
            written, expected = predict(collection, **fields), predict(fresh, **fields)
            assert written["distribution"] == pytest.approx(expected["distribution"], abs=1e-12)
            assert written["expected_counts"] == pytest.approx(expected["expected_counts"], abs=1e-9)


@pytest.mark.usefixtures("small_allowance")
def test_it_reads_the_strongest_postings_and_rare_terms_leave_their_share_to_others():
    items = [{"id": n, "text": "x" + " pad" * n} for n in range(200)] + [{"id": "r", "text": "rare"}]
    collection = collection_of(items)
    seen = sketch.rank(collection, 100.0, look_up(collection, {"x": 1, "rare": 1}), 5, beyond_k=True)
    assert seen.rows.tolist() == [200, *range(89)]


@pytest.mark.usefixtures("small_allowance")
def test_a_cut_through_ties_does_not_favour_the_items_that_came_first():
    items = [{"id": n, "text": "x", "attributes": {"half": n // 1000}} for n in range(2000)]
    answer = predict(collection_of(items), query="x", by="half", k=10, predictor="sketch")
    assert answer["distribution"]["0"] == pytest.approx(0.5, abs=0.15)
    assert sum(answer["expected_counts"].values()) == pytest.approx(10)


def test_threads_do_not_disturb_each_other():
    rng = random.Random(0)
    collection = collection_of(random_items(rng, 3000))
    queries = [random_query(rng) for _ in range(200)]

    def shares(query):
        return predict(collection, query=query, by="kind", predictor="sketch")["distribution"]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(shares, queries)) == list(map(shares, queries))
