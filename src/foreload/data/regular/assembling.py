"""From one meter's rows to a regular series."""

from dataclasses import dataclass, field, replace

import numpy as np

from foreload.arrays import Floats
from foreload.data import limits
from foreload.data import vocabulary as words
from foreload.data.findings import Findings
from foreload.data.grid import MINUTES_PER_DAY, Grid, Step
from foreload.data.layout.drivers import Driver
from foreload.data.layout.meter_rows import MeterRows, report_repeats, report_rows, without_strays
from foreload.data.layout.resolutions import without_unmarked_totals
from foreload.data.layout.sums import is_net
from foreload.data.options import ReadOptions
from foreload.data.regular.aligning import align_observed
from foreload.data.regular.checks import guess_unit, is_register, may_just_grow
from foreload.data.regular.latest_rows import with_latest_rows
from foreload.data.regular.periods import (
    has_periods,
    is_longer_than,
    is_of_one_length,
    without_covering_rows,
)
from foreload.data.regular.registers import (
    estimated_use,
    net_use,
    use_per_interval,
    without_offline_zeros,
)
from foreload.data.regular.resampling import (
    can_resample,
    grid_from,
    resample,
    starting_at,
)
from foreload.data.regular.step_changes import latest_step, with_lengths, without_brief_step
from foreload.data.regular.uneven import UnevenRows
from foreload.data.series import LoadSeries
from foreload.data.sources.table import Table
from foreload.data.timing.instants import (
    HOUR,
    MINUTE,
    as_micros,
    as_timestamp,
    in_order,
)
from foreload.data.timing.placing import (
    Placement,
    calendar_starts,
    check_span,
    keeps_no_beat,
    place,
)
from foreload.data.timing.steps import find_step, gaps_in_minutes, is_uneven, parse_step, step_of
from foreload.data.units import driver_kind, is_price, parse_unit
from foreload.errors import InputError
from foreload.wording import counted, quoted

_FEW_READINGS = 12  # A series with fewer is too short to show a step of its own.
_IRREGULAR_SHARE = 0.2  # With more readings than this off the grid, there is no grid.
_OMITTED_SHARE = 0.1  # With fewer rows than this absent, nothing suggests logging on change.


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
    holds: list[int | None] = field(default_factory=list)  # For each that is logged on change.
    rising: list[str] = field(default_factory=list)  # The series that look like registers.
    _cells: int = 0

    def __post_init__(self) -> None:
        # A register is read at an instant, whichever interval that is said to belong to.
        self.ends = self.ends and not self.options.cumulative
        self._net = bool(self.options.cumulative) and is_net(self.options.sum)

    def series(self, meter: MeterRows, like: Grid | None = None) -> LoadSeries:
        """The meter on its own grid, the one that `resample` asks for, or the one of `like`."""
        meter = self._readings_only(without_strays(meter, self.table, self.findings), like)
        self.holds.append(None)
        wanted = like
        if like is None and self.options.resample:
            first = as_timestamp(meter.times.min())
            wanted = grid_from(first, parse_step(self.options.resample), self.zone)
        if like and not self.options.resample and is_longer_than(meter, like.step.minutes * MINUTE):
            message = (
                f"The new rows of {quoted(meter.name)} are of longer intervals than {like.step}."
            )
            raise InputError(
                f"{message} Export them as before.", code="step-too-long", series=[meter.name]
            )
        step = self._step(meter, like)
        if step is None:
            return self._uneven(meter, wanted, "are less than a minute apart", like)
        if self.options.hold or (wanted and self._is_shared_out(meter, step, wanted, like)):
            own = grid_from(as_timestamp(meter.times.min()), step, self.zone)
            fits = MINUTES_PER_DAY % step.minutes == 0
            return self._uneven(meter, wanted or (own if fits else None), "are uneven")
        regular = self._by_starts(meter, step)
        lengths = np.array([step.minutes]) if regular.lengths is None else regular.lengths
        finest, longest = step_of(int(np.gcd.reduce(lengths))), step_of(int(lengths.max()))
        readings = regular.reading_times()
        anchor = int(as_micros(like.times([0]))[0]) if like else None
        phase = readings if len(readings) else regular.times
        placement = place(regular.times, phase, finest, self.zone, anchor)
        if fault := self._irregularity(regular, placement, tolerant=like is None):
            return self._uneven(meter, wanted, fault, like)
        if not like and self._omits_repeats(meter, placement):
            if self.options.cumulative and not wanted:  # A register's own step leaves no doubt.
                wanted = placement.grid
            return self._uneven(meter, wanted, "seem to be logged only when the value changes")
        if wanted and not can_resample(longest, wanted.step):
            raise InputError(
                f"{quoted(meter.name)} has a step of {longest}, which does not make up intervals "
                f"of {wanted.step}. "
                + ("Export it as before." if like else "Give a longer `resample`."),
                code="step-too-long",
                series=[meter.name],
            )
        latest = latest_step(regular, step, self.table, self.findings)
        self.source_steps.add(latest)
        if wanted is None and longest != finest and not (_is_priced(meter) and latest == finest):
            coarse = regular.times[lengths == longest.minutes]
            wanted = place(coarse, coarse, longest, self.zone).grid
        report_rows(regular, placement, self.table, self.findings)
        series = self._placed(regular, placement)
        grows = not self.options.sum and may_just_grow(meter, step)
        self._check_rising(meter, series.readings, step.minutes > MINUTES_PER_DAY and not grows)
        if wanted and wanted.step != finest:
            series = with_latest_rows(self._resampled(series, meter, wanted), meter, self.ends)
        elif self._net or meter.terms:
            series = with_latest_rows(series, meter, self.ends)
        return self._with_use(series)

    def _readings_only(self, meter: MeterRows, like: Grid | None) -> MeterRows:
        """The rows without totals of longer intervals, and without an offline register's zeros."""
        finest = without_unmarked_totals(without_covering_rows(meter))
        if count := len(meter.rows) - len(finest.rows):
            text = f"{quoted(meter.name)}: left out {counted(count, 'total')} of longer intervals."
            self.findings.note("several-resolutions", text, series=[meter.name], count=count)
        # A register that has never counted is at zero, and not offline.
        if not self.options.cumulative or not (like or np.nan_to_num(meter.readings).any()):
            return finest
        register = without_offline_zeros(finest.times, finest.readings)
        if count := int(np.isnan(register).sum() - np.isnan(finest.readings).sum()):
            text = f"{quoted(meter.name)}: {counted(count, 'reading')} of zero, taken for gaps."
            self.findings.note("offline-zeros", text, series=[meter.name], count=count)
        return replace(finest, readings=register)

    def _check_rising(self, meter: MeterRows, values: Floats, sparse: bool) -> None:
        if self.options.cumulative is None and is_register(meter, values, sparse):
            self.rising.append(meter.name)

    def _is_shared_out(self, meter: MeterRows, step: Step, wanted: Grid, like: Grid | None) -> bool:
        """Whether the rows are of periods, such as bills, that do not make up those `wanted`."""
        if like and has_periods(meter) and self.options.resample:
            return True
        sparse = step.minutes > MINUTES_PER_DAY and wanted.step.unit != "minute"
        return sparse and bool(self.options.resample) and not can_resample(step, wanted.step)

    def _omits_repeats(self, meter: MeterRows, placement: Placement) -> bool:
        """Whether rows on a grid leave out the values that did not change."""
        if self.options.step or len(meter.rows) > (1 - _OMITTED_SHARE) * placement.length:
            return False
        if not self.options.cumulative and is_of_one_length(meter):
            return False  # Each row says how long it holds.
        if not self.options.cumulative and meter.unit and parse_unit(meter.unit).is_amount:
            return False
        if self.options.resample and is_uneven(meter.reading_times()):
            return True
        return UnevenRows(meter, self.ends, None).on_change(bool(self.options.cumulative))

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
        if _is_priced(meter):
            return meter
        return without_brief_step(meter, step, self.table, self.findings)

    def _irregularity(self, meter: MeterRows, placement: Placement, tolerant: bool) -> str | None:
        """Why the rows are on no grid. A short series among others just loses its odd rows."""
        valued, step = ~np.isnan(meter.readings), placement.grid.step
        astray = placement.astray[valued[placement.astray]]
        if step.unit == "minute" and MINUTES_PER_DAY % step.count and not self.options.step:
            return f"are mostly {step} apart, which does not divide a day"
        jittery = step.unit == "minute" and len(placement.moved) > max(
            _FEW_READINGS, _IRREGULAR_SHARE * len(valued)
        )
        if jittery and not self.options.step and keeps_no_beat(meter.reading_times(), step):
            return "are uneven"
        short = tolerant and self.source_steps and valued.sum() < _FEW_READINGS
        # A bill or a hand reading off the grid is no stray, and too much to lose.
        kept_all = meter.until is not None or self.options.resample or self.options.cumulative
        share = 0 if kept_all and step.minutes > MINUTES_PER_DAY else _IRREGULAR_SHARE
        if placement.length and (short or len(astray) <= share * valued.sum()):
            return None
        example = meter.rows[astray[0] if len(astray) else 0]
        return f"do not keep to a step of {step}, as in {self.table.where(example)}"

    def _placed(self, meter: MeterRows, placement: Placement) -> LoadSeries:
        """The rows on the finest grid. A row of a longer step is spread over its positions."""
        readings, compare = meter.readings, meter.compare
        if meter.lengths is not None and not self.options.cumulative:
            parts = meter.lengths // placement.grid.step.minutes
            placement = placement.spread(parts)
            if self._is_summed(meter, "changes its step"):
                readings, compare = readings / parts, None if compare is None else compare / parts
        self._reserve(placement.grid, placement.length, meter)
        estimated = None
        if meter.estimated is not None:
            flags = np.where(np.isnan(meter.readings), np.nan, meter.estimated)
            estimated = placement.column(flags) == 1
        values, versions = placement.column(readings), meter.versions
        if versions is not None:
            versions = placement.column(np.where(np.isnan(readings), np.nan, versions))
        return replace(
            meter.on(placement.grid, values),
            register=values if self.options.cumulative else None,
            drivers={n: _placed_driver(n, d, meter, placement) for n, d in meter.drivers.items()},
            estimated=estimated,
            versions=versions,
            compare=None if compare is None else placement.column(compare),
        )

    def _resampled(self, fine: LoadSeries, meter: MeterRows, wanted: Grid) -> LoadSeries:
        grid = starting_at(wanted, fine.grid.start)
        if fine.register is not None:
            return resample(fine, grid, summed=True)
        summed = self._is_summed(meter, f"goes to a step of {grid.step}")
        series = resample(fine, grid, summed)
        how = "summed" if summed else "averaged"
        self.findings.note(
            "resampled", f"Readings are {how} to a step of {grid.step}.", summed=summed
        )
        begun = np.unique(grid.locate(fine.grid.times(np.flatnonzero(~np.isnan(fine.readings)))))
        if partial := int(np.isnan(series.readings[begun]).sum()):
            self.findings.note(
                "partial-intervals",
                f"{quoted(fine.name)}: {counted(partial, 'interval')} of {grid.step} with only "
                "some of the readings, counted as missing."
                + " If values are logged on change, give `hold`."
                * (2 * partial > len(begun)),
                series=[fine.name],
            )
        return series

    def _uneven(
        self, meter: MeterRows, wanted: Grid | None, fault: str, like: Grid | None = None
    ) -> LoadSeries:
        """Readings that keep to no grid, shared out to intervals on request."""
        options, problem = self.options, f"The stamps of {quoted(meter.name)} {fault}."
        if like and not (options.resample or options.hold):
            message = f"{problem} Export the new rows like the earlier ones."
            raise InputError(message, code="uneven-stamps", series=[meter.name])
        hold = parse_step(options.hold).minutes * MINUTE if options.hold else None
        rows = UnevenRows(meter, self.ends, hold)
        first = as_timestamp(rows.meter.times[0] - self.ends)
        if wanted is None:
            text = f"{problem} Choose a step with `resample`, or give their own with `step`."
            step = rows.suggested_step
            self.findings.ask("uneven-stamps", text, {"resample": step}, series=[meter.name])
            wanted = grid_from(first, parse_step(step), self.zone)
        if rows.sparse:  # Of a bill's several lines only the last would count.
            valued = np.flatnonzero(~np.isnan(meter.readings))
            report_repeats(meter, valued, meter.times[valued], self.table, self.findings)
        self.source_steps.add(None)
        self._check_rising(meter, rows.meter.readings, rows.sparse)
        grid = starting_at(wanted, first)
        self._reserve(grid, rows.length_on(grid), meter)
        if options.cumulative:
            series, summed = rows.as_register(grid, self._net), False
            held = rows.on_change(register=True)
        else:
            summed = self._is_summed(meter, f"goes to a step of {grid.step}")
            if summed and rows.sparse and not (rows.periods or options.stamps or self.ends):
                self._ask_which_end(meter.name)
            series, held = rows.as_load(grid, summed), not (summed or rows.sparse)
        self.holds[-1] = rows.hold if held else None
        text = f"Readings at uneven times are shared out to intervals of {wanted.step}."
        text += f" Each holds until the next, for up to {rows.hold / HOUR:.0f} h (`hold`)." * held
        self.findings.note("gathered", text, step=str(wanted.step))
        spanning = rows.sparse or not summed
        return self._with_use(with_latest_rows(series, rows.meter, self.ends, spanning))

    def _ask_which_end(self, name: str) -> None:
        if name not in self.rising:
            self.findings.ask(
                "start-or-end",
                f"Each value of {quoted(name)} is the use over a period. Give `stamps='end'` if "
                "its date ends that period, as a bill's does, or `stamps='start'` if it starts it.",
                {"stamps": "end"},
            )

    def _with_use(self, series: LoadSeries) -> LoadSeries:
        """A register's readings become the use in each interval."""
        if series.register is None:
            return series
        counts = series.estimated
        estimated = None if counts is None else estimated_use(counts)
        if self._net:  # A stored register only rises, so this one goes on from its latest rows.
            use = net_use(series.register)
            return replace(series, readings=use, estimated=estimated, register=None)
        several = len(self.options.sum) > 1
        use = use_per_interval(series.register, several)
        return replace(
            series,
            readings=use,
            estimated=estimated,
            estimated_counts=counts,
            several_registers=several,
        )

    def _is_summed(self, meter: MeterRows, reason: str) -> bool:
        name, unit = meter.name, meter.unit
        if unit is None and name not in self.rising:
            self.findings.ask(
                "unit-needed",
                f"{quoted(name)} {reason}, and its unit decides between sum and mean. Give "
                "`unit`: an amount such as kWh or m3 is summed, a rate such as kW or L/s averaged.",
                {"unit": guess_unit(meter)},
                series=[name],
            )
        return unit is not None and parse_unit(unit).is_amount

    def _reserve(self, grid: Grid, length: int, meter: MeterRows) -> None:
        """Refuse, before it is allocated, a grid that would take the table past a limit."""
        check_span(grid, length, meter.name)
        self._cells += length * (1 + len(meter.drivers))
        limits.check("cells", self._cells)


def _is_priced(meter: MeterRows) -> bool:
    """Unlike a load, a price holds for each part of its interval, so a finer step loses nothing."""
    return meter.unit is not None and is_price(meter.name, meter.unit)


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
