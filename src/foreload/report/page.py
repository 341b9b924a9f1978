"""A whole page: one file that needs no network."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from foreload import __version__
from foreload.atomic import atomic_path
from foreload.notes import as_labels
from foreload.report.blocks import FIGURE_MARK, Block, join, render

MOST_DOUBTS = 6  # Sentences in the heading; a fleet may have thousands.


def page(
    title: str,
    *blocks: Block,
    kind: str = "Report",
    origin: str = "",
    summary: str = "",
    doubts: Sequence[str] = (),
) -> str:
    """HTML with `kind` above the title, `origin` beside it, and below it any `doubts` and the
    sentence `summary`."""
    body = join(*blocks)
    plotly = None
    if FIGURE_MARK in body:
        from plotly.offline import get_plotlyjs

        plotly = Markup(get_plotlyjs())
    heading = {"title": title, "kind": kind, "origin": origin, "summary": as_labels(summary)}
    heading["doubts"] = as_labels(" ".join(doubts[:MOST_DOUBTS]))
    heading["doubts"] += " More are listed below." * (len(doubts) > MOST_DOUBTS)
    return render("page.html", **heading, body=body, plotly=plotly, version=__version__)


def write_page(html: str, path: Path) -> None:
    """`path` holds either the whole page or what it held before."""
    with atomic_path(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")
