"""Decoders for the bodies of /rerank, its neighbours and policies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from fairslate.domain.candidates import AuditedCandidates, Candidates, SentCandidates
from fairslate.domain.definitions import parts_of
from fairslate.domain.errors import InvalidRequestError
from fairslate.domain.limits import Limits
from fairslate.domain.nesting import refuse_cycles
from fairslate.domain.rules import Rule, refuse_clashing_pins
from fairslate.domain.weights import position_weights
from fairslate.wire.decoding import Counted, Envelope, refuse_bulk, refuse_long_list, validated
from fairslate.wire.policies import PolicyResponse
from fairslate.wire.requests import (
    BatchRequest,
    FrontierRequest,
    Policy,
    PolicyBody,
    RecordedRequest,
    RerankOptions,
    RerankRequest,
    Sweep,
)


class _CountedIds(msgspec.Struct):
    ids: list[Counted] | None = None


class _CountedCandidates(msgspec.Struct):
    candidates: list[Counted] | _CountedIds | None = None


class _CountedRequests(msgspec.Struct):
    requests: list[Counted] | None = None


_MOST_REMEMBERED, _LONGEST_REMEMBERED = 256, 4096
_recent_options: dict[bytes, tuple[RerankOptions, Limits]] = {}
_encode = msgspec.json.Encoder().encode

_POLICY = Envelope(PolicyBody)
_POLICY_FILE = Envelope(RerankOptions, PolicyResponse)
_OPTIONS = Envelope(RerankOptions)
_RERANK = Envelope(RerankOptions, candidates=SentCandidates)
_AUDIT = Envelope(RerankOptions, candidates=AuditedCandidates)
_BATCH = Envelope(defaults=msgspec.Raw, requests=list[msgspec.Raw])
_FRONTIER = Envelope(
    RerankOptions, Sweep, candidates=SentCandidates, defaults=msgspec.Raw, requests=list[msgspec.Raw] | None
)


def decode_rerank(body: bytes, limits: Limits, defaults: Mapping[str, Any] | None = None) -> RerankRequest:
    fields = _fields(body, _RERANK, limits)
    request = _request(_over(defaults, fields) if defaults else fields, limits)
    request.body, request.defaults = body, defaults
    return request


def decode_audit(body: bytes, limits: Limits) -> RerankRequest:
    return _request(_fields(body, _AUDIT, limits), limits, Candidates.of_audited)


def decode_recorded(recorded: RecordedRequest, limits: Limits) -> RerankRequest:
    return decode_rerank(bytes(recorded.request), limits, _defaults(recorded.defaults, limits))


def decode_batch(body: bytes, limits: Limits) -> BatchRequest:
    _refuse_many_requests(body, limits)
    fields = _BATCH.fields(body)
    if "requests" not in fields:
        raise InvalidRequestError("requests: this field is required")
    limits.enforce("max_batch_requests", len(fields["requests"]), "requests")
    return BatchRequest(_defaults(fields.get("defaults"), limits), fields["requests"])


def decode_frontier(body: bytes, limits: Limits) -> FrontierRequest:
    _refuse_many_requests(body, limits)
    fields = _fields(body, _FRONTIER, limits)
    sweep = validated(Sweep, {name: fields.pop(name) for name in Sweep.model_fields if name in fields})
    sample = fields.pop("requests", None)
    shared = _over(_defaults(fields.pop("defaults", None), limits), fields)
    if sample is None:
        return FrontierRequest(sweep, [_request(shared, limits)])
    if not sample:
        raise InvalidRequestError("requests: there are none; send at least one")
    limits.enforce("max_batch_requests", len(sample), "requests")
    requests: list[RerankRequest] = []
    candidates = 0
    for place, entry in enumerate(sample):
        try:
            requests.append(decode_rerank(bytes(entry), limits, shared))
        except InvalidRequestError as error:
            raise type(error)(f"requests[{place}]: {error.detail}") from None
        candidates += len(requests[-1].candidates.ids)
        limits.enforce("max_body_values", candidates, "candidates of all requests")
    return FrontierRequest(sweep, requests)


def decode_options(body: bytes, limits: Limits) -> RerankOptions:
    """Decode the /rerank fields except candidates, for use with many lists."""
    refuse_bulk(body, limits)
    options = _options(_OPTIONS.fields(body), limits)
    _refuse_unusable(options)
    return options


def decode_policy_file(body: bytes, limits: Limits) -> RerankOptions:
    """The same, from a file that may also be what a policy's PUT takes or its GET gives."""
    refuse_bulk(body, limits)
    fields = _POLICY_FILE.fields(body)
    return decode_options(
        _encode({name: fields[name] for name in fields if name in RerankOptions.model_fields}), limits
    )


def decode_policy(body: bytes, limits: Limits) -> PolicyBody:
    """Decode a policy that is about to be stored."""
    refuse_bulk(body, limits)
    fields = _POLICY.fields(body)
    refuse_long_fields(fields, limits)
    policy = validated(PolicyBody, fields)
    enforce_limits(policy, limits)
    _refuse_unusable(policy)
    return policy


def enforce_limits(options: Policy, limits: Limits) -> None:
    limits.enforce("max_k", options.k or 0, "k")
    limits.enforce("max_effort", options.effort, "effort")
    if "timeout_ms" in options.model_fields_set:
        limits.enforce("max_timeout_ms", options.timeout_ms, "timeout_ms")
    enforce_constraint_limit(options.constraints, limits)
    mentions = len(options.boosts) + sum([len(rule.group_names) for rule in options.constraints])
    mentions += sum([len(parts_of(definition)) for definition in options.groups.values()])
    limits.enforce("max_group_mentions", mentions, "group names in constraints, boosts and definitions")


def enforce_constraint_limit(rules: Sequence[Rule], limits: Limits) -> None:
    limits.enforce(
        "max_constraints", sum([rule.size for rule in rules]), "constraints, counting each group and RE pair"
    )
    for place, rule in enumerate(rules):
        if rule.reach:
            limits.enforce("max_k", rule.reach, f"constraints[{place}].window")


def _refuse_unusable(options: Policy) -> None:
    """Faults that every request with these options would meet."""
    refuse_cycles(options.groups)
    refuse_clashing_pins(options.constraints)
    if options.k:
        position_weights(options.position_bias, options.k)


def _fields(body: bytes, envelope: Envelope, limits: Limits) -> dict[str, Any]:
    refuse_long_list(body, _CountedCandidates, "candidates", "max_candidates", limits)
    refuse_bulk(body, limits)
    return envelope.fields(body)


def _over(defaults: Mapping[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
    """Generated clients send null, [] and {} by themselves, so those leave a default as it is."""
    kept = {name for name in defaults.keys() & fields.keys() if name != "candidates" and fields[name] in (None, [], {})}
    return {**defaults, **{name: value for name, value in fields.items() if name not in kept}}


def _request(
    fields: dict[str, Any], limits: Limits, read: Callable[[Any, Limits], Candidates] = Candidates.of
) -> RerankRequest:
    if "candidates" not in fields:
        raise InvalidRequestError("candidates: this field is required")
    sent = fields.pop("candidates")
    return RerankRequest(_options(fields, limits), read(sent, limits))


def _options(fields: dict[str, Any], limits: Limits) -> RerankOptions:
    """Callers send the same options again and again, and validating them costs a good part of a solve."""
    text = _encode(fields)
    options, checked_against = _recent_options.get(text, (None, None))
    if options is None or checked_against is not limits:
        refuse_long_fields(fields, limits)
        options = validated(RerankOptions, fields)
        enforce_limits(options, limits)
        if len(text) <= _LONGEST_REMEMBERED:
            if len(_recent_options) >= _MOST_REMEMBERED:
                _recent_options.clear()
            _recent_options[text] = options, limits
    return options


def _defaults(raw: msgspec.Raw | None, limits: Limits) -> dict[str, Any]:
    if raw is None or bytes(raw) == b"null":
        return {}
    try:
        fields = _fields(bytes(raw), _RERANK, limits)
        _options({name: value for name, value in fields.items() if name != "candidates"}, limits)
    except InvalidRequestError as error:
        raise type(error)(f"defaults: {error.detail}") from None
    return fields


def _refuse_many_requests(body: bytes, limits: Limits) -> None:
    if body.count(b",") > limits.max_body_values // 4:  # an undecoded entry is small, so few commas are harmless
        refuse_long_list(body, _CountedRequests, "requests", "max_batch_requests", limits)


def refuse_long_fields(fields: dict[str, Any], limits: Limits) -> None:
    """Before pydantic makes a model of each entry."""
    for field, limit in (
        ("constraints", "max_constraints"),
        ("groups", "max_group_definitions"),
        ("boosts", "max_group_mentions"),
        ("shown", "max_candidates"),
    ):
        if field in fields and isinstance(fields[field], list | dict):
            limits.enforce(limit, len(fields[field]), field)
