"""Decisions, replays, what-if cases and backtests as jobs."""

import io
import time

import pandas as pd
import pytest

import foreload
from foreload.decisions import decide_storage

START, NOW = "/api/models/feeder/analyses", "2025-05-31T00:00"
PRICES = "time,spot,other\n" + "".join(f"{hour:02}:00,{20 + 3 * hour},1\n" for hour in range(24))


def result(client, kind, files=None, **fields):
    """The job once it has ended, and its address."""
    response = client.post(f"{START}/{kind}", data=fields, files=files)
    assert response.status_code == 202, response.text
    path = f"/api/analyses/{response.json()['id']}"
    while (job := client.get(path).json())["state"] in ("queued", "running"):
        time.sleep(0.05)
    return job, path


@pytest.mark.slow
def test_a_decision_on_uploaded_prices_is_that_of_the_library(client, folder, tmp_path):
    battery = {"capacity": 8, "level": 4, "power": 2, "now": NOW}
    files = {"prices_file": ("day.csv", PRICES)}
    job, path = result(client, "storage", files, prices_column="spot", **battery)
    assert job["state"] == "done", job
    (tmp_path / "day.csv").write_text(PRICES)
    model = foreload.load(folder / "feeder")
    expected = decide_storage(model, prices=f"{tmp_path / 'day.csv'}#spot", **battery)
    overview, [own] = client.get(f"{path}/result").json(), [client.get(f"{path}/result/0").json()]
    assert overview["series"][0]["answer"] == own["answer"] == expected.advice
    assert {"storage.csv", "storage.html"} <= set(overview["files"])
    written = pd.read_csv(io.StringIO(client.get(f"{path}/files/storage.csv").text))
    for levels in (written["level"], [row["level"] for row in own["rows"]]):
        assert list(levels) == pytest.approx(list(expected.to_frame()["level"]), abs=1e-4)
    assert "sandbox" in client.get(f"{path}/files/storage.html").headers["content-security-policy"]
    for missing in ("result/1", "files/result.zip", "files/..%2Fresult.zip"):
        assert client.get(f"{path}/{missing}").status_code == 404


@pytest.mark.slow
def test_a_replay_a_case_and_a_backtest(client, folder, history):
    days = {"start": "2025-05-28", "end": "2025-05-29"}
    _, path = result(client, "bid", ratio=3, replay=True, **days)
    assert len(client.get(f"{path}/result/0").json()["rows"]) == 48
    _, path = result(client, "whatif", growth=10)
    rows = pd.DataFrame(client.get(f"{path}/result/0").json()["rows"])
    assert list(rows["mean"]) == pytest.approx(list(1.1 * rows["base"]), rel=1e-3)
    _, path = result(client, "backtest", **days)
    written = pd.read_csv(io.StringIO(client.get(f"{path}/files/backtest.csv").text))
    expected = foreload.backtest(history[:-48], foreload.load(folder / "feeder"), **days)
    assert list(written["mean"]) == pytest.approx(list(expected.to_frame()["mean"]), rel=1e-4)


def test_a_failure_is_told_and_has_no_result(client):
    job, path = result(client, "backtest", start="2025-09-01")
    assert job["state"] == "failed" and "`start`" in job["error"]
    assert client.get(f"{path}/result").status_code == 409


def test_no_field_names_a_file_of_the_server(client, folder, tmp_path):
    (own := tmp_path / "day.csv").write_text(PRICES)
    battery = {"capacity": 8, "level": 4, "power": 2}
    assert client.post(f"{START}/storage", data=battery | {"prices": own}).status_code == 422
    assert client.post(f"{START}/peak", data={"limits": own}).status_code == 422
    assert client.post(f"{START}/whatif", data={"weather": own}).status_code == 422
    assert not list((folder / ".uploads").iterdir())
