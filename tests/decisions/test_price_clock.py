"""Prices whose times name no zone."""

import numpy as np
import pandas as pd
import pytest

from foreload.decisions import decide_bid, decide_storage
from foreload.errors import InputError

ZONE = "Europe/Berlin"


def prices(start, end, zone=ZONE):
    """From one midnight in `zone` to another, each hour with a price of its own."""
    times = pd.date_range(start, end, freq="h", tz=zone, inclusive="left")
    return pd.Series(np.random.default_rng(0).uniform(10, 90, len(times)).round(2), times)


def bare(values, zone):
    return values.tz_convert(zone).tz_localize(None)


@pytest.fixture
def bid(normal):
    def decide(costs, **options):
        forecast = normal([10] * 24, 1, start="2025-04-07")
        return decide_bid(forecast, shortfall_cost=costs, surplus_cost=30, **options)[None]

    return decide


def codes(decision):
    own = {"assumed-local-time", "prices-may-be-utc"}
    return [{note.code for note in notes} & own for notes in (decision.notes, decision.warnings)]


def test_whole_local_days_in_utc_are_asked_about_and_the_answer_gives_the_right_bid(bid):
    right = prices("2025-04-01", "2025-04-10")
    with pytest.raises(InputError, match="only if they are in UTC") as raised:
        bid(bare(right, "UTC"))
    answered = bid(bare(right, "UTC"), **raised.value.suggested)
    assert answered.rows.equals(bid(right).rows) and codes(answered) == [set(), set()]
    assert not bid(bare(right, "UTC"), price_utc_offset="local").rows.equals(answered.rows)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (bare(prices("2025-03-20", "2025-04-10", "UTC"), "UTC"), [set(), {"prices-may-be-utc"}]),
        (bare(prices("2025-04-01", "2025-04-10"), ZONE), [{"assumed-local-time"}, set()]),
        (
            bare(prices("2025-04-06 22:00", "2025-04-08 22:00"), ZONE),
            [{"assumed-local-time"}, set()],
        ),
        (bare(prices("2024-10-20", "2025-04-10"), ZONE), [set(), set()]),
        (prices("2025-03-20", "2025-04-10", "UTC"), [set(), set()]),
    ],
)
def test_a_decision_says_what_it_took_the_clock_for(bid, given, expected):
    assert codes(bid(given)) == expected


def test_a_battery_follows_prices_in_utc(normal):
    right, forecast = prices("2025-04-06", "2025-04-09"), normal([10] * 6, start="2025-04-07")
    battery = {"capacity": 4, "level": 2, "power": 2}
    told = decide_storage(forecast, prices=bare(right, "UTC"), price_utc_offset="0", **battery)
    assert told.to_frame().equals(decide_storage(forecast, prices=right, **battery).to_frame())
