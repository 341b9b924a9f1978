import numpy as np
import pandas as pd
import pins
import pytest

# The mean shift of each column, as a share of the 80% interval's width. Other BLAS kernels move it
# by under 0.01%, and intervals that are 3% wider or narrower by 1.5%.
TOLERANCE = 0.01


@pytest.mark.parametrize("case", pins.CASES)
def test_a_forecast_is_the_pinned_one(case):
    pinned, found = pd.read_csv(pins.FORECASTS).query("case == @case"), pins.forecast(case)
    assert list(found["time"]) == list(pinned["time"])
    shift = np.abs(found[pins.COLUMNS].to_numpy() - pinned[pins.COLUMNS].to_numpy()).mean(axis=0)
    share = shift / (pinned["q0.9"] - pinned["q0.1"]).mean()
    assert share.max() < TOLERANCE, "If this is meant, check the accuracy and run `make pins`."
