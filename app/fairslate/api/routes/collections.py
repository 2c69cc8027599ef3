"""/collections. All of it may take long, and so runs in the bulk processes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi import Path as PathParameter

from fairslate.api.lanes import Lanes
from fairslate.api.routes import examples
from fairslate.api.routes.admission import Reading, Writing
from fairslate.api.routes.spec import StoredName, errors, takes, takes_items
from fairslate.api.routes.versions import Conditional, tagged, unless_known
from fairslate.api.transport.body import Body
from fairslate.api.transport.reply import Reply
from fairslate.api.transport.spool import spooled
from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.domain.preconditions import Precondition
from fairslate.service import collections
from fairslate.service.runtime import Runtime
from fairslate.wire.collections import (
    CollectionResponse,
    CollectionsResponse,
    Deletion,
    StoredItemResponse,
    Upload,
    WriteResponse,
    decode_deletion,
    read_json,
    read_ndjson,
)

NDJSON_TYPES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")

Language = Annotated[str | None, Query(description="For NDJSON, which has no such field.")]
ItemIdInPath = Annotated[
    str, PathParameter(alias="id", description="The item's id.", openapi_examples={"1": {"value": "1"}})
]
Store = Callable[[str, Upload, Runtime], WriteResponse]

router = APIRouter(prefix="/collections")
TAGS: Any = ["Collections"]


@router.put("/{name}", tags=TAGS, response_model=WriteResponse, **takes_items(examples.COLLECTION))
async def put_collection(
    name: StoredName, request: Request, lanes: Writing, precondition: Conditional, language: Language = None
) -> Reply:
    """Creates or replaces it, atomically and durably. Send a large one as NDJSON, gzipped if you like."""
    return await _upload(partial(collections.put_collection, precondition=precondition), name, request, lanes, language)


@router.get("/{name}", tags=TAGS, response_model=CollectionResponse, responses=errors(304, 412))
async def get_collection(name: StoredName, lanes: Reading, precondition: Conditional) -> Reply:
    with lanes.bulk:
        return await lanes.in_process(partial(_describe, name, precondition))


@router.post("/{name}/items", tags=TAGS, response_model=WriteResponse, **takes_items(examples.UPSERT))
async def upsert_items(
    name: StoredName, request: Request, lanes: Writing, precondition: Conditional, language: Language = None
) -> Reply:
    """Adds items, or replaces those with the same ids."""
    return await _upload(partial(collections.upsert_items, precondition=precondition), name, request, lanes, language)


@router.get("/{name}/items/{id:path}", tags=TAGS, response_model=StoredItemResponse)
def get_item(name: StoredName, item_id: ItemIdInPath, lanes: Reading) -> Reply:
    """The item as it is stored."""
    return Reply(collections.get_item(name, item_id, lanes.runtime()))


@router.post(
    "/{name}/items/delete", tags=TAGS, response_model=WriteResponse, **takes(Deletion, examples.DELETION, 403, 412)
)
async def delete_items(name: StoredName, request: Request, lanes: Writing, precondition: Conditional) -> Reply:
    body = await Body(request, lanes.settings).whole()
    with lanes.write:
        return await lanes.write_in_process(partial(_delete_items, name, body, precondition))


@router.get("", tags=TAGS, response_model=CollectionsResponse)
async def list_collections(lanes: Reading) -> Reply:
    with lanes.bulk:
        return await lanes.in_process(partial(_replied, collections.list_collections))


@router.delete("/{name}", tags=["Delete"], status_code=204, responses=errors(403, 412))
async def delete_collection(name: StoredName, lanes: Writing, precondition: Conditional) -> None:
    with lanes.write:
        await lanes.write_in_process(
            partial(_replied, partial(collections.delete_collection, precondition=precondition), name)
        )


async def _upload(store: Store, name: str, request: Request, lanes: Lanes, language: str | None) -> Reply:
    settings = lanes.settings
    is_ndjson = request.headers.get("content-type", "").partition(";")[0].strip().lower() in NDJSON_TYPES
    streamed = is_ndjson or settings.max_upload_bytes < settings.max_json_upload_bytes
    body = Body(request, settings, "max_upload_bytes" if streamed else "max_json_upload_bytes")
    lanes.write.check_room()
    async with spooled(body, settings.run_dir) as path:
        with lanes.write:
            return await lanes.write_in_process(partial(_store_file, store, name, Path(path), is_ndjson, language))


def _replied(function: Callable[..., object], *args: object) -> Reply:
    return Reply(function(*args))


def _describe(name: str, precondition: Precondition, runtime: Runtime) -> Reply:
    return unless_known("collection", collections.describe_collection(name, runtime), precondition)


def _delete_items(name: str, body: bytes, precondition: Precondition, runtime: Runtime) -> Reply:
    return tagged(collections.delete_items(name, decode_deletion(body, runtime.limits), runtime, precondition))


def _store_file(store: Store, name: str, path: Path, is_ndjson: bool, language: str | None, runtime: Runtime) -> Reply:
    with path.open("rb") as stream:
        upload = read_ndjson(stream, runtime.limits) if is_ndjson else read_json(stream, runtime.limits)
        if language and upload.language not in (None, language):
            raise InvalidRequestError(
                f"language: the body has {quoted(upload.language)} and the query {quoted(language)}"
            )
        return tagged(store(name, replace(upload, language=upload.language or language), runtime))
