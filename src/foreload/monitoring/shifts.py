"""A run of days on which the load left the forecasts to one side: Page's cumulative sum."""

import numpy as np
import pandas as pd

from foreload.arrays import Floats
from foreload.metrics import MAE_TO_SIGMA
from foreload.monitoring.accuracy import NEGLIGIBLE
from foreload.monitoring.health import Finding
from foreload.monitoring.window import MonitoringWindow

# Each day adds its error, in standard deviations and at most `CLIP`, less the allowance. So an
# alarm takes three days however wild they are, and a single odd holiday raises none.
CLIP, ALLOWANCE, THRESHOLD = 3.0, 0.75, 5.0
# The sum stops here, so that an alarm ends within days of the errors that raised it.
CEILING = THRESHOLD + 2 * ALLOWANCE
SCALE_DAYS, LEAST_SCALE_DAYS = 365, 14


def daily_errors(window: MonitoringWindow) -> pd.DataFrame:
    """For each day that has ended, of its latest forecasts: the mean `error` (reading less
    median), its `score` in standard deviations of the days before, and its `weight`."""
    rows = window.without_incidents(window.rows).drop_duplicates("position", keep="last")
    rows = rows[rows["day"] < window.grid.wall([window.end])[0].normalize()]
    rows = rows.assign(error=rows["actual"] - rows["q0.5"], size=rows["actual"].abs())
    days = rows.groupby("day").agg(
        error=("error", "mean"),
        size=("size", "mean"),
        issued=("issued", "last"),
        live=("live", "all"),
        position=("position", "max"),
        count=("position", "size"),
    )
    days = days[days["count"] >= days["count"].median() / 2]
    usual = days["error"].abs().rolling(SCALE_DAYS, min_periods=LEAST_SCALE_DAYS).mean().shift()
    spread = np.maximum(MAE_TO_SIGMA * usual, NEGLIGIBLE * days["size"]) + 1e-300
    # The later days of one forecast mostly repeat the miss of its first.
    weight = days["live"] / (1 + days.groupby("issued").cumcount())
    return days.assign(score=(days["error"] / spread).fillna(0), weight=weight)


def cumulative_sum(scores: Floats, weights: Floats) -> Floats:
    """After each day, the evidence that the scores have moved upward."""
    sums, total = np.zeros(len(scores)), 0.0
    for day, step in enumerate(weights * (np.clip(scores, -CLIP, CLIP) - ALLOWANCE)):
        sums[day] = total = min(max(total + step, 0), CEILING)
    return sums


def shift_findings(window: MonitoringWindow) -> list[Finding]:
    """An alarm for a shift that lasts, and a note for one that has just ended."""
    days, findings = daily_errors(window), []
    for sign, side in ((1, "above"), (-1, "below")):
        sums = cumulative_sum(sign * days["score"].to_numpy(), days["weight"].to_numpy())
        raised = np.flatnonzero((sums > THRESHOLD) & (days["position"] >= window.start))
        if len(raised):
            last = raised[-1]
            run = days.iloc[np.flatnonzero(sums[:last] == 0).max(initial=-1) + 1 : last + 1]
            start, end = (f"{day:%Y-%m-%d}" for day in run.index[[0, -1]])
            error, lasting = float(run["error"].mean()), bool(last == len(days) - 1)
            if days["position"].iloc[last] < window.news_start - window.steps_in(1):
                continue
            message = (
                f"From {start} to {end} the load ran {window.amount(abs(error))} {side} the "
                "forecasts on average."
            )
            findings += [window.finding("bias", message, lasting, start=start, end=end, by=error)]
    return findings
