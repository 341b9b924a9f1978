"""Which local clock a source keeps, and signs of one that nobody named."""

import numpy as np
import pandas as pd

from foreload.arrays import Ints
from foreload.data.findings import Findings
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
from foreload.data.timing.zones import both_instants, likely_zones, zones_of


def choose_zone(
    rows: StampedRows, timezone: str | None, country: str | None, findings: Findings
) -> str | None:
    """The local clock: the user's, the file's, or the country's if the stamps fit it."""
    stamps = rows.stamps
    if timezone or stamps.zone:
        return timezone or stamps.zone
    own = zones_of(country)
    if len(own) == 1 and _fits(rows, own[0]):
        findings.note(f"The local clock is {own[0]}, from --country.")
        return own[0]
    if len(own) == 1:
        findings.note(f"The stamps do not follow the clock of {own[0]}, so it is not assumed.")
    if stamps.offsets is None:
        return _zone_that_shows(rows, country, findings)
    if is_dated(stamps):
        findings.note("Each stamp is a local midnight: the days are kept without their offsets.")
        return None
    if np.isnan(stamps.offsets).any():
        findings.ask("Some stamps have a UTC offset and some none. Give their --timezone.")
    findings.note(
        "The stamps fix each instant but not the local clock, so days follow UTC. "
        "Give --timezone for local days and holidays."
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
    """Say so if stamps without a zone show a clock change. Returns a zone only with a question."""
    zones = likely_zones(country, rows.stamps.period)
    signs = _doubled_in(rows, zones) or _odd_days_in(rows, zones)
    if signs:
        zone, *others = signs
        findings.ask(
            f"The stamps show a clock change: {signs[zone]}. Give the meter's own zone with "
            f"--timezone. {zone} is a guess"
            + f"; {', '.join(others[:3])} would fit as well" * bool(others)
            + ".",
            timezone=zone,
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
                    f"The hour missing on {shown(middles[skipped][0])[:10]} looks like a clock "
                    f"change, and is read as a gap. Give --timezone, such as {zone}."
                )
                break
    return None


def _doubled_in(rows: StampedRows, zones: list[str]) -> dict[str, str]:
    """The zones whose autumn hour the stamps show twice."""
    doubled, signs = _doubled_hours(rows), {}
    for zone in zones if len(doubled) else ():
        hits = np.not_equal(*both_instants(doubled, zone))
        if rows.stamps.ends:
            hits |= np.not_equal(*both_instants(doubled - 1, zone))
        if hits.any():
            signs[zone] = f"{shown(doubled[hits][0])} comes twice"
    return signs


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
