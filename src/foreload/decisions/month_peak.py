"""The chance that a day holds the peak of its calendar month.

A day must beat the readings so far, the other days of the forecast on the same sample path, and
the days that the forecast does not reach. Those are drawn from similar stretches of the history,
and follow the path: a day that comes out high makes high days after it likelier.
"""

import numpy as np
import pandas as pd

from foreload.arrays import Floats, Ints
from foreload.decisions.window import Window

WEEKS_IN_YEAR, YEARS_BACK = 52, 6
# Similar stretches start within so many weeks of the same date, on the same weekday.
WEEKS_AROUND = 3
# The latest weeks count too, and alone in the first year.
RECENT_WEEKS, LEAST_STRETCHES = 8, 3
# A stretch is moved by the change in the mean daily peak over so many days. Fewer follow growth
# sooner, but take a spell of weather for it.
LEVEL_DAYS = 56
# How long a high spell lasts is read from each day's peak against that so many days before: whole
# weeks, and longer than a spell. The second figure is its persistence in too short a history.
SPELL_DAYS, USUAL_PERSISTENCE = 35, 0.8
# This share of a day's departure never fades, as it may be a new level. With none, a high day
# early in a month counts as its peak too often; with more, the end of a spell is not foreseen.
LASTING_SHARE = 0.3
# The highest point of a sample path runs above real daily peaks by about so many standard
# deviations. That is little for a peak's range, and much for the chance of a record.
PATH_EXCESS = 0.2


def daily_peaks(window: Window, cutoff: int) -> pd.Series:
    """The highest rate known at `cutoff` on each local day, by days since 1970."""
    history = window.history
    assert history is not None
    days = history.local_days[: max(cutoff, 1)]
    values = history.load(np.arange(len(days)), cutoff)
    if window.unit and window.unit.is_amount and window.rate_name != window.unit.name:
        values = window.unit.to_rate(values, history.hours[: len(days)])
    starts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
    return pd.Series(np.fmax.reduceat(values, starts), days[starts])


def months_of(days: Ints) -> Ints:
    return np.asarray(days).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def month_peak_chances(window: Window, paths: Floats) -> pd.DataFrame:
    """By day of a whole forecast: `chance`, and `to_beat`, the month's peak so far.

    `paths` holds rates. The chance is NaN if the history is too short to draw the other days.
    """
    history, cutoff = window.history, window.forecast.cutoff
    assert history is not None
    own, starts = np.unique(history.local_days[window.positions], return_index=True)
    peaks, past = np.maximum.reduceat(paths, starts, axis=1), daily_peaks(window, cutoff)
    peaks = peaks - PATH_EXCESS * peaks.std(axis=0) * (window.grid.step.per_day > 1)
    peaks = np.fmax(peaks, past.reindex(own).to_numpy())  # The first day may have begun.
    rng, today = np.random.default_rng(window.seed % 2**32), int(history.local_days[max(cutoff, 0)])
    stretches, day_after = _Stretches(past, today), _day_after(window)
    if day_after > own[0]:
        last_day, last_peaks = day_after - 1, peaks[:, day_after - 1 - own[0]]
    else:  # The forecast finishes no day.
        last_day, last_peaks = today - 1, np.full(len(paths), past.get(today - 1, np.nan))
    table = pd.DataFrame({"chance": np.nan, "to_beat": np.nan}, own)
    for month in np.unique(months_of(own)):
        days = np.arange(*np.array([month, month + 1], "datetime64[M]").astype("datetime64[D]"))
        days, inside = days.astype(np.int64), months_of(own) == month
        so_far = past.reindex(days).max()
        rival = np.fmax(np.full(len(paths), -np.inf), past.reindex(days[days < own[0]]).max())
        # Days between the last reading and the forecast share the weather of those on either side.
        if len(between := days[(days >= today) & (days < own[0])]):
            sides = {int(own[0]): peaks[:, 0], **past.loc[today - 3 : today - 1].dropna().tail(1)}
            usual = np.mean([stretches.highest(np.array([day])) for day in sides], axis=0)
            rise = _drawn(stretches.highest(between) - usual, len(paths), rng)
            rival = np.maximum(rival, sum(sides.values()) / len(sides) + rise)
        if len(later := days[days >= day_after]):
            rival = np.maximum(rival, stretches.following(later, last_day, last_peaks, rng))
        best = peaks[:, inside].argmax(axis=1)
        wins = peaks[:, inside].max(axis=1) > rival
        if not np.isnan(rival).any():
            table.loc[inside, "chance"] = np.bincount(best, wins, inside.sum()) / len(paths)
        table.loc[inside, "to_beat"] = so_far
    return table


class _Stretches:
    """Past daily peaks, moved forward by whole weeks and to today's level."""

    def __init__(self, past: pd.Series, today: int) -> None:
        self.origin, self.peaks = int(past.index[0]), past.to_numpy()[past.index < today]
        around = np.arange(-WEEKS_AROUND, WEEKS_AROUND + 1)
        yearly = WEEKS_IN_YEAR * np.arange(1, YEARS_BACK + 1)[:, None] + around
        self.lags = 7 * np.r_[np.arange(1, RECENT_WEEKS + 1), yearly.ravel()]
        level = pd.Series(self.peaks).rolling(LEVEL_DAYS, min_periods=7).mean().to_numpy()
        moves = self._at(level, np.array(today - 1)) - self._at(level, today - 1 - self.lags)
        self.moves = np.where(self.lags > 7 * RECENT_WEEKS, moves, 0)

    def highest(self, days: Ints) -> Floats:
        """The highest of `days` in each stretch; NaN for a stretch with a fifth of them missing."""
        values = self._moved(days)
        whole = np.isnan(values).mean(axis=1) <= 0.2
        return np.where(whole, np.fmax.reduce(values, axis=1), np.nan)

    def following(self, days: Ints, day: int, peaks: Floats, rng: np.random.Generator) -> Floats:
        """A draw of the highest of `days` for each of the `peaks` that an earlier `day` may have.

        A stretch takes on part of that day's departure from it. The part fades with the root of
        the lag, as weather passes in days but a change of level stays.
        """
        values, own = self._moved(days), self._moved(np.array([day]))
        usable = ~np.isnan(self.highest(days) + own[:, 0])
        if usable.sum() < LEAST_STRETCHES or np.isnan(peaks).any():
            return _drawn(self.highest(days), len(peaks), rng)
        kept = LASTING_SHARE + (1 - LASTING_SHARE) * self._persistence() ** np.sqrt(days - day)
        rests = (values - kept * own)[usable]
        drawn = rng.choice(rests, len(peaks)) + kept * peaks[:, None]
        blur = _kernel_width(np.nanmax(rests, axis=1)) * rng.standard_normal(len(peaks))
        return np.nanmax(drawn, axis=1) + blur

    def _persistence(self) -> float:
        """The correlation of one day's departure with the next; of ranks, because of holidays."""
        ranks = pd.Series(self.peaks).diff(SPELL_DAYS).rank()
        if ranks.nunique() < SPELL_DAYS:
            return USUAL_PERSISTENCE
        return float(np.fmax(ranks.autocorr(), 0))

    def _moved(self, days: Ints) -> Floats:
        """Stretches × `days`."""
        return self._at(self.peaks, days - self.lags[:, None]) + self.moves[:, None]

    def _at(self, values: Floats, days: Ints) -> Floats:
        at = days - self.origin
        return np.r_[values, np.nan][np.where((at >= 0) & (at < len(values)), at, -1)]


def _drawn(samples: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draws from a kernel density, since few samples lack the tails; NaN if there are too few."""
    samples = samples[~np.isnan(samples)]
    if len(samples) < LEAST_STRETCHES:
        return np.full(count, np.nan)
    return rng.choice(samples, count) + _kernel_width(samples) * rng.standard_normal(count)


def _kernel_width(samples: Floats) -> float:
    return float(samples.std() * len(samples) ** -0.2)


def _day_after(window: Window) -> int:
    """The first day that has intervals past the window."""
    return int(window.grid.wall([window.stop]).to_numpy().astype("datetime64[D]").astype(int)[0])
