"""Why a forecast is as it is: the sections that its own report and the explanation share."""

import pandas as pd

from foreload.explain.explanation import BRIEF_DAYS, Explanation
from foreload.explain.responses import CREDIBLE
from foreload.plots import explanations as plots
from foreload.report import blocks
from foreload.report.blocks import Block, with_unit
from foreload.report.findings import when
from foreload.report.generation import generation_section
from foreload.wording import counted, decimals_for, number

ADDED = {
    "calendar": "Calendar",
    "weather": "Weather",
    "recent": "Recent deviation",
    "events": "Events",
}
MOST_CURVES = 4
PERIODS_IN_BRIEF = 5


def brief_sections(explanation: Explanation | None) -> Block:
    """For a forecast's report: the topics that are available."""
    if explanation is None:
        return None
    title = f"Unusual periods in the last {BRIEF_DAYS} days"
    return blocks.join(
        blocks.section(
            "Why this forecast",
            blocks.paragraph(parts_sentence(explanation)),
            parts_figure(explanation),
        ),
        generation_section(explanation.generation, explanation.unit),
        responses_section(explanation),
        unusual_section(explanation, title, PERIODS_IN_BRIEF),
    )


def parts_sentence(explanation: Explanation) -> str:
    """The parts at the forecast's peak, rounded so that they add up as printed."""
    if explanation.parts is None:
        return ""
    peak = explanation.parts.loc[explanation.parts["mean"].idxmax()]
    added = _added(explanation.parts).loc[peak.name]
    places, unit = decimals_for(max(abs(peak["mean"]), abs(peak["usual"]))), explanation.unit or ""
    sums = pd.Series([peak["usual"], *added]).cumsum().round(places)
    terms = [
        f"{v:+z,.{places}f} from {n.lower()}"
        for n, v in zip(added.index, sums.diff()[1:], strict=True)
    ]
    total = f"{sums.iloc[-1]:z,.{places}f} {unit}".rstrip()
    return (
        f"The forecast's highest mean, {total} on {when(explanation.grid, peak['time'])}, "
        f"is a usual {sums[0]:z,.{places}f}, with {', '.join(terms[:-1])} and {terms[-1]}."
    )


def parts_figure(explanation: Explanation) -> Block:
    if (parts := explanation.parts) is None:
        return None
    chart = plots.parts_chart(
        parts["time"], parts["usual"], parts["mean"], _added(parts), explanation.unit
    )
    return blocks.figure(
        chart,
        "The usual level is the load at that time of day over the last four weeks. The bars add "
        "up to the gap between it and the forecast.",
    )


def responses_section(explanation: Explanation) -> Block:
    if (responses := explanation.responses) is None:
        return None
    unit, labelled = explanation.unit, responses["label"].notna()
    curves = list(responses[~labelled].groupby("driver", sort=False))[:MOST_CURVES]
    labels = responses.loc[labelled, ["driver", "label", "effect", "credibility"]]
    labels.columns = ["Driver", "Value", with_unit("Against its commonest", unit), "Credibility"]
    charts = [plots.effect_chart(rows, name, unit, CREDIBLE) for name, rows in curves]
    remark = (
        "The change in load against the driver's median. Shaded: seen on fewer than ten days, so "
        "not credible."
    )
    return blocks.section(
        "How the load responds",
        blocks.columns(*map(blocks.figure, charts)),
        blocks.remark(remark) if curves else None,
        blocks.table(labels, {"Credibility": ".2f"}),
    )


def unusual_section(explanation: Explanation, title: str, most: int) -> Block:
    if (periods := explanation.unusual) is None:
        return None
    if periods.empty:
        return blocks.section(title, blocks.paragraph("None stands out."))
    unit, start = explanation.unit, periods["start"]
    hours = (periods["end"] - start).dt.total_seconds() / 3600
    table = pd.DataFrame(
        {
            "From": [when(explanation.grid, time) for time in start],
            "For": hours.map(_duration) + periods["ongoing"].map({True: ", ongoing", False: ""}),
            with_unit("Excess", unit): periods["excess"],
            with_unit("In all", periods["amount_unit"].iloc[0]): periods["amount"],
            with_unit("Expected", unit): periods["expected"],
            "Score": periods["score"],
        }
    ).dropna(axis="columns", how="all")
    formats = {name: _signed(table[name]) for name in table.columns[2:-2]} | {"Score": ".1f"}
    return blocks.section(
        title,
        blocks.table(table, formats, most=most),
        blocks.remark(
            "Against what weather, calendar and the two weeks before led one to expect. A negative "
            "excess is a shortfall. The score is in standard deviations, and ranks them."
        ),
    )


def unusual_sentence(explanation: Explanation) -> str:
    if (periods := explanation.unusual) is None or periods.empty:
        return "" if periods is None else "No period is unusual."
    top = periods.iloc[0]
    length = _duration((top["end"] - top["start"]).total_seconds() / 3600)
    size = number(abs(top["excess"]), explanation.unit, 3)
    return (
        f"{counted(len(periods), 'unusual period')}. The most unusual: {length} from "
        f"{when(explanation.grid, top['start'])}, {size} "
        f"{'above' if top['excess'] > 0 else 'below'} what was expected."
    )


def _added(parts: pd.DataFrame) -> pd.DataFrame:
    shown = [name for name in ADDED if name in ("calendar", "recent") or parts[name].any()]
    return parts[shown].rename(columns=ADDED)


def _signed(values: pd.Series) -> str:
    return f"+z,.{decimals_for(values.abs().median(), 3)}f"


def _duration(hours: float) -> str:
    if hours < 1:
        return f"{60 * hours:.0f} min"
    return f"{hours:.3g} h" if hours < 48 else f"{hours / 24:.3g} days"
