"""Which local clock a source keeps, and signs of one that nobody named."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.findings import Findings
from foreload.data.options import ReadOptions
from foreload.data.timing.clock_changes import (
    likely_fixed_offset,
    shows_ends,
    shows_local_clock,
    sun_shows_utc,
)
from foreload.data.timing.conventions import LOCAL, offset_text, spans_days_as_starts
from foreload.data.timing.instants import (
    DAY,
    HOUR,
    MINUTE,
    NO_TIME,
    commonest,
    in_order,
    instants_of,
    shown,
    wall_of,
)
from foreload.data.timing.localising import StampedRows, day_ends, is_dated, localise, repeats
from foreload.data.timing.zones import (
    both_instants,
    home_zone,
    likely_zones,
    standard_offset,
    zones_of,
)

_SUN_ROWS = 100_000  # So many readings show when the sun is highest.


def settle_clock(
    rows: StampedRows,
    sample: Ints,
    loads: Floats,
    radiation: Floats | None,
    options: ReadOptions,
    findings: Findings,
) -> tuple[StampedRows, str | None]:
    """The rows, with what clock changes show of their stamps, and the local zone.

    `sample` are the rows of one meter that hold a reading, and `loads` are those readings.
    `radiation` is the table's column of sunshine, if it has one.
    """
    stamps, named = rows.stamps, options.timezone or rows.stamps.zone
    zone = named or home_zone(options.country)
    if zone and stamps.offsets is None:
        wall = stamps.wall[sample]
        offset = None if options.utc_offset == LOCAL else likely_fixed_offset(wall, loads, zone)
        if offset is not None:
            if not _report_fixed_offset(offset, zone, bool(named), findings):
                return rows, None
            stamps = replace(stamps, offsets=np.full(len(stamps.wall), float(offset)))
        elif stamps.ends is None and not options.cumulative and shows_ends(wall, zone):
            stamps = replace(stamps, ends=True)
            if spans_days_as_starts(wall):
                findings.ask(
                    "start-or-end",
                    "The stamps fill whole days as starts do, but pass a clock change as ends do. "
                    "Give `stamps='start'` or `stamps='end'`.",
                    {"stamps": "start"},
                )
        rows = replace(rows, stamps=stamps)
    zone = _choose_zone(rows, options.timezone, options.country, findings)
    if zone and stamps.offsets is None and not stamps.zone and not options.utc_offset:
        wall = stamps.wall[sample]
        if (wall[:_SUN_ROWS] % DAY).any() and (radiation is not None or not named):
            sunshine = None if radiation is None else radiation[sample]
            check_local(wall, sunshine, zone, findings, assumed=not named)
    return rows, zone


def check_local(
    wall: Ints, radiation: Floats | None, zone: str, findings: Findings, assumed: bool = False
) -> None:
    """Stamps that were taken for local times, though no clock change shows that they are."""
    sunny = radiation is not None and sun_shows_utc(wall[:_SUN_ROWS], radiation[:_SUN_ROWS], zone)
    if not (sunny or assumed) or shows_local_clock(wall, zone):
        return
    if sunny:
        findings.ask(
            "which-utc-offset",
            f"By its sunshine, the stamps are in UTC and not on the clock of {zone}. Give "
            f"`utc_offset='0'` for UTC, or `utc_offset='{LOCAL}'` if they are local times.",
            {"utc_offset": "0"},
        )
    else:
        findings.note(
            "assumed-local-time",
            f"The data does not show its clock, so the stamps are read as local times of {zone}. "
            "If they are in UTC, give `utc_offset='0'`.",
            zone=zone,
        )


def _report_fixed_offset(guess: int, zone: str, named: bool, findings: Findings) -> bool:
    """Whether the reading goes on with the guess. If not, the stamps are kept without a zone."""
    sign = f"The stamps keep one UTC offset all year, while the load follows the clock of {zone}."
    choices = f"`utc_offset='0'` for UTC, or {offset_text(standard_offset(zone))} for standard time"
    if standard_offset(zone) == 0:
        findings.note("read-as-utc", f"{sign} They are read as UTC; otherwise give `utc_offset`.")
    elif named:
        findings.ask(
            "which-utc-offset",
            f"{sign} Give {choices}; '{LOCAL}' reads them as local times all the same.",
            {"utc_offset": offset_text(guess)},
        )
    else:
        findings.note(
            "fixed-offset",
            f"{sign} They are kept as they are. For better forecasts give {choices}.",
        )
        return False
    return True


def _choose_zone(
    rows: StampedRows, timezone: str | None, country: str | None, findings: Findings
) -> str | None:
    """The local clock: the user's, the file's, or the country's if the stamps fit it."""
    stamps = rows.stamps
    if timezone or stamps.zone:
        return timezone or stamps.zone
    own, home = zones_of(country), home_zone(country)
    # In a country of several clocks, markets often keep their own. Bare stamps must show theirs.
    if len(own) == 1 or stamps.offsets is not None:
        fitting = [zone for zone in ([home] if home else own) if _fits(rows, zone)]
        if len(fitting) == 1:
            findings.note(
                "zone-from-country",
                f"The local clock is {fitting[0]}, from `country`.",
                zone=fitting[0],
            )
            return fitting[0]
    if len(own) == 1:
        findings.note(
            "country-clock-unfit",
            f"The stamps do not follow the clock of {own[0]}, so it is not assumed."
            + " If they are in UTC or standard time, give `utc_offset`." * (stamps.offsets is None),
            zone=own[0],
        )
    if stamps.offsets is None:
        return _zone_that_shows(rows, country, findings)
    if is_dated(stamps):
        findings.note(
            "local-midnights",
            "Each stamp is a local midnight: the days are kept without their offsets.",
        )
        return None
    if np.isnan(stamps.offsets).any():
        findings.ask(
            "mixed-offsets", "Some stamps have a UTC offset and some none. Give their `timezone`."
        )
    findings.note(
        "days-follow-utc",
        "The stamps fix each instant but not the local clock, so days follow UTC. "
        "Give `timezone` for local days and holidays.",
    )
    return "UTC"


def _fits(rows: StampedRows, zone: str) -> bool:
    stamps = rows.stamps
    if stamps.offsets is not None:
        known = ~np.isnan(stamps.offsets)
        instants = stamps.wall[known] - stamps.offsets[known].astype(np.int64)
        seasons = instants.min() + np.array([0, 91, 182, 273]) * DAY
        return bool(np.isin(stamps.offsets[known], [0, *(wall_of(seasons, zone) - seasons)]).all())
    return not ((localise(rows, zone, Findings()) == NO_TIME) & rows.valued).any()


def _zone_that_shows(rows: StampedRows, country: str | None, findings: Findings) -> str | None:
    """Say so if stamps without a zone show a clock change. Any but the region's is asked for."""
    zones = likely_zones(country, rows.stamps.period)
    signs = _doubled_in(rows, zones) or _odd_days_in(rows, zones)
    if signs:
        zone, *others = signs
        if zone == home_zone(country):
            findings.note(
                "zone-from-country", f"The local clock is {zone}, from `country`.", zone=zone
            )
            return zone
        findings.ask(
            "which-timezone",
            f"The stamps show a clock change: {signs[zone]}. Give the meter's own zone with "
            f"`timezone`. {zone} is a guess"
            + f"; {', '.join(others[:3])} would fit as well" * bool(others)
            + ".",
            {"timezone": zone},
        )
        return zone
    times = in_order(rows.stamps.wall[rows.valued])
    gaps = np.diff(times)
    if len(gaps) > 1 and (step := commonest(gaps)) <= HOUR:
        middles = times[:-1][gaps == step + HOUR] + (step + HOUR) // 2
        middles = middles - MINUTE * bool(rows.stamps.ends)
        for zone in zones if len(middles) else ():
            if (skipped := both_instants(middles, zone)[0] == NO_TIME).any():
                findings.note(
                    "missing-spring-hour",
                    f"The hour missing on {shown(middles[skipped][0])[:10]} looks like a clock "
                    f"change, and is read as a gap. Give `timezone`, such as {zone}.",
                    zone=zone,
                )
                break
    return None


def _doubled_in(rows: StampedRows, zones: list[str]) -> dict[str, str]:
    """The zones whose autumn hour the stamps show twice."""
    doubled, ends = _doubled_hours(rows), rows.stamps.ends

    def signs(*shifts: int) -> dict[str, str]:
        found = {}
        for zone in zones if len(doubled) else ():
            hits = np.any([np.not_equal(*both_instants(doubled - s, zone)) for s in shifts], 0)
            if hits.any():
                found[zone] = f"{shown(doubled[hits][0])} comes twice"
        return found

    # An end is doubled where the moment before it is. Unmarked stamps may be ends too.
    return signs(0, 1) if ends else signs(0) or (signs(1) if ends is None else {})


def _odd_days_in(rows: StampedRows, zones: list[str]) -> dict[str, str]:
    """The zones whose days of 23 and 25 hours the period numbers show."""
    if rows.stamps.midnights is None:
        return {}
    odd = day_ends(rows).loc[lambda reached: (reached - DAY).abs() == HOUR]
    days, signs = odd.index.to_numpy(), {}
    for zone in zones:
        hits = instants_of(days + DAY, zone) - instants_of(days, zone) == odd.to_numpy()
        if hits.any():
            signs[zone] = f"{shown(days[hits][0])[:10]} has {odd[hits].iloc[0] // HOUR} hours"
    return signs


def _doubled_hours(rows: StampedRows) -> Ints:
    """Stamps that come twice in a run, on days when no more than one hour does."""
    runs, wall = rows.runs, rows.stamps.wall
    if not (rows.order[1:] > rows.order[:-1]).all():
        runs, wall = runs[rows.order], wall[rows.order]
    next_run = runs[1:] != runs[:-1]
    if (next_run | (wall[1:] > wall[:-1])).all() or (next_run | (wall[1:] < wall[:-1])).all():
        return wall[:0]
    doubled = pd.Series(np.unique(wall[repeats(runs, wall)]))
    by_day = doubled.groupby(doubled // DAY)
    return doubled[by_day.transform("max") - by_day.transform("min") < HOUR].to_numpy()
