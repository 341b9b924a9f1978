"""`report.html` of a forecast or a backtest, for one series or several."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pandas as pd
from markupsafe import Markup

from foreload.explain.explanation import brief_explanation
from foreload.forecasting.evaluation.incidents import FLAT, SUSPECT, UNDER_WAY
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.series_forecast import Unadjusted
from foreload.plots.accuracy import replay
from foreload.plots.forecast import fan
from foreload.plots.theme import Chart
from foreload.plots.traces import marked
from foreload.report import accuracy_sections, blocks, findings, fleet, reasons
from foreload.report.blocks import Block, Tile, with_unit
from foreload.report.digest import Digest
from foreload.report.fleet import Run
from foreload.report.fleet_page import fleet_blocks
from foreload.report.page import page, title_of
from foreload.wording import day, decimals_for, number, time_of_day

MAX_TABULATED_DAYS = 31
CLOSE_UP_DAYS = 10
MOST_INCIDENTS, MOST_WARNINGS = 10, 3
_MARKS = {UNDER_WAY: "under way", FLAT: "flat", SUSPECT: "suspect"}


def forecast_page(
    run: Run, model_of: Callable[[str], SeriesModel], origin: str = "", files: Sequence[str] = ()
) -> str:
    """The page of a forecast or of a backtest, whichever `run` is.

    `model_of` is asked for each series whose forecast is explained. `origin` names the source, and
    `files` the tables beside the page.
    """
    first = run.digests[0]
    body: Callable[[Digest, Sequence[str]], Markup]
    kind, sentence, body = "Backtest", findings.accuracy_sentence, _backtest
    if first.is_forecast:
        kind, sentence, body = "Forecast", findings.forecast_sentence, partial(_forecast, model_of)

    def panel(digest: Digest) -> Markup:
        own = [line for line in digest.assumptions if line not in run.assumptions]
        return blocks.join(blocks.paragraph(sentence(digest)), body(digest, own))

    names = [*(status.series for status in run.statuses), *run.failures]
    content: list[Block]
    doubts: Sequence[str]
    if len(names) == 1:
        content, summary, doubts = [body(first, first.assumptions)], sentence(first), first.doubts
    else:
        content, doubts = fleet_blocks(run, panel), run.doubts
        summary = fleet.fleet_sentence(run.statuses, len(run.failures))
    starts, ends = zip(*(digest.span for digest in run.digests), strict=True)
    span = min(t.tz_localize(None) for t in starts), max(t.tz_localize(None) for t in ends)
    return page(
        title_of(kind.lower(), names, span),
        *content,
        blocks.section("How the data was read", blocks.notes(run.notes)),
        kind=kind,
        origin=origin,
        summary=summary,
        doubts=doubts,
        files=files,
    )


def _forecast(
    model_of: Callable[[str], SeriesModel], digest: Digest, assumptions: Sequence[str]
) -> Markup:
    peak, history, unit = digest.peak, digest.history, digest.unit
    assert peak is not None and history is not None
    highest = number(digest.rows["mean"].max(), unit)
    trust = accuracy_sections.tiles(digest) or [Tile("Average error", "Not known", "no check yet")]
    top = f"top of the line, {findings.when(digest.grid, digest.peak_time)}"
    tiles = [
        Tile("Expected peak", number(peak.mean, unit), f"at any time; {findings.likely(peak)}"),
        Tile("Highest mean", highest, top),
        trust[0],
        *trust[1:][-1:],
    ]
    chart = _marked(fan(digest.rows, history, unit), digest, history["time"])
    caption = "Eight readings in ten should fall inside the 80% range."
    return blocks.join(
        blocks.first_screen(tiles, *_warnings(digest), blocks.figure(chart, caption)),
        blocks.section("Day by day", _days(digest)),
        _incidents(digest),
        accuracy_sections.accuracy_section(digest),
        accuracy_sections.ranges_section(digest.accuracy),
        reasons.brief_sections(brief_explanation(model_of(digest.name))),
        accuracy_sections.repairs_section(digest),
        blocks.assumptions(assumptions),
    )


def _backtest(digest: Digest, assumptions: Sequence[str]) -> Markup:
    main, *close_ups = _replays(digest)
    return blocks.join(
        blocks.first_screen(accuracy_sections.tiles(digest), *_warnings(digest), main),
        accuracy_sections.accuracy_section(digest, with_sentence=False),
        accuracy_sections.ranges_section(digest.accuracy),
        blocks.section(f"The last {CLOSE_UP_DAYS} days", *close_ups),
        _incidents(digest),
        accuracy_sections.repairs_section(digest),
        blocks.assumptions(assumptions),
    )


def _warnings(digest: Digest) -> list[Markup]:
    """Those that must not wait for the end of the page."""
    notes = digest.assumptions
    grave = [note for note in notes if note.severity != "note" or note.code == Unadjusted.NOTE]
    return [blocks.warning(line) for line in grave[:MOST_WARNINGS]]


def _replays(digest: Digest) -> Iterator[Markup]:
    """A short backtest whole; of a long one the daily peaks, the end and the worst stretch."""
    rows, unit = digest.rows.reset_index(drop=True), digest.unit
    span = CLOSE_UP_DAYS * digest.grid.step.per_day
    measured = rows.dropna(subset="actual")

    def chart(part: pd.DataFrame) -> Chart:
        return _marked(replay(part, unit), digest, part["time"])

    if not digest.sub_daily or len(rows) <= 2 * span or measured.empty:
        yield blocks.figure(chart(rows), "The last forecast issued for each interval.")
        return
    midnights = measured["time"].dt.tz_localize(None).dt.normalize()
    peaks = measured.groupby(midnights)[["actual", "mean"]].max().asfreq("D").reset_index()
    worst = (rows["mean"] - rows["actual"]).abs().fillna(0).rolling(span).sum().idxmax()
    last = measured.index[-1]
    yield blocks.figure(replay(peaks, unit), "Each day’s highest reading, and its highest mean.")
    yield blocks.figure(chart(rows.loc[last - span + 1 : last]))
    yield blocks.folded(
        f"The worst {CLOSE_UP_DAYS} days, to {day(rows['time'][worst])}",
        blocks.figure(chart(rows.loc[worst - span + 1 : worst])),
    )


def _incidents(digest: Digest) -> Block:
    """The latest first."""
    lines = [incident.note for incident in reversed(digest.incidents)]
    more = blocks.remark("Earlier ones are among the repairs below.")
    return blocks.section(
        "Events and steps",
        blocks.notes(lines[:MOST_INCIDENTS]),
        more if lines[MOST_INCIDENTS:] else None,
    )


def _marked(chart: Chart, digest: Digest, times: pd.Series) -> Chart:
    """With the incidents that reach into the span of `times`."""
    spans = [
        (*digest.grid.stamps([one.start, one.stop]), _MARKS.get(one.kind, one.kind))
        for one in digest.incidents
    ]
    first, last = times.min(), times.max()
    return marked(
        chart, [(max(a, first), b, text) for a, b, text in spans if b > first and a <= last]
    )


def _days(digest: Digest) -> Block:
    """Each local day's two kinds of peak, its lowest mean and its total."""
    assert digest.peaks is not None
    days = digest.peaks[1:]
    if days.empty:
        return None
    places = f"z,.{decimals_for(digest.peaks['peak_q0.9'].abs().max())}f"
    expected, highest, lowest = (
        with_unit(heading, digest.unit)
        for heading in ("Expected peak", "Highest mean", "Lowest mean")
    )
    table = pd.DataFrame(
        {
            "Day": day(row["start"], with_year=False)
            + f", {time_of_day(row['start'])}–{time_of_day(row['end'])}" * (not row["complete"]),
            expected: row["expected_peak"],
            "Its 80% range": f"{row['peak_q0.1']:{places}} to {row['peak_q0.9']:{places}}",
            highest: row["highest_mean"],
            "At": time_of_day(row["highest_at"]),
            lowest: row["lowest_mean"],
            with_unit("Total", row["total_unit"]): row["total"],
        }
        for row in days.to_dict("records")
    ).dropna(axis=1, how="all")
    shown = blocks.table(table, dict.fromkeys([expected, highest, lowest], places))
    return blocks.join(
        blocks.folded(f"{len(days):,} days", shown) if len(days) > MAX_TABULATED_DAYS else shown,
        blocks.remark(
            "The highest mean is the top of the forecast line. The expected peak is the highest "
            "load whenever it comes: plan with that one. It is higher, since any interval may "
            "turn out high."
        ),
    )
