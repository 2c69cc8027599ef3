import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fairslate

BIG = 2**60 + 1  # a float would round it
POLICY = {"k": 2, "constraints": [{"type": "ME", "groups": ["tail"], "alpha": 0.5}]}
COLUMNS = {
    "list_id": np.array(["u", "v", "u", "u"]),
    "id": np.array([1, 1, 2, BIG]),
    "score": np.array([3, 3, 2, 1], np.float32),
    "groups": np.array([["head"], ["head"], ["head"], ["tail"]]),
}
EXPECTED = {
    "list_id": ["u", "u", "v"],
    "rank": [1, 2, None],
    "id": [BIG, 1, None],
    "status": ["optimal", "optimal", "infeasible"],
}
TABLE = pa.table({name: values.tolist() for name, values in COLUMNS.items()})


def test_arrow_and_arrays():
    assert fairslate.rerank_frame(TABLE, POLICY).to_pydict() == EXPECTED
    assert fairslate.rerank_frame(COLUMNS, POLICY).to_pydict() == EXPECTED


def test_pandas_keeps_integer_ids_beside_a_missing_one_and_ignores_other_columns():
    frame = TABLE.to_pandas().assign(junk=[object(), 1, "a", None]).astype({"list_id": "category"})
    lists = fairslate.rerank_frame(frame.rename(columns={"id": "item"}), POLICY, columns={"id": "item"})
    assert isinstance(lists, pd.DataFrame)
    assert pa.Table.from_pandas(lists).to_pydict() == EXPECTED


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_a_polars_frame_gives_a_polars_frame(kind):
    frame = pl.from_arrow(TABLE).cast({"list_id": kind, "groups": pl.List(kind)})
    assert fairslate.rerank_frame(frame, POLICY).to_dict(as_series=False) == EXPECTED
    assert fairslate.rerank_frame(pa.table(frame), POLICY).to_pydict() == EXPECTED  # which holds views of text


def test_details():
    lists = fairslate.rerank_frame(TABLE, POLICY, details=True).to_pydict()
    assert lists == EXPECTED | {
        "score": [1, 3, None],
        "original_rank": [3, 1, None],
        "missed": [None, None, "ME:tail"],
        "because": [None] * 3,
    }


@pytest.mark.parametrize("empty", [TABLE[:0], TABLE.to_pandas()[:0]], ids=["arrow", "pandas"])
def test_no_rows_give_no_lists(empty):
    assert fairslate.rerank_frame(empty, POLICY).shape == (0, 4)


def test_an_index_supplies_the_groups_and_can_travel_to_a_worker():
    index = fairslate.Index([{"id": 1}, {"id": BIG, "text": "rare"}], groups={"tail": {"items": [BIG]}})
    sent = pickle.loads(pickle.dumps(index))
    assert fairslate.rerank_frame(TABLE.drop_columns("groups"), POLICY, collection=sent).to_pydict() == EXPECTED
    assert sent.predict_exposure("rare", groups=["tail"])["distribution"] == {"tail": 1, "unknown": 0}


def test_a_missing_value_is_in_no_group():
    frame = pd.DataFrame({"list_id": 1, "id": [1, 2, 3, 4], "score": [4, 3, 2, 1], "brand": [np.nan, np.nan, 7, 7]})
    policy = {"k": 3, "constraints": [{"type": "count", "by": "brand", "max": 1}]}
    assert fairslate.rerank_frame(frame, policy)["id"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("frame", "columns", "cause"),
    [
        (TABLE.drop_columns("score"), {}, "no column 'score'"),
        (COLUMNS | {"score": [1, 2]}, {}, "columns of one length"),
        (COLUMNS | {"score": 1}, {}, "'score' must hold values of one type"),
        (COLUMNS | {"groups": [["a"], "b", 1, None]}, {}, "'groups' must hold values of one type"),
        ([1, 2], {}, "give a data frame"),
        (TABLE, {"groups": "tags"}, "no column 'tags'"),
        (TABLE, {"user": "list_id"}, "'user' is none of"),
        (TABLE.to_pandas().assign(id=[1, "a", 2, 3]), {}, "'id' must hold values of one type"),
        (TABLE.to_pandas().assign(id=[1, 1, 2.5, 3]), {}, "id is neither text nor an exact integer"),
    ],
)
def test_refusals(frame, columns, cause):
    with pytest.raises(fairslate.InvalidRequestError, match=cause):
        fairslate.rerank_frame(frame, POLICY, columns=columns)
