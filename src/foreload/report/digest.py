"""What a report shows of one series, as small frames, so that its model can be dropped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foreload import metrics
from foreload.arrays import Floats, Ints
from foreload.data.cleaning import repairs_frame
from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.forecasting.evaluation.backtest import SeriesBacktest
from foreload.forecasting.evaluation.incidents import Incident, incidents
from foreload.forecasting.evaluation.out_of_sample import out_of_sample, sound_series
from foreload.forecasting.evaluation.scores import BLEND, COMPARED, comparable, score_table
from foreload.forecasting.leaderboard import leaderboard, ranking
from foreload.forecasting.methods.registry import is_network_alone
from foreload.forecasting.model.assumptions import assumptions
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.doubts import doubts
from foreload.forecasting.results.series_forecast import forecast_frame
from foreload.notes import Note
from foreload.report.peaks import Peak, peak_table

SHOWN_LEVELS = (0.025, 0.1, 0.25, 0.75, 0.9, 0.975)
RANGE = "load’s range"
REFERENCES = (COMPARED, "naive", "arima")  # In the order in which they are told.
_RANGES = {0.5: ("q0.25", "q0.75"), 0.8: ("q0.1", "q0.9"), 0.95: ("q0.025", "q0.975")}
HISTORY_DAYS = 4  # Of readings before the forecast in its chart, and at least...
HISTORY_STEPS = 36  # ...this many intervals.
# Incidents are told for so many days, and the chart reaches back to those of the last so many.
INCIDENT_DAYS, CHART_DAYS = 90, 16
# A net load is judged by its range once it spends this share of the time on each side of zero.
REVERSED_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Accuracy:
    """How out-of-sample forecasts did."""

    issues: int
    first: pd.Timestamp
    last: pd.Timestamp
    size: float  # What errors are a share of...
    size_name: str  # ...the mean load, or the range of a load that goes both ways.
    scores: pd.DataFrame  # As in `scores.csv`.
    ratios: dict[str, float]  # Our MAE over each other model's, on the rows that both have.
    ranges: pd.DataFrame  # For each nominal share, the shares `inside`, `below` and `above`.
    over_time: pd.DataFrame  # MAE of the blend and the references in each week or month.
    covered: float  # The share of the readings that is scored, as a compared forecast has gaps.

    @cached_property
    def overall(self) -> pd.DataFrame:
        """The scores over all leads, indexed by model."""
        return self.scores[self.scores["lead"] == "all"].set_index("model")

    @property
    def mae(self) -> float:
        return float(self.overall.loc[BLEND, "mae"])

    @property
    def relative_error(self) -> float:
        return self.mae / self.size if self.size else np.nan

    @property
    def coverage(self) -> float:
        """The share of readings inside the 80% range."""
        return float(self.ranges.loc[0.8, "inside"])


@dataclass(frozen=True, eq=False)
class Digest:
    """`rows` holds the forecast, or a backtest's last forecast of each interval."""

    name: str
    unit: str | None
    grid: Grid
    assumptions: list[Note]
    rows: pd.DataFrame
    history: pd.DataFrame | None  # The readings before a forecast.
    repairs: pd.DataFrame
    accuracy: Accuracy | None
    leaderboard: pd.DataFrame | None = None  # If the user chose the experts, or had them raced.
    peaks: pd.DataFrame | None = None  # The `peak_table` of a forecast.
    doubts: tuple[Note, ...] = ()  # Why the forecast cannot be relied on.
    incidents: tuple[Incident, ...] = ()  # Of the backtest, or of the days before the forecast.

    @property
    def is_forecast(self) -> bool:
        return self.history is not None

    @property
    def sub_daily(self) -> bool:
        return self.grid.step.minutes < MINUTES_PER_DAY

    @cached_property
    def peak(self) -> Peak | None:
        return None if self.peaks is None else Peak.of(self.peaks)

    @property
    def span(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The starts of the first and the last interval."""
        return self.rows["time"].iloc[0], self.rows["time"].iloc[-1]

    @property
    def peak_time(self) -> pd.Timestamp:
        """The interval with the highest mean."""
        return self.rows["time"].iloc[int(self.rows["mean"].argmax())]


def forecast_digest(model: SeriesModel, with_accuracy: bool = True) -> Digest:
    """The model's latest forecast."""
    forecast, series = model.latest, model.series
    assert forecast is not None
    happened, past, readings = recent_past(model)
    accuracy = None
    if with_accuracy:
        rows = out_of_sample(model)
        accuracy = _accuracy(rows, score_table(rows, sound_series(model)))
    doubted = doubts(forecast)
    return Digest(
        series.name,
        series.unit,
        series.grid,
        [note for note in assumptions(model) if note not in doubted],
        forecast_frame([forecast], SHOWN_LEVELS),
        pd.DataFrame({"time": series.grid.stamps(past), "actual": readings}),
        repairs_frame(series, model.repairs()),
        accuracy,
        leaderboard(model).dropna(axis=1, how="all") if _raced(model) else None,
        peak_table(forecast),
        doubted,
        tuple(happened),
    )


def recent_past(model: SeriesModel) -> tuple[list[Incident], Ints, Floats]:
    """Before the latest forecast: the incidents, and the positions and readings to be shown."""
    forecast, series = model.latest, model.series
    assert forecast is not None
    stop = min(forecast.cutoff, series.end)
    length = max(HISTORY_DAYS * MINUTES_PER_DAY // series.grid.step.minutes, HISTORY_STEPS)
    per_day, length = series.grid.step.per_day, max(length, len(forecast.mean))
    happened = incidents(model, forecast.cutoff, stop - INCIDENT_DAYS * per_day)
    starts = [one.start - per_day for one in happened if one.start > stop - CHART_DAYS * per_day]
    past = np.arange(max(min([stop - length, *starts]), 0), stop)
    shown = sound_series(model).measured.copy()
    for incident in (one for one in happened if one.is_open):  # It may be no fault.
        shown[incident.start : incident.stop] = series.readings[incident.start : incident.stop]
    return happened, past, shown[past]


def backtest_digest(
    replayed: SeriesBacktest, scores: pd.DataFrame, with_repairs: bool = True
) -> Digest:
    """A replay, with the `scores` that it gave."""
    series, rows = replayed.model.series, replayed.rows(SHOWN_LEVELS)
    latest = rows.drop_duplicates("time", keep="last").sort_values("time")
    latest["actual"] = latest["actual"].where(latest["scored"])
    return Digest(
        series.name,
        series.unit,
        series.grid,
        list(replayed.assumptions()),
        latest[["time", "actual", "mean", "q0.1", "q0.9"]],
        None,
        repairs_frame(series, replayed.model.repairs() if with_repairs else []),
        _accuracy(rows[rows["scored"]], scores),
        ranking(rows).dropna(axis=1, how="all") if _raced(replayed.model) else None,
        incidents=tuple(incidents(replayed.model, replayed.stop, replayed.first)),
    )


def _raced(model: SeriesModel) -> bool:
    settings = model.settings
    is_chosen = settings.effort == "thorough" or bool(settings.models)
    return is_chosen and not is_network_alone(settings)


def _size(actual: pd.Series) -> tuple[float, str]:
    low, high = actual.quantile([REVERSED_SHARE, 1 - REVERSED_SHARE])
    return (high - low, RANGE) if low < 0 < high else (actual.abs().mean(), "mean load")


def _accuracy(rows: pd.DataFrame, scores: pd.DataFrame) -> Accuracy | None:
    if rows.empty:
        return None
    count, rows = len(rows), comparable(rows)
    actual = rows["actual"]
    forecasts = rows.assign(**{BLEND: rows["mean"]})[scores["model"].unique()]
    errors = forecasts.sub(actual, axis=0).abs()
    ratios = {}
    for model, error in errors.drop(columns=BLEND).items():
        if error.mean() > 0:
            ratios[model] = errors.loc[error.notna(), BLEND].mean() / error.mean()
    ranges = {
        share: {
            "inside": metrics.coverage(actual, rows[low], rows[high]),
            "below": (actual < rows[low]).mean(),
            "above": (actual > rows[high]).mean(),
        }
        for share, (low, high) in _RANGES.items()
        if low in rows
    }
    wall = rows["time"].dt.tz_localize(None)
    days = (wall.max() - wall.min()).days
    periods = wall.dt.to_period("D" if days < 35 else "W" if days < 800 else "M").dt.start_time
    return Accuracy(
        rows["issued"].nunique(),
        wall.min(),
        wall.max(),
        *_size(actual),
        scores,
        ratios,
        pd.DataFrame.from_dict(ranges, orient="index"),
        errors.filter([BLEND, *REFERENCES]).groupby(periods).mean(),
        len(rows) / count,
    )
