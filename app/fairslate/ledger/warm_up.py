"""Compiling the pacer's kernels, or loading them."""

from functools import cache

import numpy as np

from fairslate.domain.contracts import Contract
from fairslate.ledger.kernels.counting import apply_boosts, rooms_of
from fairslate.ledger.members import Members
from fairslate.ledger.posting import Lesson, Posting
from fairslate.ledger.replay import POLICY, Replay


@cache
def warm_up() -> None:
    replay = Replay({"cap": Contract(type="count", groups=["a"], max=1, every="day")})
    replay.advance(0.0)
    watch, ones = replay.pacer.book.watches[POLICY], np.ones(1)
    members = Members(np.zeros(1, np.int64), watch.subjects_of(["a"]))
    rooms_of(watch.first_links, watch.links, replay.pacer.book.room, members.subjects)
    apply_boosts(*members, watch.boosts, ones)
    replay.note(Posting(POLICY, 0, members.places, ones, 1.0, {}, members, watch.keys, (), Lesson(ones, ones, None)))
