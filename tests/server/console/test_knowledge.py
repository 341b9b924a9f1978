"""The screen of events, steps and adjustments by hand."""

import numpy as np
import pytest
from browsing import MARKUP, assert_usable, disconnected
from loads import fitted, hourly
from playwright.sync_api import expect

import foreload
from foreload.server.app import create_app
from foreload.server.settings import ServerSettings
from foreload.server.tokens import add_token

pytestmark = pytest.mark.slow


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def mean(path, series=None):
    return foreload.load(path).predict()[series].mean


def test_an_adjustment_outlasts_a_reload_and_a_lost_connection_and_is_made_once(
    tab, listen, folder
):
    own = mean(folder / "feeder")
    tab.goto(f"{listen()}/#/model/feeder/knowledge")
    press(tab, "Adjust the forecast")
    tab.get_by_label("Change").fill("10")
    tab.get_by_label("Reason").fill(MARKUP)
    tab.reload()
    press(tab, "Adjust the forecast")
    with disconnected(tab):
        press(tab, "Adjust it")
        expect(tab.get_by_text("may not have been done")).to_be_visible()
    assert_usable(tab, "adjusting")
    tab.get_by_role("button", name="Adjust it").dblclick()
    expect(tab.get_by_role("cell", name=MARKUP)).to_have_count(1)
    assert mean(folder / "feeder") == pytest.approx(1.1 * own)
    press(tab, "Withdraw")
    expect(tab.get_by_text("Withdrawn by")).to_be_visible()
    assert mean(folder / "feeder") == pytest.approx(own)


def test_a_reader_sees_whether_adjustments_helped_and_may_decide_but_not_change(
    tab, listen, folder, history, tmp_path
):
    model, new = foreload.load(folder / "feeder"), history[-48:-24]
    model.adjust(add=8, reason="a fair in town", by="day shift")
    model.update(new.assign(load=new["load"] + 8), now="2025-05-31T00:00")
    model.save(folder / "feeder" / "model.foreload")
    token = add_token(tmp_path / "tokens.json", "wall", may_write=False)
    address = listen(create_app(folder, ServerSettings(tokens=str(tmp_path / "tokens.json"))))
    tab.goto(f"{address}/#/model/feeder/knowledge")
    tab.get_by_label("Token").fill(token)
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("So far, adjusting has helped")).to_be_visible()
    assert_usable(tab, "knowledge")
    press(tab, "Both versions")
    expect(tab.locator("dialog .area path.line")).to_have_count(3)
    tab.keyboard.press("Escape")
    tab.goto(f"{address}/#/model/feeder/decisions?kind=bid")
    press(tab, "Decide")
    expect(tab.locator(".outcome")).to_contain_text("a fair in town")
    assert_usable(tab, "bid")
    tab.go_back()
    for name in ("Adjust the forecast", "Withdraw", "Enter an event"):
        expect(tab.get_by_role("button", name=name)).to_be_disabled()


def test_a_transfer_is_entered_and_removed_and_a_step_is_overruled(tab, listen, folder):
    frame = hourly(42).assign(west=lambda rows: rows["load"]).rename(columns={"load": "east"})
    frame.loc[len(frame) - 110 :, "east"] *= 1.5
    fitted(frame, target=["east", "west"]).save(path := folder / "fleet.foreload")
    east, west = mean(path, "east"), mean(path, "west")
    tab.goto(f"{listen()}/#/model/fleet/knowledge?series=east")
    press(tab, "Enter an event")
    tab.get_by_label("What", exact=True).select_option("transfer")
    for label, value in {"Amount": "5", "From": "2025-06-02T00:00", "To the series": "x"}.items():
        tab.get_by_label(label, exact=True).fill(value)
    press(tab, "Save the event")
    expect(tab.get_by_text("There is no series 'x'")).to_be_visible()
    assert_usable(tab, "event")
    tab.get_by_label("To the series").fill("west")
    press(tab, "Save the event")
    expect(tab.get_by_role("cell", name="Transfer 5 from east to west")).to_be_visible()
    assert mean(path, "west") == pytest.approx(west + 5, abs=0.1)
    assert_usable(tab, "events")
    press(tab, "Remove")
    expect(tab.get_by_text("No events")).to_be_visible()
    press(tab, "Overrule")
    tab.get_by_label("What it really is").select_option("passing")
    tab.get_by_label("Until").fill("2025-06-02T12:00")
    press(tab, "Overrule it")
    expect(tab.get_by_text("No lasting step")).to_be_visible()
    assert mean(path, "east") == pytest.approx([*east[:12], *west[12:]], rel=0.05)


def test_a_period_marked_on_the_chart_is_ignored(tab, listen, folder):
    tab.goto(f"{listen()}/#/model/feeder")
    area = tab.locator(".chart .area").first
    area.focus()
    for _ in range(3):
        tab.keyboard.press("Shift+ArrowLeft")
    press(tab, "Mark this period")
    press(tab, "Ignore it, or enter an event")
    press(tab, "Save the event")
    expect(tab.get_by_role("button", name="Entered by you")).to_be_visible()
    series = foreload.load(folder / "feeder")[None]
    assert np.isnan(series.judged.learnable(series.series.end)).sum() == 4
