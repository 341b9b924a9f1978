"""Files laid out as KNMI and DWD publish them, with made-up values."""

import numpy as np
import pandas as pd
import pytest
from meter_files import file_of, frame_of, one

from foreload.data.inspection import tidy_frame
from foreload.data.options import ReadOptions
from foreload.data.reading import read, read_more
from foreload.data.units import driver_kind

LOAD = frame_of("2024-06-01", 48, tz="UTC").assign(
    time=lambda frame: frame["time"].dt.tz_convert("Europe/Amsterdam")
)
HOURS = np.arange(48)
T, RH = "T (temperature in 0.1 °C)", "RH (precipitation in 0.1 mm)"
SUN = "FG_LBERG (radiation in J/cm²)"
SOLAR = "STATIONS_ID;MESS_DATUM;QN_592;ATMO_LBERG;FG_LBERG;SD_LBERG;MESS_DATUM_WOZ;eor"


def knmi(hour="HH", stations=(260,)):
    """The hour from midnight UTC is number 1. T rises by 0.1 °C in each."""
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
def test_knmi_hours_are_labelled_and_in_utc(hour, stations, options):
    drivers = one(LOAD, weather=knmi(hour, stations), weather_options=options).drivers
    expected = {
        T: HOURS - 1,
        "Q (radiation in J/cm²)": 9 * HOURS,
        "FH (wind speed in 0.1 m/s)": 35 + HOURS,
        RH: np.tile([0, 12, np.nan], 16),
        "N": HOURS % 9,
    }
    assert list(drivers) == list(expected)
    assert list(map(driver_kind, drivers)) == ["temperature", "sun", "wind", "rain", None]
    for name, values in expected.items():
        np.testing.assert_allclose(drivers[name], values, atol=1e-12)


def test_knmi_days():
    days = file_of("# STN,YYYYMMDD, TG, Q", "260,20240601, 153, 864", "260,20240602, 171, 2160")
    drivers = one(LOAD, weather=days).drivers
    np.testing.assert_allclose(drivers["TG (temperature in 0.1 °C)"][[0, 30]], [153, 171])
    np.testing.assert_allclose(drivers["Q (radiation in J/cm² a day)"][[0, 30]], [864, 2160])


def test_a_knmi_file_that_was_converted_is_not_labelled_as_tenths():
    days = file_of("# STN,YYYYMMDD, TG, Q", "260,20240601, 15.3, 100", "260,20240602, 17, 250")
    drivers = one(LOAD, weather=days).drivers
    assert {name: values[0] for name, values in drivers.items()} == {"TG": 15.3, "Q": 100}


def test_a_coded_column_is_ignored_by_its_code():
    series = one(LOAD, weather=knmi(), weather_options={"ignore": ["Q", "FH"]})
    assert list(series.drivers) == [T, RH, "N"]


def test_a_model_that_holds_a_code_as_it_was_written_keeps_getting_it_so():
    stored = one(LOAD.assign(T=HOURS - 1.0), target="load")
    [series] = read_more(None, [stored], ReadOptions(), weather=knmi())
    assert T not in series.drivers
    np.testing.assert_array_equal(series.drivers["T"], HOURS - 1)


def test_later_files_and_the_tidy_table_keep_the_labels():
    data = read(LOAD, weather=knmi())
    [later] = read_more(None, list(data), ReadOptions(), weather=knmi())
    for again in (later, one(tidy_frame(data))):
        for name, values in data.series[0].drivers.items():
            np.testing.assert_array_equal(again.drivers[name], values)


def test_the_same_letters_in_another_file_are_left_alone():
    weather = LOAD[["time"]].assign(T=HOURS + 0.5, Q=HOURS * 2.0)
    assert list(one(LOAD, weather=weather).drivers) == ["T", "Q"]


@pytest.mark.parametrize("options", [{}, {"time": "MESS_DATUM"}, {"stamps": "end"}])
@pytest.mark.parametrize(
    "minutes", [0, 9, -4, 30, -20, np.repeat([7, 8, 7, 8], 12), np.repeat([-1, 0], 24)]
)
def test_dwd_solar_hours_count_where_they_overlap(minutes, options):
    # Radiation rises by 9 J/cm² an hour, so an interval's mean tells when it was measured.
    middles = HOURS + 0.5 + np.asarray(minutes) / 60
    weather = file_of(dwd_solar(minutes, 9 * middles))
    drivers = one(LOAD, weather=weather, weather_options=options).drivers
    np.testing.assert_allclose(drivers[SUN][1:47] / 9, HOURS[1:47] + 0.5, atol=10 / 60)
    np.testing.assert_allclose(drivers["SD_LBERG (sunshine in minutes)"][:48], 30)


def test_dwd_solar_on_quarter_hours_has_gaps_only_where_the_file_has():
    joules = np.where(HOURS == 10, -999, 36)
    weather = file_of(dwd_solar(np.repeat([7, 8, 7, 8], [20, 8, 8, 12]), joules))
    radiation = one(frame_of("2024-06-01", 192, "15min", "UTC"), weather=weather).drivers[SUN]
    expected = np.where(np.arange(192) // 4 == 10, np.nan, 36)
    np.testing.assert_allclose(radiation[:192], expected)


def test_dwd_solar_beside_the_stations_other_files(tmp_path):
    times = pd.date_range("2024-06-01", periods=48, freq="h")
    rows = [f"183;{time:%Y%m%d%H};3;{at / 10};eor" for at, time in enumerate(times)]
    (tmp_path / "wind.txt").write_text("\n".join(["STATIONS_ID;MESS_DATUM;QN_3;F;eor", *rows]))
    (tmp_path / "sun.txt").write_text("\n".join(dwd_solar(-4, 9 * HOURS)))
    drivers = one(LOAD, weather=[tmp_path / "wind.txt", tmp_path / "sun.txt"]).drivers
    np.testing.assert_allclose(drivers["F (wind speed in m/s)"], HOURS / 10)
    np.testing.assert_allclose(drivers[SUN], 9 * HOURS)
