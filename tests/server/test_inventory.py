"""Renaming, copying, deleting and replacing models, in a folder and in both kinds of store."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import foreload
from foreload.errors import ForeloadError
from foreload.forecasting.fleet.updating import take_in
from foreload.forecasting.storage.address import StoreAddress, locate
from foreload.forecasting.storage.places import editing
from foreload.jobs.forecasting import store_rows
from foreload.running.config import read_config
from foreload.server.app import create_app
from foreload.server.settings import ServerSettings

MODELS = "/api/models"


class Site:
    """A server over a folder or a store that holds `feeder`."""

    def __init__(self, client, root):
        self.client, self.root = client, root

    def place(self, name):
        if isinstance(self.root, StoreAddress):
            return locate(f"{self.root.store}#{name}")
        return self.root / name / "model.foreload"

    def names(self):
        return [m["name"] for m in self.client.get(MODELS).json() if m["kind"] != "table"]

    def readings(self, name):
        return foreload.load(self.place(name))[None].series.readings

    def deleted(self):
        return self.client.get("/api/deleted").json()

    def restore(self, kept, **how):
        return self.client.post(f"/api/deleted/{kept['id']}/restore", json=how)


@pytest.fixture(params=["folder", "sqlite", "postgres"])
def site(request, folder, tmp_path):
    root = folder
    if request.param != "folder":
        sqlite = request.param == "sqlite"
        store = str(tmp_path / "ops.db") if sqlite else request.getfixturevalue("postgres_store")
        foreload.copy_model(folder / "feeder", f"{store}#feeder")
        root = StoreAddress(store, "")
    with TestClient(create_app(root, ServerSettings()), "http://localhost") as client:
        yield Site(client, root)


@pytest.mark.slow
def test_a_model_is_copied_renamed_deleted_and_restored_whole(site, history):
    client = site.client
    store_rows(site.place("feeder"), history[-48:], None, {}, "test")
    forecast = client.get(f"{MODELS}/feeder/forecast").json()
    assert client.post(f"{MODELS}/feeder/copy", json={"to": "trial"}).status_code == 201
    for route in ("copy", "rename"):
        for to, status in (("trial", 409), ("feeder", 409), ("../out", 422)):
            assert client.post(f"{MODELS}/feeder/{route}", json={"to": to}).status_code == status
    assert client.post(f"{MODELS}/feeder/rename", json={"to": "Süd 2"}).status_code == 200
    assert site.names() == ["Süd 2", "trial"]

    kept = client.delete(f"{MODELS}/Süd 2").json()
    assert client.delete(f"{MODELS}/Süd 2").status_code == 404
    assert (site.names(), site.deleted()) == (["trial"], [kept])
    assert site.restore(kept, to="trial").json()["code"] == "model-exists"
    assert site.restore(kept).json() == {"name": "Süd 2"}
    assert site.restore(kept).status_code == 404
    for name in ("Süd 2", "trial"):
        np.testing.assert_allclose(site.readings(name), history["load"])
        assert client.get(f"{MODELS}/{name}/forecast").json() == forecast
        assert foreload.load(site.place(name)).deliveries()["delivery"].tolist() == [1, 2]

    kept = client.delete(f"{MODELS}/trial").json()
    assert client.delete(f"/api/deleted/{kept['id']}").status_code == 200
    assert (site.names(), site.deleted()) == (["Süd 2"], [])
    changes = client.get("/api/changes?model=Süd 2").json()
    assert [one["action"] for one in changes if one["status"] == 200] == [
        "Restored it",
        "Deleted it",
    ]


@pytest.mark.slow
def test_a_replaced_model_can_be_restored_with_all_its_readings(site, history, ended):
    store_rows(site.place("feeder"), history[-48:], None, {}, "test")
    other = history[:168].assign(load=history["load"] * 3)
    form = {"data": {"effort": "fast", "overwrite": True}}
    form["files"] = {"file": ("other.csv", other.to_csv(index=False))}
    job = ended(site.client, site.client.post(f"{MODELS}/feeder/train", **form))
    assert job["state"] == "done", job
    np.testing.assert_allclose(site.readings("feeder"), other["load"])
    assert site.restore(site.deleted()[0], overwrite=True).status_code == 200
    np.testing.assert_allclose(site.readings("feeder"), history["load"])
    assert site.restore(site.deleted()[0], to="other").status_code == 200
    np.testing.assert_allclose(site.readings("other"), other["load"])


@pytest.mark.slow
@pytest.mark.parametrize("action", ["rename", "delete"])
def test_a_reading_that_another_writer_stored_goes_with_the_model(site, history, action):
    under_way, first = Event(), history["time"].iloc[-48]

    def feed():
        """Returns how many readings were acknowledged before one was refused."""
        for stored in range(1000):
            row = pd.DataFrame({"time": [first + pd.Timedelta(hours=stored)], "load": 50.0})
            try:
                store_rows(site.place("feeder"), row, None, {}, "feed")
            except ForeloadError:
                return stored
            finally:
                under_way.set()
        return pytest.fail("the old name still takes readings")

    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        under_way.wait()
        if action == "rename":
            site.client.post(f"{MODELS}/feeder/rename", json={"to": "moved"})
        else:
            site.restore(site.client.delete(f"{MODELS}/feeder").json(), to="moved")
        acknowledged = feeding.result()
    assert site.names() == ["moved"] and acknowledged
    assert np.isfinite(site.readings("moved")).sum() == len(history) - 48 + acknowledged


@pytest.mark.parametrize("site", ["sqlite", "postgres"], indirect=True)
def test_a_writer_that_opened_a_stored_model_cannot_write_to_it_once_deleted(site):
    with editing(site.place("feeder")) as edit:
        site.client.delete(f"{MODELS}/feeder")
        with pytest.raises(ForeloadError, match="deleted meanwhile"):
            edit.storage.remove("load")


@pytest.mark.parametrize("site", ["sqlite", "postgres"], indirect=True)
def test_a_post_that_meets_a_rename_is_a_conflict(site, history, monkeypatch):
    def after_a_rename(*arguments):
        site.client.post(f"{MODELS}/feeder/rename", json={"to": "moved"})
        return take_in(*arguments)

    monkeypatch.setattr("foreload.jobs.forecasting.take_in", after_a_rename)
    row = {"time": history["time"].iloc[-48].isoformat(), "load": 50}
    answer = site.client.post(f"{MODELS}/feeder/readings", json={"readings": [row]})
    assert (answer.status_code, answer.json()["code"]) == (409, "replaced")


@pytest.mark.slow
def test_outputs_go_with_a_model_and_the_users_files_stay(client, folder):
    for name in ("forecast.csv", "notes.txt"):
        (folder / "feeder" / name).write_text(name)
    client.post(f"{MODELS}/feeder/rename", json={"to": "north"})
    assert (folder / "north" / "forecast.csv").exists()
    assert [path.name for path in (folder / "feeder").glob("[!.]*")] == ["notes.txt"]

    (folder / "north" / "model.foreload").write_bytes(b"damaged")
    assert client.delete(f"{MODELS}/north").status_code == 200
    # A single file stays one, under the one name that could pass for a model's own folder.
    client.post(f"{MODELS}/pumps/rename", json={"to": "model"})
    kept = client.delete(f"{MODELS}/model").json()
    assert [one["name"] for one in client.get("/api/deleted").json()] == ["model", "north"]
    client.post(f"/api/deleted/{kept['id']}/restore")
    assert client.get(f"{MODELS}/model/report").status_code == 200
    assert (folder / "model.foreload").is_file()


def test_a_model_that_the_server_runs_is_changed_only_in_its_configuration(folder):
    (file := folder.parent / "foreload.toml").write_text(
        'store = "models"\n[models.feeder]\nfeed = {files = "in/*.csv"}\n'
        'options = {timezone = "Europe/Berlin", latency = "2h"}\n'
    )
    # Outside a `with` block the server does not start its runs.
    client = TestClient(create_app(folder, ServerSettings(), read_config(file)), "http://localhost")
    assert client.delete(f"{MODELS}/feeder").json()["code"] == "model-scheduled"
    assert client.post(f"{MODELS}/feeder/rename", json={"to": "x"}).status_code == 409
    refusal = client.patch(f"{MODELS}/feeder/routine", json={"latency": "1h", "horizon": "12h"})
    assert refusal.json()["fields"] == {"options": ["latency"]}
