"""What is said of a file before it is used: the check of a new one, and a delivery's preview."""

import pytest

FEEDER = "/api/models/feeder"


def csv(frame, name="new.csv"):
    return name, frame.to_csv(index=False)


def test_a_preview_is_the_receipt_and_stores_nothing(client, folder, history):
    new = history[-50:-24][["time", "load"]].assign(load=history["load"] + 1)
    files = {"file": csv(new), "weather": csv(history[-24:].drop(columns="load"), "sky.csv")}
    before = (folder / "feeder" / "model.foreload").read_bytes()
    preview = client.post(f"{FEEDER}/readings/preview", files=files).json()
    assert (folder / "feeder" / "model.foreload").read_bytes() == before
    first, last = (time.isoformat() for time in new["time"].iloc[[0, -1]])
    span = {"first": first, "last": last}
    assert preview["readings"] == {"series": 1, "added": 24, "revised": 2} | span
    assert (preview["weather"]["added"], preview["weather"]["revised"]) == (24, 0)
    revised = {row["time"]: row["before"] for row in preview.pop("revisions")}
    assert revised == pytest.approx({t.isoformat(): v for t, v in history[-50:-48].values[:, :2]})

    path = f"{FEEDER}/readings/upload"
    assert client.post(path, files=files, data={"forecast": False}).json() == preview
    again = client.post(f"{FEEDER}/readings/preview", files=files).json()
    assert again["delivery"] is None and again["revisions"] == []


def test_weather_that_is_sent_as_readings_is_counted_as_weather(client, history):
    files = {"file": csv(history[-48:].drop(columns="load"))}
    receipt = client.post(f"{FEEDER}/readings/upload", files=files, data={"forecast": False}).json()
    assert (receipt["readings"]["added"], receipt["weather"]["added"]) == (0, 48)


@pytest.mark.parametrize("wrong", ["file", "weather"])
def test_the_upload_that_is_wrong_is_named(client, history, wrong):
    files = {"file": csv(history[["time", "load"]]), "weather": csv(history.drop(columns="load"))}
    files[wrong] = "minutes.csv", "item,owner\nroof,2\ndoor,3\n"
    assert client.post("/api/inspect", files=files).json()["upload"] == wrong
    refusal = client.post(f"{FEEDER}/readings/preview", files=files).json()
    assert refusal["fields"].get("upload", "file") == wrong


@pytest.mark.parametrize(("rows", "horizon"), [(29, "48h"), (71, "24h"), (240, "1y")])
def test_a_file_that_is_too_short_to_train_on_is_told_so_at_once(client, history, rows, horizon):
    found = client.post(
        "/api/inspect", files={"file": csv(history[:rows])}, data={"horizon": horizon}
    )
    assert found.json()["unresolved"]
    assert "short-history" in [message["code"] for message in found.json()["messages"]]


def test_a_table_without_times_is_known_as_one(client, pumps):
    found = client.post("/api/inspect", files={"file": csv(pumps)}).json()
    assert [message["code"] for message in found["messages"]] == ["no-time"]
