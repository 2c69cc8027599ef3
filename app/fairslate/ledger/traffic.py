"""How many lists a policy will serve, forecast from those that it has served."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairslate.domain.periods import DAY, HOUR, WEEK
from fairslate.ledger.arrays import Floats

HISTORY = 5 * WEEK

_FINEST = 0.05  # seconds between the points of the record
_MOST_POINTS = 4000
_FEWEST_LISTS = 100  # behind a rate
_BENEFIT = 2.0
_HOURS_A_WEEK = WEEK // HOUR


class Traffic:
    """A running total of lists. The forecast is the usual curve of a week, at the level of the recent past."""

    def __init__(self) -> None:
        self._points = np.zeros((2, _MOST_POINTS))
        self._times, self._totals = self._points[:, :0]
        self._curve = np.arange(_HOURS_A_WEEK + 1.0)  # the running total over a usual week, of 1 an hour on average
        self._curve_hour = -1

    def add(self, now: float, lists: float) -> None:
        """Note the lists since the last call."""
        size = len(self._times)
        if not size:
            self._points[0, 0], size = now - _FINEST, 1
        time, total = self._points[:, size - 1]
        if size > 2 and now - self._points[0, size - 2] < _FINEST:
            size -= 1
        self._points[:, size] = max(now, time), total + lists
        self._times, self._totals = self._points[:, : size + 1]
        if size + 1 == _MOST_POINTS:
            self._thin(now)

    def recall(self, past: Sequence[tuple[float, float, float]]) -> None:
        """Put stored history before what was noted here: the start, end and lists of each span, in order."""
        noted = list(zip(self._times.tolist(), np.diff(self._totals, prepend=0.0).tolist(), strict=True))
        first = noted[0][0] if noted else math.inf
        self._points[1, 0], self._curve_hour = 0.0, -1
        self._times, self._totals = self._points[:, :0]
        for start, end, lists in past:
            if end <= first:
                self.add(start, 0)
                self.add(end, lists)
        for time, lists in noted:
            self.add(time, lists)

    def forecast(self, now: float, since: Floats, starts: Floats, ends: Floats) -> Floats:
        """The lists from each start to each of its ends, of which the first row is the last.

        The level is that of a stretch a quarter as long as what is to come. Where there is little history, or little to
        come, it reaches no further back than `since`, before which the service may have stood idle.
        """
        if not len(self._times):
            return np.zeros(ends.shape)
        if now // HOUR != self._curve_hour:
            self._fit_curve(now)
        first, total = self._times[0], self._totals[-1]
        enough = self._times[max(self._totals.searchsorted(total - _FEWEST_LISTS) - 1, 0)]
        earliest = np.where((now - first < DAY) | (ends[0] - since < HOUR), np.maximum(since, first), first)
        opening = np.minimum(np.maximum(np.minimum(now - (ends[0] - now) / 4, enough), earliest), now - _FINEST)
        usual = self._usual(np.concatenate(([now], opening, starts, *ends)))
        at = usual[1:].reshape(-1, len(starts))
        level = (total - np.interp(opening, self._times, self._totals)) / (usual[0] - at[0])
        # A first few hours may be a night's. To count on more and catch up later is cheaper than to pay too much now.
        level *= 1 + _BENEFIT * max(1 - (now - first) / DAY, 0.0) * np.minimum((ends[0] - now) / WEEK, 1.0)
        forecast: Floats = level * np.maximum(at[2:] - at[1], 0)
        return forecast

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
            padding = 13 * lists[recent].mean() + 10
            shape *= (_around(got) + padding) / (_around(expected) + padding)
        self._curve = np.concatenate(([0.0], (shape / shape.mean()).cumsum()))

    def _thin(self, now: float) -> None:
        """Keep the recent past in detail, and the rest by the half hour."""
        grid = np.concatenate((now - np.arange(HISTORY, DAY, -HOUR / 2), now - np.geomspace(DAY, _FINEST, 300), [now]))
        times = np.concatenate((self._times[:1][self._times[:1] > grid[0]], grid[grid > self._times[0]]))
        self._points[:, : len(times)] = times, np.interp(times, self._times, self._totals)
        self._times, self._totals = self._points[:, : len(times)]


def _around(week: NDArray[Any]) -> Floats:
    """For each hour, the sum of the 13 around it."""
    return np.convolve(np.tile(week, 3), np.ones(13), "same")[_HOURS_A_WEEK:-_HOURS_A_WEEK]
