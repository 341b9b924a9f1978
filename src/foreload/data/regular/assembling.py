"""From one meter's rows to a regular series."""

from dataclasses import dataclass, field, replace

import numpy as np

from foreload.arrays import Floats
from foreload.data import limits
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.grid import MINUTES_PER_DAY, Grid, Step
from foreload.data.layout.drivers import Driver
from foreload.data.layout.meter_rows import MeterRows, report_rows, without_strays
from foreload.data.options import ReadOptions
from foreload.data.regular.aligning import align_observed
from foreload.data.regular.latest_rows import with_latest_rows
from foreload.data.regular.registers import register_at, use_per_interval
from foreload.data.regular.resampling import (
    can_resample,
    driver_in_bins,
    gather,
    grid_from,
    resample,
    starting_at,
)
from foreload.data.regular.step_changes import latest_step, with_lengths, without_brief_step
from foreload.data.series import LoadSeries
from foreload.data.sources.table import Table
from foreload.data.timing.instants import as_index, as_micros, as_timestamp, in_order
from foreload.data.timing.placing import Placement, calendar_starts, check_span, place
from foreload.data.timing.steps import find_step, gaps_in_minutes, parse_step, step_of
from foreload.data.units import driver_kind, parse_unit
from foreload.errors import InputError
from foreload.wording import counted, quoted

_FEW_READINGS = 12  # A series with fewer is too short to show a step of its own.
_IRREGULAR_SHARE = 0.2  # With more readings than this off the grid, there is no grid.


@dataclass
class Assembler:
    """Puts the meters of one table on their grids. Give it the longest first."""

    table: Table
    zone: str | None
    ends: bool  # Whether the stamps name the ends of intervals.
    options: ReadOptions
    findings: Findings
    usual_step: Step | None = None  # For a series too short to show its own.
    source_steps: set[Step | None] = field(default_factory=set)  # Of each one's latest rows.
    _cells: int = 0

    def __post_init__(self) -> None:
        # A register is read at an instant, whichever interval that is said to belong to.
        self.ends = self.ends and not self.options.cumulative

    def series(self, meter: MeterRows, like: Grid | None = None) -> LoadSeries:
        """The meter on its own grid, the one that `resample` asks for, or the one of `like`."""
        meter = without_strays(meter, self.table, self.findings)
        wanted = like
        if like is None and self.options.resample:
            first = as_timestamp(meter.times.min())
            wanted = grid_from(first, parse_step(self.options.resample), self.zone)
        step = self._step(meter, like)
        if step is None:
            return self._gathered(meter, wanted, "are less than a minute apart")
        regular = self._by_starts(meter, step)
        lengths = np.array([step.minutes]) if regular.lengths is None else regular.lengths
        finest, longest = step_of(int(np.gcd.reduce(lengths))), step_of(int(lengths.max()))
        readings = regular.reading_times()
        anchor = int(as_micros(like.times([0]))[0]) if like else None
        phase = readings if len(readings) else regular.times
        placement = place(regular.times, phase, finest, self.zone, anchor)
        if fault := self._irregularity(regular, placement, tolerant=like is None):
            return self._gathered(meter, wanted, fault, daily=step.minutes > 60)
        if wanted and not can_resample(longest, wanted.step):
            raise InputError(
                f"{quoted(meter.name)} has a step of {longest}, which does not make up intervals "
                f"of {wanted.step}. "
                + ("Export it as before." if like else "Give a longer `resample`."),
                code="step-too-long",
                series=[meter.name],
            )
        if wanted is None and longest != finest:
            coarse = regular.times[lengths == longest.minutes]
            wanted = place(coarse, coarse, longest, self.zone).grid
        self.source_steps.add(latest_step(regular, step, self.table, self.findings))
        report_rows(regular, placement, self.table, self.findings)
        series = self._placed(regular, placement)
        if wanted and wanted.step != finest:
            series = with_latest_rows(self._resampled(series, wanted), meter, self.ends)
        return _with_use(series)

    def _step(self, meter: MeterRows, like: Grid | None) -> Step | None:
        if self.options.step:
            return parse_step(self.options.step)
        if like and not self.options.resample:
            return like.step
        times = meter.reading_times()
        if len(times) < _FEW_READINGS:
            times = in_order(meter.times)
            if self.usual_step and (len(times) < 3 or np.ptp(gaps_in_minutes(times)) > 0):
                return self.usual_step
            if len(times) < 2 and not like:
                message = f"{quoted(meter.name)} has a single row. Export a longer period."
                raise InputError(message, code="single-row", series=[meter.name])
        step = find_step(times)
        self.usual_step = self.usual_step or step
        return step

    def _by_starts(self, meter: MeterRows, step: Step) -> MeterRows:
        if step.unit != "minute":
            meter = replace(meter, times=calendar_starts(meter.times, step, self.zone, self.ends))
        meter = with_lengths(meter, step, self.ends and step.unit == "minute")
        if self.options.resample:
            return meter
        return without_brief_step(meter, step, self.table, self.findings)

    def _irregularity(self, meter: MeterRows, placement: Placement, tolerant: bool) -> str | None:
        """Why the rows are on no grid. A short series among others just loses its odd rows."""
        valued, step = ~np.isnan(meter.readings), placement.grid.step
        astray = placement.astray[valued[placement.astray]]
        if step.unit == "minute" and MINUTES_PER_DAY % step.count and not self.options.step:
            return f"are mostly {step} apart, which does not divide a day"
        short = tolerant and self.source_steps and valued.sum() < _FEW_READINGS
        if placement.length and (short or len(astray) <= _IRREGULAR_SHARE * valued.sum()):
            return None
        example = meter.rows[astray[0] if len(astray) else 0]
        return f"do not keep to a step of {step}, as in {self.table.where(example)}"

    def _placed(self, meter: MeterRows, placement: Placement) -> LoadSeries:
        """The rows on the finest grid. A row of a longer step is spread over its positions."""
        readings, compare = meter.readings, meter.compare
        if meter.lengths is not None and not self.options.cumulative:
            parts = meter.lengths // placement.grid.step.minutes
            placement = placement.spread(parts)
            if self._is_summed(meter.name, meter.unit, "changes its step"):
                readings, compare = readings / parts, None if compare is None else compare / parts
        self._reserve(placement.grid, placement.length, meter)
        estimated = None
        if meter.estimated is not None:
            flags = np.where(np.isnan(meter.readings), np.nan, meter.estimated)
            estimated = placement.column(flags) == 1
        return replace(
            self._without_drivers(meter, placement.grid, placement.column(readings)),
            drivers={n: _placed_driver(n, d, meter, placement) for n, d in meter.drivers.items()},
            estimated=estimated,
            compare=None if compare is None else placement.column(compare),
        )

    def _resampled(self, fine: LoadSeries, wanted: Grid) -> LoadSeries:
        grid = starting_at(wanted, fine.grid.start)
        if fine.register is not None:
            return resample(fine, grid, summed=True)
        summed = self._is_summed(fine.name, fine.unit, f"goes to a step of {grid.step}")
        series = resample(fine, grid, summed)
        how = "summed" if summed else "averaged"
        self.findings.note(
            "resampled", f"Readings are {how} to a step of {grid.step}.", summed=summed
        )
        begun = np.unique(grid.locate(fine.grid.times(np.flatnonzero(~np.isnan(fine.readings)))))
        if partial := np.isnan(series.readings[begun]).sum():
            self.findings.note(
                "partial-intervals",
                f"{quoted(fine.name)}: {counted(partial, 'interval')} of {grid.step} with only "
                "some of the readings, counted as missing.",
                series=[fine.name],
            )
        return series

    def _gathered(
        self, meter: MeterRows, wanted: Grid | None, fault: str, daily: bool = False
    ) -> LoadSeries:
        """Readings at uneven times, or seconds apart, gathered into intervals on request."""
        problem, times = f"The stamps of {quoted(meter.name)} {fault}.", meter.times - self.ends
        first = as_timestamp(times.min())
        if wanted is None:
            step = "1d" if daily else "1h"
            self.findings.ask(
                "uneven-stamps",
                f"{problem} Choose a step with `resample`.",
                {"resample": step},
                series=[meter.name],
            )
            wanted = grid_from(first, parse_step(step), self.zone)
        elif not self.options.resample:
            raise InputError(f"{problem} Export the new rows like the earlier ones.")
        self.source_steps.add(None)
        self.findings.note(
            "gathered",
            f"Readings are gathered into intervals of {wanted.step}.",
            step=str(wanted.step),
        )
        grid = starting_at(wanted, first)
        bins = grid.locate(as_index(times))
        length = int(bins.max()) + 1
        self._reserve(grid, length, meter)
        if self.options.cumulative:
            edges = as_micros(grid.times(np.arange(length)))
            series = self._without_drivers(meter, grid, register_at(edges, times, meter.readings))
        else:
            summed = self._is_summed(meter.name, meter.unit, f"goes to a step of {grid.step}")
            series = self._without_drivers(
                meter, grid, gather(bins, times, meter.readings, length, summed)
            )
            if meter.compare is not None:
                series = replace(series, compare=gather(bins, times, meter.compare, length, summed))
        drivers = {
            name: driver_in_bins(bins, driver.values, length, driver.labels is not None)
            for name, driver in meter.drivers.items()
        }
        estimated = None if meter.estimated is None else np.bincount(bins, meter.estimated) > 0
        series = replace(series, drivers=drivers, estimated=estimated)
        return _with_use(with_latest_rows(series, meter, self.ends))

    def _without_drivers(self, meter: MeterRows, grid: Grid, values: Floats) -> LoadSeries:
        labels = {name: d.labels for name, d in meter.drivers.items() if d.labels is not None}
        register = values if self.options.cumulative else None
        return LoadSeries(
            meter.name,
            grid,
            values,
            categories=labels,
            unit=meter.unit,
            register=register,
            siblings=meter.siblings,
        )

    def _is_summed(self, name: str, unit: str | None, reason: str) -> bool:
        if unit is None:
            self.findings.ask(
                "unit-needed",
                f"{quoted(name)} {reason}, and its unit decides between sum and mean. Give "
                "`unit`: an amount such as kWh or m3 is summed, a rate such as kW or L/s averaged.",
                {"unit": "kW"},
                series=[name],
            )
        return unit is not None and parse_unit(unit).is_amount

    def _reserve(self, grid: Grid, length: int, meter: MeterRows) -> None:
        """Refuse, before it is allocated, a grid that would take the table past a limit."""
        check_span(grid, length, meter.name)
        self._cells += length * (1 + len(meter.drivers))
        limits.check("cells", self._cells)


def _with_use(series: LoadSeries) -> LoadSeries:
    """A register's readings become the use in each interval."""
    if series.register is None:
        return series
    estimated = series.estimated
    if estimated is not None:
        estimated = estimated | np.append(estimated[1:], False)
    return replace(series, readings=use_per_interval(series.register), estimated=estimated)


def _placed_driver(name: str, driver: Driver, meter: MeterRows, placement: Placement) -> Floats:
    """A driver on the grid. Weather that is stamped less often, or at other times, is aligned."""
    values = placement.column(driver.values)
    blank = np.isnan(values)
    if not blank.any() or not (driver_kind(name) or words.WEATHER.within(name)):
        return values
    lone = np.count_nonzero(blank[:-2] & ~blank[1:-1] & blank[2:])
    if lone < _FEW_READINGS and np.isnan(driver.values[placement.astray]).all():
        return values
    held = align_observed(
        placement.grid, len(values), meter.times, driver.values, bool(driver.labels)
    )
    return np.where(blank, held, values)
