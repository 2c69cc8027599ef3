import io
import json

import pytest

from fairslate.catalog.catalog import Catalog
from fairslate.domain.errors import BodyTooLargeError, InvalidRequestError, LimitExceededError
from fairslate.domain.limits import Limits
from fairslate.service.collections import (
    delete_items,
    describe_collection,
    list_collections,
    put_collection,
    upsert_items,
)
from fairslate.service.runtime import Runtime
from fairslate.wire.collections import decode_deletion, read_json, read_ndjson

FILMS = {
    "items": [
        {"id": 1, "groups": ["new", "new"], "attributes": {"genre": ["drama", "comedy"], "views": 9}},
        {"id": "b", "attributes": {"genre": "drama", "views": 2}, "text": ""},
        {"id": "c"},
    ],
    "groups": {"head": {"attribute": "views", "top_fraction": 0.5}, "tail": {"not": "head"}},
}


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("data")) as opened:
        yield opened


@pytest.fixture
def runtime(catalog):
    runtime = Runtime(catalog=catalog)
    send(json.dumps(FILMS).encode(), runtime, read_json)
    return runtime


def send(body, runtime, read=read_ndjson, write=put_collection):
    return write("films", read(io.BytesIO(body), runtime.limits), runtime)


def test_a_collection_is_described(runtime):
    described = describe_collection("films", runtime)
    assert described == {
        "name": "films",
        "version": runtime.collection("films").version,
        "items": 3,
        "language": "english",
        "attributes": {"genre": {"drama": 2, "comedy": 1}, "views": {"2": 1, "9": 1}},
        "distinct_values": {"genre": 2, "views": 2},
        "labels": {"new": 1},
        "similar_names": [],
        "groups": FILMS["groups"],
        "group_sizes": {"head": 1, "tail": 2},
    }
    assert list_collections(runtime) == {"collections": [described]}


def test_deleting_the_items_that_a_group_needs_is_allowed(runtime):
    answer = delete_items("films", decode_deletion(b'{"ids": ["1", "b", "unknown"]}', runtime.limits), runtime)
    assert (answer["items"], answer["written"]) == (1, 2)
    described = describe_collection("films", runtime)
    assert (described["attributes"], described["group_sizes"]) == ({}, {"head": None, "tail": None})


def test_groups_may_be_defined_before_their_items(runtime):
    send(json.dumps(FILMS | {"items": []}).encode(), runtime, read_json)
    send(b'{"id": 1, "attributes": {"views": 1}}\n{"id": 2, "attributes": {"views": 2}}', runtime, write=upsert_items)
    assert describe_collection("films", runtime)["group_sizes"] == {"head": 1, "tail": 1}


def test_values_that_look_alike_stay_apart_and_are_pointed_out(runtime):
    send(
        b'{"id": 9, "groups": ["New"], "attributes": {"genre": [" drama", "\\uff44rama"]}}', runtime, write=upsert_items
    )
    assert describe_collection("films", runtime)["similar_names"] == [
        ["New", "new"],
        ["genre= drama", "genre=drama", "genre=\uff44rama"],
    ]


def test_5000_groups_are_all_described(runtime):
    send(b"\n".join(b'{"id": %d, "attributes": {"seller": %d}}' % (n, n) for n in range(5000)), runtime)
    assert len(describe_collection("films", runtime)["attributes"]["seller"]) == 5000


@pytest.mark.parametrize("body", [b'{"id":1}\n{"id":2}', b'\xef\xbb\xbf{"id":1}\r\n\r\n \t\n {"id":2} \r\n\r\n'])
def test_line_endings_blank_lines_and_a_bom_do_not_matter(runtime, body):
    send(body, runtime)
    assert list(runtime.collection("films").table.ids) == [1, 2]


@pytest.mark.parametrize("write", [put_collection, upsert_items])
@pytest.mark.parametrize(
    ("read", "body", "message"),
    [
        (read_ndjson, b'{"id":1}\n\n{"id":2', "line 3: .*truncated"),
        (read_ndjson, b'{"id":1}\n{"id":2,"attributes":{"a":NaN}}', "line 2: .*no NaN"),
        (read_ndjson, b'{"id":1}\n{"id":1.5}', r"line 2: id: .*\(got 1.5\)"),
        (read_ndjson, b'{"id":1}\n{"text":"a"}', "line 2: .*missing required field `id`"),
        (read_ndjson, b'{"id":1,"txt":"a"}', "line 1: unknown field 'txt'; did you mean 'text'"),
        (read_ndjson, b'{"id":1,"attributes":{"a":{"b":1}}}', "line 1: attributes"),
        (read_ndjson, b'{"id":1,"text":"caf\xe9"}', "line 1: .*UTF-8"),
        (read_ndjson, b'{"id":1}{"id":2}', "line 1: .*trailing"),
        (read_ndjson, b'\n{"id":7}\n\n\n{"id":8}\n\n{"id":"7"}\n\n', "line 7: duplicate id '7', first at line 2"),
        (read_ndjson, b'{"id":"%s"}' % (b"x" * 1001), "line 1: id: .* has 1001 bytes; the limit is 1000"),
        (read_ndjson, b"\n", "holds no item"),
        (read_ndjson, b'[{"id":1}]', "line 1: .*application/json"),
        (read_ndjson, b'{"items":[{"id":1}]}', "line 1: .*application/json"),
        (read_ndjson, b'\n{\n  "id":1\n}', "line 2: .*one whole item on each line"),
        (read_json, b"", "empty"),
        (read_json, b"{}", "items: this field is required"),
        (read_json, b'{"id":1}\n{"id":2}', "application/x-ndjson"),
        (read_json, b'{"text":"a","id":1}\n{"id":2}', "application/x-ndjson"),
        (read_json, b'{"items":[{"id":1},{"id":null}]}', r"items\[1\]: id: .*null"),
        (read_json, b'{"items":[{"id":1},{"id":1}]}', r"items\[1\]: duplicate id 1, first at items\[0\]"),
        (read_json, b'{"items":[],"language":"klingon"}', "'klingon'"),
        (read_json, b'{"items":[],"groups":{"a":{"not":"a"}}}', "cycle"),
        (read_json, b'{"items":[],"groups":{"a":7}}', "groups.a"),
        (read_json, b'{"items":[{"id":1}],"groups":{"a":{"attribute":"x","top_fraction":0.5}}}', "attribute 'x'"),
    ],
)
def test_a_refused_upload_says_where_and_changes_nothing(runtime, write, read, body, message):
    before = describe_collection("films", runtime)
    with pytest.raises(InvalidRequestError, match=message):
        send(body, runtime, read, write)
    assert describe_collection("films", runtime) == before


@pytest.mark.parametrize(
    ("limit", "needed", "read", "body"),
    [
        ("max_item_bytes", 9, read_ndjson, b'\xef\xbb\xbf{"id":10}\r\n{"id":1}'),
        ("max_item_bytes", 9, read_json, b'{"items":[{"id":10}]}'),
        ("max_json_upload_bytes", 12, read_json, b'{"items":[]}'),
        ("max_json_upload_items", 2, read_json, b'{"items":[{"id":1},{"id":2}]}'),
        ("max_attributes", 3, read_ndjson, b'{"id":9,"attributes":{"third":1}}'),
        ("max_group_definitions", 3, read_json, b'{"items":[],"groups":{"third":{"items":[]}}}'),
    ],
)
def test_limits(runtime, limit, needed, read, body):
    with pytest.raises((LimitExceededError, BodyTooLargeError), match=limit):
        send(body, Runtime(Limits(**{limit: needed - 1}), runtime.catalog), read, upsert_items)
    assert not send(body, Runtime(Limits(**{limit: needed}), runtime.catalog), read, upsert_items)["created"]


@pytest.mark.parametrize("filler", [b"x", b" ", b"\r"])
def test_an_endless_line_is_refused_without_being_read(filler):
    stream = io.BytesIO(filler * 10_000)
    with pytest.raises(LimitExceededError, match="line 1"):
        list(read_ndjson(stream, Limits(max_item_bytes=100)).items)
    assert stream.tell() < 200
