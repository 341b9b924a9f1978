"""Names of time zones: checking them, and finding them from a country or a clock change."""

import difflib
import re
from datetime import datetime, timedelta
from functools import cache
from importlib import resources
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from foreload.arrays import Ints
from foreload.data.timing.instants import DAY, MINUTE, NO_TIME, as_index, as_micros
from foreload.errors import InputError
from foreload.wording import quoted

# Well-known zones with clock changes, to suggest when the stamps show one.
_CHANGING_ZONES = [
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Australia/Sydney", "Pacific/Auckland", "America/Santiago", "America/Sao_Paulo"),
    *("America/Mexico_City", "Asia/Jerusalem", "Africa/Cairo"),
]
# Markets that number the half-hours of a day. Such numbers show a change's day but not its hour.
_HALF_HOURLY_ZONES = ["Europe/London", "Pacific/Auckland"]
# States and provinces whose people all, or nearly all, keep one clock.
_REGIONS = {
    "America/New_York": ("US", "CT DC DE FL GA MA MD ME MI NC NH NJ NY OH PA RI SC VA VT WV"),
    "America/Chicago": ("US", "AL AR IA IL KS LA MN MO MS OK TX WI"),
    "America/Denver": ("US", "CO MT NM UT WY"),
    "America/Phoenix": ("US", "AZ"),
    "America/Los_Angeles": ("US", "CA NV OR WA"),
    "America/Halifax": ("CA", "NB NS PE"),
    "America/Toronto": ("CA", "ON QC"),
    "America/Winnipeg": ("CA", "MB"),
    "America/Regina": ("CA", "SK"),
    "America/Edmonton": ("CA", "AB"),
    "America/Vancouver": ("CA", "BC"),
    "Australia/Sydney": ("AU", "ACT NSW"),
    "Australia/Melbourne": ("AU", "VIC"),
    "Australia/Hobart": ("AU", "TAS"),
    "Australia/Brisbane": ("AU", "QLD"),
    "Australia/Adelaide": ("AU", "SA"),
    "Australia/Darwin": ("AU", "NT"),
    "Australia/Perth": ("AU", "WA"),
}
_CHANGE_GRAIN = 15 * MINUTE  # Clocks change on a quarter-hour.


@cache
def _names() -> dict[str, str]:
    listing = resources.files("tzdata").joinpath("zones").read_text(encoding="utf-8")
    return {name.casefold(): name for name in listing.split()}


def checked_zone(name: str) -> str:
    """The IANA spelling of a zone that the user named."""
    typed = str(name).strip().casefold().replace(" ", "_")
    if typed in _names():
        return _names()[typed]
    close = [known for known in _names() if known.endswith(f"/{typed}")]
    close += difflib.get_close_matches(typed, _names(), 1, 0.8)
    raise InputError(
        f"`timezone` {quoted(name)} is not an IANA zone. Give one such as Europe/Madrid, "
        "or Etc/GMT-1 for a clock that stays at UTC+1.",
        {"timezone": _names()[close[0]]} if close else None,
    )


def local_zone(name: str | None) -> str | None:
    """`name` if it is the zone of a local clock, and not UTC or a bare offset."""
    zone = _names().get((name or "").casefold())
    universal = re.fullmatch(r"(Etc/)?(UTC|UCT|GMT[-+]?0?|Zulu|Universal|Greenwich)", zone or "")
    return None if universal else zone


def zone_named_in(text: str) -> str | None:
    return next(filter(None, map(local_zone, re.findall(r"[A-Z]\w+(?:/[A-Z][\w-]+)+", text))), None)


def zones_of(country: str | None) -> list[str]:
    """One zone for each different clock that the country keeps, the main one first."""
    if not country:
        return []
    code = country.upper().partition("-")[0].replace("UK", "GB")
    clocks: dict[tuple[object, ...], str] = {}
    for row in _zone_table():
        if row[0] == code:
            clocks.setdefault(_seasonal_offsets(row[2]), row[2])
    return list(clocks.values())


def home_zone(country: str | None) -> str | None:
    """The clock of a country, or of a region such as US-NY, if it has only one."""
    code, _, region = (country or "").upper().partition("-")
    named = [
        zone for zone, (of, regions) in _REGIONS.items() if of == code and region in regions.split()
    ]
    zones = named or zones_of(country)
    return zones[0] if len(zones) == 1 else None


def likely_zones(country: str | None, period: int | None = None) -> list[str]:
    """Zones to try against a clock change; of a country's, the well-known ones come first."""
    own = sorted(zones_of(country), key=lambda zone: zone not in _CHANGING_ZONES)
    settled = _HALF_HOURLY_ZONES if period == 30 * MINUTE else []
    return list(filter(None, dict.fromkeys([home_zone(country), *own, *settled, *_CHANGING_ZONES])))


def zone_with_offset(offset: int, changes: bool, country: str | None = None) -> str | None:
    """A zone with this standard offset, and with or without summer time."""
    hours, rest = divmod(offset, 60 * MINUTE)
    fixed = [f"Etc/GMT{-hours:+}"] if not rest and -12 <= hours <= 14 else []
    for zone in (*zones_of(country), *_CHANGING_ZONES, "America/Halifax", *fixed):
        if standard_offset(zone) == offset and (len(set(_seasonal_offsets(zone))) > 1) == changes:
            return local_zone(zone)
    return None


def longitude_of(zone: str) -> float | None:
    """Degrees east of the zone's main city."""
    for row in _zone_table():
        if row[2] == zone and (place := re.search(r"([-+])(\d{3})(\d\d)(\d\d)?$", row[1])):
            return float(place[1] + "1") * (int(place[2]) + int(place[3]) / 60)
    return None


@cache
def _zone_table() -> list[list[str]]:
    """The country, coordinates and name of each zone."""
    listing = resources.files("tzdata").joinpath("zoneinfo", "zone.tab").read_text(encoding="utf-8")
    return [line.split("\t") for line in listing.splitlines() if not line.startswith("#")]


def standard_offset(zone: str) -> int:
    """The zone's UTC offset outside summer time, in microseconds."""
    return min(_seasonal_offsets(zone)) // timedelta(microseconds=1)


def _seasonal_offsets(zone: str) -> tuple[timedelta, ...]:
    days = (datetime(2025, month, 15, tzinfo=ZoneInfo(zone)) for month in (1, 7))
    return tuple(day.utcoffset() or timedelta() for day in days)


def both_instants(wall: Ints, zone: str) -> tuple[Ints, Ints]:
    """The earlier and later instant of each clock time.

    They differ in the hour that the clock shows twice, and are `NO_TIME` in the hour it skips.
    """
    first, last = (wall.min() // DAY, wall.max() // DAY) if len(wall) else (0, 0)
    if len(wall) < 10 * (last - first + 4):
        return _by_quarter_hour(wall, zone)
    # Most days keep one offset, which spares their rows the search.
    midnights = np.arange(first - 1, last + 3) * DAY
    offsets = midnights - _by_quarter_hour(midnights, zone)[0]
    moves = np.diff(offsets) != 0
    days = wall // DAY
    days -= first
    earlier = wall - offsets[1:][days]
    later, near = earlier.copy(), np.flatnonzero((moves[:-2] | moves[1:-1] | moves[2:])[days])
    earlier[near], later[near] = _by_quarter_hour(wall[near], zone)
    return earlier, later


def _by_quarter_hour(wall: Ints, zone: str) -> tuple[Ints, Ints]:
    codes, quarters = pd.factorize(wall // _CHANGE_GRAIN * _CHANGE_GRAIN)
    naive = as_index(quarters).tz_localize(None)
    one, other = (
        as_micros(naive.tz_localize(zone, ambiguous=np.full(len(naive), dst), nonexistent="NaT"))
        for dst in (True, False)
    )
    skipped = (one == NO_TIME)[codes]
    earlier, later = (
        np.where(skipped, NO_TIME, wall + (pick(one, other) - quarters)[codes])
        for pick in (np.minimum, np.maximum)
    )
    return earlier, later
