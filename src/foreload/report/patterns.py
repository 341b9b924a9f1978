"""What the history shows: types of day, leaks, rules, and the chance of a peak."""

import pandas as pd
from markupsafe import Markup

from foreload.explain.explanation import Explanation
from foreload.explain.leaks import Leaks
from foreload.explain.peak_chance import PEAK, Given, PeakNetwork
from foreload.plots import explanations as plots
from foreload.plots.theme import DARK
from foreload.report import blocks
from foreload.report.blocks import Block, with_unit
from foreload.wording import counted, day, number, percent

MOST_LEAKS = 15
FEW_DAYS = 5
RULE_TOPICS = {"peak_rules": "a peak day", "error_rules": "a large error"}
_SWATCH = Markup('<span style="color:{0};color:light-dark({0},{1})">■</span> {2}')


def days_section(explanation: Explanation) -> Block:
    if (types := explanation.day_types) is None:
        return None
    calendar, shapes, unit = types.calendar(), types.shapes(), explanation.unit
    by_type = calendar.groupby("type", observed=False)
    colours = zip(plots.type_colours(len(types.names)), types.names, strict=True)
    key = pd.DataFrame(
        {
            "Type": pd.Series(
                [_SWATCH.format(c, DARK.get(c, c), name) for c, name in colours], dtype=object
            ),
            "Days": by_type.size().to_numpy(),
            with_unit("Mean", unit): by_type["mean"].mean().to_numpy(),
            with_unit("Peak", unit): by_type["peak"].mean().to_numpy(),
        }
    )
    drawn = blocks.figure(plots.shapes_chart(shapes, unit)) if len(shapes) > 1 else None
    return blocks.section(
        "Types of day",
        blocks.columns(blocks.table(key), drawn),
        blocks.figure(
            plots.calendar_chart(calendar), "A column is a week, with Monday at the top."
        ),
    )


def similar_section(explanation: Explanation) -> Block:
    if (similar := explanation.similar_days) is None:
        return None
    coming, unit = similar["forecast_day"], explanation.unit
    table = pd.DataFrame(
        {
            "Forecast for": coming.map(lambda d: day(d, False)).mask(coming.duplicated(), ""),
            "Is most like": similar["date"].map(day),
            "Type": similar["type"].astype(str),
            with_unit("Peak", unit): similar["peak"],
            with_unit("Apart by", unit): similar["distance"],
        }
    )
    return blocks.section("The most similar past days", blocks.table(table))


def leak_sentence(leaks: Leaks, name: str) -> str:
    if name not in leaks.night_flows:
        return ""
    district = leaks.districts.set_index("series").loc[name]
    found, unit = leaks.found[leaks.found["series"] == name], district["unit"]
    unit = unit if isinstance(unit, str) else None
    running = found[found["status"] == "ongoing"]
    text = "No leak has been flagged."
    if len(found):
        text = f"No new leak is flagged now; {counted(len(found), 'possible leak')} in the past."
    if len(running):
        leak = running.iloc[0]
        text = f"Possible leak of {number(leak['rise'], unit, 2)} since {day(leak['start'])}."
    if pd.isna(district["smallest_leak"]):
        return text
    return (
        f"{text} The smallest leak that would show within three days is about "
        f"{number(district['smallest_leak'], unit, 2)}, "
        f"{percent(district['smallest_share'])} of the mean flow."
    )


def leaks_section(explanation: Explanation, leaks: Leaks) -> Block:
    name, unit = explanation.name, explanation.unit
    if name not in leaks.night_flows:
        return None
    found = leaks.found[leaks.found["series"] == name]
    table = pd.DataFrame(
        {
            "From": found["start"].map(day),
            "Status": found["status"],
            with_unit("Rise", unit): found["rise"],
            "Of the mean": found["share"],
            with_unit("Lost", next(iter(found["amount_unit"]), None)): found["amount"],
        }
    ).dropna(axis="columns", how="all")
    return blocks.section(
        "Possible leaks",
        blocks.paragraph(leak_sentence(leaks, name)),
        blocks.figure(
            plots.night_flow_chart(leaks.night_flows[name], found, unit),
            "Mean flow from 00:00 to 06:00. Shaded: a rise that held for three days and nights. "
            "Irrigation or a new customer can look the same.",
        ),
        blocks.table(table, {"Of the mean": ".0%"}, most=MOST_LEAKS),
    )


def rule_sentences(explanation: Explanation) -> list[str]:
    return [
        f"When {rule.conditions}, {outcome} came on {percent(rule.confidence)} of "
        f"{rule.days} later days, {rule.lift:.1f} times as often as usual."
        for topic, outcome in RULE_TOPICS.items()
        if (rules := getattr(explanation, topic)) is not None
        for rule in rules.head(2).itertuples()
    ]


def rules_section(explanation: Explanation) -> Block:
    parts: list[Block] = []
    for topic, outcome in RULE_TOPICS.items():
        if (rules := getattr(explanation, topic)) is not None:
            table = rules[["conditions", "days", "support", "confidence", "lift"]]
            table = table.rename(columns=str.capitalize).rename(columns={"Conditions": "When"})
            shown = blocks.table(table, {"Support": ".1%", "Confidence": ".0%", "Lift": ".1f"})
            parts.append(blocks.heading(f"For {outcome}"))
            parts.append(shown or blocks.paragraph("No rule held on the later days."))
    if not parts:
        return None
    return blocks.section(
        "Rules",
        blocks.remark(
            "Found on the earlier half of the days; the figures are from the later half. Peak days "
            "and large errors are the highest tenth of each half, and a driver is its daily mean. "
            "Of the days that met the conditions, confidence is the share with the outcome, and "
            "lift is that over the usual share. Support is the share of all days with both."
        ),
        *parts,
    )


def chance_sentence(peaks: PeakNetwork, given: Given, unit: str | None) -> str:
    settled = peaks.settled(given)
    known = ", ".join(f"{n} {peaks.described(n, state)}" for n, state in settled.items())
    days = peaks.like_days(given)
    caution = " That is too few to check the answer." * (days < FEW_DAYS)
    return (
        f"Given {known}, the chance of a peak above {number(peaks.limit, unit)} is "
        f"{percent(peaks.chance(given))}; usually it is {percent(peaks.chance())}. "
        f"{counted(days, 'past day')} met these conditions.{caution}"
    )


def peaks_section(explanation: Explanation) -> Block:
    if (peaks := explanation.peaks) is None:
        return None
    network, days = peaks.network, peaks.days
    counts = days[list(peaks.conditions)].apply(lambda column: column.cat.codes).value_counts()
    links = [
        f"{name} depends on {', '.join(parents)}."
        for name, parents in reversed(network.parents.items())
        if parents
    ]
    verdict = "no better than the usual chance, so treat its answers with caution"
    if peaks.skill >= 0.01:
        verdict = f"{percent(peaks.skill)} better (Brier score) than the usual chance"
    return blocks.section(
        "How likely is a peak?",
        blocks.render(
            "peak_chance.html",
            conditions={
                name: [peaks.described(name, state) for state in states]
                for name, states in peaks.conditions.items()
            },
            limit=number(peaks.limit, explanation.unit),
            setup={
                "few": FEW_DAYS,
                "joint": [float(f"{chance:.5g}") for chance in network.joint.ravel()],
                "seen": [[*map(int, cell), int(count)] for cell, count in counts.items()],
            },
        ),
        blocks.remark(
            f"A Bayesian network of {len(days):,} days, with each driver's daily mean. Learned on "
            f"the first two thirds and checked on the rest, it did {verdict}."
        ),
        blocks.folded("The network", blocks.bullets(links or [f"{PEAK} depends on nothing."])),
    )
