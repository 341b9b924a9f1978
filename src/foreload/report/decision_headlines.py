"""The few figures that head a decision. Each stands in its summary's file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from foreload.decisions import phrases
from foreload.decisions.limits import SIDES
from foreload.decisions.outcome import OURS, PERFECT, Decision, SeriesDecision
from foreload.report.blocks import Tile
from foreload.report.decision_tables import brief_time
from foreload.wording import joined, percent

Rows: TypeAlias = list[dict[str, Any]]

SOUND = "No caveat"  # Not "no warning": a sound forecast may warn of a peak.


@dataclass(frozen=True)
class Headline:
    """A figure with its unit, which is `%` for a share."""

    label: str
    value: float
    unit: str | None = None
    remark: str = ""

    @property
    def text(self) -> str:
        if self.unit != "%":
            return phrases.figure(self.value, self.unit)
        return phrases.chance(self.value) if "Chance" in self.label else percent(self.value, 1)


def headlines(decision: Decision, one: SeriesDecision) -> list[Headline]:
    """Up to three. The first is the answer, by which a fleet's series are compared."""
    live, replayed = _KINDS.get(decision.settings.kind, (None, None))
    make = replayed if decision.is_replay else live
    return list(make(one.summary.to_dict("records")))[:3] if make else []


def trust(decision: Decision, one: SeriesDecision) -> Tile:
    """How far to rely on a decision; for a replay, how much evidence it is."""
    if decision.is_replay:
        days = one.rows["time"].dt.tz_localize(None).dt.normalize().nunique()
        return Tile("Days replayed", f"{days:,}", "each on what was known then")
    if one.expired:
        return Tile("Trust", "Expired", "the period has passed")
    if one.doubts:
        return Tile("Trust", "Doubtful", "the forecast’s credibility is low")
    if "extrapolated" in one.summary and one.summary["extrapolated"].iloc[0]:
        return Tile("Trust", "Extrapolated", "rarer than past errors can show")
    if one.warnings:
        return Tile("Trust", "With care", "read the warning")
    return Tile("Trust", SOUND, "on the forecast or its range")


def fleet_sentence(decision: Decision, answers: dict[str, Headline]) -> str:
    """What holds over all series, from the `answers` of those that lead with the same figure."""
    count, parts = len(decision.series), []
    if expired := sum(one.expired for one in decision):
        parts.append(f"The period has passed for {expired:,} of {count:,} series.")
    if watched := [one for one in decision if "warning" in one.summary]:
        acting = [one.name for one in watched if one.summary["warning"].any()]
        parts.append(
            f"Prepare to act for {len(acting):,} of {count:,} series: {joined(acting, 3)}."
            if acting
            else f"None of {count:,} series is likely enough to pass a limit for a warning."
        )
    ordered = sorted(answers.items(), key=lambda pair: pair[1].value)
    if len(ordered) > 1 and len({one.unit for one in answers.values()}) == 1:
        (least, low), (most, high) = ordered[0], ordered[-1]
        spread = f"from {low.text} ({least}) to {high.text} ({most})"
        spread = f"{low.text} each" if low.text == high.text else spread
        parts.append(f"{low.label}: {spread}, over {len(ordered):,} series.")
    else:
        parts.append(f"{count:,} series {'was' if count == 1 else 'were'} assessed.")
    if left_out := len(decision.unassessed):
        parts.append(f"{left_out:,} could not be assessed.")
    return " ".join(parts)


def passed(event: str) -> str:
    """What the load passes in an event of a peak replay."""
    return f"{event} limit" if event in SIDES else event


def _unit(row: dict[str, Any], name: str = "unit") -> str | None:
    return row[name] if isinstance(row.get(name), str) else None


def _reserve(rows: Rows) -> Iterator[Headline]:
    for row in rows:
        most = f"on average; at most {phrases.figure(row['most'])}, {brief_time(row['most_at'])}"
        yield Headline(f"{row['direction'].title()}ward reserve", row["mean"], _unit(row), most)


def _bid(rows: Rows) -> Iterator[Headline]:
    [row] = rows
    median = f"the median forecast is {phrases.figure(row['median'], _unit(row))}"
    if row["bought"]:
        median = f"beside {phrases.figure(row['bought'])} already bought; {median}"
    yield Headline("To buy", row["buy"], _unit(row), median)
    if row["sell"]:
        yield Headline("To sell", row["sell"], _unit(row), "of what is already bought")
    worst = f"{phrases.figure(row['cvar'])} in the worst cases"
    yield Headline("Expected imbalance cost", row["expected_cost"], None, worst)


def _peak(rows: Rows) -> Iterator[Headline]:
    first, unit = rows[0], _unit(rows[0])
    if "chance" not in first:
        yield Headline(
            "Median peak", first["peak"], unit, f"likeliest {brief_time(first['likeliest'])}"
        )
        yield Headline("One time in twenty above", first["peak_q0.95"], unit)
        return
    for row in rows:
        limit = f"the {row['side']} limit, {phrases.setting(row['limit'], unit)}"
        yield Headline(
            "Chance of passing" if row is first else "Chance, other limit",
            row["chance"],
            "%",
            limit,
        )
    if pd.notna(first["excess"]):
        high = f"one time in ten over {phrases.figure(first['excess_q0.9'], unit)}"
        yield Headline("Excess if passed", first["excess"], unit, high)


def _storage(rows: Rows) -> Iterator[Headline]:
    row, unit = rows[0], _unit(rows[0], "draw_unit")
    cost = f"an expected cost of {phrases.figure(row['expected_cost'])}"
    if pd.notna(row["saving"]):  # A tank that runs short has none.
        yield Headline("Expected saving", row["saving"], None, f"against no storage, at {cost}")
    if "reliability" in row:
        yield Headline("Chance of holding", row["reliability"], "%", "the minimum level")
    without = f"{phrases.figure(row['peak_without'], unit)} without storage"
    yield Headline("Expected peak draw", row["peak"], unit, without)


def _rules(rows: Rows) -> tuple[dict[str, Any], dict[str, Any]]:
    """Ours, and the first rule that it is compared with."""
    ours = next(row for row in rows if row["rule"] == OURS)
    return ours, next(row for row in rows if row["rule"] not in (OURS, PERFECT))


def _saving(ours: dict[str, Any], usual: dict[str, Any]) -> Headline:
    saving = ours["saving"]
    costs = f"a cost of {phrases.figure(ours['cost'])}, not {phrases.figure(usual['cost'])}"
    word = "a loss " * (saving < 0)
    return Headline("Saving", saving, None, f"{word}against {usual['rule']}: {costs}")


def _reserve_replay(rows: Rows) -> Iterator[Headline]:
    ours, usual = _rules(rows)
    if "cost" in ours:
        yield _saving(ours, usual)
    for way in ("up", "down"):
        remark = (
            f"short {ours[f'short_{way}']:.1%} of the time; {usual['rule']} "
            f"{phrases.figure(usual[f'mean_{way}'])}, short {usual[f'short_{way}']:.1%}"
        )
        yield Headline(f"{way.title()}ward reserve", ours[f"mean_{way}"], _unit(ours), remark)


def _bid_replay(rows: Rows) -> Iterator[Headline]:
    ours, usual = _rules(rows)
    yield _saving(ours, usual)
    yield Headline(
        "Cost of the worst bids",
        ours["cvar"],
        None,
        f"{usual['rule']}: {phrases.figure(usual['cvar'])}",
    )
    yield Headline("Periods short", ours["short"], "%", f"{usual['rule']}: {usual['short']:.1%}")


def _peak_replay(rows: Rows) -> Iterator[Headline]:
    ours, usual = _rules(rows)
    event = passed(ours["event"])
    for name, label in (
        ("hits", "Warned of"),
        ("misses", "Missed"),
        ("false_alarms", "False alarms"),
    ):
        yield Headline(label, ours[name], None, f"{event}; {usual['rule']}: {usual[name]:,}")


def _storage_replay(rows: Rows) -> Iterator[Headline]:
    by_rule = {row["rule"]: row for row in rows}
    ours, best = by_rule[OURS], phrases.figure(by_rule[PERFECT]["saving"])
    word = "a loss " * (ours["saving"] < 0)
    yield Headline("Saving", ours["saving"], None, f"{word}against no storage")
    if pd.notna(ours["share"]):
        yield Headline(
            "Of the most possible", ours["share"], "%", f"perfect foresight saves {best}"
        )
    yield Headline("Below the minimum", ours["hours_below_min"], "h")


_Maker: TypeAlias = Callable[[Rows], Iterator[Headline]]
_KINDS: dict[str, tuple[_Maker, _Maker]] = {
    "reserve": (_reserve, _reserve_replay),
    "bid": (_bid, _bid_replay),
    "peak": (_peak, _peak_replay),
    "storage": (_storage, _storage_replay),
}
