"""The way to every series of a fleet: a table to search, and the chosen series below it."""

from collections.abc import Collection, Mapping

import pandas as pd
from markupsafe import Markup

from foreload.report import blocks
from foreload.report.blocks import MAX_DETAILED, Block

# Series that a page lists, and of those how many have a chart. A chart takes about 3 kB.
MOST_LISTED, MOST_CHARTED = 20_000, 2_500
_BUTTON = Markup('<button type="button" data-panel="{}">{}</button>')


def series_picker(
    overview: pd.DataFrame,
    panels: Mapping[str, Block],
    formats: Mapping[str, str] | None = None,
    *,
    title: str = "All series",
    remark: str = "",
    highlight: Collection[int] = (),
) -> Markup:
    """The table `overview`, whose first column names a series and opens its panel.

    One panel is shown at a time, at first the first. Give whole ones for the first `MAX_DETAILED`
    series, which are all printed, and brief ones for the rest, which are printed when open.
    """
    listed = overview.head(MOST_LISTED)
    names = listed.iloc[:, 0].tolist()
    known = set(names)
    shown = {name: panel for name, panel in panels.items() if panel and name in known}
    places = {name: place for place, name in enumerate(shown)}
    links = [_BUTTON.format(places[name], name) if name in places else name for name in names]
    listed = listed.assign(**{str(listed.columns[0]): pd.Series(links, listed.index, object)})
    if len(overview) > len(listed):
        remark += f" The other {len(overview) - len(listed):,} rows are in the files."
    return blocks.render(
        "picker.html",
        title=title,
        table=blocks.table(listed, formats, highlight, MOST_LISTED),
        remark=remark,
        panels=shown,
        printed=MAX_DETAILED,
    )
