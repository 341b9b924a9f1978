"""Events, steps and adjustments by hand over HTTP and from the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from loads import fitted, hourly

import foreload
from foreload.cli import main
from foreload.forecasting.storage.address import StoreAddress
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
