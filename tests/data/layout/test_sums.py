import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, delivered, frame_of, loads, one, refusal

from foreload.data.reading import read

FRAME = frame_of()
BY_DAY = FRAME.time.dt.hour.between(7, 21)
DAY, NIGHT = FRAME.load.where(BY_DAY, 0), FRAME.load.mask(BY_DAY, 0)
EXPORT = pd.Series(loads(72, 1)).where(FRAME.time.dt.hour.between(11, 14), 0) * 2


def table(columns):
    return pd.DataFrame({"time": FRAME.time} | columns)


@pytest.mark.parametrize(
    "names",
    [
        ("HT", "NT"),
        ("Verbrauch Tarif 1 (kWh)", "Verbrauch Tarif 2 (kWh)"),
        ("Import T1 kWh", "Import T2 kWh"),
        ("Peak usage", "Off-peak usage"),
        ("Heures pleines", "Heures creuses"),
        ("1.8.1", "1.8.2"),
        ("Day", "Night"),
    ],
)
@pytest.mark.parametrize("idle", [0, np.nan])
def test_tariff_columns_are_one_meter(names, idle):
    frame = table({names[0]: DAY.replace(0, idle), names[1]: NIGHT.replace(0, idle)})
    series = delivered(frame[:-2], frame[-2:-1], frame[-1:])
    assert_reads(series, FRAME.time, FRAME.load)
    assert not series.drivers


@pytest.mark.parametrize("names", [("F1", "F2"), ("Feeder 1", "Feeder 2")])
def test_numbered_meters_that_run_together_stay_apart(names):
    assert len(read(table({names[0]: loads(72), names[1]: loads(72, 1)}))) == 2


def test_a_total_is_not_counted_twice():
    frame = table({"kWh T1": DAY, "kWh T2": NIGHT, "kWh total": FRAME.load})
    for options in ({}, {"sum": "kWh*"}):
        series = one(frame, **options)
        assert_reads(series, FRAME.time, FRAME.load)
        assert not series.drivers


def test_named_columns_add_up_in_one_unit_and_a_blank_among_them_is_a_gap():
    frame = table({"a (kW)": FRAME.load, "b (W)": np.where(FRAME.index == 3, np.nan, 500)})
    series = one(frame, sum="a,b", target="site")
    assert_reads(series, FRAME.time.drop(3), FRAME.load.drop(3) + 0.5)
    assert (series.name, series.unit) == ("site", "kW")
    assert "'c'" in str(refusal(frame, sum="a,c"))
    assert "do not add up" in str(refusal(frame.assign(**{"c (m3)": 1}), sum="a,c"))


@pytest.mark.parametrize(
    ("columns", "suggested"),
    [
        ({"Gas": loads(72, 2), "Strom": FRAME.load}, {"target": ("Strom",)}),
        ({"Gas usage": loads(72, 2), "Electricity": FRAME.load}, {"target": ("Electricity",)}),
        ({"Einspeisung": EXPORT, "Verbrauch": FRAME.load}, {"target": ("Verbrauch",)}),
        (
            {"In T1 kWh": DAY, "In T2 kWh": NIGHT, "Export T1 kWh": EXPORT},
            {"sum": ("In T1 kWh", "In T2 kWh")},
        ),
        ({"HT": DAY, "NT": NIGHT, "Gas (m3)": loads(72, 2)}, {"sum": ("HT", "NT")}),
    ],
)
def test_between_electricity_export_and_gas_it_asks(columns, suggested):
    assert refusal(table(columns)).suggested == suggested


@pytest.mark.parametrize("other", ["water temperature", "gas price", "water level"])
def test_drivers_that_are_named_after_water_or_gas_raise_no_question(other):
    assert one(table({"demand": FRAME.load, other: loads(72, 1)})).name == "demand"


@pytest.mark.parametrize(
    "names", [("Consommation", "Gaz", "Nucléaire"), ("Water demand (m3)", "Pump (kW)")]
)
def test_a_fuel_or_a_pump_is_no_rival_of_the_load(names):
    assert one(table({name: loads(72, at) for at, name in enumerate(names)})).name == names[0]


def test_import_less_export_of_registers_is_the_net_load():
    use = {"Import T1": DAY, "Import T2": NIGHT, "Export T1": EXPORT}
    frame = table({name: 1000 + column.cumsum() for name, column in use.items()})
    assert refusal(frame, sum="Import*,-Export*").suggested == {"cumulative": True}
    series = delivered(
        frame[:59], frame[59:60], frame[60:], sum="Import*,-Export*", cumulative=True
    )
    np.testing.assert_allclose(series.readings[:-1], (FRAME.load - EXPORT)[1:])
