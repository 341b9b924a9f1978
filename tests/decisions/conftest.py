"""Forecasts whose distribution is known exactly, and one real model."""

import numpy as np
import pandas as pd
import pytest

from foreload import Forecaster
from foreload.data.examples import simulate_feeder
from foreload.data.grid import Grid, Step
from foreload.forecasting.results.distribution import GRID_SCORES
from foreload.forecasting.results.series_forecast import SeriesForecast


@pytest.fixture(scope="session")
def normal():
    """Make a forecast with normal errors, issued as its first interval starts."""

    def make(mean, sd=0.0, *, minutes=60, unit="MW", start="2025-01-06", name="feeder", **more):
        mean, zone = np.asarray(mean, float), more.pop("zone", "Europe/Berlin")
        first = pd.Timestamp(start, tz=zone or "UTC").tz_convert("UTC").as_unit("us")
        quantile_grid = mean[:, None] + np.reshape(sd, (-1, 1)) * GRID_SCORES
        grid, more = Grid(first, Step(minutes), zone), {"supported_level": 0.995} | more
        return SeriesForecast(
            name, grid, unit, first, 0, 0, mean, quantile_grid, mean * 0 + 1, **more
        )

    return make


@pytest.fixture(scope="session")
def readings():
    """Hourly load from 1 January to 10 April 2023, across a change of the clock."""
    return simulate_feeder(days=100, future_hours=0).frame[["time", "load"]]


@pytest.fixture(scope="session")
def forecaster(readings):
    options = {"unit": "MW", "effort": "fast", "horizon": "next-day", "issue_at": "10:00"}
    return Forecaster(**options).fit(readings)
