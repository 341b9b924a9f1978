"""Plans for simulated feeders, against what the simulation is known to do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

import foreload
from foreload import Event, InputError, ShortHistoryError

slow = pytest.mark.slow


def feeder(years=3, seed=0, **options):
    """Hourly, up to the end of 2024."""
    start = pd.Timestamp(2025 - years, 1, 1)
    days = (pd.Timestamp(2025, 1, 1) - start).days
    options = {"start": str(start.date()), "country": None} | options
    return foreload.simulate_feeder(days, 60, seed, None, **options).frame


def model_of(frame, **options):
    return fitted(frame, **{"horizon": "1mo", "unit": "MW"} | options)


def peaks(plan, one_in=2, column="peak", series=None):
    rows = plan[series].peaks
    return rows[rows["one_in"] == one_in][column].to_numpy()


def yearly(plan, series=None):
    return plan[series].history.query("season == 'year'").set_index("year")


def codes(plan):
    return {note.code for note in plan[None].notes}


def additions(*rows):
    return pd.DataFrame(rows, columns=["year", "kind", "size", "series"][: len(rows[0])])


@pytest.fixture(scope="module")
def frame():
    """Three years of readings, and twelve of weather."""
    frame = feeder(12)
    return frame.assign(load=frame["load"].where(frame["time"].dt.year >= 2022))


@pytest.fixture(scope="module")
def model(frame):
    return model_of(frame)


@pytest.fixture(scope="module")
def flat(model):
    return foreload.plan(model, years=3, growth=0, rating=14.2)


@pytest.fixture(scope="module")
def truth():
    frame = feeder(100, seed=1)
    return frame["load"].groupby(frame["time"].dt.year)


def test_peaks_hours_and_energy_are_those_of_a_hundred_true_years(flat, truth):
    rows, years = flat.to_frame(), flat.years()
    assert list(rows.columns[:4]) == ["series", "year", "one_in", "peak"]
    assert list(years["year"]) == [2025, 2026, 2027]
    assert flat[None].weather_years == pytest.approx(12, abs=0.1)
    for one_in in (2, 10, 20):
        assert peaks(flat, one_in) == pytest.approx(truth.max().quantile(1 - 1 / one_in), rel=0.02)
    assert not rows["export_peak"].any()
    excess = (truth.obj - 14.2).clip(0)
    assert years["chance"][0] == pytest.approx((truth.max() > 14.2).mean(), abs=0.2)
    assert years["hours_above"][0] == pytest.approx((excess > 0).sum() / 100, rel=0.6)
    assert years["energy_above"][0] == pytest.approx(excess.sum() / 100, rel=0.7)
    assert years["energy"][0] == pytest.approx(truth.sum().mean(), rel=0.01)
    curve = flat.duration().query("year == 2025 and 20 < hours < 8700")
    true_curve = truth.obj.quantile(1 - curve["hours"] / 8760)
    assert curve["load"].to_numpy() == pytest.approx(true_curve.to_numpy(), rel=0.03)


def test_the_history_is_as_measured_and_steadier_in_normal_weather(flat, frame):
    past, read = yearly(flat), frame.dropna().set_index("time")["load"]
    assert list(past["measured_peak"]) == list(read.groupby(read.index.year).max())
    assert list(past["measured_energy"]) == pytest.approx(list(read.resample("YS").sum()), rel=1e-3)
    assert past["normal_peak"].std() < past["measured_peak"].std() / 2
    winter = flat.history().set_index(["year", "season"]).loc[2023, "Dec-Feb"]
    assert winter["measured_peak"] == read["2022-12":"2023-02"].max()
    part = flat.history().set_index(["year", "season"]).loc[2022, "Dec-Feb"]
    assert part["normal_energy"] == pytest.approx(part["measured_energy"], rel=0.05)


def test_growth_compounds_and_the_rating_falls_due_when_the_rare_peak_passes_it(model, flat):
    growth = pd.DataFrame({"year": [2025, 2027], "growth": [4, 10]})
    plan = foreload.plan(model, years=3, growth=growth, rating=16)
    assert peaks(plan) / peaks(flat) == pytest.approx(1.04**0.5 * np.array([1, 1.04, 1.144]), 2e-3)
    assert plan[None].due == 2025 + np.flatnonzero(peaks(plan, 10) > 16)[0] == 2027


def test_each_addition_has_its_own_shape(model, flat):
    shapes = pd.DataFrame({"hour": range(24), "night": [hour in (2, 3) for hour in range(24)]}) * 1
    rows = additions((2025, "night", 1), (2026, "heat pumps", 2), (2027, "solar", 30))
    plan = foreload.plan(model, years=3, growth=0, additions=rows, shapes=shapes, location="51,0")
    rise, energy = peaks(plan) - peaks(flat), (plan.years()["energy"] - flat.years()["energy"])
    assert rise[0] == pytest.approx(0, abs=0.01)
    assert energy[0] == pytest.approx(2 * 365)
    assert 1.4 < rise[1] < 2.1
    assert peaks(plan, 20)[1] - peaks(flat, 20)[1] > rise[1] + 0.2  # More in harder winters.
    assert 800 < (energy[1] - energy[2]) / 30 < 1300  # Full-load hours of panels at 51° north.
    exports = peaks(plan, column="export_peak")
    assert not exports[:2].any() and 17 < exports[2] < 25
    assert rise[2] == pytest.approx(rise[1], abs=0.3)
    assert any("heat-pumps of 2" in note and "MW from 2027" in note for note in plan.notes)


@slow
def test_a_customer_peaks_with_the_load_and_chargers_at_their_own_hours(model, flat):
    rows = additions(
        (2025, "customer", 1), (2026, "work-chargers", 0.2), (2027, "home-chargers", 2)
    )
    plan = foreload.plan(model, years=3, growth=0, additions=rows)
    rises = np.diff(peaks(plan) - peaks(flat), prepend=0)
    assert rises[0] == pytest.approx(1, abs=0.03) and rises[1] < 0.15 and 1.5 < rises[2] <= 2


@slow
def test_the_fitted_trend_is_that_of_the_peaks_where_solar_lowers_the_mean():
    frame = feeder(4, solar_mw=0)
    age = np.linspace(0, 4, len(frame))
    frame["load"] = frame["load"] * 1.03**age - (8 + 2 * age) * frame["sunshine"] / 1000
    model = model_of(frame)
    plan = foreload.plan(model, years=3, rating=pd.DataFrame({"rating": [99], "export_rating": 1}))
    assert peaks(plan)[2] / peaks(plan)[0] == pytest.approx(1.03**2, abs=0.025)
    assert np.diff(peaks(plan, column="export_peak")).min() > 0.3
    assert plan[None].due == 2025 and plan.years()["export_chance"][0] > 0.99
    past = yearly(plan)
    assert list(past["normal_energy"]) == pytest.approx(list(past["measured_energy"]), rel=0.04)
    on_top = foreload.plan(model, years=3, growth=2, on_trend=True)
    assert peaks(on_top)[2] / peaks(plan)[2] == pytest.approx(1.02**2.5, rel=2e-3)


@slow
@pytest.mark.parametrize("columns", [["temperature", "sunshine"], ["temperature"]])
@pytest.mark.parametrize(("plant", "pace"), [(12, 0), (0, 3)])
def test_steady_solar_is_carried_on_and_a_single_plant_is_not(plant, pace, columns):
    frame = feeder(4, solar_mw=0)
    age, sun = np.linspace(0, 4, len(frame)), frame["sunshine"] / 1000
    net = frame["load"] - (3 + pace * age + plant * (age > 2.3)) * sun
    plan = foreload.plan(model_of(frame[["time", *columns]].assign(load=net)), years=6)
    for ahead in (0, 5):
        true = frame["load"] - (3 + pace * (4.5 + ahead) + plant) * sun
        true = true.groupby(frame["time"].dt.year)
        exports = peaks(plan, column="export_peak")
        assert exports[ahead] == pytest.approx(-true.min().median(), rel=0.15, abs=1)
        assert peaks(plan)[ahead] == pytest.approx(true.max().median(), rel=0.04)
    found = codes(plan) & {"new-plant", "generation-trend"}
    assert found == {"new-plant" if plant else "generation-trend"}


def test_slips_in_the_tables_are_named_or_refused(model):
    plan = foreload.plan(model, years=1, rating=17000, additions=additions((2023, "constant", 1)))
    assert {"out-of-scale", "addition-in-the-past"} <= codes(plan)
    with pytest.raises(InputError, match="none for 2025"):
        foreload.plan(model, rating=pd.DataFrame({"year": [2030], "rating": 30}))
    with pytest.raises(InputError, match="is in MW"):
        foreload.plan(model, rating=17000, unit="kW")


@slow
def test_a_total_follows_the_growth_of_a_smaller_total():
    frame = feeder(2)
    fleet = pd.concat(frame.assign(series=name) for name in "abc")
    model = model_of(fleet, hierarchy={"all": ["two", "c"], "two": ["a", "b"]})
    growth = pd.DataFrame({"series": ["two", "c"], "growth": [6, 0]})
    plan = foreload.plan(model, years=1, growth=growth, series="all")
    assert plan["all"].years["growth"][0] == pytest.approx(4, abs=0.05)


@slow
def test_transfers_outages_and_steps_are_taken_out():
    frame = feeder().set_index("time")
    calm = foreload.plan(model_of(frame.reset_index()), years=1)
    frame.loc[:"2023-05-09 09:00", "load"] *= 0.7
    frame.loc["2024-03-05 08:00":"2024-03-05 20:00", "load"] += 8
    frame.loc["2024-07-01":"2024-07-03", "load"] = 0.0
    frame.loc["2024-10-07":"2024-10-20", "load"] += 6
    events = [Event("2024-10-07", "2024-10-20", "add", 6), Event("2026-01-01", None, "add", 2)]
    plan = foreload.plan(model_of(frame.reset_index(), events=events), years=2)
    assert peaks(plan) == pytest.approx(peaks(calm)[0] + np.array([0, 2]), rel=0.025)
    assert abs(plan[None].trend) < 0.01
    assert yearly(plan)["measured_peak"][2024] > 18
    for figure in ("adjusted_peak", "adjusted_energy"):
        assert list(yearly(plan)[figure]) == pytest.approx(list(yearly(calm)[figure]), rel=0.025)
    assert {"plan-step", "peak-left-out", "few-weather-years"} <= codes(plan)


@slow
def test_a_transfer_of_ten_weeks_over_the_peak_is_found_unnamed(frame, flat):
    over = frame["time"].between("2022-12-06 09:00", "2023-02-14 14:00")
    model = model_of(frame.assign(load=frame["load"] + 4 * over))
    plan = foreload.plan(model, years=3, growth=0)
    assert peaks(plan, 10) == pytest.approx(peaks(flat, 10), rel=0.02)
    assert codes(plan) & {"plan-transfer", "plan-step"} == {"plan-transfer"}


@slow
def test_a_heat_wave_that_was_judged_a_step_stays_in_the_plan():
    made = foreload.simulate_feeder(2192, 60, 30, None, start="2019-01-01", country=None)
    load = made.frame["load"] - made.truth["heating"] + 2 * made.truth["cooling"]
    plan = foreload.plan(model_of(made.frame.assign(load=load)), years=1)
    past = yearly(plan)
    assert list(past["adjusted_peak"]) == pytest.approx(list(past["measured_peak"]), rel=0.005)
    assert "plan-step" not in codes(plan)


@slow
def test_a_total_has_its_own_peak_and_takes_in_what_is_said_of_its_parts():
    winter, summer = feeder(2), feeder(2, seed=1)
    summer["load"] = 20 - winter["load"]
    summer["load"] += np.random.default_rng(0).normal(0, 0.2, len(summer))
    summer["temperature"], summer["sunshine"] = winter["temperature"], winter["sunshine"]
    parts = {"a": winter, "b": summer, "new": winter.tail(2000)}
    fleet = pd.concat(frame.assign(series=name) for name, frame in parts.items())
    event = Event("2027-01-01", None, "add", 1, "b")
    model = model_of(fleet, hierarchy={"both": ["a", "b"]}, events=[event])
    plan = foreload.plan(
        model,
        years=3,
        growth=0,
        additions=additions((2026, "constant", 3, "a")),
        rating=pd.DataFrame({"series": ["a", "b", "both"], "rating": [16, 30, 10]}),
    )
    assert plan.failures["new"].code == "short-history"
    assert np.diff(peaks(plan, series="both")) == pytest.approx([3, 1], abs=0.05)
    together = plan.coincidence().query("one_in == 2").iloc[0]
    assert together["sum_of_parts"] == peaks(plan, series="a")[0] + peaks(plan, series="b")[0]
    assert together["peak"] == pytest.approx(20.8, abs=0.5) and together["factor"] < 0.75
    ranking = plan.ranking()
    assert list(ranking["series"]) == ["both", "a", "b"]
    assert list(ranking["due"].fillna(0)) == [2025, 2026, 0]
    growth = pd.DataFrame({"series": ["a", "b"], "growth": [10, 0]})
    total = foreload.plan(model, years=2, growth=growth, series="both")
    assert 4 < total["both"].years["growth"][1] < 6


@slow
def test_a_day_ahead_model_of_amounts_without_weather_is_planned_in_rates(truth):
    frame = feeder(5)[["time", "load"]].set_index("time").resample("2h").sum().reset_index()
    plan = foreload.plan(model_of(frame, unit="MWh", horizon="24h"), years=1)
    assert (plan[None].unit, plan[None].energy_unit) == ("MW", "MWh")
    assert peaks(plan) == pytest.approx(truth.max().median(), rel=0.05)
    assert plan.years()["energy"][0] == pytest.approx(truth.sum().mean(), rel=0.03)
    assert {"plan-without-weather", "coarse-peaks"} <= codes(plan)


@slow
@pytest.mark.parametrize(("kind", "need"), [("solar", "location"), ("heat-pumps", "temperature")])
def test_an_addition_is_refused_without_what_shapes_it(kind, need):
    model = model_of(feeder(1, solar_mw=0)[["time", "load"]])
    with pytest.raises(InputError, match=need):
        foreload.plan(model, additions=additions((2025, kind, 1)))


def test_a_history_that_cannot_carry_a_plan_is_refused():
    with pytest.raises(ShortHistoryError, match="too few in January"):
        foreload.plan(model_of(hourly()))
    months = feeder().resample("MS", on="time").mean().reset_index()
    with pytest.raises(InputError, match="hides its peaks"):
        foreload.plan(model_of(months, horizon="1y"))


@slow
def test_the_command_writes_the_tables_and_the_page(cli, model, flat):
    model.save("m.foreload")
    options = "--years", 3, "--growth", 0, "--out", "out"
    said = cli("plan", "m.foreload", "--rating", 14.2, *options).stdout
    assert "first above 10% in 2025" in said
    written = pd.read_csv("out/plan.csv")
    assert list(written["peak"]) == pytest.approx(list(flat.to_frame()["peak"]), rel=1e-5)
    assert len(pd.read_csv("out/plan_ranking.csv")) == 1
    assert "Load duration curve" in Path("out/plan.html").read_text()
    cli("plan", "m.foreload", "--one-in", "5,50", *options)
    assert set(pd.read_csv("out/plan.csv")["one_in"]) == {5, 50}
    assert pd.read_csv("out/plan_ranking.csv").empty
