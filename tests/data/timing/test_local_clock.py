import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, frame_of, notes, one, refusal

from foreload.data.reading import read

BERLIN = "Europe/Berlin"
SPRING, AUTUMN = "2025-03-29", "2025-10-25"


def naive(frame):
    return frame.assign(time=frame.time.dt.tz_localize(None))


def four_days(start, freq="h", zone=BERLIN):
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta(days=4), freq=freq, tz=zone)
    return frame_of(start, len(times) - 1, freq, zone)


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
@pytest.mark.parametrize("freq", ["h", "15min"])
@pytest.mark.parametrize(
    "arrange",
    [lambda f: f, lambda f: f[::-1], lambda f: f.sort_values("time", kind="stable")],
    ids=["in order", "newest first", "sorted by the clock"],
)
def test_every_reading_is_kept_through_a_clock_change(start, freq, arrange):
    frame = four_days(start, freq)
    assert_reads(one(arrange(naive(frame)), timezone=BERLIN), frame.time, frame.load)


def test_rows_missing_from_the_first_pass_do_not_move_the_second():
    frame = four_days(AUTUMN, "15min").drop(index=[104, 107])
    frame = frame.drop(index=[108])
    assert_reads(one(naive(frame), timezone=BERLIN), frame.time, frame.load)


def test_each_meter_has_its_own_autumn_hour():
    frame = four_days(AUTUMN)
    fleet = pd.concat([frame.assign(meter="a"), frame.assign(meter="b")]).sort_index(kind="stable")
    data = read(naive(fleet), timezone=BERLIN)
    assert len(data) == 2
    for series in data:
        assert_reads(series, frame.time, frame.load)


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
@pytest.mark.parametrize("freq", ["1h", "30min"])
@pytest.mark.parametrize("by_old_clock", [True, False])
def test_ends_by_either_clock(start, freq, by_old_clock):
    frame, step = four_days(start, freq), pd.Timedelta(freq)
    ends = naive(frame).time + step if by_old_clock else (frame.time + step).dt.tz_localize(None)
    series = one(frame.assign(time=ends), timezone=BERLIN, stamps="end")
    assert_reads(series, frame.time, frame.load)


def by_period(frame):
    day = frame.time.dt.strftime("%Y-%m-%d")
    return pd.DataFrame(
        {"date": day, "period": day.groupby(day).cumcount() + 1, "load": frame.load}
    )


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_days_of_46_and_50_periods(start):
    frame = four_days(start, "30min", "Europe/London")
    assert_reads(one(by_period(frame), timezone="Europe/London"), frame.time, frame.load)
    assert "clock change" in str(refusal(by_period(frame)))


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
@pytest.mark.parametrize("first", [0, 1])
def test_hour_numbers_that_follow_the_clock(start, first):
    frame = four_days(start)
    table = by_period(frame).drop(columns="period").assign(hour=frame.time.dt.hour + first)
    assert_reads(one(table, timezone=BERLIN), frame.time, frame.load)


def test_a_blank_25th_hour_still_counts():
    frame = four_days(AUTUMN)
    frame.loc[48, "load"] = np.nan
    assert_reads(one(by_period(frame), timezone=BERLIN), *frame.dropna().to_numpy().T)


def test_a_clock_change_without_a_zone_is_never_passed_over():
    error = refusal(naive(four_days(AUTUMN)))
    assert "2025-10-26 02:00 comes twice" in str(error)
    assert error.suggested == {"timezone": BERLIN}
    assert "clock change" in notes(naive(four_days(SPRING)))


def test_a_country_gives_the_zone_if_it_has_one_and_the_stamps_fit():
    assert one(naive(four_days(AUTUMN)), country="DE-BY").grid.zone == BERLIN
    assert one(frame_of(tz="UTC"), country="NL").grid.zone == "Europe/Amsterdam"
    assert one(frame_of(), country="US").grid.zone is None
    assert one(frame_of(SPRING), country="DE").grid.zone is None
    assert one(frame_of(tz="Asia/Tokyo"), country="DE").grid.zone == "Asia/Tokyo"
    assert refusal(naive(four_days(AUTUMN)), country="ES").suggested["timezone"] == "Europe/Madrid"


def test_readings_in_the_skipped_hour_are_reported():
    assert "skips in spring" in notes(frame_of(SPRING), timezone=BERLIN)


def test_a_half_hour_zone_keeps_the_callers_grid():
    frame = frame_of(tz="Asia/Kolkata")
    for source in (frame, frame.astype({"time": str})):
        assert_reads(one(source), frame.time, frame.load)


def test_mixed_offsets_need_no_zone():
    frame = four_days(AUTUMN)
    series = one(frame.astype({"time": str}))
    np.testing.assert_array_equal(series.readings, frame.load)


def test_a_mistyped_zone_gets_a_suggestion():
    assert refusal(frame_of(), timezone="Madrid").suggested == {"timezone": "Europe/Madrid"}
    assert one(frame_of(), timezone="europe/madrid").grid.zone == "Europe/Madrid"
