"""The arguments that the in-process functions and the clients share: the HTTP fields, as keywords."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import msgspec

from fairslate.domain.errors import InvalidRequestError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from fairslate.wire.prediction import PredictorName

type Fields = Mapping[str, Any]  # a JSON object, such as an item or a constraint
type CandidatesLike = Iterable[Fields] | Fields  # objects, or columns
type Query = str | Mapping[str, float]
type Numbers = Sequence[float] | NDArray[Any]
type Ids = Sequence[str | int] | NDArray[Any]


class _RuleFields(TypedDict, total=False):
    constraints: Sequence[Fields]
    position_bias: Literal["log", "reciprocal", "uniform"] | Mapping[str, float] | Numbers
    policy: str
    policy_version: int


class RerankFields(_RuleFields, total=False):
    k: int
    allow_short: bool
    groups: Mapping[str, Fields]
    shown: Ids
    on_infeasible: Literal["error", "relax"]
    solver: Literal["auto", "cp-sat"]
    max_gap: float
    effort: float
    timeout_ms: float
    explain: bool
    boosts: Mapping[str, float]
    max_loss: float
    time: str | date
    dry_run: bool


class FrontierFields(RerankFields, total=False):
    requests: Iterable[Fields]
    defaults: Fields
    vary: Sequence[str]
    alphas: Numbers


class PredictFields(_RuleFields, total=False):
    documents: Iterable[Fields]
    language: str
    by: str
    groups: Sequence[str] | Mapping[str, Fields]
    k: int
    predictor: PredictorName
    final_k: int


def encode(value: object) -> bytes:
    """As JSON, arrays included. NaN becomes null: a missing attribute, or a score that is refused."""
    if isinstance(value, dict) and isinstance(most := value.get("max_loss"), Real) and not isfinite(most):
        raise InvalidRequestError(f"max_loss: {most} is not a number from 0 to 1")  # as null it would lift the limit
    try:
        return _encoder.encode(value)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InvalidRequestError(f"an argument cannot be written as JSON: {error}") from error


def encode_fields(fields: Fields, **optional: object) -> bytes:
    return encode({**fields, **{name: value for name, value in optional.items() if value is not None}})


def encode_each(items: Iterable[Fields]) -> Iterator[bytes]:
    if hasattr(items, "columns"):
        raise InvalidRequestError("items: pass a data frame's rows as objects, with `id`, `text` and `attributes`")
    return map(encode, items)


def _as_builtin(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if isinstance(value, date):  # pandas' timestamps
        return value.isoformat()
    if getattr(getattr(value, "dtype", None), "kind", None) == "S":  # bytes would be written in base64
        value = value.astype(str)
    for method in "tolist", "to_pylist":  # numpy and pandas; Arrow
        if hasattr(value, method) and type(plain := getattr(value, method)()) is not type(value):
            return plain
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not hasattr(value, "columns"):
        return list(value)
    advice = "; rerank_frame takes data frames" if hasattr(value, "columns") else ""
    raise TypeError(f"it holds a value of type {type(value).__name__}{advice}")


_encoder = msgspec.json.Encoder(enc_hook=_as_builtin, decimal_format="number")
