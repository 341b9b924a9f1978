import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, file_of, frame_of, loads, notes, one, refusal

from foreload.data.reading import read, read_more

FRAME = frame_of()


def with_columns(*names):
    return pd.DataFrame({"time": FRAME.time} | {n: loads(72, s) for s, n in enumerate(names)})


@pytest.mark.parametrize(
    "names",
    [
        ("x", "temperature", "humidity", "price"),
        ("Actual load [MW]", "Day-ahead load forecast [MW]"),
        ("Verbrauch", "Produktion"),
        ("kW", "power factor", "voltage"),
        ("y", "load_lag"),
    ],
)
def test_the_one_plausible_load_is_found(names):
    assert one(with_columns(*names)[["time", *names[::-1]]]).name == names[0]


@pytest.mark.parametrize(
    "names", [("a", "b"), ("import_kwh", "export_kwh"), ("temperature", "humidity")]
)
def test_several_plausible_loads_are_listed(names):
    error = refusal(with_columns(*names))
    assert all(repr(name) in str(error) for name in names)
    assert "target" in error.suggested


def test_a_wrong_target_is_answered_with_the_columns():
    error = refusal(FRAME, target="laod")
    assert "'laod'" in str(error)
    assert error.suggested == {"target": ("load",)}


@pytest.mark.parametrize(
    ("names", "target"), [(("DMA A", "DMA B"), ()), (("1001", "1002"), ()), (("ely", "hull"), "*")]
)
def test_a_column_per_meter(names, target):
    data = read(with_columns(*names, "temperature"), target=target)
    assert [(s.name, list(s.drivers)) for s in data] == [(n, ["temperature"]) for n in names]
    np.testing.assert_array_equal(data.series[1].readings, loads(72, 1))


def test_several_targets_drive_each_other():
    data = read(with_columns("power", "steam", "temperature"), target=["power", "steam"])
    assert [list(s.drivers) for s in data] == [["steam", "temperature"], ["power", "temperature"]]


def test_only_causes_are_drivers():
    hours = FRAME.time.dt.hour
    frame = FRAME.assign(
        id=range(72), hour=hours, cost=FRAME.load * 0.3, capacity=5, status="OK", spare=np.nan
    ).assign(holiday=False, tariff=np.where(hours < 7, "night", "day"), rival=loads(72, 1))
    series = one(frame, compare="rival")
    assert list(series.drivers) == ["holiday", "tariff"]
    assert series.categories == {"tariff": ("night", "day")}
    np.testing.assert_array_equal(series.drivers["tariff"], hours >= 7)
    np.testing.assert_array_equal(series.compare, frame.rival)


def test_rows_before_the_first_reading_and_after_the_last_are_kept():
    frame = frame_of(temperature=loads(72, 1))
    frame.loc[(frame.index < 3) | (frame.index >= 48), "load"] = np.nan
    series = one(frame)
    assert (series.end, len(series.readings)) == (48, 72)
    np.testing.assert_array_equal(series.drivers["temperature"], frame.temperature)


def test_estimated_readings_are_marked():
    frame = FRAME.assign(quality=["A"] * 70 + ["e", "S"])
    series = one(frame, estimated="Quality=E,S")
    assert list(np.flatnonzero(np.isnan(series.measured))) == [70, 71]
    assert not series.drivers
    assert "`estimated`" in notes(frame)


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({"meter": [3, 4]}, ["3", "4"]),
        ({"Anlage": ["Süd", "Nord"]}, ["Süd", "Nord"]),
        ({"Anlage": [3, 4]}, ["3", "4"]),
        ({"region": "xxy", "site": "abc"}, ["a", "b", "c"]),
        ({"site": "aabb", "channel": "xyxy"}, ["a/x", "a/y", "b/x", "b/y"]),
    ],
)
def test_the_column_that_names_the_meter_is_found(keys, names):
    fleet = pd.concat(
        FRAME.assign(load=loads(72, n), **{key: values[n] for key, values in keys.items()})
        for n in range(len(names))
    )
    data = read(file_of(fleet.to_csv(index=False)))
    assert [series.name for series in data] == names
    np.testing.assert_array_equal(data.series[1].readings, loads(72, 1))


def test_spellings_of_a_name_are_one_meter_unless_they_overlap():
    assert one(FRAME.assign(series=["North."] + ["north"] * 71)).name == "north"
    assert len(read(pd.concat(FRAME.assign(series=name) for name in ("ab", "Ab")))) == 2


def test_a_column_of_units_gives_each_meter_its_own():
    fleet = pd.concat([FRAME.assign(series="a", unit="KWH"), FRAME.assign(series="b", unit="m3")])
    assert [series.unit for series in read(fleet)] == ["kWh", "m³"]
    assert "one unit" in str(refusal(FRAME.assign(unit=["kW", "m3"] * 36)))


def test_faults_in_the_last_of_many_meters_are_reported_by_meter_and_row():
    hours = [f"2024-01-01 {hour:02}:00" for hour in range(24)]
    rows = [f"m{meter},{time},{n % 5}" for meter in range(101) for n, time in enumerate(hours)]
    said = notes(file_of("meter,time,load", rows, f"m100,{hours[3]},9", "m100,2024-01-01 10:07,9"))
    assert "'m100': 1 doubled stamp (row 2426)" in said
    assert "'m100': left out 1 reading off the grid of 1 hour (row 2427)" in said


def test_short_series_do_not_spoil_the_others():
    short = {"one": [0], "sparse": [0, 5, 7], "none": []}
    parts = [FRAME.iloc[rows].assign(series=name) for name, rows in short.items()]
    blank = FRAME.assign(series="blank", load=np.nan)
    data = read(pd.concat([*parts, blank, FRAME.assign(series="long")]))
    found = [(s.name, s.end, s.grid.step.minutes) for s in data]
    assert found == [("one", 1, 60), ("sparse", 8, 60), ("long", 72, 60)]
    assert "'blank'" in " ".join(data.notes)


@pytest.mark.parametrize(
    "label",
    [
        lambda h: f"H{h + 1}",
        lambda h: f"{h}",
        lambda h: f"{h:02}:00",
        lambda h: f"{(h + 1) % 24}:00",
        lambda h: f"{h:02}:00-{h + 1:02}:00",
        lambda h: f"{h:02}-{h + 1:02}",
        lambda h: f"Hour {h + 1} kWh",
    ],
)
def test_a_day_per_row(label):
    days = FRAME.load.to_numpy().reshape(3, 24)
    rows = [f"2024-01-{20 + n},{','.join(map(str, day))},{day.sum()}" for n, day in enumerate(days)]
    series = one(file_of(f"date,{','.join(map(label, range(24)))},Total", rows))
    assert_reads(series, FRAME.time, FRAME.load)
    assert not series.drivers


def test_a_day_per_row_with_a_25th_hour():
    frame = frame_of("2024-10-26", 73, tz="Europe/Rome")
    rows = [f"{d},{','.join(map(str, g.load))}" for d, g in frame.groupby(frame.time.dt.date)]
    file = file_of("date," + ",".join(f"h{n}" for n in range(1, 26)), rows)
    assert_reads(one(file, timezone="Europe/Rome"), frame.time, frame.load)


def test_daily_columns_of_24_meters_are_not_hours():
    meters = {f"meter {n}": loads(40, n) for n in range(1, 25)}
    assert len(read(frame_of(count=40, freq="D", **meters).drop(columns="load"))) == 24


def test_tariff_bands_of_one_register_are_one_meter():
    frame = frame_of()
    band = np.where(frame.time.dt.hour.between(7, 21), "Day", "Night")
    both = pd.concat([frame.assign(register=f"{way} " + band) for way in ("Import", "Export")])
    data = read(both)
    assert [series.name for series in data] == ["Import", "Export"]
    assert_reads(data.series[0], frame.time, frame.load)
    (new,) = read_more(both[71:72], data.series, data.options)
    assert new.name == "Import"


def test_a_historians_tags_are_meters_and_may_carry_the_unit():
    data = read(pd.concat([frame_of(Tag=tag) for tag in ("FT101 (L/s)", "Pump (kW)")]))
    assert [series.unit for series in data] == ["L/s", "kW"]


def test_a_code_for_the_kind_of_load_is_not_the_load():
    assert one(frame_of(LOAD_TYPE=0).rename(columns={"load": "MW"})).name == "MW"


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("time,Usage (real energy in kilowatt-hours)", "kWh"),
        ("time,kWh/hh (per half hour)", "kWh"),
        ("time,Use [kWh/15min]", "kWh"),
        ("Meter,Step,Unit\n12,,W\ntime,value", "W"),
        ("time,RECORD,Battery,Flow\nTS,RN,Volts,L/s\n,,Min,Avg", "L/s"),
    ],
)
def test_units_as_exports_state_them(header, unit):
    rows = [
        f"{time},{f'{number},12.{number},' * ('RECORD' in header)}{load}"
        for number, (time, load) in enumerate(frame_of().to_numpy())
    ]
    assert one(file_of(header, rows)).unit == unit


def test_the_total_of_several_zones_is_suggested():
    frame = with_columns("COAST", "EAST", "WEST")
    frame["SYSTEM"] = frame.COAST + frame.EAST + frame.WEST
    assert refusal(frame).suggested == {"target": ("SYSTEM",)}


@pytest.mark.parametrize(
    ("names", "guess"),
    [
        (["CentralPowerMWh", "GrossConsumptionMWh"], "GrossConsumptionMWh"),
        (["DA_Demand", "RT_Demand"], "RT_Demand"),
        (["Hillside (L/s)", "Old Town (L/s)", "Harbour (L/s)"], "*"),
    ],
)
def test_the_command_to_paste_names_the_likeliest_load(names, guess):
    frame = frame_of().drop(columns="load").assign(**{n: loads(72, i) for i, n in enumerate(names)})
    assert refusal(frame).suggested == {"target": (guess,)}
