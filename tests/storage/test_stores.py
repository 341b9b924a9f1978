"""Models in a database: the commands, the server, the schema and what other programs read."""

import pickle
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient
from fleets import before, by_series, meters, readings
from loads import fitted, hourly

import foreload
from foreload.forecasting.model import persistence
from foreload.forecasting.storage import blocks, connection, schema
from foreload.forecasting.storage.address import StoreAddress, locate
from foreload.forecasting.storage.database import StoredModel
from foreload.jobs.forecasting import store_rows
from foreload.monitoring import list_versions
from foreload.server.app import create_app
from foreload.server.settings import ServerSettings

QUICK = "--effort", "fast", "--horizon", "24h", "--no-report", "--jobs", 1
FLEET, EVE, DAY = meters("abc", 20), "2025-05-31", "2025-06-01"
OLD, NEW = before(FLEET, EVE), before(FLEET, DAY)[FLEET["time"] >= EVE]
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def query(store, statement):
    with connection.transaction(locate(f"{store}#any")) as db:
        return pd.read_sql(statement, db)


def blocks_of(store):
    rows = query(store, sa.select(schema.series.c.name, schema.blocks).join(schema.blocks))
    return {(row.name, row.part, row.key) for row in rows.itertuples()}


@pytest.mark.one_quick_case
@pytest.mark.parametrize("hierarchy", [(), ("--hierarchy", "sums.csv")])
def test_a_store_gives_what_a_file_does_and_sql_reads_it(cli, store, hierarchy):
    OLD.to_csv("old.csv", index=False), NEW.to_csv("new.csv", index=False)
    Path("sums.csv").write_text("series,total\na,all\nb,all\nc,all\n")
    cli("forecast", "old.csv", *QUICK, *hierarchy, "--out", "file")
    cli("forecast", "old.csv", *QUICK, *hierarchy, "--out", "db", "--store", f"{store}#city")
    assert not Path("db/model.foreload").exists()
    for model, out in (("file", "file"), (f"{store}#city", "db")):
        cli("update", model, "new.csv", "--now", DAY, "--out", out, *QUICK[-3:])
        cli("totals", model, "--paths", 20, "--out", f"{out}/totals.csv")
    for name in ("forecast.csv", "totals.csv"):
        assert Path("db", name).read_bytes() == Path("file", name).read_bytes()
    rows = query(store, "SELECT * FROM foreload_latest_forecasts WHERE model = 'city'")
    written = pd.read_csv("db/forecast.csv")
    np.testing.assert_allclose(by_series(rows, "q90"), by_series(written, "q0.9"))
    assert set(pd.to_datetime(rows["time"], utc=True)) == set(pd.to_datetime(written["time"]))
    again = cli("forecast", "old.csv", *QUICK, "--out", "db", "--store", f"{store}#city", status=2)
    assert "--overwrite" in again.stderr


@pytest.mark.one_quick_case
def test_only_the_named_series_are_taken_in_and_forecast(cli, place):
    fitted(OLD).save(place)
    NEW.to_csv("new.csv", index=False)
    cli("update", place, "new.csv", "--only", "b", "--now", DAY, "--out", "out", *QUICK[-3:])
    assert set(pd.read_csv("out/forecast.csv")["series"]) == {"b"}
    model = foreload.load(place)
    assert [len(readings(model, name)) // 24 for name in "abc"] == [18, 19, 18]
    assert model.issued().groupby("series")["issued"].nunique().tolist() == [1, 2, 1]
    assert "no series 'd'" in cli("update", place, "--only", "d", "--out", "out", status=2).stderr


def assert_adds_up(model):
    means = by_series(model.predict().to_frame())
    np.testing.assert_allclose(means["all"], means["a"] + means["b"], equal_nan=False)


@pytest.mark.slow
def test_an_adjusted_hierarchy_is_updated_as_it_is_in_python(cli, place):
    model = fitted(OLD, hierarchy={"all": ["a", "b"]})
    model.save(place)
    NEW.to_csv("new.csv", index=False)
    model.adjust(series="a", percent=4, reason="a concert", now=EVE)
    cli("adjust", place, "--series", "a", "--percent", 4, "--reason", "a concert", "--now", EVE)
    expected = model.update("new.csv", now=f"{EVE}T06:00")
    cli("update", place, "new.csv", "--now", f"{EVE}T06:00", "--out", "out", *QUICK[-3:])
    saved = foreload.load(place)
    assert saved["all"].latest.unadjusted
    found = by_series(saved.predict().to_frame())
    np.testing.assert_allclose(found, by_series(expected.to_frame()), rtol=1e-6)
    assert_adds_up(saved)
    cli("adjustments", place, "--withdraw", 1)
    cli("update", place, "--now", f"{EVE}T07:00", "--out", "out", *QUICK[-3:])
    assert not foreload.load(place)["all"].latest.unadjusted


@pytest.mark.slow
def test_a_named_part_is_forecast_with_those_that_it_is_reconciled_with(cli, place):
    fitted(OLD, hierarchy={"all": ["a", "b"]}).save(place)
    NEW.to_csv("new.csv", index=False)
    cli("update", place, "new.csv", "--only", "b", "--now", DAY, "--out", "out", *QUICK[-3:])
    assert set(pd.read_csv("out/forecast.csv")["series"]) == {"a", "b", "all"}
    model = foreload.load(place)
    assert [len(readings(model, name)) // 24 for name in "abc"] == [18, 19, 18]
    assert_adds_up(foreload.load(place, series=["a", "b", "all"]))


@pytest.mark.slow
def test_posts_for_the_parts_renew_their_total_even_if_they_come_at_once(store):
    model = fitted(OLD, hierarchy={"all": ["a", "b"]})
    model.save(f"{store}#city")

    def post(name):
        file = "new.csv", NEW[NEW["series"] == name].to_csv(index=False)
        path = "/api/models/city/readings/upload"
        return client.post(path, files={"file": file}, data={"now": DAY}).json()

    app = create_app(StoreAddress(store, ""), ServerSettings())
    with TestClient(app, "http://localhost") as client, ThreadPoolExecutor(2) as pool:
        receipts = list(pool.map(post, "ab"))
    assert [(one["issued"], one["failures"]) for one in receipts] == [(True, {})] * 2
    saved = foreload.load(f"{store}#city")
    assert saved["c"].latest.issued == model["c"].latest.issued < saved["all"].latest.issued
    assert len(readings(saved, "all")) == 19 * 24
    assert_adds_up(foreload.load(f"{store}#city", series=["a", "b", "all"]))


def test_a_posted_reading_reads_and_writes_only_its_series(store, monkeypatch):
    fitted(OLD).save(f"{store}#city")
    earlier, fetched, fetch = blocks_of(store), [], StoredModel._fetch
    monkeypatch.setattr(
        StoredModel, "_fetch", lambda s, db, n, w: fetched.extend(n) or fetch(s, db, n, w)
    )
    row = NEW[NEW["series"] == "b"].head(1)
    assert store_rows(locate(f"{store}#city"), row, None, {}, "test").delivery == 2
    changed = {(name, part) for name, part, _ in blocks_of(store) ^ earlier}
    assert fetched == ["b"] and {name for name, _ in changed} == {"b"}
    assert not {("b", "cache"), ("b", "issued"), ("b", "latest")} & changed
    later = blocks_of(store)
    assert store_rows(locate(f"{store}#city"), row, None, {}, "test").delivery is None
    assert blocks_of(store) == later


def test_a_reading_that_is_posted_during_a_forecast_is_kept_with_it(store):
    rows, address = hourly(14), locate(f"{store}#feeder")
    fitted(rows[24:-2]).save(address)
    storage = pickle.loads(pickle.dumps(StoredModel(address, {})))
    model = storage.read("load")
    store_rows(address, rows[-2:], None, {}, "test")
    model.issue("2025-06-02")
    storage.write(model)
    both = foreload.load(address)
    assert (len(readings(both)), both.issued()["issued"].nunique()) == (len(rows) - 24, 2)
    # Earlier rows move every position, so what was learned without them may not be written.
    store_rows(address, rows[:24], None, {}, "test")
    model.issue("2025-06-02T01:00")
    with pytest.raises(foreload.ConflictError):
        storage.write(model)


@pytest.mark.parametrize(
    "kind", sorted(p.name for p in FORMAT_1.iterdir() if p.name != "table" and p.is_dir())
)
def test_a_file_of_format_1_goes_through_a_store_whole(cli, store, kind):
    cli("copy", FORMAT_1 / kind, f"{store}#old")
    cli("copy", f"{store}#old", "back.foreload")
    old, back = foreload.load(FORMAT_1 / kind), foreload.load("back.foreload")
    assert back.header == old.header
    pd.testing.assert_frame_equal(back.issued(), old.issued(), rtol=1e-6)
    pd.testing.assert_frame_equal(list_versions(back), list_versions(old))
    for model in old:
        ours, theirs = (persistence.to_document(m) for m in (back[model.name], model))
        np.testing.assert_equal(ours, theirs)


@pytest.mark.slow
def test_a_backup_is_renewed_but_a_restore_over_newer_readings_takes_a_word(cli, place):
    model = fitted(OLD)
    for rows in (NEW.head(3), NEW.head(4).assign(load=51.0)):
        model.update(rows)
        model.save(place)
        cli("copy", place, "backup.foreload")
    model.update(NEW)
    model.save(place)
    assert "would be lost" in cli("copy", "backup.foreload", place, status=2).stderr
    cli("copy", "backup.foreload", place, "--overwrite")
    assert foreload.load(place).deliveries()["delivery"].tolist() == [1, 2, 3]


@pytest.mark.slow
def test_versions_outlast_the_learned_state(place, monkeypatch):
    old = foreload.load(FORMAT_1 / "series")
    listed = pd.read_csv(FORMAT_1 / "series" / "versions.csv")
    assert list_versions(old)["version"].tolist() == listed["version"].tolist()
    old.save(place)
    for step in (1, 2):
        monkeypatch.setattr(persistence, "STATE_VERSION", persistence.STATE_VERSION + 1)
        model = foreload.load(place)
        model.update()
        model.save(place)
        rows = list_versions(foreload.load(place))
        assert rows["version"].tolist() == list(range(listed["version"].max() + step, 0, -1))
        assert rows["status"].isin(["in use", "on trial"]).tolist() == [True] + [False] * (
            len(rows) - 1
        )


@pytest.mark.one_quick_case
def test_issued_forecasts_are_dropped_only_when_asked(cli, place):
    fitted(hourly(14)).save(place)
    for day, words, kept in ((3, (), 2), (4, (), 3), (5, ("--keep-issued", "1d"), 2), (6, (), 2)):
        cli("update", place, "--now", f"2025-06-0{day}", "--out", "out", "--no-report", *words)
        assert foreload.load(place).issued()["issued"].nunique() == kept


def test_the_migrations_make_the_declared_tables_and_a_newer_store_is_refused(cli, store):
    address = locate(f"{store}#any")
    connection.create(address)
    with connection.transaction(address, writes=True) as db:
        context = MigrationContext.configure(db, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION
        db.exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    connection._engine.cache_clear()
    assert "newer release" in cli("deliveries", f"{store}#any", status=2).stderr


def test_no_password_reaches_a_message_or_a_file(cli, postgres_store, monkeypatch):
    url = sa.make_url(postgres_store)
    OLD.to_csv("old.csv", index=False)
    said = [
        cli("forecast", "old.csv", *QUICK[:4], "--out", "out", "--store", f"{postgres_store}#a")
    ]
    said += [cli("update", f"{postgres_store}#a", "--out", "out", "--now", DAY)]
    said += [cli("copy", f"{postgres_store}#a", "out/copy.foreload")]
    for wrong in ("#absent", "", "#a/b", "x#a"):
        said += [cli("monitor", postgres_store + wrong, status=2)]
    said += [cli("monitor", postgres_store.replace("@", "x@") + "#a", status=2)]
    texts = [str(said).encode(), *(path.read_bytes() for path in Path("out").iterdir())]
    assert not any(url.password.encode() in text for text in texts)
    monkeypatch.setenv("PGPASSWORD", url.password)
    cli("versions", postgres_store.replace(f":{url.password}", "") + "#a")


@pytest.mark.parametrize(
    "url",
    [
        "u:se?cr#et@host/db",
        "u:s@ecret@host/db",
        "host/db?password=se@cret",
        "u@host/db?password=secret",
    ],
)
def test_an_address_shows_no_part_of_a_password(url):
    assert str(locate(f"postgresql://{url}#a")) in ("postgresql://host/db#a", "postgresql://#a")


@pytest.mark.one_quick_case
def test_a_post_with_no_meters_rows_stores_nothing(place):
    fitted(OLD).save(place)
    intake = store_rows(locate(place), NEW.head(1).assign(series="Total"), None, {}, "test")
    assert (intake.delivery, [note.code for note in intake.notes]) == (None, ["rows-without-meter"])


def test_a_mistyped_store_is_not_made(cli):
    assert "no store" in cli("monitor", "typo.db#feeder", status=2).stderr
    assert "only forecasting" in cli("predict", "typo.db#pumps", "rows.csv", status=2).stderr
    Path("rows.csv").write_text("time,load\n" * 200)
    assert "not in a store" in cli("monitor", "rows.csv#feeder", status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["rows.csv"]


@pytest.mark.slow
def test_the_server_over_a_store(store, monkeypatch):
    monkeypatch.delenv("FORELOAD_TOKEN", raising=False)
    fitted(OLD).save(f"{store}#city")
    app = create_app(StoreAddress(locate(f"{store}#city").store, ""), ServerSettings())
    with TestClient(app, "http://localhost") as client:
        api = "/api/models/city"

        def post(rows, **more):
            rows = rows.assign(time=rows["time"].astype(str)).dropna().to_dict("records")
            return client.post(f"{api}/readings", json={"readings": rows, "now": DAY} | more)

        assert [model["name"] for model in client.get("/api/models").json()] == ["city"]
        receipt = post(NEW[NEW["series"] == "b"]).json()
        assert (receipt["stored"], receipt["delivery"], receipt["issued"]) == ({"b": 24}, 2, True)
        rows = pd.DataFrame(client.get(f"{api}/forecast").json()["rows"])
        assert rows.groupby("series")["issued"].first().str[:10].tolist() == [EVE, DAY, EVE]
        for more in ({}, {"now": DAY}):
            one = client.get(f"{api}/forecast", params={"series": "c"} | more).json()["rows"]
            assert {row["series"] for row in one} == {"c"}
        assert client.get(f"{api}/forecast?series=d").status_code == 422
        held = post(OLD[OLD["series"] == "c"].assign(series="a"), forecast=False)
        assert held.status_code == 207
        facts = held.json()["messages"][0]["fields"]
        assert facts.pop("reason") in held.json()["refused"]["a"]
        assert facts == {"delivery": 3, "series": "a"}
        for number, action in ((3, "confirm"), (2, "undo")):
            assert client.post(f"{api}/deliveries/{number}/{action}").status_code == 200
        states = [row["state"] for row in client.get(f"{api}/deliveries").json()["rows"]]
        assert states == ["taken", "undone", "taken"]
        assert len(client.get(f"{api}/deliveries/2").json()["rows"]) == 24
        for route in ("health", "report"):
            assert client.get(f"{api}/{route}").status_code == 200
        decision = {"reliability": 0.9, "series": ["c"], "now": EVE}
        assert client.post(f"{api}/decisions/reserve", json=decision).status_code == 200
        assert client.get("/api/models/other/forecast").status_code == 404
        upload = {"file": ("old.csv", OLD.to_csv(index=False))}
        assert client.post(f"{api}/train", files=upload).status_code == 409
        job = client.post("/api/models/other/train", files=upload, data={"effort": "fast"}).json()
        while client.get(f"/api/jobs/{job['id']}").json()["state"] in ("queued", "running"):
            time.sleep(0.1)
        assert client.get("/api/models/other/forecast").status_code == 200


def test_blocks_read_back_equal_and_a_moving_window_rewrites_few():
    rows = np.random.default_rng(0).normal(size=(401, 100))
    document = {"window": rows[:-1], "small": [np.arange(3), np.array(True)], "text": "a\nb"}
    key, found = blocks.split(document)
    np.testing.assert_equal(blocks.join(key, {k: b.packed() for k, b in found.items()}), document)
    moved = blocks.split(document | {"window": rows[1:]})[1]
    assert len(found) > 12 and len(moved.keys() - found.keys()) <= 4


def test_a_new_sqlite_store_is_waited_for_while_another_program_sets_it_up(tmp_path):
    address = StoreAddress(str(tmp_path / "ops.db"), "")
    with closing(sqlite3.connect(address.store, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        (release := threading.Timer(0.5, other.rollback)).start()
        try:
            with connection.transaction(address) as db:
                assert db.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        finally:
            release.join()
