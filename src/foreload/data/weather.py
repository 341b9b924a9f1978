"""Drivers from a second source, at any step, with or without the time each was issued."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from foreload.arrays import Ints
from foreload.data import vocabulary as words
from foreload.data.findings import Findings, about_weather
from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.data.layout.drivers import (
    Driver,
    find_drivers,
    is_idle,
    known_drivers,
    radiation_among,
)
from foreload.data.layout.meter_rows import report_doubled
from foreload.data.layout.meters import meters_of
from foreload.data.layout.timed_table import TimedTable, timed_table
from foreload.data.merging import merge
from foreload.data.options import ReadOptions
from foreload.data.regular.aligning import align
from foreload.data.series import LoadSeries, Vintages
from foreload.data.sources.table import Table, labels_of, sample
from foreload.data.stations import in_quarters, labelled, solar_hours, station_codes
from foreload.data.timing.columns import TimeColumns
from foreload.data.timing.conventions import offset_text, titled_offset
from foreload.data.timing.instants import DAY, MINUTE, NO_TIME, as_index, in_order, instants_of
from foreload.data.timing.local_clock import check_local
from foreload.data.timing.localising import StampedRows, is_dated, localise, repeats
from foreload.data.timing.parsing import read_stamps
from foreload.data.timing.placing import check_span
from foreload.data.timing.steps import find_step
from foreload.data.timing.zones import both_instants, checked_zone
from foreload.errors import InputError
from foreload.wording import counted, listed, quoted

# So much weather from before the first reading is kept, for plans and long horizons. It takes as
# much room in each series as readings would: the intervals are 31 years of quarter-hours.
OLDER_YEARS, OLDER_INTERVALS = 60, 1_100_000


@dataclass(frozen=True, eq=False)
class Weather:
    times: Ints
    issued: Ints  # NO_TIME for an observation.
    drivers: dict[str, Driver]
    rows: dict[str, Ints]  # By meter. Rows under "" hold for every meter without its own.
    _placed: dict[tuple[str, Grid], LoadSeries] = field(default_factory=dict)

    def added_to(self, series: LoadSeries, stored: LoadSeries | None = None) -> LoadSeries:
        """`series` with these drivers. Where it has a value of the same driver, that stands.

        `stored` is the whole series, if `series` holds only its new rows.
        """
        meter = next(
            (m for m in (series.name, series.name.rpartition("/")[0]) if m in self.rows), ""
        )
        if meter not in self.rows:
            return series
        if start := self._older_start(stored or series, self.rows[meter]):
            blank = LoadSeries("", replace(series.grid, start=start), np.full(1, np.nan))
            series = merge(series, blank)[0]
        if (meter, series.grid) not in self._placed:
            self._placed[meter, series.grid] = self.on(series.grid, self.rows[meter])
        joined, _ = merge(series, self._placed[meter, series.grid])
        return merge(joined, series)[0] if series.drivers.keys() & self.drivers.keys() else joined

    def _older_start(self, series: LoadSeries, rows: Ints) -> pd.Timestamp | None:
        """Where the observations begin, if they add weather years to a year of readings."""
        grid, observed = series.grid, self.times[rows[self.issued[rows] == NO_TIME]]
        year = 365 * MINUTES_PER_DAY // grid.step.minutes
        if not len(observed) or observed.min() >= grid.start.value // 1000:
            return None
        read = series.read_positions
        if not len(read) or read[-1] + 1 - read[0] < year:
            return None
        first = int(grid.locate(as_index(observed.min(keepdims=True)))[0])
        first = max(first, read[0] - min(OLDER_YEARS * year, OLDER_INTERVALS))
        return grid.times([first])[0] if first < 0 and read[0] - first >= year else None

    def on(self, grid: Grid, rows: Ints) -> LoadSeries:
        """A series without readings that holds these rows from the start of `grid` on."""
        drivers = {name: driver.take(rows) for name, driver in self.drivers.items()}
        columns = {}
        for name, driver in drivers.items():
            issues, positions, values = align(
                grid, self.times[rows], driver.values, self.issued[rows], driver.labels is not None
            )
            ahead = positions >= 0
            columns[name] = (issues[ahead], positions[ahead], values[ahead])
        length = 1 + max(int(positions.max(initial=0)) for _, positions, _ in columns.values())
        check_span(grid, length, "the weather")
        observed, forecasts = {}, {}
        for name, (issues, positions, values) in columns.items():
            seen = issues == NO_TIME
            observed[name] = np.full(length, np.nan)
            observed[name][positions[seen]] = values[seen]
            if not seen.all():
                forecasts[name] = pd.Series(values[~seen], [issues[~seen], positions[~seen]])
        vintages = None
        if forecasts:
            frame = pd.concat(forecasts, axis=1).sort_index()
            issued, at = (frame.index.get_level_values(level).to_numpy() for level in (0, 1))
            vintages = Vintages(issued, at, {name: frame[name].to_numpy() for name in frame})
        labels = {name: d.labels for name, d in drivers.items() if d.labels is not None}
        return LoadSeries("", grid, np.full(length, np.nan), observed, labels, vintages=vintages)


def read_weather(
    table: Table, like: Sequence[LoadSeries], options: ReadOptions, findings: Findings
) -> Weather:
    """The drivers in `table`, for the series `like` that were read under `options`.

    Its stamps are on the load's clock unless they give their own offset.
    """
    own = options.for_weather()
    # Before `where` or `ignore` takes away a column by which the publisher is known.
    offset, codes = titled_offset(table), station_codes(table)
    if offset is not None and not own.utc_offset:
        own = replace(own, utc_offset=offset_text(offset))
    on_load_clock = not (own.utc_offset or own.timezone)
    own = replace(own, utc_offset=options.utc_offset) if on_load_clock else own
    ignored = (*options.ignore, *own.ignore)
    table = table.without(words.match_column(name, table.columns) for name in ignored)
    issue_column = next(filter(words.ISSUED.within, table.columns), None)
    with about_weather(findings, options) as about:
        timed = timed_table(table, own, about, options.date_order)
        table, zone = timed.table, like[0].grid.zone
        names = [name for name in timed.other_columns if name != issue_column]
        meters = meters_of(table, _keys(table, names, like, own.series or options.series))
        names = [name for name in names if name not in meters.keys]
        drivers = known_drivers(names, like, timed.numbers)
        fresh = [name for name in names if not words.match_column(name, drivers)]
        found = labelled(find_drivers(fresh, (), timed.numbers, about), codes)
    drivers |= {n: d for n, d in found.items() if not is_idle(n, d.values, d.labels is not None)}
    if timed.time.date == (issue_column,):
        raise InputError(
            f"The weather has {quoted(issue_column)} but no time that its values hold for."
        )
    if not drivers:
        raise InputError(f"The weather holds no driver. Its columns are {listed(table.columns)}.")
    issued = _issue_times(timed, issue_column, zone, options, findings)
    keys = pd.DataFrame({"meter": meters.codes, "part": table.parts, "issued": issued})
    runs = keys.groupby(list(keys)).ngroup().to_numpy()
    stamps = (
        replace(timed.stamps, zone=checked_zone(own.timezone)) if own.timezone else timed.stamps
    )
    if zone is None and (own.timezone or (stamps.offsets is not None and not is_dated(stamps))):
        findings.ask(
            "load-clock-needed",
            "The weather's stamps have a UTC offset and the load's have none. Give the load's "
            "clock with `timezone`.",
            {"timezone": stamps.zone} if stamps.zone else None,
        )
    elif (
        zone == "UTC"
        and not options.timezone
        and stamps.offsets is None
        and not stamps.zone
        and (stamps.wall % DAY).any()
    ):
        findings.ask(
            "weather-clock-needed",
            "The load's stamps have a UTC offset and the weather's have none. Give the weather's "
            "clock with `timezone`, which may be UTC.",
        )
    rows = StampedRows(
        table, stamps, runs, np.argsort(runs, kind="stable"), np.ones(len(table), bool)
    )
    with about_weather(findings, options) as about:
        times = localise(rows, zone and (stamps.zone or zone), about)
        if zone and stamps.offsets is None and on_load_clock and not stamps.zone:
            # Weather services mostly keep UTC, so the run says which clock it took.
            assumed = zone != "UTC" and not options.utc_offset and bool((stamps.wall % DAY).any())
            check_local(stamps.wall, radiation_among(drivers), zone, about, assumed)
    _check_one_place(rows, times, findings)
    by_meter, solar = meters.rows(), solar_hours(table)
    plain = times != NO_TIME
    plain[solar] = False
    if stamps.ends and (step := find_step(in_order(times[plain]))):
        times = np.where(plain, times - step.minutes * MINUTE, times)
    if len(solar):
        source, times = in_quarters(times, solar)
        issued, drivers = issued[source], {n: d.take(source) for n, d in drivers.items()}
        by_meter = {name: np.flatnonzero(np.isin(source, at)) for name, at in by_meter.items()}
    by_meter = {name: at[times[at] != NO_TIME] for name, at in by_meter.items()}
    return Weather(times, issued, drivers, by_meter)


def note_coverage(after: Sequence[LoadSeries], weather: Weather, findings: Findings) -> None:
    def covered(series: LoadSeries) -> bool:
        columns = [series.drivers[name] for name in weather.drivers if name in series.drivers]
        return series.vintages is not None or any(
            not np.isnan(c[: series.end]).all() for c in columns
        )

    if bare := [series.name for series in after if not covered(series)]:
        findings.note(
            "no-weather",
            f"The weather has no values in the period of the readings of {listed(bare, 5)}.",
            series=bare,
        )


def _keys(
    table: Table, names: list[str], like: Sequence[LoadSeries], series: str | None
) -> list[str]:
    """The columns that give each series its own weather, if it has any."""
    given = words.split_names(series, names) if series else []
    if given and all(found := [words.match_column(key, names) for key in given]):
        return list(filter(None, found))
    meters = {one.name for one in like}
    for name in names:
        named = words.METER.within(name) or words.ID.within(name) or words.fold(name) == "name"
        if named and meters & set(labels_of(table.columns[name])[1]):
            return [name]
    return []


def _issue_times(
    timed: TimedTable, name: str | None, zone: str | None, options: ReadOptions, findings: Findings
) -> Ints:
    table = timed.table
    if name is None or not len(sample(table.columns[name], len(table))):
        return np.full(len(table), NO_TIME)
    hint = timed.stamps.date_order or options.date_order
    stamps = read_stamps(table, TimeColumns((name,), ()), ReadOptions(), findings, hint)
    blank = stamps.wall == NO_TIME
    codes, labels = labels_of(table.columns[name])
    unread = np.flatnonzero(blank & ~np.array([words.is_missing(label) for label in labels])[codes])
    if len(unread):
        findings.ask(
            "unreadable-issue-time",
            f"{quoted(labels[codes[unread[0]]])} in {table.where(unread[0])} of the weather is no "
            f"time. Leave {quoted(name)} blank for an observation.",
        )
    wall = np.where(blank, timed.stamps.wall, stamps.wall)
    offsets = (
        timed.stamps.offsets if stamps.offsets is None and not timed.stamps.zone else stamps.offsets
    )
    if zone and offsets is not None and not np.isnan(offsets[~blank]).any():
        wall = wall - np.nan_to_num(offsets).astype(np.int64)
    elif zone:
        # In a doubled hour the later instant is taken: a forecast must not be known too soon.
        clock = timed.stamps.zone or zone
        wall = np.maximum(both_instants(wall, clock)[1], instants_of(wall, clock))
    return np.where(blank, NO_TIME, wall)


def _check_one_place(rows: StampedRows, times: Ints, findings: Findings) -> None:
    doubled = np.flatnonzero(repeats(rows.runs, times))
    if len(doubled):
        first = rows.table.where(doubled[0])
        problem = f"The weather has {counted(len(doubled), 'doubled stamp')}, as in {first}"
        remedy = (
            "Choose one place with `weather_options='where=COLUMN=VALUE'`, or add a column "
            "'series' with the load's names, or 'issued_at' for forecasts."
        )
        report_doubled(problem, len(doubled), len(times), remedy, findings)
