"""`report.html` of a forecast or a backtest, for one series or several."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import pandas as pd
from markupsafe import Markup

from foreload.data.units import parse_unit
from foreload.errors import InputError
from foreload.explain.explanation import brief_explanation
from foreload.forecasting.evaluation.incidents import FLAT, SUSPECT, UNDER_WAY
from foreload.forecasting.model.series_model import SeriesModel
from foreload.plots.accuracy import replay
from foreload.plots.forecast import fan
from foreload.plots.theme import Chart
from foreload.plots.traces import marked
from foreload.report import accuracy_sections, blocks, findings, fleet, reasons
from foreload.report.blocks import MAX_DETAILED, Block, Tile, with_unit
from foreload.report.digest import Digest
from foreload.report.fleet import Run
from foreload.report.page import page
from foreload.wording import day, decimals_for, number

MAX_TABULATED_DAYS = 31
CLOSE_UP_DAYS = 10
MOST_INCIDENTS = 10
_MARKS = {UNDER_WAY: "under way", FLAT: "flat", SUSPECT: "suspect"}


def forecast_page(run: Run, model_of: Callable[[str], SeriesModel], origin: str = "") -> str:
    """The page of a forecast or of a backtest, whichever `run` is.

    `model_of` is asked for each series whose forecast is explained. `origin` names the file.
    """
    digests, shared, failures = run.digests, run.assumptions, run.failures
    body: Callable[[Digest, Sequence[str]], Markup]
    kind, sentence, body = "Backtest", findings.accuracy_sentence, _backtest
    if digests[0].is_forecast:
        kind, sentence, body = "Forecast", findings.forecast_sentence, partial(_forecast, model_of)
    reading = blocks.section("How the data was read", blocks.notes(run.notes))
    if len(digests) == 1 and not failures:
        [only] = digests
        content = body(only, only.assumptions)
        heading = {"kind": kind, "origin": origin, "summary": sentence(only)}
        return page(only.name, content, reading, **heading, doubts=only.doubts)
    details = [
        blocks.folded(
            digest.name,
            blocks.warning(" ".join(digest.doubts)) if digest.doubts else None,
            blocks.paragraph(sentence(digest)),
            body(digest, [line for line in digest.assumptions if line not in shared]),
        )
        for digest in digests[:MAX_DETAILED]
    ]
    return page(
        f"{len(run.statuses) + len(failures):,} series",
        blocks.aside("What this run assumed", shared),
        blocks.failures(failures),
        blocks.section(
            "All series, those that need attention first",
            blocks.table(fleet.overview(run.statuses), fleet.FORMATS),
            blocks.remark(
                "The error is the average miss of past forecasts, as a share of the mean load "
                "(of its range, for a load that goes both ways), and as a change from that of "
                f"seasonal naive. {blocks.detail_hint(len(run.statuses))}"
            ),
        ),
        *details,
        reading,
        kind=kind,
        origin=origin,
        summary=fleet.fleet_sentence(run.statuses, len(failures)),
        doubts=run.doubts,
    )


def _forecast(
    model_of: Callable[[str], SeriesModel], digest: Digest, assumptions: Sequence[str]
) -> Markup:
    peak, history = digest.peak, digest.history
    assert peak is not None and history is not None
    likely = f"{number(peak.low)} to {number(peak.high)}"
    tile = Tile("Expected peak", number(peak.mean, digest.unit), f"80% range: {likely}")
    return blocks.join(
        blocks.tiles([tile, *accuracy_sections.tiles(digest, references=1)]),
        blocks.aside("What this run assumed", assumptions),
        blocks.section(
            "The forecast",
            blocks.figure(
                _marked(fan(digest.rows, history, digest.unit), digest, history["time"]),
                "Eight readings in ten should fall inside the 80% range.",
            ),
            _days(digest),
        ),
        _incidents(digest),
        accuracy_sections.accuracy_section(digest),
        accuracy_sections.ranges_section(digest.accuracy),
        reasons.brief_sections(brief_explanation(model_of(digest.name))),
        accuracy_sections.repairs_section(digest),
    )


def _backtest(digest: Digest, assumptions: Sequence[str]) -> Markup:
    tiles = accuracy_sections.tiles(digest, references=2)
    return blocks.join(
        blocks.tiles(tiles) if tiles else None,
        blocks.aside("What this run assumed", assumptions),
        blocks.section("Forecasts and readings", *_replays(digest)),
        _incidents(digest),
        accuracy_sections.accuracy_section(digest, with_sentence=False),
        accuracy_sections.ranges_section(digest.accuracy),
        accuracy_sections.repairs_section(digest),
    )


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
    yield blocks.heading("Each day’s peak")
    yield blocks.figure(replay(peaks, unit))
    yield blocks.heading(f"The last {CLOSE_UP_DAYS} days")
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
    """Each local day's highest and lowest mean forecast, and its total."""
    rows, grid = digest.rows, digest.grid
    days = rows.groupby(rows["time"].dt.date)
    if not digest.sub_daily or len(days) > MAX_TABULATED_DAYS:
        return None
    peaks = rows.loc[days["mean"].idxmax()].set_axis(days.size().index)
    step = pd.Timedelta(minutes=grid.step.minutes)
    first, last = days["time"].first(), days["time"].last()
    whole = ((first - step).dt.date < first.index) & ((last + step).dt.date > last.index)
    hours = ", " + first.dt.strftime("%H:%M") + "–" + (last + step).dt.strftime("%H:%M")
    highest, lowest = (with_unit(heading, digest.unit) for heading in ("Highest", "Lowest"))
    table = pd.DataFrame(
        {
            "Day": first.map(day) + hours.where(~whole, ""),
            "Highest at": peaks["time"].dt.strftime("%H:%M"),
            highest: peaks["mean"],
            lowest: days["mean"].min(),
        }
    )
    with suppress(InputError):  # A price has no total, nor has a load whose unit is not known.
        known = parse_unit(digest.unit or "")
        totals = known.to_amount(days["mean"].sum(), grid.step.minutes / 60)
        table[f"Total, {known.amount_name}"] = totals
    places = decimals_for(rows["mean"].abs().max())
    return blocks.join(
        blocks.table(table, dict.fromkeys([highest, lowest], f"z,.{places}f")),
        blocks.remark(
            "Highest and lowest of the forecast line. The expected peak is higher, since any "
            "interval may turn out high."
        ),
    )
