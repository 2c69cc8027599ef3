"""The pacer's arithmetic.

With a price on each account, the best list is the best list for score + price, so the cheapest way to keep all the
contracts is one fixed boost for each account. `learn` records what each account would have got from a list at every
boost, the others' held. `price` takes the least boost at which that record gives the rate that is still needed.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fairslate.ledger.arrays import BINS, BINS_AN_OCTAVE, LOWER, NONE, RAISE, Floats, Numbers, Records

Histograms = NDArray[np.float32]  # by side, account and bin
Bins = NDArray[np.float32]

_HEADROOM = 6 * BINS_AN_OCTAVE  # bins above the usual span of a list's scores
_SPANS_ALLOWED = 2.0
_STARVED_BELOW = 0.8
_STARVED_BUDGET = 0.04
_RESUME_SAMPLES = 50.0


@njit(cache=True)
def _weight_of(link: Any, term: Any) -> float:
    """What a unit of the subject's exposure adds to the account's amount, and so its part of the account's boost."""
    return float(-term.ratio if link.is_rival else 1.0)


@njit(cache=True)
def _place_of(boost: float, account: Any) -> float:
    """Where a boost lies in the histogram: bin b covers the places from b to b + 1."""
    if boost <= 0:
        return 0.0
    return float(min(max(BINS_AN_OCTAVE * math.log2(boost) - account.top_bin + BINS, 0.0), BINS - 0.5))


@njit(cache=True)
def _boost_at(place: float, account: Any) -> float:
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
def _add_steps(account: Any, term: Any, weight: float, sides: Histograms, own: Floats, others: Floats, credit: Floats) -> float:
    """The m-th of its own items passes the q-th of the others at a boost equal to their difference.

    Returns the part of the list's amount that the histogram puts down to the present boost.
    """
    present, due_to_boost = _place_of(abs(account.boost), account), 0.0
    for m in range(len(own)):
        for q in range(min(len(others), len(credit) - 1 - m)):
            step = abs(weight) * (credit[m + q] - credit[m + q + 1])
            if step <= 0:
                continue
            boost = (others[q] - own[m]) / weight + account.boost
            for side, sign, limit in ((RAISE, 1.0, term.floor), (LOWER, -1.0, term.cap)):
                if sign * boost >= 0 and not math.isnan(limit):
                    at = int(_place_of(sign * boost, account))
                    sides[side, at] += step
                    if sign * account.boost > 0:
                        due_to_boost += sign * step * min(max(present - at, 0.0), 1.0)
    return due_to_boost


@njit(cache=True)
def learn(
    terms: Records,
    accounts: Records,
    subjects: Records,
    links: Records,
    histograms: Histograms,
    boosted: Floats,
    span: float,
    members: Numbers,
    member_subjects: Numbers,
    listed: Numbers,
    weights: Floats,
) -> None:
    """Take in one list. Candidate `members[i]` is in `member_subjects[i]`, and `listed` are the list's candidates."""
    size, k = len(boosted), len(listed)
    order = np.argsort(-boosted)
    position = np.empty(size, np.int64)
    position[order] = np.arange(size)
    exposure, impressions = np.zeros(size), np.zeros(size)
    exposure[listed], impressions[listed] = weights, 1.0
    exposure_credit, impression_credit = np.zeros(k + 1), np.zeros(k + 1)
    exposure_credit[:k], impression_credit[:k] = -np.sort(-weights), 1.0

    pairs = np.sort(member_subjects * size + position[members])
    own, others = np.empty(k), np.empty(k)
    first = 0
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

        number = subjects[subject].first_link
        while number != NONE:
            link = links[number]
            account, sides = accounts[link.account], histograms[:, link.account]
            term = terms[account.term]
            weight = _weight_of(link, term)
            if weight != 0:
                _follow_scale(account, sides, span)
                credit = impression_credit if term.is_count else exposure_credit
                got = weight * (own_impressions if term.is_count else own_exposure)
                # Starting from what the list really gave takes in the effect of its own rules.
                account.unboosted += got - _add_steps(account, term, weight, sides, own[: last - first], others[:found], credit)
                account.got += got
                account.got_squared += got * got
            number = link.next
        first = last


@njit(cache=True)
def count(terms: Records, accounts: Records, subjects: Records, links: Records, listed: Numbers, weights: Floats) -> bool:
    """Credit each listed subject with an impression of that weight. Says whether that completed a count."""
    completed = False
    for at in range(len(listed)):
        number = subjects[listed[at]].first_link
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
                completed |= term.is_count and account.impressions == term.floor and account.boost > 0
            number = link.next
    return completed


@njit(cache=True)
def _gain_up_to(bins: Bins, place: float) -> float:
    whole = int(place)
    return float(bins[:whole].sum() + bins[whole] * (place - whole))


@njit(cache=True)
def _place_for(bins: Bins, gain: float) -> float:
    """The least place up to which the bins hold this gain, or all that they hold."""
    place = 0.0
    for at in range(BINS - 1):
        if gain <= 0:
            break
        if bins[at] > 0:
            place = at + min(gain / bins[at], 1.0)
            gain -= bins[at]
    return place


@njit(cache=True)
def _fade(account: Any, term: Any, sides: Histograms, P: Floats) -> None:
    """Forget the start, when the other boosts were still far off, and forget faster as the end nears."""
    account.samples += term.new_samples
    memory = min(P[0] * term.lists, P[1] * term.lists_ahead) if term.is_open else P[10] * term.lists_ahead
    if account.supplied <= P[2]:
        return
    kept = max(math.exp(-term.new_lists / max(memory, 1.0)), P[2] / account.supplied)
    account.samples *= kept
    account.supplied *= kept
    account.unboosted *= kept
    account.got *= kept
    account.got_squared *= kept
    account.log_span *= kept
    if not math.isnan(term.floor):
        sides[RAISE] *= np.float32(kept)
    if not math.isnan(term.cap):
        sides[LOWER] *= np.float32(kept)


@njit(cache=True)
def _rate_needed(account: Any, term: Any, sign: float, P: Floats) -> float:
    """The amount a list that keeps the floor (sign 1), or minus the amount that keeps the cap (sign -1)."""
    promise = term.floor if sign > 0 else term.cap
    if term.is_count:
        owed, due_a_list = sign * (promise - account.impressions), 0.0
        if sign < 0:
            return float(owed / max(term.lists_surely_ahead, 1.0))
        if owed <= 0:
            return -math.inf
    else:
        owed = sign * (promise * term.exposure - account.exposure + term.ratio * account.rival_exposure)
        due_a_list = sign * promise * term.list_exposure
    mean = account.got / account.samples
    deviation = math.sqrt(max(account.got_squared / account.samples - mean * mean, 0.0))
    drought = (P[3] if term.is_count else P[8]) * account.samples / account.supplied
    wait = account.samples / account.supplied
    horizon = max(term.lists_surely_ahead - (drought if term.is_count else P[16]*wait), P[13] * wait, 1.0)
    reserve = (P[4] if term.is_count else P[9]) * deviation * math.sqrt(horizon) + max(due_a_list, 0.0) * min(drought, P[14] * term.lists_ahead + P[15]) + P[7] * deviation
    return float(due_a_list + (owed + reserve) / horizon)


@njit(cache=True)
def price(terms: Records, accounts: Records, histograms: Histograms, P: Floats) -> None:
    for number in range(len(accounts)):
        account, sides = accounts[number], histograms[:, number]
        term = terms[account.term]
        _fade(account, term, sides, P)
        if not account.experience or not account.samples:
            continue
        account.boost = 0.0
        if not term.is_open:
            continue
        for side, sign, promise in ((RAISE, 1.0, term.floor), (LOWER, -1.0, term.cap)):
            if math.isnan(promise):
                continue
            gain = _rate_needed(account, term, sign, P) * account.samples - sign * account.unboosted
            if gain > 0:
                bins = sides[side]
                want = gain
                gain = min(gain, bins.sum() * account.experience / (account.experience + (P[17] if term.is_count else P[5])))
                limit = _SPANS_ALLOWED * 2 ** (account.log_span / account.supplied)
                account.boost = sign * min(_boost_at(_place_for(bins, gain), account), limit)
                if term.lists_surely_ahead*account.supplied/account.samples < P[18] and want > bins.sum(): account.boost = sign*limit
                break
