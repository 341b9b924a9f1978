import numpy as np
import pytest
from scipy.stats import norm

from foreload.decisions import decide_reserve
from foreload.errors import InputError


def test_reserve_is_the_quantile_of_the_error(normal):
    rows = decide_reserve(normal([50, 60], [1, 2]), reliability=0.975).to_frame()
    assert rows["up"].tolist() == pytest.approx([1.96, 3.92], abs=1e-3)
    assert rows["down"].tolist() == pytest.approx([1.96, 3.92], abs=1e-3)


def test_costs_give_the_cheapest_reserve_in_each_direction(normal):
    costs = {"holding_cost": 10, "shortfall_cost": 400, "down_shortfall_cost": 50}
    row = decide_reserve(normal([50], 1), **costs).to_frame().iloc[0]
    held = np.linspace(0, 4, 4001)
    uncovered = norm.pdf(held) - held * norm.sf(held)
    assert row["up"] == pytest.approx(held[np.argmin(10 * held + 400 * uncovered)], abs=2e-3)
    assert row["down"] == pytest.approx(held[np.argmin(10 * held + 50 * uncovered)], abs=2e-3)


def test_energy_in_quarter_hours_becomes_power(normal):
    decision = decide_reserve(normal([50], 1, minutes=15, unit="kWh"), reliability=0.975)
    assert "7.84 kW of upward" in decision.advice


@pytest.mark.parametrize(("day", "hours"), [("2025-03-30", 23), ("2025-10-26", 25)])
def test_blocks_follow_the_clock_and_cover_their_worst_interval(normal, day, hours):
    forecast = normal(np.full(hours, 50), np.arange(1, hours + 1), start=day)
    rows = decide_reserve(forecast, period="4h", reliability=norm.cdf(1)).to_frame()
    assert rows["time"].dt.hour.tolist() == [0, 4, 8, 12, 16, 20]
    assert rows["up"].tolist() == pytest.approx(hours - np.arange(20, -1, -4))


def test_a_tail_beyond_the_evidence_is_labelled_and_wider(normal):
    seen, beyond = (decide_reserve(normal([50], 1), reliability=r) for r in (0.99, 0.99999))
    assert not seen.warnings and not seen.to_frame()["extrapolated"].any()
    assert "extrapolated" in beyond.advice and "extrapolated" in beyond.warnings[0]
    assert beyond.to_frame()["up"][0] == pytest.approx(norm.ppf(0.99999))


def test_what_has_passed_is_left_out_and_a_past_period_is_named(normal):
    forecast = normal(np.full(24, 50), 1)
    assert decide_reserve(forecast, now="2025-01-06T20:30").to_frame()["time"][0].hour == 20
    past = decide_reserve(forecast, now="2025-01-07")
    assert past.advice.startswith("This period has passed") and len(past.to_frame()) == 24
    assert "after the time" in decide_reserve(forecast, now="2025-01-01").warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reliability": 99}, "`reliability` must be from 0.5"),
        ({"reliability": float("nan")}, "`reliability` must be"),
        ({"holding_cost": 5}, "go together"),
        ({"holding_cost": 5, "shortfall_cost": 4}, "no reserve would pay"),
        ({"holding_cost": 1, "shortfall_cost": 4, "reliability": 0.9}, "not both"),
        ({"period": "7h"}, "divides a day"),
        ({"period": "1w"}, "No whole period"),
        ({"start": "2026-01-01"}, "leave nothing"),
        ({"unit": "kW"}, "differs from the model's"),
        ({"series": "other"}, "no series 'other'"),
        ({"reliabilty": 0.9}, "not an option"),
    ],
)
def test_impossible_settings_are_named(normal, options, message):
    with pytest.raises(InputError, match=message):
        decide_reserve(normal(np.full(24, 50), 1), **options)


def test_the_period_named_is_that_of_the_whole_blocks(normal):
    decision = decide_reserve(normal(np.full(24, 50), 1, start="2025-01-06 01:00"), period="4h")
    [period] = [note for note in decision[None].notes if note.code == "period"]
    assert period.fields["start"].startswith("2025-01-06T04:00")
    assert period.fields["end"].startswith("2025-01-07T00:00")
