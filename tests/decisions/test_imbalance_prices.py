import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from foreload.decisions import BidSettings, decide_bid, replay
from foreload.errors import InputError
from foreload.forecasting.evaluation.backtest import backtest_series

ZONE = "Europe/Berlin"


def market(start="2023-01-01", end="2023-04-11", freq="h"):
    """Spot prices that are often negative, and a single imbalance price about them."""
    times = pd.date_range(start, end, freq=freq, tz=ZONE, inclusive="left")
    rng = np.random.default_rng(0)
    spot = pd.Series(rng.normal(20, 40, len(times)).round(2), times)
    return spot, spot + rng.normal(10, 30, len(times)).round(2)


def codes(notes):
    return {note.code for note in notes}


@pytest.fixture(scope="module")
def past(forecaster):
    """Four days with a change of the clock."""
    return backtest_series(forecaster[None], "2023-03-25", "2023-03-28")


@pytest.mark.one_quick_case
@pytest.mark.parametrize("dual", [False, True])
@pytest.mark.parametrize("expected", [{}, {"ratio": 3}, {"shortfall_cost": 3, "surplus_cost": 1}])
def test_a_replay_costs_what_the_invoices_add_to_the_load_at_spot(past, dual, expected):
    spot, single = market()
    short, long = (np.maximum(single, spot), np.minimum(single, spot)) if dual else (single, single)
    prices = {"shortfall_prices": short, "surplus_prices": long}
    prices = prices if dual else {"imbalance_prices": single}
    result = replay(past, BidSettings(spot_prices=spot, **prices, **expected))
    rows, costs = result.to_frame().set_index("time"), result.summary()["cost"]
    for cost, held in zip(costs, ("position", "median", "actual"), strict=True):
        lacking = rows["actual"] - rows[held]
        invoices = rows[held] * spot + lacking.clip(lower=0) * short + lacking.clip(upper=0) * long
        assert cost == pytest.approx(invoices.sum() - (rows["actual"] * spot).sum(), abs=1e-6)
    assert result.summary()["saving"][0] == pytest.approx(costs[1] - costs[0])
    assert len(rows) == 95 and (rows["quantile"] == 0.75).all() == bool(expected)
    assert (rows["cost"] < -1e-6).any() != dual


@pytest.mark.one_quick_case
@pytest.mark.parametrize(("latency", "hours"), [("2d", 48), ("0", 0), ("90min", 2)])
def test_a_bid_knows_a_price_from_the_moment_that_it_is_published(past, latency, hours):
    spot, single = market()
    unknown = pd.Timestamp("2023-03-27 10:00", tz=ZONE) - pd.Timedelta(hours=hours)

    def last_bid(changed_from):
        prices = single.where(single.index < changed_from, 3000)
        settings = BidSettings(spot_prices=spot, imbalance_prices=prices, price_latency=latency)
        return replay(past, settings).to_frame()["position"].tail(24).to_numpy()

    honest = last_bid(single.index[-1])
    assert last_bid(unknown) == pytest.approx(honest, abs=1e-9)
    assert last_bid(unknown - pd.Timedelta(hours=1)) != pytest.approx(honest, abs=1e-4)


def test_costs_are_learned_for_each_local_hour(normal):
    spot, _ = market("2024-01-01", "2025-01-06")
    evening = spot.index.hour == 18
    prices = {"shortfall_prices": spot + np.where(evening, 30, 10), "surplus_prices": spot - 10}
    decision = decide_bid(normal(np.full(24, 100), 10), spot_prices=spot, **prices)
    rows = decision.to_frame()
    assert rows["shortfall_cost"].tolist() == pytest.approx([10] * 18 + [30] + [10] * 5, rel=0.05)
    assert rows["quantile"].tolist() == pytest.approx([0.5] * 18 + [0.75] + [0.5] * 5, abs=0.015)
    assert not decision.warnings and "up to Sat 4 Jan 2025, 00:00" in " ".join(decision.notes)


def test_a_single_price_leans_the_bid_but_opens_no_position(normal):
    spot, single = market("2024-01-01", "2025-01-06")
    loss = 10 * norm.cdf(1 / 3) + 30 * norm.pdf(1 / 3)  # The mean of N(10, 30²) cut off at zero.
    rows = decide_bid(normal(np.full(24, 100), 10), spot_prices=spot, imbalance_prices=single)
    assert rows.to_frame()["quantile"].mean() == pytest.approx(loss / (2 * loss - 10), abs=0.02)


@pytest.mark.parametrize(
    ("start", "end", "warning", "most"),
    [
        ("2025-01-06", "2025-01-08", "few-prices", 0.5),
        ("2025-01-03", "2025-01-06", "few-prices", 0.6),
        ("2024-10-01", "2024-12-01", "old-prices", 0.95),
    ],
)
def test_few_or_old_prices_are_warned_of(normal, start, end, warning, most):
    spot, _ = market(start, end)
    decision = decide_bid(normal([100], 10), spot_prices=spot, imbalance_prices=spot + 50)
    assert codes(decision[None].warnings) == {warning}
    assert 0.5 <= decision.to_frame()["quantile"][0] <= most


def test_periods_without_prices_are_left_unsettled(past):
    spot, single = market(freq="15min")
    gap = single.drop(pd.Timestamp("2023-03-27 12:15", tz=ZONE))
    result = replay(past, BidSettings(spot_prices=spot, imbalance_prices=gap))[None]
    assert result.rows["time"][result.rows["cost"].isna()].dt.hour.tolist() == [12]
    assert {"missing-prices", "prices-averaged"} <= codes(result.notes)
    with pytest.raises(InputError, match="prices of the days to replay"):
        replay(past, BidSettings(spot_prices=spot, imbalance_prices=single[:"2023-03-01"]))


def test_prices_are_read_as_an_exchange_writes_them(past, tmp_path):
    spot, single = market()
    single.iloc[-24 * 15 :: 20] = [9999, -9999, -999] * 6  # Price caps, not codes for "missing".
    starts = spot.index.tz_convert("UTC")
    form, hour = "%d.%m.%Y %H:%M", pd.Timedelta(hours=1)
    columns = {
        "Settlement period (UTC)": starts.strftime(form) + " - " + (starts + hour).strftime(form),
        "Day-ahead Price [EUR/MWh]": spot.to_numpy(),
        "+ Imbalance Price [EUR/MWh] - SCA|AT": np.minimum(single, spot).to_numpy(),
        "- Imbalance Price [EUR/MWh] - SCA|AT": np.maximum(single, spot).to_numpy(),
        "Status": "Final",
    }
    pd.DataFrame(columns).to_csv(file := tmp_path / "prices.csv", index=False)
    settings = BidSettings(spot_prices=file, shortfall_prices=file, surplus_prices=file)
    rows = replay(past, settings).to_frame().set_index("time")
    both = rows["shortfall_price"] + rows["surplus_price"] - rows["spot_price"]
    assert both.to_numpy() == pytest.approx(single[rows.index].to_numpy())
    assert (rows["shortfall_price"] >= rows["surplus_price"]).all()
    with pytest.raises(InputError, match="Give dual prices as"):
        replay(past, BidSettings(spot_prices=file, imbalance_prices=file))


@pytest.mark.parametrize(
    ("spot_header", "factor", "header", "price_per"),
    [
        ("spot [EUR/MWh]", 1, "price [€/MWh]", None),
        ("spot [EUR/MWh]", 1, "price", None),
        ("spot", 1, "price_eur_mwh", None),
        ("spot_eur_per_kwh", 1e-3, "price [EUR/MWh]", None),
        ("spot [EUR/kWh]", 1e-3, "price", "MWh"),
    ],
)
def test_prices_that_are_subtracted_are_in_one_unit(normal, spot_header, factor, header, price_per):
    spot, single = market("2024-12-01", "2025-01-06")
    forecast = normal(np.full(24, 100), 10, unit="kW")
    plain = decide_bid(forecast, spot_prices=spot / 1000, imbalance_prices=single / 1000)
    prices = {
        "spot_prices": (factor * spot).rename(spot_header),
        "imbalance_prices": single.rename(header),
    }
    pd.testing.assert_frame_equal(
        decide_bid(forecast, **prices, price_per=price_per).to_frame(), plain.to_frame()
    )


@pytest.mark.parametrize(
    ("header", "factor"), [("spot [ct/kWh]", 0.1), ("spot [DKK/MWh]", 7.5), ("spot", 1e-3)]
)
def test_prices_in_other_money_or_of_another_size_are_refused(normal, header, factor):
    spot, single = market("2024-12-01", "2025-01-06")
    spot, single = (factor * spot).rename(header), single.rename("price [EUR/MWh]")
    with pytest.raises(InputError) as refusal:
        decide_bid(normal([100], 10), spot_prices=spot, imbalance_prices=single)
    assert refusal.value.code == "prices-differ-in-unit"


@pytest.mark.parametrize("since", ["2023-01-05", "2023-03-27"])
def test_a_market_that_moves_to_quarter_hours_is_settled_by_them(past, since):
    spot, single = market(freq="15min")
    single = single[(single.index.minute == 0) | (single.index >= since)].rename("p [EUR/MWh]")
    settings = BidSettings(spot_prices=spot, imbalance_prices=single, period="15min")
    prices = replay(past, settings).to_frame().set_index("time")["shortfall_price"]
    assert prices.tolist() == pytest.approx(single.asof(prices.index).tolist())


def test_a_single_price_may_be_published_as_two_equal_ones(normal):
    spot, single = market("2024-12-01", "2025-01-06")
    both = pd.DataFrame({"SystemSellPrice": single, "SystemBuyPrice": single})
    bids = (
        decide_bid(normal([100], 10), spot_prices=spot, imbalance_prices=prices).to_frame()
        for prices in (both.reset_index(names="time"), single)
    )
    pd.testing.assert_frame_equal(*bids)


def test_a_cost_near_zero_moves_the_position_only_so_far(normal):
    forecast, costs = normal(np.full(6, 100), 10), "10,01-02=0.001,02-03=0,03-04=0.01"
    options = {"shortfall_cost": "10,03-04=0.0001,04-05=0", "surplus_cost": costs}
    decision = decide_bid(forecast, **options)
    lean = (decision.to_frame()["position"] - 100) / 10
    assert lean.tolist() == pytest.approx([0, 1.645, 1.645, 0, -1.645, 0], abs=0.01)
    assert "position-bounded" in codes(decision[None].notes)
    free = decide_bid(forecast, **options, max_quantile=0.999).summary().iloc[0]
    gain = free["median_expected_cost"] - free["expected_cost"]
    assert decision.summary()["expected_cost"][0] < free["expected_cost"] + 0.06 * gain
    assert decide_bid(forecast, ratio=99).to_frame()["quantile"][0] == pytest.approx(0.99)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spot_prices": 50}, "Give `spot_prices`, with"),
        ({"imbalance_prices": 50}, "Give `spot_prices`, with"),
        ({"spot_prices": 50, "surplus_prices": 40}, "go together"),
        ({"spot_prices": 50, "imbalance_prices": 50, "surplus_prices": 40}, "not both"),
        ({"spot_prices": 50, "shortfall_prices": 40, "surplus_prices": 60}, "Exchange them"),
        ({"spot_prices": 50, "imbalance_prices": 50}, "same as `spot_prices`"),
        ({"price_latency": "soon"}, "`price_latency` 'soon' is not a length"),
        ({"max_quantile": 1}, "`max_quantile` must be from 0.5"),
    ],
)
def test_impossible_prices_are_named(normal, options, message):
    with pytest.raises(InputError, match=message):
        decide_bid(normal([100], 10), **options)
