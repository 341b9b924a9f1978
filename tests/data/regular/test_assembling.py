import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, frame_of, loads, notes, one, refusal

from foreload.data.regular.registers import use_per_interval


def by_hour(frame, how):
    return frame.groupby(frame.time.dt.floor("h")).load.agg(how)


@pytest.mark.parametrize(("unit", "how"), [("kWh", "sum"), ("kW", "mean")])
@pytest.mark.parametrize("steps", [("h", "15min"), ("15min", "h")])
@pytest.mark.parametrize("stamps", ["start", "end"])
def test_a_change_of_step_gives_the_longer_one(unit, how, steps, stamps):
    parts = [
        frame_of(start, 48 * (1 if step == "h" else 4), step)
        for start, step in zip(("2024-01-01", "2024-01-03"), steps, strict=True)
    ]
    expected = by_hour(pd.concat(parts), how)
    if stamps == "end":
        parts = [part.assign(time=part.time + part.time.diff().max()) for part in parts]
    assert_reads(one(pd.concat(parts), unit=unit, stamps=stamps), expected.index, expected)
    assert "`unit`" in str(refusal(pd.concat(parts), stamps=stamps))


def test_a_brief_longer_step_does_not_coarsen_a_long_history():
    fine = frame_of("2024-01-02", 96 * 30, "15min")
    frame = pd.concat([frame_of("2024-01-01", 24), fine])
    assert_reads(one(frame), fine.time, fine.load)
    assert "left out 24 readings" in notes(frame)


def test_lost_rows_are_gaps_and_not_another_step():
    frame = frame_of(count=2000, freq="15min").sample(frac=0.6, random_state=0).sort_index()
    assert_reads(one(frame), frame.time, frame.load)


def test_the_step_is_the_readings_and_not_the_rows():
    frame = frame_of(count=96, freq="15min", temperature=loads(96, 1))
    frame.loc[1::2, "load"] = np.nan
    assert one(frame).grid.step.minutes == 30


def test_hourly_weather_beside_quarter_hours_holds_for_its_hour():
    frame = frame_of(count=96, freq="15min", temperature=np.repeat(loads(24, 1), 4))
    sparse = frame.assign(temperature=frame.temperature.where(frame.index % 4 == 0))
    np.testing.assert_array_equal(one(sparse).drivers["temperature"], frame.temperature)


@pytest.mark.parametrize(("step", "rule"), [("1h", "h"), ("1d", "D"), ("1w", "W"), ("1mo", "MS")])
@pytest.mark.parametrize(("unit", "how"), [("m3", "sum"), ("L/s", "mean")])
def test_resampling_follows_the_unit_and_the_local_calendar(step, rule, unit, how):
    frame = frame_of("2024-07-01", 48 * 153 + 2, "30min", "Europe/London")
    rule = "W-MON" if rule == "W" else rule
    bins = frame.set_index("time").load.resample(rule, label="left", closed="left")
    expected = bins.agg(how)[: -1 if step == "1w" else None]
    assert_reads(one(frame, resample=step, unit=unit), expected.index, expected)


def test_an_interval_with_a_part_missing_is_not_summed():
    frame = frame_of(count=12, freq="15min").drop(index=5)
    assert list(np.isnan(one(frame, resample="1h", unit="kWh").readings)) == [False, True, False]
    assert "longer `resample`" in str(refusal(frame, resample="5min", unit="kWh"))


@pytest.mark.parametrize(
    "seconds", [np.full(2160, 10), np.random.default_rng(0).integers(1, 600, 300)]
)
def test_uneven_readings_are_gathered_on_request(seconds):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.cumsum(seconds), unit="s")
    frame = pd.DataFrame({"time": times, "load": loads(len(times))})
    assert refusal(frame, unit="kW").suggested == {"resample": "1h"}
    readings = one(frame, unit="kW", resample="1h").readings
    each_second = frame.set_index("time").load.resample("s").ffill()
    np.testing.assert_allclose(readings[1:-1], each_second.resample("h").mean()[1:-1])


def test_one_stamp_in_another_decade_is_left_out():
    frame = frame_of()
    frame.loc[10, "time"] = pd.Timestamp("2042-01-20 10:00")
    assert one(frame).end == 72
    assert "row 10" in notes(frame)


def test_a_register_is_not_taken_for_a_load():
    frame = frame_of().assign(load=np.cumsum(loads(72)))
    assert refusal(frame).code == "may-be-register"
    assert_reads(one(frame, cumulative=True), frame.time[:-1], loads(72)[1:])
    assert_reads(one(frame, cumulative=False), frame.time, frame.load)
    assert "no register" in str(refusal(frame_of(), cumulative=True))
    assert one(frame_of().assign(load=7)).readings[0] == 7


@pytest.mark.parametrize(
    ("register", "use"),
    [
        ([9990, 9995, 9999, 3, 8], [5, 4, 4, 5]),
        ([65530, 65534, 2, 6], [4, 4, 4]),
        ([5000, 5005, 2, 8], [5, np.nan, 6]),
        ([5000, 5005, 0, 0, 5020, 5025], [5, np.nan, np.nan, np.nan, 5]),
        ([5000, 5005, 99999, 5015, 5020], [5, np.nan, np.nan, 5]),
        ([5000, np.nan, 5010, 5015], [np.nan, np.nan, 5]),
    ],
    ids=["rollover", "16 bits", "reset", "drop-out", "stray high", "gap"],
)
def test_use_from_a_register(register, use):
    found = use_per_interval(np.array(register, float))[:-1]
    np.testing.assert_array_equal(np.nan_to_num(found, nan=-1), np.nan_to_num(use, nan=-1))


def test_a_register_resamples_without_a_unit_and_through_gaps():
    frame = frame_of(count=97, freq="15min").assign(load=np.arange(97) * 2.0).drop(index=[5, 6])
    np.testing.assert_array_equal(
        one(frame, cumulative=True, resample="1h").readings[:-1], [8] * 24
    )


def test_steps_may_be_timedeltas():
    frame, hour = frame_of(), pd.Timedelta(hours=1)
    series = one(frame, unit="kWh", step=hour, resample=24 * hour)
    np.testing.assert_allclose(series.readings, frame.load.to_numpy().reshape(3, 24).sum(axis=1))
