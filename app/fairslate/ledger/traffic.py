"""How many lists a policy will serve, forecast from those that it has served."""

import math
from bisect import bisect_left

import numpy as np

from fairslate.domain.periods import DAY, HOUR, WEEK
from fairslate.ledger.arrays import Floats

HISTORY = 5 * WEEK

_FINEST = 0.05  # seconds between the points of the record
_MOST_POINTS = 4000
_FEWEST_LISTS = 100  # behind a rate
_HOURS_A_WEEK = WEEK // HOUR


class Traffic:
    """A running total of lists. The forecast is the usual curve of a week, at the level of the recent past."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._totals: list[float] = []
        self._curve = np.arange(_HOURS_A_WEEK + 1.0)  # the running total over a usual week, of 1 an hour on average
        self._curve_hour = -1

    def add(self, now: float, lists: float) -> None:
        """Note the lists since the last call."""
        times, totals = self._times, self._totals
        if not times:
            times.append(now - _FINEST)
            totals.append(0.0)
        if len(times) > 2 and now - times[-2] < _FINEST:
            times[-1], totals[-1] = max(now, times[-1]), totals[-1] + lists
            return
        times.append(max(now, times[-1]))
        totals.append(totals[-1] + lists)
        if len(times) > _MOST_POINTS:
            self._thin(now)

    def forecast(self, now: float, since: Floats, starts: Floats, ends: Floats) -> Floats:
        """The lists between each start and end. Without a day's history, the time before `since` is passed over."""
        if not self._times:
            return np.zeros(len(ends))
        if now // HOUR != self._curve_hour:
            self._fit_curve(now)
        first, total = self._times[0], self._totals[-1]
        enough = self._times[max(bisect_left(self._totals, total - _FEWEST_LISTS) - 1, 0)]
        opening = np.minimum(now - (ends - now) / 2, enough).clip(first if now - first > DAY else np.maximum(since, first))
        opening = np.minimum(opening, now - _FINEST)
        usual = self._usual(np.concatenate((opening, starts, ends, [now])))
        at_opening, at_start, at_end = usual[:-1].reshape(3, -1)
        lists = total - np.array([self._total_at(time) for time in opening.tolist()])
        forecast: Floats = lists / (usual[-1] - at_opening) * np.maximum(at_end - at_start, 0)
        return forecast

    def _total_at(self, time: float) -> float:
        times, totals = self._times, self._totals
        after = bisect_left(times, time)
        if after in (0, len(times)):
            return totals[min(after, len(times) - 1)]
        part = (time - times[after - 1]) / (times[after] - times[after - 1])
        return totals[after - 1] + part * (totals[after] - totals[after - 1])

    def _usual(self, times: Floats) -> Floats:
        weeks, hours = np.divmod(times / HOUR - self._curve_hour // _HOURS_A_WEEK * _HOURS_A_WEEK, _HOURS_A_WEEK)
        usual: Floats = weeks * _HOURS_A_WEEK + np.interp(hours, np.arange(_HOURS_A_WEEK + 1), self._curve)
        return usual

    def _fit_curve(self, now: float) -> None:
        """The hour of the day times the day of the week, each drawn towards even while there is little to go by."""
        self._curve_hour = last = int(now // HOUR)
        days = int(min(now - self._times[0], HISTORY) // DAY)
        if not days:
            return
        hours = np.arange(last - 24 * days, last + 1)
        lists = np.diff(np.interp(hours * HOUR, self._times, self._totals))
        hours, mean = hours[:-1], lists.mean()
        if not mean:
            return
        padding = 1 + 0.05 * mean
        daily = (np.bincount(hours % 24, lists, 24) + padding) / (days * mean + padding)
        shape = np.tile(daily, 7)
        if weeks := days // 7:
            recent = slice(-weeks * _HOURS_A_WEEK, None)
            got = np.bincount(hours[recent] % _HOURS_A_WEEK, lists[recent], _HOURS_A_WEEK)
            expected = shape * lists[recent].mean() * weeks
            padding = 0.5 * lists[recent].mean() * 12 + 10
            shape *= (_around(got) + padding) / (_around(expected) + padding)
        self._curve = np.concatenate(([0.0], (shape / shape.mean()).cumsum()))

    def _thin(self, now: float) -> None:
        """Keep the recent past in detail, and the rest by the hour."""
        kept: dict[tuple[int, float], tuple[float, float]] = {}
        for time, total in zip(self._times, self._totals, strict=True):
            if now - time <= HISTORY or not kept:
                octave = min(int(math.log2(max(now - time, 1.0))), 16)
                kept.setdefault((octave, time // (2**octave / 32)), (time, total))
        points = [*kept.values(), (self._times[-1], self._totals[-1])]
        self._times, self._totals = [time for time, _ in points], [total for _, total in points]


def _around(week: Floats) -> Floats:
    """For each hour, the sum of the 13 around it."""
    return np.convolve(np.tile(week, 3), np.ones(13), "same")[_HOURS_A_WEEK:-_HOURS_A_WEEK]
