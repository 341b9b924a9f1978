"""Replaying a period of one series as if live."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.errors import InputError, ShortHistoryError
from foreload.forecasting.evaluation.out_of_sample import scored_rows, sound_series
from foreload.forecasting.evaluation.scores import COVERED, score_table
from foreload.forecasting.evaluation.weather_archive import archive_gaps
from foreload.forecasting.experts.narx_fleet.fitted import FleetNetwork
from foreload.forecasting.model.assumptions import model_assumptions
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.series_forecast import SeriesForecast, forecast_frame
from foreload.notes import Note
from foreload.wording import Displayed, counted

Day = str | date | None

# Without a first day, the last part of the history is replayed: this share, and at most a year.
DEFAULT_SHARE = 0.3
# Codes of the notes that describe the whole replay, and not just one of its forecasts.
LASTING_NOTES = {"experts-dropped", "discrete-levels", "cold-start", "reconciled", "not-reconciled"}


@dataclass(frozen=True, eq=False, repr=False)
class SeriesBacktest(Displayed):
    """The forecasts of one series that touch the positions from `first` up to `stop`."""

    model: SeriesModel
    forecasts: list[SeriesForecast]
    first: int
    stop: int

    def __repr__(self) -> str:  # Without the scores, which take a moment.
        return f"<SeriesBacktest: {self.model.name}, {counted(len(self.forecasts), 'forecast')}>"

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return f"Scores of {self.model.name} over all leads", self.scores().query("lead == 'all'")

    def rows(self, levels: Sequence[float] | None = None) -> pd.DataFrame:
        """The period's forecasts with each expert's value, as `score_table` takes them."""
        levels = self.model.settings.quantiles if levels is None else levels
        rows = forecast_frame(self.forecasts, levels)
        for name in dict.fromkeys(name for forecast in self.forecasts for name in forecast.experts):
            rows[name] = np.concatenate(
                [f.experts.get(name, np.full(len(f.mean), np.nan)) for f in self.forecasts]
            )
        positions = np.concatenate([forecast.positions for forecast in self.forecasts])
        inside = (positions >= self.first) & (positions < self.stop)
        return scored_rows(self.model, rows[inside].reset_index(drop=True), positions[inside])

    def to_frame(self) -> pd.DataFrame:
        """The rows of `backtest.csv`."""
        rows = self.rows()
        return rows.loc[:, :"credibility"].assign(actual=rows["actual"])

    def scores(self) -> pd.DataFrame:
        """The rows of `scores.csv`. Pinball loss is over the model's quantile levels."""
        levels = self.model.settings.quantiles
        rows = self.rows(sorted(set(levels).union(*COVERED.values())))
        return score_table(rows, sound_series(self.model), levels)

    def assumptions(self) -> list[Note]:
        """What was replayed, what was assumed, and what the forecasts had to do without."""
        schedule, grid = self.model.schedule, self.model.series.grid
        first, last = (str(day.date()) for day in grid.wall([self.first, self.stop - 1]))
        text = (
            f"Replayed {first} to {last} ({grid.zone or 'no time zone given'}): "
            f"{len(self.forecasts)} forecasts for {schedule.horizon}, issued every "
            f"{schedule.every.count}{schedule.every.unit} from {schedule.issue_at} "
            f"with a latency of {schedule.settings.latency}."
        )
        notes = [Note("replayed", text, start=first, end=last, forecasts=len(self.forecasts))]
        notes += model_assumptions(self.model, self.forecasts[-1], replayed=True)
        notes += archive_gaps(self.model.series, self.forecasts)
        said = dict.fromkeys(note for forecast in self.forecasts for note in forecast.notes)
        notes += [note for note in said if note.code in LASTING_NOTES]
        if schedule.is_long:
            text = "Long range: weather that was not known came from earlier years."
            notes.append(Note("weather-scenarios", text))
        faulty = np.isnan(sound_series(self.model).measured) & ~np.isnan(self.model.series.measured)
        if count := int(faulty[max(self.first, 0) : self.stop].sum()):
            text = f"Faulty readings are not scored ({count:,} here); they are listed as repairs."
            notes.append(Note("faults-not-scored", text, readings=count))
        return notes


def backtest_series(
    model: SeriesModel,
    start: Day = None,
    end: Day = None,
    *,
    networks: Sequence[FleetNetwork] = (),
    replay: Callable[..., list[SeriesForecast]] = SeriesModel.replay,
) -> SeriesBacktest:
    """Forecast the local days from `start` to `end`. `networks` are its fleet's."""
    first, stop = replayed_span(model, start, end)
    try:
        return SeriesBacktest(model, replay(model, first, stop, networks), first, stop)
    except ShortHistoryError as error:
        began = model.series.grid.wall([np.isnan(model.series.readings).argmin()])[0].date()
        raise ShortHistoryError(
            f"{error} The readings begin on {began}: leave enough of them before `start`."
        ) from None


def replayed_span(model: SeriesModel, start: Day, end: Day) -> tuple[int, int]:
    """The first position of the local days from `start` to `end`, and the one after the last."""
    grid, series = model.series.grid, model.series
    model.default_time()  # Refuses a series with no readings.
    earliest = int(np.isnan(series.readings).argmin())
    stop = series.end if end is None else _position(grid, end, days_later=1)
    if start is None:
        length = DEFAULT_SHARE * (stop - earliest)
        back = min(int(length), 365 * MINUTES_PER_DAY // grid.step.minutes)
        start = grid.wall([stop - max(back, 1)])[0].date()
    first = _position(grid, start)
    if first >= stop:
        last = grid.wall([stop - 1])[0].date()
        raise InputError(f"`start` {start} lies after the last day to replay, {last}.")
    if (stop - series.end) * grid.step.minutes > 366 * MINUTES_PER_DAY:
        last = grid.wall([series.end - 1])[0].date()
        raise InputError(f"`end` {end} is over a year past the last reading, {last}.", {"to": last})
    return first, stop


def _position(grid: Grid, day: str | date, days_later: int = 0) -> int:
    """The first interval that starts on a local day."""
    wall = grid.shown(pd.DatetimeIndex([grid.instant(str(day))])).tz_localize(None).normalize()
    midnight = grid.instant(wall[0] + pd.Timedelta(days=days_later))
    return int(grid.locate_next(pd.DatetimeIndex([midnight]))[0])
