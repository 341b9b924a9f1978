"""What needs attention: the recorded checks, their search, and acknowledgements."""

import shutil
import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from loads import fitted, hourly

from foreload.forecasting.storage.address import StoreAddress
from foreload.monitoring import check
from foreload.monitoring.feed import overdue_times
from foreload.notes import Note
from foreload.running.journal import Alarm, Journal, open_journal
from foreload.server.app import create_app
from foreload.server.settings import ServerSettings
from foreload.server.status.checks import Checked
from foreload.server.status.records import StatusRecords

NOW = pd.Timestamp.now("UTC").floor("h")


@pytest.fixture(scope="module")
def readings():
    """Three meters up to this hour."""
    end = f"{NOW:%Y-%m-%d %H:%M}"
    names = "north", "Süd 100%", "east"
    return pd.concat(hourly(21, end, "UTC", seed=n).assign(series=s) for n, s in enumerate(names))


@pytest.fixture(scope="module")
def fleet(readings):
    """The readings of two of them stopped, three and five days ago."""
    days = readings["series"].map({"north": 0, "Süd 100%": 3, "east": 5})
    rows = readings[readings["time"] < NOW - pd.to_timedelta(days, "D")]
    return fitted(rows, series="series", timezone="UTC", unit="MW", now=NOW)


@pytest.fixture(params=["folder", "sqlite", "postgres"])
def root(request, fleet, tmp_path):
    if request.param == "folder":
        fleet.save(tmp_path / "fleet.foreload")
        return tmp_path
    is_sqlite = request.param == "sqlite"
    store = str(tmp_path / "ops.db") if is_sqlite else request.getfixturevalue("postgres_store")
    fleet.save(f"{store}#fleet")
    return StoreAddress(store, "")


def serving(root):
    return TestClient(create_app(root, ServerSettings()), "http://localhost")


def checked(client):
    deadline = time.monotonic() + 300
    while (today := client.get("/api/today").json())["waiting"]:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return today


def listed(client, route, **query):
    return [row["series"] for row in client.get(f"/api/{route}", params=query).json()["rows"]]


@pytest.mark.slow
def test_an_alarm_is_found_dated_acknowledged_and_ended(root, readings):
    with serving(root) as client:
        today = checked(client)
        assert today["causes"] == {"late": 2}
        assert today["series"] == {"alarm": 2, "acknowledged": 0, "ok": 1, "unchecked": 0}
        newer, older = client.get("/api/alarms").json()["rows"]
        assert (older["series"], pd.Timestamp(older["since"])) == ("east", NOW - pd.Timedelta("5D"))
        assert listed(client, "alarms", search="SÜD late") == ["Süd 100%"]
        assert listed(client, "series", search="%") == ["Süd 100%"]
        assert listed(client, "series", sort="readings_end") == ["east", "Süd 100%", "north"]
        assert listed(client, "series", state="ok") == listed(client, "series", offset=2)
        assert client.get("/api/feeds").json()[0]["last_run"] is None
        body = {"keys": [newer["key"]], "remark": "The logger is being replaced"}
        answers = [client.post("/api/models/fleet/acknowledgements", json=body) for _ in range(2)]
        assert [answer.json()["count"] for answer in answers] == [1, 0]
        assert body["remark"] in client.get("/api/changes").json()[-1]["action"]

    with serving(root) as client:  # Nothing has to be checked again.
        assert client.get("/api/today").json()["waiting"] == 0
        late = readings[
            (readings["series"] == "east") & (readings["time"] > NOW - pd.Timedelta("6D"))
        ]
        file = {"file": ("late.csv", late.to_csv(index=False))}
        client.post("/api/models/fleet/readings/upload", files=file).raise_for_status()
        assert checked(client)["series"] == {"alarm": 0, "acknowledged": 1, "ok": 2, "unchecked": 0}
        client.post("/api/models/fleet/rename", json={"to": "Netz Süd"}).raise_for_status()
        assert checked(client)["models"] == ["Netz Süd"]
        assert listed(client, "series", search="netz east") == ["east"]
        [left] = client.get("/api/alarms", params={"search": "netz late"}).json()["rows"]
        assert (left["remark"], left["acknowledged_by"]) == (body["remark"], "(local user)")
        client.delete(f"/api/models/Netz Süd/acknowledgements/{left['key']}").raise_for_status()
        assert listed(client, "alarms", acknowledged=False) == ["Süd 100%"]


def test_a_series_is_due_when_it_would_turn_late(fleet):
    model, minute = fleet["north"], pd.Timedelta(minutes=1)
    turn = min(overdue_times(model))
    assert not check(model, now=turn - minute).alarms
    assert [alarm.code for alarm in check(model, now=turn + minute).alarms] == ["late"]


def test_a_series_that_changes_during_its_check_stays_due(tmp_path):
    open_journal(journal := StoreAddress(str(tmp_path / "runs.db"), ""))
    records, later = StatusRecords(journal, tmp_path), datetime.now(UTC) + timedelta(hours=1)
    records.list_series("fleet", {"a": "1", "b": "1"}, None)
    before = records.revisions("fleet")
    records.list_series("fleet", {"a": "1", "b": "2"}, None)
    records.keep("fleet", [Checked("a", later), Checked("b", later)], before)
    assert records.due("fleet", 10) == ["b"]


@pytest.mark.slow
def test_a_damaged_file_is_an_alarm_and_a_removed_model_leaves_none(client, folder):
    (folder / "broken.foreload").write_bytes(b"not a model")
    assert checked(client)["alarms"] == 2
    first, second = client.get("/api/alarms").json()["rows"]
    assert (first["model"], first["series"], second["model"]) == ("broken", None, "feeder")
    assert str(folder) not in first["message"]
    shutil.rmtree(folder / "feeder")
    assert checked(client)["models"] == ["broken"]


@pytest.mark.slow
def test_the_alarms_and_times_of_runs_are_shown_with_their_latest_words(fleet, tmp_path):
    fleet.save(tmp_path / "fleet.foreload")
    open_journal(store := StoreAddress(str(tmp_path / "runs.db"), ""))
    journal, now = Journal(store, "fleet"), NOW.to_pydatetime()

    def run(time, text):
        found = {
            "peak": [Alarm("north upper", Note("peak-warning", text, "alarm"), "north")],
            "monitoring": [Alarm("east", Note("late", "The server finds this too.", "alarm"))],
        }
        return journal.end(journal.begin(time, time), "issued", time, [], found, ())

    run(now - timedelta(days=1), "The chance is 30%.")
    with serving(tmp_path) as client:
        assert checked(client)["causes"] == {"late": 2, "peak-warning": 1}
        alert = run(now, "The chance is 90%.")
        first = client.get("/api/alarms").json()["rows"][0]
        [feed] = client.get("/api/feeds").json()
    assert not alert["began"] and not alert["ended"] and len(journal.alarms()) == 2
    assert first["message"] == "The chance is 90%."
    assert pd.Timestamp(first["since"]) == now - timedelta(days=1)
    assert (pd.Timestamp(feed["last_run"]), feed["state"]) == (now, "issued")
    assert pd.Timestamp(feed["next_run"]) == now + timedelta(days=1)
