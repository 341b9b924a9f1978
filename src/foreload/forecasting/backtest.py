"""Replaying a period as if live."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from foreload.forecasting.evaluation.backtest import Day, SeriesBacktest
from foreload.forecasting.evaluation.scores import BLEND
from foreload.forecasting.fleet.intake import Intake, read_source
from foreload.forecasting.fleet.runner import Replay, default_time, received_rows, run
from foreload.forecasting.fleet.weather import add_weather
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.results.forecast import named
from foreload.forecasting.storage.base import MemoryStorage
from foreload.notes import Note
from foreload.wording import Displayed


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Displayed):
    """The forecasts that would have been issued over a period. Index it by series, or iterate.

    Attributes:
        series: The replay of each series.
        failures: Why each other series has none.
        notes: How the data was understood.

    Examples:
        >>> backtest(readings, model, start="2024-12-25").scores().query("lead == 'all'")
    """

    series: dict[str, SeriesBacktest]
    failures: dict[str, Note]
    notes: tuple[Note, ...] = ()

    def __iter__(self) -> Iterator[SeriesBacktest]:
        return iter(self.series.values())

    def __contains__(self, name: object) -> bool:
        return name in self.series

    def __getitem__(self, name: str | None) -> SeriesBacktest:
        replayed: SeriesBacktest = named(self.series, name)
        return replayed

    def _overview(self) -> tuple[str, pd.DataFrame]:
        scores, count = self.scores(), sum(len(replayed.forecasts) for replayed in self)
        overall = scores[(scores["lead"] == "all") & (scores["model"] == BLEND)]
        failed = f", {len(self.failures):,} failed" if self.failures else ""
        title = f"{len(self.series):,} series, {count:,} forecasts{failed}"
        return title, overall.drop(columns=["lead", "model"])

    def to_frame(self) -> pd.DataFrame:
        """The rows of `backtest.csv`: each forecast interval beside its reading."""
        return pd.concat([replayed.to_frame() for replayed in self], ignore_index=True)

    def scores(self) -> pd.DataFrame:
        """The rows of `scores.csv`: errors by series, model and lead."""
        return pd.concat([replayed.scores() for replayed in self], ignore_index=True)

    def plot(self, series: str | None = None) -> Any:
        """A Plotly chart of a series' readings, and the last forecast that was made of each."""
        from foreload.plots import accuracy, theme

        replayed = self[series]
        rows = replayed.rows((0.1, 0.9)).drop_duplicates("time", keep="last").sort_values("time")
        return theme.to_plotly(accuracy.replay(rows, replayed.model.series.unit))


def backtest(
    data: Any,
    forecaster: Forecaster | None = None,
    *,
    start: Day = None,
    end: Day = None,
    weather: Any = None,
) -> Backtest:
    """Forecast past days as `fit` and a routine of `update`s would have.

    Args:
        data: A frame, a file, or anything else that `foreload.read` takes.
        forecaster: Supplies the options, and is not changed.
        start: The first local day. Default: the last 30% of the history, up to a year.
        end: The last local day. Default: that of the last reading.
        weather: Drivers in a second source.

    Returns:
        The forecasts beside the readings, and their scores.

    Examples:
        >>> from foreload import example
        >>> routine = Forecaster(horizon="24h", effort="fast")
        >>> result = backtest(example("power"), routine, start="2024-11-01", end="2024-11-07")
        >>> len(result.to_frame())
        168
    """
    forecaster = forecaster or Forecaster()
    storage = MemoryStorage(forecaster.header, forecaster.regressors)
    intake, reading = read_source(data, weather, forecaster.reading, lambda _: storage)
    add_weather(intake, forecaster.weather_url, default_time(intake.infos.values()))
    replay = Replay(start, end, received=received_rows(data, reading, intake))
    return Backtest(*run(replay, intake), tuple(intake.notes))


def backtest_fleet(forecaster: Forecaster, start: Day = None, end: Day = None) -> Backtest:
    """The same on the readings that a fitted forecaster holds."""
    intake = Intake(MemoryStorage(forecaster.header, forecaster.regressors))
    for model in forecaster:
        intake.put(model)
    return Backtest(*run(Replay(start, end), intake))
