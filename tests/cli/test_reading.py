"""Every way of writing one table gives one result, and a table that cannot be read rightly is refused."""

import csv
import gzip
import io
import json
from pathlib import Path
from random import Random
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairslate.offline.read import delimited, records, tables
from fairslate.offline.read.layout import Layout
from tests.cli.commands import run

CLEAN = """list_id,id,score,groups,price,sale
u1,007,10.5,head,12.5,false
u1,b,9.75,head,1200.5,false
u2,007,1.5,head,12.5,false
u1,c,9.5,head,30,false
u1,é,0.5,new|tail,8.25,true
u2,é,-0.25,new|tail,8.25,true
u2,b,1.25,head,1200.5,false
u2,f,1,,,
"""
POLICY = {
    "k": 3,
    "groups": {"dear": {"attribute": "price", "gt": 1000}, "offer": {"attribute": "sale", "in": [True]}},
    "constraints": [
        {"type": "ME", "groups": ["tail", "offer"], "alpha": 0.25},
        {"type": "exclude", "groups": ["dear"]},
    ],
}
EXPECTED = """list_id,rank,id,status
u1,1,007,optimal
u1,2,é,optimal
u1,3,c,optimal
u2,1,007,optimal
u2,2,é,optimal
u2,3,f,optimal
"""
HEADER, _, BODY = CLEAN.partition("\n")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
RECORDS = [
    {
        **row,
        "score": float(row["score"]),
        "groups": row["groups"].split("|") if row["groups"] else None,
        "price": float(row["price"]) if row["price"] else None,
        "sale": json.loads(row["sale"] or "null"),
    }
    for row in csv.DictReader(io.StringIO(CLEAN))
]


def rerank(name, content=None, *flags):
    Path("policy.json").write_text(json.dumps(POLICY))
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return run("rerank", name, "--policy", "policy.json", *flags)


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def nested(record):
    return {name: record[name] for name in ("list_id", "id", "score", "groups")} | {
        "attributes": {"price": record["price"], "sale": record["sale"]}
    }


TEXTS = {
    "clean.csv": CLEAN,
    "it's [1]*.csv": CLEAN,
    "bom-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed-endings.csv": CLEAN.replace("\n", "\r\n", 3).rstrip(),
    "german.csv": GERMAN,
    "german-thousands.csv": GERMAN.replace("1200,5", "1.200,5"),
    "semicolons.csv": CLEAN.replace(",", ";"),
    "thousands.csv": CLEAN.replace("1200.5", '"1,200.5"'),
    "some-thousands.csv": CLEAN.replace("1200.5", '"1,200.5"', 1).replace("1200.5", '"1,200"'),
    "french.csv": GERMAN.replace("1200,5", "1\u202f200,5"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "tabs-decimal-commas.txt": GERMAN.replace(";", "\t"),
    "headers.csv": "List ID,ID,Score,GROUPS,Price,Sale\n" + BODY,
    "title.csv": 'sep=;\n"Scores, by ""list_id""\nand id";;\n\n;;;;;\n' + GERMAN,
    "empty-rows.csv": CLEAN.replace("\nu2", "\n\n,,,,,\n  \nu2"),
    "quoted-empty-rows.csv": CLEAN.replace("\nu2", '\n"","","",""," ",""\nu2'),
    "empty-edges.csv": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "short-row.csv": CLEAN.replace(",,,", ""),
    "padded.csv": CLEAN.replace(",", " , ").replace("|", " | "),
    "truths.csv": CLEAN.replace("true", "TRUE"),
    "unused-column.csv": f"{HEADER},notes\n" + BODY.replace("\n", ',"1,234\nx"\n'),
    "quoted.csv": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "colons.dat": CLEAN.replace(",", "::"),
    "same-twice.csv": "".join(f"{line},{line.rpartition(',')[2]}\n" for line in CLEAN.splitlines()),
    "unused-twice.csv": f"{HEADER},x,x\n" + BODY.replace("\n", ",1,2\n"),
    "masked.csv": CLEAN + "u1,pad,-inf,tail,1,true\nu2,pad,-Infinity,,,\n",
    "masked-german.csv": GERMAN + "u1;pad;-inf;tail;1;true\n",
    "masked.jsonl": lines([*RECORDS, {**RECORDS[3], "id": "pad", "score": float("-inf")}]),
    "spark.json": lines(
        {"list_id": user, "recommendations": [{**row, "list_id": user} for row in RECORDS if row["list_id"] == user]}
        for user in ("u1", "u2")
    ),
    "flat.jsonl": lines(RECORDS),
    "nested.txt": "\ufeff" + lines(map(nested, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=1),
    "zipped.csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_forms(name):
    assert rerank(name, TEXTS[name])[:2] == (0, EXPECTED)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (CLEAN.encode("cp1252"), ["--encoding", "cp1252"]),
        (CLEAN.encode("utf-16"), ["--encoding", "utf-16"]),
        (CLEAN.replace("|", "/"), ["--separator", "/"]),
        (GERMAN.replace("1200,5", "1.200"), ["--decimal", ","]),
        (
            "user,item,rating,tags,price,sale\n" + BODY,
            ["--list-id-column=user", "--id-column=item", "--score-column=rating", "--groups-column=tags"],
        ),
    ],
    ids=["cp1252", "utf-16", "separator", "decimal", "columns"],
)
def test_forms_that_need_a_flag(content, flags):
    assert rerank("scores.csv", content).status != 0
    assert rerank("scores.csv", content, *flags)[:2] == (0, EXPECTED)


@pytest.mark.parametrize("name", ["clean.csv", "unused-column.csv", "empty-rows.csv", "quoted.csv", "flat.jsonl"])
def test_rows_that_cross_blocks(name, monkeypatch):
    monkeypatch.setattr(tables, "HEADER_WITHIN_LINES", 1)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    monkeypatch.setattr(records, "BLOCK_CHARACTERS", 4)
    assert rerank(name, TEXTS[name])[:2] == (0, EXPECTED)


def test_the_quick_parser_takes_only_what_the_strict_one_reads_alike():
    random, taken = Random(0), 0
    dialect = delimited.Dialect(Layout(), ["a", "b"], ",", '"', None)
    pieces = ['"', ",", "\n", " ", "x", '"x"', 'x,"y"\n', '"",']
    for block in {"".join(random.choices(pieces, k=random.randint(1, 6))) for _ in range(3000)}:
        if quick := dialect._at_once(block):
            taken += 1
            read = quick, dialect._row_by_row(block, (), 0)
            first, second = ([delimited._trimmed(column).to_pylist() for column in columns] for columns, _ in read)
            assert first == second, block
    assert taken > 100


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode())))
    assert rerank("-")[:2] == (0, EXPECTED)


def test_parquet_types_and_folders():
    table = pa.Table.from_pylist(RECORDS)
    category = pa.dictionary(pa.int32(), pa.string())
    kinds = [category, pa.large_string(), pa.float32(), pa.large_list(pa.string()), pa.decimal128(8, 2), pa.bool_()]
    table = table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))
    pq.write_table(table, "scores.parquet", row_group_size=3)
    Path("parts").mkdir()
    for number, part in enumerate([table[:0], table[:3], table[3:]]):
        pq.write_table(part, f"parts/{number}.parquet")
    assert rerank("scores.parquet")[:2] == rerank("parts")[:2] == (0, EXPECTED)
    pq.write_table(table, "scores.parquet.gzip", compression="gzip")
    assert rerank("scores.parquet.gzip")[:2] == (0, EXPECTED)


def test_uuids_in_parquet_are_ids():
    user, item = UUID(int=2**127), UUID(int=255)
    ids = {name: pa.array([value.bytes], pa.uuid()) for name, value in [("list_id", user), ("id", item)]}
    pq.write_table(pa.table({**ids, "score": [1]}), "scores.parquet")
    Path("policy.json").write_text('{"k": 1}')
    assert run("rerank", "scores.parquet", "--policy", "policy.json").out.endswith(f"{user},1,{item},optimal\n")


def test_dictionaries_that_differ_by_row_group_and_hold_unused_or_repeated_values():
    table = pa.Table.from_pylist([{**row, "groups": "|".join(row["groups"] or ()) or None} for row in RECORDS])
    codes = [[2, 0][row["list_id"] == "u2"] for row in RECORDS]
    codes[1] = 3
    table = table.set_column(0, "list_id", pa.DictionaryArray.from_arrays(codes, ["u2", "nobody", "u1", "u1"]))
    for rows in 3, 100:
        pq.write_table(table, "scores.parquet", row_group_size=rows)
        assert rerank("scores.parquet")[:2] == (0, EXPECTED)


def test_a_trec_run_takes_its_groups_from_a_catalogue():
    Path("items.jsonl").write_text(lines({row["id"]: nested(row) for row in RECORDS}.values()))
    trec = "".join(f"{row['list_id']}  Q0\t{row['id']} 0 {row['score']} tag\r\n\n" for row in RECORDS)
    assert rerank("bm25.txt", trec, "--items", "items.jsonl")[:2] == (0, EXPECTED)


REFUSALS = {
    "empty.csv": ("", "it is empty"),
    "header.csv": (HEADER, "it has no rows"),
    "column.csv": (CLEAN.replace("score", "rating"), "no column 'score' among 'groups', 'id', 'list_id', 'price', 'ra"),
    "twice.csv": (CLEAN.replace("sale\n", "sale,score\n"), "two columns are called 'score' and differ"),
    "joined.csv": (CLEAN.replace("u1,b", 'u1,"b').replace("u1,c", 'u1,c"'), "line 3: a quote here joins"),
    "after-quote.csv": (CLEAN.replace("u1,b", 'u1,"b"c'), "line 3: ',' expected"),
    "glued.run": ("u Q0 a 1 0.5 tagu Q0 b 2 0.4 tag\n", "a TREC line has 6 fields"),
    "word.csv": (
        CLEAN.replace("9.75", "n/a"),
        "score 'n/a' is not a number such as 1234.5 (in the row with list_id 'u1'",
    ),
    "nan.csv": (CLEAN.replace("9.75", "NaN"), "list 'u1': candidates[1].score: nan (id 'b')"),
    "no-score.csv": (CLEAN.replace("9.75", ""), "score is empty (in the row with list_id 'u1', id 'b'"),
    "no-list.csv": (CLEAN.replace("u1,b", ",b"), "list_id is empty (in the row with id 'b'"),
    "repeat.csv": (CLEAN.replace("u1,c", "u1,b"), "list 'u1': candidates[2].id: duplicate id 'b'"),
    "padded-repeat.csv": (CLEAN.replace("u1,c", "u1,b "), "list 'u1': candidates[2].id: duplicate id 'b'"),
    "bare-comma.csv": ("Title\n" + CLEAN.replace("9.75", "9,75"), "line 4: 7 cells under 6 headers"),
    "two-marks.csv": (GERMAN.replace("9,75", "9.750"), "score '9.750' is not a number such as 1234,5"),
    "two-readings.csv": ("list_id;id;score\nu;a;1.234\nu;b;999\n", "'1.234' could be 1.234 or 1234"),
    "two-readings.tsv": ("list_id\tid\tscore\nu\ta\t1,234\nu\tb\t999\n", "'1,234' could be 1.234 or 1234"),
    "currency.csv": (CLEAN.replace("1200.5", "$1200.5"), "'price' has the value '$1200.5'"),
    "latin.csv": (CLEAN.encode("cp1252"), "--encoding cp1252"),
    "broken.jsonl": (lines(RECORDS[:2]) + "{oops\n", "line 3 is not one JSON object"),
    "short.run": ("u Q0 a 1 0.5 tag\nu Q0 b 2\n", "a TREC line has 6 fields"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "not a whole gzip file"),
    "damaged.csv.gz": (gzip.compress(b"", mtime=0)[:10] + b"\xff" * 20, "not a whole gzip file"),
    "open-quote.csv": (CLEAN.replace("30,false", '30,"false'), "line 5: "),
    "text.parquet": (CLEAN, "Parquet"),
    "book.xlsx": (b"PK", "save the sheet as CSV"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals_name_the_file_and_the_cause_in_one_line(name):
    content, cause = REFUSALS[name]
    status, out, err = rerank(name, content)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith(f"fairslate: {name}: ")
    assert cause in err
