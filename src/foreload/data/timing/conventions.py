"""What a file says or shows of its stamps: their UTC offset, and whether they name ends."""

import re
from dataclasses import replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data import vocabulary as words
from foreload.data.sources.table import Table, is_text, labels_of
from foreload.data.timing.instants import (
    DAY,
    HOUR,
    MINUTE,
    NO_TIME,
    SECOND,
    commonest,
    in_order,
    instants_of,
)
from foreload.data.timing.stamps import Stamps
from foreload.data.timing.texts import clock_time, offset_in_header
from foreload.errors import InputError
from foreload.wording import quoted

LOCAL = "local"
_ZONE = "time_zone tz zeitzone tijdzone fuseau_horaire zona_horaria"
_ZONE_COLUMN = words.Words(f"{_ZONE} utc_offset tz_offset gmt_offset")
_ZONE_TITLE = words.Words(f"{_ZONE} times timestamps time_stamps zeitangaben")
# With a place after it, as in "(UTC+01:00) Amsterdam", the offset only labels a local clock.
_CLOSING_OFFSET = re.compile(r"[\s:=(](UTC|GMT) ?([-+] ?\d\d?(:?\d\d)?)?[\s.)]*$")
_OFFSET_FACT = re.compile(
    r"(?i)\W*(?:(?:utc|gmt|tz|time.?zone).?offset(.?sec\w*)?|(time.?zone))[\s:=]+"
    r"([-+]?\d+(?:\.\d+)?)(?::(\d\d))?"
)
_IN_UTC = re.compile(r"\b(in (UTC|GMT)(?! ?[-+] ?\d)|\d+ ?UT ?= ?\d)")
# The columns by which to know weather files whose publishers keep UTC and do not say so in them.
_PUBLISHED_IN_UTC = (
    {"mess datum"},  # Deutscher Wetterdienst
    {"stn", "yyyymmdd", "hh"},  # KNMI
    {"stn", "yyyymmdd", "h"},
    {"num poste", "aaaammjjhh"},  # Météo-France
    {"station abbr", "reference timestamp"},  # MeteoSwiss
    {"temp", "temp source"},  # Meteostat
    {"report type", "tmp", "dew"},  # NOAA's Integrated Surface Database
    {"g i", "t 2 m"},  # PVGIS
)
_INTERVAL = "(interval|period|hour|half hour)"
_ENDS_TITLE = re.compile(
    rf"\b(end of (the |each )?{_INTERVAL}|{_INTERVAL} ending|(intervall|perioden) ?ende)\b(?!.*\d)"
)
_GIVEN_OFFSET = re.compile(r"(?:UTC|GMT)? ?(?:([-+]?)(\d\d?)(?::?([0-5]\d))?)?")
_FIRST_ROWS = 5000  # So many show how a file is written.
_FIRST_GAPS = 12  # So many show the step that it opens with.


def stated_offsets(table: Table, time: tuple[str, ...]) -> Floats | None:
    """Each row's UTC offset, from the headers of the `time`, a column of offsets or a title."""
    stated = [offset_in_header(name) for name in time]
    for name, column in table.columns.items():
        if set(stated) == {None} and _ZONE_COLUMN.spell(name) and is_text(column):
            codes, labels = labels_of(column)
            read = [clock_time(f"00:00 {label}")[1] for label in labels]
            if all(o is not None or not label for o, label in zip(read, labels, strict=True)):
                return np.array(read, float)[codes] if any(labels) else None
    for title in filter(_ZONE_TITLE.within, table.titles):
        if found := _CLOSING_OFFSET.search(title):
            stated.append(offset_in_header(found[0]))
    offset = next((value for value in stated if value is not None), None)
    return None if offset is None else np.full(len(table), float(offset))


def titled_offset(table: Table) -> int | None:
    """The UTC offset of the times of day, as the facts above the table or its publisher give it."""
    for title in table.titles:
        if found := _OFFSET_FACT.fullmatch(title):
            size = abs(float(found[3])) + int(found[4] or 0) / 60
            unit = SECOND if found[1] or size >= 900 else MINUTE if size > 14 else HOUR
            return round(size * unit) * (-1 if found[3][0] == "-" else 1)
        if _IN_UTC.search(title) and words.TIME.within(title):
            return 0
    names = set(map(words.fold, table.columns))
    return 0 if any(known <= names for known in _PUBLISHED_IN_UTC) else None


def given_offset(text: str | None) -> int | None:
    """The offset that `utc_offset` names, if any."""
    if text is None or text == LOCAL:
        return None
    found = _GIVEN_OFFSET.fullmatch(str(text).strip().upper())
    if found is None or not found[0] or int(found[2] or 0) > 14:
        raise InputError(f"`utc_offset` takes 0, +10, -05:00 or {LOCAL}, not {quoted(text)}.")
    return offset_in_header(f"UTC{found[1] or '+'}{found[2] or 0}:{found[3] or '00'}")


def offset_text(offset: int) -> str:
    """An offset as `utc_offset` takes it: `+10:00`."""
    hours, minutes = divmod(abs(offset) // MINUTE, 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"


def titled_ends(table: Table) -> bool:
    """Whether a title says that stamps name the ends of their intervals."""
    return any(_ENDS_TITLE.search(words.fold(title)) for title in table.titles)


def with_closing_midnights(stamps: Stamps) -> Stamps:
    """Where 24:00 is written as 00:00 or 23:59 of the day that it closes, the stamps it means."""
    wall = stamps.wall[:_FIRST_ROWS][stamps.wall[:_FIRST_ROWS] != NO_TIME]
    wall = wall[np.diff(wall, prepend=wall[:1] - 1) != 0]
    if len(wall) < 24 or stamps.period or stamps.ends is False:
        return stamps
    clock, moves = wall % DAY, np.abs(np.diff(wall))
    step = commonest(moves)
    if not 5 * MINUTE <= step <= HOUR or np.mean(moves == step) < 0.8:
        return stamps
    if (clock == 0).any():
        beside = (np.diff(wall // DAY) == 0) & ((clock[1:] == 0) | (clock[:-1] == 0))
        if not beside.any() or (moves[beside] != DAY - step).any():
            return stamps
        closing = stamps.wall % DAY == 0
    elif (last := clock >= DAY - MINUTE).any() and not (clock[~last] % step).any():
        closing = stamps.wall % DAY >= DAY - MINUTE
    else:
        return stamps
    closing &= stamps.wall != NO_TIME
    wall = np.where(closing, (stamps.wall // DAY + 1) * DAY, stamps.wall)
    return replace(stamps, wall=wall, ends=True)


def spans_days_as_ends(stamps: Stamps) -> bool:
    """Whether the stamps run from one step past midnight up to midnight, as whole days' ends do."""
    first, last = stamps.wall.min(), stamps.wall.max()
    if last % DAY or not 0 < first % DAY <= HOUR or last - first < DAY:
        return False
    gaps = np.diff(in_order(stamps.wall))
    return first % DAY in (commonest(gaps[:_FIRST_GAPS]), commonest(gaps[:_FIRST_ROWS]))


def spans_days_as_starts(wall: Ints) -> bool:
    """Whether the stamps run from midnight up to one step before it."""
    times = in_order(wall)
    return len(times) > 2 and not times[0] % DAY and not (2 * times[-1] - times[-2]) % DAY


def may_be_utc_days(stamps: Stamps, zone: str | None) -> bool:
    """Hours from 01:00 to midnight also start whole UTC days, on a clock that is an hour ahead."""
    times = in_order(stamps.wall)
    if times[0] % DAY != HOUR or commonest(np.diff(times[-_FIRST_GAPS:])) != HOUR:
        return False
    if stamps.offsets is not None:
        return bool(stamps.offsets[stamps.wall.argmin()] == HOUR)
    return zone is None or bool(times[0] - instants_of(times[:1], zone)[0] == HOUR)
