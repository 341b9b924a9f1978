import loads
import numpy as np
import pandas as pd
import pytest

from foreload.data.calendars import holiday_shares, optional_days, working_weekends


@pytest.mark.parametrize(
    ("country", "day", "working"), [("BR", "2024-02-12", False), ("CN", "2024-05-11", True)]
)
def test_carnival_is_a_day_off_and_a_worked_saturday_is_not(country, day, working):
    time = pd.date_range(end=f"{day} 23:00", periods=330 * 24, freq="h")
    days = time.to_numpy().astype("M8[D]").astype(int)
    open_ = (time.day_of_week < 5) | (working_weekends(country, days) == 1)
    open_ &= (holiday_shares(country, days) < 1) & (optional_days(country, days) == 0)
    noise = np.random.default_rng(0).normal(0, 1, len(time))
    load = 50 + 30 * open_ * np.sin(np.pi * time.hour / 24) + noise
    frame = pd.DataFrame({"time": time, "load": load})
    noon = loads.rows_of(frame[:-24], country=country)["mean"][12]
    assert noon == pytest.approx(80 if working else 50, abs=10)
