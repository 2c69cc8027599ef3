"""The records on which the pacer's kernels work. An *amount* is what a contract counts: exposure or impressions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]
Floats = NDArray[np.float64]
Numbers = NDArray[np.int64]
Histograms = NDArray[np.float32]  # by side, account and bin; or by side and bin
Bins = NDArray[np.float32]

ENOUGH_SAMPLES = 20  # for a worker to trust its own view of an account over the stored one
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
        ("is_unread", "?"),  # the store has not been asked for its totals
        ("is_blind", "?"),  # and may well hold some
        ("marked_step", "i8"),  # how far through the period its progress was last stored
        ("start", "f8"),
        ("end", "f8"),
        ("since", "f8"),  # when its first list was noticed here
        ("lists", "f8"),
        ("exposure", "f8"),
        ("unsent_lists", "f8"),  # the parts of those two that the store has yet to be told
        ("unsent_exposure", "f8"),
        ("list_exposure", "f8"),  # of a usual list
        ("list_length", "f8"),
        ("new_lists", "f8"),  # since the last pricing, here or elsewhere
        ("new_samples", "f8"),
        ("lists_ahead", "f8"),  # the forecast to the end of the period
        ("lists_to_aim", "f8"),  # to a little before it
        ("lists_to_be_safe", "f8"),  # to well before it, as a count cannot recover from a quiet end
        ("claim", "f8"),  # the part of each list that it promises to accounts which need a boost
    ],
    align=True,
)

ACCOUNT = np.dtype(
    [
        ("term", "i8"),
        ("impressions", "f8"),
        ("exposure", "f8"),
        ("rival_exposure", "f8"),
        ("held_back", "f8"),  # impressions under a cap that other workers may be using
        ("is_stored", "?"),
        ("unsent_impressions", "f8"),
        ("unsent_exposure", "f8"),
        ("unsent_rival_exposure", "f8"),
        # Sums over the sampled lists, in which older ones fade:
        ("samples", "f8"),
        ("supplied", "f8"),  # those with a candidate
        ("rival_supplied", "f8"),  # the part of that which counts the rival's candidates
        ("unboosted", "f8"),  # the amount with no boost
        ("got", "f8"),  # the amount, and its square
        ("got_squared", "f8"),
        ("log_span", "f8"),  # log2 of the top score less the bottom one, over the supplied
        ("top_bin", "i8"),  # where the histogram ends, on the scale of BINS_AN_OCTAVE x log2(boost)
        ("experience", "f8"),  # supplied samples, without fading
        ("claim", "f8"),  # the part of each list that it needs, if it needs a boost
        ("ration", "f8"),  # the most that the others leave to it
        # The outlook, which other workers and the next start read from the store:
        ("boost", "f8"),
        ("supply", "f8"),  # NaN while unknown, as are the rates
        ("natural_rate", "f8"),  # the amount a list with no boost
        ("highest_rate", "f8"),  # and with the largest allowed, up and down
        ("lowest_rate", "f8"),
        ("best_rate", "f8"),  # and with any
        ("stored_boost", "f8"),  # NaN unless it was taken over from the store
    ],
    align=True,
)

# A subject is a group in the lists of one policy. Each of its links leads to one of its accounts.
LINK = np.dtype([("next", "i8"), ("account", "i8"), ("is_rival", "?")], align=True)

# An account's histogram has, for raising and for lowering, the amount that changes hands in each bin of boost.
RAISE, LOWER = 0, 1
BINS, BINS_AN_OCTAVE = 128, 4

TOTALS = ("impressions", "exposure", "rival_exposure")


def new_accounts(count: int) -> Records:
    accounts = np.zeros(count, ACCOUNT)
    for field in ("supply", "natural_rate", "highest_rate", "lowest_rate", "best_rate", "stored_boost"):
        accounts[field] = np.nan
    accounts["ration"] = np.inf
    return accounts


def with_room_for(array: NDArray[Any], size: int) -> NDArray[Any]:
    """The array, or a copy with zeros at its end: one that doubles makes appending cheap."""
    if size <= len(array):
        return array
    return np.concatenate((array, np.zeros(max(size, 2 * len(array)) - len(array), array.dtype)))
