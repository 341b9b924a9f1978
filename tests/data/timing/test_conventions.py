import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, file_of, frame_of, notes, one, refusal

from foreload.data.reading import read, read_more
from foreload.data.timing.instants import NO_TIME, as_micros
from foreload.data.timing.zones import both_instants

BERLIN, STEP = "Europe/Berlin", pd.Timedelta("30min")
DAYS = frame_of("2024-10-25", 4 * 48 + 2, STEP, BERLIN)  # Whole days, one of them of 25 hours.


def export(header, stamp, frame=DAYS):
    return file_of(header, (f"{stamp(time)};{load}" for time, load in frame.to_numpy()))


def end_of(time):
    return f"{time + STEP:%Y/%m/%d %H:%M}"


@pytest.mark.parametrize("stamp", [end_of, lambda time: (time + STEP).isoformat()])
def test_whole_days_from_past_midnight_up_to_midnight_are_stamped_by_their_ends(stamp):
    assert_reads(one(export("Horodate;kW", stamp), timezone=BERLIN), DAYS.time, DAYS.load)
    assert "`stamps='start'`" in notes(export("Horodate;kW", stamp), timezone=BERLIN)


def test_the_span_of_a_few_new_rows_does_not_turn_starts_into_ends():
    data = read(export("Horodate;kW", str, DAYS[:49]), timezone=BERLIN)
    (new,) = read_more(export("Horodate;kW", str, DAYS[49:147]), data.series, data.options)
    assert_reads(new, DAYS.time[49:147], DAYS.load[49:147])


@pytest.mark.parametrize("midnight", ["00:00", "23:59"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_midnight_dated_on_the_day_that_it_closes(midnight, order):
    def stamp(time):
        return f"{time:%d.%m.%Y};" + f"{time.tz_localize(None) + STEP:%H:%M}".replace(
            "00:00", midnight
        )

    series = one(export("Datum;Uhrzeit;kW", stamp, DAYS[::order]), timezone=BERLIN)
    assert_reads(series, DAYS.time, DAYS.load)


def utc(time):
    return f"{time.tz_convert('UTC'):%F %R}"


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("Stamps mark the end of each interval\nDate;kW", end_of),
        ("Period ending 28 October 2024\nDate;kW", lambda time: f"{time:%F %R}"),
        ("Time zone:;UTC\nDate;kW", utc),
        ("All times in GMT+2\nDate;kW", lambda time: utc(time + 4 * STEP)),
        ("Time zone: (UTC+01:00) Amsterdam\nDate;kW", lambda time: f"{time:%F %R}"),
        ("Date;Time zone;kW", lambda time: f"{utc(time)};UTC"),
    ],
)
def test_what_a_title_or_a_column_says_of_the_stamps(header, stamp):
    part = DAYS[5:-5]
    assert_reads(one(export(header, stamp, part), timezone=BERLIN), part.time, part.load)


def test_numbered_half_hours_suggest_a_market_that_has_them():
    def stamp(time):
        return f"{time:%F};{(time - time.normalize()) // STEP + 1}"

    assert refusal(export("Date;Period;MW", stamp)).suggested == {"timezone": "Europe/London"}


@pytest.mark.parametrize("zone", [BERLIN, "America/Santiago", "Australia/Lord_Howe"])
def test_the_instants_of_a_year_of_clock_times(zone):
    wall = pd.date_range("2024", "2025", freq="20min")
    one_way, other = (
        as_micros(wall.tz_localize(zone, ambiguous=np.full(len(wall), dst), nonexistent="NaT"))
        for dst in (True, False)
    )
    earlier, later = both_instants(as_micros(wall), zone)
    assert (earlier == NO_TIME).any() and (earlier < later).any()
    np.testing.assert_array_equal(earlier, np.minimum(one_way, other))
    np.testing.assert_array_equal(later, np.maximum(one_way, other))


def test_whole_utc_days_on_a_clock_an_hour_ahead_keep_their_starts():
    frame = frame_of("2024-01-20 01:00", 72, tz=BERLIN)
    assert_reads(one(export("Horodate;kW", str, frame), timezone=BERLIN), frame.time, frame.load)
    assert notes(frame) == ""


@pytest.mark.parametrize("zone", [BERLIN, None])
def test_bare_hours_from_one_to_midnight_are_asked_about(zone):
    frame = frame_of("2024-01-20 01:00", 72)
    assert refusal(export("Horodate;kW", str, frame), timezone=zone).code == "start-or-end"
    assert_reads(one(frame), frame.time, frame.load)


def test_a_clock_of_six_digits():
    series = one(export("Data;Ora;kWh", lambda time: f"{time:%d/%m/%Y;%H%M%S}"), timezone=BERLIN)
    assert_reads(series, DAYS.time, DAYS.load)


@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
def test_a_header_that_says_start_outranks_one_odd_row_at_a_clock_change(start):
    frame = frame_of(start, 3 * 48 + (2 if "10" in start else -2), STEP, BERLIN)

    def by_the_old_clock(time):
        return f"{(time - STEP).tz_localize(None) + STEP:%F %R}"

    series = one(export("Start;kW", by_the_old_clock, frame), timezone=BERLIN)
    assert_reads(series, frame.time, frame.load)
    assert (
        refusal(export("Zeit;kW", by_the_old_clock, frame), timezone=BERLIN).code == "start-or-end"
    )


def test_a_change_of_step_does_not_hide_that_stamps_are_ends():
    ends = [*pd.date_range("2024-01-08 00:30", periods=48, freq=STEP)]
    ends += [*pd.date_range("2024-01-09 01:00", periods=96, freq="h")]
    series = one(file_of("Horodate;kWh", (f"{end};1" for end in ends)))
    assert_reads(series, pd.date_range("2024-01-08", periods=120, freq="h"), [2] * 24 + [1] * 96)


@pytest.mark.one_quick_case
@pytest.mark.parametrize(("version", "kept"), [("2001a", False), ("2999a", True)])
def test_the_newer_zone_rules_are_used(version, kept, tmp_path):
    (tmp_path / "tzdata.zi").write_text(f"# version {version}\n")
    program = "import foreload.data.grid, zoneinfo; print(bool(zoneinfo.TZPATH))"
    environment = os.environ | {"PYTHONTZPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment).split() == [
        str(kept).encode()
    ]


@pytest.mark.parametrize("header", ["Sluttid", "Loppuaika", "Intervallende", "Koniec", "終了時刻"])
def test_a_header_says_in_its_language_that_stamps_are_ends(header):
    frame = frame_of()[5:-3]
    ends = pd.DataFrame({header: frame.time + pd.Timedelta(hours=1), "load": frame.load})
    assert_reads(one(ends), frame.time, frame.load)
