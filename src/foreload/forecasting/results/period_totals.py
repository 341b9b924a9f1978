"""Totals and peaks over calendar periods. They come from sample paths: quantiles do not add up."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.grid import MINUTES_PER_DAY, Grid, from_wall, to_wall
from foreload.data.units import parse_unit
from foreload.errors import InputError
from foreload.forecasting.results.distribution import quantile_column

STATISTICS = ("total", "peak", "low", "average")
# Each period's pandas frequency and longest length in days.
PERIODS = {"day": ("D", 1), "week": ("W", 7), "month": ("M", 31), "year": ("Y", 366)}
WHOLE = "horizon"


def usual_statistics(unit: str | None) -> tuple[str, ...]:
    """The peak, after the total if the unit has one and otherwise the average."""
    return ("total" if unit and parse_unit(unit).counterpart else "average", "peak")


@dataclass(frozen=True, eq=False)
class Periods:
    """Local calendar periods over consecutive positions; the outer ones may be cut short."""

    grid: Grid
    positions: Ints
    edges: pd.DatetimeIndex  # UTC; one more than there are periods.
    complete: Bools

    @classmethod
    def over(cls, grid: Grid, positions: Ints, by: str) -> "Periods":
        """`by` is day, week (from Monday), month, year, or horizon for one period over all."""
        ends = grid.times([positions[0], positions[-1] + 1])
        if by == WHOLE:
            return cls(grid, positions, ends, np.ones(1, bool))
        if by not in PERIODS:
            raise InputError(f"`by` {by!r} is not one of {', '.join(PERIODS)} or {WHOLE}.")
        frequency, days = PERIODS[by]
        if days * MINUTES_PER_DAY < grid.step.minutes:
            raise InputError(f"`by` {by} is shorter than the data's step of {grid.step}.")
        first, last = to_wall(ends, grid.zone)
        if by == "week" == grid.step.unit:  # Weekly data keeps its own first weekday.
            frequency = f"W-{(first - pd.Timedelta(days=1)).day_name()[:3].upper()}"
        span = pd.period_range(first, last - pd.Timedelta(1, "us"), freq=frequency)
        edges = from_wall(span.append(span[-1:] + 1).start_time, grid.zone)
        complete = (edges[:-1] >= ends[0]) & (edges[1:] <= ends[1])
        return cls(grid, positions, ends[:1].append([edges[1:-1], ends[1:]]), complete)

    def measure(self, paths: Floats, statistic: str, unit: str | None) -> tuple[Floats, str | None]:
        """Paths × periods from paths × positions, and the unit of the result.

        A total is an amount (MWh from MW); the others are rates (kW from kWh).
        """
        if statistic not in STATISTICS:
            raise InputError(f"{statistic!r} is not one of {', '.join(STATISTICS)}.")
        hours, known = self.grid.hours(self.positions), parse_unit(unit) if unit else None
        if statistic == "total":
            if known is None:
                raise InputError(
                    "A total needs the load's unit, to tell a rate from an amount. "
                    "Give `unit`, such as MW, kWh, L/s or m3."
                )
            return self._sums(known.to_amount(paths, hours), hours), known.amount_name
        if known is not None and known.is_amount:
            paths, unit = known.to_rate(paths, hours), known.rate_name
        if statistic == "average":
            return self._sums(paths * hours, hours) / self._sums(hours[None], hours), unit
        starts = self.grid.locate(self.edges[:-1]) - self.positions[0]
        stops = self.grid.locate_next(self.edges[1:]) - self.positions[0]
        extreme = np.max if statistic == "peak" else np.min
        parts = [extreme(paths[:, a:b], axis=1) for a, b in zip(starts, stops, strict=True)]
        return np.column_stack(parts), unit

    def table(
        self, paths: Floats, statistic: str, unit: str | None, levels: Sequence[float]
    ) -> pd.DataFrame:
        """A row for each period: start, end, complete, statistic, unit, mean and quantiles."""
        values, unit = self.measure(paths, statistic, unit)
        edges, quantiles = self.grid.shown(self.edges), np.quantile(values, levels, axis=0)
        return pd.DataFrame(
            {"start": edges[:-1], "end": edges[1:], "complete": self.complete}
            | {"statistic": statistic, "unit": unit, "mean": values.mean(axis=0)}
            | dict(zip(map(quantile_column, levels), quantiles, strict=True))
        )

    def _sums(self, amounts: Floats, hours: Floats) -> Floats:
        """An interval that straddles two periods, as a week may two months, is shared by time."""
        elapsed = (self.edges - self.edges[0]).total_seconds().to_numpy() / 3600
        at = np.interp(elapsed, np.r_[0, np.cumsum(hours)], np.arange(len(hours) + 1)).round(6)
        sums = []
        for begin, end in pairwise(at):
            held = np.arange(int(begin), int(np.ceil(end)))
            shares = np.minimum(held + 1, end) - np.maximum(held, begin)
            sums.append(amounts[:, held[0] : held[-1] + 1] @ shares)
        return np.column_stack(sums)
