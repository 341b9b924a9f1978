import subprocess
import sys

import numpy as np
import pytest
from net_loads import location, metered, site
from scipy.stats import truncnorm

import foreload
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.generation.attribution import bounded_mean
from foreload.forecasting.generation.capacity import capacity_steps
from foreload.forecasting.generation.fit import fit_generation
from foreload.forecasting.generation.output import Generators
from foreload.forecasting.generation.panels import bearing


def found(frame, **options):
    [series] = foreload.read(frame, target="load")
    settings, rows = foreload.Settings(clean=False, **options), np.arange(len(frame))
    asof = AsOfData(series, settings, tuple(series.drivers), 0, len(frame))
    generation = fit_generation(asof, rows, series.readings)
    return generation, Generators(generation, asof).observed(rows)


def miss(output, truth):
    return np.abs(output - truth).mean() / truth.mean()


@pytest.mark.parametrize("azimuth", [130, 180, 230])
def test_an_irradiance_and_a_place_give_capacity_and_orientation(azimuth):
    frame = site(azimuth=azimuth)
    generation, output = found(metered(frame, "irradiance"), location=location())
    panels = generation.solar.panels
    assert generation.solar.capacity.sizes == pytest.approx([30], rel=0.12)
    assert bearing(panels.point, panels.turn) == pytest.approx(azimuth, abs=15)
    assert panels.limit == 1 and generation.wind is None
    assert miss(output.solar, frame["solar_kw"]) < 0.1


@pytest.mark.parametrize("zone", ["Europe/Zurich", "Australia/Sydney"])
def test_without_place_or_weather_the_readings_show_the_sun(zone):
    solar = found(metered(site(140, zone)))[0].solar
    latitude, longitude = map(float, location(zone).split(","))
    assert solar.panels.point.latitude == pytest.approx(latitude, abs=12)
    assert solar.panels.point.longitude == pytest.approx(longitude, abs=5)
    assert solar.capacity.sizes == pytest.approx([30], rel=0.15)


@pytest.mark.parametrize("weather", [(), ("irradiance",)])
def test_an_inverter_that_clips_is_found(weather):
    solar = found(metered(site(140, clips=16), *weather), location=location())[0].solar
    assert solar.capacity.sizes[-1] * solar.panels.limit == pytest.approx(16, rel=0.1)


@pytest.mark.parametrize("weather", [(), ("irradiance",)])
def test_added_panels_are_dated(weather):
    frame = site(140, solar=np.repeat([20.0, 40.0], 70 * 24))
    capacity = found(metered(frame, *weather), location=location())[0].solar.capacity
    assert capacity.sizes == pytest.approx([20, 40], rel=0.15)
    assert capacity.days[1] - capacity.days[0] == pytest.approx(70, abs=7)


def test_slow_growth_is_followed_and_a_steady_capacity_is_one_number():
    days, rng = np.arange(1100.0), np.random.default_rng(0)
    unit, noise = rng.standard_normal((2, len(days)))
    growing = capacity_steps(days, unit, (10 + 2 * days / 1100) * unit + 2 * noise)
    assert growing.at(days[[90, -90]]) == pytest.approx([10.2, 11.8], abs=0.3)
    assert capacity_steps(days, unit, 10 * unit + 2 * noise).sizes == pytest.approx([10], abs=0.2)


def test_wind_goes_through_a_power_curve_though_its_feed_is_hours_early():
    frame = site(wind=20)
    early = frame.assign(**{c: np.roll(frame[c], -3) for c in ("irradiance", "wind_speed")})
    generation, output = found(metered(early, "irradiance", "wind_speed"))
    assert generation.wind.capacity.sizes == pytest.approx([20], rel=0.1)
    assert miss(output.wind, frame["wind_kw"]) < 0.15
    assert miss(output.solar, frame["solar_kw"]) < 0.15


def test_a_meter_that_counts_export_as_positive_has_a_negative_capacity():
    frame = site()
    _, output = found(metered(frame.assign(load=-frame["load"]), "irradiance"))
    assert miss(-output.solar, frame["solar_kw"]) < 0.1


LOADS_WITHOUT = {
    "shop": lambda f: f["load"],
    "street lights": lambda f: 1 + 10 * (f["irradiance"] < 20) + 0.05 * f["load"],
    "cooling in the sun": lambda f: f["load"] + f["irradiance"] / 100,
    "night storage": lambda f: 0.2 * f["load"] + f["wind_speed"] * (f["time"].dt.hour < 6),
}


@pytest.mark.parametrize("kind", LOADS_WITHOUT)
@pytest.mark.parametrize("weather", [(), ("irradiance", "wind_speed")])
def test_nothing_is_found_where_there_is_nothing(kind, weather):
    frame = site(solar=0)
    frame = frame.assign(load=LOADS_WITHOUT[kind](frame))
    assert not found(metered(frame, *weather), location=location())[0]


def test_a_meter_that_hides_its_exports_is_not_split():
    frame = site()
    assert not found(metered(frame.assign(load=frame["load"].clip(lower=0)), "irradiance"))[0]


def test_a_bounded_mean_is_that_of_the_truncated_normal():
    mean, spread = (np.ravel(own) for own in np.meshgrid([-30, -1, 2, 5, 9, 60], [0.5, 3, 40]))
    right = truncnorm(-mean / spread, (6 - mean) / spread, mean, spread)
    ours = bounded_mean(mean, spread, np.full(len(mean), 6.0))
    np.testing.assert_allclose(ours, right.stats(), atol=1e-4)


def test_a_gale_behind_turbines_is_no_event():
    frame = site(solar=0)
    speed = frame["wind_speed"].clip(upper=8).mask(frame.index.isin(range(1200, 1230)), 16)
    frame = frame.assign(wind_speed=speed, load=frame["load"] - 0.02 * speed.clip(upper=12) ** 3)

    def events(*weather):
        [series] = foreload.read(metered(frame, *weather), target="load")
        repairs = foreload.SeriesModel(series, foreload.Settings()).repairs()
        return [r for r in repairs if r.kind == "under way" and 1190 < r.start < 1230]

    assert events() and not events("wind_speed")


@pytest.mark.slow
def test_a_load_without_generation_does_not_wait_for_pvlib():
    code = (
        "import sys, foreload; foreload.Forecaster(effort='fast').fit(foreload.example('water'));"
        "sys.exit('pvlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(("place", "weather"), [("8.1,47.4", ()), ("-47.4,8.1", ("irradiance",))])
def test_a_location_that_is_swapped_or_has_lost_a_sign_puts_no_sun_in_the_night(place, weather):
    frame = site()
    generation, output = found(metered(frame, *weather), location=place)
    assert generation.solar.panels.point.latitude == pytest.approx(47.4, abs=12)
    assert output.solar[frame["solar_kw"] == 0].max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("place", "weather", "sign"),
    [
        ("8.1,47.4", (), "a latitude near"),
        ("-47.4,8.1", ("irradiance",), "a latitude near"),
        ("47.4,-82", ("irradiance",), "6 hours early"),
        ("47.4,8.1", (), None),
        ("47.4,8.1", ("irradiance",), None),
    ],
)
def test_a_location_that_the_sun_does_not_bear_out_is_named(place, weather, sign):
    model = foreload.Forecaster(location=place, effort="fast", target="load")
    notes = {note.code: note for note in model.fit(metered(site(), *weather)).assumptions()}
    assert sign in notes["location-unfit"] if sign else "location-unfit" not in notes
    assert "The location alone fetches none" in notes["no-weather-forecast"]
