"""A headline says what matters most, and its numbers are in the files beside it."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fleets import meters
from loads import fitted, hourly

from foreload import decisions, what_if
from foreload.plots.decisions import runs_chart
from foreload.plots.explanations import parts_chart
from foreload.report import blocks
from foreload.report.decision_headlines import headlines
from foreload.report.decision_tables import presented
from foreload.report.decisions import decision_page
from foreload.report.what_if import what_if_page

QUICK = ("--effort", "fast", "--unit", "MW", "--timezone", "Europe/Berlin", "--jobs", "1")


def body(page):
    return html.unescape(page.partition("<body>")[2])


def headline(path):
    return re.search('class="summary">(.*?)</p>', body(Path(path).read_text(encoding="utf-8")))[1]


def test_a_forecasts_headline_is_in_the_file_of_peaks(cli):
    hourly(30, noise=6).drop(columns="temperature").to_csv("home.csv", index=False)
    cli("forecast", "home.csv", *QUICK, "--out", "out")
    whole = pd.read_csv("out/forecast_peaks.csv").iloc[0]
    stated = [float(text) for text in re.findall(r"\d+\.\d+", headline("out/report.html"))]
    filed = whole[["average", "expected_peak", "peak_q0.1", "peak_q0.9"]].tolist()
    assert stated == pytest.approx(filed, abs=0.0051) and whole["unit"] == "MW"
    assert whole["expected_peak"] > whole["highest_mean"] + 3
    assert whole["highest_mean"] == pd.read_csv("out/forecast.csv")["mean"].max()


@pytest.mark.slow
def test_a_comparison_leads_and_all_are_scored_on_its_rows(cli):
    fleet = meters("ab", days=30).drop(columns="temperature")
    fleet["theirs"] = (fleet["load"] + 0.5).where(fleet["time"].dt.hour < 8)
    fleet.to_csv("fleet.csv", index=False)
    cli("backtest", "fleet.csv", "--compare", "theirs", *QUICK, "--out", "out")
    rows = pd.read_csv("out/backtest.csv").loc[lambda r: r["time"].str[11:13] < "08"]
    errors = (rows["mean"] - rows["actual"]).abs().groupby(rows["series"]).mean()
    scores = pd.read_csv("out/scores.csv").query("lead == 'all'").set_index(["model", "series"])
    assert scores["rows"].nunique() == 1
    assert scores.loc["foreload", "mae"].to_dict() == pytest.approx(errors.to_dict())
    change = errors.median() / 0.5 - 1
    assert headline("out/report.html").startswith(
        f"Your forecast did better than Foreload for 2 of 2 series: in the median, Foreload’s "
        f"error was {change:.0%} higher."
    )
    median = pd.read_csv("out/backtest_accuracy.csv").set_index("of").loc["median"]
    assert median["against_compare"] == pytest.approx(change)


@pytest.mark.slow
def test_a_transfer_is_named_in_the_report_and_by_update(cli):
    fleet = pd.concat(
        hourly(50, seed=seed).assign(series=name) for seed, name in enumerate(["east", "west"])
    ).drop(columns="temperature")
    later = fleet["time"] >= "2025-05-24 06:00+02:00"
    fleet["load"] += 30 * later * np.where(fleet["series"] == "east", -1, 1) + 50
    fleet[~later].to_csv("before.csv", index=False)
    fleet[later].to_csv("after.csv", index=False)
    cli("forecast", "before.csv", *QUICK, "--no-report", "--out", "out")
    said = cli("update", "out", "after.csv", "--now", "2025-06-02", "--jobs", "1", "--out", "out")
    named = r"At 2025-05-24 06:00 about [\d.]+ MW moved from 'east' to 'west'"
    assert re.search(named, said.stdout)
    assert re.search(named, body(Path("out/report.html").read_text(encoding="utf-8")))


@pytest.fixture(scope="module")
def autumn():
    return fitted(hourly(30, end="2024-10-27").drop(columns="temperature"), unit="MW")


def test_a_bid_over_the_autumn_change_has_offsets(autumn):
    periods = presented(decisions.decide_bid(autumn)[None].rows)[0]["Period"]
    hours = [period.removeprefix("Sun 27 Oct ") for period in periods[1:4]]
    assert hours == ["01:00–02:00+02:00", "02:00+02:00–02:00+01:00", "02:00+01:00–03:00"]


def test_the_hour_that_comes_twice_has_one_bar_of_each_part():
    times = pd.Series(pd.date_range("2024-10-27", periods=5, freq="h", tz="Europe/Berlin"))
    added = pd.DataFrame({"Weather": [1.0, 2, 3, 5, 6]})
    bars = parts_chart(times, added["Weather"], added["Weather"], added, "MW")["data"][0]
    drawn = {time[11:]: height for time, height in zip(bars["x"], bars["y"], strict=True)}
    assert drawn == {"00:00": 1, "01:00": 2, "02:00": 4, "03:00": 6} and len(bars["x"]) == 4


def test_a_bid_is_set_beside_the_median_with_what_is_already_bought(autumn):
    bid = decisions.decide_bid(autumn, ratio=3, bought=10)
    assert headlines(bid, bid[None])[0].remark.startswith("beside 240 already bought; the median")


def test_a_fleets_headline_has_its_highest_peak(cli):
    meters("ab", days=15).drop(columns="temperature").to_csv("fleet.csv", index=False)
    cli("forecast", "fleet.csv", *QUICK, "--out", "out")
    top = pd.read_csv("out/forecast_peaks.csv").sort_values("expected_peak").iloc[-1]
    said = r"(\w+) has the highest expected peak, (\S+) MW \(80% range (\S+) to (\S+)\)"
    name, *stated = re.search(said, headline("out/report.html")).groups()
    filed = top[["expected_peak", "peak_q0.1", "peak_q0.9"]].tolist()
    assert name == top["series"] and list(map(float, stated)) == pytest.approx(filed, rel=1e-3)


def test_a_fleets_count_of_caveats_is_that_of_its_table():
    model = fitted(meters("ab", days=30).drop(columns="temperature"), unit="MW")
    page = body(
        decision_page(decisions.decide_peak(model, upper=1e5, now=model["a"].latest.issued))
    )
    assert page.count(">Extrapolated</td>") == 2
    assert 'To use with care</dt><dd class="value">2<' in page


def test_a_pump_is_drawn_only_while_it_runs():
    hours = pd.date_range("2025-05-31", periods=9, freq="h", tz="Europe/Berlin")
    runs = pd.DataFrame({"pump": list("NSN"), "on": hours[[0, 1, 5]], "off": hours[[2, 4, 7]]})
    chart = runs_chart(runs, pd.DataFrame({"time": hours[:-1], "end": hours[1:]}))
    north = chart["data"][0]
    ends = zip(north["x"], north["y"], strict=True)
    drawn = [int(time[11:13]) if place == 0 else None for time, place in ends]
    assert drawn == [0, 2, None, 5, 7, None]
    assert chart["layout"]["yaxis"]["ticktext"] == ["N", "S"]


def test_a_replay_states_its_saving_and_gives_money_no_unit(autumn):
    settings = decisions.ReserveSettings(holding_cost=10, shortfall_cost=400)
    replayed = decisions.replay(autumn, settings, "2024-10-23", "2024-10-25")
    ours, fixed, _ = replayed.summary()["cost"]
    assert replayed.summary()["saving"][0] == pytest.approx(fixed - ours)
    assert f"a {'saving' if ours < fixed else 'loss'} of " in replayed.advice
    headings = list(presented(replayed[None].summary)[0])
    assert headings[:2] == ["Rule", "Saving"] and "Unit" not in headings
    assert {"Cost", "Mean up, MW"} <= set(headings)


@pytest.mark.slow
def test_decisions_and_what_if_have_a_chart_of_every_series():
    count = blocks.MAX_DETAILED + 2
    model = fitted(meters("abcdefghijklmnopqrstuvwxyz"[:count], days=4), unit="MW")
    case = what_if(model, growth=5)
    for page in (
        decision_page(decisions.decide_peak(model, upper=600)),
        what_if_page(case, case.summary(n=200), case.summary("day", n=200)),
    ):
        panels = re.findall("<article.*?</article>", body(page), re.DOTALL)
        assert len(panels) == count and all(blocks.FIGURE_MARK in panel for panel in panels)
        assert f"{count} series" in re.search('class="summary">(.*?)</p>', body(page))[1]
