import csv
import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from tests.cli.commands import run

LISTS, SIZE, K = 120, 5, 2
WEIGHTS = 1 / np.log2(np.arange(2, K + 2))
DAY = {"start": "2027-03-01T00:00:00Z", "end": "2027-03-02T00:00:00Z"}
CONTRACTS = {
    "floor": {"type": "ME", "groups": ["seller=s0"], "alpha": 0.3, **DAY},
    "count": {"type": "count", "groups": ["id=1"], "min": 60, **DAY},
    "ratio": {"type": "RE", "protected": ["seller=s2"], "non_protected": ["seller=s3"], "alpha": 1, "every": "day"},
}
FLAGS = ["scores.csv", "--policy", "policy.json", "--contracts", "contracts.json"]


@pytest.fixture(autouse=True)
def scores(in_scratch_folder):
    scores = np.random.default_rng(0).random((LISTS, SIZE)) + np.arange(SIZE) / 10
    times = pd.date_range(DAY["start"], periods=LISTS, freq="12min")
    ids = np.tile(np.arange(SIZE), LISTS)
    rows = {"list_id": np.arange(LISTS).repeat(SIZE), "time": times.repeat(SIZE), "id": ids, "score": scores.ravel()}
    pd.DataFrame(rows | {"seller": [f"s{each}" for each in ids]}).sample(frac=1, random_state=0).to_csv(
        "scores.csv", index=False
    )
    Path("policy.json").write_text(json.dumps({"k": K}))
    Path("contracts.json").write_text(json.dumps(CONTRACTS))
    return scores


def paced_lists():
    ran = run("rerank", *FLAGS, "-o", "out.csv")
    assert ran.status == 0, ran.err
    return pd.read_csv("out.csv").sort_values(["list_id", "rank"]).id.to_numpy().reshape(-1, K), ran.err


def amounts(lists):
    """What the three contracts count, for each list."""
    return np.array([(lists == 0) @ WEIGHTS, (lists == 1).sum(1), (lists == 2) @ WEIGHTS - (lists == 3) @ WEIGHTS])


def test_a_file_is_paced_by_its_times_and_sees_only_the_past():
    lists, said = paced_lists()
    assert "Accounts: 3 kept." in said
    assert (amounts(lists).sum(1) >= [0.3 * LISTS * WEIGHTS.sum(), 60, 0]).all()
    pd.read_csv("scores.csv").query("list_id < 50").to_csv("scores.csv", index=False)
    assert (paced_lists()[0] == lists[:50]).all()


def test_evaluate_agrees_with_the_lists_and_its_bound_with_a_linear_program(scores):
    ran = run("evaluate", "contracts", *FLAGS, "-o", "accounts.csv", "--chart", "chart.png")
    assert ran.status == 0, ran.err
    accounts = {row["contract"]: row for row in csv.DictReader(Path("accounts.csv").read_text().splitlines())}
    cost, lists, plain = pd.read_csv("accounts-cost.csv").iloc[0], paced_lists()[0], np.argsort(-scores)[:, :K]
    for column, shown in ("by_itself", plain), ("paced", lists):
        assert float(accounts["floor"][column]) == pytest.approx(amounts(shown)[0].mean() / WEIGHTS.sum())
        assert float(accounts["count"][column]) == amounts(shown)[1].sum()
    assert [float(accounts[name]["most"]) for name in ("floor", "count")] == pytest.approx([1 / WEIGHTS.sum(), LISTS])
    assert cost.loss == pytest.approx(cost.utility - (np.take_along_axis(scores, lists, 1) @ WEIGHTS).sum())

    every = np.array(list(permutations(range(SIZE), K)))
    goals, one_each = [0.3 * LISTS * WEIGHTS.sum(), 60, 0], np.kron(np.eye(LISTS), np.ones(len(every)))
    utilities = (scores[:, every] @ WEIGHTS).ravel()
    best = -linprog(-utilities, -np.tile(amounts(every), LISTS), np.negative(goals), one_each, np.ones(LISTS)).fun
    assert 0.98 * (cost.utility - best) <= cost.least_loss <= cost.utility - best + 1e-9
    assert Path("chart.png").read_bytes().startswith(b"\x89PNG")


def test_there_is_no_bound_under_a_policys_own_rules():
    Path("policy.json").write_text(json.dumps({"k": K, "constraints": [{"type": "exclude", "ids": [4]}]}))
    ran = run("evaluate", "contracts", *FLAGS)
    assert (ran.status, "least_loss" in ran.out, "There is no bound" in ran.err) == (0, False, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"end": "2027-03-02"}, "floor.end: '2027-03-02' has no offset"),
        ({"groups": ["maker=s0"]}, "no column 'maker'"),
        ({"start": "2028-03-01T00:00:00Z", "end": "2028-03-02T00:00:00Z"}, "no list falls in a contract's period"),
    ],
)
def test_bad_contracts_are_refused_with_their_cause(change, cause):
    Path("contracts.json").write_text(json.dumps({"floor": CONTRACTS["floor"] | change}))
    ran = run("evaluate", "contracts", *FLAGS)
    assert (ran.status, cause in ran.err) == (2, True), ran.err
