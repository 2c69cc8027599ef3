"""What the request schemas share."""

from typing import Annotated, Any

import msgspec
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

Name = Annotated[str, Field(min_length=1, max_length=1000)]
Names = Annotated[list[Name], Field(min_length=1, fail_fast=True)]


class Schema(BaseModel):
    """Refuses unknown fields, NaN, and values of another type such as `"4.5"` for a number."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True, serialize_by_alias=True)


def documented_as(kind: Any) -> WithJsonSchema:
    """Let a pydantic field show the JSON schema of a type that msgspec decodes."""
    (schema,), components = msgspec.json.schema_components([kind], ref_template="{name}")

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(child) for child in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:  # whose title the field's may replace
            return {**inline(components[node["$ref"]]), "x-name": node["$ref"]}
        return {key: inline(node[key]) for key in node}

    return WithJsonSchema(inline(schema))
