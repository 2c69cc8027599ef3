"""Walks from subjects to their accounts."""

import math

import numpy as np
from numba import njit

from fairslate.ledger.arrays import NONE, Floats, Numbers, Records

_LARGEST_BOOST = 1e290  # far enough from the limit of a score for many to be added to one
_BOOST_BITS = 12  # so few that sums of boosts are exact, and the same in any order


@njit(cache=True)
def count(
    terms: Records, accounts: Records, first_links: Numbers, links: Records, listed: Numbers, weights: Floats
) -> None:
    """Credit each listed subject with an impression of that weight."""
    for at in range(len(listed)):
        number = first_links[listed[at]]
        while number != NONE:
            link = links[number]
            account = accounts[link.account]
            term = terms[account.term]
            if term.is_open and link.is_rival:
                account.rival_exposure += weights[at]
                account.unsent_rival_exposure += weights[at]
            elif term.is_open:
                account.exposure += weights[at]
                account.unsent_exposure += weights[at]
                account.impressions += 1
                account.unsent_impressions += 1
            number = link.next


@njit(cache=True)
def add_up_boosts(terms: Records, accounts: Records, first_links: Numbers, links: Records, boosts: Floats) -> None:
    for subject in range(len(first_links)):
        boost, number = 0.0, first_links[subject]
        while number != NONE:
            link = links[number]
            account = accounts[link.account]
            boost += -terms[account.term].ratio * account.boost if link.is_rival else account.boost
            number = link.next
        fraction, exponent = math.frexp(min(max(boost, -_LARGEST_BOOST), _LARGEST_BOOST))
        boosts[subject] = math.ldexp(math.trunc(fraction * 2**_BOOST_BITS) / 2**_BOOST_BITS, exponent)


@njit(cache=True)
def rooms_of(first_links: Numbers, links: Records, room: Floats, wanted: Numbers) -> Floats:
    """How many more impressions the tightest cap of each wanted subject allows."""
    rooms = np.full(len(wanted), np.inf)
    for at in range(len(wanted)):
        number = first_links[wanted[at]]
        while number != NONE:
            rooms[at] = min(rooms[at], room[links[number].account])
            number = links[number].next
    return rooms


@njit(cache=True)
def take_room(first_links: Numbers, links: Records, room: Floats, listed: Numbers) -> Numbers:
    """Take an impression for each listed subject. Returns the accounts that had no room for one."""
    overfull = []
    for subject in listed:
        number = first_links[subject]
        while number != NONE:
            account = links[number].account
            room[account] -= 1
            if room[account] < 0:
                overfull.append(account)
            number = links[number].next
    return np.array(overfull, np.int64)


@njit(cache=True)
def listed_members(places: Numbers, subjects: Numbers, listed: Numbers, weights: Floats) -> tuple[Numbers, Floats]:
    """The subject and the weight of each impression."""
    rank_of = np.full(listed.max() + 1, -1)
    rank_of[listed] = np.arange(len(listed))
    shown, shown_weights, found = np.empty(len(places), np.int64), np.empty(len(places)), 0
    for at in range(len(places)):
        if places[at] < len(rank_of) and rank_of[places[at]] >= 0:
            shown[found], shown_weights[found] = subjects[at], weights[rank_of[places[at]]]
            found += 1
    return shown[:found].copy(), shown_weights[:found].copy()


@njit(cache=True)
def apply_boosts(places: Numbers, subjects: Numbers, boosts: Floats, scores: Floats) -> tuple[Floats, Numbers, Floats]:
    """The boosted scores, and each subject that has a boost, once, with that boost."""
    added, is_noted = np.zeros(len(scores)), np.zeros(len(boosts), np.bool_)
    steered, found = np.empty(len(places), np.int64), 0
    for at in range(len(places)):
        subject = subjects[at]
        added[places[at]] += boosts[subject]
        if boosts[subject] != 0 and not is_noted[subject]:
            steered[found], is_noted[subject] = subject, True
            found += 1
    return scores + added, steered[:found], boosts[steered[:found]]
