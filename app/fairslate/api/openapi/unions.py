"""Each union gets a name, and the form from which the generators for Java, TypeScript and Python make working code."""

from typing import Any

Node = dict[str, Any]

PREFIX = "#/components/schemas/"
NULL = {"type": "null"}
# A union takes the first name for which it has all these members. Any other is named after its members.
NAMES = {
    "Constraint": {"MinimumExposure"},
    "GroupDefinition": {"ItemsGroup"},
    "PositionBias": {"Geometric"},
    "Candidates": {"CandidateColumns"},
    "AuditedCandidates": {"AuditedColumns"},
    "BatchEntry": {"RerankResponse", "FailedEntry"},
    "AttributeValue": {"Boolean", "ScalarList"},
    "Scalar": {"Boolean", "String"},
    "ItemId": {"String", "Integer"},
    "Bound": {"String", "Number"},
    "Labels": {"String", "StringList"},
    "Query": {"String", "NumberMap"},
    "NamedGroups": {"StringList", "GroupDefinitionMap"},
}


def name_for(members: dict[str, Node]) -> str:
    return next((name for name, telling in NAMES.items() if telling <= members.keys()), "Or".join(members))


def word_for(schema: Node) -> str:
    if "$ref" in schema:
        return str(schema["$ref"]).removeprefix(PREFIX)
    if schema.get("type") == "array":
        return word_for(schema["items"]) + "List"
    if isinstance(schema.get("additionalProperties"), dict):
        return word_for(schema["additionalProperties"]) + "Map"
    return str(schema.get("type", "any")).title()


def as_plain_value(members: list[Node]) -> Node:
    """Validators read this as "any of them", and generators as "any value".

    They would wrap each id and attribute in an object of its own, which their Java and Python then fail to read.
    """
    first, *others = members
    return {"if": first, "else": others[0] if len(others) == 1 else {"anyOf": others}}


def as_one_object(forms: list[Node]) -> Node:
    """For objects that only their fields tell apart. Generated clients would take several of them to match."""
    fields = {field: schema for form in forms for field, schema in form["properties"].items()}
    lines = (f"- `{'`, `'.join(form['properties'])}`: {form['description']}" for form in forms)
    return {
        "type": "object",
        "description": "\n".join(lines),
        "properties": {field: null_if_a_container(schema) for field, schema in fields.items()},
        "additionalProperties": False,
        "minProperties": 1,
    }


def null_if_a_container(schema: Node) -> Node:
    """For an optional field. Unless it may be null, Java's clients start it empty and send that."""
    if schema.get("type") not in ("array", "object"):
        return schema
    return {"anyOf": [without(schema, "description"), NULL]} | only(schema, "description")


def without(schema: Node, *keys: str) -> Node:
    return {key: value for key, value in schema.items() if key not in keys}


def only(schema: Node, key: str) -> Node:
    return {key: schema[key]} if key in schema else {}
