import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, file_of, frame_of, loads

import foreload
from foreload.data.merging import merge
from foreload.data.options import ReadOptions
from foreload.data.reading import read, read_more
from foreload.errors import InputError, LimitError

FRAME = frame_of(temperature=loads(72, 1))


def updated(data, *sources, weather=None):
    """The first series after each source in turn, under options that went through JSON."""
    options = ReadOptions(**json.loads(json.dumps(asdict(data.options))))
    series, revised = data.series[0], 0
    for source in sources:
        for new in read_more(source, [series], options, weather=weather):
            series, count = merge(series, new)
            revised += count
    return series, revised


def test_a_value_replaces_the_stored_one_and_a_blank_does_not():
    new = FRAME[46:].copy()
    new.loc[46, "load"], new.loc[47, "load"] = 1.0, np.nan
    series, revised = updated(read(FRAME[:48]), new, new)
    assert revised == 1
    assert_reads(series, FRAME.time, FRAME.load.mask(FRAME.index == 46, 1.0))


def test_earlier_rows_move_the_origin():
    assert_reads(updated(read(FRAME[24:]), FRAME[:24])[0], FRAME.time, FRAME.load)


@pytest.mark.parametrize("stamps", ["start", "end"])
def test_single_rows_through_the_doubled_hour(stamps):
    frame = frame_of("2024-10-26", 31, tz="Europe/Berlin")
    times = frame.time + pd.Timedelta(hours=int(stamps == "end"))
    naive = frame.assign(time=times.dt.tz_localize(None))
    data = read(naive[:24], timezone="Europe/Berlin", stamps=stamps)
    series, revised = updated(data, *(naive[n : n + 1] for n in range(24, 31)))
    assert revised == 0
    assert_reads(series, frame.time, frame.load)


def test_one_row_reads_as_the_whole_file_did():
    header = "Datum;Periode;Wert"
    rows = [f"{d:02}/02/2024;{p};1.{p % 5 + 100},5" for d in (1, 2) for p in range(1, 49)]
    series, _ = updated(read(file_of(header, rows)), file_of(header, "03/02/2024;3;1.234"))
    assert (series.end, series.readings[-1]) == (99, 1234)


def test_no_interval_is_lost_between_files_of_a_register():
    register = FRAME.assign(load=np.cumsum(FRAME.load))
    series, revised = updated(read(register[:40], cumulative=True), register[40:41], register[41:])
    assert revised == 0
    assert_reads(series, FRAME.time[:-1], FRAME.load[1:])


def test_a_meter_that_goes_to_a_finer_step_keeps_its_grid():
    fine = frame_of("2024-01-23", 8, "15min").assign(load=1.0)
    assert list(updated(read(FRAME, unit="kWh"), fine)[0].readings[72:]) == [4, 4]


@pytest.mark.parametrize("how", ["option", "no load column", "blank load"])
def test_weather_alone(how):
    rows = FRAME[48:].drop(columns="load")
    source = {"option": None, "no load column": rows, "blank load": rows.assign(load=np.nan)}[how]
    series, _ = updated(read(FRAME[:48]), source, weather=rows if source is None else None)
    assert series.end == 48
    np.testing.assert_array_equal(series.drivers["temperature"], FRAME.temperature)


def test_only_some_series_may_have_new_rows():
    data = read(pd.concat(FRAME[:48].assign(meter=name) for name in "ab"))
    rows = pd.concat(FRAME[48:49].assign(meter=name) for name in "bz")
    more = read_more(rows, data.series, data.options)
    assert [series.name for series in more] == ["b"]
    assert "'z'" in more.notes[0]


def test_category_codes_stay():
    frame = FRAME.assign(tariff=["night", "day"] * 24 + ["peak", "day"] * 12)
    series, _ = updated(read(frame[:48]), frame[48:])
    assert series.categories == {"tariff": ("night", "day", "peak")}
    assert list(series.drivers["tariff"][46:50]) == [0, 1, 2, 1]


def test_a_measurement_clears_an_estimate():
    frame = FRAME.assign(quality="A")
    data = read(frame.assign(quality=["A"] * 70 + ["E"] * 2), estimated="quality=E")
    assert list(np.flatnonzero(updated(data, frame[70:71])[0].estimated)) == [71]


def test_vintages_are_united():
    def issued(hour, value):
        return (
            FRAME[48:50].drop(columns="load").assign(issued_at=FRAME.time[hour], temperature=value)
        )

    data = read(FRAME[:48], weather=pd.concat([issued(40, 1.0), issued(41, 2.0)]))
    series, _ = updated(data, None, weather=pd.concat([issued(41, 3.0), issued(42, 4.0)]))
    assert list(series.vintages.values["temperature"]) == [1, 1, 3, 3, 4, 4]
    assert list(series.vintages.positions) == [48, 49] * 3


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (FRAME[48:].rename(columns={"load": "usage"}), "no column 'load'"),
        (FRAME[48:].assign(unit="m3"), "stored in kW"),
        (frame_of("2024-01-23 00:20", 3), "do not keep to a step"),
        (frame_of("2024-01-23", 3, tz="UTC"), "UTC offset"),
    ],
)
def test_new_rows_that_do_not_fit_are_refused(rows, cause):
    data = read(FRAME[:48].assign(unit="kW"))
    with pytest.raises(InputError, match=cause):
        updated(data, rows)


def test_the_span_limit_holds_for_updates():
    with pytest.raises(LimitError):
        updated(read(frame_of(freq="min")), frame_of("2150-01-01", 1))


@pytest.mark.parametrize("stamps", ["start", "end"])
@pytest.mark.parametrize(("freq", "parts"), [("15min", 4), ("30s", 120)])
def test_an_interval_split_across_files_is_completed(stamps, freq, parts):
    frame = frame_of(count=12 * parts, freq=freq, temperature=loads(12 * parts, 1))
    rows = frame.assign(time=frame.time + pd.Timedelta(freq) * int(stamps == "end"))
    first, second = 5 * parts + parts // 4, 5 * parts + parts // 2
    data = read(rows[:first], resample="1h", unit="kWh", stamps=stamps)
    assert updated(data, rows[first:second])[0].end == 5
    past = rows[parts : 2 * parts + parts // 2]
    series, revised = updated(data, rows[first:second], past, rows[second:], rows[second:])
    hours = frame.set_index("time").resample("h").agg({"load": "sum", "temperature": "mean"})
    assert_reads(series, hours.index, hours.load)
    np.testing.assert_allclose(series.drivers["temperature"], hours.temperature)
    assert revised == 0


def test_the_first_part_of_an_interval_is_kept_in_the_model_file(tmp_path):
    frame = frame_of(count=96 * 15 + 4, freq="15min")
    data = read(frame[:-2], resample="1h", unit="kWh")
    foreload.Forecaster(horizon="2h", effort="fast").fit(data).save(tmp_path / "m.foreload")
    model = foreload.load(tmp_path / "m.foreload")
    model.update(frame[-2:])
    assert model["load"].series.readings[-1] == pytest.approx(frame.load[-4:].sum())
