"""What one list leaves for the ledger, in a form that can pass between processes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairslate.domain.columns import Cell
from fairslate.domain.items import ID
from fairslate.ledger.arrays import Floats, Numbers
from fairslate.ledger.members import Division, Key, Page
from fairslate.ledger.watch import Steering


class Lesson(NamedTuple):
    """A list as `learn` takes it."""

    boosted: Floats
    span: float
    places: Numbers
    keys: list[Key]
    listed: Numbers


class Posting(NamedTuple):
    """What one list adds to the ledger. Its weights are scaled so that the heaviest is 1."""

    policy: str
    version: int
    weights: list[float]
    reported: dict[str, list[Cell]]  # for each attribute in `report_by`, the values at each rank
    keys: Sequence[Key] = ()  # a subject for each of its impressions, whose weight is in `key_weights`
    key_weights: Sequence[float] = ()
    newcomers: Sequence[tuple[Division, str]] = ()
    lesson: Lesson | None = None


def posting_for(
    page: Page, listed: Numbers, policy: tuple[str, int], report_by: Sequence[str], steering: Steering | None
) -> Posting:
    """`listed` are the list's candidates, in order."""
    weights = page.weights[: len(listed)]
    weights = weights / (weights.max(initial=0.0) or 1.0)
    reported = {attribute: _cells(page, attribute, listed) for attribute in report_by}
    if steering is None or not len(listed):
        return Posting(*policy, weights.tolist(), reported)
    watch, (places, subjects) = steering.watch, steering.members
    weight_of = np.full(len(page.ids), -1.0)
    weight_of[listed] = weights
    shown = (weight_of.take(places) >= 0).nonzero()[0]
    keys, key_weights = watch.keys.take(subjects.take(shown)).tolist(), weight_of.take(places.take(shown)).tolist()
    for place, division, value, is_member in steering.newcomers:
        if weight_of[place] >= 0 and not is_member:
            keys.append(division.key(value))
            key_weights.append(float(weight_of[place]))
    lesson = None
    if watch.samples_wanted > 0:
        watch.samples_wanted -= 1
        boosted = page.objective
        if page.eligible is not None:
            places, subjects = places[page.eligible[places]], subjects[page.eligible[places]]
            boosted = np.where(page.eligible, boosted, -np.inf)
        top = float(page.scores.max())
        span = top - float(page.scores.min()) or abs(top) or 1.0
        lesson = Lesson(boosted, span, places, watch.keys.take(subjects).tolist(), listed)
    newcomers = list({(new.division, new.value): None for new in steering.newcomers})
    return Posting(*policy, weights.tolist(), reported, keys, key_weights, newcomers, lesson)


def _cells(page: Page, attribute: str, listed: Numbers) -> list[Cell]:
    if (coded := page.coded(attribute)) is None:
        return [(str(page.ids[at]),) for at in listed.tolist()] if attribute == ID else []
    return list(map(coded[0].cells.__getitem__, coded[1].take(listed).tolist()))
