"""Pumps over HTTP: typed in a request, and with the site's log as an upload."""

import time

import pandas as pd
import pytest

from foreload import Forecaster
from foreload.decisions import decide_storage

PUMPS = ["Big: flow=40, power=60", "Small: flow=20, power=33"]
TANK = {"capacity": 2400, "prices": "0.1,07:00-23:00=0.3", "now": "2025-05-31T00:00"}


@pytest.mark.slow
def test_a_plan_is_that_of_the_library(client, folder):
    times = pd.date_range(end="2025-05-30 23:00", periods=500, freq="h")
    demand = pd.DataFrame({"time": times, "load": 20 + times.hour % 12 + times.day % 5 / 3})
    model = Forecaster(unit="L/s", effort="fast", horizon="24h").fit(demand)
    model.save(folder / "water.foreload")
    wanted, path = decide_storage(model, pumps=PUMPS, level=1200, **TANK), "/api/models/water"

    typed = client.post(f"{path}/decisions/storage", json=TANK | {"pumps": PUMPS, "level": 1200})
    assert typed.json()["advice"] == wanted.advice
    assert len(typed.json()["details"]["runs"]) == len(wanted.details()["runs"])
    named = TANK | {"pumps": PUMPS, "telemetry": "log.csv"}
    assert client.post(f"{path}/decisions/storage", json=named).is_client_error

    log = pd.DataFrame({"time": times + pd.Timedelta(hours=1), "level": 1200, "Big": 0, "Small": 0})
    upload = {"telemetry_file": ("log.csv", log.to_csv(index=False))}
    form = TANK | {"pumps": "; ".join(PUMPS)}
    started = client.post(f"{path}/analyses/storage", data=form, files=upload).json()
    job = f"/api/analyses/{started['id']}"
    while client.get(job).json()["state"] in ("queued", "running"):
        time.sleep(0.05)
    assert client.get(f"{job}/result/0").json()["answer"] == wanted.advice
