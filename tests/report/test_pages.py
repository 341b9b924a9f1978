"""What every kind of report promises: a first screen, a whole print on A4, and accessibility."""

import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from browsing import DESKTOP, PHONE, assert_accessible
from fleets import meters
from loads import hidden, hourly
from pypdf import PdfReader

from foreload.cli import main

pytestmark = pytest.mark.slow

FIT = "--effort fast --unit MW --timezone Europe/Berlin --jobs 1"
NOW, DAYS = "--now 2025-05-31T00:00", "--replay 2025-05-26 2025-05-29"
DECISIONS = {
    "reserve": "--period 4h --holding-cost 10 --shortfall-cost 400",
    "bid": "--ratio 3 --bought 2",
    "peak": "--upper 62",
    "storage": "--capacity 6 --level 3 --power 2 --prices 50,07-23=90",
}
PUMPS = (
    "decide storage tank/model.foreload --capacity 2000 --level 1200 --min-level 500 --period 1h "
    "--pumps 'North: flow=60, power=90' --pumps 'South: flow=40, power=60' --prices 0.1,07-23=0.3"
)
# The command that writes each kind of page.
PAGES = {
    "solar": f"forecast power.csv {FIT}",  # It has every section of one series' forecast.
    "fleet": f"forecast two.csv {FIT}",
    "backtest": f"backtest one.csv --from 2025-05-06 {FIT}",
    "explain": "explain one/model.foreload",
    "explain-fleet": "explain two/model.foreload --only parts,unusual",
    "what-if": "whatif one/model.foreload --growth 5",
    "what-if-fleet": "whatif two/model.foreload --growth 5",
    **{k: f"decide {k} one/model.foreload {given} {NOW}" for k, given in DECISIONS.items()},
    **{f"{k}-replay": f"decide {k} one/model.foreload {v} {DAYS}" for k, v in DECISIONS.items()},
    "peak-fleet": f"decide peak two/model.foreload --upper 62 {NOW}",
    "pumps": f"{PUMPS} {NOW}",
    "pumps-replay": f"{PUMPS} --replay 2025-05-28 2025-05-29",
    "plan": "plan power/model.foreload --years 3 --growth 2 --rating 15",
    "learn": "learn table.csv --target use --effort fast --models combi,cart",
}
A4, MARGIN = (595, 842), 34  # In points.
# Runs after the page's own preparation for printing.
ON_PAPER = """() => addEventListener("beforeprint", () => {
    const { left } = document.body.getBoundingClientRect();
    const right = (node) => node?.getBoundingClientRect().right - left;
    const all = (selector) => [...document.querySelectorAll(selector)];
    window.printed = {
        charts: all(".chart").map((chart) => [right(chart.querySelector("svg")), right(chart)]),
        tables: all("table").map(right),
        width: document.body.offsetWidth,
    };
})"""
# An axis' labels show that a chart's right end is there. Plotly hides one that would overflow.
WORDS = (
    "h1, h2, h3, p:not(.finder, .on-paper, .on-screen), li, dd, summary, figcaption, "
    "td:last-child, .xtick text:not([style*='display: none'])"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Readings of one series, of two and of two years with solar; their models; and a table."""
    path, rng = tmp_path_factory.mktemp("pages"), np.random.default_rng(0)
    hidden(hourly(62), 48).to_csv(path / "one.csv", index=False)
    meters("ab", end="2025-05-31").drop(columns="temperature").to_csv(path / "two.csv", index=False)
    table = pd.DataFrame({"area": rng.uniform(50, 150, 60), "age": rng.uniform(0, 40, 60)})
    table["use"] = table["area"] + 2 * table["age"] + rng.normal(size=60)
    table.to_csv(path / "table.csv", index=False)
    assert main(["example", "power", "--out", str(path / "power.csv")]) == 0
    models = {name: (name, FIT) for name in ("one", "two", "power")}
    for name, (source, options) in (models | {"tank": ("one", FIT.replace("MW", "L/s"))}).items():
        words = ["forecast", f"{path / source}.csv", "--no-report", "--out", str(path / name)]
        assert main([*words, *options.split()]) == 0
    return path


def letters(text):
    return re.sub(r"[\W_]", "", text).casefold()


def assert_first_screen(tab):
    """The title, the answer, its figures and the chart, with no option named among them."""
    assert len(tab.inner_text("h1").split()) > 1 and tab.inner_text(".summary")
    assert tab.locator(".tiles").first.locator(".value").count() >= 2
    chart = tab.locator(".chart").first.bounding_box()
    assert chart["y"] + min(chart["height"], 300) < 900
    above = " ".join(tab.locator(s).first.inner_text() for s in ("header", ".tiles", ".lead"))
    assert not re.search(r"--[a-z]|`|<code>|\bnan\b", tab.inner_text("body")) and "“" not in above


def assert_printed_whole(tab):
    tab.evaluate(ON_PAPER)
    folded = tab.locator("details:not([open])").count()
    sheets = PdfReader(io.BytesIO(tab.pdf(prefer_css_page_size=True))).pages
    assert (sheets[0].mediabox.width, sheets[0].mediabox.height) == pytest.approx(A4, abs=1)
    printed = tab.evaluate("printed")
    assert printed["width"] * 72 / 96 <= A4[0] - 2 * MARGIN + 1
    for drawn, room in printed["charts"]:
        assert drawn == pytest.approx(room, abs=1)
    assert (
        max([*printed["tables"], *(room for _, room in printed["charts"])]) <= printed["width"] + 1
    )
    text = letters("".join(sheet.extract_text() for sheet in sheets))
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    missing = [t for t in tab.locator(WORDS).all_text_contents() if letters(t) not in text]
    tab.evaluate("dispatchEvent(new Event('afterprint'))")
    assert not missing
    assert tab.locator("details:not([open])").count() == folded


@pytest.mark.parametrize("kind", PAGES)
def test_a_report_can_be_handed_on(folder, page, monkeypatch, kind):
    monkeypatch.chdir(folder)
    assert main([*shlex.split(PAGES[kind]), "--out", kind]) == 0
    [path] = (folder / kind).glob("*.html")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": PHONE, "height": 900})
    page.goto(path.as_uri())
    assert_first_screen(page)
    assert ("Behind the meter" in page.locator("h2").all_inner_texts()) == (kind == "solar")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    assert_accessible(page)
    named = re.findall(r"\w+\.csv", page.inner_text("footer"))
    assert named and all((folder / kind / name).exists() for name in named)
    assert_printed_whole(page)
    if kind in ("solar", "fleet", "explain", "learn"):  # These have every kind of block.
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": DESKTOP, "height": 900})
        assert_accessible(page)
