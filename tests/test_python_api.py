import doctest
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairslate
from fairslate.sdk import arguments
from fairslate.wire.prediction import PredictRequest
from fairslate.wire.requests import FrontierBody, RerankOptions

PAGE = Path(__file__).parents[1] / "docs" / "python.md"
COLUMNS = {"ids": [5, 6, 7, 8], "scores": [4.0, 3.0, 2.0, 1.0], "groups": ["head", "head", "head", "tail"]}
FIELDS = {"k": 3, "constraints": [{"type": "ME", "groups": ["tail"], "alpha": 0.25}]}


def ids(answer):
    return [result["id"] for result in answer["results"]]


def python(code):
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)


def test_the_manual(server):
    text = PAGE.read_text().replace("http://127.0.0.1:8000", server.url)
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0))
    assert results.attempted > 20
    assert not results.failed


@pytest.mark.parametrize(
    "imports",
    [
        "import fairslate; from fairslate import rerank; from fairslate.solver.problem import Problem",
        "from fairslate.solver.problem import Problem; import fairslate; from fairslate import rerank",
        "import fairslate.solver.problem; from fairslate.service import rerank; from fairslate import *",
    ],
)
def test_rerank_is_the_function_in_any_import_order(imports):
    python(f"{imports}; import types; assert rerank is fairslate.rerank and type(rerank) is types.FunctionType")


def test_importing_loads_only_what_is_used():
    python("""
import sys

def assert_absent(*names):
    assert not sys.modules.keys() & names, sys.modules.keys() & names

import fairslate, fairslate.cli
assert_absent("numpy", "pydantic", "httpx", "msgspec")
fairslate.Client
assert_absent("numpy", "pydantic")
fairslate.rerank
assert_absent("ortools", "fastapi", "uvicorn", "sqlalchemy", "pyarrow", "pandas")
""")


def test_every_export_exists():
    assert all(getattr(fairslate, name).__name__ == name for name in fairslate.__all__)
    assert not hasattr(fairslate, "reranker")


def test_the_keywords_are_the_schemas_fields():
    for keywords, own, schema in (
        (arguments.RerankFields, {"collection"}, RerankOptions),
        (arguments.FrontierFields, {"collection", "candidates"}, FrontierBody),
        (arguments.PredictFields, {"collection", "query"}, PredictRequest),
    ):
        assert keywords.__optional_keys__ | own == schema.model_fields.keys()


@pytest.mark.parametrize(
    "kind",
    [list, tuple, np.array, pd.Series, pa.array, lambda values: list(np.array(values)), lambda v: np.repeat(v, 2)[::2]],
)
def test_columns_of_any_kind(kind):
    columns = {name: kind(values) for name, values in COLUMNS.items()}
    for scores in columns["scores"], np.array(COLUMNS["scores"], np.int16):
        answer = fairslate.rerank({**columns, "scores": scores}, **{**FIELDS, "k": np.int64(3)})
        assert ids(answer) == [5, 8, 6]
        assert type(ids(answer)[0]) is int


@pytest.mark.parametrize("scores", [COLUMNS["scores"], np.array(COLUMNS["scores"])])
@pytest.mark.parametrize(
    "brands",
    [
        np.array([np.nan, np.nan, 1, 1]),
        pd.Series([None, None, 1, 1], dtype="Int64"),
        pd.to_datetime(pd.Series([None, None, "2027-01-02", "2027-01-02"])),
    ],
)
def test_nan_and_its_kin_are_missing_attributes(scores, brands):
    columns = {**COLUMNS, "scores": scores, "attributes": {"brand": brands}}
    assert ids(fairslate.rerank(columns, k=3, constraints=[{"type": "count", "by": "brand", "max": 1}])) == [5, 6, 7]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"scores": np.array([1, np.nan, 2, 3])}, r"candidates\[1\].score: nan"),
        ({"scores": [1, np.inf, 2, 3]}, r"scores\[1\]"),
        ({"scores": np.ones((4, 1))}, r"scores\[0\]"),
        ({"scores": np.ma.array([1.0, 2, 3, 4], mask=[0, 0, 1, 0])}, r"scores\[2\]"),
        ({"scores": np.ones(3)}, "its length is 3"),
        ({"scores": np.ones(4), "ids": np.array([1.5, 2, 3, 4])}, r"ids\[0\]"),
        ({"scores": np.ones(4), "ids": np.zeros(4, int)}, "duplicate id 0"),
        ({"scores": np.ones(4), "labels": []}, "unknown field"),
        ({"ids": [object()] * 4}, "cannot be written as JSON"),
    ],
)
def test_bad_columns(change, cause):
    with pytest.raises(fairslate.InvalidRequestError, match=cause):
        fairslate.rerank(COLUMNS | change, **FIELDS)


def test_an_array_of_bytes_is_text():
    assert ids(fairslate.rerank({"ids": np.array([b"a", b"b"]), "scores": np.array([1, 2])}, k=2)) == ["b", "a"]


def test_limits_can_be_changed():
    columns = {"ids": np.arange(1001), "scores": np.ones(1001)}
    with pytest.raises(fairslate.InvalidRequestError, match="max_k"):
        fairslate.rerank(columns, k=1001)
    assert len(ids(fairslate.rerank(columns, k=1001, limits=fairslate.Limits(max_k=1001)))) == 1001


def test_a_data_frame_is_sent_to_the_function_for_frames():
    with pytest.raises(fairslate.InvalidRequestError, match="rerank_frame"):
        fairslate.rerank(pd.DataFrame(COLUMNS), **FIELDS)
    with pytest.raises(fairslate.InvalidRequestError, match="rows as objects"):
        fairslate.Index(pd.DataFrame({"id": [1]}))


def test_an_index_names_a_bad_item():
    with pytest.raises(fairslate.InvalidRequestError, match=r"items\[1\].*txt"):
        fairslate.Index([{"id": 1}, {"id": 2, "txt": "misspelt"}])


def test_documents_do_not_replace_an_index():
    with pytest.raises(fairslate.InvalidRequestError, match="not both"):
        fairslate.Index([{"id": 1}]).predict_exposure("x", groups=["g"], documents=[{"id": 2}])


def test_a_max_loss_of_nan_does_not_lift_the_limit():
    with pytest.raises(fairslate.InvalidRequestError, match="max_loss: nan"):
        fairslate.rerank([{"id": 1, "score": 1}], k=1, max_loss=np.float32("nan"))
