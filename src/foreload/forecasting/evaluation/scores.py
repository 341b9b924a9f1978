"""Scores of out-of-sample forecasts, by model and by lead."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foreload import metrics
from foreload.arrays import Floats
from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.repairs import Repair
from foreload.data.series import LoadSeries
from foreload.forecasting.results.distribution import quantile_column

BLEND, COMPARED = "foreload", "compare"
_NOT_MODELS = {"series", "issued", "time", "mean", "credibility", "actual", "scored"}
# Upper ends, in hours from the issue time, of the bands by which leads are scored.
LEAD_BANDS = (1, 3, 6, 12, 24, 36, 48, 72, 120, 168, 336, 744, 2208, 8784)
COVERED = {"coverage80": (0.1, 0.9), "coverage90": (0.05, 0.95)}


def without_faults(series: LoadSeries, repairs: Iterable[Repair]) -> LoadSeries:
    """The series with its faulty readings marked as not measured, so that they are not scored.

    One sentinel would swamp every model's error. `readings` stay as they came.
    """
    unmeasured = np.isnan(series.measured)
    for repair in repairs:
        if repair.masks and repair.column is None and repair.withdrawn_at is None:
            unmeasured[repair.start : repair.stop] = True
    return replace(series, estimated=unmeasured)


def with_readings(rows: pd.DataFrame, series: LoadSeries) -> pd.DataFrame:
    """Add `actual` as it came, `scored` (it was measured) and the user's own forecast."""
    times = pd.DatetimeIndex(rows["time"])
    positions = series.grid.locate(times if times.tz else times.tz_localize("UTC"))

    def at(values: Floats) -> Floats:
        inside = (positions >= 0) & (positions < len(values))
        return np.where(inside, values.take(positions, mode="clip"), np.nan)

    rows = rows.assign(actual=at(series.readings), scored=~np.isnan(at(series.measured)))
    return rows if series.compare is None else rows.assign(**{COMPARED: at(series.compare)})


def comparable(rows: pd.DataFrame) -> pd.DataFrame:
    """The scored rows that the user's own forecast covers, if it covers any.

    Scores on different rows cannot be set side by side.
    """
    rows = rows[rows["scored"]]
    covered = rows[rows[COMPARED].notna()] if COMPARED in rows else rows
    return covered if len(covered) else rows


def score_table(
    rows: pd.DataFrame, series: LoadSeries, levels: Sequence[float] = (0.1, 0.5, 0.9)
) -> pd.DataFrame:
    """One row for each model over all leads (`lead` is "all"), then for each band of leads.

    `rows` has `issued`, `time`, `mean`, quantile columns, what `with_readings` adds, and a column
    for each other model. MASE is relative to the same time a week before, over the whole series.
    Pinball loss is over `levels`. All are scored on the `comparable` rows.
    """
    rows = comparable(rows)
    if rows.empty:
        return pd.DataFrame(columns=_COLUMNS)
    models = [name for name in rows if name not in _NOT_MODELS and not name.startswith("q0.")]
    step = series.grid.step
    season = 7 * step.per_day if step.minutes <= MINUTES_PER_DAY else 1
    naive_error = metrics.mae(series.measured[season:], series.measured[:-season])
    wall = rows["time"].dt.tz_localize(None)
    midnight = wall.dt.normalize()
    days = rows.groupby([rows["issued"], midnight]).ngroup().to_numpy()
    hours = ((wall - midnight).dt.total_seconds() / 3600).to_numpy()
    table = []
    for lead, part in _by_lead(rows):
        actual = part["actual"].to_numpy()
        for model in (BLEND, *models):
            values = part["mean" if model == BLEND else model].to_numpy()
            scores: dict[str, Any] = {"series": series.name, "model": model, "lead": lead}
            scores["rows"] = int((~np.isnan(values)).sum())
            for score in (metrics.mae, metrics.rmse, metrics.mape, metrics.r2, metrics.bias):
                scores[score.__name__] = score(actual, values)
            scores["mase"] = scores["mae"] / naive_error if naive_error > 0 else np.nan
            if model == BLEND:
                scores |= _interval_scores(part, levels)
            if lead == "all" and step.per_day > 1:
                scores["peak_error"] = metrics.peak_error(actual, values, days)
                scores["peak_hour_error"] = metrics.peak_hour_error(actual, values, days, hours)
            table.append(scores)
    return pd.DataFrame(table, columns=_COLUMNS)


_COLUMNS = [
    *("series", "model", "lead", "rows", "mae", "rmse", "mape", "mase", "r2", "bias"),
    *("pinball", "coverage80", "coverage90", "peak_error", "peak_hour_error"),
]


def _interval_scores(rows: pd.DataFrame, levels: Sequence[float]) -> dict[str, float]:
    actual = rows["actual"].to_numpy()
    quantiles = np.column_stack([rows[quantile_column(level)].to_numpy() for level in levels])
    scores = {"pinball": metrics.pinball(actual, quantiles, np.array(levels))}
    for name, ends in COVERED.items():
        low, high = map(quantile_column, ends)
        if low in rows and high in rows:
            scores[name] = metrics.coverage(actual, rows[low].to_numpy(), rows[high].to_numpy())
    return scores


def _by_lead(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "all", rows
    hours = (rows["time"] - rows["issued"]).dt.total_seconds().to_numpy() / 3600
    bands = np.searchsorted(LEAD_BANDS, hours, "right")
    for band in np.unique(bands):
        low = (0, *LEAD_BANDS)[band]
        yield (
            f"{low}-{LEAD_BANDS[band]}h" if band < len(LEAD_BANDS) else f"{low}h+",
            rows[bands == band],
        )
