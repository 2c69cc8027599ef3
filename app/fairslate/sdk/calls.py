"""Each HTTP operation, described once for both clients."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Unpack
from urllib.parse import quote

import msgspec

from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.sdk.arguments import (
    CandidatesLike,
    Fields,
    FrontierFields,
    Ids,
    PredictFields,
    Query,
    RerankFields,
    encode,
    encode_each,
    encode_fields,
)

if TYPE_CHECKING:
    from fairslate.wire.collections import CollectionResponse, CollectionsResponse, WriteResponse
    from fairslate.wire.contracts import ExposureResponse, ProgressResponse, WantedResponse
    from fairslate.wire.policies import PoliciesResponse
    from fairslate.wire.prediction import PredictResponse
    from fairslate.wire.responses import AuditResponse, BatchResponse, FrontierResponse, RerankResponse


UPLOAD_PIECE_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class Call[Answer]:
    method: str
    path: str
    body: bytes | Iterator[bytes] | None = None  # JSON, or a stream of JSON lines
    params: Mapping[str, Any] = field(default_factory=dict)
    if_version: int | None = None  # write only over this version; 0 stands for a name that does not exist
    slow: bool = False  # indexing takes as long as it takes


def rerank(
    candidates: CandidatesLike, *, collection: str | None = None, **fields: Unpack[RerankFields]
) -> Call[RerankResponse]:
    """The best list of k candidates that meets every constraint; raises `InfeasibleError` when there is none."""
    return Call("POST", "/rerank", encode_fields(fields, candidates=candidates, collection=collection))


def rerank_batch(
    requests: Iterable[Fields], *, collection: str | None = None, **defaults: Unpack[RerankFields]
) -> Call[BatchResponse]:
    """Many lists in one request. A failed entry holds its error and raises nothing."""
    shared = {**defaults, "collection": collection} if collection else defaults
    entries = [msgspec.Raw(encode(request)) for request in requests]
    return Call("POST", "/rerank/batch", encode({"requests": entries, "defaults": msgspec.Raw(encode(shared))}))


def audit(
    candidates: CandidatesLike, *, collection: str | None = None, **fields: Unpack[RerankFields]
) -> Call[AuditResponse]:
    """Report on the candidates in the order given, without solving."""
    return Call("POST", "/audit", encode_fields(fields, candidates=candidates, collection=collection))


def frontier(
    candidates: CandidatesLike | None = None, *, collection: str | None = None, **fields: Unpack[FrontierFields]
) -> Call[FrontierResponse]:
    """The utility kept and the shares reached at each alpha, for one list or for a sample of `requests`."""
    return Call("POST", "/frontier", encode_fields(fields, candidates=candidates, collection=collection))


def predict_exposure(
    query: Query, *, collection: str | None = None, **fields: Unpack[PredictFields]
) -> Call[PredictResponse]:
    """How a search of the collection, or of `documents`, would share exposure among groups."""
    return Call("POST", "/predict-exposure", encode_fields(fields, query=query, collection=collection))


def put_collection(
    name: str,
    items: Iterable[Fields],
    *,
    language: str | None = None,
    groups: Mapping[str, Fields] | None = None,
    if_version: int | None = None,
) -> Call[WriteResponse]:
    """Create or replace a collection. Items are streamed, unless `groups` makes one JSON body necessary."""
    return _upload("PUT", _path("collections", name), items, language, groups, if_version)


def upsert_items(
    name: str, items: Iterable[Fields], *, groups: Mapping[str, Fields] | None = None, if_version: int | None = None
) -> Call[WriteResponse]:
    """Add items to a collection, or replace those with the same ids."""
    return _upload("POST", f"{_path('collections', name)}/items", items, None, groups, if_version)


def delete_items(name: str, ids: Ids, *, if_version: int | None = None) -> Call[WriteResponse]:
    return Call(
        "POST", f"{_path('collections', name)}/items/delete", encode({"ids": ids}), if_version=if_version, slow=True
    )


def get_collection(name: str) -> Call[CollectionResponse]:
    return Call("GET", _path("collections", name))


def get_item(name: str, item_id: str | int) -> Call[dict[str, Any]]:
    escaped = quote(str(item_id), safe="").replace(".", "%2E")  # or ".." would be a step up the path
    return Call("GET", f"{_path('collections', name)}/items/{escaped}")


def list_collections() -> Call[CollectionsResponse]:
    return Call("GET", "/collections")


def delete_collection(name: str, *, if_version: int | None = None) -> Call[None]:
    return Call("DELETE", _path("collections", name), if_version=if_version)


def put_policy(name: str, policy: Fields, *, if_version: int | None = None) -> Call[dict[str, Any]]:
    """Store a new version. With `if_version`, do so only if that is still the latest; with 0, only if it is new."""
    return Call("PUT", _path("policies", name), encode(policy), if_version=if_version)


def get_policy(name: str, *, version: int | None = None) -> Call[dict[str, Any]]:
    return Call("GET", _path("policies", name), params={"version": version})


def list_policies() -> Call[PoliciesResponse]:
    return Call("GET", "/policies")


def delete_policy(name: str, *, if_version: int | None = None) -> Call[None]:
    return Call("DELETE", _path("policies", name), if_version=if_version)


def put_contract(name: str, contract: Fields, *, if_version: int | None = None) -> Call[dict[str, Any]]:
    """Store or change a contract, whose `start` and `end` may be datetimes with a time zone."""
    return Call("PUT", _path("contracts", name), encode(contract), if_version=if_version)


def get_contract(
    name: str, *, at: datetime | str | None = None, limit: int | None = None, offset: int | None = None
) -> Call[dict[str, Any]]:
    """The contract and its accounts, the worst first, in the present period or that of `at`."""
    return Call("GET", _path("contracts", name), params={"at": _instant(at), "limit": limit, "offset": offset})


def get_progress(
    name: str, *, at: datetime | str | None = None, groups: Sequence[str] | None = None
) -> Call[ProgressResponse]:
    """A contract's delivery against its schedule, through a period."""
    return Call("GET", f"{_path('contracts', name)}/progress", params={"at": _instant(at), "group": groups})


def list_contracts(*, accounts: int | None = None) -> Call[dict[str, Any]]:
    """Each contract, with so many of its worst accounts: 10 by default."""
    return Call("GET", "/contracts", params={"accounts": accounts})


def delete_contract(name: str, *, if_version: int | None = None) -> Call[None]:
    return Call("DELETE", _path("contracts", name), if_version=if_version)


def get_wanted(policy: str, *, limit: int | None = None) -> Call[WantedResponse]:
    """The groups of which a first stage should retrieve more, the neediest first."""
    return Call("GET", f"{_path('policies', policy)}/wanted", params={"limit": limit})


def report_exposure(
    policy: str,
    by: str,
    *,
    start: datetime | str | None = None,
    end: datetime | str | None = None,
    interval: Literal["hour", "day", "week", "month"] | None = None,
    time_zone: str | None = None,
    version: int | None = None,
) -> Call[ExposureResponse]:
    """The impressions and exposure of each value of an attribute in the policy's `report_by`."""
    when = {"from": _instant(start), "to": _instant(end), "interval": interval, "time_zone": time_zone}
    return Call("GET", "/reports/exposure", params={"policy": policy, "by": by, "version": version, **when})


def _instant(moment: datetime | str | None) -> str | None:
    return moment.isoformat() if isinstance(moment, datetime) else moment


def _upload(
    method: str,
    path: str,
    items: Iterable[Fields],
    language: str | None,
    groups: Mapping[str, Fields] | None,
    if_version: int | None,
) -> Call[WriteResponse]:
    if groups is not None or (isinstance(items, list) and not items):
        fields = {"items": list(map(msgspec.Raw, encode_each(items)))}
        return Call(
            method, path, encode_fields(fields, language=language, groups=groups), if_version=if_version, slow=True
        )
    return Call(method, path, _lines(encode_each(items)), {"language": language}, if_version, slow=True)


def _lines(items: Iterable[bytes]) -> Iterator[bytes]:
    piece = bytearray()
    for item in items:
        piece += item + b"\n"
        if len(piece) >= UPLOAD_PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def _path(kind: str, name: str) -> str:
    if name in ("", ".", "..") or "/" in name:  # each would reach another resource, however it is escaped
        raise InvalidRequestError(f"{quoted(name)} cannot be a name")
    return f"/{kind}/{quote(name, safe='')}"
