"""The API gives what the library gives."""

import io
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from loads import fitted
from prometheus_client.parser import text_string_to_metric_families

import foreload
from foreload import tables
from foreload.atomic import locked
from foreload.decisions import decide_bid
from foreload.server.folder import ModelFolder

FEEDER = "/api/models/feeder"
NOW = "2025-06-01T00:00"


def upload(frame, name="Load export.csv"):
    return {"file": (name, frame.to_csv(index=False))}


def rows(frame):
    return frame.assign(time=[time.isoformat() for time in frame["time"]]).to_dict("records")


def served(client, path=FEEDER, **query):
    response = client.get(f"{path}/forecast", params=query)
    assert response.status_code == 200, response.text
    return pd.DataFrame(response.json()["rows"])


def assert_same(got, wanted):
    assert got["time"].tolist() == [time.isoformat() for time in wanted["time"]]
    pd.testing.assert_frame_equal(got.select_dtypes("number"), wanted.select_dtypes("number"))


@pytest.fixture
def model_file(folder):
    return folder / "feeder" / "model.foreload"


def test_an_upload_trains_the_model_that_the_library_fits(client, folder, history, ended):
    options = {"effort": "fast", "horizon": "12h", "timezone": "Europe/Berlin", "country": "DE"}
    options |= {"quantiles": "0.2,0.8", "holidays": ["2025-05-20", "2025-05-21"]}
    job = ended(client, client.post("/api/models/Süd 2/train", files=upload(history), data=options))
    assert job["state"] == "done", job
    assert_same(
        served(client, "/api/models/Süd 2"), fitted(history, **options).predict().to_frame()
    )
    assert "Load export.csv" in client.get("/api/models/Süd 2/report").text
    assert not list((folder / ".uploads").iterdir())


@pytest.mark.slow
def test_a_failing_series_is_contained_as_in_python(client, history, ended):
    fleet = pd.concat([history[-168:].assign(series="old"), history[-5:].assign(series="new")])
    options = {"effort": "fast", "horizon": "24h"}
    job = ended(client, client.post("/api/models/x/train", files=upload(fleet), data=options))
    failure = fitted(fleet.assign(time=fleet["time"].astype(str))).failures["new"]
    assert (job["state"], job["failures"]) == ("done", {"new": failure})
    assert failure.code in {message["code"] for message in job["messages"]}
    assert set(served(client, "/api/models/x")["series"]) == {"old"}


@pytest.mark.slow
def test_events_and_a_hierarchy_arrive_as_uploads(client, folder, history, ended):
    files = upload(pd.concat([history[-168:].assign(series=name) for name in "ab"]))
    files["hierarchy"] = "sums.csv", "series,total\na,both\nb,both\n"
    files["events"] = "events.csv", "start,end,action\n2025-05-28,2025-05-28,ignore\n"
    job = ended(client, client.post("/api/models/x/train", files=files, data={"effort": "fast"}))
    assert job["state"] == "done", job
    means = served(client, "/api/models/x").pivot(index="time", columns="series", values="mean")
    np.testing.assert_allclose(means["a"] + means["b"], means["both"])
    assert len(foreload.load(folder / "x" / "model.foreload").settings.events) == 1


def test_what_is_unresolved_is_asked_and_fails_a_job(client, history, ended):
    twins = history.rename(columns={"load": "north"}).assign(south=history["load"] * 2)
    found = client.post("/api/inspect", files=upload(twins)).json()
    assert "south" in found["unresolved"] and found["suggested"] == {"target": ["north"]}
    assert found["columns"] == list(twins)
    assert float(found["first_rows"][1][-1]) == pytest.approx(twins.iloc[1, -1])
    job = ended(client, client.post("/api/models/twins/train", files=upload(twins)))
    assert (job["state"], job["suggested"]) == ("failed", found["suggested"])
    settled = client.post("/api/inspect", files=upload(twins), data=found["suggested"]).json()
    assert settled["unresolved"] is None and settled["series"][0]["intervals"] == len(history)


def test_a_model_is_replaced_only_on_request(client, history, model_file):
    before = model_file.read_bytes()
    response = client.post(f"{FEEDER}/train", files=upload(history))
    assert response.status_code == 409 and "overwrite" in response.json()["error"]
    assert model_file.read_bytes() == before


def test_the_queue_is_bounded_and_jobs_can_be_stopped(connect, folder, history):
    client = connect(max_queued=2)

    def train(name):
        form = {"effort": "fast", "overwrite": True}
        return client.post(f"/api/models/{name}/train", files=upload(history), data=form)

    with locked(folder / "feeder" / "model.foreload"):  # The first job cannot end.
        accepted = [train("feeder").json(), train("second").json()]
        assert train("feeder").status_code == 409
        refused = train("third")
        assert refused.status_code == 429 and refused.headers["Retry-After"]
        # These would be lost when the job writes its model.
        assert (
            client.post(f"{FEEDER}/readings", json={"readings": rows(history)}).status_code == 409
        )
        for job in reversed(accepted):
            assert client.delete(f"/api/jobs/{job['id']}").json()["state"] == "cancelled"
    assert not list((folder / ".uploads").iterdir())
    assert [model["name"] for model in client.get("/api/models").json()] == ["feeder", "pumps"]


def test_doubt_leads_the_answers_of_a_model_whose_readings_stopped(client):
    assert not client.get(f"{FEEDER}/forecast").json()["doubtful"]
    answer = client.get(f"{FEEDER}/forecast?now=2026-03-01").json()
    assert answer["doubtful"] and answer["messages"][0]["code"] == "low-credibility"


def test_a_forecast_by_format_level_and_time(client, model_file):
    model, before = foreload.load(model_file), model_file.read_bytes()
    assert_same(served(client), model.predict().to_frame())
    assert_same(served(client, quantiles="0.937"), model.predict().to_frame([0.937]))
    for now in (NOW, "2025-05-25"):
        assert_same(served(client, now=now), model.predict(now=now).to_frame())
    as_csv = pd.read_csv(io.StringIO(client.get(f"{FEEDER}/forecast?format=csv").text))
    assert_same(as_csv, model.predict().to_frame())
    assert client.get(f"{FEEDER}/forecast").json()["expired"]
    assert client.get(f"{FEEDER}/forecast?now=2020-01-01").status_code == 422
    assert model_file.read_bytes() == before


@pytest.mark.one_quick_case
@pytest.mark.parametrize("as_file", [False, True])
def test_posted_readings_give_the_forecast_of_update(client, model_file, history, as_file):
    new = history[-50:-24].assign(load=history["load"] + 1)  # Two of them are revisions.
    wanted = foreload.load(model_file).update(new, now=NOW).to_frame()
    served(client)
    if as_file:
        response = client.post(f"{FEEDER}/readings/upload", files=upload(new), data={"now": NOW})
    else:
        response = client.post(f"{FEEDER}/readings", json={"readings": rows(new), "now": NOW})
    receipt = response.json()
    assert receipt["stored"] == {"load": 26} and receipt["issued"]
    assert "2 stored reading(s) revised" in " ".join(receipt["notes"])
    assert_same(served(client), wanted)


@pytest.mark.slow
def test_posted_weather_reaches_the_forecast(client, model_file, history):
    weather = history[-48:].drop(columns="load")
    wanted = foreload.load(model_file).update(weather=weather, now=NOW).to_frame()
    body = {"weather": rows(weather), "forecast": False}
    assert not client.post(f"{FEEDER}/readings", json=body).json()["issued"]
    assert client.post(f"{FEEDER}/forecast", json={"now": NOW}).status_code == 200
    assert_same(served(client), wanted)


def test_readings_are_kept_when_the_forecast_fails(client, model_file, history):
    body = {"readings": rows(history[-48:]), "now": "2025-05-06"}
    receipt = client.post(f"{FEEDER}/readings", json=body).json()
    assert not receipt["issued"] and "usable readings" in receipt["problem"]
    model = foreload.load(model_file)
    np.testing.assert_allclose(model[None].series.readings, history["load"])
    assert model.updates == 1  # So `foreload forecast` will not replace it unasked.


@pytest.mark.slow
def test_earlier_readings_leave_the_latest_forecast_in_place(client, history):
    before = served(client)
    early = history[:24].assign(time=history["time"] - pd.Timedelta(days=3))
    client.post(f"{FEEDER}/readings", json={"readings": rows(early), "forecast": False})
    pd.testing.assert_frame_equal(served(client), before)
    assert "readings up to 2025-05-31 00:00" in client.get(f"{FEEDER}/report").text


@pytest.mark.slow
def test_a_fleet_takes_new_meters_and_names_the_refused(client, folder, history):
    fleet = pd.concat([history[-120:-24].assign(series=name) for name in ("a", "b")])
    fitted(fleet).save(folder / "fleet.foreload")
    new = [row for name in "abc" for row in rows(history[-24:].assign(series=name))]
    new[30]["time"] = "1825-01-01T06:00:00+01:00"
    response = client.post("/api/models/fleet/readings", json={"readings": new, "forecast": False})
    assert response.status_code == 207 and list(response.json()["refused"]) == ["b"]
    assert response.json()["stored"] == {"a": 24, "c": 24}
    stored = foreload.load(folder / "fleet.foreload")
    assert {model.name: model.series.end for model in stored} == {"a": 120, "b": 96, "c": 24}
    assert "It has no forecast yet" in client.get("/api/models/fleet/report").text
    health = client.get("/api/models/fleet/health?now=2025-06-02T00:00").json()
    assert {row["name"] for row in health["rows"]} == set("abc")


@pytest.mark.slow
def test_a_long_meter_code_may_be_a_json_number(client, folder, history):
    code = 871685920001234567
    meters = [history[-96:].assign(series=str(number)) for number in (code, 7)]
    fitted(pd.concat(meters)).save(folder / "fleet.foreload")
    row, path = {"time": "2025-06-02T00:00+02:00", "load": 50}, "/api/models/fleet/readings"
    for others in ([], [row | {"series": None}]):
        body = {
            "readings": [row | {"series": code}, row | {"series": 7}, *others],
            "forecast": False,
        }
        assert client.post(path, json=body).json()["stored"] == {str(code): 1, "7": 1}


def test_a_quoted_number_is_not_taken_for_thousands(client, model_file):
    model = foreload.load(model_file)
    model.reading = model.reading.updated(decimal=",")
    model.save(model_file)
    for load, status in (("9.412", 422), (9.412, 200)):
        body = {"readings": [{"time": NOW, "load": load}], "forecast": False}
        assert client.post(f"{FEEDER}/readings", json=body).status_code == status
    assert foreload.load(model_file)[None].series.readings[-1] == 9.412


def test_a_reading_from_the_future_is_refused(client, model_file):
    before = model_file.read_bytes()
    body = {"readings": [{"time": "2125-06-01T00:00Z", "load": 50}]}
    response = client.post(f"{FEEDER}/readings", json=body)
    assert response.status_code == 422 and "future" in response.json()["error"]
    assert model_file.read_bytes() == before


@pytest.mark.slow
def test_writers_that_wait_for_cron_hold_up_no_other_model(connect, model_file, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    client = connect()
    body = {"readings": [{"time": NOW, "load": 50}], "forecast": False}
    with ThreadPoolExecutor(4) as pool:
        with locked(model_file):
            posts = [pool.submit(client.post, f"{FEEDER}/readings", json=body) for _ in range(3)]
            for hour in range(3):
                asked = pool.submit(client.get, f"/api/models/pumps/health?now=2025-06-01T0{hour}")
                assert asked.result(timeout=60).status_code == 200
        assert [post.result().status_code for post in posts] == [200] * 3


def test_health_is_that_of_monitor(client, cli, model_file, pumps):
    for now, status in (("2025-05-31T00:00", 0), ("2025-06-09T00:00", 3)):
        printed = cli("monitor", model_file, "--now", now, "--json", status=status).stdout
        assert client.get(f"{FEEDER}/health", params={"now": now}).json() == json.loads(printed)
    shifted = upload(pumps.assign(flow=pumps["flow"] + 20))
    assert client.post("/api/models/pumps/health", files=shifted).json()["alarm"]


def test_unreadable_rows_change_nothing(client, model_file):
    before = model_file.read_bytes()
    response = client.post(f"{FEEDER}/readings", json={"readings": [{"time": NOW, "kW": 1}]})
    assert response.status_code == 422 and "load" in response.json()["error"]
    assert model_file.read_bytes() == before


def test_a_loaded_model_follows_its_file(client, model_file, history):
    served(client)
    model = foreload.load(model_file)
    wanted = model.update(history[-48:]).to_frame()
    model.save(model_file)
    assert_same(served(client), wanted)
    model_file.write_bytes(b"cut short")
    response = client.get(f"{FEEDER}/forecast")
    assert response.status_code == 409
    assert response.json()["error"].startswith("feeder/model.foreload is damaged")
    assert client.get("/api/models").json()[0]["kind"] is None
    model_file.unlink()
    assert client.get(f"{FEEDER}/forecast").status_code == 404


def test_models_stay_loaded_up_to_the_limit(folder, model_file):
    shutil.copy(model_file, folder / "other.foreload")
    models = ModelFolder(folder, cache_bytes=2_000_000)
    first, second = models.open("feeder").model, models.open("other").model
    assert models.open("feeder").model is first
    models.open("pumps")
    assert models.open("feeder").model is first and models.open("other").model is not second


def test_a_decision(client, model_file):
    options = {"shortfall_cost": "30,07:00-20:00=90", "surplus_cost": 10, "now": "2025-05-31"}
    wanted = decide_bid(foreload.load(model_file), **options)
    answer = client.post(f"{FEEDER}/decisions/bid", json=options).json()
    assert answer["advice"] == wanted.advice
    assert_same(pd.DataFrame(answer["rows"]), wanted.to_frame())


@pytest.mark.slow
def test_a_bid_from_past_prices(client, model_file):
    hours = pd.date_range("2025-05-01", "2025-05-29", freq="h").strftime("%Y-%m-%dT%H:%M")
    spot, single = (
        {hour: at % 24 * step - 5.0 for at, hour in enumerate(hours)} for step in (2, 3)
    )
    options = {"spot_prices": spot, "imbalance_prices": single, "now": "2025-05-31"}
    answer = client.post(f"{FEEDER}/decisions/bid", json=options).json()
    assert answer["advice"] == decide_bid(foreload.load(model_file), **options).advice
    assert "above the median" in answer["advice"]


def test_a_table_model_is_applied(client, folder, pumps):
    form = {"target": "power", "models": "linear", "effort": "fast"}
    path, new = "/api/models/pumps", pumps[:3].drop(columns="power")
    wanted = tables.load(folder / "pumps.foreload").predict(new)
    answer = client.post(f"{path}/predictions", json={"rows": new.to_dict("records")}).json()
    np.testing.assert_allclose(pd.DataFrame(answer["rows"]), wanted)
    assert client.get(f"{path}/forecast").status_code == 409
    assert client.post(f"{path}/learn", files=upload(pumps), data=form).status_code == 409


def test_metrics_count_by_route(client):
    served(client)
    client.get("/api/models/absent/forecast")
    samples = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["foreload_requests_total", "200", "forecast"] == 1
    assert samples["foreload_requests_total", "404", "forecast"] == 1
    assert ("foreload_model_changed_timestamp_seconds", "pumps") in samples
