"""The record of forecasts that were really issued. None is ever changed."""

from dataclasses import dataclass, field, fields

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

    def rows(self, kept: Bools) -> "IssuedForecasts":
        return IssuedForecasts(**{name: rows[kept] for name, rows in vars(self).items()})

    def compact(self) -> dict[str, np.ndarray]:
        """The columns as they are stored: figures keep seven digits."""
        return vars(self) | {name: getattr(self, name).astype(np.float32) for name in _FIGURES}

    def including(self, forecast: SeriesForecast) -> "IssuedForecasts":
        """The record with `forecast` added, unless it merely repeats the last one."""
        times = forecast.grid.times(forecast.positions).asi8
        issued = np.full(len(times), forecast.issued.as_unit("us").to_datetime64().astype(np.int64))
        quantiles = forecast.quantiles(RECORDED_LEVELS)
        last = slice(-len(times), None)
        repeats = np.array_equal(self.time[last], times) and (self.issued[last] == issued).all()
        if repeats and np.allclose(self.quantiles[last], quantiles, rtol=1e-6, atol=0):
            return self
        rows: tuple[np.ndarray, ...] = (
            issued,
            times,
            forecast.mean,
            quantiles,
            forecast.credibility,
        )
        columns = zip(fields(self), rows, strict=True)
        return IssuedForecasts(
            *(np.concatenate([getattr(self, c.name), new]) for c, new in columns)
        )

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
