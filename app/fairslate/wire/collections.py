"""What is sent to a collection, and what is said about one."""

import codecs
import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Annotated, Any, TypedDict

import msgspec
from pydantic import Field

from fairslate.domain.definitions import GroupDefinition
from fairslate.domain.errors import BodyTooLargeError, InvalidRequestError, LimitExceededError, quoted
from fairslate.domain.items import ItemId, StoredItem
from fairslate.domain.limits import Limits
from fairslate.domain.schema import Name, Schema, documented_as
from fairslate.wire.bodies import refuse_long_fields
from fairslate.wire.decoding import Counted, Envelope, decode_json, refuse_bulk, refuse_long_list, validated

# PostgreSQL cannot index a much longer key.
LONGEST_ID_BYTES = 1_000

_NOT_AN_ITEM = re.compile(rb'\s*(\[|\{\s*($|"items"|"language"))')


class UploadOptions(Schema):
    groups: dict[Name, GroupDefinition] = Field(default_factory=dict, description="Group definitions by name.")
    language: Name | None = Field(
        None, description="A Snowball stemmer's name, or `none`. Default: as before, or `english`."
    )


class UploadBody(UploadOptions):
    items: Annotated[Any, documented_as(list[StoredItem])]


StoredItemResponse = Annotated[Any, documented_as(StoredItem)]


class Deletion(Schema):
    ids: Annotated[list[ItemId], Field(fail_fast=True)] = Field(description="Ids that are not stored are ignored.")


class WriteResponse(TypedDict):
    """`items` is the collection's size now, and `written` how many items this request stored or deleted."""

    name: str
    version: int
    items: int
    written: int
    created: bool


class CollectionResponse(TypedDict):
    """`attributes` and `labels` give the number of items with each value, for the commonest values.

    `distinct_values` counts all of an attribute's values. A defined group that cannot be resolved has a null size.
    `similar_names` lists groups that are apart only by case, surrounding space or Unicode form, often by mistake.
    """

    name: str
    version: int
    items: int
    language: str
    attributes: dict[str, dict[str, int]]
    distinct_values: dict[str, int]
    labels: dict[str, int]
    similar_names: list[list[str]]
    groups: dict[str, dict[str, Any]]
    group_sizes: dict[str, int | None]


class CollectionsResponse(TypedDict):
    collections: list[CollectionResponse]


@dataclass(frozen=True)
class Upload:
    """`items` is read once, and may raise as it is read. `place_of` says where the nth item stood, for messages."""

    items: Iterable[StoredItem]
    language: str | None = None
    groups: dict[str, GroupDefinition] = field(default_factory=dict)
    place_of: Callable[[int], str] = "items[{}]".format


class _CountedItems(msgspec.Struct):
    items: list[Counted] = []


_envelope = Envelope(items=list[msgspec.Raw], groups=msgspec.Raw, language=str | None)
_any_decoder = msgspec.json.Decoder()
_item_decoder = msgspec.json.Decoder(StoredItem)
_deletion_envelope = Envelope(Deletion)


def read_json(stream: IO[bytes], limits: Limits) -> Upload:
    body = stream.read(limits.max_json_upload_bytes + 1)
    if len(body) > limits.max_json_upload_bytes:
        raise BodyTooLargeError(
            f"a JSON upload is above the limit of {limits.max_json_upload_bytes} bytes (max_json_upload_bytes); "
            "send one item a line as application/x-ndjson"
        )
    refuse_long_list(body, _CountedItems, "items", "max_json_upload_items", limits)
    try:
        fields = _envelope.fields(body)
    except InvalidRequestError as error:
        if not error.detail.startswith(tuple(f"unknown field {name!r}" for name in StoredItem.__struct_fields__)):
            raise
        raise InvalidRequestError(
            'the body starts with an item: send {"items": [...]}, or one item a line as application/x-ndjson'
        ) from None
    if "items" not in fields:
        raise InvalidRequestError("items: this field is required")
    entries = fields.pop("items")
    limits.enforce("max_json_upload_items", len(entries), "items")
    if "groups" in fields:
        groups = bytes(fields["groups"])
        limits.enforce("max_body_bytes", len(groups), "groups, in bytes")
        refuse_bulk(groups, limits)
        fields["groups"] = decode_json(groups, _any_decoder)
    refuse_long_fields(fields, limits)
    options = validated(UploadOptions, fields)
    return Upload(decoded_items(map(bytes, entries), Upload.place_of, limits), options.language, options.groups)


def read_ndjson(stream: IO[bytes], limits: Limits) -> Upload:
    """Only one line is in memory at a time. Blank lines are skipped."""
    blanks = _BlankLines()

    def lines() -> Iterator[bytes]:
        count = 0
        while line := stream.readline(limits.max_item_bytes + len(codecs.BOM_UTF8 + b"\r\n")):
            content = line.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n").removesuffix(b"\r")
            if len(content) <= limits.max_item_bytes and not content.strip():
                blanks.add(count)
            elif not count and _NOT_AN_ITEM.match(content):
                raise InvalidRequestError(
                    f"{blanks.place_of(0)}: NDJSON has one whole item on each line; "
                    'send {"items": [...]} as application/json instead'
                )
            else:
                count += 1
                yield content
        if not count:  # More often a pipeline that failed than a wish to lose every item.
            raise InvalidRequestError('the body holds no item; to store none, send {"items": []} as JSON')

    return Upload(decoded_items(lines(), blanks.place_of, limits), place_of=blanks.place_of)


def decode_deletion(body: bytes, limits: Limits) -> Deletion:
    refuse_bulk(body, limits)
    return validated(Deletion, _deletion_envelope.fields(body))


class _BlankLines:
    """Remembers each run of blank lines, which is enough to give any item's line."""

    def __init__(self) -> None:
        self._items_before = array("q", [0])
        self._blanks_so_far = array("q", [0])

    def add(self, items_before: int) -> None:
        if self._items_before[-1] != items_before:
            self._items_before.append(items_before)
            self._blanks_so_far.append(self._blanks_so_far[-1])
        self._blanks_so_far[-1] += 1

    def place_of(self, item: int) -> str:
        return f"line {1 + item + self._blanks_so_far[bisect_right(self._items_before, item) - 1]}"


def decoded_items(entries: Iterable[bytes], place_of: Callable[[int], str], limits: Limits) -> Iterator[StoredItem]:
    attributes: set[str] = set()
    for place, entry in enumerate(entries):
        try:
            if len(entry) > limits.max_item_bytes:
                raise LimitExceededError(
                    f"the item is above the limit of {limits.max_item_bytes} bytes (max_item_bytes)"
                )
            item = decode_json(entry, _item_decoder)
            if (size := len(str(item.id).encode())) > LONGEST_ID_BYTES:
                raise LimitExceededError(f"id: {quoted(item.id)} has {size} bytes; the limit is {LONGEST_ID_BYTES}")
            if item.attributes and not attributes.issuperset(item.attributes):
                attributes.update(item.attributes)
                limits.enforce("max_attributes", len(attributes), "attribute names")
        except InvalidRequestError as error:
            detail = error.detail.removeprefix("body: ").replace("at line 1 column", "at column")
            raise type(error)(f"{place_of(place)}: {detail}") from None
        yield item
