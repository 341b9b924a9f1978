"""`foreload explain` and its page, in a browser."""

import re

import numpy as np
import pandas as pd
import pytest

from foreload.data.examples import EXAMPLES, simulate_feeder

QUICK = ("--effort", "fast", "--timezone", "Europe/Berlin", "--out", "out")
MODEL = "out/model.foreload"
MARKUP = "</script><img src=x onerror=alert(1)>%{y}&amp;"


def test_the_page_agrees_with_the_files_and_the_option(cli, open_report):
    frame = simulate_feeder(days=130, future_hours=48).frame[["time", "load", "temperature"]]
    frame.rename(columns={"temperature": f"temperature {MARKUP}"}).to_parquet("feeder.parquet")
    cli("forecast", "feeder.parquet", "--unit", "MW", "--no-report", *QUICK)
    told = cli("explain", MODEL)
    assert "Nothing on rules for large errors" in told.stderr and "leak" not in told.stdout
    parts, forecast = pd.read_csv("out/explain_parts.csv"), pd.read_csv("out/forecast.csv")
    total = parts[["usual", "calendar", "weather", "recent", "events"]].sum(axis=1)
    assert total.to_numpy() == pytest.approx(forecast["mean"].to_numpy(), rel=1e-5)
    stated = ["q0.1", "q0.9", "credibility"]
    pd.testing.assert_frame_equal(parts[stated], forecast[stated], check_dtype=False)

    page = open_report("out/explain.html")
    peak, *terms = map(float, re.findall(r"[+-]?\d+\.\d+", page.inner_text(".summary")))
    assert peak == pytest.approx(sum(terms)) == pytest.approx(total.max(), abs=0.006)
    assert page.evaluate("document.querySelectorAll('.chart')[1].layout.shapes.length") == 2
    assert page.locator("main img").count() == 0 and MARKUP in page.inner_text(".chance")
    page.locator(".chance select").nth(1).select_option(label="weekday")
    page.locator(".chance select").nth(2).select_option(value="0")
    given = ("--given", "day=weekday", "--given", f"temperature {MARKUP}=-3")
    answer = cli("explain", MODEL, *given).stdout
    assert f"is {page.inner_text('.chance output')};" in answer
    assert f"{re.search(r'[0-9]+', page.inner_text('.chance .remark'))[0]} past day" in answer

    assert "Choose from: weekday" in cli("explain", MODEL, "--given", "day=x", status=2).stderr
    assert "only prints" in cli("explain", MODEL, *given, "--out", "x", status=2).stderr
    asked = cli("explain", MODEL, "--only", "leaks", "--no-report")
    assert "--leaks overrules" in asked.stderr and "leak" not in asked.stdout
    assert "NAME=VALUE" in cli("explain", MODEL, "--given", "cold", status=2).stderr
    assert "no topic" in cli("explain", MODEL, "--only", "all", status=2).stderr
    assert "no series" in cli("explain", MODEL, "--series", "x", status=2).stderr


def test_a_leaking_district_heads_the_page(cli, open_report):
    time, rng = pd.date_range("2024-01-01", periods=24 * 45, freq="h"), np.random.default_rng(0)
    usual = 20 - 8 * np.cos(np.pi * time.hour.to_numpy() / 12)
    flows = {name: usual + rng.normal(0, 0.4, len(time)) for name in ("a", MARKUP)}
    flows[MARKUP][-24 * 5 :] += 3
    rows = pd.DataFrame({"time": time, **flows}).melt("time", var_name="series", value_name="load")
    rows.to_csv("flows.csv", index=False)
    cli("forecast", "flows.csv", "--unit", "L/s", "--jobs", "1", "--no-report", *QUICK)
    assert "Possible leak of 3" in cli("explain", MODEL, "--only", "leaks,parts").stdout
    assert pd.read_csv("out/explain_leaks.csv")["status"].tolist() == ["ongoing"]
    page = open_report("out/explain.html")
    assert page.inner_text("tr.highlight").split("\t")[:2] == [MARKUP, "Sat 10 Feb 2024"]
    assert page.locator("main img").count() == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_gets_every_section(cli, open_report, name):
    options = [
        word for key, value in EXAMPLES[name].options.items() for word in (f"--{key}", value)
    ]
    cli("example", name, "--out", "data.csv")
    cli("forecast", "data.csv", *options, "--no-report", "--out", "out")
    assert "Nothing on" not in cli("explain", MODEL).stderr
    page = open_report("out/explain.html")
    headings = page.locator("section > h2").all_inner_texts()
    assert len(headings) == 9
    assert {"power": "Behind the meter", "water": "Possible leaks"}[name] in headings
    assert not {"nan", "nan%", "inf", "nat"} & set(page.inner_text("body").lower().split())
