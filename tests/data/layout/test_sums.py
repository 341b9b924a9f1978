import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, delivered, file_of, frame_of, loads, one, refusal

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


@pytest.mark.parametrize(
    "names", [("electricity_delivered_1", "electricity_delivered_2"), ("VT [kWh]", "NT [kWh]")]
)
def test_tariffs_by_number_or_initials(names):
    assert_reads(one(table({names[0]: DAY, names[1]: NIGHT})), FRAME.time, FRAME.load)


def test_columns_that_take_turns_under_unknown_names_are_suggested_as_a_sum():
    frame = table({"Päiväsähkö kWh": DAY, "Yösähkö kWh": NIGHT})
    assert_reads(one(frame, **refusal(frame).suggested), FRAME.time, FRAME.load)


@pytest.mark.parametrize(
    ("names", "value"), [(("is_peak", "is_night"), 1), (("peak_rate", "offpeak_rate"), 0.3)]
)
def test_the_flags_and_prices_of_tariffs_are_drivers(names, value):
    series = one(table({"kwh": FRAME.load, names[0]: BY_DAY * value, names[1]: ~BY_DAY * value}))
    assert_reads(series, FRAME.time, FRAME.load)
    assert tuple(series.drivers) == names


def test_a_stacked_export_block_with_its_own_time_header_is_asked_about():
    text = "\n".join(
        pd.DataFrame({f"Energy {way} time": FRAME.time, f"{way} (kWh)": values}).to_csv(index=False)
        for way, values in (("Received", EXPORT), ("Delivered", FRAME.load))
    )
    assert_reads(one(file_of(text), **refusal(file_of(text)).suggested), FRAME.time, FRAME.load)


def test_signals_that_are_each_logged_on_change_are_held_before_they_are_added():
    minutes = np.cumsum(np.random.default_rng(0).integers(1, 20, 400))
    times = pd.Timestamp("2024-01-20") + pd.to_timedelta(np.r_[0, 0, minutes], unit="min")
    flows = pd.DataFrame({"A (L/s)": loads(402), "B (L/s)": loads(402, 1)}, times.rename("time"))
    flows.iloc[::2, 0], flows.iloc[1::2, 1] = np.nan, np.nan
    by_minute = flows.groupby(level=0).last().resample("min").last().ffill().sum(axis=1)
    series = one(flows, sum="*", resample="1h")
    np.testing.assert_allclose(series.readings[:60], by_minute.resample("h").mean()[:60])


def test_tariff_registers_that_are_silent_in_turn_have_not_moved():
    registers = pd.DataFrame({"HT": 900 + DAY.cumsum(), "NT": 500 + NIGHT.cumsum()})
    frame = table(dict(registers.mask(registers.diff() == 0).items()))
    assert_reads(one(frame, sum="HT,NT", cumulative=True), FRAME.time[:-1], FRAME.load[1:])


def test_one_offline_register_makes_a_gap_in_the_net_load():
    export = (9e3 + EXPORT.cumsum()).mask(FRAME.index.isin([36, 37, 38]), 0)
    frame = table({"import": 900 + FRAME.load.cumsum(), "export": export})
    series = one(frame, sum="import,-export", cumulative=True)
    assert list(np.flatnonzero(np.isnan(series.readings))) == [35, 36, 37, 38, 71]


@pytest.mark.parametrize("labels", [("Peak", "Off-peak"), ("1.8.1", "1.8.2", "1.8.0")])
def test_tariffs_in_rows_of_their_own_are_one_meter(labels):
    values = (FRAME.load * 0.75, FRAME.load * 0.25, FRAME.load)
    parts = [table({"band": label, "kWh": v}) for label, v in zip(labels, values, strict=False)]
    frame = pd.concat(parts).sort_index()
    assert_reads(delivered(frame.loc[:70], frame.loc[71:]), FRAME.time, FRAME.load)
    assert len(read(frame, series="band")) == len(labels)


@pytest.mark.parametrize("names", [("load", "load (Wh)"), ("Load (kW)", "Load (kWh)")])
def test_a_file_whose_unit_does_not_convert_is_not_dropped(names):
    files = [table({names[0]: FRAME.load})[:48], table({names[1]: FRAME.load})[48:]]
    assert refusal(files, target=names[0]).code == "mixed-units"


def test_a_later_delivery_that_lacks_a_register_is_a_gap():
    frame = table({"HT": 900 + DAY.cumsum(), "NT": 500 + NIGHT.cumsum(), "T3": np.nan})
    later = frame[70:].assign(NT=np.nan)
    series = delivered(frame[:60], frame[60:70], later, sum="HT,NT,T3", cumulative=True)
    assert_reads(series, FRAME.time[:69], FRAME.load[1:70])
