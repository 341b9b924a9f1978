"""Prices and other values that change through time, averaged over any periods."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.data.grid import MINUTES_PER_DAY, Grid, Step
from foreload.data.reading import read
from foreload.data.series import LoadSeries
from foreload.data.units import parse_unit, unit_in_header
from foreload.decisions import phrases
from foreload.decisions.settings import DecisionSettings, option_name
from foreload.decisions.tariff import is_tariff, weekly_values
from foreload.errors import InputError

_SIZES = (
    {"Wh": 1, "kWh": 1e3, "MWh": 1e6, "GWh": 1e9, "TWh": 1e12},
    {"L": 1, "m³": 1e3, "kL": 1e3, "ML": 1e6, "hm³": 1e9},
)
# How the column for an option is recognised in a file that has several.
_COLUMN_WORDS = {
    "prices": "^(?!.*(export|feed)).*(price|tariff|preis|prix|precio|prezzo|prijs)",
    "export_prices": "export|feed",
    "shortfall_cost": "short",
    "surplus_cost": "surplus|long",
    "bought": "bought|hedge|contract",
    "timer": "timer",
}


@dataclass(frozen=True, eq=False)
class Profile:
    """A value for each interval of `grid` or, without one, for each local minute of the week."""

    option: str
    values: Floats
    grid: Grid | None = None
    unit: str | None = None

    def over(self, edges: pd.DatetimeIndex, clock: Grid) -> Floats:
        """The mean value between consecutive UTC `edges`, on the local clock of `clock`."""
        grid, values = self._laid_out(edges, clock)
        span = np.arange(grid.locate(edges[:1])[0], grid.locate_next(edges[-1:])[0] + 1)
        inside = (span >= 0) & (span < len(values))
        values = np.where(inside, values.take(span, mode="clip"), np.nan)[:-1]
        own, asked = ((t - edges[0]).total_seconds().to_numpy() for t in (grid.times(span), edges))
        if np.isnan(values).any():
            gap = max(grid.times(span[:-1][np.isnan(values)])[0], edges[0])
            lacking, first, last = clock.shown(pd.DatetimeIndex([gap, edges[0], edges[-1]]))
            raise InputError(
                f"{self.option} has no value for {phrases.moment(lacking)}, but must cover "
                f"{phrases.span(first, last)}. Add the missing rows, or shorten the period."
            )
        # Taken about the first value, so that a constant comes back exactly.
        area = np.r_[0, np.cumsum((values - values[0]) * np.diff(own))]
        return values[0] + np.diff(np.interp(asked, own, area)) / np.diff(asked)

    def _laid_out(self, edges: pd.DatetimeIndex, clock: Grid) -> tuple[Grid, Floats]:
        if self.grid is not None:
            return self.grid, self.values
        # Every zone is a whole number of quarter-hours from UTC.
        minutes = math.gcd(15, *(np.flatnonzero(np.diff(self.values)) + 1).tolist())
        grid = Grid(edges[0].floor("h"), Step(minutes), clock.zone)
        wall = grid.wall(np.arange(grid.locate_next(edges[-1:])[0]))
        return grid, self.values[wall.dayofweek * MINUTES_PER_DAY + wall.hour * 60 + wall.minute]


class Profiles:
    """The time-varying options of one run, each read once however many series use it."""

    def __init__(self, settings: DecisionSettings) -> None:
        self.settings = settings
        self._read: dict[tuple[str, str | None], dict[str, Profile]] = {}

    def get(self, name: str, series: str, clock: Grid) -> Profile | None:
        """The option `name` for one series; None if it is not set."""
        given = getattr(self.settings, name)
        if given is None:
            return None
        if (name, clock.zone) not in self._read:
            self._read[name, clock.zone] = _profiles(given, name, clock)
        found = self._read[name, clock.zone]
        if series not in found and "" not in found:
            raise InputError(f"{option_name(name)} has rows for other series, but not {series}.")
        return found.get(series) or found[""]


def price_basis(profile: Profile, price_per: str | None, amount: str) -> tuple[float, str]:
    """The factor that makes prices refer to one `amount`, and the unit they did refer to."""
    stated = price_per or (profile.unit or "").partition("/")[2]
    basis = parse_unit(stated).amount_name if stated else amount
    return amount_factor(amount, basis, profile.option), basis


def amount_factor(unit: str, other: str, option: str) -> float:
    """How many of `other` make one of `unit`."""
    if unit == other:
        return 1.0
    for sizes in _SIZES:
        if unit in sizes and other in sizes:
            return sizes[unit] / sizes[other]
    raise InputError(f"{option}: {unit} cannot be converted to {other}. Check the units.")


def _profiles(given: Any, name: str, clock: Grid) -> dict[str, Profile]:
    """Profiles by series, where "" stands for any."""
    option = option_name(name)
    if isinstance(given, Real) or (isinstance(given, str) and is_tariff(given)):
        return {"": Profile(option, np.array(weekly_values(str(given), option)))}
    column = None
    if isinstance(given, str | os.PathLike):
        given = Path(given)
        if not given.exists() and "#" in given.name:
            file, _, column = str(given).rpartition("#")
            given = Path(file)
        if not given.exists():
            raise InputError(
                f"{option} {str(given)!r} is neither a file, a number nor a tariff such as "
                "'0.12,mon-fri 07:00-23:00=0.30'."
            )
    elif isinstance(given, Mapping | pd.Series):
        values = pd.Series(given)
        given = pd.DataFrame({"time": values.index, str(values.name or name): values.to_numpy()})
    try:
        dataset = read(given, target=column, timezone=clock.zone, cumulative=False)
    except InputError as error:
        raise InputError(
            f"{option}: {error} A plain table of times and values always works; name one of "
            "several columns as FILE#COLUMN."
        ) from None
    if clock.zone is None and dataset.series[0].grid.zone is not None:
        raise InputError(
            f"{option} has times with a zone and the load has none, so they cannot be matched. "
            "Forecast with --timezone, or write these times on the load's clock with no offset."
        )
    target = dataset.options.target[0]
    return {
        series.name if dataset.options.series else "": _column(series, target, name, bool(column))
        for series in dataset
    }


def _column(series: LoadSeries, target: str, name: str, chosen: bool) -> Profile:
    columns = {target: series.readings}
    if not chosen:
        columns |= {n: values for n, values in series.drivers.items() if n not in series.categories}
    likely = [n for n in columns if len(columns) == 1 or re.search(_COLUMN_WORDS[name], n.lower())]
    if len(likely) != 1:
        raise InputError(
            f"{option_name(name)} has several columns: {', '.join(list(columns)[:10])}. "
            "Name one as FILE#COLUMN."
        )
    unit = unit_in_header(likely[0]) or (series.unit if likely[0] == target else None)
    return Profile(option_name(name), columns[likely[0]], series.grid, unit)
