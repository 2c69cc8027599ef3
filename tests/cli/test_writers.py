"""Files as particular programs and data sets write them, and the values that are read from them."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairslate.cli import load
from fairslate.offline.read import reader
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.items import ItemFile
from fairslate.offline.read.layout import Layout
from tests.cli.commands import run

CAP = {"k": 2, "constraints": [{"type": "count", "by": "genres", "max": 1}]}


@pytest.fixture
def loaded(monkeypatch):
    """What `load` would send to a server, by id; or its message."""

    def send(name, upload, *_):
        sent.update({item.id: {"text": item.text} | (item.attributes or {}) for item in upload.items})
        return {"written": 0, "name": name, "items": 0, "version": 0}

    def read(name, text, *flags):
        sent.clear()
        Path(name).write_text(text)
        ran = run("load", name, "--collection", "c", "--url", "unused", *flags)
        return ran.err if ran.status else {key: {n: v for n, v in item.items() if v} for key, item in sent.items()}

    sent = {}
    monkeypatch.setattr(load, "_send", send)
    return read


def ranked(name, policy, *flags):
    Path("policy.json").write_text(json.dumps(policy))
    ran = run("rerank", name, "--policy", "policy.json", *flags)
    return ran.err if ran.status else [line.split(",")[2] for line in ran.out.splitlines()[1:]]


def write(**files):
    for name, text in files.items():
        Path(name.replace("_", ".")).write_text(text)


def test_quotes_in_a_tsv_are_text_unless_they_quote(loaded):
    bare = 'id\ttext\tmaker\na\t"Tall vase\toak\nb\tRug\tash\nc\tShelf 40"\tfir\n'
    expected = {
        "a": {"text": '"Tall vase', "maker": "oak"},
        "b": {"text": "Rug", "maker": "ash"},
        "c": {"text": 'Shelf 40"', "maker": "fir"},
    }
    assert loaded("items.tsv", bare) == expected
    assert "--quote ''" in loaded("items.csv", bare.replace("\t", ","))
    assert loaded("items.csv", bare.replace("\t", ","), "--quote", "") == expected
    assert loaded("items.tsv", 'id\ttext\na\t"Big" rug\nb\t"open\n') == {
        "a": {"text": '"Big" rug'},
        "b": {"text": '"open'},
    }
    assert "--quote ''" in loaded("items.tsv", bare.replace("\tash", ""))
    assert loaded("items.tsv", 'id\ttext\tsize\na\t"Vase\t4"\n') == {"a": {"text": '"Vase', "size": '4"'}}
    quoted = 'id\ttext\na\t"Two\nlines"\nb\t"40"" shelf"\n'
    assert loaded("items.tsv", quoted) == {"a": {"text": "Two\nlines"}, "b": {"text": '40" shelf'}}


def test_backslashes_escape_only_where_the_usual_quoting_fails(loaded):
    assert loaded("items.csv", '"id";"text";"n"\n"01";"A \\"B\\"; C";\\N\n"02";"40\\"";3\n') == {
        "01": {"text": 'A "B"; C'},
        "02": {"text": '40"', "n": "3"},
    }
    assert loaded("items.csv", 'id,text\na,"C:\\temp\\"\n') == {"a": {"text": "C:\\temp\\"}}
    assert loaded("items.csv", "id,text\na,'it^'s, so'\n", "--quote", "'", "--escape", "^") == {
        "a": {"text": "it's, so"}
    }


@pytest.mark.parametrize(("delimiter", "flags"), [("::", []), ("\t", []), ("~", ["--delimiter", "~"])])
def test_a_file_without_a_header_is_given_one(loaded, delimiter, flags):
    text = "1#Dawn: Again, Later (1999)#Noir|War|Spy\n2#Dusk#Farce\n".replace("#", delimiter)
    assert "--columns A,B,C" in loaded("films.dat", text)
    assert loaded("films.dat", text, "--columns", "id,text,genres", *flags) == {
        1: {"text": "Dawn: Again, Later (1999)", "genres": ("Noir", "War", "Spy")},
        2: {"text": "Dusk", "genres": "Farce"},
    }
    assert loaded("films.dat", text, "--columns", "id,,genres", *flags)[2] == {"genres": "Farce"}


@pytest.mark.parametrize(
    ("two", "one"),
    [
        ("['noir', 'war']", "['war']"),
        ('["noir","war"]', "war"),
        ("['noir' 'war']", "['war']"),
        ("[np.str_('noir'), np.str_('war')]", "[np.str_('war')]"),
        ("('noir', 'war')", "('war',)"),
        ("{'noir', 'war'}", "{'war'}"),
        ("{noir,war}", "{war}"),
        ("[noir, war]", "[war]"),
        ('c("noir", "war")', "war"),
        ("[noir, war]", "war"),
        ("['noir', None, 'war']", "war"),
        ("[b'noir', b'war']", "[b'war']"),
        ("array(['noir', 'war'], dtype=object)", "array(['war'], dtype='<U3')"),
        ("frozenset({'noir', 'war'})", "frozenset({'war'})"),
        ("WrappedArray(noir, war)", "WrappedArray(war)"),
    ],
)
def test_a_list_in_a_cell_gives_its_members(loaded, two, one):
    two, one = (cell.replace('"', '""') for cell in (two, one))
    assert loaded("items.csv", f'id,genres\na,"{two}"\nb,"{one}"\nc,[]\n') == {
        "a": {"genres": ("noir", "war")},
        "b": {"genres": "war"},
        "c": {},
    }
    write(scores_csv=f'list_id,id,score,genres\nu,a,3,"{two}"\nu,b,2,"{one}"\nu,c,1,[]\n')
    assert ranked("scores.csv", CAP) == ["a", "c"]


def test_members_keep_their_commas_and_quotes_and_titles_their_brackets(loaded):
    text = """id\ttags\tcodes\ttitle\na\t['a, b', "it's", 'x\\'y']\t[1 22]\t[REC]\nb\tnan\t[3, 4]\t(500) Days\n"""
    items = loaded("items.tsv", text)
    assert items["a"] == {"tags": ("a, b", "it's", "x'y"), "codes": ("1", "22"), "title": "[REC]"}
    assert items["b"] == {"codes": ("3", "4"), "title": "(500) Days"}


def test_tuples_are_lists_but_intervals_and_objects_are_not(loaded):
    text = 'id\tcodes\tage\tmore\na\t(1, 2)\t[18,25]\t{"x": 1, "y": 2}\nb\t(2,)\t(25,35]\t\nc\tset()\t\t\n'
    assert loaded("items.tsv", text) == {
        "a": {"codes": ("1", "2"), "age": "[18,25]", "more": '{"x": 1, "y": 2}'},
        "b": {"codes": "2", "age": "(25,35]"},
        "c": {},
    }


def test_a_loss_in_parentheses_is_not_two_numbers(loaded):
    assert loaded("items.tsv", "id\tmargin\na\t(1,200)\nb\t30\n")["a"] == {"margin": "(1,200)"}


def test_two_values_are_not_taken_for_a_number_or_a_name(loaded):
    assert "--separator 'groups=,'" in loaded("items.csv", 'id,groups\na,"1,2"\nb,3\n')
    assert "--separator 'genres=;'" in loaded("items.csv", "id,genres\na,noir;war\nb,war;farce\n")


def test_commas_split_a_column_only_when_asked(loaded):
    text = 'id,genres,author\na,"noir, war","Roe, Ann"\nb,war,"Doe, Ann"\n'
    assert "--separator 'genres=,'" in loaded("items.csv", text)
    assert loaded("items.csv", text, "--separator", "genres=,")["a"] == {
        "genres": ("noir", "war"),
        "author": "Roe, Ann",
    }
    assert loaded("items.csv", text, "--separator", "genres=")["a"]["genres"] == "noir, war"
    assert "no column 'genre'" in loaded("items.csv", text, "--separator", "genres=,", "--separator", "genre=,")


@pytest.mark.parametrize("flags", [[], ["--decimal", "."], ["--decimal", ","]])
def test_a_title_like_a_number_stays_as_typed(loaded, flags):
    items = loaded("items.csv", 'id,title\na,Dawn\nb,"7,500"\nc,2.0\nd,TRUE\n', *flags)
    assert [item["title"] for item in items.values()] == ["Dawn", "7,500", "2.0", "TRUE"]


def test_a_price_with_a_currency_is_refused_by_every_command():
    groups = {"dear": {"attribute": "price", "gte": 20}}
    write(groups_json=json.dumps(groups), scores_csv="list_id,id,score\nu,a,1\n")
    write(items_tsv="id\tprice\na\t31.50 EUR\n")
    command = "load", "items.tsv", "--collection", "shop", "--data-dir", "data"
    assert "'31.50 EUR'" in run(*command, "--definitions", "groups.json").err
    policy = {"k": 1, "groups": groups, "constraints": [{"type": "exclude", "groups": ["dear"]}]}
    assert "'31.50 EUR'" in ranked("scores.csv", policy, "--items", "items.tsv")
    assert run(*command).status == 0
    assert "'31.50 EUR'" in ranked("scores.csv", policy | {"collection": "shop"}, "--data-dir", "data")


@pytest.mark.parametrize("zero", ["0", "0.0", "0.00", '"0,00"'])
def test_zero_is_zero_however_it_is_written(zero):
    write(scores_csv=f"list_id,id,score,stock\nu,a,2,{zero}\nu,b,1,10\n")
    assert ranked("scores.csv", {"k": 1, "constraints": [{"type": "exclude", "groups": ["stock=0"]}]}) == ["b"]


def test_variant_rows_merge_when_asked(loaded):
    text = "Handle,Title,Vendor,Size\ncap,Cap,Oak,S\nmug,Mug,Ash,\ncap,,,L\n"
    flags = "--id-column", "Handle", "--text-column", "Title"
    assert "--merge-rows" in loaded("items.csv", text, *flags)
    assert loaded("items.csv", text, *flags, "--merge-rows") == {
        "cap": {"text": "Cap", "Vendor": "Oak", "Size": ("S", "L")},
        "mug": {"text": "Mug", "Vendor": "Ash"},
    }


def test_tags_are_split_at_commas_and_labels_with_one_are_doubted(loaded):
    assert loaded("items.csv", 'id,Tags\na,"Summer, Linen"\n')["a"] == {"Tags": ("Summer", "Linen")}
    assert "--separator 'groups=,'" in loaded("items.csv", 'id,groups\na,"Summer, Linen"\n')


def test_a_list_that_a_rule_would_miss_is_found_however_late_it_comes(monkeypatch):
    monkeypatch.setattr(reader, "SAMPLE_ROWS", 1)
    write(scores_csv='list_id,id,score,genres\nu,a,1,noir\nu,b,2,"war; farce"\n')
    policy = {"k": 1, "constraints": [{"type": "exclude", "groups": ["genres=war"]}]}
    assert "--separator 'genres=;'" in ranked("scores.csv", policy)
    assert ranked("scores.csv", policy, "--separator", "genres=;") == ["a"]


@pytest.mark.parametrize(
    ("other", "warning"),
    [
        ("noir", None),
        ("Caf\u00e9", "holds both 'Caf\u00e9' and 'caf\u00e9', which count as two values."),
        ("noir|cafe\u0301", "(their accents are encoded differently), which count as two values."),
    ],
)
def test_values_that_differ_only_in_case_or_encoding_are_pointed_out(loaded, caplog, other, warning):
    text = f"list_id,id,score,genres\nu,a,2,caf\u00e9\nu,b,1,{other}\n"
    assert len(loaded("scores.csv", text)) == 2
    assert ranked("scores.csv", CAP) == ["a", "b"]
    assert [message.endswith(warning) for message in caplog.messages] == [True] * 2 * bool(warning)


def test_nanoseconds_are_read_alike_with_pandas_or_without():
    """Arrow gives them to pandas, and fails where that is not installed."""
    listed = pa.array([1_600_000_000_123_456_789], pa.timestamp("ns", "UTC"))
    pq.write_table(pa.table({"id": ["a"], "listed": listed}), "items.parquet")
    with ItemFile.open(Path("items.parquet"), Layout(), Wanted(), whole=True) as items:
        assert [item.attributes for item in items] == [{"listed": "2020-09-13 12:26:40.123456+00:00"}]


def test_columns_of_one_name_can_be_named_apart(loaded):
    text = "id,size,kind,size\na,1,x,2\n"
    assert "--columns" in loaded("items.csv", text)
    assert loaded("items.csv", text, "--columns", "id,size,kind,other")["a"] == {"size": "1", "kind": "x", "other": "2"}


@pytest.mark.parametrize("rows", ["a,1\nTotal,1\n", "a,1\nid,views\nb,2\n"])
def test_a_row_of_totals_or_a_second_header_is_no_item(loaded, rows):
    assert "looks like a header or a footer" in loaded("items.csv", f"id,views\n{rows}")


def test_recbole(loaded):
    write(x_inter="user_id:token\titem_id:token\trating:float\nu\t1\t5\nu\t2\t4\nu\t3\t3\n")
    items = "item_id:token\tgenres:token_seq\tstudio:token\n1\tNoir War\tBig Oak\n2\tWar\t\n3\tFarce\t\n"
    assert loaded("x.item", items, "--id-column", "item_id")[1] == {"genres": ("Noir", "War"), "studio": "Big Oak"}
    flags = "--list-id-column", "user_id", "--id-column", "item_id", "--score-column", "rating"
    assert ranked("x.inter", CAP, "--items", "x.item", *flags) == ["1", "3"]


def test_each_file_has_flags_of_its_own():
    write(scores_csv="list_id,film,score\nu,1,3\nu,2,2\nu,3,1\n", films_dat="1~War\n2~War\n3~Farce\n")
    flags = "--items", "films.dat", "--id-column", "film", "--columns", "items=key,genres", "--delimiter", "items=~"
    assert "--id-column items=NAME" in ranked("scores.csv", CAP, *flags)
    assert ranked("scores.csv", CAP, *flags, "--id-column", "items=key") == ["1", "3"]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_a_row_may_hold_a_whole_list(suffix):
    structs = [{"user": 1, "recommendations": [{"film": 8, "rating": 1.5}, {"film": 6, "rating": 2.5}]}]
    arrays = [{"user": 1, "film": [8, 6], "rating": [1.5, 2.5]}]
    ragged = [{"user": 1, "film": [8, 6], "rating": [1.5]}, {"user": 2, "film": [8], "rating": [1.5, 2.5]}]
    flags = "--list-id-column", "user", "--id-column", "film", "--score-column", "rating"
    Path("out").mkdir()
    Path("out/_SUCCESS").touch()
    for rows in structs, arrays, ragged:
        if suffix == "parquet":
            pq.write_table(pa.Table.from_pylist(rows), "out/part-0.snappy.parquet")
        else:
            Path("out/part-0.json").write_text("".join(json.dumps(row) + "\n" for row in rows))
        found = ranked("out", {"k": 2}, *flags)
        assert "arrays of one length" in found if rows is ragged else found == ["6", "8"]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
@pytest.mark.parametrize("form", ["arrays", "objects"])
def test_each_item_of_a_whole_list_has_its_own_values(suffix, form):
    ids, scores, genres = [7, 8, 9], [2, 3, 1], ["war", "war", "noir"]
    items = [{"id": i, "score": s, "attributes": {"genres": g}} for i, s, g in zip(ids, scores, genres, strict=True)]
    rows = {
        "arrays": [{"list_id": 1, "id": ids, "score": scores, "genres": genres, "seen": [4]}],
        "objects": [{"list_id": 0, "score": 0, "items": []}, {"list_id": 1, "score": 0, "items": items}],
    }[form]
    pq.write_table(pa.Table.from_pylist(rows), "lists.parquet")
    write(lists_jsonl="".join(json.dumps(row) + "\n" for row in rows))
    assert ranked(f"lists.{suffix}", CAP) == ["8", "9"]


def test_a_run_may_start_with_a_masked_item():
    write(x_run="u Q0 pad 0 -inf tag\nu Q0 a 1 0.5 tag\n")
    assert ranked("x.run", {"k": 2}) == ["a"]


def test_hive_partitions_are_columns():
    rows = {"list_id": ["u"] * 4, "id": [1, 2, 3, 4], "score": [4, 3, 2, 1], "genres": ["a/b", "a/b", None, None]}
    pq.write_to_dataset(pa.table(rows), "scores", ["list_id", "genres"])
    assert ranked("scores", CAP | {"k": 3}) == ["1", "3", "4"]
    assert ranked("scores", {"k": 1, "constraints": [{"type": "exclude", "groups": ["genres=a/b"]}]}) == ["3"]


def test_beir_and_what_trec_eval_accepts():
    documents = [{"_id": f"d{n}", "text": text, "metadata": {"site": text[0]}} for n, text in enumerate(["owl", "fox"])]
    write(
        corpus_jsonl="".join(json.dumps(each) + "\n" for each in documents),
        queries_jsonl='{"_id": "q", "text": "fox", "metadata": {}}\n',
        qrels_tsv="query-id\tcorpus-id\tscore\nq\td1\t1\n",
        trec_qrels="# by round\nq 0 d1 1\n",
        bm25_run="# a note\nq Q0 d0 1 2.0 tag and more\nq Q0 d1 2 1.0 tag\n",
        policy_json='{"k": 1, "constraints": [{"type": "ME", "groups": ["site=f"], "alpha": 0.5}]}',
    )
    tradeoff = "evaluate", "tradeoff", "bm25.run", "--items", "corpus.jsonl", "--policy", "policy.json", "--alphas", 1
    names = "--list-id-column=relevance=query-id", "--id-column=relevance=corpus-id", "--relevance-column=score"
    ran = run(*tradeoff, "--relevance", "qrels.tsv", *names)
    assert [line.split("|")[3].strip() for line in ran.out.splitlines()[2:]] == ["0.0000", "1.0000"]
    assert run(*tradeoff, "--relevance", "trec.qrels").out == ran.out
    files = "--items", "corpus.jsonl", "--queries", "queries.jsonl", "--run", "bm25.run"
    assert "| site | 1 " in run("evaluate", "predictors", *files, "--by", "site").out
