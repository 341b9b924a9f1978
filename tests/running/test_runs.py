"""What a run does with its feed, and with failures."""

import os
import sqlite3
import sys
import threading

import pandas as pd
import pytest
import sqlalchemy as sa
from service_site import HOOK_SECRET, MODEL, between, free_port
from weather_service import meter

from foreload.forecasting.model.series_model import SeriesModel
from foreload.running import feeds, loop, runs
from foreload.running.config import read_config
from foreload.weather import clock

ROWS = meter(days=40, end="2025-06-12")
HISTORY = between(ROWS, None, "2025-06-02 10:00")


def day(number):
    """The rows that are due on this day of June."""
    return between(ROWS, f"2025-06-{number - 1:02} 10:00", f"2025-06-{number:02} 10:00")


def readings(site):
    series = site.model()[None].series
    return pd.Series(series.readings, series.grid.times(range(len(series.readings)))).dropna()


@pytest.fixture
def once(site, cli):
    def run(local, status=0):
        site.at(local)
        return cli("run", site.file, "--once", status=status)

    return run


@pytest.fixture
def begin(site, once):
    def fitted(*more, **options):
        site.configure(*more, **options)
        site.at("2025-06-02 10:00")
        for name in options.get("names", ["feeder"]):
            site.drop("history.csv", HISTORY, model=name)
        once("2025-06-02 10:00")

    return fitted


@pytest.mark.one_quick_case
def test_a_first_run_fits_and_later_ones_issue_each_forecast_once(site, once, begin, store, cli):
    begin("[models.feeder.decisions.reserve]\nreliability = 0.9", store=store)
    assert once("2025-06-03 09:59").stdout == "feeder: idle\n"
    site.drop("3.csv", day(3))
    assert once("2025-06-03 10:02").stdout == "feeder: issued\n"
    assert once("2025-06-03 10:07").stdout == "feeder: idle\n"
    for number in (4, 5, 6):  # Nothing runs on these days.
        site.drop(f"{number}.csv", day(number))
    once("2025-06-06 15:00")
    assert site.issue_times() == ["06-02 10:00", "06-03 10:00", "06-06 10:00"]
    assert list(readings(site)) == pytest.approx(list(between(ROWS, None, "2025-06-06 10:00").load))
    for name in ("forecast.csv", "reserve.csv"):
        assert pd.read_csv(site.folder / "out/feeder" / name).issued[0].startswith("2025-06-06T10")
    assert cli("run", site.file, "--status").stdout.count("issued") == 3
    assert site.webhook.alerts == site.mailbox.messages == []


@pytest.mark.slow
def test_late_data_is_waited_for_but_not_for_good(site, once, begin):
    begin()
    runner = site.runner()
    site.at("2025-06-03 10:00")
    assert runner.step().status == "waiting"
    site.at("2025-06-03 10:09")
    site.drop("3.csv", day(3))
    assert runner.step().status == "issued"
    assert site.webhook.changes() == []
    once("2025-06-04 10:00")
    assert site.clock.now == pd.Timestamp("2025-06-04 10:15+02:00")
    assert site.issue_times()[-2:] == ["06-03 10:00", "06-04 10:00"]
    assert site.webhook.changes() == ["+late"]


def test_a_half_written_file_is_not_taken_in(site, begin):
    begin()
    runner, text = site.runner(), day(3).to_csv(index=False)
    site.at("2025-06-03 10:00")
    site.drop("3.csv.part", day(3).assign(load=1))
    for content, age in ((text[: text.index("\n", 300) + 1], 5), (text[:-17], 200)):
        site.drop("3.csv", content, age)
        assert runner.step().status == "waiting"
        assert len(readings(site)) == len(HISTORY)
    site.drop("3.csv", text)
    assert runner.step().status == "issued"
    assert list(readings(site)[-24:]) == pytest.approx(list(day(3).load))


def test_a_first_fit_says_once_which_file_it_waits_for(site, caplog):
    site.configure()
    site.at("2025-06-02 10:00")
    site.drop("history.csv", HISTORY, age=0)
    runner = site.runner()
    with caplog.at_level("INFO", runs.log.name):
        for _ in range(2):
            assert runner.step().status == "waiting"
            site.clock.advance("5s")
    assert caplog.messages == ["feeder: The first fit waits for 'history.csv' to stop changing."]


def test_a_whole_file_without_a_last_line_break_is_taken_in_after_a_rest(site, once, begin):
    begin()
    site.at("2025-06-03 12:00")
    site.drop("3.csv", day(3).to_csv(index=False).rstrip(), age=0)
    once("2025-06-03 12:00")
    assert len(readings(site)) == len(HISTORY) + 24


@pytest.mark.slow
def test_a_held_delivery_and_a_bad_file_are_alarms_and_the_forecast_comes(site, once, begin, cli):
    begin()
    site.at("2025-06-03 10:00")
    site.drop("watts.csv", HISTORY.assign(load=HISTORY.load * 1000), age=90)
    bad = site.drop("bad.csv", "time,load\nsoon,1\nlater,2\n", age=80)
    site.drop("3.csv", day(3))
    once("2025-06-03 10:00")
    assert site.issue_times()[-1] == "06-03 10:00"
    assert readings(site).max() < 100 and len(readings(site)) == len(HISTORY) + 24
    assert sorted(site.webhook.changes()) == ["+delivery-held", "+file-refused"]
    [held] = [a for a in site.webhook.alerts[0]["began"] if a["code"] == "delivery-held"]
    site.drop("4.csv", day(4))
    once("2025-06-04 10:00")
    assert len(site.webhook.alerts) == 1
    cli("deliveries", "models/feeder", "--undo", held["fields"]["delivery"])
    bad.unlink()
    site.drop("5.csv", day(5))
    once("2025-06-05 10:00")
    assert sorted(site.webhook.changes()[2:]) == ["-delivery-held", "-file-refused"]


def test_an_old_file_that_is_copied_in_again_undoes_no_revision(site, once, begin):
    begin()
    site.at("2025-06-03 10:00")
    site.drop("a-revision.csv", day(2).assign(load=day(2).load + 1), age=90)
    site.drop("history.csv", HISTORY)
    site.drop("3.csv", day(3))
    once("2025-06-03 10:00")
    assert list(readings(site)[-48:-24]) == pytest.approx(list(day(2).load + 1))


@pytest.mark.slow
def test_a_file_that_is_overwritten_between_runs_loses_nothing(site, begin, monkeypatch):
    def sleep(seconds):
        site.clock.now += pd.Timedelta(seconds=seconds)
        if due and site.clock.now >= due[0].time.max() + pd.Timedelta(minutes=65):
            site.drop("latest.csv", due.pop(0), age=0)
        if site.clock.now >= pd.Timestamp("2025-06-02 13:10+02:00"):
            stop.set()

    begin()
    due, stop = [day(3)[hour : hour + 1] for hour in range(3)], threading.Event()
    monkeypatch.setattr(clock, "sleep", sleep)
    loop.keep_running(read_config(site.file), site.runner(), stop)
    assert list(readings(site)[len(HISTORY) :]) == pytest.approx(list(day(3).load[:3]))
    assert site.issue_times() == ["06-02 10:00"]


def test_once_takes_in_files_when_no_forecast_is_due(site, once, begin):
    begin()
    site.at("2025-06-02 22:00")
    site.drop("latest.csv", day(3)[:12])
    assert once("2025-06-02 22:00").stdout == "feeder: idle\n"
    site.drop("latest.csv", "time,load\nsoon,1\n")
    assert "latest.csv was not taken in" in once("2025-06-02 23:00").stderr
    site.drop("latest.csv", day(3)[12:])
    once("2025-06-03 10:00")
    assert len(readings(site)) == len(HISTORY) + 24


def test_a_revision_waits_for_an_older_file_that_is_still_resting(site, once, begin):
    begin()
    site.at("2025-06-03 10:00")
    site.drop("3.csv", day(3).to_csv(index=False).rstrip(), age=120)
    site.drop("revised.csv", day(3).assign(load=day(3).load + 1))
    once("2025-06-03 10:00")
    assert list(readings(site)[-24:]) == pytest.approx(list(day(3).load + 1))


def test_a_file_that_never_rests_is_named(site, begin):
    begin()
    runner = site.runner()
    for time, status in (("10:00", "waiting"), ("10:15", "issued")):
        site.at(f"2025-06-03 {time}")
        site.drop("log.csv", day(3), age=1)
        assert runner.step().status == status
    assert "log.csv is still being written" in runner.journal.history(1)[0].notes


def test_an_empty_file_does_not_stop_the_first_fit_and_stars_reach_subfolders(site, once):
    site.configure(model=MODEL.replace('-in"', '-in/**"'))
    site.at("2025-06-02 10:00")
    (site.folder / "feeder-in/2025").mkdir()
    site.drop("2025/history.csv", HISTORY)
    site.drop("empty.csv", "", age=3600)
    assert once("2025-06-02 10:00").stdout == "feeder: issued\n"


@pytest.mark.slow
def test_a_refused_file_is_tried_again_with_other_options(site, once, begin):
    begin()
    site.drop("3.csv", day(3).rename(columns={"time": "from"}).assign(time="soon"))
    once("2025-06-03 10:00")
    site.configure(model=MODEL.replace("unit =", 'time = "from"\nunit ='))
    site.drop("4.csv", day(4).rename(columns={"time": "from"}))
    once("2025-06-04 10:00")
    assert len(readings(site)) == len(HISTORY) + 48
    assert [c for c in site.webhook.changes() if "file" in c] == ["+file-refused", "-file-refused"]


def test_a_file_that_brings_out_a_fault_holds_up_no_other(site, once, begin, monkeypatch):
    def store_rows(model, source, *more):
        if source.name == "odd.csv":
            raise OverflowError("Too large")
        return whole(model, source, *more)

    begin()
    whole = feeds.store_rows
    monkeypatch.setattr(feeds, "store_rows", store_rows)
    site.drop("odd.csv", day(2), age=90)
    site.drop("3.csv", day(3))
    once("2025-06-03 10:00")
    assert site.webhook.changes() == ["+file-refused"]
    assert len(readings(site)) == len(HISTORY) + 24


@pytest.mark.one_quick_case
@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names")
@pytest.mark.parametrize("store", ["folder", "sqlite"], indirect=True)
def test_a_file_name_need_not_be_utf8(site, begin, store):
    begin(store=store)
    site.drop(os.fsdecode(b"S\xfcd.zip"), "PK\x03\x04", age=90)
    site.drop(os.fsdecode(b"S\xfcd.csv"), day(3))
    site.at("2025-06-03 10:00")
    assert site.runner().step().status == "issued"
    [alarm] = site.webhook.alerts[0]["began"]
    assert "damaged" in alarm["message"] and len(site.mailbox.messages) == 1


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["long", "wide"])
def test_a_meter_that_comes_back_is_asked_for_all_that_it_missed(site, once, shape, monkeypatch):
    def holds(end_of_a, end_of_b):
        a, b = (between(ROWS, None, f"2025-06-{end:02} 10:00") for end in (end_of_a, end_of_b))
        rows = pd.concat([a.assign(meter="a"), b.assign(meter="b", load=b.load * 2)])
        rows["time"] = rows.time.dt.tz_convert("Europe/Amsterdam").dt.tz_localize(None)
        if shape == "wide":
            rows = rows.pivot(index="time", columns="meter", values="load").reset_index()
        rows.to_sql("r", f"sqlite:///{site.folder}/m.db", if_exists="replace", index=False)

    def read_query(url, query, values):
        asked.append(f"{values['since']:%m-%d}")
        return whole(url, query, values)

    feed = 'url = "sqlite:///m.db"\nquery = "SELECT * FROM r WHERE time >= :since"\nwait = "0"'
    option = 'series = "meter"' if shape == "long" else 'target = "*"'
    model = MODEL.replace('files = "{name}-in"', feed).replace("unit =", f"{option}\nunit =")
    site.configure(model=model)
    asked, whole = [], feeds.read_query
    monkeypatch.setattr(feeds, "read_query", read_query)
    for today, end_of_b in ((1, 1), (9, 1), (10, 1), (11, 11)):
        holds(today, end_of_b)
        site.at(f"2025-06-{today:02} 10:00")
        site.runner().step()
    assert asked == ["01-01", "05-30", "06-07", "06-08", "05-30"]
    stored = site.model()["b"].series.readings
    assert pd.Series(stored).count() == len(between(ROWS, None, "2025-06-11 10:00"))


def test_a_restored_model_file_takes_in_what_came_after_its_backup(site, once, begin):
    begin()
    path = site.folder / "models/feeder/model.foreload"
    backup = path.read_bytes()
    for number in (3, 4):
        path.write_bytes(backup)
        site.drop(f"{number}.csv", day(number))
        once(f"2025-06-0{number} 10:00")
    assert len(readings(site)) == len(HISTORY) + 48


@pytest.mark.slow
def test_a_model_that_fails_stops_no_other_and_is_tried_again(site, once, begin):
    begin(names=("broken", "feeder"))
    path = site.folder / "models/broken/model.foreload"
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    for name in ("broken", "feeder"):
        site.drop("3.csv", day(3), model=name)
    assert once("2025-06-03 10:00", status=4).stdout == "broken: failed\nfeeder: issued\n"
    once("2025-06-03 10:01", status=4)
    path.write_bytes(whole)
    assert once("2025-06-03 10:02").stdout == "broken: issued\nfeeder: idle\n"
    assert site.webhook.changes() == ["+run-failed", "-run-failed"]


def test_failures_are_tried_again_after_longer_and_longer_pauses(site):
    site.configure()
    site.at("2025-06-02 10:00")
    runner, pauses = site.runner(), []
    for _ in range(4):
        wake = runner.step().wake
        assert runner.step() == runs.Step("failed", wake)
        pauses.append((wake - site.clock.now).seconds // 60)
        site.clock.now = pd.Timestamp(wake)
    assert pauses == [1, 2, 4, 8] and len(runner.journal.history(99)) == 4


def test_a_run_that_keeps_being_killed_becomes_an_alarm(site, begin, monkeypatch):
    def killed(*_, **__):
        raise SystemExit

    begin()
    site.at("2025-06-03 11:00")
    monkeypatch.setattr(runs, "run_update", killed)
    for _ in range(runs.MOST_KILLS):
        with pytest.raises(SystemExit):
            site.runner().step()
    assert site.runner().step().status == "failed"
    assert site.webhook.alerts[0]["began"][0]["fields"] == {"cause": "killed"}


def test_a_model_that_another_instance_is_running_is_left_to_it(site, once, begin, store):
    begin(store=store)
    site.drop("3.csv", day(3))
    with site.runner().journal.turn() as own:
        assert own and once("2025-06-03 10:00").stdout == "feeder: elsewhere\n"
    assert once("2025-06-03 10:00").stdout == "feeder: issued\n"


@pytest.mark.slow
@pytest.mark.parametrize("total", ["", "both"])
def test_a_fleet_that_was_stopped_midway_issues_each_series_once(site, once, monkeypatch, total):
    def of_both(rows):
        return pd.concat([rows.assign(meter="a"), rows.assign(meter="b", load=rows.load * 2)])

    def killed_at_b(model, *forecasts):
        if model.name == "b":
            raise SystemExit
        return record(model, *forecasts)

    (site.folder / "sums.csv").write_text("series,total\na,both\nb,both\n")
    options = 'hierarchy = "sums.csv"\nunit =' if total else "unit ="
    site.configure(store="ops.db", model=MODEL.replace("unit =", options))
    site.at("2025-06-02 10:00")
    site.drop("history.csv", of_both(HISTORY))
    once("2025-06-02 10:00")
    site.at("2025-06-03 11:00")
    record = SeriesModel.record
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(SeriesModel, "record", killed_at_b)
        site.runner().step()
    site.drop("3.csv", of_both(day(3)))  # A second forecast of a would differ from its first.
    once("2025-06-03 11:05")
    names = {"a", "b", total} - {""}
    rows = site.model().issued().groupby(["series", "issued"]).size()
    assert rows.tolist() == [24, 24] * len(names)
    assert set(pd.read_csv(site.folder / "out/feeder/forecast.csv").series) == names


@pytest.mark.slow
def test_a_peak_warning_is_sent_when_it_begins_and_ends(site, once, begin):
    begin("[models.feeder.decisions.peak]\nupper = 60")
    site.drop("3.csv", day(3))
    once("2025-06-03 10:00")
    site.configure("[models.feeder.decisions.peak]\nupper = 600")
    site.drop("4.csv", day(4))
    once("2025-06-04 10:00")
    assert site.webhook.changes() == ["+peak-warning", "-peak-warning"]
    assert site.webhook.alerts[0]["began"][0]["fields"]["limit"] == 60


@pytest.mark.slow
def test_pumps_are_planned_from_the_sites_log_at_each_run(site, once):
    def log(end, level):
        times = pd.date_range(end=end, periods=60, freq="10min")
        rows = pd.DataFrame({"time": times, "level": level, "North": times.hour > 8, "South": 0})
        rows.astype({"North": int}).to_csv(site.folder / "station.csv", index=False)

    storage = """[models.feeder.decisions.storage]
        capacity = 5000
        min_level = 1000
        end_level = 2500
        pumps = ["North: flow=80, power=120, min_run=3h", "South: flow=50, power=80"]
        telemetry = "station.csv"
        prices = "0.1,07:00-23:00=0.3"
    """
    site.configure(storage, model=MODEL.replace('"kW"', '"L/s"'))
    site.at("2025-06-02 10:00")
    site.drop("history.csv", HISTORY)
    log("2025-06-02 10:00", 3500)
    once("2025-06-02 10:00")
    first = pd.read_csv(site.folder / "out/feeder/storage_runs.csv").iloc[0]
    assert first["pump"] == "North" and first["already_on"] and first["hours"] >= 2
    site.drop("3.csv", day(3))
    log("2025-06-03 10:00", 300)
    once("2025-06-03 10:00")
    assert site.webhook.changes() == ["+tank-warning"]


def test_events_follow_the_file_and_an_option_that_cannot_is_an_alarm(site, once, begin):
    begin()
    (site.folder / "events.csv").write_text("start,end,action\n2025-05-20,2025-05-21,ignore\n")
    site.configure(model=MODEL.replace('"24h"', '"48h"\nevents = "events.csv"'))
    site.drop("3.csv", day(3))
    once("2025-06-03 10:00")
    assert len(site.model().settings.events) == 1
    assert site.webhook.alerts[0]["began"][0]["fields"] == {"options": ["horizon"]}


def test_weather_files_are_taken_in_beside_the_readings(site, once):
    def weather(rows):
        return pd.DataFrame({"time": rows.time, "temperature": (rows.load - 40) / 2})

    site.configure('[models.feeder.weather]\nfiles = "weather-in/*.csv"')
    (site.folder / "weather-in").mkdir()
    site.at("2025-06-02 10:00")
    site.drop("history.csv", HISTORY)
    site.drop("2.csv", weather(pd.concat([HISTORY, day(3)])), model="weather")
    once("2025-06-02 10:00")
    site.drop("3.csv", day(3))
    site.drop("3.csv", weather(day(4)), model="weather")
    once("2025-06-03 10:00")
    taken = site.model()[None].series.drivers["temperature"]
    assert taken[-24:] == pytest.approx(weather(day(4)).temperature.to_numpy())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_query_is_the_feed_and_a_table_gains_each_forecast(
    site, once, kind, request, monkeypatch
):
    url = f"sqlite:///{site.folder}/meters.db"
    url = url if kind == "sqlite" else request.getfixturevalue("postgres_store")
    monkeypatch.setenv("METERS", url)
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    name = "it's 100%; DROP TABLE readings"

    def insert(rows):
        local = rows.time.dt.tz_convert("Europe/Amsterdam").dt.tz_localize(None)
        rows.assign(time=local, meter=name).to_sql(
            "readings", engine, if_exists="append", index=False
        )

    query = "SELECT * FROM readings WHERE time >= :since AND meter LIKE 'it%'"
    feed = f'url = "${{{{METERS}}}}"\nquery = "{query}"'
    model = MODEL.replace('files = "{name}-in"', feed).replace("unit =", 'series = "meter"\nunit =')
    site.configure('url = "${METERS}"\ntable = "forecasts"', model=model)
    insert(HISTORY)
    once("2025-06-02 10:00")
    insert(day(3))
    with engine.begin() as db:
        db.execute(sa.text("UPDATE readings SET load = load + 1 WHERE time < '2025-06-02'"))
    once("2025-06-03 10:00")
    change = readings(site).to_numpy() - between(ROWS, None, "2025-06-03 10:00").load.to_numpy()
    assert change.round().sum() == 24 + 14  # Only the two days before the last reading were asked.
    table = pd.read_sql_table("forecasts", engine)
    assert table.groupby(["model", "series", "issued"]).size().tolist() == [24, 24]
    assert set(table.series) == {name}
    written = pd.read_csv(site.folder / "out/feeder/forecast.csv")
    assert list(table.q50[24:]) == pytest.approx(list(written["q0.5"]))
    with engine.begin() as db:
        db.execute(sa.text("DROP TABLE readings"))
    once("2025-06-04 10:00")
    assert "+feed-failed" in site.webhook.changes() and site.issue_times()[-1] == "06-04 10:00"
    engine.dispose()


def test_a_table_that_was_down_gets_the_forecast_that_was_issued(site, once, begin):
    begin()
    site.configure('url = "sqlite:///reports/out.db"\ntable = "forecasts"')
    site.drop("3.csv", day(3))
    once("2025-06-03 10:00", status=4)
    (site.folder / "reports").mkdir()
    once("2025-06-03 10:05")
    with sqlite3.connect(site.folder / "reports/out.db") as db:
        assert db.execute("SELECT count(*) FROM forecasts").fetchall() == [(24,)]
    assert site.issue_times() == ["06-02 10:00", "06-03 10:00"]
    assert site.webhook.changes() == ["+run-failed", "-run-failed"]


def test_no_secret_reaches_a_message_a_log_or_a_file(site, cli, once, monkeypatch):
    monkeypatch.setenv("PASSWORD", "S3CR@T/pass")
    url = f"postgresql://reader:${{{{PASSWORD}}}}@127.0.0.1:{free_port()}/meters"
    feed = f'url = "{url}"\nquery = "SELECT * FROM r WHERE t > :since"'
    site.configure(model=MODEL.replace('files = "{name}-in"', feed))
    site.webhook.status = 500
    said = [once("2025-06-02 10:00", status=4), cli("run", site.file, "--check", status=2)]
    said.append(cli("run", site.file, "--status"))
    assert "Cannot read the database" in said[0].stderr and "answered 500" in said[0].stderr
    texts = [repr(one).encode() for one in said] + [m.as_bytes() for m in site.mailbox.messages]
    texts += [path.read_bytes() for path in site.folder.rglob("*") if path.is_file()]
    assert not [text for text in texts if b"S3CR" in text or HOOK_SECRET.encode() in text]
