import numpy as np
import pandas as pd
import pytest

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
