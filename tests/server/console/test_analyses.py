"""The screens of decisions, what-if and the backtest."""

import pandas as pd
import pytest
from browsing import MARKUP, assert_usable, disconnected
from loads import fitted, hourly
from playwright.sync_api import expect

import foreload
from foreload.decisions import decide_reserve

pytestmark = pytest.mark.slow
NOW = "2025-05-31T00:00"
PRICES = "time,price\n" + "".join(f"{hour:02}:00,{20 + 3 * hour}\n" for hour in range(24))


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def fill(tab, values):
    for label, value in values.items():
        tab.get_by_label(label, exact=True).fill(value)


def answer(tab):
    return tab.locator(".outcome .summary")


def test_a_decision_is_made_once_outlasts_a_reload_and_can_be_downloaded(tab, listen, folder):
    posts = []
    tab.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    tab.goto(f"{listen()}/#/model/feeder/decisions")
    fill(tab, {"Reliability": "7"})
    press(tab, "Decide")
    expect(tab.get_by_role("alert").filter(has_text="“Reliability”")).to_be_visible()
    tab.get_by_text("More options").click()
    fill(tab, {"Reliability": "0.95", "Decided at": NOW})
    tab.get_by_role("button", name="Decide").dblclick()
    tab.wait_for_url("**job=*")
    tab.reload()
    expected = decide_reserve(foreload.load(folder / "feeder"), reliability=0.95, now=NOW)
    expect(answer(tab)).to_have_text(expected.advice)
    expect(tab.get_by_label("Reliability")).to_have_value("0.95")
    expect(tab.locator(".area path.line")).to_have_count(2)
    assert len(posts) == 2
    with tab.expect_download() as saving:
        press(tab, "reserve.csv")
    saved = pd.read_csv(saving.value.path())
    assert list(saved["up"]) == pytest.approx(list(expected.to_frame()["up"]), rel=1e-4)
    assert_usable(tab, "reserve")


def test_uploaded_prices_are_never_silently_dropped_and_a_replay_outlasts_the_network(tab, listen):
    prices = {"name": "prices.csv", "mimeType": "text/csv", "buffer": PRICES.encode()}
    tab.goto(f"{listen()}/#/model/feeder/decisions?kind=storage")
    fill(tab, {"Capacity": "8", "Level at the start": "4", "Battery power": "2"})
    tab.get_by_label("Prices, from a file", exact=True).set_input_files(prices)
    press(tab, "Decide")
    expect(tab.locator(".outcome .badge")).to_have_text("Period has passed")
    assert_usable(tab, "storage")
    press(tab, "Replay past days")
    fill(tab, {"First day": "2025-05-28", "Last day": "2025-05-29"})
    press(tab, "Run the replay")
    expect(tab.get_by_text("Choose the file for “Prices” again")).to_be_visible()
    tab.get_by_label("Prices, from a file", exact=True).set_input_files(prices)
    press(tab, "Run the replay")
    tab.wait_for_url("**job=*")
    with disconnected(tab):
        expect(tab.get_by_text("No connection")).to_be_visible()
    expect(tab.get_by_role("cell", name="perfect foresight")).to_be_visible()
    assert_usable(tab, "storage-replay")


def test_every_series_of_a_fleet_is_within_reach_with_its_doubts(tab, listen, folder):
    frame = hourly(28).drop(columns="temperature").assign(other=lambda rows: 2 * rows["load"])
    frame.loc[len(frame) - 8 :, "other"] *= 3
    frame = frame.rename(columns={"other": MARKUP})
    fitted(frame, target=["load", MARKUP]).save(folder / "fleet.foreload")
    tab.goto(f"{listen()}/#/model/fleet/decisions?kind=peak&series=load")
    fill(tab, {"Upper limit": "60"})
    tab.get_by_label("For every series").check()
    press(tab, "Decide")
    press(tab, MARKUP)
    expect(tab.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(tab.locator(".outcome .warning").first).to_contain_text("Credibility is low")
    ticks = tab.locator(".outcome .area text[text-anchor=end]").all_text_contents()
    assert ticks[-3:] == ["0", "50", "100"]  # A chance that stays near 100% shows no dip.
    assert_usable(tab, "peak")
    tab.goto(tab.url.partition("#")[0] + "#/model/fleet/what-if?series=load")
    fill(tab, {"Growth (%)": "10"})
    tab.get_by_label("For every series").check()
    press(tab, "Compare")
    expect(answer(tab)).to_contain_text("+10.0%")
    expect(tab.get_by_role("row").filter(has_text=MARKUP)).to_contain_text("Doubtful")
    assert_usable(tab, "what-if")


def test_a_backtest_that_fails_says_why_and_one_that_runs_is_scored(tab, listen):
    tab.goto(f"{listen()}/#/model/feeder/backtest")
    fill(tab, {"First day": "2025-09-01"})
    press(tab, "Run the backtest")
    expect(tab.locator(".outcome .warning")).to_contain_text("“First day” 2025-09-01 lies after")
    fill(tab, {"First day": "2025-05-26"})
    press(tab, "Run the backtest")
    expect(tab.get_by_role("cell", name="Seasonal naive").first).to_be_visible()
    assert_usable(tab, "backtest")


def test_the_other_replays_are_drawn(tab, listen):
    address = f"{listen()}/#/model/feeder/decisions?replay=1&kind="
    for kind, values in {"reserve": {}, "bid": {}, "peak": {"Upper limit": "60"}}.items():
        tab.goto(address + kind)
        expect(tab.get_by_role("heading", name=kind.title())).to_be_visible()
        fill(tab, {"First day": "2025-05-27", **values})
        press(tab, "Run the replay")
        expect(tab.locator(".area path.line[d^=M]").first).to_be_attached()


def test_pumps_are_typed_line_by_line_and_their_runs_are_shown(tab, listen, folder):
    fitted(hourly(14), unit="L/s").save(folder / "district.foreload")
    tab.goto(f"{listen()}/#/model/district/decisions?kind=storage")
    pumps = "north: flow=40, power=30\nsouth: flow=45, power=40"
    tank = {"Capacity": "2000", "Level at the start": "1000", "Pumps": pumps}
    fill(tab, tank | {"Prices": "0.1,07:00-23:00=0.3"})
    press(tab, "Decide")
    for pump in ("north", "south"):
        expect(tab.get_by_label("Runs").get_by_role("cell", name=pump).first).to_be_visible()
    assert_usable(tab, "pumps")
