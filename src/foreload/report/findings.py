"""The results in sentences and in one table, for the page and the terminal alike."""

import math

import pandas as pd

from foreload.data.grid import MINUTES_PER_DAY, Grid
from foreload.forecasting.evaluation.scores import BLEND, COMPARED
from foreload.report.digest import REFERENCES, Accuracy, Digest
from foreload.report.peaks import Peak
from foreload.wording import counted, day, moment, number, percent, time_of_day

LABELS = {BLEND: "Foreload", "naive": "Seasonal naive", "arima": "ARIMA", COMPARED: "Your forecast"}
IN_A_SENTENCE = {"naive": "seasonal naive", "arima": "ARIMA", COMPARED: "your forecast"}
COVERAGE_TOLERANCE = 0.05  # A year of correlated errors misses by about this much by chance.
MIN_ISSUES_TO_JUDGE = 20
LEADERBOARD_FORMATS = {
    "vs_arima": ".2f",
    "dm": ".1f",
    "p_value": ".3f",
    "weight": ".0%",
    "seconds": ".2f",
}


def when(grid: Grid, time: pd.Timestamp) -> str:
    """An interval's start, with the time of day only if that says something."""
    if grid.step.unit == "month":
        return f"{time:%b %Y}"
    return moment(time) if grid.step.minutes < MINUTES_PER_DAY else day(time)


def forecast_sentence(digest: Digest) -> str:
    peak, unit = digest.peak, digest.unit
    assert peak is not None
    first, last = digest.span
    one_day, one_year = first.date() == last.date(), first.year == last.year
    period = f"On {day(first)}" if one_day else f"From {day(first, not one_year)} to {day(last)}"
    monthly = digest.grid.step.unit == "month"
    if monthly:
        period = f"In {first:%b %Y}" if one_day else f"From {first:%b %Y} to {last:%b %Y}"
    mean = number(digest.rows["mean"].mean(), unit)
    if digest.rows["mean"].nunique() == 1:
        return f"{period}, the load is expected to be {mean}."
    time = f" around {time_of_day(digest.peak_time)}" * digest.sub_daily
    time += f" on {day(digest.peak_time, not one_year)}" * (not one_day)
    if monthly:
        time = f" in {when(digest.grid, digest.peak_time)}"
    return (
        f"{period}, the load is expected to average {mean} and to peak at "
        f"{number(peak.mean, unit)} ({likely(peak)}), most likely{time}."
    )


def likely(peak: Peak) -> str:
    return f"80% range {number(peak.low)} to {number(peak.high)}"


def accuracy_sentence(digest: Digest) -> str:
    accuracy = digest.accuracy
    if accuracy is None:
        return "No forecast could be checked against a reading, so the accuracy is not known."
    text = (
        f"Over {counted(accuracy.issues, 'forecast')} for {day(accuracy.first)} to "
        f"{day(accuracy.last)}, the average error was {number(accuracy.mae, digest.unit, 3)}"
    )
    if math.isfinite(accuracy.relative_error):
        text += f", or {percent(accuracy.relative_error, 1)} of the {accuracy.size_name}"
    margins = [
        f"{margin(accuracy.ratios[model])} than with {IN_A_SENTENCE[model]}"
        for model in REFERENCES
        if model in accuracy.ratios
    ]
    if not margins:
        return f"{text}."
    listed = " and ".join(filter(None, [", ".join(margins[:-1]), margins[-1]]))
    text += f". That is {listed}."
    if accuracy.covered < 1:
        share = percent(min(max(accuracy.covered, 0.01), 0.99))
        text += f" All are scored on the {share} of the readings that your forecast covers."
    return text


def margin(ratio: float) -> str:
    """An error ratio of 0.7 as `30% lower`."""
    change = abs(ratio - 1)
    return f"{percent(change, 1 if change < 0.01 else 0)} {'lower' if ratio <= 1 else 'higher'}"


def coverage_verdict(accuracy: Accuracy) -> str:
    if accuracy.issues < MIN_ISSUES_TO_JUDGE:
        return "too few forecasts to judge"
    if abs(accuracy.coverage - 0.8) <= COVERAGE_TOLERANCE:
        return "the ranges held"
    return "the ranges were too narrow" if accuracy.coverage < 0.8 else "the ranges were cautious"


def coverage_sentence(accuracy: Accuracy) -> str:
    held = percent(accuracy.coverage)
    return f"{held} of the readings fell inside the 80% range: {coverage_verdict(accuracy)}."


def sentences(digest: Digest) -> list[str]:
    """All that is said of one series in a terminal."""
    lines = [*digest.doubts, forecast_sentence(digest)] if digest.is_forecast else []
    if digest.accuracy:
        return [*lines, accuracy_sentence(digest), coverage_sentence(digest.accuracy)]
    return lines or [accuracy_sentence(digest)]
