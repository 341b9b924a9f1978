"""Past warnings of limits and monthly peaks: hits, misses and false alarms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from foreload import wording
from foreload.arrays import Floats
from foreload.decisions import phrases
from foreload.decisions.limits import SIDES, Limits
from foreload.decisions.market import market_periods
from foreload.decisions.month_peak import daily_peaks, months_of
from foreload.decisions.outcome import OURS, PERFECT, SeriesDecision
from foreload.decisions.peak import by_day
from foreload.decisions.settings import PeakSettings
from foreload.decisions.window import Window
from foreload.errors import InputError
from foreload.notes import Note

MONTH_PEAK, USUAL = "month peak", "median forecast"


def replay(windows: Sequence[Window], settings: PeakSettings, limits: Limits) -> SeriesDecision:
    """A warning for each day and event, against what the day brought."""
    own = limits.of(windows[0].name, windows[0].rate_name)
    whole_days = any(w.day_period and market_periods(w, w.day_period)[1].any() for w in windows)
    tables = [table for window in windows for table in _warnings(window, own, settings, whole_days)]
    if not tables:
        raise InputError("There is nothing to replay without a limit. Give `upper` or `lower`.")
    rows = pd.concat(tables, ignore_index=True)
    if (monthly := rows["event"] == MONTH_PEAK).any():
        rows.loc[monthly, "happened"] = _held_month_peak(windows[-1], rows[monthly])
    rows["happened"] = rows["happened"].astype("boolean")
    scores, sentences = [], []
    for event, part in rows.dropna(subset=["happened", "chance"]).groupby("event", sort=False):
        happened = part["happened"].to_numpy(bool)
        for rule, column in ((OURS, "warned"), (USUAL, "median_warned"), (PERFECT, "happened")):
            warned = part[column].to_numpy(bool)
            scores.append(
                {"event": event, "rule": rule, "periods": len(part)}
                | {"hits": (warned & happened).sum(), "misses": (~warned & happened).sum()}
                | {"false_alarms": (warned & ~happened).sum()}
            )
        ours, usual, _ = scores[-3:]
        subject = "that held a month's peak" if event == MONTH_PEAK else f"past the {event} limit"
        sentences.append(
            f"Of {wording.counted(happened.sum(), 'day' if whole_days else 'period')} {subject}, "
            f"Foreload would have warned of {ours['hits']}, with "
            f"{wording.counted(ours['false_alarms'], 'false alarm')}; the median forecast of "
            f"{usual['hits']}, with {usual['false_alarms']}."
        )
    if not scores:
        raise InputError(
            "The replay holds no whole month of readings in which to find a peak. Replay a longer "
            "period, or give `upper` or `lower`."
        )
    text = (
        f"Foreload warns from a chance of {phrases.level(settings.warn_at)}. The usual rule warns "
        f"when the median passes the limit, or the month's peak so far, less a margin of "
        f"{phrases.setting(settings.margin, windows[0].rate_name)}; see `warn_at` and `margin`."
    )
    note = Note("warning-rules", text, warn_at=settings.warn_at, margin=settings.margin)
    return SeriesDecision(windows[0].name, " ".join(sentences), rows, pd.DataFrame(scores), (note,))


def _warnings(
    window: Window, limits: dict[str, float], settings: PeakSettings, whole_days: bool
) -> list[pd.DataFrame]:
    """A table for each event. Without `whole_days`, each row is the part of a day covered."""
    if not whole_days:
        window = replace(window, stop=window.superseded)
    whole, (periods, chosen) = window.whole(), market_periods(window, window.day_period)
    chosen = chosen | (not whole_days)
    days = by_day(window, whole.rates(whole.paths()), limits)
    loads = window.rates(np.vstack([window.quantiles([0.5]), window.actual()]))
    events = {side: (SIDES[side], limit, f"{side}_chance") for side, limit in limits.items()}
    if whole_days:
        events[MONTH_PEAK] = 1, days["month_peak_so_far"].to_numpy(), "month_peak_chance"
    tables = []
    for event, (sign, limit, column) in events.items():
        extremes = periods.measure(np.nan_to_num(sign * loads, nan=-np.inf), "peak", None)[0]
        median, actual = sign * np.where(extremes > -1e300, extremes, np.nan)
        table = days[["issued", "time", "end"]].assign(
            event=event,
            limit=limit,
            median=median,
            actual=actual,
            unit=window.rate_name,
            chance=days[column],
            warned=days[column] >= settings.warn_at,
            median_warned=~(sign * (median - limit) + settings.margin <= 0),
            happened=np.where(np.isnan(actual), np.nan, sign * (actual - limit) > 0),
        )
        tables += [table[chosen]] * bool(chosen.any())
    return tables


def _held_month_peak(window: Window, rows: pd.DataFrame) -> Floats:
    """1 for each day that held its month's peak; NaN if the readings end within the month."""
    assert window.history is not None
    end = window.history.cutoff
    peaks = daily_peaks(window, end)
    highest = peaks.groupby(months_of(peaks.index)).transform("max")
    unfinished = window.grid.wall([end]).to_numpy().astype("datetime64[M]").astype(np.int64)[0]
    held = (peaks == highest).astype(float).where(months_of(peaks.index) < unfinished)
    days = rows["time"].dt.tz_localize(None).to_numpy().astype("datetime64[D]").astype(np.int64)
    return held.reindex(days).to_numpy()
