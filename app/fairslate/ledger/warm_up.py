"""Compiling the pacer's kernels, or loading them."""

from functools import cache

import numpy as np

from fairslate.domain.contracts import Contract
from fairslate.ledger.kernels.counting import rooms_of
from fairslate.ledger.posting import Lesson, Posting
from fairslate.ledger.replay import POLICY, Replay


@cache
def warm_up() -> None:
    replay = Replay({"cap": Contract(type="count", groups=["a"], max=1, every="day")})
    replay.advance(0.0)
    first = np.zeros(1, np.int64)
    replay.note(Posting(POLICY, 0, [1.0], {}, ["a"], [1.0], (), Lesson(np.ones(1), 1.0, first, ["a"], first)))
    watch = replay.pacer.book.watches[POLICY]
    rooms_of(watch.first_links, watch.links, replay.pacer.book.room, first)
