"""The page of a decision or of its replay."""

from collections.abc import Iterator, Sequence

import pandas as pd
from markupsafe import Markup

from foreload.decisions import StorageSettings
from foreload.decisions.outcome import OURS, Decision, SeriesDecision
from foreload.notes import as_labels
from foreload.plots import decisions as plots
from foreload.plots.fleet import MOST_BARS, series_bars
from foreload.report import blocks
from foreload.report.blocks import MAX_DETAILED, Block, Tile, figure
from foreload.report.decision_headlines import (
    SOUND,
    Headline,
    fleet_sentence,
    headlines,
    passed,
    trust,
)
from foreload.report.decision_tables import presented
from foreload.report.page import page, title_of
from foreload.report.picker import MOST_CHARTED, MOST_LISTED, series_picker

BRIEF_ROWS = 200  # In the chart of a series past the first `MAX_DETAILED`.

_TITLES = {"reserve": "Reserve", "bid": "Bid", "peak": "Peak risk", "storage": "Storage plan"}


def decision_page(decision: Decision, files: Sequence[str] = ()) -> str:
    """`files` names the tables beside the page."""
    first, names = decision.series[0], [*(one.name for one in decision), *decision.unassessed]
    kind = "Pump schedule" if "runs" in first.details else _TITLES[decision.settings.kind]
    kind += " replay" * decision.is_replay
    content: list[Block]
    if len(names) == 1:
        summary, content = _advice(first), [_whole(decision, first, ())]
    else:
        summary, content = _fleet(decision)
    times = first.rows["time"]
    return page(
        title_of(kind.lower(), names, (times.min(), times.max())),
        *content,
        kind=kind,
        summary=summary,
        doubts=decision.doubts,
        files=files,
    )


def _advice(one: SeriesDecision) -> str:
    """The doubts have their own place above it."""
    return as_labels(one.advice.replace(" ".join([*one.doubts, ""]), "", 1))


def _fleet(decision: Decision) -> tuple[str, list[Block]]:
    """The sentence on all series, and the page's blocks."""
    first = decision.series[0]
    shared = [
        n
        for n in (*first.warnings, *first.notes)
        if all(n in (*o.warnings, *o.notes) for o in decision)
    ]
    figures = {one.name: headlines(decision, one) for one in decision}
    label = next((own[0].label for own in figures.values() if own), "")
    answers = {name: own[0] for name, own in figures.items() if own and own[0].label == label}
    trusts = {one.name: trust(decision, one) for one in decision}
    overview = pd.DataFrame(
        {"Series": name}
        | {one.label: one.text for one in own}
        | {trusts[name].label: trusts[name].value}
        for name, own in figures.items()
    )
    panels = {
        one.name: blocks.join(
            blocks.warning(" ".join(one.doubts)),
            blocks.paragraph(_advice(one)),
            _whole(decision, one, shared)
            if place < MAX_DETAILED
            else _brief(decision, one, shared, place),
        )
        for place, one in enumerate(decision.series[:MOST_LISTED])
    }
    tiles = [
        Tile(
            "Series",
            f"{len(figures):,}",
            f"{len(decision.unassessed):,} more not assessed" * bool(decision.unassessed),
        )
    ]
    if answers and len({one.unit for one in answers.values()}) == 1:
        ordered = sorted(answers, key=lambda name: answers[name].value)
        ends = (("highest", ordered[-1]), ("lowest", ordered[0]))
        tiles += [Tile(f"{label}, {end}", answers[name].text, name) for end, name in ends]
    warned = sum(one.value != SOUND for one in trusts.values())
    if decision.is_replay:
        warned = sum(bool(one.warnings) for one in decision)
    tiles.append(
        Tile(
            "To use with care",
            f"{warned:,}",
            f"{sum(bool(one.doubts) for one in decision):,} doubtful",
        )
    )
    warnings = [blocks.warning(n) for n in shared if n in first.warnings and n not in first.doubts]
    return fleet_sentence(decision, answers), [
        blocks.first_screen(tiles, *warnings, _bars(answers)),
        blocks.failures(decision.unassessed, "Not assessed"),
        series_picker(
            overview,
            panels,
            remark="The most urgent come first.",
        ),
        blocks.assumptions(note for note in shared if note in first.notes),
    ]


def _bars(answers: dict[str, Headline]) -> Block:
    if not answers:
        return None
    first = next(iter(answers.values()))
    values = {name: one.value for name, one in answers.items() if one.unit == first.unit}
    title = first.label if first.unit == "%" else blocks.with_unit(first.label, first.unit)
    chart = series_bars(pd.DataFrame({first.label: values}), title, shares=first.unit == "%")
    return figure(chart, f"The first {MOST_BARS} series of the table." * (len(values) > MOST_BARS))


def _whole(decision: Decision, one: SeriesDecision, shared: Sequence[str]) -> Markup:
    tiles = [Tile(own.label, own.text, own.remark) for own in headlines(decision, one)]
    figures = _figures(decision, one.rows)
    periods = None if decision.is_replay else blocks.folded("Every period", _table(one.rows))
    days = blocks.section("By day", _table(one.details["days"])) if "days" in one.details else None
    if decision.is_replay:
        rules = blocks.section("Beside the other rules", _table(one.summary))
        tables = [rules, blocks.section("When each pump would have run", _runs(one)), days]
    else:
        totals = blocks.section("In all", _table(one.summary))
        tables = [blocks.section("When to run each pump", _runs(one)), days, totals]
    return blocks.join(
        blocks.first_screen(
            [*tiles, trust(decision, one)], *_warnings(one, shared), next(figures, None)
        ),
        *tables,
        blocks.section("Period by period", *figures, periods),
        blocks.assumptions(note for note in one.notes if note not in shared),
    )


def _runs(one: SeriesDecision) -> Block:
    if (runs := one.details.get("runs")) is None:
        return None
    if runs.empty:
        return blocks.paragraph("No pump runs.")
    return blocks.join(figure(plots.runs_chart(runs, one.rows)), _table(runs))


def _brief(decision: Decision, one: SeriesDecision, shared: Sequence[str], place: int) -> Markup:
    rows, chart = one.rows, None
    if place < MOST_CHARTED:
        chart = next(_figures(decision, rows.head(BRIEF_ROWS)), None)
    part = chart and len(rows) > BRIEF_ROWS
    remark = blocks.remark(f"The first {BRIEF_ROWS} of {len(rows):,} periods.") if part else None
    return blocks.first_screen([], *_warnings(one, shared), chart, remark)


def _warnings(one: SeriesDecision, shared: Sequence[str]) -> list[Markup]:
    return [blocks.warning(line) for line in one.warnings if line not in (*one.doubts, *shared)]


def _figures(decision: Decision, rows: pd.DataFrame) -> Iterator[Markup]:
    """The main one first."""
    settings, replayed = decision.settings, decision.is_replay
    if isinstance(settings, StorageSettings):
        level = plots.level_chart(rows, settings.min_level, settings.capacity or 0)
        yield figure(level, "The level at the end of each interval.")
        yield figure(plots.flow_chart(rows))
        if rows["price"].any():
            yield figure(plots.price_chart(rows))
    elif settings.kind == "reserve":
        yield figure(plots.reserve_chart(rows), "Reserve on either side of the mean forecast.")
    elif settings.kind == "bid" and replayed:
        yield figure(plots.running_cost_chart(rows))
    elif settings.kind == "bid":
        caption = "In each market period, trade what is to be held less what is already bought."
        yield figure(plots.bid_chart(rows), caption)
    elif replayed:
        for event, days in rows.dropna(subset=["happened", "chance"]).groupby("event", sort=False):
            caption = f"Each day’s chance of passing the {passed(str(event))}, and what came of it."
            yield figure(plots.warnings_chart(days), caption)
    else:
        yield figure(plots.limits_chart(rows))
        if {"upper", "lower"} & {*rows}:
            yield figure(plots.chance_chart(rows), "The chance in each interval by itself.")


def _table(frame: pd.DataFrame) -> Block:
    stressed = frame["rule"] == OURS if "rule" in frame else frame.get("warning", [])
    return blocks.table(*presented(frame), [at for at, own in enumerate(stressed) if own is True])
