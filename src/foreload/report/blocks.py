"""The parts that pages are built from. Each escapes the text it is given and returns HTML.

A block that is `None` or empty is left out, so a page can list its optional parts in place.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import pandas as pd
from markupsafe import Markup

from foreload import wording
from foreload.notes import as_labels
from foreload.plots.encoding import encoded
from foreload.plots.theme import Chart

if TYPE_CHECKING:
    from jinja2 import Environment

Block: TypeAlias = Markup | None

MAX_TABLE_ROWS = 500  # A longer table is for a spreadsheet, and makes a page slow.
MAX_DETAILED = 20  # Series with sections of their own; more would make a page slow.
FIGURE_MARK = '<div class="chart" role="img" aria-label="Chart">'


class Tile(NamedTuple):
    """A headline figure."""

    label: str
    value: str
    remark: str = ""


def render(template: str, **context: Any) -> Markup:
    """Fill a file of `templates/`; every value that is not `Markup` is escaped."""
    return Markup(_environment().get_template(template).render(context))


def join(*blocks: Block) -> Markup:
    return Markup("\n").join(block for block in blocks if block)


def section(title: str, *blocks: Block) -> Markup:
    """A box under a heading; nothing if it has no content."""
    body = join(*blocks)
    return body and Markup("<section><h2>{}</h2>{}</section>").format(title, body)


def first_screen(figures: Iterable[Tile], *chart: Block) -> Markup:
    """What follows the headline: up to four tiles (the answer with its range, then how far to
    trust it), and the main chart with what must be read beside it."""
    body = join(*chart)
    return join(tiles(figures), body and Markup('<section class="lead">{}</section>').format(body))


def assumptions(lines: Iterable[str]) -> Markup:
    """The section that ends a page."""
    return section("What was assumed", notes(lines))


def heading(text: str) -> Markup:
    """A heading within a section."""
    return Markup("<h3>{}</h3>").format(text)


def paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text) if text else Markup()


def remark(text: str) -> Markup:
    """Small print."""
    return Markup('<p class="remark">{}</p>').format(text)


def warning(text: str) -> Markup:
    return Markup('<p class="warning">{}</p>').format(as_labels(text)) if text else Markup()


def code(text: str) -> Markup:
    """Text whose spacing matters: an equation, a function, a command."""
    return Markup("<pre><code>{}</code></pre>").format(text)


def bullets(items: Iterable[str]) -> Markup:
    body = Markup("").join(Markup("<li>{}</li>").format(item) for item in items)
    return body and Markup("<ul>{}</ul>").format(body)


def notes(lines: Iterable[str]) -> Markup:
    """A list of Foreload's own sentences, in which options are named as a page names them."""
    return bullets(map(_linked, lines))


def _linked(line: str) -> str:
    """A note with the field `link` leads there, as a licence's credit must."""
    link = str(getattr(line, "fields", {}).get("link"))
    if not link.startswith("https://"):
        return as_labels(line)
    return Markup('<a href="{}" rel="noreferrer">{}</a>').format(link, as_labels(line))


def folded(summary: str, *blocks: Block) -> Markup:
    """Detail that the reader opens."""
    body = join(*blocks)
    return body and Markup("<details><summary>{}</summary>{}</details>").format(summary, body)


def columns(*blocks: Block) -> Markup:
    """Blocks side by side, and one under another on a phone."""
    body = Markup("").join(Markup("<div>{}</div>").format(block) for block in blocks if block)
    return body and Markup('<div class="columns">{}</div>').format(body)


def tiles(figures: Iterable[Tile]) -> Markup:
    form = Markup('<div><dt>{}</dt><dd class="value">{}</dd><dd>{}</dd></div>')
    body = Markup("").join(form.format(*tile) for tile in figures)
    return body and Markup('<dl class="tiles">{}</dl>').format(body)


def table(
    frame: pd.DataFrame,
    formats: Mapping[str, str] | None = None,
    highlight: Collection[int] = (),
    most: int = MAX_TABLE_ROWS,
) -> Markup:
    """The columns of `frame`, with format specs by column and the rows to stress by position."""
    if frame.empty:
        return Markup()
    shown = frame.head(most)
    texts = [_cells(column, (formats or {}).get(name)) for name, column in shown.items()]
    return render(
        "table.html",
        names=list(frame.columns),
        numeric=[pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes],
        rows=zip(*texts, strict=True),
        highlight=highlight,
        left_out=len(frame) - len(shown),
    )


def failures(causes: Mapping[str, str], title: str = "Series that failed") -> Markup:
    rows = [(series, as_labels(cause)) for series, cause in causes.items()]
    return section(title, table(pd.DataFrame(rows, columns=["Series", "Cause"])))


def with_unit(heading: str, unit: object) -> str:
    """A column's heading. A unit that is not known may be None or NaN."""
    return f"{heading}, {unit}" if isinstance(unit, str) else heading


def figure(chart: Chart, caption: str | None = None) -> Markup:
    """An interactive figure. Users' text inside it must have gone through `theme.plain`."""
    return encoded_figure(encoded(chart), caption)


def encoded_figure(chart: str, caption: str | None = None) -> Markup:
    """A figure from what `encoding.encoded` gave."""
    below = Markup("<figcaption>{}</figcaption>").format(caption) if caption else ""
    script = f'<script type="application/json">{chart}</script>'
    return Markup(f"<figure>{FIGURE_MARK}</div>{script}{below}</figure>")


def _cells(column: pd.Series, spec: str | None) -> list[str]:
    pairs = zip(column.tolist(), wording.cells(column, spec), strict=True)
    return [value if isinstance(value, Markup) else text for value, text in pairs]


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("foreload.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
