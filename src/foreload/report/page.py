"""A whole page: one file that needs no network.

Every page has one order: the title, any doubts, the answer in a sentence, `blocks.first_screen`
with the figures and the chart, the detail, and last `blocks.assumptions`.
"""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from markupsafe import Markup

from foreload import __version__
from foreload.atomic import atomic_path
from foreload.notes import as_labels
from foreload.plots import theme
from foreload.report.blocks import FIGURE_MARK, Block, join, render
from foreload.wording import dates

MOST_DOUBTS = 6  # Sentences in the heading; a fleet may have thousands.
# A lone series is named after its column, and these say nothing of what was measured.
_UNNAMED = {"load", "value", "y"}


def page(
    title: str,
    *blocks: Block,
    kind: str = "Report",
    origin: str = "",
    summary: str = "",
    doubts: Sequence[str] = (),
    files: Sequence[str] = (),
) -> str:
    """HTML with `kind` and `origin` above the title, and below it any `doubts` and the sentence
    `summary`. The foot names the `files` that hold the page's numbers."""
    body = join(*blocks)
    plotly = None
    if FIGURE_MARK in body:
        from plotly.offline import get_plotlyjs

        plotly = Markup(get_plotlyjs())
    heading = {"title": title, "kind": kind, "origin": origin, "summary": as_labels(summary)}
    heading["doubts"] = as_labels(" ".join(doubts[:MOST_DOUBTS]))
    heading["doubts"] += " More are listed below." * (len(doubts) > MOST_DOUBTS)
    look = {"template": theme.TEMPLATE, "dark": theme.DARK}
    html = render(
        "page.html",
        **heading,
        body=body,
        files=files,
        plotly=plotly,
        look=look,
        version=__version__,
    )
    return str(html)  # The methods of `Markup` would escape their arguments.


def title_of(what: str, names: Sequence[str], span: tuple[datetime, datetime] | None = None) -> str:
    """`North: forecast for 9 to 10 May 2023`, from the series' `names` and the first and last
    time that the page covers."""
    subject = names[0] if len(names) == 1 else f"{len(names):,} series"
    text = f"{what} for {dates(*span)}" if span else what
    return text[0].upper() + text[1:] if subject.casefold() in _UNNAMED else f"{subject}: {text}"


def write_page(html: str, path: Path) -> None:
    """`path` holds either the whole page or what it held before."""
    with atomic_path(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")
