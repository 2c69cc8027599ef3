"""The service's operations in this process. Arguments, answers and errors are those of the HTTP API."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import msgspec
import numpy as np

from fairslate import extras
from fairslate.domain.candidates import CandidateColumns, Candidates
from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.limits import Limits
from fairslate.execution.work import finish
from fairslate.sdk.arguments import (
    CandidatesLike,
    Fields,
    FrontierFields,
    PredictFields,
    Query,
    RerankFields,
    encode,
    encode_each,
    encode_fields,
)
from fairslate.service import audit as audit_service
from fairslate.service import frontier as frontier_service
from fairslate.service import rerank as rerank_service
from fairslate.service.runtime import Runtime, warm_runtime
from fairslate.wire.bodies import decode_audit, decode_frontier, decode_options, decode_rerank
from fairslate.wire.collections import Upload, UploadOptions, decoded_items
from fairslate.wire.decoding import validated
from fairslate.wire.prediction import PredictResponse, decode_prediction
from fairslate.wire.requests import RerankRequest
from fairslate.wire.responses import AuditResponse, FrontierResponse, RerankResponse

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection

DEFAULT_LIMITS = Limits()


class Index:
    """A collection in memory. Pass it as `collection` wherever a server would take a stored one's name."""

    def __init__(
        self,
        items: Iterable[Fields],
        *,
        language: str | None = None,
        groups: Mapping[str, Fields] | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        from fairslate.catalog.collection import Collection
        from fairslate.catalog.index.analysis import DEFAULT_LANGUAGE

        options = validated(UploadOptions, msgspec.json.decode(encode_fields({}, language=language, groups=groups)))
        stored = decoded_items(encode_each(items), Upload.place_of, limits)
        self.snapshot = Collection.of(stored, options.language or DEFAULT_LANGUAGE, options.groups)

    def __len__(self) -> int:
        return self.snapshot.size

    def __getstate__(self) -> tuple[Any, ...]:
        """So that Ray or multiprocessing can send it to a worker, which need not analyse the texts again."""
        return self.snapshot.index.base.arrays, self.snapshot.language, self.snapshot.groups

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        from fairslate.catalog import collection
        from fairslate.catalog.index.changes import Segments
        from fairslate.catalog.index.segment import Segment

        arrays, language, groups = state
        collection.warm_up()
        self.snapshot = collection.Collection("", 0, language, groups, Segments(Segment(arrays)))

    def predict_exposure(self, query: Query, **fields: Unpack[PredictFields]) -> PredictResponse:
        return predict_exposure(query, collection=self, **fields)


def rerank(
    candidates: CandidatesLike,
    *,
    collection: Index | None = None,
    limits: Limits = DEFAULT_LIMITS,
    **fields: Unpack[RerankFields],
) -> RerankResponse:
    """The best list of k candidates that meets every constraint; raises `InfeasibleError` when there is none.

    `candidates` are objects with `id`, `score`, `groups` and `attributes`, or the columns `ids`, `scores`, `groups`
    and `attributes`, which may be arrays.
    """
    request = request_of(candidates, fields, limits)
    return finish(rerank_service.rerank(request, warm_runtime(limits), snapshot_of(collection)))


def audit(
    candidates: CandidatesLike,
    *,
    collection: Index | None = None,
    limits: Limits = DEFAULT_LIMITS,
    **fields: Unpack[RerankFields],
) -> AuditResponse:
    """Report on the candidates in the order given, without solving."""
    request = decode_audit(encode_fields(fields, candidates=candidates), limits)
    return finish(audit_service.audit(request, warm_runtime(limits), snapshot_of(collection)))


def frontier(
    candidates: CandidatesLike | None = None,
    *,
    collection: Index | None = None,
    limits: Limits = DEFAULT_LIMITS,
    **fields: Unpack[FrontierFields],
) -> FrontierResponse:
    """The utility kept and the shares reached at each alpha, for one list or for a sample of `requests`."""
    request = decode_frontier(encode_fields(fields, candidates=candidates), limits)
    return finish(frontier_service.frontier(request, warm_runtime(limits), snapshot_of(collection)))


def predict_exposure(
    query: Query, *, collection: Index | None = None, limits: Limits = DEFAULT_LIMITS, **fields: Unpack[PredictFields]
) -> PredictResponse:
    """How a search of the collection, or of `documents`, would share exposure among groups."""
    from fairslate.service import predict

    request = decode_prediction(encode_fields(fields, query=query), limits)
    if collection is not None and request.documents is not None:
        raise InvalidRequestError("give either collection or documents, not both")
    return finish(predict.predict_exposure(request, Runtime(limits), snapshot_of(collection)))


def rerank_frame(
    frame: Any,
    policy: Fields,
    *,
    columns: Mapping[str, str] | None = None,
    details: bool = False,
    collection: Index | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Any:
    """Rerank the whole lists in a data frame, and return a frame of `list_id`, `rank`, `id` and `status`.

    `policy` holds the /rerank fields except candidates. `columns` gives other names for `list_id`, `id`, `score`,
    `groups` and `time`. `details` adds `score`, `original_rank` and `missed`. A pandas or Polars frame gives one of its
    kind; an Arrow table or a dict of arrays gives an Arrow table.
    """
    extras.require("files")
    from fairslate.offline.run import frames

    return frames.rerank_frame(
        frame, decode_options(encode(policy), limits), columns or {}, details, snapshot_of(collection), limits
    )


def request_of(candidates: CandidatesLike, fields: Fields, limits: Limits) -> RerankRequest:
    if isinstance(candidates, Mapping) and (columns := _from_arrays(candidates, limits)):
        return RerankRequest(decode_options(encode(fields), limits), columns)
    return decode_rerank(encode_fields(fields, candidates=candidates), limits)


def _from_arrays(columns: Fields, limits: Limits) -> Candidates | None:
    """Spare plain columns the trip through JSON. Anything else takes it, and gets the server's own messages."""
    scores = columns.get("scores")
    if not (isinstance(scores, np.ndarray) and scores.ndim == 1 and scores.dtype.kind in "fiu") or np.ma.isMA(scores):
        return None
    plain = {
        name: value.tolist() if isinstance(value, np.ndarray) else value
        for name, value in columns.items()
        if name != "scores"
    }
    if "attributes" in plain:
        plain["attributes"] = msgspec.json.decode(encode(plain["attributes"]))  # so that NaN is a missing value
    try:
        sent = msgspec.convert({**plain, "scores": []}, CandidateColumns)
    except msgspec.ValidationError:
        return None
    return Candidates(sent.ids, scores, sent.groups, sent.attributes, limits=limits)


def snapshot_of(collection: Index | None) -> Collection | None:
    if collection is not None and not isinstance(collection, Index):
        raise TypeError(f"collection must be a fairslate.Index, not {collection!r:.100}; a Client takes stored names")
    return None if collection is None else collection.snapshot
