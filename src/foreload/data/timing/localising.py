"""The UTC instant of each row, through the hours that a local clock doubles and skips."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Ints
from foreload.data.findings import Findings
from foreload.data.sources.table import Table
from foreload.data.timing.instants import DAY, HOUR, MINUTE, NO_TIME, instants_of, shown
from foreload.data.timing.stamps import Stamps
from foreload.data.timing.zones import both_instants
from foreload.wording import counted


@dataclass(frozen=True, eq=False)
class StampedRows:
    """A table's stamps with what is needed to tell the two passes of an autumn hour apart."""

    table: Table
    stamps: Stamps
    runs: Ints  # Equal for the rows of one meter in one file, where a stamp should come once.
    order: Ints  # Row numbers by run, each run in the file's order.
    valued: Bools  # The rows that hold a reading.


def is_dated(stamps: Stamps) -> bool:
    """Whether stamps with offsets are all local midnights: days, whatever the zone."""
    offset = stamps.offsets is not None and bool(np.nan_to_num(stamps.offsets).any())
    return offset and len(stamps.wall) > 1 and not (stamps.wall % DAY).any()


def localise(rows: StampedRows, zone: str | None, findings: Findings) -> Ints:
    """The instant of each row; `NO_TIME` for one in an hour that the clock skips."""
    stamps = rows.stamps
    if zone is None:
        return stamps.wall
    if stamps.offsets is not None and not np.isnan(stamps.offsets).any():
        return stamps.wall - stamps.offsets.astype(np.int64)
    if zone == "UTC":
        instants = stamps.wall
    elif stamps.midnights is not None and _counts_elapsed_periods(rows, zone):
        codes, days = pd.factorize(stamps.midnights)
        instants = instants_of(days, zone)[codes] + (stamps.wall - stamps.midnights)
    elif not (stamps.wall % DAY).any():
        codes, days = pd.factorize(stamps.wall)
        instants = instants_of(days, zone)[codes]
    else:
        instants = _ends(rows, zone) if stamps.ends else _starts(rows, zone)
    if stamps.offsets is not None:
        fixed = stamps.wall - np.nan_to_num(stamps.offsets).astype(np.int64)
        instants = np.where(np.isnan(stamps.offsets), instants, fixed)
    skipped = np.flatnonzero((instants == NO_TIME) & rows.valued)
    if len(skipped):
        findings.note(
            "skipped-hour",
            f"Left out {counted(len(skipped), 'row')} in the hour that {zone} skips in spring, "
            f"such as {rows.table.where(skipped[0])} ({shown(stamps.wall[skipped[0]])}). If the "
            "stamps are in UTC or standard time all year, give their `utc_offset`.",
            count=len(skipped),
        )
    return instants


def _by_the_clock(rows: StampedRows, wall: Ints, zone: str) -> Ints:
    """Instants of clock times. In a doubled hour, the order of the rows tells the two apart."""
    instants, later = both_instants(wall, zone)
    doubled = (instants != later)[rows.order]
    if not doubled.any():
        return instants
    runs, ordered = rows.runs[rows.order], wall[rows.order]
    steps = np.sign(np.diff(ordered)) * (runs[1:] == runs[:-1])
    direction = np.where(np.bincount(runs[1:], steps, runs.max() + 1) < 0, -1, 1)
    at = np.flatnonzero(doubled)
    at = at[np.lexsort((at * direction[runs[at]], runs[at]))]
    hour = pd.DataFrame({"run": runs[at], "change": ordered[at] // (7 * DAY), "wall": ordered[at]})
    by_change = [hour["run"], hour["change"]]
    repeat = hour.groupby(["run", "wall"]).cumcount()
    copies = hour.groupby(["run", "wall"])["wall"].transform("size")
    turned_back = (hour["wall"].groupby(by_change).diff() < 0).groupby(by_change).cummax()
    # A run that opens in the doubled hour, shows it once and goes on has missed the first pass.
    span = pd.Series(ordered).groupby(runs).agg(["min", "max"]).loc[hour["run"]].to_numpy()
    first, last = (hour["wall"].groupby(by_change).transform(end) for end in ("min", "max"))
    once = (copies.groupby(by_change).transform("max") == 1) & ~turned_back.groupby(
        by_change
    ).transform("any")
    opens = once & (first == span[:, 0]) & (last < span[:, 1])
    second = np.where(copies > 1, repeat % 2 == 1, turned_back | opens)
    instants[rows.order[at[second]]] = later[rows.order[at[second]]]
    return instants


def _starts(rows: StampedRows, zone: str) -> Ints:
    """Instants of interval starts. The one at a clock change may be labelled by the old clock."""
    wall = rows.stamps.wall
    instants = _by_the_clock(rows, wall, zone)
    # In spring that label does not exist. In autumn it comes twice, first before an earlier one.
    back = np.flatnonzero(wall[1:] < wall[:-1])
    back = back[wall[back] - wall[back + 1] < HOUR] if 2 * len(back) < len(wall) else back[:0]
    at = np.union1d(np.flatnonzero(instants == NO_TIME), back)
    first, second = both_instants(wall[at] - 1, zone)
    changing = (first != second) & (instants[at] == second + 1) | (instants[at] == NO_TIME)
    changing &= (first != NO_TIME) & rows.valued[at]
    at, old_clock = at[changing], first[changing] + 1
    if len(at):
        near = np.flatnonzero(np.isin(instants, np.append(old_clock, instants[at])) & rows.valued)
        taken = Counter(zip(rows.runs[near], instants[near], strict=True))
        for row, instant in zip(at, old_clock, strict=True):
            spare = instants[row] == NO_TIME or taken[rows.runs[row], instants[row]] > 1
            if spare and not taken[rows.runs[row], instant]:
                instants[row] = instant
    return instants


def _ends(rows: StampedRows, zone: str) -> Ints:
    """Instants of interval ends, under whichever convention the file keeps at a clock change.

    The hour that ends as the clock changes is labelled by the old clock or by the new one.
    """
    wall = rows.stamps.wall
    new_clock = _by_the_clock(rows, wall, zone)
    old_clock = _by_the_clock(rows, wall - 1, zone)
    old_clock = np.where(old_clock == NO_TIME, NO_TIME, old_clock + 1)
    if (old_clock == new_clock).all():
        return old_clock

    def filled(own: Ints, other: Ints) -> Ints:
        """A file may keep one convention in autumn and the other in spring."""
        return np.where((own == NO_TIME) & ~np.isin(other, own), other, own)

    def faults(instants: Ints) -> tuple[int, int]:
        """The readings that are lost, and then how far the rows jump to and fro."""
        lost = (repeats(rows.runs, instants) | (instants == NO_TIME))[rows.valued].sum()
        placed = rows.order[instants[rows.order] != NO_TIME]
        jumps = np.abs(np.diff(instants[placed]))[np.diff(rows.runs[placed]) == 0]
        return int(lost), int((jumps // MINUTE).sum())

    return min(filled(old_clock, new_clock), filled(new_clock, old_clock), key=faults)


def repeats(runs: Ints, times: Ints) -> Bools:
    return pd.DataFrame({"run": runs, "time": times}).duplicated().to_numpy()


def day_ends(rows: StampedRows) -> pd.Series:
    """For each day, how long after midnight its last period with a reading ends."""
    stamps = rows.stamps
    assert stamps.midnights is not None and stamps.period is not None
    elapsed = stamps.wall - stamps.midnights + stamps.period * (not stamps.ends)
    return pd.Series(elapsed[rows.valued]).groupby(stamps.midnights[rows.valued]).max()


def _counts_elapsed_periods(rows: StampedRows, zone: str) -> bool:
    """Whether period numbers count on through a clock change (46 or 50), or name clock times."""
    assert rows.stamps.midnights is not None
    reached = day_ends(rows)
    days = reached.index.to_numpy()
    length = instants_of(days + DAY, zone) - instants_of(days, zone)
    if ((length < DAY) & (reached > length)).any():
        return False
    stamps = rows.stamps
    if (stamps.wall - rows.stamps.midnights >= DAY + bool(stamps.ends)).any():
        return True  # A 25th hour, if only a blank one.
    stops_short = (length > DAY) & (reached == DAY) & (days < days.max(initial=NO_TIME))
    doubled = np.isin(rows.stamps.midnights, days[length > DAY])
    return not (stops_short.any() or repeats(rows.runs[doubled], stamps.wall[doubled]).any())
