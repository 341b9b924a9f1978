from functools import cache

import numpy as np
import pandas as pd
import pytest
from net_loads import location, metered, site

import foreload
from foreload.explain import split_load

WEATHER = ("irradiance", "wind_speed")


@cache
def fitted(*weather, solar=30.0, wind=0.0, minutes=60, unit="kW", placed=True):
    frame = site(minutes=minutes, solar=solar, wind=wind)
    per_interval = minutes / 60 if unit == "kWh" else 1
    load = (frame["load"] * per_interval).mask(frame.index >= len(frame) - 2880 // minutes)
    options = {"location": location() if placed else None, "unit": unit, "effort": "fast"}
    rows = metered(frame.assign(load=load), *weather)
    return frame, foreload.Forecaster(target="load", **options).fit(rows)


@pytest.mark.slow
@pytest.mark.parametrize(("weather", "wind"), [((), 0.0), (WEATHER, 20.0)])
def test_the_components_are_near_the_truth_and_add_up(weather, wind):
    frame, model = fitted(*weather, wind=wind)
    rows = foreload.components(model)
    assert list(rows) == ["series", "time", "net", "gross", "solar", "wind"]
    assert rows["time"].tolist() == frame["time"].tolist()
    np.testing.assert_allclose(rows["net"], [*frame["load"][:-48], *model.predict()[None].mean])
    np.testing.assert_allclose(rows["net"], rows["gross"] - rows["solar"] - rows["wind"], atol=1e-9)
    for source in ("solar", "wind"):
        truth = frame[f"{source}_kw"]
        assert (rows[source] - truth)[:-48].abs().mean() <= 0.15 * truth.mean()
    assert (rows["solar"] >= 0).all() and not rows["solar"][rows["time"].dt.hour < 4].any()


def test_capacity_is_not_dated_before_the_first_reading():
    frame, model = fitted("irradiance", placed=False)
    assert split_load(model).installed["since"].tolist() == [frame["time"][0]]


def test_a_load_without_generation_is_all_gross():
    _, model = fitted(solar=0.0)
    rows = foreload.components(model)
    assert rows["gross"].equals(rows["net"]) and not rows[["solar", "wind"]].to_numpy().any()
    assert (
        foreload.explain.explain(model, ["generation"]).missing["generation"].code
        == "no-generation"
    )


@pytest.mark.slow
def test_capacity_is_a_power_where_readings_are_energy():
    _, model = fitted(minutes=30, unit="kWh")
    split = split_load(model)
    assert split.rating_unit == "kW"
    assert split.installed["capacity"].tolist() == pytest.approx([30], rel=0.15)
    case = foreload.what_if(model, solar=split.installed["capacity"][0])
    assert case.description.endswith(" kW more solar capacity")
    added = case.base[None].mean - case.case[None].mean
    np.testing.assert_allclose(added, split.components["solar"][-96:], atol=1e-6)


def test_the_commands_write_the_components_and_name_the_capacity(cli, tmp_path):
    _, model = fitted(*WEATHER, wind=20.0)
    model.save(tmp_path / "model.foreload")
    said = cli("components", "model.foreload", "--out", "parts.csv").stdout
    assert "kW of solar" in said and "kW of wind" in said
    written = pd.read_csv(tmp_path / "parts.csv")
    np.testing.assert_allclose(written["solar"], foreload.components(model)["solar"], rtol=1e-4)
    cli("explain", "model.foreload", "--only", "generation")
    assert pd.read_csv(tmp_path / "explain_generation.csv")["source"].tolist() == ["solar", "wind"]
    assert "Behind the meter" in (tmp_path / "explain.html").read_text()


@pytest.mark.one_quick_case
@pytest.mark.parametrize("solar", [0.0, 30.0])
def test_more_solar_takes_off_what_such_panels_give(solar):
    _, model = fitted("irradiance", solar=solar)
    case, truth = foreload.what_if(model, solar=15), site(solar=15)["solar_kw"][-48:].to_numpy()
    base, more = case.base[None], case.case[None]
    assert np.abs(base.mean - more.mean - truth).mean() < 0.15 * truth.mean()
    assert (more.quantile_grid <= base.quantile_grid + 1e-9).all()
    assert (np.diff(more.quantile_grid) >= 0).all()


def test_more_solar_without_weather_widens_the_day_and_not_the_night():
    case = foreload.what_if(fitted(solar=0.0)[1], solar=30)
    base, more = (forecast.to_frame() for forecast in (case.base, case.case))
    wider, hour = (
        (more["q0.9"] - more["q0.1"]) / (base["q0.9"] - base["q0.1"]),
        base["time"].dt.hour,
    )
    assert np.allclose(wider[hour < 4], 1) and (wider[hour == 13] > 5).all()
    assert more["q0.1"].min() < 0


def test_more_solar_needs_to_know_the_sun():
    with pytest.raises(foreload.InputError, match="`location`"):
        foreload.what_if(fitted(solar=0.0, placed=False)[1], solar=30)


def test_growth_is_that_of_the_gross_load():
    frame, model = fitted("irradiance", solar=30.0)
    case = foreload.what_if(model, growth=50)
    gross = (frame["load"] + frame["solar_kw"])[-48:]
    assert np.abs(case.case[None].mean - case.base[None].mean - gross / 2).mean() < 0.5


@pytest.mark.slow
def test_so_it_is_with_the_network_alone_whose_new_panels_stand_as_the_old():
    frame = fitted("irradiance", solar=30.0)[0]
    rows = metered(frame.assign(load=frame["load"][:-48]), "irradiance")
    model = foreload.Forecaster(target="load", horizon="48h", models="narx-fleet").fit(rows)
    [capacity] = split_load(model).installed["capacity"]
    for case, right in (
        ({"growth": 50}, (frame["load"] + frame["solar_kw"]) / 2),
        ({"solar": capacity}, -frame["solar_kw"]),
    ):
        made = foreload.what_if(model, **case)
        assert np.abs(made.case[None].mean - made.base[None].mean - right[-48:]).mean() < 0.5


@pytest.mark.slow
def test_growth_leaves_the_uncertainty_of_solar_as_it_is():
    case = foreload.what_if(fitted()[1], growth=100)
    base, more = (forecast.to_frame() for forecast in (case.base, case.case))
    wider, hour = (
        (more["q0.9"] - more["q0.1"]) / (base["q0.9"] - base["q0.1"]),
        base["time"].dt.hour,
    )
    assert np.allclose(wider[hour < 4], 2) and (wider[hour == 13] < 1.2).all()


@pytest.mark.slow
def test_without_a_weather_forecast_the_gross_load_ahead_stays_the_usual_one():
    frame = site(wind=20.0)
    rows = metered(frame, *WEATHER)[:-48]
    model = foreload.Forecaster(target="load", effort="fast", horizon="2d").fit(rows)
    gross = frame["load"] + frame["solar_kw"] + frame["wind_kw"]
    assert (foreload.components(model)["gross"] - gross)[-48:].abs().mean() < 1


def test_more_solar_gives_nothing_in_a_planned_outage():
    outage = {"start": "2024-04-09 10:00", "end": "2024-04-09 16:00", "action": "scale", "value": 0}
    options = {"location": location(), "effort": "fast", "events": pd.DataFrame([outage])}
    model = foreload.Forecaster(target="load", **options).fit(metered(site(solar=0.0))[:-48])
    case = foreload.what_if(model, solar=15)
    base, more = case.base[None], case.case[None]
    off = base.mean == 0
    assert off.sum() == 6 and not more.quantile_grid[off].any()
    assert (base.mean - more.mean).max() > 3


def test_the_first_capacity_dates_from_the_first_reading():
    frame, model = fitted("irradiance", solar=30.0)
    assert split_load(model).installed["since"].tolist() == [frame["time"][0]]


def test_months_ahead_growth_and_more_solar_follow_the_components():
    options = {"location": location(), "effort": "fast", "horizon": "60d"}
    model = foreload.Forecaster(target="load", **options).fit(metered(site(), "irradiance"))
    split = split_load(model)
    case = foreload.what_if(model, growth=10, solar=split.installed["capacity"][0])
    rows = split.components[-len(case.base[None].mean) :]
    change = case.case[None].mean - case.base[None].mean
    np.testing.assert_allclose(change, 0.1 * rows["gross"] - rows["solar"], atol=0.05)


def test_weather_given_for_one_day_leaves_the_next_its_own_forecast():
    frame, model = fitted("irradiance", solar=30.0)
    dark = frame[["time"]][-48:-24].assign(irradiance=0.0)
    case = foreload.what_if(model, weather=dark)
    change = case.case[None].mean - case.base[None].mean
    assert change[:24].max() > 10 and np.abs(change[24:]).max() < 0.5
