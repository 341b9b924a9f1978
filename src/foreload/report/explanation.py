"""`explain.html`, and the same findings as lines for a terminal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd
from markupsafe import Markup

from foreload.explain.explanation import Explanation
from foreload.explain.leaks import Leaks
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.plots.explanations import shares_chart
from foreload.plots.fleet import series_bars
from foreload.report import blocks, patterns, reasons
from foreload.report.blocks import MAX_DETAILED, Block, Tile
from foreload.report.generation import generation_section, installed_sentence
from foreload.report.page import page, title_of
from foreload.report.picker import MOST_CHARTED, MOST_LISTED, series_picker
from foreload.wording import by_series, counted, day, joined, number, percent

MOST_PERIODS, MOST_NETWORK_INPUTS = 12, 8
_PARTS = ("calendar", "weather", "recent")

TITLES = {
    "parts": "the forecast's parts",
    "responses": "responses to drivers",
    "inputs": "the choice of drivers",
    "network": "the network",
    "equation": "an equation",
    "day_types": "types of day",
    "similar_days": "similar days",
    "unusual": "unusual periods",
    "leaks": "leaks",
    "peak_rules": "rules for peaks",
    "error_rules": "rules for large errors",
    "peaks": "the chance of a peak",
}


def explanation_page(
    explanations: Sequence[Explanation],
    forecasts: Mapping[str, SeriesForecast],
    leaks: Leaks,
    failures: Mapping[str, str],
    origin: str = "",
    files: Sequence[str] = (),
) -> str:
    """`forecasts` are the ones explained, by series, and `files` the tables beside the page."""
    names = [*(one.name for one in explanations), *failures]
    content: list[Block]
    if len(names) == 1:
        [only] = explanations
        summary, content = _sentence(only, leaks), [_whole(only, forecasts.get(only.name), leaks)]
    else:
        summary, content = _fleet(explanations, forecasts, leaks, failures)
    times = next((forecast.times for forecast in forecasts.values()), None)
    credits = (n for f in forecasts.values() for n in f.notes if n.code == "weather-credit")
    return page(
        title_of("the load explained", names)
        if times is None
        else title_of("reasons behind the forecast", names, (times[0], times[-1])),
        *content,
        blocks.section("Credits", blocks.notes(dict.fromkeys(credits))),
        kind="Explanation",
        origin=origin,
        summary=summary,
        doubts=by_series({one.name: one.doubts for one in explanations}),
        files=files,
    )


def finding_lines(explanation: Explanation, leaks: Leaks) -> list[str]:
    lines = [
        " ".join(explanation.doubts),
        reasons.parts_sentence(explanation),
        installed_sentence(explanation.generation) if explanation.generation else "",
        patterns.leak_sentence(leaks, explanation.name),
        reasons.unusual_sentence(explanation),
        _network_sentence(explanation),
        *explanation.notes,
        _equation_sentence(explanation),
        *patterns.rule_sentences(explanation),
    ]
    return [line for line in lines if line]


def missing_lines(explanation: Explanation, leaks: Leaks) -> list[str]:
    """The topics that are not available, with one line for each reason."""
    missing, by_reason = dict[str, str](explanation.missing), dict[str, list[str]]()
    missing.pop("generation", None)  # Most loads have none, which needs no word.
    if explanation.name in leaks.skipped:
        missing["leaks"] = leaks.skipped[explanation.name]
    for topic, reason in missing.items():
        by_reason.setdefault(reason, []).append(TITLES[topic])
    return [f"Nothing on {', '.join(topics)}: {why}." for why, topics in by_reason.items()]


def _sentence(explanation: Explanation, leaks: Leaks) -> str:
    return (
        reasons.parts_sentence(explanation)
        or patterns.leak_sentence(leaks, explanation.name)
        or reasons.unusual_sentence(explanation)
    )


def _fleet(
    explanations: Sequence[Explanation],
    forecasts: Mapping[str, SeriesForecast],
    leaks: Leaks,
    failures: Mapping[str, str],
) -> tuple[str, list[Block]]:
    """The sentence on all series, and the page's blocks. Leaking districts come first."""
    running = dict.fromkeys(leaks.found.loc[leaks.found["status"] == "ongoing", "series"])
    ranked = sorted(explanations, key=lambda one: one.name not in running)
    panels, rows, shares = {}, [], {}
    for place, one in enumerate(ranked[:MOST_LISTED]):
        if place < MAX_DETAILED:
            body = _whole(one, forecasts.get(one.name), leaks)
        else:
            body = blocks.join(
                blocks.first_screen(
                    [], reasons.parts_figure(one) if place < MOST_CHARTED else None
                ),
                blocks.section("Findings", blocks.notes(finding_lines(one, leaks))),
            )
        warning = blocks.warning(" ".join(one.doubts))
        panels[one.name] = blocks.join(warning, blocks.paragraph(_sentence(one, leaks)), body)
        row: dict[str, object] = {"Series": one.name}
        if one.parts is not None:
            top = one.parts.loc[one.parts["mean"].idxmax()]
            row["Highest mean"] = number(top["mean"], one.unit)
            row |= {reasons.ADDED[n]: number(top[n], one.unit, 3) for n in _PARTS}
            shares[one.name] = {reasons.ADDED[n]: top[n] / (abs(top["mean"]) or 1) for n in _PARTS}
        rows.append(row | {"Unusual periods": None if one.unusual is None else len(one.unusual)})
    unusual = sum(one.unusual is not None and len(one.unusual) > 0 for one in ranked)
    summary = f"Possible leak now in {joined(running, most=3)}. " * bool(running)
    summary += f"{counted(len(ranked), 'series is', 'series are')} explained"
    summary += f", of which {unusual:,} had unusual periods." if unusual else "."
    if shares:
        causes = Counter(max(own, key=lambda name: abs(own[name])) for own in shares.values())
        [(cause, count)] = causes.most_common(1)
        summary += f" For {count:,}, the {cause.lower()} moves the highest mean most."
    doubted = sum(bool(one.doubts) for one in ranked)
    tiles = [Tile("Series", f"{len(ranked):,}"), Tile("With low credibility", f"{doubted:,}")]
    tiles += [Tile("With a possible leak", f"{len(running):,}")] * bool(len(leaks.districts))
    chart = None
    if shares:
        bars = series_bars(pd.DataFrame.from_dict(shares, orient="index"), "Share", shares=True)
        caption = "What each cause adds to a series’ highest mean, for the first of the table."
        chart = blocks.figure(bars, caption)
    overview = pd.DataFrame(rows).dropna(axis=1, how="all")
    remark = "What each cause adds at the highest mean."
    return summary, [
        blocks.first_screen(tiles, chart),
        blocks.failures(failures),
        _districts(leaks),
        series_picker(overview, panels, {"Unusual periods": ",.0f"}, remark=remark),
    ]


def _tiles(explanation: Explanation, forecast: SeriesForecast | None) -> list[Tile]:
    """The forecast's highest mean, what it is made of, and how far to trust it."""
    if forecast is None or explanation.parts is None:
        return []
    at, unit = int(forecast.mean.argmax()), explanation.unit
    top, (low, high) = explanation.parts.iloc[at], forecast.quantiles([0.1, 0.9])[at]
    main = max(reasons.ADDED, key=lambda name: abs(top[name]))
    return [
        Tile(
            "Highest mean", number(top["mean"], unit), f"80% range {number(low)} to {number(high)}"
        ),
        Tile("Usual level", number(top["usual"], unit), "at that time of day"),
        Tile(
            "Largest cause",
            "+" * bool(top[main] > 0) + number(top[main], unit, 2),
            reasons.ADDED[main].lower(),
        ),
        Tile("Credibility", f"{forecast.credibility[at]:.2f}", "at that time; 1 is the best"),
    ]


def _whole(explanation: Explanation, forecast: SeriesForecast | None, leaks: Leaks) -> Markup:
    return blocks.join(
        blocks.first_screen(_tiles(explanation, forecast), reasons.parts_figure(explanation)),
        generation_section(explanation.generation, explanation.unit),
        reasons.responses_section(explanation),
        patterns.leaks_section(explanation, leaks),
        reasons.unusual_section(explanation, "Unusual periods", MOST_PERIODS),
        patterns.days_section(explanation),
        patterns.similar_section(explanation),
        patterns.peaks_section(explanation),
        patterns.rules_section(explanation),
        _inputs(explanation),
        _equation(explanation),
        blocks.assumptions([*explanation.notes, *missing_lines(explanation, leaks)]),
    )


def _districts(leaks: Leaks) -> Block:
    found, districts = leaks.found, leaks.districts
    running = found[found["status"] == "ongoing"].drop_duplicates("series").set_index("series")
    sizes = running["rise"].reindex(districts["series"]).astype(float)
    units, flow = districts["unit"].fillna(""), partial(number, digits=2)
    table = pd.DataFrame(
        {
            "District": districts["series"],
            "Possible leak since": districts["series"].map(running["start"].map(day).to_dict()),
            "Size": list(map(flow, sizes, units)),
            "Leaks so far": districts["series"].map(lambda name: found["series"].eq(name).sum()),
            "Smallest detectable": list(map(flow, districts["smallest_leak"], units)),
            "As a share of the flow": districts["smallest_share"],
        }
    ).sort_values("Possible leak since", key=pd.isna, kind="stable")
    stressed = range(len(running))
    return blocks.section("Leaks", blocks.table(table, {"As a share of the flow": ".0%"}, stressed))


def _network_sentence(explanation: Explanation) -> str:
    if (network := explanation.network) is None:
        return ""
    subject = f"The {network.expert} network"
    if network.expert is None:
        subject = "A NARX network, which is not part of this forecast,"
    if network.idle:
        return (
            f"{subject} found next to nothing to add to the linear forecast: "
            f"of its {network.weights} weights, less than one is effective."
        )
    return (
        f"{subject} relies most on {network.inputs['input'].iloc[0]}. "
        f"Of its {network.weights} weights, {network.effective_weights:.1f} are effective."
    )


def _inputs(explanation: Explanation) -> Block:
    drivers = chart = None
    if (inputs := explanation.inputs) is not None:
        table = pd.DataFrame({"Driver": inputs["driver"], "Verdict": inputs["reason"]})
        drivers = blocks.table(table, most=40)
    if (reliance := explanation.network) and not reliance.idle:
        chart = blocks.figure(
            shares_chart(reliance.inputs.set_index("input")["share"].head(MOST_NETWORK_INPUTS)),
            "Each input's share of the change in the network's output when inputs are shuffled. "
            "The network corrects a linear forecast, so this is what it adds.",
        )
    network = blocks.join(blocks.paragraph(_network_sentence(explanation)), chart)
    return blocks.section("What the model relies on", blocks.columns(drivers, network))


def _equation_sentence(explanation: Explanation) -> str:
    if (equation := explanation.equation) is None:
        return ""
    first, last = equation.checked["time"].iloc[[0, -1]]
    return (
        f"A GAME equation of {counted(len(equation.meanings), 'input')} missed by "
        f"{number(equation.mae, explanation.unit, 3)} ({percent(equation.relative_error, 1)}) on "
        f"days that it never saw, {day(first)} to {day(last)}. The load a week before missed by "
        f"{number(equation.naive_mae, explanation.unit, 3)}."
    )


def _equation(explanation: Explanation) -> Block:
    if (equation := explanation.equation) is None:
        return None
    return blocks.section(
        "An equation of the load",
        blocks.paragraph(_equation_sentence(explanation)),
        blocks.code(equation.equations.text(4)),
        blocks.bullets(f"{name}: {meaning}" for name, meaning in equation.meanings.items()),
        blocks.remark(
            "This is a small model of its own, not the one that made the forecast. "
            "clip(x, low, high) holds x within a range."
        ),
    )
