"""Creating, changing and describing collections. Every function here may take long."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from heapq import nsmallest
from typing import TYPE_CHECKING

from fairslate.domain.definitions import Definitions
from fairslate.domain.errors import InvalidRequestError, NotFoundError
from fairslate.domain.groups import Groups
from fairslate.domain.items import StoredItem
from fairslate.domain.limits import Limits
from fairslate.domain.preconditions import ALWAYS, Precondition
from fairslate.domain.spelling import look_alikes
from fairslate.service.policies import definitions_of, refuse_lapses
from fairslate.service.runtime import Runtime
from fairslate.wire.collections import CollectionResponse, CollectionsResponse, Deletion, Upload, WriteResponse
from fairslate.wire.requests import Policy

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection
    from fairslate.catalog.stored_collections import Collections, Written

MOST_VALUES_DESCRIBED = 10_000
MOST_VALUES_LISTED = 100


def put_collection(name: str, upload: Upload, runtime: Runtime, precondition: Precondition = ALWAYS) -> WriteResponse:
    if upload.groups:
        _refuse_lapses(name, upload.groups, runtime)
    return _report(_stored(name, runtime).put(name, upload, partial(_check, upload, runtime.limits), precondition))


def upsert_items(name: str, upload: Upload, runtime: Runtime, precondition: Precondition = ALWAYS) -> WriteResponse:
    return _report(_stored(name, runtime).upsert(name, upload, partial(_check, upload, runtime.limits), precondition))


def delete_items(name: str, request: Deletion, runtime: Runtime, precondition: Precondition = ALWAYS) -> WriteResponse:
    return _report(_stored(name, runtime).delete_items(name, request.ids, precondition))


def delete_collection(name: str, runtime: Runtime, precondition: Precondition = ALWAYS) -> None:
    _refuse_lapses(name, {}, runtime)
    _stored(name, runtime).delete(name, precondition)


def get_item(name: str, item_id: str, runtime: Runtime) -> StoredItem:
    return _stored(name, runtime).item(name, item_id)


def describe_collection(name: str, runtime: Runtime) -> CollectionResponse:
    return _describe(runtime.collection(name), MOST_VALUES_DESCRIBED)


def list_collections(runtime: Runtime) -> CollectionsResponse:
    described = []
    for name in runtime.catalog.collections.published.names() if runtime.catalog else ():
        with suppress(NotFoundError):  # It has just been deleted.
            described.append(_describe(runtime.collection(name), MOST_VALUES_LISTED))
    return {"collections": described}


def _stored(name: str, runtime: Runtime) -> Collections:
    return runtime.catalog_for("collection", name).collections


def _refuse_lapses(name: str, groups: Definitions, runtime: Runtime) -> None:
    def after_write(_: str, policy: Policy) -> Definitions:
        return {**groups, **policy.groups} if policy.collection == name else definitions_of(policy, runtime)

    refuse_lapses(runtime, after_write)


def _check(upload: Upload, limits: Limits, collection: Collection) -> None:
    limits.enforce("max_attributes", len(collection.table.attributes), "the collection's attribute names")
    limits.enforce("max_group_definitions", len(collection.groups), "groups")
    # An empty collection may define groups for the items to come.
    for name in upload.groups if collection.size else ():
        _size_of(name, collection)


def _report(written: Written) -> WriteResponse:
    collection = written.collection
    return {
        "name": collection.name,
        "version": collection.version,
        "items": collection.size,
        "written": written.items,
        "created": written.created,
    }


def _describe(collection: Collection, most_values: int) -> CollectionResponse:
    labels = collection.table.labels.sizes()
    attributes, distinct_values, similar_names = {}, {}, _similar(labels, "")
    for name, column in collection.table.attributes.items():
        sizes = column.sizes()
        attributes[name], distinct_values[name] = _commonest(sizes, most_values), len(sizes)
        similar_names += _similar(sizes, f"{name}=")
    group_sizes: dict[str, int | None] = dict.fromkeys(collection.groups)
    for name in group_sizes:
        with suppress(InvalidRequestError):  # The items that had its attribute may be gone.
            group_sizes[name] = _size_of(name, collection)
    return {
        "name": collection.name,
        "version": collection.version,
        "items": collection.size,
        "language": collection.language,
        "attributes": attributes,
        "distinct_values": distinct_values,
        "labels": _commonest(labels, most_values),
        "similar_names": similar_names[:MOST_VALUES_LISTED],
        "groups": {name: group.model_dump(exclude_none=True) for name, group in collection.groups.items()},
        "group_sizes": group_sizes,
    }


def _commonest(sizes: dict[str, int], most: int) -> dict[str, int]:
    return dict(nsmallest(most, sizes.items(), key=lambda entry: (-entry[1], entry[0])))


def _similar(values: Iterable[str], prefix: str) -> list[list[str]]:
    return sorted(sorted(prefix + value for value in alike) for alike in look_alikes(values))


def _size_of(group: str, collection: Collection) -> int | None:
    """None for a group by score. A resolver for each group, as one would keep a mask for every group."""
    groups = Groups(collection.table, {}, collection.table, collection.groups)
    size = int(groups.members(group).sum())
    return None if groups.unscored else size
