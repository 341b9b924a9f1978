"""Forecasts: a distribution for each coming interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.errors import InputError
from foreload.forecasting.distribution import at_scores, normal_scores, quantile_column
from foreload.forecasting.settings import DEFAULT_QUANTILES, checked_levels


@dataclass(frozen=True, eq=False)
class SeriesForecast:
    """One series, issued once, from position `first` of its grid. Values are in the load's unit."""

    name: str
    grid: Grid
    unit: str | None
    issued: pd.Timestamp  # UTC.
    cut: int  # Readings before this position could have been known.
    first: int
    mean: Floats
    knots: Floats  # Intervals × `distribution.KNOT_LEVELS`.
    credibility: Floats
    floor: float | None = None
    ceiling: float | None = None
    experts: dict[str, Floats] = field(default_factory=dict)
    error_paths: Floats | None = None
    """Past issues × leads of standardised out-of-sample errors, oldest first; NaN where unknown."""
    supported_level: float = 0.5  # Tails beyond this level are extrapolated, not observed.
    notes: tuple[str, ...] = ()

    @property
    def positions(self) -> Ints:
        return self.first + np.arange(len(self.mean))

    @property
    def times(self) -> pd.DatetimeIndex:
        """Start of each interval on the user's clock."""
        return self.grid.stamps(self.positions)

    def quantiles(self, levels: Sequence[float] | Floats) -> Floats:
        """Intervals × levels."""
        return self.at_scores(normal_scores(levels))

    def at_scores(self, scores: Floats) -> Floats:
        """The quantiles at standard normal `scores`: one row for all intervals, or a row each."""
        low = -np.inf if self.floor is None else self.floor
        return np.clip(at_scores(self.knots, scores), low, self.ceiling)


def forecast_frame(forecasts: Sequence[SeriesForecast], levels: Sequence[float]) -> pd.DataFrame:
    """Forecasts of one series as rows: series, issued, time, mean, quantiles, credibility."""
    grid, scores = forecasts[0].grid, normal_scores(levels)
    issued = pd.DatetimeIndex([forecast.issued for forecast in forecasts])
    quantiles = np.concatenate([forecast.at_scores(scores) for forecast in forecasts])
    return pd.DataFrame(
        {
            "series": forecasts[0].name,
            "issued": grid.shown(issued).repeat([len(forecast.mean) for forecast in forecasts]),
            "time": grid.stamps(np.concatenate([forecast.positions for forecast in forecasts])),
            "mean": np.concatenate([forecast.mean for forecast in forecasts]),
            **dict(zip(map(quantile_column, levels), quantiles.T, strict=True)),
            "credibility": np.concatenate([forecast.credibility for forecast in forecasts]),
        }
    )


@dataclass(frozen=True, eq=False)
class Forecast:
    """The forecasts of a model's series. Index it by name, or iterate over it."""

    series: tuple[SeriesForecast, ...]
    levels: tuple[float, ...] = DEFAULT_QUANTILES

    def __iter__(self) -> Iterator[SeriesForecast]:
        return iter(self.series)

    def __getitem__(self, name: str | None) -> SeriesForecast:
        """The named series; `None` stands for the only one."""
        return named({forecast.name: forecast for forecast in self.series}, name)

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for forecast in self.series for note in forecast.notes))

    def to_frame(self, quantiles: Sequence[float] | None = None) -> pd.DataFrame:
        """The rows of `forecast.csv`, with the model's quantile levels or any others."""
        levels = self.levels if quantiles is None else checked_levels(quantiles)
        frames = [forecast_frame([forecast], levels) for forecast in self.series]
        return pd.concat(frames, ignore_index=True)

    def plot(self, series: str | None = None) -> Any:
        """A Plotly fan chart."""
        import plotly.graph_objects as go

        from foreload.plots.forecast import fan_chart

        forecast = self[series]
        return go.Figure(
            fan_chart(forecast_frame([forecast], DEFAULT_QUANTILES), unit=forecast.unit)
        )


def named(items: dict[str, Any], name: str | None) -> Any:
    """The item of one series; `None` stands for the only one."""
    if name is None and len(items) == 1:
        return next(iter(items.values()))
    if name not in items:
        problem = "There are several series" if name is None else f"There is no series {name!r}"
        listed = ", ".join(list(items)[:10]) + ", …" * (len(items) > 10)
        raise InputError(f"{problem}. Name one of: {listed}.")
    return items[name]
