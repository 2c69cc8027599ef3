"""The records on which the pacer's kernels work. An *amount* is what a contract counts: exposure or impressions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]
Floats = NDArray[np.float64]
Numbers = NDArray[np.int64]

NONE = 0  # the first subject and the first link stand for none

# One period of one contract.
TERM = np.dtype(
    [
        ("floor", "f8"),  # NaN for none, as with the cap and max_boost
        ("cap", "f8"),
        ("ratio", "f8"),  # for RE, the amount is the exposure less this times the rival's
        ("max_boost", "f8"),
        ("tier", "i8"),  # the place of its priority among all of them, the lowest first
        ("is_count", "?"),  # else the floor and the cap are shares of the exposure
        ("is_open", "?"),  # else it has yet to start, and only learns
        ("is_unread", "?"),  # the store may hold deliveries that are not known here
        ("lists", "f8"),
        ("exposure", "f8"),
        ("list_exposure", "f8"),  # of a usual list
        ("list_length", "f8"),
        ("new_lists", "f8"),  # since the last pricing, here or elsewhere
        ("new_samples", "f8"),
        ("lists_ahead", "f8"),  # the forecast to the end of the period
        ("lists_surely_ahead", "f8"),
    ],
    align=True,
)

ACCOUNT = np.dtype(
    [
        ("term", "i8"),
        ("impressions", "f8"),
        ("exposure", "f8"),
        ("rival_exposure", "f8"),
        ("unsent_impressions", "f8"),  # the parts of those three that the store has yet to be told
        ("unsent_exposure", "f8"),
        ("unsent_rival_exposure", "f8"),
        # Sums over the sampled lists, in which older ones fade:
        ("samples", "f8"),
        ("supplied", "f8"),  # those with a candidate
        ("unboosted", "f8"),  # the amount with no boost
        ("got", "f8"),  # the amount, and its square
        ("got_squared", "f8"),
        ("log_span", "f8"),  # log2 of the top score less the bottom one, over the supplied
        ("top_bin", "i8"),  # where the histogram ends, on the scale of BINS_AN_OCTAVE x log2(boost)
        ("experience", "f8"),  # supplied samples, without fading
        # The outlook, which other workers and the next start read from the store:
        ("boost", "f8"),
        ("supply", "f8"),  # NaN while unknown, as are the rates
        ("rate", "f8"),  # amount a list at this boost
        ("best_rate", "f8"),  # the same at any boost
        ("is_short", "?"),  # the largest boost allowed is not enough
        ("stored_boost", "f8"),  # NaN unless it was taken over from the store
    ],
    align=True,
)

# A subject is a group in the lists of one policy. Each of its links leads to one of its accounts.
SUBJECT = np.dtype([("first_link", "i8"), ("boost", "f8")], align=True)
LINK = np.dtype([("next", "i8"), ("account", "i8"), ("is_rival", "?")], align=True)

# An account's histogram has, for raising and for lowering, the amount that changes hands in each bin of boost.
RAISE, LOWER = 0, 1
BINS, BINS_AN_OCTAVE = 128, 4
