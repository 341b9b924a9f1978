import numpy as np
import pytest

from foreload.data.units import driver_kind, parse_unit, unit_in_header
from foreload.errors import InputError


@pytest.mark.parametrize(
    ("name", "is_rate", "spellings"),
    [
        ("MW", True, ["MW", "mw", "megawatts", "MWh/h"]),
        ("MVAr", True, ["Mvar"]),
        ("kWh", False, ["KWH", "kW h", "kilowatt-hours", "kW·h"]),
        ("L/s", True, ["l/s", "lps", "litres per second", "L s-1"]),
        ("m³/d", True, ["m3/day", "m^3/d", "m³/d"]),
        ("ML", False, ["Ml", "megaliters"]),
        ("gal", False, ["gallons", "US gal"]),
    ],
)
def test_spellings(name, is_rate, spellings):
    for unit in map(parse_unit, spellings):
        assert (unit.name, unit.is_rate, unit.is_amount) == (name, is_rate, not is_rate)


@pytest.mark.parametrize(
    ("unit", "value", "total", "name"),
    [("MW", 4, 96, "MWh"), ("L/s", 1, 86.4, "m³"), ("MGD", 2, 2, "Mgal"), ("kWh", 1, 96, "kWh")],
)
def test_a_day_of_quarter_hours_adds_up(unit, value, total, name):
    assert parse_unit(unit).to_amount(np.full(96, value), 0.25).sum() == pytest.approx(total)
    assert parse_unit(unit).amount_name == name


def test_amounts_become_rates():
    assert (parse_unit("kWh").to_rate(1, 0.25), parse_unit("kWh").rate_name) == (4, "kW")


@pytest.mark.parametrize("text", ["EUR/MWh", "$/MW", "A"])
def test_prices_and_currents_have_no_total(text):
    unit = parse_unit(text)
    assert not unit.is_rate and not unit.is_amount
    with pytest.raises(InputError, match="neither a rate nor an amount"):
        unit.to_amount([1], 1)


@pytest.mark.parametrize("text", ["", "bananas", "W/m2"])
def test_unknown_units_are_refused(text):
    with pytest.raises(InputError, match="not a known unit"):
        parse_unit(text)


def test_units_in_headers():
    headers = {
        "Actual Total Load [MW] - BZN|ES": "MW",
        "DMA 1 (L/s)": "L/s",
        "flow_l_s": "L/s",
        "flow_m3_per_h": "m³/h",
        "AEP_MW": "MW",
        "Consumo_kWh": "kWh",
        "loadMW": "MW",
        "Price (EUR/MWh)": "EUR/MWh",
        "Current (A)": "A",
    }
    assert {header: unit_in_header(header) for header in headers} == headers
    for header in ["load", "price_eur_mwh", "Feeder (A)", "zone_w", "Sun (W/m2)", "Meter M3", ""]:
        assert unit_in_header(header) is None, header


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("temperature", ["temp", "Lufttemperatur", "Température", "airTemp", "temp_deg_c", "t2m"]),
        ("sun", ["sunshine", "Globalstrahlung", "radiación", "GHI", "direct_radiation"]),
        ("wind", ["wind_speed_100m", "Windgeschwindigkeit", "vitesse du vent", "viento"]),
        ("rain", ["Rainfall depth (mm)", "Niederschlag", "précipitations", "lluvia"]),
        (None, ["wind_direction", "Windrichtung", "wind_deg", "sunday", "tempo", "train", "event"]),
    ],
)
def test_driver_kinds(kind, names):
    assert {name: driver_kind(name) for name in names} == dict.fromkeys(names, kind)


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("Usage (1,000 gallons)", "kgal"),
        ("Use (100 cubic feet)", "CCF"),
        ("[kWh (thousand Watt-hours)]", "kWh"),
        ("sales_million_kwh", "GWh"),
        ("Flow (1000 m3/d)", "ML/d"),
        ("Usage (100 gal)", None),
        ("Site 100 kWh", "kWh"),
        ("Thousand Oaks kWh", "kWh"),
    ],
)
def test_a_multiplier_is_part_of_the_unit(header, unit):
    assert unit_in_header(header) == unit
