import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, codes, file_of, frame_of, loads, one, refusal

import foreload
from foreload.data.options import ReadOptions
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


TOKYO = frame_of(count=48, tz="Asia/Tokyo")
FACTS = "latitude,longitude,utc_offset_seconds,timezone\n35.7,139.7,{},{}\n"


def lines_of(hours_east, form="{:%FT%R},{}"):
    times = TOKYO.time.dt.tz_convert(None) + pd.Timedelta(hours=hours_east)
    return [form.format(time, value) for time, value in zip(times, loads(48, 1), strict=True)]


def assert_weather(source, name="t (°C)", **options):
    series = one(LOAD, timezone="Asia/Tokyo", weather=source, **options)
    np.testing.assert_array_equal(series.drivers[name][:48], loads(48, 1))


@pytest.mark.parametrize(
    ("top", "hours_east"),
    [
        (FACTS.format(0, "GMT"), 0),
        (FACTS.format(36000, "Asia/Tokyo"), 10),
        (
            FACTS.format(0, "GMT")
            + "\ntime,t (°C),wind\n2024-03-01T10:15,3.5,2\n".replace("t (°C)", "now"),
            0,
        ),
        ("Source,Latitude,Time Zone\nmodel,35.7,-3.5", -3.5),
        ("# Dates and times are in UTC", 0),
        ("# Downloaded 2024-03-01 10:00 UTC", 9),
    ],
)
def test_facts_above_the_table_give_its_offset(top, hours_east):
    assert_weather(file_of(top, "time,t (°C)", lines_of(hours_east)))


def test_unix_times_under_facts():
    rows = (f"{t.timestamp():.0f},{v}" for t, v in zip(TOKYO.time, loads(48, 1), strict=True))
    assert_weather(file_of(FACTS.format(32400, "Asia/Tokyo"), "time,t (°C)", rows))


def test_hours_and_days_in_blocks():
    days = [f"2024-01-{day},{day}.5" for day in (19, 20, 21)]
    hours = ["time,t (°C)", *lines_of(0), ""]
    assert_weather(file_of(FACTS.format(0, "GMT"), hours, "time,rain_sum (mm)", days))


def test_days_keep_their_dates_whatever_the_offset():
    days = [f"2024-01-{day},{day}.5" for day in (19, 20, 21)]
    weather = file_of(FACTS.format(0, "GMT"), "time,temperature", days)
    series = one(LOAD, timezone="America/Lima", weather=weather)
    np.testing.assert_array_equal(series.drivers["temperature"], np.repeat([20.5, 21.5], 24))


@pytest.mark.parametrize(
    ("station", "remark"),
    [("STN", "# T : temperature"), ("CODE", "# HH : time (hour, 12 UT=13 MET)")],
    ids=["known by its columns", "known by its legend"],
)
def test_a_commented_header_under_a_legend(station, remark):
    rows = [
        f"  260,{time:%Y%m%d},{time.hour + 1:5},{value:9}"
        for time, value in zip(TOKYO.time.dt.tz_convert(None), loads(48, 1), strict=True)
    ]
    legend = ["# SOURCE: a weather service, 2024", remark, "#"]
    assert_weather(file_of(legend, f"# {station},YYYYMMDD,   HH,    T", "#", rows), "T")


def test_a_stations_number_and_quality_level_are_no_drivers():
    rows = [
        f"260;{1 + 2 * (at < 30)};{row}" for at, row in enumerate(lines_of(0, "{:%Y%m%d%H};{}"))
    ]
    series = one(LOAD, timezone="Asia/Tokyo", weather=file_of("STN;QN_9;MESS_DATUM;TT_TU", rows))
    assert list(series.drivers) == ["TT_TU"]


def test_notes_beside_the_data_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "w.zip", "w") as archive:
        archive.writestr("Metadaten_1.txt", "id;von_datum\n1;19800901\n1;19900901")
        archive.writestr("terms.txt", "Free to use.\nPlease name the source.")
        archive.writestr(
            "produkt.txt", "\n".join(["MESS_DATUM;TT", *lines_of(0, "{:%Y%m%d%H};{}")])
        )
    assert_weather(tmp_path / "w.zip", "TT")


def test_the_loads_encoding_serves_weather_that_is_not_unicode():
    for encoding in ("cp932", "utf-8"):
        data = "\n".join(["time,気温", *lines_of(9)]).encode(encoding)
        assert_weather(io.BytesIO(data), "気温", encoding="cp932")
    data = "\n".join(["time,気温", *lines_of(0)]).encode("euc-jp")
    assert_weather(
        io.BytesIO(data), "気温", weather_options={"encoding": "euc-jp", "utc_offset": 0}
    )


def test_several_weather_options_may_share_one_text():
    own = ReadOptions(weather_options="time=Date,Hour,utc_offset=0").for_weather()
    assert (own.time, own.utc_offset) == ("Date,Hour", "0")
    assert "NAME=VALUE" in str(refusal(LOAD, weather_options="target=x"))


def test_what_is_suggested_for_the_weather_reaches_it():
    def weather():
        return file_of("one,other,t (°C)", lines_of(9, "{0:%F %R},{0:%Y-02-%d %R},{1}"))

    error = refusal(LOAD, weather=weather())
    assert "`weather_options='time=…'`" in str(error)
    assert_weather(weather(), **error.suggested)


def sunshine(times):
    """At Berlin, where the sun is highest at about 11:06 UTC."""
    hours = times.dt.tz_convert(None).dt.hour + 0.5
    return np.maximum(0, 700 * np.cos((hours - 11.1) * np.pi / 12))


@pytest.mark.parametrize("start", ["2024-01-08", "2024-06-03"])
def test_the_sun_shows_stamps_in_utc(start):
    frame = frame_of(start, 24 * 14, tz="Europe/Berlin").assign(ghi=lambda f: sunshine(f.time))
    local = frame.assign(time=frame.time.dt.tz_localize(None))
    utc = frame.assign(time=frame.time.dt.tz_convert(None))
    assert "assumed-local-time" in codes(local, country="DE")
    assert refusal(utc, country="DE").suggested == {"utc_offset": "0"}
    assert_reads(one(utc, country="DE", utc_offset="0"), frame.time, frame.load)
    error = refusal(local[["time", "load"]], country="DE", weather=utc[["time", "ghi"]])
    assert error.suggested == {"weather_options": ("utc_offset=0",)}


@pytest.mark.parametrize(
    ("time", "others"),
    [
        ("AAAAMMJJHH", {"NUM_POSTE": 75114001}),
        ("reference_timestamp", {"station_abbr": "BER"}),
        ("time", {"temp_source": "metar"}),
    ],
)
def test_publishers_that_keep_utc_without_saying_so(time, others):
    times = pd.date_range("2024-01-20", periods=72, freq="h")
    stamps = times.strftime("%Y%m%d%H") if time.isupper() else times
    text = pd.DataFrame(others | {time: stamps, "temp": loads(72)}).to_csv(index=False)
    series = one(LOAD, timezone="America/Lima", weather=file_of(text))
    np.testing.assert_array_equal(series.drivers["temp"], loads(72)[5:])


def test_unmarked_weather_beside_a_load_with_offsets_says_which_clock_it_took():
    load, weather = frame_of(count=48, tz="Europe/Rome"), weather_of(72, "h")
    assert "assumed-local-time" in codes(load, weather=weather, timezone="Europe/Rome")
    stated = {"timezone": "Europe/Rome", "weather_options": "utc_offset=0"}
    assert "assumed-local-time" not in codes(load, weather=weather, **stated)


@pytest.mark.parametrize(
    ("read_days", "older_days", "kept"), [(365, 800, 800), (365, 300, 0), (90, 800, 0)]
)
@pytest.mark.parametrize("later", [False, True])
def test_years_of_older_weather_are_kept_beside_a_year_of_readings(
    read_days, older_days, kept, later
):
    time = pd.date_range(end="2024-12-31", periods=read_days + older_days, freq="D")
    weather = pd.DataFrame(
        {"time": time, "temperature": 10 + 8 * np.sin(np.arange(len(time)) / 58)}
    )
    load = weather[older_days:].assign(load=lambda rows: 50 - rows["temperature"])
    if later:
        model = foreload.Forecaster(effort="fast", target="load").fit(load)
        model.update(weather=weather[:older_days])
        series = model[None].series
    else:
        (series,) = foreload.read(load, target="load", weather=weather[:older_days])
    assert series.drivers["temperature"] == pytest.approx(
        weather["temperature"][-read_days - kept :]
    )
    assert series.readings[kept:] == pytest.approx(load["load"])
    assert np.isnan(series.readings[:kept]).all()
