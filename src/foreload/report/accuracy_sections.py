"""The sections on accuracy, on the ranges and on repairs, which several pages have."""

from collections.abc import Callable

import pandas as pd
from markupsafe import Markup

from foreload.forecasting.evaluation.scores import BLEND, COMPARED
from foreload.plots.accuracy import error_by_lead, error_over_time
from foreload.plots.theme import Chart
from foreload.report import blocks, findings
from foreload.report.blocks import Block, Tile
from foreload.report.digest import REFERENCES, Accuracy, Digest
from foreload.report.findings import LABELS
from foreload.wording import counted, number, percent

MAX_LISTED_REPAIRS = 2_000
_HEADINGS = {
    "mae": "Average error",
    "rmse": "RMSE",
    "mape": "MAPE %",
    "mase": "MASE",
    "r2": "R²",
    "bias": "Bias",
    "peak_error": "Peak error",
    "peak_hour_error": "Peak timing, h",
    "rows": "Scored",
}
_FORMATS = {"MAPE %": ".2f", "MASE": ".2f", "R²": ".3f", "Peak timing, h": ".1f"}
_AS_GIVEN = (
    "Your forecast has one value for each time, scored at every lead; the comparison is fair "
    "only if it was issued as early, and with the same weather. "
)


def tiles(digest: Digest) -> list[Tile]:
    """The error, its margins over the two references that matter most, and the coverage."""
    if (accuracy := digest.accuracy) is None:
        return []
    error = f"of the {accuracy.size_name}, or {number(accuracy.mae, digest.unit, 3)}"
    margins = [
        Tile("Error", findings.margin(accuracy.ratios[m]), f"than with {findings.IN_A_SENTENCE[m]}")
        for m in REFERENCES
        if m in accuracy.ratios
    ]
    verdict = findings.coverage_verdict(accuracy)
    return [
        Tile("Average error", percent(accuracy.relative_error, 1), error),
        *margins[:2],
        Tile("Inside the 80% range", percent(accuracy.coverage), verdict),
    ]


def accuracy_section(digest: Digest, with_sentence: bool = True) -> Markup:
    title, accuracy = "How accurate it has been", digest.accuracy
    sentence = blocks.paragraph(findings.accuracy_sentence(digest)) if with_sentence else None
    if accuracy is None:
        return blocks.section(title, sentence)
    overall = accuracy.overall.dropna(subset="mae")
    main = [model for model in (BLEND, *REFERENCES) if model in overall.index]
    experts = overall.drop(index=main).sort_values("mae")
    by_lead = accuracy.scores[accuracy.scores["lead"] != "all"]
    leads = by_lead.pivot(index="lead", columns="model", values="mae")
    leads = leads.reindex(index=by_lead["lead"].unique(), columns=main)
    brief = _score_table(overall.loc[main, ["mae", "rmse", "mape", "peak_error"]])
    return blocks.section(
        title,
        sentence,
        blocks.table(brief, _FORMATS, highlight=[0]),
        blocks.remark(
            "Each forecast was made from the readings known at its issue time. "
            + "Faulty readings are not scored. " * (len(digest.repairs) > 0)
            + "Seasonal naive repeats the past. " * ("naive" in main)
            + "ARIMA is the usual statistical model. " * ("arima" in main)
            + _AS_GIVEN * (COMPARED in main)
            + f"Errors are in {digest.unit}; lower is better." * bool(digest.unit)
        ),
        blocks.columns(
            _chart("Average error over time", error_over_time, accuracy.over_time[main], digest),
            _chart("Average error by hours ahead", error_by_lead, leads, digest),
        ),
        blocks.folded(
            "All scores and models",
            blocks.table(_score_table(overall.loc[[*main, *experts.index]]), _FORMATS, [0]),
            blocks.remark(
                "MASE is the error relative to repeating the week before. A positive bias means "
                "that forecasts ran high. The peak's error and timing are for each day's peak."
            ),
        ),
    )


def ranges_section(accuracy: Accuracy | None) -> Block:
    if accuracy is None:
        return None
    return blocks.section(
        "Whether the ranges held",
        blocks.paragraph(findings.coverage_sentence(accuracy)),
        blocks.render("ranges.html", ranges=accuracy.ranges.to_dict("index")),
    )


def repairs_section(digest: Digest) -> Markup:
    title, repairs = "Repairs to the data", digest.repairs
    if repairs.empty:
        return blocks.section(title, blocks.paragraph("None were made."))
    kinds = repairs.groupby(["column", "kind", "action"], sort=False)["intervals"]
    totals = kinds.agg(times="size", intervals="sum").reset_index()
    totals = totals.sort_values("column", key=lambda names: names != "load", kind="stable")
    listed = repairs.drop(columns="series").assign(
        start=[findings.when(digest.grid, time) for time in repairs["start"]],
        end=[findings.when(digest.grid, time) for time in repairs["end"]],
    )
    return blocks.section(
        title,
        blocks.paragraph("The readings are stored as they came. These were found among them:"),
        blocks.table(totals.rename(columns=str.capitalize)),
        blocks.folded(
            f"List {counted(len(repairs), 'finding')}",
            blocks.table(listed.rename(columns=str.capitalize), most=MAX_LISTED_REPAIRS),
        ),
    )


def _score_table(scores: pd.DataFrame) -> pd.DataFrame:
    table = scores.filter(_HEADINGS).dropna(axis=1, how="all").rename(columns=_HEADINGS)
    return table.rename(index=LABELS).reset_index(names="Model")


def _chart(title: str, draw: Callable[..., Chart], errors: pd.DataFrame, digest: Digest) -> Block:
    if len(errors) < 2:
        return None
    figure = blocks.figure(draw(errors.rename(columns=LABELS), digest.unit))
    return blocks.join(blocks.heading(title), figure)
