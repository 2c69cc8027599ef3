"""A stored policy, and what a request may add to it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import msgspec

from fairslate.domain.errors import InvalidRequestError, NotFoundError, quoted
from fairslate.domain.rules import floored_attribute, group_names, name_of, single_parts, subject_of
from fairslate.service.runtime import Runtime
from fairslate.wire.bodies import enforce_limits
from fairslate.wire.decoding import validated
from fairslate.wire.requests import RerankOptions

if TYPE_CHECKING:
    from fairslate.catalog.catalog import Catalog

_FIXED_BY_POLICY = ("position_bias", "collection")


@dataclass(frozen=True)
class ParsedPolicy:
    """`owns_*` tell the names in an answer that stem from stored data, of which callers cannot make more."""

    policy: RerankOptions
    version: int
    catalog: "Catalog"

    def owns_group(self, name: str) -> bool:
        return name in self._group_names or self._is_stored_value(name)

    def owns_constraint(self, name: str) -> bool:
        kind, _, group = name.partition(":")
        return name in self._constraint_names or (kind in ("ME", "count") and self._is_stored_value(group))

    def _is_stored_value(self, name: str) -> bool:
        attribute, _, value = name.partition("=")
        if attribute not in self._floored_attributes or self.policy.collection is None:
            return False
        try:
            column = self.catalog.collection(self.policy.collection).table.attributes.get(attribute)
        except NotFoundError:
            return False
        return column is not None and value in column.holders

    @cached_property
    def _group_names(self) -> set[str]:
        return {name for rule in self.policy.constraints for name in group_names(rule)}.union(self.policy.groups)

    @cached_property
    def _constraint_names(self) -> set[str]:
        return {name_of(part, subject_of(part)) for rule in self.policy.constraints for part in single_parts(rule)}

    @cached_property
    def _floored_attributes(self) -> set[str | None]:
        return set(map(floored_attribute, self.policy.constraints))


def stored_policy(runtime: Runtime, name: str, version: int | None = None) -> ParsedPolicy:
    catalog = runtime.catalog_for("policy", name)
    stored = catalog.policy(name, version)
    return _parsed(stored.body, stored.version, catalog)


@lru_cache(maxsize=1024)
def _parsed(body: bytes, version: int, catalog: "Catalog") -> ParsedPolicy:
    return ParsedPolicy(validated(RerankOptions, msgspec.json.decode(body)), version, catalog)


def with_policy(options: RerankOptions, runtime: Runtime) -> RerankOptions:
    """The options in force: the policy's if one is named, with the request's on top and `policy_version` filled in."""
    if options.policy is None:
        if options.policy_version is not None:
            raise InvalidRequestError(f"policy_version: {options.policy_version} needs a policy")
        return options
    stored = stored_policy(runtime, options.policy, options.policy_version)
    policy = stored.policy
    given = {field: value for field in options.model_fields_set if (value := getattr(options, field)) is not None}
    for field in _FIXED_BY_POLICY:
        if field in given and field in policy.model_fields_set and getattr(policy, field) not in (None, given[field]):
            raise _redefined(field, given[field], options.policy)
    for name, definition in options.groups.items():
        if policy.groups.get(name, definition) != definition:
            raise _redefined(f"groups.{name}", definition.model_dump(exclude_unset=True), options.policy)
    given["groups"] = policy.groups | options.groups
    given["constraints"] = policy.constraints + options.constraints
    given["policy_version"] = stored.version
    merged = policy.model_copy(update=given)
    enforce_limits(merged, runtime.limits)
    return merged


def _redefined(field: str, value: object, policy: str) -> InvalidRequestError:
    return InvalidRequestError(
        f"{field}: the policy {quoted(policy)} sets this, and a request may not redefine it (got {quoted(value)})"
    )
