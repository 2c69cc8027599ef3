"""A file of items, put into a collection here or on a server."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from tqdm import tqdm

from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.limits import Limits
from fairslate.offline.read.attributes import Wanted
from fairslate.offline.read.items import ItemFile
from fairslate.offline.read.layout import Layout
from fairslate.offline.read.tables import naming
from fairslate.offline.run.store import Store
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
    with ItemFile.open(path, layout, Wanted.of(groups, groups), with_text=True, whole=True) as items:
        layout.refuse_stray_separators([*items.table.parts.values(), *items.table.others])
        with tqdm(items, total=items.table.size, unit=" items", disable=None, leave=False) as progress:
            yield Upload(decoded_items(map(msgspec.json.encode, progress), _row, limits), language, groups, _row)


def store_here(name: str, upload: Upload, upsert: bool, store: Store, limits: Limits) -> WriteResponse:
    with store.open(create=not upsert) as catalog:
        return (upsert_items if upsert else put_collection)(name, upload, Runtime(limits, catalog))


def _row(place: int) -> str:
    return f"item {place + 1:,}"
