"""What each endpoint does, from bytes to bytes. This runs on the event loop, in threads and in helper processes."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from fairslate.api.messages import Answer, Call, Operation
from fairslate.api.outcomes import outcome_of
from fairslate.api.transport.problems import problem, refusal
from fairslate.domain.errors import FairslateError, InvalidRequestError, NoListError, quoted
from fairslate.service import audit, batch, collections, frontier, policies, predict, rerank
from fairslate.service.merging import with_policy
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import decode_batch, decode_frontier, decode_rerank
from fairslate.wire.collections import Upload, WriteResponse, decode_deletion, read_json, read_ndjson
from fairslate.wire.prediction import decode_prediction

NDJSON_TYPES = (b"application/x-ndjson", b"application/ndjson", b"application/jsonl", b"application/x-jsonlines")

_encode = msgspec.json.Encoder().encode


def perform(operation: Operation, call: Call, runtime: Runtime) -> Answer:
    started, decoded_earlier = time.monotonic(), call.decode_seconds
    try:
        answer = operation(call, runtime)
    except FairslateError as error:
        answer = refusal(error)
    working = time.monotonic() - started - (call.decode_seconds - decoded_earlier)
    answer.phases = (started - call.arrived - decoded_earlier, call.decode_seconds, working)
    return answer


def rerank_list(call: Call, runtime: Runtime) -> Answer:
    request = call.decoded(decode_rerank, runtime.limits)
    if not runtime.quick and (options := with_policy(request.options, runtime)).solver == "auto":
        call.effort = options.effort
    try:
        response = rerank.rerank(request, runtime)
    except NoListError as error:
        return replace(refusal(error), outcomes=(outcome_of(problem(error), runtime),))
    return Answer(_encode(response), outcomes=(outcome_of(response, runtime),))


def rerank_batch(call: Call, runtime: Runtime) -> Answer:
    response = batch.rerank_batch(call.decoded(decode_batch, runtime.limits), runtime, problem)
    return Answer(_encode(response), outcomes=[outcome_of(entry, runtime) for entry in response["responses"]])


def audit_list(call: Call, runtime: Runtime) -> Answer:
    return Answer(_encode(audit.audit(call.decoded(decode_rerank, runtime.limits), runtime)))


def trace_frontier(call: Call, runtime: Runtime) -> Answer:
    return Answer(_encode(frontier.frontier(call.decoded(decode_frontier, runtime.limits), runtime)))


def predict_exposure(call: Call, runtime: Runtime) -> Answer:
    return Answer(_encode(predict.predict_exposure(call.decoded(decode_prediction, runtime.limits), runtime)))


def put_collection(call: Call, runtime: Runtime) -> Answer:
    return _upload(collections.put_collection, call, runtime)


def upsert_items(call: Call, runtime: Runtime) -> Answer:
    return _upload(collections.upsert_items, call, runtime)


def delete_items(call: Call, runtime: Runtime) -> Answer:
    return Answer(_encode(collections.delete_items(call.name, call.decoded(decode_deletion, runtime.limits), runtime)))


def delete_collection(call: Call, runtime: Runtime) -> Answer:
    collections.delete_collection(call.name, runtime)
    return Answer(b"", 204)


def get_collection(call: Call, runtime: Runtime) -> Answer:
    return Answer(_encode(collections.describe_collection(call.name, runtime)))


def list_collections(call: Call, runtime: Runtime) -> Answer:
    return Answer(_encode(collections.list_collections(runtime)))


def put_policy(call: Call, runtime: Runtime) -> Answer:
    return _tagged(policies.put_policy(call.name, call.body, runtime, _if_match(call)))


def get_policy(call: Call, runtime: Runtime) -> Answer:
    version = call.query.get("version")
    if version is not None and not (version.isascii() and version.isdigit() and len(version) < 19 and int(version)):
        raise InvalidRequestError(f"version: {quoted(version)} is not a version, which is a whole number from 1")
    return _tagged(policies.get_policy(call.name, runtime, None if version is None else int(version)))


def delete_policy(call: Call, runtime: Runtime) -> Answer:
    policies.delete_policy(call.name, runtime, _if_match(call))
    return Answer(b"", 204)


def list_policies(call: Call, runtime: Runtime) -> Answer:
    return Answer(_encode(policies.list_policies(runtime)))


def is_ndjson(headers: Mapping[bytes, bytes]) -> bool:
    return headers.get(b"content-type", b"").partition(b";")[0].strip().lower() in NDJSON_TYPES


def _upload(store: Callable[[str, Upload, Runtime], WriteResponse], call: Call, runtime: Runtime) -> Answer:
    language = call.query.get("language")
    with Path(call.spool).open("rb") as stream:
        if is_ndjson(call.headers):
            upload = read_ndjson(stream, runtime.limits, language)
        else:
            upload = read_json(stream, runtime.limits)
            if language and upload.language not in (None, language):
                raise InvalidRequestError(
                    f"language: the body has {quoted(upload.language)} and the query {quoted(language)}"
                )
            upload = replace(upload, language=upload.language or language)
        return Answer(_encode(store(call.name, upload, runtime)))


def _if_match(call: Call) -> str | None:
    return call.headers[b"if-match"].decode("latin-1") if b"if-match" in call.headers else None


def _tagged(policy: dict[str, Any]) -> Answer:
    return Answer(_encode(policy), headers=((b"etag", b'"%d"' % policy["version"]),))
