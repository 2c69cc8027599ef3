"""What FastAPI cannot see for the spec: the schemas of bodies that are read raw, and the errors."""

import json
import re
from typing import Annotated, Any

import msgspec
from fastapi import Depends, FastAPI, Path, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, TypeAdapter

from fairslate.api.openapi.shaping import shaped
from fairslate.api.routes.examples import NAME, Examples
from fairslate.api.transport.problems import MEDIA_TYPE, NoListDetails, ProblemDetails
from fairslate.wire.collections import UploadBody

INTRODUCTION = """Reranks recommendations so that every group gets its promised share of exposure, and predicts
exposure before retrieval. Start with **POST /rerank**, and press **Execute**. From top to bottom, every example works
as it stands. If the server has a key, enter it under **Authorize**.

- Each rank has a **weight**, the attention that it gets. By default rank r weighs 1/log2(r+1).
- A group's **exposure** is the sum of the weights of the ranks that its items hold. Its **share** is that, divided by
  the sum of all the list's weights. An item in several groups counts fully in each.
- A list's **utility** is the sum of each rank's weight times the score of the item there.
- A **group name** means the first of these that exists: a definition under `groups` in the request, the policy or the
  collection; `attribute=value`, such as `brand=Aster`; a label that items carry in their own `groups`.

A field that a request leaves out comes from its `policy`, or else has the default that its description gives."""
# In the order of Swagger UI's page, where each example finds what those above it have stored.
TAGS = {
    "Collections": "Optional: stored items, so that callers send ids and scores alone. Try the PUT first.",
    "Policies": "Optional: stored, versioned constraints. Try the PUT first.",
    "Rerank": "Lists that keep their promises. Only the examples that say so need what is stored above.",
    "Predict": "Exposure before retrieval. Only the example that says so needs what is stored above.",
    "Contracts": "Promises over a period, and the ledger that proves them. Store the policy above first.",
    "Delete": "These remove what the examples above have stored.",
    "Operations": "For probes and monitoring.",
}
ERRORS = {
    304: "The version is the one in `If-None-Match`.",
    401: "A key is needed.",
    403: "Writes are not allowed with this key, or from here.",
    404: "There is no such collection, policy or contract.",
    408: "The body stopped coming.",
    409: "No valid list exists (`infeasible`), or none was found in time (`undecided`).",
    412: "The current version is not what `If-Match` or `If-None-Match` asks for.",
    413: "The body is past its limit.",
    415: "`Content-Encoding` is not gzip.",
    422: "The request is malformed, invalid or past a limit.",
    503: "The server is overloaded or starting, or its store cannot be written. See `Retry-After`.",
}
SWAGGER_FILES = "static-offline-docs"  # where fastapi-offline serves them
REFERENCE = "#/components/schemas/{model}"
KEY_TEXT = "The API key to read, or the admin key to read and write. A server without keys needs none."
KEYED = [Depends(HTTPBearer(scheme_name="key", description=KEY_TEXT, auto_error=False))]  # `access` does the checking

NAME_TEXT = "Up to 128 printable characters, with no slash and no space at either end."
StoredName = Annotated[str, Path(description=NAME_TEXT, openapi_examples={NAME: {"value": NAME}})]

_unseen: dict[Any, None] = dict.fromkeys((ProblemDetails, NoListDetails))


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    def content(status: int) -> dict[str, Any]:
        schema = _reference(NoListDetails if status == 409 else ProblemDetails)
        return {} if status == 304 else {MEDIA_TYPE: {"schema": schema}}

    return {status: {"description": ERRORS[status], "content": content(status)} for status in statuses}


def takes(model: type[BaseModel], examples: Examples, *statuses: int) -> dict[str, Any]:
    """The keywords for a route that reads such a body, and has these errors beside the usual ones."""
    _unseen[model] = None
    titled = {re.sub(r"\W+", "-", title.lower()): {"summary": title, "value": examples[title]} for title in examples}
    body = {"required": True, "content": {"application/json": {"schema": _reference(model), "examples": titled}}}
    return {"openapi_extra": {"requestBody": body}, "responses": errors(408, 413, 415, *statuses)}


def takes_items(examples: Examples) -> dict[str, Any]:
    keywords = takes(UploadBody, examples, 403, 412)
    keywords["openapi_extra"]["requestBody"]["content"]["application/x-ndjson"] = {
        # As a file: Swagger UI would put quotes around a text.
        "schema": {
            "type": "string",
            "format": "binary",
            "description": "One item a line, as in `items`. It may be gzipped.",
        },
        "example": msgspec.json.Encoder().encode_lines(next(iter(examples.values()))["items"]).decode(),
    }
    return keywords


def mount_swagger_ui(app: FastAPI) -> None:
    """With relative addresses alone, so that it works behind a proxy's path prefix."""

    async def page(_: Request) -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="fairslate - Swagger UI",
            swagger_js_url=f"{SWAGGER_FILES}/swagger-ui-bundle.js",
            swagger_css_url=f"{SWAGGER_FILES}/swagger-ui.css",
            swagger_favicon_url=f"{SWAGGER_FILES}/favicon.png",
            swagger_ui_parameters={"tryItOutEnabled": True, "displayRequestDuration": True, "validatorUrl": None},
        )

    app.add_route("/docs", page, include_in_schema=False)


def specification(app: FastAPI) -> dict[str, Any]:
    spec = FastAPI.openapi(app)
    kinds: Any = [(kind, "validation", TypeAdapter(kind)) for kind in _unseen]
    spec["components"]["schemas"] |= TypeAdapter.json_schemas(kinds, ref_template=REFERENCE)[1]["$defs"]
    return shaped(json.loads(json.dumps(spec)))  # a copy in which nothing is shared


def _reference(model: type) -> dict[str, str]:
    return {"$ref": REFERENCE.format(model=model.__name__)}
