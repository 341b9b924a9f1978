"""Plans of models that fetch their weather, against the stand-in for Open-Meteo."""

import time

import numpy as np
import pandas as pd
import pytest
import weather_service as stand_in
from fastapi.testclient import TestClient

import foreload
from foreload.server.app import create_app
from foreload.server.settings import TOKEN_VARIABLE, ServerSettings
from foreload.weather.cache import Cache
from foreload.weather.locations import Point
from foreload.weather.open_meteo import FREE_LIMITS, OpenMeteo
from foreload.weather.quota import Quota

pytestmark = pytest.mark.slow

HOT_YEARS, HOTTER_BY = range(1996, 2024, 2), 10


@pytest.fixture
def service(weather_service, monkeypatch):
    """Every other year before the readings has a heat wave, which adds 15 to the load."""

    def observed(name, times, latitude):
        hot = times.year.isin(HOT_YEARS) & (times.month == 7) & (name == "temperature_2m")
        return stand_in.actual(name, times, latitude) + HOTTER_BY * hot

    monkeypatch.setattr(stand_in, "observed", observed)
    return weather_service


def fitted(service, readings=None, location="52.09,5.12", **options):
    options |= {"horizon": "1mo", "effort": "fast", "timezone": "Europe/Amsterdam"}
    model = foreload.Forecaster(location=location, weather_from="open-meteo", **options)
    model.fit(stand_in.meter(400) if readings is None else readings)
    service.kinds()
    return model


def planned(model, **options):
    return foreload.plan(model, years=1, growth=0, **options)


def notes(plan, series=None):
    return {note.code: note for note in plan[series].notes}


def years_of(plan, series=None):
    return notes(plan, series)["weather-years"].fields["years"]


def test_older_years_give_the_plan_that_they_give_from_a_file(service):
    model = fitted(service)
    before = model["load"].series
    plan = planned(model, weather_years=12)
    assert years_of(plan) == 12
    assert model["load"].series is before

    hours = pd.date_range("2013-06-01", "2025-06-02", freq="h", tz="UTC")
    weather = pd.DataFrame({"time": hours})
    weather["temperature"] = stand_in.observed("temperature_2m", hours, 52.09)
    given = foreload.Forecaster(horizon="1mo", effort="fast", timezone="Europe/Amsterdam")
    expected = planned(given.fit(stand_in.meter(400), weather=weather)).to_frame()["peak"]
    np.testing.assert_allclose(plan.to_frame()["peak"], expected, rtol=0.01)
    assert expected[1] > planned(model, weather_years=0).to_frame()["peak"][1] + 3


def test_thirty_years_are_fetched_once_credited_and_not_saved(service, cli, tmp_path):
    fitted(service, weather_url=f"{service.url}/own").save(path := tmp_path / "m.foreload")
    saved, words = path.read_bytes(), ("plan", path, "--years", 1, "--out", "out")
    assert "--weather-url" in cli(*words).stderr
    words += ("--weather-url", f"{service.url}/own")
    cli(*words, "--weather-years", 0)
    assert not service.requests
    assert "30 years of weather" in cli(*words).stderr
    assert {request.host for request in service.requests} == {"own"}
    assert service.kinds() == ["archive"] * 3
    assert 'href="https://open-meteo.com/"' in (tmp_path / "out/plan.html").read_text("utf-8")
    service.fault = "down"
    assert "30 years of weather" in cli(*words).stderr
    assert not service.requests
    assert path.read_bytes() == saved


@pytest.mark.parametrize("fault", ["down", "quota", "nulls", "not installed"])
def test_without_the_provider_a_plan_rests_on_the_models_own_weather(service, fault):
    model = fitted(service)
    own = planned(model, weather_years=0)
    service.fault = fault
    if fault == "not installed":
        object.__setattr__(model.settings, "weather_from", "elsewhere")
    plan = planned(model)
    pd.testing.assert_frame_equal(plan.to_frame(), own.to_frame())
    assert any("Could not get older weather" in doubt for doubt in plan.doubts)
    assert len(service.requests) <= 3


def test_a_plan_uses_the_years_that_came_and_the_next_asks_for_the_rest(service, monkeypatch):
    model = fitted(service)
    with monkeypatch.context() as patch:
        patch.setattr(service, "fault_for", lambda _: "quota" if service.requests[1:] else None)
        plan = planned(model, weather_years=15)
    assert (years_of(plan), len(service.kinds())) == (11, 2)
    assert "all the older weather" in notes(plan)["weather-unavailable"]
    assert (years_of(planned(model, weather_years=15)), len(service.kinds())) == (15, 1)


def test_a_fleet_asks_once_for_each_place_and_not_for_a_series_that_is_refused(service):
    meters = {"a": 400, "b": 400, "young": 60}
    readings = pd.concat(stand_in.meter(days).assign(series=n) for n, days in meters.items())
    places = pd.DataFrame({"series": ["young"], "latitude": 40, "longitude": 0})
    plan = planned(fitted(service, readings, "52.09,5.12; 53,8", locations=places), weather_years=6)
    assert [years_of(plan, name) for name in "ab"] == [6, 6]
    assert list(plan.failures) == ["young"]
    assert [request.query["latitude"] for request in service.requests] == ["52.09", "53"]


def test_older_weather_leaves_calls_for_the_next_forecast(service):
    model = fitted(service)
    service.advance("2D")
    Quota(FREE_LIMITS, Cache("open-meteo", None)).spend(3950)
    service.advance("2min")
    assert "limit on calls" in notes(planned(model))["weather-unavailable"]
    list(OpenMeteo().forecast([Point(52.09, 5.12)]))
    assert service.kinds() == ["forecast"]


def test_the_server_plans_with_its_own_address(service, tmp_path, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    url = f"{service.url}/own"
    (tmp_path / "models").mkdir()
    fitted(service, weather_url=url).save(tmp_path / "models/m.foreload")
    app = create_app(tmp_path / "models", ServerSettings(weather_url=url))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        route, form = "/api/models/m/analyses/plan", {"years": 1, "weather_years": 6}
        assert client.post(route, data=form | {"weather_url": service.url}).is_client_error
        job = client.post(route, data=form).json()
        while job["state"] in ("queued", "running"):
            time.sleep(0.05)
            job = client.get(f"/api/analyses/{job['id']}").json()
        assert "6 years of weather" in client.get(f"/api/analyses/{job['id']}/result/0").text
    assert [request.host for request in service.requests] == ["own"]
