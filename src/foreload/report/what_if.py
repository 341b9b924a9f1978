"""A what-if case beside the base case, in sentences and as a page."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foreload.forecasting.results.doubts import doubts
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.what_if import WhatIf
from foreload.plots import theme
from foreload.plots.encoding import encoded
from foreload.plots.fleet import MOST_BARS, series_bars
from foreload.plots.theme import Chart
from foreload.plots.traces import band, line, time_chart
from foreload.report import blocks
from foreload.report.blocks import MAX_DETAILED, Block, Tile
from foreload.report.brief import DIGITS
from foreload.report.page import page, title_of
from foreload.report.picker import MOST_CHARTED, MOST_LISTED, series_picker
from foreload.wording import MISSING, day, decimals_for, number, percent

MAX_DRAWN = 800  # Past so many intervals, the chart shows each day's highest.
NOTABLE_LOSS = 0.1  # Of credibility.


def sentences(result: WhatIf, overall: pd.DataFrame) -> list[str]:
    """For each series, what the case does over the whole horizon, and whether to doubt it."""
    changes = _by_series(side_by_side(overall))
    return [
        f"{base.name}, {result.description}: the {_effect(base, case, changes[base.name])}"
        for base, case in zip(result.base, result.case, strict=True)
    ]


def _effect(base: SeriesForecast, case: SeriesForecast, changes: list[dict[str, Any]]) -> str:
    """Sentences without their first word, which is `the`."""
    parts = [
        f"expected {row['Figure']} goes from {number(row['Base'])} to "
        f"{number(row['What if'], row['Unit'])}"
        + ("" if pd.isna(row["Change"]) else f" ({row['Change']:+z.1%})")
        for row in changes
    ]
    text = f"{', and the '.join(parts)}."
    if doubtful := int((case.credibility < base.credibility - NOTABLE_LOSS).sum()):
        text += (
            f" The case leaves the range of the data in {doubtful:,} of {len(case.mean):,} "
            f"intervals, where credibility falls as low as {case.credibility.min():.2f}."
        )
    return text + "".join(f" {note}" for note in case.notes if note.code == "season-mean")


def side_by_side(summary: pd.DataFrame) -> pd.DataFrame:
    """The expected values of `WhatIf.summary` in a column for each case."""
    base, case = (rows.reset_index() for _, rows in summary.groupby("case", sort=False))
    return pd.DataFrame(
        {
            "Series": base["series"],
            "From": base["start"].map(day) + base["complete"].map({True: "", False: " (part)"}),
            "Figure": base["statistic"],
            "Base": base["mean"],
            "What if": case["mean"],
            "Change": (case["mean"] - base["mean"]) / base["mean"].where(base["mean"] > 0),
            "Unit": base["unit"].fillna(""),
        }
    )


def changes_table(result: WhatIf, overall: pd.DataFrame) -> pd.DataFrame:
    """The rows of `whatif_summary.csv`: `overall`, with the change and the credibility."""
    change = np.r_[np.full(len(overall) // 2, np.nan), side_by_side(overall)["Change"]]
    lowest = [
        {"case": case, "series": one.name, "lowest_credibility": one.credibility.min()}
        for case, forecast in (("base", result.base), ("what-if", result.case))
        for one in forecast
    ]
    return overall.assign(change=change).merge(pd.DataFrame(lowest), "left", ["case", "series"])


def what_if_page(
    result: WhatIf, overall: pd.DataFrame, periods: pd.DataFrame, files: Sequence[str] = ()
) -> str:
    """`overall` is the summary over the horizon, and `files` names the tables beside the page."""
    changes = side_by_side(overall)
    changes["Range"] = _ranges(overall[overall["case"] != "base"])
    figures, tables = _by_series(changes), side_by_side(periods).groupby("Series", sort=False)
    moved = changes["Change"].abs().groupby(changes["Series"]).max().fillna(0).round(4).to_dict()
    pairs = sorted(
        zip(result.base, result.case, strict=True), key=lambda pair: -moved[pair[0].name]
    )

    def effect(base: SeriesForecast, case: SeriesForecast) -> str:
        return f"The {_effect(base, case, figures[base.name])}"

    def whole(base: SeriesForecast, case: SeriesForecast) -> Block:
        tiles = [*map(_tile, figures[base.name]), _trust(base, case)]
        by_figure = tables.get_group(base.name).groupby("Figure", sort=False)
        return blocks.join(
            blocks.first_screen(tiles, blocks.figure(*_chart(base, case))),
            blocks.section("By period", blocks.columns(*(_table(rows) for _, rows in by_figure))),
        )

    def brief(base: SeriesForecast, case: SeriesForecast) -> Block:
        chart, caption = _chart(base, case)
        return blocks.first_screen([], blocks.encoded_figure(encoded(chart, DIGITS), caption))

    names = [*figures, *result.failures]
    if len(names) == 1:
        summary, content = effect(*pairs[0]), [whole(*pairs[0])]
    else:
        panels = {
            base.name: blocks.join(
                blocks.warning(" ".join(doubts(base))),
                blocks.paragraph(effect(base, case)),
                (whole if place < MAX_DETAILED else brief)(base, case)
                if place < MOST_CHARTED
                else None,
            )
            for place, (base, case) in enumerate(pairs[:MOST_LISTED])
        }
        summary, content = _fleet(result, [case for _, case in pairs], changes, panels)
    times = pairs[0][0].times
    return page(
        title_of(result.description, names, (times[0], times[-1])),
        *content,
        blocks.assumptions(dict.fromkeys([*result.case.notes, *result.base.notes])),
        doubts=result.base.doubts,
        kind="What if",
        summary=summary,
        files=files,
    )


def _fleet(
    result: WhatIf, cases: list[SeriesForecast], changes: pd.DataFrame, panels: Mapping[str, Block]
) -> tuple[str, list[Block]]:
    """The sentence on all series, and the page's blocks."""
    shares = changes.pivot(index="Series", columns="Figure", values="Change").reindex(
        [one.name for one in cases]
    )
    tiles, parts = [], []
    for figure, column in shares.dropna(axis=1, how="all").items():
        least, most = (f"{value:+z.1%}" for value in (column.min(), column.max()))
        spread = least if least == most else f"{least} to {most}"
        parts.append(f"the expected {figure} changes by {spread}")
        tiles.append(
            Tile(f"Change in the {figure}", spread, f"highest: {column.idxmax()}" * (least != most))
        )
    lowest = np.array([one.credibility.min() for one in cases])
    tiles.append(Tile("Lowest credibility", f"{lowest.min():.2f}", "of any series; 1 is the best"))
    peaks = changes[changes["Figure"] == "peak"].set_index("Series").reindex(shares.index)
    labelled = shares.rename(columns=lambda figure: f"Change in {figure}")
    overview = labelled.assign(
        **{
            heading: list(map(number, peaks[column], peaks["Unit"]))
            for heading, column in (("Base peak", "Base"), ("What-if peak", "What if"))
        },
        Credibility=lowest,
    )
    formats = dict.fromkeys(labelled, "+z.1%") | {"Credibility": ".2f"}
    caption = f"The first {MOST_BARS} series of the table." * (len(shares) > MOST_BARS)
    sentence = (
        f"Over {len(shares):,} series, {', and '.join(parts) or 'the case is set beside the base'}."
    )
    return sentence, [
        blocks.first_screen(
            tiles, blocks.figure(series_bars(labelled, "Change", shares=True), caption)
        ),
        blocks.failures(result.failures, "Left out"),
        series_picker(
            overview.reset_index(),
            panels,
            formats,
            remark="The largest changes come first.",
        ),
    ]


def _by_series(changes: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    rows: dict[str, list[dict[str, Any]]] = {}
    for row in changes.to_dict("records"):
        rows.setdefault(row["Series"], []).append(row)
    return rows


def _ranges(summary: pd.DataFrame) -> list[str]:
    """The 80% range of each row, or the widest that the model's quantiles give."""
    levels = {float(name[1:]): name for name in summary.filter(regex=r"^q\d")}
    low, high = (0.1, 0.9) if {0.1, 0.9} <= levels.keys() else (min(levels), max(levels))
    ends = zip(summary[levels[low]], summary[levels[high]], strict=True)
    return [
        f"; {percent(high - low)} range {number(a)} to {number(b)}" * (high > low) for a, b in ends
    ]


def _tile(row: dict[str, Any]) -> Tile:
    change = MISSING if pd.isna(row["Change"]) else f"{row['Change']:+z.1%}"
    remark = f"{change} from {number(row['Base'])}{row['Range']}"
    return Tile(f"Expected {row['Figure']}", number(row["What if"], row["Unit"]), remark)


def _trust(base: SeriesForecast, case: SeriesForecast) -> Tile:
    remark = f"{base.credibility.min():.2f} in the base case; 1 is the best"
    return Tile("Lowest credibility", f"{case.credibility.min():.2f}", remark)


def _table(rows: pd.DataFrame) -> Block:
    figure, unit = rows.iloc[0][["Figure", "Unit"]]
    places = f"z,.{decimals_for(rows['Base'].abs().max())}f"
    formats = {"Base": places, "What if": places, "Change": "+z.1%"}
    table = blocks.table(rows[["From", *formats]], formats)
    return blocks.join(blocks.heading(blocks.with_unit(f"Expected {figure}", unit or None)), table)


def _chart(base: SeriesForecast, case: SeriesForecast) -> tuple[Chart, str | None]:
    """With its caption."""
    traces, by_day = [], len(base.mean) > MAX_DRAWN and base.grid.step.per_day > 1
    stamps = base.times
    for forecast, name, colour in ((base, "Base", theme.BLUE), (case, "What if", theme.ORANGE)):
        rows = (
            pd.Series(forecast.mean).groupby(stamps.date).idxmax().to_numpy()
            if by_day
            else slice(None)
        )
        times, (low, high) = theme.clock_times(stamps[rows]), forecast.quantiles([0.1, 0.9])[rows].T
        traces += band(times, low, high, f"{name}, 80% range", 0.14, colour)
        traces.append(line(times, forecast.mean[rows], name, colour, 1.8))
    return time_chart(traces, base.unit), "Each day's highest interval." if by_day else None
