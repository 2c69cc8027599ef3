"""The spec. Handlers read raw bodies, so FastAPI cannot see their schemas, which are added from the table here."""

import re
from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from fairslate.api import examples
from fairslate.api.endpoints import ENDPOINTS, TAGS, Endpoint, Work
from fairslate.api.transport import problems

ERRORS = {
    401: "A key is needed.",
    403: "Writes are not allowed with this key, or from here.",
    404: "There is no such collection or policy.",
    408: "The body stopped coming.",
    409: "No valid list exists (`infeasible`), or none was found in time (`undecided`).",
    412: "`If-Match` does not name the current version.",
    413: "The body is past its limit.",
    415: "`Content-Encoding` is not gzip.",
    422: "The request is malformed, invalid or past a limit.",
    503: "The server is overloaded or starting, or its store cannot be written. See `Retry-After`.",
}
PARAMETERS: dict[str, dict[str, Any]] = {
    "name": {"in": "path", "required": True, "schema": {"type": "string"}, "example": examples.NAME},
    "language": {"in": "query", "schema": {"type": "string"}, "description": "For NDJSON, which has no such field."},
    "version": {"in": "query", "schema": {"type": "integer", "minimum": 1}, "description": "Default: the latest."},
    "If-Match": {"in": "header", "schema": {"type": "string"}, "description": "Write only over this version (ETag)."},
}
KEY = {"type": "http", "scheme": "bearer", "description": "The API key to read, or the admin key to read and write."}

SECURITY: list[dict[str, list[str]]] = [{"key": []}, {}]  # whether a key is needed depends on the settings

Schemas = dict[tuple[Any, JsonSchemaMode], Any]


class _Untitled(GenerateJsonSchema):
    """A title that repeats the field's name only adds noise."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def specification(app: FastAPI) -> dict[str, Any]:
    tags = [{"name": name, "description": description} for name, description in TAGS.items()]
    spec = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes, tags=tags)
    kinds = [problems.Problem, problems.NoListProblem]
    kinds += [kind for endpoint in ENDPOINTS for kind in (endpoint.request, endpoint.response) if kind]
    schemas, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in dict.fromkeys(kinds)],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Untitled,
    )
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in ENDPOINTS:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint, schemas)
    spec["paths"] = paths | spec["paths"]
    spec["components"] = {
        "schemas": definitions["$defs"],
        "responses": {f"Error{status}": _error(status, schemas) for status in ERRORS},
        "securitySchemes": {"key": KEY},
    }
    return spec


def errors(*statuses: int) -> dict[str, Any]:
    return {str(status): {"$ref": f"#/components/responses/Error{status}"} for status in sorted(set(statuses))}


def _operation(endpoint: Endpoint, schemas: Schemas) -> dict[str, Any]:
    parameters = [*re.findall(r"{(\w+)}", endpoint.path), *endpoint.parameters]
    statuses = [401, 503, *endpoint.errors]
    statuses += [403] if endpoint.writes else []
    statuses += [404, 422] if parameters else []
    statuses += [408, 413, 415, 422] if endpoint.request else []
    if endpoint.response:
        content = {"application/json": {"schema": schemas[endpoint.response, "validation"]}}
        success = {"200": {"description": "The answer.", "content": content}}
    else:
        success = {"204": {"description": "Done."}}
    operation = {
        "operationId": endpoint.operation.__name__,
        "tags": [endpoint.tag],
        "summary": endpoint.summary,
        "description": endpoint.description,
        "security": SECURITY,
        "parameters": [{"name": name, **PARAMETERS[name]} for name in parameters],
        "requestBody": endpoint.request and {"required": True, "content": _bodies(endpoint, schemas)},
        "responses": {**success, **errors(*statuses)},
    }
    return {name: value for name, value in operation.items() if value}


def _bodies(endpoint: Endpoint, schemas: Schemas) -> dict[str, Any]:
    titled = {
        re.sub(r"\W+", "-", title.lower()).strip("-"): {"summary": title, "value": value}
        for title, value in endpoint.examples.items()
    }
    bodies = {"application/json": {"schema": schemas[endpoint.request, "validation"], "examples": titled}}
    if endpoint.work is Work.UPLOAD:
        items = next(iter(endpoint.examples.values()))["items"]
        bodies["application/x-ndjson"] = {
            # As a file: Swagger UI would put quotes around a text.
            "schema": {"type": "string", "format": "binary", "description": "One item a line, as in `items`."},
            "example": msgspec.json.Encoder().encode_lines(items).decode(),
        }
    return bodies


def _error(status: int, schemas: Schemas) -> dict[str, Any]:
    schema = schemas[problems.NoListProblem if status == 409 else problems.Problem, "validation"]
    return {"description": ERRORS[status], "content": {problems.MEDIA_TYPE: {"schema": schema}}}
