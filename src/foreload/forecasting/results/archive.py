"""The record of forecasts that were really issued. None is ever changed."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from foreload.arrays import Bools, Floats, Ints
from foreload.data.grid import Grid
from foreload.data.timing.instants import as_index
from foreload.forecasting.results.distribution import GRID_LEVELS, quantile_column
from foreload.forecasting.results.series_forecast import SeriesForecast

RECORDED_LEVELS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
assert np.isin(RECORDED_LEVELS, GRID_LEVELS).all()
_FIGURES = ("mean", "quantiles", "credibility")


@dataclass(frozen=True, eq=False)
class IssuedForecasts:
    """One row for each issue and interval. Times are microseconds since 1970, UTC."""

    issued: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    time: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    mean: Floats = field(default_factory=lambda: np.empty(0))
    quantiles: Floats = field(default_factory=lambda: np.empty((0, len(RECORDED_LEVELS))))
    credibility: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        for name in _FIGURES:
            object.__setattr__(self, name, np.asarray(getattr(self, name), float))

    def since(self, time: pd.Timestamp) -> "IssuedForecasts":
        """Without those that were issued before `time`."""
        return self.rows(self.issued >= time.value // 1000)

    def rows(self, kept: Bools | Ints | slice) -> "IssuedForecasts":
        return IssuedForecasts(**{name: rows[kept] for name, rows in vars(self).items()})

    def compact(self) -> dict[str, np.ndarray]:
        """The columns as they are stored: figures keep seven digits."""
        return vars(self) | {name: getattr(self, name).astype(np.float32) for name in _FIGURES}

    def including(self, forecast: SeriesForecast, begun: int | None = None) -> "IssuedForecasts":
        """The record with `forecast` added, unless it merely repeats the last one.

        If it was made only at the later time `begun`, the intervals before that repeat the rows
        that its issue time already has, or get none. So the last rows are always those to score.
        """
        times = forecast.grid.times(forecast.positions).asi8
        issued = np.full(len(times), forecast.issued.as_unit("us").to_datetime64().astype(np.int64))
        figures = forecast.mean, forecast.quantiles(RECORDED_LEVELS), forecast.credibility
        new = IssuedForecasts(issued, times, *figures)
        if begun is not None:
            past = np.isin(self.time, times[times < begun]) & (self.issued == issued[0])
            latest_first = np.flatnonzero(past)[::-1]
            kept = latest_first[np.unique(self.time[latest_first], return_index=True)[1]]
            new = self.rows(kept)._followed_by(new.rows(times >= begun))
        last = self.rows(slice(len(self.time) - len(new.time), None))
        repeats = np.array_equal(last.time, new.time) and (last.issued == new.issued).all()
        if repeats and np.allclose(last.quantiles, new.quantiles, rtol=1e-6, atol=0):
            return self
        return self._followed_by(new)

    def _followed_by(self, later: "IssuedForecasts") -> "IssuedForecasts":
        columns = zip(vars(self).values(), vars(later).values(), strict=True)
        return IssuedForecasts(*map(np.concatenate, columns))

    def to_frame(self, grid: Grid) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "issued": grid.shown(as_index(self.issued)),
                "time": grid.shown(as_index(self.time)),
                "mean": self.mean,
                **dict(zip(map(quantile_column, RECORDED_LEVELS), self.quantiles.T, strict=True)),
                "credibility": self.credibility,
            }
        )
