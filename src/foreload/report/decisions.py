"""The page of a decision or of its replay."""

import re

import pandas as pd

from foreload.decisions import StorageSettings
from foreload.decisions.outcome import OURS, Decision, SeriesDecision
from foreload.notes import as_labels
from foreload.plots import decisions as plots
from foreload.report import blocks
from foreload.report.blocks import Block, figure
from foreload.report.page import MOST_DOUBTS, page
from foreload.wording import counted, day

MOST_DRAWN = 12  # Series with figures of their own; the tables hold them all.
MOST_NOTES = 20

_TITLES = {"reserve": "Reserve", "bid": "Bid", "peak": "Peak risk", "storage": "Storage plan"}
_HEADINGS = {
    "cvar": "CVaR",
    "median_cvar": "CVaR on the median",
    "median_expected_cost": "Expected cost on the median",
    "cost_without": "Without storage",
    "peak_without": "Peak without",
    "share": "Share of perfect",
    "short": "Periods short",
    "hours": "Hours if passed",
    "excess": "Excess if passed",
    "excess_q0.9": "Excess, 1 in 10",
    "peak_q0.95": "Peak, 1 in 20",
    "level_q0.05": "Low level",
    "level_q0.95": "High level",
    "q0.05": "Low (5%)",
    "q0.5": "Median",
    "q0.95": "High (95%)",
}
_SHARES = re.compile(r"share|short(_up|_down)?|(.*_)?chance|quantile|reliability")


def decision_page(decision: Decision) -> str:
    first, several = decision.series[0], len(decision.series) + len(decision.unassessed) > 1
    # The doubts have their own place in the heading, and are not repeated under it.
    doubts, advice = decision.doubts, first.advice.replace(" ".join([*first.doubts, ""]), "", 1)
    warnings = [line for line in decision.warnings if line not in doubts[:MOST_DOUBTS]]
    title = _TITLES[decision.settings.kind]
    return page(
        counted(len(decision.series), "series", "series") if several else first.name,
        *map(blocks.warning, warnings[:MOST_DRAWN]),
        blocks.aside("What it assumed", decision.notes[:MOST_NOTES]),
        blocks.failures(decision.unassessed, "Not assessed"),
        blocks.section("All series", _table(decision.summary())) if several else None,
        *(_series(decision, one, several) for one in decision.series[:MOST_DRAWN]),
        kind=f"{title}, replayed" if decision.is_replay else title,
        summary=f"{first.name}: " * several + advice,
        doubts=doubts,
    )


def presented(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """A table of a decision with headings for people, and the formats of its columns."""
    unset = [name for name in ("expired", "doubtful") if name in frame and not frame[name].any()]
    frame = frame.drop(columns=["issued", "from", "to", "doubts", *unset], errors="ignore")
    frame = frame.dropna(axis=1, how="all")
    headings = {n: _HEADINGS.get(n, n.replace("_", " ").capitalize()) for n in frame}
    formats = {headings[name]: "z.1%" for name in frame if _SHARES.fullmatch(name)}
    if "reliability" in frame and frame["reliability"].between(0.999, 1, "neither").any():
        formats["Reliability"] = ".4%"
    times = [name for name in frame if frame[name].dtype.kind == "M"]
    frame = frame.assign(**{name: frame[name].map(_time, na_action="ignore") for name in times})
    floats = frame.select_dtypes(float)
    frame = frame.assign(**floats.mask(floats.abs() < 1e-9, 0))  # Rounding noise is no figure.
    return frame.rename(columns=headings), formats


def _time(time: pd.Timestamp) -> str:
    return f"{day(time, with_year=False)} {time:%H:%M}".replace(" ", "\N{NO-BREAK SPACE}")


def _series(decision: Decision, one: SeriesDecision, several: bool) -> Block:
    days = one.details.get("days")
    return blocks.section(
        one.name if several else "How it would have done" if decision.is_replay else "What to do",
        blocks.paragraph(as_labels(one.advice)) if several else _table(one.summary),
        *_figures(decision, one.rows),
        None if days is None else blocks.join(blocks.heading("By day"), _table(days)),
        None if several or decision.is_replay else blocks.folded("Every period", _table(one.rows)),
    )


def _figures(decision: Decision, rows: pd.DataFrame) -> list[Block]:
    settings, replayed = decision.settings, decision.is_replay
    if isinstance(settings, StorageSettings):
        level = plots.level_chart(rows, settings.min_level, settings.capacity or 0)
        return [
            figure(level, "The level at the end of each interval."),
            figure(plots.flow_chart(rows)),
            figure(plots.price_chart(rows)) if rows["price"].any() else None,
        ]
    if settings.kind == "reserve":
        return [figure(plots.reserve_chart(rows), "Reserve on either side of the mean forecast.")]
    if settings.kind == "bid" and replayed:
        return [figure(plots.running_cost_chart(rows))]
    if settings.kind == "bid":
        caption = "In each market period, trade what is to be held less what is already bought."
        return [figure(plots.bid_chart(rows), caption)]
    if replayed:
        events = rows.dropna(subset=["happened", "chance"]).groupby("event", sort=False)
        return [figure(plots.warnings_chart(days), f"Daily warning: {e}.") for e, days in events]
    chances = figure(plots.chance_chart(rows), "The chance in each interval by itself.")
    return [figure(plots.limits_chart(rows)), chances if {"upper", "lower"} & {*rows} else None]


def _table(frame: pd.DataFrame) -> Block:
    stressed = frame["rule"] == OURS if "rule" in frame else frame.get("warning", [])
    return blocks.table(*presented(frame), [at for at, own in enumerate(stressed) if own is True])
