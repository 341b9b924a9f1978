"""Plans that have a share of other series, against plans of readings that were changed so."""

import numpy as np
import pandas as pd
import pytest
from loads import fitted

import foreload
from foreload import Event

pytestmark = pytest.mark.slow

BOTH = {"both": ["a", "b"]}


@pytest.fixture(scope="module")
def loads():
    """`a` peaks in winter, and `b` in summer."""
    frame = foreload.simulate_feeder(731, 60, 0, None, start="2023-01-01", country=None).frame
    noise = np.random.default_rng(0).normal(0, 0.15, len(frame))
    cooling = 3 + 0.4 * (frame["temperature"] - 15).clip(0) + noise
    return frame.rename(columns={"load": "a"}).assign(b=cooling)


def fleet_of(loads):
    rows = loads.melt(["time", "temperature", "sunshine"], ["a", "b"], "series", "load")
    return rows.dropna(subset="load")


def planned(rows, events=(), hierarchy=(), **options):
    model = fitted(rows, horizon="1mo", unit="MW", events=events, hierarchy=hierarchy)
    return foreload.plan(model, **{"years": 2, "growth": 0, "one_in": [2]} | options)


def last(plan, name=None):
    return plan[name].peaks["peak"].iloc[-1], plan[name].years["energy"].iloc[-1]


def of_load(loads, load):
    return last(planned(loads[["time", "temperature", "sunshine"]].assign(load=load)))


def with_growth_of_b(loads):
    growth = pd.DataFrame({"series": ["a", "b"], "growth": [0, 15]})
    return planned(fleet_of(loads), hierarchy=BOTH, years=10, growth=growth, series="both")


def test_a_part_that_grows_moves_the_totals_peak_into_its_season(loads):
    plan = with_growth_of_b(loads)
    right = of_load(loads, loads["a"] + 1.15**9.5 * loads["b"])
    assert last(plan, "both") == pytest.approx(right, rel=0.06)
    assert 3 < plan["both"].years["growth"].iloc[0] < plan["both"].years["growth"].iloc[-1] < 15


def test_a_part_too_young_to_plan_grows_in_its_total_which_is_then_doubted(loads):
    plan = with_growth_of_b(loads.assign(b=loads["b"].where(loads["time"] >= "2024-03-01")))
    energy = 8760 * (loads["a"] + 1.15**9.5 * loads["b"]).mean()
    assert list(plan.failures) == ["b"] and last(plan, "both")[1] == pytest.approx(energy, rel=0.06)
    assert any("no plan of" in doubt for doubt in plan.doubts)


def test_a_total_whose_part_closes_is_the_other_part(loads):
    plan = planned(fleet_of(loads), [Event("2026-01-01", None, "scale", 0, "a")], BOTH)
    assert last(plan, "both") == pytest.approx(last(plan, "b"), rel=0.05)


def test_what_is_added_to_a_total_is_added_to_its_parts(loads):
    plan = planned(fleet_of(loads), [Event("2026-01-01", None, "add", 20, "both")], BOTH)
    a, b, both = (np.ptp(plan[name].peaks["peak"]) for name in ("a", "b", "both"))
    assert (a + b, both) == pytest.approx((20, 20), abs=0.01) and a > b > 0


def test_a_share_keeps_its_givers_seasons_and_leaves_their_total_alone(loads):
    moved = Event("2026-01-01", None, "transfer-share", 0.5, "a", receiver="b")
    plan = planned(fleet_of(loads), [moved], BOTH)
    assert last(plan, "b") == pytest.approx(of_load(loads, loads["b"] + loads["a"] / 2), rel=0.05)
    assert np.ptp(plan["both"].peaks["peak"]) == pytest.approx(0, abs=0.01)


def test_a_meter_that_counts_export_as_positive_gets_the_same_plan(loads):
    net = loads["a"] - 20 * loads["sunshine"] / loads["sunshine"].max()
    additions = pd.DataFrame({"year": 2026, "kind": ["solar", "constant"], "size": [10, 2]})
    usual, turned = (
        planned(
            loads[["time", "temperature", "sunshine"]].assign(load=sign * net),
            [Event("2026-01-01", None, "add", sign)],
            growth=3,
            additions=additions,
            location="51,10",
            rating=16,
        )
        for sign in (1, -1)
    )
    pd.testing.assert_frame_equal(turned.to_frame(), usual.to_frame())
    pd.testing.assert_frame_equal(turned.history(), usual.history())
    assert np.diff(turned.to_frame()["export_peak"]) > 3
    assert "export-positive" in {note.code for note in turned[None].notes}
