import loads
import numpy as np
import pytest

import foreload
from foreload.forecasting.asof.known_drivers import known_ahead


@pytest.mark.parametrize(
    ("blank", "options", "known"),
    [
        (1, {"horizon": "24h"}, False),
        (6, {"horizon": "next-day"}, False),
        (24, {"horizon": "24h", "latency": "24h"}, False),
        (1, {"horizon": "24h", "known": ("temperature",)}, True),
        (1, {"horizon": "1h"}, True),
        (18, {"horizon": "24h"}, True),
        (48, {"horizon": "7d"}, True),
    ],
)
def test_a_driver_is_known_ahead_if_it_reaches_over_the_horizon(blank, options, known):
    (series,) = foreload.read(loads.hidden(loads.hourly(), blank), target="load")
    assert known_ahead(series, foreload.Settings(**options)) == ("temperature",) * known


@pytest.mark.one_quick_case
@pytest.mark.parametrize("days", [10, 30])
def test_a_driver_that_covers_only_the_last_weeks_leaves_the_intervals_honest(days):
    frame = loads.hourly(days=100)
    frame.loc[: (70 - days) * 24, "temperature"] = np.nan
    forecaster = foreload.Forecaster(effort="fast", target="load", known="temperature")
    rows = foreload.backtest(frame, forecaster, start=str(frame["time"][70 * 24].date())).to_frame()
    assert rows["actual"].between(rows["q0.1"], rows["q0.9"]).mean() > 0.7
