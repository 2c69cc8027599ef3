"""What can be asked of /predict-exposure, and its answer."""

from typing import Annotated, Any, Literal, NotRequired, Self, TypedDict

import msgspec
from pydantic import Discriminator, Field, Tag, model_validator

from fairslate.domain.definitions import GroupDefinition
from fairslate.domain.items import StoredItem
from fairslate.domain.limits import Limits
from fairslate.domain.rules import Constraint, Rank
from fairslate.domain.schema import Name, Names, Schema, documented_as
from fairslate.domain.weights import PositionBias
from fairslate.wire.bodies import enforce_constraint_limit, refuse_long_fields
from fairslate.wire.decoding import Counted, Envelope, refuse_bulk, refuse_long_list, validated

PredictorName = Literal["gep", "sketch", "avidf", "avictf", "scs", "avpmi", "cori"]

DEFAULT_FINAL_K = 10

# Told apart by type, so that an error speaks of the form that was sent and not of both.
_BY_FORM = Discriminator(lambda value: "AsObject" if isinstance(value, dict) else "AsPlain")
QueryText = Annotated[
    Annotated[str, Tag("AsPlain")] | Annotated[dict[str, Annotated[float, Field(ge=0)]], Tag("AsObject")], _BY_FORM
]
NamedGroups = Annotated[
    Annotated[Names, Tag("AsPlain")] | Annotated[dict[Name, GroupDefinition], Tag("AsObject")], _BY_FORM
]


class PredictRequest(Schema):
    query: QueryText = Field(description="Text, or each term's weight for a query that was expanded.")
    collection: Name | None = Field(None, description="The stored collection that will be searched.")
    documents: Annotated[Any, documented_as(list[StoredItem])] = Field(
        None, description="Items to stand in for a collection. They are indexed for this request alone."
    )
    language: Name | None = Field(None, description="The language of `documents`. Default: english.")
    by: Name | None = Field(None, description="One group for each value of this attribute, and `unknown` for none.")
    groups: NamedGroups | None = Field(
        None, description="In place of `by`: group names, or definitions by name. The rest is `unknown`."
    )
    k: int = Field(100, ge=1, le=2**63 - 1, description="How many documents the first stage retrieves.")
    predictor: PredictorName = Field("gep", description="`sketch` is the most accurate, and gives expected counts.")
    constraints: Annotated[list[Constraint], Field(fail_fast=True)] | None = Field(
        None, description="The /rerank constraints for which to give an `outlook`."
    )
    policy: Name | None = Field(None, description="A stored policy for which to give an `outlook`.")
    policy_version: Rank | None = Field(None, description="Default: the policy's latest version.")
    final_k: Rank | None = Field(
        None, description=f"The final list's length. Default: the policy's `k`, else {DEFAULT_FINAL_K}."
    )
    position_bias: PositionBias | None = Field(None, description="The weights of the final list, as for /rerank.")

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if self.documents is not None and self.collection is not None:
            raise ValueError("give either collection or documents, not both")
        if self.language is not None and self.documents is None:
            raise ValueError("language goes with documents; a collection has its own")
        if self.by is not None and isinstance(self.groups, list):
            raise ValueError("give either by or groups, not both")
        if self.policy_version is not None and self.policy is None:
            raise ValueError("policy_version needs policy")
        return self


class GroupOutlook(TypedDict):
    """Whether a first stage of depth k is likely to bring the candidates that one group's floor needs.

    `needed` is the fewest with which the floor can hold. `depth` brings them in about nine cases of ten, and is null
    when the sketch finds too few at any depth.
    """

    constraint: str
    group: str
    needed: int
    expected_count: float
    likely: bool
    depth: int | None


class Together(TypedDict):
    """Whether /rerank is likely to find a list that meets all the rules among the first k documents.

    `depth` is enough for that in about nine cases of ten, and null when the sketch finds none that is. `conflict` names
    rules that cannot hold together among the first k.
    """

    likely: bool
    depth: int | None
    conflict: list[str]


class PredictResponse(TypedDict):
    """`terms` is the analysed query, and `unknown_terms` are those that no document holds, from `unknown_words`."""

    predictor: PredictorName
    status: Literal["ok", "no_match"]
    distribution: dict[str, float]
    expected_counts: NotRequired[dict[str, float]]
    expected_shares: NotRequired[dict[str, float]]
    outlook: NotRequired[list[GroupOutlook]]
    together: NotRequired[Together]
    final_k: NotRequired[int]
    terms: list[str]
    unknown_terms: list[str]
    unknown_words: list[str]
    unmatched: NotRequired[list[str]]
    unjudged: NotRequired[list[str]]
    collection: NotRequired[str]
    collection_version: NotRequired[int]
    policy: NotRequired[str]
    policy_version: NotRequired[int]
    took_ms: float


class _CountedDocuments(msgspec.Struct):
    documents: list[Counted] | None = None


_ENVELOPE = Envelope(PredictRequest, documents=list[StoredItem] | None)


def decode_prediction(body: bytes, limits: Limits) -> PredictRequest:
    refuse_long_list(body, _CountedDocuments, "documents", "max_inline_documents", limits)
    refuse_bulk(body, limits)
    fields = _ENVELOPE.fields(body)
    query = fields.get("query")
    if isinstance(query, dict):
        limits.enforce("max_query_terms", len(query), "query: terms")
        query = "".join(query)
    if isinstance(query, str):
        limits.enforce("max_query_characters", len(query), "query: characters")
    refuse_long_fields(fields, limits)

    request = validated(PredictRequest, fields)
    if request.documents:
        limits.enforce("max_inline_documents", len(request.documents), "documents")
    if request.final_k:
        limits.enforce("max_k", request.final_k, "final_k")
    if request.constraints:
        enforce_constraint_limit(request.constraints, limits)
    return request
