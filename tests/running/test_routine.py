"""Issue times by the local clock, the server that runs a file, and the manual's whole file."""

import re
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from weather_service import meter

from foreload.data.grid import Grid, Step
from foreload.forecasting.config.schedule import IssueSchedule
from foreload.forecasting.config.settings import Settings
from foreload.running import loop
from foreload.running.config import read_config
from foreload.server.app import create_app
from foreload.server.settings import ServerSettings
from foreload.weather import clock

MANUAL = Path(__file__).parents[2] / "docs/guides/service.md"


@pytest.mark.parametrize(
    ("issue_at", "every", "start", "expected"),
    [
        ("10:00", "1d", "03-29 12:00", ["03-29 10:00+0100", "03-30 10:00+0200"]),
        ("02:30", "1d", "03-30 12:00", ["03-30 03:00+0200", "03-31 02:30+0200"]),
        ("02:30", "1d", "10-26 12:00", ["10-26 02:30+0200", "10-27 02:30+0100"]),
        (
            "00:15",
            "1h",
            "10-26 01:20",
            ["10-26 01:15+0200", "10-26 02:15+0200", "10-26 02:15+0100"],
        ),
        ("06:00", "12h", "03-29 19:00", ["03-29 18:00+0100", "03-30 06:00+0200"]),
        (
            "09:00",
            "1w",
            "03-25 12:00",
            ["03-21 09:00+0100", "03-28 09:00+0100", "04-04 09:00+0200"],
        ),
        ("09:00", "1mo", "03-01 12:00", ["02-28 09:00+0100", "03-31 09:00+0200"]),
    ],
)
def test_issue_times_follow_the_local_clock(issue_at, every, start, expected):
    zone, anchor = "Europe/Berlin", pd.Timestamp("2025-01-31 13:07Z")
    grid = Grid(pd.Timestamp("2025-01-01 00:00Z"), Step(60, "minute"), zone)
    schedule = IssueSchedule.around(grid, Settings(issue_at=issue_at, every=every))
    times = list(schedule.before_and_after(grid.instant(f"2025-{start}"), anchor))
    while len(times) < len(expected):
        last, following = schedule.before_and_after(times[-1], anchor)
        assert last == times[-1]
        times.append(following)
    assert [f"{one.tz_convert(zone):%m-%d %H:%M%z}" for one in times] == expected


def test_a_model_goes_ahead_when_others_never_give_up_their_turn(site, monkeypatch):
    stop = threading.Event()
    monkeypatch.setattr(loop, "WAIT_FOR_TURN_SECONDS", 0.01)
    monkeypatch.setattr(clock, "sleep", lambda _: stop.set())
    site.configure()
    site.drop("history.csv", meter(days=21))
    loop.keep_running(read_config(site.file), site.runner(), stop, threading.Semaphore(0))
    assert site.issue_times() == ["06-02 02:00"]


def figures(text):
    families = text_string_to_metric_families(text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


@pytest.mark.slow
def test_the_server_runs_the_file_and_exports_its_runs(site, monkeypatch):
    monkeypatch.setattr(clock, "sleep", lambda _: time.sleep(0.05))
    site.configure("[models.feeder.decisions.peak]\nupper = 1", names=("empty", "feeder"))
    site.file.write_text('metrics_file = "runs.prom"\n' + site.file.read_text())
    site.drop("history.csv", meter(days=21))
    config, written = read_config(site.file), site.folder / "runs.prom"
    issued, failed = [
        ("foreload_runs_total", *both) for both in (("feeder", "issued"), ("empty", "failed"))
    ]
    app = create_app(config.root, ServerSettings(), config)
    with TestClient(app, base_url="http://127.0.0.1") as client:
        deadline = time.monotonic() + 120
        while len(site.mailbox.messages) < 2 or not figures(written.read_text())[issued]:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        found = figures(client.get("/metrics").text)
        assert client.get("/api/models/feeder/forecast").status_code == 200
        assert not re.search("webhook|smtp", client.get("/openapi.json").text, re.IGNORECASE)
    assert found[issued] == found[failed] == found["foreload_alarms", "feeder"] == 1
    assert found["foreload_run_issued_timestamp_seconds", "feeder"] == site.clock.now.timestamp()
    assert sorted(site.webhook.changes()) == ["+peak-warning", "+run-failed"]


@pytest.mark.slow
def test_the_manuals_weather_alerts_and_database_run(site, cli, monkeypatch):
    text = MANUAL.read_text(encoding="utf-8")
    [first] = re.findall(r"(?s)<<'END'\n(.*?)^END", text, re.MULTILINE)
    more, with_query = re.findall(r"(?s)```toml\n(.*?)```", text)
    mail = f'host = "127.0.0.1"\nport = {site.mailbox.port}\nsecurity = "none"'
    more = re.sub(r"(?m)^(user|password) = .*", "", re.sub(r"(?m)^host = .*", mail, more))
    site.file.write_text(first + more + with_query)
    monkeypatch.setenv("ALERT_WEBHOOK", site.webhook.url)
    monkeypatch.setenv("METERS_URL", url := f"sqlite:///{site.folder}/meters.db")
    rows = meter(days=21)
    rows.assign(meter="North").rename(columns={"load": "flow"}).to_sql("readings", url)
    (site.folder / "feeder-in").mkdir()
    site.drop("export.csv", rows)
    (site.folder / "feeder-in").rename(site.folder / "incoming")
    cli("run", site.file, "--check")
    assert cli("run", site.file, "--once").stdout == "feeder: issued\ndistricts: issued\n"
    assert site.model()[None].weather is not None
    assert site.webhook.changes() == ["+peak-warning"]
    assert set(pd.read_sql_table("forecasts", url)["series"]) == {"North"}
