import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, delivered, file_of, frame_of, one, refusal
from standard_files import entsoe, entsoe_series, espi, espi_blocks

from foreload.data.reading import read

FRAME = frame_of("2024-11-02", 73, tz="America/Chicago").round({"load": 0})
WH = {"uom": 72, "flowDirection": 1}
BLOCKS = espi_blocks(FRAME.time, FRAME.load)


def test_green_button_gives_its_scale_unit_and_clock():
    clock = "<e:LocalTimeParameters><e:dstOffset>3600</e:dstOffset><e:tzOffset>-21600</e:tzOffset>"
    feed = espi(
        (BLOCKS, WH | {"powerOfTenMultiplier": -3}), clock=clock + "</e:LocalTimeParameters>"
    )
    series = one(file_of(feed))
    assert (series.name, series.unit, series.grid.zone) == ("7", "Wh", "America/Chicago")
    assert_reads(series, FRAME.time, FRAME.load / 1000)


def test_green_button_with_export_asks_and_gives_the_net_load():
    feed = espi((espi_blocks(FRAME.time, [5] * 73), WH | {"flowDirection": 19}), (BLOCKS, WH))
    assert refusal(file_of(feed)).suggested == {"target": ("electricity usage",)}
    assert_reads(one(file_of(feed), sum="*usage,-*export"), FRAME.time, FRAME.load - 5)


def test_green_button_daily_totals_are_not_hours():
    days = espi_blocks(FRAME.time[:49:24], [9e4] * 3, pd.Timedelta(days=1))
    assert_reads(one(file_of(espi((BLOCKS, WH), (days, WH)))), FRAME.time, FRAME.load)
    with pytest.raises(ValueError, match="longer intervals"):
        delivered(file_of(espi((BLOCKS, WH))), file_of(espi((days, WH))))


def test_green_button_estimates_and_later_deliveries():
    late = espi((espi_blocks(FRAME.time[72:], FRAME.load[72:], quality=8), WH))
    first = espi((espi_blocks(FRAME.time[:72], FRAME.load[:72]), WH))
    series = delivered(file_of(first), file_of(late))
    assert_reads(series, FRAME.time, FRAME.load)
    assert list(np.flatnonzero(series.estimated)) == [72]


@pytest.mark.parametrize(
    ("curve", "expected"), [("A01", [7, np.nan, 9, np.nan, 4]), ("A03", [7, 7, 9, 9, 4, 4])]
)
def test_an_omitted_position_is_a_gap_or_a_repeat(curve, expected):
    points = {1: 7, 3: 9, 5: 4}
    document = entsoe(entsoe_series("2024-01-01T00:00Z", "2024-01-01T06:00Z", points, curve=curve))
    series = one(file_of(document), step="1h")
    np.testing.assert_array_equal(series.readings, expected)
    assert (series.name, series.unit) == ("ZONE", "MW")


def test_time_series_are_joined_across_a_change_of_resolution():
    hours = entsoe_series("2024-01-01T00:00Z", "2024-01-02T00:00Z", {1: 10, 9: 8}, curve="A03")
    quarters = entsoe_series("2024-01-02T00:00Z", "2024-01-03T00:00Z", {1: 2, 3: 4}, "PT15M", "A03")
    series = one(file_of(entsoe(hours, quarters)))
    assert list(series.readings) == [10] * 8 + [8] * 16 + [3] + [4] * 23


def test_local_months_and_production_types():
    def of(kind):
        extra = f"<MktPSRType><psrType>{kind}</psrType></MktPSRType>"
        points = dict(enumerate([5, 3, 6, 2], 1))
        return entsoe_series("2024-02-29T23:00Z", "2024-06-30T22:00Z", points, "P1M", extra=extra)

    data = read(file_of(entsoe(of("B16"), of("B19"), kind="A75")), timezone="Europe/Paris")
    assert [series.name for series in data] == ["ZONE B16", "ZONE B19"]
    months = pd.date_range("2024-03", periods=4, freq="MS", tz="Europe/Paris")
    assert_reads(data.series[0], months, [5, 3, 6, 2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE feed [<!ENTITY a "aaaa">]><feed>&a;</feed>', "entities"),
        ("<feed>" + "<a>" * 100_000, "nesting"),
        ("<?xml version='1.0'?><invoice/>", "neither Green Button"),
        (espi((BLOCKS, WH))[:-200], "damaged"),
        (espi((BLOCKS.replace("e:start", "e:begin"), WH)), "not a valid Green Button"),
        (entsoe(entsoe_series("1900-01-01T00:00Z", "2100-01-01T00:00Z", {}, "PT1M")), "limit"),
    ],
    ids=["entities", "deep", "other", "cut", "no start", "endless"],
)
def test_xml_that_is_refused(text, cause):
    assert cause in str(refusal(file_of(text)))


def test_green_button_readings_may_leave_their_times_to_the_block():
    readings = "".join(
        f"<e:IntervalReading><e:value>{value:.0f}</e:value></e:IntervalReading>"
        for value in FRAME.load
    )
    start = f"<e:interval><e:start>{FRAME.time[0].timestamp():.0f}</e:start></e:interval>"
    feed = espi(
        (f"<e:IntervalBlock>{start}{readings}</e:IntervalBlock>", WH | {"intervalLength": 3600})
    )
    assert_reads(one(file_of(feed)), FRAME.time, FRAME.load)


def test_many_omitted_positions_are_gaps_and_no_change_log():
    points = {at: 5 + at % 2 for at in range(1, 241) if at % 5 != 3}
    document = entsoe(entsoe_series("2024-01-01T00:00Z", "2024-01-11T00:00Z", points))
    series = one(file_of(document.replace("_Measure_", "_Measurement_")))
    np.testing.assert_array_equal(series.readings, [points.get(at, np.nan) for at in range(1, 241)])
    assert series.unit == "MW"


@pytest.mark.parametrize(("code", "unit"), [(166, "m³"), (120, "ft³"), (82, "L/s"), (127, "m³/h")])
def test_green_button_units_of_gas_and_water(code, unit):
    assert one(file_of(espi((BLOCKS, {"uom": code})))).unit == unit


def test_imbalance_prices_of_a_surplus_and_a_shortfall_stay_apart():
    def of(category, prices):
        text = entsoe_series("2024-01-01T00:00Z", "2024-01-01T04:00Z", prices, curve="A03")
        mark = f"<imbalance_Price.category>{category}</imbalance_Price.category>"
        text = text.replace("<quantity>", f"{mark}<imbalance_Price.amount>")
        return text.replace("</quantity>", "</imbalance_Price.amount>")

    document = entsoe(of("A04", {1: 20, 3: -5}), of("A05", {1: 90, 2: 70}), kind="A85")
    assert list(one(file_of(document), target="surplus imbalance price").readings) == [
        20,
        20,
        -5,
        -5,
    ]
    assert list(one(file_of(document), target="shortfall imbalance price").readings) == [
        90,
        70,
        70,
        70,
    ]


@pytest.mark.parametrize("currency", ["EUR", "RON"])
def test_prices_keep_their_currency_and_amount(currency):
    unit = f"<currency_Unit.name>{currency}</currency_Unit.name>"
    unit += "<price_Measure_Unit.name>MWH</price_Measure_Unit.name>"
    text = entsoe_series("2024-01-01T00:00Z", "2024-01-01T03:00Z", {1: 50, 2: -3, 3: 9}, extra=unit)
    series = one(
        file_of(entsoe(text.replace("quantity>", "price.amount>"), kind="A44")), target="price"
    )
    assert (series.unit, list(series.readings)) == (f"{currency}/MWH", [50, -3, 9])
