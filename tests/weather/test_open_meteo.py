"""The provider against a stand-in that follows the service's documentation."""

import logging
import os
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from weather_service import DAY, HOUR, PUBLISHED_AFTER, actual, forecast

from foreload.errors import InputError
from foreload.weather import Point, WeatherError, client
from foreload.weather.open_meteo import KEY_VARIABLE, OWN_SERVER_KEY_VARIABLE, OpenMeteo
from foreload.weather.provider import VARIABLES
from foreload.weather.registry import server_url

HERE, KEY = Point(52.09, 5.12), "k3y-of-a-subscriber"
MAY = date(2025, 5, 1), date(2025, 5, 10)


def test_sums_and_means_move_to_the_hour_that_they_describe(weather_service):
    [frame] = OpenMeteo(weather_service.url).history([HERE], *MAY)
    hours = pd.date_range("2025-05-01", "2025-05-10 23:00", freq="h", tz="UTC")
    frame = frame.loc[hours]
    assert (frame["temperature"] == actual("temperature_2m", hours)).all()
    assert (frame["radiation"] == actual("shortwave_radiation", hours + HOUR)).all()
    assert (frame["precipitation"] == actual("precipitation", hours + HOUR)).all()
    assert np.allclose(frame["wind_speed"], actual("wind_speed_10m", hours) / 3.6, atol=0.01)


def test_a_past_forecast_is_dated_after_its_run_was_published(weather_service):
    [frame] = OpenMeteo(weather_service.url).past_forecasts([HERE], *MAY, days_ahead=2)
    for lead, rows in enumerate(np.split(np.arange(len(frame)), 3), 1):
        times, issued = frame.index[rows], pd.DatetimeIndex(frame["issued_at"].iloc[rows])
        runs = (times - lead * DAY).floor("6h")
        assert (frame["temperature"].iloc[rows] == forecast("temperature_2m", times, runs)).all()
        runs_of_sums = (times + HOUR - lead * DAY).floor("6h")
        assert (issued > runs_of_sums + PUBLISHED_AFTER).all()
        assert (issued <= runs + 12 * HOUR).all()


def test_each_of_several_places_gets_its_own_weather_from_one_request(weather_service):
    points = [HERE, Point(-33.87, 151.21), Point(0, 0)]
    frames = list(OpenMeteo(weather_service.url).forecast(points))
    assert weather_service.kinds() == ["forecast"]
    for point, frame in zip(points, frames, strict=True):
        past = frame[: weather_service.now]
        assert (past["temperature"] == actual("temperature_2m", past.index, point.latitude)).all()


@pytest.mark.parametrize("fault", ["down", "hang-up", "silent", "half", "stream-error"])
def test_a_passing_fault_is_tried_again_with_a_bound(weather_service, monkeypatch, fault):
    monkeypatch.setattr(client, "SILENT_SECONDS", 0.5 if fault == "silent" else 15)
    provider = OpenMeteo(weather_service.url)
    weather_service.fault, weather_service.faults_left = fault, 4
    with pytest.raises(WeatherError):
        list(provider.forecast([HERE]))
    assert len(weather_service.kinds()) == 3
    [frame] = provider.forecast([HERE])
    assert frame["temperature"].notna().all()


@pytest.mark.parametrize("fault", ["quota", "redirect", "echo"])
def test_a_refusal_is_final_and_never_shows_the_key(weather_service, monkeypatch, caplog, fault):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    weather_service.fault = fault
    with caplog.at_level(logging.DEBUG), pytest.raises(WeatherError) as raised:
        list(OpenMeteo().forecast([HERE]))
    [request] = weather_service.requests
    assert (request.host, request.headers["X-Api-Key"]) == ("customer-api", KEY)
    assert KEY not in str(raised.value) + caplog.text


def test_a_reply_without_end_is_given_up(weather_service, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 1000)
    with pytest.raises(WeatherError, match="reply was over"):
        list(OpenMeteo(weather_service.url).forecast([HERE]))


def test_each_key_goes_only_to_its_own_hosts(weather_service, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    list(OpenMeteo(weather_service.url).forecast([HERE]))
    assert KEY not in repr(weather_service.requests.pop())
    monkeypatch.delenv(KEY_VARIABLE)
    monkeypatch.setenv(OWN_SERVER_KEY_VARIABLE, KEY)
    list(OpenMeteo().forecast([HERE]))
    assert KEY not in repr(weather_service.requests.pop())
    list(OpenMeteo(weather_service.url).forecast([HERE]))
    assert weather_service.requests.pop().headers["X-Api-Key"] == KEY


def test_a_key_that_no_header_can_hold_is_refused_unquoted(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, f"{KEY}\nmore")
    with pytest.raises(InputError) as raised:
        OpenMeteo()
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(("key", "prefix"), [("", ""), (KEY, "customer-")])
def test_the_public_addresses(monkeypatch, key, prefix):
    """The requests are built, and not sent."""
    built, provider = [], monkeypatch.setenv(KEY_VARIABLE, key) or OpenMeteo()
    monkeypatch.setattr(provider, "_get", lambda request, *_: built.append(request) or [])
    list(provider.forecast([HERE]))
    list(provider.history([HERE], *MAY))
    list(provider.past_forecasts([HERE], *MAY, 2))
    provider.find("Utrecht", None)
    assert [str(request.url).partition("?")[0] for request in built] == [
        f"https://{prefix}api.open-meteo.com/v1/forecast",
        f"https://{prefix}archive-api.open-meteo.com/v1/archive",
        f"https://{prefix}previous-runs-api.open-meteo.com/v1/forecast",
        f"https://{prefix}geocoding-api.open-meteo.com/v1/search",
    ]


def test_the_free_limits_are_kept_across_runs(weather_service):
    weather_service.fault = "quota"  # Refusals are quick, and count all the same.
    points, reasons = [Point(40 + n / 10, 5) for n in range(10)], []
    for _ in range(12):  # 10 places, 5 variables and 1,386 days are 495 calls.
        with pytest.raises(WeatherError) as raised:
            list(OpenMeteo().history(points, MAY[0] - timedelta(days=1384), MAY[0]))
        reasons.append(str(raised.value))
    times = pd.DatetimeIndex([request.time for request in weather_service.requests])
    assert len(times) == 5000 // 495
    assert (np.diff(times) >= pd.Timedelta(seconds=59.9)).all()
    assert "limit on calls" in reasons[-1]


def test_a_name_is_found_in_its_country(weather_service):
    provider = OpenMeteo(weather_service.url)
    assert provider.find("Utrecht", None)[0] == Point(52.09083, 5.12222)
    assert provider.find("Utrecht", "ZA")[0] == provider.find("Utrecht, za", "NL")[0]
    with pytest.raises(InputError, match="No place is called 'Atlantis'"):
        provider.find("Atlantis", None)


@pytest.mark.parametrize(
    "url", ["localhost:8080", "file:///x", "http://me:secret@127.0.0.1", "http://127.0.0.1?secret"]
)
def test_a_bad_address_is_refused_unquoted(url):
    with pytest.raises(InputError, match="weather_url") as raised:
        server_url(url)
    assert "secret" not in str(raised.value)


@pytest.mark.skipif(
    not os.environ.get("FORELOAD_TEST_LIVE_WEATHER"),
    reason="FORELOAD_TEST_LIVE_WEATHER=1 allows four requests to Open-Meteo",
)
def test_the_live_service():
    provider, now = OpenMeteo(), pd.Timestamp.now("UTC")
    assert provider.find("Utrecht", "NL")[0].km_to(HERE) < 5
    [coming] = provider.forecast([HERE])
    assert coming.loc[now - 7 * DAY : now + 5 * DAY, list(VARIABLES)].notna().all(axis=None)
    [past] = provider.history([HERE], *MAY)
    [earlier] = provider.past_forecasts([HERE], *MAY, 1)
    assert 0 < (earlier["temperature"] - past["temperature"]).abs().mean() < 3
    # Solar noon there is at 11:37 UTC, so the light centres on the hour that starts at 11:07.
    light = past["radiation"].dropna()
    assert np.average(light.index.hour, weights=light) == pytest.approx(11.1, abs=0.5)
