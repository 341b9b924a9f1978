import pandas as pd

from foreload import wording
from foreload.plots import theme
from foreload.plots.forecast import fan, fan_chart
from foreload.report import blocks
from foreload.report.page import page as html_page
from foreload.report.page import title_of, write_page
from foreload.report.picker import series_picker

MARKUP = '</script><b>x</b> <a href="y">%{y}</a> $z$ &amp;'
ROWS = pd.DataFrame(
    {"time": pd.date_range("2025-06-01", periods=3, freq="h", tz="Asia/Kolkata"), "mean": 5.0}
).assign(**{"q0.9": 7.0, "q0.5": 5.0, "q0.1": 4.0})


def test_text_stays_text_in_every_block_and_in_figures(open_report, tmp_path):
    parts = [
        *(make(MARKUP) for make in (blocks.paragraph, blocks.heading, blocks.code, blocks.warning)),
        blocks.bullets([MARKUP]),
        blocks.tiles([blocks.Tile(MARKUP, MARKUP, MARKUP)]),
        blocks.table(pd.DataFrame({MARKUP: [MARKUP]})),
        blocks.folded(MARKUP, blocks.figure(fan(ROWS, unit=MARKUP), MARKUP)),
    ]
    write_page(html_page(MARKUP, blocks.section(MARKUP, *parts)), tmp_path / "page.html")
    shown = open_report(tmp_path / "page.html")
    assert shown.locator("b, a").count() == 0
    assert (
        shown.text_content(".ytitle") == shown.inner_text("h1") == shown.inner_text("td") == MARKUP
    )


def test_the_fan_pairs_quantiles_on_the_local_clock():
    lower, upper, mean = fan_chart(ROWS).data
    assert (lower.y[0], upper.y[0], mean.y[0], upper.fill) == (4, 7, 5, "tonexty")
    assert mean.x[0] == "2025-06-01T00:00"


def test_numbers_keep_their_size():
    shown = [wording.number(value) for value in (31204.4, 0.00012344, -0.0, float("nan"))]
    assert shown == ["31,204", "0.0001234", "0", wording.MISSING]


def test_a_time_that_comes_twice_has_its_offset():
    times = pd.date_range("2024-10-27 01:30", periods=6, freq="30min", tz="Europe/Berlin")
    twice = ["02:00+02:00", "02:30+02:00", "02:00+01:00", "02:30+01:00"]
    assert list(map(wording.time_of_day, times)) == ["01:30", *twice, "03:00"]
    spring = pd.Timestamp("2024-03-31 03:00", tz="Europe/Berlin")
    assert wording.time_of_day(spring) == "03:00"


def test_a_title_says_what_and_when():
    days = pd.Timestamp("2024-04-30"), pd.Timestamp("2024-05-01 23:00")
    assert title_of("forecast", ["load"], days) == "Forecast for 30 Apr to 1 May 2024"
    assert title_of("bid", ["North"], days[:1] * 2) == "North: bid for Tue 30 Apr 2024"
    assert title_of("backtest", ["a", "b"]) == "2 series: backtest"


def test_a_chart_takes_the_dark_theme_but_not_on_paper(page, tmp_path):
    write_page(html_page("Title", blocks.figure(fan(ROWS))), tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    colour = "document.querySelector('.chart').data.at(-1).line.color"
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"() => {colour} === '{theme.DARK[theme.BLUE]}'")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(colour) == theme.BLUE
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(28, 39, 51)"


def test_the_picker_reaches_the_last_of_many_series(page, tmp_path):
    names = [*(f"Meter {number}" for number in range(600)), MARKUP]
    panels = dict.fromkeys(names, blocks.figure(fan(ROWS)))
    picker = series_picker(pd.DataFrame({"Series": names, "Peak": 1.0}), panels)
    write_page(html_page("Fleet", picker), tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator(".js-plotly-plot").count() == 1
    page.get_by_role("searchbox").fill("<B>")
    assert page.locator("tbody tr:visible").count() == 1
    page.locator("td button:visible").press("Enter")
    assert page.locator("article:visible > h2").all_inner_texts() == [MARKUP]
    assert page.locator("article:visible .js-plotly-plot").count() == 1
