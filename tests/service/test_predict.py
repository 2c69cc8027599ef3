import io
import json
import random

import pytest

from fairslate.catalog.catalog import Catalog
from fairslate.domain.errors import InvalidRequestError, LimitExceededError, NotFoundError
from fairslate.domain.limits import Limits
from fairslate.service.collections import put_collection, upsert_items
from fairslate.service.policies import put_policy
from fairslate.service.predict import predict_exposure
from fairslate.service.runtime import Runtime
from fairslate.wire.collections import read_json
from fairslate.wire.prediction import PredictRequest
from tests.prediction.corpora import collection_of, predict, random_items
from tests.prediction.formulas import FORMULAS, expected_distribution, groups_by
from tests.service.calls import proves_long

PREDICTORS = [*FORMULAS, "sketch"]
ARTICLES = [
    {"id": 1, "text": "Baroque museums of Vienna", "attributes": {"region": "Europe", "views": 90}},
    {"id": 2, "text": "A museum of baroque architecture", "attributes": {"region": "Europe", "views": 50}},
    {"id": 3, "text": "Temple architecture, as agreed", "attributes": {"region": "Asia", "views": 7}},
    {"id": 4, "text": "Experimental museum", "attributes": {"views": 3}},
    {"id": 5, "text": "An experiment with rivers", "attributes": {"region": "Africa", "views": 1}},
]
HEAD_AND_TAIL = {"head": {"attribute": "views", "top_fraction": 0.4}, "tail": {"not": "head"}}
POLICY = {"k": 3, "collection": "wiki", "constraints": [{"type": "ME", "groups": ["tail"], "alpha": 0.5}]}


def upload(**body):
    return read_json(io.BytesIO(json.dumps(body).encode()), Limits())


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("data")) as catalog:
        runtime = Runtime(catalog=catalog)
        put_collection("wiki", upload(items=ARTICLES, groups=HEAD_AND_TAIL), runtime)
        put_policy("page", json.dumps(POLICY).encode(), runtime)
        yield runtime


def inline(**fields):
    return predict(**{"documents": ARTICLES, "query": "museum", "by": "region", **fields})


@pytest.mark.parametrize("predictor", PREDICTORS)
def test_a_stored_collection_and_inline_documents_agree(runtime, predictor):
    fields = {"query": "The BAROQUE museums of Atlantis", "by": "region", "predictor": predictor}
    answer = predict(runtime=runtime, collection="wiki", **fields)
    assert answer["distribution"] == inline(**fields)["distribution"]
    assert list(answer["distribution"]) == ["Africa", "Asia", "Europe", "unknown"]
    assert sum(answer["distribution"].values()) == pytest.approx(1)
    assert (answer["terms"], answer["unknown_terms"]) == (["baroqu", "museum", "atlanti"], ["atlanti"])
    assert (answer["predictor"], answer["status"], answer["collection"]) == (predictor, "ok", "wiki")
    assert ("expected_counts" in answer) == (predictor == "sketch")


def test_histograms_read_from_disk_stay_exact_after_an_upsert(runtime):
    items = random_items(random.Random(1), 400)
    first = put_collection("big", upload(items=items, language="none"), runtime)
    items[5] = {"id": items[5]["id"], "text": "w0 " * 40, "attributes": {"tags": ["new"]}}
    upsert_items("big", upload(items=[items[5]]), runtime)
    answer = predict(runtime=runtime, collection="big", query="w0 w1", by="tags", k=9)
    assert answer["distribution"] == pytest.approx(
        expected_distribution("gep", items, groups_by(items, "tags"), "w0 w1", 9)
    )
    assert answer["collection_version"] == first["version"] + 1


@pytest.mark.parametrize("predictor", PREDICTORS)
@pytest.mark.parametrize("query", ["", " ?! ", "the of and", "atlantis", {}, {"museum": 0}, {"": 1, "the": 2}])
def test_a_query_that_matches_nothing_gives_every_group_zero(query, predictor):
    answer = inline(query=query, predictor=predictor)
    assert answer["status"] == "no_match"
    assert answer["distribution"] == {"Africa": 0, "Asia": 0, "Europe": 0, "unknown": 0}


@pytest.mark.parametrize("predictor", PREDICTORS)
@pytest.mark.parametrize("documents", [[], [{"id": 1, "groups": ["a"]}]])
def test_a_collection_without_text_matches_nothing(documents, predictor):
    answer = predict(documents=documents, query="museum", groups=["a"], predictor=predictor)
    assert (answer["status"], answer["distribution"]) == ("no_match", {"a": 0})


def test_groups_that_match_but_all_fall_below_rank_k_get_nothing():
    answer = inline(
        query="baroque museum architecture", by=None, groups=["views=7", "views=1"], k=1, predictor="sketch"
    )
    assert answer["distribution"] == {"views=7": 0, "views=1": 0, "unknown": 1}
    assert answer["expected_counts"] == {"views=7": 0, "views=1": 0, "unknown": 1}


def test_the_rest_keeps_apart_from_a_group_that_is_called_unknown():
    documents = [{"id": 1, "text": "x", "groups": ["unknown"]}, {"id": 2, "text": "x"}]
    assert predict(documents=documents, query="x", groups=["unknown"])["distribution"] == {
        "unknown": 0.5,
        "unknown_": 0.5,
    }


@pytest.mark.parametrize("query", ["The Zeppelins, and museums", {"Zeppelins": 1, "museums": 2, "unweighted": 0}])
def test_unknown_words_are_given_as_they_were_sent(query):
    answer = inline(query=query)
    assert (answer["unknown_terms"], answer["unknown_words"]) == (["zeppelin"], ["Zeppelins"])


@pytest.mark.parametrize("predictor", PREDICTORS)
@pytest.mark.parametrize("scale", [1, 1e307, 1e-320])
def test_weights_of_any_scale_mean_what_repeated_words_do(predictor, scale):
    weighted = inline(query={"Museums": scale, "museum architecture": scale}, predictor=predictor)
    text = inline(query="museum museum architecture", predictor=predictor)
    assert weighted["distribution"] == pytest.approx(text["distribution"])


@pytest.mark.parametrize("predictor", ["gep", "sketch"])
def test_a_tiny_weight_still_matches(predictor):
    assert inline(query={"atlantis": 1e300, "temple": 1e-300}, predictor=predictor)["distribution"]["Asia"] == 1


def test_a_weighted_term_may_be_a_stem_already_but_is_first_tried_as_a_word():
    assert inline(query={"agre": 1})["distribution"]["Asia"] == 1
    assert inline(query={"experiment": 1})["distribution"]["Africa"] == 1


def test_documents_have_a_language():
    documents = [{"id": 1, "text": "Die Häuser", "attributes": {"region": "a"}}]
    answer = inline(documents=documents, language="german", query="das Haus")
    assert (answer["terms"], answer["status"]) == (["haus"], "ok")


def test_groups_resolve_as_in_a_rerank_and_may_overlap(runtime):
    def counts(groups):
        fields = {"collection": "wiki", "query": "museum", "predictor": "sketch"}
        return predict(runtime=runtime, groups=groups, **fields)["expected_counts"]

    assert counts(["tail", "head", "region=Europe", "head"]) == {"tail": 1, "head": 2, "region=Europe": 2}
    assert counts({"head": {"items": [4]}}) == {"head": 1, "unknown": 2}
    assert counts({"head": {"items": [5]}}) == {"head": 0, "unknown": 3}


def test_a_policy_supplies_the_collection_the_groups_and_the_final_length(runtime):
    answer = predict(runtime=runtime, policy="page", query="museum", constraints=[{"type": "pin", "id": 1, "rank": 1}])
    assert answer["outlook"] == [
        {"constraint": "ME:tail", "group": "tail", "needed": 2, "expected_count": 1, "likely": False, "depth": None}
    ]
    assert (answer["final_k"], answer["policy"], answer["policy_version"]) == (3, "page", 1)
    assert predict(runtime=runtime, policy="page", query="museum", final_k=2)["outlook"][0]["likely"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"by": "colour"}, "'colour'.*'region', 'views'"),
        ({"by": "Region"}, "did you mean 'region'"),
        ({"by": None, "groups": ["region=europe"]}, "did you mean 'region=Europe'"),
        ({"by": None}, "give by .* or groups"),
        ({"by": None, "groups": []}, "groups: .*at least 1"),
        ({"groups": ["a"]}, "either by or groups"),
        ({"by": None, "groups": {"a": {"not": "a"}}}, "cycle"),
        ({"language": "klingon"}, "'klingon'.*english"),
        ({"documents": None}, "give collection .* or documents"),
        ({"collection": "wiki"}, "either collection or documents"),
        ({"documents": [{"id": 7}, {"id": "7"}]}, "duplicate id"),
        ({"documents": [{"id": 7, "text": 5}]}, r"documents\[0\].text"),
        ({"predictor": "GEP"}, "predictor: .*'gep'.*'GEP'"),
        ({"k": 0}, "k: .*got 0"),
        ({"k": 10**30}, "k"),
        ({"query": ["museum"]}, "query: .*string"),
        ({"query": {"museum": -1}}, "query.museum: .*got -1"),
        ({"query": {"museum": float("nan")}}, "NaN"),
        ({"qeury": "x"}, "did you mean 'query'"),
        ({"constraints": [{"type": "ME", "by": "region", "alpha": 2}]}, r"constraints\[0\].alpha"),
        ({"constraints": [{"type": "ME", "by": "colour", "alpha": 0.1}]}, "'colour'"),
        ({"constraints": [], "position_bias": [1, 0.5]}, "2 weights are too few"),
    ],
)
def test_bad_input_is_named(fields, message):
    with pytest.raises(InvalidRequestError, match=message):
        inline(**fields)


def test_an_unknown_collection_or_policy_is_named_with_those_that_exist(runtime):
    with pytest.raises(NotFoundError, match=r"wikki.*'wiki'"):
        predict(runtime=runtime, collection="wikki", query="x", by="region")
    with pytest.raises(NotFoundError, match=r"paeg.*'page'"):
        predict(runtime=runtime, policy="paeg", query="x")


@pytest.mark.parametrize(
    ("limit", "size", "fields"),
    [
        ("max_query_characters", 6, {}),
        ("max_query_characters", 4, {"query": {"ab": 1, "cd": 1}}),
        ("max_query_terms", 2, {"query": "x y x"}),
        ("max_query_terms", 2, {"query": {"x": 1, "y": 1}}),
        ("max_pmi_terms", 2, {"query": "x y", "predictor": "avpmi"}),
        ("max_inline_documents", 5, {}),
        ("max_predicted_groups", 4, {}),
        ("max_predicted_groups", 2, {"by": None, "groups": ["a", "b"]}),
        ("max_predicted_groups", 6, {"constraints": [{"type": "ME", "by": "region", "alpha": 0.1}] * 2}),
        ("max_prediction_size", 10, {"by": None, "groups": ["a", "b"]}),
        ("max_problem_size", 3, {"by": None, "groups": ["region=Europe", "views=1"]}),
        ("max_k", 5, {"constraints": [], "final_k": 5}),
    ],
)
def test_each_limit_holds_just_at_its_value(limit, size, fields):
    assert inline(runtime=Runtime(Limits(**{limit: size})), **fields)["terms"]
    with pytest.raises(LimitExceededError, match=limit):
        inline(runtime=Runtime(Limits(**{limit: size - 1})), **fields)


def test_work_that_grows_with_the_collection_or_the_query_is_not_done_as_quick_work():
    collection = collection_of(ARTICLES, "english")

    def is_long(**fields):
        request = PredictRequest(**{"query": "museum", "by": "region", **fields})
        return proves_long(predict_exposure(request, Runtime(), collection))

    assert is_long()
    predict(collection, query="museum", by="region")
    assert not is_long()
    assert not is_long(query="temple", predictor="sketch")
    for fields in ({"query": "museum " * 1000}, {"predictor": "avpmi"}, {"by": "views"}, {"documents": ARTICLES}):
        assert is_long(**fields)
