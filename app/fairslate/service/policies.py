"""Storing and reading policies, and what a request may add to one."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import msgspec

from fairslate.domain.contracts import Contract
from fairslate.domain.definitions import Definitions
from fairslate.domain.errors import InvalidRequestError, NotFoundError, listing, quoted
from fairslate.domain.groups import Groups
from fairslate.domain.items import ID
from fairslate.domain.nesting import reached_from
from fairslate.domain.periods import instant_text
from fairslate.domain.preconditions import ALWAYS, Precondition
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import decode_policy, enforce_limits
from fairslate.wire.decoding import Envelope, refuse_bulk, validated
from fairslate.wire.policies import ListedPolicy, PoliciesResponse, PolicyResponse
from fairslate.wire.requests import KeptPolicy, Policy, PolicyBody, RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.collection import Collection
    from fairslate.catalog.stored_policies import StoredPolicy

_FIXED_BY_POLICY = ("position_bias", "collection")
_STORED_AT = "stored_at"  # kept beside the fields since format 2
_envelope = Envelope(PolicyResponse)


def put_policy(name: str, body: bytes, runtime: Runtime, precondition: Precondition = ALWAYS) -> dict[str, Any]:
    """The policy is new when the answer's `version` is its `first_version`."""
    refuse_bulk(body, runtime.limits)
    fields = {field: value for field, value in _envelope.fields(body).items() if field in PolicyBody.model_fields}
    policy = decode_policy(msgspec.json.encode(fields), runtime.limits)
    _refuse_slips(policy, runtime)
    refuse_lapses(runtime, lambda other, as_stored: definitions_of(policy if other == name else as_stored, runtime))
    stored = msgspec.json.encode({_STORED_AT: instant_text(time.time()), **fields})
    return _describe(runtime.catalog_for("policy", name).policies.put(name, stored, precondition))


def get_policy(name: str, runtime: Runtime, version: int | None = None) -> dict[str, Any]:
    return _describe(runtime.catalog_for("policy", name).policy(name, version))


def delete_policy(name: str, runtime: Runtime, precondition: Precondition = ALWAYS) -> None:
    refuse_lapses(runtime, lambda other, as_stored: {} if other == name else definitions_of(as_stored, runtime))
    runtime.catalog_for("policy", name).policies.delete(name, precondition)


def list_policies(runtime: Runtime) -> PoliciesResponse:
    listed: list[ListedPolicy] = []
    if catalog := runtime.catalog:
        for name in catalog.policies.published.names():
            with suppress(NotFoundError):  # It has just been deleted.
                listed.append({"name": name, "version": catalog.policy(name).version})
    return {"policies": listed}


def stored_policy(name: str, runtime: Runtime) -> PolicyBody:
    return _parsed(runtime.catalog_for("policy", name).policy(name).body)


def with_policy(options: RerankOptions, runtime: Runtime) -> tuple[RerankOptions, PolicyBody | None]:
    """The options in force, and the stored policy if one is named: the request's go on top of the policy's."""
    if options.policy is None:
        if options.policy_version is not None:
            raise InvalidRequestError(f"policy_version: {options.policy_version} needs a policy")
        return options, None
    stored = runtime.catalog_for("policy", options.policy).policy(options.policy, options.policy_version)
    policy = _parsed(stored.body)
    merged = over_policy(options, policy, stored.version)
    enforce_limits(merged, runtime.limits)
    return merged, policy


def over_policy(options: RerankOptions, policy: RerankOptions, version: int | None = None) -> RerankOptions:
    given = {field: value for field in options.model_fields_set if (value := getattr(options, field)) is not None}
    for field in _FIXED_BY_POLICY:
        if field in given and field in policy.model_fields_set and getattr(policy, field) not in (None, given[field]):
            raise _redefined(field, given[field], options.policy)
    for name, definition in options.groups.items():
        if policy.groups.get(name, definition) != definition:
            raise _redefined(f"groups.{name}", definition.model_dump(exclude_unset=True), options.policy)
    given["groups"] = policy.groups | options.groups
    given["constraints"] = policy.constraints + options.constraints
    given["boosts"] = policy.boosts | options.boosts
    return policy.model_copy(update={**given, "policy_version": version})


def refuse_redefinitions(
    options: RerankOptions, policy: Policy, collection: Collection, contracted: Sequence[str] = ()
) -> None:
    """A request may not hide what the collection says of a group on which the policy, or a contract, rests."""
    table, stored = collection.table, collection.groups
    reached = reached_from([*_names_in(policy), *contracted], {**stored, **policy.groups})
    for name in [name for name in reached if name in options.groups and name not in policy.groups]:
        is_value = name in table.labels.holders or ("=" in name and name.partition("=")[0] in table.attributes)
        if stored[name] != options.groups[name] if name in stored else is_value:
            raise InvalidRequestError(
                f"groups.{name}: the rules or contracts of the policy {quoted(options.policy)} rest on this group of "
                f"the collection {quoted(collection.name)}, so a request may not redefine it; give yours another name"
            )


def refuse_absent_attributes(attributes: Sequence[str], collection: Collection) -> None:
    for attribute in attributes:
        if attribute != ID and attribute not in collection.table.attributes:
            raise InvalidRequestError(
                f"no item of the collection {quoted(collection.name)} has the attribute {quoted(attribute)}; "
                f"there are: {listing(collection.table.attributes)}"
            )


def _names_in(policy: Policy) -> list[str]:
    return [name for names in policy.name_lists() for name in names]


def _refuse_slips(policy: PolicyBody, runtime: Runtime) -> None:
    """What every request under the policy would be refused for, as far as its collection tells."""
    with suppress(NotFoundError):
        if policy.collection is not None and (collection := runtime.collection(policy.collection)).size:
            table = collection.table
            for name in [*_names_in(policy), *policy.groups]:  # each apart, as a resolver keeps all its masks
                Groups(table, policy.groups, table, collection.groups, together=policy.name_lists).members(name)
            for rule in policy.constraints:
                Groups(table, {}, table).column(rule.attribute)
            refuse_absent_attributes(policy.report_by, collection)


def refuse_lapses(runtime: Runtime, after_write: Callable[[str, Policy], Definitions]) -> None:
    """A write may not drop a group on which a running contract rests, or a cap would seem to be kept.

    `after_write` gives the definitions that a stored policy of that name would have.
    """
    for stored in (runtime.catalog.contracts.published() or ()) if runtime.catalog else ():
        contract = validated(Contract, msgspec.json.decode(stored.body))
        for name in (contract.policies or ()) if time.time() < contract.life.end else ():
            with suppress(NotFoundError):  # The policy has been deleted.
                policy = stored_policy(name, runtime)
                before = definitions_of(policy, runtime)
                needed = before.keys() & set(reached_from(contract.group_names, before))
                if dropped := needed - after_write(name, policy).keys():
                    raise InvalidRequestError(
                        f"groups: the contract {quoted(stored.name)} rests on {listing(dropped)}; "
                        "keep the definition, or first end the contract"
                    )


def definitions_of(policy: Policy, runtime: Runtime) -> Definitions:
    """Its own and its collection's."""
    with suppress(NotFoundError):
        if policy.collection is not None:
            return {**runtime.collection(policy.collection).groups, **policy.groups}
    return policy.groups


@lru_cache(maxsize=1024)
def _parsed(body: bytes) -> KeptPolicy:
    fields = msgspec.json.decode(body)
    fields.pop(_STORED_AT, None)
    return validated(KeptPolicy, fields)


def _redefined(field: str, value: object, policy: str | None) -> InvalidRequestError:
    return InvalidRequestError(
        f"{field}: the policy {quoted(policy)} sets this, and a request may not redefine it (got {quoted(value)})"
    )


def _describe(policy: StoredPolicy) -> dict[str, Any]:
    fields = {_STORED_AT: None, **msgspec.json.decode(policy.body)}
    return {"name": policy.name, "version": policy.version, "first_version": policy.first_version, **fields}
