"""`explain.html`, and the same findings as lines for a terminal."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from foreload.explain.explanation import Explanation
from foreload.explain.leaks import Leaks
from foreload.plots.explanations import shares_chart
from foreload.report import blocks, patterns, reasons
from foreload.report.blocks import MAX_DETAILED, Block
from foreload.report.page import page
from foreload.wording import by_series, counted, day, joined, number, percent

MOST_PERIODS, MOST_NETWORK_INPUTS = 12, 8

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
    explanations: Sequence[Explanation], leaks: Leaks, failures: Mapping[str, str], origin: str = ""
) -> str:
    if len(explanations) == 1 and not failures:
        [only] = explanations
        summary = reasons.parts_sentence(only) or reasons.unusual_sentence(only)
        heading = {"kind": "Explanation", "origin": origin, "summary": summary}
        return page(only.name, _body(only, leaks), **heading, doubts=only.doubts)
    running = leaks.found.loc[leaks.found["status"] == "ongoing", "series"]
    ranked = sorted(explanations, key=lambda one: not running.eq(one.name).any())
    details = [
        blocks.folded(one.name, blocks.paragraph(reasons.parts_sentence(one)), _body(one, leaks))
        for one in ranked[:MAX_DETAILED]
    ]
    summary = blocks.detail_hint(len(ranked))
    if len(running):
        summary = f"Possible leak now in {joined(running.unique(), most=3)}. {summary}"
    return page(
        f"{len(explanations) + len(failures):,} series",
        blocks.failures(failures),
        _districts(leaks),
        *details,
        kind="Explanation",
        origin=origin,
        summary=summary,
        doubts=by_series({one.name: one.doubts for one in ranked}),
    )


def finding_lines(explanation: Explanation, leaks: Leaks) -> list[str]:
    lines = [
        " ".join(explanation.doubts),
        reasons.parts_sentence(explanation),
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
    if explanation.name in leaks.skipped:
        missing["leaks"] = leaks.skipped[explanation.name]
    for topic, reason in missing.items():
        by_reason.setdefault(reason, []).append(TITLES[topic])
    return [f"Nothing on {', '.join(topics)}: {why}." for why, topics in by_reason.items()]


def _body(explanation: Explanation, leaks: Leaks) -> Block:
    return blocks.join(
        blocks.aside("Not available", missing_lines(explanation, leaks)),
        blocks.aside("How to read this", explanation.notes),
        reasons.parts_section(explanation, with_sentence=False),
        reasons.responses_section(explanation),
        patterns.leaks_section(explanation, leaks),
        reasons.unusual_section(explanation, "Unusual periods", MOST_PERIODS),
        patterns.days_section(explanation),
        patterns.similar_section(explanation),
        patterns.peaks_section(explanation),
        patterns.rules_section(explanation),
        _inputs(explanation),
        _equation(explanation),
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
