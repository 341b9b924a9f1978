"""Upward and downward reserve: the distance from the mean forecast to a quantile on either side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats
from foreload.decisions import phrases
from foreload.decisions.market import market_periods, period_columns, period_notes, settled_rows
from foreload.decisions.outcome import OURS, PERFECT, SeriesDecision
from foreload.decisions.settings import ReserveSettings
from foreload.decisions.window import Window
from foreload.notes import Note

DIRECTIONS = {"up": 1, "down": -1}
FIXED = "fixed margin"


def decide(window: Window, settings: ReserveSettings, _: object) -> SeriesDecision:
    notes = _notes(window) + period_notes(window, settings.period)
    rows, unit = _reserves(window, settings), window.rate_name
    hours = (rows["end"] - rows["time"]).dt.total_seconds() / 3600
    summary = pd.DataFrame(
        {
            "direction": direction,
            "reliability": settings.level(direction),
            "mean": np.average(rows[direction], weights=hours),
            "most": rows[direction].max(),
            "most_at": rows["time"][rows[direction].idxmax()],
            "unit": unit,
            "extrapolated": settings.level(direction) > window.forecast.supported_level,
        }
        for direction in DIRECTIONS
    )
    up, down = summary.set_index("direction").loc[["up", "down"]].itertuples()
    levels = " and ".join(dict.fromkeys(phrases.level(level) for level in summary["reliability"]))
    advice = (
        f"Hold on average {phrases.figure(up.mean, unit)} of upward and "
        f"{phrases.figure(down.mean, unit)} of downward reserve, to be covered {levels} of the "
        f"time{' (extrapolated)' * bool(summary['extrapolated'].any())}. Most is needed upward "
        f"at {wording.moment(up.most_at)} ({phrases.figure(up.most, unit)}) and downward at "
        f"{wording.moment(down.most_at)} ({phrases.figure(down.most, unit)})."
    )
    warnings = phrases.extrapolation(summary["reliability"].max(), window.forecast.supported_level)
    return SeriesDecision(window.name, advice, rows, summary, notes, warnings)


def replay(windows: Sequence[Window], settings: ReserveSettings, _: object) -> SeriesDecision:
    """Settled interval by interval, whatever the length of the blocks."""
    rows = settled_rows([_settled(window, settings) for window in windows], settings.period)
    scored, unit = rows.dropna(subset="actual"), windows[0].rate_name
    hours = ((scored["end"] - scored["time"]).dt.total_seconds() / 3600).to_numpy()
    error = (scored["actual"] - scored["forecast"]).to_numpy()
    needed = {direction: np.maximum(sign * error, 0) for direction, sign in DIRECTIONS.items()}
    margins = {
        direction: np.quantile(need, settings.level(direction), method="higher")
        if settings.margin is None
        else settings.margin
        for direction, need in needed.items()
    }
    held = {
        OURS: {direction: scored[direction].to_numpy() for direction in DIRECTIONS},
        FIXED: {direction: np.full(len(error), margin) for direction, margin in margins.items()},
        PERFECT: needed,
    }
    summary = pd.DataFrame(
        {"rule": rule} | _scores(reserve, needed, hours, settings) | {"unit": unit}
        for rule, reserve in held.items()
    )
    ours, fixed = (
        f"{phrases.figure(rule.mean_up, unit)} up and {phrases.figure(rule.mean_down, unit)} down, "
        f"short {rule.short_up:.1%} and {rule.short_down:.1%} of the time"
        + (f", at a cost of {phrases.figure(rule.cost)}" if settings.costs else "")
        for rule in summary.set_index("rule").loc[[OURS, FIXED]].itertuples()
    )
    advice = f"Foreload would have held on average {ours}; the fixed margin {fixed}."
    if settings.costs:
        summary.insert(1, "saving", summary["cost"][1] - summary["cost"])
        advice += f" That is {phrases.saving(summary['saving'][0])}."
    notes = _notes(windows[0])
    if settings.margin is None:
        text = "The fixed margin is sized in hindsight, which favours it; `margin` sets yours."
        notes.append(Note("margin-in-hindsight", text))
    supported = min(window.forecast.supported_level for window in windows)
    warnings = phrases.extrapolation(max(map(settings.level, DIRECTIONS)), supported)
    return SeriesDecision(windows[0].name, advice, rows, summary, notes, warnings)


def _reserves(window: Window, settings: ReserveSettings) -> pd.DataFrame:
    """A row for each block, which holds the most that any of its intervals needs."""
    periods, chosen = market_periods(window, settings.period)
    levels = [settings.level("up"), 1 - settings.level("down")]
    mean, (high, low) = window.rates(window.mean), window.rates(window.quantiles(levels))
    up, down = periods.measure(np.maximum([high - mean, mean - low], 0), "peak", None)[0]
    rows = pd.DataFrame(
        period_columns(window, periods)
        | {"forecast": periods.measure(mean[None], "average", None)[0][0], "up": up, "down": down}
        | {"unit": window.rate_name}
        | {"extrapolated": max(map(settings.level, DIRECTIONS)) > window.forecast.supported_level}
    )
    return rows[chosen].reset_index(drop=True)


def _settled(window: Window, settings: ReserveSettings) -> pd.DataFrame:
    blocks, edges = _reserves(window, settings), window.grid.shown(window.edges)
    intervals = pd.DataFrame(
        {"time": edges[:-1], "end": edges[1:], "forecast": window.rates(window.mean)}
        | {"actual": window.rates(window.actual())}
    )
    intervals = intervals[intervals["time"] < blocks["end"].max()] if len(blocks) else intervals[:0]
    rows = pd.merge_asof(intervals, blocks.drop(columns=["end", "forecast"]), on="time")
    return rows.dropna(subset="up")[[*blocks.columns, "actual"]].astype({"extrapolated": bool})


def _scores(
    held: dict[str, Floats], needed: dict[str, Floats], hours: Floats, settings: ReserveSettings
) -> dict[str, float]:
    lacking = {way: np.maximum(needed[way] - held[way], 0) for way in DIRECTIONS}
    scores = {f"mean_{way}": np.average(held[way], weights=hours) for way in DIRECTIONS}
    scores |= {f"short_{way}": np.average(lacking[way] > 0, weights=hours) for way in DIRECTIONS}
    scores["worst_shortfall"] = max(lack.max() for lack in lacking.values())
    if settings.costs:
        costs = [
            holding * held[way] + shortfall * lacking[way]
            for way, (holding, shortfall) in settings.costs.items()
        ]
        scores["cost"] = (hours * costs).sum()
    return {name: float(score) for name, score in scores.items()}


def _notes(window: Window) -> list[Note]:
    basis = (
        "Reserve is counted from the mean forecast, and covers its error over each step of "
        f"{window.grid.step}: not outages, nor swings within a step."
    )
    notes = [Note("reserve-basis", basis, step=str(window.grid.step))]
    return notes if window.unit else [*notes, Note("no-unit", "The load has no unit; give `unit`.")]
