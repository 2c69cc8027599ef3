"""From bytes to validated values, with errors that name the field and the value.

pydantic owns the schemas. msgspec parses the body, and validates only the bulky fields, where it is several times
quicker.
"""

import codecs
import difflib
import re
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import msgspec
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from fairslate.domain.errors import InvalidRequestError, LimitExceededError, quoted
from fairslate.domain.limits import Limits

_CONTEXT_BYTES = 40
_MOST_FAULTS = 20_000
_COMMAS_PER_ENTRY = 8  # bodies with fewer than this many for each entry allowed take about as much memory as legal ones


class Envelope:
    """Splits a body into the fields that it sets: those of `models` as plain values, the `bulky` ones typed."""

    def __init__(self, *models: type[BaseModel], **bulky: Any) -> None:
        kinds = {name: Any for model in models for name in model.model_fields} | bulky
        fields = [(name, kind, msgspec.UNSET) for name, kind in kinds.items()]
        self._decoder = msgspec.json.Decoder(msgspec.defstruct("Body", fields, forbid_unknown_fields=True))

    def fields(self, body: bytes) -> dict[str, Any]:
        decoded = msgspec.structs.asdict(decode_json(body, self._decoder))
        return {name: value for name, value in decoded.items() if value is not msgspec.UNSET}


def decode_json[T](body: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        try:
            return decoder.decode(body)
        except msgspec.ValidationError as error:
            raise InvalidRequestError(_wrong_value(str(error), body, decoder.type)) from None
    except msgspec.DecodeError as error:
        raise InvalidRequestError(_malformed(str(error), body)) from None
    except UnicodeDecodeError as error:
        around = error.object[max(0, error.start - _CONTEXT_BYTES) : error.end + _CONTEXT_BYTES]
        raise InvalidRequestError(f"JSON is malformed: it is not UTF-8 in {around!r}") from None
    except RecursionError:
        raise InvalidRequestError("JSON is nested too deeply") from None


def validated[Model: BaseModel](model: type[Model], fields: Any, where: str = "") -> Model:
    """Validate plain values, which stand at the path `where` in the body."""
    if isinstance(fields, dict) and None in fields.values():
        fields = {name: value for name, value in fields.items() if value is not None or not _holds_many(model, name)}
    try:
        instance: Model = model.__pydantic_validator__.validate_python(fields)
    except ValidationError as error:
        if error.error_count() > _MOST_FAULTS:  # listing them would take far more memory than the body
            raise InvalidRequestError(f"{where or 'body'}: {error.error_count()} unknown or invalid fields") from None
        faults = [_fault(details, fields, where) for details in error.errors(include_url=False)[:5]]
        raise InvalidRequestError("; ".join(dict.fromkeys(faults))) from None
    return instance


def _holds_many(model: type[BaseModel], name: str) -> bool:
    """An optional list or object may be null, which is how generated clients leave one out."""
    field = model.model_fields.get(name)
    return field is not None and isinstance(field.get_default(call_default_factory=True), list | dict)


def refuse_bulk(body: bytes, limits: Limits) -> None:
    """Parsed JSON takes many times its size in memory, so count its values first."""
    if len(body) > limits.max_body_values:
        limits.enforce("max_body_values", body.count(b",") + body.count(b"[") + body.count(b"{"), "JSON values")


class Counted:
    """Stands for a list's entries in the type given to `refuse_long_list`."""


def refuse_long_list(body: bytes, shape: type, field: str, limit: str, limits: Limits) -> None:
    """Count a long body's entries without keeping them, and stop at the first one past the limit."""
    allowed = getattr(limits, limit)
    if len(body) <= allowed * _COMMAS_PER_ENTRY or body.count(b",") <= allowed * _COMMAS_PER_ENTRY:
        return
    seen, entry = count(1), Counted()

    def tick(_kind: type, _value: Any) -> Counted:
        if next(seen) > allowed:
            raise OverflowError
        return entry

    try:
        msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=shape, dec_hook=tick)
    except OverflowError:
        raise LimitExceededError(f"{field}: there are more than the limit of {allowed} ({limit})") from None
    except ValueError, RecursionError:
        return  # the real decoding meets the same fault, and explains it


def _malformed(message: str, body: bytes) -> str:
    if not body.strip():
        return "the body is empty; send a JSON object"
    if body.startswith(b"\x1f\x8b"):
        return "this is gzip, not JSON; over HTTP, send it with Content-Encoding: gzip"
    found = re.search(r"\(byte (\d+)\)", message)
    at = min(int(found[1]), len(body)) if found else len(body)
    line, column = body.count(b"\n", 0, at) + 1, at - body.rfind(b"\n", 0, at)
    around = body[max(0, at - _CONTEXT_BYTES) : at + _CONTEXT_BYTES].decode(errors="replace")
    hint = "; JSON has no NaN or Infinity" if re.search(rb"(?i)nan|inf", body[max(0, at - 2) : at + 4]) else ""
    return f"{message}, at line {line} column {column}, near `{' '.join(around.split())}`{hint}"


def _wrong_value(message: str, body: bytes, root: Any) -> str:
    """msgspec gives the path alone, so walk the text to it for the value."""
    reason, located, path = message.rpartition(" - at `$")
    if not located:
        unknown = re.fullmatch(r"Object contains unknown field `(.*)`", message, re.DOTALL)
        return _unknown_field(unknown[1], getattr(root, "__struct_fields__", ())) if unknown else f"body: {message}"
    value: bytes | msgspec.Raw = body
    for name, place in re.findall(r"\.(\w+)|\[(\d+)\]", path.partition("[...]")[0]):
        if name:
            value = msgspec.json.decode(value, type=dict[str, msgspec.Raw]).get(name, b"")
        else:
            entries = msgspec.json.decode(value, type=list[msgspec.Raw])
            value = entries[int(place)] if int(place) < len(entries) else b""
    text = bytes(memoryview(value)[:201]).decode(errors="replace")
    return f"{path.strip('.`')}: {reason[:200]} (got {text if len(text) <= 200 else text[:200] + '...'})"


def _unknown_field(name: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(name[:100].lower(), list(known), 1)
    return f"unknown field {quoted(name)}" + (f"; did you mean {quoted(near[0])}?" if near else "")


def _fault(error: ErrorDetails, fields: Any, where: str) -> str:
    path, value = where, fields
    for step in error["loc"]:  # pydantic puts the names of a union's branches among the keys; those lead nowhere
        if isinstance(value, list) and isinstance(step, int):
            path, value = f"{path}[{step}]", value[step]
        elif isinstance(value, Mapping) and step in value:
            path, value = f"{path}.{str(step)[:100]}", value[step]
    if error["type"] == "missing":
        path = f"{path}.{error['loc'][-1]}"
    path = path.removeprefix(".") or "body"
    if error["type"] == "missing":
        return f"{path}: this field is required"
    reason = "unknown field" if error["type"] == "extra_forbidden" else error["msg"].removeprefix("Value error, ")
    got = "" if path == "body" and isinstance(error["input"], Mapping) else f" (got {quoted(error['input'])})"
    return f"{path}: {reason[:300]}{got}"
