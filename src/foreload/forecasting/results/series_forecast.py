"""The forecast of one series: a distribution for each coming interval."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.data.grid import Grid
from foreload.forecasting.config.settings import DEFAULT_QUANTILES
from foreload.forecasting.results.distribution import (
    at_scores,
    mean_of,
    normal_scores,
    on_support,
    quantile_column,
)
from foreload.forecasting.results.mixture import OtherCase
from foreload.forecasting.results.sample_paths import path_scores
from foreload.notes import Note
from foreload.wording import Displayed, counted

DEFAULT_PATHS = 1000
# Values worked out at once when paths are read off, which bounds memory.
BLOCK_VALUES = 250_000


@dataclass(frozen=True, eq=False)
class Unadjusted:
    """The model's own figures, under a forecast that was adjusted by hand."""

    NOTE: ClassVar[str] = "adjusted"  # The code of the notes that say so.

    mean: Floats
    quantile_grid: Floats
    support: Floats | None


@dataclass(frozen=True, eq=False, repr=False)
class SeriesForecast(Displayed):
    """One series, issued once, from position `first` of its grid. Values are in the load's unit."""

    name: str
    grid: Grid
    unit: str | None
    issued: pd.Timestamp  # UTC.
    cutoff: int  # Readings before this position could have been known.
    first: int
    mean: Floats
    quantile_grid: Floats  # Intervals × `distribution.GRID_LEVELS`.
    credibility: Floats  # From 0 to 1: how like the conditions are to those learned from.
    floor: float | None = None
    ceiling: float | None = None
    experts: dict[str, Floats] = field(default_factory=dict)
    error_paths: Floats | None = None
    """Past issues × leads of standardised out-of-sample errors, oldest first; NaN where unknown."""
    error_keys: Ints | None = None
    """What matches those paths with other series': their first time, or their scenario's number."""
    supported_level: float = 0.5  # Tails beyond this level are extrapolated, not observed.
    path_level: float | None = None  # Of an ensemble: paths go no further into either tail.
    notes: tuple[Note, ...] = ()
    support: Floats | None = None
    """Intervals × the rising values that a target with discrete levels can take."""
    probabilities: Floats | None = None  # Of each of those values.
    family: str | None = None  # The same for all the series that were reconciled together.
    parts: tuple[str, ...] = ()  # Of a reconciled total, the series at the bottom that sum to it.
    shift: Floats | None = None  # What reconciling added.
    other_cases: tuple[OtherCase, ...] = ()  # Those that the distribution is mixed with.
    unadjusted: Unadjusted | None = None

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
        return self._at_scores(scores, slice(None))

    def scenarios(self, n: int = DEFAULT_PATHS, seed: int = 0) -> Floats:
        """`n` × intervals: equally likely paths that agree with the quantiles at every interval,
        and whose errors move together through time as past ones did. With the same `seed`, so do
        those of different series."""
        count, hours = len(self.mean), self.grid.step.minutes / 60
        name = self.family or self.name
        scores = path_scores(
            self.error_paths,
            n,
            count,
            hours,
            seed,
            self.other_cases,
            self.error_keys,
            name,
            self.path_level is not None,
        )
        if self.path_level and not self.other_cases:
            scores = np.clip(scores, *normal_scores([1 - self.path_level, self.path_level]))
        paths, block = np.empty((n, count)), max(1, BLOCK_VALUES // n)
        for start in range(0, count, block):
            rows = slice(start, start + block)
            paths[:, rows] = self._at_scores(scores[rows], rows).T
        return paths

    def bounded(self, values: Floats) -> Floats:
        return np.clip(values, -np.inf if self.floor is None else self.floor, self.ceiling)

    def without_adjustments(self) -> "SeriesForecast":
        """The forecast as the model made it, before any adjustment by hand."""
        if self.unadjusted is None:
            return self
        notes = tuple(note for note in self.notes if note.code != Unadjusted.NOTE)
        return replace(self, **vars(self.unadjusted), notes=notes, unadjusted=None)

    def rescaled(self, factor: Floats | float, addition: Floats | float) -> "SeriesForecast":
        """The forecast of the load times `factor` (from 0) plus `addition`, within its bounds."""

        def moved(values: Floats) -> Floats:
            return self.bounded((values.T * factor + addition).T)

        quantile_grid = moved(self.quantile_grid)
        support = None if self.support is None else moved(self.support)
        mean = mean_of(quantile_grid)
        if support is not None and self.probabilities is not None:
            mean = (support * self.probabilities).sum(axis=1)
        experts = {name: moved(values) for name, values in self.experts.items()}
        return replace(
            self, mean=mean, quantile_grid=quantile_grid, support=support, experts=experts
        )

    def _overview(self) -> tuple[str, pd.DataFrame]:
        span = f"{counted(len(self.mean), 'interval')} of {self.grid.step} from {self.times[0]}"
        return f"{self.name}, {span}", forecast_frame([self], DEFAULT_QUANTILES)

    def _at_scores(self, scores: Floats, rows: slice) -> Floats:
        if self.support is not None and self.probabilities is not None:
            return on_support(self.support[rows], self.probabilities[rows], scores)
        for case in self.other_cases:
            scores = case.kept_apart(scores, rows)
        return self.bounded(at_scores(self.quantile_grid[rows], scores))


def forecast_frame(forecasts: Sequence[SeriesForecast], levels: Sequence[float]) -> pd.DataFrame:
    """Forecasts of one series as rows: series, issued, time, mean, quantiles, credibility."""
    return pd.DataFrame(forecast_columns(forecasts, levels))


def forecast_columns(
    forecasts: Sequence[SeriesForecast], levels: Sequence[float]
) -> dict[str, Any]:
    grid, scores = forecasts[0].grid, normal_scores(levels)
    issued = pd.DatetimeIndex([forecast.issued for forecast in forecasts])
    quantiles = np.concatenate([forecast.at_scores(scores) for forecast in forecasts])
    return {
        "series": forecasts[0].name,
        "issued": grid.shown(issued).repeat([len(forecast.mean) for forecast in forecasts]),
        "time": grid.stamps(np.concatenate([forecast.positions for forecast in forecasts])),
        "mean": np.concatenate([forecast.mean for forecast in forecasts]),
        **dict(zip(map(quantile_column, levels), quantiles.T, strict=True)),
        "credibility": np.concatenate([forecast.credibility for forecast in forecasts]),
    }


def level_frame(forecast: SeriesForecast) -> pd.DataFrame:
    """The rows of `levels.csv`, for a forecast that has a `support`."""
    assert forecast.support is not None and forecast.probabilities is not None
    return pd.DataFrame(
        {
            "series": forecast.name,
            "time": forecast.times.repeat(forecast.support.shape[1]),
            "level": forecast.support.ravel(),
            "probability": forecast.probabilities.ravel(),
        }
    )
