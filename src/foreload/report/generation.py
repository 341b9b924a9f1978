"""Solar and wind behind the meter, in a sentence and as a section of a page."""

import pandas as pd

from foreload.explain.generation import SplitLoad
from foreload.plots import theme
from foreload.plots.traces import line, marked, time_chart
from foreload.report import blocks
from foreload.report.blocks import Block, with_unit
from foreload.wording import day, number

SHOWN_DAYS = 7  # Of the history before the forecast, and at most twice as many of it.
_LINES = {
    "wind": ("Wind", theme.GREEN),
    "solar": ("Solar", theme.ORANGE),
    "gross": ("Gross load", theme.MUTED),
    "net": ("Net load", theme.BLUE),
}


def installed_sentence(split: SplitLoad) -> str:
    sources = []
    for source, steps in split.installed.groupby("source", sort=False):
        first, last = (
            number(size, split.rating_unit, 2) for size in steps["capacity"].iloc[[0, -1]]
        )
        grown = f" ({first} on {day(steps['since'].iloc[0])})" * (len(steps) > 1)
        sources.append(f"{last} of {source}{grown}")
    if not sources:
        return "The readings show no solar or wind."
    return f"The readings show about {' and '.join(sources)} behind the meter."


def generation_section(split: SplitLoad | None, unit: str | None) -> Block:
    if split is None:
        return None
    rows, span = split.components, pd.Timedelta(days=SHOWN_DAYS)
    now = split.forecast_from or rows["time"].iloc[-1]
    rows = rows[rows["time"].between(now - span, now + 2 * span)]
    times = theme.clock_times(rows["time"])
    shown = (name for name in _LINES if name in ("net", "gross", *split.installed["source"]))
    chart = time_chart([line(times, rows[name], *_LINES[name]) for name in shown], unit)
    if split.forecast_from:
        chart = marked(chart, [(now, rows["time"].iloc[-1], "Forecast")])
    installed = split.installed
    table = pd.DataFrame(
        {
            "Source": installed["source"].str.capitalize(),
            "Since": installed["since"].map(day),
            with_unit("Capacity", split.rating_unit): installed["capacity"],
            with_unit("Clips at", split.rating_unit): installed["clips"],
            "Tilt, °": installed["tilt"],
            "Azimuth, °": installed["azimuth"],
        }
    ).dropna(axis="columns", how="all")
    return blocks.section(
        "Behind the meter",
        blocks.paragraph(installed_sentence(split)),
        blocks.figure(chart, "Only the net load is metered. The others are estimated from it."),
        blocks.table(table, dict.fromkeys(table.filter(like="°"), ".0f")),
    )
