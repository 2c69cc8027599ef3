"""Storing and reading policies. Answers have the fields of `PolicyResponse`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from fairslate.domain.errors import NotFoundError
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import decode_policy
from fairslate.wire.decoding import Envelope, refuse_bulk
from fairslate.wire.policies import ListedPolicy, PoliciesResponse, PolicyResponse
from fairslate.wire.requests import Policy

if TYPE_CHECKING:
    from fairslate.catalog.stored_policies import StoredPolicy

_envelope = Envelope(PolicyResponse)


def put_policy(name: str, body: bytes, runtime: Runtime, if_match: str | None = None) -> dict[str, Any]:
    """The policy is new when the answer's `version` is its `first_version`."""
    refuse_bulk(body, runtime.limits)
    fields = {field: value for field, value in _envelope.fields(body).items() if field in Policy.model_fields}
    stored = msgspec.json.encode(fields)
    decode_policy(stored, runtime.limits)
    return _describe(runtime.catalog_for("policy", name).policies.put(name, stored, if_match))


def get_policy(name: str, runtime: Runtime, version: int | None = None) -> dict[str, Any]:
    return _describe(runtime.catalog_for("policy", name).policy(name, version))


def delete_policy(name: str, runtime: Runtime, if_match: str | None = None) -> None:
    runtime.catalog_for("policy", name).policies.delete(name, if_match)


def list_policies(runtime: Runtime) -> PoliciesResponse:
    listed: list[ListedPolicy] = []
    if catalog := runtime.catalog:
        for name in catalog.policies.published.names():
            with suppress(NotFoundError):  # It has just been deleted.
                listed.append({"name": name, "version": catalog.policy(name).version})
    return {"policies": listed}


def _describe(policy: "StoredPolicy") -> dict[str, Any]:
    fields = msgspec.json.decode(policy.body)
    return {"name": policy.name, "version": policy.version, "first_version": policy.first_version, **fields}
