"""A series and its chart, in Chromium."""

import pandas as pd
import pytest
from browsing import MARKUP, assert_usable, disconnected
from loads import fitted, hourly
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rows():
    """Up to two days after the clocks went back, with a code among the readings."""
    frame = hourly(days=45, end="2025-10-28").rename(columns={"temperature": MARKUP})
    frame["own"] = frame["load"] + 2
    frame.loc[len(frame) - 100 : len(frame) - 95, "load"] = -9999
    return frame


@pytest.fixture(scope="module")
def model(rows):
    model = fitted(rows[:-24], compare="own", unit="MW")
    model.update(rows[-24:])
    return model


@pytest.fixture
def area(tab, listen, folder, model):
    model.save(folder / "north.foreload")
    tab.goto(f"{listen()}/#/model/north")
    expect(tab.locator(".parts")).to_be_visible()
    expect(tab.get_by_role("button", name="Replayed forecasts")).to_be_visible()
    return tab.get_by_role("application", name="Readings and forecast")


def in_view(area):
    return [pd.Timestamp(area.get_attribute(f"data-{edge}")) for edge in ("start", "end")]


def test_it_shows_the_forecast_its_record_and_its_reasons(tab, area, model, rows):
    forecast = model.predict().to_frame()
    expect(tab.locator(".tiles .value").first).to_have_text(f"{forecast['mean'].max():.4g} MW")
    expect(tab.get_by_text("against 2 MW")).to_be_visible()
    for name in ("Earlier forecasts", "Your own forecast", "80% range", "Fault", MARKUP):
        expect(tab.get_by_role("button", name=name, exact=True)).to_be_visible()
    cells = tab.locator(".parts .number").all_inner_texts()
    *parts, total = (float(cell.split()[0].replace("−", "-")) for cell in cells)
    assert sum(parts) == pytest.approx(total) == round(forecast["mean"].max(), 2)

    tab.get_by_text("Earlier forecasts, weather and limits").click()
    tab.get_by_label("Upper limit").fill("70")
    tab.get_by_label("Earlier forecast").select_option(index=1)
    expect(tab.get_by_role("button", name="Its 80% range")).to_be_visible()
    tab.reload()
    expect(area).to_contain_text("Upper limit 70 MW")
    expect(tab.locator(".parts")).to_be_visible()
    assert_usable(tab, "series")

    with disconnected(tab):
        tab.get_by_role("button", name="All", exact=True).click()
        expect(tab.get_by_text("No connection")).to_be_visible()
    expect(area).to_have_attribute("data-start", rows["time"][0].isoformat(timespec="minutes"))
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download CSV").click()
    assert pd.read_csv(download.value.path())["mean"].tolist() == pytest.approx(forecast["mean"])


def test_the_chart_is_read_zoomed_and_marked_by_pointer_and_keyboard(tab, area, rows):
    home, box = in_view(area), area.bounding_box()
    middle = box["y"] + 100
    tab.mouse.move(box["x"] + 0.55 * box["width"], middle)
    tab.mouse.down()
    tab.mouse.move(box["x"] + 0.75 * box["width"], middle, steps=3)
    tab.mouse.up()
    tab.get_by_role("button", name="Zoom in").click()
    start, end = in_view(area)
    assert (end - start) / (home[1] - home[0]) == pytest.approx(0.2, abs=0.02)

    # The hour that the clock repeats is read twice, each time with its own reading.
    twice = rows[rows["time"].dt.strftime("%m-%d %H") == "10-26 02"]
    tip = area.locator(".tip")
    area.press("Escape")
    area.press("ArrowLeft")
    while "26 Oct 2025, 01:00" not in (text := tip.inner_text()):
        is_before = pd.Timestamp(text.splitlines()[0]) < pd.Timestamp("2025-10-26 01:00")
        area.press("ArrowRight" if is_before else "ArrowLeft")
    for load in twice["load"]:
        area.press("Shift+ArrowRight")
        expect(tip).to_contain_text("26 Oct 2025, 02:00")
        expect(tip).to_contain_text(f"Readings{load:.4g} MW")
    for key in ("Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.get_by_role("dialog")).to_contain_text("2025, 01:00 to Sun 26 Oct 2025, 03:00")
    tab.keyboard.press("Escape")
    area.press("Home")
    assert in_view(area) == home
    area.press("+")
    assert in_view(area)[1] - in_view(area)[0] == (home[1] - home[0]) / 2


def test_an_unknown_model_or_series_is_named(tab, listen):
    address = listen()
    tab.goto(f"{address}/#/model/feeder?series=elsewhere")
    expect(tab.locator(".warning")).to_contain_text("no series named “elsewhere”")
    tab.goto(f"{address}/#/model/gone")
    expect(tab.locator(".warning")).to_contain_text("no model named 'gone'")


def test_a_screen_whose_code_was_lost_on_the_way_appears_all_the_same(tab, listen):
    tab.route("**/screens/series_chart.js", lambda route: route.abort(), times=1)
    tab.goto(f"{listen()}/#/model/feeder")
    expect(tab.get_by_role("application", name="Readings and forecast")).to_be_visible()
