"""Prices and other values that change through time, averaged over any periods."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY, Grid, Step
from foreload.data.reading import read
from foreload.data.tables import read_table
from foreload.data.vocabulary import find_column, match_column
from foreload.decisions import phrases
from foreload.decisions.columns import stated_unit
from foreload.decisions.price_clock import REMEDY, clock_notes
from foreload.decisions.price_headers import price_unit
from foreload.decisions.settings import DecisionSettings
from foreload.decisions.tariff import is_tariff, weekly_values
from foreload.errors import InputError
from foreload.notes import Note, keyword, names_options

_SIZES = (
    {"Wh": 1, "kWh": 1e3, "MWh": 1e6, "GWh": 1e9, "TWh": 1e12},
    {"L": 1, "m³": 1e3, "kL": 1e3, "ML": 1e6, "hm³": 1e9},
)
# How the column for an option is recognised in a file that has several.
_COLUMN_WORDS = {
    "prices": "^(?!.*(export|feed)).*(price|tariff|preis|prix|precio|prezzo|prijs)",
    "export_prices": "export|feed",
    "shortfall_cost": "^(?!.*price).*short",
    "surplus_cost": "^(?!.*price).*(surplus|long)",
    "spot_prices": "spot|day.?ahead",
    "imbalance_prices": "imbalance.*price|system.*price|rebap",
    # Never "up" or "down", which markets use in opposite senses.
    "shortfall_prices": r"^(?!.*cost).*(short|deficit|system.?buy|(^|\s)- ?imbalance price)",
    "surplus_prices": r"^(?!.*cost).*(surplus|long|excess|system.?sell|\+ ?imbalance price)",
    "bought": "bought|hedge|contract",
    "timer": "timer",
}
# Why a file was not read, by the code of the reader's error.
_CAUSES = {
    "no-time": "No column holds dates or times.",
    "which-time": "Several columns may be the time.",
    "unreadable-times": "Some of its times cannot be read.",
    "unreadable-dates": "Some of its dates cannot be read.",
    "which-date-order": "Its dates may have the day or the month first.",
    "which-timezone": "Its times show a clock change, but no zone.",
    "which-utc-offset": "Its times may be in UTC or on the local clock.",
    "start-or-end": "Its times may be the starts or the ends of intervals.",
    "uneven-stamps": "Its times are unevenly spaced.",
    "doubled-stamps": "It has several rows for the same time.",
    "which-decimal-mark": "Its decimal mark is unclear.",
    "unreadable-numbers": "Some of its numbers cannot be read.",
    "unit-needed": "Its step changes, which needs a unit in its header, such as [EUR/MWh].",
    "which-sheet": "It has several sheets.",
    "wrong-encoding": "It is not text in UTF-8 or Windows-1252.",
}


@dataclass(frozen=True, eq=False)
class Profile:
    """A value for each interval of `grid` or, without one, for each local minute of the week."""

    option: str
    values: Floats
    grid: Grid | None = None
    unit: str | None = None
    header: str = ""  # Of its column, if it is a table by date and time.
    notes: tuple[Note, ...] = ()

    def over(self, edges: pd.DatetimeIndex, clock: Grid) -> Floats:
        """The mean value between consecutive UTC `edges`, on the local clock of `clock`."""
        starts, values = self._covering(edges, clock)
        if np.isnan(values).any():
            gap = max(starts[:-1][np.isnan(values)][0], edges[0])
            lacking, first, last = clock.shown(pd.DatetimeIndex([gap, edges[0], edges[-1]]))
            raise InputError(
                f"{self.option} has no value for {wording.moment(lacking)}, but must cover "
                f"{phrases.span(first, last)}. Add the missing rows, or shorten the period."
            )
        return _means(values, starts, edges)

    def known_over(self, edges: pd.DatetimeIndex, clock: Grid) -> Floats:
        """Like `over`, but NaN for a period in any part of which there is no value."""
        starts, values = self._covering(edges, clock)
        lacking = _means(np.isnan(values).astype(float), starts, edges) > 1e-9
        return np.where(lacking, np.nan, _means(np.nan_to_num(values), starts, edges))

    def _covering(self, edges: pd.DatetimeIndex, clock: Grid) -> tuple[pd.DatetimeIndex, Floats]:
        """The edges and values of its own intervals that cover `edges`."""
        grid, values = self._laid_out(edges, clock)
        span = np.arange(grid.locate(edges[:1])[0], grid.locate_next(edges[-1:])[0] + 1)
        inside = (span >= 0) & (span < len(values))
        return grid.times(span), np.where(inside, values.take(span, mode="clip"), np.nan)[:-1]

    def _laid_out(self, edges: pd.DatetimeIndex, clock: Grid) -> tuple[Grid, Floats]:
        if self.grid is not None:
            return self.grid, self.values
        # Every zone is a whole number of quarter-hours from UTC.
        minutes = math.gcd(15, *(np.flatnonzero(np.diff(self.values)) + 1).tolist())
        grid = Grid(edges[0].floor("h"), Step(minutes), clock.zone)
        wall = grid.wall(np.arange(grid.locate_next(edges[-1:])[0]))
        return grid, self.values[wall.day_of_week * MINUTES_PER_DAY + wall.hour * 60 + wall.minute]


class Profiles:
    """The time-varying options of one run, each read once however many series use it."""

    def __init__(self, settings: DecisionSettings) -> None:
        self.settings = settings
        self._read: dict[tuple[str, str | None, str | None], dict[str, Profile]] = {}

    def get(self, name: str, series: str, clock: Grid, column: str | None = None) -> Profile | None:
        """The option `name`, or a `column` of its table, for one series; None if it is not set."""
        given, key = getattr(self.settings, name), (name, column, clock.zone)
        if given is None:
            return None
        if key not in self._read:
            offset = getattr(self.settings, "price_utc_offset", None)
            self._read[key] = _profiles(given, name, clock, column, offset)
        found = self._read[key]
        if series not in found and "" not in found:
            raise InputError(
                f"{keyword(name)} has rows for other series, but not {series}: "
                f"{wording.listed(list(found), 5)}. If one of them applies, give its rows alone."
            )
        return found.get(series) or found[""]

    @property
    def notes(self) -> list[Note]:
        """What was assumed in reading the options so far."""
        profiles = (profile for found in self._read.values() for profile in found.values())
        return list(dict.fromkeys(note for profile in profiles for note in profile.notes))


def amount_factor(unit: str, other: str, option: str) -> float:
    """How many of `other` make one of `unit`."""
    if unit == other:
        return 1.0
    for sizes in _SIZES:
        if unit in sizes and other in sizes:
            return sizes[unit] / sizes[other]
    raise InputError(f"{option}: {unit} cannot be converted to {other}. Check the units.")


def _means(values: Floats, own_edges: pd.DatetimeIndex, edges: pd.DatetimeIndex) -> Floats:
    own, asked = ((times - edges[0]).total_seconds().to_numpy() for times in (own_edges, edges))
    # Taken about the first value, so that a constant comes back exactly.
    area = np.r_[0, np.cumsum((values - values[0]) * np.diff(own))]
    return values[0] + np.diff(np.interp(asked, own, area)) / np.diff(asked)


def _profiles(
    given: Any, name: str, clock: Grid, wanted: str | None, price_offset: str | None
) -> dict[str, Profile]:
    """Profiles by series, where "" stands for any."""
    option, is_price = keyword(name), name.endswith(("prices", "_cost"))
    if isinstance(given, Real) or (isinstance(given, str) and is_tariff(given)):
        return {"": Profile(option, np.array(weekly_values(str(given), option)))}
    source, column = _source(given, name)
    with _as_option(option):
        table = read_table(source)
    minutes = _times_of_day(table.iloc[:, 0])
    column = (
        wanted or column or _likely_column(table if minutes is None else table.iloc[:, 1:], name)
    )
    if minutes is not None:
        return {"": _daily(table, minutes, column, option, is_price)}
    found = match_column(column, table.columns)
    if found and pd.to_numeric(table[found], errors="coerce").isna().all():
        raise InputError(f"{option} needs numbers in the column {wording.quoted(found)}.")
    # The reader would sum what it takes for an energy, so it is told that this is a price.
    averaged = "EUR/MWh" if is_price and price_unit(found or column, option) else None
    offset = price_offset if is_price else None
    with _as_option(option, is_price):
        dataset = read(
            source,
            target=column,
            unit=averaged,
            timezone=clock.zone,
            utc_offset=offset,
            cumulative=False,
        )
    doubted = is_price and offset is None
    notes = (
        clock_notes(source, column, averaged, clock.zone, option) if doubted and clock.zone else ()
    )
    first = dataset.series[0]
    if clock.zone is None and first.grid.zone is not None:
        raise InputError(
            f"{option} has times with a zone and the load has none, so they cannot be matched. "
            "Forecast with `timezone`, or write these times on the load's clock with no offset."
        )
    column, profiles = find_column(column, table.columns), {}
    for series in dataset:
        # The reader knows one column of units, and a decision's table has one for each quantity.
        own = table if len(dataset) == 1 else _rows_of(table, series.name)
        unit = stated_unit(own, column, option, is_price, series.unit)
        profiles[series.name * (len(dataset) > 1)] = Profile(
            option, series.readings, series.grid, unit, column, notes
        )
    return profiles


def _rows_of(table: pd.DataFrame, series: str) -> pd.DataFrame:
    """A series' rows in a decision's own table; none in another."""
    return table[table["series"].astype(str) == series] if "series" in table else table[:0]


def _source(given: Any, name: str) -> tuple[Any, str | None]:
    """A file or a frame, and the column that was named after its `#`."""
    if isinstance(given, Mapping | pd.Series):
        values = pd.Series(given)
        column = values.name if isinstance(values.name, str) else "value"
        return pd.DataFrame({"time": values.index, column: values.to_numpy()}), column
    if isinstance(given, pd.DataFrame):
        return given, None
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{keyword(name)} takes a number, a tariff, a file or values by time.")
    file, _, column = str(given).rpartition("#")
    if Path(given).exists():
        return Path(given), None
    if file and Path(file).exists():
        return Path(file), column
    raise InputError(
        f"{keyword(name)} {str(given)!r} is neither a file, a number nor a tariff such as "
        "'0.12,mon-fri 07:00-23:00=0.30'."
    )


def _likely_column(table: pd.DataFrame, name: str) -> str:
    numeric = list(table.select_dtypes("number"))
    likely = [column for column in numeric if re.search(_COLUMN_WORDS[name], column.lower())]
    likely = likely or [column for column in numeric if column.lower() == "value"]
    if name == "imbalance_prices" and len(likely) == 2:
        if table[likely[0]].equals(table[likely[1]]):  # A market that once had dual prices.
            return str(likely[0])
        raise InputError(
            f"`imbalance_prices` is for a single price, and has {' and '.join(likely)}. Give dual "
            "prices as `shortfall_prices` and `surplus_prices`, or name one as FILE#COLUMN."
        )
    if len(likely or numeric) != 1:
        raise InputError(
            f"{keyword(name)} needs one column of numbers, and has the columns "
            f"{', '.join(table.columns[:10])}. Name one as FILE#COLUMN."
        )
    return str((likely or numeric)[0])


def _times_of_day(first: pd.Series) -> Ints | None:
    """The minute at which each row starts, if the rows are rising times of day or the 24 hours."""
    if first.tolist() in (list(range(24)), list(range(1, 25))):
        return 60 * np.arange(24)
    parts = first.astype(str).str.extract(r"^\s*([01]?\d|2[0-3]):([0-5]\d)(?::00)?\s*$")
    if parts.isna().any(axis=None):
        return None
    minutes = parts.astype(int).to_numpy() @ [60, 1]
    return minutes if (np.diff(minutes) > 0).all() else None


def _daily(table: pd.DataFrame, minutes: Ints, column: str, option: str, is_price: bool) -> Profile:
    """The same each day: a row holds until the next, and the last until the first."""
    with _as_option(option):
        column = find_column(column, table.columns)
    values = pd.to_numeric(table[column], errors="coerce").to_numpy(float)
    if not np.isfinite(values).all():
        raise InputError(f"{option} needs a number in each row of {column}.")
    day = values[np.searchsorted(minutes, np.arange(MINUTES_PER_DAY), "right") - 1]
    return Profile(option, np.tile(day, 7), unit=stated_unit(table, column, option, is_price))


@contextmanager
def _as_option(option: str, is_price: bool = False) -> Iterator[None]:
    """Keep the reader's error, unless its remedy is an option, which a decision lacks."""
    try:
        yield
    except InputError as error:
        questions = error.fields.get("questions", [error.note.to_dict()])
        causes = dict.fromkeys(_cause(Note.from_dict(question)) for question in questions)
        if is_price and error.code == "which-utc-offset":
            raise InputError(
                f"{option}: {' '.join(causes)} {REMEDY}", {"price_utc_offset": "0"}, code=error.code
            ) from None
        raise type(error)(
            f"{option}: {' '.join(causes)} A table of evenly spaced times, such as "
            "2025-03-30T10:00, and values is always understood.",
            code=error.code,
        ) from None


def _cause(fault: Note) -> str:
    if not names_options(fault):
        return fault
    if fault.code == "no-such-column" and "column" in fault.fields:
        column, columns = fault.fields["column"], fault.fields["columns"]
        return (
            f"There is no column {wording.quoted(column)}. The columns are "
            f"{wording.listed(columns, 40)}."
        )
    return _CAUSES.get(fault.code, "Its layout is unclear.")
