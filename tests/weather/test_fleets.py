"""Fetched weather for fleets, from the command line and the server."""

import json
import time
import zipfile

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient
from weather_service import actual, meter

import foreload
from foreload.forecasting.fleet.intake import read_source
from foreload.forecasting.fleet.weather import add_weather
from foreload.forecasting.storage import connection, schema
from foreload.forecasting.storage.address import store_address
from foreload.forecasting.storage.base import MemoryStorage
from foreload.server.app import create_app
from foreload.server.settings import TOKEN_VARIABLE, ServerSettings
from foreload.weather.open_meteo import KEY_VARIABLE

PLACES = {"a": (52.09, 5.12), "b": (52.1, 5.13), "c": (53.08, 8.81)}
FAST = ("--effort", "fast", "--horizon", "24h", "--weather-from", "open-meteo")
ALONE = ("--jobs", "1", "--no-report")


def fleet(days=21, end="2025-06-02", places=PLACES):
    meters = (meter(days, end, at[0]).assign(series=name) for name, at in places.items())
    return pd.concat(meters, ignore_index=True)


def locations(places=PLACES):
    rows = [(name, *at) for name, at in places.items()]
    return pd.DataFrame(rows, columns=["series", "latitude", "longitude"])


@pytest.fixture
def files(tmp_path):
    fleet().to_csv(tmp_path / "fleet.csv", index=False)
    fleet(1, "2025-06-03").to_csv(tmp_path / "day.csv", index=False)
    locations().to_csv(tmp_path / "places.csv", index=False)
    meter(21).to_csv(tmp_path / "one.csv", index=False)


@pytest.mark.slow
@pytest.mark.parametrize("count", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_meters_in_20_places_take_at_most_20_requests_a_day(weather_service, count):
    scatter = np.random.default_rng(0).uniform(-0.012, 0.012, (count, 2))
    places = {f"m{n}": (45 + n % 20 / 2, 5.0) + scatter[n] for n in range(count)}
    options = foreload.Forecaster(locations=locations(places), weather_from="open-meteo")
    storage = MemoryStorage(options.header)
    intake, _ = read_source(fleet(21, places=places), None, options.reading, lambda _: storage)
    everyone = dict(intake.infos)
    add_weather(intake, None)
    assert len({id(model.weather.points[0].rows) for model in storage.models.values()}) == 20
    for hour in range(24):  # Each hour another meter's readings arrive, and it is forecast.
        weather_service.advance("1h")
        intake.infos = {f"m{hour}": everyone[f"m{hour}"]}
        add_weather(intake, None)
        assert storage.read(f"m{hour}").weather.last_issued(weather_service.now.value // 1000) > (
            weather_service.now - pd.Timedelta("3h")
        )
    assert len(weather_service.requests) == 3 + 8


def copies_in(model):
    if "#" not in model:
        with zipfile.ZipFile(model) as archive:
            parts = json.loads(archive.read("manifest.json"))["parts"]
        return sum(part.startswith("shared/") for part in parts)
    query = sa.select(sa.func.count(schema.shared_blocks.c.part.distinct()))
    query = query.join_from(schema.shared_blocks, schema.models).where(
        schema.models.c.name == "met"
    )
    with connection.transaction(store_address(model)) as db:
        return db.scalar(query)


@pytest.fixture(params=["file", "sqlite", "postgresql"])
def model(request):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres_url") + "#met"
    return "out/model.foreload" if request.param == "file" else "ops.db#met"


@pytest.mark.slow
def test_near_meters_share_one_stored_copy(weather_service, cli, files, model):
    url, store = ("--weather-url", weather_service.url), ("--store", model) * ("#" in model)
    fit = ("forecast", "fleet.csv", "--locations", "places.csv", "--out", "out")
    cli(*fit, *FAST, *url, *store, *ALONE, "--overwrite")
    assert copies_in(model) == 2
    weather_service.advance("1D")
    weather_service.kinds()
    cli("update", model, "day.csv", "--now", "2025-06-03T00:00Z", "--out", "out", *url, *ALONE)
    assert (weather_service.kinds(), copies_in(model)) == (["forecast"], 2)
    foreload.copy_model(model, "copy.foreload")
    for name, latitude in {"a": 52.09, "b": 52.09, "c": 53.08}.items():
        series = foreload.load("copy.foreload")[name].series
        expected = actual("temperature_2m", series.grid.times(np.arange(series.end)), latitude)
        assert (series.drivers["fetched_temperature"][: series.end] == expected).all()


@pytest.mark.slow
def test_a_total_takes_its_parts_places_and_a_meter_without_one_is_named(weather_service):
    options = {"effort": "fast", "hierarchy": {"all": ["a", "c"]}, "weather_from": "open-meteo"}
    placed = {name: PLACES[name] for name in "ac"}
    model = foreload.Forecaster(**options, locations=placed).fit(fleet())
    assert [n.fields["series"] for n in model.notes if n.code == "no-location"] == [["b"]]
    weather_service.advance("1D")
    model.update(fleet(1, "2025-06-03"), locations={"b": PLACES["b"]})
    assert [len(model[name].known) for name in ("a", "b", "c", "all")] == [5, 5, 5, 10]
    assert len(model["all"].series.drivers) == 10


def test_a_model_file_chooses_no_address(weather_service, cli, files, tmp_path):
    fit = ("forecast", "one.csv", "--location", "52.09,5.12", "--out", "out", *FAST, *ALONE)
    cli(*fit, "--weather-url", weather_service.url)
    with zipfile.ZipFile("out/model.foreload") as archive:
        assert not any(b"127.0.0.1" in archive.read(name) for name in archive.namelist())
    weather_service.advance("1D")
    weather_service.kinds()
    update = ("update", "out", "--now", "2025-06-03T00:00Z", "--out", "out", *ALONE)
    said = cli(*update)
    assert weather_service.kinds() == []  # Nor does its location go to the public service.
    assert "--weather-url" in said.stdout + said.stderr
    cli(*update, "--weather-from", "open-meteo")
    assert [request.host for request in weather_service.requests] == ["api"]


@pytest.mark.slow
def test_the_terms_are_said_once_and_each_report_gives_credit(
    weather_service, cli, files, tmp_path
):
    place = ("one.csv", "--location", "Utrecht", *FAST)
    for command, times in [
        (("forecast", *place), 1),
        (("update", "out", "--now", "2025-06-02T00:00Z"), 0),
        (("backtest", *place, "--from", "2025-05-31"), 1),
    ]:
        said = cli(*command, "--out", "out")
        assert " ".join((said.stdout + said.stderr).split()).count("non-commercial") == times
        page = tmp_path / "out" / ("backtest.html" if "backtest" in command else "report.html")
        assert '<a href="https://open-meteo.com/"' in page.read_text(encoding="utf-8")
    for name, command in {
        "explain": ("explain", "out", "--only", "parts"),
        "whatif": ("whatif", "out", "--growth", "5"),
        "peak": ("decide", "peak", "out"),
    }.items():
        cli(*command, "--out", "out")
        page = (tmp_path / "out" / f"{name}.html").read_text(encoding="utf-8")
        assert '<a href="https://open-meteo.com/"' in page


def test_the_key_reaches_no_file_or_message(weather_service, cli, files, tmp_path, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, key := "k3y-of-a-subscriber")
    weather_service.fault, weather_service.faulty_kinds = "echo", ["previous-runs"]
    said = cli("forecast", "one.csv", "--location", "52,5", "--out", "out", *FAST)
    assert "is invalid" in " ".join((said.stdout + said.stderr).split())
    written = [said.stdout.encode(), said.stderr.encode()]
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        written.append(path.read_bytes())
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                written += map(archive.read, archive.namelist())
    assert not any(key.encode() in content for content in written)


@pytest.mark.slow
def test_only_the_server_itself_gives_the_address(weather_service, tmp_path, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    weather_service.now = pd.Timestamp.now("UTC")  # Its workers follow the real clock.
    readings = fleet(21, str(weather_service.now.date())).to_csv(index=False)
    files = {"file": ("f.csv", readings), "locations": ("p.csv", locations().to_csv(index=False))}
    form = {"effort": "fast", "weather_from": "open-meteo"}
    (tmp_path / "models").mkdir()
    app = create_app(tmp_path / "models", ServerSettings(weather_url=f"{weather_service.url}/own"))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        other = {"weather_url": f"{weather_service.url}/other"}
        refused = [client.post("/api/models/m/train", data=form | other, files=files)]
        job = client.post("/api/models/m/train", data=form, files=files).json()
        while job["state"] in ("queued", "running"):
            time.sleep(0.05)
            job = client.get(f"/api/jobs/{job['id']}").json()
        assert job["state"] == "done", job
        refused.append(client.post("/api/models/m/forecast", json=other))
        issued = client.post("/api/models/m/forecast")
    assert issued.is_success
    assert all(one.is_client_error and "weather_url" in one.text for one in refused)
    assert "weather-unavailable" not in issued.text + json.dumps(job)
    assert {request.host for request in weather_service.requests} == {"own"}
