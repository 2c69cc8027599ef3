"""`evaluate compare` and `evaluate audit` against plain formulas over the Python API's answers."""

import json
from math import log2
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.stats import ttest_rel

import fairslate
from tests.cli.commands import run

WEIGHTS = [1 / log2(rank + 1) for rank in range(1, 5)]
OLD = {"k": 4, "constraints": [{"type": "ME", "groups": ["tail"], "alpha": 0.2}], "on_infeasible": "relax"}
NEW = {"k": 4, "constraints": [{"type": "count", "by": "brand", "max": 1}]}
COMPARE = "evaluate", "compare", "scores.csv", "--policy", "old.json", "--policy", "new.json", "--workers", 1


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def table(name):
    return pq.read_table(name).to_pylist()


def groups_of(item):
    return {"tail" if item >= 16 else "head", f"brand={item % 5}"}


def share(items, group):
    return sum(weight for weight, item in zip(WEIGHTS, items, strict=True) if group in groups_of(item)) / sum(WEIGHTS)


@pytest.fixture
def lists():
    random = np.random.default_rng(0)
    made = {user: {int(item): random.random() for item in random.choice(20, 6, replace=False)} for user in range(70)}
    label = {item: "tail" if item >= 16 else "head" for item in range(20)}
    rows = (f"{user},{item},{score},{label[item]},{item % 5}" for user in made for item, score in made[user].items())
    write("scores.csv", ["list_id,id,score,groups,brand", *rows])
    write("old.json", [json.dumps(OLD)])
    write("new.json", [json.dumps(NEW)])
    return {
        user: [{"id": i, "score": s, "groups": [label[i]], "attributes": {"brand": i % 5}} for i, s in scores.items()]
        for user, scores in made.items()
    }


def test_compare(lists):
    def answers(policy):
        for user, candidates in lists.items():
            try:
                answer = fairslate.rerank(candidates, **policy)
            except fairslate.InfeasibleError:
                continue
            yield user, answer | {"ids": [result["id"] for result in answer["results"]]}

    def kept(answer):
        return answer["utility"] / answer["unconstrained_utility"]

    def ndcgs(made):
        ids = [made[user]["ids"] if user in made else [] for user in range(50)]
        return [sum(w for w, item in zip(WEIGHTS, row, strict=False) if item % 2) / sum(WEIGHTS) for row in ids]

    write("held-out.txt", (f"{user} 0 {item} 1" for user in range(50) for item in range(1, 20, 2)))
    ran = run(*COMPARE, "--relevance", "held-out.txt", "-o", "out.parquet", "--chart", "chart.svg")
    assert ran.status == 0, ran.err
    old, new = dict(answers(OLD)), dict(answers(NEW))
    rows = table("out.parquet")
    for row, made in zip(rows, (old, new), strict=True):
        assert row["utility_kept"] == pytest.approx(fmean(map(kept, made.values())))
        assert row["worst_kept"] == pytest.approx(min(map(kept, made.values())))
        assert row["changed"] == sum(answer["changed"] for answer in made.values())
        assert row["differ"] == sum(user not in made or made[user]["ids"] != old[user]["ids"] for user in lists)
        assert row["relaxed"] == sum(answer["status"] == "relaxed" for answer in made.values())
        assert row["infeasible"] == len(lists) - len(made)
        assert row["ndcg"] == pytest.approx(fmean(ndcgs(made)))
    assert rows[0]["relaxed"] and rows[1]["infeasible"]
    assert rows[1]["utility_p"] == pytest.approx(ttest_rel(*([kept(m[u]) for u in new] for m in (old, new))).pvalue)
    assert rows[1]["ndcg_p"] == pytest.approx(ttest_rel(ndcgs(old), ndcgs(new)).pvalue)

    groups = table("out-groups.parquet")
    assert {row["group"] for row in groups} == {"head", "tail", *(f"brand={brand}" for brand in range(5))}
    assert groups[-1]["group"] == "tail"
    for row in groups:
        before, after = ([share(made[user]["ids"], row["group"]) for user in new] for made in (old, new))
        assert (row["share_before"], row["share"]) == pytest.approx((fmean(before), fmean(after)))
        assert row["change_p"] == pytest.approx(ttest_rel(before, after).pvalue)
    assert "<svg" in Path("chart.svg").read_text()


def test_a_group_that_the_policies_define_differently_is_measured_both_ways(lists):
    for name, brand in ("old.json", 1), ("new.json", 2):
        rules = [{"type": "exclude", "groups": ["out"]}]
        write(
            name, [json.dumps({"k": 2, "groups": {"out": {"attribute": "brand", "in": [brand]}}, "constraints": rules})]
        )
    run(*COMPARE, "-o", "out.parquet")
    gained, lost = (row for row in table("out-groups.parquet") if row["group"] not in ("head", "tail"))
    assert (gained["group"], gained["share_before"]) == ("out (in old.json)", 0)
    assert (lost["group"], lost["share"]) == ("out (in new.json)", 0)


def fairness(shares, target):
    middle = [(one + other) / 2 for one, other in zip(shares, target, strict=True)]
    bits = (p * log2(p / m) for side in (shares, target) for p, m in zip(side, middle, strict=True) if p)
    return 1 - sum(bits) / 2


@pytest.mark.parametrize(
    ("rows", "status", "said"),
    [
        (["v,0,a,x", "v,1,b,x", "w,,,"], 0, "Over 3 lists"),
        (["u,4,c,x", "v,2,a,x"], 0, "Lists whose ranks have gaps or repeats, and are counted as 1, 2, 3...: 2."),
        (["u,2,c,x"], 0, "Lists whose ranks have gaps or repeats, and are counted as 1, 2, 3...: 1."),
        (["u,NaN,c,x"], 2, "fairslate: served.csv: rank is not a finite number (in the row with list_id 'u', id 'c'"),
        (["```"], 2, "fairslate: served.csv: the row '```' looks like a footer"),
    ],
)
def test_no_served_row_is_given_another_rank_in_silence(rows, status, said):
    write("served.csv", ["list_id,rank,id,groups", "u,1,a,x", "u,2,b,x", *rows])
    ran = run("evaluate", "audit", "served.csv")
    assert (ran.status, ran.err[: len(said)]) == (status, said)


@pytest.mark.parametrize("form", ["order", "ranks", "arrays"])
def test_audit(lists, form):
    served = {user: [each["id"] for each in candidates[:4]] for user, candidates in lists.items()}
    rows = [(user, item, rank) for user, items in served.items() for rank, item in enumerate(items, 1)]
    forms = {
        "order": ["list_id,id", *(f"{user},{item}" for user, item, _ in rows)],
        "ranks": ["list_id,id,rank,score", *(f"{user},{item},{rank},{rank}" for user, item, rank in rows[::-1])],
        "arrays": [json.dumps({"list_id": user, "id": items}) for user, items in served.items()],
    }
    write("served.txt", forms[form])
    write("items.csv", ["id,groups,brand", *(f"{i},{'tail' if i >= 16 else 'head'},{i % 5}" for i in range(20))])
    write("rules.json", [json.dumps({"constraints": OLD["constraints"] + NEW["constraints"]})])
    flags = "--items", "items.csv", "--policy", "rules.json", "--target", "tail=0.3", "--workers", 1
    ran = run("evaluate", "audit", "served.txt", *flags, "-o", "out.parquet")
    assert ran.status == 0, ran.err
    assert len(table("out.parquet")) == 7
    for row in table("out.parquet"):
        assert row["share"] == pytest.approx(fmean(share(items, row["group"]) for items in served.values()))
    tails = [share(items, "tail") for items in served.values()]
    assert {row["rule"]: row["broken"] for row in table("out-rules.parquet")} == pytest.approx(
        {
            "ME:tail": fmean(tail < 0.2 for tail in tails),
            "count:brand": fmean(len({item % 5 for item in items}) < 4 for items in served.values()),
        }
    )
    each = [fairness([tail, 1 - tail], [0.3, 0.7]) for tail in tails]
    overall = fairness([fmean(tails), 1 - fmean(tails)], [0.3, 0.7])
    assert table("out-fairness.parquet") == [
        pytest.approx({"lists": 70, "awrf_mean": fmean(each), "awrf_worst": min(each), "awrf_overall": overall})
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target", "tail"], "not a group and its share"),
        (["--target", "tail=0.7", "--target", "head=0.7"], "add up to 1.4"),
        (["--target", "maker=a=0.5"], "no column 'maker'"),
        (["--policy", "floor.json"], "needs a catalogue"),
    ],
)
def test_audit_refusals(lists, flags, cause):
    write("floor.json", [json.dumps({"constraints": [{"type": "ME", "by": "brand", "alpha": 0.1}]})])
    ran = run("evaluate", "audit", "scores.csv", *flags)
    assert (ran.status, ran.out, cause in ran.err) == (2, "", True)
