"""The unit of a price, as people write it."""

import numpy as np
import pandas as pd
import pytest

from foreload.decisions import decide_bid, decide_storage
from foreload.decisions.price_headers import price_unit
from foreload.errors import InputError

BATTERY = {"capacity": 8, "level": 4, "power": 2}
HOURS = pd.date_range("2025-01-06", periods=6, freq="h")
SPELLINGS = {
    "EUR/MWh": "price (EUR per MWh); [Euro per MWh]; Preis in Euro pro MWh; Preis (€ je MWh); "
    "prix (euros par MWh); precio € por MWh; EUR_MWh; price-eur-mwh; PriceEurPerMWh; SpotEURMWh; "
    "€/MWh excl. VAT; p [EUR / MWh]; EUR/MW h; EUR/MW/h; EUR MWh-1; MWh price (EUR); €/MWh_el; "
    "Euro pro Megawattstunde; euro per megawatt-hour; EUR per 1,000 kWh; EUR per 1 MWh; EUR/MW",
    "ct/kWh": "ct/kWh; Cent pro kWh; p/kWh; pence per kilowatt hour; c€/kWh; ¢/kWh; rate_p_kwh; "
    "euro cents per kWh; centimes d'euro par kWh; öre/kWh; Rp./kWh; Tarif bis 1 MWh [ct/kWh]",
    "GBP/MWh": "Price (£/MWh); pounds per MWh",
    "$/MWh": "LMP ($/MWHr); US$ per MWh; dollars per MWh",
    "PLN/MWh": "cena zł za MWh",
    "/MWh": "price (MWh); price per MWh; spot_price_mwh; Megawattstundenpreis; price [TRY/MWh]",
    "EUR/m³": "EUR per m3; Preis (€/m³)",
    None: "price; SpotPriceEUR; spotwholesale; price N/W; price of the 100 MW block; Price (A)",
}


@pytest.mark.parametrize("unit", SPELLINGS)
def test_spellings(unit):
    headers = SPELLINGS[unit].split("; ")
    assert {h: price_unit(h, "`prices`") for h in headers} == dict.fromkeys(headers, unit)


@pytest.mark.parametrize("header", ["EUR per 100 kWh", "€/100kWh", "EUR/MWh or ct/kWh", "p/therm"])
def test_an_amount_that_is_unclear_or_does_not_convert_is_refused(normal, header):
    with pytest.raises(InputError, match="`prices`"):
        decide_storage(normal([5] * 6), prices=pd.Series(80.0, HOURS, name=header), **BATTERY)


@pytest.mark.parametrize(
    "columns",
    [
        {"time": HOURS, "price (EUR per MWh)": 80.0},
        {"time": HOURS.strftime("%H:%M"), "Preis [Euro je MWh]": 80.0},
        {"time": HOURS, "price": 80.0, "unit": "Euro pro MWh"},
        {"time": HOURS, "price": 80.0, "unit": "MWh"},
        {"time": HOURS, "price": 0.08, "load": 3.0, "unit": "MWh"},
    ],
)
def test_every_table_of_prices_is_converted_to_the_amount_of_the_load(normal, columns):
    forecast, table = normal([5] * 6, 1, unit="kW"), pd.DataFrame(columns)
    plan = decide_storage(forecast, prices=table, **BATTERY).to_frame()
    assert plan["price"].tolist() == pytest.approx([0.08] * 6)
    if "load" not in table:
        bid = decide_bid(forecast, shortfall_cost=table, surplus_cost=0.02)
        assert bid.to_frame()["shortfall_cost"].tolist() == pytest.approx([0.08] * 6)


@pytest.mark.parametrize("unit", ["EUR per MWh", "[EUR_MWh]"])
def test_the_unit_may_stand_in_a_row_of_its_own(normal, tmp_path, unit):
    file = tmp_path / "prices.csv"
    file.write_text(f"time,price\n,{unit}\n" + "".join(f"{time},80\n" for time in HOURS))
    plan = decide_storage(normal([5] * 6, unit="kW"), prices=file, **BATTERY).to_frame()
    assert plan["price"].tolist() == pytest.approx([0.08] * 6)


def test_price_per_overrules_a_header(normal):
    prices = pd.Series(80.0, HOURS, name="price [EUR/kWh]")
    plan = decide_storage(normal([5] * 6, unit="kW"), prices=prices, price_per="MWh", **BATTERY)
    assert plan.to_frame()["price"].tolist() == pytest.approx([0.08] * 6)


def test_a_price_is_not_shared_out_like_an_energy_when_its_step_changes(normal):
    times = pd.date_range("2025-01-04", "2025-01-09", freq="15min")
    prices = pd.Series(80.0 + np.arange(len(times)) // 4, times, name="Spot (MWh)")
    prices = prices[(times.minute == 0) | (times >= "2025-01-07")]
    plan = decide_storage(normal([5] * 6), prices=prices, **BATTERY).to_frame()
    assert plan["price"].tolist() == pytest.approx(prices[HOURS].tolist())


def test_cents_and_euros_are_not_mixed(normal):
    euros, cents = (pd.Series(8.0, HOURS, name=name) for name in ("Euro je MWh", "Cent pro kWh"))
    with pytest.raises(InputError, match="one currency"):
        decide_storage(normal([5] * 6), prices=euros, export_prices=cents, **BATTERY)
    with pytest.raises(InputError, match="one currency"):
        decide_bid(normal([5] * 6, 1), shortfall_cost=euros, surplus_cost=cents)
