"""Rules for every schema, so that each field is described, and generated clients send only what their caller set."""

import json
import re

from fairslate.api.openapi import unions
from fairslate.api.openapi.glossary import FIELDS, TYPES
from fairslate.api.openapi.unions import NULL, PREFIX, Node, only, without

LARGEST_INT32 = 2**31 - 1


def shaped(spec: Node) -> Node:
    shapes = _Shapes(spec["components"]["schemas"])
    for operation in (operation for path in spec["paths"].values() for operation in path.values()):
        operation["parameters"] = [shapes.of_parameter(parameter) for parameter in operation.get("parameters", ())]
        for message in (operation.get("requestBody", {}), *operation["responses"].values()):
            for content in message.get("content", {}).values():
                content["schema"] = shapes.of(content.get("schema") or {"type": "string"})
    spec["components"]["schemas"] = dict(sorted(shapes.used_in(spec["paths"], {}).items()))
    return spec


class _Shapes:
    def __init__(self, given: dict[str, Node]) -> None:
        self._given = given
        self._named: dict[str, Node] = {}

    def of(self, schema: Node) -> Node:
        if "$ref" in schema:
            name = unions.word_for(schema)
            if name not in self._named:
                self._name(name, self._object(name, self._given[name]))
            return without(schema, "title")
        if "x-name" in schema:  # msgspec's come inline
            return self._name(schema["x-name"], self._object(schema["x-name"], schema))
        if "anyOf" in schema or "oneOf" in schema:
            return self._union(schema)
        schema = without(schema, "title", "propertyNames")
        for part in "items", "additionalProperties":
            if isinstance(schema.get(part), dict):
                schema[part] = self.of(schema[part])
        if "const" in schema:
            schema["enum"] = [schema.pop("const")]
        if schema.get("type") == "number":  # or Java would take BigDecimal
            schema["format"] = "double"
        if schema.get("type") == "integer":
            schema |= {bound: int(schema[bound]) for bound in ("minimum", "maximum") if bound in schema}
            schema["format"] = "int32" if schema.get("maximum", LARGEST_INT32 + 1) <= LARGEST_INT32 else "int64"
        return schema

    def of_parameter(self, parameter: Node) -> Node:
        """A parameter is left out, and never null."""
        schema = self.of(_default_in_words(parameter["schema"]))
        plain = without(schema.get("anyOf", [schema])[0], "description")
        return parameter | only(schema, "description") | {"schema": plain}

    def used_in(self, node: Node, found: dict[str, Node]) -> dict[str, Node]:
        for name in re.findall(f'"{PREFIX}([^"]+)"', json.dumps(node)):
            if name not in found:
                found[name] = self._named[name]
                self.used_in(found[name], found)
        return found

    def _object(self, name: str, schema: Node) -> Node:
        fields = {}
        for field, given in schema["properties"].items():
            text = given.get("description") or FIELDS.get((name, field)) or FIELDS.get(("", field), "")
            fields[field] = self.of(_default_in_words(given | {"description": text}))
            if _is_sent(schema) and field not in schema.get("required", ()):
                fields[field] = unions.null_if_a_container(fields[field])
        return without(schema, "title", "x-name") | {"properties": fields}

    def _union(self, schema: Node) -> Node:
        given = schema.get("anyOf") or schema["oneOf"]
        members = {unions.word_for(each): each for each in (self.of(kind) for kind in given if kind != NULL)}
        if "Number" in members:
            members.pop("Integer", None)
        union = next(iter(members.values())) if len(members) == 1 else self._choice(members, schema)
        return ({"anyOf": [union, NULL]} if NULL in given else union) | only(schema, "description")

    def _choice(self, members: dict[str, Node], schema: Node) -> Node:
        name, forms = unions.name_for(members), [self._named[word] for word in members if "$ref" in members[word]]
        if not forms:
            return self._name(name, unions.as_plain_value(list(members.values())))
        if len(forms) == len(members) and all(map(_is_sent, forms)) and "discriminator" not in schema:
            return self._name(name, unions.as_one_object(forms))
        # One of Java's generators can put a list in a union only if the list has a name.
        named = [self._name(word, each) if each.get("type") == "array" else each for word, each in members.items()]
        return self._name(name, {"oneOf": named} | only(schema, "discriminator"))

    def _name(self, name: str, schema: Node) -> Node:
        schema = {"title": name} | schema  # Swagger UI shows it for a union's members
        if name in TYPES:
            schema = schema | {"description": f"{TYPES[name]}\n\n{schema.get('description', '')}".strip()}
        if self._named.setdefault(name, schema) != schema:
            raise ValueError(f"two schemas are named {name}")
        return {"$ref": PREFIX + name}


def _is_sent(schema: Node) -> bool:
    """Only what callers write refuses unknown fields."""
    return schema.get("additionalProperties") is False


def _default_in_words(schema: Node) -> Node:
    """A generated client would send a declared default, and so override a policy."""
    text, default = schema.get("description", ""), schema.get("default")
    if text and default not in (None, [], {}):
        text = f"{text} Default: `{json.dumps(default)}`."
    return without(schema, "default", "description") | ({"description": text} if text else {})
