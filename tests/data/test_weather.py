import numpy as np
import pandas as pd
from meter_files import file_of, frame_of, loads, one, refusal

from foreload.data.reading import read

LOAD = frame_of(count=48)


def weather_of(count, freq, start="2024-01-20", tz=None):
    return frame_of(start, count, freq, tz).rename(columns={"load": "temperature"})


def test_a_finer_step_is_averaged_and_reaches_past_the_readings():
    series = one(LOAD, weather=weather_of(72 * 6, "10min"))
    assert (series.end, len(series.readings)) == (48, 72)
    np.testing.assert_allclose(series.drivers["temperature"], loads(432).reshape(72, 6).mean(1))


def test_a_longer_step_is_held_but_not_across_a_gap():
    expected = np.repeat(loads(16), 3)
    expected[15:21] = np.nan
    series = one(LOAD, weather=weather_of(16, "3h").drop(index=[5, 6]))
    np.testing.assert_array_equal(series.drivers["temperature"], expected)


def test_no_interval_holds_weather_from_after_its_end():
    weather = weather_of(20, "3h", "2024-01-19 22:50")
    changed = weather.assign(temperature=weather.temperature.mask(weather.index >= 5, 0))
    before, after = (one(LOAD, weather=w).drivers["temperature"] for w in (weather, changed))
    assert np.flatnonzero(before != after)[0] == 13  # The first changed stamp is 13:50.


def test_daily_weather_fills_a_day_of_25_hours():
    load = frame_of("2024-10-26", 73, tz="Europe/Rome")
    series = one(load, weather=weather_of(3, "D", "2024-10-26"))
    np.testing.assert_array_equal(series.drivers["temperature"], np.repeat(loads(3), [24, 25, 24]))


def test_weather_in_utc_meets_a_local_load():
    weather = weather_of(72, "h", tz="UTC")
    series = one(LOAD, timezone="America/Lima", weather=weather)
    np.testing.assert_array_equal(series.drivers["temperature"], loads(72)[5:])
    assert "`timezone`" in str(refusal(LOAD, weather=weather))


def test_each_series_may_have_its_own():
    fleet = pd.concat(LOAD.assign(series=name) for name in "ab")
    weather = pd.concat(
        weather_of(48, "h").assign(series=name, temperature=n) for n, name in enumerate("ba")
    )
    assert [s.drivers["temperature"][0] for s in read(fleet, weather=weather)] == [1, 0]
    assert "doubled" in str(refusal(LOAD, weather=weather.drop(columns="series")))


def test_issue_times_make_vintages_and_blank_ones_observations():
    rows = [
        ",2024-01-20 00:00,1",
        ",2024-01-20 01:00,2",
        "2024-01-19 12:00,2024-01-20 01:00,3",
        "2024-01-19 12:00,2024-01-20 02:00,4",
        "2024-01-19 18:00,2024-01-20 02:00,5",
    ]
    series = one(LOAD, timezone="Europe/Paris", weather=file_of("issued_at,time,temperature", rows))
    np.testing.assert_array_equal(series.drivers["temperature"][:3], [1, 2, np.nan])
    vintages = series.vintages
    assert list(pd.to_datetime(vintages.issued, unit="us").hour) == [11, 11, 17]
    assert (list(vintages.positions), list(vintages.values["temperature"])) == (
        [1, 2, 2],
        [3, 4, 5],
    )


def test_the_loads_own_observations_stand():
    series = one(LOAD.assign(temperature=-1.0), weather=weather_of(72, "h"))
    np.testing.assert_array_equal(series.drivers["temperature"], [*[-1] * 48, *loads(72)[48:]])
