"""A sample of the readings, from which all that calendar and temperature explain can be removed."""

from functools import cached_property

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import weekdays
from foreload.data.units import DriverKind, driver_kind
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.rest_days import is_usual_rest_day
from foreload.forecasting.generation.panels import middles
from foreload.forecasting.numerics.sampling import evenly_kept

SAMPLE_ROWS, ROWS_PER_DAY = 5000, 10  # Whichever gives more. More are surer and slower.
# The level may drift over so many days, with at most so many bends. Quicker hides windy spells.
DRIFT_DAYS, MOST_BENDS = 21, 30
SEASON_DAYS = 300  # From then on each hour has a yearly wave, and before that a trend.
TEMPERATURE_KNOTS = (0.3, 0.6, 0.85)  # As quantiles.
LEAST_PRESENT = 0.5  # A weather column needs values on this share of the rows.


def weather_columns(asof: AsOfData, rows: Ints, kind: DriverKind) -> list[str]:
    """The drivers of one kind that vary, and have values at most `rows`."""
    names = []
    for name in asof.driver_names:
        if driver_kind(name) == kind and name not in asof.series.categories:
            values, real = asof.observed(name)
            if real[rows].mean() > LEAST_PRESENT and np.ptp(values[rows[real[rows]]]):
                names.append(name)
    return names


def rests(asof: AsOfData, rows: Ints) -> Ints:
    """1 on weekends and holidays, else 0."""
    day = asof.clock.day(rows)
    return is_usual_rest_day(weekdays(asof.clock.days[day]), asof.holidays[day] == 1).astype(int)


class Sample:
    """Readings at the positions `rows`, where the weather `columns` are real."""

    def __init__(self, asof: AsOfData, rows: Ints, load: Floats, columns: list[str]) -> None:
        kept = np.ones(len(rows), bool)
        for name in columns:
            real = kept & asof.observed(name)[1][rows]
            kept = real if real.mean() > LEAST_PRESENT else kept
        share = max(SAMPLE_ROWS / kept.sum(), ROWS_PER_DAY / asof.per_day)
        kept[kept] = evenly_kept(int(kept.sum()), share)
        self.asof, self.rows, self.load = asof, rows[kept], load[kept]
        self.days = middles(asof.series.grid, self.rows)
        self.day = np.unique(asof.clock.day(self.rows), return_inverse=True)[1]

    def earlier(self, name: str, lags: Ints) -> Floats:
        """Lags × rows: a driver so many steps before each row."""
        positions = np.maximum(self.rows - lags[:, None], self.asof.origin)
        return np.nan_to_num(self.asof.observed(name)[0][positions])

    def unexplained(self, values: Floats) -> Floats:
        """`values` (any × rows) less what the calendar, a drift and the temperature explain."""
        return values - values.astype(np.float32) @ self._basis @ self._basis.T

    def standard_errors(self, signal: Floats, errors: Floats) -> float:
        """How far the slope of `errors` on `signal` is from zero, taking days as independent."""
        by_day = np.bincount(self.day, signal * errors)
        return float(by_day.mean() / (by_day.std() + 1e-300) * np.sqrt(len(by_day)))

    @cached_property
    def _basis(self) -> Floats:
        """Orthonormal columns that span the terms."""
        clock, span = self.asof.clock, float(np.ptp(self.days))
        hour = clock.slot(self.rows) * min(24, clock.slots) // clock.slots
        hours = 1.0 * (hour == np.arange(24)[:, None])
        year = 2 * np.pi * self.days / 365.25
        slow = [(self.days - self.days.mean()) / span]
        slow = [np.sin(year), np.cos(year)] if span > SEASON_DAYS else slow
        bends = np.linspace(
            self.days[0], self.days[-1], 2 + min(int(span / DRIFT_DAYS), MOST_BENDS)
        )
        terms = [hours * by_day for by_day in (1, rests(self.asof, self.rows), *slow)]
        terms.append(np.array([np.interp(self.days, bends, own) for own in np.eye(len(bends))]))
        for name in weather_columns(self.asof, self.rows, "temperature")[:1]:
            past = self.earlier(name, np.arange(8) * self.asof.per_day // 8)
            for values in (past[0], past.mean(axis=0)):
                knots = np.quantile(values, (0, *TEMPERATURE_KNOTS))
                terms.append(np.maximum(values - knots[:, None], 0) / (values.std() + 1e-9))
        design = np.vstack(terms)
        sizes, axes = np.linalg.eigh(design @ design.T)
        kept = sizes > 1e-8 * sizes[-1]
        return (design.T @ (axes[:, kept] / np.sqrt(sizes[kept]))).astype(np.float32)
