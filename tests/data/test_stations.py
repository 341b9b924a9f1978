"""Files laid out as KNMI and DWD publish them, with made-up values."""

import numpy as np
import pandas as pd
import pytest
from meter_files import file_of, frame_of, one

from foreload.data.options import ReadOptions
from foreload.data.reading import read_more

LOAD = frame_of("2024-06-01", 48, tz="UTC").assign(
    time=lambda frame: frame["time"].dt.tz_convert("Europe/Amsterdam")
)
HOURS = np.arange(48)
SOLAR = "STATIONS_ID;MESS_DATUM;QN_592;ATMO_LBERG;FG_LBERG;SD_LBERG;MESS_DATUM_WOZ;eor"


def knmi(hour="HH", stations=(260,)):
    """The hour from midnight UTC is number 1. T rises by 0.1 °C in each, and Q by 25 W/m²."""
    rows = [
        f"  {station},{20240601 + at // 24},{at % 24 + 1:5},{35 + at:5},{at - 1 + station - 260:5},"
        f"{9 * at:5},{(-1, 12, '')[at % 3]:>5},{at % 9:5}"
        for station in stations
        for at in HOURS
    ]
    return file_of(f"# STN,YYYYMMDD,{hour:>5},   FH,    T,    Q,   RH,    N", "", rows)


def dwd_solar(minutes, joules):
    """Each row's hour ends so many `minutes` after a full hour of UTC, the first after 01:00."""
    hours = pd.date_range("2024-06-01 01:00", periods=len(joules), freq="h")
    ends = hours + pd.to_timedelta(np.broadcast_to(minutes, len(joules)), "min")
    solar = hours + pd.Timedelta(hours=1)
    rows = zip(ends, joules, solar, strict=True)
    return [SOLAR] + [
        f"   183;{end:%Y%m%d%H:%M};  1; -999;{value:7.1f};  30;{local:%Y%m%d%H:%M};eor"
        for end, value, local in rows
    ]


@pytest.mark.parametrize(
    ("hour", "stations", "options"),
    [
        ("HH", [260], {}),
        ("H", [260], {}),
        ("HH", [240, 260], {"where": "STN=260"}),
        ("HH", [260], {"ignore": "STN"}),
    ],
)
def test_knmi_hours_come_in_the_usual_units_and_in_utc(hour, stations, options):
    drivers = one(LOAD, weather=knmi(hour, stations), weather_options=options).drivers
    expected = {
        "temperature": HOURS / 10 - 0.1,
        "radiation": 25 * HOURS,
        "wind_speed": 3.5 + HOURS / 10,
        "precipitation": np.tile([0, 1.2, np.nan], 16),
        "N": HOURS % 9,
    }
    assert list(drivers) == list(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(drivers[name], values, atol=1e-12)


def test_knmi_days():
    days = file_of("# STN,YYYYMMDD, TG, Q", "260,20240601, 153, 864", "260,20240602, 171, 2160")
    drivers = one(LOAD, weather=days).drivers
    np.testing.assert_allclose(drivers["temperature"][[0, 30]], [15.3, 17.1])
    np.testing.assert_allclose(drivers["radiation"][[0, 30]], [100, 250])


def test_a_knmi_file_that_was_converted_is_not_converted_again():
    days = file_of("# STN,YYYYMMDD, TG, Q", "260,20240601, 15.3, 100", "260,20240602, 17, 250")
    drivers = one(LOAD, weather=days).drivers
    assert {name: values[0] for name, values in drivers.items()} == {"TG": 15.3, "Q": 100}


def test_a_coded_column_is_ignored_by_either_name():
    series = one(LOAD, weather=knmi(), weather_options={"ignore": ["Q", "wind_speed"]})
    assert list(series.drivers) == ["temperature", "precipitation", "N"]


def test_a_model_that_holds_a_code_as_it_was_written_keeps_getting_it_so():
    stored = one(LOAD.assign(T=HOURS - 1.0), target="load")
    [series] = read_more(None, [stored], ReadOptions(), weather=knmi())
    assert "temperature" not in series.drivers
    np.testing.assert_array_equal(series.drivers["T"], HOURS - 1)


def test_the_same_letters_in_another_file_are_left_alone():
    weather = LOAD[["time"]].assign(T=HOURS + 0.5, Q=HOURS * 2.0)
    assert list(one(LOAD, weather=weather).drivers) == ["T", "Q"]


@pytest.mark.parametrize("options", [{}, {"time": "MESS_DATUM"}, {"stamps": "end"}])
@pytest.mark.parametrize(
    "minutes", [0, 9, -4, 30, -20, np.repeat([7, 8, 7, 8], 12), np.repeat([-1, 0], 24)]
)
def test_dwd_solar_hours_count_where_they_overlap(minutes, options):
    # Radiation rises by 25 W/m² an hour, so an interval's mean tells when it was measured.
    middles = HOURS + 0.5 + np.asarray(minutes) / 60
    weather = file_of(dwd_solar(minutes, 9 * middles))
    drivers = one(LOAD, weather=weather, weather_options=options).drivers
    np.testing.assert_allclose(drivers["radiation"][1:47] / 25, HOURS[1:47] + 0.5, atol=10 / 60)
    np.testing.assert_allclose(drivers["sunshine"][:48], 0.5)


def test_dwd_solar_on_quarter_hours_has_gaps_only_where_the_file_has():
    joules = np.where(HOURS == 10, -999, 36)
    weather = file_of(dwd_solar(np.repeat([7, 8, 7, 8], [20, 8, 8, 12]), joules))
    radiation = one(frame_of("2024-06-01", 192, "15min", "UTC"), weather=weather).drivers[
        "radiation"
    ]
    expected = np.where(np.arange(192) // 4 == 10, np.nan, 100)
    np.testing.assert_allclose(radiation[:192], expected)


def test_dwd_solar_beside_the_stations_other_files(tmp_path):
    times = pd.date_range("2024-06-01", periods=48, freq="h")
    rows = [f"183;{time:%Y%m%d%H};3;{at / 10};eor" for at, time in enumerate(times)]
    (tmp_path / "wind.txt").write_text("\n".join(["STATIONS_ID;MESS_DATUM;QN_3;F;eor", *rows]))
    (tmp_path / "sun.txt").write_text("\n".join(dwd_solar(-4, 9 * HOURS)))
    drivers = one(LOAD, weather=[tmp_path / "wind.txt", tmp_path / "sun.txt"]).drivers
    np.testing.assert_allclose(drivers["wind_speed"], HOURS / 10)
    np.testing.assert_allclose(drivers["radiation"], 25 * HOURS)
