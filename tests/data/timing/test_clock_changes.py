"""Stamps that do not say that they are ends, or in UTC, where a clock change shows it."""

import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, file_of, frame_of, notes, one, refusal

from foreload.data.reading import read, read_more

NEW_YORK, HOUR = "America/New_York", pd.Timedelta("1h")
SPRING, AUTUMN = "2024-02-25", "2024-10-10"  # Six weeks from each hold a change, on both shores.
# A working day: lowest at 03:00, with a steep morning.
DAY = [*(60, 56, 54, 53, 55, 62, 80, 98, 104, 103, 101, 100), *np.linspace(99, 66, 12)]


def town(start, zone, freq="h"):
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta("42D"), freq=freq, tz=zone)[5:]
    noise = np.random.default_rng(0).normal(0, 1, len(times))
    return pd.DataFrame({"time": times, "load": np.take(DAY, times.hour) + noise})


def stamped_in(frame, zone):
    return frame.assign(time=frame.time.dt.tz_convert(zone).dt.tz_localize(None))


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
@pytest.mark.parametrize("freq", ["1h", "15min"])
def test_ends_skip_and_double_a_later_hour_than_starts(start, freq):
    frame = town(start, NEW_YORK, freq)
    ends = frame.assign(time=stamped_in(frame, NEW_YORK).time + pd.Timedelta(freq))
    assert_reads(one(ends, timezone=NEW_YORK), frame.time, frame.load)


def test_doubled_ends_ask_for_a_zone_unless_the_region_gives_it():
    frame = town(AUTUMN, NEW_YORK)
    ends = frame.assign(time=stamped_in(frame, NEW_YORK).time + HOUR)
    assert refusal(ends).suggested == {"timezone": NEW_YORK}
    assert_reads(one(ends, country="US-NY"), frame.time, frame.load)


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
@pytest.mark.parametrize(("clock", "offset"), [("UTC", "+00:00"), ("Etc/GMT+5", "-05:00")])
def test_stamps_without_summer_time_are_never_taken_for_local_ones(start, clock, offset):
    frame = town(start, NEW_YORK)
    export = stamped_in(frame, clock)
    assert refusal(export, timezone=NEW_YORK).suggested == {"utc_offset": offset}
    assert_reads(one(export, timezone=NEW_YORK, utc_offset=offset), frame.time, frame.load)
    assert one(export, country="US-NY").grid.zone is None
    assert "`utc_offset='0'`" in notes(export, country="US-NY")
    assert one(export, timezone=NEW_YORK, utc_offset="local").grid.wall([0])[0] == export.time[0]


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_local_times_padded_to_24_hours_stay_local(start):
    padded = town(start, None)
    data = read(padded, timezone=NEW_YORK)
    assert data.series[0].grid.wall([0])[0] == padded.time[0]
    assert data.options.utc_offset == "local"  # So the fleet's other meters are read alike.


def test_where_standard_time_is_utc_nothing_is_asked_and_later_files_read_alike():
    frame = town("2024-03-15", "Europe/London")
    export, heat = stamped_in(frame, "UTC"), {"load": "temperature"}
    data = read(export[:-1], country="GB", weather=export.rename(columns=heat))
    (series,) = data
    assert_reads(series, frame.time[:-1], frame.load[:-1])
    np.testing.assert_array_equal(series.drivers["temperature"], frame.load)
    (new,) = read_more(export[-1:], data.series, data.options)
    assert_reads(new, frame.time[-1:], frame.load[-1:])


@pytest.mark.parametrize(("typed", "minutes"), [("utc", 0), ("10", 600), ("UTC-3:30", -210)])
def test_an_offset_as_people_type_it(typed, minutes):
    series = one(frame_of("2024-01-20"), utc_offset=typed)
    assert series.grid.start == pd.Timestamp("2024-01-20T00:00Z") - pd.Timedelta(minutes=minutes)


@pytest.mark.parametrize("typed", ["Berlin", "+25", ""])
def test_a_mistyped_offset_is_refused(typed):
    assert "`utc_offset`" in str(refusal(frame_of(), utc_offset=typed))


def test_a_region_or_the_offsets_choose_among_a_countrys_clocks():
    assert one(frame_of(tz="UTC"), country="US-CA").grid.zone == "America/Los_Angeles"
    assert one(frame_of(tz="UTC"), country="US").grid.zone == "UTC"
    summer = frame_of("2024-07-01", tz="Europe/Madrid").astype({"time": str})
    assert one(summer, country="ES").grid.zone == "Europe/Madrid"


def test_hour_2a_in_autumn_with_no_hour_3_in_spring():
    frame = frame_of("2024-03-30", 214 * 24, tz="Europe/Warsaw")
    extra = frame.time.dt.tz_localize(None).duplicated(keep="last")
    hours = (frame.time.dt.hour + 1).astype(str).mask(extra, "2A")
    table = pd.DataFrame({"Data": frame.time.dt.strftime("%F"), "Godz": hours, "MW": frame.load})
    assert_reads(one(table, country="PL"), frame.time, frame.load)


def lines(frame, form="{:%F %R},{}"):
    return [form.format(time + HOUR, load) for time, load in frame.to_numpy()]


def test_a_whole_first_file_shows_ends_though_the_last_stops_mid_day():
    frame = frame_of(count=60, tz=NEW_YORK)
    files = [file_of("Horodate,kW", lines(part)) for part in (frame[:48], frame[48:])]
    assert_reads(one(files, timezone=NEW_YORK), frame.time, frame.load)


def test_a_header_that_says_start_is_believed():
    frame = frame_of(freq="30min", count=96).assign(time=lambda f: f.time + HOUR / 2)
    assert_reads(one(frame.rename(columns={"time": "Start"})), frame.time, frame.load)


def test_the_australian_markets_records_are_stamped_by_their_ends():
    frame = frame_of("2024-01-20 04:00", 30)
    rows = lines(frame, "D,DEMAND,ACTUAL,VIC1,{:%Y/%m/%d %T},{}")
    header = [
        "C,NEMP.WORLD,REPORT,AEMO,PUBLIC,04:40:00",
        "I,DEMAND,ACTUAL,REGIONID,INTERVAL_DATETIME,DEMAND",
    ]
    assert_reads(one(file_of(header, rows), target="DEMAND"), frame.time, frame.load)
