import numpy as np
import pandas as pd
import pytest
from meter_files import frame_of, one, refusal

FRAME = frame_of(count=240)


def test_a_counter_that_restarts_each_day_is_a_register():
    today = FRAME.load.groupby(FRAME.time.dt.date).cumsum() - FRAME.load
    frame = pd.DataFrame({"time": FRAME.time, "Energy today (kWh)": today})
    assert refusal(frame).code == "may-be-register"
    expected = FRAME.load.mask(FRAME.time.dt.hour == 23)
    np.testing.assert_allclose(one(frame, cumulative=True).readings, expected, atol=1e-9)


def test_a_ramp_that_repeats_is_a_load():
    assert one(FRAME.assign(load=FRAME.time.dt.hour)).end == 240


@pytest.mark.parametrize(
    ("name", "freq"), [("demand", "MS"), ("consumption", "YS"), ("Inflow (L/s)", "MS")]
)
def test_a_short_run_of_growth_is_no_register(name, freq):
    times, values = pd.date_range("2001", periods=15, freq=freq), 100 + 3.0 * np.arange(15)
    assert list(one(pd.DataFrame({"time": times, name: values})).readings) == list(values)
