"""A model's routine and location: suggested from its readings, and changed after training."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

import foreload
from foreload.forecasting.storage.address import locate
from foreload.jobs.routine import change_routine, suggest_for_file, suggest_for_model

ROUTINE = "/api/models/feeder/routine"


@pytest.mark.parametrize(
    ("left_off", "arrived", "values", "observed"),
    [
        (0, "2025-06-02T07:12Z", {"issue_at": "09:00", "latency": "9h"}, True),
        (0, "2025-06-03T04:59Z", {"issue_at": "06:00", "latency": "30h"}, True),
        (10, "2025-06-01T12:05Z", {"issue_at": "14:00", "latency": "0h"}, True),
        (0, "2026-01-01T00:00Z", {"issue_at": "10:00", "latency": "10h"}, False),
        (10, "2026-01-01T00:00Z", {}, False),
    ],
)
def test_the_routine_follows_when_readings_come(history, left_off, arrived, values, observed):
    (series,) = foreload.read(history[: len(history) - left_off])
    suggestion = suggest_for_file(series, datetime.fromisoformat(arrived))
    assert (suggestion.values, suggestion.observed) == (values, observed)


def test_a_backlog_that_is_sent_in_one_go_is_no_latency():
    rows = hourly(14, f"{datetime.now(UTC):%Y-%m-%d %H}:00", "UTC")
    model = fitted(rows[:-72], timezone="UTC")
    for day in range(11, 14):
        model.update(rows[24 * day : 24 * day + 24])
    assert suggest_for_model(model[None]).values["latency"] in ("0h", "1h")  # The hour may turn.


@pytest.mark.slow
def test_the_suggested_routine_ends_the_alarm_of_a_late_export(client, folder, history):
    now = pd.Timestamp(datetime.now(UTC)).tz_convert(history["time"].dt.tz)
    late = history.assign(time=history["time"] + (now.floor("h") - history["time"].iloc[-1]))
    late["time"] -= pd.Timedelta(hours=10)
    fitted(late[:-24]).save(folder / "feeder" / "model.foreload", overwrite=True)
    files = {"file": ("export.csv", late[-24:].to_csv(index=False))}
    assert client.post("/api/models/feeder/readings/upload", files=files).json()["issued"]

    def checks():
        return [
            alarm["check"] for alarm in client.get("/api/models/feeder/health").json()["alarms"]
        ]

    assert "late" in checks()
    suggested = client.get(ROUTINE).json()["suggested"]
    assert suggested["observed"] and suggested["values"]["latency"] in ("9h", "10h")
    assert client.patch(ROUTINE, json=suggested["values"]).status_code == 200
    assert "late" not in checks()


@pytest.mark.one_quick_case
@pytest.mark.parametrize("store", [False, True])
def test_after_a_change_the_model_is_one_trained_for_that_routine(folder, history, store):
    routine = {"issue_at": "09:00", "latency": "9h", "horizon": "next-day"}
    place, now = folder / "feeder" / "model.foreload", "2025-05-31T09:00"
    if store:
        foreload.copy_model(place, place := locate(f"{folder / 'ops.db'}#feeder"))
    issued = foreload.load(place).predict().to_frame()
    change_routine(place, **routine)
    model = foreload.load(place)
    pd.testing.assert_frame_equal(model.predict().to_frame(), issued)
    assert np.isfinite(
        foreload.decisions.decide_reserve(model).to_frame().select_dtypes("float")
    ).any(axis=None)
    got, wanted = (
        model.predict(now=now),
        fitted(history[:-48], unit="MW", **routine).predict(now=now),
    )
    got, wanted = got.to_frame(), wanted.to_frame()
    assert got["time"].tolist() == wanted["time"].tolist()
    np.testing.assert_allclose(got["mean"], wanted["mean"], rtol=0.01)


@pytest.mark.slow
def test_what_cannot_be_kept_is_refused_and_null_is_the_default(client, folder):
    before = (folder / "feeder" / "model.foreload").read_bytes()
    for wrong in (
        {},
        {"issue_at": "25:00"},
        {"latency": "30d", "horizon": "0h"},
        {"location": ["95,5"]},
        {"location": ["Utrecht"]},
        {"weather_from": "open-meteo"},
        {"effort": "thorough"},
    ):
        assert client.patch(ROUTINE, json=wrong).status_code == 422, wrong
    assert (folder / "feeder" / "model.foreload").read_bytes() == before
    client.patch(ROUTINE, json={"horizon": "24h", "latency": "2h", "location": ["52.09,5.12"]})
    found = client.patch(ROUTINE, json={"horizon": None}).json()
    assert found["in_force"] == {
        "issue_at": "00:00",
        "latency": "2h",
        "horizon": "48h",
        "every": "1d",
    }
    assert foreload.load(folder / "feeder").settings.location == ("52.09,5.12",)
