from math import isnan, log, log2, sqrt

import numpy as np
import pytest

from fairslate.offline.evaluate import measures
from fairslate.offline.evaluate.chart import Point, tradeoff_chart


def test_accuracy_stops_at_k_and_gives_zero_where_nothing_is_relevant():
    rankings = {"hit": ["x", "y", "z"], "late": ["x", "y", "z"], "unjudged": ["x"], "empty": []}
    scores = measures.accuracy(rankings, {"hit": {"y": 1, "z": 2}, "late": {"z": 1}, "empty": {"x": 1}}, k=2)
    assert scores["nDCG"] == pytest.approx([(1 / log2(3)) / (2 + 1 / log2(3)), 0, 0, 0])
    assert scores["MRR"].tolist() == [0.5, 0, 0, 0]


def test_exposure_and_count():
    rankings = {"a": ["t", "h", "u"], "b": []}
    assert [each.tolist() for each in measures.exposure(rankings, {"t", "u"})] == [[1.5, 0], [2, 0]]
    assert measures.exposure(rankings, {"u"}, np.array([3.0, 2, 1]))[0].tolist() == [1, 0]


def test_distance_at_its_ends():
    assert measures.js_distance({"a": 0.1, "b": 0.9}, {"b": 0.9 + 1e-16, "a": 0.1}) == pytest.approx(0, abs=1e-7)
    assert measures.js_distance({"a": 1}, {"b": 1}) == pytest.approx(sqrt(log(2)))
    assert measures.js_distance({"a": 1}, {"a": 0}) == pytest.approx(sqrt(log(2)))


def test_paired_tests_without_variance():
    assert measures.paired_p([1, 2], [1, 2]) == 1
    assert measures.paired_p([1, 2], [2, 3]) == 0
    assert isnan(measures.paired_p([1], [2]))


def test_a_chart_takes_names_as_text(tmp_path):
    name = r"_$\unknown$"
    tradeoff_chart({name: [Point("0.2", 1, 0.5), Point("0.4", 2, 0.4)]}, tmp_path / "chart.svg")
    assert name in (tmp_path / "chart.svg").read_text()
