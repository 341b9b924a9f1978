"""Readings that keep to no grid: bills, hand readings, and signals that are logged on change.

Each value belongs to a span of time. An interval gets its share of the amounts whose spans it
overlaps, or the mean of the rates over its time.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.data.layout.meter_rows import MeterRows
from foreload.data.regular.on_change import is_logged_on_change, longest_silence
from foreload.data.regular.periods import PERIOD, has_periods, with_closing_rows
from foreload.data.regular.registers import register_at, with_silences
from foreload.data.regular.resampling import driver_in_bins, latest_in_bins, sum_in_bins
from foreload.data.regular.spans import Spans, spans_of
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import DAY, HOUR, MINUTE, as_index, as_micros

_STEPS = ((14 * DAY, "1mo"), (4 * DAY, "1w"), (2 * HOUR, "1d"), (0, "1h"))  # By the usual gap.


@dataclass(frozen=True, eq=False)
class UnevenRows:
    given: MeterRows
    ends: bool  # Whether a value belongs to the time before its stamp.
    stated_hold: int | None  # The option `hold`, in microseconds.

    @cached_property
    def meter(self) -> MeterRows:
        """A row for each time that has a reading or ends one. Of several, the last counts."""
        meter = with_closing_rows(self.given) if self.periods else self.given
        kept = ~np.isnan(meter.readings)
        # A blank says that the signal is lost, unless the row is there for another column.
        numeric = [~np.isnan(d.values) for d in meter.drivers.values() if d.labels is None]
        lost = ~np.logical_or.reduce([kept, *numeric])
        if self.periods or not kept.any():
            kept = np.ones(len(kept), bool)
        elif 2 * lost.sum() < kept.sum():
            kept |= lost
        rows = np.flatnonzero(kept)
        rows = rows[np.lexsort((~np.isnan(meter.readings[rows]), meter.times[rows]))]
        return meter.take(rows[np.append(np.diff(meter.times[rows]) > 0, True)])

    @cached_property
    def periods(self) -> bool:
        return has_periods(self.given)

    @cached_property
    def gap(self) -> int:
        """The usual time from one row to the next."""
        return int(np.median(np.diff(self.meter.times))) if len(self.meter.times) > 1 else 0

    @property
    def sparse(self) -> bool:
        """Whether the rows are days apart."""
        return self.periods or self.gap > PERIOD

    @property
    def suggested_step(self) -> str:
        return next(step for least, step in _STEPS if self.gap >= least)

    @cached_property
    def hold(self) -> int:
        """The longest time that a value holds."""
        return self.stated_hold or longest_silence(self.meter.times)

    def on_change(self, register: bool) -> bool:
        read = ~np.isnan(self.meter.readings)
        times, values = self.meter.times[read], self.meter.readings[read]
        return bool(self.stated_hold) or is_logged_on_change(times, values, register)

    def length_on(self, grid: Grid) -> int:
        """How many intervals of `grid` the rows reach."""
        last = max(self.meter.times[-1], self.given.times.max()) - self.ends
        return int(grid.locate(as_index(np.array([last])))[0]) + 1

    def as_register(self, grid: Grid, net: bool) -> LoadSeries:
        """The register at each interval's start. A `net` one may run backwards."""
        read, step = ~np.isnan(self.meter.readings), grid.step.minutes * MINUTE
        times, values = self.meter.times[read], self.meter.readings[read]
        if len(times) > 1 and self.on_change(register=True):
            times, values = with_silences(times, values, min(step, self.gap), self.hold)
        # Between hand readings the use is shared out by days, but not by hours.
        longest = 2 * step if grid.step.unit == "minute" else max(2 * step, self.hold)
        register = register_at(self._edges(grid)[:-1], times, values, longest, net)
        return replace(self._series(grid, register), register=register)

    def as_load(self, grid: Grid, amounts: bool) -> LoadSeries:
        meter, edges = self.meter, self._edges(grid)
        last = 0 if self.sparse else min(self.gap, grid.step.minutes * MINUTE // 10)
        spans = spans_of(meter.times, self.ends, np.inf if self.periods else self.hold, last)

        def shared(values: Floats) -> Floats:
            if amounts and not self.sparse:
                return sum_in_bins(self._bins(grid, meter), values, len(edges) - 1)
            return spans.onto(edges, values, amounts)

        series = self._series(grid, shared(meter.readings))
        series = replace(series, compare=None if meter.compare is None else shared(meter.compare))
        return self._over_periods(series, spans, edges) if self.sparse else series

    def _over_periods(self, series: LoadSeries, spans: Spans, edges: Ints) -> LoadSeries:
        """A period's drivers, and its mark as an estimate, hold for all of it."""
        numeric = {n: d.values for n, d in self.meter.drivers.items() if d.labels is None}
        means = {name: spans.onto(edges, values, False) for name, values in numeric.items()}
        flags = self.meter.estimated
        flags = None if flags is None else spans.onto(edges, flags * 1.0, False) > 0
        return replace(series, drivers=series.drivers | means, estimated=flags)

    def _series(self, grid: Grid, values: Floats) -> LoadSeries:
        given, length = (
            self.given.take(np.flatnonzero(self._bins(grid, self.given) >= 0)),
            len(values),
        )
        bins = self._bins(grid, given)
        drivers = {
            name: driver_in_bins(bins, driver.values, length, driver.labels is not None)
            for name, driver in given.drivers.items()
        }
        flags = None if given.estimated is None else np.bincount(bins, given.estimated, length) > 0
        versions = latest_in_bins(bins, given.versions, length)
        return replace(given.on(grid, values), drivers=drivers, estimated=flags, versions=versions)

    def _bins(self, grid: Grid, meter: MeterRows) -> Ints:
        return grid.locate(as_index(meter.times - self.ends))

    def _edges(self, grid: Grid) -> Ints:
        return as_micros(grid.times(np.arange(self.length_on(grid) + 1)))
