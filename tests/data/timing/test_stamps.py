import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, file_of, frame_of, loads, notes, one, refusal

from foreload.data.grid import Step

FRAME = frame_of("2024-03-12", 96 * 2, "15min")
QUARTER = pd.Timedelta(minutes=15)


def written(header, stamp, frame=FRAME):
    rows = (f"{stamp(time)};{load}" for time, load in zip(frame.time, frame.load, strict=True))
    return file_of(f"{header};load", rows)


def with_24(time):
    end = time + QUARTER
    return f"{time:%Y-%m-%d};{'24:00' if end.day != time.day else f'{end:%H:%M}'}"


FORMS = {
    "dotted": ("t", lambda t: f"{t:%d.%m.%Y %H:%M:%S}"),
    "finnish": ("aika", lambda t: f"{t.day}.{t.month}.{t.year} {t.hour}.{t:%M}"),
    "american": ("t", lambda t: f"{t.month}/{t.day}/{t:%y %I:%M %p}"),
    "month name": ("t", lambda t: f"{t:%a, %d %b %Y %H:%M}"),
    "month first": ("t", lambda t: f"{t:%B %d, %Y %I:%M %p}"),
    "foreign month": ("t", lambda t: f"{t.day}. März 2024, {t:%H:%M} Uhr"),
    "sas": ("t", lambda t: f"{t:%d%b%Y:%H:%M:%S}".upper()),
    "kanji": ("t", lambda t: f"{t.year}年{t.month}月{t.day}日 {t:%H:%M}"),
    "fractions": ("t", lambda t: f"{t:%Y-%m-%d %H:%M:%S}.0000000"),
    "clock first": ("t", lambda t: f"{t:%H:%M %d/%m/%Y}"),
    "packed": ("timestamp", lambda t: f"{t:%Y%m%d%H%M}"),
    "serial": ("time", lambda t: f"{t.value / 864e11 + 25569:.5f}"),
    "range": ("t", lambda t: f"{t:%d.%m.%Y %H:%M} - {t + QUARTER:%d.%m.%Y %H:%M}"),
    "labelled range": ("MTU", lambda t: f"{t:%d/%m/%Y %X} (CET) - {t + QUARTER:%d/%m/%Y %X} (CET)"),
    "tight range": ("t", lambda t: f"{t:%Y-%m-%d %H:%M}-{t + QUARTER:%H:%M}"),
    "iso interval": ("t", lambda t: f"{t:%Y-%m-%dT%H:%M}/{t + QUARTER:%Y-%m-%dT%H:%M}"),
    "to and from": ("Bis;Von", lambda t: f"{t + QUARTER};{t}"),
    "seconds apart": ("Date;Time", lambda t: f"{t:%d/%m/%Y;%H:%M:%S}"),
    "date and range": ("Datum;Zeit", lambda t: f"{t:%d.%m.%Y;%H:%M}-{t + QUARTER:%H:%M}"),
    "date, end, start": ("Date;To;From", lambda t: f"{t:%Y-%m-%d};{t + QUARTER:%H:%M};{t:%H:%M}"),
    "merged date": ("Date;Time", lambda t: f"{t:%Y-%m-%d}" * (t == t.normalize()) + f";{t:%H:%M}"),
    "parts": ("Year;Month;Day;Hour;Minute", lambda t: f"{t:%Y;%b;%d;%H;%M}"),
    "hhmm": ("date;time", lambda t: f"{t:%Y%m%d};{t.hour * 100 + t.minute}"),
    "day fraction": ("date;time", lambda t: f"{t:%Y-%m-%d};{(t.hour + t.minute / 60) / 24:.6f}"),
    "period": ("Fecha;Periodo", lambda t: f"{t:%d/%m/%Y};{t.hour * 4 + t.minute // 15 + 1}"),
    "unknown word": ("päev;jrk", lambda t: f"{t:%d/%m/%Y};{t.hour * 4 + t.minute // 15 + 1}"),
    "hour, part": ("Date;Hour;Interval", lambda t: f"{t:%F};{t.hour + 1};{t.minute // 15 + 1}"),
    "24:00": ("date;time", with_24),
    "ending": ("Interval Ending", lambda t: t + QUARTER),
    "last second": ("t", lambda t: t + QUARTER - pd.Timedelta(seconds=1)),
    "jitter": ("t", lambda t: t + pd.Timedelta(seconds=t.minute % 7 - 3)),
    "with log time": ("created_at;t", lambda t: f"{t + 9 * QUARTER};{t}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_ways_to_write_a_time(form):
    series = one(written(*FORMS[form]))
    assert_reads(series, FRAME.time, FRAME.load)
    assert not series.drivers


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("time", lambda t: f"{t:%FT%X}Z"),
        ("time", lambda t: f"{t + 22 * QUARTER:%F %X}+0530"),
        ("time", lambda t: f"{t - 20 * QUARTER:%d/%m/%Y %H:%M} -05:00"),
        ("time", lambda t: f"{t:%F %X} UTC"),
        ("time (UTC+1)", lambda t: t + 4 * QUARTER),
        ("time_local;time_utc", lambda t: f"{t + 8 * QUARTER};{t}"),
        ("timestamp", lambda t: t.value // 10**9),
        ("timestamp", lambda t: t.value // 10**6),
    ],
)
def test_an_offset_fixes_the_instant_but_not_the_clock(header, stamp):
    series = one(written(header, stamp))
    assert series.grid.zone == "UTC"
    assert_reads(series, FRAME.time.dt.tz_localize("UTC"), FRAME.load)
    assert one(written(header, stamp), timezone="Asia/Tokyo").grid.start == series.grid.start


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%y/%m/%d %H:%M"])
@pytest.mark.parametrize("count", [24 * 5, 24 * 13])
def test_the_order_of_day_and_month_is_the_one_with_a_regular_grid(pattern, count):
    frame = frame_of("2024-02-01", count)
    assert_reads(one(written("t", lambda t: t.strftime(pattern), frame)), frame.time, frame.load)


@pytest.mark.parametrize(("count", "freq"), [(24, "h"), (12, "D")])
def test_dates_that_read_both_ways_are_asked_about(count, freq):
    frame = frame_of("2024-02-01", count, freq)

    def file():
        return written("t", lambda t: f"{t:%d/%m/%Y %H:%M}", frame)

    assert "`date_order='mdy'`" in str(refusal(file()))
    assert_reads(one(file(), date_order="dmy"), frame.time, frame.load)


def test_a_date_order_that_the_data_contradicts_is_refused():
    assert refusal(written(*FORMS["dotted"]), date_order="mdy").suggested == {"date_order": "dmy"}


def test_dates_half_converted_by_a_spreadsheet_are_refused():
    def stamp(time):
        return f"{time:%Y-%d-%m}" if time.day <= 12 else f"{time:%d/%m/%Y}"

    assert "swapped" in str(refusal(written("t", stamp, frame_of("2024-01-01", 60, "D"))))


@pytest.mark.parametrize(
    ("freq", "stamp", "step"),
    [
        ("D", lambda t: f"{t:%d-%b-%y}", Step(1, "day")),
        ("D", lambda t: t.tz_localize("Europe/Rome").isoformat(), Step(1, "day")),
        ("W-MON", lambda t: f"{t:%G-W%V}", Step(1, "week")),
        ("MS", lambda t: f"{t:%Y-%m}", Step(1, "month")),
        ("MS", lambda t: f"{t:%b %Y}", Step(1, "month")),
        ("MS", lambda t: f"{t:%d/%m/%Y}", Step(1, "month")),
        ("MS", lambda t: f"{t + pd.offsets.MonthEnd():%F}", Step(1, "month")),
        ("QS", lambda t: f"{t:%F}", Step(3, "month")),
        ("min", str, Step(1)),
    ],
)
def test_steps_from_a_minute_to_a_quarter(freq, stamp, step):
    frame = frame_of("2023-03-01", 40, freq)
    series = one(written("date", stamp, frame))
    assert series.grid.step == step
    assert_reads(series, frame.time, frame.load)


def test_stamps_end_moves_hours_and_days_back():
    for freq in ("h", "D"):
        frame = frame_of("2024-03-20", 30, freq, "Europe/Rome")
        series = one(frame[1:], stamps="end")
        assert_reads(series, frame.time[:-1], frame.load[1:])
    assert "`stamps='end'`" in notes(frame_of("2024-01-01 01:00", 48))


def test_one_unreadable_stamp_is_reported_and_many_are_refused():
    frame = frame_of().astype({"time": str})
    frame.loc[5, "time"] = "2024-13-45 05:00"
    assert "'2024-13-45 05:00' in row 5" in notes(frame)
    frame.loc[5:15, "time"] = "2024-13-45 05:00"
    assert "11 rows without a readable time" in str(refusal(frame))


def test_a_twelve_hour_clock_without_am_and_pm_is_refused():
    assert "doubled" in str(refusal(written("t", lambda t: f"{t:%F %I:%M}")))


def test_two_unlabelled_times_need_a_choice():
    frame = pd.DataFrame({"a": FRAME.time + QUARTER, "b": FRAME.time, "load": loads(len(FRAME))})
    assert "`time`" in str(refusal(frame))
    np.testing.assert_array_equal(one(frame, time="b").grid.stamps([0]), FRAME.time[:1])
