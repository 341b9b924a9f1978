"""The one place that decides what is known at an issue time."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.calendars import day_number, holiday_shares, optional_days, working_weekends
from foreload.data.cleaning import driver_repairs, repaired, vintage_repairs
from foreload.data.repairs import WRONG_FEEDS, Repair
from foreload.data.series import LoadSeries
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.asof.local_calendar import Clock
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.config.settings import Settings

# A driver without a value returns to its usual daily course, which remembers this many days...
USUAL_DAYS = 3.0
# ...from its last departure from that course, which fades over this many hours.
FADE_HOURS = 12.0

# So many drivers are held ready, the last used. A fit tries every driver, and keeps few of them.
READY_DRIVERS = 20

_NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class _DriverHistory:
    """One driver over the grid, with what is needed to carry it across a gap."""

    values: Floats
    last: Ints  # The latest position up to each one that has a value.
    usual: Floats  # The moving average at the same time of day, from just before the origin on.
    repairs: list[Repair]

    @property
    def contradicted(self) -> list[Repair]:
        """These mask `values` only at the cutoffs within them: the load had to arrive first."""
        return [repair for repair in self.repairs if repair.kind == "contradicted"]


class AsOfData:
    """A series as it could be seen from any issue time, for positions from `origin` to `stop`.

    A reading is visible once it lies before the issue's cutoff, unless a repair known by then masks
    it. A past-only driver is visible up to the cutoff and a known one to the end of the horizon,
    from the latest vintage if it has any.
    """

    def __init__(
        self, series: LoadSeries, settings: Settings, known: tuple[str, ...], origin: int, stop: int
    ) -> None:
        self.series, self.settings, self.known = series, settings, known
        self.origin, self.stop = max(origin, 0), stop
        self.per_day, self.per_hour = series.grid.step.per_day, 60 / series.grid.step.minutes
        self.clock = Clock.spanning(series.grid, self.origin, stop)
        self.readings = self._padded(series.measured)
        self.judged = (
            series if isinstance(series, JudgedSeries) else JudgedSeries.of(series, settings, known)
        )
        self.repairs = [repair for repair in self.judged.repairs if repair.stop > self.origin]
        self._masks = _mask_layers(self.repairs, stop)
        self._histories: dict[str, _DriverHistory] = {}
        self._driver_repairs: dict[str, list[Repair]] = {}
        self._vintages: dict[str, tuple[Floats, list[Repair]]] = {}

    @property
    def driver_names(self) -> list[str]:
        issued = self.series.vintages.values if self.series.vintages else {}
        return list(dict.fromkeys([*self.series.drivers, *issued]))

    @cached_property
    def holidays(self) -> Floats:
        """For each day of the clock, 1 on a public holiday, else the share of regions with one."""
        return holiday_shares(self.settings.country, self.clock.days)

    @cached_property
    def optional_days(self) -> Floats:
        return optional_days(self.settings.country, self.clock.days)

    @cached_property
    def working_weekends(self) -> Floats:
        return working_weekends(self.settings.country, self.clock.days)

    @cached_property
    def special_days(self) -> Bools:
        listed = [day_number(date.fromisoformat(day)) for day in self.settings.holidays]
        return np.isin(self.clock.days, listed)

    def visible(self, positions: Ints, cutoffs: Ints | int) -> Bools:
        """Whether each position's reading, if it has one, may be used at the matching cutoff."""
        seen = (positions < cutoffs) & (positions >= self.origin)
        for begins, ends in self._masks:
            seen &= (cutoffs < begins.take(positions, mode="clip")) | (
                cutoffs >= ends.take(positions, mode="clip")
            )
        return seen

    def load(self, positions: Ints, cutoffs: Ints | int) -> Floats:
        """The readings as known at the cutoffs; NaN where absent, masked or still to come."""
        values = self.readings.take(positions, mode="clip")
        return np.where(self.visible(positions, cutoffs), values, np.nan)

    def last_observed(self, cutoffs: Ints) -> Ints:
        """The position after the last usable reading at each cutoff; earlier if the feed stalls."""
        last_observed = cutoffs.copy()
        for index in np.flatnonzero(np.isnan(self.load(cutoffs - 1, cutoffs))):
            cutoff = int(cutoffs[index])
            for since in (max(cutoff - 8 * self.per_day, self.origin), self.origin):
                usable = np.flatnonzero(~np.isnan(self.load(np.arange(since, cutoff), cutoff)))
                if len(usable):
                    last_observed[index] = since + usable[-1] + 1
                    break
        return last_observed

    def observed(self, name: str) -> tuple[Floats, Bools]:
        """A driver over all positions, each gap bridged from the past, and where it is real."""
        history = self._history(name)
        real, last = ~np.isnan(history.values), history.last.copy()
        for repair in history.contradicted:
            span = slice(repair.start, repair.stop)
            real[span], last[span] = False, history.last.take(self._before(repair), mode="clip")
        values, gaps = history.values.copy(), np.flatnonzero(~real[self.origin :]) + self.origin
        values[gaps] = self._carried(name, gaps, last[gaps])
        return values, real

    def driver(
        self, name: str, positions: Ints, issues: IssueTimes, hindsight: int = 0
    ) -> tuple[Floats, Bools]:
        """A driver as each issue (first axis) knew it, and where that is a real value.

        For learning, values observed before `hindsight` stand in where no vintage exists.
        """
        history, vintages = self._history(name), self.series.vintages
        cutoffs = issues.cutoff.reshape(-1, *[1] * (positions.ndim - 1))
        has_vintages = vintages is not None and name in vintages.values
        limits = cutoffs
        if name in self.known:
            stops = issues.stop.reshape(cutoffs.shape)
            limits = np.clip(hindsight, cutoffs, stops) if has_vintages else stops
        believed = np.ones(cutoffs.shape, dtype=bool)
        for repair in history.contradicted:
            during = (cutoffs >= repair.start) & (cutoffs < repair.stop)
            limits, believed = (
                np.where(during, self._before(repair) + 1, limits),
                believed & ~during,
            )
        last = history.last.take(np.minimum(positions, limits - 1), mode="clip")
        values = history.values.take(last)
        real = (last == positions) & ~np.isnan(values)
        values[~real] = self._carried(name, positions[~real], last[~real])
        if has_vintages and name in self.known:
            issued = self._vintage(name, positions, issues.micros.reshape(cutoffs.shape))
            taken = ~np.isnan(issued) & (positions >= cutoffs) & believed
            values, real = np.where(taken, issued, values), real | taken
        return values, real

    def wrong_feeds(self, name: str, issue: IssueTimes) -> list[Repair]:
        """The verdicts on a driver's feed that bear on one issue."""
        cutoff = int(issue.cutoff[0])
        stop = int(issue.stop[0]) if name in self.known else cutoff
        vintages = self.series.vintages
        issued = vintages is not None and name in vintages.values and name in self.known
        found = [
            repair
            for repair in self._history(name).repairs
            if repair.kind in WRONG_FEEDS
            and repair.start < (cutoff + 1 if issued or repair.kind == "contradicted" else stop)
        ]
        if issued and self._forecasts(name)[1]:
            now = self.series.grid.locate(issue.time)[0]
            found += [r for r in self._forecasts(name)[1] if r.known_at <= now and r.start < stop]
        return [repair for repair in found if repair.stop >= cutoff + (repair.kind != "unit")]

    def _before(self, repair: Repair) -> int:
        return max(repair.start - 1, self.origin + self.per_day)

    def _carried(self, name: str, positions: Ints, last: Ints) -> Floats:
        """Best guess at `positions`, given the driver's values up to `last`."""
        history = self._history(name)
        if name in self.series.categories:
            return history.values[last]
        same_time = last - (last - positions) % self.per_day
        usual, then = (
            history.usual.take(at - self.origin + 1, mode="clip") for at in (same_time, last)
        )
        hours = np.abs(positions - last) * self.series.grid.step.minutes / 60
        guess = usual + (history.values[last] - then) * np.exp(-hours / FADE_HOURS)
        return np.where(np.isnan(guess), history.values[last], guess)

    def _history(self, name: str) -> _DriverHistory:
        history = self._histories.get(name) or self._new_history(name)
        others = [pair for pair in self._histories.items() if pair[0] != name]
        self._histories = dict([*others, (name, history)][-READY_DRIVERS:])
        return history

    def _new_history(self, name: str) -> _DriverHistory:
        if name not in self._driver_repairs:
            cleaned = self.settings.clean and name in self.series.drivers
            found = driver_repairs(self.series, name, self.origin) if cleaned else []
            self._driver_repairs[name] = found
        repairs = self._driver_repairs[name]
        values = self._padded(self.series.drivers.get(name, np.empty(0)))
        values = repaired(values, (r for r in repairs if r.kind != "contradicted"))
        if self.series.vintages is not None and name in self.series.vintages.values:
            gaps = np.flatnonzero(np.isnan(values[self.origin :])) + self.origin
            values[gaps] = self._vintage(name, gaps, self.series.grid.times(gaps).asi8)
        positions = np.arange(self.stop, dtype=np.int32)
        last = np.maximum.accumulate(np.where(np.isnan(values), 0, positions))
        span = values[self.origin :]
        days = np.append(span, np.full(-len(span) % self.per_day, np.nan))
        smooth = pd.DataFrame(days.reshape(-1, self.per_day)).ewm(USUAL_DAYS, ignore_na=True)
        usual = np.r_[np.nan, smooth.mean().to_numpy().ravel()[: len(span)]]
        return _DriverHistory(values, last, usual, repairs)

    def _vintage(self, name: str, positions: Ints, micros: Ints) -> Floats:
        """The latest value for each position that had been issued by the matching time."""
        times, keys, values = self._vintage_index[name]
        lowest = positions * (len(times) + 1)
        found = np.searchsorted(keys, lowest + np.searchsorted(times, micros, "right")) - 1
        return np.where(keys[found] >= lowest, values[found], np.nan)

    def _forecasts(self, name: str) -> tuple[Floats, list[Repair]]:
        """A driver's vintage values after cleaning, and the verdicts on them."""
        if name not in self._vintages:
            assert self.series.vintages is not None
            if self.settings.clean:
                self._vintages[name] = vintage_repairs(self.series, name)
            else:
                self._vintages[name] = self.series.vintages.values[name], []
        return self._vintages[name]

    @cached_property
    def _vintage_index(self) -> dict[str, tuple[Ints, Ints, Floats]]:
        """For each driver: the issue times, and its entries sorted by position, then issue."""
        vintages, index = self.series.vintages, {}
        assert vintages is not None
        for name in vintages.values:
            values = self._forecasts(name)[0]
            kept = ~np.isnan(values) & (vintages.positions >= self.origin)
            times, rank = np.unique(vintages.issued[kept], return_inverse=True)
            keys = vintages.positions[kept].astype(np.int64) * (len(times) + 1) + rank
            order = np.argsort(keys, kind="stable")
            before_all = np.iinfo(np.int64).min
            index[name] = times, np.r_[before_all, keys[order]], np.r_[np.nan, values[kept][order]]
        return index

    def _padded(self, values: Floats) -> Floats:
        """A copy that reaches exactly to `stop` and is blank before the origin."""
        padded = np.full(self.stop, np.nan)
        span = values[self.origin : self.stop]
        padded[self.origin : self.origin + len(span)] = span
        return padded


def _mask_layers(repairs: list[Repair], stop: int) -> list[tuple[Ints, Ints]]:
    """For each reading, the cutoffs between which it is masked; overlaps take a layer each."""
    layers: list[tuple[Ints, Ints]] = []
    for repair in repairs:
        if not repair.masks or repair.kind == "gap":
            continue
        span = slice(repair.start, repair.stop)
        free = next((layer for layer in layers if (layer[0][span] == _NEVER).all()), None)
        if free is None:
            free = np.full(stop, _NEVER, np.int32), np.full(stop, _NEVER, np.int32)
            layers.append(free)
        free[0][span] = repair.known_at
        free[1][span] = _NEVER if repair.withdrawn_at is None else repair.withdrawn_at
    return layers
