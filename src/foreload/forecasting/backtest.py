"""Replaying a period as if live."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from foreload.data.fleets import Errors
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.evaluation.backtest import Day, SeriesBacktest, backtest_series
from foreload.forecasting.fleet import runner as fleet
from foreload.forecasting.fleet.reconciliation import replayed_errors
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.forecast import named


@dataclass(frozen=True, eq=False)
class Backtest:
    """The replays of a file's series, and the reason for each series that has none."""

    series: dict[str, SeriesBacktest]
    failures: dict[str, str]
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[SeriesBacktest]:
        return iter(self.series.values())

    def __getitem__(self, name: str | None) -> SeriesBacktest:
        replayed: SeriesBacktest = named(self.series, name)
        return replayed

    def to_frame(self) -> pd.DataFrame:
        return pd.concat([replayed.to_frame() for replayed in self], ignore_index=True)

    def scores(self) -> pd.DataFrame:
        return pd.concat([replayed.scores() for replayed in self], ignore_index=True)


def backtest(
    data: Any,
    forecaster: Forecaster | None = None,
    *,
    start: Day = None,
    end: Day = None,
    weather: Any = None,
) -> Backtest:
    """Forecast the local days from `start` to `end` as `fit` and daily `update` would have.

    `forecaster` supplies the options and is not changed. `end` defaults to the last reading.
    """
    forecaster = forecaster or Forecaster()
    dataset, models, errors = forecaster.unfitted(data, weather)
    replayed = backtest_fleet(models, forecaster.settings, start, end, errors)
    return replace(replayed, notes=dataset.notes)


def backtest_fleet(
    models: Mapping[str, SeriesModel],
    settings: Settings,
    start: Day = None,
    end: Day = None,
    errors: Errors | None = None,
) -> Backtest:
    """Replay models together: new meters borrow, and a hierarchy is reconciled."""
    peers = fleet.Peers(models, fleet.candidates(map(fleet.SeriesInfo.of, models.values())))

    def replay(model: SeriesModel) -> SeriesBacktest:
        return backtest_series(model, start, end, donors=peers)

    replays, failures = fleet.each(list(models.values()), replay, errors)
    related = fleet.related(replays, settings)
    tracks = {name: replayed_errors(models[name], replays[name].forecasts) for name in related}
    for name, forecasts in fleet.reconciled(tracks, settings).items():
        replays[name] = replace(replays[name], forecasts=forecasts)
    return Backtest(replays, failures)
