"""Scored items, sent as objects or as columns."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from fairslate.domain.columns import Column, LazyColumns
from fairslate.domain.errors import InvalidRequestError, quoted
from fairslate.domain.items import Item, ItemId, ItemTable, Value, attributes_of
from fairslate.domain.limits import Limits

LARGEST_SCORE = 1e300  # leaves room to add scores up


class Candidate(Item, kw_only=True, gc=False):
    """One item with the score that your model gave it."""

    score: float


class CandidateColumns(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """The candidates as columns of equal length, which are quicker to parse than objects."""

    ids: list[ItemId]
    scores: list[float]
    groups: list[str | tuple[str, ...] | None] | None = None
    attributes: dict[str, list[Value]] | None = None


SentCandidates = list[Candidate] | CandidateColumns


class AuditedCandidate(Item, kw_only=True, gc=False):
    """One item of a list. Either all have a score, or none."""

    score: float | None = None


class AuditedColumns(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """A list as columns of equal length."""

    ids: list[ItemId]
    scores: list[float] | None = None
    groups: list[str | tuple[str, ...] | None] | None = None
    attributes: dict[str, list[Value]] | None = None


AuditedCandidates = list[AuditedCandidate] | AuditedColumns
SentColumn = Column | Sequence[Any]


class Candidates:
    """Distinct ids with finite scores. Labels and attributes are Columns, or what `Column.of` takes."""

    __slots__ = ("_attributes", "_labels", "ids", "is_scored", "scores")

    def __init__(
        self,
        ids: Sequence[ItemId],
        scores: Sequence[float] | NDArray[Any],
        labels: SentColumn | None = None,
        attributes: Mapping[str, SentColumn] | None = None,
        *,
        limits: Limits,
    ) -> None:
        limits.enforce("max_candidates", len(ids), "candidates")
        _require_length(scores, len(ids), "scores")
        if labels is not None:
            _require_length(labels, len(ids), "groups")
        if isinstance(attributes, dict):
            for name, values in attributes.items():
                _require_length(values, len(ids), f"attributes.{name}")
        _require_distinct(ids)
        self.ids, self.is_scored = ids, True
        self.scores = _finite_scores(scores, ids)
        self._labels = labels
        self._attributes = {} if attributes is None else attributes

    @classmethod
    def of(cls, sent: SentCandidates, limits: Limits) -> Candidates:
        if isinstance(sent, CandidateColumns):
            return cls(sent.ids, sent.scores, sent.groups, sent.attributes, limits=limits)
        ids, scores, labels = [c.id for c in sent], [c.score for c in sent], [c.groups for c in sent]
        return cls(ids, scores, labels, attributes_of(sent), limits=limits)

    @classmethod
    def of_audited(cls, sent: AuditedCandidates, limits: Limits) -> Candidates:
        """Without scores, the order sent stands in for them."""
        given: Sequence[float | None]
        given = [item.score for item in sent] if isinstance(sent, list) else sent.scores or [None] * len(sent.ids)
        scores = [score for score in given if score is not None]
        if 0 < len(scores) < len(given):
            place = [score is None for score in given].index(True)
            raise InvalidRequestError(f"candidates[{place}].score: give a score for all candidates or none")
        stand_ins = scores or range(len(given), 0, -1)
        if isinstance(sent, list):
            ids, labels = [item.id for item in sent], [item.groups for item in sent]
            candidates = cls(ids, stand_ins, labels, attributes_of(sent), limits=limits)
        else:
            candidates = cls(sent.ids, stand_ins, sent.groups, sent.attributes, limits=limits)
        candidates.is_scored = len(scores) == len(given)
        return candidates

    def table(self) -> ItemTable:
        sent = self._attributes
        attributes = LazyColumns(sent.keys, lambda name: _encoded(sent[name]) if name in sent else None)
        labels = Column.blank(len(self.ids)) if self._labels is None else _encoded(self._labels)
        return ItemTable(self.ids, labels, attributes)


def _encoded(values: SentColumn) -> Column:
    return values if isinstance(values, Column) else Column.of(values)


def _require_length(values: SentColumn | NDArray[Any], expected: int, field: str) -> None:
    length = len(values.codes if isinstance(values, Column) else values)
    if length != expected:
        raise InvalidRequestError(f"candidates.{field}: its length is {length}, but that of ids is {expected}")


def _require_distinct(ids: Sequence[ItemId]) -> None:
    distinct = set(ids)
    if len(distinct) == len(ids) and _of_one_type(ids):
        return
    first: dict[str, int] = {}
    for place, item_id in enumerate(ids):
        if first.setdefault(str(item_id), place) != place:
            raise InvalidRequestError(
                f"candidates[{place}].id: duplicate id {quoted(item_id)}, first at candidates[{first[str(item_id)]}]"
            )


def _of_one_type(ids: Sequence[Any]) -> bool:
    """Joining or adding is several times quicker than asking each id for its type."""
    try:
        "".join(ids) if ids and isinstance(ids[0], str) else sum(ids)
    except TypeError:
        return False
    return True


def _finite_scores(sent: Sequence[float] | NDArray[Any], ids: Sequence[ItemId]) -> NDArray[np.float64]:
    if isinstance(sent, np.ndarray):
        scores = np.array(sent, np.float64)
    else:
        scores = np.empty(len(sent))
        struct.pack_into(f"{len(sent)}d", scores.data, 0, *sent)  # half the time of np.array
    if not ids:
        return scores
    sizes = np.abs(scores)
    place = int(sizes.argmax())  # the first NaN, if there is one
    if not sizes[place] <= LARGEST_SCORE:
        raise InvalidRequestError(
            f"candidates[{place}].score: {scores[place]} (id {quoted(ids[place])}) is not a finite number "
            f"within +-{LARGEST_SCORE}"
        )
    return scores
