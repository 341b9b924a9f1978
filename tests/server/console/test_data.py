"""Feeding a model and keeping it, in Chromium."""

import numpy as np
import pytest
from browsing import MARKUP, assert_usable, choose, disconnected
from playwright.sync_api import expect

import foreload

pytestmark = pytest.mark.slow


def test_readings_and_weather_are_previewed_stored_once_and_undone(tab, listen, folder, history):
    def stored():
        return foreload.load(folder / "feeder")

    issues = len(np.unique(stored()[None].issued.issued))
    tab.goto(listen() + "/#/model/feeder/data")
    choose(tab, "Readings", history[-50:-24][["time", "load"]].assign(load=history["load"] + 1))
    choose(tab, "Weather", history[["temperature"]], "x.csv")
    expect(tab.get_by_role("alert").filter(has_text="x.csv cannot be used")).to_be_visible()
    tab.get_by_role("button", name="Remove that file").click()
    choose(tab, "Weather", history[-48:].drop(columns="load"), f"{MARKUP}.csv")
    expect(tab.locator(".tiles")).to_contain_text("48 new")
    tab.reload()
    expect(tab.locator(".tiles")).to_contain_text("24 new, 2 revised")
    expect(tab.get_by_role("group", name="Revisions").locator("tbody tr")).to_have_count(2)
    assert_usable(tab, "data-preview")
    assert len(stored().deliveries()) == 1

    store = tab.get_by_role("button", name="Store")
    with disconnected(tab):
        store.click()
        expect(tab.locator("form .warning")).to_contain_text("did not answer")
    expect(tab.locator(".tiles")).to_contain_text("48 new")
    store.dblclick()
    expect(tab.locator(".receipt .value")).to_have_text(["24 new, 2 revised", "48 new"])
    assert len(np.unique(stored()[None].issued.issued)) == issues + 1

    tab.get_by_role("button", name="Show delivery 2").click()
    expect(tab.get_by_role("dialog").locator("tbody tr")).to_have_count(26 + 48)
    tab.keyboard.press("Escape")
    assert_usable(tab, "data-receipt")
    tab.get_by_role("button", name="Undo delivery 2").click()
    expect(tab.get_by_role("group", name="Deliveries")).to_contain_text("Undone")
    readings = stored()[None].series.readings
    np.testing.assert_allclose(readings[~np.isnan(readings)], history["load"][:-48])


def test_a_held_delivery_is_explained_and_confirmed(tab, listen, folder, history):
    tab.goto(listen() + "/#/model/feeder/data")
    choose(tab, "Readings", history[-60:-48].assign(load=history["load"] * 1000))
    expect(tab.locator(".warning")).to_contain_text("1,000 times larger, like a change of unit")
    choose(tab, "Readings", history[-60:-48].assign(load=history["load"] * 20))
    expect(tab.locator(".warning")).to_contain_text("Check the file's unit")
    choose(tab, "Readings", history[:-48].assign(load=history["load"] * 3))
    expect(tab.locator(".warning")).to_contain_text("held aside")
    tab.get_by_label("Then issue a forecast").uncheck()
    tab.get_by_role("button", name="Store").click()
    confirm = tab.get_by_role("button", name="Confirm delivery 2")
    expect(confirm).to_be_visible()
    assert_usable(tab, "data-held")
    confirm.click()
    expect(tab.get_by_role("button", name="Undo delivery 2")).to_be_visible()
    readings = foreload.load(folder / "feeder")[None].series.readings
    np.testing.assert_allclose(readings, history["load"][:-48] * 3)


def test_a_model_is_set_up_copied_renamed_and_deleted(tab, listen, folder):
    tab.goto(listen() + "/#/model/feeder/settings")
    tab.get_by_role("button", name="Use the suggestion").click()
    tab.get_by_label("Location").fill("95,5")
    tab.reload()
    expect(tab.get_by_label("Latency")).to_have_value("10h")
    save = tab.get_by_role("button", name="Save")
    save.click()
    expect(tab.locator("form .warning")).to_contain_text("95")
    assert_usable(tab, "settings")
    tab.get_by_label("Location").fill("52.09,5.12")
    save.click()
    expect(tab.locator("#notices")).to_contain_text("saved")
    settings = foreload.load(folder / "feeder").settings
    assert (settings.issue_at, settings.location) == ("10:00", ("52.09,5.12",))

    for action, name in (("Copy", "trial"), ("Rename", "Süd 2")):
        tab.get_by_role("button", name=action).click()
        tab.get_by_label("New name").fill(name)
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("heading", level=1)).to_have_text(name)
    models = tab.get_by_role("group", name="Models", exact=True).locator("td:first-child")
    tab.get_by_role("button", name="Delete").dblclick()
    expect(models).to_have_text(["feeder", "pumps"])
    assert_usable(tab, "models-deleted")
    tab.get_by_role("button", name="Undo").click()
    expect(models).to_have_text(["Süd 2", "feeder", "pumps"])

    tab.get_by_role("link", name="Settings: pumps").click()
    tab.get_by_role("button", name="Delete").click()
    tab.get_by_role("button", name="Remove for good").click()
    tab.get_by_role("button", name="Remove it").click()
    expect(tab.get_by_role("heading", name="Deleted")).to_be_hidden()
    assert not list(folder.rglob("pumps.foreload"))
