"""Today, in Chromium."""

import shutil

import pandas as pd
import pytest
from browsing import MARKUP, assert_usable, disconnected
from loads import fitted, hourly
from playwright.sync_api import expect

from foreload.running.config import read_config
from foreload.server.app import create_app
from foreload.server.settings import ServerSettings
from foreload.server.tokens import add_token

pytestmark = pytest.mark.slow

REMARK = f"{MARKUP} see `log_book`"
LATE = [MARKUP, *(f"meter {number:02}" for number in range(26))]


@pytest.fixture(scope="module")
def _fleet(tmp_path_factory):
    """The series `LATE`, of which the first has been silent longest, and a healthy one."""
    now = pd.Timestamp.now("UTC").floor("h")
    rows = hourly(9, f"{now:%Y-%m-%d %H:%M}", "UTC").drop(columns="temperature")
    parts = [rows[: -80 + n].assign(series=name) for n, name in enumerate(LATE)]
    readings = pd.concat([*parts, rows.assign(series="healthy")])
    model = fitted(readings, series="series", timezone="UTC", now=now)
    model.save(path := tmp_path_factory.mktemp("fleet") / "fleet.foreload")
    return path


def test_alarms_are_searched_sorted_paged_and_acknowledged(tab, listen, folder, _fleet):
    shutil.copy(_fleet, folder)
    tab.goto(listen())
    alarms, search = tab.locator(".alarms li"), tab.get_by_role("searchbox")
    expect(tab.get_by_text("Up to date")).to_be_visible()
    expect(tab.get_by_text("1 to 25 of 28")).to_be_visible()
    expect(tab.locator(".feeds li")).to_have_count(2)
    tab.get_by_role("button", name="Next").click()
    expect(alarms).to_have_count(3)
    expect(alarms.nth(1)).to_contain_text(MARKUP)
    assert_usable(tab, "today")

    tab.get_by_label("Model", exact=True).select_option("fleet")
    tab.get_by_label("Order").select_option("since")
    expect(alarms.first).to_contain_text(f"Readings are latefleet / {MARKUP}began 3 days ago")
    with disconnected(tab):
        search.fill("METER late")
        expect(tab.get_by_text("No connection")).to_be_visible()
    expect(alarms.first).to_contain_text("meter 00")
    expect(tab.get_by_text("No connection")).to_be_hidden()
    tab.reload()
    expect(search).to_have_value("METER late")
    tab.get_by_role("button", name="Acknowledge all 26").click()
    tab.get_by_role("dialog").get_by_role("button", name="Acknowledge").click()
    expect(tab.get_by_text("Nothing matches")).to_be_visible()

    tab.get_by_role("button", name="Series").click()
    search.fill("")
    expect(tab.locator("tbody tr").first).to_contain_text("Needs attention")
    expect(tab.locator("tbody tr").nth(1)).to_contain_text("Acknowledged")
    tab.get_by_label("State").select_option("ok")
    expect(tab.locator("tbody tr")).to_have_count(1)
    assert_usable(tab, "today-series")
    tab.get_by_role("link", name="healthy").click()
    expect(tab.get_by_role("heading", name="healthy")).to_be_visible()

    tab.get_by_role("button", name="Change series").click()
    tab.keyboard.type("img")
    expect(tab.get_by_text("1 of 28 series")).to_be_visible()
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(alarms).to_contain_text("Readings are late")
    tab.get_by_role("link", name="Settings").click()  # Its Delete is not that of one series.
    expect(tab.get_by_role("heading", level=1)).to_have_text("fleet")


def test_a_remark_outlasts_failures_and_is_recorded_once_with_its_name(tab, listen, folder):
    tokens = folder.parent / "tokens.json"
    writer, reader = add_token(tokens, "night shift", True), add_token(tokens, "wall", False)
    address = listen(create_app(folder, ServerSettings(tokens=str(tokens))))
    tab.goto(address)
    tab.get_by_label("Token").fill(writer)
    tab.keyboard.press("Enter")
    begin = tab.get_by_role("button", name="Acknowledge: Readings are late")
    send = tab.get_by_role("dialog").get_by_role("button", name="Acknowledge")
    begin.press("Enter")
    tab.keyboard.type(REMARK)
    with disconnected(tab):
        send.click()
        expect(tab.get_by_role("dialog")).to_contain_text("did not answer")
    assert_usable(tab, "acknowledging")
    tab.reload()
    begin.click()
    expect(tab.get_by_label("Remark")).to_have_value(REMARK)
    send.dblclick()
    expect(tab.get_by_text("No open alarms")).to_be_visible()
    changes = tab.request.get(
        f"{address}/api/changes", headers={"Authorization": f"Bearer {reader}"}
    )
    assert [change["who"] for change in changes.json()] == ["night shift"]

    tab.get_by_role("button", name="Sign out").click()
    tab.get_by_label("Token").fill(reader)
    tab.keyboard.press("Enter")
    tab.get_by_role("button", name="Acknowledged").click()
    expect(tab.locator(".seen")).to_contain_text("Acknowledged by night shift")
    expect(tab.locator(".seen q")).to_have_text(REMARK)
    expect(tab.get_by_role("button", name="Reopen")).to_be_disabled()
    tab.get_by_role("link", name="Changes").click()
    expect(tab.locator("tbody tr")).to_contain_text(REMARK)


def test_an_empty_server_leads_to_training_and_lists_one_that_failed(tab, listen, tmp_path):
    address = listen(create_app(tmp_path / "empty", ServerSettings()))
    file = {"name": "north.csv", "mimeType": "text/csv", "buffer": b"no,readings\nhere,at all\n"}
    tab.request.post(f"{address}/api/models/north/train", multipart={"file": file})
    while tab.request.get(f"{address}/api/jobs").json()[0]["state"] != "failed":
        tab.wait_for_timeout(200)
    tab.goto(address)
    expect(tab.get_by_role("link", name="north")).to_be_visible()
    expect(tab.get_by_text("No forecasts yet")).to_be_visible()
    assert_usable(tab, "today-empty")
    tab.get_by_role("link", name="Go to the models").click()
    expect(tab.get_by_text("Drop a file")).to_be_visible()


def test_a_service_that_waits_for_its_first_file_says_so(tab, listen, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "export.csv").write_text("time,load\n")
    file = tmp_path / "foreload.toml"
    file.write_text(
        '[models.north]\nfeed = {files = "in", settle_seconds = 3600}\noptions.timezone = "UTC"\n'
    )
    tab.goto(listen(create_app(tmp_path / "empty", ServerSettings(), read_config(file))))
    expect(tab.get_by_text("The first forecast is on its way")).to_be_visible()
    expect(tab.get_by_text("Train a model")).to_have_count(0)
