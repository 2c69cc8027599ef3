import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairslate
from tests.cli.commands import run

SHEET = "Catalogue\n\nID;Text;Groups;Price;Genre\n007;Red shoes;new;9,5;a|b\n7;Blue shoes;;120,25;b\nx;;new;;\n"


def load(text, *flags, name="items.csv"):
    Path(name).write_text(text)
    return run("load", name, *flags)


def test_a_sheet_reaches_a_running_server_by_its_folder_and_by_its_url(server):
    Path("groups.json").write_text('{"cheap": {"attribute": "price", "lt": 10}}')
    with fairslate.Client(server.url, trust_env=False) as client:
        for name, *way in ("loaded-here", "--data-dir", server.data_dir), ("loaded-there", "--url", server.url):
            assert load(SHEET, "--collection", name, "--definitions", "groups.json", *way).status == 0
            described = client.get_collection(name)
            assert described["attributes"] == {"price": {"9.5": 1, "120.25": 1}, "genre": {"a": 1, "b": 2}}
            assert (described["labels"], described["group_sizes"]) == ({"new": 2}, {"cheap": 1})
            assert client.predict_exposure("red", collection=name, by="price")["distribution"]["9.5"] == 1

            assert "it now has 4" in load("id\ny\nx\n", "--collection", name, "--upsert", *way).err
            refused = load("id\nq\nq\n", "--collection", name, *way)
            assert (refused.status, "items.csv: duplicate id 'q'" in refused.err) == (2, True)
            refused = load("id,price\nq,1\n,2\n", "--collection", name, "--definitions", "groups.json", *way)
            assert refused.err.startswith("fairslate: items.csv: id is empty")
            assert client.get_collection(name)["items"] == 4


@pytest.mark.parametrize(
    ("views", "flags", "cause"),
    [
        (
            '"1,900"',
            ["--definitions", "groups.json"],
            "views '1,900' is not a number such as 1234.5; name the decimal mark with --decimal",
        ),
        ("1\u00a0900", ["--definitions", "groups.json"], "name the decimal mark with --decimal"),
        ("#DIV/0!", ["--definitions", "groups.json"], "has the value '#DIV/0!'"),
    ],
)
def test_a_number_that_no_range_would_hold_is_refused(views, flags, cause):
    Path("groups.json").write_text('{"popular": {"attribute": "views", "gt": 100}}')
    ran = load(f"id,views\na,12.5\nb,{views}\n", "--collection", "films", "--data-dir", "data", *flags)
    assert (ran.status, cause in ran.err) == (2, True)


def test_codes_that_look_like_marked_thousands_stay_as_typed(server):
    sheet = "id;host;phone\na;192.168.100.200;415 555 123\n"
    assert load(sheet, "--collection", "codes", "--url", server.url).status == 0
    attributes = server.client.get("/collections/codes").json()["attributes"]
    assert attributes == {"host": {"192.168.100.200": 1}, "phone": {"415 555 123": 1}}


def test_numbers_are_the_same_values_and_ids_however_the_file_holds_them(server):
    """Text has no integers, pandas writes 1995 as 1995.0 beside a gap, and Parquet has narrower kinds of number."""
    Path("items.csv").write_text("id,views,year,rating\n10,5,1995.0,1.1\n9,5,,4.0\n")
    columns = {
        "id": [10, 9],
        "views": [5, 5],
        "year": pa.array([1995, None], pa.decimal128(6, 2)),
        "rating": pa.array([1.1, 4], pa.float32()),
    }
    pq.write_table(pa.table(columns), "items.parquet")
    with fairslate.Client(server.url, trust_env=False) as client:
        for file in "items.csv", "items.parquet":
            assert run("load", file, "--collection", file, "--url", server.url).status == 0
            attributes = client.get_collection(file)["attributes"]
            assert attributes == {"views": {"5": 2}, "year": {"1995": 1}, "rating": {"1.1": 1, "4": 1}}
            head = {"head": {"attribute": "views", "top_fraction": 0.5}}
            report = client.audit([{"id": 9, "score": 1}], collection=file, groups=head)
            assert report["groups"]["head"]["count"] == 1


def test_loading_again_keeps_the_definitions_and_the_language(server):
    Path("groups.json").write_text('{"cheap": {"attribute": "price", "lt": 10}}')
    for name, *way in ("again-here", "--data-dir", server.data_dir), ("again-there", "--url", server.url):
        load(SHEET, "--collection", name, "--definitions", "groups.json", "--language", "german", *way)
        assert load("id,price\na,1\nb,2\n", "--collection", name, *way).status == 0
        described = server.client.get(f"/collections/{name}").json()
        assert (described["language"], described["group_sizes"]) == ("german", {"cheap": 2})


def test_a_row_may_be_as_long_as_an_item():
    assert load("id,text\na," + "-" * 3_000_000 + "\n", "--collection", "long", "--data-dir", "data").status == 0


def test_lines_in_the_upload_format_give_what_an_upload_gives(server):
    items = [
        {
            "id": 1,
            "text": "one",
            "groups": ["a|b"],
            "attributes": {"brand": "A|B", "year": 1990.0, "sizes": [38, 39.5]},
        },
        {
            "id": "007",
            "attributes": {"brand": ["C", "D"], "year": 2001, "new": True, "day": "2027-01-02", "maker": "E|F"},
        },
    ]
    lines = "".join(json.dumps(item) + "\n" for item in items)
    assert load(lines, "--collection", "loaded-lines", "--url", server.url, name="items.jsonl").status == 0
    with fairslate.Client(server.url, trust_env=False) as client:
        client.put_collection("uploaded-lines", items)
        loaded, uploaded = (client.get_collection(f"{way}-lines") | {"name": ""} for way in ("loaded", "uploaded"))
    assert loaded == uploaded


def test_long_texts_beside_many_attributes_fit_in_memory():
    attributes = {f"a{number}": number for number in range(30)}
    Path("items.jsonl").write_text(
        "".join(json.dumps({"id": n, "text": "-" * 20_000, "attributes": attributes}) + "\n" for n in range(1000))
    )
    assert "Wrote 1,000 items" in run("load", "items.jsonl", "--collection", "long", "--data-dir", "data").err


def test_a_file_is_reranked_by_a_stored_policy_and_collection(server):
    load(SHEET, "--collection", "shoes", "--data-dir", server.data_dir)
    rules = [{"type": "exclude", "groups": ["genre=a"]}]
    server.client.put("/policies/shoes", json={"k": 1, "collection": "shoes", "constraints": rules}).raise_for_status()
    Path("policy.json").write_text('{"policy": "shoes"}')
    Path("scores.csv").write_text("list_id,id,score\nu,007,2\nu,7,1\n")
    ran = run("rerank", "scores.csv", "--policy", "policy.json", "--data-dir", server.data_dir)
    assert ran.out == "list_id,rank,id,status\nu,1,7,optimal\n"
