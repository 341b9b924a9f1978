import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

from foreload.data.grid import Grid, Step
from foreload.forecasting.results.distribution import GRID_SCORES
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.report.peaks import PEAK_INTERVALS, Peak, peak_table


@pytest.mark.parametrize("length", [500, 2 * PEAK_INTERVALS])
def test_the_peak_allows_for_every_interval_that_may_hold_it(length):
    rng, start = np.random.default_rng(0), pd.Timestamp("2025", tz="UTC").as_unit("us")
    mean = np.where(np.arange(length) < length - 100, 0.0, 10.0)
    quantile_grid, errors = mean[:, None] + GRID_SCORES, rng.normal(size=(200, length))
    grid = Grid(start, Step(60), None)
    forecast = SeriesForecast(
        "a", grid, None, start, 0, 0, mean, quantile_grid, mean, error_paths=errors
    )
    # The highest of 100 independent standard normals has a mean of 2.51.
    assert Peak.of(peak_table(forecast)).mean == pytest.approx(12.51, abs=0.15)


def test_days_follow_the_local_clock_and_agree_with_the_sample_paths():
    forecast = fitted(hourly(30, end="2024-10-26 12:00"), unit="MW", horizon="48h").predict()
    whole, *days = peak_table(forecast[None]).to_dict("records")
    assert [day["complete"] for day in days] == [False, True, False]
    assert days[1]["end"] - days[1]["start"] == pd.Timedelta(hours=25)
    assert whole["total"] == pytest.approx(sum(day["total"] for day in days))
    means = forecast.to_frame().pipe(lambda rows: rows.groupby(rows["time"].dt.day)["mean"].max())
    assert [day["highest_mean"] for day in days] == means.tolist()
    paths = forecast.peaks("day", n=2000)
    for ours, theirs in {"expected_peak": "mean", "peak_q0.9": "q0.9"}.items():
        assert [day[ours] for day in days] == pytest.approx(paths[theirs].tolist(), rel=0.02)
