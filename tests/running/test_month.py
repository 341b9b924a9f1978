"""The service left to itself: a simulated month, real kills, and two instances."""

import os
import signal
import subprocess
import sys
import threading

import pandas as pd
import pytest
from service_site import between
from weather_service import meter

from foreload.running import loop
from foreload.running.config import read_config
from foreload.weather import clock

pytestmark = pytest.mark.slow

# `foreload run --once` at a given time, which is killed on reaching the function that is named.
PROGRAM = """
import os, pkgutil, signal, sys
import pandas as pd
from foreload.cli import main
from foreload.running import runs
from foreload.weather import clock

file, time, fatal = sys.argv[1:]
clock.now = lambda: pd.Timestamp(time)
if fatal:
    owner, _, name = fatal.rpartition(".")
    setattr(pkgutil.resolve_name(owner), name, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
print("ready", flush=True)
sys.stdin.read()
sys.exit(main(["run", file, "--once"]))
"""
KILLS = {
    "03-21": "foreload.forecasting.fleet.runner.Issue.work",  # With the readings in.
    "03-27": "foreload.jobs.forecasting._Job.files",  # With the forecast issued.
    "04-08": "foreload.running.alerts.send_unsent",  # With an alarm raised and not yet sent.
}


def started(site, fatal=""):
    words = [sys.executable, "-c", PROGRAM, site.file, site.clock.now.isoformat(), fatal]
    process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "ready\n"
    return process


def local(time):
    return pd.Timestamp(f"2025-{time}", tz="Europe/Amsterdam")


@pytest.mark.skipif(os.name != "posix", reason="It needs SIGKILL")
@pytest.mark.parametrize("store", ["sqlite", "postgres"], indirect=True)
def test_a_month_runs_unattended(site, store, monkeypatch):
    rows = meter(days=90, end="2025-04-16")
    rows.loc[between(rows, "2025-04-08 04:00", "2025-04-08 16:00").index, "load"] += 45  # A burst.
    days = pd.date_range("2025-03-15 10:00", "2025-04-14 10:00")  # The clocks change on 30 March.
    files = {
        f"{end:%m-%d}": (local(f"{end:%m-%d} 09:58"), between(rows, start, end))
        for start, end in zip([None, *days], days, strict=False)
    }
    files["03-18"] = local("03-18 10:08"), files["03-18"][1]  # Late, but within the wait.
    files["03-24"] = local("03-24 19:00"), files["03-24"][1]  # Too late.
    revised = files["03-25"][1].assign(load=files["03-25"][1]["load"] + 0.5)
    files["revised"] = local("03-28 14:00"), revised
    site.clock.outages.append((local("04-02 00:00"), local("04-04 00:00")))
    weather = f'service = "open-meteo"\nlocation = "52.09,5.12"\nurl = "{site.clock.url}"'
    table = 'url = "sqlite:///out.db"\ntable = "forecasts"'
    site.configure(f"{table}\n[models.feeder.weather]\n{weather}", store)
    stop, kills = threading.Event(), dict(KILLS)

    def sleep(seconds):
        site.clock.now += pd.Timedelta(seconds=seconds).round("us")
        for name in [name for name, (time, _) in files.items() if time <= site.clock.now]:
            time, content = files.pop(name)
            site.drop(f"{name}.csv", content, age=(site.clock.now - time).total_seconds())
        if site.clock.now >= until:
            stop.set()

    monkeypatch.setattr(clock, "sleep", sleep)
    monkeypatch.setattr(loop, "POLL", pd.Timedelta(days=1))  # It may sleep in one stretch.
    site.at("2025-03-15 10:00")
    site.drop("history.csv", files.pop("03-15")[1])
    for day in [*kills, "04-15"]:
        until = local(f"{day} 10:00")
        stop.clear()
        loop.keep_running(read_config(site.file), site.runner(), stop)
        if day in kills:
            process = started(site, kills[day])
            process.communicate("")
            assert process.returncode == -signal.SIGKILL

    assert site.issue_times() == list(days.strftime("%m-%d 10:00"))
    table = pd.read_sql_table("forecasts", f"sqlite:///{site.folder}/out.db")
    assert table.groupby("issued").size().tolist() == [24] * len(days)
    assert set(table["issued"].dt.hour) == {8, 9}  # In UTC.
    series = site.model()[None].series
    rows.loc[revised.index] = revised
    assert series.readings[: series.end] == pytest.approx(between(rows, None, days[-1])["load"])
    states = [row.state for row in site.runner().journal.history(99)]
    assert (states.count("issued"), states.count("interrupted")) == (len(days), 2)
    times = [alert["time"][5:10] for alert in site.webhook.alerts]
    assert list(zip(times, site.webhook.changes(), strict=True)) == [
        *(("03-24", "+late"), ("03-25", "-late")),
        *(("04-02", "+weather-unavailable"), ("04-04", "-weather-unavailable")),
        *(("04-08", "+event"), ("04-09", "-event")),
    ]
    mailed = [message["Message-ID"] for message in site.mailbox.messages]
    assert mailed == [f"<{alert['id']}@example.org>" for alert in site.webhook.alerts]


def test_two_instances_on_one_store_issue_and_alert_once(site, store):
    rows = meter(days=30, end="2025-06-05")
    site.configure("[models.feeder.decisions.peak]\nupper = 1", store)
    for start, end in ((None, "2025-06-02 10:00"), ("2025-06-02 10:00", "2025-06-03 10:00")):
        site.at(end)
        site.drop(f"{end[:10]}.csv", between(rows, start, end))
        both = [started(site), started(site)]
        for process in both:
            process.stdin.close()
        said = sorted(process.stdout.read() for process in both)
        assert [process.wait() for process in both] == [0, 0]
        assert said == ["feeder: elsewhere\n", "feeder: issued\n"] or "idle" in said[0]
    assert site.issue_times() == ["06-02 10:00", "06-03 10:00"]
    assert len(site.runner().journal.history(9)) == 2
    assert site.webhook.changes() == ["+peak-warning"] and len(site.mailbox.messages) == 1
