"""A file of items, put into a collection here or on a server."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from tqdm import tqdm

from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.limits import Limits
from fairslate.offline.read.attributes import measured_by
from fairslate.offline.read.items import ItemFile
from fairslate.offline.read.layout import Layout
from fairslate.offline.read.tables import naming, require_named
from fairslate.offline.run.store import Store
from fairslate.sdk.arguments import encode
from fairslate.service.collections import put_collection, upsert_items
from fairslate.service.runtime import Runtime
from fairslate.wire.collections import Upload, UploadOptions, WriteResponse, decoded_items
from fairslate.wire.decoding import decode_json, validated


@contextmanager
def open_upload(
    path: Path, layout: Layout, language: str | None, definitions: Path | None, limits: Limits
) -> Iterator[Upload]:
    groups = {}
    if definitions:
        with naming(definitions, InvalidRequestError):
            fields = {"groups": decode_json(definitions.read_bytes(), msgspec.json.Decoder())}
            groups = validated(UploadOptions, fields).groups
    with ItemFile.open(path, layout, measured=measured_by(groups.values())) as items:
        for part in "groups", "text":
            require_named(layout, part, items.table)
        with tqdm(items, total=items.table.count(), unit=" items", disable=None, leave=False) as progress:
            yield Upload(decoded_items(map(encode, progress), _row, limits), language, groups, _row)


def store_here(name: str, upload: Upload, upsert: bool, store: Store, limits: Limits) -> WriteResponse:
    with store.open(create=not upsert) as catalog:
        return (upsert_items if upsert else put_collection)(name, upload, Runtime(limits, catalog))


def send(name: str, upload: Upload, upsert: bool, url: str, key: str | None) -> WriteResponse:
    from fairslate.sdk.client import Client

    items: Any = upload.items  # they encode as the objects that the client expects
    groups = {group: definition.model_dump(exclude_unset=True) for group, definition in upload.groups.items()}
    with Client(url, api_key=key) as client:
        try:
            if upsert:
                return client.upsert_items(name, items, groups=groups or None)
            return client.put_collection(name, items, language=upload.language, groups=groups or None)
        except InvalidRequestError as error:
            error.detail = re.sub(r"(^|first at )line (?=\d)", r"\1item ", error.detail)  # not the file's lines
            raise


def _row(place: int) -> str:
    return f"item {place + 1:,}"
