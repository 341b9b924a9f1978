"""The forecasts of all of a model's series, as tables, sample paths and totals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from foreload.arrays import Floats
from foreload.data.grid import MINUTES_PER_DAY
from foreload.errors import InputError
from foreload.forecasting.config.settings import DEFAULT_QUANTILES, checked_levels
from foreload.forecasting.results.doubts import doubts
from foreload.forecasting.results.mint import coherent_paths
from foreload.forecasting.results.period_totals import PERIODS, Periods, usual_statistics
from foreload.forecasting.results.series_forecast import (
    DEFAULT_PATHS,
    SeriesForecast,
    forecast_frame,
    level_frame,
)
from foreload.notes import Note
from foreload.wording import Displayed, by_series, counted, joined

# A notebook shows the rows of so many series, however large the fleet.
SHOWN_SERIES, SHOWN_DOUBTS = 3, 4


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Displayed):
    """The forecasts of a model's series. Index it by name, or iterate over it.

    Attributes:
        series: A `SeriesForecast` for each series.
        levels: The quantile levels that its tables have by default.

    Examples:
        >>> forecast = model.predict()
        >>> forecast.to_frame([0.1, 0.5, 0.9])
        >>> forecast.peaks("day")
    """

    series: tuple[SeriesForecast, ...]
    levels: tuple[float, ...] = DEFAULT_QUANTILES

    def __iter__(self) -> Iterator[SeriesForecast]:
        return iter(self.series)

    def __contains__(self, name: object) -> bool:
        return any(forecast.name == name for forecast in self.series)

    def __getitem__(self, name: str | None) -> SeriesForecast:
        """The named series; `None` stands for the only one."""
        return named({forecast.name: forecast for forecast in self.series}, name)

    @property
    def notes(self) -> list[Note]:
        """What the forecasts had to do without, after any reasons to doubt them."""
        groups = [*map(doubts, self.series), *(forecast.notes for forecast in self.series)]
        return list(dict.fromkeys(note for notes in groups for note in notes))

    @property
    def doubts(self) -> list[str]:
        """For each series whose credibility is low, a `Note` to say so and others to say why."""
        return by_series({forecast.name: doubts(forecast) for forecast in self.series})

    @property
    def usual_period(self) -> str:
        """The period by which totals and peaks make a table of a readable length."""
        step = max(forecast.grid.step.minutes for forecast in self.series) / MINUTES_PER_DAY
        days = max(len(f.mean) * f.grid.step.minutes for f in self.series) / MINUTES_PER_DAY
        lengths = sorted((length, by) for by, (_, length) in PERIODS.items())
        suited = (by for length, by in lengths if step < length and days <= 31 * length)
        return next((by for by in suited if by != "week" or days < 90), "year")

    def to_frame(self, quantiles: Sequence[float] | None = None) -> pd.DataFrame:
        """The rows of `forecast.csv`.

        Args:
            quantiles: Any levels between 0 and 1. Default: the model's.

        Returns:
            `series`, `issued`, `time`, `mean`, a column such as `q0.9` for each level, and
            `credibility`.
        """
        levels = self.levels if quantiles is None else checked_levels(quantiles)
        frames = [forecast_frame([forecast], levels) for forecast in self.series]
        return pd.concat(frames, ignore_index=True)

    def probabilities(self) -> pd.DataFrame:
        """For the series that keep to a few levels: series, time, level and probability."""
        frames = [level_frame(forecast) for forecast in self.series if forecast.support is not None]
        if not frames:
            raise InputError("No series keeps to a few levels. Ask for quantiles instead.")
        return pd.concat(frames, ignore_index=True)

    def scenarios(self, n: int = DEFAULT_PATHS, seed: int = 0) -> pd.DataFrame:
        """Sample paths as columns `path1`…, after `series` and `time`.

        The series' errors move together as they did in the past, so their paths can be summed.
        Those of a hierarchy add up.

        Args:
            n: How many equally likely paths to draw.
            seed: The same seed gives the same paths.
        """
        frames = []
        for forecast, paths in self._paths(n, seed):
            frame = pd.DataFrame(paths.T, columns=[f"path{k + 1}" for k in range(n)], copy=False)
            frame.insert(0, "time", forecast.times)
            frame.insert(0, "series", forecast.name)
            frames.append(frame)
        return pd.concat(frames, ignore_index=True)

    def totals(
        self, by: str = "day", *, unit: str | None = None, n: int = DEFAULT_PATHS, seed: int = 0
    ) -> pd.DataFrame:
        """The amount (MWh from MW, m³ from L/s) in each period. Arguments are as in `summary`."""
        return self.summary(by, ["total"], unit=unit, n=n, seed=seed)

    def peaks(
        self, by: str = "day", *, unit: str | None = None, n: int = DEFAULT_PATHS, seed: int = 0
    ) -> pd.DataFrame:
        """The highest rate (kW from kWh) in each period. Arguments are as in `summary`."""
        return self.summary(by, ["peak"], unit=unit, n=n, seed=seed)

    def summary(
        self,
        by: str = "day",
        statistics: Sequence[str] | None = None,
        *,
        unit: str | None = None,
        n: int = DEFAULT_PATHS,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Quantiles of each period's total, peak, low or average, from sample paths.

        Args:
            by: `day`, `week`, `month`, `year`, or `horizon` for one period over all.
            statistics: Any of `total`, `peak`, `low` and `average`. Default: the peak and the
                total, or the average where the unit gives no total.
            unit: The load's unit, where the data named none.
            n: How many paths to draw.
            seed: The same seed gives the same paths.

        Returns:
            `series`, `start`, `end`, `complete` (false where the forecast covers only part of the
            period), `statistic`, `unit`, `mean` and the quantiles.

        Examples:
            >>> forecast.summary("week", ["total", "low"], unit="MW")
        """
        frames = []
        for forecast, paths in self._paths(n, seed):
            periods = Periods.over(forecast.grid, forecast.positions, by)
            own = forecast.unit or unit
            for statistic in statistics or usual_statistics(own):
                frames.append(periods.table(paths, statistic, own, self.levels))
                frames[-1].insert(0, "series", forecast.name)
        return pd.concat(frames, ignore_index=True)

    def plot(self, series: str | None = None) -> Any:
        """A Plotly fan chart of the named `series`, or of the only one."""
        import plotly.graph_objects as go

        from foreload.plots.forecast import fan_chart

        forecast = self[series]
        rows = forecast_frame([forecast], DEFAULT_QUANTILES)
        return go.Figure(fan_chart(rows, unit=forecast.unit))

    def _overview(self) -> tuple[str, pd.DataFrame]:
        if not self.series:
            return "no series", pd.DataFrame()
        rows = counted(sum(len(forecast.mean) for forecast in self), "row")
        title = f"{joined((forecast.name for forecast in self), SHOWN_SERIES)}, {rows}"
        if doubted := self.doubts:
            title += f". {' '.join(doubted[:SHOWN_DOUBTS])}"
        return title, Forecast(self.series[:SHOWN_SERIES], self.levels).to_frame()

    def _paths(self, n: int, seed: int) -> Iterator[tuple[SeriesForecast, Floats]]:
        families: dict[tuple[str, pd.Timestamp], list[SeriesForecast]] = {}
        for forecast in self.series:
            if forecast.family is not None:
                families.setdefault((forecast.family, forecast.issued), []).append(forecast)
        drawn: dict[str, Floats] = {}
        for forecast in self.series:
            if forecast.name not in drawn:
                family = families.get((forecast.family or "", forecast.issued), [forecast])
                drawn |= _family_paths(family, n, seed)
            yield forecast, drawn.pop(forecast.name)


def _family_paths(family: list[SeriesForecast], n: int, seed: int) -> dict[str, Floats]:
    """The paths of series that were reconciled together, made to add up."""
    paths = {forecast.name: forecast.scenarios(n, seed) for forecast in family}
    totals = {f.name: f.parts for f in family if f.parts and paths.keys() >= set(f.parts)}
    if totals:
        bounded = {forecast.name: forecast.bounded for forecast in family}
        on_levels = {forecast.name for forecast in family if forecast.support is not None}
        paths |= coherent_paths(totals, paths, bounded, on_levels)
    return paths


def named(items: dict[str, Any], name: str | None) -> Any:
    """The item of one series; `None` stands for the only one."""
    if name is None and len(items) == 1:
        return next(iter(items.values()))
    if name not in items:
        problem = "There are several series" if name is None else f"There is no series {name!r}"
        listed = ", ".join(list(items)[:10]) + ", …" * (len(items) > 10)
        raise InputError(f"{problem}. Name one of: {listed}.")
    return items[name]
