"""What is said about stored policies."""

from typing import TypedDict

from pydantic import Field

from fairslate.wire.requests import PolicyBody


class PolicyResponse(PolicyBody):
    """The fields as they were stored, and some that a PUT ignores, so that an answer can be edited and sent back."""

    name: str
    version: int = Field(description="Also the ETag, in quotes.")
    first_version: int = Field(description="Every version from this one on can be read.")
    stored_at: str | None = Field(description="When this version was stored; null if that was in format 1.")


class ListedPolicy(TypedDict):
    name: str
    version: int


class PoliciesResponse(TypedDict):
    policies: list[ListedPolicy]
