"""How a series' past forecasts fared, day by day, beside the naive one and the user's own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreload import metrics
from foreload.data.grid import from_wall
from foreload.forecasting.model.series_model import SeriesModel
from foreload.monitoring.window import MonitoringWindow
from foreload.threads import one_thread

DAYS, LEAST_STEPS = 91, 24
_RIVALS = {"foreload": "mean", "naive": "naive", "own": "own"}


@dataclass(frozen=True, eq=False)
class TrackRecord:
    """Errors are mean absolute ones, and those that stand side by side are over the same rows.

    Attributes:
        days: The errors of `foreload`, `naive` and `own` for each day that starts at `time`, and
            whether its forecasts were all really `issued`.
        overall: The errors of `foreload` and `naive`, the `days` and the `issued_days` that they
            cover, and the `coverage80`.
        compared: The three errors and the `days`, where the user has a forecast; or None.
        replayed: The `position` and `mean` of forecasts that were not issued but replayed.
    """

    days: pd.DataFrame
    overall: dict[str, float]
    compared: dict[str, float] | None
    replayed: pd.DataFrame


@one_thread()
def track_record(model: SeriesModel) -> TrackRecord:
    """Of the last 13 weeks. Before the first issued forecast, the model's replays fill in."""
    window = MonitoringWindow(model)
    rows = window.past_rows
    rows = rows[rows["position"] >= window.cutoff - max(window.steps_in(DAYS), LEAST_STEPS)]
    replayed = rows[~rows["live"]].drop_duplicates("position", keep="last")
    own, positions = model.series.compare, rows["position"].to_numpy()
    rows = rows.assign(
        naive=window.naive(rows) if len(rows) else np.nan,
        own=np.nan if own is None else own[positions],
    ).dropna(subset="naive")
    errors = pd.DataFrame({n: (rows[c] - rows["actual"]).abs() for n, c in _RIVALS.items()})
    day, has_own = rows["day"], errors["own"].notna()
    alike = has_own | ~has_own.groupby(day).transform("any")
    days = errors[alike].groupby(day).mean().assign(issued=rows["live"].groupby(day).all())
    starts = rows["position"].groupby(day).min().to_numpy()
    overall = errors[["foreload", "naive"]].mean().to_dict() | {
        "days": len(days),
        "issued_days": int(days["issued"].sum()),
        "coverage80": metrics.coverage(rows["actual"], rows["q0.1"], rows["q0.9"]),
    }
    compared = errors[has_own].mean().to_dict() | {"days": day[has_own].nunique()}
    grid = window.grid
    midnights = from_wall(grid.wall(starts).normalize(), grid.zone)
    return TrackRecord(
        days.assign(time=midnights).reset_index(drop=True),
        overall,
        compared if has_own.any() else None,
        replayed[["position", "mean"]].sort_values("position"),
    )
