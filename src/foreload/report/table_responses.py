"""Plots of how a table's GAME ensemble answers as one or two inputs move."""

import numpy as np
import pandas as pd

from foreload.learners.interesting import MAX_ROWS, View, interesting_curves, interesting_surfaces
from foreload.learners.responses import response_curve, response_surface
from foreload.plots.responses import curve_chart, regions_chart, surface_chart, with_rows
from foreload.plots.theme import Chart
from foreload.report import blocks
from foreload.report.blocks import Block
from foreload.tables.features import Feature, encode
from foreload.tables.fitted import Fitted

CURVES, CURVE_HEIGHT, MAX_DOTS = 4, 260, 400
# A caption gives the values of this many of the most important other inputs.
NAMED_INPUTS = 6


def response_section(fitted: Fitted) -> Block:
    """Curves through a typical row, and the most telling curve and surface through a real one."""
    estimator, examples = fitted.named(), fitted.examples
    target = "Score of each class" if examples.classes else examples.target.name
    importance = estimator.feature_importances_
    order = np.argsort(-importance, kind="stable")
    used = [fitted.features[at] for at in order if importance[at] > 0]
    amounts = [feature.name for feature in used if not feature.is_indicator]
    if not amounts:
        return None

    def curve(name: str, fixed: dict[str, float], span: tuple[float, float] | None = None) -> Chart:
        points = response_curve(estimator, name, fixed, span)
        if not examples.classes:
            points[["mean", "low", "high"]] = points[["mean", "low", "high"]].clip(*fitted.range)
        return curve_chart(points, name, target)

    typical, curves = typical_features(fitted), []
    for name in amounts[:CURVES]:
        chart = curve(name, typical)
        chart["layout"]["height"] = CURVE_HEIGHT
        curves.append(blocks.figure(chart))

    sample = examples.sample(MAX_ROWS, seed=0)
    rows = pd.DataFrame(encode(fitted.features, sample.X), columns=estimator.input_names_)
    found = []
    if len(used) > 1:
        view = interesting_curves(estimator, rows, amounts[0], count=1)[0]
        chart = curve(amounts[0], view.fixed, view.span)
        found.append(blocks.figure(chart, _setting(view, used)))
    if len(amounts) > 1:
        x, y = amounts[:2]
        view = interesting_surfaces(estimator, rows, x, y, count=1)[0]
        grid = response_surface(estimator, x, y, view.fixed)
        if examples.classes:
            chart = regions_chart(grid, x, y)
        else:
            grid["prediction"] = grid["prediction"].clip(*fitted.range)
            chart = surface_chart(grid, x, y, target)
        dots = rows[:: -(-len(rows) // MAX_DOTS)]
        caption = f"Dots are rows, and grey is where members disagree. {_setting(view, used)}"
        found.append(blocks.figure(with_rows(chart, dots[x], dots[y]), caption))
    return blocks.section(
        "How the GAME ensemble responds",
        blocks.paragraph(
            "One input moves, and the others stay at their median or most common category. "
            "The band runs from the lowest member to the highest."
        ),
        blocks.columns(*curves),
        blocks.heading("The most telling views that a search found") if found else None,
        blocks.columns(*found),
    )


def typical_features(fitted: Fitted) -> dict[str, float]:
    """The features of a typical row. Their own medians could make a row of no category at all."""
    row = [fitted.examples.typical(at) for at in range(len(fitted.examples.columns))]
    values = encode(fitted.features, np.array([row]))[0].tolist()
    return {feature.name: value for feature, value in zip(fitted.features, values, strict=True)}


def _setting(view: View, features: list[Feature]) -> str:
    words = [
        f.name if f.is_indicator else f"{f.name} is {view.fixed[f.name]:,.6g}"
        for f in features
        if f.name in view.fixed and (view.fixed[f.name] or not f.is_indicator)
    ]
    return f"Through a row where {', '.join(words[:NAMED_INPUTS])}." if words else ""
