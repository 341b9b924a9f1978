"""The issued forecasts of the window against the readings, the backtest and the naive forecast."""

from dataclasses import asdict, dataclass
from math import nan

import pandas as pd

from foreload import metrics
from foreload.monitoring.health import Finding
from foreload.monitoring.window import WINDOW_STEPS, MonitoringWindow

# Fewer days say too little; a sudden change is for the cumulative sum to find.
LEAST_DAYS = 7
# A hard season or a run of holidays stays below these multiples of the other error.
BACKTEST_LIMIT, NAIVE_LIMIT = 2.0, 1.25
# The share of days that must be past the limit too, so that one wild day decides nothing.
LEAST_SHARE_OF_DAYS = 0.5
LEAST_COVERAGE = 0.45
# Errors below this share of the load are rounding, whatever they are a multiple of.
NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Accuracy:
    """Over `days` with a scored forecast. Errors are in the load's unit; `bias` is positive where
    forecasts ran high, and `coverage80` is the share of readings inside the 80% interval."""

    days: int = 0
    mae: float = nan
    backtest_mae: float = nan
    naive_mae: float = nan
    bias: float = nan
    coverage80: float = nan

    @classmethod
    def of(cls, recent: pd.DataFrame, reference: pd.DataFrame) -> "Accuracy":
        actual = recent["actual"]
        return cls(
            recent["day"].nunique(),
            metrics.mae(actual, recent["mean"]),
            metrics.mae(reference["actual"], reference["mean"]),
            metrics.mae(actual, recent["naive"]),
            metrics.bias(actual, recent["mean"]),
            metrics.coverage(actual, recent["q0.1"], recent["q0.9"]),
        )


def accuracy_findings(window: MonitoringWindow) -> list[Finding]:
    if not (window.model.issued.time < window.grid.times([window.end]).asi8[0]).any():
        return []  # It is too new to have been scored.
    if window.recent.empty:
        message = f"No forecast that was issued has a reading in the last {window.days} days."
        return [window.finding("unscored", message, alarm=False, days=window.days)]
    recent, reference = map(window.without_incidents, (window.recent, window.reference))
    scores = Accuracy.of(recent, reference)
    least = LEAST_DAYS if window.steps_in(LEAST_DAYS) > 1 else WINDOW_STEPS
    if scores.days < least or scores.mae <= NEGLIGIBLE * recent["actual"].abs().mean():
        return []
    errors = recent[["mean", "naive"]].sub(recent["actual"], axis=0).abs()
    daily, messages = errors.groupby(recent["day"]).mean(), {}
    since = f"Since {recent['day'].min():%Y-%m-%d}"
    error = f"{since} the mean error is {window.amount(scores.mae)}"
    compared = reference["day"].nunique() >= least
    if compared and _mostly_above(daily["mean"], BACKTEST_LIMIT * scores.backtest_mae):
        messages["error"] = f"{error}; in the backtest, {window.amount(scores.backtest_mae)}."
    # Where the naive forecast is as good as any, chance alone often puts it ahead.
    if _mostly_above(daily["mean"], NAIVE_LIMIT * daily["naive"].clip(lower=scores.backtest_mae)):
        messages["naive"] = f"{error}; the naive one's, {window.amount(scores.naive_mae)}."
    if scores.coverage80 < LEAST_COVERAGE and not window.model.schedule.is_long:
        messages["coverage"] = f"{since} the 80% interval held {scores.coverage80:.0%} of readings."
    figures = {name: value for name, value in asdict(scores).items() if not pd.isna(value)}
    return [window.finding(check, message, **figures) for check, message in messages.items()]


def _mostly_above(daily: pd.Series, limit: pd.Series | float) -> bool:
    excess = (daily - limit).dropna()
    return bool(excess.mean() > 0 and (excess > 0).mean() >= LEAST_SHARE_OF_DAYS)
