"""The page of a forecast or a backtest of several series."""

from collections.abc import Callable, Sequence

import pandas as pd
from markupsafe import Markup

from foreload.plots.fleet import MOST_BARS, series_bars
from foreload.report import blocks, findings, fleet
from foreload.report.blocks import MAX_DETAILED, Block, Tile, with_unit
from foreload.report.digest import Digest
from foreload.report.fleet import Run, SeriesStatus
from foreload.report.picker import MOST_CHARTED, MOST_LISTED, series_picker
from foreload.wording import percent

_REMARK = (
    "Those that need attention come first. The error is the average miss of past forecasts, as a "
    "share of the mean load (of its range, for a load that goes both ways), and as a change from "
    "that of another forecast."
)


def fleet_blocks(run: Run, whole: Callable[[Digest], Markup]) -> list[Block]:
    """`whole` gives the panel of each of the first series. The others have a brief one."""
    statuses, digests = run.statuses, {digest.name: digest for digest in run.digests[:MAX_DETAILED]}
    panels = {}
    for place, status in enumerate(statuses[:MOST_LISTED]):
        body = status.brief.block(place < MOST_CHARTED) if status.brief else None
        body = whole(digests[status.series]) if status.series in digests else body
        panels[status.series] = blocks.join(blocks.warning(" ".join(status.doubts)), body)
    return [
        blocks.first_screen(_tiles(statuses, len(run.failures)), _chart(statuses)),
        blocks.failures(run.failures),
        blocks.section("Load that moved between series", blocks.notes(run.transfers)),
        series_picker(fleet.overview(statuses), panels, fleet.FORMATS, remark=_REMARK),
        blocks.assumptions(run.assumptions),
    ]


def _tiles(statuses: Sequence[SeriesStatus], failed: int) -> list[Tile]:
    troubled = sum(bool(status.concerns) for status in statuses)
    remark = f"of {len(statuses):,} series" + f"; {failed:,} more failed" * bool(failed)
    tiles = [Tile("Need attention", f"{troubled:,}", remark)]
    scores = fleet.accuracy_rows(statuses)
    if scores.empty:
        return tiles
    errors, medians = scores["error"], fleet.medians(scores)
    spread = f"from {percent(errors.min(), 1)} to {percent(errors.max(), 1)}"
    tiles.append(Tile("Median error", percent(medians["error"], 1), spread))
    for model in fleet.rivals(scores)[:1]:
        changes, other = scores[f"against_{model}"].dropna(), findings.IN_A_SENTENCE[model]
        margin = f"median error {findings.margin(1 + medians[f'against_{model}'])}"
        tiles.append(
            Tile(f"Better than {other}", f"{(changes < 0).sum():,} of {len(changes):,}", margin)
        )
    held = percent(medians["coverage80"])
    return [*tiles, Tile("Inside the 80% range", held, "in the median series")]


def _chart(statuses: Sequence[SeriesStatus]) -> Block:
    """The expected peaks, if they share a unit. Otherwise the errors, beside a rival's."""
    first = statuses[:MOST_BARS]
    which = f" The first {len(first)} series of the table." * (len(statuses) > len(first))
    peaks = {status.series: vars(status.peak) for status in first if status.peak}
    if peaks and len({status.unit for status in first}) == 1:
        table = pd.DataFrame.from_dict(peaks, orient="index")
        title, means = with_unit("Expected peak", first[0].unit), table[["mean"]]
        chart = series_bars(
            means.set_axis(["Expected peak"], axis=1), title, table[["low", "high"]]
        )
        return blocks.figure(chart, f"Each series’ expected peak, with its 80% range.{which}")
    scores = fleet.accuracy_rows(first).set_index("series")
    if scores.empty:
        return None
    errors = pd.DataFrame({"Foreload": scores["error"]})
    for model in fleet.rivals(scores)[:2]:
        errors[findings.LABELS[model]] = scores["error"] / (1 + scores[f"against_{model}"])
    return blocks.figure(
        series_bars(errors, "Average error", shares=True), f"Lower is better.{which}"
    )
