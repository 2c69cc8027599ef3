"""What each account would have got from a list at every boost, the others' held, as a histogram in logarithmic bins."""

import math
from typing import Any

import numpy as np
from numba import njit

from fairslate.ledger.arrays import BINS, BINS_AN_OCTAVE, LOWER, NONE, RAISE, Floats, Histograms, Numbers, Records

_HEADROOM = 6 * BINS_AN_OCTAVE  # bins above the usual span of a list's scores


@njit(cache=True)
def place_of(boost: float, account: Any) -> float:
    """Where a boost lies in the histogram: bin b covers the places from b to b + 1."""
    if boost <= 0:
        return 0.0
    return float(min(max(BINS_AN_OCTAVE * math.log2(boost) - account.top_bin + BINS, 0.0), BINS - 0.5))


@njit(cache=True)
def boost_at(place: float, account: Any) -> float:
    return float(2.0 ** ((place + account.top_bin - BINS) / BINS_AN_OCTAVE)) if place > 0 else 0.0


@njit(cache=True)
def _follow_scale(account: Any, sides: Histograms, span: float) -> None:
    """Note a list with a candidate, and move the bins if the scores have changed their scale."""
    account.supplied += 1
    account.experience += 1
    account.log_span += math.log2(span)
    shift = round(BINS_AN_OCTAVE * account.log_span / account.supplied) + _HEADROOM - account.top_bin
    if account.experience == 1:
        account.top_bin += shift
    elif abs(shift) > 2 * BINS_AN_OCTAVE:
        account.top_bin += shift
        for side in (RAISE, LOWER):
            before = sides[side].copy()
            sides[side] = 0
            for old in range(BINS):
                sides[side, min(max(old - shift, 0), BINS - 1)] += before[old]


@njit(cache=True)
def _add_steps(
    account: Any, term: Any, weight: float, sides: Histograms, own: Floats, others: Floats, credit: Floats
) -> float:
    """The m-th of its own items passes the q-th of the others at a boost equal to their difference.

    Returns the part of the list's amount that the histogram puts down to the present boost.
    """
    present, due_to_boost = place_of(abs(account.boost), account), 0.0
    for m in range(len(own)):
        for q in range(min(len(others), len(credit) - 1 - m)):
            step = abs(weight) * (credit[m + q] - credit[m + q + 1])
            if step <= 0:
                continue
            boost = (others[q] - own[m]) / weight + account.boost
            for side, sign, limit in ((RAISE, 1.0, term.floor), (LOWER, -1.0, term.cap)):
                if sign * boost >= 0 and not math.isnan(limit):
                    at = int(place_of(sign * boost, account))
                    sides[side, at] += step
                    if sign * account.boost > 0:
                        due_to_boost += sign * step * min(max(present - at, 0.0), 1.0)
    return due_to_boost


@njit(cache=True)
def learn(
    terms: Records,
    accounts: Records,
    first_links: Numbers,
    links: Records,
    histograms: Histograms,
    scores: Floats,
    boosted: Floats,
    members: Numbers,
    member_subjects: Numbers,
    listed: Numbers,
    weights: Floats,
) -> float:
    """Take in one list. Candidate `members[i]` is in `member_subjects[i]`, and `listed` are the list's candidates.

    Returns the part of its exposure that served more than one claim, once for each further one.
    """
    size, k = len(boosted), len(listed)
    span = float(scores.max() - scores.min())
    if span == 0:
        span = abs(scores[0]) if scores[0] != 0 else 1.0
    order = np.argsort(-boosted)
    position = np.empty(size, np.int64)
    position[order] = np.arange(size)
    exposure, impressions = np.zeros(size), np.zeros(size)
    exposure[listed], impressions[listed] = weights, 1.0
    exposure_credit, impression_credit = np.zeros(k + 1), np.zeros(k + 1)
    exposure_credit[:k], impression_credit[:k] = -np.sort(-weights), 1.0

    pairs = np.sort(member_subjects * size + position[members])
    own, others = np.empty(k), np.empty(k)
    claims_served, first = np.zeros(size), 0
    while first < len(pairs):
        subject, last = pairs[first] // size, first
        own_exposure = own_impressions = 0.0
        while last < len(pairs) and pairs[last] // size == subject:
            candidate = order[pairs[last] % size]
            own_exposure += exposure[candidate]
            own_impressions += impressions[candidate]
            if last - first < k:
                own[last - first] = boosted[candidate]
            last += 1
        passed, found = first, 0
        for at in range(min(size, k + last - first)):
            if passed < last and pairs[passed] % size == at:
                passed += 1
            elif found < k:
                others[found] = boosted[order[at]]
                found += 1

        number = first_links[subject]
        while number != NONE:
            link = links[number]
            account, sides = accounts[link.account], histograms[:, link.account]
            term = terms[account.term]
            weight = -term.ratio if link.is_rival else 1.0
            if weight != 0:
                _follow_scale(account, sides, span)
                account.rival_supplied += link.is_rival
                credit = impression_credit if term.is_count else exposure_credit
                got = weight * (own_impressions if term.is_count else own_exposure)
                # Starting from what the list really gave takes in the effect of its own rules.
                account.unboosted += got - _add_steps(
                    account, term, weight, sides, own[: last - first], others[:found], credit
                )
                account.got += got
                if account.claim > 0 and not link.is_rival:
                    for pair in pairs[first:last]:
                        claims_served[order[pair % size]] += 1
                account.got_squared += got * got
            number = link.next
        first = last
    return float((np.maximum(claims_served[listed] - 1, 0) * weights).sum() / max(weights.sum(), 1.0))
