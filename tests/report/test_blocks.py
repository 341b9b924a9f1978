import pandas as pd

from foreload import wording
from foreload.plots.forecast import fan, fan_chart
from foreload.report import blocks
from foreload.report.page import page, write_page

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
    write_page(page(MARKUP, blocks.section(MARKUP, *parts)), tmp_path / "page.html")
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
