"""The forecast and backtest reports, in a browser."""

import numpy as np
import pandas as pd
import pytest

from foreload.data.examples import simulate_feeder

QUICK = ("--effort", "fast", "--timezone", "Europe/Berlin", "--out", "out")
MARKUP = '</script><img src=x onerror=alert(1)><a href="x">%{y}</a>&amp;' + "w" * 80


@pytest.fixture(scope="module")
def feeder():
    return simulate_feeder(days=45, future_hours=48).frame[["time", "load", "temperature"]]


def test_a_forecast_report_agrees_with_the_files(cli, feeder, open_report):
    load = feeder["load"].mask(feeder.index == len(feeder) - 60, -9999.0)
    feeder.assign(load=load, theirs=feeder["load"] + 0.5).to_csv("feeder.csv", index=False)
    cli("forecast", "feeder.csv", "--compare", "theirs", "--unit", "MW", *QUICK)
    rows, page = pd.read_csv("out/forecast.csv"), open_report("out/report.html")
    peak = rows.loc[rows["mean"].idxmax()]
    assert f"most likely around {peak['time'][11:16]}" in page.inner_text(".summary")
    drawn = page.evaluate(
        "Object.fromEntries(document.querySelector('.chart').data.map(t => [t.name, t.y]))"
    )
    assert drawn["Forecast"] == pytest.approx(rows["mean"].tolist())
    assert drawn["Measured"].count(None) == 1
    text = page.inner_text("main")
    assert "Your forecast\t0.5" in text  # Off by 0.5 throughout, if the sentinel is not scored.
    assert f"{rows['mean'][:24].sum():.0f}" in text.split("Total, MWh")[1].splitlines()[1]
    for expected in ("Your forecast", "Seasonal naive", "sentinel", "latency", "80% range"):
        assert expected in text


def test_names_stay_text_in_a_report_of_several_series(cli, feeder, open_report):
    parts = [feeder.assign(series=name) for name in (MARKUP, "b")]
    parts.append(feeder.tail(51).assign(series=f"new {MARKUP}"))
    fleet = pd.concat(parts).rename(columns={"temperature": "<b>temperature</b>"})
    fleet.to_parquet("fleet.parquet")
    cli("backtest", "fleet.parquet", "--from", "2023-01-22", "--jobs", "1", *QUICK, status=4)
    page = open_report("out/report.html")
    assert page.locator("main img, main a, main li b").count() == 0
    assert MARKUP in page.locator("td button").all_inner_texts()
    assert f"new {MARKUP}" in page.inner_text("section:has-text('Series that failed')")
    assert "<b>temperature</b>" in page.inner_text("main")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "load", "horizon"),
    [("h", np.zeros(24 * 20), "1h"), ("D", 50 + np.sin(np.arange(200)), "14d")],
    ids=["zeros", "daily"],
)
def test_odd_series_get_a_report_without_holes(cli, open_report, step, load, horizon):
    times = pd.date_range("2024-01-01", periods=len(load), freq=step)
    pd.DataFrame({"time": times, "load": load}).to_csv("odd.csv", index=False)
    cli("forecast", "odd.csv", "--horizon", horizon, *QUICK)
    words = open_report("out/report.html").inner_text("body").lower().replace("%", " ").split()
    assert "expected" in words and not {"nan", "inf", "none,", "nat"} & set(words)
