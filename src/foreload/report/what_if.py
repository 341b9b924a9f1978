"""A what-if case beside the base case, in sentences and as a page."""

import pandas as pd

from foreload.forecasting.results.series_forecast import SeriesForecast, forecast_frame
from foreload.forecasting.what_if import WhatIf
from foreload.plots import theme
from foreload.plots.traces import band, line, time_chart
from foreload.report import blocks
from foreload.report.page import page
from foreload.wording import day, number

MAX_DRAWN = 800  # Past so many intervals, the chart shows each day's highest.
NOTABLE_LOSS = 0.1  # Of credibility.


def sentences(result: WhatIf, overall: pd.DataFrame) -> list[str]:
    """For each series, what the case does over the whole horizon, and whether to doubt it."""
    lines, changes = [], side_by_side(overall)
    for base, case in zip(result.base, result.case, strict=True):
        own = changes[changes["Series"] == base.name].to_dict("records")
        parts = [
            f"the expected {row['Figure']} goes from {number(row['Base'])} to "
            f"{number(row['What if'], row['Unit'])}"
            + ("" if pd.isna(row["Change"]) else f" ({row['Change']:+z.1%})")
            for row in own
        ]
        lines.append(f"{base.name}, {result.description}: {', and '.join(parts)}.")
        if doubtful := int((case.credibility < base.credibility - NOTABLE_LOSS).sum()):
            lines[-1] += (
                f" The case leaves the range of the data in {doubtful:,} of {len(case.mean):,} "
                f"intervals, where credibility falls as low as {case.credibility.min():.2f}."
            )
        lines[-1] += "".join(f" {note}" for note in case.notes if note.code == "season-mean")
    return lines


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


def what_if_page(result: WhatIf, overall: pd.DataFrame, periods: pd.DataFrame) -> str:
    lines, table = sentences(result, overall), side_by_side(periods)
    sections = [
        blocks.section(
            base.name,
            blocks.paragraph(sentence) if len(lines) > 1 else None,
            _figure(base, case),
            blocks.columns(
                *(
                    blocks.table(rows.drop(columns="Series"), {"Change": "+z.1%"})
                    for _, rows in table[table["Series"] == base.name].groupby("Figure", sort=False)
                )
            ),
        )
        for base, case, sentence in zip(
            result.base, result.case, lines[: blocks.MAX_DETAILED], strict=False
        )
    ]
    failures = [f"{name} is left out: {cause}" for name, cause in result.failures.items()]
    return page(
        result.description[0].upper() + result.description[1:],
        *sections,
        blocks.aside("What this run assumed", [*result.case.notes, *failures]),
        doubts=result.base.doubts,
        kind="What if",
        summary=lines[0] if len(lines) == 1 else f"{len(lines):,} series beside their base cases.",
    )


def _figure(base: SeriesForecast, case: SeriesForecast) -> blocks.Block:
    traces, by_day = [], len(base.mean) > MAX_DRAWN and base.grid.step.per_day > 1
    for forecast, name, colour in ((base, "Base", theme.BLUE), (case, "What if", theme.ORANGE)):
        rows = forecast_frame([forecast], (0.1, 0.9))
        if by_day:
            rows = rows.loc[rows.groupby(rows["time"].dt.date)["mean"].idxmax()]
        times = theme.clock_times(rows["time"])
        traces += band(times, rows["q0.1"], rows["q0.9"], f"{name}, 80% range", 0.14, colour)
        traces.append(line(times, rows["mean"], name, colour, 1.8))
    caption = "Each day's highest interval." if by_day else None
    return blocks.figure(time_chart(traces, base.unit), caption)
