"""Events, steps and adjustments by hand over HTTP and from the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from fleets import before, meters
from loads import fitted, hourly

import foreload
from foreload.cli import main
from foreload.forecasting.config.events import Event
from foreload.forecasting.storage.address import StoreAddress
from foreload.jobs import events
from foreload.jobs.forecasting import run_update, store_rows
from foreload.server.access import NO_TOKEN
from foreload.server.app import create_app
from foreload.server.settings import ServerSettings

FEEDER = "/api/models/feeder"


@pytest.fixture(params=["folder", pytest.param("store", marks=pytest.mark.slow)])
def client(request, connect, folder, tmp_path):
    if request.param == "folder":
        yield connect()
        return
    foreload.copy_model(folder / "feeder", f"{tmp_path / 'ops.db'}#feeder")
    app = create_app(StoreAddress(str(tmp_path / "ops.db"), ""), ServerSettings())
    with TestClient(app, "http://localhost") as own:
        yield own


def means(client, model=FEEDER):
    return np.array([row["mean"] for row in client.get(f"{model}/forecast").json()["rows"]])


@pytest.mark.slow
def test_an_event_is_in_the_same_forecast_at_once_and_can_be_removed(client):
    before = means(client)
    event = {"start": "2025-05-31T08:00", "end": "2025-05-31T10:00", "action": "add", "value": 7}
    receipt = client.post(f"{FEEDER}/events", json=event).json()
    assert receipt["issued"] and receipt["delivery"]
    assert means(client) - before == pytest.approx([0] * 8 + [7] * 2 + [0] * 14, abs=0.05)
    assert client.post(f"{FEEDER}/events", json=event).json()["delivery"] is None
    assert client.post(f"{FEEDER}/events", json=event | {"series": "other"}).status_code == 422
    [listed] = client.get(f"{FEEDER}/events").json()["rows"]
    assert listed["source"] == NO_TOKEN and listed["value"] == 7
    for _ in range(2):
        assert client.delete(f"{FEEDER}/events/{listed['id']}").status_code == 200
    assert client.get(f"{FEEDER}/events").json()["rows"] == []
    assert means(client) == pytest.approx(before)


@pytest.mark.slow
def test_an_event_entered_afterwards_erases_no_error(client, history):
    def error():
        return client.get(f"{FEEDER}/health?now=2025-06-01").json()["rows"][0]["mae"]

    rows = history[-48:-24].assign(load=history["load"] + 7).to_csv(index=False)
    client.post(f"{FEEDER}/readings/upload", files={"file": rows}, data={"forecast": False})
    before = error()
    event = {"start": "2025-05-31", "end": "2025-05-31", "action": "add", "value": 7}
    receipt = client.post(f"{FEEDER}/events", json=event).json()
    assert receipt["issued"] and error() == before > 4
    client.post(f"{FEEDER}/deliveries/{receipt['delivery']}/undo")
    assert error() == before


def renew_at(time, place, monkeypatch):
    """Enter 7 more for all of 31 May, with the clock at `time` on that day."""
    monkeypatch.chdir(place.parent)
    monkeypatch.setattr(events, "clock_time", lambda _: f"2025-05-31T{time}")
    event = Event("2025-05-31", "2025-05-31", "add", 7)
    events.change_events(place, "test", added=event)
    assert not events.issue_again(place, event, None)
    return foreload.load(place)


def test_a_renewed_forecast_counts_only_for_intervals_to_come(history, tmp_path, monkeypatch):
    model, place = fitted(history[:-48]), tmp_path / "feeder.foreload"
    own = model[None].latest.mean
    model.adjust(add=2, reason="a fair", now="2025-05-31")
    model.save(place)
    renewed = renew_at("09:30", place, monkeypatch)
    assert renewed[None].latest.mean == pytest.approx(own + 9, abs=0.05)
    expected = own + np.repeat([0, 7], [10, 14])
    assert list(renewed.issued()["mean"]) == pytest.approx([*own, *expected], abs=0.05)
    assert list(renewed.adjustments().rows["own"]) == pytest.approx(expected, abs=0.05)


def test_a_renewed_forecast_teaches_nothing_of_later_weather(history, tmp_path, monkeypatch):
    model = fitted(before(history, "2025-05-31"), known=["temperature"])
    model.save(place := tmp_path / "feeder.foreload")
    warmer = history[-48:-36].assign(temperature=history["temperature"] + 3)
    store_rows(place, warmer, None, {}, "test")
    learned = foreload.load(place)[None].method.out_of_sample()
    renewed = renew_at("12:00", place, monkeypatch)[None]
    assert (renewed.latest.mean - model[None].latest.mean)[:12].mean() > 8
    pd.testing.assert_frame_equal(renewed.method.out_of_sample(), learned)


@pytest.mark.slow
def test_a_series_that_was_not_issued_then_gets_no_forecast_of_the_past(tmp_path, monkeypatch):
    fitted(before(meters("ab", 20), "2025-05-30")).save(place := tmp_path / "city.foreload")
    run_update(place, None, tmp_path, only=["a"], now="2025-05-31", report=False, jobs=1)
    rows = renew_at("09:30", place, monkeypatch).issued()
    rows = rows[(rows["series"] == "b") & (rows["issued"] == rows["issued"].max())]
    assert list(rows["time"].dt.hour) == list(range(10, 24))


def test_an_adjustment_is_served_scored_and_withdrawn(client, history):
    own, asked = means(client), {"add": 2, "reason": "a fair", "now": "2025-05-31T00:00"}
    assert client.post(f"{FEEDER}/adjustments", json=asked).json() == {"number": 1}
    assert means(client) == pytest.approx(own + 2)
    assert client.get(f"{FEEDER}/forecast").json()["adjusted"]
    rows = history[-48:-36].assign(time=lambda rows: rows["time"].map(pd.Timestamp.isoformat))
    client.post(f"{FEEDER}/readings", json={"readings": rows.to_dict("records"), "forecast": False})
    assert client.delete(f"{FEEDER}/adjustments/1").status_code == 200
    assert client.delete(f"{FEEDER}/adjustments/2").status_code == 422
    assert np.array_equal(means(client), own)
    [listed] = client.get(f"{FEEDER}/adjustments").json()["listing"]
    assert (listed["by"], listed["withdrawn_by"], listed["intervals"]) == (NO_TOKEN, NO_TOKEN, 12)
    assert listed["adjusted_mae"] == pytest.approx(np.abs(own[:12] + 2 - rows["load"]).mean())


@pytest.mark.slow
def test_overruling_a_listed_step_changes_the_forecast(connect, folder):
    frame = hourly(42)
    frame.loc[len(frame) - 110 :, "load"] *= 1.5
    fitted(frame).save(folder / "stepped.foreload")
    client, model = connect(), "/api/models/stepped"
    [step], before = client.get(f"{model}/steps").json()["rows"], means(client, model)
    assert step["factor"] == pytest.approx(1.5, abs=0.05)
    client.post(f"{model}/events", json={"start": step["start"], "action": "no-step"})
    assert client.get(f"{model}/steps").json()["rows"] == []
    assert means(client, model).mean() < 0.98 * before.mean()


def test_the_command_line_renews_the_forecast_beside_the_model(folder, capsys):
    model, written = folder / "feeder", folder / "feeder" / "forecast.csv"
    own = foreload.load(model).predict().to_frame()
    own.to_csv(written, index=False)
    (report := model / "report.html").touch()
    main(["adjust", str(model), "--percent", "-10", "--reason", "a strike", "--by", "night shift"])
    assert list(pd.read_csv(written)["mean"]) == pytest.approx(list(0.9 * own["mean"]), rel=1e-5)
    assert "a strike" in report.read_text()
    capsys.readouterr()
    main(["adjustments", str(model), "--withdraw", "1", "--by", "day shift", "--json"])
    [listed] = json.loads(capsys.readouterr().out)
    assert (listed["by"], listed["withdrawn_by"]) == ("night shift", "day shift")
    assert list(pd.read_csv(written)["mean"]) == pytest.approx(list(own["mean"]), rel=1e-5)
    main(["adjustments", str(model)])
    assert "a strike" in capsys.readouterr().out
