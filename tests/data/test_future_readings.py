import loads
import numpy as np
import pandas as pd
import pytest

import foreload


def export(zone, ahead):
    """Three weeks of readings up to this hour, and then the values `ahead`."""
    now = pd.Timestamp.now("UTC").floor("h")
    time = pd.date_range(now - pd.Timedelta(days=21), periods=21 * 24 + len(ahead), freq="h")
    load = 50 + 10 * np.sin(np.arange(21 * 24) * np.pi / 12) + np.arange(21 * 24) % 5 / 10
    return pd.DataFrame({"time": time.tz_convert(zone), "load": np.r_[load, ahead]}), now


@pytest.mark.parametrize("zone", ["Europe/Berlin", None])
def test_future_hours_of_zeros_are_left_out_of_a_first_forecast(zone):
    frame, now = export(zone, np.zeros(72))
    model = loads.fitted(frame)
    rows = model.predict().to_frame()
    assert pd.to_datetime(rows["time"], utc=True)[0] == now and rows["mean"].min() > 30
    assert [n.fields["readings"] for n in model.notes if n.code == "future-readings"] == [72]


def test_a_later_export_with_the_same_padding_updates_the_model():
    frame, now = export("UTC", np.zeros(72))
    rows = loads.fitted(frame[: 20 * 24]).update(frame[19 * 24 :]).to_frame()
    assert rows["time"][0] == now


def test_a_simulation_that_runs_past_the_clock_is_left_whole():
    frame, _ = export("UTC", 50 + np.arange(30 * 24) % 24)
    (series,) = foreload.read(frame)
    assert series.end == len(frame)
