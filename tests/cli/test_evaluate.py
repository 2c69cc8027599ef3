"""The commands' figures against plain formulas over the Python API's answers."""

import io
import json
from math import log2
from pathlib import Path
from statistics import fmean, pstdev

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import ttest_rel

import fairslate
from tests.cli.commands import run

K = 4
TRADEOFF = ["evaluate", "tradeoff", "scores.csv", "--policy", "policy.json", "--relevance", "held-out.txt"]
PREDICTORS = ["evaluate", "predictors", "--items", "items.jsonl", "--queries", "queries.txt", "--run", "run.txt"]


def floor(alpha):
    return {"type": "ME", "groups": ["tail"], "alpha": alpha}


def discounted(gains):
    return sum(gain / log2(rank + 1) for rank, gain in enumerate(gains, 1))


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def test_tradeoff():
    random = np.random.default_rng(0)
    lists = {
        user: [
            {"id": int(item), "score": random.random() + (item < 15), "groups": ["head" if item < 15 else "tail"]}
            for item in random.choice(20, 8, replace=False)
        ]
        for user in range(40)
    }
    grades = {user: {item: int(random.integers(3)) / 2 for item in range(0, 20, 2)} for user in range(5, 45)}
    rows = (f"{user},{c['id']},{c['score']},{c['groups'][0]}" for user in lists for c in lists[user])
    write("scores.csv", ["list_id,id,score,groups", *rows])
    write("held-out.txt", (f"{user} 0 {item} {grade}" for user in grades for item, grade in grades[user].items()))
    write("policy.json", [json.dumps({"k": K, "constraints": [floor(0.1)]})])

    def measures(constraints):
        answers = [fairslate.rerank(c, k=K, constraints=constraints, on_infeasible="relax") for c in lists.values()]
        ids = [[result["id"] for result in answer["results"]] for answer in answers]
        gains = {user: [grades[user].get(item, 0) for item in ids[user]] for user in lists if user in grades}
        return {
            "missed": [answer["status"] == "relaxed" for answer in answers],
            "ndcg": [discounted(gains[user]) / discounted(sorted(grades[user].values())[::-1][:K]) for user in gains],
            "mrr": [next((1 / rank for rank, gain in enumerate(row, 1) if gain), 0) for row in gains.values()],
            "exposure": [discounted(item >= 15 for item in row) for row in ids],
            "share": [discounted(item >= 15 for item in row) / discounted([1] * K) for row in ids],
            "count": [sum(item >= 15 for item in row) for row in ids],
        }

    ran = run(*TRADEOFF, "--alphas", "0.5,0.2", "-o", "table.parquet", "--chart", "chart.svg", "--workers", 1)
    assert "40 lists; nDCG and MRR at 4 over the 35 with judgements" in ran.err
    table, plain = pq.read_table("table.parquet").to_pylist(), measures([])
    assert [(row["alpha"], row["group"]) for row in table] == [(None, "tail"), (0.2, "tail"), (0.5, "tail")]
    assert 0 < table[2]["missed"] < 1
    for row in table:
        for name, values in (measures([floor(row["alpha"])]) if row["alpha"] else plain).items():
            assert row[name] == pytest.approx(fmean(values))
            if row["alpha"] and f"{name}_p" in row:
                assert row[f"{name}_p"] == pytest.approx(ttest_rel(values, plain[name]).pvalue)
    assert "<svg" in Path("chart.svg").read_text()


@pytest.mark.parametrize(
    ("held_out", "flags", "cause"),
    [
        ("list_id,id\nsomeone,a", [], "no list has held-out relevance"),
        ("list_id,id,rating\nu,a,1", [], "--relevance-column"),
        ("u 0 a 1\nu 0 a 2", [], "'a' has two grades"),
        ("u 0 a 1", ["--alphas", "0.2,20"], "not numbers from 0 to 1"),
        ("u 0 a 1", ["--vary", "RE"], "'RE' names no constraint"),
    ],
)
def test_tradeoff_refusals(held_out, flags, cause):
    write("scores.csv", ["list_id,id,score,groups", "u,a,1,tail"])
    write("policy.json", [json.dumps({"k": K, "constraints": [floor(0.1)]})])
    write("held-out.txt", [held_out])
    ran = run(*TRADEOFF, *flags, "--chart", "chart.png")
    assert (ran.status, cause in ran.err, Path("chart.png").exists()) == (2, True, False)


def test_judgements_that_match_nothing_are_pointed_out():
    write("scores.csv", ["list_id,id,score,groups", "u,7,1,tail"])
    write("policy.json", [json.dumps({"k": K, "constraints": [floor(0.1)]})])
    write("held-out.txt", ["u 0 7.0 1", "U 0 7 1"])
    notes = run(*TRADEOFF).err
    assert "have judgements but no scores, and are left out: 1." in notes
    assert "No list holds a relevant item. Are the ids in held-out.txt, such as '7.0'," in notes


@pytest.fixture
def search():
    random = np.random.default_rng(1)
    words = [f"word{letter}" for letter in "bcdfghjk"]
    regions = [["north"], ["south"], ["north", "south"], None]
    items = [
        {"id": number, "text": " ".join(random.choice(words, 3)), "attributes": {"region": regions[number % 4]}}
        for number in range(30)
    ]
    rankings = [random.permutation(30)[:8].tolist() for _ in words]
    write("items.jsonl", map(json.dumps, items))
    write("queries.txt", words)
    lines = [f"{query} Q0 {item} 0 {-rank} x" for query, ids in enumerate(rankings, 1) for rank, item in enumerate(ids)]
    write("run.txt", reversed(lines))
    return items, words, rankings


def test_predictors(search):
    items, queries, rankings = search
    assert run(*PREDICTORS, "--by", "region", "-k", 5, "-o", "table.parquet").status == 0
    table = pq.read_table("table.parquet").to_pylist()
    groups, index = ["north", "south", "unknown"], fairslate.Index(items)
    real = [
        [
            discounted(group in (items[item]["attributes"]["region"] or ["unknown"]) for item in ids[:5])
            for group in groups
        ]
        for ids in rankings
    ]

    def distances(predictor):
        made = [index.predict_exposure(query, by="region", k=5, predictor=predictor) for query in queries]
        shares = [[each["distribution"][group] for group in groups] for each in made]
        return list(map(jensenshannon, real, shares, strict=True))

    assert len(table) == 7
    for row in table:
        assert row["distance"] == pytest.approx(fmean(distances(row["predictor"])))
        assert row["variation"] == pytest.approx(fmean(pstdev(each) / fmean(each) for each in real))
        if row["predictor"] != "gep":
            p = ttest_rel(distances(row["predictor"]), distances("gep")).pvalue
            assert row["p"] == pytest.approx(min(1, 6 * p))


def test_every_form_of_queries_gives_one_table(search):
    _, queries, _ = search
    expected = run(*PREDICTORS, "--by", "region")
    assert expected.status == 0
    numbered = list(enumerate(queries, 1))[::-1]
    forms = {
        "q.tsv": [f"{number}\t{query}" for number, query in numbered],
        "quoted.tsv": [f'"{number}"\t"{query}"' for number, query in numbered],
        "q.csv": ["Query;ID", *(f"{query};{number}" for number, query in numbered)],
        "wide.tsv": ["id\tquery\tnotes", *(f"{number}\t{query}\twordb" for number, query in numbered)],
        "q.jsonl": [json.dumps({"id": number, "query": {query: 1.0}}) for number, query in numbered],
    }
    for name, lines in forms.items():
        write(name, lines)
        assert run(*PREDICTORS, "--by", "region", "--queries", name) == expected, name


@pytest.mark.parametrize(
    ("line", "cause"),
    [("0 Q0 1 1 1 x", "the query '0' is not in the queries file"), ("1 Q0 99 1 1 x", "'99' is not in the collection")],
)
def test_a_run_must_fit_the_queries_and_the_collection(search, line, cause):
    write("run.txt", [line])
    ran = run(*PREDICTORS, "--by", "region")
    assert (ran.status, cause in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--by", "area"], "no attribute 'area' among 'region'"),
        (["--group", "region=west"], "no document is in the group 'region=west'"),
        (["--by", "region", "-o", "table.run"], "must end in one of .csv"),
        (["--by", "region", "--queries", "-", "--items", "-"], "only one of the files"),
    ],
)
def test_refused_flags(search, monkeypatch, flags, cause):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"wordb")))
    ran = run(*PREDICTORS, *flags)
    assert (ran.status, ran.out, cause in ran.err) == (2, "", True)
