import numpy as np
import pandas as pd
from meter_files import file_of, one, refusal

from foreload.data.reading import read

START = "100,NEM12,202401050900,MDP,RETAILER"


def channel(meter, suffix, unit="kWh", minutes=30):
    return f"200,{meter},E1B1,1,{suffix},N1,M1,{unit},{minutes},"


def day(date, value, quality="A", count=48):
    return f"300,{date},{','.join([str(value)] * count)},{quality},,,20240105090000,"


def test_quality_flags_mark_estimates_and_gaps():
    events = ["400,1,10,A,,", "400,11,12,S14,9,", "400,13,13,N,,", "400,14,48,A,,"]
    days = [day(20240101, 1), day(20240102, 2, "V"), *events, day(20240103, 3, "E52")]
    days.append(day(20240104, 4))
    series = one(file_of(START, channel("N1", "E1"), days, "900"))
    assert list(np.flatnonzero(series.estimated)) == [58, 59, *range(96, 144)]
    assert list(np.flatnonzero(np.isnan(series.readings))) == [60]


def test_market_time_has_no_summer_time():
    lines = [START, channel("N1", "E1"), day(20240101, 1), "900"]
    series = one(file_of(lines), timezone="Australia/Sydney")
    assert series.grid.start == pd.Timestamp("2024-01-01T00:00+10:00")


def test_each_meter_is_a_series_with_its_own_step_in_one_unit():
    first = [channel("N1", "E1"), day(20240101, 2), channel("N1", "B1"), day(20240101, 1)]
    second = [channel("N2", "E1", "WH", 15), day(20240101, 500, count=96)]
    data = read(file_of(START, first, second, "900"))
    found = [(s.name, s.grid.step.minutes, s.unit, s.readings.sum()) for s in data]
    assert found == [("N1", 30, "kWh", 96), ("N2", 15, "kWh", 48)]


def test_a_change_to_five_minutes_is_summed_back():
    lines = [channel("N1", "E1"), day(20240101, 6), channel("N1", "E1", minutes=5)]
    series = one(file_of(START, lines, day(20240102, 1, count=288), "900"))
    np.testing.assert_allclose(series.readings, np.full(96, 6))


def test_a_short_day_is_refused_by_row():
    assert "Row 3" in str(refusal(file_of(START, channel("N1", "E1"), day(20240101, 1, count=46))))


def test_of_a_day_sent_twice_the_later_version_counts():
    newer = day(20240101, 2).replace("20240105", "20240109")
    for days in ([newer, day(20240101, 1)], [day(20240101, 1), newer]):
        assert set(one(file_of(START, channel("N1", "E1"), days, "900")).readings) == {2}


def test_register_reads_are_refused_by_name():
    read = "250,N1,11,1,11,11,M1,E,412,20240101090000,A,,,512,20240401090000,A,,,100,kWh,,,"
    assert "NEM13" in str(refusal(file_of(START.replace("NEM12", "NEM13"), read, "900")))


def test_forward_estimates_are_no_readings():
    days = [day(20240101, 1), day(20240102, 2, "E52"), day(20240103, 2, "E52")]
    assert one(file_of(START, channel("N1", "E1"), days, "900")).end == 48


def test_between_files_the_update_time_decides(tmp_path):
    actual = day(20240101, 2).replace("20240105", "20240109")
    for name, first in (("a.csv", actual), ("b.csv", day(20240101, 1, "S14"))):
        lines = [START, channel("N1", "E1"), first, day(20240102, 2), "900"]
        (tmp_path / name).write_text("\n".join(lines))
    series = one(tmp_path)
    assert (set(series.readings), series.estimated.any(), series.drivers) == ({2}, False, {})


def test_import_is_the_load_whatever_stands_beside_it():
    def file(*suffixes):
        kinds = [channel("N1", s, "kVArh" if s[0] == "K" else "kWh") for s in suffixes]
        days = [[kind, day(20240101, n), day(20240102, 9)] for n, kind in enumerate(kinds)]
        return file_of(START, *days, "900")

    assert read(file("B2", "E1", "K1")).options.target == ("E1",)
    assert refusal(file("B2", "E1", "E2", "K1")).suggested == {"sum": ("E1", "E2")}
    assert one(file("B2", "E1", "E2", "K1"), sum="E*").readings[0] == 3


def test_the_users_offset_and_region_are_used():
    lines = [START, channel("N1", "E1"), day(20240101, 1), "900"]
    assert one(file_of(lines), utc_offset="+8").grid.stamps([0])[0].isoformat() == (
        "2024-01-01T00:00:00+08:00"
    )
    assert one(file_of(lines), country="AU-VIC").grid.zone == "Australia/Melbourne"
