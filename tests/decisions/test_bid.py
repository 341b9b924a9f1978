import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from foreload.decisions import BidSettings, decide_bid
from foreload.errors import InputError


def hourly(values, start="2025-01-06", freq="h"):
    return pd.Series(values, pd.date_range(start, periods=len(values), freq=freq))


def test_the_bid_and_its_cost_are_the_newsvendors(normal):
    decision = decide_bid(normal([100], 10), ratio=3, bought=30)
    score, summary = norm.ppf(0.75), decision.summary().iloc[0]
    assert decision.to_frame()["buy"][0] == pytest.approx(70 + 10 * score, abs=0.01)
    assert summary["expected_cost"] == pytest.approx(40 * norm.pdf(score), rel=0.01)
    assert summary["median_expected_cost"] == pytest.approx(40 * norm.pdf(0), rel=0.01)


def test_cvar_is_the_mean_of_the_worst_costs(normal):
    cvar = decide_bid(normal([100], 10), cvar_level=0.9).summary()["cvar"][0]
    assert cvar == pytest.approx(10 * norm.pdf(norm.ppf(0.95)) / 0.05, rel=0.01)


def test_risk_aversion_pays_in_the_mean_for_a_lighter_tail(normal):
    forecast = normal(np.full(24, 100), 10)
    neutral, averse = (decide_bid(forecast, ratio=5, risk_aversion=a).summary() for a in (0, 1))
    assert averse["cvar"][0] < neutral["cvar"][0]
    assert averse["expected_cost"][0] > neutral["expected_cost"][0]


def test_a_long_period_takes_the_quantile_of_the_total(normal):
    independent = np.random.default_rng(0).standard_normal((400, 24))
    forecast = normal(np.full(24, 100), 10, error_paths=independent)
    extra = decide_bid(forecast, ratio=9, period="1d").to_frame()["buy"][0] - 2400
    assert extra == pytest.approx(norm.ppf(0.9) * 10 * 24**0.5, rel=0.2)


@pytest.mark.parametrize(("day", "hours"), [("2025-03-30", 23), ("2025-10-26", 25)])
@pytest.mark.parametrize("minutes", [15, 60])
def test_market_periods_across_a_clock_change(normal, day, hours, minutes):
    forecast = normal(np.full(hours * 60 // minutes, 4), minutes=minutes, start=day)
    for period, amounts in {"15min": [1] * 4 * hours, "1h": [4] * hours, "1d": [4 * hours]}.items():
        rows = decide_bid(forecast, period=period).to_frame()
        assert rows["buy"].tolist() == pytest.approx(amounts)
        assert rows["buy_rate"].to_numpy() == pytest.approx(4)


def test_water_is_bought_in_cubic_metres(normal):
    assert "86.4 m³" in decide_bid(normal(np.ones(24), unit="L/s"), period="1d").advice


def test_periods_that_have_begun_or_are_cut_short_are_left_out(normal):
    forecast = normal(np.ones(10), minutes=15)
    rows = decide_bid(forecast, period="1h", now="2025-01-06T00:05").to_frame()
    assert rows["time"].dt.hour.tolist() == [1]


def test_more_bought_than_needed_is_sold(normal):
    assert decide_bid(normal([10, 10]), bought=12).advice.startswith("Sell 4 MWh")


def test_a_tariff_follows_local_days_and_hours(normal):
    forecast = normal(np.full(72, 10), start="2025-01-10")  # From a Friday.
    tariff = "1, Mon-Fri 07:30-22:00=3, fri 23-02=5"
    rows = decide_bid(forecast, shortfall_cost=tariff, surplus_cost=1).to_frame()
    assert rows["shortfall_cost"].tolist() == [1] * 7 + [2] + [3] * 14 + [1] + [5] * 3 + [1] * 46


def test_columns_and_units_of_a_file(normal, tmp_path):
    path = tmp_path / "market.csv"
    columns = {"shortfall [EUR/MWh]": 90.0, "surplus [EUR/MWh]": 10.0, "hedge [MWh]": 0.01}
    times = hourly(range(8), freq="15min").index
    pd.DataFrame({"time": times, **columns}).to_csv(path, index=False)
    files = {"shortfall_cost": path, "surplus_cost": str(path), "bought": f"{path}#hedge [MWh]"}
    row = decide_bid(normal([100, 100], 10, unit="kW"), **files).to_frame().iloc[0]
    assert row[["shortfall_cost", "quantile", "bought"]].tolist() == pytest.approx([0.09, 0.9, 40])


def test_only_files_count_as_files():
    typed = BidSettings(shortfall_cost="1,sat-sun=2", surplus_cost=1e-3, bought={"2025-01-06": 1})
    assert typed.files == []
    assert BidSettings(bought="1,/etc/x").files == []  # Refused as a tariff, never opened.
    assert BidSettings(bought="2025.csv").files == ["bought"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ratio": 0}, "`ratio` must be above zero"),
        ({"ratio": 2, "shortfall_cost": 1, "surplus_cost": 1}, "not both"),
        ({"shortfall_cost": -1, "surplus_cost": 1}, "`shortfall_cost` is negative"),
        ({"bought": "0,12"}, "decimal mark"),
        ({"bought": "07:00-23:00=5"}, "no value for Mon 00:00"),
        ({"bought": "absent.csv"}, "neither a file"),
        ({"bought": hourly([1.0, 3.0, 2.0])}, "no value for Mon 6 Jan 2025, 03:00"),
        ({"bought": hourly([1.0, 2.0] * 48, freq="15min")}, "no unit"),
    ],
)
def test_impossible_settings_are_named(normal, options, message):
    with pytest.raises(InputError, match=message):
        decide_bid(normal(np.full(24, 50), 1), **options)


def test_the_unit_is_asked_for_only_where_it_matters(normal):
    assert decide_bid(normal([4], unit=None)).to_frame()["buy"][0] == 4
    with pytest.raises(InputError, match="`unit`"):
        decide_bid(normal([4], unit=None, minutes=15))
    assert decide_bid(normal([4], unit=None, minutes=15), unit="MW").to_frame()["buy"][0] == 1


@pytest.mark.parametrize(
    "text",
    [
        "from;price\n07:00;2,5\n23:00;1,0\n",
        "hour,eur\n" + "".join(f"{h + 1},{2.5 if 7 <= h < 23 else 1}\n" for h in range(24)),
    ],
)
def test_a_tariff_may_be_a_table_by_time_of_day(normal, tmp_path, text):
    (tmp_path / "tariff.csv").write_text(text)
    decision = decide_bid(normal(np.full(48, 10)), bought=tmp_path / "tariff.csv")
    assert decision.to_frame()["bought"].tolist() == pytest.approx(([1] * 7 + [2.5] * 16 + [1]) * 2)


def test_a_column_is_never_guessed(normal):
    table = pd.DataFrame({"time": hourly(range(3)).index, "load": [1, 3, 2], "eur": 4})
    with pytest.raises(InputError, match="FILE#COLUMN"):
        decide_bid(normal([10]), bought=table)
