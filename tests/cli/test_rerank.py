import csv
import gzip
import io
import json
import os
import pty
import signal
import subprocess
import termios
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import fairslate
from fairslate import extras
from fairslate.offline.read import grouping
from fairslate.offline.run import processes
from tests.cli.commands import run
from tests.server import PROGRAM, wait_until

FLOOR = {"type": "ME", "groups": ["tail"], "alpha": 0.3}
POLICY = {"k": 4, "constraints": [FLOOR, {"type": "count", "by": "brand", "max": 2}]}
COMMAND = ["rerank", "scores.parquet", "--policy", "policy.json"]
TWO_LISTS = "list_id,id,score,groups\nu,a,2,head\nu,b,1,tail\nv,a,2,head\n"


def write_lists(count, shuffled=False, name=int):
    """Lists of uneven length with tied scores, and the rows that the Python API gives for them."""
    random = np.random.default_rng(count)
    rows = [
        {"list_id": name(user), "id": name(item), "score": int(random.integers(5)), "brand": f"b{item % 7}"}
        | {"groups": ["tail" if item > 30 else "head"]}
        for user in random.permutation(count)
        for item in random.choice(40, random.integers(1, 20), replace=False)
    ]
    if shuffled:
        random.shuffle(rows)
    pq.write_table(pa.Table.from_pylist(rows), "scores.parquet", row_group_size=250)
    Path("policy.json").write_text(json.dumps(POLICY))
    lists, expected = {}, []
    for row in rows:
        user, brand = row.pop("list_id"), row.pop("brand")
        lists.setdefault(user, []).append({**row, "attributes": {"brand": brand}})
    for user, candidates in lists.items():
        try:
            answer = fairslate.rerank(candidates, **POLICY)
            expected += [(user, result["rank"], result["id"], answer["status"]) for result in answer["results"]]
        except fairslate.InfeasibleError:
            expected.append((user, None, None, "infeasible"))
    return expected


def files():
    return sorted(path.name for path in Path().iterdir())


def written():
    return [tuple(row.values()) for row in pq.read_table("out.parquet").to_pylist()]


def rerank_text(text, policy, *flags):
    Path("scores.csv").write_text(text)
    Path("policy.json").write_text(json.dumps(policy))
    return run("rerank", "scores.csv", "--policy", "policy.json", *flags)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("name", [int, str])
def test_lists_that_cross_batches_and_spill_files_match_the_python_api(shuffled, name, monkeypatch):
    monkeypatch.setattr(grouping, "SORTED_ROWS", 64)
    monkeypatch.setattr(grouping, "CHUNK_ROWS", 16)
    expected = write_lists(60, shuffled, name)
    ran = run(*COMMAND, "-o", "out.parquet", "--workers", 1)
    assert written() == expected
    assert ran.status == 1
    assert f"{sum(row[3] == 'infeasible' for row in expected)} infeasible" in ran.err


def test_worker_processes_give_the_same_lists_and_a_terminal_shows_progress():
    expected = write_lists(100)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    process = subprocess.Popen([PROGRAM, *COMMAND, "-o", "out.parquet", "--workers", "2"], stderr=terminal)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as reader, suppress(OSError):
        while piece := reader.read(4096):
            shown += piece
    assert process.wait() == 1
    assert written() == expected
    assert b"/100 [" in shown


def test_a_fault_that_a_worker_finds_leaves_the_old_output():
    Path("out.csv").write_text("yesterday")
    rows = "".join(f"u{number},a,1\n" for number in range(100))
    ran = rerank_text(f"list_id,id,score\n{rows}u99,a,2\n", {"k": 1}, "-o", "out.csv", "--workers", 2)
    assert ran.status == 2
    assert "list 'u99'" in ran.err
    assert Path("out.csv").read_text() == "yesterday"
    assert files() == ["out.csv", "policy.json", "scores.csv"]
    assert rerank_text(f"list_id,id,score\n{rows}u99,a,2\n", {"k": 1}, "--workers", 1).out == ""


def test_sigterm_leaves_no_file_and_no_worker(tmp_path):
    Path("scores.csv").write_text("list_id,id,score\n" + "".join(f"{number},a,1\n" for number in range(200_000)))
    Path("policy.json").write_text('{"k": 1}')
    arguments = [PROGRAM, "rerank", "scores.csv", "--policy", "policy.json", "-o", "out.csv", "--workers", "2"]
    with psutil.Popen(arguments, env={**os.environ, "TMPDIR": str(tmp_path)}) as process:
        wait_until(lambda: len(process.children(recursive=True)) >= 4)
        children = process.children(recursive=True)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 128 + signal.SIGTERM
    assert files() == ["policy.json", "scores.csv"]

    def ended(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(lambda: all(map(ended, children)))


def test_the_summary_and_the_exit_status():
    status, out, err = rerank_text(TWO_LISTS, {"k": 1, "constraints": [FLOOR]})
    assert (status, out) == (1, "list_id,rank,id,status\nu,1,b,optimal\nv,,,infeasible\n")
    assert "2 lists: 1 optimal, 1 infeasible.\n  list 'v': " in err
    assert "ME:tail" in err
    status, out, _ = rerank_text(TWO_LISTS, {"k": 1, "constraints": [FLOOR], "on_infeasible": "relax"})
    assert (status, out.splitlines()[-1]) == (0, "v,1,a,relaxed")


def test_a_cap_on_a_group_that_no_list_has_is_pointed_out():
    ran = rerank_text(TWO_LISTS, {"k": 1, "constraints": [{"type": "count", "groups": ["tail", "ads"], "max": 0}]})
    assert "No list has a candidate in: 'ads'." in ran.err


@pytest.mark.parametrize(
    ("row", "groups", "cause"),
    [
        ("v,c,3,Tail", ["tail"], "groups holds 'Tail', which a rule for 'tail' would miss"),
        ("v,c,3,cafe\u0301", ["caf\u00e9"], "would miss"),
        ('v,c,3,"new, ads"', ["ads"], "--separator 'groups=,' or --separator 'groups='"),
        ("", ["stock=0"], "the policy names 'stock=0', but there is no column 'stock'"),
        ("", ["dear"], "the policy names 'price', but there is no column 'price'"),
    ],
)
def test_an_exclusion_that_would_lapse_is_refused(row, groups, cause):
    defined = {"dear": {"attribute": "price", "gt": 5}} if groups == ["dear"] else {}
    ran = rerank_text(
        TWO_LISTS + row, {"k": 1, "groups": defined, "constraints": [{"type": "exclude", "groups": groups}]}
    )
    assert (ran.status, ran.out, cause in ran.err) == (2, "", True), ran.err


def test_labels_need_a_column_and_a_catalogue_needs_the_same_ids():
    policy = {"k": 1, "constraints": [{"type": "exclude", "groups": ["ads"]}]}
    assert "no --groups-column of labels among 'tags'" in rerank_text("list_id,id,score,tags\nu,7,1,ads", policy).err
    Path("items.csv").write_text("id,groups\n7,ads\n")
    ran = rerank_text("list_id,id,score\nu,7.0,1", policy, "--items", "items.csv")
    assert (ran.status, ran.out, "such as '7.0', is in the catalogue" in ran.err) == (2, "", True)


def test_a_label_may_hold_an_equals_sign():
    policy = {"k": 2, "constraints": [{"type": "exclude", "groups": ["promo=yes"]}]}
    assert "v,2" not in rerank_text(TWO_LISTS + "v,c,3,promo=yes", policy).out


def test_details_give_scores_original_ranks_and_missed_rules():
    ran = rerank_text(TWO_LISTS, {"k": 1, "constraints": [FLOOR], "on_infeasible": "relax"}, "--details")
    assert ran.out.splitlines() == [
        "list_id,rank,id,status,score,original_rank,missed,because",
        "u,1,b,optimal,1.0,2,,",
        "v,1,a,relaxed,2.0,1,ME:tail,",
    ]
    assert "1 missed 'ME:tail'" in ran.err


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_boosts_read_their_columns_and_days_count_from_each_lists_time(suffix):
    rows = [
        {"list_id": user, "id": item, "score": score, "listed": date(2020, 1, day), "time": datetime(2020, 1, now)}
        for user, now in [("soon", 12), ("later", 30)]
        for item, score, day in [("old", 2, 1), ("new", 1, 10)]
    ]
    (pyarrow.csv.write_csv if suffix == "csv" else pq.write_table)(pa.Table.from_pylist(rows), f"scores.{suffix}")
    policy = {"k": 1, "groups": {"fresh": {"attribute": "listed", "within_days": 7}}, "boosts": {"fresh": 5}}
    Path("policy.json").write_text(json.dumps(policy | {"explain": True}))
    ran = run("rerank", f"scores.{suffix}", "--policy", "policy.json", "--details")
    assert ran.out.splitlines()[1:] == ["soon,1,new,optimal,1.0,2,,boost:fresh", "later,1,old,optimal,2.0,1,,"]
    assert fairslate.rerank_frame(pa.Table.from_pylist(rows), policy)["id"].to_pylist() == ["new", "old"]


def test_the_items_own_times_are_not_taken_for_the_lists():
    text = "list_id,id,score,time,listed\nu,a,2,2020-01-01,2020-01-01\nu,b,1,2020-01-10,2020-01-10\n"

    def boosted(attribute):
        groups = {"fresh": {"attribute": attribute, "within_days": 7}}
        return rerank_text(text, {"k": 1, "groups": groups, "boosts": {"fresh": 5}, "time": "2020-01-12"})

    assert "u,1,b" in boosted("time").out
    assert "its rows have different times" in boosted("listed").err


def test_a_file_of_items_does_not_silence_a_stored_definition():
    Path("items.csv").write_text("id,stock\na,0\nb,1\n")
    policy = {"k": 1, "collection": "shop", "constraints": [{"type": "exclude", "groups": ["sold_out"]}]}
    assert "if the policy's collection defines that group" in rerank_text(TWO_LISTS, policy, "--items", "items.csv").err
    policy["groups"] = {"sold_out": {"attribute": "stock", "lte": 0}}
    assert "u,1,b" in rerank_text(TWO_LISTS, policy, "--items", "items.csv").out


def test_a_list_whose_rows_are_all_masked_is_empty():
    ran = rerank_text("list_id,id,score\nu,a,-inf\nv,a,1\n", {"k": 1})
    assert ran.out.splitlines()[1:] == ["u,,,optimal", "v,1,a,optimal"]
    assert "left out for a score of -inf: 1." in ran.err


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_a_containers_quota_limits_the_workers(files, expected, monkeypatch):
    Path("cpu").mkdir()
    for name, content in files.items():
        Path(name).write_text(content)
    monkeypatch.setattr(processes, "CGROUP", Path())
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert processes.cores() == expected


def test_output_formats():
    policy = {"k": 2, "constraints": [FLOOR]}
    for name in "out.tsv", "out.jsonl.gz", "out.run":
        rerank_text(TWO_LISTS, policy, "-o", name)
    assert Path("out.tsv").read_text().splitlines()[1:] == ["u\t1\ta\toptimal", "u\t2\tb\toptimal", "v\t\t\tinfeasible"]
    last = json.loads(gzip.decompress(Path("out.jsonl.gz").read_bytes()).splitlines()[-1])
    assert last == {"list_id": "v", "rank": None, "id": None, "status": "infeasible"}
    assert Path("out.run").read_text() == "u Q0 a 1 -1 fairslate\nu Q0 b 2 -2 fairslate\n"


def test_ids_stay_as_typed_and_formulas_stay_text():
    kept = ["007", "1e3", "-5", "+44", "1.10", "2027-01-02", "NULL", 'say "a,b"', "two\nlines", "9" * 25]
    formulas = ["=1+1", "@SUM(A1)", "-2+3", "+A1"]
    text = io.StringIO()
    csv.writer(text).writerows([("list_id", "id", "score"), *(("=u", item, 1) for item in kept + formulas)])

    def column(ran, name):
        return [row[name] for row in csv.DictReader(io.StringIO(ran.out))]

    ran = rerank_text(text.getvalue(), {"k": 20})
    assert column(ran, "id") == kept + [f"'{item}" for item in formulas]
    assert set(column(ran, "list_id")) == {"'=u"}
    assert "--verbatim" in ran.err
    assert column(rerank_text(text.getvalue(), {"k": 20}, "--verbatim"), "id") == kept + formulas


def test_a_carriage_return_in_an_id_starts_no_row():
    pq.write_table(pa.table({"list_id": ["u"], "id": ["a\r=1+1"], "score": [1]}), "scores.parquet")
    Path("policy.json").write_text('{"k": 1}')
    assert list(csv.reader(io.StringIO(run(*COMMAND).out, newline="")))[1:] == [["u", "1", "a\r=1+1", "optimal"]]


def test_a_catalogue_ranks_popularity_over_all_its_items_and_a_row_of_scores_wins():
    Path("items.csv").write_text("ID;Views;Groups\nz;900;\na;80,5;x\nb;9;x\nc;1;x\n")
    policy = {
        "k": 3,
        "groups": {"head": {"attribute": "views", "top_fraction": 0.5}},
        "constraints": [{"type": "exclude", "groups": ["head", "banned"]}],
    }
    ran = rerank_text(
        "list_id,id,score,groups\nu,a,4,\nu,b,3,\nu,c,2,banned\nu,new,1,\n", policy, "--items", "items.csv"
    )
    assert ran.out.splitlines()[1:] == ["u,1,b,optimal", "u,2,new,optimal"]
    assert "not in the catalogue: 1." in ran.err


@pytest.mark.parametrize(
    ("policy", "flags", "cause"),
    [
        ({}, [], "policy.json: k: this field is required"),
        ({"k": 1}, ["-o", "out.xlsx"], "out.xlsx: workbooks are not written"),
        ({"k": 1, "candidates": []}, [], "policy.json: unknown field 'candidates'"),
        ({"k": 1, "constraints": [{"type": "count", "by": "brand", "max": 1}]}, [], "no column 'brand'"),
        ({"k": 1, "collection": "films"}, [], "--data-dir"),
        ({"k": 1}, ["--groups-column", "tags"], "no column 'tags'"),
        ({"k": 1}, ["-o", "scores.csv"], "would replace one of the inputs"),
        ({"k": 1}, ["-o", "absent/out.csv"], "its folder does not exist"),
        ({"k": 1}, ["--encoding", "klingon"], "not a text encoding"),
    ],
)
def test_refusals(policy, flags, cause):
    ran = rerank_text(TWO_LISTS, policy, *flags)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err
    assert files() == ["policy.json", "scores.csv"]


def test_the_servers_limits_apply(monkeypatch):
    monkeypatch.setenv("FAIRSLATE_MAX_CANDIDATES", "1")
    assert "list 'u': 2 is above the limit of 1" in rerank_text(TWO_LISTS, {"k": 1}).err


def test_a_missing_extra_is_one_line_with_the_install_command(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: name != "pyarrow")
    assert rerank_text(TWO_LISTS, {"k": 1}) == (
        2,
        "",
        "fairslate: this needs the files extra: pip install 'fairslate[files]'\n",
    )
