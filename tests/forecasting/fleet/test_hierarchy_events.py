"""Events in a hierarchy, against the same forecast without them."""

import numpy as np
import pandas as pd
import pytest
from fleets import before, by_series, meters, readings
from loads import fitted

import foreload
from foreload import Event

TREE = {"north": ["a", "b"], "all": ["north", "c"]}
EVE, DAY = "2025-05-31", "2025-06-01"
HOURS = f"{EVE} 08:00", f"{EVE} 14:00"
DURING = slice(8, 14)


@pytest.fixture(scope="module")
def fleet():
    return meters("abc", 50)


@pytest.fixture(scope="module")
def calm(fleet):
    return fitted(before(fleet, EVE), hierarchy=TREE)


def means(model):
    return by_series(model.predict().to_frame())


def changed(rows, series, start, end, change):
    own = (rows["series"] == series) & rows["time"].between(start, end, "left")
    return rows.assign(load=rows["load"].mask(own, change(rows["load"])))


def shared(amount, *parts):
    return lambda m: {n: m[n] * (1 + amount / sum(m[p] for p in parts)) for n in parts}


@pytest.mark.one_quick_case
@pytest.mark.parametrize(
    ("event", "right"),
    [
        (("scale", 0, "b"), lambda m: {"b": 0}),
        (("scale", 0.5, "B"), lambda m: {"b": m["b"] / 2}),
        (("add", 30, "b"), lambda m: {"b": m["b"] + 30}),
        (("add", 30), lambda m: {n: m[n] + 30 for n in "abc"}),
        (("transfer", 30, "b", "", "c"), lambda m: {"b": m["b"] - 30, "c": m["c"] + 30}),
        (("transfer-share", 1, "a", "", "b"), lambda m: {"a": 0, "b": m["a"] + m["b"]}),
        (("transfer-share", 1, "a", "", "c"), lambda m: {"a": 0, "c": m["a"] + m["c"]}),
        (("scale", 0, "north"), lambda m: {"a": 0, "b": 0}),
        (("add", 60, "north"), shared(60, "a", "b")),
        (("add", 60, "all"), shared(60, "a", "b", "c")),
    ],
)
def test_a_coming_event_moves_its_own_series_and_their_totals(fleet, calm, event, right):
    model = fitted(before(fleet, EVE), hierarchy=TREE, events=[Event(*HOURS, *event)])
    usual, made = means(calm), means(model)
    during = usual[DURING].assign(**right(usual[DURING])).eval("north = a + b\nall = north + c")
    # A giver's coming load is the median of its last weeks, and no forecast.
    exact = event[0] != "transfer-share"
    pd.testing.assert_frame_equal(
        made[DURING], during, rtol=0.01 if exact else 0.04, check_dtype=False
    )
    pd.testing.assert_frame_equal(made.drop(during.index), usual.drop(during.index), rtol=1e-3)
    for name in (name for name in during if not during[name].any()):
        assert not model[name].latest.quantile_grid[DURING].any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("earlier", "change", "event", "right"),
    [
        (("scale", 1.5, "north"), 1.5, ("scale", 0, "b"), lambda m: {"b": 0}),
        (
            ("scale", 1.5, "north"),
            1.5,
            ("transfer-share", 1, "b", "", "c"),
            lambda m: {"b": 0, "c": m["b"] + m["c"]},
        ),
        (("add", 0.1, "north"), 1, ("scale", 0.5, "all"), lambda m: {n: m[n] / 2 for n in "abc"}),
        (("add", 0.1, "a"), 1, ("scale", 0, "north"), lambda m: {"a": 0, "b": 0}),
    ],
)
def test_an_event_comes_on_top_of_a_lasting_one_at_another_level(
    fleet, earlier, change, event, right
):
    rows, lasting = before(fleet, EVE), Event("2025-05-01", None, *earlier)
    for name in "ab":
        rows = changed(rows, name, lasting.start, EVE, lambda load: change * load)
    usual, made = (
        means(fitted(rows, hierarchy=TREE, events=events))[DURING]
        for events in ([lasting], [lasting, Event(*HOURS, *event)])
    )
    during = usual.assign(**right(usual)).eval("north = a + b\nall = north + c")
    pd.testing.assert_frame_equal(made, during, rtol=0.04, check_dtype=False)


@pytest.mark.slow
def test_totals_go_back_when_their_event_ends_whichever_part_had_it(fleet, calm):
    rows = changed(before(fleet, EVE), "a", "2025-05-19", EVE, lambda load: load + 60)
    model = fitted(rows, hierarchy=TREE, events=[Event("2025-05-19", HOURS[0], "add", 60, "north")])
    above = (means(model) - means(calm))["north"]
    np.testing.assert_allclose(above, 60 * (np.arange(24) < 8), atol=8)


@pytest.mark.slow
def test_a_part_is_right_though_its_share_of_an_event_is_more_than_its_load(fleet, calm):
    rows = changed(before(fleet, EVE), "b", "2025-05-12", EVE, lambda load: load + 400)
    model = fitted(rows, hierarchy=TREE, events=[Event("2025-05-12", None, "add", 400, "north")])
    np.testing.assert_allclose(means(model)["a"].mean(), means(calm)["a"].mean(), rtol=0.1)


@pytest.mark.slow
def test_a_retired_part_has_no_share_of_what_is_added_to_its_total(fleet):
    rows = changed(before(fleet, EVE), "b", "2025-05-10", EVE, lambda load: np.nan)
    rows = changed(rows, "a", "2025-05-20", EVE, lambda load: load + 60)
    events = [
        Event("2025-05-10", None, "scale", 0, "b"),
        Event("2025-05-20", None, "add", 60, "north"),
    ]
    model = fitted(rows, hierarchy=TREE, events=events)
    assert not means(model)["b"].any() and not model["a"].repairs()
    assert model["north"].series.end == model["a"].series.end


@pytest.mark.slow
def test_a_total_that_never_exported_does_so_with_the_part_that_is_left(fleet):
    rows = changed(before(fleet, EVE), "a", "2025", EVE, lambda load: load - 100)
    model = fitted(rows, hierarchy=TREE, events=[Event(*HOURS, "scale", 0, "b")])
    a, north = (model[name].latest.quantiles([0.1, 0.9])[DURING] for name in ("a", "north"))
    assert north.max() < 0
    np.testing.assert_allclose(north, a, atol=3)


@pytest.mark.slow
def test_a_retired_part_needs_no_readings(fleet):
    rows = changed(before(fleet, EVE), "b", "2025-05-10", EVE, lambda load: np.nan)
    model = fitted(rows, hierarchy=TREE, events=[Event("2025-05-10", None, "scale", 0, "b")])
    pd.testing.assert_series_equal(readings(model, "north")[-100:], readings(model, "a")[-100:])


@pytest.mark.slow
def test_new_customers_of_one_part_leave_the_others_alone(fleet, calm):
    count = fleet["series"].map({"a": 100, "b": 5000, "c": 300})
    count *= 1 + ((fleet["series"] == "a") & (fleet["time"] >= EVE))
    model = fitted(before(fleet, EVE).assign(customers=count), hierarchy=TREE, per="customers")
    np.testing.assert_allclose(
        means(model)[list("abc")], means(calm)[list("abc")] * [2, 1, 1], 0.02
    )


@pytest.mark.slow
def test_a_part_is_off_on_every_sample_path(fleet):
    events = [Event(*HOURS, "scale", 0, "b")]
    rows = fitted(before(fleet, EVE), hierarchy=TREE, events=events).predict().scenarios(50)
    paths = {name: own.filter(like="path").to_numpy().T for name, own in rows.groupby("series")}
    assert not paths["b"][:, DURING].any() and paths["b"][:, :8].all()
    np.testing.assert_allclose(paths["north"][:, DURING], paths["a"][:, DURING], rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "value", "change"),
    [
        ("scale", 0, lambda load: 0 * load),
        ("scale", 0.5, lambda load: load / 2),
        ("add", 80, lambda load: load + 80),
        ("ignore", None, lambda load: 1.6 * load),
    ],
)
def test_a_past_event_of_a_part_teaches_its_totals_nothing(fleet, action, value, change):
    rows = changed(before(fleet, EVE), "b", "2025-05-28", EVE, change)
    events = [Event("2025-05-28", "2025-05-30", action, value, "b")]
    apart = means(fitted(rows, events=events))
    together = means(fitted(rows, hierarchy=TREE, events=events))
    np.testing.assert_allclose(together[list("abc")], apart, rtol=0.04)


@pytest.mark.slow
def test_the_commands_and_a_backtest_agree_with_python(fleet, cli):
    events = [Event("2025-05-29", None, "scale", 0.5, "b"), Event(*HOURS, "add", 60, "north")]
    fleet = changed(fleet, "b", "2025-05-29", "2026", lambda load: load / 2)
    model = fitted(before(fleet, EVE), hierarchy=TREE, events=events)
    model.save("ops.db#city")
    before(fleet, DAY)[fleet["time"] >= EVE].to_parquet("new.parquet")
    cli(
        "update",
        "ops.db#city",
        "new.parquet",
        "--now",
        DAY,
        "--out",
        "out",
        "--no-report",
        "--jobs",
        1,
    )
    model.update("new.parquet", now=DAY)
    pd.testing.assert_frame_equal(foreload.load("ops.db#city").issued(), model.issued())
    again = foreload.Forecaster(model.settings, known="temperature")
    replayed = by_series(foreload.backtest(fleet, again, start=EVE, end=DAY).to_frame())
    np.testing.assert_allclose(replayed, by_series(model.issued()), rtol=1e-4)


@pytest.mark.slow
def test_a_what_if_case_adds_up_and_each_part_gets_the_solar(fleet):
    events = [Event(*HOURS, "scale", 0, "b")]
    model = fitted(before(fleet, EVE), hierarchy=TREE, location="51,10", events=events)
    made = foreload.what_if(model, solar=20, warmer=-5)
    change = by_series(made.case.to_frame()) - by_series(made.base.to_frame())
    assert change["a"].min() < -2 and not change["b"][DURING].any()
    np.testing.assert_allclose(change["all"], change[list("abc")].sum(axis=1), atol=1e-6)


def test_an_outage_stops_what_was_added_before_it_and_not_what_comes_with_it(fleet):
    events = [
        Event("2025-05-01", None, "add", 5),
        Event(*HOURS, "add", 2),
        Event(*HOURS, "scale", 0),
    ]
    model = fitted(before(fleet, EVE).query("series == 'a'"), events=events)
    np.testing.assert_allclose(model["a"].latest.mean[DURING], 2)
