"""The chance of passing a limit: when, for how long and by how much."""

from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats
from foreload.decisions import phrases
from foreload.decisions.limits import SIDES, Limits
from foreload.decisions.market import market_periods, period_columns
from foreload.decisions.month_peak import month_peak_chances
from foreload.decisions.outcome import SeriesDecision
from foreload.decisions.settings import PeakSettings
from foreload.decisions.window import Window
from foreload.notes import Note

# Normal scores at which the forecast is read to find an interval's chance.
SCORES = np.linspace(-5, 5, 201)
_PASSING = {"upper": "rising above", "lower": "falling below"}


def decide(window: Window, settings: PeakSettings, limits: Limits) -> SeriesDecision:
    unit, own = window.rate_name, limits.of(window.name, window.rate_name)
    whole = window.whole()
    all_paths = whole.rates(whole.paths())
    paths = all_paths[:, window.positions - whole.first]
    low, median, high = window.rates(window.quantiles([0.05, 0.5, 0.95]))
    rows = pd.DataFrame(
        {"issued": window.issued, "time": window.times, "mean": window.rates(window.mean)}
        | {"q0.05": low, "q0.5": median, "q0.95": high, "unit": unit}
    )
    risks = []
    for side, limit in own.items():
        chances = interval_chances(window, limit, SIDES[side])
        rows[side], rows[f"{side}_chance"] = limit, chances
        risks.append(_risk(window, paths, chances, side, limit, settings))
    risks.sort(key=lambda risk: -risk["chance"])
    days = by_day(window, all_paths, own)
    figures = risks or [_peak_figures(window, paths)]
    sentences = _risk_sentences(risks, window.doubtful) or [_peak_sentence(figures[0])]
    sentences += _month_sentence(days, settings, unit, asked=not risks)
    text = f"Limits and peaks are means over {window.grid.step}; shorter peaks are higher."
    notes = [Note("peak-basis", text, step=str(window.grid.step))]
    if not own:
        notes.append(Note("no-limit", "No limit was given; see `upper`, `lower` and `limits`."))
    if "month_peak_chance" in days and days["month_peak_chance"].isna().any():
        text = "The history is too short to tell which day holds the month's peak."
        notes.append(Note("no-month-peak", text))
    summary = pd.DataFrame(figures)
    if risks:  # A column that is all NaT would otherwise lose its zone.
        summary = summary.assign(
            **{n: pd.DatetimeIndex(summary[n], dtype=window.times.dtype) for n in ("from", "to")}
        )
    # A doubtful series ranks above those that need no action.
    urgency = max(risks[0]["chance"], settings.warn_at * window.doubtful) if risks else 0.0
    advice = " ".join(sentences)
    return SeriesDecision(window.name, advice, rows, summary, notes, (), {"days": days}, urgency)


def interval_chances(window: Window, limit: float, sign: int) -> Floats:
    """The chance that each interval lies above (`sign` 1) or below (−1) the limit."""
    excess = sign * (window.rates(window.at_scores(sign * SCORES)) - limit)
    within = np.clip((excess <= 0).sum(axis=0), 1, len(SCORES) - 1)
    below, above = (excess[within + k, np.arange(excess.shape[1])] for k in (-1, 0))
    share = np.divide(-below, above - below, out=np.zeros(len(below)), where=above > below)
    chances = np.vectorize(NormalDist().cdf)(
        -(SCORES[within - 1] + np.clip(share, 0, 1) * (SCORES[1] - SCORES[0]))
    )
    return np.where(excess[-1] <= 0, 0.0, np.where(excess[0] > 0, 1.0, chances))


def _risk(
    window: Window, paths: Floats, chances: Floats, side: str, limit: float, settings: PeakSettings
) -> dict[str, Any]:
    """The whole window against one limit. Hours and excess hold if the limit is passed."""
    excess = SIDES[side] * (paths - limit)
    passing = excess[excess.max(axis=1) > 0]
    chance = max(len(passing) / len(paths), chances.max())
    worst, hours = passing.max(axis=1), (passing > 0) @ window.hours
    likeliest = np.lexsort([excess.mean(axis=0), chances])[-1]
    at_risk = np.flatnonzero(chances >= chances.max() / 2)
    edges = window.grid.shown(window.edges)
    return {
        "side": side,
        "limit": limit,
        "chance": chance,
        "warning": chance >= settings.warn_at,
        "likeliest": edges[likeliest],
        "from": edges[at_risk[0]] if len(passing) else pd.NaT,
        "to": edges[at_risk[-1] + 1] if len(passing) else pd.NaT,
        "hours": hours.mean() if len(passing) else np.nan,
        "excess": worst.mean() if len(passing) else np.nan,
        "excess_q0.9": np.quantile(worst, 0.9) if len(passing) else np.nan,
        "unit": window.rate_name,
        "extrapolated": chances.max() < 1 - window.forecast.supported_level,
    }


def by_day(window: Window, all_paths: Floats, limits: dict[str, float]) -> pd.DataFrame:
    """A row for each local day, or each step of coarser data. `all_paths` spans the forecast."""
    periods, _ = market_periods(window, window.day_period)
    paths = all_paths[:, window.positions - window.forecast.first]
    highest, lowest = (periods.measure(paths, kind, None)[0] for kind in ("peak", "low"))
    days = pd.DataFrame(period_columns(window, periods) | {"complete": periods.complete})
    days["peak"], days["peak_q0.95"] = np.quantile(highest, [0.5, 0.95], axis=0)
    days["unit"] = window.rate_name
    for side, limit in limits.items():
        passed = highest > limit if side == "upper" else lowest < limit
        days[f"{side}_chance"] = passed.mean(axis=0)
    if window.day_period and window.history is not None:
        numbers = window.history.local_days[window.grid.locate(periods.edges[:-1])]
        month = month_peak_chances(window.whole(), all_paths).loc[numbers]
        days["month_peak_so_far"], days["month_peak_chance"] = month[["to_beat", "chance"]].T.values
    return days


def _risk_sentences(risks: list[dict[str, Any]], doubtful: bool) -> list[str]:
    """A sentence for each limit, the likeliest first. A verdict is not repeated."""
    sentences = []
    calm = "Keep watch: the unsure" if doubtful else "No action needed: the"
    for rank, risk in enumerate(risks):
        unit, side = risk["unit"], risk["side"]
        opening = "Prepare to act: the" if risk["warning"] else calm
        if rank and risk["warning"] == risks[0]["warning"]:
            opening = "The"
        text = (
            f"{opening} chance of {_PASSING[side]} {phrases.setting(risk['limit'], unit)} is "
            f"{phrases.chance(risk['chance'])}{' (extrapolated)' * bool(risk['extrapolated'])}"
        )
        if risk["chance"] >= 0.01 and not np.isnan(risk["hours"]):
            text += (
                f", most likely at {wording.moment(risk['likeliest'])}; if so, expect "
                f"{phrases.figure(risk['hours'], 'h')} past it, by up to "
                f"{phrases.figure(risk['excess'], unit)}"
            )
        sentences.append(f"{text}.")
    return sentences


def _peak_figures(window: Window, paths: Floats) -> dict[str, Any]:
    median, high = np.quantile(paths.max(axis=1), [0.5, 0.95])
    likeliest = window.times[np.bincount(paths.argmax(axis=1)).argmax()]
    return {"peak": median, "peak_q0.95": high, "likeliest": likeliest, "unit": window.rate_name}


def _peak_sentence(figures: dict[str, Any]) -> str:
    peak, high, likeliest, unit = (figures[n] for n in ("peak", "peak_q0.95", "likeliest", "unit"))
    return (
        f"Plan for a peak of {phrases.figure(peak, unit)} (one time in twenty above "
        f"{phrases.figure(high, unit)}), most likely at {wording.moment(likeliest)}."
    )


def _month_sentence(
    days: pd.DataFrame, settings: PeakSettings, unit: str | None, asked: bool
) -> list[str]:
    if "month_peak_chance" not in days or days["month_peak_chance"].isna().all():
        return []
    day = days.loc[days["month_peak_chance"].idxmax()]
    chance, so_far = day["month_peak_chance"], day["month_peak_so_far"]
    text = f"The chance that {wording.day(day['time'], with_year=False)} holds the month's peak"
    text += "" if np.isnan(so_far) else f" ({phrases.figure(so_far, unit)} so far)"
    return [f"{text} is {phrases.chance(chance)}."] * bool(asked or chance >= settings.warn_at)
