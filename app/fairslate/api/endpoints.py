"""The table of endpoints, from which both the routes and the spec are made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from fairslate.api import examples, operations
from fairslate.api.messages import Operation
from fairslate.wire import collections, policies, prediction, requests, responses


class Work(Enum):
    QUICK = auto()  # on the event loop, then in a thread if it proves long; a big body makes it BULK
    BULK = auto()  # in a helper process
    WRITE = auto()  # the same, one at a time
    UPLOAD = auto()  # the same, with the body in a file
    STORE = auto()  # in a thread, as it waits for a disk or a database


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    operation: Operation
    work: Work
    tag: str
    summary: str
    description: str = ""
    request: Any = None
    response: Any = None  # none means 204
    examples: Mapping[str, Any] = field(default_factory=dict)
    parameters: tuple[str, ...] = ()
    errors: tuple[int, ...] = ()  # beside those that follow from the other fields

    @cached_property
    def writes(self) -> bool:
        return self.work in (Work.WRITE, Work.UPLOAD) or self.method in ("PUT", "DELETE")


# In the order of Swagger UI's page, where each example finds what those above it have stored.
TAGS = {
    "Rerank": "Lists that keep their promises. These examples need nothing stored.",
    "Predict": "Exposure before retrieval. These examples need nothing stored.",
    "Collections": "Stored items, so that callers send ids and scores alone. Try the PUT first.",
    "Policies": "Stored, versioned constraints. Try the PUT first.",
    "Delete": "These remove what the examples above have stored.",
    "Operations": "For probes and monitoring.",
}

ENDPOINTS = (
    Endpoint(
        "POST",
        "/rerank",
        operations.rerank_list,
        Work.QUICK,
        "Rerank",
        "Rerank one list",
        "Maximises utility over the lists of k candidates that meet every constraint, and proves how close it came.",
        requests.RerankBody,
        responses.RerankResponse,
        examples.RERANK,
        errors=(404, 409),
    ),
    Endpoint(
        "POST",
        "/rerank/batch",
        operations.rerank_batch,
        Work.BULK,
        "Rerank",
        "Rerank many lists",
        "Answers come in order. A failed entry holds its problem and spoils no other.",
        requests.BatchBody,
        responses.BatchResponse,
        examples.BATCH,
    ),
    Endpoint(
        "POST",
        "/audit",
        operations.audit_list,
        Work.QUICK,
        "Rerank",
        "Report on a list as it stands",
        "The candidates' order is taken as the list, and nothing is solved.",
        requests.RerankBody,
        responses.AuditResponse,
        examples.AUDIT,
        errors=(404,),
    ),
    Endpoint(
        "POST",
        "/frontier",
        operations.trace_frontier,
        Work.BULK,
        "Rerank",
        "See what each alpha costs",
        "The utility kept, the shares and the infeasible rate at each alpha, for one request or a sample.",
        requests.FrontierBody,
        responses.FrontierResponse,
        examples.FRONTIER,
        errors=(404, 409),
    ),
    Endpoint(
        "POST",
        "/predict-exposure",
        operations.predict_exposure,
        Work.QUICK,
        "Predict",
        "Predict each group's exposure for a query",
        "In production, name a stored `collection` in place of `documents`.",
        prediction.PredictRequest,
        prediction.PredictResponse,
        examples.PREDICT,
        errors=(404,),
    ),
    Endpoint(
        "PUT",
        "/collections/{name}",
        operations.put_collection,
        Work.UPLOAD,
        "Collections",
        "Create or replace a collection",
        "Atomic and durable. Send a large one as NDJSON, gzipped if you like.",
        collections.UploadBody,
        collections.WriteResponse,
        examples.COLLECTION,
        ("language",),
    ),
    Endpoint(
        "GET",
        "/collections/{name}",
        operations.get_collection,
        Work.BULK,
        "Collections",
        "Describe a collection",
        response=collections.CollectionResponse,
    ),
    Endpoint(
        "POST",
        "/collections/{name}/items",
        operations.upsert_items,
        Work.UPLOAD,
        "Collections",
        "Add or replace items",
        request=collections.UploadBody,
        response=collections.WriteResponse,
        examples=examples.UPSERT,
        parameters=("language",),
    ),
    Endpoint(
        "POST",
        "/collections/{name}/items/delete",
        operations.delete_items,
        Work.WRITE,
        "Collections",
        "Delete items",
        request=collections.Deletion,
        response=collections.WriteResponse,
        examples=examples.DELETION,
    ),
    Endpoint(
        "GET",
        "/collections",
        operations.list_collections,
        Work.BULK,
        "Collections",
        "List the collections",
        response=collections.CollectionsResponse,
    ),
    Endpoint(
        "PUT",
        "/policies/{name}",
        operations.put_policy,
        Work.STORE,
        "Policies",
        "Store a new version of a policy",
        'A /rerank request then needs only `"policy": name` and its candidates.',
        requests.Policy,
        policies.PolicyResponse,
        examples.POLICY,
        ("If-Match",),
        (412,),
    ),
    Endpoint(
        "GET",
        "/policies/{name}",
        operations.get_policy,
        Work.QUICK,
        "Policies",
        "Read a policy",
        response=policies.PolicyResponse,
        parameters=("version",),
    ),
    Endpoint(
        "GET",
        "/policies",
        operations.list_policies,
        Work.STORE,
        "Policies",
        "List the policies",
        response=policies.PoliciesResponse,
    ),
    Endpoint(
        "DELETE",
        "/policies/{name}",
        operations.delete_policy,
        Work.STORE,
        "Delete",
        "Delete a policy",
        parameters=("If-Match",),
        errors=(412,),
    ),
    Endpoint(
        "DELETE", "/collections/{name}", operations.delete_collection, Work.WRITE, "Delete", "Delete a collection"
    ),
)
