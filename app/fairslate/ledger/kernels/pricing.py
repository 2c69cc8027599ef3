"""The least boost at which an account's histogram gives the rate that it still needs.

A *wait* is the mean number of lists from one with a candidate of the account to the next.
"""

import math
from typing import Any

from numba import njit

from fairslate.ledger.arrays import BINS, BINS_AN_OCTAVE, ENOUGH_SAMPLES, LOWER, RAISE, Bins, Histograms, Records
from fairslate.ledger.kernels.learning import boost_at, place_of

_MEMORY_OF_PAST, _MEMORY_OF_FUTURE = 2.0, 0.35  # the histogram spans at most these parts of the lists behind and ahead
_LEAST_MEMORY = 20.0  # lists with a candidate
_DOUBT = 5.0  # lists with a candidate: with few of them, the largest step seen says little

_DEVIATIONS_AHEAD = 0.8  # of what the rest of the period will bring by chance
_DEVIATIONS_AT_END = 3.0  # of one list
_WAITS_EARLY = 2.0
_WAITS_OF_DROUGHT = 8.0  # a floor must outlast so long a time without a candidate, and a cap keeps as much spare
_WAITS_TO_CATCH_UP = 300.0
_LAST_WAITS = 4.0  # in which every chance is taken
_WAITS_OF_PLENTY = 60.0  # with fewer to come, the reserve for chance covers a quiet end too

_SPANS_ALLOWED = 2.0  # of a usual list's scores, which takes the last candidate to the top of nearly any list
_STARVED_BELOW = 0.95  # of the promise
_STARVED_BUDGET = 0.04  # of a list's span x exposure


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
def _fade(account: Any, term: Any, sides: Histograms) -> None:
    """Forget the start, when the other boosts were still far off, and forget faster as the end nears."""
    account.samples += term.new_samples
    if account.supplied <= _LEAST_MEMORY or not term.new_samples:
        return
    memory = _MEMORY_OF_FUTURE * term.lists_ahead
    if term.is_open:
        memory = min(memory, _MEMORY_OF_PAST * term.lists)
    kept = max(math.exp(-term.new_lists / max(memory, 1.0)), _LEAST_MEMORY / account.supplied)
    account.samples *= kept
    account.supplied *= kept
    account.rival_supplied *= kept
    account.unboosted *= kept
    account.got *= kept
    account.got_squared *= kept
    account.log_span *= kept
    for side, promise in ((RAISE, term.floor), (LOWER, term.cap)):
        if not math.isnan(promise):
            for at in range(BINS):
                sides[side, at] = sides[side, at] * kept if sides[side, at] > 1e-20 else 0.0


@njit(cache=True)
def _rate_needed(account: Any, term: Any, sign: float) -> float:
    """The amount a list that keeps the floor (sign 1), or minus the amount that keeps the cap (sign -1)."""
    promise, wait = term.floor if sign > 0 else term.cap, account.samples / account.supplied
    mean = account.got / account.samples
    deviation = math.sqrt(max(account.got_squared / account.samples - mean * mean, 0.0))
    horizon = max(term.lists_to_aim - _WAITS_EARLY * wait, wait / 2, 1.0)
    if not term.is_count:  # a share that is near its promise all along is kept whenever the traffic stops
        horizon = min(horizon, term.lists + _WAITS_TO_CATCH_UP * wait)
    reserve = deviation * (_DEVIATIONS_AHEAD * math.sqrt(horizon) + _DEVIATIONS_AT_END)
    if term.is_count:
        owed = promise - account.impressions
        if sign < 0:  # it needs no reserve, as its items are left out once it is full
            return float(-owed / max(term.lists_to_aim, 1.0))
        return float(max((owed + reserve) / horizon, owed / max(term.lists_to_be_safe, _WAITS_OF_PLENTY * wait)))
    owed = sign * (promise * term.exposure - account.exposure + term.ratio * account.rival_exposure)
    due = sign * promise * term.list_exposure
    drought = min(_WAITS_OF_DROUGHT * wait, 2 * term.lists_ahead + 40)
    return float(due + (owed + reserve + abs(due) * drought) / horizon)


@njit(cache=True)
def _promised_rate(term: Any) -> float:
    return float(
        term.floor / max(term.lists + term.lists_ahead, 1.0) if term.is_count else term.floor * term.list_exposure
    )


@njit(cache=True)
def _whole_list(term: Any) -> float:
    return float(term.list_length if term.is_count else term.list_exposure)


@njit(cache=True)
def _limit(account: Any, term: Any, bins: Bins, span: float) -> float:
    """The largest boost allowed. By default it is small for a floor that no boost could meet."""
    if not math.isnan(term.max_boost):
        return float(term.max_boost)
    limit = (_SPANS_ALLOWED + min(term.tier, 30)) * span
    if account.best_rate < _STARVED_BELOW * _promised_rate(term):
        budget, boost = _STARVED_BUDGET * span * _whole_list(term) * account.samples, boost_at(1.0, account)
        for at in range(BINS):
            budget -= bins[at] * boost
            if budget < 0:
                return float(min(limit, boost))
            boost *= 2 ** (1 / BINS_AN_OCTAVE)
    return float(limit)


@njit(cache=True)
def _boost_for(account: Any, term: Any, bins: Bins, gain: float, limit: float) -> float:
    """`gain` is what the sampled lists should have given beyond what they gave unboosted."""
    if gain <= 0:
        return 0.0
    most = bins.sum()
    if gain > most and term.lists_to_aim * account.supplied < _LAST_WAITS * account.samples:
        return min(1.5 * boost_at(_place_for(bins, gain), account), limit) if term.is_count else limit
    gain = min(gain, most * account.experience / (account.experience + _DOUBT))
    return min(boost_at(_place_for(bins, gain), account), limit)


@njit(cache=True)
def _price_account(account: Any, term: Any, sides: Histograms) -> None:
    span, samples = 2 ** (account.log_span / account.supplied), account.samples
    account.natural_rate = account.highest_rate = account.lowest_rate = account.unboosted / samples
    best = account.unboosted + sides[RAISE].sum()
    doubt = (2 * math.sqrt(abs(best)) + 2) * math.sqrt(account.supplied / account.experience)
    account.best_rate = (best + doubt) / samples
    limit, boost = _limit(account, term, sides[RAISE], span), 0.0
    if not math.isnan(term.floor):
        account.highest_rate += _gain_up_to(sides[RAISE], place_of(limit, account)) / samples
        if term.is_open and not (term.is_count and account.impressions >= term.floor):
            needed = _rate_needed(account, term, 1.0)
            if term.floor > 0 and needed > account.natural_rate:
                account.claim = min(needed, account.highest_rate) / _whole_list(term)
                term.claim += min(_promised_rate(term) / _whole_list(term), account.claim)
            ration = max(account.ration * _whole_list(term), account.natural_rate)
            account.highest_rate = min(account.highest_rate, ration)
            boost = _boost_for(account, term, sides[RAISE], min(needed, ration) * samples - account.unboosted, limit)
    if not math.isnan(term.cap):
        account.lowest_rate -= _gain_up_to(sides[LOWER], place_of(limit, account)) / samples
        if term.is_open and not boost:
            cut = account.unboosted + _rate_needed(account, term, -1.0) * samples
            boost -= _boost_for(account, term, sides[LOWER], cut, limit)
    account.boost = boost


@njit(cache=True)
def price(terms: Records, accounts: Records, histograms: Histograms) -> None:
    for number in range(len(accounts)):
        account, sides = accounts[number], histograms[:, number]
        term = terms[account.term]
        _fade(account, term, sides)
        account.boost = account.claim = 0.0
        if account.supplied > account.rival_supplied + 1e-9:
            _price_account(account, term, sides)
            account.supply = min((account.supplied - account.rival_supplied) / account.samples, 1.0)
        elif account.samples >= ENOUGH_SAMPLES:
            account.supply = 0.0
            account.natural_rate = account.highest_rate = account.lowest_rate = account.unboosted / account.samples
            account.best_rate = (account.unboosted + 2) / account.samples
        if not math.isnan(account.stored_boost) and account.experience < ENOUGH_SAMPLES:
            account.boost += (account.stored_boost - account.boost) * (1 - account.experience / ENOUGH_SAMPLES)
        is_met = term.is_count and account.impressions >= term.floor and account.boost > 0
        if is_met or not term.is_open:
            account.boost = 0.0
        elif abs(account.boost) > term.max_boost:
            account.boost = math.copysign(term.max_boost, account.boost)
